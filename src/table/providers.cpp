// The providers that a program appends become a chain. One that does not register is no error yet:
// the walk finds out why, and the setting `fallback` decides.
#include "backends/ort/options.hpp"
#include "table/options.hpp"

namespace whereon::table {
namespace {

using backends::Refusal;
using Texts = const char* const*;

Entries entries_of(Texts keys, Texts values, std::size_t count) {
  Entries entries;
  for (std::size_t i = 0; i < count; ++i) entries[keys[i]] = values[i];
  return entries;
}

ProviderChoice choice_of(std::string name, const Entries& entries) {
  return {std::move(name), Options(entries.begin(), entries.end())};
}

// `append` makes the program's own call.
template <class Append>
OrtStatus* add_to_chain(const Table& table, const OrtSessionOptions* options,
                        const ProviderChoice& choice, const Append& append) {
  if (!before_provider(options,
                       [&](Notes& notes) { notes.app.settings.providers.push_back(choice); }))
    return append();
  table.real().ReleaseStatus(append());
  return nullptr;
}

// `note` is called with the notes and the other arguments, and then the program's own call is made.
template <auto... kEntries, class Note>
void note_first(Table& table, const Note& note) {
  (table.hook<kEntries>([&table, note](OrtSessionOptions* options, auto... rest) {
    before_provider(options, [&](Notes& notes) { note(notes, rest...); });
    return (table.real().*kEntries)(options, rest...);
  }),
   ...);
}

std::vector<DeviceKind> kinds_for(OrtExecutionProviderDevicePolicy policy, bool has_plugin) {
  // Rust's ort sets this one on all options, so by itself it says nothing.
  if (policy == OrtExecutionProviderDevicePolicy_MAX_EFFICIENCY && !has_plugin) return {};
  if (policy <= OrtExecutionProviderDevicePolicy_PREFER_CPU) return {DeviceKind::cpu};
  const bool wants_gpu = policy == OrtExecutionProviderDevicePolicy_PREFER_GPU ||
                         policy == OrtExecutionProviderDevicePolicy_MAX_PERFORMANCE;
  return {wants_gpu ? DeviceKind::gpu : DeviceKind::npu};
}

template <auto kEntry>
void hook_with_entries(Table& table, const char* name) {
  table.hook<kEntry>([&table, name](OrtSessionOptions* options, auto... entries) {
    return add_to_chain(table, options, choice_of(name, entries_of(entries...)),
                        [&] { return (table.real().*kEntry)(options, entries...); });
  });
}

// What a program gets for a provider's options where the runtime lacks that provider. Node writes
// into them.
alignas(std::max_align_t) std::array<std::byte, 4096> lacking_fields;

// A provider whose options are an object that the runtime makes, and prints as "a=1;b=2".
template <class Fields, auto kCreate, auto kUpdate, auto kPrint, auto kAppend, auto kRelease>
struct WithFields {
  static Fields* lacking() { return reinterpret_cast<Fields*>(lacking_fields.data()); }

  // Empty if the provider's library does not load.
  static std::optional<Entries> read(const Table& table, const Fields* fields) try {
    if (fields == lacking()) return std::nullopt;
    OrtAllocator* allocator = table.runtime.allocator();
    char* text = table.runtime.ask<char*>(table.real().*kPrint, fields, allocator);
    Entries entries;
    for (const std::string_view pair : split(text, ';')) {
      if (const auto at = pair.find('='); at != std::string_view::npos)
        entries.emplace(pair.substr(0, at), pair.substr(at + 1));
    }
    allocator->Free(allocator, text);
    return entries;
  } catch (const Refusal&) {
    return std::nullopt;
  }

  static Entries changed_in(const Table& table, const Fields* fields) {
    auto entries = read(table, fields);
    if (!entries) return {};
    const auto fresh = table.runtime.make(table.real().*kRelease, table.real().*kCreate);
    for (const auto& [key, value] : read(table, fresh.get()).value_or(Entries())) {
      if (providers::option_in(*entries, key) == value) entries->erase(key);
    }
    return *entries;
  }

  static void hook(Table& table, const char* name) {
    const OrtApi& real = table.real();
    table.hook<kCreate>([&](Fields** out) -> OrtStatus* {
      const Owned<OrtStatus> failure((real.*kCreate)(out), real.ReleaseStatus);
      if (failure) *out = lacking();
      return nullptr;
    });
    table.hook<kUpdate>([&](Fields* fields, auto... entries) -> OrtStatus* {
      if (fields == lacking()) return nullptr;
      Owned<OrtStatus> failure((real.*kUpdate)(fields, entries...), real.ReleaseStatus);
      return failure && read(table, fields) ? failure.release() : nullptr;
    });
    table.hook<kRelease>([&](Fields* fields) {
      if (fields != lacking()) (real.*kRelease)(fields);
    });
    table.hook<kAppend>([&, name](OrtSessionOptions* options, const Fields* fields) {
      return add_to_chain(table, options, choice_of(name, changed_in(table, fields)), [&] {
        return fields != lacking() ? (real.*kAppend)(options, fields)
                                   : real.CreateStatus(ORT_FAIL, "it is not in this build");
      });
    });
  }
};

// Those that differ from the defaults.
Entries entries_of(const OrtCUDAProviderOptions& given) {
  Entries entries;
  const auto put = [&](const char* key, bool differs, const auto& value) {
    if (differs) entries[key] = strf("{}", value);
  };
  put("device_id", given.device_id != 0, given.device_id);
  put("cudnn_conv_algo_search", given.cudnn_conv_algo_search != OrtCudnnConvAlgoSearchExhaustive,
      given.cudnn_conv_algo_search == OrtCudnnConvAlgoSearchHeuristic ? "HEURISTIC" : "DEFAULT");
  put("gpu_mem_limit", given.gpu_mem_limit != SIZE_MAX, given.gpu_mem_limit);
  put("arena_extend_strategy", given.arena_extend_strategy != 0, "kSameAsRequested");
  put("do_copy_in_default_stream", given.do_copy_in_default_stream == 0, 0);
  put("user_compute_stream", given.has_user_compute_stream != 0,
      reinterpret_cast<std::uintptr_t>(given.user_compute_stream));
  put("tunable_op_enable", given.tunable_op_enable != 0, 1);
  put("tunable_op_tuning_enable", given.tunable_op_tuning_enable != 0, 1);
  put("tunable_op_max_tuning_duration_ms", given.tunable_op_max_tuning_duration_ms != 0,
      given.tunable_op_max_tuning_duration_ms);
  return entries;
}

// As `Plugin::choose` will find it again.
void note_device(const Table& table, Notes& notes, const OrtEnv* env, const OrtEpDevice* device,
                 Entries entries) {
  const OrtApi& api = table.real();
  const std::string name = api.EpDevice_EpName(device);
  const ort::OfferedDevice offered = table.runtime.describe(device);
  const auto fact = [&](const char* key) { return providers::option_in(offered.metadata, key); };
  const OrtEpDevice* const* all = nullptr;
  std::size_t count = 0;
  table.runtime.check(api.GetEpDevices(env, &all, &count));
  const auto earlier = std::count_if(all, std::find(all, all + count, device),
                                     [&](auto each) { return api.EpDevice_EpName(each) == name; });
  std::string index = fact("device_id").empty() ? fact("cuda_device_id") : fact("device_id");
  if (index.empty() && earlier != 0) index = strf("{}", earlier);
  if (!fact("ov_device").empty()) {
    entries["device_type"] = fact("ov_device");
    index.clear();
  }
  Settings& settings = notes.app.settings;
  settings.providers.push_back(choice_of(index.empty() ? name : name + ":" + index, entries));
  if (!fact("library_path").empty()) settings.plugins.push_back(to_path(fact("library_path")));
}

}  // namespace

void hook_providers(Table& table) {
  const OrtApi& real = table.real();
  table.hook<&OrtApi::SessionOptionsAppendExecutionProvider>(
      [&](OrtSessionOptions* options, const char* name, auto... entries) {
        return add_to_chain(table, options, choice_of(name, entries_of(entries...)), [&] {
          return real.SessionOptionsAppendExecutionProvider(options, name, entries...);
        });
      });
  hook_with_entries<&OrtApi::SessionOptionsAppendExecutionProvider_OpenVINO_V2>(table, "openvino");
  hook_with_entries<&OrtApi::SessionOptionsAppendExecutionProvider_VitisAI>(table, "vitisai");
  WithFields<OrtCUDAProviderOptionsV2, &OrtApi::CreateCUDAProviderOptions,
             &OrtApi::UpdateCUDAProviderOptions, &OrtApi::GetCUDAProviderOptionsAsString,
             &OrtApi::SessionOptionsAppendExecutionProvider_CUDA_V2,
             &OrtApi::ReleaseCUDAProviderOptions>::hook(table, "cuda");
  WithFields<OrtTensorRTProviderOptionsV2, &OrtApi::CreateTensorRTProviderOptions,
             &OrtApi::UpdateTensorRTProviderOptions, &OrtApi::GetTensorRTProviderOptionsAsString,
             &OrtApi::SessionOptionsAppendExecutionProvider_TensorRT_V2,
             &OrtApi::ReleaseTensorRTProviderOptions>::hook(table, "tensorrt");
  table.hook<&OrtApi::SessionOptionsAppendExecutionProvider_CUDA>(
      [&](OrtSessionOptions* options, const OrtCUDAProviderOptions* fields) {
        before_provider(options, [&](Notes& notes) {
          if (fields->default_memory_arena_cfg != nullptr)
            notes.other_providers = "it gives CUDA an arena of its own";
        });
        return add_to_chain(table, options, choice_of("cuda", entries_of(*fields)), [&] {
          return real.SessionOptionsAppendExecutionProvider_CUDA(options, fields);
        });
      });
  note_first<&OrtApi::SessionOptionsAppendExecutionProvider_V2>(
      table, [&](Notes& notes, OrtEnv* env, auto devices, std::size_t count, auto... pairs) {
        if (count == 1) return note_device(table, notes, env, *devices, entries_of(pairs...));
        notes.other_providers = "it gives one provider several devices";
      });
  note_first<&OrtApi::SessionOptionsSetEpSelectionPolicy>(table, [&](Notes& notes, auto policy) {
    notes.selects = kinds_for(policy, table.has_plugin);
  });
  note_first<&OrtApi::SessionOptionsSetEpSelectionPolicyDelegate>(table, [](Notes& notes, auto...) {
    notes.selects = {DeviceKind::cpu, DeviceKind::gpu, DeviceKind::npu};
  });
  note_first<&OrtApi::SessionOptionsAppendExecutionProvider_TensorRT,
             &OrtApi::SessionOptionsAppendExecutionProvider_ROCM,
             &OrtApi::SessionOptionsAppendExecutionProvider_MIGraphX,
             &OrtApi::SessionOptionsAppendExecutionProvider_OpenVINO,
             &OrtApi::SessionOptionsAppendExecutionProvider_Dnnl,
             &OrtApi::SessionOptionsAppendExecutionProvider_CANN>(table, [](Notes& notes, auto...) {
    notes.other_providers =
        "it appends a provider with a struct of options that whereon does not read";
  });
}

bool append_by_name(OrtSessionOptions* options, std::string_view name, int number,
                    const char* text) {
  const Table* table = nullptr;
  if (!before_provider(options, [&](const Notes& notes) { table = notes.table; })) return false;
  Step step{providers::canonical_name(name)};
  if (step.name == "cpu") {
    const OrtApi& api = table->functions.known;
    table->runtime.check((number != 0 ? api.EnableCpuMemArena : api.DisableCpuMemArena)(options));
  } else if (step.name == "openvino") {
    if (text != nullptr && *text != 0) step.options["device_type"] = text;
  } else if (number != 0) {
    step.options[step.name == "dnnl" ? "use_arena" : "device_id"] = strf("{}", number);
  }
  before_provider(options, [&](Notes& notes) {
    notes.app.settings.providers.push_back(choice_of(step.name, step.options));
  });
  try {
    if (step.name != "cpu") ort::register_provider(table->runtime, options, step);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the walk finds out why
  }
  return true;
}

}  // namespace whereon::table
