#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/source.hpp"

// A bounded reader of protobuf's wire format. It skips what it is not asked for, so a model's
// header can be read without touching its weights.
namespace whereon::protobuf {

/// Walks one message's fields. The accessors read the field that `next` stopped at.
class Reader {
 public:
  explicit Reader(Source& source) : source_(&source), end_(source.size()) {}

  bool next();
  std::uint64_t field() const { return field_; }

  std::int64_t integer() const;
  /// Valid until the source is read again.
  std::string_view bytes() const;
  std::string text() const;
  /// Of `bytes`, without reading them.
  std::uint64_t size() const { return value_; }
  Reader message() const;
  /// The field as it is encoded, with its number.
  std::string_view whole() const { return source_->view(start_, position_ - start_); }

  /// A repeated field of varints, packed or not.
  void append_integers(std::vector<std::int64_t>& values) const;
  /// The bytes of a repeated field of floats or doubles, packed or not.
  void append_fixed(std::string& data) const;

 private:
  enum Wire : std::uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

  std::uint64_t varint();
  void expect(Wire wire) const;

  Source* source_;
  std::uint64_t start_ = 0;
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
