// What whereon adds to the same calls made directly on ONNX Runtime's C API.
//
// Each round times direct, whereon and direct again in a rotating order. The second direct
// measurement is the A/A control: a difference no larger than its own is noise.
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <onnxruntime_c_api.h>

#include <whereon/whereon.hpp>

#include "session/meter.hpp"

namespace {

using Work = std::function<void()>;

double seconds_each(const Work& work, int repeats) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
}

struct Quartiles {
  explicit Quartiles(std::vector<double> values) {
    std::ranges::sort(values);
    low = values[values.size() / 4];
    median = values[values.size() / 2];
    high = values[values.size() * 3 / 4];
  }
  double low, median, high;
};

void compare(const char* title, int rounds, int repeats,
             const std::array<Work, 3>& direct_ours_control) {
  std::vector<double> direct, ratio, control, added;
  for (int round = -2; round < rounds; ++round) {  // the first two warm up
    std::array<double, 3> time{};
    for (int turn = 0; turn < 3; ++turn) {
      const auto which = static_cast<std::size_t>((round + 3 + turn) % 3);
      time[which] = seconds_each(direct_ours_control[which], repeats);
    }
    if (round < 0) continue;
    direct.push_back(time[0] * 1e6);
    ratio.push_back(time[1] / time[0]);
    control.push_back(time[2] / time[0]);
    added.push_back((time[1] - time[0]) * 1e6);
  }
  const Quartiles r(ratio);
  const Quartiles c(control);
  std::printf("%-22s %12.3f %+12.3f   %.3f (%.3f-%.3f)   %.3f (%.3f-%.3f)\n", title,
              Quartiles(direct).median, Quartiles(added).median, r.median, r.low, r.high, c.median,
              c.low, c.high);
}

const OrtApi* api = nullptr;
const OrtApi* table = nullptr;
OrtEnv* env = nullptr;
OrtMemoryInfo* memory = nullptr;

void check(OrtStatus* status) {
  if (status != nullptr) throw std::runtime_error(api->GetErrorMessage(status));
}

void start_runtime(const whereon::Report& report) {
  void* library = dlopen(report.runtime.value().library.c_str(), RTLD_NOW | RTLD_LOCAL);
  const auto entry = reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(library, "OrtGetApiBase"));
  api = entry()->GetApi(ORT_API_VERSION);
  table = whereon::ort_api_base(*entry()).GetApi(ORT_API_VERSION);
  check(api->CreateEnv(ORT_LOGGING_LEVEL_WARNING, "bench", &env));
  check(api->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &memory));
}

// The least that a careful program does by hand for the same settings and the same results.
class Direct {
 public:
  Direct(const char* model, int threads, const OrtApi* through = api) : api_(through) {
    OrtSessionOptions* options = nullptr;
    check(api_->CreateSessionOptions(&options));
    check(api_->SetIntraOpNumThreads(options, threads));
    check(std::filesystem::file_size(model) < 4'000'000
              ? api_->AddSessionConfigEntry(options, "session.intra_op.spin_duration_us", "500")
              : api_->AddSessionConfigEntry(options, "session.force_spinning_stop", "1"));
    check(api_->CreateSession(env, model, options, &session_));
    api_->ReleaseSessionOptions(options);
  }
  Direct(const Direct&) = delete;
  Direct& operator=(const Direct&) = delete;
  ~Direct() { api_->ReleaseSession(session_); }

  void run(const whereon::Tensors& inputs, const char* output_name) const {
    std::array<const char*, 3> names{};
    std::array<OrtValue*, 3> values{};
    std::size_t count = 0;
    for (const auto& [name, tensor] : inputs) {
      names[count] = name.c_str();
      check(api_->CreateTensorWithDataAsOrtValue(
          memory, const_cast<void*>(tensor.data()), tensor.size_bytes(), tensor.shape().data(),
          tensor.shape().size(), static_cast<ONNXTensorElementDataType>(tensor.dtype()),
          &values[count]));
      ++count;
    }
    OrtValue* output = nullptr;
    check(
        api_->Run(session_, nullptr, names.data(), values.data(), count, &output_name, 1, &output));
    ONNXTensorElementDataType type{};
    const std::int64_t* shape = nullptr;
    std::size_t rank = 0;
    void* data = nullptr;
    check(api_->GetTensorElementTypeAndShapeDataReference(output, &type, &shape, &rank));
    check(api_->GetTensorMutableData(output, &data));
    api_->ReleaseValue(output);
    for (std::size_t i = 0; i < count; ++i) api_->ReleaseValue(values[i]);
  }

 private:
  const OrtApi* api_;
  OrtSession* session_ = nullptr;
};

// Where its weights happen to lie makes one session faster than its twin, so several are used in
// turn.
void compare_runs(const char* title, const char* model, int threads, const whereon::Tensors& inputs,
                  int rounds, int repeats) {
  constexpr std::size_t kCopies = 5;
  std::vector<whereon::Session> ours;
  std::array<std::vector<std::unique_ptr<Direct>>, 2> direct;
  for (std::size_t i = 0; i < kCopies; ++i) {
    direct[0].push_back(std::make_unique<Direct>(model, threads));
    ours.push_back(whereon::Session::open(model));
    direct[1].push_back(std::make_unique<Direct>(model, threads));
  }
  const char* output = ours.front().model().outputs.front().name.c_str();
  std::array<std::size_t, 3> calls{};
  const auto copy = [&](std::size_t side) {
    return calls[side]++ / static_cast<std::size_t>(repeats) % kCopies;
  };
  compare(title, rounds, repeats,
          {[&] { direct[0][copy(0)]->run(inputs, output); }, [&] { ours[copy(1)].run(inputs); },
           [&] { direct[1][copy(2)]->run(inputs, output); }});
}

void compare_table(const char* title, const char* model, int threads,
                   const whereon::Tensors& inputs) {
  const std::array<Direct, 3> sides{{{model, threads}, {model, threads, table}, {model, threads}}};
  const auto run = [&](std::size_t side) { return [&, side] { sides[side].run(inputs, "y"); }; };
  compare(title, 600, 1000, {run(0), run(1), run(2)});
}

void compare_opens(const char* title, const char* model, int threads, int rounds) {
  const Work direct = [&] { const Direct session(model, threads); };
  compare(title, rounds, 1, {direct, [&] { whereon::Session::open(model); }, direct});
}

void time_plan(char* command) {
  posix_spawn_file_actions_t silent{};
  posix_spawn_file_actions_init(&silent);
  posix_spawn_file_actions_addopen(&silent, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  std::string word = "plan";
  const std::array<char*, 3> arguments{command, word.data(), nullptr};
  std::vector<double> times(200);
  for (double& time : times) {
    time = 1e3 * seconds_each(
                     [&] {
                       pid_t child = 0;
                       int status = 1;
                       if (posix_spawn(&child, command, &silent, nullptr, arguments.data(),
                                       environ) == 0) {
                         waitpid(child, &status, 0);
                       }
                       if (status != 0) throw std::runtime_error("whereon plan failed");
                     },
                     1);
  }
  posix_spawn_file_actions_destroy(&silent);
  const Quartiles ms(times);
  std::printf("\nwhereon plan, whole process: %.2f ms (%.2f-%.2f)\n", ms.median, ms.low, ms.high);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::runtime_error("usage: whereon_bench MINILM ONE_NODE_MODEL WHEREON");
  const whereon::Report report = whereon::info();
  start_runtime(report);
  const int threads = report.settings.intra_threads.value();
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::printf("ONNX Runtime %s, %d threads. Medians, with quartiles in brackets.\n\n",
              report.runtime->version_string.c_str(), threads);
  std::printf("%-22s %12s %12s   %-21s %s\n", "", "direct (us)", "added (us)", "whereon / direct",
              "A/A control");

  const whereon::Tensor ones(std::vector<std::int64_t>(32, 1), {1, 32});
  compare_runs("run MiniLM, 32 tokens", argv[1], threads,
               {{"input_ids", ones}, {"attention_mask", ones}, {"token_type_ids", ones}}, 300, 3);
  compare_runs("run one node", argv[2], threads, {{"x", {std::vector<float>(4), {4}}}}, 600, 1000);
  compare_table("the same, in the table", argv[2], threads, {{"x", {std::vector<float>(4), {4}}}});
  whereon::session::Meter meter;
  const Work nothing = [] {};
  compare("count a run", 600, 1000, {nothing, [&] { meter.count([] {}); }, nothing});
  compare_opens("open MiniLM", argv[1], threads, 60);
  compare_opens("open one node", argv[2], threads, 600);
  time_plan(argv[3]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
