#include "model/header.hpp"

#include <array>

#include "core/text.hpp"

namespace whereon::model {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::size_t offset;
  std::string_view magic;
  Identity identity;
};

constexpr auto kExport = "export the model to ONNX, or download its ONNX version"sv;
constexpr auto kUnpack = "unpack it, and give the .onnx file inside"sv;
constexpr auto kDownload =
    "download the file itself rather than its page; on huggingface.co, use /resolve/ for /blob/"sv;
constexpr auto kRightFile = "give the .onnx file, or its folder"sv;

constexpr auto kSignatures = std::to_array<Signature>({
    {0, "version https://git-lfs", {"a Git LFS pointer", "fetch the real file: git lfs pull"}},
    {0, "/annex/objects/", {"a git-annex pointer", "fetch the real file: git annex get"}},
    {0, "../", {"a symbolic link that was copied as text", "copy it again, following links"}},
    {0, "GGUF", {"a GGUF model", kExport}},
    {4, "TFL3", {"a TensorFlow Lite model", kExport}},
    {8, "{\"", {"a safetensors file", kExport}},
    {0, "\x89HDF", {"an HDF5 (Keras) file", kExport}},
    {0, "\x93NUMPY", {"a NumPy array", kRightFile}},
    {0, "\x80\x02", {"a Python pickle, such as a PyTorch checkpoint", kExport}},
    {0, "\x80\x03", {"a Python pickle", kExport}},
    {0, "\x80\x04", {"a Python pickle", kExport}},
    {0, "\x80\x05", {"a Python pickle", kExport}},
    {0, "PK\x03\x04", {"a zip archive", kUnpack}},
    {0, "\x1f\x8b", {"a gzip archive", kUnpack}},
    {0, "7z\xbc\xaf", {"a 7z archive", kUnpack}},
    {0, "BZh", {"a bzip2 archive", kUnpack}},
    {0,
     "\xfd"
     "7zXZ",
     {"an xz archive", kUnpack}},
    {0, "\x28\xb5\x2f\xfd", {"a zstd archive", kUnpack}},
    {257, "ustar", {"a tar archive", kUnpack}},
    {0,
     "\x7f"
     "ELF",
     {"a program or shared library", kRightFile}},
    {0, "\x89PNG", {"a PNG image", kRightFile}},
    {0, "\xff\xd8\xff", {"a JPEG image", kRightFile}},
    {0, "\0\0\0\0\0\0\0\0"sv, {"filled with zeros", "the download may have failed; try it again"}},
});

bool is_text(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](char c) {
    return static_cast<unsigned char>(c) >= 0x20 || c == '\n' || c == '\r' || c == '\t';
  });
}

}  // namespace

std::optional<Identity> identify(std::string_view start) {
  if (start.empty()) return Identity{"empty", "download or export it again"};
  if (start.starts_with("PK") && mentions(start, "data.pkl")) {
    return Identity{"a PyTorch checkpoint (a zip archive)", kExport};
  }
  const std::string decoded = decode_text(std::string(start));
  const bool text = is_text(decoded);
  if (const std::string head = lower(trim(decoded)); text) {
    if (head.starts_with("<!doctype html") || head.starts_with("<html")) {
      return Identity{"an HTML page", kDownload};
    }
    if (head.starts_with('<')) return Identity{"an XML file", kRightFile};
    if (head.starts_with('{') || head.starts_with('[')) return Identity{"a JSON file", kRightFile};
  }
  for (const auto& [offset, magic, identity] : kSignatures) {
    if (offset < start.size() && start.substr(offset).starts_with(magic)) return identity;
  }
  return text ? std::optional(Identity{"a text file", kRightFile}) : std::nullopt;
}

}  // namespace whereon::model
