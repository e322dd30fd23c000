#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <whereon/device.hpp>
#include <whereon/dtype.hpp>
#include <whereon/export.hpp>

namespace whereon {

/// A model held in memory. The bytes are needed only until `Session::open` returns.
struct ModelBytes {
  std::span<const std::byte> bytes;
  /// The folder with the model's external weights, if it has any.
  std::optional<std::filesystem::path> external_data{};
};

struct Dimension {
  /// Empty where any size fits.
  std::optional<std::int64_t> size{};
  /// The model's name for a free dimension, if it gives one.
  std::string name{};
};

/// An input or output as the model declares it.
struct WHEREON_API ValueInfo {
  std::string name{};
  /// `undefined` if the value is not a tensor.
  DType dtype = DType::undefined;
  /// The element type's name, or a composite such as "sequence<map<int64,float32>>".
  std::string type{};
  /// Empty if the rank is not declared.
  std::optional<std::vector<Dimension>> shape{};
  /// An input that may be left out.
  bool optional = false;

  /// The type and shape, as in "int64[batch,?,3]".
  std::string describe() const;
};

/// The form of a model's numbers.
struct WHEREON_API Numerics {
  /// Bytes of weights by element type, such as "fp32" or "int8".
  std::map<std::string, std::uint64_t> weights{};
  /// "weights" if they are only stored small, "dynamic" or "static".
  std::optional<std::string> quantization{};
  /// A scale is taken over the whole batch, so a row's result depends on the other rows.
  bool batch_dependent = false;
  /// In a report: the lowest floating type that the runtime computes in, where that is known.
  std::optional<std::string> compute{};
  /// In a report: "named", "sibling" for another file that came with the model, or "derived".
  std::optional<std::string> variant{};

  /// As in "int8, dynamically quantised", or `precision` for a model that is not quantised.
  std::optional<std::string> describe(const std::optional<std::string>& precision) const;
};

/// What a model's file says about itself.
struct WHEREON_API ModelInfo {
  /// Empty for a model given as bytes.
  std::optional<std::filesystem::path> path{};
  /// Covers the model and its external data.
  std::uint64_t size_bytes = 0;
  std::int64_t ir_version = 0;
  /// Versions by domain; the default domain is "ai.onnx".
  std::map<std::string, std::int64_t> opsets{};
  std::string producer{};
  std::string producer_version{};
  std::string graph_name{};
  std::string domain{};
  std::string description{};
  std::int64_t version = 0;
  Entries metadata{};
  std::vector<ValueInfo> inputs{};
  std::vector<ValueInfo> outputs{};
  /// Nodes by operator, those inside If, Loop and Scan included.
  std::map<std::string, std::size_t> ops{};
  std::map<DType, std::uint64_t> weight_bytes{};
  /// The files with external weights, as the model names them.
  std::vector<std::string> external_data{};
  /// "onnx", or "ort" for ONNX Runtime's own format.
  std::string format = "onnx";
  /// The types that nodes convert to.
  std::set<DType> casts{};

  /// The floating type that holds most of the weights' bytes, as "fp32", "fp16" and so on.
  std::optional<std::string> precision() const;
  Numerics numerics() const;

  std::string to_json() const;
};

/// Reads the header of a model's file or folder, without its weights and without a runtime.
WHEREON_API ModelInfo inspect(const std::filesystem::path& model);
WHEREON_API ModelInfo inspect(const ModelBytes& model);

}  // namespace whereon
