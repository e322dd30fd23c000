#include <cstring>

#include "core/text.hpp"
#include "targets.hpp"
#include "tensor_files/formats.hpp"

namespace whereon::fuzz {
namespace {

using Samples = std::vector<std::string>;

Samples files_in(const fs::path& folder, const Names& endings) {
  Samples samples;
  for (const auto& file : list_folder(folder)) {
    if (std::ranges::any_of(endings, [&](auto ending) { return utf8(file).ends_with(ending); }))
      samples.push_back(read_file(file, 1'000'000, ErrorCode::input));
  }
  return samples;
}

fs::path made(const char* folder) { return to_path(DATA_DIR) / "test-models" / folder; }
fs::path kept(const char* folder) { return to_path(TESTS_DIR) / folder; }

// 512 bytes that are zero but for these numbers and texts.
std::string image(const std::map<std::size_t, std::uint32_t>& numbers,
                  const std::map<std::size_t, std::string>& texts) {
  std::string bytes(512, '\0');
  for (const auto& [at, number] : numbers) std::memcpy(&bytes[at], &number, sizeof number);
  for (const auto& [at, text] : texts) bytes.replace(at, text.size(), text);
  return bytes;
}

}  // namespace

Samples settings_samples() {
  Samples samples = files_in(kept("stored"), {"settings-1.toml", "settings-1.json"});
  samples.emplace_back(
      "--device cuda:1\noption tensorrt.fp16=true\nsession-option a.b=1.5\nspin on");
  samples.emplace_back("--providers [\"cuda\", {\"name\": \"dml\"}]\npolicy {\"cpu_share\": 0.5}");
  return samples;
}

Samples tensor_samples() {
  Samples samples = files_in(made("tensors"), {".npy", ".npz", ".pb"});
  samples.emplace_back("[[1.5, NaN], [-Infinity, 16777217]]");
  samples.emplace_back(
      R"({"i": [-8, 7], "h": 0.25, "c": [[1, 2]], "s": ["\u00e9"], "m": [{"3": 1}]})");
  return samples;
}

Samples model_samples() {
  return files_in(made(""),
                  {"branch.onnx", "classifier.onnx", "optional.onnx", "external.onnx", ".ort"});
}

// Each for x86_64, needing "libneeded" from beside itself.
Samples library_samples() {
  return {image({{16, 0x3e0003},
                 {32, 64},
                 {56, 2},
                 {64, 1},
                 {96, 512},
                 {120, 2},
                 {128, 256},
                 {152, 64},
                 {256, 5},
                 {264, 400},
                 {272, 1},
                 {288, 29},
                 {296, 20}},
                {{0, "\177ELF\2"}, {400, "libneeded"}, {420, "$ORIGIN:."}}),
          image({{60, 64},
                 {68, 0x18664},
                 {84, 0x200000f0},
                 {208, 0x1000},
                 {340, 0x1000},
                 {344, 128},
                 {348, 384},
                 {396, 0x1040},
                 {416, 0x1050}},
                {{0, "MZ"}, {64, "PE"}, {448, "libneeded"}, {464, "api-ms-win-core.dll"}}),
          image({{0, 0xfeedfacf},
                 {4, 0x1000007},
                 {12, 6},
                 {16, 3},
                 {32, 0xc},
                 {36, 64},
                 {40, 24},
                 {96, 0x8000001c},
                 {100, 32},
                 {104, 12},
                 {128, 0x19},
                 {132, 72},
                 {176, 512}},
                {{56, "@rpath/libneeded"}, {108, "@loader_path"}})};
}

Samples cgroup_samples() {
  return {
      "0::/a\n\f30 23 0:26 / /cg rw - cgroup2 cgroup2 rw\n\fmax 100000\f250000 100000\f\f\f"
      "model name\t: A\nflags\t: avx2 fma\n",
      "4:cpu,cpuacct:/d/a\n\f2 1 0:2 /d /cg ro - cgroup cgroup "
      "rw,cpu,cpuacct\n\f\f\f50000\f100000"};
}

Samples host_samples() { return files_in(kept("hosts"), {".json"}); }

Samples profile_samples() {
  return files_in(kept("stored"), {"profile-1.json", "profile-1-measured.json", "report-1.json"});
}

}  // namespace whereon::fuzz
