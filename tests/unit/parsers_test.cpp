// The fuzzers' properties, on seeded changes to their samples and on what the fuzzers have found.
#include <random>

#include "../fuzz/targets.hpp"
#include "core/text.hpp"
#include "os/binaries/formats.hpp"
#include "support.hpp"

namespace whereon::test {
namespace {

class Parser : public testing::TestWithParam<std::size_t> {
 protected:
  void SetUp() override {
    set_log_sink([](Level, std::string_view) {});
  }
  void TearDown() override { set_log_sink({}); }

  const fuzz::Target& target = fuzz::targets()[GetParam()];
};

std::string changed(std::string bytes, const std::string& other, std::mt19937& random) {
  const Names words{"-1", "1e999", "99999999999999999999", "null", "[", "{", "\"",
                    "\\", "\x1b",  "\xff\xff\xff\xff",     "\x80"};
  const std::size_t at = random() % bytes.size();
  const std::size_t length = random() % 8;
  // clang-format off
  switch (random() % 6) {
    case 0: return bytes.erase(at);
    case 1: return bytes.erase(at, length);
    case 2: return bytes.replace(at, length, words[random() % words.size()]);
    case 3: return bytes.insert(at, other.substr(random() % other.size(), 4 * length));
    case 4: return bytes.replace(at, 1, 1, static_cast<char>(random()));
    default: return bytes.replace(at, 1, 1, static_cast<char>(bytes[at] ^ 1));
  }
  // clang-format on
}

TEST_P(Parser, TakesOrRefusesAnyBytes) {
  constexpr int kChanges = 400;
  const auto samples = target.samples();
  ASSERT_FALSE(samples.empty());
  for (const auto& sample : samples) EXPECT_TRUE(target.check(sample)) << printable(sample);
  std::mt19937 random(static_cast<unsigned>(GetParam()));
  int taken = 0;
  for (int i = 0; i < kChanges; ++i) {
    const std::string bytes =
        changed(samples[i % samples.size()], samples[random() % samples.size()], random);
    ASSERT_NO_THROW(taken += target.check(bytes) ? 1 : 0) << printable(bytes);
  }
  EXPECT_GT(taken, 0);
  EXPECT_LT(taken, kChanges);
  for (const auto& file : list_folder(to_path(TESTS_DIR) / "fuzz/found", target.name))
    EXPECT_NO_THROW(target.check(read_file(file, 1'000'000, ErrorCode::input))) << file;
}

INSTANTIATE_TEST_SUITE_P(All, Parser, testing::Range<std::size_t>(0, fuzz::targets().size()),
                         [](const auto& each) {
                           return std::string(fuzz::targets()[each.param].name);
                         });

TEST(LibraryHeader, OfEachSystem) {
  const Names systems{"linux", "windows", "macos"};
  const fs::path origin = fs::temp_directory_path().root_path() / "lib";
  for (std::size_t i = 0; i < systems.size(); ++i) {
    const std::string bytes = fuzz::library_samples()[i];
    Source file(bytes);
    const auto header = os::binaries::read_any(file, {systems[i], "x86_64", origin});
    EXPECT_EQ(header.needed, std::vector<std::string>{"libneeded"});
    EXPECT_EQ(header.search_folders, std::vector{origin});
    EXPECT_THROW(os::binaries::read_any(file, {systems[i], "aarch64", origin}), Malformed);
    Source cut(std::string_view(bytes).substr(0, 500));
    EXPECT_THROW(os::binaries::read_any(cut, {systems[i], "x86_64", origin}), Malformed);
  }
}

}  // namespace
}  // namespace whereon::test
