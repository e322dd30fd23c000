#include <whereon/tune.hpp>

#include <list>

#include "core/text.hpp"
#include "model/locate.hpp"
#include "tools/tune/accept_command.hpp"
#include "tools/tune/shares.hpp"

namespace whereon {
namespace tools {
namespace {

// However small its share of the time, a model gets this much of the budget for one.
constexpr double kLeastOfABudget = 0.25;

std::string checked_aim(const TuneOptions& options) {
  std::string aim = one_of("aim", options.aim, {"latency", "throughput", "memory"});
  if (!(options.budget > 0)) throw Error(ErrorCode::config, "the budget must be above 0");
  check_tolerance(options.tolerance);
  check_accept_command(options);
  return aim;
}

// The models of a recording, those that take the most time first.
class Round {
 public:
  Round(const std::vector<recording::Recorded>& models, const TuneOptions& options)
      : options_(options),
        aim_(checked_aim(options)),
        is_weighed_(options.is_lossy() && aim_ != "memory" && models.size() > 1) {
    // A bound on one output is for the models that have it.
    ModelInfo all;
    for (const auto& each : models) {
      or_skip(each.copy, [&] {
        const fs::path file = each.model();
        append(all.outputs, model::header_of(file).outputs);
        entries_.emplace_back(&each, file);
      });
    }
    if (!entries_.empty()) bounds_ = parse_bounds(options.accept, all);
    if (!is_weighed_) return;
    for (Entry& entry : entries_)
      or_skip(entry.file, [&] { entry.seconds = seconds_spent_in(*entry.recorded, options); });
    std::erase_if(entries_, [](const Entry& entry) { return entry.seconds == 0; });
    entries_.sort([](const Entry& a, const Entry& b) { return a.seconds > b.seconds; });
    for (const Entry& entry : entries_) seconds_ += entry.seconds;
  }

  TunedRecording run() && {
    const Stopwatch watch;
    const double budget = options_.budget * static_cast<double>(entries_.size());
    double seconds_left = seconds_;
    std::vector<Search*> waiting;
    for (Entry& entry : entries_) {
      // What one model leaves of its part goes to the next.
      const double part = (budget - watch.seconds()) * entry.seconds / seconds_left;
      seconds_left = std::max(seconds_left - entry.seconds, 1e-9);
      const bool works = or_skip(entry.file, [&] {
        entry.search.emplace(fs::absolute(entry.recorded->model()), options_for(entry, part), aim_);
        entry.search->explore(is_weighed_ ? std::optional(entry.seconds / seconds_) : std::nullopt);
      });
      if (!works) entry.search.reset();
      if (!options_.accept_command) finish(entry);
      if (entry.search) waiting.push_back(&*entry.search);
    }
    if (!waiting.empty()) put_to_accept_command(waiting, options_);
    for (Entry& entry : entries_) finish(entry);
    if (result_.models.empty()) throw Error(result_.skipped.front().second);
    return std::move(result_);
  }

 private:
  struct Entry {
    Entry(const recording::Recorded* its_record, fs::path its_file)
        : recorded(its_record), file(std::move(its_file)) {}

    const recording::Recorded* recorded;
    fs::path file;
    /// That the application spent in it.
    double seconds = 0;
    std::optional<Search> search;
  };

  bool or_skip(const fs::path& model, const std::function<void()>& work) try {
    work();
    return true;
  } catch (const Error& error) {
    result_.skipped.emplace_back(model, error);
    return false;
  }

  TuneOptions options_for(const Entry& entry, double part_of_the_budget) const {
    TuneOptions own = options_;
    if (is_weighed_) own.budget = std::max(part_of_the_budget, own.budget * kLeastOfABudget);
    add_cases(own.workload, entry.recorded->cases());
    const ModelInfo info = model::header_of(entry.file);
    own.accept.clear();
    for (const auto& bound : bounds_) {
      if (!bound.output || contains(names_of(info.outputs), *bound.output))
        own.accept.push_back(bound.text);
    }
    if (own.is_lossy() != options_.is_lossy())
      throw Error(ErrorCode::config, "no bound is for any of its outputs");
    if (const auto& tell = options_.supervision.progress; tell && entries_.size() > 1) {
      const auto number = std::ranges::distance(
          entries_.begin(), std::ranges::find(entries_, entry.recorded, &Entry::recorded));
      own.supervision.progress = [&tell, number, count = entries_.size()](std::string_view doing,
                                                                          double done) {
        tell(strf("model {} of {}: {}", number + 1, count, doing),
             (static_cast<double>(number) + done) / static_cast<double>(count));
      };
    }
    return own;
  }

  void finish(Entry& entry) {
    if (!entry.search) return;
    or_skip(entry.file, [&] { result_.models.push_back(std::move(*entry.search).finish()); });
    entry.search.reset();
  }

  const TuneOptions& options_;
  std::string aim_;
  bool is_weighed_;
  std::list<Entry> entries_;
  std::vector<Bound> bounds_;
  double seconds_ = 0;
  TunedRecording result_;
};

}  // namespace
}  // namespace tools

TuneResult tune(const fs::path& model, const TuneOptions& options) {
  tools::Search search(model, options, tools::checked_aim(options));
  search.explore();
  if (options.accept_command) tools::put_to_accept_command({&search}, options);
  return std::move(search).finish();
}

std::vector<Tensors> recorded_inputs(const fs::path& recording, const fs::path& model) {
  Workload workload;
  tools::add_cases(workload, recording::cases_for(recording, model));
  return workload.inputs;
}

std::optional<Error> TunedRecording::failure() const {
  for (const TuneResult& result : models) {
    if (result.failure) return result.failure;
  }
  for (const auto& [model, error] : skipped) {
    if (error.code() == ErrorCode::output) return error;
  }
  return std::nullopt;
}

TunedRecording tune_recording(const fs::path& recording, const TuneOptions& options) {
  const auto models = recording::models_in(recording);
  if (models.empty()) {
    throw Error(ErrorCode::input, strf("{} is no recording", utf8(recording)), {},
                {"make one with whereon exec --record FOLDER -- PROGRAM"});
  }
  if (!options.workload.inputs.empty())
    throw Error(ErrorCode::config, "a recording has its own inputs", {},
                {"give the model in its place"});
  return tools::Round(models, options).run();
}

}  // namespace whereon
