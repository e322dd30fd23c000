// The field numbers are those of onnx.proto.
#include "core/tensor_proto.hpp"

#include "core/protobuf.hpp"
#include "core/text.hpp"

namespace whereon {
namespace {

struct Fields {
  std::string name;
  Shape shape;
  DType dtype = DType::undefined;
  std::string raw;
  std::vector<std::int64_t> integers;
  std::vector<std::string> strings;
};

Fields read_fields(protobuf::Reader reader) {
  Fields fields;
  while (reader.next()) {
    // clang-format off
    switch (reader.field()) {
      case 1: reader.append_integers(fields.shape); break;
      case 2: fields.dtype = static_cast<DType>(reader.integer()); break;
      case 4: case 9: case 10: reader.append_fixed(fields.raw); break;
      case 5: case 7: case 11: reader.append_integers(fields.integers); break;
      case 6: fields.strings.push_back(reader.text()); break;
      case 8: fields.name = reader.text(); break;
      case 13: throw Malformed("its data is in another file");
      default: break;
    }
    // clang-format on
  }
  if (fields.dtype == DType::undefined) throw Malformed("it has no element type");
  return fields;
}

Tensor to_tensor(Fields& fields) {
  if (fields.dtype == DType::string) return {std::move(fields.strings), fields.shape};
  // Each integer holds one element's bits, or a byte of packed elements.
  const auto width = static_cast<std::size_t>(std::clamp(bit_width(fields.dtype) / 8, 1, 8));
  for (const std::int64_t& value : fields.integers) {
    fields.raw.append(reinterpret_cast<const char*>(&value), width);
  }
  if (fields.dtype == DType::boolean)
    std::ranges::replace_if(fields.raw, [](char byte) { return byte != 0; }, char{1});
  if (fields.raw.size() < sizeof(std::string)) {  // a short string lies unaligned in itself
    return Tensor::borrow(fields.dtype, fields.shape, fields.raw.data(), fields.raw.size()).clone();
  }
  const auto owner = std::make_shared<std::string>(std::move(fields.raw));
  return Tensor::borrow(fields.dtype, fields.shape, owner->data(), owner->size(), owner);
}

}  // namespace

NamedTensor read_pb(std::string_view bytes) {
  Source source(bytes);
  try {
    Fields fields = read_fields(protobuf::Reader(source));
    return {fields.name, to_tensor(fields)};
  } catch (const Malformed& problem) {
    throw Error(ErrorCode::input, "it is not a readable ONNX tensor", {problem.what()});
  }
}

void write_pb(const NamedTensor& item, const Write& write) {
  using protobuf::field;
  for (const auto size : item.tensor.shape()) write(field(1, size));
  write(field(2, static_cast<int>(item.tensor.dtype())) + field(8, item.name));
  if (item.tensor.dtype() != DType::string) return write(field(9, raw_bytes(item.tensor)));
  for (const auto& text : item.tensor.values<std::string>()) write(field(6, text));
}

std::string encode_pb(const NamedTensor& item) {
  std::string bytes;
  write_pb(item, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

}  // namespace whereon
