#include "targets.hpp"

#include <cmath>
#include <fstream>
#include <set>

#include <whereon/whereon.hpp>

#include "cache/scratch.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "host/inspect.hpp"
#include "model/external.hpp"
#include "os/binaries/formats.hpp"
#include "session/resolve.hpp"
#include "tensor_files/formats.hpp"

namespace whereon::fuzz {
namespace {

void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

// Empty if `read` refuses with an error of `code`, which must be fit to be shown.
template <class Read>
auto unless_refused(ErrorCode code, const Read& read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Error& error) {
    require(error.code() == code, "the error has another code");
    require(!mentions(error.what(), "\x1b"), "the error can drive a terminal");
    require(Json::accept(error.to_json()), "the error is no JSON");
    return std::nullopt;
  }
}

void expect_a_plan_or_a_refusal(const Settings& settings, const Host& host) {
  try {
    require(!plan(settings, host).chain.empty(), "the plan is empty");
  } catch (const Error& error) {
    require(error.code() == ErrorCode::config || error.code() == ErrorCode::unavailable,
            "planning failed");
  }
}

bool check_settings(std::string_view bytes) {
  const auto read = unless_refused(ErrorCode::config, [&] {
    if (!bytes.starts_with("--"))
      return bytes.starts_with('{') ? Settings::from_json(bytes) : Settings::from_toml(bytes);
    Settings flags;
    for (const auto flag : split(bytes.substr(2), '\n'))
      flags.set(flag.substr(0, flag.find(' ')), flag.substr(flag.find(' ') + 1));
    return flags;
  });
  if (!read || read->config) return false;
  const auto checked = unless_refused(ErrorCode::config, [&] { return overlay({}, *read); });
  if (!checked) return false;
  expect_a_plan_or_a_refusal(*checked, {"windows", "x86_64"});
  if (!is_utf8(bytes)) return true;  // a flag may hold what JSON cannot
  const std::string json = checked->to_json();
  require(Settings::from_json(json).to_json() == json, "the settings change through JSON");
  require(Settings::from_toml(checked->to_toml()).to_json() == json,
          "the settings change through TOML");
  return true;
}

template <class Writer, class Value>
std::optional<std::string> written(Writer writer, const Value& value) {
  return unless_refused(ErrorCode::output, [&] {
    std::string bytes;
    writer(value, [&](std::string_view piece) {
      bytes += piece;
      if (bytes.size() > 1'000'000) throw Error(ErrorCode::output, "the disk is full");
    });
    return bytes;
  });
}

bool check_tensors(std::string_view bytes) {
  using namespace tensor_files;
  static const std::vector<ValueInfo> inputs{
      {"x", DType::float32, "float32"},
      {"i", DType::int4, "int4"},
      {"h", DType::float8e5m2, "float8e5m2"},
      {"c", DType::complex64, "complex64"},
      {"s", DType::string, "string"},
      {"m", DType::undefined, "optional<sequence<map<int64,float32>>>"}};
  const auto tensors = unless_refused(ErrorCode::input, [&] {
    return parse(std::string(bytes), bytes.starts_with('\x08') ? ".pb" : "", {inputs},
                 inputs.data());
  });
  if (!tensors) return false;
  for (const auto& [name, tensor] : *tensors) {
    const Tensors one{{"y", tensor}};
    if (const auto json = written(write_json, one))
      require(Json::accept(*json), "no JSON is written");
    if (tensor.kind() != Tensor::Kind::tensor) continue;
    const auto exact = written(write_pb, *one.begin());
    if (!exact) continue;
    require(written(write_pb, read_pb(*exact)) == exact, "the tensor changes through .pb");
    if (const auto archive = written(write_npz, one))
      require(written(write_pb, read_npz(*archive).at(0)) == exact,
              "the tensor changes through .npz");
  }
  return true;
}

bool check_model(std::string_view bytes) {
  const auto info = unless_refused(
      ErrorCode::model, [&] { return inspect(ModelBytes{std::as_bytes(std::span(bytes))}); });
  if (info) require(Json::accept(info->to_json()), "the header is no JSON");
  // Through a window, as a file is read.
  Source file(bytes.size(), [&](std::uint64_t at, std::span<std::byte> into) {
    require(at + into.size() <= bytes.size(), "it reads past the end");
    std::ranges::copy(std::as_bytes(std::span(bytes)).subspan(at, into.size()), into.begin());
  });
  model::Header header;
  try {
    header = model::read_header(file);
  } catch (const Malformed&) {
    require(!info, "a file is refused where its bytes are not");
    return false;
  }
  if (header.info.format == "ort") return true;
  // The reader and the rewriter must agree on where weights can be.
  std::set<std::string> seen;
  const std::string moved = model::move_weights(bytes, [&](const model::Weight& weight) {
    seen.insert(weight.location.value());
    return model::in_place("");
  });
  require(std::ranges::equal(seen, header.info.external_data), "a weight's file is overlooked");
  Source again(moved);
  require(model::read_header(again).external_sizes.empty(), "a weight is left outside");
  return true;
}

bool check_library(std::string_view bytes) {
  return std::ranges::any_of(Names{"linux", "windows", "macos"}, [&](std::string_view system) {
    try {
      Source file(bytes);
      for (const auto& folder :
           os::binaries::read_any(file, {system, "x86_64", "/lib"}).search_folders)
        require(folder.has_root_directory(), "it would search the working directory");
      return true;
    } catch (const Malformed&) {
      return false;
    }
  });
}

// The files' texts, with a form feed between them.
bool check_cgroup(std::string_view bytes) {
  static const cache::Scratch root(fs::temp_directory_path());
  Names texts = split(bytes, '\f');
  const Names files{"proc/self/cgroup", "proc/self/mountinfo",   "cg/cpu.max",
                    "cg/a/cpu.max",     "cg/a/cpu.cfs_quota_us", "cg/a/cpu.cfs_period_us",
                    "proc/cpuinfo"};
  texts.resize(files.size());
  for (std::size_t i = 0; i < files.size(); ++i) {
    fs::create_directories((root.path() / files[i]).parent_path());
    std::ofstream(root.path() / files[i], std::ios::binary) << texts[i];
  }
  Cpus cpus = host::read_processor(root.path());
  cpus.logical = 8;
  cpus.quota = host::read_cpu_quota(root.path());
  host::derive_allowed(cpus);
  require(!cpus.quota || (*cpus.quota > 0 && std::isfinite(*cpus.quota)),
          "the quota is impossible");
  require(cpus.allowed >= 1 && cpus.allowed <= 8, "the allowed CPUs are impossible");
  return cpus.quota.has_value();
}

bool check_host(std::string_view bytes) {
  const auto host = unless_refused(ErrorCode::config, [&] { return Host::from_json(bytes); });
  if (!host) return false;
  require(Host::from_json(host->to_json()).to_json() == host->to_json(),
          "the host changes when saved");
  for (const char* device : {"auto", "gpu", "npu"})
    expect_a_plan_or_a_refusal({.device = device}, *host);
  return true;
}

// And the other stored record, the report.
bool check_profile(std::string_view bytes) {
  if (const auto report =
          unless_refused(ErrorCode::config, [&] { return Report::from_json(bytes); })) {
    require(Json::accept(report->to_json()), "the report is no JSON");
    return true;
  }
  auto profile =
      unless_refused(ErrorCode::config, [&] { return tuned::parse(bytes, "tuned.json"); });
  if (!profile) return false;
  Settings followed = planner::what_tune_varies(profile->settings);
  require(followed.paths().empty(), "a profile names a file");
  expect_a_plan_or_a_refusal(followed, {"linux", "x86_64"});
  return true;
}

}  // namespace

const std::vector<Target>& targets() {
  static const std::vector<Target> all{
      {"settings", check_settings, settings_samples}, {"tensors", check_tensors, tensor_samples},
      {"model", check_model, model_samples},          {"library", check_library, library_samples},
      {"cgroup", check_cgroup, cgroup_samples},       {"host", check_host, host_samples},
      {"profile", check_profile, profile_samples}};
  return all;
}

}  // namespace whereon::fuzz
