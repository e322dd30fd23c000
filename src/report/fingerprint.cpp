#include "report/fingerprint.hpp"

#include <array>

#include <whereon/error.hpp>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "providers/provider.hpp"

namespace whereon {
namespace {

constexpr std::string_view kFormat = "w1";

struct Part {
  std::string_view label;
  std::size_t digits;
  std::string text;
};

template <class Keep>
std::string entries_text(const Entries& entries, Keep keep) {
  std::vector<std::string> kept;
  for (const auto& [key, value] : entries) {
    if (keep(key)) kept.push_back(strf("{}={}", key, value));
  }
  return kept.empty() ? "" : strf(" ({})", join(kept));
}

std::string provider_text(const ProviderReport& active) {
  const auto* provider = providers::find(active.name);
  return active.name + entries_text(active.options, [&](const std::string& key) {
           if (provider == nullptr) return true;
           // An index stands in for a device whose model is unknown.
           if (key == provider->index_option && !active.device.name) return true;
           return !contains(provider->neutral_options, key);
         });
}

std::string device_text(const ProviderReport& active, const Host& host) {
  const Device& device = active.device;
  const std::string name = device.name.value_or("an unknown device");
  if (device.kind != DeviceKind::cpu) return device.tf32 == true ? name + " with TF32" : name;
  // CPUs of one instruction set run the same kernels, whatever their name.
  const std::string cpu = strf("{} with {}", host.arch, join(host.cpus.instruction_set, " "));
  return device.software == true ? strf("{} on {}", name, cpu) : cpu;
}

// An entry counts unless it is known to be about threads, paths or logging.
bool can_change_numbers(const std::string& session_option) {
  const Names neutral{"spin", "thread_affinities", "_path", "_file_name", "log_", "record_"};
  return std::ranges::none_of(neutral, [&](auto part) { return mentions(session_option, part); });
}

std::array<Part, 6> parts_of(const Report& report, const Host& host) {
  std::vector<std::string> providers;
  std::vector<std::string> devices;
  for (const auto& provider : report.providers) {
    if (provider.failure) continue;
    providers.push_back(provider_text(provider));
    devices.push_back(device_text(provider, host));
  }
  return {{
      {"the model", 16, report.model.value().digest},
      {"the runtime (backend and version)", 8,
       strf("{} {}", report.backend, report.runtime.value().version_string)},
      {"the choice of providers and their options", 8, join(providers)},
      {"the device", 8, join(devices)},
      {"the precision", 4, report.model->precision.value_or("none")},
      {"the optimisation level or session options", 8,
       optimisation_text(report.settings.opt_level, report.settings.session_options)},
  }};
}

}  // namespace

std::string optimisation_text(const std::optional<std::string>& level, const Entries& entries) {
  return level.value_or("all") + entries_text(entries, can_change_numbers);  // all is the default
}

std::string fingerprint(const Report& report, const Host& host) {
  std::string text(kFormat);
  for (const Part& part : parts_of(report, host))
    text += "-" + hash_hex(part.text).substr(0, part.digits);
  return text;
}

void expect_fingerprint(const Report& report, const Host& host, std::string_view expected) {
  const auto parts = parts_of(report, host);
  const std::string actual = fingerprint(report, host);
  const std::string wanted = lower(expected);
  if (wanted == actual) return;

  std::vector<std::string> causes;
  const Names ours = split(actual, '-');
  const Names theirs = split(wanted, '-');
  if (theirs.front().starts_with('w') && parse_integer(theirs.front().substr(1)) > 1) {
    causes.push_back(strf("it has format {}, but this version reads {}; upgrade whereon",
                          theirs.front(), kFormat));
  } else if (theirs.size() != ours.size() || theirs.front() != kFormat ||
             wanted.size() != actual.size()) {
    causes.push_back(
        strf("{} is not a complete fingerprint of format {}", quote(expected), kFormat));
  } else {
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (ours[i + 1] == theirs[i + 1]) continue;
      causes.push_back(strf("{} differs; here it is {}", parts[i].label, parts[i].text));
    }
  }
  throw Error(ErrorCode::mismatch, strf("the fingerprint is {}, not {}", actual, expected), causes,
              {"undo the change, or recompute your stored results and expect the new fingerprint"});
}

}  // namespace whereon
