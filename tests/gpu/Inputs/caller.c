// Calls the library of scale.mlir with tensors on the host and, given an argument, on the device.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#if __has_include("scale.h")
#include "scale.h"

enum { N = 3, BYTES = N * sizeof(float) };

static const float x[N] = {1, 2, 3};
static scale_instance *m;

static void must(cotan_status status) {
  if (status == COTAN_OK) return;
  printf("status %d: %s\n", status, scale_error());
  scale_destroy(m);
  exit(1);
}

static void show(const char *label, const float *values) {
  printf("%s: %g %g %g\n", label, values[0], values[1], values[2]);
}

static void *driver(const char *name) { return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name); }
#define DRIVE(name, parameters, ...) \
  if (((int(*) parameters)driver(name))(__VA_ARGS__)) abort()

static float *on_device(const float *values, size_t shift) {
  float *memory = NULL;
  DRIVE("cuMemAlloc_v2", (float **, size_t), &memory, BYTES + (shift * sizeof(float)));
  if (values)
    DRIVE("cuMemcpyHtoD_v2", (float *, const float *, size_t), memory + shift, values, BYTES);
  return memory + shift;
}

static void show_device(const char *label, const float *memory) {
  float values[N] = {0};
  DRIVE("cuMemcpyDtoH_v2", (float *, const float *, size_t), values, memory, BYTES);
  show(label, values);
}

static DLTensor tensor_at(float *data, int rank, int device_type) {
  static int64_t shape[] = {N};
  return (DLTensor){data, {device_type, 0}, rank, {kDLFloat, 32, 1}, shape, NULL, 0};
}

static void with_host_tensors(void) {
  float y[N], dx[N], sum = 0;
  must(scale_grad(m, N, x, NULL, 1, y, &sum, dx));
  show("host", y);
  show("gradient", dx);
  float *w = scale_weight(m, "w")->data;
  for (*w = 3; *w < 5; ++*w) must(scale_value(m, N, x, y, &sum));
  show("changed weight", y);
}

static void with_device_tensors(void) {
  void *context = NULL, *stream = NULL;
  DRIVE("cuDevicePrimaryCtxRetain", (void **, int), &context, 0);
  DRIVE("cuCtxSetCurrent", (void *), context);
  DRIVE("cuStreamCreate", (void **, unsigned), &stream, 0);
  must(scale_set_stream(m, stream));
  DLTensor in = tensor_at(on_device(x, 0), 1, kDLCUDA),
           out = tensor_at(on_device(NULL, 0), 1, kDLCUDA);
  DLTensor w = tensor_at(on_device(x, 0) + 1, 0, kDLCUDA), foreign = tensor_at(in.data, 1, kDLROCM);
  must(scale_set_weight(m, "w", &w));
  must(scale_call(m, "value", (const DLTensor *[]){&in}, 1, (const DLTensor *[]){&out, NULL}, 2));
  show_device("device", out.data);
  printf("types %d %d\n", scale_output(m, "result0")->device.device_type,
         scale_output(m, "result1")->device.device_type);
  float *crooked = on_device(NULL, 1), sum = 0;
  must(scale_value(m, N, on_device(x, 1), crooked, &sum));
  show_device("unaligned", crooked);
  scale_tape *tape = NULL;
  must(scale_forward(m, N, in.data, in.data, &sum, &tape));
  show_device("in place", in.data);
  must(scale_backward(m, tape, NULL, 1, out.data));
  show_device("backward", out.data);
  if (scale_call(m, "value", (const DLTensor *[]){&foreign}, 1, NULL, 0)) puts(scale_error());
  DRIVE("cuStreamDestroy_v2", (void *), stream);
  must(scale_set_stream(m, NULL));
}

int main(int count, char **words) {
  (void)words;
  must(scale_create(&m, NULL));
  with_host_tensors();
  if (count > 1) with_device_tensors();
  scale_destroy(m);
  return 0;
}
#endif
