/* The C interface of commit ae52113. This file stops compiling or linking if any of it goes. */
#include <whereon/whereon.h>

#define HAS_TYPE(value, type) _Static_assert(_Generic(value, type: 1, default: 0), #value)
#define FUNCTION(result, name, ...)         \
  HAS_TYPE(&name, result (*)(__VA_ARGS__)); \
  result (*linked_##name)(__VA_ARGS__) = name
/* C initialises by position, so a field must also stay where it is. */
#define FIELD(owner, word, type, name)                                  \
  _Static_assert(offsetof(owner, name) == word * sizeof(void*), #name); \
  HAS_TYPE(&((owner*)0)->name, type*)
#define VALUE(name, value) _Static_assert(name == value, #name)

VALUE(WHEREON_FLOAT32, 1);
VALUE(WHEREON_UINT8, 2);
VALUE(WHEREON_INT8, 3);
VALUE(WHEREON_INT32, 6);
VALUE(WHEREON_INT64, 7);
VALUE(WHEREON_STRING, 8);
VALUE(WHEREON_BOOL, 9);
VALUE(WHEREON_FLOAT16, 10);
VALUE(WHEREON_FLOAT64, 11);
VALUE(WHEREON_NONE, 0);
VALUE(WHEREON_SEQUENCE, -1);
VALUE(WHEREON_MAP, -2);

FIELD(whereon_text, 0, const char*, data);
FIELD(whereon_text, 1, size_t, size);
FIELD(whereon_tensor, 0, const char*, name);
FIELD(whereon_tensor, 1, int32_t, dtype);
FIELD(whereon_tensor, 2, size_t, rank);
FIELD(whereon_tensor, 3, const int64_t*, shape);
FIELD(whereon_tensor, 4, void*, data);
FIELD(whereon_tensor, 5, size_t, size_bytes);

HAS_TYPE((whereon_log_sink)0, void (*)(void*, int, const char*));

typedef const char* Text;
typedef whereon_error Error;
typedef whereon_session Session;
typedef whereon_outputs Outputs;
typedef whereon_cancellation Cancellation;
typedef whereon_tensor Tensor;

FUNCTION(Text, whereon_version, void);
FUNCTION(int, whereon_error_code, const Error*);
FUNCTION(Text, whereon_error_text, const Error*);
FUNCTION(Text, whereon_error_json, const Error*);
FUNCTION(int, whereon_error_is_cancelled, const Error*);
FUNCTION(void, whereon_error_free, Error*);
FUNCTION(Error*, whereon_session_open, Text, Text, Session**);
FUNCTION(Error*, whereon_session_open_bytes, const void*, size_t, Text, Session**);
FUNCTION(void, whereon_session_free, Session*);
FUNCTION(Error*, whereon_session_run, const Session*, const Tensor*, size_t, const Text*, size_t,
         Outputs**);
FUNCTION(Error*, whereon_session_run_into, const Session*, const Tensor*, size_t, const Tensor*,
         size_t);
FUNCTION(Error*, whereon_session_run_limited, const Session*, const Tensor*, size_t, const Text*,
         size_t, double, const Cancellation*, Outputs**);
FUNCTION(Error*, whereon_session_run_into_limited, const Session*, const Tensor*, size_t,
         const Tensor*, size_t, double, const Cancellation*);
FUNCTION(Error*, whereon_session_report, const Session*, char**);
FUNCTION(Error*, whereon_session_model, const Session*, char**);
FUNCTION(Error*, whereon_cancellation_new, Cancellation**);
FUNCTION(void, whereon_cancellation_cancel, const Cancellation*);
FUNCTION(void, whereon_cancellation_free, Cancellation*);
FUNCTION(size_t, whereon_outputs_count, const Outputs*);
FUNCTION(const Tensor*, whereon_outputs_at, const Outputs*, size_t);
FUNCTION(void, whereon_outputs_free, Outputs*);
FUNCTION(Error*, whereon_info, Text, char**);
FUNCTION(Error*, whereon_plan, Text, Text, char**);
FUNCTION(void, whereon_json_free, char*);
FUNCTION(Error*, whereon_set_log_sink, whereon_log_sink, void*);

int main(void) { return 0; }
