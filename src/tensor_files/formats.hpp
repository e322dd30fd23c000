#pragma once

#include <cstddef>
#include <string_view>

#include "core/tensor_proto.hpp"
#include "tensor_files/tensor_files.hpp"

// One reader and one writer per format. Readers throw `input` errors without the file's name.
namespace whereon::tensor_files {

/// The most that one file may hold, unpacked.
inline constexpr std::size_t kLargestFile = std::size_t{16} * 1000 * 1000 * 1000;
/// The values of JSON take up to twenty times as much in memory.
inline constexpr std::size_t kLargestJson = 500'000'000;

/// Any of the formats. `extension` is in lower case.
std::vector<NamedTensor> parse(std::string bytes, const std::string& extension,
                               const Expected& expected, const ValueInfo* lone);

Tensor read_npy(std::string bytes);
bool npy_can_hold(DType dtype);
void write_npy(const Tensor& tensor, const Write& write);

std::vector<NamedTensor> read_npz(std::string_view bytes);
void write_npz(const Tensors& tensors, const Write& write);

/// A bare list is read as `lone`, if there is one.
std::vector<NamedTensor> read_json(const std::string& bytes, const Expected& expected,
                                   const ValueInfo* lone);
void write_json(const Tensors& tensors, const Write& write);

}  // namespace whereon::tensor_files
