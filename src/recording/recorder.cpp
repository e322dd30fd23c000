#include "recording/recorder.hpp"

#include <charconv>
#include <random>

#include "core/logging.hpp"
#include "core/text.hpp"
#include "os/lifetime.hpp"

namespace whereon::recording {
namespace {

constexpr std::size_t kMostCases = 64;
constexpr std::uint64_t kMostBytes = 512'000'000;
constexpr std::uint64_t kLargestRun = kMostBytes / 8;

void warn_of(const std::string& what, std::string_view why) {
  log_new_warnings({{Level::warning, "not_recorded", strf("{}: {}", what, one_line(why))}});
}

}  // namespace

std::unique_ptr<Recorder> Recorder::start(const fs::path& recording,
                                          const model::ModelFile& model) try {
  return std::make_unique<Recorder>(add_model(recording, model));
} catch (const std::runtime_error& error) {
  warn_of(strf("{} is not recorded in {}", model.label(), utf8(recording)), error.what());
  return nullptr;
}

Recorder::Recorder(fs::path folder) : folder_(std::move(folder)) { trim(); }

std::optional<std::uint64_t> Recorder::draw() const {
  // Forked workers must not all draw the same tickets.
  thread_local int seeded_at = -1;
  thread_local std::mt19937_64 tickets;  // NOLINT(bugprone-random-generator-seed): see below
  if (seeded_at != os::forks()) {
    std::random_device device;
    std::seed_seq seed{device(), device(), device()};
    tickets.seed(seed);
    seeded_at = os::forks();
  }
  const std::uint64_t ticket = tickets();
  return ticket < limit_.load(std::memory_order_relaxed) ? std::optional(ticket) : std::nullopt;
}

void Recorder::keep(std::uint64_t ticket, const Tensors* inputs) try {
  if (inputs == nullptr)
    return warn_of("some runs are not recorded", "a call such as an IO binding hides its inputs");
  if (inputs->empty()) return;
  std::uint64_t bytes = 0;
  for (const NamedTensor& input : *inputs) bytes += input.tensor.size_bytes();
  if (bytes > kLargestRun)
    return warn_of("some runs are not recorded", "their inputs exceed " + human_size(kLargestRun));
  write_case(folder_ / strf("{:016x}{}", ticket, kCaseExtension), *inputs);
  trim();
} catch (const std::exception& error) {
  limit_ = 0;
  warn_of("the recording has stopped", error.what());
}

void Recorder::trim() {
  std::size_t count = 0;
  std::uint64_t bytes = 0;
  for (const fs::path& file : case_files(folder_)) {
    const std::string name = utf8(file.stem());
    const auto stamp = os::stamp_of(file);
    std::uint64_t ticket = 0;
    if (!stamp || std::from_chars(name.data(), name.data() + name.size(), ticket, 16).ptr !=
                      name.data() + name.size())
      continue;
    bytes += stamp->size;
    if (++count <= kMostCases && bytes <= kMostBytes) continue;
    if (ticket < limit_) limit_ = ticket;
    std::error_code ignored;  // another worker may have been quicker
    fs::remove(file, ignored);
  }
}

}  // namespace whereon::recording
