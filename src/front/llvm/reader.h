// reader.h: what the files behind ct_read_wishes share.
// Each spelling turns a call into a ct_ask, which speaks of scalars alone: the leaves of the
// function's parameters and result. stubs.c turns that into a stub and a root.
#ifndef CT_FRONT_LLVM_READER_H
#define CT_FRONT_LLVM_READER_H

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>

#include "front/llvm/requests.h"
#include "front/llvm/values.h"

typedef struct {
  LLVMModuleRef module;
  LLVMContextRef context;
  LLVMTargetDataRef layout;
  LLVMBuilderRef builder;  // stands before the request that is being read
  ct_arena *arena;
  ct_diag *diag;
  ct_llvm_wishes *out;
  ct_map pieces;               // by function
  CT_VEC(const char *) roots;  // by request: equal texts share a root
  bool failed;
} ct_reader;

#define ct_refuse(r, loc, ...) ((r)->failed = true, ct_error((r)->diag, loc, __VA_ARGS__))

typedef struct {
  char activity;
  LLVMValueRef value;
  ct_llvm_values lanes;  // its shadows, tangents, seeds or adjoints
  bool is_unneeded;      // the caller does not read what is stored through it
} ct_scalar;
typedef CT_VEC(ct_scalar) ct_scalars;

typedef struct {
  LLVMValueRef call;
  const ct_loc *loc;
  ct_mode mode;
  unsigned width;
  LLVMValueRef function;  // a function, or a pointer that is known only at run time
  LLVMValueRef model;     // a function or a call, which shows how to call it
  const char *name;       // for messages
  LLVMTypeRef result;     // returned in registers or, if `first` is 1, through a pointer
  unsigned first;         // of the parameters that the user wrote
  ct_scalars arguments, globals, results;
  LLVMValueRef tape;
  bool doubts_shadows;     // any pointer may turn out to be its own shadow
  CT_VEC(size_t) doubted;  // the arguments that may; each has a constant copy after the user's
} ct_ask;

static inline bool ct_has_seeds(const ct_ask *ask) {
  return ask->mode == CT_REVERSE || ask->mode == CT_REVERSE_END;
}
static inline bool ct_is_split(const ct_ask *ask) {
  return ask->mode == CT_REVERSE_BEGIN || ask->mode == CT_REVERSE_END;
}

// ---- leaves.c ----

typedef struct {
  LLVMTypeRef type;
  uint64_t offset;
} ct_leaf;
typedef CT_VEC(ct_leaf) ct_leaves;

bool ct_leaf_is_float(LLVMTypeRef type);
bool ct_leaf_is_pointer(LLVMTypeRef type);
bool ct_leaf_is_int(LLVMTypeRef type);
bool ct_leaf_is_word(LLVMTypeRef type);  // the integer in which the ABI may pack floats
ct_leaves ct_leaves_of(ct_reader *r, LLVMTypeRef type);
LLVMValueRef ct_leaf_address(ct_reader *r, LLVMValueRef base, uint64_t offset);
LLVMValueRef ct_load_leaf(ct_reader *r, LLVMValueRef base, ct_leaf leaf);
void ct_store_leaf(ct_reader *r, LLVMValueRef base, uint64_t offset, LLVMValueRef value);
LLVMValueRef ct_leaf_slot(ct_reader *r, LLVMTypeRef type);  // in the builder's function
LLVMValueRef ct_unit_seed(LLVMTypeRef type);                // 1 for a float, else 0

// ---- markers.c ----

typedef enum {
  CT_NO_MARKER,
  CT_COTAN_REQUEST,
  CT_COTAN_DUP,
  CT_COTAN_SCALAR,
  CT_COTAN_GLOBAL,
  CT_FORTRAN_REQUEST,
  CT_FORTRAN_DUP,
  CT_FORTRAN_INACTIVE,
  CT_RUST_REQUEST,
  CT_RUST_SHADOWS,
  CT_ENZYME_REQUEST,
  CT_ENZYME_TAPE_SIZE,
  CT_ENZYME_HINT,
  CT_ENZYME_ITERATIONS,
  CT_ENZYME_STOP,
  CT_ENZYME_UNKNOWN,
} ct_marker_kind;

typedef struct {
  const char *name;
  ct_marker_kind kind;
  ct_mode mode;
} ct_marker;

ct_marker ct_marker_of_function(LLVMValueRef function);
ct_marker ct_marker_of_call(LLVMValueRef value);  // of any value, in fact
// "dup" for the global enzyme_dup, its address or a load of it, and so on; else null.
const char *ct_enzyme_word(LLVMValueRef value);
// Whether a user of a pointer is one of the checks that -fsanitize=undefined adds.
bool ct_is_sanitizer_check(LLVMValueRef user);
ct_llvm_values ct_calls_of(ct_reader *r, LLVMValueRef callee);
ct_llvm_values ct_calls_in(ct_reader *r, LLVMValueRef function);
// Whether some path from the entry comes to `to` without passing `avoided`.
bool ct_can_bypass(ct_reader *r, LLVMBasicBlockRef avoided, LLVMBasicBlockRef to);
void ct_replace_call(ct_reader *r, LLVMValueRef call, LLVMValueRef value);  // which may be null
// Of a function or a call. Parameters count from 0, and CT_RESULT_POSITION stands for the result.
enum { CT_RESULT_POSITION = -1 };
LLVMAttributeRef ct_abi_attribute(LLVMValueRef model, int position, const char *name);
LLVMTypeRef ct_abi_type(LLVMValueRef model, unsigned position, const char *name);  // byval, sret

// ---- expose.c ----

// What a parameter was before the ABI took the user's argument apart.
typedef struct {
  bool continues;     // the argument that the parameter before it began
  bool packs_floats;  // an integer that may hold some
} ct_param_piece;

const ct_param_piece *ct_param_pieces(ct_reader *r, LLVMValueRef function);
// Brings markers and requests together as SSA values. Gives the functions that hold any.
ct_llvm_values ct_expose_requests(ct_reader *r);
LLVMValueRef ct_resolve_function(LLVMValueRef value);  // or `value`, if it is not known

// ---- aliases.c ----

// Makes a pointer that is its own shadow constant, and names a global that is passed whole.
void ct_settle_aliases(ct_reader *r, ct_ask *ask);
// What `value` may be a copy of: the choices of a select or a phi, or all that a local is set to.
ct_llvm_values ct_sources_of(ct_reader *r, LLVMValueRef value);
LLVMValueRef ct_passed_as(LLVMValueRef call, LLVMValueRef parameter);  // or null
LLVMValueRef ct_without_offsets(LLVMValueRef pointer, bool only_zeros);

// ---- elements.c ----

const char *ct_spell_element(ct_reader *r, const ct_ask *ask, size_t position);  // as in ct_request

// ---- stubs.c ----

ct_status ct_ask_about(ct_reader *r, ct_ask *ask, LLVMValueRef function, LLVMValueRef model);
LLVMTypeRef ct_model_parameter(LLVMValueRef model, unsigned position);  // null past the last
void ct_follow_abi(LLVMValueRef call, LLVMValueRef model);
// Adds a function for the target of the user's, at the line of the request, and moves the builder
// in.
LLVMValueRef ct_start_function(ct_reader *r, const ct_ask *ask, const char *suffix,
                               LLVMTypeRef type);
// Calls the stub, and fills in what it gives: results, their tangents, adjoints and the tape.
void ct_call_stub(ct_reader *r, ct_ask *ask);
void ct_find_unused_results(ct_llvm_request *asked);
void ct_check_sweeps_pair(ct_reader *r);

// ---- The spellings ----

void ct_check_cotan_marker(ct_reader *r, LLVMValueRef call);
ct_status ct_read_cotan_request(ct_reader *r, ct_ask *ask);
ct_status ct_read_enzyme_request(ct_reader *r, ct_ask *ask);
ct_status ct_read_rust_request(ct_reader *r, ct_ask *ask);
void ct_read_registrations(ct_reader *r);
void ct_adapt_rules(ct_reader *r);  // rule_adapters.c

#endif
