#include "tools/destinations.hpp"

#include <random>

#include <whereon/session.hpp>

#include "cache/store.hpp"
#include "core/text.hpp"
#include "model/locate.hpp"
#include "os/output.hpp"
#include "os/system.hpp"
#include "providers/session_options.hpp"
#include "recording/recording.hpp"
#include "tools/model_under_test.hpp"
#include "tools/tune/forms.hpp"

namespace whereon::tools {
namespace {

// Without links and dots, as far as it exists.
fs::path true_name(const fs::path& path) {
  std::error_code error;
  const fs::path name = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : name;
}

void expect_none_of(const std::vector<fs::path>& inputs, const fs::path& output) {
  for (const fs::path& input : inputs) {
    std::error_code ignored;
    if (is_folder(output) ? is_within(true_name(input), true_name(output))
                          : is_file(output) && fs::equivalent(input, output, ignored)) {
      throw Error(ErrorCode::config,
                  strf("writing {} would replace the input {}", utf8(output), utf8(input)), {},
                  {"write another file"});
    }
  }
}

// Only trying shows it, since permissions say nothing of a read-only or full disk.
void try_writing_in(const fs::path& folder, const fs::path& output) {
  std::string cause = strf("there is no folder {}", utf8(folder));
  try {
    const fs::path name = folder / strf(".whereon-{:08x}.tmp", std::random_device()());
    if (is_folder(folder)) return os::NewFile(name, name).write("\n");
  } catch (const std::system_error& error) {
    cause = error.code().message();
  }
  throw Error(ErrorCode::output, strf("cannot write {}", utf8(output)), {cause},
              {is_present(folder) ? "write somewhere else" : "create the folder first"});
}

}  // namespace

Destinations::Destinations(const fs::path& model, const Settings& given, bool reads_saved_outputs,
                           bool reads_siblings) {
  spare(model);
  spare_model(model, reads_siblings);
  spare_settings(model, given, reads_saved_outputs, reads_siblings);
}

// What cannot be read is left for the work to report, here and below.
void Destinations::spare_model(const fs::path& model, bool with_siblings) try {
  const fs::path path = model::locate(model).model;
  inputs_.push_back(path);
  if (!is_file(path)) return;
  const model::ModelFile file(path);
  append(inputs_, file.files());
  if (!with_siblings) return;
  for (const ModelInfo& sibling : siblings_of(file.info()))
    spare_model(sibling.path.value(), false);
  spare_model(model::fp16_sibling(path), false);
} catch (const Error&) {  // NOLINT(bugprone-empty-catch)
}

void Destinations::spare_settings(const fs::path& model, const Settings& given,
                                  bool with_saved_outputs, bool with_siblings) try {
  const fs::path config = given.config.value_or(to_path(os::env("WHEREON_CONFIG").value_or("")));
  configs_.push_back(config);
  Settings settings = given;
  if (is_file(config) || !is_present(config)) {  // a pipe can be read only once
    settings = layered_settings(given);
    if (!model.empty() && recording::models_in(model).empty())
      settings = layered_settings_for(model, given);
  }
  settings.config.reset();
  if (!with_saved_outputs) settings.expect_outputs.reset();
  if (!with_siblings) settings.fp16_model.reset();
  if (settings.fp16_model) spare_model(*settings.fp16_model, false);
  settings.cache_dir.reset();
  settings.record.reset();
  if (const auto folder = std::exchange(settings.tuned_dir, {});
      folder && settings.precision == "tuned") {
    for (const auto& [name, stamp] : cache::contents_of(*folder)) inputs_.push_back(*folder / name);
  }
  for (const fs::path* path : settings.paths()) inputs_.push_back(*path);
  if (providers::weights_folder(settings.session_options))
    append(inputs_, model::file_under(settings, model).files());
} catch (const Error&) {  // NOLINT(bugprone-empty-catch)
}

void Destinations::spare(const fs::path& input) try {
  inputs_.push_back(input);
  for (const recording::Recorded& each : recording::models_in(input)) {
    for (const auto& [name, stamp] : cache::contents_of(each.folder))
      inputs_.push_back(each.folder / name);
    if (each.original) spare_model(*each.original, true);
  }
} catch (const Error&) {  // NOLINT(bugprone-empty-catch)
}

void Destinations::spare(const Workload& workload) {
  std::set<fs::path> inputs;
  for (const auto& files : workload.files) {
    for (const fs::path& file : files)
      inputs.insert(file.extension() == recording::kCaseExtension ? file.parent_path() : file);
  }
  for (const fs::path& input : inputs) spare(input);
}

void Destinations::spare(const Candidate& candidate) {
  if (candidate.model) spare_model(*candidate.model, true);
  spare_settings({}, candidate.settings, true, true);
}

void Destinations::check_file(const fs::path& output) {
  if (is_file(output)) expect_none_of(configs_, output);
  check_config(output);
}

void Destinations::check_config(const fs::path& output) {
  if (is_folder(output))
    throw Error(ErrorCode::output, strf("cannot write {}", utf8(output)), {"it is a folder"});
  if (is_present(output) && !is_file(output)) return;  // a device, which loses nothing
  expect_none_of(inputs_, output);
  const fs::path name = true_name(output);
  if (contains(outputs_, name))
    throw Error(ErrorCode::config, strf("{} is given for two outputs", utf8(output)));
  outputs_.push_back(name);
  try_writing_in(name.parent_path(), output);
}

void Destinations::check_folder(const fs::path& output) const {
  for (const auto* inputs : {&inputs_, &configs_}) expect_none_of(*inputs, output);
  fs::path folder = true_name(output.parent_path());
  while (!is_present(folder) && folder.has_relative_path()) folder = folder.parent_path();
  try_writing_in(folder, output.parent_path());
}

}  // namespace whereon::tools
