// A program that ends while its sessions are alive: leaves_sessions MODEL [busy]
#include <atomic>
#include <cstdio>
#include <optional>
#include <thread>

#include <whereon/whereon.hpp>

namespace {

// Made before the runtime is loaded, and so destroyed after its static objects.
std::optional<whereon::Session> global;
std::optional<whereon::Tensors> global_outputs;
std::atomic<int> runs{0};

whereon::Tensors run(const whereon::Session& session) {
  auto outputs = session.run({{"image", whereon::Tensor(whereon::DType::float32, {1, 3, 32, 32})}});
  ++runs;
  return outputs;
}

}  // namespace

int main(int argc, char** argv) try {
  const auto open = [&] { return whereon::Session::open(argv[1], {.intra_threads = 2}); };
  global = open();
  global_outputs = run(*global);
  static const whereon::Session local = open();
  run(local);
  if (argc > 2) {
    std::thread([session = open()] {
      for (;;) run(session);
    }).detach();
    while (runs < 20) std::this_thread::yield();
  }
  std::puts(local.report().to_json().c_str());
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
