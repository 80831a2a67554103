// bridge.h: what LLVM's C API lacks.
#ifndef CT_FRONT_LLVM_BRIDGE_H
#define CT_FRONT_LLVM_BRIDGE_H

#include <llvm-c/TargetMachine.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

char *ct_llvm_demangle(const char *name);  // the caller frees it
bool ct_llvm_inline(LLVMValueRef call);    // or an invoke; false if it cannot be done
// Makes any global a declaration of the same name. An alias is replaced by a new value.
void ct_llvm_delete_body(LLVMValueRef global);
// Drops the constants that refer to a global and that nothing uses.
void ct_llvm_drop_dead_constants(LLVMValueRef global);

// The bits of an integer or floating-point constant; false if there are more than 128.
bool ct_llvm_constant_bits(LLVMValueRef constant, uint64_t words[2]);
// A new instruction, in no block, that does what a constant expression does.
LLVMValueRef ct_llvm_as_instruction(LLVMValueRef expression);
// The bytes that `step` adds to its pointer; false if it is no such step, or they are not constant.
bool ct_llvm_constant_offset(LLVMModuleRef module, LLVMValueRef step, int64_t *bytes);

// Takes back what the module assumes of being part of a program, so that it fits a shared library.
void ct_llvm_make_shareable(LLVMModuleRef module);

// The IR that an object holds, which the caller disposes of; or null.
LLVMMemoryBufferRef ct_llvm_ir_of_object(const char *path, const void *bytes, size_t length);
bool ct_llvm_is_archive(const char *path, const void *bytes, size_t length);
// Whether a member of the archive defines `symbol`. If so, sets `*ir` as for an object.
bool ct_llvm_find_member(const char *path, const void *bytes, size_t length, const char *symbol,
                         LLVMMemoryBufferRef *ir);

// Has destructors go into .fini_array. Nothing runs the .dtors that the C API gives them.
void ct_llvm_use_init_arrays(LLVMTargetMachineRef machine);

bool ct_llvm_emits_lines(LLVMModuleRef module);  // whether any file was compiled with -g

bool ct_llvm_is_library_function(LLVMValueRef function);  // of those that LLVM knows

typedef struct {
  char kind;  // of the number, or of what it points to: as in ct_dense, or zero for all else
  unsigned bits;
  bool is_pointer, is_const;
  unsigned rank;        // of a Fortran array
  bool has_descriptor;  // it has assumed shape
} ct_llvm_declared;
// Position 0 is the result. False if debug information does not say.
bool ct_llvm_declared_type(LLVMValueRef function, unsigned position, ct_llvm_declared *out);
// The name of a parameter in the source, which lasts as long as the context; or null.
const char *ct_llvm_declared_name(LLVMValueRef function, unsigned position, size_t *length);
bool ct_llvm_is_fortran(LLVMValueRef function);
// Whether the first parameter of a Fortran function is for its result.
bool ct_llvm_returns_in_memory(LLVMValueRef function);
// Gives `function` debug information at the place of `like`, and gives that place; or null.
LLVMMetadataRef ct_llvm_locate_like(LLVMValueRef function, LLVMValueRef like);

bool ct_llvm_may_read(LLVMValueRef instruction);
bool ct_llvm_may_write(LLVMValueRef instruction);
bool ct_llvm_has_effects(LLVMValueRef instruction);  // writes, throws or may not return

#ifdef __cplusplus
}
#endif

#endif
