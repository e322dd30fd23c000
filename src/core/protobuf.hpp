#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// A bounded reader of protobuf's wire format. It skips what it is not asked for, so a model's
// header can be read without touching its weights.
namespace whereon::protobuf {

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
  Source(std::uint64_t size, ReadAt read) : size_(size), read_(std::move(read)) {}

  std::uint64_t size() const { return size_; }

  /// Valid until the next call. The range must lie within `size()`.
  std::span<const std::byte> view(std::uint64_t offset, std::size_t length);

 private:
  std::uint64_t size_;
  ReadAt read_;
  std::vector<std::byte> buffer_;
  std::span<const std::byte> window_;
  std::uint64_t window_start_ = 0;
};

/// Walks one message's fields. The accessors read the field that `next` stopped at.
class Reader {
 public:
  explicit Reader(Source& source) : source_(&source), end_(source.size()) {}

  bool next();
  std::uint64_t field() const { return field_; }

  std::int64_t integer() const;
  std::span<const std::byte> bytes() const;
  std::string text() const;
  Reader message() const;

  /// A repeated field of varints, packed or not.
  void append_integers(std::vector<std::int64_t>& values) const;
  /// The bytes of a repeated field of floats or doubles, packed or not.
  void append_fixed(std::string& data) const;

 private:
  enum Wire : std::uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

  std::uint64_t varint();
  void expect(Wire wire) const;

  Source* source_;
  std::uint64_t position_ = 0;
  std::uint64_t end_;
  int depth_ = 0;
  std::uint64_t field_ = 0;
  std::uint64_t wire_ = 0;
  std::uint64_t value_ = 0;  // a varint, or the length of what ends at position_
};

/// One field, encoded; a message is its fields one after another.
std::string field(std::uint64_t number, std::int64_t value);
std::string field(std::uint64_t number, std::string_view bytes);

}  // namespace whereon::protobuf
