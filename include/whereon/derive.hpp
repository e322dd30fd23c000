#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include <whereon/report.hpp>
#include <whereon/settings.hpp>
#include <whereon/workload.hpp>

namespace whereon {

struct DeriveOptions {
  /// "int8" or "fp16".
  std::string precision{};
  /// Real inputs, to calibrate on.
  Workload workload{};
  /// Bounds as for `verify`. Half of the cases then calibrate and the others judge, and layers stay
  /// in fp32 until the bounds are met.
  std::vector<std::string> accept{};
  /// Those under which the result is judged.
  Settings settings{};
  Supervision supervision{};
};

/// A layer that stays in fp32.
struct LeftLayer {
  std::string name{};
  std::string op{};
  std::string reason{};
};

struct WHEREON_API Derivation {
  std::filesystem::path file{};
  std::string precision{};
  /// The nodes that are now in that precision.
  std::size_t converted = 0;
  std::vector<LeftLayer> left{};
  /// Against the original. Only with bounds is it of cases that calibration did not see.
  std::vector<Accuracy> accuracy{};
  std::vector<std::string> accept{};
  std::size_t cases = 0;
  std::vector<Diagnostic> diagnostics{};

  std::string to_json() const;
};

/// Writes a plain ONNX file with the model's inputs and outputs. It needs a Python with onnx and
/// onnxruntime. If the bounds cannot be met, it throws a `mismatch` error and writes nothing.
WHEREON_API Derivation derive(const std::filesystem::path& model, const std::filesystem::path& file,
                              const DeriveOptions& options);

}  // namespace whereon
