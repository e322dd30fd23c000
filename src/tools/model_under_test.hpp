#pragma once

#include <vector>

#include <whereon/bench.hpp>
#include <whereon/model.hpp>

#include "accuracy/rows.hpp"
#include "model/graph.hpp"
#include "model/model_file.hpp"
#include "recording/recording.hpp"
#include "tools/children/child_session.hpp"

namespace whereon::tools {

/// One way to run the model under test.
struct Contender {
  Contender(Settings its_settings, std::optional<fs::path> its_model = {})
      : settings(std::move(its_settings)), model(std::move(its_model)) {}

  Settings settings;
  /// Another file in its place.
  std::optional<fs::path> model;
  std::string name = "baseline";
};

/// With those of its config file.
Settings settings_of(const Candidate& candidate);

void add_cases(Workload& workload, const std::vector<recording::RecordedCase>& cases);

/// At most `count` of the items, evenly spaced.
std::vector<std::size_t> spread_over(const std::vector<std::size_t>& items, std::size_t count);

/// A model, the inputs to try it on, and the children that do so.
struct ModelUnderTest {
  /// Checks the settings, the model and the workload before any child is started for long.
  ModelUnderTest(const fs::path& model_path, const Settings& given, const Workload& workload,
                 const Supervision& supervision);

  /// A child that has opened the model and holds the cases.
  ChildSession start(const Contender& with, double* load_seconds = nullptr) const;
  /// Throws `ModelChanged` unless the model still is the bytes that the work began on. To be
  /// called before a result is written.
  void expect_unchanged() const;
  /// The baseline, and then each candidate's settings over it. Throws for a mistake in them.
  std::vector<Contender> contenders_for(const std::vector<Candidate>& candidates) const;
  /// fp32 on the CPU, untouched by any profile or cache; on ONNX Runtime if there is one.
  Settings reference_settings() const;
  std::optional<TokenMask> mask() const;
  void keep_cases(const std::vector<std::size_t>& indices);
  /// The indices of the cases, the smallest first.
  std::vector<std::size_t> by_size() const;
  /// Keeps at most so many, from small to large ones.
  void thin_out(std::size_t count);

  fs::path model;
  /// As it was when the work began, with its digest.
  std::optional<model::ModelFile> file;
  ModelInfo info;
  model::TableRows rows;
  /// The user gave neither inputs nor sizes.
  bool sizes_are_guessed = false;
  /// Layered.
  Settings settings;
  Supervisor supervisor;
  std::vector<Case> cases;
  std::vector<Tensors> inputs;

 private:
  void add_case(const Workload& workload, std::size_t index, std::int64_t otherwise);
  void guess_cases(const Workload& workload);
};

}  // namespace whereon::tools
