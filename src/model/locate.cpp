#include "model/locate.hpp"

#include "core/text.hpp"

namespace whereon::model {
namespace {

std::vector<fs::path> models_in(const fs::path& folder) {
  auto files = list_folder(folder);
  std::erase_if(files, [](const fs::path& file) {
    // macOS leaves "._NAME" files in the archives that it makes.
    return lower(utf8(file.extension())) != ".onnx" || utf8(file.filename()).starts_with("._");
  });
  return files;
}

fs::path main_model(const fs::path& folder) {
  for (const char* name : {"onnx/model.onnx", "model.onnx"}) {
    if (is_present(folder / name)) return folder / name;
  }
  auto models = models_in(folder / "onnx");
  if (models.empty()) models = models_in(folder);
  if (models.empty()) {
    throw Error(ErrorCode::model, strf("the folder {} holds no ONNX model", utf8(folder)),
                {"neither it nor its onnx folder has a .onnx file"});
  }
  if (models.size() == 1 || (models.size() == 2 && models[1] == fp16_sibling(models[0]))) {
    return models.front();
  }
  std::vector<std::string> names(models.size());
  std::ranges::transform(models, names.begin(), utf8);
  throw Error(ErrorCode::model,
              strf("the folder {} holds several models, and none is model.onnx", utf8(folder)), {},
              {"name one of: " + join(names)});
}

Error not_found(const fs::path& path) {
  std::vector<std::string> neighbours;
  for (const auto& model : models_in(path.has_parent_path() ? path.parent_path() : ".")) {
    neighbours.push_back(utf8(path.parent_path() / model.filename()));
  }
  std::vector<std::string> hints;
  std::error_code ignored;
  if (fs::is_symlink(path, ignored)) {
    hints.push_back(
        strf("it is a link to {}, which is gone", utf8(fs::read_symlink(path, ignored))));
  } else if (!neighbours.empty()) {
    hints.push_back("the models there are: " + join(neighbours));
  }
  return {ErrorCode::model, strf("the model {} does not exist", utf8(path)), {}, hints};
}

}  // namespace

fs::path fp16_sibling(const fs::path& model) {
  return model.parent_path() / to_path(utf8(model.stem()) + "_fp16" + utf8(model.extension()));
}

Location locate(const fs::path& file_or_folder) {
  std::error_code ignored;
  const auto type = fs::status(file_or_folder, ignored).type();
  if (type == fs::file_type::not_found) throw not_found(file_or_folder);
  if (type != fs::file_type::directory) return {file_or_folder, std::nullopt};
  Location location{main_model(file_or_folder), std::nullopt};
  if (const auto half = fp16_sibling(location.model); is_present(half)) location.fp16 = half;
  return location;
}

}  // namespace whereon::model
