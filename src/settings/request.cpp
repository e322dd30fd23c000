#include "settings/request.hpp"

#include "providers/provider.hpp"
#include "providers/session_options.hpp"
#include "registry/backends.hpp"
#include "settings/policies.hpp"

namespace whereon::settings {
namespace {

bool is_choice_word(std::string_view name) { return contains(Names{"auto", "gpu", "npu"}, name); }

// Providers that some ONNX Runtime lists, and that whereon has no facts about.
bool is_runtimes_own(std::string_view name) {
  const Names others{"acl",   "armnn", "azure", "cann",    "dnnl",   "js",
                     "nnapi", "rknpu", "snpe",  "vitisai", "vsinpu", "webnn"};
  return contains(others, name);
}

class Resolver {
 public:
  Resolver(const Layered& layered, const std::optional<std::vector<std::string>>& offered)
      : given_(layered.settings),
        names_(names_of(providers::all())),
        believe_any_name_(!offered && !given_.plugins.empty()) {
    if (offered) {
      for (const auto& name : *offered) {
        if (contains(names_, name)) continue;
        names_.emplace_back(name);
        request_.plugin_providers.push_back(name);
      }
    }
    static_cast<Layered&>(request_) = layered;
    request_.backend = given_.backend.value_or(std::string(backends::all().front().name));
    if (given_.precision == "fp32") request_.precision = Precision::fp32;
    if (given_.precision == "fp16") request_.precision = Precision::fp16;
    if (given_.precision == "bf16") request_.precision = Precision::bf16;
    if (given_.precision == "tuned") request_.precision = Precision::tuned;
    request_.lenient = given_.fallback == "lenient";
  }

  Request resolve() && {
    if (given_.providers.empty()) {
      resolve_device(given_.device.value_or("auto"));
    } else {
      resolve_chain();
    }
    resolve_options();
    if (request_.device) check_index(*request_.device);
    for (const auto& link : request_.chain) check_index(link);
    resolve_policy();
    check_session_options();
    return std::move(request_);
  }

 private:
  bool is_known(std::string_view name) const {
    return contains(names_, name) || is_runtimes_own(name) ||
           (believe_any_name_ && !is_choice_word(name));
  }

  void warn(std::string code, std::string message) {
    request_.warnings.push_back({Level::warning, std::move(code), std::move(message)});
  }

  // An error under `strict`; under `lenient`, a warning that says how it was fixed.
  void complain(std::string code, const std::string& problem, std::string_view remedy,
                std::vector<std::string> hints) {
    if (!request_.lenient) throw Error(ErrorCode::config, problem, {}, std::move(hints));
    warn(std::move(code), strf("{}; {}", problem, remedy));
  }

  void check_usable(const IndexedName& choice) const {
    const auto* provider = providers::find(choice.name);
    const bool takes_index = provider == nullptr ? !is_choice_word(choice.name)
                                                 : provider->kinds.front() != DeviceKind::cpu;
    if (choice.index && !takes_index) {
      throw Error(ErrorCode::config, strf("{} takes no index", choice.name), {},
                  {"only an accelerator's name takes an index, as in cuda:1"});
    }
    if (is_choice_word(choice.name) || backends::named(request_.backend).drives(choice.name))
      return;
    if (request_.lenient || request_.precision == Precision::bf16) return;  // the plan skips it
    Names able;
    for (const auto& backend : backends::all()) {
      if (backend.drives(choice.name)) able.push_back(backend.name);
    }
    std::vector<std::string> hints;
    if (choice.name == "metal") hints.emplace_back("on Apple hardware, ort uses coreml");
    hints.push_back(strf("{} runs on the {} backend", choice.name, join(able, " or the ")));
    throw Error(ErrorCode::config,
                strf("the {} backend cannot run on {}", request_.backend, choice.name), {}, hints);
  }

  void resolve_device(const std::string& spelling) {
    const auto device = IndexedName::parse(spelling);
    if (!is_choice_word(device.name) && !is_known(device.name)) {
      Names allowed{"auto", "gpu", "npu"};
      allowed.insert(allowed.end(), names_.begin(), names_.end());
      auto hints = name_hints(device.name, allowed);
      if (mentions(spelling, ",")) hints.insert(hints.begin(), "to give a list, use providers");
      throw Error(ErrorCode::config, strf("unknown device {}", quote(spelling)), {}, hints);
    }
    check_usable(device);
    request_.device = device;
    request_.requested = device.text();
  }

  void resolve_chain() {
    if (given_.device) {
      resolve_device(*given_.device);  // a bad device is an error even where it loses
      request_.device.reset();
      warn("device_ignored",
           strf("both device and providers are set; device {} is ignored", request_.requested));
    }
    std::vector<std::string> asked;
    auto& chain = request_.chain;
    for (const auto& choice : given_.providers) {
      const auto link = IndexedName::parse(choice.name);
      asked.push_back(link.text());
      if (!is_known(link.name)) {
        auto hints = name_hints(link.name, names_);
        if (is_choice_word(link.name)) hints = {strf("to use {}, set device instead", link.name)};
        complain("unknown_provider", strf("unknown provider {}", quote(trim(choice.name))),
                 "it is skipped", hints);
      } else if (contains(names_of(chain), link.name)) {
        complain("duplicate_provider", strf("{} is declared more than once", link.name),
                 "the first entry is used", {"name each provider once"});
      } else {
        check_usable(link);
        chain.push_back(link);
        request_.options[link.name] = choice.options;
      }
    }
    request_.requested = join(asked, ",");
    place_cpu_last();
  }

  void place_cpu_last() {
    auto& chain = request_.chain;
    const auto cpu = std::ranges::find(chain, "cpu", &IndexedName::name);
    if (cpu == chain.end()) {
      if (request_.lenient) chain.push_back({"cpu", std::nullopt});
    } else if (cpu + 1 != chain.end()) {
      complain("cpu_not_last", "cpu must be the final fallback in providers",
               "it is moved to the end", {"the CPU takes every node, so no later provider runs"});
      std::rotate(cpu, cpu + 1, chain.end());
    }
  }

  void resolve_options() {
    for (const auto& [name, options] : given_.options) {
      if (!is_known(name)) {
        throw Error(ErrorCode::config, strf("options for the unknown provider {}", quote(name)), {},
                    name_hints(name, names_));
      }
      if (!request_.chain.empty() && !contains(names_of(request_.chain), name) && name != "cpu") {
        warn("options_unused", strf("{} has options but is not among the providers", name));
      }
      for (const auto& [key, value] : options) request_.options[name][key] = value;
    }
    if (!request_.options["cpu"].empty()) {
      complain("cpu_options_ignored", "cpu takes no options", "they are ignored",
               {"the CPU is tuned by cpu_arena, intra_threads and the policy"});
    }
    request_.options.erase("cpu");
  }

  void check_index(const IndexedName& choice) const {
    const auto* provider = providers::find(choice.name);
    if (!choice.index || provider == nullptr || !request_.options.contains(choice.name)) return;
    for (const auto& [key, value] :
         providers::spell_options(choice.name, request_.options.at(choice.name))) {
      if (key != provider->index_option || value == strf("{}", *choice.index)) continue;
      throw Error(ErrorCode::config,
                  strf("{} contradicts the option {}={}", choice.text(), key, value), {},
                  {"give the device's index once"});
    }
  }

  void resolve_policy() {
    request_.policy = built_in_policies().front();
    if (!given_.policy) return;
    const auto* name = std::get_if<std::string>(&*given_.policy);
    request_.policy = name != nullptr ? policy_named(*name, given_.workers.has_value())
                                      : std::get<Policy>(*given_.policy);
  }

  // The runtime takes any key, and ignores those that it does not know.
  void check_session_options() {
    if (given_.session_options.empty() || !backends::is_default(request_.backend)) return;
    const Names known = providers::known_session_options();
    int left = 10;
    for (const auto& [key, value] : given_.session_options) {
      if (contains(known, key) || key.starts_with("ep.") || mentions(key, ".moe")) continue;
      if (left-- == 0) return warn("unknown_session_option", "more session options are unknown");
      const auto meant = nearest(key, known);
      warn("unknown_session_option",
           strf("{} is not a known session option, so it probably has no effect{}", quote(key),
                meant ? strf("; did you mean {}?", *meant) : ""));
    }
  }

  const Settings& given_;
  Names names_;
  bool believe_any_name_;
  Request request_;
};

}  // namespace

Request resolve(const Layered& layered, const std::optional<std::vector<std::string>>& offered) {
  return Resolver(layered, offered).resolve();
}

}  // namespace whereon::settings
