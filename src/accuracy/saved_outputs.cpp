#include "accuracy/saved_outputs.hpp"

#include "core/case_proto.hpp"
#include "core/hash.hpp"
#include "core/json.hpp"
#include "core/tensor_proto.hpp"
#include "core/text.hpp"
#include "core/within.hpp"
#include "os/output.hpp"

namespace whereon {

WHEREON_JSON_FIELDS(TokenMask, input, real)

namespace {

constexpr std::string_view kSavedHeading = "whereon outputs ";
constexpr int kSavedVersion = 2;
constexpr std::size_t kLargestSaved = 1'000'000'000;

Error damaged_outputs(std::string cause) {
  return {ErrorCode::config,
          "it is damaged",
          {std::move(cause)},
          {"restore the file, which is binary, or save it again with whereon verify --save"}};
}

// In version 1, field 1 is a tensor; else field 2 is the kind, and each field 3 an item.
Tensor decode_value_1(protobuf::Reader reader) {
  auto kind = Tensor::Kind::none;
  std::vector<Tensor> items;
  while (reader.next()) {
    if (reader.field() == 1) return read_pb(reader.bytes()).tensor;
    if (reader.field() == 2) kind = static_cast<Tensor::Kind>(reader.integer());
    if (reader.field() == 3) items.push_back(decode_value_1(reader.message()));
  }
  return composite_of(kind, std::move(items));
}

Tensors decode_case_1(protobuf::Reader reader) {
  Tensors values;
  for (std::string name; reader.next();) {
    if (reader.field() == 1) name = reader.bytes();
    if (reader.field() == 2) values.add(name, decode_value_1(reader.message()));
  }
  return values;
}

// The version, and what follows the first line.
std::pair<std::int64_t, std::string_view> split_saved(std::string_view bytes) {
  if (!bytes.starts_with(kSavedHeading)) {
    throw Error(ErrorCode::config, "it is not a file of saved outputs", {},
                {"make one with whereon verify MODEL -i INPUTS --save FILE"});
  }
  const std::string_view line = bytes.substr(0, bytes.find('\n'));
  const Names words = split(line.substr(kSavedHeading.size()), ' ');
  const std::int64_t version = parse_integer(words.front()).value_or(1);
  if (version > kSavedVersion) {
    throw Error(ErrorCode::config,
                strf("it has format {}, but this version reads up to {}", version, kSavedVersion),
                {}, {"upgrade whereon"});
  }
  const std::string_view body = bytes.substr(std::min(bytes.size(), line.size() + 1));
  if (words.back() != hash_hex(body)) throw damaged_outputs("its checksum does not match");
  return {version, body};
}

SavedOutputs parse_saved(std::string_view bytes) try {
  const auto [version, body] = split_saved(bytes);
  const auto decode = version == 1 ? decode_case_1 : decode_case;
  SavedOutputs saved;
  Source source(body);
  for (protobuf::Reader reader(source); reader.next();) {
    if (reader.field() == 2) saved.inputs.push_back(decode(reader.message()));
    if (reader.field() == 3) saved.outputs.push_back(decode(reader.message()));
    if (reader.field() != 1) continue;
    const Json json = parse_json(reader.bytes(), ErrorCode::config);
    saved.fingerprint = json.at("fingerprint");
    saved.tolerance = {json.at("relative").get<double>(), json.at("absolute")};
    json.at("accept").get_to(saved.accept);
    saved.mask = optional_at<TokenMask>(json, "mask");
  }
  if (!saved.tolerance.relative || saved.inputs.empty() ||
      saved.inputs.size() != saved.outputs.size())
    throw damaged_outputs("it is not complete");
  return saved;
} catch (const Malformed& problem) {
  throw damaged_outputs(problem.what());
} catch (const Json::exception& problem) {
  throw damaged_outputs(problem.what());
}

}  // namespace

SavedOutputs SavedOutputs::read(const fs::path& file) {
  const std::string bytes = read_file(file, kLargestSaved, ErrorCode::config);
  return within(utf8(file), [&] { return parse_saved(bytes); });
}

void SavedOutputs::write(const fs::path& file) const {
  Json json = {{"fingerprint", fingerprint},
               {"relative", tolerance.relative.value_or(0)},
               {"absolute", tolerance.absolute},
               {"accept", accept}};
  if (mask) json["mask"] = *mask;
  std::string body = protobuf::field(1, dump(json));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    body += protobuf::field(2, encode_case(inputs[i]));
    body += protobuf::field(3, encode_case(outputs.at(i)));
  }
  const std::string heading = strf("{}{} {}\n", kSavedHeading, kSavedVersion, hash_hex(body));
  if (heading.size() + body.size() > kLargestSaved) {
    throw Error(ErrorCode::output, strf("cannot write {}", utf8(file)),
                {strf("the cases exceed {}", human_size(kLargestSaved))}, {"give fewer cases"});
  }
  os::write_file(file, heading + body);
}

}  // namespace whereon
