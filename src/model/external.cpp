#include "model/external.hpp"

#include "core/text.hpp"

namespace whereon::model {
namespace {

fs::path without_links(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  return error ? path : real;
}

// git-annex and DVC give each file a folder of its own in their stores.
fs::path store_holding(const fs::path& folder) {
  for (fs::path at = folder; at.has_relative_path(); at = at.parent_path()) {
    const std::string name = utf8(at.parent_path().filename()) + "/" + utf8(at.filename());
    if (name == "annex/objects" || name == ".dvc/cache") return at;
  }
  return folder;
}

bool is_whole_path(const std::string& location) {
  return location.find_first_of("/\\") == 0 || location.find(':') == 1;
}

}  // namespace

// Exporters write Windows's separator, and the whole path on their own machine.
fs::path name_in_folder(const std::string& location) {
  const std::string portable = replace_all(location, "\\", "/");
  return to_path(is_whole_path(location) ? portable.substr(portable.rfind('/') + 1) : portable);
}

ExternalFile find_weights(const std::string& location, const fs::path& folder,
                          const std::optional<fs::path>& model, const std::string& label) {
  const auto outside = [&](const std::string& what) {
    return UntrustedModel(
        ErrorCode::model, strf("{} refers to weights outside its folder: {}", label, what), {},
        {"if you trust the model, export it again with its weights in its folder"});
  };
  // ONNX Runtime takes one such name for an address in memory.
  if (location.find('\0') != std::string::npos || mentions(location, "_MEM_ADDR_"))
    throw outside(quote(location));
  const fs::path name = name_in_folder(location);
  if (name.empty() || name.has_root_path() || contains(name, "..")) throw outside(quote(location));

  const fs::path real_folder = without_links(folder);
  const fs::path real_home = model ? without_links(*model).parent_path() : real_folder;
  for (const fs::path& place : {folder, real_home}) {
    if (!is_file(place / name)) continue;
    const fs::path real = without_links(place / name);
    const bool is_inside = is_within(real, real_folder);
    if (!is_inside && !is_within(real, store_holding(real_home)))
      throw outside(strf("{} is a link to {}", quote(location), utf8(real)));
    if (place != folder || name != to_path(location)) return {real, Reach::elsewhere};
    return {real, is_inside ? Reach::plain : Reach::linked};
  }
  if (is_whole_path(location)) throw outside(quote(location));
  throw Error(ErrorCode::model, strf("the weights of {} are missing", label),
              {strf("{} does not exist", utf8((folder / name).lexically_normal()))},
              {strf("download or copy {} beside the model", quote(utf8(name)))});
}

}  // namespace whereon::model
