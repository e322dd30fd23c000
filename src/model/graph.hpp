#pragma once

#include "model/model_file.hpp"

// Questions that need a model's nodes and not just its header. Each reads the file again. The
// runtime is the judge of a model, so one that cannot be read here just gets no answer.
namespace whereon::model {

using TableRows = std::map<std::string, std::int64_t>;

/// For each input that the model only uses to look up rows in its weights, the rows of the smallest
/// such table.
TableRows rows_indexed_by_inputs(const ModelFile& model);

/// Whether a signed 8-bit matrix that the model computes with uses more than 7 of its bits. In a
/// .ort file any may.
bool has_wide_int8_weights(const ModelFile& model);

}  // namespace whereon::model
