#include "tools/children/message.hpp"

#include <cstring>

#include "core/files.hpp"
#include "core/value_proto.hpp"

namespace whereon::tools {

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

// CBOR, because paths need not be UTF-8.
std::string encode(const Message& message) {
  std::string body;
  Json::to_cbor(message.body, body);
  std::string bytes = std::string(kLengthBytes, '\0') + protobuf::field(1, body);
  bytes += protobuf::field(2, encode_values(message.tensors));
  const std::uint64_t length = bytes.size() - kLengthBytes;
  std::memcpy(bytes.data(), &length, kLengthBytes);
  return bytes;
}

std::uint64_t length_in(std::string_view start) {
  std::uint64_t length = 0;
  std::memcpy(&length, start.data(), kLengthBytes);
  return length;
}

Message decode(std::string_view bytes) {
  Message message;
  Source source(bytes);
  for (protobuf::Reader reader(source); reader.next();) {
    if (reader.field() == 1) message.body = Json::from_cbor(reader.bytes());
    if (reader.field() == 2) message.tensors = decode_values(reader.message());
  }
  return message;
}

}  // namespace whereon::tools
