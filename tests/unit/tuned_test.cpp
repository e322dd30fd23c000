#include <atomic>
#include <thread>

#include "support.hpp"
#include "tuned/store.hpp"

namespace whereon::test {
namespace {

class Forms : public testing::Test {
 protected:
  // The model as named stands in for a form of itself.
  tuned::Record form(const std::string& name) const {
    return {{.aim = "latency",
             .measured_on = "cpu",
             .form = TunedReport{name, original.digest(), {"cosine=0.9"}, 6, {{"y"}}},
             .model = Variant{Variant::Origin::derived}},
            original};
  }
  std::string opened() const {
    const auto used = Session::open(model_path("linear.onnx"), settings).report().model->tuned;
    return used ? used->form : "fp32";
  }

  const model::ModelFile original{model_path("linear.onnx")};
  const cache::Key key = tuned::key_of_form(original, Host::current());
  Scratch folder;
  Settings settings{
      .device = "cpu", .fallback = "lenient", .precision = "tuned", .cache_dir = folder.path};
};

TEST_F(Forms, AReaderGetsTheOldOneOrTheNewWhileTwoWritersReplaceIt) {
  for (const auto& tuned_dir : {std::optional<fs::path>(), std::optional(folder.path / "forms")}) {
    settings.tuned_dir = tuned_dir;
    const fs::path file = tuned::store(form("first"), key, settings);
    std::atomic<int> writing = 2;
    const auto write = [&](const std::string& name) {
      const model::ModelFile own = original;
      const tuned::Record record = form(name);
      for (int i = 0; i < 150; ++i) tuned::store(record, {key.kind, own, key.made_for}, settings);
      --writing;
    };
    std::thread one(write, "one");
    std::thread other(write, "other");
    int missed = 0;
    while (writing > 0) {
      // A lookup is over sooner than an open, and so meets more of the replacements.
      for (int i = 0; i < 20; ++i) EXPECT_NO_THROW(tuned::find(key, settings).value());
      try {
        missed += opened() == "fp32" ? 1 : 0;
      } catch (const model::ModelChanged&) {  // NOLINT(bugprone-empty-catch): three times running
      }
    }
    one.join();
    other.join();
    EXPECT_EQ(missed, 0);
    EXPECT_TRUE(contains(Names{"one", "other"}, opened()));
    EXPECT_EQ(list_folder(file.parent_path()).size(), 2);
  }
}

TEST_F(Forms, OneInACacheOpensUntilANewOneReplacesIt) {
  const fs::path sample = list_folder(fs::path(TESTS_DIR) / "stored/tuned-1").front();
  const fs::path model = fs::path(TESTS_DIR) / "stored/recording-1/43cbfa731f9c/model/model.onnx";
  const model::ModelFile file(model);
  const cache::Key its_key = tuned::key_of_form(file, Host::current());
  const cache::Store cache(settings);
  const auto scratch = cache.scratch();
  fs::copy(sample, scratch->path() / "files");
  const fs::path entry = cache.add(its_key, scratch->path() / "files", false).path;

  EXPECT_TRUE(clear_cache({}, settings).entries.empty());
  EXPECT_EQ(list_tuned(settings).entries.at(0).path, entry);
  EXPECT_EQ(Session::open(model, settings).report().model->tuned.value().form, "int8");

  tuned::store(tuned::find(its_key, settings).value(), its_key, settings);
  EXPECT_FALSE(is_present(entry));
  EXPECT_EQ(Session::open(model, settings).report().model->tuned.value().form, "int8");
}

}  // namespace
}  // namespace whereon::test
