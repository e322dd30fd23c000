#include "tools/children/message.hpp"

#include <cstring>

#include "core/case_proto.hpp"
#include "core/files.hpp"

namespace whereon::tools {

Json encode_path(const fs::path& path) {
  const std::string bytes = utf8(path);
  return std::vector<unsigned char>(bytes.begin(), bytes.end());
}

fs::path decode_path(const Json& encoded) {
  const auto bytes = encoded.get<std::vector<unsigned char>>();
  return to_path(std::string(bytes.begin(), bytes.end()));
}

Json encode_settings(Settings settings) {
  Json list = Json::array({settings.to_json()});
  for (const fs::path* path : settings.paths()) list.push_back(encode_path(*path));
  return list;
}

Settings decode_settings(const Json& encoded) {
  Settings settings = Settings::from_json(encoded.at(0).get<std::string>());
  std::size_t index = 0;
  for (fs::path* path : settings.paths()) *path = decode_path(encoded.at(++index));
  return settings;
}

// A message is a case, and its body is the first field: the name of the case's sequence.
std::string encode(const Message& message) {
  const std::string body = message.body.dump(-1, ' ', false, Json::error_handler_t::replace);
  std::string bytes = protobuf::field(1, body) + encode_case(message.tensors);
  const std::uint64_t length = bytes.size();
  return std::move(bytes.insert(0, reinterpret_cast<const char*>(&length), kLengthBytes));
}

std::uint64_t length_in(std::string_view start) {
  std::uint64_t length = 0;
  std::memcpy(&length, start.data(), kLengthBytes);
  return length;
}

Message decode(std::string_view bytes) {
  Source source(bytes);
  protobuf::Reader fields(source);
  fields.next();
  return {Json::parse(fields.bytes()), decode_case(fields)};
}

}  // namespace whereon::tools
