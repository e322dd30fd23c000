#include "os/output.hpp"

#include <cerrno>
#include <fstream>
#include <random>
#include <system_error>

#include "core/format.hpp"

namespace whereon::os {
namespace {

using Produce = std::function<void(const Write&)>;

void write_to_device(const fs::path& path, const Produce& produce) {
  std::ofstream stream(path, std::ios::binary);
  const auto check = [&] {
    if (!stream) throw std::system_error(errno, std::generic_category());
  };
  check();
  produce([&](std::string_view bytes) {
    stream.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
    check();
  });
  stream.close();
  check();
}

void replace(const fs::path& path, const Produce& produce) {
  constexpr std::size_t kBuffer = 65536;
  std::error_code error;
  fs::path target = fs::canonical(path, error);  // keep a symbolic link, replace what it names
  if (error) target = fs::absolute(path);
  NewFile file(target, target.parent_path() / strf(".whereon-{:08x}.tmp", std::random_device()()));
  std::string pending;
  produce([&](std::string_view bytes) {
    if (pending.size() + bytes.size() <= kBuffer) {
      pending += bytes;
      return;
    }
    file.write(pending);
    pending.clear();
    file.write(bytes);
  });
  file.write(pending);
  file.commit();
}

}  // namespace

NewFile::~NewFile() {
  std::error_code ignored;
  handle_ = Handle();
  if (has_name_) fs::remove(temporary_, ignored);
}

void NewFile::write(std::string_view bytes) const {
  if (!write_all(handle_.get(), bytes)) throw_last_error();
}

void write_file(const fs::path& path, const Produce& produce) {
  const std::string failure = strf("cannot write {}", utf8(path));
  if (is_folder(path)) throw Error(ErrorCode::output, failure, {"it is a folder"});
  try {
    is_present(path) && !is_file(path) ? write_to_device(path, produce) : replace(path, produce);
  } catch (const std::system_error& error) {
    std::vector<std::string> hints;
    if (path.has_parent_path() && !is_present(path.parent_path()))
      hints.push_back(strf("create the folder {} first", utf8(path.parent_path())));
    throw Error(ErrorCode::output, failure, {error.code().message()}, hints);
  }
}

void write_file(const fs::path& path, std::string_view bytes) {
  write_file(path, [&](const Write& write) { write(bytes); });
}

}  // namespace whereon::os
