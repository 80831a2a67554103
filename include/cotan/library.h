// library.h: the types that all built libraries share. Each generated header has a copy of what
// follows this comment, and a program may mix those of several releases. So none may ever change.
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
