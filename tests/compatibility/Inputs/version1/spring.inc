/* The function "spring", compiled by cotan 0.1.0 for cpu:x86-64.

   Make an instance, call its functions, and destroy it. An instance serves one thread at a
   time, and different instances run at once. It keeps its workspace, so calls allocate only
   while the sizes grow. Tensors are dense and in row-major order, and outputs are overwritten.
   An output may share memory with an input. 16-bit floats are passed as their bits.

   Arguments are checked, unless COTAN_CHECK_INPUTS is 0, false or off when the instance is made.
   A call that fails gives a status other than COTAN_OK, or null. Its outputs are then undefined,
   and the instance is as it was. */
#ifndef spring_COTAN_H
#define spring_COTAN_H

#ifndef COTAN_LIBRARY_VERSION
#define COTAN_LIBRARY_VERSION 1

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if !defined(DLPACK_DLPACK_H_) && defined(__has_include)
#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif
#endif

/* The part of DLPack 1.x that is used here. If you have dlpack.h, include it first. */
#ifndef DLPACK_DLPACK_H_
enum { kDLCPU = 1, kDLCUDA = 2, kDLROCM = 10 };
enum { kDLInt = 0, kDLUInt = 1, kDLFloat = 2, kDLBfloat = 4, kDLBool = 6 };
typedef struct {
  int32_t device_type, device_id;
} DLDevice;
typedef struct {
  uint8_t code, bits;
  uint16_t lanes;
} DLDataType;
typedef struct {
  void *data; /* the first element is `byte_offset` bytes further on */
  DLDevice device;
  int32_t ndim;
  DLDataType dtype;
  int64_t *shape, *strides; /* strides count elements; null means row-major order */
  uint64_t byte_offset;
} DLTensor;
#endif

typedef enum {
  COTAN_OK,
  COTAN_BAD_ARGUMENT,
  COTAN_FAILED, /* the computation could not go on */
  COTAN_NO_MEMORY,
  COTAN_BAD_FILE,
  COTAN_WRONG_MACHINE
} cotan_status;

/* A size: scale * symbols[symbol] + offset, or `offset` alone if `symbol` is -1. */
typedef struct {
  int64_t symbol, scale, offset;
} cotan_size;

/* A number that may change from call to call. By `source`, the inputs give it ('i'), only the run
   reveals it ('r'), or it is computed from earlier ones ('+', '-', '*', '/'). */
typedef struct {
  const char *name;
  int64_t least, most;
  char source;
  cotan_size left, right;
} cotan_symbol;

typedef enum {
  COTAN_INPUT,
  COTAN_SEED,    /* the adjoint of a result; it may be null */
  COTAN_TANGENT, /* the direction of an input or a weight */
  COTAN_RESULT,
  COTAN_DERIVATIVE,
  COTAN_PARAMETER, /* a weight that can be trained */
  COTAN_CONSTANT,  /* a weight that cannot */
  COTAN_STATE      /* a weight that each call replaces */
} cotan_role;

/* A dense tensor in row-major order. A scalar has rank 0. */
typedef struct {
  const char *name;
  const char *const *aliases; /* further names, then null */
  cotan_role role;
  DLDataType dtype;
  int32_t rank;
  const cotan_size *shape;
  int64_t symbol; /* that this integer gives, or -1 */
} cotan_port;

typedef struct {
  const char *name; /* "value", "grad", "jvp", "jacobian" or "hvp" */
  size_t input_count, output_count;
  const cotan_port *inputs, *outputs;
} cotan_function;

typedef struct {
  int32_t version; /* COTAN_LIBRARY_VERSION */
  const char *name, *target;
  size_t function_count, weight_count, symbol_count;
  const cotan_function *functions;
  const cotan_port *weights;
  const cotan_symbol *symbols;
} cotan_library;

#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct spring_instance spring_instance;

/* `weights` is the path of a safetensors file, or null for those that were built. */
cotan_status spring_create(spring_instance **instance, const char *weights);
void spring_destroy(spring_instance *instance);

/* How many threads its calls may use, the caller's among them. 0 is the default: COTAN_THREADS,
   or else all the processors that this thread may use. The results are the same for any. */
cotan_status spring_set_threads(spring_instance *instance, int count);

/* For a GPU: the CUstream or hipStream_t that later calls work on, or null for the default one.
   Tensors may be on the host or on the device. A call whose tensors are all on the device
   may return before the stream has done its work. */
cotan_status spring_set_stream(spring_instance *instance, void *stream);

/* Why the last call of this thread that failed did so. */
const char *spring_error(void);

/* The results.
     x_size0              the size "x_size0", at least 0
     x                    f64[x_size0]
     result0              f64, written */
cotan_status spring_value(spring_instance *instance, int64_t x_size0, const double *x,
    double *result0);

/* The results, and the gradient of the sum of each times its seed. A null seed is zero, but
   if all are null the first is all ones.
     x_size0              the size "x_size0", at least 0
     x                    f64[x_size0]
     seed_result0         f64
     result0              f64, written
     grad_x               f64[x_size0], written */
cotan_status spring_grad(spring_instance *instance, int64_t x_size0, const double *x,
    double seed_result0, double *result0, double *grad_x);

/* The results, and their derivatives along the tangents.
     x_size0              the size "x_size0", at least 0
     x                    f64[x_size0]
     tangent_x            f64[x_size0]
     result0              f64, written
     jvp_result0          f64, written */
cotan_status spring_jvp(spring_instance *instance, int64_t x_size0, const double *x,
    const double *tangent_x, double *result0, double *jvp_result0);

/* The results, and the derivative of each of their elements by each element of an input.
     x_size0              the size "x_size0", at least 0
     x                    f64[x_size0]
     result0              f64, written
     jacobian_result0_x   f64[x_size0], written */
cotan_status spring_jacobian(spring_instance *instance, int64_t x_size0, const double *x,
    double *result0, double *jacobian_result0_x);

/* The results, the gradient of the sum of each times its seed, and the derivative of that
   gradient along the tangents. A null seed is zero, but if all are null the first is all ones.
     x_size0              the size "x_size0", at least 0
     x                    f64[x_size0]
     seed_result0         f64
     tangent_x            f64[x_size0]
     result0              f64, written
     grad_x               f64[x_size0], written
     hvp_x                f64[x_size0], written */
cotan_status spring_hvp(spring_instance *instance, int64_t x_size0, const double *x,
    double seed_result0, const double *tangent_x, double *result0, double *grad_x,
    double *hvp_x);

/* spring_grad in two calls, for when the seeds depend on the results. The first gives a tape,
   which the second or spring_discard uses up. Any number may wait, while the weights stay the same. */
typedef struct spring_tape spring_tape;
cotan_status spring_forward(spring_instance *instance, int64_t x_size0, const double *x,
    double *result0,
    spring_tape **tape);
cotan_status spring_backward(spring_instance *instance, spring_tape *tape, double seed_result0,
    double *grad_x);
void spring_discard(spring_instance *instance, spring_tape *tape);

/* The weights are in "spring.safetensors", beside the shared library or the program.
     "k"                  f64[2], trainable */

/* The names, types and shapes of all that the functions take and give. */
const cotan_library *spring_describe(void);

/* Calls a function by its name in that description, with DLPack tensors in its order. Where an
   output is null it stays in the instance, and all do if `outputs` is null and its count 0. */
cotan_status spring_call(spring_instance *instance, const char *function,
    const DLTensor *const *inputs, size_t input_count,
    const DLTensor *const *outputs, size_t output_count);

/* An output of the last call. It lasts until the next call, which may take it as an input. */
const DLTensor *spring_output(spring_instance *instance, const char *name);

/* Each instance has weights of its own. The elements of a trainable one may be changed in place
   between calls, and they stay at that address. Change any other with spring_set_weight. */
const DLTensor *spring_weight(spring_instance *instance, const char *name);
cotan_status spring_set_weight(spring_instance *instance, const char *name, const DLTensor *value);
/* All of them, as a safetensors file. */
cotan_status spring_save_weights(spring_instance *instance, const char *path);
cotan_status spring_load_weights(spring_instance *instance, const char *path);

#ifdef __cplusplus
}
#endif

/* Code that `cotan cc` compiles can take reverse derivatives through spring_value. The weights are
   constants there. Names that end in an underscore are private. */
#ifdef __COTAN__
#include <cotan/cotan.h>
#include <stdio.h>
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Weverything"
#ifdef __cplusplus
extern "C" {
#endif
cotan_status spring_adjoint_(spring_instance *instance, spring_tape *tape, void *const *shadows);
typedef struct { void *tape; cotan_status status; } spring_taped_;
__attribute__((weak)) spring_taped_ spring_augmented_(spring_instance *m, spring_instance *unused,
    int64_t a0,
    const double *a1, double *d1,
    double *a2, double *d2) {
  spring_tape *tape;
  spring_taped_ taped;
  taped.status = spring_forward(m, a0, a1, a2, &tape);
  taped.tape = tape;
  return taped;
}
__attribute__((weak)) void spring_reverse_(spring_instance *m, spring_instance *unused,
    int64_t a0,
    const double *a1, double *d1,
    double *a2, double *d2, void *tape) {
  void *shadows[] = {d1, d2, 0};
  if (tape && spring_adjoint_(m, (spring_tape *)tape, shadows)) {
    fprintf(stderr, "cotan: error: %s\n", spring_error());
    exit(1);
  }
}
#ifdef __cplusplus
}
#endif
#pragma clang diagnostic pop
COTAN_REVERSE_RULE(spring_value, spring_augmented_, spring_reverse_);
#endif

#endif
