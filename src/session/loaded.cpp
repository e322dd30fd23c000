#include "session/loaded.hpp"

#include <future>

namespace whereon::session {
namespace {

// Below this, starting a thread costs more than the digest.
constexpr std::uint64_t kDigestInParallelFrom = 1 << 20;

DType type_of(const std::vector<ValueInfo>& values, const std::string& name) {
  return std::ranges::find(values, name, &ValueInfo::name)->dtype;
}

bool types_differ(const std::vector<ValueInfo>& ours, const std::vector<ValueInfo>& theirs) {
  return &ours != &theirs && std::ranges::any_of(ours, [&](const ValueInfo& value) {
    return value.dtype != type_of(theirs, value.name);
  });
}

// Between float32 and float16, the only difference that `Weights` lets through.
Tensor convert(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  if (tensor.on_device()) {
    throw Error(ErrorCode::input,
                strf("{} is in a device's memory, where whereon cannot convert it to {}",
                     tensor.describe(), to_string(dtype)),
                {"the fp16 weights that are loaded take and return float16"},
                {"open the fp16 file itself, or use precision fp32"});
  }
  Tensor result(dtype, tensor.shape());
  if (dtype == DType::float16) {
    std::ranges::transform(tensor.values<float>(), result.mutable_values<Float16>().begin(),
                           Float16::from);
  } else {
    std::ranges::transform(tensor.values<Float16>(), result.mutable_values<float>().begin(),
                           [](Float16 value) { return static_cast<float>(value); });
  }
  return result;
}

}  // namespace

ModelChanged::ModelChanged(const std::string& label)
    : Error(ErrorCode::model, strf("{} changed while it was in use", label), {},
            {"open it again once it is completely written"}) {}

Loaded::Loaded(const Context& context, Group group, const model::ModelFile& file,
               const ModelInfo& declared)
    : group_(std::move(group)),
      file_(&file),
      declared_(&declared),
      converts_(types_differ(declared.inputs, file.info().inputs) ||
                types_differ(declared.outputs, file.info().outputs)) {
  // A runtime loads on one core, which leaves another for the digest.
  const bool parallel = file.info().size_bytes >= kDigestInParallelFrom;
  auto digest =
      std::async(parallel ? std::launch::async | std::launch::deferred : std::launch::deferred,
                 [&file] { return file.digest(); });
  try {
    engine_ = context.backend().load({file, group_, context.plan.tuning, context.plan.cpu_allowed});
    digest_ = digest.get();
  } catch (const std::runtime_error&) {
    if (file.is_unchanged()) throw;
  }
  if (digest_.empty() || !file.is_unchanged()) throw ModelChanged(file.label());
}

void Loaded::run_converting(const Tensors& inputs, Tensors& outputs,
                            backends::OnDevice on_device) const {
  Tensors feeds;
  for (const auto& [name, tensor] : inputs) {
    feeds.add(name, convert(tensor, type_of(file_->info().inputs, name)));
  }
  Tensors results;
  for (const auto& output : outputs) results.add(output.name, {});
  engine_->run(feeds, results, on_device);
  for (auto& [name, tensor] : outputs) {
    Tensor result = convert(results[name], type_of(declared_->outputs, name));
    if (tensor.dtype() == DType::undefined) {
      tensor = std::move(result);
    } else {
      tensor.copy_from(result);
    }
  }
}

}  // namespace whereon::session
