// emit.c: our IR as LLVM's. All functions are checked, then declared, then given their bodies.
// Structured ops become blocks with phis, and all else is left to LLVM's own passes.
#include "back/emitter.h"

static const char *obstacle(const ct_op *op) {
  switch (op->code) {
    case CT_OP_BR:
    case CT_OP_COND_BR: return "raise the blocks first, with the pass `structure`";
    case CT_OP_DERIVATIVE: return "build the derivative first";
    case CT_OP_RECALL:
    case CT_OP_TURN: return "plan what the reverse sweep saves first";
    case CT_OP_FOREIGN: return op->origin ? NULL : "IR text does not hold the instruction";
    case CT_OP_FREE:
      return (op->flags & CT_DEFERRED) && op->operands.len > 3
                 ? "a deferred deallocator takes at most three arguments"
                 : NULL;
    default:
      return op->code >= CT_OP_LAUNCH && op->code <= CT_OP_FENCE
                 ? "it needs a GPU as --target, and an op of threads needs a kernel"
                 : NULL;
  }
}

static ct_status check(const ct_func *func) {
  CT_EACH_NESTED(op, func->body) {
    const char *way_out = obstacle(op);
    if (way_out)
      return ct_error(func->module->diag, op->loc, "cannot compile %s: %s", ct_ops[op->code].text,
                      way_out);
  }
  return CT_OK;
}

static void define(ct_emitter *e, const ct_func *func) {
  e->current = (__typeof__(e->current)){.func = func,
                                        .function = ct_emit_symbol(e, func),
                                        .has_too_many_loops = ct_has_too_many_loops(func)};
  LLVMPositionBuilderAtEnd(e->builder, ct_append_block(e, "entry"));
  ct_begin_function_lines(e);
  ct_plan_alias_sets(e);
  ct_value **args = func->body->args.items;
  for (LLVMValueRef p = LLVMGetFirstParam(e->current.function); p; p = LLVMGetNextParam(p))
    ct_unpack(e, p, &args);
  ct_emit_body(e);
}

static ct_status emit_functions(ct_emitter *e, ct_line_detail lines) {
  ct_symbol_vec funcs = {0};
  CT_EACH(i, e->module->symbols) {
    ct_func *func = e->module->symbols.items[i];
    if (ct_is_emitted(func)) CT_PUSH(e->arena, &funcs, func);
  }
  if (!funcs.len) return CT_OK;
  CT_EACH(i, funcs) CT_TRY(check(funcs.items[i]));
  CT_EACH(i, funcs) CT_TRY(ct_declare_emitted(e, funcs.items[i]));
  ct_begin_lines(e, lines);
  CT_EACH(i, funcs) define(e, funcs.items[i]);
  ct_end_lines(e);
  return e->status;
}

ct_status ct_emit_llvm(ct_module *module, LLVMModuleRef target, ct_line_detail lines) {
  ct_emitter e = {.module = module, .arena = ct_arena_create(), .target = target};
  e.context = LLVMGetModuleContext(target);
  e.builder = LLVMCreateBuilderInContext(e.context);
  e.values = CT_NEW_ARRAY(e.arena, LLVMValueRef, module->value_count);
  e.guard_routine = LLVMGetNamedFunction(target, "__gxx_personality_v0");
  ct_status status = emit_functions(&e, lines);
  ct_spare_tables(&e);
  LLVMDisposeBuilder(e.builder);
  ct_arena_destroy(e.arena);
  return status;
}
