#pragma once

#include <variant>
#include <vector>
#include <whereon/plan.hpp>
#include "backends/backend.hpp"
#include "cache/store.hpp"
#include "model/locate.hpp"
#include "model/model_file.hpp"
#include "settings/request.hpp"
#include "tuned/store.hpp"

namespace whereon::variants {

using ModelSource = std::variant<model::Location, ModelBytes>;

/// The forms in which a model can be loaded, and their files. The planner chooses among them.
class Variants {
 public:
  /// Throws if the precision that is asked for has no weights.
  Variants(const ModelSource& model, const settings::Request& request);

  /// The named one, and then any fp16 file.
  const std::vector<Variant>& list() const { return list_; }
  /// The model as the caller named it, whose types the caller keeps.
  const model::ModelFile& named() const { return files_.front(); }
  const model::ModelFile& file_of(const Variant& variant) const;

  /// Adds the form that `precision=tuned` stands for, or notes why there is none.
  void add_tuned(const Settings& settings, const Host& host);
  const std::optional<Tuned>& tuned() const { return tuned_; }
  const std::optional<std::string>& tuned_problem() const { return tuned_problem_; }

  /// Stops borrowing the caller's bytes, so that they can be loaded again later.
  void own_bytes() { files_.front().own_bytes(); }
  /// As the functions of `ModelFile`, for each file.
  void hold_files();
  void release() {
    for (model::ModelFile& file : files_) file.release();
  }
  Variants as_opened() const;

 private:
  void add(Variant::Origin origin, model::ModelFile file);
  void add_fp16(const model::Location* location, const settings::Request& request);

  std::vector<model::ModelFile> files_;
  /// Those of the variants that the files are for, even once a file is in memory.
  std::vector<std::optional<fs::path>> paths_;
  std::vector<Variant> list_;
  std::optional<Tuned> tuned_;
  std::optional<std::string> tuned_problem_;
};

/// "model.onnx has fp32 weights".
std::string weights_text(const model::ModelFile& file);

/// Loads the cache's optimised copy of the request's model. Makes the copy first if `writes` is
/// set, or if it was damaged. Null if there is no copy.
std::unique_ptr<backends::LoadedModel> load_optimised(const backends::Backend& backend,
                                                      const backends::LoadRequest& request,
                                                      const std::function<Entries()>& made_for,
                                                      bool writes, cache::Use& use);

}  // namespace whereon::variants
