#pragma once

#include <onnxruntime_c_api.h>

// What the preloaded library asks of the one that holds whereon.
extern "C" {

/// Null if whereon cannot stand in for this runtime.
__attribute__((visibility("default"))) const OrtApiBase* whereon_stand_in_for(
    const OrtApiBase* runtime);

/// As `table::append_by_name`.
__attribute__((visibility("default"))) bool whereon_stand_in_append(OrtSessionOptions* options,
                                                                    const char* name, int number,
                                                                    const char* text);
}
