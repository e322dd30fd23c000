#pragma once

#include <span>

#include "session/resolve.hpp"

namespace whereon::session {

/// The accelerators that are active together, in order; none for the CPU alone.
using Group = std::vector<Step>;

/// The `unavailable` error for a request of which every provider has a failure.
Error nothing_left(const std::string& requested, const std::vector<ProviderReport>& providers);

/// A stretch of a plan's candidates that share a backend and a tuning, and what has become of
/// their providers so far. A value, so that a fallback can be tried on a copy.
class Route {
 public:
  using Candidates = std::span<const Plan::Candidate>;

  /// The first such stretch.
  static Candidates first_of(Candidates candidates);
  /// `warnings` say why earlier routes were left. Throws if the backend cannot be opened.
  Route(const Resolved& resolved, Candidates candidates, std::vector<Diagnostic> warnings = {});

  const Resolved& resolved() const { return *resolved_; }
  const backends::Backend& backend() const { return *opened_.backend; }
  const std::string& backend_name() const { return candidates_.front().backend; }
  const Tuning& tuning() const { return candidates_.front().tuning; }
  /// Whether it stands in for the model, the backend and the precision that the plan ends with.
  bool is_stand_in() const {
    const Plan::Candidate& plain = resolved_->plan.candidates.back();
    if (last().source == Plan::Source::tuned_form) return plain.source != Plan::Source::tuned_form;
    return backend_name() != plain.backend || tuning().precision != plain.tuning.precision;
  }
  /// The plan's candidates after this stretch.
  Candidates rest() const {
    return {candidates_.data() + candidates_.size(),
            std::to_address(resolved_->plan.candidates.end())};
  }
  /// The candidates in which the first of `group` leads, one for each variant.
  std::vector<const Plan::Candidate*> candidates_for(const Group& group) const;
  const Plan::Candidate& last() const { return candidates_.back(); }
  /// The circumstances, and the settings that shape what a runtime makes of a model.
  Entries cache_key(const Tuning& tuning, const backends::Influences& influences) const;

  /// What to try next, registering accelerators as far as needed. Empty if nothing is left.
  std::optional<Group> next();
  void fail(std::string_view provider, Failure failure);
  /// From now on no candidate with the fp16 file is tried.
  void leave_fp16() { has_left_fp16_ = true; }
  std::vector<ProviderReport> failures() const;
  bool any_failed_with(Reason reason) const;
  /// Whether anything would be left to try if the first of `group` failed.
  bool has_alternative_to(const Group& group) const;
  /// The device that an accelerator opened as it registered.
  const Device& device_of(const Step& step) const;

  /// The report so far: the runtime, and the providers that were tried. `reached` is null if the
  /// request failed.
  Report report(const Group* reached) const;

 private:
  struct Accelerator {
    Accelerator(std::string_view its_name, const Step& its_step)
        : name(its_name), step(&its_step) {}

    std::string_view name;
    const Step* step;
    std::optional<backends::Registered> registered{};
    std::optional<Failure> failure{};
  };

  bool registers(const Step& step);

  const Resolved* resolved_;
  Candidates candidates_;
  backends::OpenedBackend opened_;
  std::vector<Diagnostic> warnings_;
  std::vector<Accelerator> accelerators_;
  bool has_left_fp16_ = false;
};

/// The part of a report that holds even if the backend cannot be opened.
Report start_report(const Resolved& resolved, const Plan::Candidate& candidate,
                    const backends::OpenedBackend& opened);

}  // namespace whereon::session
