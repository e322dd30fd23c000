#pragma once

#include <string>
#include <vector>

#include "core/source.hpp"

// A bounded reader of FlatBuffers, which touches only what it is asked for. Throws `Malformed`.
namespace whereon::model::flatbuffers {

struct Buffer {
  Source& source;
  /// Parts may be shared, so a small file could unfold without end. Each is paid for from this.
  std::uint64_t budget = (16 * source.size()) + 4096;

  void spend(std::uint64_t bytes);
};

/// Its fields are named by their place in the schema. One that is absent is zero or empty, and so
/// are all of an absent table's.
class Table {
 public:
  static Table root(Buffer& buffer) { return {buffer, buffer.source.at<std::uint32_t>(0), 0}; }

  explicit operator bool() const { return position_ != 0; }

  template <class Number>
  Number number(int field) const {
    const std::uint64_t place = place_of(field);
    return place != 0 ? buffer_->source.at<Number>(place) : Number();
  }
  std::string text(int field) const { return text_at(target_of(field)); }
  Table table(int field) const { return {*buffer_, target_of(field), depth_ + 1}; }

  std::vector<Table> tables(int field) const;
  std::vector<std::string> texts(int field) const;
  std::vector<std::int64_t> integers(int field) const;
  /// Checks that a vector of bytes is all there, without reading it.
  void require_bytes(int field) const;

 private:
  Table(Buffer& buffer, std::uint64_t position, int depth);
  std::uint64_t place_of(int field) const;
  std::uint64_t follow(std::uint64_t place) const;
  std::uint64_t target_of(int field) const;
  std::string text_at(std::uint64_t position) const;
  std::vector<std::uint64_t> places_in(int field, std::uint64_t item_size) const;

  Buffer* buffer_;
  std::uint64_t position_;
  int depth_;
};

}  // namespace whereon::model::flatbuffers
