#include "core/text.hpp"
#include "core/within.hpp"
#include "os/output.hpp"
#include "tensor_files/formats.hpp"

namespace whereon::tensor_files {
namespace {

std::string extension_of(const fs::path& file) { return lower(utf8(file.extension())); }

const ValueInfo* lone_input(const std::vector<ValueInfo>& inputs,
                            const std::optional<std::string>& name) {
  const auto matches = [&](const ValueInfo& input) {
    return name ? input.name == *name : !input.optional;
  };
  if (std::ranges::count_if(inputs, matches) != 1) return nullptr;
  return &*std::ranges::find_if(inputs, matches);
}

}  // namespace

// The content decides where it can, so that a pipe or a misnamed file works too.
std::vector<NamedTensor> parse(std::string bytes, const std::string& extension,
                               const Expected& expected, const ValueInfo* lone) {
  if (bytes.empty()) throw Error(ErrorCode::input, "the file is empty");
  if (bytes.starts_with("version https://git-lfs"))
    throw Error(ErrorCode::input, "it is a Git LFS pointer", {},
                {"fetch the real file: git lfs pull"});
  if (bytes.starts_with("\x93NUMPY")) return {{"", read_npy(std::move(bytes))}};
  if (bytes.starts_with("PK")) return read_npz(bytes);
  if (extension == ".pb") return {read_pb(bytes)};
  bytes = decode_text(std::move(bytes));
  if (extension == ".json" || trim(bytes).starts_with('{') || trim(bytes).starts_with('['))
    return read_json(bytes, expected, lone);
  if (bytes.starts_with('\x80')) {
    throw Error(ErrorCode::input, "it is a Python pickle, which is not read", {},
                {"save the array with numpy.save"});
  }
  if (bytes.starts_with("\x1f\x8b"))
    throw Error(ErrorCode::input, "it is a gzip archive", {}, {"unpack it first"});
  throw Error(ErrorCode::input, "it is not a tensor file", {},
              {"inputs are .npy, .npz, .json or ONNX .pb files"});
}

std::vector<NamedTensor> read(const fs::path& file, const Expected& expected,
                              const std::optional<std::string>& name) {
  std::string bytes = read_file(file, extension_of(file) == ".json" ? kLargestJson : kLargestFile,
                                ErrorCode::input);
  return within(utf8(file), [&] {
    auto tensors =
        parse(std::move(bytes), extension_of(file), expected, lone_input(expected.values, name));
    if (!name) return tensors;
    const auto chosen = tensors.size() == 1 ? tensors.begin()
                                            : std::ranges::find(tensors, *name, &NamedTensor::name);
    if (chosen == tensors.end()) {
      throw Error(ErrorCode::input, strf("it has no tensor {}", quote(*name)), {},
                  name_hints(*name, names_of(tensors), "it has"));
    }
    return std::vector<NamedTensor>{{*name, chosen->tensor}};
  });
}

void check_writable(const fs::path& file, const std::vector<ValueInfo>& outputs) {
  const std::string extension = extension_of(file);
  if (!contains(Names{".npz", ".json", ".npy", ".pb"}, extension)) {
    throw Error(ErrorCode::config, strf("unknown file format for {}", utf8(file)), {},
                {"use the extension .npz, .json, .npy or .pb"});
  }
  if ((extension == ".npy" || extension == ".pb") && outputs.size() != 1) {
    throw Error(ErrorCode::config,
                strf("a {} file holds one tensor, but there are {} outputs: {}", extension,
                     outputs.size(), join(names_of(outputs))),
                {}, {"write a .npz or .json file, or choose one output with --only NAME"});
  }
  for (const auto& output : outputs) {
    if (extension != ".json" && output.type != to_string(output.dtype)) {
      throw Error(ErrorCode::output,
                  strf("a {} file cannot hold the output {}, which is {}", extension,
                       quote(output.name), output.type),
                  {}, {"write a .json file, or choose the other outputs with --only NAME"});
    }
    if (extension.starts_with(".np") && !npy_can_hold(output.dtype)) {
      throw Error(
          ErrorCode::output,
          strf("NumPy has no type for the output {}, which is {}", quote(output.name), output.type),
          {}, {"write a .json or .pb file"});
    }
  }
}

void write(const fs::path& file, const Tensors& tensors) {
  const std::string extension = extension_of(file);
  os::write_file(file, [&](const Write& write) {
    if (extension == ".npz") return write_npz(tensors, write);
    if (extension == ".npy") return write_npy(tensors[0], write);
    if (extension == ".pb") return write_pb(*tensors.begin(), write);
    write_json(tensors, write);
  });
}

}  // namespace whereon::tensor_files
