#include "backends/openvino/library.hpp"

#include <atomic>

#include "os/lifetime.hpp"

namespace whereon::backends::openvino {
namespace {

std::string checked_build(const Binder& bind) {
  struct Version {
    const char* build;
    const char* description;
  } version{};
  int (*const get)(Version*) = bind("get_openvino_version");
  void (*const release)(Version*) = bind("version_free");
  if (get(&version) != 0) throw os::LibraryError("it does not tell its version");
  std::string build = Owned<Version>(&version, release)->build;
  // Older ones number the element types otherwise.
  if (parse_integer(split(build, '.').front()) >= 2026) return build;
  throw os::LibraryError(
      strf("it is OpenVINO {}, and whereon needs 2026 or newer", split(build, '-').front()));
}

// Each layer that an error passes through puts its place in OpenVINO's source in front.
std::string without_places(std::string_view words) {
  Names lines = split(words, '\n');
  std::erase_if(lines, [](std::string_view line) {
    return line.starts_with("Exception from ") && line.ends_with(':');
  });
  return one_line(join(lines, " "));
}

// OpenVINO has one last error for the whole process. Any call that fails replaces it, and freeing a
// core empties it.
class Call {
 public:
  Call() : number_(++begun), began_alone_(running++ == 0) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { --running; }

  bool is_alone() const { return began_alone_ && begun == number_; }

 private:
  static inline std::atomic<std::uint64_t> begun{0};
  static inline std::atomic<int> running{0};
  std::uint64_t number_;
  bool began_alone_;
};

std::string words_for(const Library& library, int status) {
  if (status == kBadArgument) return "OpenVINO refuses an argument";
  const std::unique_ptr<const char, void (*)(const char*)> error(library.last_error(),
                                                                 library.free_text);
  return error ? without_places(error.get()) : strf("OpenVINO fails with {}", status);
}

}  // namespace

Library::Library(const fs::path& file)
    : bind(file, "ov_", "OpenVINO's C library"), build(checked_build(bind)) {}

void Library::check(const std::function<int()>& attempt) const {
  const Call call;
  int status = attempt();
  if (status == 0) return;
  std::string words = words_for(*this, status);
  if (call.is_alone()) throw Refusal(words);
  // Whoever else fails now waits here, and so can replace the words only once. To wait for all
  // other calls instead would hold this one up for as long as they run.
  const std::scoped_lock lock(os::mutex_of_this_process());
  constexpr int kRepeats = 8;
  for (int i = 0, agreed = 0; i < kRepeats && agreed < 2; ++i) {
    if (status = attempt(); status == 0) return;
    const std::string earlier = std::exchange(words, words_for(*this, status));
    agreed = words == earlier ? agreed + 1 : 0;
  }
  throw Refusal(words);
}

void Library::free_core(Core* core) const {
  const Call call;
  const std::scoped_lock lock(os::mutex_of_this_process());
  core_free(core);
}

}  // namespace whereon::backends::openvino
