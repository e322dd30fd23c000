// A library of one custom operator: ai.onnx.contrib's "Twice" doubles a float tensor.
#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>
#include <onnxruntime_lite_custom_op.h>

namespace {

constexpr std::uint32_t kOldestApi = 20;

void twice(const Ort::Custom::Tensor<float>& x, Ort::Custom::Tensor<float>& y) {
  float* values = y.Allocate(x.Shape());
  for (std::int64_t i = 0; i < x.NumberOfElement(); ++i) values[i] = 2 * x.Data()[i];
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the runtime looks for this name
extern "C" __attribute__((visibility("default"))) OrtStatus* RegisterCustomOps(
    OrtSessionOptions* options, const OrtApiBase* base) {
  Ort::InitApi(base->GetApi(kOldestApi));
  static Ort::CustomOpDomain domain = [] {
    static auto* const op = Ort::Custom::CreateLiteCustomOp("Twice", "CPUExecutionProvider", twice);
    op->version = kOldestApi;
    Ort::CustomOpDomain made("ai.onnx.contrib");
    made.Add(op);
    return made;
  }();
  return Ort::GetApi().AddCustomOpDomain(options, domain);
}
