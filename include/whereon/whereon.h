/* whereon's C interface. Settings and reports are JSON, and text is UTF-8.
 *
 * A function that can fail returns NULL, or an error that the caller frees; its results are then
 * left untouched. No exception leaves the library. A session may be used from many threads. */
#ifndef WHEREON_WHEREON_H
#define WHEREON_WHEREON_H

/* NOLINTBEGIN(modernize-*): this is C */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if !defined(_WIN32)
#define WHEREON_C_API __attribute__((visibility("default")))
#elif defined(WHEREON_BUILDING)
#define WHEREON_C_API __declspec(dllexport)
#else
#define WHEREON_C_API
#endif

struct OrtApiBase;
struct OrtSession;

typedef struct whereon_error whereon_error;
typedef struct whereon_session whereon_session;
typedef struct whereon_outputs whereon_outputs;
typedef struct whereon_cancellation whereon_cancellation;

/* ONNX's numbers for the element types; any other of them may be used too. */
enum {
  WHEREON_FLOAT32 = 1,
  WHEREON_UINT8 = 2,
  WHEREON_INT8 = 3,
  WHEREON_INT32 = 6,
  WHEREON_INT64 = 7,
  WHEREON_STRING = 8,
  WHEREON_BOOL = 9,
  WHEREON_FLOAT16 = 10,
  WHEREON_FLOAT64 = 11
};

/* In place of a type, for values that are not tensors. `data` then points to `size_bytes` of
 * further whereon_tensors, without names: a sequence's items, or a map's keys and its values. An
 * absent optional value has none. */
enum { WHEREON_NONE = 0, WHEREON_SEQUENCE = -1, WHEREON_MAP = -2 };

/* An element of a string tensor. */
typedef struct whereon_text {
  const char* data;
  size_t size;
} whereon_text;

/* A view of a dense, row-major array, in the CPU's memory unless a whereon_location says otherwise.
 */
typedef struct whereon_tensor {
  const char* name;
  int32_t dtype;
  size_t rank;
  const int64_t* shape;
  void* data;
  size_t size_bytes;
} whereon_tensor;

WHEREON_C_API const char* whereon_version(void);

/* The command's exit status for it: 1 mismatch, 2 config, 3 unavailable, 4 model, 5 input,
 * 6 inference, 7 output. The texts live as long as the error. */
WHEREON_C_API int whereon_error_code(const whereon_error* error);
WHEREON_C_API const char* whereon_error_text(const whereon_error* error);
WHEREON_C_API const char* whereon_error_json(const whereon_error* error);
WHEREON_C_API void whereon_error_free(whereon_error* error);

/* `settings` may be NULL. The bytes are needed only during the call. */
WHEREON_C_API whereon_error* whereon_session_open(const char* path, const char* settings,
                                                  whereon_session** session);
WHEREON_C_API whereon_error* whereon_session_open_bytes(const void* bytes, size_t size,
                                                        const char* settings,
                                                        whereon_session** session);
WHEREON_C_API void whereon_session_free(whereon_session* session);

/* Returns the outputs in `names`, or all of them if there are no names. Inputs are read in place.
 */
WHEREON_C_API whereon_error* whereon_session_run(const whereon_session* session,
                                                 const whereon_tensor* inputs, size_t input_count,
                                                 const char* const* names, size_t name_count,
                                                 whereon_outputs** outputs);
/* Writes the outputs into the caller's memory. String outputs are not supported. */
WHEREON_C_API whereon_error* whereon_session_run_into(const whereon_session* session,
                                                      const whereon_tensor* inputs,
                                                      size_t input_count,
                                                      const whereon_tensor* outputs,
                                                      size_t output_count);

/* The same, but the run ends with an error after `seconds` (0: never), or once `cancellation`
 * (which may be NULL) is cancelled. The run stops once the current node finishes. */
WHEREON_C_API whereon_error* whereon_session_run_limited(
    const whereon_session* session, const whereon_tensor* inputs, size_t input_count,
    const char* const* names, size_t name_count, double seconds,
    const whereon_cancellation* cancellation, whereon_outputs** outputs);
WHEREON_C_API whereon_error* whereon_session_run_into_limited(
    const whereon_session* session, const whereon_tensor* inputs, size_t input_count,
    const whereon_tensor* outputs, size_t output_count, double seconds,
    const whereon_cancellation* cancellation);

/* Where a tensor's memory is, numbered as DLPack's DLDevice is: 1 is the CPU, 2 CUDA, 10 ROCm, 15
 * WebGPU and 12 any other. On a device, `data` is that device's address or handle. */
typedef struct whereon_location {
  int32_t type;
  int32_t id;
} whereon_location;

/* All that a run can be asked. Start from zeros, and fill in what is needed. */
typedef struct whereon_run {
  const whereon_tensor* inputs;
  /* One for each input, or NULL if all are on the CPU. */
  const whereon_location* input_locations;
  size_t input_count;
  /* The outputs to return; all of them if there are no names. */
  const char* const* names;
  size_t name_count;
  /* Those to leave in the accelerator's memory, if it has any, as inputs of a later run. */
  const char* const* keep_on_device;
  size_t keep_count;
  double seconds;
  const whereon_cancellation* cancellation;
} whereon_run;

WHEREON_C_API whereon_error* whereon_session_run_with(const whereon_session* session,
                                                      const whereon_run* run,
                                                      whereon_outputs** outputs);
/* `locations` is as `input_locations`. The run's `names` and `keep_on_device` do not apply. */
WHEREON_C_API whereon_error* whereon_session_run_into_with(const whereon_session* session,
                                                           const whereon_run* run,
                                                           const whereon_tensor* outputs,
                                                           const whereon_location* locations,
                                                           size_t output_count);

/* Whether a time limit or a cancellation ended the run. */
WHEREON_C_API int whereon_error_is_cancelled(const whereon_error* error);

/* Many runs may share a cancellation. Any thread may cancel it, and it stays cancelled. */
WHEREON_C_API whereon_error* whereon_cancellation_new(whereon_cancellation** cancellation);
WHEREON_C_API void whereon_cancellation_cancel(const whereon_cancellation* cancellation);
WHEREON_C_API void whereon_cancellation_free(whereon_cancellation* cancellation);

WHEREON_C_API size_t whereon_outputs_count(const whereon_outputs* outputs);
/* Lives as long as `outputs`, which may outlive the session. NULL past the end. */
WHEREON_C_API const whereon_tensor* whereon_outputs_at(const whereon_outputs* outputs,
                                                       size_t index);
/* Zeros past the end. */
WHEREON_C_API whereon_location whereon_outputs_location(const whereon_outputs* outputs,
                                                        size_t index);
WHEREON_C_API void whereon_outputs_free(whereon_outputs* outputs);

/* These give JSON, which whereon_json_free frees. `host` is a host file's content, or NULL. */
WHEREON_C_API whereon_error* whereon_session_report(const whereon_session* session, char** json);
WHEREON_C_API whereon_error* whereon_session_model(const whereon_session* session, char** json);
WHEREON_C_API whereon_error* whereon_session_stats(const whereon_session* session, char** json);
WHEREON_C_API whereon_error* whereon_info(const char* settings, char** json);
WHEREON_C_API whereon_error* whereon_plan(const char* settings, const char* host, char** json);
WHEREON_C_API whereon_error* whereon_plan_for(const char* model, const char* settings,
                                              const char* host, char** json);
WHEREON_C_API whereon_error* whereon_inspect(const char* model, char** json);
WHEREON_C_API whereon_error* whereon_inspect_bytes(const void* bytes, size_t size, char** json);
WHEREON_C_API void whereon_json_free(char* json);

/* A table to use in place of the runtime's own, as ort_api.hpp describes. Here and below, `runtime`
 * is the program's OrtGetApiBase(). Errors, even in `settings`, come as an OrtStatus. The result is
 * NULL only for a runtime that is too old, and the log then says so. */
WHEREON_C_API const struct OrtApiBase* whereon_ort_api_base(const struct OrtApiBase* runtime,
                                                            const char* settings);
/* Of a session of that table. The report is null for one that whereon has left to the runtime. */
WHEREON_C_API whereon_error* whereon_ort_session_report(const struct OrtSession* session,
                                                        char** json);
WHEREON_C_API whereon_error* whereon_ort_session_stats(const struct OrtSession* session,
                                                       char** json);
/* A list of the reports of all that are open, oldest first. */
WHEREON_C_API whereon_error* whereon_ort_session_reports(char** json);
/* Hands over the error behind this thread's last failure to open a session there, or NULL. */
WHEREON_C_API whereon_error* whereon_ort_last_error(void);
/* From now on all of whereon uses it, unless ort_library or ORT_DYLIB_PATH names another. */
WHEREON_C_API whereon_error* whereon_link_runtime(const struct OrtApiBase* runtime);

/* The inputs, or the outputs, of one run. */
typedef struct whereon_case {
  const whereon_tensor* tensors;
  size_t count;
} whereon_case;

/* What a tool works on. Start from zeros, and fill in what is needed. */
typedef struct whereon_job {
  const char* model;
  const char* settings;
  /* The tool's own options as JSON, such as {"budget": 30}. Times are in seconds.
   *
   * time_limit, command  what a child process may take, and the whereon command that it runs
   * dims, shapes, seed   random inputs: {"dims": {"batch": [1, 8]}, "shapes": {"mask": [8, 128]}}
   * recording            a recording to take the inputs from
   * full                 doctor: whether to make the full check
   * seconds, compare     bench, profile: how long, and rows: [["one", {"intra_threads": 1}]]
   * trace                profile: a file that receives the trace
   * tolerance, atol      verify, tune: the relative and the absolute tolerance
   * runs, save           verify: the runs of each case, and a file for expect_outputs
   * reference            verify: its settings; like a row's, they may name another "model"
   * accept               verify, tune, derive: a list of bounds, such as "cosine=0.998"
   * accept_command       tune: a shell command that accepts a form by exiting with 0
   * aim, budget          tune: what to improve, and how long to search
   * export_dir           tune: a folder that receives the tuned form
   * python               tune, derive: the Python that derives a model
   * precision, output    derive: "int8" or "fp16", and the file to write
   * random               warm_cache: whether to run the model on random inputs too */
  const char* options;
  const whereon_case* inputs;
  size_t input_count;
  /* Stored outputs, for whereon_verify. */
  const whereon_case* expected;
  size_t expected_count;
  /* Called several times a second with the fraction completed. Return nonzero to cancel. */
  int (*progress)(void* context, const char* doing, double done);
  void* context;
} whereon_job;

/* The tools give the JSON that the command prints. `html` may be NULL; whereon_json_free frees it.
 */
WHEREON_C_API whereon_error* whereon_doctor(const whereon_job* job, char** json);
WHEREON_C_API whereon_error* whereon_bench(const whereon_job* job, char** json, char** html);
WHEREON_C_API whereon_error* whereon_profile(const whereon_job* job, char** json, char** html);
WHEREON_C_API whereon_error* whereon_verify(const whereon_job* job, char** json);
WHEREON_C_API whereon_error* whereon_tune(const whereon_job* job, char** json);
WHEREON_C_API whereon_error* whereon_derive(const whereon_job* job, char** json);
WHEREON_C_API whereon_error* whereon_warm_cache(const whereon_job* job, char** json);
/* With the option "tuned": true, these two are about the results of tune instead. */
WHEREON_C_API whereon_error* whereon_list_cache(const whereon_job* job, char** json);
WHEREON_C_API whereon_error* whereon_clear_cache(const whereon_job* job, char** json);
/* The profile's settings, or null. */
WHEREON_C_API whereon_error* whereon_stored_profile(const whereon_job* job, char** json);

/* The tools work in child processes of the whereon command. A program that links whereon statically
 * can stand in for it by calling this first in main. In such a child it does not return. */
WHEREON_C_API whereon_error* whereon_serve_tools(void);

/* Levels are 0 debug, 1 info, 2 warning and 3 error. NULL restores the default sink. */
typedef void (*whereon_log_sink)(void* context, int level, const char* message);
WHEREON_C_API whereon_error* whereon_set_log_sink(whereon_log_sink sink, void* context);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
