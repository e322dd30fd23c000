#pragma once

#include <span>

#include "backends/backend.hpp"
#include "backends/openvino/library.hpp"

namespace whereon::backends::openvino {

/// One of OpenVINO's devices, for one model. Its functions throw a `Refusal`.
///
/// Models do not share a core. It would keep the threads of a closed model for the next one, and a
/// forked child would wait for them for ever.
class OpenDevice {
 public:
  /// The device that the first of `accelerators` selects, or the CPU.
  OpenDevice(const Library& library, std::span<const Step> accelerators);

  Device describe() const;
  /// Sets the precision, the threads, and the accelerator's own options.
  void configure(const Tuning& tuning, DType weights) const;
  void set(const std::string& key, const std::string& value) const;
  Owned<Compiled> compile(const model::ModelFile& file) const;
  /// `bytes` must outlive the model.
  Owned<Compiled> import(std::string_view bytes) const;

  bool is_cpu() const { return name_ == "CPU"; }
  /// OpenVINO's threads belong to the process, and a child of one that has started them has none.
  static bool has_lost_its_threads();

 private:
  std::string get(const char* key) const;
  std::string type_for(const Tuning& tuning, DType weights) const;
  void set_threads(const Tuning& tuning) const;
  Owned<Model> read(const model::ModelFile& file) const;

  const Library& library_;
  Owned<Core> core_;
  std::string name_ = "CPU";
  /// As OpenVINO's properties.
  Entries options_;
};

inline constexpr const char* kPrecisionKey = "INFERENCE_PRECISION_HINT";

}  // namespace whereon::backends::openvino
