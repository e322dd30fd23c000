#include "session/advice.hpp"

#include "core/caller.hpp"
#include "core/text.hpp"
#include "model/model_file.hpp"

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

}  // namespace

std::optional<Shortage> shortage_in(std::string_view words) {
  const auto says = [&](const Names& parts) {
    return std::ranges::any_of(parts, [&](auto part) { return mentions(words, part); });
  };
  if (says({"pthread_create failed", "_beginthreadex failed"})) {
    return Shortage{
        "the system refused to start a thread",
        strf("lower {}, or raise the limit on processes (ulimit -u, or a container's pids limit)",
             spelled("intra_threads")),
        true};
  }
  if (says(
          {"bad_alloc", "bad allocation", "Failed to allocate memory", "Cannot allocate memory"})) {
    return Shortage{"there is not enough memory",
                    "free some memory or raise the process's limit, use smaller inputs, or try " +
                        spelled("policy", "low_memory")};
  }
  if (says({"Failed to construct locale"})) {
    return Shortage{
        "this machine lacks a locale that the model needs",
        "install the locale that the cause names (Debian, Ubuntu: sudo apt install locales-all)"};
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
