// effort.c: keep LLVM from spending long on code that it will not improve.
#include <llvm-c/DebugInfo.h>
#include <string.h>

#include "back/emitter.h"
#include "base/text.h"

enum { MOST_ANALYZED_ACCESSES = 64, MOST_UNROLLED_LOOPS = 128, MOST_TABLE_OPS = 20000 };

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

// The table of tracked memory is differentiated with the rest, and grows fourfold with each order.
// From the third on, optimizing it would take minutes.
void ct_spare_tables(const ct_emitter *e) {
  const ct_symbol_vec *symbols = &e->module->symbols;
  size_t ops = 0;
  CT_EACH(i, *symbols) {
    if (!is_table_function(symbols->items[i])) continue;
    CT_EACH_NESTED(op, symbols->items[i]->body) ops++;
  }
  for (size_t i = 0; ops > MOST_TABLE_OPS && i < symbols->len; i++) {
    LLVMValueRef function = ct_map_get(&e->emitted, (uintptr_t)symbols->items[i]);
    if (!function || !is_table_function(symbols->items[i])) continue;
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, ct_plain_attribute(e, "optnone"));
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                            ct_plain_attribute(e, "noinline"));
  }
}
