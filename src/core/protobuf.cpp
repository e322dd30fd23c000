#include "core/protobuf.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace whereon::protobuf {
namespace {

constexpr int kDeepestNesting = 100;  // protobuf's own limit
constexpr std::uint64_t kLongestText = std::uint64_t{256} << 20;

std::string to_varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

}  // namespace

std::uint64_t Reader::varint() {
  std::uint64_t value = 0;
  int shift = 0;
  for (const unsigned char byte :
       source_->view(position_, std::min<std::uint64_t>(10, end_ - position_))) {
    ++position_;
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
    shift += 7;
  }
  if (depth_ == 0 && position_ == end_) throw Malformed("it ends inside a number", end_ + 1);
  throw Malformed(strf("invalid number at byte {}", position_));
}

bool Reader::next() {
  if (position_ == end_) return false;
  start_ = position_;
  const std::uint64_t tag = varint();
  field_ = tag >> 3;
  wire_ = tag & 7;
  const bool known = wire_ == kVarint || wire_ == kBytes || wire_ == kFixed32 || wire_ == kFixed64;
  if (field_ == 0 || !known || tag > UINT32_MAX)
    throw Malformed(strf("no field starts at byte {}", start_));

  value_ = wire_ == kFixed32 ? 4 : wire_ == kFixed64 ? 8 : varint();
  if (wire_ == kVarint) return true;
  if (value_ > end_ - position_) {
    const std::string what = strf("the field at byte {} runs past its end", start_);
    throw depth_ == 0 ? Malformed(what, std::max(value_, position_ + value_)) : Malformed(what);
  }
  position_ += value_;
  return true;
}

void Reader::expect(Wire wire) const {
  if (wire_ != wire) throw Malformed(strf("the field before byte {} has a wrong type", position_));
}

std::int64_t Reader::integer() const {
  expect(kVarint);
  return static_cast<std::int64_t>(value_);
}

std::string_view Reader::bytes() const {
  expect(kBytes);
  return source_->view(position_ - value_, value_);
}

std::string Reader::text() const {
  expect(kBytes);
  if (value_ > kLongestText) {
    throw Malformed(strf("a string is longer than the limit of {}", human_size(kLongestText)));
  }
  return std::string(bytes());
}

Reader Reader::message() const {
  expect(kBytes);
  if (depth_ == kDeepestNesting) {
    throw Malformed(strf("it is nested deeper than the limit of {} levels", kDeepestNesting));
  }
  Reader inner(*source_);
  inner.position_ = position_ - value_;
  inner.end_ = position_;
  inner.depth_ = depth_ + 1;
  return inner;
}

void Reader::append_integers(std::vector<std::int64_t>& values) const {
  if (wire_ == kVarint) return values.push_back(integer());
  for (Reader packed = message(); packed.position_ < packed.end_;) {
    values.push_back(static_cast<std::int64_t>(packed.varint()));
  }
}

void Reader::append_fixed(std::string& data) const {
  if (wire_ == kVarint) expect(kBytes);
  data += source_->view(position_ - value_, value_);
}

std::string field(std::uint64_t number, std::int64_t value) {
  return to_varint(number << 3) + to_varint(static_cast<std::uint64_t>(value));
}

std::string field(std::uint64_t number, std::string_view bytes) {
  return (to_varint((number << 3) | 2) + to_varint(bytes.size())).append(bytes);
}

}  // namespace whereon::protobuf
