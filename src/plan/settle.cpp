// Which backend serves a request, and when the default one takes its place.
#include "core/caller.hpp"
#include "plan/planner.hpp"
#include "providers/instructions.hpp"
#include "registry/backends.hpp"

namespace whereon::planner {
namespace {

using settings::Precision;
using settings::Request;

Error because(const std::string& cause, std::string way_out) {
  return {ErrorCode::unavailable, cause, {}, {std::move(way_out)}};
}

// Throws if bf16 cannot be had.
std::string backend_for_bf16(const Request& request, const Host& host) {
  const Plan plain = make_chain(as_plain(request), host);
  const auto is_there = [](const Step& step) { return step.name != "cpu" && step.detected; };
  if (plain.choice != Choice::automatic &&
      (plain.chain.back().name != "cpu" || std::ranges::any_of(plain.chain, is_there))) {
    throw because(strf("only the CPU computes in bf16, and {} is asked for", plain.requested),
                  strf("use {}, or {} with fp16 weights", spelled("device", "cpu"),
                       spelled("precision", "fp16")));
  }
  if (providers::bf16_instructions(host.cpus).empty()) {
    throw because("this CPU has no bf16 instructions",
                  "use fp32, or a CPU with avx512_bf16, amx_bf16 or Arm's bf16");
  }
  Names able;
  for (const auto& backend : backends::all()) {
    if (backend.has_bf16_on(host.os, host.arch)) able.push_back(backend.name);
  }
  if (able.empty()) {
    throw because(strf("no backend computes in bf16 on {} {}", host.os, host.arch), "use fp32");
  }
  if (!request.settings.backend) return std::string(able.front());
  if (contains(able, request.backend)) return request.backend;
  throw because(strf("the {} backend does not compute in bf16 on {}", request.backend, host.arch),
                "use " + spelled("backend", able.front()));
}

}  // namespace

Request as_plain(const Request& request) {
  settings::Layered layered = request;
  layered.settings.backend.reset();
  if (request.precision == Precision::bf16) layered.settings.precision.reset();
  return settings::resolve(layered);
}

Diagnostic backend_left(const Request& request, const Error& why) {
  std::vector<std::string> words = why.causes();
  words.insert(words.begin(), why.message());
  std::string reason = join(words, ": ");
  if (why.code() == ErrorCode::unavailable && !why.hints().empty())
    reason += "; " + why.hints().front();
  if (request.precision == Precision::bf16) {
    return {Level::warning, "precision_unavailable",
            "bf16 is not used, and ONNX Runtime runs the model in fp32: " + reason};
  }
  return {Level::warning, "backend_left",
          strf("ONNX Runtime runs the model in place of {}: {}", request.backend, reason)};
}

Error backend_refused(const Request& request, const Error& why) {
  const auto [asked, plain] =
      request.precision == Precision::bf16
          ? std::pair<std::string, std::string>("bf16", "fp32 on ONNX Runtime")
      : request.precision == Precision::tuned
          ? std::pair<std::string, std::string>("the tuned form", "the model as it is named")
          : std::pair<std::string, std::string>(strf("the {} backend", request.backend),
                                                "ONNX Runtime");
  std::vector<std::string> causes = why.causes();
  causes.insert(causes.begin(), why.message());
  auto hints = why.code() == ErrorCode::unavailable ? why.hints() : std::vector<std::string>();
  hints.push_back(strf("to fall back to {}, use {}", plain, spelled("fallback", "lenient")));
  return {ErrorCode::unavailable, strf("{} was requested but cannot be used", asked), causes,
          hints};
}

Request settle(Request request, const Host& host) {
  const auto needs_default = request.app ? request.app->needs_default : std::nullopt;
  if (request.precision == Precision::tuned && needs_default) {
    if (!request.lenient) throw backend_refused(request, {ErrorCode::unavailable, *needs_default});
    request.precision = Precision::automatic;
    request.settings.precision.reset();
    request.diagnostics.push_back(record_unusable(Plan::Source::tuned_form, *needs_default));
  }
  try {
    if (request.precision == Precision::bf16) {
      request.settings.backend = backend_for_bf16(request, host);
      request = settings::resolve(request);
    }
    if (needs_default && !backends::is_default(request.backend))
      throw Error(ErrorCode::unavailable, *needs_default);
    return request;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unavailable) throw;
    if (!request.lenient) throw backend_refused(request, error);
    Request plain = as_plain(request);
    plain.diagnostics.push_back(backend_left(request, error));
    return plain;
  }
}

}  // namespace whereon::planner
