#include "tools/inputs.hpp"

#include "core/text.hpp"
#include "tools/tensor_files/tensor_files.hpp"

namespace whereon::tools {
namespace {

struct Argument {
  std::optional<std::string> name;
  fs::path file;
};

// Both names and paths may hold "=", so the model and the disk settle where the name ends.
Argument parse_argument(const std::string& text, const std::vector<ValueInfo>& inputs) {
  const ValueInfo* longest = nullptr;
  for (const auto& input : inputs) {
    if (!text.starts_with(input.name + "=")) continue;
    if (longest == nullptr || input.name.size() > longest->name.size()) longest = &input;
  }
  if (longest != nullptr) return {longest->name, to_path(text.substr(longest->name.size() + 1))};
  if (!mentions(text, "=") || is_present(to_path(text))) return {std::nullopt, to_path(text)};
  const std::string name = text.substr(0, text.find('='));
  throw Error(ErrorCode::input, strf("the model has no input {}", quote(name)), {},
              name_hints(name, names_of(inputs), "its inputs"));
}

// A tensor without a name goes to the only input that needs one, or to the one named like its file.
std::string input_for(const fs::path& file, const std::vector<ValueInfo>& inputs) {
  if (contains(names_of(inputs), utf8(file.stem()))) return utf8(file.stem());
  Names required;
  for (const auto& input : inputs) {
    if (!input.optional) required.emplace_back(input.name);
  }
  if (required.size() == 1) return std::string(required.front());
  throw Error(ErrorCode::input, strf("{} does not say which input it is", utf8(file)), {},
              {strf("give it as -i NAME={}", utf8(file)), "the inputs: " + join(names_of(inputs))});
}

}  // namespace

Tensors gather_inputs(const ModelInfo& model, const InputSources& sources) {
  Tensors inputs;
  for (const auto& text : sources.files) {
    const auto [name, file] = parse_argument(text, model.inputs);
    for (auto& item : tensor_files::read(file, model.inputs, name)) {
      inputs.add(item.name.empty() ? input_for(file, model.inputs) : item.name,
                 std::move(item.tensor));
    }
  }
  if (sources.random) add_random_inputs(model, sources, inputs);
  return inputs;
}

}  // namespace whereon::tools
