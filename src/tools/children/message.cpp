#include "tools/children/message.hpp"

#include <cstring>

#include "core/case_proto.hpp"
#include "core/files.hpp"

namespace whereon::tools {
namespace {

std::string after_its_length(std::string bytes) {
  const std::uint64_t length = bytes.size();
  return std::move(bytes.insert(0, reinterpret_cast<const char*>(&length), kLengthBytes));
}

}  // namespace

// The paths go beside the JSON too, which would replace what is not UTF-8 in them.
Json encode_settings(Settings settings) {
  Json list = Json::array({settings.to_json()});
  for (const fs::path* path : settings.paths()) list.push_back(utf8(*path));
  return list;
}

Settings decode_settings(const Json& encoded) {
  Settings settings = Settings::from_json(encoded.at(0).get<std::string>());
  std::size_t index = 0;
  for (fs::path* path : settings.paths()) *path = encoded.at(++index).get<fs::path>();
  return settings;
}

// CBOR, because paths need not be UTF-8. The tensors follow it, since its reader takes a byte at a
// time, and is ten times slower than a copy.
std::string encode(const Message& message) {
  std::string body;
  Json::to_cbor(message.body, body);
  return after_its_length(after_its_length(body) + encode_case(message.tensors));
}

std::uint64_t length_in(std::string_view start) {
  std::uint64_t length = 0;
  std::memcpy(&length, start.data(), kLengthBytes);
  return length;
}

Message decode(std::string_view bytes) {
  const std::string_view body = bytes.substr(kLengthBytes, length_in(bytes));
  Source tensors(bytes.substr(kLengthBytes + body.size()));
  return {Json::from_cbor(body), decode_case(protobuf::Reader(tensors))};
}

}  // namespace whereon::tools
