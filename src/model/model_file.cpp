#include "model/model_file.hpp"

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

[[noreturn]] void reject(const std::string& label, Source& source, bool starts_like_model,
                         const Malformed& problem) {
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

template <class Take>
void for_each_piece(const os::File& file, const Take& take) {
  const std::uint64_t size = file.stamp().size;
  std::vector<std::byte> buffer(std::min<std::uint64_t>(size, 128 << 10));  // stays in the L2 cache
  for (std::uint64_t offset = 0; offset < size; offset += buffer.size()) {
    const auto piece =
        std::span(buffer).first(std::min<std::uint64_t>(buffer.size(), size - offset));
    file.read(offset, piece);
    take(piece);
  }
}

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

void copy_whole(const fs::path& from, const fs::path& to, Hasher& hasher) {
  os::write_file(to, [&](const Write& write) {
    for_each_piece(os::File(from), [&](std::span<const std::byte> piece) {
      hasher.add(piece);
      write(as_text(piece));
    });
  });
}

}  // namespace

void hash_file(const fs::path& path, Hasher& hasher) { hash_file(os::File(path), hasher); }

void hash_file(const os::File& file, Hasher& hasher) {
  for_each_piece(file, [&](std::span<const std::byte> piece) { hasher.add(piece); });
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
    parts_.push_back({absolute, file.stamp()});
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

void ModelFile::read(Source& source) {
  const bool is_ort = is_ort_format(source);
  // Exporters write the IR version first.
  const bool starts_like_model = is_ort || source.view_up_to(0, 1) == "\x08";
  Header header;
  try {
    header = is_ort ? read_ort_header(source) : read_header(source);
    if (!header.has_graph) throw Malformed("it has no graph");
    if (header.info.opsets.empty()) throw Malformed("it declares no opset; is it truncated?");
  } catch (const Malformed& problem) {
    reject(label_, source, starts_like_model, problem);
  }
  info_ = std::move(header.info);
  info_.size_bytes = source.size();
  if (!parts_.empty()) info_.path = parts_.front().path;
  if (!header.external_sizes.empty()) add_external_data(header.external_sizes);
}

void ModelFile::add_external_data(const std::map<std::string, std::uint64_t>& least_sizes) {
  if (!external_folder_) {
    throw Error(ErrorCode::model,
                strf("{} keeps its weights in {}", label_, quote(least_sizes.begin()->first)), {},
                {"open the model by its path, or in C++ set the weights' folder in ModelBytes"});
  }
  const bool is_beside = !info_.path || external_folder_ == info_.path->parent_path();
  const WeightsFinder finder(label_, *external_folder_, is_beside ? info_.path : std::nullopt);
  if (!is_beside) reach_ = Reach::elsewhere;  // older runtimes look beside a model's file only
  for (const auto& [location, least_size] : least_sizes) {
    const auto [path, reach] = finder.find(location);
    const os::FileStamp stamp = os::stamp_of(path).value_or(os::FileStamp());
    if (stamp.size < least_size) {
      throw Error(
          ErrorCode::model, strf("the weights of {} are truncated", label_),
          {strf("{} has {} bytes but needs at least {}", utf8(path), stamp.size, least_size)},
          {"download it again; in a Git checkout, run git lfs pull"});
    }
    // By the name that a runtime will open, so that a link that is turned counts as a change.
    parts_.push_back(
        {reach == Reach::elsewhere ? path : *external_folder_ / to_path(location), stamp});
    external_files_.emplace(location, path);
    reach_ = std::max(reach_, reach);
    info_.size_bytes += stamp.size;
  }
}

ModelFile ModelFile::rewritten(const MoveWeight& move,
                               const std::optional<fs::path>& folder) const {
  try {
    return in_memory(
        info_.path ? move_weights(read_file(*info_.path, kLargestProtobuf, ErrorCode::model), move)
                   : move_weights(Source(bytes_).view(0, bytes_.size()), move),
        folder);
  } catch (const std::system_error& error) {
    throw cannot_read(label_, error);
  } catch (const std::out_of_range&) {
    throw Malformed("it now refers to different weights");
  }
}

ModelFile ModelFile::in_memory(std::string bytes, const std::optional<fs::path>& folder) {
  auto owned = std::make_shared<const std::string>(std::move(bytes));
  ModelFile copy(ModelBytes{std::as_bytes(std::span(*owned)), folder});
  copy.owned_bytes_ = std::move(owned);
  copy.is_rewritten_ = true;
  return copy;
}

ModelFile ModelFile::with_true_locations() const {
  fs::path folder = external_files_.begin()->second.parent_path();
  for (const auto& [location, file] : external_files_) {
    while (folder.has_relative_path() && !is_within(file, folder)) folder = folder.parent_path();
  }
  return rewritten(
      [&](const Weight& weight) {
        return in_file(utf8(external_files_.at(*weight.location).lexically_relative(folder)),
                       weight);
      },
      folder);
}

std::string ModelFile::read_external(const Weight& weight) const {
  std::string values(weight.bytes, '\0');
  os::File(external_files_.at(weight.location.value()))
      .read(weight.offset, std::as_writable_bytes(std::span(values)));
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
  info_.path ? copy_whole(*info_.path, path, hasher) : os::write_file(path, as_text(bytes_));
  const fs::path folder = fs::absolute(path).parent_path().lexically_normal();
  for (const auto& [location, file] : external_files_) {
    const fs::path copy = (folder / to_path(location)).lexically_normal();
    if (!is_within(copy, folder))
      throw Error(ErrorCode::output, strf("{} has weights outside its folder", label_));
    std::error_code ignored;  // writing the file will tell
    fs::create_directories(copy.parent_path(), ignored);
    copy_whole(file, copy, hasher);
  }
  if ("xxh128:" + hasher.hex() == expected) return;
  std::error_code ignored;
  fs::remove(path, ignored);
  throw ModelChanged(label_);
}

void ModelFile::own_bytes() {
  if (bytes_.empty() || owned_bytes_) return;
  owned_bytes_ = std::make_shared<const std::string>(Source(bytes_).view(0, bytes_.size()));
  bytes_ = std::as_bytes(std::span(*owned_bytes_));
}

void ModelFile::release() {
  bytes_ = {};
  owned_bytes_.reset();
  for (Part& part : parts_) part.held.reset();
}

void ModelFile::hold_files() {
  if (parts_.size() > kMostFilesHeld) return;
  try {
    for (Part& part : parts_) {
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
  for (const Part& part : parts_) {
    if (!part.held) throw ModelChanged(label_);
    hash_file(*part.held, hasher);
  }
  const std::string held_digest = "xxh128:" + hasher.hex();
  if (!digest_.empty() && digest_ != held_digest) throw ModelChanged(label_);  // written in place

  Source own = info_.path ? parts_.front().held->source() : Source(bytes_);
  const auto put_inside = [&](const Weight& weight) {
    const auto after = std::distance(external_files_.find(*weight.location), external_files_.end());
    return in_place((parts_.end() - after)->held->source().view(weight.offset, weight.bytes));
  };
  const std::string_view bytes = own.view(0, own.size());
  ModelFile copy =
      in_memory(external_files_.empty() ? std::string(bytes) : move_weights(bytes, put_inside), {});
  copy.label_ = label_;
  copy.digest_ = held_digest;
  copy.info_.size_bytes = info_.size_bytes;
  return copy;
} catch (const std::system_error&) {
  throw ModelChanged(label_);  // cut short
}

std::vector<fs::path> ModelFile::files() const {
  std::vector<fs::path> paths;
  for (const Part& part : parts_) paths.push_back(part.path);
  return paths;
}

std::vector<fs::path> ModelFile::external_files() const {
  std::vector<fs::path> paths;
  for (const auto& [location, path] : external_files_) paths.push_back(path);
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
