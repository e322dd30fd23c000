#pragma once

#include <whereon/derive.hpp>

#include "cache/scratch.hpp"
#include "tools/model_under_test.hpp"

namespace whereon::tools {

struct Derived {
  fs::path file{};
  std::size_t converted = 0;
  std::vector<LeftLayer> left{};
};

/// Throws a `model` error if the recipes cannot start from this model.
void expect_derivable(const ModelInfo& model);

/// Runs the Python in src/tools/derive/recipes. Its files last as long as it does.
class Recipes {
 public:
  /// `name` is what the files are called, which matters only to those with external data.
  Recipes(ModelUnderTest& subject, const std::vector<Tensors>& calibration, fs::path name);

  /// With all the layers that can be converted. Throws a `model` error if there is none.
  const Derived& whole(const std::string& precision);

  /// Hands `attempt` the whole model in that precision. While that answers with an error ratio
  /// above 1, it gets models with more and more layers in fp32. No answer ends the search.
  /// `seconds` is about how long it may take to find out which layers cause the error.
  void search(double seconds, const std::function<std::optional<double>(const Derived&)>& attempt,
              const std::string& precision = "int8");

 private:
  const Derived& derive(const std::string& precision, double error_share, double seconds);
  Json answer_of(const fs::path& python) const;

  ModelUnderTest* subject_;
  cache::Scratch scratch_;
  fs::path name_;
  fs::path model_;
  std::map<std::pair<std::string, double>, Derived> made_;
};

}  // namespace whereon::tools
