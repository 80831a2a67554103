// import_memory.c: the library functions that make, free, copy and fill memory.
// All allocation comes down to ALLOCATE and FREE, so `realloc` is allocate, copy, free.
#include <errno.h>

#include "front/llvm/import.h"

enum { MALLOC_ALIGNMENT = 16 };

typedef struct {
  ct_importer *im;
  ct_builder *b;
  LLVMValueRef call, function;
  ct_value *args[4];
} site;

static LLVMTypeRef type_for(LLVMContextRef context, char letter) {
  if (letter == 'p') return LLVMPointerTypeInContext(context, 0);
  if (letter == 'v') return LLVMVoidTypeInContext(context);
  return LLVMIntTypeInContext(context, letter == 'n' ? 64 : 32);
}

static LLVMTypeRef function_type(LLVMContextRef context, const char *signature) {
  LLVMTypeRef params[4];
  unsigned count = 0;
  while (signature[count + 1]) params[count] = type_for(context, signature[count + 1]), count++;
  return LLVMFunctionType(type_for(context, signature[0]), params, count, false);
}

ct_func *ct_library_function(ct_importer *im, const char *name, const char *signature) {
  LLVMModuleRef work = im->job->work;
  LLVMValueRef function = LLVMGetNamedFunction(work, name);
  if (!function)
    function = LLVMAddFunction(work, name, function_type(LLVMGetModuleContext(work), signature));
  return ct_symbol_for(im, function);
}

static ct_value *allocate(const site *s, ct_func *allocator, ct_value *const *args, int size,
                          int align) {
  ct_op *op = ct_build(s->b, CT_OP_ALLOCATE, allocator->params.len, args);
  int64_t alignment = MALLOC_ALIGNMENT;
  if (align >= 0 && (!ct_int_value(args[align], &alignment) || alignment > (1 << 20) ||
                     (alignment & (alignment - 1))))
    alignment = 0;
  op->symbol = allocator;
  op->imm = size;
  op->align = (unsigned)alignment;
  if (allocator->origin == s->function) op->origin = s->call;
  return ct_add_result(op, &ct_ptr);
}

static ct_func *own_symbol(const site *s) { return ct_symbol_for(s->im, s->function); }
static ct_value *exists(ct_builder *b, ct_value *p) {
  return ct_compare(b, CT_NE, p, ct_zero(b, &ct_ptr));
}

static ct_value *by_size(const site *s) { return allocate(s, own_symbol(s), s->args, 0, -1); }
static ct_value *by_size_and_alignment(const site *s) {
  return allocate(s, own_symbol(s), s->args, 0, 1);
}
static ct_value *by_alignment_and_size(const site *s) {
  return allocate(s, own_symbol(s), s->args, 1, 0);
}

static ct_value *release(const site *s) {
  ct_op *op = ct_build(s->b, CT_OP_FREE, LLVMGetNumArgOperands(s->call), s->args);
  op->symbol = own_symbol(s);
  op->origin = s->call;
  return NULL;
}

// A product that overflows asks for more than there is.
static ct_value *array_size(ct_builder *b, ct_value *count, ct_value *size) {
  ct_value *most = ct_index(b, -1), *each = size;
  if (!ct_is(each, CT_OP_CONSTANT) || ct_is_int(each, 0))
    each = ct_binary_imm(b, CT_OP_MAXUI, each, 1);
  ct_value *overflows = ct_compare(b, CT_UGT, count, ct_binary(b, CT_OP_DIVUI, most, each));
  return ct_select(b, overflows, most, ct_binary(b, CT_OP_MULI, count, size));
}

static ct_value *zeroed(const site *s) {
  ct_value *bytes = array_size(s->b, s->args[0], s->args[1]);
  ct_value *memory = allocate(s, ct_library_function(s->im, "malloc", "pn"), &bytes, 0, -1);
  ct_builder inside = ct_when(s->b, exists(s->b, memory));
  ct_clear(&inside, memory, bytes);
  return memory;
}

static ct_value *resized(const site *s) {
  ct_value *old = s->args[0],
           *fresh = allocate(s, ct_library_function(s->im, "malloc", "pn"), &s->args[1], 0, -1);
  ct_value *had_memory = exists(s->b, old);
  ct_builder b = ct_when(s->b, ct_binary(s->b, CT_OP_ANDI, had_memory, exists(s->b, fresh)));
  ct_value *usable = ct_result(
      ct_call(&b, ct_library_function(s->im, "malloc_usable_size", "np"), CT_VALUES(old)));
  ct_value *bytes = ct_binary(&b, CT_OP_MINUI, usable, s->args[1]);
  ct_build(&b, CT_OP_MEMCPY, CT_VALUES(fresh, old, bytes))->align = MALLOC_ALIGNMENT;
  ct_build(&b, CT_OP_FREE, CT_VALUES(old))->symbol = ct_library_function(s->im, "free", "vp");
  return fresh;
}

static ct_value *resized_array(const site *s) {
  site whole = *s;
  whole.args[1] = array_size(s->b, s->args[1], s->args[2]);
  return resized(&whole);
}

static ct_func *rust_function(const site *s, const char *name, const char *signature) {
  CT_EACH_LLVM_FUNCTION(f, s->im->job->work) {
    if (!strcmp(ct_unmangled_allocator(f), name)) return ct_symbol_for(s->im, f);
  }
  return ct_library_function(s->im, name, signature);
}

static ct_value *zeroed_for_rust(const site *s) {
  ct_value *memory = allocate(s, rust_function(s, "__rust_alloc", "pnn"), s->args, 0, 1);
  ct_builder inside = ct_when(s->b, exists(s->b, memory));
  ct_clear(&inside, memory, s->args[0]);
  return memory;
}

// It takes the memory, its size, its alignment and the new size.
static ct_value *resized_for_rust(const site *s) {
  ct_value *layout[] = {s->args[3], s->args[2]};
  ct_value *fresh = allocate(s, rust_function(s, "__rust_alloc", "pnn"), layout, 0, 1);
  ct_builder b = ct_when(s->b, exists(s->b, fresh));
  ct_value *bytes = ct_binary(&b, CT_OP_MINUI, s->args[1], s->args[3]);
  ct_build(&b, CT_OP_MEMCPY, CT_VALUES(fresh, s->args[0], bytes))->align = fresh->op->align;
  ct_build(&b, CT_OP_FREE, 3, s->args)->symbol = rust_function(s, "__rust_dealloc", "vpnn");
  return fresh;
}

static ct_value *aligned_into(const site *s) {
  ct_value *memory = allocate(s, ct_library_function(s->im, "memalign", "pnn"), &s->args[1], 1, 0);
  ct_value *worked = exists(s->b, memory), *failure = ct_consti(s->b, &ct_i32, ENOMEM);
  ct_builder inside = ct_when(s->b, worked);
  ct_store(&inside, memory, s->args[0], 0);
  return ct_select(s->b, worked, ct_zero(s->b, &ct_i32), failure);
}

static ct_value *on_tape(const site *s) {
  return ct_reserve(s->b, CT_OP_TAPE_ALLOC, s->args[0], 0);
}
static ct_value *copied(const site *s) {
  return ct_build(s->b, CT_OP_MEMCPY, 3, s->args), s->args[0];
}
static ct_value *moved(const site *s) {
  return ct_build(s->b, CT_OP_MEMMOVE, 3, s->args), s->args[0];
}
static ct_value *moved_backwards(const site *s) {
  return ct_build(s->b, CT_OP_MEMMOVE, CT_VALUES(s->args[1], s->args[0], s->args[2])), NULL;
}
static ct_value *copied_to_end(const site *s) { return ct_element(s->b, copied(s), s->args[2], 1); }
static ct_value *cleared(const site *s) { return ct_clear(s->b, s->args[0], s->args[1]), NULL; }

static ct_value *filled(const site *s) {
  ct_value *byte = ct_resize(s->b, s->args[1], &ct_i8, false);
  ct_build(s->b, CT_OP_MEMSET, CT_VALUES(s->args[0], byte, s->args[2]));
  return s->args[0];
}

static const struct {
  const char *name, *signature;
  ct_value *(*import)(const site *);
} functions[] = {
    {"malloc", "pn", by_size},
    {"calloc", "pnn", zeroed},
    {"realloc", "ppn", resized},
    {"reallocarray", "ppnn", resized_array},
    {"aligned_alloc", "pnn", by_alignment_and_size},
    {"memalign", "pnn", by_alignment_and_size},
    {"posix_memalign", "ipnn", aligned_into},
    {"free", "vp", release},
    {"_Znwm", "pn", by_size},
    {"_Znam", "pn", by_size},
    {"_ZnwmRKSt9nothrow_t", "pnp", by_size},
    {"_ZnamRKSt9nothrow_t", "pnp", by_size},
    {"_ZnwmSt11align_val_t", "pnn", by_size_and_alignment},
    {"_ZnamSt11align_val_t", "pnn", by_size_and_alignment},
    {"_ZnwmSt11align_val_tRKSt9nothrow_t", "pnnp", by_size_and_alignment},
    {"_ZnamSt11align_val_tRKSt9nothrow_t", "pnnp", by_size_and_alignment},
    {"_ZdlPv", "vp", release},
    {"_ZdaPv", "vp", release},
    {"_ZdlPvm", "vpn", release},
    {"_ZdaPvm", "vpn", release},
    {"_ZdlPvRKSt9nothrow_t", "vpp", release},
    {"_ZdaPvRKSt9nothrow_t", "vpp", release},
    {"_ZdlPvSt11align_val_t", "vpn", release},
    {"_ZdaPvSt11align_val_t", "vpn", release},
    {"_ZdlPvmSt11align_val_t", "vpnn", release},
    {"_ZdaPvmSt11align_val_t", "vpnn", release},
    {"__rust_alloc", "pnn", by_size_and_alignment},
    {"__rust_alloc_zeroed", "pnn", zeroed_for_rust},
    {"__rust_realloc", "ppnnn", resized_for_rust},
    {"__rust_dealloc", "vpnn", release},
    {"cotan_tape_alloc", "pnn", on_tape},
    {"memcpy", "pppn", copied},
    {"__memcpy_chk", "pppnn", copied},
    {"mempcpy", "pppn", copied_to_end},
    {"memmove", "pppn", moved},
    {"__memmove_chk", "pppnn", moved},
    {"bcopy", "vppn", moved_backwards},
    {"memset", "ppin", filled},
    {"__memset_chk", "ppinn", filled},
    {"bzero", "vpn", cleared},
    {"explicit_bzero", "vpn", cleared},
};

bool ct_import_memory_call(ct_importer *im, LLVMValueRef call, LLVMValueRef callee,
                           ct_value_vec *out) {
  const char *name = ct_unmangled_allocator(callee);
  size_t row = 0;
  while (row < CT_COUNT(functions) && strcmp(functions[row].name, name) != 0) row++;
  if (row == CT_COUNT(functions)) return false;
  if (LLVMGetCalledFunctionType(call) !=
      function_type(LLVMGetModuleContext(im->job->work), functions[row].signature))
    return false;
  site s = {im, &im->b, call, callee, {0}};
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
    s.args[i] = ct_imported_scalar(im, LLVMGetOperand(call, i));
  ct_value *result = functions[row].import(&s);
  *out = result ? ct_one_value(im, result) : (ct_value_vec){0};
  return true;
}
