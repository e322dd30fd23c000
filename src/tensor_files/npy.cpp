// NumPy's array format, versions 1 to 3.
#include <cstring>

#include <utf8.h>

#include "core/shape.hpp"
#include "core/text.hpp"
#include "tensor_files/formats.hpp"

namespace whereon::tensor_files {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kLongestHeader = 65535;

// As in "f4". The types that NumPy has are the first of ONNX's, and start with NumPy's letter.
std::string code_of(DType dtype) {
  if (dtype > DType::complex128 || bit_width(dtype) == 0) return "";
  return strf("{}{}", to_string(dtype).front(), bit_width(dtype) / 8);
}

[[noreturn]] void fail(const std::string& message, std::vector<std::string> hints = {}) {
  throw Error(ErrorCode::input, message, {}, std::move(hints));
}

struct Header {
  DType dtype = DType::undefined;
  char kind = 0;
  std::size_t item_size = 0;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
};

// What follows `'key':` in the header's Python dictionary.
std::string_view value_of(std::string_view header, std::string_view key) {
  const auto at = header.find(key);
  const auto colon = at == std::string_view::npos ? at : header.find(':', at);
  if (colon == std::string_view::npos) fail(strf("its NumPy header has no {}", key));
  return trim(header.substr(colon + 1));
}

void read_type(Header& header, std::string_view descr) {
  if (descr.size() < 2 || (descr.front() != '\'' && descr.front() != '"')) {
    fail("it holds a structured array", {"save each field as a separate array"});
  }
  descr = descr.substr(1, descr.find(descr.front(), 1) - 1);
  header.big_endian = descr.starts_with('>');
  if (descr.find_first_of("<>|=") == 0) descr.remove_prefix(1);
  header.kind = descr.empty() ? '?' : descr.front();
  if (header.kind == 'O') {
    fail("it holds pickled Python objects, which are not read",
         {"save text as array.astype(str), and numbers with a numeric dtype"});
  }
  for (int number = 1; number <= static_cast<int>(DType::complex128); ++number) {
    if (code_of(static_cast<DType>(number)) == descr) header.dtype = static_cast<DType>(number);
  }
  const auto width = descr.empty() ? std::nullopt : parse_integer(descr.substr(1));
  const bool is_text = header.kind == 'U' || header.kind == 'S';
  if (!width || *width < 1 || *width > (1 << 30) ||
      (header.dtype == DType::undefined && !is_text)) {
    fail(strf("NumPy's type {} is not an ONNX type", quote(descr)));
  }
  if (is_text) header.dtype = DType::string;
  header.item_size = static_cast<std::size_t>(*width) * (header.kind == 'U' ? 4 : 1);
}

Header read_header(std::string_view text) {
  Header header;
  read_type(header, value_of(text, "descr"));
  const auto order = value_of(text, "fortran_order");
  header.fortran_order = order.starts_with("True");
  if (!header.fortran_order && !order.starts_with("False"))
    fail("its NumPy header has a bad order");
  const auto tuple = value_of(text, "shape");
  if (!tuple.starts_with('(') || !mentions(tuple, ")")) fail("its NumPy header has a bad shape");
  for (auto piece : split(tuple.substr(1, tuple.find(')') - 1), ',')) {
    piece = trim(piece);
    if (piece.ends_with('L')) piece.remove_suffix(1);  // Python 2
    if (!piece.empty()) header.shape.push_back(parse_integer(piece).value_or(-1));
  }
  return header;
}

void swap_bytes(std::span<char> data, const Header& header) {
  const std::size_t unit = header.kind == 'U'   ? 4
                           : header.kind == 'S' ? 1
                           : header.kind == 'c' ? header.item_size / 2
                                                : header.item_size;
  for (std::size_t at = 0; at < data.size(); at += unit)
    std::ranges::reverse(data.subspan(at, unit));
}

void to_row_major(std::span<char> data, const Header& header) {
  const std::string columns(data.begin(), data.end());
  const Shape& shape = header.shape;
  std::vector<std::size_t> strides{header.item_size};
  for (const auto size : shape) strides.push_back(strides.back() * static_cast<std::size_t>(size));
  Shape index(shape.size());
  std::size_t from = 0;
  for (std::size_t to = 0; to < data.size(); to += header.item_size) {
    std::memcpy(&data[to], &columns[from], header.item_size);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      from += strides[axis];
      if (++index[axis] < shape[axis]) break;
      from -= strides[axis + 1];
      index[axis] = 0;
    }
  }
}

Tensor read_strings(std::string_view data, const Header& header) {
  Tensor tensor(DType::string, header.shape);
  for (std::string& text : tensor.mutable_values<std::string>()) {
    if (header.kind == 'S') text = data.substr(0, header.item_size);
    for (std::size_t at = 0; header.kind == 'U' && at < header.item_size; at += 4) {
      char32_t c = 0;
      std::memcpy(&c, &data[at], 4);
      try {
        utf8::append(c, std::back_inserter(text));
      } catch (const utf8::invalid_code_point&) {
        fail(strf("a string has the invalid character U+{:X}", std::uint32_t{c}));
      }
    }
    text.erase(text.find_last_not_of('\0') + 1);  // the padding
    data.remove_prefix(header.item_size);
  }
  return tensor;
}

void write_header(std::string_view descr, const Shape& shape, const Write& write) {
  std::string header = strf("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", descr,
                            join(shape), shape.size() == 1 ? "," : "");
  constexpr std::size_t kPrefix = 10;  // the magic, the version and this length
  header.append(63 - ((kPrefix + header.size()) % 64), ' ').append("\n");
  write(kMagic);
  write(std::string{1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)});
  write(header);
}

void write_strings(const Tensor& tensor, const Write& write) {
  std::vector<std::u32string> texts;
  std::size_t width = 1;
  for (const std::string& bytes : tensor.values<std::string>()) {
    if (!is_utf8(bytes))
      throw Error(ErrorCode::output, "a string is not UTF-8", {}, {"write a .pb file"});
    const std::u32string& text = texts.emplace_back(utf8::utf8to32(bytes));
    if (text.ends_with(U'\0'))
      throw Error(ErrorCode::output, "NumPy would drop the NUL at a string's end", {},
                  {"write a .json or .pb file"});
    width = std::max(width, text.size());
  }
  write_header(strf("<U{}", width), tensor.shape(), write);
  for (auto text : texts) {
    text.resize(width);
    write({reinterpret_cast<const char*>(text.data()), width * 4});
  }
}

}  // namespace

Tensor read_npy(std::string bytes) {
  if (!bytes.starts_with(kMagic) || bytes.size() < 12) fail("it is not a complete NumPy array");
  const int version = static_cast<unsigned char>(bytes[kMagic.size()]);
  if (version < 1 || version > 3) fail(strf("NumPy's format version {} is unknown", version));
  const std::size_t length_size = version == 1 ? 2 : 4;
  std::size_t length = 0;
  std::memcpy(&length, &bytes[8], length_size);
  if (length > kLongestHeader)
    fail(strf("its header exceeds the limit of {} bytes", kLongestHeader));
  const std::size_t start = 8 + length_size + length;
  if (start > bytes.size()) fail("its header is truncated");
  const Header header = read_header(std::string_view(bytes).substr(8 + length_size, length));

  if (header.shape.size() > kMostDimensions)
    fail(strf("its {} dimensions exceed the limit of {}", header.shape.size(), kMostDimensions));
  const auto count = element_count(header.shape);
  if (!count) fail(strf("{} is not a valid shape", shape_text(header.shape)));
  if (*count > (bytes.size() - start) / header.item_size) {
    fail(strf("it is truncated: {} bytes are too few for the shape {}", bytes.size() - start,
              shape_text(header.shape)));
  }
  if (const auto rest = std::string_view(bytes).substr(start + (*count * header.item_size));
      !rest.empty()) {
    if (rest.starts_with(kMagic))
      fail("it holds several arrays", {"save them by name with numpy.savez"});
    fail(strf("it has {} more than the shape {} needs", count_of(rest.size(), "byte"),
              shape_text(header.shape)));
  }
  const auto owner = std::make_shared<std::string>(std::move(bytes));
  const auto data = std::span(*owner).subspan(start, *count * header.item_size);
  if (header.big_endian) swap_bytes(data, header);
  if (header.fortran_order) to_row_major(data, header);
  if (header.dtype == DType::boolean)  // to NumPy any other byte is true too
    std::ranges::replace_if(data, [](char byte) { return byte != 0; }, char{1});
  if (header.dtype == DType::string) return read_strings({data.data(), data.size()}, header);
  const Tensor tensor = Tensor::borrow(header.dtype, header.shape, data.data(), data.size(), owner);
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(data.data()) % 16 == 0;
  return is_aligned ? tensor : tensor.clone();  // NumPy aligns the data; other writers may not
}

bool npy_can_hold(DType dtype) { return dtype == DType::string || !code_of(dtype).empty(); }

void write_npy(const Tensor& tensor, const Write& write) {
  if (tensor.dtype() == DType::string) return write_strings(tensor, write);
  if (!npy_can_hold(tensor.dtype()))
    throw Error(ErrorCode::output, strf("NumPy has no type for {}", tensor.describe()));
  write_header(strf("{}{}", bit_width(tensor.dtype()) == 8 ? '|' : '<', code_of(tensor.dtype())),
               tensor.shape(), write);
  write(raw_bytes(tensor));
}

}  // namespace whereon::tensor_files
