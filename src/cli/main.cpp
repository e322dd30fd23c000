#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "core/caller.hpp"
#include "core/text.hpp"
#include "os/library.hpp"
#include "os/system.hpp"
#include "tools/watch.hpp"

namespace {

using namespace whereon;

constexpr int kInterrupted = 130;

}  // namespace

int main(int argc, char** argv) {
  bool json = false;
  try {
    set_caller(Caller::person);
    const auto words = os::arguments(argc, argv);
    // The program that exec runs inherits the signals as they are, and has flags of its own.
    const bool is_exec = !words.empty() && words[0] == "exec" && os::name() == "linux";
    if (!is_exec) os::prepare_command();
    os::try_libraries_in_a_child();
    if (words.size() == 2 && words[0] == tools::kKeeperCommand) {
      tools::keep(to_path(words[1]));
      return 0;
    }
    // Before parsing, so that a usage error is JSON too.
    json = !is_exec && contains(words, "--json");
    const auto arguments = cli::parse_arguments(words);
    if (!arguments) return 0;
    set_log_sink([verbose = arguments->verbose](Level level, std::string_view message) {
      if (verbose || level >= Level::warning) cli::print_log(level, message);
    });
    return cli::execute(*arguments);
  } catch (const cli::Interrupted&) {
    cli::print_log(Level::warning, "interrupted, so the work did not finish");
    os::obey_interrupt();
    return kInterrupted;
  } catch (const Error& error) {
    return cli::print_failure(error, json);
  } catch (const std::bad_alloc&) {
    return cli::print_failure(Error(ErrorCode::inference, "out of memory"), json);
  } catch (const std::exception& error) {
    return cli::print_failure(Error(ErrorCode::inference, "unexpected failure", {error.what()}),
                              json);
  }
}
