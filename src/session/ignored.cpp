#include "session/ignored.hpp"

namespace whereon::session {

void note_ignored_settings(const Context& context, Report& report) {
  if (context.plan.backend == "ort") return;
  const Settings& given = context.request.settings;
  const Tuning& planned = context.plan.tuning;
  const AppliedSettings& applied = report.settings;
  const bool chose_policy = planned.policy != "auto";

  std::vector<std::string> ignored;
  const auto check = [&](const char* key, bool was_given, const auto& wanted, const auto& actual) {
    if (wanted && wanted != actual && (was_given || chose_policy))
      ignored.push_back(strf("{}={}", key, *wanted));
  };
  check("opt_level", given.opt_level.has_value(), planned.opt_level, applied.opt_level);
  check("intra_threads", given.intra_threads.has_value(), planned.intra_threads,
        applied.intra_threads);
  check("inter_threads", given.inter_threads.has_value(), planned.inter_threads,
        applied.inter_threads);
  check("cpu_arena", given.cpu_arena.has_value(), planned.cpu_arena, applied.cpu_arena);
  check("spin", given.spin.has_value(), planned.spin, applied.spin);
  check("shrink_arena", false, planned.shrink_arena, applied.shrink_arena);
  if (!given.session_options.empty()) ignored.emplace_back("session_options");
  if (!given.plugins.empty()) ignored.emplace_back("plugins");
  if (given.cache == "write") ignored.emplace_back("cache=write");
  for (const auto& [provider, options] : given.options) {
    if (!contains(names_of(context.plan.chain), provider))
      ignored.push_back("the options of " + provider);
  }
  if (ignored.empty()) return;
  report.diagnostics.push_back(
      {Level::warning, "setting_ignored",
       strf("the {} backend cannot honour {}", context.plan.backend, join(ignored))});
}

}  // namespace whereon::session
