#pragma once

#include <whereon/host.hpp>

#include "core/text.hpp"

// The instructions with which a CPU multiplies small types faster than float32.
namespace whereon::providers {

inline std::vector<std::string> instructions_among(const Cpus& cpus, const Names& wanted) {
  std::vector<std::string> found = cpus.instruction_set;
  std::erase_if(found, [&](const std::string& each) { return !contains(wanted, each); });
  return found;
}

inline std::vector<std::string> bf16_instructions(const Cpus& cpus) {
  return instructions_among(cpus, {"avx512_bf16", "amx_bf16", "bf16"});
}

inline std::vector<std::string> int8_instructions(const Cpus& cpus) {
  return instructions_among(cpus, {"avx_vnni", "avx512_vnni", "amx_int8", "asimddp", "i8mm"});
}

}  // namespace whereon::providers
