#include "tools/bench/race.hpp"

#include <numeric>
#include <random>

namespace whereon::tools {
namespace {

constexpr int kRoundsWanted = 8;
constexpr int kRoundsNeeded = 2;
constexpr double kShortestTurn = 0.01;

// One entrant in one heat.
class Runner {
 public:
  Runner(const Lab& lab, const Settings& settings, Samples& samples) : samples_(&samples) {
    samples.cases.resize(lab.cases.size());
    for (Timings& timings : samples.cases) {
      for (Series* series : {&timings.latency, &timings.interval, &timings.cpu})
        series->emplace_back();
    }
    double load = 0;
    for (int i = 0; i < settings.workers.value_or(1); ++i)
      workers_.push_back(lab.start(settings, i == 0 ? &load : nullptr));
    samples.load.push_back({load});
    for (std::size_t index = 0; index < lab.cases.size(); ++index) {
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

  void finish() {
    const Json seen = workers_.front().ask({{{"do", "look"}}}).body;
    samples_->report = Report::from_json(seen.at("report").get<std::string>());
    if (!seen.at("peak").is_null()) {
      samples_->peak.push_back({seen.at("peak").get<double>()});
      samples_->retained.push_back({seen.at("resident").get<double>()});
    }
    ask_all({{"do", "close"}});
  }

 private:
  std::vector<Message> ask_all(const Json& request) {
    for (Worker& worker : workers_) worker.send({request});
    std::vector<Message> answers;
    for (Worker& worker : workers_) answers.push_back(worker.receive());
    return answers;
  }

  Samples* samples_;
  std::vector<Worker> workers_;
};

class Heats {
 public:
  Heats(const Race& race, const Lab& lab)
      : race_(race), lab_(lab), results_(race.entrants.size() + 1), order_(results_.size()) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  std::vector<Samples> hold() && {
    for (int heat = 0; heat < race_.heats; ++heat) hold_heat(heat);
    return std::move(results_);
  }

 private:
  void hold_heat(int heat) {
    runners_ = std::vector<std::optional<Runner>>(results_.size());
    for_each_entrant([&](std::size_t i) {
      runners_[i].emplace(lab_, race_.entrants[i % race_.entrants.size()], results_[i]);
    });
    const double length = race_.seconds / race_.heats;
    const auto turns = static_cast<double>(kRoundsWanted * results_.size() * lab_.cases.size());
    const double turn = std::max(kShortestTurn, length / turns);
    const Stopwatch watch;
    for (int round = 0; round < kRoundsNeeded || watch.seconds() < length; ++round) {
      for (std::size_t index = 0; index < lab_.cases.size(); ++index)
        for_each_entrant([&](std::size_t i) { runners_[i]->take_turn(index, turn); });
      if (race_.progress)
        race_.progress((heat + std::min(1.0, watch.seconds() / length)) / race_.heats);
    }
    for_each_entrant([&](std::size_t i) { runners_[i]->finish(); });
  }

  // Shuffled, so that none always follows the same one.
  template <class Action>
  void for_each_entrant(const Action& action) {
    std::ranges::shuffle(order_, shuffler_);
    for (const std::size_t i : order_) {
      if (results_[i].failure) continue;
      try {
        action(i);
      } catch (const Error&) {
        if (i % race_.entrants.size() == 0) throw;
        results_[i] = {.failure = std::current_exception()};
        runners_[i].reset();
      }
    }
  }

  const Race& race_;
  const Lab& lab_;
  std::vector<Samples> results_;
  std::vector<std::size_t> order_;
  std::vector<std::optional<Runner>> runners_;
  std::mt19937 shuffler_{std::random_device()()};
};

}  // namespace

std::vector<Samples> hold(const Race& race, const Lab& lab) { return Heats(race, lab).hold(); }

}  // namespace whereon::tools
