#include <unistd.h>

#include "../support.hpp"
#include "os/system.hpp"

namespace whereon::test {
namespace {

TEST(Environment, AListThatAnotherThreadMayBeReadingStaysWhole) {
  const Variable on_the_heap("ADDED_FIRST", "1");
  char* const* before = environ;
  std::vector<std::string> entries;
  for (char* const* entry = before; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  for (int i = 0; i < 200; ++i) os::set_env_default(("ADDED_" + std::to_string(i)).c_str(), "1");
  os::set_env_default("ADDED_0", "2");
  EXPECT_EQ(os::env("ADDED_0"), "1");
  EXPECT_EQ(std::vector<std::string>(before, before + entries.size()), entries);
  EXPECT_EQ(before[entries.size()], nullptr);
}

}  // namespace
}  // namespace whereon::test
