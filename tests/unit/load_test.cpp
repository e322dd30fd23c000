// Sixteen threads at once, which make test-threads checks for races; and make soak's long runs.
#include <barrier>
#include <thread>

#include "core/text.hpp"
#include "os/process.hpp"
#include "support.hpp"

namespace whereon::test {
namespace {

template <class Work>
void on_sixteen_threads(const Work& work) {
  constexpr int kThreads = 16;
  std::barrier start(kThreads);
  std::vector<std::jthread> threads;
  for (int id = 0; id < kThreads; ++id) {
    threads.emplace_back([&, id] {
      start.arrive_and_wait();
      EXPECT_NO_THROW(work(id));
    });
  }
}

void expect_relu(const Session& session, int value, const RunOptions& options = {}) {
  const auto x = static_cast<float>(value);
  ASSERT_EQ(values_of<float>(session.run({{"x", floats({x, -1})}}, options)[0]),
            (std::vector<float>{x, 0}));
}

TEST(Load, OneSession) {
  const Session session = Session::open(model_path("relu.onnx"), {.device = "cpu"});
  const RunOptions limits{.time_limit = 600, .cancellation = Cancellation()};
  on_sixteen_threads([&](int id) {
    for (int i = 0; i < 100; ++i) {
      expect_relu(session, (id * 1000) + i, i % 10 == 0 ? limits : RunOptions());
      ASSERT_EQ(session.report().accelerator_registered(), "cpu");
    }
  });
}

TEST(Load, ManySessionsOnOneCache) {
  const Scratch cache;
  on_sixteen_threads([&](int id) {
    for (int i = 0; i < 4; ++i) {
      set_log_sink([](Level, std::string_view) {});
      const Session session = Session::open(model_path("relu.onnx"), {.providers = {"gyroscope"},
                                                                      .fallback = "lenient",
                                                                      .cache = "write",
                                                                      .cache_dir = cache.path});
      expect_relu(session, id);
      EXPECT_EQ(session.report().diagnostics.size(), 1U);  // of the provider, and none of the cache
    }
  });
  set_log_sink({});
  EXPECT_EQ(list_cache({.cache_dir = cache.path}).entries.size(), 1U);
}

// Growth is counted from a tenth of the way, when the allocators have found their size.
template <class Work>
void expect_flat_memory(int times, const Work& work) {
  constexpr double kMostGrowth = 1e6;
  const auto resident = [] { return static_cast<double>(os::memory_in_use().value().resident); };
  const auto handles = [] {
    return list_folder("/proc/self/fd").size() + list_folder("/proc/self/task").size();
  };
  for (int i = 0; i < times / 10; ++i) work(i);
  const double before = resident();
  const std::size_t handles_before = handles();
  for (int i = times / 10; i < times; ++i) work(i);
  std::puts(
      strf("{} times: {:.2f} MB, then {:.2f} MB", times, before / 1e6, resident() / 1e6).c_str());
  EXPECT_LT(resident() - before, kMostGrowth);
  EXPECT_EQ(handles(), handles_before);
}

TEST(Soak, Opens) {
  const Scratch cache;
  expect_flat_memory(10'000, [&](int i) {
    const Settings settings{.cache = i % 2 == 0 ? "write" : "off", .cache_dir = cache.path};
    expect_relu(Session::open(model_path("relu.onnx"), settings), i);
    EXPECT_THROW(Session::open(model_path("relu.onnx"), {.device = "qnn"}), Error);
  });
}

TEST(Soak, Runs) {
  const Session session = Session::open(model_path("relu.onnx"));
  expect_flat_memory(1'000'000, [&](int i) {
    expect_relu(session, i, i % 10 == 0 ? RunOptions{.time_limit = 600} : RunOptions());
    if (i % 100 == 0) {
      EXPECT_THROW(session.run({}), Error);
    }
  });
}

}  // namespace
}  // namespace whereon::test
