#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "session/context.hpp"

namespace whereon::session {

/// The accelerators that are active together, in order; none for the CPU alone.
using Group = std::vector<Step>;

struct Unusable {
  std::string provider;
  Failure failure;
};

/// The `unavailable` error for a request of which every provider is unusable.
Error nothing_left(const std::string& requested, const std::vector<Unusable>& providers);

/// How far a plan's chain has been walked. A value, so that a move can be tried on a copy.
class Progress {
 public:
  explicit Progress(const Context& context);

  /// What to try next, registering accelerators as far as needed. Empty if nothing is left.
  std::optional<Group> next();

  void fail(std::string_view provider, Failure failure);
  bool any_failed_with(Reason reason) const;

  /// Whether anything would be left to try if the first of `group` failed.
  bool has_alternative_to(const Group& group) const;

  /// The device that each of `group` opened as it registered.
  std::vector<Device> devices_of(const Group& group) const;

  /// Lists every accelerator with its reason. For when `next` is empty.
  Error nothing_left() const;

  /// Adds the providers that were tried, with the warnings that they deserve. `reached` is null
  /// if the request failed.
  void describe(const Group* reached, Report& report) const;

 private:
  struct Link {
    const Step* step;
    std::optional<backends::Registered> registered{};
    std::optional<Failure> failure{};
  };

  bool registers(Link& link) const;
  bool deserves_warning(const Link& link) const;

  const Context* context_;
  std::vector<Link> accelerators_;
  bool falls_back_to_cpu_;
};

}  // namespace whereon::session
