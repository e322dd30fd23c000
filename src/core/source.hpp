#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// What the readers of binary formats share. All of those formats are little-endian.
namespace whereon {

class Malformed : public std::runtime_error {
 public:
  explicit Malformed(const std::string& what, std::optional<std::uint64_t> needed_size = {})
      : std::runtime_error(what), needed(needed_size) {}

  /// For data that ends too early: the least size that it should have.
  std::optional<std::uint64_t> needed;
};

/// Bytes in memory, or in a file that is read through a small window.
class Source {
 public:
  using ReadAt = std::function<void(std::uint64_t offset, std::span<std::byte> into)>;

  explicit Source(std::span<const std::byte> bytes) : size_(bytes.size()), window_(bytes) {}
  explicit Source(std::string_view bytes) : Source(std::as_bytes(std::span(bytes))) {}
  Source(std::uint64_t size, ReadAt read) : size_(size), read_(std::move(read)) {}

  std::uint64_t size() const { return size_; }

  /// Throws `Malformed` for a range past the end, as the others do.
  void require(std::uint64_t offset, std::uint64_t length) const;

  /// Valid until the next call.
  std::string_view view(std::uint64_t offset, std::uint64_t length);
  /// The same, cut short at the end.
  std::string_view view_up_to(std::uint64_t offset, std::uint64_t length);

  template <class Number>
  Number at(std::uint64_t offset) {
    Number number{};
    const std::string_view bytes = view(offset, sizeof number);
    std::memcpy(&number, bytes.data(), bytes.size());
    return number;
  }

 private:
  std::uint64_t size_;
  ReadAt read_;
  std::vector<std::byte> buffer_;
  std::span<const std::byte> window_;
  std::uint64_t window_start_ = 0;
};

}  // namespace whereon
