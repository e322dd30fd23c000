#include "tools/model_under_test.hpp"

#include <numeric>

#include <whereon/session.hpp>

#include "batching/proof.hpp"
#include "core/caller.hpp"
#include "core/text.hpp"
#include "core/within.hpp"
#include "model/locate.hpp"
#include "providers/session_options.hpp"
#include "registry/backends.hpp"
#include "tools/random_inputs.hpp"

namespace whereon::tools {
namespace {

// A multiple of 32, as convolutional networks need of their images.
constexpr std::int64_t kGuessedSize = 64;

std::size_t count_cases(const Workload& workload) {
  std::size_t count = std::max<std::size_t>(1, workload.inputs.size());
  const auto agree = [&](const std::string& name, std::size_t size) {
    if (size == 0 || (size != 1 && count != 1 && size != count)) {
      throw Error(ErrorCode::config,
                  strf("{} has {}, but there are {}", quote(name), count_of(size, "size"),
                       count_of(count, "case")),
                  {}, {"give each dimension either a single size or one size per case"});
    }
    count = std::max(count, size);
  };
  for (const auto& [name, sizes] : workload.dims) agree(name, sizes.size());
  for (const auto& [name, shapes] : workload.shapes) agree(name, shapes.size());
  return count;
}

// Free dimensions by name, or whole shapes where the model's names do not tell them apart.
std::string label_of(const ModelInfo& info, const Tensors& inputs) {
  std::vector<std::string> parts;
  for (const auto& [name, tensor] : inputs) {
    const auto input = std::ranges::find(info.inputs, name, &ValueInfo::name);
    if (input == info.inputs.end()) continue;
    std::vector<std::string> named;
    bool all_named = input->shape && input->shape->size() == tensor.shape().size();
    for (std::size_t axis = 0; all_named && axis < tensor.shape().size(); ++axis) {
      const auto& [size, label] = (*input->shape)[axis];
      all_named = size || (!label.empty() && label.find_first_of(".?") == std::string::npos);
      if (!size) named.push_back(strf("{}={}", label, tensor.shape()[axis]));
    }
    if (!all_named) named = {strf("{}={}", name, join(tensor.shape(), "x"))};
    for (auto& part : named) {
      if (!contains(parts, part)) parts.push_back(std::move(part));
    }
  }
  return parts.empty() ? "the model's fixed shapes" : join(parts, " ");
}

}  // namespace

void add_cases(Workload& workload, const std::vector<recording::RecordedCase>& cases) {
  workload.files.resize(workload.inputs.size());
  for (const auto& [file, inputs] : cases) {
    workload.inputs.push_back(inputs);
    workload.files.push_back({file});
  }
}

Settings settings_of(const Candidate& candidate) {
  Settings own = candidate.settings;
  if (own.config) own = overlay(Settings::from_file(*own.config), own);
  own.config.reset();
  return own;
}

std::vector<std::size_t> spread_over(const std::vector<std::size_t>& items, std::size_t count) {
  if (items.size() <= count) return items;
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < count; ++i)
    chosen.push_back(items[((2 * i) + 1) * items.size() / (2 * count)]);
  return chosen;
}

ModelUnderTest::ModelUnderTest(const fs::path& model_path, const Settings& given,
                               const Workload& workload, const Supervision& supervision)
    : model(model_path),
      settings(layered_settings_for(model_path, given)),
      supervisor(supervision) {
  plan(settings);
  info = file.emplace(model::file_under(settings, model)).info();
  file->digest();
  rows = model::rows_indexed_by_inputs(*file);
  sizes_are_guessed = workload.inputs.empty() && workload.dims.empty() && workload.shapes.empty();
  if (sizes_are_guessed) {
    guess_cases(workload);
    return;
  }
  for (std::size_t i = 0, count = count_cases(workload); i < count; ++i) add_case(workload, i, 1);
}

void ModelUnderTest::add_case(const Workload& workload, std::size_t index, std::int64_t otherwise) {
  Tensors tensors = workload.inputs.empty() ? Tensors() : for_case(workload.inputs, index);
  const std::size_t given = tensors.size();
  add_random_inputs(info, rows, workload, index, tensors, otherwise);
  Case& added = cases.emplace_back(Case{label_of(info, tensors)});
  if (index < workload.files.size() && !workload.files[index].empty()) {
    std::vector<std::string> names;
    for (const fs::path& each : workload.files[index]) names.push_back(utf8(each));
    added.source = join(names);
  } else if (workload.inputs.size() > 1) {
    added.source = strf("case {}", index + 1);
  }
  for (const auto& [name, tensor] : tensors) {
    if (tensor.on_device())
      throw Error(ErrorCode::input, strf("{} must be in CPU memory", quote(name)));
    added.shapes[name] = tensor.shape();
    if (added.shapes.size() > given) added.made_up.push_back(name);
  }
  inputs.push_back(std::move(tensors));
}

std::optional<TokenMask> ModelUnderTest::mask() const {
  const auto found = batching::find_mask(file.value());
  return found ? std::optional(TokenMask{found->input, found->real}) : std::nullopt;
}

void ModelUnderTest::keep_cases(const std::vector<std::size_t>& indices) {
  const auto all_cases = std::exchange(cases, {});
  const auto all_inputs = std::exchange(inputs, {});
  for (const std::size_t index : indices) {
    cases.push_back(all_cases[index]);
    inputs.push_back(all_inputs[index]);
  }
}

std::vector<std::size_t> ModelUnderTest::by_size() const {
  std::vector<std::size_t> indices(cases.size());
  std::iota(indices.begin(), indices.end(), 0);
  std::ranges::stable_sort(indices, {}, [&](std::size_t index) {
    std::size_t elements = 0;
    for (const NamedTensor& input : inputs[index]) elements += input.tensor.size();
    return elements;
  });
  return indices;
}

void ModelUnderTest::thin_out(std::size_t count) {
  if (cases.size() > count) keep_cases(spread_over(by_size(), count));
}

// Not every size suits a model, so only those that run are kept.
void ModelUnderTest::guess_cases(const Workload& workload) {
  add_case(workload, 0, 1);
  add_case(workload, 0, kGuessedSize);
  if (cases[0].shapes == cases[1].shapes) return keep_cases({0});

  supervisor.doing = "trying random inputs";
  ChildSession child = start(reference_settings());
  std::vector<std::size_t> running;
  for (std::size_t index = cases.size(); index-- > 0;) {
    try {
      child.outputs_of(index);
      running.insert(running.begin(), index);
    } catch (const CrashOrHang&) {
      throw;
    } catch (const Error& error) {
      if (index > 0 || !running.empty()) continue;
      throw Error(ErrorCode::input, "the model does not run on random inputs", error.causes(),
                  {by_caller("give real inputs with -i FILE, or sizes with --dim and --shape",
                             "give real inputs, or sizes with dims and shapes")});
    }
  }
  keep_cases(running);
}

ChildSession ModelUnderTest::start(const Contender& with, double* load_seconds) const {
  ChildSession child(supervisor);
  const double seconds = child.open(with.model.value_or(model), with.settings);
  if (load_seconds != nullptr) *load_seconds = seconds;
  if (!file.value().is_unchanged()) throw model::ModelChanged(file->label());
  for (std::size_t i = 0; i < inputs.size(); ++i) child.give(inputs[i], cases[i].source);
  return child;
}

// A file's times miss a write through a mapping, and a folder that now stands for another file.
void ModelUnderTest::expect_unchanged() const {
  if (!file.value().is_unchanged() || model::file_under(settings, model).digest() != file->digest())
    throw model::ModelChanged(file->label());
}

std::vector<Contender> ModelUnderTest::contenders_for(
    const std::vector<Candidate>& candidates) const {
  std::vector<Contender> all{settings};
  for (const Candidate& candidate : candidates) {
    within(candidate.name, [&] {
      all.emplace_back(overlay(settings, settings_of(candidate)), candidate.model);
      if (candidate.model) model::file_under(all.back().settings, *candidate.model);
      all.back().name = candidate.name;
      try {
        plan(all.back().settings);
      } catch (const Error& error) {  // what is only unavailable shows when it is tried
        if (error.code() == ErrorCode::config) throw;
      }
    });
  }
  return all;
}

// It keeps a lower optimisation level, since some models load only with one.
Settings ModelUnderTest::reference_settings() const {
  Settings reference = on_the_cpu(std::nullopt, settings);
  reference.opt_level = settings.opt_level;
  reference.custom_ops = settings.custom_ops;
  // Both sides then have zeros at the masked positions, which no bound counts.
  if (settings.batching == "trim") reference.batching = "trim";
  if (const auto folder = providers::weights_folder(settings.session_options))
    reference.session_options[providers::kWeightsFolder] = utf8(*folder);
  if (settings.backend && !backends::is_default(*settings.backend) &&
      !ChildSession(supervisor).info(reference).runtime)
    reference.backend = settings.backend;
  return reference;
}

}  // namespace whereon::tools
