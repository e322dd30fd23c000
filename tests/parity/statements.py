"""What the generated programs are made of. observer.py defines the names that they use."""

from harness import BUILD

MODELS = [
    *(
        f"{name}.onnx"
        for name in ["relu", "pair", "linear", "conv", "default", "reshape", "lookup", "sequence"]
    ),
    *(
        f"{name}.onnx"
        for name in ["optional", "loop", "branch", "classifier", "strings", "external", "custom"]
    ),
    "linear.ort",
]
SOURCES = ["path({!r})", "pathlib.Path(path({!r}))", "data({!r})", "os.path.relpath(path({!r}))"]
BAD_SOURCES = [
    "'nowhere.onnx'",
    "b'junk junk'",
    "b''",
    "''",
    "42",
    "bytearray(data('relu.onnx'))",
    "path('')",
]
ARGUMENTS = [
    "",
    "options",
    "sess_options=options, providers=['CPUExecutionProvider']",
    "options, [('CPUExecutionProvider', {})]",
    "options, ['CPUExecutionProvider'], [{}]",
    "options, ('CPUExecutionProvider',), [{'use_arena': 1}]",
    "options, ort.get_available_providers()",
    "options, []",
    "options, disabled_optimizers=['ConstantFolding', 'FuseReluClip']",
    "options, enable_fallback=0",
    "options, read_config_from_model=0, something_else=1",
    "options, ['CPUExecutionProvider'], [{}, {}]",
    "options, [42]",
    "options, ['Nope'], enable_fallback=0",
    "'not options'",
]
ENTRIES = [
    ("session.intra_op.allow_spinning", "0"),
    ("session.disable_prepacking", "1"),
    ("session.use_env_allocators", "1"),
    ("session.load_model_format", "ORT"),
    ("session.disable_cpu_ep_fallback", "1"),
    ("session.strict_shape_type_inference", "1"),
    ("session.record_ep_graph_assignment_info", "1"),
    ("session.intra_op_thread_affinities", "nonsense"),
    ("optimization.disable_specified_optimizers", "ConstantFolding"),
    ("nobody.knows", "this"),
    ("empty.value", ""),
    ("", "empty key"),
]
WEIGHTS = "kept.append(ort.OrtValue.ortvalue_from_numpy(np.full((4, 3), 5, 'f4')))"
OPTIONS = [
    *(f"options.add_session_config_entry({key!r}, {value!r})" for key, value in ENTRIES),
    *(
        f"options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_{level}"
        for level in ("DISABLE_ALL", "ENABLE_BASIC", "ENABLE_EXTENDED", "ENABLE_LAYOUT")
    ),
    *(f"options.{kind}_op_num_threads = {n}" for kind in ("intra", "inter") for n in (-1, 1, 3)),
    *(f"options.enable_{name} = False" for name in ("cpu_mem_arena", "mem_pattern", "mem_reuse")),
    "options.execution_mode = ort.ExecutionMode.ORT_PARALLEL",
    "options.execution_order = ort.ExecutionOrder.PRIORITY_BASED",
    "options.use_deterministic_compute = True",
    "options.use_per_session_threads = False",
    "options.enable_profiling = True; options.profile_file_prefix = 'profile'",
    "options.optimized_model_filepath = 'saved.onnx'",
    "options.logid = 'mine'; options.log_severity_level = 3; options.log_verbosity_level = 1",
    "options.add_free_dimension_override_by_name('n', 2)",
    "options.add_free_dimension_override_by_name('batch', 5)",
    "options.add_free_dimension_override_by_denotation('DATA_BATCH', 2)",
    f"{WEIGHTS}; options.add_initializer('w', kept[-1])",
    f"{WEIGHTS}; options.add_external_initializers(['w'], kept[-1:])",
    "kept.append(np.ones(12, 'f4').tobytes()); "
    "options.add_external_initializers_from_files_in_memory(['external.data'], kept[-1:], [48])",
    f"options.register_custom_ops_library({str(BUILD / 'fakes/libcustom_ops.so')!r})",
    "options.register_custom_ops_library('nowhere.so')",
    "options.add_provider('CPUExecutionProvider', {})",
    "options.add_provider_for_devices(ort.get_ep_devices()[:1], {})",
    "options.set_provider_selection_policy(ort.OrtExecutionProviderDevicePolicy.PREFER_CPU)",
    "options.set_provider_selection_policy_delegate(lambda devices, *_: devices[:1])",
    "options.set_load_cancellation_flag(True)",
    "options.set_ep_context_data_read_func(lambda *_: None, 1024)",
    "options.clear_ep_context_data_read_func()",
    "options.add_initializer('w', 42)",
]
PROPERTIES = [
    "enable_cpu_mem_arena",
    "enable_mem_pattern",
    "enable_mem_reuse",
    "enable_profiling",
    "execution_mode",
    "execution_order",
    "graph_optimization_level",
    "logid",
    "log_severity_level",
    "optimized_model_filepath",
    "profile_file_prefix",
    "use_deterministic_compute",
]
BIND = "binding = session.io_binding(); given = values(session); "
FIRST = "next(iter(values(session).values()))"
CALLS = [
    *(f"session.get_{name}()" for name in ("inputs", "outputs", "overridable_initializers")),
    *(f"session.get_{name}()" for name in ("modelmeta", "providers", "provider_options")),
    *(f"session.get_{name}()" for name in ("input_memory_infos", "output_memory_infos")),
    *(f"session.get_{name}()" for name in ("input_epdevices", "tuning_results")),
    f"[getattr(session.get_session_options(), name) for name in {PROPERTIES}]",
    f"[getattr(options, name) for name in {[*PROPERTIES, 'intra_op_num_threads']}]",
    "session.get_session_options().get_session_config_entry('nobody.knows')",
    "options.get_session_config_entry('session.force_spinning_stop')",
    "options.has_providers()",
    "session._model_path, session._model_bytes, session._enable_fallback",
    "isinstance(session, ort.InferenceSession), type(session).__name__",
    "session.get_profiling_start_time_ns() > 0",
    "bool(session.end_profiling())",
    "os.path.exists('saved.onnx') and os.remove('saved.onnx')",
    "session.run(None, feeds(session))",
    "session.run([], feeds(session), run_options)",
    "session.run(output_names=[session.get_outputs()[-1].name], input_feed=feeds(session))",
    "session.run(None, {k: v.tolist() for k, v in feeds(session).items()})",
    "session.run(None, values(session))",
    "session.run(None, feeds(session) | {'bias': np.ones(1, 'f4')})",
    "session.run(None, {k: v.astype('f8') for k, v in feeds(session).items()})",
    "session.run(None, {k: v[..., None] for k, v in feeds(session).items()})",
    "session.run(None, {k: v * 9 for k, v in feeds(session).items()})",
    "session.run(None, dict.fromkeys(feeds(session)))",
    "session.run(['nope'], feeds(session))",
    "session.run(None, {})",
    "session.run(None, None)",
    "session.run(None, feeds(session), 42)",
    "session.run_with_ort_values(None, values(session), run_options)",
    "session.run_with_ort_values(None, feeds(session))",
    "given, out = (ort.capi._pybind_state.OrtValueVector() for _ in 'ab'); "
    "[given.push_back(each._get_c_value()) for each in values(session).values()]; "
    "session.run_with_ortvaluevector(run_options, list(feeds(session)), given, ['y'], out, "
    "[ort.OrtDevice.make('cpu', 0)._get_c_device()])",
    "awaited(session)",
    "session.set_providers(['CPUExecutionProvider'])",
    "session.set_providers(ort.get_available_providers())",
    "session.set_providers()",
    "session.disable_fallback()",
    "session.enable_fallback()",
    "session.set_tuning_results([])",
    "session.set_ep_dynamic_options({'ep.dynamic.workload_type': 'Default'})",
    "session.release_captured_graph()",
    "session.create_ortvalue_from_shape_and_type([2], np.float32, 'cpu').shape()",
    "ort.InferenceSession(path('relu.onnx'), session.get_session_options()).get_inputs()",
    "run_options.terminate = not run_options.terminate",
    "run_options.only_execute_path_to_fetches = True",
    "run_options.logid = 'run'; run_options.log_severity_level = 4",
    "run_options.log_verbosity_level = 1",
    "run_options.add_run_config_entry('memory.enable_memory_arena_shrinkage', 'cpu:0')",
    "run_options.get_run_config_entry('memory.enable_memory_arena_shrinkage')",
    "(own := ort.RunOptions()).add_active_adapter(adapter()), "
    "session.run(None, feeds(session), own)",
    "binding = ort.IOBinding(session)",
    BIND + "[binding.bind_cpu_input(*each) for each in feeds(session).items()]",
    BIND + "[binding.bind_ortvalue_input(*each) for each in given.items()]",
    BIND + "[binding.bind_input(k, 'cpu', 0, v.numpy().dtype, v.shape(), v.data_ptr()) "
    "for k, v in given.items()]",
    "[binding.bind_output(each.name) for each in session.get_outputs()], "
    "session.run_with_iobinding(binding, run_options), binding.copy_outputs_to_cpu(), "
    "binding.get_outputs(), len(binding.get_outputs_as_ortvaluevector())",
    f"binding.bind_ortvalue_output('y', out := {FIRST}), session.run_with_iobinding(binding), out",
    "binding.synchronize_inputs(), binding.synchronize_outputs()",
    "binding.clear_binding_inputs(), binding.clear_binding_outputs()",
    "session.run_with_iobinding(None)",
    "[[v.shape(), v.data_type(), v.element_type(), v.device_name(), v.has_value(), v.is_tensor(), "
    "v.is_sparse_tensor(), v.is_tensor_sequence(), v.tensor_size_in_bytes()] "
    "for v in session.run_with_ort_values(None, values(session)) if v.has_value()]",
    "session.run(None, {k: ort.OrtValue.from_dlpack(v) for k, v in feeds(session).items()})",
    "session.run(None, {k: ort.OrtValue.ortvalue_from_numpy_with_onnx_type(v, 1) "
    "for k, v in feeds(session).items() if v.dtype == 'f4'})",
    "(out := ort.OrtValue.ortvalue_from_shape_and_type([2], np.float32)).update_inplace("
    "np.ones(2, 'f4')), session.run(None, {'x': out})",
    "ort.OrtValue.ort_value_from_sparse_tensor(ort.SparseTensor.sparse_coo_from_numpy([2], "
    "np.ones(1, 'f4'), np.ones(1, 'i8'), ort.OrtDevice.make('cpu', 0)))"
    ".as_sparse_tensor().values()",
]
