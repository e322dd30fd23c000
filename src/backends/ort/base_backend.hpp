#pragma once

#include <memory>

#include "backends/ort/plugins.hpp"

namespace whereon::backends::ort {

/// What is the same however ONNX Runtime is driven: its description and its plugins.
class BaseBackend : public Backend {
 public:
  BaseBackend(const Offerings& offerings, std::string_view provisioning,
              const std::vector<fs::path>& plugins);

  RuntimeReport runtime() const override;
  std::optional<std::vector<std::string>> plugin_providers() const override;
  std::unique_ptr<Engine> load(const Attempt& attempt) const final;

  /// Puts a backend into `opened`, with the warnings about its plugins.
  static void hand_over(const std::shared_ptr<const BaseBackend>& backend, Opened& opened);

 protected:
  /// For a model whose weights the runtime can reach.
  virtual std::unique_ptr<Engine> load_as_it_is(const Attempt& attempt) const = 0;

  const Plugins& plugins() const { return plugins_; }

 private:
  const Offerings& offerings_;
  Plugins plugins_;
  std::string provisioning_;
  std::optional<std::string> dylib_path_;
};

}  // namespace whereon::backends::ort
