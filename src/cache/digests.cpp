#include "cache/digests.hpp"

#include <thread>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "os/folder.hpp"
#include "os/output.hpp"

namespace whereon::cache {
namespace {

constexpr std::uint64_t kBlocksSampled = 16;
constexpr std::uint64_t kBlockSize = 1024;
constexpr std::size_t kMostRemembered = 2000;
constexpr std::chrono::milliseconds kLongestWait(50);

void add_sample(Hasher& hasher, Source bytes) {
  const std::uint64_t size = bytes.size();
  const std::uint64_t block = std::min(size, kBlockSize);
  hasher.add(std::as_bytes(std::span(&size, 1)));
  for (std::uint64_t i = 0; i < kBlocksSampled; ++i)
    hasher.add(
        std::as_bytes(std::span(bytes.view((size - block) * i / (kBlocksSampled - 1), block))));
}

std::vector<os::FileStamp> stamps_of(const std::vector<fs::path>& files) {
  std::vector<os::FileStamp> stamps;
  for (const auto& file : files) stamps.push_back(os::stamp_of(file).value_or(os::FileStamp()));
  return stamps;
}

// The sample is there for images whose files all have one time, and may have one number.
std::string memo_name(const std::vector<fs::path>& files,
                      const std::vector<os::FileStamp>& stamps) {
  std::string text = sample_of(files);
  for (const auto& stamp : stamps) text += " " + join(stamp.identity, " ");
  return hash_hex(text);
}

std::string memo_text(const std::string& name, std::string_view digest) {
  return strf("{} {}", digest, hash_hex(strf("{}{}", name, digest)));
}

}  // namespace

std::string sample_of(const std::vector<fs::path>& files) {
  Hasher hasher;
  for (const auto& path : files) add_sample(hasher, os::File(path).source());
  return hasher.hex();
}

std::string sample_of(const model::ModelFile& model) {
  if (model.info().path) return sample_of(model.files());
  Hasher hasher;
  add_sample(hasher, Source(model.bytes()));
  return hasher.hex();
}

std::string Digests::of(const std::vector<fs::path>& files,
                        const std::function<std::string()>& compute, bool with_patience) const {
  if (!std::ranges::all_of(files, os::stamps_every_write)) return compute();
  const auto stamps = stamps_of(files);
  const std::string name = memo_name(files, stamps);
  std::error_code ignored;
  if (rehashes_) fs::remove(folder_ / name, ignored);  // it may be wrong, for other sessions too
  if (rehashes_) return compute();
  if (const auto memo = read_system_file(folder_ / name)) {
    const std::string digest = memo->substr(0, memo->find(' '));
    if (*memo == memo_text(name, digest)) return digest;
  }

  std::chrono::nanoseconds wait(0);
  for (const auto& stamp : stamps) wait = std::max(wait, os::time_until_distinct(stamp));
  const bool can_remember = wait.count() == 0 || (with_patience && wait <= kLongestWait);
  if (can_remember) {
    std::this_thread::sleep_for(wait);
    for (const auto& file : files) os::stamp_next_write(file);
  }
  std::string digest = compute();
  if (!can_remember || stamps_of(files) != stamps) return digest;
  try {
    os::make_private_folder(folder_);
    os::write_file(folder_ / name, memo_text(name, digest));
  } catch (const std::runtime_error&) {
    return digest;  // a cache that cannot be written is only slower
  }
  return digest;
}

void Digests::trim() const {
  std::error_code ignored;
  std::multimap<fs::file_time_type, fs::path, std::greater<>> by_age;
  for (const auto& memo : list_folder(folder_))
    by_age.emplace(fs::last_write_time(memo, ignored), memo);
  std::size_t kept = 0;
  for (const auto& [time, memo] : by_age) {
    if (++kept > kMostRemembered) fs::remove(memo, ignored);
  }
}

}  // namespace whereon::cache
