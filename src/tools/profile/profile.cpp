#include <whereon/profile.hpp>

#include <whereon/session.hpp>

#include "core/text.hpp"
#include "core/within.hpp"
#include "tools/model_under_test.hpp"

namespace whereon {
namespace tools {
namespace {

constexpr std::size_t kMostProfiledCases = 8;
// Half of the profilers' step.
constexpr double kSpanSlack = 5e-7;

// Each span's time, without that of the spans inside it.
std::vector<TimeShare> own_times(const Timeline& timeline) {
  std::vector<NodeSpan> spans = timeline.spans;
  std::ranges::stable_sort(spans, {}, [](const NodeSpan& span) {
    return std::tuple(span.thread, span.start, -span.seconds);
  });
  const double weight = timeline.is_averaged ? 1 : 1 / static_cast<double>(timeline.runs);
  std::vector<TimeShare> times;
  std::vector<std::size_t> around;
  for (const NodeSpan& span : spans) {
    std::erase_if(around, [&](std::size_t index) {
      const NodeSpan& outer = spans[index];
      return outer.thread != span.thread || outer.start + outer.seconds < span.start + kSpanSlack;
    });
    if (!around.empty()) times[around.back()].seconds -= span.seconds * weight;
    around.push_back(times.size());
    times.push_back({span.name, span.op, span.provider, span.seconds * weight, 0, weight});
  }
  return times;
}

enum class By : std::uint8_t { provider, op, node };

std::vector<TimeShare> summed(const std::vector<TimeShare>& times, By by) {
  std::map<std::array<std::string, 3>, TimeShare> sums;
  double total = 0;
  for (const TimeShare& time : times) {
    const TimeShare key{by == By::node ? time.name : "", by != By::provider ? time.op : "",
                        time.provider};
    TimeShare& sum = sums.try_emplace({key.name, key.op, key.provider}, key).first->second;
    sum.seconds += std::max(0.0, time.seconds);
    sum.calls += time.calls;
    total += std::max(0.0, time.seconds);
  }
  std::vector<TimeShare> shares;
  for (auto& [key, sum] : sums) {
    sum.share = total > 0 ? sum.seconds / total : 0;
    shares.push_back(std::move(sum));
  }
  std::ranges::stable_sort(shares, std::greater(), &TimeShare::seconds);
  return shares;
}

TimeBreakdown break_down(std::string name, Timeline timeline) {
  const auto times = own_times(timeline);
  const double seconds = timeline.seconds / static_cast<double>(timeline.runs);
  TimeBreakdown row{
      std::move(name),       std::move(timeline),    seconds, summed(times, By::provider),
      summed(times, By::op), summed(times, By::node)};
  std::ranges::copy_if(row.ops, std::back_inserter(row.copies),
                       [](const TimeShare& each) { return each.op.starts_with("Memcpy"); });
  for (const ProviderReport& provider : row.timeline.report.providers) {
    if (provider.failure || provider.device.kind == DeviceKind::cpu || row.timeline.is_averaged)
      continue;
    row.diagnostics.push_back(
        {Level::warning, "queued_work",
         strf("{} may compute after its node has returned; that time then shows in the next copy, "
              "or outside the nodes",
              provider.name)});
  }
  return row;
}

}  // namespace
}  // namespace tools

TimeProfile profile_time(const fs::path& model, const TimeProfileOptions& options) {
  using namespace tools;
  if (!(options.seconds > 0)) throw Error(ErrorCode::config, "seconds must be above 0");
  ModelUnderTest subject(model, options.settings, options.workload, options.supervision);
  subject.thin_out(kMostProfiledCases);
  subject.supervisor.supervision.time_limit += options.seconds;
  const std::vector<Contender> contenders = subject.contenders_for(options.compare);

  TimeProfile result{model, subject.cases};
  for (const Contender& contender : contenders) {
    const std::size_t index = result.rows.size();
    const std::string& name = contender.name;
    subject.supervisor.doing = "profiling " + name;
    subject.supervisor.done = static_cast<double>(index) / static_cast<double>(contenders.size());
    ChildSession child(subject.supervisor);
    for (const Tensors& inputs : subject.inputs) child.give(inputs);
    const auto measure = [&] {
      try {
        return child.time_nodes(contender.model.value_or(model), contender.settings,
                                options.seconds);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::input) throw;
        ChildSession alone = subject.start(contender);  // whose error says which case it is
        for (std::size_t i = 0; i < subject.cases.size(); ++i) alone.time_once(i);
        throw;
      }
    };
    result.rows.push_back(break_down(name, index == 0 ? measure() : within(name, measure)));
  }
  return result;
}

}  // namespace whereon
