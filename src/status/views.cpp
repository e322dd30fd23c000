#include "status/views.hpp"

#include <cmath>
#include <map>
#include <mutex>
#include <set>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "os/output.hpp"

namespace whereon::status {
namespace {

std::string utc_text(std::int64_t microseconds) {
  using namespace std::chrono;
  const sys_time<std::chrono::microseconds> moment{std::chrono::microseconds(microseconds)};
  const year_month_day date(floor<days>(moment));
  const hh_mm_ss clock(moment - floor<days>(moment));
  return strf("{}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}+00:00", static_cast<int>(date.year()),
              static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
              clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
              clock.subseconds().count());
}

// The series of one metric, which have to stand together.
struct MetricFamily {
  MetricFamily(const char* its_name, const char* type, const char* help)
      : name(its_name), text(strf("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type)) {}

  void add(std::string_view labels, const auto& value, std::string_view suffix = "") {
    text += strf("{}{}{{{}}} {}\n", name, suffix, labels, value);
  }

  std::string_view name;
  std::string text;
};

std::string model_label(const Snapshot::Model& model) {
  return labels_text({{"model", model.name.empty() ? "(others)" : model.name}});
}

std::string counters_text(const Snapshot& now) {
  MetricFamily runs("whereon_runs_total", "counter",
                    "Runs that have ended, in success or failure.");
  MetricFamily errors("whereon_errors_total", "counter", "Runs that have failed.");
  MetricFamily moves("whereon_moves_total", "counter", "Moves to another provider or backend.");
  MetricFamily seconds("whereon_run_seconds", "histogram", "The time of the runs that succeeded.");
  std::map<std::string, const Stats*> by_label;
  for (const Snapshot::Model& model : now.models) {
    if (!model.name.empty() || model.stats.runs != 0)
      by_label.emplace(model_label(model), &model.stats);
  }
  for (const auto& [label, stats] : by_label) {
    runs.add(label, stats->runs);
    moves.add(label, stats->moves);
    auto failed = stats->errors;
    // A series that starts at 1 would hide its first increase.
    for (const char* code : {"input", "inference", "cancelled"}) failed.try_emplace(code);
    for (const auto& [code, count] : failed) errors.add(strf("{},code=\"{}\"", label, code), count);
    const auto& [bounds, counts, total] = stats->latency;
    std::uint64_t so_far = 0;
    for (std::size_t i = 0; i < counts.size(); ++i) {
      const std::string bound =
          i == bounds.size() ? "+Inf"
                             : strf("{}{}", bounds[i], std::fmod(bounds[i], 1) == 0 ? ".0" : "");
      seconds.add(strf("{},le=\"{}\"", label, bound), so_far += counts[i], "_bucket");
    }
    seconds.add(label, total, "_sum");
    seconds.add(label, so_far, "_count");
  }
  return runs.text + errors.text + moves.text + seconds.text;
}

std::string gauges_text(const Snapshot& now) {
  std::map<std::string, std::int64_t> running;
  std::set<std::string> places;
  std::set<std::size_t> open_models;
  for (const Snapshot::Session& each : now.sessions) {
    if (each.state != State::open) continue;
    const std::string pid = strf(",pid=\"{}\"", each.life.process.id);
    open_models.insert(each.model);
    running[model_label(now.models[each.model]) + pid] += each.in_flight;
    if (each.outcome != 0) places.insert(now.outcomes[each.outcome].labels + pid);
  }
  for (std::size_t model = 0; model < now.models.size(); ++model) {
    const std::size_t last = now.models[model].last_outcome;
    if (last != 0 && !open_models.contains(model))
      places.insert(now.outcomes[last].labels + ",pid=\"\"");
  }
  MetricFamily in_flight("whereon_runs_in_flight", "gauge",
                         "Runs that have started and not ended.");
  MetricFamily info("whereon_session_info", "gauge",
                    "Where a model runs; without a pid, where it last ran.");
  for (const auto& [labels, count] : running) in_flight.add(labels, count);
  for (const std::string& labels : places) info.add(labels, 1);
  return in_flight.text + info.text;
}

}  // namespace

Labels labels_of(const std::string& model, const std::optional<Report>& report) {
  if (!report) return {{"model", model}};
  const ModelReport& about = report->model.value();
  const Numerics numerics = about.numerics.value_or(Numerics());
  const bool is_placed = about.placement && !about.placement->empty();
  return {{"model", model},
          {"provider", is_placed ? about.placement->front().provider
                                 : report->accelerator_registered().value_or("")},
          {"backend", report->backend},
          {"precision", about.precision.value_or("")},
          {"compute", numerics.compute.value_or("")},
          {"quantization", numerics.quantization.value_or("")},
          {"form", about.tuned ? "tuned" : numerics.variant.value_or("")},
          {"fingerprint", about.fingerprint}};
}

std::string labels_text(const Labels& labels) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : labels) {
    const std::string quoted = replace_all(replace_all(value, "\\", "\\\\"), "\"", "\\\"");
    pairs.push_back(strf("{}=\"{}\"", name, replace_all(quoted, "\n", "\\n")));
  }
  return join(pairs, ",");
}

std::string report_list(const Snapshot& now) {
  constexpr std::array kStates = {"", "open", "closed", "lost"};
  std::string text = "[";
  for (const Snapshot::Session& each : now.sessions) {
    const std::string& report = now.outcomes[each.outcome].report;
    if (report.empty()) continue;
    text += text.size() == 1 ? "\n" : ",\n";
    text.append(report, 0, report.size() - 1);
    text += strf(R"(,"pid":{},"session":{},"state":"{}","opened":"{}","time":"{}"}})",
                 each.life.process.id, each.life.number,
                 kStates.at(static_cast<std::size_t>(each.state)), utc_text(each.life.opened),
                 utc_text(each.life.changed));
  }
  return text + "\n]\n";
}

std::string metrics_text(const Snapshot& now) { return counters_text(now) + gauges_text(now); }

void write_files(Board& board, void (*warn)(const std::string&)) {
  Launch& launch = board.launch();
  if (launch.report.path[0] == 0 && launch.metrics.path[0] == 0) return;
  std::vector<std::string> warnings;
  std::unique_lock one_writer(launch.writing);  // so that no older view replaces a newer one
  const Snapshot now = board.snapshot();
  const auto update = [&](Launch::File& file, const auto& view) {
    if (file.path[0] == 0) return;
    const std::string text = view(now);
    const std::string digest = hash_hex(text);
    if (std::ranges::equal(digest, file.digest_written)) return;
    try {
      os::write_file(to_path(file.path.data()), text);
      std::ranges::copy(digest, file.digest_written.begin());
    } catch (const Error& error) {
      if (warn == nullptr || std::exchange(file.has_warned, true)) return;
      warnings.push_back(strf("{} is out of date: {}", file.path.data(), join(error.causes())));
    }
  };
  update(launch.report, report_list);
  update(launch.metrics, metrics_text);
  one_writer.unlock();
  for (const std::string& warning : warnings) warn(warning);
}

}  // namespace whereon::status
