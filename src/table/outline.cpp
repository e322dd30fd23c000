#include "table/outline.hpp"

#include "model/building.hpp"
#include "table/table.hpp"

namespace whereon::table {
namespace {

Owned<OrtSession> idle_session(const ort::Runtime& runtime, const ort::Program& program,
                               OrtSessionOptions* options, const std::optional<fs::path>& file,
                               std::span<const std::byte> bytes) {
  const OrtApi& api = *runtime.api;
  runtime.check(program.shares_threads ? api.DisablePerSessionThreads(options)
                                       : api.SetIntraOpNumThreads(options, 1));
  runtime.check(api.SetSessionExecutionMode(options, ORT_SEQUENTIAL));
  runtime.check(api.SetSessionLogSeverityLevel(options, ORT_LOGGING_LEVEL_FATAL));
  if (!program.entries.contains("session.disable_prepacking"))
    runtime.check(api.AddSessionConfigEntry(options, "session.disable_prepacking", "1"));
  return runtime.load(options, file, bytes);
}

class Questions {
 public:
  Questions(const ort::Runtime& runtime, Owned<OrtSession> session)
      : runtime_(runtime), api_(*runtime.api), session_(std::move(session)) {}

  // Throws `Refusal` for what no outline can show.
  std::string outline() const {
    if (runtime_.ask<std::size_t>(api_.SessionGetOverridableInitializerCount, session_.get()) != 0)
      throw backends::Refusal("it has inputs with defaults");
    const auto owned =
        runtime_.make(api_.ReleaseModelMetadata, api_.SessionGetModelMetadata, session_.get());
    const OrtModelMetadata* about = owned.get();
    return model::build_outline(
        {.inputs = declared(api_.SessionGetInputCount, api_.SessionGetInputName,
                            api_.SessionGetInputTypeInfo),
         .outputs = declared(api_.SessionGetOutputCount, api_.SessionGetOutputName,
                             api_.SessionGetOutputTypeInfo),
         .name = text(api_.ModelMetadataGetGraphName, about),
         .description = text(api_.ModelMetadataGetGraphDescription, about)},
        {.producer = text(api_.ModelMetadataGetProducerName, about),
         .domain = text(api_.ModelMetadataGetDomain, about),
         .version = runtime_.ask<std::int64_t>(api_.ModelMetadataGetVersion, about),
         .description = text(api_.ModelMetadataGetDescription, about),
         .metadata = custom_entries(about)});
  }

 private:
  std::string taken(char* allocated) const {
    std::string copy = allocated;
    allocator_->Free(allocator_, allocated);
    return copy;
  }

  std::string text(auto ask, auto... arguments) const {
    return taken(runtime_.ask<char*>(ask, arguments..., allocator_));
  }

  Entries custom_entries(const OrtModelMetadata* about) const {
    char** keys = nullptr;
    const auto count = runtime_.ask<std::int64_t>(api_.ModelMetadataGetCustomMetadataMapKeys, about,
                                                  allocator_, &keys);
    Entries entries;
    for (char* each : std::span(keys, static_cast<std::size_t>(count))) {
      const std::string key = taken(each);
      entries[key] = taken(runtime_.ask<char*>(api_.ModelMetadataLookupCustomMetadataMap, about,
                                               allocator_, key.c_str()));
    }
    if (keys != nullptr) allocator_->Free(allocator_, static_cast<void*>(keys));
    return entries;
  }

  std::vector<ValueInfo> declared(auto count, auto name, auto type) const {
    std::vector<ValueInfo> values(runtime_.ask<std::size_t>(count, session_.get()));
    for (std::size_t index = 0; ValueInfo& value : values) {
      value.name = text(name, session_.get(), index);
      const auto info = runtime_.make(api_.ReleaseTypeInfo, type, session_.get(), index++);
      if (runtime_.ask<ONNXType>(api_.GetOnnxTypeFromTypeInfo, info.get()) != ONNX_TYPE_TENSOR)
        throw backends::Refusal("it has more than tensors");
      const auto* tensor =
          runtime_.ask<const OrtTensorTypeAndShapeInfo*>(api_.CastTypeInfoToTensorInfo, info.get());
      value.dtype = static_cast<DType>(
          runtime_.ask<ONNXTensorElementDataType>(api_.GetTensorElementType, tensor));
      const auto rank = runtime_.ask<std::size_t>(api_.GetDimensionsCount, tensor);
      if (rank == 0) continue;  // a scalar and an unknown rank look alike
      Shape sizes(rank);
      std::vector<const char*> names(rank);
      runtime_.check(api_.GetDimensions(tensor, sizes.data(), rank));
      runtime_.check(api_.GetSymbolicDimensions(tensor, names.data(), rank));
      auto& shape = value.shape.emplace();
      for (std::size_t axis = 0; axis < rank; ++axis)
        shape.push_back(sizes[axis] >= 0 ? Dimension{sizes[axis]} : Dimension{.name = names[axis]});
    }
    return values;
  }

  const ort::Runtime& runtime_;
  const OrtApi& api_;
  Owned<OrtSession> session_;
  OrtAllocator* allocator_ = runtime_.allocator();
};

}  // namespace

std::shared_ptr<OrtSession> outline_of(const ort::Runtime& runtime, const ort::Program& program,
                                       const std::optional<fs::path>& file,
                                       std::span<const std::byte> bytes) try {
  const OrtApi& api = *runtime.api;
  const auto own =
      runtime.make(api.ReleaseSessionOptions, api.CloneSessionOptions, program.options.get());
  const std::string outline =
      Questions(runtime, idle_session(runtime, program, own.get(), file, bytes)).outline();
  const auto plain = runtime.make(api.ReleaseSessionOptions, api.CreateSessionOptions);
  runtime.check(api.SetSessionGraphOptimizationLevel(plain.get(), ORT_DISABLE_ALL));
  return idle_session(runtime, program, plain.get(), std::nullopt,
                      std::as_bytes(std::span(outline)));
} catch (const backends::Refusal&) {
  return nullptr;
}

}  // namespace whereon::table
