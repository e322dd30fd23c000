// The C++ interface of commit ae52113. This file stops compiling or linking if any of it goes.
// Each header is included just before its names, so that no later header can supply them.
#include <complex>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "cpp_checks.hpp"

using std::int64_t, std::size_t, std::uint64_t;
using std::map, std::optional, std::span, std::string, std::string_view, std::vector;
using Path = std::filesystem::path;
using Strings = vector<string>;

#include <whereon/export.hpp>
struct WHEREON_API Exported;

#include <whereon/error.hpp>
using namespace whereon;
ENUM(ErrorCode, 1, mismatch, config, unavailable, model, input, inference, output);
FUNCTION(to_string, string_view(ErrorCode));
static_assert(std::derived_from<Error, std::runtime_error>);
const Error errors[] = {{ErrorCode::model, string()},
                        {ErrorCode::model, string(), Strings()},
                        {ErrorCode::model, string(), Strings(), Strings()}};
METHOD(Error, code, ErrorCode() const noexcept);
METHOD(Error, message, const string&() const noexcept);
METHOD(Error, causes, const Strings&() const noexcept);
METHOD(Error, hints, const Strings&() const noexcept);
METHOD(Error, to_json, string() const);

#include <whereon/cancellation.hpp>
const Cancellation cancellation;
METHOD(Cancellation, cancel, void() const);
METHOD(Cancellation, is_cancelled, bool() const);
static_assert(std::derived_from<Cancelled, Error>);
CALL(Cancelled, Cancelled(string(), true));
METHOD(Cancelled, timed_out, bool() const noexcept);

#include <whereon/log.hpp>
ENUM(Level, 0, debug, info, warning, error);
FUNCTION(to_string, string_view(Level));
STRUCT(Diagnostic, F(level, Level), F(code, string), F(message, string));
SAME(LogSink, std::function<void(Level, string_view)>);
FUNCTION(set_log_sink, void(LogSink));

#include <whereon/dtype.hpp>
ENUM(DType, 0, undefined, float32, uint8, int8, uint16, int16, int32, int64, string, boolean,
     float16, float64, uint32, uint64, complex64, complex128, bfloat16, float8e4m3fn,
     float8e4m3fnuz, float8e5m2, float8e5m2fnuz, uint4, int4, float4e2m1, float8e8m0, uint2, int2,
     float6e2m3, float6e3m2);
FUNCTION(to_string, string_view(DType));
FUNCTION(bit_width, int(DType));
FUNCTION(is_floating, bool(DType));
STRUCT(Float16, F(bits, std::uint16_t));
FUNCTION(Float16::from, Float16(float));
METHOD(Float16, operator float, float() const);
template <Element... T>
constexpr bool kNumberedAsInOnnx = count_from(1, dtype_of<T>...);
static_assert(kNumberedAsInOnnx<float, std::uint8_t, std::int8_t, std::uint16_t, std::int16_t,
                                std::int32_t, int64_t, string, bool, Float16, double, std::uint32_t,
                                uint64_t, std::complex<float>, std::complex<double>>);

#include <whereon/tensor.hpp>
SAME(Shape, vector<int64_t>);
STRUCT(Location, F(type, Location::Type), F(id, std::int32_t));
static_assert(Location::cpu == 1 && Location::cuda == 2 && Location::rocm == 10 &&
              Location::other == 12 && Location::webgpu == 15 && Location() == Location());
ENUM(Tensor::Kind, 0, none, tensor, sequence, map);
Tensor tensor(DType::float32, Shape());
CALL(Tensor, Tensor());
CALL(Tensor, Tensor(vector<float>(), {1, 2}));
CALL(Tensor, Tensor::borrow(span<float>(), {1, 2}));
CALL(Tensor, Tensor::borrow(span<const float>(), {1, 2}));
FUNCTION(Tensor::borrow, Tensor(DType, Shape, void*, size_t, std::shared_ptr<void>));
FUNCTION(Tensor::borrow, Tensor(DType, Shape, const void*, size_t, std::shared_ptr<void>));
CALL(Tensor, Tensor::borrow(DType::int8, {}, tensor.mutable_data(), 1));
CALL(Tensor, Tensor::borrow(DType::int8, {}, tensor.data(), 1));
FUNCTION(Tensor::sequence, Tensor(vector<Tensor>));
FUNCTION(Tensor::map, Tensor(Tensor, Tensor));
METHOD(Tensor, kind, Tensor::Kind() const noexcept);
METHOD(Tensor, items, span<const Tensor>() const noexcept);
METHOD(Tensor, dtype, DType() const noexcept);
METHOD(Tensor, shape, const Shape&() const noexcept);
METHOD(Tensor, size, size_t() const noexcept);
METHOD(Tensor, size_bytes, size_t() const noexcept);
METHOD(Tensor, writable, bool() const noexcept);
METHOD(Tensor, location, Location() const noexcept);
METHOD(Tensor, on_device, bool() const noexcept);
CALL(Tensor, Tensor().located_at(Location()));
METHOD(Tensor, data, const void*() const noexcept);
METHOD(Tensor, mutable_data, void*());
METHOD(Tensor, values<float>, span<const float>() const);
METHOD(Tensor, mutable_values<float>, span<float>());
METHOD(Tensor, clone, Tensor() const);
METHOD(Tensor, copy_from, void(const Tensor&));
METHOD(Tensor, describe, string() const);
STRUCT(NamedTensor, F(name, string), F(tensor, Tensor));
Tensors tensors{{"x", tensor}, {"y", tensor}};
CALL(Tensors, Tensors());
METHOD(Tensors, add, void(string, Tensor));
METHOD(Tensors, find, const Tensor*(string_view) const noexcept);
METHOD(Tensors, operator[], const Tensor&(string_view) const);
METHOD(Tensors, operator[], Tensor&(string_view));
METHOD(Tensors, operator[], const Tensor&(size_t) const);
METHOD(Tensors, operator[], Tensor&(size_t));
METHOD(Tensors, size, size_t() const noexcept);
METHOD(Tensors, empty, bool() const noexcept);
SAME(std::ranges::range_reference_t<Tensors>, NamedTensor&);
SAME(std::ranges::range_reference_t<const Tensors>, const NamedTensor&);

#include <whereon/dlpack.hpp>
CALL(Tensor, from_dlpack(DLTensor()));
CALL(Tensor, from_dlpack(DLTensor(), std::shared_ptr<void>()));
CALL(DLManagedTensorVersioned*, to_dlpack(Tensor()));

#include <whereon/workload.hpp>
STRUCT(Workload, F(inputs, vector<Tensors>), F(dims, map<string, vector<int64_t>>),
       F(shapes, map<string, vector<Shape>>), F(seed, uint64_t));
STRUCT(Case, F(label, string), F(shapes, map<string, Shape>), F(made_up, Strings));
STRUCT(Supervision, F(time_limit, double), F(progress, std::function<void(string_view, double)>),
       F(command, optional<Path>));

#include <whereon/device.hpp>
ENUM(DeviceKind, 0, cpu, gpu, npu);
ENUM(Reason, 0, unsupported_platform, not_compiled, not_in_runtime, missing_library, no_device,
     registration_failed, load_failed, no_nodes, run_failed);
FUNCTION(to_string, string_view(DeviceKind));
FUNCTION(to_string, string_view(Reason));
SAME(OptionValue, std::variant<bool, int64_t, double, string>);
SAME(Options, map<string, OptionValue>);
SAME(Entries, map<string, string>);
STRUCT(Failure, F(reason, Reason), F(causes, Strings), F(hints, Strings));
STRUCT(Device, F(name, optional<string>), F(kind, optional<DeviceKind>),
       F(software, optional<bool>), F(driver, optional<string>), F(tf32, optional<bool>),
       F(libraries, Strings));

#include <whereon/cache.hpp>
STRUCT(CacheEntry, F(path, Path), F(kind, string), F(model, optional<Path>), F(digest, string),
       F(made_for, Entries), F(size_bytes, uint64_t), F(last_used, int64_t), F(damaged, bool));
STRUCT(CacheEntries, F(folder, Path), F(limit_bytes, uint64_t), F(entries, vector<CacheEntry>));
METHOD(CacheEntries, size_bytes, uint64_t() const);
METHOD(CacheEntries, to_json, string() const);

#include <whereon/host.hpp>
STRUCT(Cpus, F(logical, int), F(physical, optional<int>), F(affinity, optional<int>),
       F(quota, optional<double>), F(allowed, int), F(name, optional<string>),
       F(instruction_set, Strings), F(performance, optional<int>));
STRUCT(Hardware, F(vendor, string), F(kind, DeviceKind), F(pci_id, optional<string>),
       F(driver, optional<string>), F(node, optional<string>), F(access, optional<string>),
       F(name, optional<string>), F(adapter, optional<int>));
STRUCT(Nvidia, F(driver_version, optional<string>), F(cuda, vector<int>), F(tensorrt, vector<int>));
STRUCT(Host, F(os, string), F(arch, string), F(cpus, Cpus), F(detected, Strings),
       F(devices, vector<Hardware>), F(nvidia, optional<Nvidia>), F(container, bool));
METHOD(Host, has_vendor, bool(string_view) const);
FUNCTION(Host::current, Host());
FUNCTION(Host::load, Host(const Path&));
METHOD(Host, save, void(const Path&) const);
FUNCTION(Host::from_json, Host(string_view));
METHOD(Host, to_json, string() const);

#include <whereon/model.hpp>
STRUCT(ModelBytes, F(bytes, span<const std::byte>), F(external_data, optional<Path>));
STRUCT(Dimension, F(size, optional<int64_t>), F(name, string));
STRUCT(ValueInfo, F(name, string), F(dtype, DType), F(type, string),
       F(shape, optional<vector<Dimension>>), F(optional, bool));
METHOD(ValueInfo, describe, string() const);
STRUCT(ModelInfo, F(path, optional<Path>), F(size_bytes, uint64_t), F(ir_version, int64_t),
       F(opsets, map<string, int64_t>), F(producer, string), F(producer_version, string),
       F(graph_name, string), F(domain, string), F(description, string), F(version, int64_t),
       F(metadata, Entries), F(inputs, vector<ValueInfo>), F(outputs, vector<ValueInfo>),
       F(ops, map<string, size_t>), F(weight_bytes, map<DType, uint64_t>),
       F(external_data, Strings), F(format, string));
METHOD(ModelInfo, precision, optional<string>() const);
METHOD(ModelInfo, to_json, string() const);
FUNCTION(inspect, ModelInfo(const Path&));
FUNCTION(inspect, ModelInfo(const ModelBytes&));
CALL(ModelInfo, inspect("model.onnx"));

#include <whereon/settings.hpp>
SAME(decltype(ProviderChoice::name), string);
SAME(decltype(ProviderChoice::options), Options);
CALL(Settings, Settings{.providers = {"cpu", string("cuda"), {"tensorrt", {{"fp16", true}}}}});
STRUCT(Policy, F(name, string), F(opt_level, optional<string>), F(intra_threads, optional<int>),
       F(cpu_share, optional<double>), F(physical_cores, optional<bool>),
       F(inter_threads, optional<int>), F(cpu_arena, optional<bool>), F(spin, optional<bool>),
       F(idle_between_runs, optional<bool>), F(shrink_arena, optional<bool>));
STRUCT(Settings, F(backend, optional<string>), F(device, optional<string>),
       F(providers, vector<ProviderChoice>), F(options, map<string, Options>),
       F(fallback, optional<string>), F(policy, optional<std::variant<string, Policy>>),
       F(opt_level, optional<string>), F(intra_threads, optional<int>),
       F(inter_threads, optional<int>), F(cpu_arena, optional<bool>), F(spin, optional<bool>),
       F(precision, optional<string>), F(fp16_model, optional<Path>),
       F(expect_fingerprint, optional<string>), F(cache, optional<string>),
       F(ort_library, optional<Path>), F(plugins, vector<Path>), F(cache_dir, optional<Path>),
       F(session_options, Entries), F(config, optional<Path>), F(workers, optional<int>),
       F(cache_limit_mb, optional<int>), F(tract_library, optional<Path>),
       F(candle_library, optional<Path>));
METHOD(Settings, set, void(string_view, string_view));
METHOD(Settings, paths, vector<Path*>());
FUNCTION(Settings::from_json, Settings(string_view));
FUNCTION(Settings::from_toml, Settings(string_view));
FUNCTION(Settings::from_file, Settings(const Path&));
METHOD(Settings, to_json, string() const);
METHOD(Settings, to_toml, string() const);
FUNCTION(overlay, Settings(const Settings&, const Settings&));
STRUCT(SettingKey, F(name, string_view), F(value, string_view), F(help, string_view),
       F(choices, vector<string_view>));
FUNCTION(setting_keys, vector<SettingKey>());
FUNCTION(accelerator_names, Strings());

#include <whereon/plan.hpp>
STRUCT(Step, F(name, string), F(options, Entries), F(index, optional<int>),
       F(wants, optional<DeviceKind>), F(detected, bool), F(joins_previous, bool),
       F(blocked, optional<Failure>));
#define RUNTIME_SETTINGS                                                                           \
  F(policy, string), F(opt_level, optional<string>), F(intra_threads, optional<int>),              \
      F(threads_decided_by, optional<string>), F(inter_threads, optional<int>),                    \
      F(cpu_arena, optional<bool>), F(spin, optional<bool>), F(idle_between_runs, optional<bool>), \
      F(shrink_arena, optional<bool>), F(session_options, Entries)
STRUCT(Tuning, RUNTIME_SETTINGS);
ENUM(Choice, 0, automatic, by_kind, by_name, chain);
STRUCT(Plan, F(backend, string), F(requested, string), F(choice, Choice), F(chain, vector<Step>),
       F(cpu_allowed, bool), F(tuning, Tuning), F(diagnostics, vector<Diagnostic>));
METHOD(Plan, to_json, string() const);

#include <whereon/report.hpp>
FUNCTION(version, string_view());
STRUCT(ProviderReport, F(name, string), F(failure, optional<Failure>), F(options, Entries),
       F(device, Device));
STRUCT(RuntimeReport, F(provisioning, string), F(dylib_path, optional<string>), F(library, Path),
       F(build_info, string), F(version, optional<string>), F(version_string, string),
       F(api_version, int), F(offers, Strings));
STRUCT(RejectedLibrary, F(library, Path), F(source, string), F(reason, string));
STRUCT(AppliedSettings, RUNTIME_SETTINGS);
STRUCT(ProviderNodes, F(provider, string), F(nodes, size_t), F(ops, optional<map<string, size_t>>),
       F(pieces, optional<size_t>));
METHOD(ProviderNodes, describe_ops, string(size_t) const);
CALL(string, ProviderNodes().describe_ops());
SAME(Placement, vector<ProviderNodes>);
STRUCT(OutputReport, F(name, string), F(dtype, string),
       F(shape, optional<vector<optional<int64_t>>>));
STRUCT(CacheReport, F(status, string), F(kind, optional<string>), F(entry, optional<Path>));
STRUCT(ProfileReport, F(aim, string), F(file, Path), F(settings, Entries));
STRUCT(ModelReport, F(path, optional<Path>), F(digest, string), F(size_bytes, uint64_t),
       F(precision, optional<string>), F(placement, optional<Placement>), F(fingerprint, string),
       F(outputs, vector<OutputReport>), F(cache, CacheReport),
       F(profile, optional<ProfileReport>));
STRUCT(Report, F(os, string), F(arch, string), F(backend, string), F(accelerator_requested, string),
       F(providers, vector<ProviderReport>), F(runtime, optional<RuntimeReport>),
       F(rejected_libraries, vector<RejectedLibrary>), F(settings, AppliedSettings),
       F(diagnostics, vector<Diagnostic>), F(model, optional<ModelReport>));
METHOD(Report, active, Strings() const);
METHOD(Report, accelerator_registered, optional<string>() const);
METHOD(Report, to_json, string() const);
FUNCTION(Report::from_json, Report(string_view));

#include <whereon/verify.hpp>
STRUCT(Tolerance, F(relative, optional<double>), F(absolute, double));
STRUCT(VerifyOptions, F(settings, Settings), F(workload, Workload), F(expected, vector<Tensors>),
       F(runs, int), F(tolerance, Tolerance), F(supervision, Supervision));
STRUCT(OutputCheck, F(name, string), F(case_index, size_t), F(problem, optional<string>),
       F(first_failed_run, optional<int>), F(absolute_error, optional<double>),
       F(relative_error, optional<double>), F(elementwise_error, optional<double>),
       F(cosine, optional<double>), F(nans, size_t), F(infinities, size_t));
STRUCT(Verification, F(cases, vector<Case>), F(outputs, vector<OutputCheck>), F(runs, int),
       F(tolerance, Tolerance), F(report, Report), F(reference, optional<Report>),
       F(diagnostics, vector<Diagnostic>));
METHOD(Verification, failure, optional<Error>() const);
METHOD(Verification, to_json, string() const);
FUNCTION(verify, Verification(const Path&, const VerifyOptions&));
CALL(Verification, verify("model.onnx"));

#include <whereon/bench.hpp>
STRUCT(Candidate, F(name, string), F(settings, Settings));
STRUCT(BenchOptions, F(settings, Settings), F(compare, vector<Candidate>), F(workload, Workload),
       F(seconds, double), F(supervision, Supervision));
ENUM(Verdict, 0, no_difference, better, worse);
FUNCTION(to_string, string_view(Verdict));
STRUCT(Ratio, F(median, double), F(low, double), F(high, double), F(noise, double),
       F(verdict, Verdict));
STRUCT(BenchRow, F(name, string), F(case_index, size_t), F(is_control, bool),
       F(error, optional<Error>), F(report, optional<Report>), F(load, optional<double>),
       F(peak_bytes, optional<double>), F(retained_bytes, optional<double>),
       F(first_run, optional<double>), F(runs, size_t), F(p50, optional<double>),
       F(p90, optional<double>), F(p99, optional<double>), F(throughput, optional<double>),
       F(cpu, optional<double>), F(distribution, vector<double>), F(p50_ratio, optional<Ratio>),
       F(throughput_ratio, optional<Ratio>), F(load_ratio, optional<Ratio>),
       F(peak_ratio, optional<Ratio>), F(retained_ratio, optional<Ratio>));
STRUCT(Benchmark, F(model, Path), F(cases, vector<Case>), F(rows, vector<BenchRow>));
METHOD(Benchmark, to_json, string() const);
METHOD(Benchmark, to_html, string() const);
FUNCTION(bench, Benchmark(const Path&, const BenchOptions&));
CALL(Benchmark, bench("model.onnx"));

#include <whereon/session.hpp>
STRUCT(RunOptions, F(outputs, Strings), F(keep_on_device, Strings), F(time_limit, optional<double>),
       F(cancellation, optional<Cancellation>));
static_assert(std::copyable<Session> && std::copyable<Cancellation> && std::copyable<Tensors>);
FUNCTION(Session::open, Session(const Path&, const Settings&));
FUNCTION(Session::open, Session(const ModelBytes&, const Settings&));
CALL(Session, Session::open("model.onnx", {.device = "cpu"}));
CALL(Session, Session::open(ModelBytes()));
METHOD(Session, run, Tensors(const Tensors&, const RunOptions&) const);
METHOD(Session, run_into, void(const Tensors&, Tensors&, const RunOptions&) const);
CALL(Tensors, Session::open("model.onnx").run({{"x", tensor}}));
CALL(void, Session::open("model.onnx").run_into({{"x", tensor}}, tensors));
METHOD(Session, model, const ModelInfo&() const noexcept);
METHOD(Session, report, Report() const);
METHOD(Session, report, Report(const Tensors&) const);
FUNCTION(layered_settings, Settings(const Settings&));
CALL(Settings, layered_settings());
FUNCTION(info, Report(const Settings&));
CALL(Report, info());
CALL(Report, info({}));
FUNCTION(plan, Plan(const Settings&, const Host&));
CALL(Plan, plan());
CALL(Plan, plan({}));
CALL(Plan, plan({.device = "cpu"}));
CALL(Plan, plan({}, Host()));
FUNCTION(list_cache, CacheEntries(const Settings&));
CALL(CacheEntries, list_cache());
FUNCTION(clear_cache, CacheEntries(const optional<Path>&, const Settings&));
CALL(CacheEntries, clear_cache());
CALL(CacheEntries, clear_cache("model.onnx"));
STRUCT(Profile, F(aim, string), F(settings, Settings), F(file, Path));
FUNCTION(stored_profile, optional<Profile>(const Path&, const Settings&));
CALL(optional<Profile>, stored_profile("model.onnx"));
FUNCTION(store_profile, Profile(const Path&, const Profile&, const Settings&));
CALL(Profile, store_profile("model.onnx", Profile()));

#include <whereon/tune.hpp>
STRUCT(TuneOptions, F(settings, Settings), F(workload, Workload), F(aim, string), F(budget, double),
       F(tolerance, Tolerance), F(supervision, Supervision));
STRUCT(TuneTrial, F(name, string), F(outcome, string), F(detail, optional<string>),
       F(cost, optional<Ratio>), F(report, optional<Report>));
STRUCT(TuneResult, F(cases, vector<Case>), F(trials, vector<TuneTrial>), F(profile, Profile),
       F(cost, optional<Ratio>), F(report, Report), F(seconds, double),
       F(diagnostics, vector<Diagnostic>));
METHOD(TuneResult, to_json, string() const);
FUNCTION(tune, TuneResult(const Path&, const TuneOptions&));
CALL(TuneResult, tune("model.onnx"));
STRUCT(WarmOptions, F(settings, Settings), F(workload, optional<Workload>),
       F(supervision, Supervision));
FUNCTION(warm_cache, Report(const Path&, const WarmOptions&));
CALL(Report, warm_cache("model.onnx"));

#include <whereon/whereon.hpp>

int main() {}
