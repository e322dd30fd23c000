#include "model/model_file.hpp"

#include <cerrno>
#include <system_error>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "model/header.hpp"
#include "os/output.hpp"

namespace whereon::model {
namespace {

Error cannot_read(const std::string& label, const std::system_error& error) {
  const bool is_stream = error.code() == std::errc::invalid_seek;
  return {ErrorCode::model,
          strf("cannot read the model {}", label),
          {is_stream ? "it is a pipe or a device, not a file" : error.code().message()}};
}

[[noreturn]] void reject(const std::string& label, Source& source, const Malformed& problem) {
  // Exporters write the IR version first.
  const bool starts_like_model = is_ort_format(source) || source.view_up_to(0, 1) == "\x08";
  if (const auto identity =
          starts_like_model ? std::nullopt : identify(source.view_up_to(0, 512))) {
    throw Error(ErrorCode::model, strf("{} is not an ONNX model: it is {}", label, identity->what),
                {}, {std::string(identity->hint)});
  }
  if (starts_like_model && problem.needed) {
    throw Error(ErrorCode::model, strf("{} is truncated", label),
                {strf("it has {} bytes but needs at least {}", source.size(), *problem.needed)},
                {"download or export the model again"});
  }
  throw Error(ErrorCode::model, strf("{} is not an ONNX model, or is damaged", label),
              {problem.what()}, {"check that it is the .onnx file, or download it again"});
}

Header checked_header(const std::string& label, Source& source) try {
  return read_header(source);
} catch (const Malformed& problem) {
  reject(label, source, problem);
}

}  // namespace

void hash_file(const fs::path& path, Hasher& hasher) { hash_file(os::File(path), hasher); }

void hash_file(const os::File& file, Hasher& hasher, const Write& copy) {
  constexpr std::uint64_t kPiece = 128 << 10;  // stays in the L2 cache
  Source source = file.source();
  for (std::uint64_t offset = 0; offset < source.size(); offset += kPiece) {
    const std::string_view piece = source.view_up_to(offset, kPiece);
    hasher.add(std::as_bytes(std::span(piece)));
    if (copy) copy(piece);
  }
}

ModelChanged::ModelChanged(const std::string& label)
    : Error(ErrorCode::model, strf("{} changed while it was in use", label), {},
            {"open it again once it is completely written; to replace a file that is in use, "
             "write the new one under another name and rename it"}) {}

ModelFile::ModelFile(const fs::path& path, const std::optional<fs::path>& weights_folder)
    : label_(utf8(path)) {
  try {
    const os::File file(path);
    // Absolute, because the model may be loaded again after the working directory has changed.
    const fs::path absolute = fs::absolute(path);
    parts_[std::nullopt] = {absolute, absolute, file.stamp()};
    external_folder_ =
        weights_folder ? fs::absolute(*weights_folder / ".") : absolute.parent_path();
    Source source = file.source();
    read(source);
  } catch (const std::system_error& error) {
    throw cannot_read(label_, error);
  }
}

ModelFile::ModelFile(const ModelBytes& model) : label_("the model in memory"), bytes_(model.bytes) {
  if (model.external_data) external_folder_ = fs::absolute(*model.external_data / ".");
  Source source(bytes_);
  read(source);
}

ModelInfo ModelFile::without_weights(const fs::path& path) try {
  const os::File file(path);
  Source source = file.source();
  ModelInfo info = checked_header(utf8(path), source).info;
  info.path = fs::absolute(path);
  return info;
} catch (const std::system_error& error) {
  throw cannot_read(utf8(path), error);
}

void ModelFile::read(Source& source) {
  Header header = checked_header(label_, source);
  info_ = std::move(header.info);
  info_.size_bytes = source.size();
  if (!parts_.empty()) info_.path = parts_.at(std::nullopt).path;
  if (!header.external_sizes.empty()) add_external_data(header.external_sizes);
}

void ModelFile::add_external_data(const std::map<std::string, std::uint64_t>& least_sizes) {
  if (!external_folder_) {
    throw Error(ErrorCode::model,
                strf("{} keeps its weights in {}", label_, quote(least_sizes.begin()->first)), {},
                {"open the model by its path, or in C++ set the weights' folder in ModelBytes"});
  }
  const bool is_beside = !info_.path || external_folder_ == info_.path->parent_path();
  if (!is_beside) reach_ = Reach::elsewhere;  // older runtimes look beside a model's file only
  for (const auto& [location, least_size] : least_sizes) {
    const auto [path, reach] =
        find_weights(location, *external_folder_, is_beside ? info_.path : std::nullopt, label_);
    const os::FileStamp stamp = os::stamp_of(path).value_or(os::FileStamp());
    if (stamp.size < least_size) {
      throw Error(
          ErrorCode::model, strf("the weights of {} are truncated", label_),
          {strf("{} has {} bytes but needs at least {}", utf8(path), stamp.size, least_size)},
          {"download it again; in a Git checkout, run git lfs pull"});
    }
    parts_[location] = {reach == Reach::elsewhere ? path : *external_folder_ / to_path(location),
                        path, stamp};
    reach_ = std::max(reach_, reach);
    info_.size_bytes += stamp.size;
  }
}

Source ModelFile::source() const {
  if (!info_.path) return Source(bytes_);
  const auto file = parts_.at(std::nullopt).open();
  return {file->stamp().size, [file](std::uint64_t at, auto into) { file->read(at, into); }};
}

ModelFile ModelFile::rewritten(const MoveWeight& move, const std::optional<fs::path>& folder) const
    try {
  Source own = source();
  if (own.size() > kLargestProtobuf) throw std::system_error(EFBIG, std::generic_category());
  const std::string_view bytes = own.view(0, own.size());
  auto owned = std::make_shared<const std::string>(
      info_.external_data.empty() ? std::string(bytes) : move_weights(bytes, move));
  ModelFile copy(ModelBytes{std::as_bytes(std::span(*owned)), folder});
  copy.owned_bytes_ = std::move(owned);
  copy.is_rewritten_ = true;
  return copy;
} catch (const std::system_error& error) {
  throw cannot_read(label_, error);
} catch (const std::out_of_range&) {
  throw Malformed("it now refers to different weights");
}

ModelFile ModelFile::with_true_locations() const {
  fs::path folder = external_files().front().parent_path();
  for (const fs::path& file : external_files()) {
    while (folder.has_relative_path() && !is_within(file, folder)) folder = folder.parent_path();
  }
  const auto rename = [&](const Weight& weight) {
    return in_file(utf8(parts_.at(weight.location).target.lexically_relative(folder)), weight);
  };
  return rewritten(rename, folder);
}

std::string ModelFile::read_external(const Weight& weight) const {
  std::string values(weight.bytes, '\0');
  const auto file = parts_.at(weight.location).open();
  file->read(weight.offset, std::as_writable_bytes(std::span(values)));
  return values;
}

ModelFile ModelFile::with_weights_inside() const {
  return rewritten([&](const Weight& weight) { return in_place(read_external(weight)); }, {});
}

void ModelFile::copy_to(const fs::path& path) const {
  const std::string expected = digest();
  if (!is_unchanged()) throw ModelChanged(label_);
  Hasher hasher;
  hasher.add(bytes_);
  const auto copy_whole = [&](const fs::path& from, const fs::path& to) {
    os::write_file(to, [&](const Write& write) { hash_file(os::File(from), hasher, write); });
  };
  info_.path ? copy_whole(*info_.path, path)
             : os::write_file(path, source().view(0, bytes_.size()));
  const fs::path folder = fs::absolute(path).parent_path();
  for (const std::string& location : info_.external_data) {
    const fs::path copy = folder / name_in_folder(location);
    std::error_code ignored;  // writing the file will tell
    fs::create_directories(copy.parent_path(), ignored);
    copy_whole(parts_.at(location).target, copy);
  }
  if ("xxh128:" + hasher.hex() == expected) return;
  std::error_code ignored;
  fs::remove(path, ignored);
  throw ModelChanged(label_);
}

void ModelFile::own_bytes() {
  if (bytes_.empty() || owned_bytes_) return;
  owned_bytes_ = std::make_shared<const std::string>(source().view(0, bytes_.size()));
  bytes_ = std::as_bytes(std::span(*owned_bytes_));
}

void ModelFile::release() {
  bytes_ = {};
  owned_bytes_.reset();
  for (auto& [location, part] : parts_) part.held.reset();
}

void ModelFile::hold_files() {
  if (parts_.size() > kMostFilesHeld) return;
  try {
    for (auto& [location, part] : parts_) {
      auto file = std::make_shared<const os::File>(part.path);
      if (file->stamp() == part.stamp) part.held = std::move(file);
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): `as_opened` will tell
  }
}

ModelFile ModelFile::as_opened() const try {
  if (is_unchanged()) return *this;
  Hasher hasher;
  hasher.add(bytes_);
  for (const auto& [location, part] : parts_) {
    if (!part.held) throw ModelChanged(label_);
    hash_file(*part.held, hasher);
  }
  const std::string held_digest = "xxh128:" + hasher.hex();
  if (!digest_.empty() && digest_ != held_digest) throw ModelChanged(label_);  // written in place

  ModelFile copy = with_weights_inside();
  copy.label_ = label_;
  copy.digest_ = held_digest;
  copy.info_.size_bytes = info_.size_bytes;
  return copy;
} catch (const std::system_error&) {
  throw ModelChanged(label_);  // cut short
}

std::vector<fs::path> ModelFile::files() const {
  std::vector<fs::path> paths;
  for (const auto& [location, part] : parts_) paths.push_back(part.path);
  return paths;
}

std::vector<fs::path> ModelFile::external_files() const {
  std::vector<fs::path> paths;
  for (const auto& location : info_.external_data) paths.push_back(parts_.at(location).target);
  return paths;
}

std::string ModelFile::digest() const {
  if (!digest_.empty()) return digest_;
  Hasher hasher;
  hasher.add(bytes_);
  for (const auto& [location, part] : parts_) {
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
      parts_, [](const auto& each) { return os::stamp_of(each.second.path) == each.second.stamp; });
}

}  // namespace whereon::model
