#include "tools/children/message.hpp"

#include <thread>

#include <whereon/whereon.hpp>

#include "core/caller.hpp"
#include "core/text.hpp"
#include "core/type_name.hpp"
#include "core/within.hpp"
#include "os/process.hpp"
#include "os/system.hpp"
#include "tools/children/child_session.hpp"
#include "tools/stopwatch.hpp"

namespace whereon::tools {
namespace {

constexpr std::size_t kMostTimesInATurn = 20'000;

// Waits until the runtime's threads have stopped spinning, so that they do not disturb the next
// candidate. Other threads' time is counted at the kernel's ticks, which may be 10 ms apart.
void settle() {
  for (int windows = 0; windows < 25; ++windows) {
    const double before = os::cpu_seconds();
    std::this_thread::sleep_for(std::chrono::milliseconds(12));
    if (os::cpu_seconds() - before < 0.002) return;
  }
}

class Server {
 public:
  Message answer(Message request) {
    const Json& body = request.body;
    const std::string action = body.at("do");
    if (body.value("version", version()) != version())
      throw Error(ErrorCode::unavailable, strf("the whereon command has version {}", version()));
    if (action == "info") {
      const Report report = info(settings_in(body));
      return {{{"report", report}, {"build", report.runtime.value_or(RuntimeReport()).build_info}}};
    }
    if (action == "open") return open(body, request.tensors);
    if (action == "take") return take(request.tensors, body.at("source"));
    if (action == "try") return run(request.tensors, true);
    if (body.contains("case")) {
      const std::string& source = sources_.at(body.at("case"));
      const auto work = [&] { return on_case(action, body); };
      return source.empty() ? work() : within(source, work);
    }
    if (action == "profile") return profile(body);
    if (action == "look") return look();
    session_.reset();  // "close"
    return {};
  }

 private:
  static Settings settings_in(const Json& body) { return decode_settings(body.at("settings")); }

  Message open(const Json& body, const Tensors& bytes) {
    Settings settings = settings_in(body);
    settings.record.reset();  // these runs are not the application's
    info(on_the_cpu(settings.backend, settings));
    const Stopwatch watch;  // of the model alone: the runtime's library is loaded by now
    session_ =
        bytes.empty()
            ? Session::open(decode_path(body.at("model")), settings)
            : Session::open(ModelBytes{std::as_bytes(bytes[0].values<std::uint8_t>())}, settings);
    const double seconds = watch.seconds();
    for (const auto& output : session_->model().outputs) {
      if (TypeName(output.type).kind != Tensor::Kind::none) options_.outputs.push_back(output.name);
    }
    settle();
    return {{{"seconds", seconds}}};
  }

  Message on_case(const std::string& action, const Json& body) const {
    const Tensors& inputs = cases_.at(body.at("case"));
    if (action == "feed back") return feed_back(inputs);
    if (action == "time") return time(inputs, body.at("seconds"));
    if (action == "run once") return run(inputs, false);
    Message answer = run(inputs, body.at("return"));
    if (body.at("return") == false) settle();
    return answer;
  }

  Message take(Tensors& inputs, std::string source) {
    sources_.push_back(std::move(source));
    cases_.push_back(std::move(inputs));
    return {};
  }

  Message run(const Tensors& inputs, bool returns_outputs) const {
    const Stopwatch watch;
    Tensors outputs = session_.value().run(inputs, options_);
    const double seconds = watch.seconds();
    return {{{"seconds", seconds}}, returns_outputs ? std::move(outputs) : Tensors()};
  }

  Message feed_back(const Tensors& inputs) const {
    const Tensor kept = session_.value().run(inputs, {.keep_on_device = options_.outputs})[0];
    return kept.on_device() ? run({{inputs.begin()->name, kept}}, true) : Message();
  }

  // The first run after a pause finds the caches cold, so it is not timed unless it is all there
  // is.
  Message time(const Tensors& inputs, double seconds) const {
    const double cpu_before = os::cpu_seconds();
    std::vector<double> times;
    for (const Stopwatch turn;
         times.empty() || (turn.seconds() < seconds && times.size() < kMostTimesInATurn);) {
      const Stopwatch watch;
      session_.value().run(inputs, options_);
      times.push_back(watch.seconds());
    }
    const auto runs = static_cast<double>(times.size());
    if (times.size() > 1) times.erase(times.begin());
    settle();
    const Shape shape{static_cast<std::int64_t>(times.size())};
    return {{{"cpu", (os::cpu_seconds() - cpu_before) / runs}},
            {{"times", Tensor(std::move(times), shape)}}};
  }

  Message profile(const Json& body) const {
    return {
        time_nodes(decode_path(body.at("model")), cases_, body.at("seconds"), settings_in(body))};
  }

  Message look() const {
    const auto memory = os::memory_in_use();
    return {{{"report", session_.value().report()},
             {"resident", memory ? Json(memory->resident) : Json()},
             {"peak", memory ? Json(memory->peak) : Json()}}};
  }

  std::optional<Session> session_;
  RunOptions options_;
  std::vector<Tensors> cases_;
  std::vector<std::string> sources_;
};

}  // namespace

void serve() {
  const os::Parent parent;
  set_caller(os::env(kChildVariable) == "program" ? Caller::program : Caller::person);
  set_log_sink([](Level, std::string_view) {});
  Server server;
  while (const auto length = parent.read(kLengthBytes)) {
    Message answer;
    try {
      answer = server.answer(decode(parent.read(length_in(*length)).value()));
    } catch (const Error& error) {
      answer.body["error"] = error;
    } catch (const std::bad_alloc&) {
      answer.body["error"] = Error(ErrorCode::inference, "out of memory");
    }
    parent.write(encode(answer));
  }
}

}  // namespace whereon::tools
