#pragma once

#include <memory>
#include <string>

#include <whereon/report.hpp>
#include <whereon/settings.hpp>
#include <whereon/workload.hpp>

#include "os/process.hpp"
#include "tools/children/message.hpp"
#include "tools/stopwatch.hpp"

// The parent's side of the child processes.
namespace whereon::tools {

/// How often the user's callback is told while a child works.
inline constexpr double kTickSeconds = 0.02;

/// A child's failure to answer.
class CrashOrHang : public Error {
 public:
  CrashOrHang(const std::string& message, std::vector<std::string> causes,
              std::vector<std::string> hints, bool by_time_limit)
      : Error(ErrorCode::inference, message, std::move(causes), std::move(hints)),
        timed_out(by_time_limit) {}
  bool timed_out;
};

/// A backend on the CPU and without the cache, from the libraries that `settings` name.
Settings on_the_cpu(const std::optional<std::string>& backend, const Settings& settings);

/// For work that tries other numbers on purpose.
inline void expect_nothing(Settings& settings) {
  settings.expect_fingerprint.reset();
  settings.expect_outputs.reset();
}

/// What the children of one piece of work have in common.
struct Supervisor {
  explicit Supervisor(const Supervision& given);
  /// Tells the user's callback, which may throw to end the work.
  void tick() const;

  Supervision supervision;
  Entries environment;
  std::string doing = "starting";
  double done = 0;
};

/// One child. Its methods throw `CrashOrHang`, or the error that the child reports.
class ChildSession {
 public:
  explicit ChildSession(const Supervisor& supervisor);

  /// Apart, so that several children can work at once.
  void send(const Message& message);
  Message receive();
  Message ask(const Message& message);

  /// `settings` must be layered already: the child reads no variables and no file.
  Report info(const Settings& settings);
  /// Returns the seconds that it took.
  double open(const fs::path& model, const Settings& settings);
  void open(std::string_view model_bytes, const Settings& settings);
  /// Cases are numbered in the order in which they are given. A case's errors name its `source`.
  void give(const Tensors& inputs, const std::string& source = {});
  /// The seconds of one run.
  double time_once(std::size_t case_index);
  Tensors outputs_of(std::size_t case_index);
  /// For inputs that are not kept as a case.
  Tensors outputs_for(const Tensors& inputs);
  /// Of a second run, on what the first has left on the device. Empty if it left nothing there. The
  /// model has one input and one output.
  std::optional<Tensors> outputs_fed_back(std::size_t case_index);
  Report report();
  /// On the cases, in a session of its own.
  Timeline time_nodes(const fs::path& model, const Settings& settings, double seconds);
  /// Ends the session, which then stores what its providers compiled.
  void close();

 private:
  CrashOrHang crash_or_hang(bool timed_out) const;

  const Supervisor* supervisor_;
  std::unique_ptr<os::Child> child_;
  Stopwatch waiting_;
};

}  // namespace whereon::tools
