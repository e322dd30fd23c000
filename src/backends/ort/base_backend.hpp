#pragma once

#include <functional>
#include <memory>
#include <variant>
#include "backends/ort/plugins.hpp"

namespace whereon::backends::ort {

/// What is the same however ONNX Runtime is driven: its description and its plugins.
class BaseBackend : public Backend {
 public:
  BaseBackend(const RuntimeInfo& info, std::string_view provisioning, const Libraries& libraries);

  RuntimeReport runtime() const override;
  std::optional<std::vector<std::string>> plugin_providers() const override;
  Influences influences(const ModelInfo& model) const override;
  std::unique_ptr<LoadedModel> load(const LoadRequest& request) const final;

  /// Puts a backend into `opened`, with the warnings about its plugins.
  static void hand_over(const std::shared_ptr<const BaseBackend>& backend, OpenedBackend& opened);

 protected:
  /// For a model whose weights the runtime can reach.
  virtual std::unique_ptr<LoadedModel> load_as_it_is(const LoadRequest& request) const = 0;

  const Plugins& plugins() const { return plugins_; }
  const std::vector<fs::path>& custom_ops() const { return custom_ops_; }

 private:
  std::unique_ptr<LoadedModel> load_with_weights(const LoadRequest& request) const;

  const RuntimeInfo& info_;
  Plugins plugins_;
  std::vector<fs::path> custom_ops_;
  std::string provisioning_;
  std::optional<std::string> dylib_path_;
};

/// A refusal without words, whose cause only the provider's files can show.
inline constexpr const char* kLeftOut = "onnxruntime left it out of the session; its log says why";

/// Registers one accelerator on throw-away options: the device that it opens, or the root cause of
/// why not. Trying decides; files and drivers only explain. `try_to_register` throws `Refusal`.
std::variant<Registered, Failure> probe(const RuntimeInfo& runtime, const Plugins& plugins,
                                        const Step& step, const Host& host,
                                        const std::function<void()>& try_to_register);

}  // namespace whereon::backends::ort
