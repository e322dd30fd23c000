// What users have stored must stay readable. The samples in tests/stored never change.
#include "core/json.hpp"
#include "core/text.hpp"
#include "support.hpp"

namespace whereon::test {
namespace {

std::string stored(const char* name) {
  return read_file(to_path(TESTS_DIR) / "stored" / name, 1'000'000, ErrorCode::config);
}

// Later versions may add fields.
void expect_all_of(const std::string& sample, const std::string& written) {
  const Json now = Json::parse(written).flatten();
  const Json then = Json::parse(sample).flatten();
  for (const auto& [key, value] : then.items()) {
    if (key != "/whereon_version" && key != "/schema") {
      EXPECT_EQ(now.value(key, Json("absent")), value) << key;
    }
  }
}

std::string newer(const char* name) {
  return replace_all(replace_all(stored(name), "schema = 1", "schema = 2"), "\"schema\": 1",
                     "\"schema\": 2");
}

TEST(Stored, OpensWhole) {
  expect_all_of(stored("settings-1.json"),
                Settings::from_json(stored("settings-1.json")).to_json());
  expect_all_of(stored("settings-1.json"),
                Settings::from_toml(stored("settings-1.toml")).to_json());
  expect_all_of(stored("host-1.json"), Host::from_json(stored("host-1.json")).to_json());
  expect_all_of(stored("report-1.json"), Report::from_json(stored("report-1.json")).to_json());
}

TEST(Stored, ANewerVersionIsRefused) {
  const char* way_out = "upgrade whereon";
  EXPECT_TRUE(
      fails(ErrorCode::config, way_out, [] { Settings::from_json(newer("settings-1.json")); }));
  EXPECT_TRUE(
      fails(ErrorCode::config, way_out, [] { Settings::from_toml(newer("settings-1.toml")); }));
  EXPECT_TRUE(fails(ErrorCode::config, way_out, [] { Host::from_json(newer("host-1.json")); }));
  EXPECT_TRUE(fails(ErrorCode::config, way_out, [] { Report::from_json(newer("report-1.json")); }));
  EXPECT_TRUE(fails(ErrorCode::mismatch, way_out, [] {
    Session::open(model_path("relu.onnx"), {.expect_fingerprint = "w3-0"});
  }));
}

}  // namespace
}  // namespace whereon::test
