#pragma once

#include <functional>
#include <optional>
#include <string>
#include "core/files.hpp"
#include "model/header.hpp"

// Where a model's external weights are, and where they may be.
namespace whereon::model {

/// A model that would make a runtime read files outside its folder.
class UntrustedModel : public Error {
 public:
  using Error::Error;
};

/// From the easiest for a runtime to the hardest.
enum class Reach : std::uint8_t {
  /// In the model's folder, under the name that the model gives.
  plain,
  /// Under that name, but as a link that leaves the folder, which some runtimes refuse.
  linked,
  /// No runtime would find it by that name.
  elsewhere,
};

struct ExternalFile {
  /// Without links.
  fs::path path;
  Reach reach = Reach::plain;
};

/// Where whereon looks, from a model's folder, for the weights that it calls `location`.
fs::path name_in_folder(const std::string& location);

/// The file that a model with its weights in `folder` calls `location`. `model` is empty unless its
/// own file is there too. Throws a `model` error for one that is missing, or that it may not read.
ExternalFile find_weights(const std::string& location, const fs::path& folder,
                          const std::optional<fs::path>& model, const std::string& label);

/// The fields that say where a weight's values are now.
using MoveWeight = std::function<std::string(const Weight&)>;

/// A ModelProto with those fields of each external weight replaced. Throws `Malformed`.
std::string move_weights(std::string_view model, const MoveWeight& move);

std::string in_file(const std::string& location, const Weight& weight);
std::string in_place(std::string_view values);

}  // namespace whereon::model
