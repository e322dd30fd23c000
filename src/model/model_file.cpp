#include "model/model_file.hpp"

#include <system_error>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "model/identify.hpp"

namespace whereon::model {
namespace {

Error cannot_read(const std::string& label, const std::system_error& error) {
  const bool is_stream = error.code() == std::errc::invalid_seek;
  return {ErrorCode::model,
          strf("cannot read the model {}", label),
          {is_stream ? "it is a pipe or a device, not a file" : error.code().message()}};
}

[[noreturn]] void reject(const std::string& label, protobuf::Source& source, bool starts_like_model,
                         const protobuf::Malformed& problem) {
  const auto head = source.view(0, std::min<std::uint64_t>(source.size(), 512));
  const std::string_view start(reinterpret_cast<const char*>(head.data()), head.size());
  if (const auto identity = starts_like_model ? std::nullopt : identify(start)) {
    throw Error(ErrorCode::model, strf("{} is not an ONNX model: it is {}", label, identity->what),
                {}, {std::string(identity->hint)});
  }
  if (starts_like_model && problem.needed) {
    throw Error(ErrorCode::model, strf("{} is cut off", label),
                {strf("it has {} bytes of at least {}", source.size(), *problem.needed)},
                {"it was truncated; download or export it again"});
  }
  throw Error(ErrorCode::model, strf("{} is not an ONNX model, or is damaged", label),
              {problem.what()}, {"check that it is the .onnx file, or download it again"});
}

}  // namespace

void hash_file(const fs::path& path, Hasher& hasher) {
  const os::File file(path);
  const std::uint64_t size = file.stamp().size;
  std::vector<std::byte> buffer(std::min<std::uint64_t>(size, 128 << 10));  // stays in the L2 cache
  for (std::uint64_t offset = 0; offset < size; offset += buffer.size()) {
    const auto piece =
        std::span(buffer).first(std::min<std::uint64_t>(buffer.size(), size - offset));
    file.read(offset, piece);
    hasher.add(piece);
  }
}

ModelFile::ModelFile(const fs::path& path) : label_(utf8(path)) {
  try {
    const os::File file(path);
    // Absolute, because the model may be loaded again after the working directory has changed.
    const fs::path absolute = fs::absolute(path);
    parts_.push_back({absolute, file.stamp()});
    external_folder_ = absolute.parent_path();
    protobuf::Source source(
        file.stamp().size,
        [&](std::uint64_t offset, std::span<std::byte> into) { file.read(offset, into); });
    read(source);
    info_.path = absolute;
  } catch (const std::system_error& error) {
    throw cannot_read(label_, error);
  }
}

ModelFile::ModelFile(const ModelBytes& model) : label_("the model in memory"), bytes_(model.bytes) {
  if (model.external_data) external_folder_ = fs::absolute(*model.external_data / ".");
  protobuf::Source source(bytes_);
  read(source);
}

void ModelFile::read(protobuf::Source& source) {
  // Exporters write the IR version first.
  const bool starts_like_model = source.size() != 0 && source.view(0, 1)[0] == std::byte{0x08};
  Header header;
  try {
    header = read_header(source);
    if (!header.has_graph) throw protobuf::Malformed("it has no graph");
    if (header.info.opsets.empty()) throw protobuf::Malformed("it names no opset; is it cut off?");
  } catch (const protobuf::Malformed& problem) {
    reject(label_, source, starts_like_model, problem);
  }
  info_ = std::move(header.info);
  lookups_ = std::move(header.lookups);
  info_.size_bytes = source.size();
  for (const auto& [location, size] : header.external_sizes) add_external_data(location, size);
}

void ModelFile::add_external_data(const std::string& location, std::uint64_t least_size) {
  if (!external_folder_) {
    throw Error(ErrorCode::model, strf("{} keeps its weights in {}", label_, quote(location)), {},
                {"name their folder in ModelBytes::external_data, or open the model by its path"});
  }
  const fs::path relative = to_path(location).lexically_normal();
  if (relative.empty() || relative.has_root_path() || contains(relative, "..")) {
    throw Error(ErrorCode::model,
                strf("{} names weights outside its folder: {}", label_, quote(location)), {},
                {"export it again with the weights beside it"});
  }
  const fs::path path = *external_folder_ / relative;
  const auto stamp = os::stamp_of(path);
  if (!stamp || !is_file(path)) {
    throw Error(ErrorCode::model, strf("the weights of {} are missing", label_),
                {strf("{} does not exist", utf8(path))},
                {strf("download or copy {} beside the model", location)});
  }
  if (stamp->size < least_size) {
    throw Error(ErrorCode::model, strf("the weights of {} are cut off", label_),
                {strf("{} has {} bytes of at least {}", utf8(path), stamp->size, least_size)},
                {"download it again; in a Git checkout, run git lfs pull"});
  }
  parts_.push_back({path, *stamp});
  info_.size_bytes += stamp->size;
}

void ModelFile::own_bytes() {
  if (bytes_.empty() || owned_bytes_) return;
  owned_bytes_ = std::make_shared<const std::vector<std::byte>>(bytes_.begin(), bytes_.end());
  bytes_ = *owned_bytes_;
}

std::vector<fs::path> ModelFile::files() const {
  std::vector<fs::path> paths;
  for (const Part& part : parts_) paths.push_back(part.path);
  return paths;
}

std::string ModelFile::digest() const {
  if (!digest_.empty()) return digest_;
  Hasher hasher;
  hasher.add(bytes_);
  for (const Part& part : parts_) {
    try {
      hash_file(part.path, hasher);
    } catch (const std::system_error& error) {
      throw cannot_read(utf8(part.path), error);
    }
  }
  return digest_ = "xxh128:" + hasher.hex();
}

bool ModelFile::is_unchanged() const {
  return std::ranges::all_of(
      parts_, [](const Part& part) { return os::stamp_of(part.path) == part.stamp; });
}

}  // namespace whereon::model
