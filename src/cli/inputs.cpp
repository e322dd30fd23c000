#include "cli/inputs.hpp"

#include "core/text.hpp"
#include "model/locate.hpp"
#include "recording/recording.hpp"
#include "tensor_files/tensor_files.hpp"
#include "tools/model_under_test.hpp"
#include "tools/random_inputs.hpp"

namespace whereon::cli {
namespace {

struct Argument {
  std::optional<std::string> name;
  fs::path file;
};

// Both names and paths may hold "=", so the model and the disk settle where the name ends.
Argument parse_argument(const std::string& text, const Expected& expected) {
  const ValueInfo* longest = nullptr;
  for (const auto& input : expected.values) {
    if (!text.starts_with(input.name + "=")) continue;
    if (longest == nullptr || input.name.size() > longest->name.size()) longest = &input;
  }
  if (longest != nullptr) return {longest->name, to_path(text.substr(longest->name.size() + 1))};
  if (!mentions(text, "=") || is_present(to_path(text))) return {std::nullopt, to_path(text)};
  throw expected.unknown(text.substr(0, text.find('=')));
}

// A tensor without a name goes to the only input that needs one, or to the one named like its file.
std::string input_for(const fs::path& file, const Expected& expected) {
  const auto& [inputs, role] = expected;
  if (contains(names_of(inputs), utf8(file.stem()))) return utf8(file.stem());
  Names required;
  for (const auto& input : inputs) {
    if (!input.optional) required.emplace_back(input.name);
  }
  if (required.size() == 1) return std::string(required.front());
  throw Error(ErrorCode::input, strf("{} does not say which {} it is", utf8(file), role), {},
              {strf("give it as {} NAME={}", role == "input" ? "-i" : "--expect", utf8(file)),
               strf("the {}s: {}", role, join(names_of(inputs)))});
}

[[noreturn]] void malformed(std::string_view flag, std::string_view text,
                            std::string_view example) {
  throw Error(ErrorCode::config, strf("{} {} is not of the form {}", flag, quote(text), example));
}

// "NAME=1x2" or "NAME=1,2"; what is no size becomes -1.
std::pair<std::string, Shape> name_and_sizes(std::string_view text) {
  const auto equals = text.rfind('=');
  if (equals == std::string_view::npos) return {"", {-1}};
  const std::string list =
      replace_all(replace_all(lower(text.substr(equals + 1)), ",", "x"), "×", "x");
  Shape sizes;
  for (const auto size : split(list, 'x')) sizes.push_back(parse_integer(trim(size)).value_or(-1));
  return {std::string(text.substr(0, equals)), sizes};
}

Workload parse_sizes(const InputSources& sources, bool several) {
  Workload workload{.seed = sources.seed};
  for (const auto& text : sources.dims) {
    const auto [name, sizes] = name_and_sizes(text);
    if (std::ranges::min(sizes) < 0 || (!several && sizes.size() > 1))
      malformed("--dim", text, "batch=8");
    auto& list = workload.dims[name];
    if (!several) list.clear();
    list.insert(list.end(), sizes.begin(), sizes.end());
  }
  for (const auto& text : sources.shapes) {
    const auto [name, shape] = name_and_sizes(text);
    if (std::ranges::min(shape) < 0) malformed("--shape", text, "image=1x3x224x224");
    if (!several) workload.shapes.erase(name);
    workload.shapes[name].push_back(shape);
  }
  return workload;
}

std::vector<NamedTensor> read_argument(const Argument& argument, const Expected& values) {
  auto items = tensor_files::read(argument.file, values, argument.name);
  for (auto& item : items) {
    if (item.name.empty()) item.name = input_for(argument.file, values);
  }
  return items;
}

std::vector<fs::path> tensor_files_in(const fs::path& folder) {
  auto files = list_folder(folder);
  std::erase_if(files, [](const fs::path& file) {
    return !contains(Names{".npy", ".npz", ".json", ".pb"}, lower(utf8(file.extension()))) ||
           utf8(file.filename()).starts_with('.');
  });
  return files;
}

std::vector<Argument> with_folders_opened(const std::vector<std::string>& texts,
                                          const Expected& values) {
  std::vector<Argument> all;
  for (const auto& text : texts) {
    const auto [name, path] = parse_argument(text, values);
    const auto files = is_folder(path) ? tensor_files_in(path) : std::vector{path};
    if (files.empty()) {
      throw Error(ErrorCode::input, strf("the folder {} holds no cases", utf8(path)), {},
                  {"give a folder of .npy, .npz, .json or .pb files, or a recording"});
    }
    for (const fs::path& file : files) all.push_back({name, file});
  }
  return all;
}

}  // namespace

Tensors gather_inputs(const model::ModelFile& file, const InputSources& sources) {
  const ModelInfo& model = file.info();
  Tensors inputs;
  for (const auto& text : sources.files) {
    for (auto& [name, tensor] : read_argument(parse_argument(text, {model.inputs}), {model.inputs}))
      inputs.add(name, std::move(tensor));
  }
  if (sources.random)
    tools::add_random_inputs(model, model::rows_indexed_by_inputs(file),
                             parse_sizes(sources, false), 0, inputs);
  return inputs;
}

Workload read_cases(const std::vector<std::string>& files, const Expected& values) {
  Workload read;
  std::vector<Tensors>& cases = read.inputs;
  for (const Argument& argument : with_folders_opened(files, values)) {
    auto items = read_argument(argument, values);
    if (cases.empty() || std::ranges::any_of(items, [&](const NamedTensor& item) {
          return cases.back().find(item.name) != nullptr;
        })) {
      cases.emplace_back();
      read.files.emplace_back();
    }
    read.files.back().push_back(argument.file);
    for (auto& [name, tensor] : items) cases.back().add(name, std::move(tensor));
  }
  return read;
}

std::vector<fs::path> paths_in(const std::string& text) {
  std::vector<fs::path> paths{to_path(text)};
  append(paths, tensor_files_in(to_path(text)));
  if (mentions(text, "=")) append(paths, paths_in(text.substr(text.find('=') + 1)));
  return paths;
}

Workload gather_workload(const fs::path& model, const InputSources& sources) {
  Workload workload = parse_sizes(sources, true);
  std::vector<std::string> files;
  for (const auto& text : sources.files) {
    if (recording::models_in(to_path(text)).empty()) {
      files.push_back(text);
    } else {
      tools::add_cases(workload, recording::cases_for(to_path(text), model));
    }
  }
  const Workload read = read_cases(files, {model::header_of(model).inputs});
  append(workload.inputs, read.inputs);
  append(workload.files, read.files);
  return workload;
}

}  // namespace whereon::cli
