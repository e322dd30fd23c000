#include "report/fingerprint.hpp"

#include <array>

#include <whereon/error.hpp>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "providers/provider.hpp"
#include "providers/session_options.hpp"

namespace whereon {
namespace {

constexpr std::string_view kFormat = "w2";
// It was given under two sets of rules: the earliest, and then those of w2.
constexpr std::string_view kOldFormat = "w1";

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

enum class Rules : std::uint8_t { current, earliest };

std::string provider_text(const ProviderReport& active, Rules rules) {
  const auto* provider = providers::find(active.name);
  Entries options = active.options;
  for (auto& [key, value] : options) {
    if (rules == Rules::current) value = providers::stable_spelling(active.name, value);
  }
  return active.name + entries_text(options, [&](const std::string& key) {
           if (rules == Rules::current && providers::is_about_profiling(key)) return false;
           if (rules == Rules::earliest && key == "num_of_threads") return true;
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

std::string optimisation_part(const Report& report, Rules rules) {
  const AppliedSettings& settings = report.settings;
  const auto counted_then = [](const std::string& key) {
    const Names neutral{"spin", "thread_affinities", "_path", "_file_name", "log_", "record_"};
    return std::ranges::none_of(neutral, [&](auto part) { return mentions(key, part); });
  };
  // Those rules did not see these. A model that needs custom operators ran with some, and the other
  // only fixes a choice of the runtime's. Nor did they see free dimensions, but those change
  // numbers.
  const Names overlooked{kCustomOps, "deterministic_compute"};
  const std::string influences =
      entries_text(report.model->influences, [&](const std::string& key) {
        return rules == Rules::current || !contains(overlooked, key);
      });
  const std::string options = entries_text(settings.session_options, [&](const std::string& key) {
    return providers::can_change_numbers(key) || (rules == Rules::earliest && counted_then(key));
  });
  return settings.opt_level.value_or("all") + options +
         (influences.empty() ? "" : " with" + influences);
}

std::array<Part, 6> parts_of(const Report& report, const Host& host, Rules rules) {
  std::vector<std::string> providers;
  std::vector<std::string> devices;
  for (const auto& provider : report.providers) {
    if (provider.failure) continue;
    providers.push_back(provider_text(provider, rules));
    devices.push_back(device_text(provider, host));
  }
  const auto& computed = report.settings.precision;
  return {{
      {"the model", 16, report.model.value().digest},
      {"the runtime (backend and version)", 8,
       strf("{} {}", report.backend, report.runtime.value().version_string)},
      {"the choice of providers and their options", 8, join(providers)},
      {"the device", 8, join(devices)},
      {"the precision", 4,
       report.model->precision.value_or("none") + (computed ? " in " + *computed : "")},
      {"the optimisation level or session options", 8, optimisation_part(report, rules)},
  }};
}

std::string hashed(const std::array<Part, 6>& parts, std::string_view format = kFormat) {
  std::string text(format);
  for (const Part& part : parts) text += "-" + hash_hex(part.text).substr(0, part.digits);
  return text;
}

// Under the earliest rules, a boolean was sent as the user had spelled it, and no option was added
// for the threads or the precision. These are the reports that the same session could have had.
std::vector<Report> earliest_reports(const Report& report) {
  constexpr std::size_t kMostGuesses = 1000;
  std::vector<Report> guesses{report};
  for (std::size_t i = 0; i < report.providers.size(); ++i) {
    const ProviderReport& active = report.providers[i];
    const auto* provider = providers::find(active.name);
    for (const auto& [key, value] : active.options) {
      const auto flag =
          provider != nullptr && provider->is_switch != nullptr && provider->is_switch(key)
              ? providers::parse_switch(value)
              : std::nullopt;
      const bool is_added = key == "num_of_threads" || (key == "precision" && value == "FP32" &&
                                                        active.device.kind == DeviceKind::cpu);
      const Names others = is_added ? Names{""}
                           : !flag  ? Names()
                           : *flag  ? Names{"1", "true", "True"}
                                    : Names{"0", "false", "False"};
      for (std::size_t n = guesses.size() < kMostGuesses ? guesses.size() : 0; n-- > 0;) {
        for (const std::string_view other : others) {
          if (other == value) continue;
          guesses.push_back(guesses[n]);
          Entries& options = guesses.back().providers[i].options;
          options.erase(key);
          if (!other.empty()) options.emplace(key, other);
        }
      }
    }
  }
  return guesses;
}

struct Difference {
  std::vector<std::string> causes{};
  bool is_same_model = false;
  bool is_same_runtime = false;
};

Difference difference_from(const std::array<Part, 6>& parts, std::string_view expected) {
  const std::string actual = hashed(parts);
  const std::string wanted = lower(expected);
  const Names ours = split(actual, '-');
  const Names theirs = split(wanted, '-');
  if (theirs.front().starts_with('w') && parse_integer(theirs.front().substr(1)) > 2) {
    return {{strf("it has format {}, but this version reads {}; upgrade whereon", theirs.front(),
                  kFormat)}};
  }
  if (theirs.size() != ours.size() || !contains(Names{kFormat, kOldFormat}, theirs.front()) ||
      wanted.size() != actual.size())
    return {{strf("{} is not a complete fingerprint", quote(expected))}};
  Difference found{{}, ours[1] == theirs[1], ours[2] == theirs[2]};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (ours[i + 1] != theirs[i + 1])
      found.causes.push_back(strf("{} differs; here it is {}", parts[i].label, parts[i].text));
  }
  return found;
}

std::vector<std::string> ways_out(const Difference& difference, const Report& report) {
  if (!difference.is_same_model)
    return {"undo the change, or recompute your stored results and expect the new fingerprint"};
  std::vector<std::string> hints{
      "the numbers may well be the same; to check, run whereon verify MODEL -i INPUTS --save FILE "
      "where the fingerprint matches, and set expect_outputs=FILE in place of expect_fingerprint"};
  if (!difference.is_same_runtime) {
    hints.push_back(
        strf("or compare the runtimes with whereon verify MODEL -i INPUTS --reference "
             "{}_library=OLD; if that passes, list both fingerprints in expect_fingerprint",
             report.backend));
  }
  return hints;
}

}  // namespace

std::string optimisation_text(const std::optional<std::string>& level, const Entries& entries) {
  return level.value_or("all") +
         entries_text(entries, providers::can_change_numbers);  // all is the default
}

std::string fingerprint(const Report& report, const Host& host) {
  return hashed(parts_of(report, host, Rules::current));
}

bool has_fingerprint(const Report& report, const Host& host, std::string_view fingerprint) {
  const std::string wanted = lower(fingerprint);
  const auto parts = parts_of(report, host, Rules::current);
  if (!wanted.starts_with(kOldFormat)) return wanted == hashed(parts);
  return wanted == hashed(parts, kOldFormat) ||
         std::ranges::any_of(earliest_reports(report), [&](const Report& guess) {
           return wanted == hashed(parts_of(guess, host, Rules::earliest), kOldFormat);
         });
}

void expect_fingerprint(const Report& report, const Host& host, std::string_view expected) {
  const auto parts = parts_of(report, host, Rules::current);
  std::optional<Difference> nearest;
  for (const std::string_view each : split(expected, ',')) {
    if (has_fingerprint(report, host, trim(each))) return;
    Difference found = difference_from(parts, trim(each));
    if (!nearest || std::pair(!found.is_same_model, found.causes.size()) <
                        std::pair(!nearest->is_same_model, nearest->causes.size()))
      nearest = std::move(found);
  }
  throw Error(ErrorCode::mismatch, strf("the fingerprint is {}, not {}", hashed(parts), expected),
              nearest.value().causes, ways_out(*nearest, report));
}

}  // namespace whereon
