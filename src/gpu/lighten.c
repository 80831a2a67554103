// lighten.c: the steps that lower a kernel's pressure, in their order.
// A better order is free, so it is tried before anything is recomputed. Only AMD's back end can be
// held to it. For ptxas it is a guess at the order that ptxas will find by itself.
#include "gpu/remat.h"
#include "ir/gpu.h"
#include "opt/opt.h"

static bool is_invariant(const ct_op *loop, const ct_op *op) {
  if (op->regions[0] || ct_own_effects(op) || op->code == CT_OP_PIN) return false;
  CT_EACH(i, op->operands) {
    if (ct_is_inside(loop, ct_operand(op, i))) return false;
  }
  return true;
}

// LLVM will do the same, so the model has to see these values alive in the whole loop.
static void hoist_invariants(const ct_block *block) {
  for (ct_op *op = block->first, *next; op; op = next) {
    CT_EACH_BLOCK(inner, op) hoist_invariants(inner);
    next = op->next;
    ct_op *loop = block->parent;
    if (loop && ct_is_loop(loop) && is_invariant(loop, op)) ct_move(op, loop->block, loop);
  }
}

static bool has_many_arguments(const ct_gpu *gpu, const ct_func *kernel) {
  size_t bytes = 0;
  CT_EACH(i, kernel->params) bytes += kernel->params.items[i]->size;
  return gpu->max_scalars && bytes / 4 > ct_scalar_budget(gpu) / 2;
}

// All arguments would be loaded at the start, and wait in scalar registers.
static void reload_arguments(const ct_gpu *gpu, const ct_block *block, ct_value *index) {
  CT_EACH_OP(op, block) {
    ct_builder b = ct_builder_before(op);
    for (size_t i = 0; op->code != CT_OP_PIN && i < op->operands.len; i++)
      if (ct_can_reload(gpu, ct_operand(op, i)))
        op->operands.items[i] = ct_pin(&b, ct_operand(op, i), index);
    CT_EACH_BLOCK(inner, op)
      reload_arguments(gpu, inner, op->code == CT_OP_FOR ? inner->args.items[0] : index);
  }
}

static ct_registers pressure_of(const ct_gpu *gpu, const ct_func *kernel) {
  ct_arena *arena = ct_arena_create();
  ct_liveness l = ct_find_liveness(arena, gpu, kernel);
  ct_registers most = ct_most_pressure(&l, 0, (unsigned)l.points.len - 1);
  ct_arena_destroy(arena);
  return most;
}

ct_pressure_report ct_lighten(const ct_gpu *gpu, ct_func *kernel, ct_pressure_goal goal) {
  hoist_invariants(kernel->body);
  (void)ct_dce(kernel);
  ct_pressure_report report = {.before = pressure_of(gpu, kernel)};
  if (has_many_arguments(gpu, kernel)) reload_arguments(gpu, kernel->body, NULL);
  ct_reorder(gpu, kernel, goal, &report);
  report.reordered = pressure_of(gpu, kernel);
  ct_rematerialize(gpu, kernel, goal, &report);
  ct_reorder(gpu, kernel, goal, &report);
  if (gpu->vendor == CT_AMD) ct_fence_order(gpu, kernel, goal);
  report.after = pressure_of(gpu, kernel);
  return report;
}
