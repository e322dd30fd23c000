#include "core/json.hpp"
#include "core/text.hpp"
#include "core/within.hpp"
#include "host/inspect.hpp"
#include "os/output.hpp"
#include "providers/provider.hpp"

namespace whereon {
namespace {

constexpr std::size_t kLargestHostFile = 1'000'000;
constexpr int kMostCpus = 1 << 20;

[[noreturn]] void invalid(std::string_view key, std::string_view expected, const Json& value) {
  throw Error(ErrorCode::config, strf("{} must be {}, not {}", key, expected, show(value)));
}

template <class T>
std::optional<T> optional_field(const Json& table, const char* key, std::string_view expected) try {
  return optional_at<T>(table, key);
} catch (const Json::type_error&) {
  invalid(key, expected, table.at(key));
}

template <class T>
std::vector<T> list_field(const Json& table, const char* key, std::string_view expected) {
  return optional_field<std::vector<T>>(table, key, expected).value_or(std::vector<T>());
}

template <class T>
T required(std::optional<T> value, std::string_view key) {
  if (value) return std::move(*value);
  throw Error(ErrorCode::config, strf("{} is missing", key), {},
              {"whereon info --save-host FILE writes a complete host file"});
}

std::string choice_field(const Json& table, const char* key, const Names& allowed) {
  return one_of(key, required(optional_field<std::string>(table, key, "text"), key), allowed);
}

int whole_number(std::string_view key, const Json& value, int least) {
  if (!value.is_number() || value < least || value > kMostCpus || value != value.get<int>())
    invalid(key, strf("a whole number, {} or more", least), value);
  return value.get<int>();
}

std::optional<int> cpu_count(const Json& cpus, const char* key) {
  const auto count = optional_at<Json>(cpus, key);
  return count ? std::optional(whole_number(strf("cpus.{}", key), *count, 1)) : std::nullopt;
}

std::vector<int> numbers_field(const Json& table, const char* key) {
  std::vector<int> numbers;
  for (const Json& value : list_field<Json>(table, key, "a list of numbers"))
    numbers.push_back(whole_number(key, value, 0));
  return numbers;
}

Cpus read_cpus(const Json& table) {
  Cpus cpus;
  cpus.logical = required(cpu_count(table, "logical"), "cpus.logical");
  cpus.physical = cpu_count(table, "physical");
  cpus.performance = cpu_count(table, "performance");
  cpus.affinity = cpu_count(table, "affinity");
  cpus.affinity_cores = cpu_count(table, "affinity_cores");
  cpus.quota = optional_field<double>(table, "quota", "a number");
  if (cpus.quota && *cpus.quota <= 0) invalid("cpus.quota", "above 0", table.at("quota"));
  host::derive_allowed(cpus);
  cpus.allowed = std::min(cpus.allowed, cpu_count(table, "allowed").value_or(cpus.allowed));
  cpus.name = optional_field<std::string>(table, "name", "text");
  cpus.instruction_set = list_field<std::string>(table, "instruction_set", "a list of names");
  return cpus;
}

}  // namespace

Host Host::from_json(std::string_view text) {
  const Json json = parse_json(text, ErrorCode::config);
  if (!json.is_object()) invalid("a host file", "a JSON object", json);
  expect_schema("host file", required(optional_at<Json>(json, "schema"), "schema"));
  Host host;
  host.os = choice_field(json, "os", {"linux", "windows", "macos", "ios", "android"});
  host.arch = choice_field(json, "arch", {"x86_64", "aarch64"});
  host.cpus = read_cpus(required(optional_at<Json>(json, "cpus"), "cpus"));
  for (const auto& given : list_field<std::string>(json, "detected", "a list of names")) {
    const std::string name = providers::canonical_name(given);
    if (providers::find(name) == nullptr) {
      throw Error(ErrorCode::config, strf("unknown accelerator {} in detected", quote(given)), {},
                  name_hints(name, names_of(providers::all())));
    }
    host.detected.push_back(name);
  }
  for (const auto& device : list_field<Json>(json, "devices", "a list")) {
    host.devices.push_back(
        {lower(required(optional_field<std::string>(device, "vendor", "text"), "vendor")),
         choice_field(device, "kind", {"gpu", "npu"}) == "gpu" ? DeviceKind::gpu : DeviceKind::npu,
         optional_field<std::string>(device, "pci_id", "text"),
         optional_field<std::string>(device, "driver", "text"),
         optional_field<std::string>(device, "node", "text"),
         optional_field<std::string>(device, "access", "text"),
         optional_field<std::string>(device, "name", "text")});
    if (const auto adapter = optional_at<Json>(device, "adapter"))
      host.devices.back().adapter = whole_number("adapter", *adapter, 0);
  }
  host.container = optional_field<bool>(json, "container", "true or false").value_or(false);
  if (const auto nvidia = optional_at<Json>(json, "nvidia")) {
    host.nvidia = {optional_field<std::string>(*nvidia, "driver_version", "text"),
                   numbers_field(*nvidia, "cuda"), numbers_field(*nvidia, "tensorrt")};
  }
  return host;
}

WHEREON_JSON_FIELDS(Cpus, logical, physical, performance, affinity, affinity_cores, quota, allowed,
                    name, instruction_set)
WHEREON_JSON_FIELDS(Hardware, vendor, kind, pci_id, driver, node, access, name, adapter)
WHEREON_JSON_FIELDS(Nvidia, driver_version, cuda, tensorrt)

std::string Host::to_json() const {
  return dump({{"schema", 1},
               {"os", os},
               {"arch", arch},
               {"cpus", cpus},
               {"detected", detected},
               {"container", container},
               {"devices", devices},
               {"nvidia", nvidia}});
}

Host Host::load(const fs::path& file) {
  const std::string text = read_file(file, kLargestHostFile, ErrorCode::config);
  return within(utf8(file), [&] { return from_json(text); });
}

void Host::save(const fs::path& file) const { os::write_file(file, to_json() + "\n"); }

}  // namespace whereon
