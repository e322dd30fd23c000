#include <sys/wait.h>
#include <unistd.h>

#include "../support.hpp"

namespace whereon::test {
namespace {

// Whether `check` holds in a child, which must also be able to destroy what it inherited.
template <class Check>
bool in_a_child(const Check& check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(check() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST(Fork, AChildSharesASessionWithDefaultThreads) {
  const Session session = Session::open(ModelBytes{bytes_of(model_path("relu.onnx"))},
                                        {.policy = Policy{.intra_threads = 2}});
  EXPECT_TRUE(in_a_child([&] {
    return values_of<float>(session.run({{"x", floats({1})}})[0]) == std::vector<float>{1} &&
           session.report().settings.threads_decided_by == "fork";
  }));
}

TEST(Fork, AChildLoadsAgainToGetTheThreadsThatWereSet) {
  std::optional session = Session::open(model_path("conv.onnx"), {.intra_threads = 2});
  const Tensors inputs{{"image", {std::vector<float>(8 * 3 * 32 * 32, 1), {8, 3, 32, 32}}}};
  const auto expected = values_of<float>(session->run(inputs)[0]);
  const auto works = [&] { return values_of<float>(session->run(inputs)[0]) == expected; };
  EXPECT_TRUE(in_a_child([&] {
    const bool both_work = works() && in_a_child(works);
    session.reset();
    return both_work;
  }));
  EXPECT_TRUE(works());
}

TEST(Fork, AModelInMemoryIsAnErrorAndNoHang) {
  std::optional session =
      Session::open(ModelBytes{bytes_of(model_path("relu.onnx"))}, {.intra_threads = 2});
  EXPECT_TRUE(in_a_child([&] {
    const bool refuses =
        fails(ErrorCode::unavailable, "after fork", [&] { session->run({{"x", floats({1})}}); });
    session.reset();
    return refuses;
  }));
}

}  // namespace
}  // namespace whereon::test
