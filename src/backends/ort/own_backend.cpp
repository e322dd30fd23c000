#include "backends/ort/own_backend.hpp"

#include "backends/ort/fitting.hpp"
#include "backends/ort/options.hpp"
#include "backends/ort/ort_backend.hpp"

namespace whereon::backends::ort {
namespace {

Error has_providers(const std::vector<std::string>& names) {
  return {ErrorCode::config,
          strf("the options already have {}", join(names)),
          {"whereon could neither check that provider nor leave it out"},
          {"name it in the setting providers, rather than on the options"}};
}

class OwnBackend final : public OrtBackend {
 public:
  OwnBackend(const OwnRuntime& own, const Libraries& libraries)
      : OrtBackend({&own.runtime(), "application"}, libraries), own_(own) {}

  Influences influences(const ModelInfo& model) const override {
    Influences found = OrtBackend::influences(model);
    found.add(own_.given().influences);
    if (custom_ops().empty() && !model::foreign_domains(model).empty())
      found.unseen.emplace_back("whereon cannot see the custom operators on the options");
    return found;
  }

  std::unique_ptr<LoadedModel> load_as_it_is(const LoadRequest& request) const override {
    // What goes into the cache is for all, and so is made from plain options.
    if (request.save_optimised) return OrtBackend::load_as_it_is(request);
    auto loaded = load_model(own_.runtime(), plugins(), custom_ops(), request, &own_);
    for (const ProviderNodes& share : loaded->placement.value_or(Placement())) {
      if (share.provider != "cpu" && std::ranges::find(request.accelerators, share.provider,
                                                       &Step::name) == request.accelerators.end())
        throw has_providers({share.provider});
    }
    return loaded;
  }

  AppliedSettings apply(OrtSessionOptions* options, const GivenOptions& given,
                        std::vector<Step>& accelerators, const Tuning& tuning,
                        bool cpu_allowed) const {
    for (Step& step : accelerators) step = fitted(step, own_.runtime(), plugins(), tuning);
    for (const fs::path& library : custom_ops())
      register_custom_ops(own_.runtime(), options, library);
    return prepare_options(own_.runtime(), plugins(), options, accelerators, tuning,
                           cpu_allowed ? Entries() : Entries{{kNoCpuFallback, "1"}}, &given);
  }

 private:
  const OwnRuntime& own_;
};

}  // namespace

OwnRuntime::OwnRuntime(const OrtApiBase& base, Libraries libraries) {
  std::vector<RejectedLibrary> rejected;
  libraries.applications = &base;
  runtime_ = find_runtime(libraries, rejected).runtime;
}

GivenOptions OwnRuntime::read(const OrtSessionOptions* options) const {
  return read_options(*runtime_, options);
}

const GivenOptions& OwnRuntime::use(SessionMaker maker, const model::ModelFile& model) {
  const OrtApi& api = *runtime_->api;
  maker_ = {
      .make_options =
          [make = std::move(maker.make_options)] {
            if (OrtSessionOptions* options = make()) return options;
            throw Error(ErrorCode::config, "the application made no session options");
          },
      .release_options = maker.release_options ? maker.release_options : api.ReleaseSessionOptions,
      .create = maker.create ? maker.create : std::bind_front(&Runtime::load, runtime_),
      .release_session =
          [this, release = maker.release_session ? maker.release_session
                                                 : api.ReleaseSession](OrtSession* session) {
            if (session != kept_) release(session);
          }};
  const std::shared_ptr<OrtSessionOptions> options(maker_.make_options(), maker_.release_options);
  given_ = read_options(*runtime_, options.get(), &model);
  if (given_.providers && !given_.providers->empty()) throw has_providers(*given_.providers);
  if (given_.forbids_the_cpu) {
    throw Error(ErrorCode::config, strf("the options must not set {}", kNoCpuFallback), {},
                {"to keep every node off the CPU, give providers without cpu"});
  }
  return given_;
}

OpenedBackend OwnRuntime::open(const Libraries& libraries) const {
  OpenedBackend opened;
  BaseBackend::hand_over(std::make_shared<OwnBackend>(*this, libraries), opened);
  std::error_code ignored;
  if (libraries.runtime && !fs::equivalent(*libraries.runtime, runtime_->path, ignored)) {
    opened.diagnostics.push_back(
        {Level::warning, "setting_ignored", "ort_library is ignored: the runtime is your own"});
  }
  return opened;
}

std::pair<AppliedSettings, std::vector<Step>> OwnRuntime::apply(
    const Backend& backend, OrtSessionOptions* options, const GivenOptions& given,
    std::vector<Step> accelerators, const Tuning& tuning, bool cpu_allowed) try {
  auto applied = dynamic_cast<const OwnBackend&>(backend).apply(options, given, accelerators,
                                                                tuning, cpu_allowed);
  return {std::move(applied), std::move(accelerators)};
} catch (const Refusal& refusal) {
  throw Error(ErrorCode::unavailable, "cannot register the providers on these options",
              {refusal.what()}, {"create new options: these may be partly modified"});
}

}  // namespace whereon::backends::ort
