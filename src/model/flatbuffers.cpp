#include "model/flatbuffers.hpp"

#include "core/text.hpp"

namespace whereon::model::flatbuffers {

void Buffer::spend(std::uint64_t bytes) {
  if (bytes > budget) throw Malformed("it has too many internal references");
  budget -= bytes;
}

Table::Table(Buffer& buffer, std::uint64_t position, int depth)
    : buffer_(&buffer), position_(position), depth_(depth) {
  constexpr int kDeepest = 128;  // ONNX Runtime's own limit
  if (depth > kDeepest)
    throw Malformed(strf("it is nested deeper than the limit of {} levels", kDeepest));
  if (position != 0) buffer.spend(16);
}

std::uint64_t Table::place_of(int field) const {
  if (position_ == 0) return 0;
  Source& source = buffer_->source;
  const auto layout = static_cast<std::int64_t>(position_) - source.at<std::int32_t>(position_);
  if (layout < 0) throw Malformed(strf("the table at byte {} has an invalid layout", position_));
  const int slot = 4 + (2 * field);
  if (slot >= source.at<std::uint16_t>(layout)) return 0;
  const auto offset = source.at<std::uint16_t>(layout + slot);
  return offset != 0 ? position_ + offset : 0;
}

std::uint64_t Table::follow(std::uint64_t place) const {
  return place != 0 ? place + buffer_->source.at<std::uint32_t>(place) : 0;
}

std::uint64_t Table::target_of(int field) const { return follow(place_of(field)); }

std::string Table::text_at(std::uint64_t position) const {
  if (position == 0) return {};
  const auto length = buffer_->source.at<std::uint32_t>(position);
  buffer_->source.require(position + 4, length);
  buffer_->spend(length);
  return std::string(buffer_->source.view(position + 4, length));
}

std::vector<std::uint64_t> Table::places_in(int field, std::uint64_t item_size) const {
  const std::uint64_t start = target_of(field);
  const std::uint64_t count = start != 0 ? buffer_->source.at<std::uint32_t>(start) : 0;
  buffer_->source.require(start + 4, count * item_size);
  buffer_->spend(count * 16);
  std::vector<std::uint64_t> places(count);
  for (std::uint64_t i = 0; i < count; ++i) places[i] = start + 4 + (i * item_size);
  return places;
}

std::vector<Table> Table::tables(int field) const {
  std::vector<Table> items;
  for (const auto place : places_in(field, 4))
    items.push_back({*buffer_, follow(place), depth_ + 1});
  return items;
}

std::vector<std::string> Table::texts(int field) const {
  std::vector<std::string> items;
  for (const auto place : places_in(field, 4)) items.push_back(text_at(follow(place)));
  return items;
}

std::vector<std::int64_t> Table::integers(int field) const {
  std::vector<std::int64_t> items;
  for (const auto place : places_in(field, 8))
    items.push_back(buffer_->source.at<std::int64_t>(place));
  return items;
}

void Table::require_bytes(int field) const {
  if (const std::uint64_t start = target_of(field); start != 0)
    buffer_->source.require(start + 4, buffer_->source.at<std::uint32_t>(start));
}

}  // namespace whereon::model::flatbuffers
