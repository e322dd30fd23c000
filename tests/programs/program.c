/* A program that knows nothing of whereon: program MODEL [LOAD [RUN [PROVIDER]]].
 *
 * It prints what the session says of the model, and the outputs for a batch of four rows. Integer
 * inputs are texts of different lengths. With -DOPEN=LIBRARY it loads the runtime as Go does. */
#include <dlfcn.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <onnxruntime_c_api.h>

enum { kMost = 8, kRows = 4, kTokens = 160 };

OrtStatus* OrtSessionOptionsAppendExecutionProvider_CPU(OrtSessionOptions* options, int use_arena);

static const OrtApi* api;
static OrtAllocator* allocator;
static void* library;
static const char *load = "path", *run = "plain", *provider = "none";

static void check(OrtStatus* status) {
  if (status == NULL) return;
  fprintf(stderr, "status %d: %s\n", (int)api->GetErrorCode(status), api->GetErrorMessage(status));
  fflush(stdout);
  _Exit(40);
}

static int is(const char* given, const char* word) { return strcmp(given, word) == 0; }

static void add_provider(OrtSessionOptions* options) {
  if (is(provider, "cuda")) {
    const char *keys[] = {"device_id", "gpu_mem_limit"}, *values[] = {"1", "1000000"};
    OrtCUDAProviderOptionsV2* cuda = NULL;
    check(api->CreateCUDAProviderOptions(&cuda));
    check(api->UpdateCUDAProviderOptions(cuda, keys, values, 2));
    check(api->SessionOptionsAppendExecutionProvider_CUDA_V2(options, cuda));
    api->ReleaseCUDAProviderOptions(cuda);
  }
  if (is(provider, "cpu-by-name")) {
#ifdef OPEN
    OrtStatus* (*append)(OrtSessionOptions*, int) = NULL;
    *(void**)&append = dlsym(library, "OrtSessionOptionsAppendExecutionProvider_CPU");
    check(append(options, 0));
#else
    check(OrtSessionOptionsAppendExecutionProvider_CPU(options, 0));
#endif
  }
}

static OrtSession* edited(OrtEnv* env, const char* path, OrtSessionOptions* options) {
  OrtSession* session = NULL;
  const OrtModelEditorApi* editor = api->GetModelEditorApi();
  check(editor->CreateModelEditorSession(env, path, options, &session));
  check(editor->FinalizeModelEditorSession(session, options, NULL));
  return session;
}

static OrtSession* open_model(OrtEnv* env, const char* path, OrtSessionOptions* options,
                              OrtPrepackedWeightsContainer* packed) {
  OrtSession* session = NULL;
  if (is(load, "editor")) return edited(env, path, options);
  if (is(load, "path")) check(api->CreateSession(env, path, options, &session));
  if (is(load, "packed-path"))
    check(api->CreateSessionWithPrepackedWeightsContainer(env, path, options, packed, &session));
  if (session != NULL) return session;
  FILE* file = fopen(path, "rb");
  fseek(file, 0, SEEK_END);
  const size_t size = (size_t)ftell(file);
  char* bytes = malloc(size);
  fseek(file, 0, SEEK_SET);
  if (fread(bytes, 1, size, file) != size) abort();
  fclose(file);
  check(is(load, "bytes") ? api->CreateSessionFromArray(env, bytes, size, options, &session)
                          : api->CreateSessionFromArrayWithPrepackedWeightsContainer(
                                env, bytes, size, options, packed, &session));
  free(bytes);
  return session;
}

/* Prints the declaration, and makes a value that fits it. */
static OrtValue* value_for(const char* name, OrtTypeInfo* info) {
  const OrtTensorTypeAndShapeInfo* tensor = NULL;
  ONNXTensorElementDataType type = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  int64_t shape[kMost];
  const char* names[kMost];
  size_t rank = 0;
  size_t count = 1;
  check(api->CastTypeInfoToTensorInfo(info, &tensor));
  check(api->GetTensorElementType(tensor, &type));
  check(api->GetDimensionsCount(tensor, &rank));
  check(api->GetDimensions(tensor, shape, rank));
  check(api->GetSymbolicDimensions(tensor, names, rank));
  printf("# %s %d", name, (int)type);
  for (size_t i = 0; i < rank; ++i) {
    printf(" %s%ld", names[i], (long)shape[i]);
    if (shape[i] < 0) shape[i] = i == 0 ? kRows : kTokens;
    count *= (size_t)shape[i];
  }
  printf("\n");
  api->ReleaseTypeInfo(info);

  OrtValue* value = NULL;
  void* data = NULL;
  check(api->CreateTensorAsOrtValue(allocator, shape, rank, type, &value));
  check(api->GetTensorMutableData(value, &data));
  for (size_t i = 0; i < count; ++i) {
    const int is_real = i % kTokens < (i / kTokens == 1 ? (size_t)kTokens : 8);
    if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT) ((float*)data)[i] = (float)(i % 7) - 2;
    if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64)
      ((int64_t*)data)[i] = strstr(name, "mask") ? is_real : strstr(name, "type") ? 0 : i % 50;
  }
  return value;
}

static void print_metadata(OrtSession* session) {
  OrtModelMetadata* about = NULL;
  char *graph = NULL, *labels = NULL;
  check(api->SessionGetModelMetadata(session, &about));
  check(api->ModelMetadataGetGraphName(about, allocator, &graph));
  check(api->ModelMetadataLookupCustomMetadataMap(about, allocator, "labels", &labels));
  printf("# %s %s\n", graph, labels != NULL ? labels : "");
  allocator->Free(allocator, graph);
  if (labels != NULL) allocator->Free(allocator, labels);
  api->ReleaseModelMetadata(about);
}

static void signal_end(void* ended, OrtValue** outputs, size_t count, OrtStatus* status) {
  (void)outputs, (void)count;
  check(status);
  sem_post(ended);
}

static void run_model(OrtSession* session) {
  char *names[kMost], *output_name = NULL;
  OrtValue *inputs[kMost], *output = NULL;
  OrtTypeInfo* info = NULL;
  size_t count = 0;
  check(api->SessionGetInputCount(session, &count));
  for (size_t i = 0; i < count; ++i) {
    check(api->SessionGetInputName(session, i, allocator, &names[i]));
    check(api->SessionGetInputTypeInfo(session, i, &info));
    inputs[i] = value_for(names[i], info);
  }
  check(api->SessionGetOutputName(session, 0, allocator, &output_name));
  check(api->SessionGetOutputTypeInfo(session, 0, &info));
  OrtValue* buffer = value_for(output_name, info);
  if (is(run, "buffer") || is(run, "binding")) output = buffer;

  OrtRunOptions* options = NULL;
  check(api->CreateRunOptions(&options));
  const char* const* feeds = (const char* const*)names;
  const char* const* fetches = (const char* const*)&output_name;
  const OrtValue* const* values = (const OrtValue* const*)inputs;
  if (is(run, "binding")) {
    OrtIoBinding* binding = NULL;
    check(api->CreateIoBinding(session, &binding));
    for (size_t i = 0; i < count; ++i) check(api->BindInput(binding, names[i], inputs[i]));
    check(api->BindOutput(binding, output_name, output));
    check(api->RunWithBinding(session, options, binding));
    api->ReleaseIoBinding(binding);
  } else if (is(run, "async")) {
    sem_t ended;
    sem_init(&ended, 0, 0);
    check(api->RunAsync(session, options, feeds, values, count, fetches, 1, &output, signal_end,
                        &ended));
    sem_wait(&ended);
  } else {
    check(api->Run(session, options, feeds, values, count, fetches, 1, &output));
  }
  api->ReleaseRunOptions(options);

  OrtTensorTypeAndShapeInfo* shape = NULL;
  size_t size = 0;
  float* numbers = NULL;
  check(api->GetTensorTypeAndShape(output, &shape));
  check(api->GetTensorShapeElementCount(shape, &size));
  check(api->GetTensorMutableData(output, (void**)&numbers));
  for (size_t row = 0; row < kRows; ++row) {
    for (size_t i = 0; i < size / kRows && i < 16; ++i)
      printf("%.9g ", numbers[(row * size / kRows) + i]);
    printf("\n");
  }
  api->ReleaseTensorTypeAndShapeInfo(shape);
  if (output != buffer) api->ReleaseValue(output);
  api->ReleaseValue(buffer);
  allocator->Free(allocator, output_name);
  for (size_t i = 0; i < count; ++i) {
    api->ReleaseValue(inputs[i]);
    allocator->Free(allocator, names[i]);
  }
}

static void log_to(void* file, OrtLoggingLevel level, const char* category, const char* id,
                   const char* location, const char* message) {
  (void)level, (void)category, (void)id, (void)location;
  fprintf(*(FILE**)file, "runtime: %s\n", message);
}

static void work(const char* model) {
#ifdef OPEN
  const OrtApiBase* (*entry)(void) = NULL;
  library = dlopen(OPEN, RTLD_NOW);
  *(void**)&entry = dlsym(library, "OrtGetApiBase");
  api = entry()->GetApi(is(load, "editor") ? 22 : 16);
#else
  api = OrtGetApiBase()->GetApi(22);
#endif
  FILE** log = malloc(sizeof(FILE*));
  *log = stderr;
  OrtEnv* env = NULL;
  OrtSessionOptions* options = NULL;
  OrtPrepackedWeightsContainer* packed = NULL;
  check(api->CreateEnvWithCustomLogger(log_to, (void*)log, ORT_LOGGING_LEVEL_ERROR, "c", &env));
  check(api->GetAllocatorWithDefaultOptions(&allocator));
  check(api->CreatePrepackedWeightsContainer(&packed));
  check(api->CreateSessionOptions(&options));
  add_provider(options);
  check(api->SetIntraOpNumThreads(options, 2));
  OrtSession* session = open_model(env, model, options, packed);
  api->ReleaseSessionOptions(options);
  print_metadata(session);
  run_model(session);
  api->ReleaseSession(session);
  api->ReleasePrepackedWeightsContainer(packed);
  api->ReleaseEnv(env);
  free((void*)log);
  if (library != NULL) dlclose(library);
}

int main(int count, char** words) {
  if (count > 2) load = words[2];
  if (count > 3) run = words[3];
  if (count > 4) provider = words[4];
  work(words[1]);
#ifdef OPEN
  work(words[1]);
#endif
  return 0;
}
