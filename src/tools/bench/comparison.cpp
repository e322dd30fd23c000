#include "tools/bench/comparison.hpp"

#include <numeric>
#include <random>

namespace whereon::tools {
namespace {

constexpr int kRoundsWanted = 8;
constexpr double kShortestTurn = 0.01;

// One contender in one repetition.
class Processes {
 public:
  Processes(const ModelUnderTest& subject, const Contender& contender, Samples& samples)
      : samples_(&samples) {
    samples.cases.resize(subject.cases.size());
    for (Timings& timings : samples.cases) {
      for (Series* series : {&timings.latency, &timings.interval, &timings.cpu})
        series->emplace_back();
    }
    double load = 0;
    for (int i = 0; i < contender.settings.workers.value_or(1); ++i)
      workers_.push_back(subject.start(contender, i == 0 ? &load : nullptr));
    samples.load.push_back({load});
    for (std::size_t index = 0; index < subject.cases.size(); ++index) {
      const auto answers = ask_all({{"do", "run"}, {"case", index}, {"return", false}});
      samples.cases[index].first_run.push_back({answers.front().body.at("seconds").get<double>()});
    }
  }

  void take_turn(std::size_t index, double seconds) {
    Timings& timings = samples_->cases[index];
    std::vector<double> all;
    double rate = 0;
    double cpu = 0;
    for (const Message& answer : ask_all({{"do", "time"}, {"case", index}, {"seconds", seconds}})) {
      const auto times = answer.tensors[0].values<double>();
      all.insert(all.end(), times.begin(), times.end());
      rate += static_cast<double>(times.size()) / std::reduce(times.begin(), times.end());
      cpu += answer.body.at("cpu").get<double>() / static_cast<double>(workers_.size());
    }
    timings.latency.back().push_back(quantile(all, 0.5));
    timings.interval.back().push_back(1 / rate);
    timings.cpu.back().push_back(cpu);
    timings.times.insert(timings.times.end(), all.begin(), all.end());
  }

  void finish(bool keeps_outputs) {
    const Json seen = workers_.front().ask({{{"do", "look"}}}).body;
    samples_->report = seen.at("report").get<Report>();
    if (!seen.at("peak").is_null()) {
      samples_->peak.push_back({seen.at("peak").get<double>()});
      samples_->retained.push_back({seen.at("resident").get<double>()});
    }
    // Last, so that the copies do not count as memory.
    for (std::size_t i = 0; keeps_outputs && i < samples_->cases.size(); ++i)
      samples_->outputs.push_back(workers_.front().outputs_of(i));
    ask_all({{"do", "close"}});
  }

 private:
  std::vector<Message> ask_all(const Json& request) {
    for (ChildSession& child : workers_) child.send({request});
    std::vector<Message> answers;
    for (ChildSession& child : workers_) answers.push_back(child.receive());
    return answers;
  }

  Samples* samples_;
  std::vector<ChildSession> workers_;
};

}  // namespace

std::vector<Samples> measure(const Comparison& comparison, ModelUnderTest& subject) {
  const std::vector<Contender>& contenders = comparison.contenders;
  std::vector<Samples> results(contenders.size() + (comparison.has_control ? 1 : 0));
  std::vector<std::optional<Processes>> processes;
  std::vector<std::size_t> order(results.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 shuffler(std::random_device{}());
  // Shuffled, so that none always follows the same one.
  const auto for_each_contender = [&](const auto& action) {
    std::ranges::shuffle(order, shuffler);
    for (const std::size_t i : order) {
      try {
        if (!results[i].failure) action(i);
      } catch (const Error&) {
        if (i % contenders.size() == 0) throw;
        results[i] = {.failure = std::current_exception()};
        processes[i].reset();
      }
    }
  };

  const double length = comparison.seconds / comparison.repeats;
  const auto turns = static_cast<double>(kRoundsWanted * results.size() * subject.cases.size());
  const double turn = std::max(kShortestTurn, length / turns);
  for (int repetition = 0; repetition < comparison.repeats; ++repetition) {
    processes = std::vector<std::optional<Processes>>(results.size());
    for_each_contender([&](std::size_t i) {
      processes[i].emplace(subject, contenders[i % contenders.size()], results[i]);
    });
    const Stopwatch watch;
    for (int round = 0; round < comparison.least_rounds || watch.seconds() < length; ++round) {
      for (std::size_t index = 0; index < subject.cases.size(); ++index)
        for_each_contender([&](std::size_t i) { processes[i]->take_turn(index, turn); });
      subject.supervisor.done =
          (repetition + std::min(1.0, watch.seconds() / length)) / comparison.repeats;
    }
    for_each_contender(
        [&](std::size_t i) { processes[i]->finish(comparison.keeps_outputs && repetition == 0); });
  }
  if (!comparison.has_control) results.push_back(results.front());
  return results;
}

}  // namespace whereon::tools
