#include "recording/recording.hpp"

#include "core/case_proto.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "core/within.hpp"
#include "model/locate.hpp"
#include "os/folder.hpp"
#include "os/output.hpp"

namespace whereon::recording {
namespace {

constexpr const char* kManifest = "recording.json";
constexpr const char* kModelFolder = "model";
constexpr std::size_t kLargestManifest = 100'000;
constexpr std::size_t kLargestCase = INT32_MAX;
constexpr std::size_t kNameDigits = 12;

// The folders keep others out already, but a file may be copied elsewhere with its mode.
void make_private(const fs::path& file) {
  std::error_code ignored;  // another worker may have removed it
  fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write, ignored);
}

Tensors read_case(const fs::path& file) {
  const std::string bytes = read_file(file, kLargestCase, ErrorCode::input);
  return within(utf8(file), [&] {
    Source source(bytes);
    try {
      if (bytes.empty()) throw Malformed("it is empty");
      return decode_case(protobuf::Reader(source));
    } catch (const Malformed& problem) {
      throw Error(ErrorCode::input, "it is damaged", {problem.what()}, {"remove that file"});
    }
  });
}

Recorded read_manifest(const fs::path& folder) try {
  const std::string text = read_file(folder / kManifest, kLargestManifest, ErrorCode::input);
  const Json json =
      within(utf8(folder / kManifest), [&] { return parse_json(text, ErrorCode::input); });
  expect_schema("recording", json.at("schema"));
  return {folder, json.at("digest"),
          folder / kModelFolder / json.at("model").get<fs::path>().filename(),
          optional_at<fs::path>(json, "original")};
} catch (const Json::exception& error) {
  throw Error(ErrorCode::input, strf("{} is damaged", utf8(folder / kManifest)), {error.what()});
}

// Empty if the model or its weights cannot be read there.
std::string digest_of(const fs::path& file) try {
  return model::ModelFile(file).digest();
} catch (const Error&) {
  return {};
}

// A later version's manifest counts, so that it is not written over.
bool holds_copy_of(const fs::path& folder, const std::string& digest) try {
  return is_file(folder / kManifest) && digest_of(read_manifest(folder).copy) == digest;
} catch (const Error& error) {
  return error.code() != ErrorCode::input;
}

std::set<std::string> required_inputs(const ModelInfo& model) {
  std::set<std::string> names;
  for (const ValueInfo& input : model.inputs) {
    if (!input.optional) names.insert(input.name);
  }
  return names;
}

}  // namespace

void write_case(const fs::path& file, const Tensors& inputs) {
  for (const NamedTensor& input : inputs) {
    if (input.tensor.kind() != Tensor::Kind::tensor || input.tensor.on_device()) {
      throw Error(ErrorCode::input,
                  strf("the input {} is no plain tensor in CPU memory", quote(input.name)));
    }
  }
  os::write_file(file, encode_case(inputs));
  make_private(file);
}

std::vector<fs::path> case_files(const fs::path& folder) {
  auto files = list_folder(folder);
  std::erase_if(files, [](const fs::path& file) {
    return file.extension() != kCaseExtension || utf8(file.filename()).starts_with('.');
  });
  return files;
}

fs::path add_model(const fs::path& recording, const model::ModelFile& model) {
  const std::string digest = model.digest();
  fs::path folder = fs::absolute(recording) / digest.substr(digest.find(':') + 1, kNameDigits);
  for (const fs::path& each : {folder.parent_path(), folder, folder / kModelFolder})
    os::make_private_folder(each);
  if (!os::is_trustworthy(folder))
    throw Error(ErrorCode::output, strf("{} is not this user's alone", utf8(folder)));
  if (holds_copy_of(folder, digest)) return folder;

  const auto& original = model.info().path;
  const fs::path name = original && is_utf8(utf8(original->filename()))
                            ? original->filename()
                            : fs::path("model." + model.info().format);
  model.copy_to(folder / kModelFolder / name);
  // Last, since it says that the copy is whole.
  const Json manifest = {
      {"schema", 1}, {"digest", digest}, {"model", name}, {"original", original}};
  os::write_file(folder / kManifest, dump(manifest) + "\n");
  for (const fs::path& file : list_folder(folder / kModelFolder)) {
    if (is_file(file)) make_private(file);
  }
  make_private(folder / kManifest);
  return folder;
}

fs::path Recorded::model() const {
  if (original && digest_of(*original) == digest) return *original;
  if (digest_of(copy) == digest) return copy;
  throw Error(ErrorCode::input, strf("{} is not the model that was recorded", utf8(copy)), {},
              {"record again, or give the model itself and the recording as its inputs"});
}

std::vector<RecordedCase> Recorded::cases() const {
  std::vector<RecordedCase> all;
  for (const fs::path& file : case_files(folder)) {
    try {
      all.push_back({file, read_case(file)});
    } catch (const Error&) {
      if (is_present(file)) throw;  // else the application, still running, has replaced it
    }
  }
  if (!all.empty()) return all;
  throw Error(ErrorCode::input, strf("no run of {} was recorded", utf8(original.value_or(copy))),
              {}, {"record again, and give the application some work"});
}

std::vector<Recorded> models_in(const fs::path& recording) {
  std::vector<Recorded> models;
  for (const fs::path& folder :
       is_file(recording / kManifest) ? std::vector{recording} : list_folder(recording)) {
    if (is_file(folder / kManifest)) models.push_back(read_manifest(folder));
  }
  return models;
}

std::vector<RecordedCase> cases_for(const fs::path& recording, const fs::path& model) {
  const ModelInfo header = model::header_of(model);
  std::vector<Recorded> alike;
  std::vector<std::string> choices;
  const std::vector<Recorded> models = models_in(recording);
  if (const auto own = std::ranges::find(models, digest_of(header.path.value()), &Recorded::digest);
      own != models.end())
    return own->cases();
  for (const Recorded& each : models) {
    if (required_inputs(model::header_of(each.copy)) == required_inputs(header))
      alike.push_back(each);
    choices.push_back(strf("{} ({})", utf8(each.folder), utf8(each.copy.filename())));
  }
  if (alike.size() == 1) return alike.front().cases();
  throw Error(ErrorCode::input,
              strf("{} has {} with the inputs of {}", utf8(recording),
                   alike.empty() ? "no model" : "several models", utf8(model)),
              {}, {"give one of its folders: " + join(choices)});
}

}  // namespace whereon::recording
