#include "session/advice.hpp"

#include "core/caller.hpp"
#include "core/text.hpp"
#include "model/model_file.hpp"
#include "session/half_precision.hpp"

namespace whereon::session {
namespace {

std::string upgrade() { return by_caller("pip install --upgrade onnxruntime", "upgrade it"); }

// What follows `mark`, up to the first character that is not in `allowed`.
std::string_view after(std::string_view words, std::string_view mark, std::string_view allowed) {
  const auto at = words.find(mark);
  words = at == std::string_view::npos ? "" : words.substr(at + mark.size());
  return words.substr(0, words.find_first_not_of(allowed));
}

std::string source_of(const std::string& domain) {
  const Entries packages{{"ai.onnx.contrib", "the package onnxruntime-extensions"},
                         {"com.microsoft.extensions", "the package onnxruntime-extensions"},
                         {"mmdeploy", "the package mmdeploy-runtime"},
                         {"mmcv", "the package mmcv"},
                         {"com.amd.quark", "the package amd-quark"},
                         {"trt.plugins", "TensorRT"}};
  return packages.contains(domain) ? packages.at(domain) : "the model's authors";
}

bool says_any_of(std::string_view words, const Names& parts) {
  return std::ranges::any_of(parts, [&](auto part) { return mentions(words, part); });
}

std::string described(const Tensors& inputs) {
  constexpr std::size_t kMostListed = 20;
  std::vector<std::string> items;
  for (const auto& [name, tensor] : inputs) {
    if (items.size() == kMostListed)
      return strf("{} and {} more", join(items), inputs.size() - kMostListed);
    items.push_back(strf("{} as {}", quote(name), tensor.describe()));
  }
  return join(items);
}

// A text model has a table of positions, and fails on more tokens than that has rows. The words
// then have the table's size, unless they are about an `Expand`.
std::optional<std::string> too_many_tokens(std::string_view words, const Tensors& inputs) {
  constexpr std::int64_t kFewestPositions = 32;
  constexpr std::string_view kDigits = "0123456789";
  const auto size = after(words, "other than 1. ", kDigits);
  const auto limit =
      parse_integer(size.empty() ? after(words, "inclusive range [-", kDigits) : size);
  for (const auto& [name, tensor] : inputs) {
    const bool is_text = (tensor.dtype() == DType::int64 || tensor.dtype() == DType::int32) &&
                         tensor.shape().size() == 2;
    const std::int64_t length = is_text ? tensor.shape()[1] : 0;
    // RoBERTa's table starts with two rows that are no positions.
    if (length <= kFewestPositions || (limit && length + 2 <= *limit)) continue;
    if (!limit && mentions(words, "ndex")) continue;
    return strf(
        "{} has {} tokens in a row, which may be more than the model has positions for{}; "
        "let the tokenizer truncate the text",
        quote(name), length, limit ? strf(" (its table has {} rows)", *limit) : "");
  }
  return std::nullopt;
}

}  // namespace

bool is_about_sizes(std::string_view words) {
  return says_any_of(
      words, {"Attempting to broadcast an axis", "cannot broadcast on dim", "out of data bounds",
              "invalid expand shape", "MatMul dimension mismatch",
              "cannot be reshaped to the requested shape", "Non concat axis dimensions must match",
              "invalid index found"});
}

Error explain_run(const backends::Refusal& refusal, const std::string& note, const Report& report,
                  const Signature& signature, const Tensors* inputs) {
  const std::string words = refusal.what();
  std::string message = strf("the run failed on {}", join(report.active()));
  std::vector<std::string> causes{words};
  std::vector<std::string> hints;
  if (!note.empty()) causes.push_back(note);
  if (inputs != nullptr && !inputs->empty())
    causes.push_back("the run was given " + described(*inputs));
  if (inputs != nullptr && signature.fits(*inputs)) {
    hints = signature.disagreements(*inputs);
    if (auto hint = hints.empty() && (refusal.blames_input || is_about_sizes(words))
                        ? too_many_tokens(words, *inputs)
                        : std::nullopt)
      hints.push_back(std::move(*hint));
  }
  if (const auto shortage = shortage_in(words)) {
    message += strf(": {}", shortage->what);
    hints.emplace_back(shortage->hint);
  }
  if (dynamic_cast<const Overflow*>(&refusal) != nullptr)
    hints.push_back("whereon chose the fp16 file for this device; use " +
                    spelled("precision", "fp32"));
  return {refusal.code == ErrorCode::input ? refusal.code : ErrorCode::inference, message, causes,
          hints};
}

std::optional<Shortage> shortage_in(std::string_view words) {
  const auto says = [&](const Names& parts) { return says_any_of(words, parts); };
  if (says({"pthread_create failed", "_beginthreadex failed"})) {
    return Shortage{
        "the system refused to start a thread",
        strf("lower {}, or raise the limit on processes (ulimit -u, or a container's pids limit)",
             spelled("intra_threads")),
        Shortage::Of::threads};
  }
  // After the CPU's come the words of CUDA, its libraries, TensorRT, ROCm, DirectML and WebGPU.
  if (says({"bad_alloc", "bad allocation", "Failed to allocate memory", "Cannot allocate memory",
            "is smaller than requested bytes", "out of memory", "Out of memory", "ALLOC_FAILED",
            "OutOfMemory", "8007000E", "OUT_OF_DEVICE_MEMORY"})) {
    return Shortage{"there is not enough memory",
                    "free some memory or raise the process's limit, use smaller inputs, or try " +
                        spelled("policy", "low_memory"),
                    Shortage::Of::memory};
  }
  if (says({"Failed to construct locale"})) {
    return Shortage{
        "this machine lacks a locale that the model needs",
        "install the locale that the cause names (Debian, Ubuntu: sudo apt install locales-all)",
        Shortage::Of::locale};
  }
  return std::nullopt;
}

std::vector<std::string> hints_for_load(std::string_view words, const ModelInfo& model,
                                        const RuntimeReport& runtime) {
  const std::string& version = runtime.version_string;
  if (const auto newest = after(words, "max supported IR version: ", "0123456789");
      !newest.empty()) {
    return {strf("the model has IR version {}, but ONNX Runtime {} reads up to {}: {}",
                 model.ir_version, version, newest, upgrade()),
            strf("most models also load once they declare the older version: in Python, m = "
                 "onnx.load(FILE); "
                 "m.ir_version = {}; onnx.save(m, NEW_FILE)",
                 newest)};
  }
  const bool is_unknown =
      mentions(words, "is not a registered function/op") || mentions(words, "No Op registered");
  for (const std::string& domain : model::foreign_domains(model)) {
    if (!is_unknown || !mentions(words, domain + ":")) continue;
    return {strf(
        "the model has custom operators of the domain {}, which usually come from {}; name their "
        "library with {}",
        domain, source_of(domain), spelled("custom_ops", "FILE"))};
  }
  if (is_unknown || mentions(words, "Could not find an implementation") ||
      mentions(words, "Failed to find kernel")) {
    return {
        strf("ONNX Runtime {} does not have this operator for these types, but a newer one may: {}",
             version, upgrade())};
  }
  if (mentions(words, "IR version") || mentions(lower(words), "opset")) {
    const auto& opsets = model.opsets;
    return {
        strf("the model has IR version {} and opset {}: upgrade the runtime, or export the model "
             "for an older opset",
             model.ir_version,
             opsets.contains("ai.onnx") ? opsets.at("ai.onnx") : opsets.begin()->second)};
  }
  if (model.external_data.empty() && model.size_bytes > INT32_MAX)
    return {"an ONNX file is limited to 2 GB: save the model with its weights as external data"};
  return {};
}

}  // namespace whereon::session
