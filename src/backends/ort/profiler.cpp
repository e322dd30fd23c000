#include "backends/ort/profiler.hpp"

#include "core/json.hpp"
#include "providers/provider.hpp"

namespace whereon::backends::ort {
namespace {

constexpr std::string_view kNodeSuffix = "_kernel_time";
// The runtime records no more.
constexpr std::size_t kMostEvents = 1'000'000;

// Older runtimes write a node's name without escaping it.
Json parse_event(std::string_view text) {
  text = text.substr(0, text.rfind('}') + 1);
  if (Json event = Json::parse(text, nullptr, false); !event.is_discarded()) return event;
  constexpr std::string_view kBefore = R"("name" :")";
  const auto start = text.find(kBefore) + kBefore.size();
  const auto end = text.rfind(R"(","args" :)");
  return Json::parse(strf("{}{}{}", text.substr(0, start - 1),
                          dump(text.substr(start, end - start)), text.substr(end + 1)));
}

fs::path end_profiling(const Runtime& runtime, OrtSession* session) {
  OrtAllocator* allocator = runtime.allocator();
  char* name = runtime.ask<char*>(runtime.api->SessionEndProfiling, session, allocator);
  fs::path file = to_path(name);
  allocator->Free(allocator, name);
  return file;
}

}  // namespace

void read_profile(const Runtime& runtime, OrtSession* session, Timeline& timeline) try {
  const std::string text =
      read_file(end_profiling(runtime, session), PTRDIFF_MAX, ErrorCode::inference);
  std::vector<double> run_starts;
  std::size_t events = 0;
  for (std::size_t at = text.find("\n{"); at != std::string::npos; ++events) {
    const auto next = text.find("\n{\"cat\"", at + 1);
    const Json event = parse_event(std::string_view(text).substr(at, next - at));
    at = next;
    const std::string name = event.at("name");
    const double start = event.at("ts").get<double>() / 1e6;
    if (event.at("cat") == "Session" && name == "model_run") run_starts.push_back(start);
    if (event.at("cat") != "Node" || !name.ends_with(kNodeSuffix)) continue;
    const Json& details = event.at("args");
    timeline.spans.push_back({name.substr(0, name.size() - kNodeSuffix.size()),
                              details.at("op_name"),
                              providers::canonical_name(details.at("provider").get<std::string>()),
                              start, event.at("dur").get<double>() / 1e6, event.at("tid")});
  }
  if (run_starts.size() < timeline.runs || events >= kMostEvents)
    throw Refusal("the runtime's profiler has dropped events; give smaller inputs");
  const double first = run_starts[run_starts.size() - timeline.runs];
  std::erase_if(timeline.spans, [&](const NodeSpan& span) { return span.start < first; });
  for (NodeSpan& span : timeline.spans) span.start -= first;
} catch (const Json::exception& error) {
  throw Refusal(strf("the runtime's profile cannot be read: {}", error.what()));
}

}  // namespace whereon::backends::ort
