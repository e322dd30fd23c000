#include "providers/session_options.hpp"

#include <array>

namespace whereon::providers {
namespace {

// Stored fingerprints leave these out, so a key can be added here but never removed.
constexpr auto kNeutralOptions = std::to_array<std::string_view>({
    kWeightsFolder,  // the digest covers the weights that it leads to
    "ep.context_file_path",
    "ep.context_model_external_initializers_file_name",
    "session.allow_released_opsets_only",
    "session.collect_node_memory_stats_to_file",
    "session.debug_layout_transformation",
    "session.dynamic_block_base",
    "session.external_data_loader.chunk_bytes",
    "session.external_data_loader.min_size_bytes",
    "session.external_data_loader.pinned_memory_bytes",
    "session.external_data_loader.threads",
    "session.force_spinning_stop",
    "session.inter_op.allow_spinning",
    "session.inter_op.spin_backoff_max",
    "session.inter_op.spin_duration_us",
    "session.intra_op.allow_spinning",
    "session.intra_op.spin_backoff_max",
    "session.intra_op.spin_duration_us",
    "session.intra_op_thread_affinities",
    "session.load_model_format",
    "session.optimized_model_external_initializers_file_name",
    "session.optimized_model_external_initializers_min_size_in_bytes",
    "session.prepack.enable_parallel",
    "session.record_ep_graph_assignment_info",
    "session.save_external_prepacked_constant_initializers",
    "session.save_model_format",
    "session.strict_shape_type_inference",
    "session.use_device_allocator_for_initializers",
    "session.use_env_allocators",
    "session.use_external_initializer_file_buffers_directly",
    "session.use_ort_model_bytes_directly",
    "session.use_ort_model_bytes_for_initializers",
});

constexpr auto kOtherOptions = std::to_array<std::string_view>({
    kArmBf16,
    kDenormalsAsZero,
    kExactQuantised,
    "mlas.disable_kleidiai",
    "mlas.kleidiai.conv_igemm_max_work",
    "mlas.nchwc_depthwise_sliding",
    "mlas.nchwc_pointwise_conv_max_input_channel_batch",
    "mlas.qnbit.force_fp32",
    "mlas.use_lut_gemm",
    "optimization.constant_folding_max_output_size_in_bytes",
    "optimization.disable_specified_optimizers",
    "optimization.enable_cast_chain_elimination",
    "optimization.enable_gelu_approximation",
    "optimization.minimal_build_optimizations",
    "session.compile_only",
    "session.disable_aot_function_inlining",
    "session.disable_double_qdq_remover",
    "session.disable_model_compile",
    "session.disable_prepacking",
    "session.disable_qdq_constant_folding",
    "session.disable_quant_qdq",
    "session.enable_dq_matmulnbits_fusion",
    "session.enable_quant_qdq_cleanup",
    "session.enable_saved_runtime_optimizations",
    "session.fail_on_suboptimal_compiled_model",
    "session.function_expansion_byte_limit",
    "session.function_expansion_node_limit",
    "session.gqa_value_layout",
    "session.graph_optimizations_loop_level",
    "session.kernel_dispatch_policy",
    "session.layer_assignment_settings",
    "session.max_shape_override",
    "session.name_based_layer_assignment",
    "session.node_partition_config_file",
    "session.qdq_matmulnbits_accuracy_level",
    "session.qdq_matmulnbits_block_size",
    "session.qdqisint8allowed",
    "session.resource_cuda_partitioning_settings",
    "session.strict_workspace_verification",
});

}  // namespace

Names known_session_options() {
  Names keys(kNeutralOptions.begin(), kNeutralOptions.end());
  keys.insert(keys.end(), kOtherOptions.begin(), kOtherOptions.end());
  return keys;
}

bool can_change_numbers(std::string_view session_option) {
  return !contains(kNeutralOptions, session_option) && !is_about_profiling(session_option);
}

}  // namespace whereon::providers
