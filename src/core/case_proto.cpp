#include "core/case_proto.hpp"

#include "core/tensor_proto.hpp"

namespace whereon {
namespace {

// The first three are SequenceProto's. A composite has a name and a kind, and its items as values.
enum CaseField : std::uint8_t {
  kValueName = 1,
  kElementType = 2,
  kPlainValue = 3,
  kCompositeValue = 16,
  kCompositeKind = 17,
};

std::string encode_value(const NamedTensor& value) {
  using protobuf::field;
  if (value.tensor.kind() == Tensor::Kind::tensor) return field(kPlainValue, encode_pb(value));
  std::string bytes =
      field(kValueName, value.name) + field(kCompositeKind, static_cast<int>(value.tensor.kind()));
  for (const Tensor& item : value.tensor.items()) bytes += encode_value({"", item});
  return field(kCompositeValue, bytes);
}

bool is_at_value(const protobuf::Reader& reader) {
  return reader.field() == kPlainValue || reader.field() == kCompositeValue;
}

NamedTensor decode_value(const protobuf::Reader& value) {
  if (value.field() == kPlainValue) return read_pb(value.bytes());
  std::string name;
  auto kind = Tensor::Kind::none;
  std::vector<Tensor> items;
  for (protobuf::Reader reader = value.message(); reader.next();) {
    if (reader.field() == kValueName) name = reader.text();
    if (reader.field() == kCompositeKind) kind = static_cast<Tensor::Kind>(reader.integer());
    if (is_at_value(reader)) items.push_back(decode_value(reader).tensor);
  }
  return {name, composite_of(kind, std::move(items))};
}

}  // namespace

std::string encode_case(const Tensors& values) {
  constexpr int kOfTensors = 1;
  std::string bytes = protobuf::field(kElementType, kOfTensors);
  for (const NamedTensor& value : values) bytes += encode_value(value);
  return bytes;
}

Tensors decode_case(protobuf::Reader reader) {
  Tensors values;
  while (reader.next()) {
    if (!is_at_value(reader)) continue;
    auto [name, value] = decode_value(reader);
    values.add(name, std::move(value));
  }
  return values;
}

Tensor composite_of(Tensor::Kind kind, std::vector<Tensor> items) {
  if (kind == Tensor::Kind::map && items.size() == 2) return Tensor::map(items[0], items[1]);
  return kind == Tensor::Kind::sequence ? Tensor::sequence(std::move(items)) : Tensor();
}

}  // namespace whereon
