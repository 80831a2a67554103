// effort.c: keep LLVM from spending long on code that it will not improve.
#include <llvm-c/DebugInfo.h>
#include <string.h>

#include "back/emitter.h"
#include "base/text.h"

enum { MOST_ANALYZED_ACCESSES = 64, MOST_UNROLLED_LOOPS = 128, MOST_TABLE_OPS = 20000 };
enum { MOST_INLINED_TABLE_CALLS = 256, MOST_OPTIMIZED_TABLE_CALLS = 1024 };

static LLVMMetadataRef hint(const ct_emitter *e, const char *name, LLVMMetadataRef value) {
  LLVMMetadataRef parts[] = {LLVMMDStringInContext2(e->context, name, strlen(name)), value};
  return LLVMMDNodeInContext2(e->context, parts, value ? 2 : 1);
}

static void forbid(const ct_emitter *e, LLVMValueRef latch, const char *unrolling,
                   bool and_vectorizing) {
  LLVMMetadataRef yes = LLVMValueAsMetadata(LLVMConstInt(ct_emit_type(e, &ct_i32), 1, false));
  LLVMMetadataRef parts[] = {LLVMTemporaryMDNode(e->context, NULL, 0), hint(e, unrolling, NULL),
                             hint(e, "llvm.loop.isvectorized", yes)};
  LLVMMetadataRef node = LLVMMDNodeInContext2(e->context, parts, and_vectorizing ? 3 : 2);
  LLVMMetadataReplaceAllUsesWith(parts[0], node);
  LLVMSetMetadata(latch, ct_metadata_kind(e, "llvm.loop"), LLVMMetadataAsValue(e->context, node));
}

void ct_forbid_unrolling(const ct_emitter *e, LLVMValueRef latch, bool and_vectorizing) {
  forbid(e, latch, "llvm.loop.unroll.runtime.disable", and_vectorizing);
}

void ct_keep_rolled(const ct_emitter *e, LLVMValueRef latch) {
  forbid(e, latch, "llvm.loop.unroll.disable", true);
}

bool ct_has_too_many_loops(const ct_func *func) {
  size_t loops = 0;
  CT_EACH_NESTED(op, func->body) loops += ct_is_loop(op);
  return loops > MOST_UNROLLED_LOOPS;
}

// LLVM compares each pair of a loop's accesses, unless the loop also has an effect that it cannot
// place. Empty assembly that touches no visible memory is one, and hinders no other pass.
void ct_spare_dependence_tests(const ct_emitter *e, const ct_op *loop) {
  const uint64_t inaccessible_memory = 3 << 2;
  size_t accesses = 0;
  CT_EACH_NESTED(op, loop->regions[0]) {
    if (ct_is_loop(op)) return;
    accesses += ct_read_address(op) || ct_written_address(op);
  }
  if (accesses <= MOST_ANALYZED_ACCESSES) return;
  LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(e->context), NULL, 0, false);
  LLVMValueRef nothing =
      LLVMGetInlineAsm(type, "", 0, "", 0, false, false, LLVMInlineAsmDialectATT, false);
  LLVMValueRef call = LLVMBuildCall2(e->builder, type, nothing, NULL, 0, "");
  LLVMAttributeRef promises[] = {
      ct_plain_attribute(e, "nounwind"), ct_plain_attribute(e, "willreturn"),
      LLVMCreateEnumAttribute(e->context, ct_attribute_kind("memory"), inaccessible_memory)};
  for (size_t i = 0; i < CT_COUNT(promises); i++)
    LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, promises[i]);
}

static bool is_table_function(const ct_symbol *symbol) {
  return symbol->body && ct_has_prefix(symbol->name, "cotan_table_");
}

static size_t count_table_calls(const ct_symbol *symbol) {
  size_t calls = 0;
  if (!symbol->body || is_table_function(symbol)) return 0;
  CT_EACH_NESTED(op, symbol->body)
    calls += op->code == CT_OP_CALL && ct_has_prefix(op->symbol->name, "cotan_table_");
  return calls;
}

static void leave_unoptimized(const ct_emitter *e, const ct_symbol *symbol) {
  LLVMValueRef function = ct_map_get(&e->emitted, (uintptr_t)symbol);
  if (!function) return;
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, ct_plain_attribute(e, "optnone"));
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, ct_plain_attribute(e, "noinline"));
}

// The table of tracked memory is differentiated with the rest, and grows fourfold with each order.
// From the third on, optimizing it would take minutes.
static void spare_nested_tables(const ct_emitter *e) {
  const ct_symbol_vec *symbols = &e->module->symbols;
  size_t ops = 0;
  CT_EACH(i, *symbols) {
    if (!is_table_function(symbols->items[i])) continue;
    CT_EACH_NESTED(op, symbols->items[i]->body) ops++;
  }
  for (size_t i = 0; ops > MOST_TABLE_OPS && i < symbols->len; i++)
    if (is_table_function(symbols->items[i])) leave_unoptimized(e, symbols->items[i]);
}

static void forbid_inlining(const ct_emitter *e, LLVMValueRef function) {
  for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use))
    if (LLVMIsACallInst(LLVMGetUser(use)))
      LLVMAddCallSiteAttribute(LLVMGetUser(use), LLVMAttributeFunctionIndex,
                               ct_plain_attribute(e, "noinline"));
}

// A library with an allocator of its own asks the table at every access. Optimizing that takes
// minutes too, and its time goes into those calls in any case.
static void spare_table_users(const ct_emitter *e) {
  size_t calls = 0, length;
  CT_EACH(i, e->module->symbols) {
    size_t own = count_table_calls(e->module->symbols.items[i]);
    if (own > MOST_OPTIMIZED_TABLE_CALLS) leave_unoptimized(e, e->module->symbols.items[i]);
    calls += own;
  }
  if (calls <= MOST_INLINED_TABLE_CALLS) return;
  for (LLVMValueRef f = LLVMGetFirstFunction(e->target); f; f = LLVMGetNextFunction(f))
    if (ct_has_prefix(LLVMGetValueName2(f, &length), "cotan_table_")) forbid_inlining(e, f);
}

void ct_spare_tables(const ct_emitter *e) {
  spare_nested_tables(e);
  spare_table_users(e);
}
