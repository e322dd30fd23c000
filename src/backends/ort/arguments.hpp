#pragma once

#include <array>
#include <span>
#include <vector>

#include <onnxruntime_c_api.h>

namespace whereon::backends::ort {

/// The names and values of one call, on the stack for a model with few of them.
class Arguments {
 public:
  Arguments(const OrtApi& api, std::size_t count) : api_(api), count_(count) {
    if (count > kOnStack) {
      more_names_.resize(count);
      more_values_.resize(count);
      names = more_names_.data();
      values = more_values_.data();
    } else {
      few_values_.fill(nullptr);
    }
  }
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  ~Arguments() {
    for (OrtValue* value : std::span(values, count_)) {
      if (value != nullptr) api_.ReleaseValue(value);
    }
  }

  std::size_t size() const { return count_; }
  void keep_first(std::size_t count) { count_ = count; }

 private:
  static constexpr std::size_t kOnStack = 4;
  const OrtApi& api_;
  std::size_t count_;
  std::array<const char*, kOnStack> few_names_;
  std::array<OrtValue*, kOnStack> few_values_;
  std::vector<const char*> more_names_;
  std::vector<OrtValue*> more_values_;

 public:
  const char** names = few_names_.data();
  OrtValue** values = few_values_.data();
};

}  // namespace whereon::backends::ort
