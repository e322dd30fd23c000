#include "model/locate.hpp"

#include "core/text.hpp"
#include "providers/session_options.hpp"

namespace whereon::model {
namespace {

constexpr int kDeepestFolder = 3;

// Hidden files are left out: macOS leaves "._NAME" in the archives that it makes.
std::vector<fs::path> visible_in(const fs::path& folder) {
  auto entries = list_folder(folder);
  std::erase_if(entries, [](const fs::path& entry) {
    return utf8(entry.filename()).starts_with('.') || entry.filename() == "__MACOSX";
  });
  return entries;
}

// A .ort file counts only where there is no .onnx, from which it is usually made.
std::vector<fs::path> models_in(const fs::path& folder) {
  const auto entries = visible_in(folder);
  for (const char* extension : {".onnx", ".ort"}) {
    auto files = entries;
    std::erase_if(files, [&](const fs::path& file) {
      return lower(utf8(file.extension())) != extension || is_folder(file);
    });
    if (!files.empty()) return files;
  }
  return {};
}

// A repository in the Hugging Face cache stands for its main branch.
fs::path snapshot_of(const fs::path& folder) {
  const std::string commit =
      is_file(folder / "refs/main") ? read_system_file(folder / "refs/main").value_or("") : "";
  const bool is_hash =
      !commit.empty() && commit.find_first_not_of("0123456789abcdef") == std::string::npos;
  if (is_hash && is_folder(folder / "snapshots" / commit)) return folder / "snapshots" / commit;
  return is_folder(folder / "snapshots") && is_folder(folder / "blobs") ? folder / "snapshots"
                                                                        : folder;
}

// An archive unpacks into a folder of its own, and a model server wants one for each version.
std::vector<fs::path> candidates_in(const fs::path& folder, int depth) {
  for (const char* name : {"onnx/model.onnx", "model.onnx"}) {
    std::error_code ignored;  // a link that leads nowhere is told as such
    if (fs::exists(fs::symlink_status(folder / name, ignored)) && !is_folder(folder / name))
      return {(folder / name).make_preferred()};
  }
  auto models = models_in(folder / "onnx");
  if (models.empty()) models = models_in(folder);
  if (models.size() == 2 && models[1] == fp16_sibling(models[0])) models.pop_back();
  if (!models.empty() || depth == kDeepestFolder) return models;
  auto inner = visible_in(folder);
  std::erase_if(inner, [](const fs::path& entry) { return !is_folder(entry); });
  return inner.size() == 1 ? candidates_in(inner.front(), depth + 1) : models;
}

fs::path main_model(const fs::path& folder) {
  const auto models = candidates_in(snapshot_of(folder), 0);
  if (models.size() == 1) return models.front();
  if (models.empty()) {
    throw Error(ErrorCode::model, strf("the folder {} contains no ONNX model", utf8(folder)),
                {"no .onnx or .ort file is in it, its onnx subfolder or its only subfolder"},
                {"give the model file's path"});
  }
  std::vector<std::string> names(models.size());
  std::ranges::transform(models, names.begin(), utf8);
  throw Error(ErrorCode::model,
              strf("the folder {} has several models, and none is model.onnx", utf8(folder)), {},
              {"choose one of: " + join(names)});
}

Error not_found(const fs::path& path) {
  std::vector<std::string> neighbours;
  for (const auto& model : models_in(path.has_parent_path() ? path.parent_path() : ".")) {
    neighbours.push_back(utf8(path.parent_path() / model.filename()));
  }
  std::vector<std::string> hints;
  std::error_code ignored;
  if (fs::is_symlink(path, ignored)) {
    hints.push_back(strf("it is a broken link to {}", utf8(fs::read_symlink(path, ignored))));
  } else if (!neighbours.empty()) {
    hints.push_back("models in that folder: " + join(neighbours));
  }
  return {ErrorCode::model, strf("the model {} does not exist", utf8(path)), {}, hints};
}

}  // namespace

fs::path fp16_sibling(const fs::path& model) {
  return model.parent_path() / to_path(utf8(model.stem()) + "_fp16" + utf8(model.extension()));
}

Location locate(const fs::path& file_or_folder) {
  if (utf8(file_or_folder).find('\0') != std::string::npos)
    throw Error(ErrorCode::model, strf("the path {} has a NUL byte", quote(utf8(file_or_folder))));
  std::error_code ignored;
  const auto type = fs::status(file_or_folder, ignored).type();
  if (type == fs::file_type::not_found) throw not_found(file_or_folder);
  if (type != fs::file_type::directory) return {file_or_folder, std::nullopt};
  Location location{main_model(file_or_folder), std::nullopt};
  if (!is_present(location.model)) throw not_found(location.model);
  if (const auto half = fp16_sibling(location.model); is_present(half)) location.fp16 = half;
  return location;
}

ModelFile file_under(const Settings& layered, const fs::path& file_or_folder) {
  return ModelFile(locate(file_or_folder).model,
                   providers::weights_folder(layered.session_options));
}

ModelFile file_under(const Settings& layered, ModelBytes model) {
  if (!model.external_data)
    model.external_data = providers::weights_folder(layered.session_options);
  return ModelFile(model);
}

ModelInfo header_of(const fs::path& file_or_folder) {
  return ModelFile::without_weights(locate(file_or_folder).model);
}

}  // namespace whereon::model
