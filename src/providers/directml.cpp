#include "providers/provider.hpp"

#include <cstdint>
#include <utility>

#include <whereon/error.hpp>

namespace whereon::providers {
namespace {

std::string check_directml_option(const std::string& key, const OptionValue& value) {
  if (key != "device_id") {
    throw Error(ErrorCode::config, strf("unknown directml option {}", quote(key)), {},
                name_hints(key, {"device_id"}));
  }
  const std::string text = std::visit([](const auto& v) { return strf("{}", v); }, value);
  const auto id = parse_integer(text);
  if (!id || !std::in_range<std::int32_t>(*id)) {
    throw Error(ErrorCode::config,
                strf("directml.device_id must be a 32-bit integer, not {}", quote(text)));
  }
  return key;
}

}  // namespace

Provider directml() {
  return {
      .name = "directml",
      .aliases = {"dml"},
      .platforms = {{"windows"}},
      .detection = {.is_present =
                        [](const Machine& host) { return host.os == "windows" && host.has_gpu; },
                    .rank = 50},
      .ort_name = "DmlExecutionProvider",
      .generic_name = "DML",
      .install_hint = "to get this provider: pip install onnxruntime-directml",
      .booleans_as_words = true,
      .index_option = "device_id",
      .check_option = check_directml_option,
      .neutral_options = {"device_id"},
      .keeps_types = true,
      .runs_serially = true,
  };
}

}  // namespace whereon::providers
