#pragma once

#include <whereon/report.hpp>

#include "core/json.hpp"

// The parts of a report, which read the same in the other results that have them.
namespace whereon {

WHEREON_JSON_FIELDS(Device, name, kind, software, driver, tf32, libraries)
WHEREON_JSON_FIELDS(RejectedLibrary, library, source, reason)
WHEREON_JSON_FIELDS(OutputReport, name, dtype, shape)
WHEREON_JSON_FIELDS(CacheReport, status, kind, entry)
WHEREON_JSON_FIELDS(ProfileReport, aim, file, settings)
WHEREON_JSON_FIELDS(Numerics, weights, quantization, batch_dependent, compute, variant)
WHEREON_JSON_FIELDS(Accuracy, output, cosine, worst_cosine, error, argmax, vectors, pooled_cosine,
                    neighbours, width)
WHEREON_JSON_FIELDS(TunedReport, form, original_digest, accept, cases, accuracy, runtime, cpu,
                    command_accepted)
WHEREON_JSON_FIELDS(ExpectedOutputsReport, file, fingerprint, cases_run, absolute_error,
                    relative_error, cosine)
void to_json(Json& json, const RuntimeReport& runtime);

}  // namespace whereon
