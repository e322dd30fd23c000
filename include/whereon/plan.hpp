#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <whereon/device.hpp>
#include <whereon/dtype.hpp>
#include <whereon/export.hpp>
#include <whereon/log.hpp>
#include <whereon/tuning.hpp>

namespace whereon {

/// One provider to try.
struct Step {
  std::string name{};
  /// The options as they would be sent to the runtime.
  Entries options{};
  /// The index in `name:index`.
  std::optional<int> index{};
  /// The kind of device that `auto`, `gpu` or `npu` is looking for. Such a step never uses a
  /// software device.
  std::optional<DeviceKind> wants{};
  /// The host has hardware for this provider.
  bool detected = false;
  /// Stays active behind the step before it, as CUDA does behind TensorRT.
  bool joins_previous = false;
  /// Set where the plan already knows that the step cannot work.
  std::optional<Failure> blocked{};
};

/// One form in which a model can be loaded.
struct Variant {
  enum class Origin {
    named,    ///< The model as the caller named it.
    sibling,  ///< Another file that came with the model, such as its fp16 weights.
    derived,  ///< What `tune` made of the model.
  };

  Origin origin = Origin::named;
  /// Empty for a model given as bytes.
  std::optional<std::filesystem::path> path{};
  /// The floating type that holds most of its weights; `undefined` if it has none.
  DType precision = DType::undefined;
  /// Why the variant cannot be used.
  std::optional<std::string> problem{};
};

WHEREON_API std::string_view to_string(Variant::Origin origin);

/// How the chain was requested, which decides how its providers are tried.
enum class Choice {
  automatic,  ///< `device=auto`: the first that works.
  by_kind,    ///< `device=gpu` or `npu`: the first that works.
  by_name,    ///< `device=NAME`.
  chain,      ///< `providers`: all that work, in order.
};

/// What whereon would try on a host. Nothing here has happened yet; a `Report` says what did.
struct WHEREON_API Plan {
  /// What a candidate was made from.
  enum class Source {
    request,         ///< The user's settings alone.
    tuned_settings,  ///< Those, and the ones that a plain `tune` has found.
    tuned_form,      ///< The lossy form that `tune` has stored for `precision=tuned`.
  };

  /// One way to run the model.
  struct Candidate {
    std::string backend{};
    /// The first must work. The others are active behind it if they work too.
    std::vector<Step> providers{};
    /// Empty in a plan without a model.
    std::optional<Variant> variant{};
    Tuning tuning{};
    /// As the setting of that name.
    std::optional<std::string> batching{};
    Source source = Source::request;
    /// The settings that it takes from a result of `tune`.
    Entries followed{};
    /// The warnings that a session gives if it runs this candidate.
    std::vector<Diagnostic> warnings{};
    /// It stands in for the tuned form that was fastest.
    bool is_second_choice = false;
  };

  std::string backend{};
  /// The device or the chain as asked, in canonical names.
  std::string requested{};
  Choice choice = Choice::automatic;
  /// Ends in "cpu" where the session may fall back to it.
  std::vector<Step> chain{};
  /// Whether single nodes may run on the CPU.
  bool cpu_allowed = true;
  Tuning tuning{};
  std::vector<Diagnostic> diagnostics{};
  /// A session runs the first that works. Those from `tune` come first; the fields above
  /// describe the rest.
  std::vector<Candidate> candidates{};

  std::string to_json() const;
};

}  // namespace whereon
