// disguises.c: bytes that travel under the wrong type.
// LLVM splits the copy of a union or an enum into loads and stores of whichever member it has seen,
// and programs keep numbers in a `void *`. So a float may travel as a pointer, or a pointer as a
// float, and its derivative or its twin would stay behind. Where the slots show that this may be
// so, the bytes travel as an integer, which is followed whatever it holds, and that gets stored.
#include "analysis/regions.h"
#include "base/text.h"
#include "ir/bits.h"
#include "ir/builder.h"

enum {
  UNTYPED = 1,  // its type says nothing of what it holds
  MIXED = 2,    // it comes from bytes that may hold another type
  ADDRESS = 4,  // memory is always accessed through it, so it is what it seems
};

typedef struct {
  const ct_memory *m;
  unsigned char *signs;  // by value
  bool changed;
  ct_map integers;  // by value
} finder;

static unsigned signs_of(const finder *f, const ct_value *v) {
  unsigned signs = v->id - f->m->first_id < f->m->id_count ? f->signs[ct_value_node(f->m, v)] : 0;
  return signs & ADDRESS ? 0 : signs;
}

static void add_signs(finder *f, const ct_value *v, unsigned signs) {
  if (!signs) return;
  unsigned char *own = &f->signs[ct_value_node(f->m, v)];
  f->changed |= (signs & ~*own) != 0;
  *own |= signs;
}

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

// An integer could not sum the derivatives of floats whose width is in doubt. The table of tracked
// memory, which an outer derivative sees, keeps to its types.
static bool is_suspect_load(const ct_memory *m, const ct_op *load) {
  const ct_type *type = ct_result(load)->type;
  if (ct_has_prefix(load->block->func->name, "cotan_table_")) return false;
  return type == &ct_ptr || ct_sole_float_type(m, ct_operand(load, 0), type->size);
}

static unsigned own_signs(const ct_memory *m, const ct_value *v) {
  if (!may_disguise(v->type)) return 0;
  if (ct_is(v, CT_OP_NULL)) return UNTYPED;
  bool is_load = ct_is(v, CT_OP_LOAD);
  bool is_untyped = is_load ? v->op->bits == CT_COPIED : is_cast_from_bits(v);
  if (!is_untyped && !(is_load && is_suspect_load(m, v->op))) return 0;
  bool is_mixed = may_hold_other(m, ct_operand(v->op, 0), v->type);
  return (is_untyped ? UNTYPED : 0) | (is_mixed ? MIXED : 0);
}

static void start_signs(finder *f, const ct_op *op) {
  if (op->results.len) add_signs(f, ct_result(op), own_signs(f->m, ct_result(op)));
  if (op->code != CT_OP_LOAD && op->code != CT_OP_STORE) return;
  const ct_value *address = ct_operand(op, op->operands.len - 1);
  if (ct_is(address, CT_OP_OFFSET) && ct_is(ct_operand(address->op, 1), CT_OP_CONSTANT))
    address = ct_operand(address->op, 0);
  if (ct_block_of(address) == op->block) add_signs(f, address, ADDRESS);
}

static void pass_signs(void *context, ct_value *from, ct_value *to) {
  add_signs(context, to, signs_of(context, from));
}

// A replay depends on the parameters of its stretch, which was cut from code without disguises.
static void find_signs(finder *f) {
  const ct_memory *m = f->m;
  CT_EACH(i, m->funcs) {
    CT_EACH_LIVE(op, m->funcs.items[i]->body) start_signs(f, op);
  }
  while (f->changed) {
    f->changed = false;
    CT_EACH(i, m->funcs) {
      CT_EACH_LIVE(op, m->funcs.items[i]->body) {
        if (!ct_enters(op) || !ct_is_stretch(m, op->symbol)) ct_each_move(op, pass_signs, f);
      }
    }
  }
}

// The select, branch or loop that chooses `v` among other values; or null.
static ct_op *choice_of(const ct_value *v) {
  ct_op *op = v->op ? v->op : v->owner->parent;
  return op && (op->code == CT_OP_SELECT || op->code == CT_OP_IF || ct_is_loop(op)) ? op : NULL;
}

static size_t position_in(const ct_op *choice, const ct_value *v) {
  return v->index - (!v->op && choice->code == CT_OP_FOR);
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

static const ct_type *integer_for(const ct_value *v) {
  return v->type == &ct_f32 ? &ct_i32 : &ct_i64;
}

// Makes `v` itself an integer. Its users get a cast back.
static void retype(ct_value *v) {
  const ct_type *old = v->type;
  ct_builder b = ct_builder_before(v->op ? v->op->next : v->owner->first);
  v->type = integer_for(v);
  ct_value *cast = ct_cast(&b, old == &ct_ptr ? CT_OP_INTTOPTR : CT_OP_BITCAST, v, old);
  for (ct_op *op = cast->op->next; op; op = ct_walk_next(b.block, op)) {
    CT_EACH(i, op->operands) {
      if (ct_operand(op, i) == v) op->operands.items[i] = cast;
    }
  }
}

static ct_op_vec calls_to(const ct_memory *m, const ct_func *callee) {
  ct_op_vec calls = {0};
  CT_EACH(i, m->funcs) {
    CT_EACH_NESTED(op, m->funcs.items[i]->body) {
      if (op->code == CT_OP_CALL && op->symbol == callee) CT_PUSH(m->arena, &calls, op);
    }
  }
  return calls;
}

static void give_integer(finder *f, ct_op *user, size_t operand) {
  ct_value *integer = as_integer(f, ct_operand(user, operand), user);
  user->operands.items[operand] = integer;
}

// A copy of a function shares these lists with its original.
static void set_type(ct_module *module, ct_type_vec *types, size_t index, const ct_type *type) {
  ct_type_vec own = {0};
  CT_EACH(i, *types) CT_PUSH(module->arena, &own, i == index ? type : types->items[i]);
  *types = own;
}

static void retype_parameter(finder *f, ct_value *v) {
  ct_func *func = v->owner->func;
  retype(v);
  set_type(func->module, &func->params, v->index, v->type);
  if (v->index < 64) func->restricted &= ~((uint64_t)1 << v->index);
  ct_op_vec calls = calls_to(f->m, func);
  CT_EACH(i, calls) give_integer(f, calls.items[i], v->index);
}

static void retype_result(finder *f, ct_func *func, size_t index) {
  ct_op_vec calls = calls_to(f->m, func);
  CT_EACH(i, calls) retype(calls.items[i]->results.items[index]);
  set_type(func->module, &func->results, index, calls.items[0]->results.items[index]->type);
  give_integer(f, func->body->last, index);
}

// `v` has signs, and is chosen by no select, branch or loop.
static ct_value *source_as_integer(finder *f, ct_value *v) {
  if (!v->op) {
    retype_parameter(f, v);
  } else if (v->op->code == CT_OP_CALL) {
    retype_result(f, v->op->symbol, v->index);
  } else if (v->op->flags & CT_VOLATILE) {
    retype(v);
  } else {
    ct_builder b = ct_builder_before(v->op);
    if (v->op->code == CT_OP_NULL) return ct_zero(&b, &ct_i64);
    return remember(f, v, ct_load(&b, integer_for(v), ct_operand(v->op, 0), v->op->align));
  }
  return v;
}

static ct_value *as_integer(finder *f, ct_value *v, ct_op *user) {
  ct_value *known = ct_map_get(&f->integers, (uintptr_t)v);
  if (known) return known;
  if (is_cast_from_bits(v)) return ct_operand(v->op, 0);
  const ct_type *type = integer_for(v);
  ct_op *choice = choice_of(v);
  ct_builder b = ct_builder_before(choice ? choice : user);
  if (!choice) return signs_of(f, v) ? source_as_integer(f, v) : ct_reinterpret(&b, v, type);
  if (choice->code != CT_OP_SELECT) {
    carry_integer(f, choice, position_in(choice, v), type);
    return ct_map_get(&f->integers, (uintptr_t)v);
  }
  ct_value *x = as_integer(f, ct_operand(choice, 1), choice);
  ct_value *y = as_integer(f, ct_operand(choice, 2), choice);
  return remember(f, v, ct_select(&b, ct_operand(choice, 0), x, y));
}

static bool unveils(const finder *f, const ct_op *op) {
  if (op->code != CT_OP_STORE && !is_cast_to_bits(op)) return false;
  const ct_value *v = ct_operand(op, 0);
  const ct_value *place = op->code == CT_OP_STORE ? ct_operand(op, 1) : ct_result(op);
  unsigned signs = signs_of(f, v);
  return (signs & MIXED) || ((signs & UNTYPED) && may_hold_other(f->m, place, v->type));
}

bool ct_drop_disguises(const ct_memory *m) {
  finder f = {.m = m, .signs = CT_NEW_ARRAY(m->arena, unsigned char, m->id_count)};
  find_signs(&f);
  ct_op_vec found = {0};
  CT_EACH(i, m->funcs) {
    CT_EACH_LIVE(op, m->funcs.items[i]->body) {
      if (unveils(&f, op)) CT_PUSH(m->arena, &found, op);
    }
  }
  CT_EACH(i, found) {
    ct_op *op = found.items[i];
    give_integer(&f, op, 0);
    if (op->code == CT_OP_PTRTOINT) op->code = CT_OP_BITCAST;
  }
  return found.len > 0;
}
