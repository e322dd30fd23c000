#pragma once

#include "backends/mending.hpp"

// The rows that more than one backend has in its table.
namespace whereon::backends::flaws {

/// An index that is out of range is not refused. A guard does that, and until the run ends the
/// runtime gets 0 in its place. It gets no negative index either.
Flaw unchecked_indices();
/// The largest of nothing but -inf is taken to be the lowest finite number.
Flaw infinite_extremes();
/// A tensor of zeros gets the scale 0, and halves are rounded by chance.
Flaw dynamic_quantisation();
/// These round to float16 at each step, where ONNX Runtime rounds only the result.
Flaw float16_steps(std::string_view operators);

Flaw attention_window();
Flaw space_to_depth_by_columns();

}  // namespace whereon::backends::flaws
