#include "core/value_proto.hpp"

#include "core/tensor_proto.hpp"

namespace whereon {
namespace {

// Field 1 is a tensor; else field 2 is the kind, and each field 3 an item.
std::string encode_value(const Tensor& value) {
  std::string bytes;
  if (value.kind() == Tensor::Kind::tensor) {
    write_pb({"", value}, [&](std::string_view piece) { bytes += piece; });
    return protobuf::field(1, bytes);
  }
  for (const Tensor& item : value.items()) bytes += protobuf::field(3, encode_value(item));
  return protobuf::field(2, static_cast<int>(value.kind())) + bytes;
}

Tensor decode_value(protobuf::Reader reader) {
  auto kind = Tensor::Kind::none;
  std::vector<Tensor> items;
  while (reader.next()) {
    if (reader.field() == 1) return read_pb(reader.bytes()).tensor;
    if (reader.field() == 2) kind = static_cast<Tensor::Kind>(reader.integer());
    if (reader.field() == 3) items.push_back(decode_value(reader.message()));
  }
  if (kind == Tensor::Kind::map && items.size() == 2) return Tensor::map(items[0], items[1]);
  return kind == Tensor::Kind::sequence ? Tensor::sequence(std::move(items)) : Tensor();
}

}  // namespace

// Field 1 is a name, and the field 2 after it is its value.
std::string encode_values(const Tensors& values) {
  std::string bytes;
  for (const auto& [name, value] : values)
    bytes += protobuf::field(1, name) + protobuf::field(2, encode_value(value));
  return bytes;
}

Tensors decode_values(protobuf::Reader reader) {
  Tensors values;
  std::string name;
  while (reader.next()) {
    if (reader.field() == 1) name = reader.bytes();
    if (reader.field() == 2) values.add(name, decode_value(reader.message()));
  }
  return values;
}

}  // namespace whereon
