#pragma once

#include <memory>

#include "backends/ort/plugins.hpp"

namespace whereon::backends::ort {

/// What is the same however ONNX Runtime is driven: its description and its plugins.
class BaseBackend : public Backend {
 public:
  BaseBackend(const RuntimeInfo& info, std::string_view provisioning,
              const std::vector<fs::path>& plugins);

  RuntimeReport runtime() const override;
  std::optional<std::vector<std::string>> plugin_providers() const override;
  std::unique_ptr<LoadedModel> load(const LoadRequest& request) const final;

  /// Puts a backend into `opened`, with the warnings about its plugins.
  static void hand_over(const std::shared_ptr<const BaseBackend>& backend, OpenedBackend& opened);

 protected:
  /// For a model whose weights the runtime can reach.
  virtual std::unique_ptr<LoadedModel> load_as_it_is(const LoadRequest& request) const = 0;

  const Plugins& plugins() const { return plugins_; }

 private:
  const RuntimeInfo& info_;
  Plugins plugins_;
  std::string provisioning_;
  std::optional<std::string> dylib_path_;
};

}  // namespace whereon::backends::ort
