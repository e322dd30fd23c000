#include "providers/provider.hpp"

#include <cstdint>
#include <utility>

#include <whereon/error.hpp>

namespace whereon::providers {
namespace {

std::string check_directml_option(const std::string& key, const OptionValue& value) {
  const std::map<std::string_view, Names> choices{
      {"device_id", {}},
      {"device_filter", {"gpu", "npu", "any"}},
      {"performance_preference", {"default", "high_performance", "minimum_power"}},
      {"disable_metacommands", {"true", "false", "True", "False", "1", "0"}}};
  if (!choices.contains(key)) {
    Names known;
    for (const auto& [name, values] : choices) known.push_back(name);
    throw Error(ErrorCode::config, strf("unknown directml option {}", quote(key)), {},
                name_hints(key, known));
  }
  const std::string text = std::visit([](const auto& v) { return strf("{}", v); }, value);
  if (key != "device_id") {
    if (contains(choices.at(key), text)) return key;
    throw Error(ErrorCode::config, strf("directml.{} cannot be {}", key, quote(text)), {},
                name_hints(text, choices.at(key)));
  }
  const auto id = parse_integer(text);
  if (!id || !std::in_range<std::int32_t>(*id)) {
    throw Error(ErrorCode::config,
                strf("directml.device_id must be a 32-bit integer, not {}", quote(text)));
  }
  return key;
}

// An index wins over the filter, and counts only the GPUs.
std::optional<DeviceKind> directml_kind(const Entries& options) {
  const std::string filter =
      options.contains("device_id") ? "" : option_in(options, "device_filter");
  if (filter == "any") return std::nullopt;
  return filter == "npu" ? DeviceKind::npu : DeviceKind::gpu;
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
      .is_switch = [](std::string_view key) { return key == "disable_metacommands"; },
      .index_option = "device_id",
      .check_option = check_directml_option,
      .kind_from = directml_kind,
      .neutral_options = {"device_id"},
      .keeps_types = true,
      .runs_serially = true,
  };
}

}  // namespace whereon::providers
