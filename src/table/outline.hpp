#pragma once

#include "backends/ort/program_backend.hpp"

namespace whereon::table {

/// A session with the model's inputs, outputs and metadata, and without its weights. It loads the
/// whole model for a moment, because the runtime works out the outputs' shapes. Null if that fails,
/// or if the model has more than tensors without defaults.
std::shared_ptr<OrtSession> outline_of(const backends::ort::Runtime& runtime,
                                       const backends::ort::Program& program,
                                       const std::optional<fs::path>& file,
                                       std::span<const std::byte> bytes);

}  // namespace whereon::table
