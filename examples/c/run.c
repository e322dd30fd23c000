/* Runs a model that takes one float vector "x", and prints its first output and the report.
 *
 *   cc run.c $(pkg-config --cflags --libs whereon) -o run */
#include <stdio.h>
#include <stdlib.h>

#include <whereon/whereon.h>

static void check(whereon_error* error) {
  if (error == NULL) return;
  const int code = whereon_error_code(error);
  fprintf(stderr, "error: %s\n", whereon_error_text(error));
  whereon_error_free(error);
  exit(code);
}

int main(int argc, char** argv) {
  whereon_session* session = NULL;
  check(
      whereon_session_open(argc > 1 ? argv[1] : "model.onnx", "{\"device\": \"auto\"}", &session));

  float x[] = {-1, 2, 3};
  const int64_t shape[] = {3};
  const whereon_tensor input = {"x", WHEREON_FLOAT32, 1, shape, x, sizeof x};
  whereon_outputs* outputs = NULL;
  check(whereon_session_run(session, &input, 1, NULL, 0, &outputs));

  const whereon_tensor* y = whereon_outputs_at(outputs, 0);
  for (size_t i = 0; i < y->size_bytes / sizeof(float); ++i)
    printf("%g ", ((const float*)y->data)[i]);

  char* report = NULL;
  check(whereon_session_report(session, &report));
  printf("\n%s\n", report);

  whereon_json_free(report);
  whereon_outputs_free(outputs);
  whereon_session_free(session);
  return 0;
}
