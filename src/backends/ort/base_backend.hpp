#pragma once

#include <memory>
#include <variant>
#include "backends/ort/tuning.hpp"

namespace whereon::backends::ort {

/// What is the same however ONNX Runtime is driven: its description, its plugins, and what goes
/// onto its options.
class BaseBackend : public Backend {
 public:
  BaseBackend(const RuntimeInfo& info, std::string_view provisioning, const Libraries& libraries);

  RuntimeReport runtime() const override;
  std::optional<std::vector<std::string>> plugin_providers() const override;
  Influences influences(const ModelInfo& model) const override;
  /// Gives the root cause of a failure. Trying decides; files and drivers only explain.
  std::variant<Registered, Failure> probe(const Step& step, const Host& host) const final;
  std::unique_ptr<LoadedModel> load(const LoadRequest& request) const final;

  /// With the warnings about its plugins.
  static OpenedBackend hand_over(const std::shared_ptr<const BaseBackend>& backend);

 protected:
  /// For a model whose weights the runtime can reach.
  virtual std::unique_ptr<LoadedModel> load_as_it_is(const LoadRequest& request,
                                                     const Recipe& recipe) const = 0;
  /// On throw-away options. Throws `Refusal`.
  virtual void try_to_register(const Step& step) const = 0;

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

}  // namespace whereon::backends::ort
