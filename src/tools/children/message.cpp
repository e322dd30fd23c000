#include "tools/children/message.hpp"

#include <cstring>

#include "core/protobuf.hpp"
#include "tools/tensor_proto.hpp"

namespace whereon::tools {

// CBOR, because paths need not be UTF-8.
std::string encode(const Message& message) {
  std::string body;
  Json::to_cbor(message.body, body);
  std::string bytes = std::string(kLengthBytes, '\0') + protobuf::field(1, body);
  for (const auto& item : message.tensors) {
    std::string tensor;
    write_pb(item, [&](std::string_view piece) { tensor += piece; });
    bytes += protobuf::field(2, tensor);
  }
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
  protobuf::Source source(std::as_bytes(std::span(bytes)));
  for (protobuf::Reader reader(source); reader.next();) {
    const auto content = reader.bytes();
    const std::string_view text(reinterpret_cast<const char*>(content.data()), content.size());
    if (reader.field() == 1) {
      message.body = Json::from_cbor(text);
    } else {
      auto [name, tensor] = read_pb(text);
      message.tensors.add(std::move(name), std::move(tensor));
    }
  }
  return message;
}

}  // namespace whereon::tools
