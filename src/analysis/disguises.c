// disguises.c: bytes that travel under the wrong type.
// LLVM splits the copy of a union or an enum into loads and stores of whichever member it has seen,
// so a float may cross a function as a pointer, or a pointer as a float. Its derivative or its twin
// would stay behind. Where the slots show that this may be so, the bytes travel as an integer too,
// which is followed whatever it holds, and that is what gets stored.
#include "analysis/regions.h"
#include "ir/bits.h"
#include "ir/builder.h"

typedef struct {
  const ct_memory *m;
  ct_map seen, integers;  // by value
} finder;

static bool may_disguise(const ct_type *type) {
  return type == &ct_ptr || type == &ct_f64 || type == &ct_f32;
}

static bool is_cast_to_bits(const ct_op *op) {
  return (op->code == CT_OP_PTRTOINT || op->code == CT_OP_BITCAST) &&
         may_disguise(ct_operand(op, 0)->type) && ct_result(op)->type->kind == CT_INT &&
         ct_result(op)->type->size == ct_operand(op, 0)->type->size;
}

static bool is_cast_from_bits(const ct_value *v) {
  return (ct_is(v, CT_OP_INTTOPTR) || ct_is(v, CT_OP_BITCAST)) &&
         ct_operand(v->op, 0)->type->kind == CT_INT &&
         ct_operand(v->op, 0)->type->size == v->type->size;
}

static bool is_copied(const ct_value *v) {
  return ct_is(v, CT_OP_LOAD) && v->op->bits == CT_COPIED && !(v->op->flags & CT_VOLATILE);
}

// `place` is a pointer, or an integer for its own bytes.
static bool may_hold_other(const ct_memory *m, const ct_value *place, const ct_type *type) {
  const ct_region *region = ct_region_of(m, place);
  for (size_t i = 0; region && i < region->slots.len; i++) {
    const ct_slot *slot = &region->slots.items[i];
    if (slot->type != type && (slot->type == &ct_ptr || slot->type->kind == CT_FLOAT) &&
        ct_span_meets(ct_position_of(m, place, type->size), type->size, slot->at, slot->type->size))
      return true;
  }
  return false;
}

// The select, branch or loop that chooses `v` among other values; or null.
static ct_op *choice_of(const ct_value *v) {
  ct_op *op = v->op ? v->op : v->owner->parent;
  return op && (op->code == CT_OP_SELECT || op->code == CT_OP_IF || ct_is_loop(op)) ? op : NULL;
}

static size_t position_in(const ct_op *choice, const ct_value *v) {
  return v->index - (!v->op && choice->code == CT_OP_FOR);
}

static bool is_disguised(finder *f, const ct_value *v, bool goes_to_other) {
  if (ct_map_get(&f->seen, (uintptr_t)v)) return false;
  ct_map_put(f->m->arena, &f->seen, (uintptr_t)v, f);
  if (is_copied(v) || is_cast_from_bits(v))
    return goes_to_other || may_hold_other(f->m, ct_operand(v->op, 0), v->type);
  const ct_op *choice = choice_of(v);
  if (!choice) return false;
  if (choice->code == CT_OP_SELECT)
    return is_disguised(f, ct_operand(choice, 1), goes_to_other) ||
           is_disguised(f, ct_operand(choice, 2), goes_to_other);
  size_t i = position_in(choice, v);
  if (ct_is_loop(choice) && is_disguised(f, *ct_carried_init(choice, i), goes_to_other))
    return true;
  CT_EACH_BLOCK(inner, choice) {
    if (!ct_is_dead_end(inner) && is_disguised(f, *ct_yielded(inner, i), goes_to_other))
      return true;
  }
  return false;
}

static ct_value *as_integer(finder *f, ct_value *v, ct_op *user);

static ct_value *remember(finder *f, const ct_value *v, ct_value *integer) {
  ct_map_put(f->m->arena, &f->integers, (uintptr_t)v, integer);
  return integer;
}

// Gives the branch or loop one more result. Its yields may lead back here, so they come last.
static void carry_integer(finder *f, ct_op *op, size_t i, const ct_type *type) {
  size_t added = op->results.len;
  if (ct_is_loop(op)) {
    ct_value *start = as_integer(f, *ct_carried_init(op, i), op);
    if (ct_map_get(&f->integers, (uintptr_t)op->results.items[i])) return;
    added = op->results.len;
    remember(f, ct_carried_arg(op, i), ct_carry(op, start));
  } else {
    ct_add_result(op, type);
  }
  remember(f, op->results.items[i], op->results.items[added]);
  CT_EACH_BLOCK(inner, op) {
    ct_builder b = ct_builder_before(inner->last);
    if (!ct_is_dead_end(inner)) ct_add_operand(inner->last, ct_poison(&b, type));
  }
  CT_EACH_BLOCK(inner, op) {
    ct_value *next =
        ct_is_dead_end(inner) ? NULL : as_integer(f, *ct_yielded(inner, i), inner->last);
    if (next) *ct_yielded(inner, added) = next;
  }
}

static ct_value *as_integer(finder *f, ct_value *v, ct_op *user) {
  ct_value *known = ct_map_get(&f->integers, (uintptr_t)v);
  if (known) return known;
  const ct_type *type = v->type == &ct_f32 ? &ct_i32 : &ct_i64;
  ct_op *choice = choice_of(v);
  ct_builder b = ct_builder_before(choice ? choice : is_copied(v) ? v->op : user);
  if (is_cast_from_bits(v)) return ct_operand(v->op, 0);
  if (is_copied(v)) return remember(f, v, ct_load(&b, type, ct_operand(v->op, 0), v->op->align));
  if (!choice) return ct_reinterpret(&b, v, type);
  if (choice->code != CT_OP_SELECT) {
    carry_integer(f, choice, position_in(choice, v), type);
    return ct_map_get(&f->integers, (uintptr_t)v);
  }
  ct_value *x = as_integer(f, ct_operand(choice, 1), choice);
  ct_value *y = as_integer(f, ct_operand(choice, 2), choice);
  return remember(f, v, ct_select(&b, ct_operand(choice, 0), x, y));
}

static bool unveils(finder *f, const ct_op *op) {
  if (op->code != CT_OP_STORE && !is_cast_to_bits(op)) return false;
  const ct_value *v = ct_operand(op, 0);
  const ct_value *place = op->code == CT_OP_STORE ? ct_operand(op, 1) : ct_result(op);
  f->seen = (ct_map){0};
  return may_disguise(v->type) && is_disguised(f, v, may_hold_other(f->m, place, v->type));
}

bool ct_drop_disguises(const ct_memory *m) {
  finder f = {.m = m};
  ct_op_vec found = {0};
  CT_EACH(i, m->funcs) {
    CT_EACH_LIVE(op, m->funcs.items[i]->body) {
      if (unveils(&f, op)) CT_PUSH(m->arena, &found, op);
    }
  }
  CT_EACH(i, found) {
    ct_op *op = found.items[i];
    op->operands.items[0] = as_integer(&f, ct_operand(op, 0), op);
    if (op->code == CT_OP_PTRTOINT) op->code = CT_OP_BITCAST;
  }
  return found.len > 0;
}
