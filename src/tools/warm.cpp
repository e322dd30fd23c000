#include <whereon/tune.hpp>

#include "cache/store.hpp"
#include "core/finally.hpp"
#include "tools/model_under_test.hpp"

namespace whereon {
namespace {

Report open_and_run(const fs::path& model, const Settings& settings,
                    const tools::Supervisor& supervisor, const std::vector<Tensors>& cases) {
  tools::ChildSession child(supervisor);
  child.open(model, settings);
  for (std::size_t index = 0; index < cases.size(); ++index) {
    child.give(cases[index]);
    child.outputs_of(index);
  }
  Report report = child.report();
  child.close();
  return report;
}

}  // namespace

Report warm_cache(const fs::path& model, const WarmOptions& options) {
  Settings settings = layered_settings_for(model, options.settings);
  if (settings.cache == "off")
    throw Error(ErrorCode::config, "the cache is off", {}, {"leave the setting cache unset"});
  // A child that is killed leaves its scratch folder.
  const Finally sweeper([store = cache::Store(settings)] { store.sweep(); });
  std::vector<Tensors> cases;
  if (options.workload)
    cases = tools::ModelUnderTest(model, settings, *options.workload, options.supervision).inputs;

  tools::Supervisor supervisor(options.supervision);
  supervisor.doing = "optimising and compiling";
  settings.cache = "write";
  for (const Diagnostic& note : open_and_run(model, settings, supervisor, cases).diagnostics) {
    if (note.code == "cache_not_stored" || note.code == "cache_unusable")
      throw Error(ErrorCode::output, "the cache was not warmed", {note.message});
  }
  supervisor.doing = "loading from the cache";
  supervisor.done = 0.8;
  settings.cache = "read";
  return open_and_run(model, settings, supervisor, cases);
}

}  // namespace whereon
