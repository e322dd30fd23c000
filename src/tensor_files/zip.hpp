#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/files.hpp"

// As much of the zip format as NumPy's archives need: any name, any size, stored or deflated.
namespace whereon::tensor_files::zip {

struct Member {
  std::string name;
  /// Unpacked, as the archive claims.
  std::uint64_t size = 0;
  std::uint32_t crc = 0;
  bool is_deflated = false;
  std::string_view packed{};
};

/// These throw `Malformed`.
std::vector<Member> members_of(std::string_view archive, std::size_t most);
std::string unpack(const Member& member);

class Writer {
 public:
  explicit Writer(const Write& write) : write_(write) {}

  /// `produce` is called twice, so that the content is never held in memory.
  void add(const std::string& name, const std::function<void(const Write&)>& produce);
  void finish() const;

 private:
  const Write& write_;
  std::string directory_;
  std::uint64_t count_ = 0;
  std::uint64_t written_ = 0;
};

}  // namespace whereon::tensor_files::zip
