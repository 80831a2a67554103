// emit.h: one kernel as LLVM's IR, and what the files that make it share.
#ifndef CT_GPU_EMIT_H
#define CT_GPU_EMIT_H

#include "back/emitter.h"
#include "gpu/occupancy.h"
#include "ir/gpu.h"

// A kernel's name in its binary.
const char *ct_kernel_name(ct_arena *arena, const ct_func *kernel);
// Its FAIL ops in order. If there are any, it takes the address of an i32 after its parameters, and
// a thread that fails writes the number of that op there, from 1, and returns.
ct_op_vec ct_failures_of(ct_arena *arena, const ct_func *kernel);

// Adds an isolated kernel, whose math is expanded, to an empty module for that GPU. `registers` is
// the most that a thread may use, or 0.
ct_status ct_emit_kernel(const ct_gpu *gpu, const ct_func *kernel, unsigned registers,
                         LLVMModuleRef target);

enum { CT_GLOBAL_SPACE = 1, CT_SHARED_SPACE = 3 };

// What each vendor does its own way.
typedef struct {
  unsigned calling_convention;
  const char *device_scope;
  void (*describe)(ct_emitter *e, const ct_gpu *gpu, unsigned registers);  // the current function
  LLVMValueRef (*shuffle)(ct_emitter *e, ct_lane_mode mode, LLVMValueRef word, LLVMValueRef n);
  void (*emit)(ct_emitter *e, const ct_op *op);  // an index, a barrier, a pin, a fence or its own
} ct_vendor;

extern const ct_vendor ct_nvidia, ct_amd;

static inline LLVMValueRef ct_word32(const ct_emitter *e, int64_t value) {
  return LLVMConstInt(ct_emit_type(e, &ct_i32), (uint64_t)value, true);
}
LLVMValueRef ct_in_space(const ct_emitter *e, LLVMValueRef pointer, unsigned space);
// Sets the op's results to the parts of a struct, or to a single value.
void ct_give_results(ct_emitter *e, const ct_op *op, LLVMValueRef whole);
// `value` through assembly, in as many 32-bit registers as it needs. `constraints` has the result,
// the value and, unless the op has no second operand, that.
LLVMValueRef ct_through_assembly(ct_emitter *e, const ct_op *op, const char *text,
                                 const char *constraints);
// The same for one i32, in place of the pin's value.
LLVMValueRef ct_assemble_word(ct_emitter *e, const ct_op *pin, LLVMValueRef word, const char *text,
                              const char *constraints);

#endif
