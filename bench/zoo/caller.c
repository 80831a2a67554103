// caller.c: runs a model from C for bench/models, through the same few lines for both rivals.
//
//   caller value|grad|ort LIBRARY MODEL THREADS RESULT.npy INPUT.npy...
//
// RESULT.npy gives only the shape. It answers the commands that worker.py describes.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "../../include/cotan/library.h"

enum { MOST_TENSORS = 8, MOST_OUTPUTS = 4096, MOST_SAMPLES = 100000, LINE = 64 };

static int64_t shapes[MOST_TENSORS][MOST_TENSORS];
static DLTensor tensors[MOST_TENSORS];  // the result, and then the inputs
static size_t input_count;
static void *library;

static _Noreturn void fail(const char *message) {
  (void)fprintf(stderr, "caller: %s\n", message);
  exit(1);
}

#define REQUIRE(holds, message) ((holds) ? (void)0 : fail(message))

static size_t bytes_of(const DLTensor *t) {
  size_t bytes = t->dtype.bits / 8;
  for (int i = 0; i < t->ndim; i++) bytes *= (size_t)t->shape[i];
  return bytes;
}

// Of version 1, with float32 or int64.
static void read_npy(const char *path, size_t i) {
  int fd = open(path, O_RDONLY);
  REQUIRE(fd >= 0, path);
  char *file = mmap(NULL, (size_t)lseek(fd, 0, SEEK_END), PROT_READ, MAP_PRIVATE, fd, 0);
  REQUIRE(file != MAP_FAILED, path);
  close(fd);
  size_t start = 10 + (size_t)(unsigned char)file[8];
  bool is_real = memmem(file, start, "<f4", 3);
  DLTensor *t = &tensors[i];
  *t = (DLTensor){.device = {kDLCPU, 0}, .shape = shapes[i]};
  t->dtype = (DLDataType){is_real ? kDLFloat : kDLInt, is_real ? 32 : 64, 1};
  for (char *at = memchr(file + 10, '(', start); *at != ')' && at[1] != ')';)
    t->shape[t->ndim++] = strtol(at + 1, &at, 10);
  t->data = aligned_alloc(LINE, ((bytes_of(t) / LINE) + 1) * LINE);
  if (i) memcpy(t->data, file + start, bytes_of(t));
}

// ---- cotan: a library named "model" ----

static struct {
  void *instance;
  const char *function;
  const DLTensor *inputs[MOST_TENSORS], *outputs[MOST_OUTPUTS];
  size_t output_count;
  int (*call)(void *, const char *, const DLTensor **, size_t, const DLTensor **, size_t);
} cotan;

#define COTAN(name, result, ...) ((result (*)(__VA_ARGS__))dlsym(library, "model_" name))

static void check_cotan(int status) {
  if (status) REQUIRE(false, COTAN("error", const char *, void)());
}

static void open_cotan(const char *function, const char *weights, int threads) {
  const cotan_library *about = COTAN("describe", const cotan_library *, void)();
  check_cotan(COTAN("create", int, void **, const char *)(&cotan.instance,
                                                          about->weight_count ? weights : NULL));
  check_cotan(COTAN("set_threads", int, void *, int)(cotan.instance, threads));
  cotan.function = function;
  cotan.call = (__typeof__(cotan.call))dlsym(library, "model_call");
  cotan.output_count = about->functions[!strcmp(function, "grad")].output_count;
  cotan.outputs[0] = tensors;
  for (size_t i = 0; i < input_count; i++) cotan.inputs[i] = &tensors[1 + i];
}

static void run_cotan(void) {
  check_cotan(cotan.call(cotan.instance, cotan.function, cotan.inputs, input_count, cotan.outputs,
                         cotan.output_count));
}

// ---- ONNX Runtime. Its wheel has no header, but the positions in its table never change. ----

enum { MESSAGE = 2, NEW_ENV = 3, NO_TELEMETRY = 6, NEW_SESSION = 7, RUN = 9, NEW_OPTIONS = 10 };
enum { SET_THREADS = 24, INPUT_NAME = 36, OUTPUT_NAME = 37, NEW_TENSOR = 49, CPU_MEMORY = 69 };
enum { ALLOCATOR = 78, API_VERSION = 16, LOG_ERRORS = 3, ONNX_FLOAT = 1, ONNX_INT64 = 7 };

static struct {
  void **api, *session, *values[MOST_TENSORS], *names[MOST_TENSORS];
} ort;

#define ORT(position, ...) ((void *(*)(__VA_ARGS__))ort.api[position])

static void check_ort(void *status) {
  if (status) REQUIRE(false, ORT(MESSAGE, void *)(status));
}

static void open_ort(const char *model, int threads) {
  void *env = NULL, *options = NULL, *memory = NULL, *allocator = NULL;
  void **base = ((void **(*)(void))dlsym(library, "OrtGetApiBase"))();
  ort.api = ((void **(*)(uint32_t))base[0])(API_VERSION);
  check_ort(ORT(NEW_ENV, int, const char *, void **)(LOG_ERRORS, "bench", &env));
  check_ort(ORT(NO_TELEMETRY, void *)(env));
  check_ort(ORT(NEW_OPTIONS, void **)(&options));
  check_ort(ORT(SET_THREADS, void *, int)(options, threads));
  check_ort(
      ORT(NEW_SESSION, void *, const char *, void *, void **)(env, model, options, &ort.session));
  check_ort(ORT(CPU_MEMORY, int, int, void **)(0, 0, &memory));
  check_ort(ORT(ALLOCATOR, void **)(&allocator));
  for (size_t i = 0; i <= input_count; i++) {
    const DLTensor *t = &tensors[i];
    check_ort(ORT(i ? INPUT_NAME : OUTPUT_NAME, void *, size_t, void *, void **)(
        ort.session, i ? i - 1 : 0, allocator, &ort.names[i]));
    check_ort(ORT(NEW_TENSOR, void *, void *, size_t, const int64_t *, size_t, int, void **)(
        memory, t->data, bytes_of(t), t->shape, (size_t)t->ndim,
        t->dtype.code == kDLFloat ? ONNX_FLOAT : ONNX_INT64, &ort.values[i]));
  }
}

static void run_ort(void) {
  check_ort(ORT(RUN, void *, void *, void **, void **, size_t, void **, size_t, void **)(
      ort.session, NULL, ort.names + 1, ort.values + 1, input_count, ort.names, 1, ort.values));
}

// ---- The commands ----

static double now(void) {
  struct timespec t = {0};
  (void)clock_gettime(CLOCK_MONOTONIC, &t);
  return (double)t.tv_sec + (1e-9 * (double)t.tv_nsec);
}

static double time_calls(void (*run)(void), int count) {
  double start = now();
  for (int i = 0; i < count; i++) run();
  return (now() - start) / count;
}

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// Short calls go in batches, so that the clock's own time does not count.
static double median_seconds(void (*run)(void), double budget) {
  static double samples[MOST_SAMPLES];
  size_t count = 0;
  int batch = time_calls(run, 1) < 1e-3 && time_calls(run, 10) < 1e-4 ? 50 : 1;
  for (double end = now() + budget; count < 3 || (count < MOST_SAMPLES && now() < end);)
    samples[count++] = time_calls(run, batch);
  qsort(samples, count, sizeof *samples, compare);
  return samples[count / 2];
}

static void save(const char *name, const char *path) {
  const DLTensor *t = tensors;
  if (strcmp(name, "result0") != 0)
    t = COTAN("output", const DLTensor *, void *, const char *)(cotan.instance, name);
  FILE *out = fopen(path, "wb");
  REQUIRE(out, path);
  bool is_written = t && fwrite(t->data, bytes_of(t), 1, out);
  REQUIRE(!fclose(out) && is_written, name);
}

int main(int argc, char **argv) {
  enum { KIND = 1, LIBRARY, MODEL, THREADS, FILES };
  REQUIRE(argc > FILES && argc <= FILES + MOST_TENSORS, "see bench/zoo/caller.c for its arguments");
  input_count = (size_t)argc - FILES - 1;
  for (size_t i = 0; i <= input_count; i++) read_npy(argv[FILES + i], i);
  if (!(library = dlopen(argv[LIBRARY], RTLD_NOW))) REQUIRE(false, dlerror());
  int threads = (int)strtol(argv[THREADS], NULL, 10);
  void (*run)(void) = strcmp(argv[KIND], "ort") ? run_cotan : run_ort;
  if (run == run_ort) open_ort(argv[MODEL], threads);
  else open_cotan(argv[KIND], argv[MODEL], threads);
  run();
  double answer = 0;
  for (char line[8192];
       printf("%g\n", answer) > 0 && !fflush(stdout) && fgets(line, sizeof line, stdin);) {
    char *rest = line, *word = strsep(&rest, " \n");
    if (rest && *rest) save(word, strsep(&rest, "\n"));
    else answer = median_seconds(run, strtod(word, NULL));
  }
}
