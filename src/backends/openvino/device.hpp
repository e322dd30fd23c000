#pragma once

#include <list>
#include <span>

#include "backends/mending.hpp"
#include "backends/openvino/library.hpp"
#include "backends/openvino/options.hpp"

namespace whereon::backends::openvino {

/// One of OpenVINO's devices, for one model. Its functions throw a `Refusal`.
///
/// Models do not share a core. It would keep the threads of a closed model for the next one, and a
/// forked child would wait for them for ever.
class OpenDevice {
 public:
  /// The device that the first of `accelerators` selects, or the CPU.
  OpenDevice(const Library& library, std::span<const Step> accelerators, const Tuning& tuning = {});

  Device describe() const;
  /// Sets the precision, the threads and the options.
  void configure(const Tuning& tuning, const ModelInfo& model) const;
  /// Whether it is configured to compute in less than float32.
  bool is_lowered() const { return get(kPrecisionKey) != "f32"; }
  void set(const std::string& key, const std::string& value) const;
  Owned<Compiled> compile(const model::ModelFile& file, Mended& mended);
  /// `bytes` must outlive the model.
  Owned<Compiled> import(std::string_view bytes) const;

  const Options& options() const { return options_; }
  bool is_cpu() const { return options_.device == "CPU"; }
  /// OpenVINO's threads belong to the process, and a child of one that has started them has none.
  static bool has_lost_its_threads();

 private:
  std::string get(const char* key) const;
  std::string type_for(const Tuning& tuning, DType weights) const;
  void set_threads(const Tuning& tuning) const;
  Owned<Model> read(const model::ModelFile& file, Mended& mended);

  const Library& library_;
  Options options_;
  std::unique_ptr<Core, std::function<void(Core*)>> core_;
  /// Of a model that is too large for a protobuf.
  std::list<std::string> weights_;
};

}  // namespace whereon::backends::openvino
