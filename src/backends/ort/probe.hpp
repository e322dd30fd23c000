#pragma once

#include <functional>
#include <variant>

#include "backends/ort/plugins.hpp"

namespace whereon::backends::ort {

/// A refusal without words, whose cause only the provider's files can show.
inline constexpr const char* kLeftOut = "onnxruntime left it out of the session; its log says why";

/// Registers one accelerator on throw-away options: the device that it opens, or the root cause of
/// why not. Trying decides; files and drivers only explain. `try_to_register` throws `Refusal`.
std::variant<Registered, Failure> probe(const RuntimeInfo& runtime, const Plugins& plugins,
                                        const Step& step, const Host& host,
                                        const std::function<void()>& try_to_register);

}  // namespace whereon::backends::ort
