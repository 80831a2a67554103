// lifetimes.c: the rules for making and freeing memory.
// A shadow is zeroed where it is made. In reverse mode it and its original must outlive the forward
// sweep: they move to the tape if nobody else sees them, and otherwise their frees wait for its
// end.
#include <string.h>

#include "ad/engine.h"
#include "analysis/loops.h"
#include "opt/opt.h"

bool ct_shadow_goes_on_tape(const ct_ad *ad, unsigned facts) {
  if (facts & CT_DETACHED) return true;
  if (facts & CT_GIVEN_SHADOW) return false;  // the caller may free it
  return ad->is_reverse || (facts & (CT_GIVEN_CONSTANT | CT_FOREIGN));
}

static bool lasts_through_both_sweeps(const ct_ad *ad, const ct_op *alloca) {
  return alloca->block == ad->memory.funcs.items[0]->body &&
         ad->memory.request->mode == CT_REVERSE && ct_is(ct_operand(alloca, 0), CT_OP_CONSTANT);
}

bool ct_spares_stack(const ct_ad *ad, const ct_op *op) {
  int64_t bytes;
  if (op->code != CT_OP_ALLOCA || op->block->func != ad->memory.funcs.items[0]) return false;
  bool is_small = ct_int_value(ct_size_of(op), &bytes) && bytes < CT_LARGE_LOCAL;
  return !is_small && !ct_is_in_loop(op) && (ct_facts(ad, ct_result(op)) & CT_SHADOWED);
}

static void move_to_tape(ct_op *op) {
  op->operands.items[0] = ct_size_of(op);
  op->operands.len = 1;
  op->code = CT_OP_TAPE_ALLOC;
  op->symbol = NULL;
  op->origin = NULL;
  op->imm = 0;
  op->flags &= ~(unsigned)CT_VOLATILE;
}

// realloc copies all that the allocator gave, which may be more than was asked for.
static ct_value *usable_size(ct_builder *b, ct_value *memory) {
  ct_value *bytes = ct_call_runtime(b, "malloc_usable_size", &ct_i64, CT_VALUES(memory));
  bytes->op->symbol->summary = CT_COMPUTES;
  return bytes;
}

static ct_value *make_shadow(ct_ad *ad, ct_builder *b, const ct_op *op, unsigned facts) {
  ct_value *bytes = ct_size_of(op);
  bool is_heap = op->code == CT_OP_ALLOCATE;
  if (is_heap && (facts & CT_PINNED) && !strcmp(op->symbol->name, "malloc"))
    bytes = usable_size(b, ct_result(op));
  ct_value *twin;
  if (is_heap ? ct_shadow_goes_on_tape(ad, facts) : ct_spares_stack(ad, op)) {
    twin = ct_reserve(b, CT_OP_TAPE_ALLOC, bytes, op->align);
  } else {
    ct_op *copy = ct_clone_bare(b, op);
    CT_EACH(i, op->operands)
      ct_add_operand(copy, ct_operand(op, i) == ct_size_of(op) ? bytes : ct_operand(op, i));
    twin = ct_add_result(copy, &ct_ptr);
  }
  if (ct_is(twin, CT_OP_ALLOCATE)) {
    ct_value *null = ct_zero(b, &ct_ptr), *exists = ct_compare(b, CT_NE, ct_result(op), null);
    ct_fail_when(b, ct_binary(b, CT_OP_ANDI, exists, ct_compare(b, CT_EQ, twin, null)),
                 "out of memory for the shadow of this allocation; it needs as much again for each "
                 "direction");
    bytes = ct_select(b, exists, bytes, ct_index(b, 0));
  }
  ct_op *fill = ct_clear(b, twin, bytes);
  if (fill) fill->group = ct_region_of(&ad->memory, ct_result(op))->shadow_group;
  bool holds_twins = ct_contents(&ad->memory, ct_result(op), CT_FAR) & CT_HOLDS_TWIN;
  if (!holds_twins && !(facts & CT_VISIBLE))
    ct_map_put(ad->arena, &ad->late_clears, (uintptr_t)fill, fill);
  return twin;
}

static void shadow_allocation(ct_ad *ad, ct_builder *b, ct_op *op) {
  unsigned facts = ct_facts(ad, ct_result(op));
  if (!(facts & (CT_SHADOWED | CT_RULED))) return;
  bool moves =
      op->code == CT_OP_ALLOCA ? !lasts_through_both_sweeps(ad, op) : !(facts & CT_VISIBLE);
  if (ad->is_reverse && moves) move_to_tape(op);
  if (!(facts & CT_SHADOWED) || (facts & CT_HOMELESS)) return;
  CT_EACH_LANE(ad) *ct_shadow_slot(ad, ct_result(op)) = make_shadow(ad, b, op, facts);
}

// Deferred work runs last first, so this sees the shadow after the reverse sweep and before its
// end.
static void check_before_free(const ct_ad *ad, ct_builder *b, const ct_op *op, ct_value *twin) {
  enum { MAY_BE_PADDED = 16 };  // as in runtime/runtime.h
  const ct_value *pointer = ct_operand(op, 0);
  const char *name = op->symbol->name;
  bool is_sized = !strcmp(name, "_ZdlPvm") || !strcmp(name, "_ZdaPvm");
  if (!op->symbol->origin || !(ct_doubts_of(&ad->memory, pointer) & CT_MAY_BE_SHARED) ||
      !(ct_facts(ad, pointer) & CT_ACTIVE) || (!is_sized && strcmp(name, "free") != 0))
    return;
  const ct_type *type = ct_sole_float_type(&ad->memory, pointer, CT_FAR);
  bool is_mixed = ct_contents(&ad->memory, pointer, CT_FAR) != CT_HOLDS_FLOAT;
  if (type != &ct_f64 && (type != &ct_f32 || is_mixed)) return;
  ct_value *bytes = is_sized ? ct_operand(op, 1) : ct_index(b, 0);
  ct_value *form = ct_index(b, type->size | (is_mixed && !is_sized ? MAY_BE_PADDED : 0));
  ct_call_runtime(b, "cotan_check_freed_shadow", NULL, CT_VALUES(twin, bytes, form));
  ct_op *check = b->before->prev;
  check->code = CT_OP_FREE;
  check->flags |= CT_DEFERRED;
}

static void shadow_free(ct_ad *ad, ct_builder *b, ct_op *op) {
  ct_value *pointer = ct_operand(op, 0);
  unsigned facts = ct_facts(ad, pointer);
  if (!(facts & (CT_SHADOWED | CT_RULED))) return;
  if (ad->is_reverse) op->flags |= CT_DEFERRED;
  if (ad->is_reverse && !(facts & CT_VISIBLE)) ct_erase(op);
  if (!(facts & CT_SHADOWED) || (facts & CT_HOMELESS) || ct_shadow_goes_on_tape(ad, facts)) return;
  CT_EACH_LANE(ad) {
    ct_place place = ct_place_of(ad, b, pointer, 0);
    ct_builder guarded = ct_when(b, place.is_real);
    ct_op *copy = ct_clone_bare(&guarded, op);
    CT_EACH(i, op->operands) ct_add_operand(copy, i ? ct_operand(op, i) : place.twin);
    if (ad->is_reverse) check_before_free(ad, &guarded, op, place.twin);
  }
}

void ct_shadow_lifetime(ct_ad *ad, ct_builder *b, ct_op *op) {
  if (op->code == CT_OP_FREE) shadow_free(ad, b, op);
  else if (op->code != CT_OP_TAPE_RELEASE) shadow_allocation(ad, b, op);
  else if (ad->keeps_tape) ct_erase(op);  // that of a nested request
}
