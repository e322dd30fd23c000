#include "session/profile.hpp"

#include <whereon/session.hpp>

#include "core/json.hpp"
#include "os/output.hpp"
#include "plan/planner.hpp"

namespace whereon {
namespace session {
namespace {

constexpr int kProfileFormat = 1;
constexpr const char* kProfileFile = "profile.json";
constexpr std::size_t kLargestProfile = 1'000'000;

cache::Key profile_key(const Context& context, const Weights& weights) {
  Entries made_for = circumstances(context);
  made_for["offers"] = join(context.backend().runtime().offers);
  made_for["cpus"] = strf("{} for {}", context.host.cpus.allowed,
                          count_of(context.request.settings.workers.value_or(1), "worker"));
  if (weights.half() != nullptr) made_for["fp16_model"] = cache::sample_of(*weights.half());
  return {"profile", weights.named(), made_for};
}

// A profile is data from a cache, so it can tune a session but cannot name a library to load.
Settings tuning_only(const Settings& all) {
  return {.backend = all.backend,
          .device = all.device,
          .options = all.options,
          .policy = all.policy,
          .opt_level = all.opt_level,
          .intra_threads = all.intra_threads,
          .inter_threads = all.inter_threads,
          .cpu_arena = all.cpu_arena,
          .spin = all.spin,
          .precision = all.precision,
          .session_options = all.session_options};
}

std::optional<Profile> find_profile(Context& context, const Weights& weights) {
  const auto store = store_for(context);
  if (!store || !store->exists()) return std::nullopt;
  try {
    const auto [entry, damage] = store->find(profile_key(context, weights));
    if (damage) throw Error(ErrorCode::config, *damage);
    if (!entry) return std::nullopt;
    const fs::path file = entry->files() / kProfileFile;
    Profile profile = parse_profile(read_file(file, kLargestProfile, ErrorCode::config));
    profile.file = file;
    return profile;
  } catch (const std::runtime_error& error) {
    context.forgo_profile(error.what());
  }
  return std::nullopt;
}

// The profile's settings that `merged` still has.
Entries in_force(const Settings& tuned, const Settings& merged) {
  const Json theirs = Json::parse(merged.to_json()).flatten();
  const Json ours = Json::parse(tuned.to_json()).flatten();
  Entries entries;
  for (const auto& [pointer, value] : ours.items()) {
    if (pointer.empty() || theirs.value(pointer, Json()) != value) continue;
    entries[replace_all(pointer.substr(1), "/", ".")] =
        value.is_string() ? value.get<std::string>() : dump(value);
  }
  return entries;
}

// As a session under `device=auto` would see the machine.
Context context_for_profiles(Settings settings) {
  settings.device = "auto";
  settings.providers.clear();
  settings.precision = "auto";
  settings.cache = "read";
  Context context(settings);
  context.open_backend();
  if (context.opened.error) throw Error(*context.opened.error);
  return context;
}

}  // namespace

Profile parse_profile(std::string_view text) {
  const Json json = parse_json(text, ErrorCode::config);
  if (!json.is_object() || json.value("schema", Json()) != kProfileFormat ||
      !json.value("aim", Json()).is_string() || !json.contains("settings")) {
    throw Error(ErrorCode::config, strf("it is not a profile of schema {}", kProfileFormat));
  }
  return {json.at("aim"), tuning_only(Settings::from_json(dump(json.at("settings"))))};
}

void follow_profile(Context& context, Weights& weights) {
  const auto& policy = context.request.settings.policy;
  const bool policy_is_auto = !policy || (policy->index() == 0 && std::get<0>(*policy) == "auto");
  if (!context.may_follow_profile || context.plan.choice != Choice::automatic || !policy_is_auto)
    return;
  const auto profile = find_profile(context, weights);
  if (!profile) return;
  // It was measured on another backend than the one that the user insists on.
  const std::string backend = profile->settings.backend.value_or(context.plan.backend);
  const bool switches = backend != context.plan.backend;
  if (switches && (context.request.settings.backend || context.opener)) return;

  Settings own = context.layered.settings;
  own.device.reset();
  own.policy.reset();
  if (own.precision == "auto") own.precision.reset();
  Settings merged;
  try {
    merged = overlay(profile->settings, own);
    context.layered.settings = merged;
    // Its precision goes with its device, and must not follow a fallback to the CPU.
    context.layered.settings.precision = own.precision;
    context.plan_again();
    if (switches) context.open_backend();
    if (context.opened.error) throw Error(*context.opened.error);
  } catch (const Error& error) {
    throw ProfileUnusable(error.message());
  }
  Plan& plan = context.plan;
  if (plan.chain.back().name != "cpu") plan.chain.push_back({.name = "cpu"});
  plan.requested = "auto";
  if (!own.intra_threads && merged.intra_threads) plan.tuning.threads_decided_by = "profile";
  if (!own.precision && merged.precision)
    weights.prefer(plan.chain.front().name, merged.precision == "fp16");
  context.profile = {profile->aim, profile->file, in_force(profile->settings, merged)};
}

}  // namespace session

std::optional<Profile> stored_profile(const fs::path& model, const Settings& settings) {
  session::Context context = session::context_for_profiles(settings);
  return session::find_profile(context, session::Weights(model::locate(model), context));
}

Profile store_profile(const fs::path& model, const Profile& profile, const Settings& settings) {
  using namespace session;
  const Context context = context_for_profiles(settings);
  const Weights weights(model::locate(model), context);
  const cache::Store store(context.request.settings.cache_dir,
                           context.request.settings.cache_limit_mb);
  const Settings kept = settings::normalise(tuning_only(profile.settings));
  const Json json = {
      {"schema", kProfileFormat}, {"aim", profile.aim}, {"settings", Json::parse(kept.to_json())}};

  const auto scratch = store.scratch();
  const fs::path files = scratch->path() / "files";
  std::error_code ignored;  // writing the file will tell
  fs::create_directory(files, ignored);
  os::write_file(files / kProfileFile, dump(json) + "\n");
  const auto entry = store.add(profile_key(context, weights), files, /*replace=*/true);
  return {profile.aim, kept, entry.files() / kProfileFile};
}

}  // namespace whereon
