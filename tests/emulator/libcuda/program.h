// program.h: PTX as the emulator runs it.
// An instruction works on a whole warp. Every operand is a slot of the warp's frame, which holds 32
// lanes of 32 or 64 bits: registers, predicates, constants and special registers alike. A narrower
// value lies in the low bits of its lane, and whoever reads it ignores the rest.
#ifndef EMULATOR_PROGRAM_H
#define EMULATOR_PROGRAM_H

#include <setjmp.h>

#include "base/arena.h"
#include "base/map.h"

enum { LANES = 32, MAX_THREADS = 1024, MAX_WARPS = MAX_THREADS / LANES };
typedef uint32_t lane_mask;
typedef uint32_t slot;  // an offset into the frame

#define EACH_LANE(lane, mask)                                                                 \
  for (lane_mask left_ = (mask), lane; left_ && ((lane) = (unsigned)__builtin_ctz(left_), 1); \
       left_ &= left_ - 1)

// clang-format off
typedef enum {
  TYPE_none, TYPE_pred, TYPE_u8, TYPE_u16, TYPE_u32, TYPE_u64, TYPE_s8, TYPE_s16, TYPE_s32, TYPE_s64,
  TYPE_f16, TYPE_bf16, TYPE_tf32, TYPE_f32, TYPE_f64, TYPE_COUNT
} type;
// clang-format on

typedef struct {
  const char *name;
  unsigned size;
  bool is_signed, is_float;
} type_info;
extern const type_info types[TYPE_COUNT];

// Computes all lanes of `d`, which may be one of the sources.
typedef void lane_function(void *d, const void *a, const void *b, const void *c, const void *e);
typedef struct {
  const char *name;  // the mnemonic, with underscores for its dots
  lane_function *compute;
  type result, sources[4];
} operation;
const operation *find_operation(const char *name);  // or null

typedef enum { GENERIC, GLOBAL, SHARED, LOCAL } space;
typedef enum { READ, WRITE, ATOMIC_READ, ATOMIC_WRITE, ATOMIC_UPDATE, ASYNC_WRITE } access_kind;

typedef struct {
  slot base;
  bool is_wide;
  int64_t offset;
  space space;
} address;

// What an instruction needs beyond its slots.
typedef struct {
  address at, from;
  access_kind access;
  bool may_overhang;  // part of LLVM's compare-and-swap on the word round a smaller value
  type type;
  unsigned count;
  bool is_wide;  // the lanes of `values`
  slot values[16];
  unsigned padding;  // a bit for each element of a vector load whose register nothing reads
  unsigned variant;
  const operation *update;
  unsigned **targets;
} details;

typedef struct warp warp;
typedef struct instruction instruction;
typedef void effect_function(warp *w, const instruction *in, lane_mask active);

typedef enum {
  COMPUTE,     // d = compute(a, b, c, e)
  ROUNDED,     // the same, in the rounding mode more->variant
  EFFECT,      // effect()
  COLLECTIVE,  // effect(), once the lanes named by `e` are all here
  BARRIER,     // waits for the block; then d = the count of `a`, if there is `more`
  JUMP,        // to *target
  BRANCH,      // the same, where `a` is set
  SWITCH,      // to *more->targets[a]
  EXIT,
} instruction_kind;

struct instruction {
  union {
    lane_function *compute;
    effect_function *effect;
    unsigned *target;
  };
  details *more;
  slot d, a, b, c, e;
  unsigned line;
  instruction_kind kind;
  bool is_wide;  // d
};

// clang-format off
typedef enum {
  TID_X, TID_Y, TID_Z, NTID_X, NTID_Y, NTID_Z, CTAID_X, CTAID_Y, CTAID_Z, NCTAID_X, NCTAID_Y,
  NCTAID_Z, LANEID, WARPID, DYNAMIC_SMEM_SIZE, SPECIAL_COUNT
} special;
// clang-format on
// The frame starts with the special registers.
static inline slot special_slot(special s) { return s * LANES * (slot)sizeof(uint32_t); }

typedef struct {
  slot slot;
  bool is_wide;
  uint64_t bits;
} constant;

typedef struct {
  const char *name;
  size_t size, offset;  // the second of a parameter
  unsigned align;
  uint64_t address;  // of a global
} variable;
typedef CT_VEC(variable) variable_vec;

typedef struct {
  const char *name;
  CT_VEC(instruction) code;
  CT_VEC(constant) constants;
  size_t frame_size, local_size, parameter_size, static_shared, dynamic_shared_limit;
  variable_vec parameters;
  variable_vec shared;  // the first is the dynamic memory
  unsigned max_threads, required_threads[3];
} kernel;

typedef struct {
  ct_arena *arena;
  unsigned architecture;  // 80 for sm_80
  bool is_specific;       // sm_90a, which runs on sm_90 alone
  CT_VEC(kernel *) kernels;
  variable_vec globals;
} module;

typedef struct device device;
// Fills in a module that has only its arena. On failure it says why on standard error.
bool read_module(device *gpu, module *m, const char *text);

#endif
