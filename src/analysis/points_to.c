// points_to.c: find the regions and their slots, by visiting every op until nothing changes.
// Regions are unified. Offsets and doubts only follow the flow of values, which keeps a buffer of
// our own free of doubt even when it shares a region with constant memory.
#include <string.h>

#include "analysis/regions.h"
#include "front/llvm/library.h"
#include "ir/bits.h"

enum { EXACT_VISITS = 6, PATIENCE = 24, SPAN_DEPTH = 6 };

typedef struct {
  ct_memory *m;
  ct_map busy_copies;  // how many visits of each have added slots
  ct_map given;        // by the name of a function without a body: the region of its results
  bool is_settling;    // the last visits, in which integers of unknown source become addresses
} solver;

static bool is_literal(const ct_value *v) {
  return ct_is(v, CT_OP_CONSTANT) || ct_is(v, CT_OP_POISON) || ct_is(v, CT_OP_NULL) ||
         ct_is_sentinel(v);
}

// What a pointer points to, or the bytes of an integer. A literal gets notes that nobody keeps.
static ct_pointer *notes(ct_memory *m, const ct_value *v) {
  ct_pointer *p = &m->pointers[v->id - m->first_id];
  if (is_literal(v) || v->type->kind == CT_FLOAT || v->type->bits < 8) return p;
  if (!p->region) p->region = ct_new_region(m);
  if (v->type->kind == CT_INT) p->at = ct_span_at(0);
  return p;
}

static ct_span int_span(ct_memory *m, const ct_value *v, int depth);

static ct_span difference(ct_memory *m, const ct_value *x, const ct_value *y, int depth) {
  if (!ct_is(x, CT_OP_PTRTOINT) || !ct_is(y, CT_OP_PTRTOINT))
    return ct_span_add(int_span(m, x, depth), ct_span_scale(int_span(m, y, depth), -1));
  const ct_pointer *a = notes(m, ct_operand(x->op, 0)), *b = notes(m, ct_operand(y->op, 0));
  if (!a->at.inhabited || !b->at.inhabited) return ct_span_at(0);
  // Offsets in memory from outside count from wherever each pointer happened to point.
  if ((ct_find(a->region)->facts | ct_find(b->region)->facts) & CT_VISIBLE) return ct_span_any();
  ct_span gap = ct_span_add(a->at, ct_span_scale(b->at, -1));
  return ct_span_of(gap.offset, gap.stride, -CT_FAR, CT_FAR);
}

static ct_span index_span(const ct_value *v) {
  const ct_op *loop = v->owner->parent;
  int64_t count;
  if (!loop || loop->code != CT_OP_FOR || v->index || !ct_is_int(ct_operand(loop, 0), 0))
    return ct_span_any();
  bool is_counted = ct_int_value(ct_operand(loop, 1), &count) && count > 0;
  return ct_span_of(0, 1, 0, is_counted ? count - 1 : CT_FAR);
}

static ct_span int_span(ct_memory *m, const ct_value *v, int depth) {
  int64_t c;
  if (ct_int_value(v, &c)) return ct_span_at(c);
  if (!v->op) return index_span(v);
  if (!depth-- || !v->op->operands.len) return ct_span_any();
  const ct_value *x = ct_operand(v->op, 0), *y = ct_operand(v->op, v->op->operands.len - 1);
  bool is_constant = ct_int_value(y, &c);
  bool is_exact = v->type->bits >= 64 || (v->op->flags & CT_NSW);
  switch (v->op->code) {
    case CT_OP_EXTSI: return int_span(m, x, depth);
    case CT_OP_EXTUI: {
      ct_span narrow = int_span(m, x, depth);
      return narrow.low >= 0 ? narrow : ct_span_of(0, 1, 0, x->type == &ct_i1 ? 1 : CT_FAR);
    }
    case CT_OP_ANDI:
      if (!is_constant || !c || c == INT64_MIN) return ct_span_any();
      return ct_span_of(0, c & -c, c < 0 ? -CT_FAR : 0, c < 0 ? CT_FAR : c);
    case CT_OP_REMUI: return ct_span_of(0, 1, 0, is_constant && c > 0 ? c - 1 : CT_FAR);
    case CT_OP_SELECT:
      return ct_span_join(int_span(m, ct_operand(v->op, 1), depth), int_span(m, y, depth));
    default: break;
  }
  if (!is_exact) return ct_span_any();
  switch (v->op->code) {
    case CT_OP_TRUNCI: return int_span(m, x, depth);
    case CT_OP_ADDI: return ct_span_add(int_span(m, x, depth), int_span(m, y, depth));
    case CT_OP_SUBI: return difference(m, x, y, depth);
    case CT_OP_MULI: return ct_span_multiply(int_span(m, x, depth), int_span(m, y, depth));
    case CT_OP_SHLI:
      if (!is_constant || c < 0 || c > 30) return ct_span_any();
      return ct_span_scale(int_span(m, x, depth), (int64_t)1 << c);
    default: return ct_span_any();
  }
}

// The pointer in a slot, as one who reads it through `via` gets it.
static ct_pointer as_read(const ct_slot *slot, const ct_pointer *via) {
  ct_pointer found = slot->target;
  unsigned facts = ct_find(via->region)->facts;
  found.doubts |= via->doubts;
  if (facts & (CT_GIVEN_SHADOW | CT_RULED)) found.doubts |= CT_MAY_BE_SHARED;
  if (facts & (CT_GLOBAL | CT_FOREIGN)) found.doubts |= CT_MAY_BE_CONSTANT;
  if (facts & CT_VISIBLE & ~CT_PINNED) found.at = ct_span_join(found.at, ct_span_at(0));
  return found;
}

// A copy that keeps adding slots is moving them along an array. At first they are taken to repeat
// by the step of that move, and in the end by their own size.
static ct_span widened(ct_span at, const ct_type *type, ct_pointer to, ct_pointer from,
                       size_t visits) {
  if (visits <= EXACT_VISITS) return at;
  int64_t step = ct_gcd(at.stride, ct_gcd(to.at.stride, from.at.stride));
  if (ct_find(to.region) == ct_find(from.region))
    step = ct_gcd(step, to.at.offset - from.at.offset);
  if (visits > PATIENCE) step = ct_gcd(step, ct_stride(type));
  return step ? ct_span_of(at.offset, step, -CT_FAR, CT_FAR) : at;
}

// A part of a pointer gets the slot of the whole, where that would lie.
static ct_span pointer_cut_at(const ct_slot *slot, ct_span to, ct_span from, int64_t length) {
  ct_span part = ct_pointer_cut(slot, from, length), at = ct_span_add(to, part);
  return to.stride && part.stride && length < 8 ? ct_span_align(at, 8) : at;
}

// Gives `to` the slots that `from` has in `length` bytes. Pointers flow only with the copy.
static void pass_slots(ct_memory *m, ct_pointer to, ct_pointer from, int64_t length, bool with_copy,
                       size_t visits, bool cuts_pointers) {
  size_t count = ct_find(from.region)->slots.len;
  for (size_t i = 0; i < count && i < ct_find(from.region)->slots.len; i++) {
    ct_slot slot = ct_find(from.region)->slots.items[i];
    ct_span at = ct_span_add(to.at, ct_slot_within(&slot, from.at, length));
    bool is_cut = !at.inhabited && slot.type->kind == CT_FLOAT && length < CT_FAR &&
                  ct_span_meets(from.at, length, slot.at, slot.type->size);
    if (is_cut) at = ct_span_add(to.at, ct_span_of(0, 1, 0, length - 1)), slot.type = &ct_shard;
    if (cuts_pointers) at = ct_span_join(at, pointer_cut_at(&slot, to.at, from.at, length));
    bool is_given = ct_find(to.region)->facts & (CT_GIVEN_SHADOW | CT_GIVEN_CONSTANT);
    if (!at.inhabited || (slot.type == &ct_shard && !with_copy && is_given)) continue;
    at = widened(at, slot.type, to, from, visits);
    ct_slot *twin = ct_add_slot(m, to.region, at, slot.type);
    if (slot.type == &ct_ptr) ct_link(m, &twin->target, as_read(&slot, &from), with_copy);
  }
}

// A narrow integer that is computed, or whose sign is extended, is a number.
static bool may_cut_pointers(const ct_op *op) {
  const ct_value *moved = ct_operand(op, 0);
  bool is_computed = moved->op && ct_bit_role_of(moved->op) == CT_BITS_ARITHMETIC;
  return op->code != CT_OP_EXTSI && !(is_computed && moved->type->bits < 64);
}

static void copy(solver *s, const ct_op *op, ct_pointer to, ct_pointer from, int64_t length) {
  ct_memory *m = s->m;
  if (!to.region || !from.region) return;
  size_t *visits = ct_map_get(&s->busy_copies, (uintptr_t)op);
  bool had_changed = m->changed;
  m->changed = false;
  bool cuts_pointers = may_cut_pointers(op);
  pass_slots(m, to, from, length, true, visits ? *visits : 0, cuts_pointers);
  pass_slots(m, from, to, length, false, visits ? *visits : 0, cuts_pointers);
  if (m->changed && !visits)
    ct_map_put(m->arena, &s->busy_copies, (uintptr_t)op, visits = CT_NEW(m->arena, size_t));
  if (m->changed) ++*visits;
  m->changed |= had_changed;
}

static void access(solver *s, const ct_op *op, ct_pointer place, const ct_value *v, bool writes) {
  ct_memory *m = s->m;
  if (!place.region || !place.at.inhabited) return;
  ct_pointer *value = notes(m, v);
  int64_t number;
  if (v->type->kind == CT_INT) {
    bool is_count = ct_int_value(v, &number) && number > 0 && number < (1 << 23);
    if (is_count || v->type->bits < 8) ct_add_slot(m, place.region, place.at, v->type);
    copy(s, op, writes ? place : *value, writes ? *value : place, v->type->size);
    return;
  }
  ct_slot *own = ct_add_slot(m, place.region, place.at, v->type);
  if (v->type != &ct_ptr) return;
  if (writes) ct_link(m, &own->target, *value, true);
  for (size_t i = 0; !writes && i < ct_find(place.region)->slots.len; i++) {
    const ct_slot *slot = &ct_find(place.region)->slots.items[i];
    if (slot->type == &ct_ptr && ct_span_meets(slot->at, 1, place.at, 1))
      ct_link(m, value, as_read(slot, &place), true);
  }
}

static ct_pointer place_of(ct_memory *m, const ct_value *pointer, unsigned align) {
  ct_pointer place = *notes(m, pointer);
  place.at = ct_span_align(place.at, align > 8 ? 8 : align);
  return place;
}

static void visit_access(solver *s, const ct_op *op, const ct_value *pointer, const ct_value *v) {
  unsigned align = op->align ? op->align : ct_stride(v->type);
  access(s, op, place_of(s->m, pointer, align), v, op->code != CT_OP_LOAD);
}

static void note_integer(ct_memory *m, const ct_value *v) {
  if (v->type->kind == CT_INT && notes(m, v)->region)
    ct_add_slot(m, notes(m, v)->region, ct_span_at(0), v->type);
}

// A piece of an address is a mere number, unless it is cut further or joined.
static ct_slot *address_in(ct_memory *m, const ct_op *user, const ct_value *v) {
  bool may_be_one = v->type == &ct_i64 && (ct_takes_pieces(user) || !ct_is_piece(v));
  ct_region *bytes = may_be_one ? ct_find(notes(m, v)->region) : NULL;
  for (size_t i = 0; bytes && i < bytes->slots.len; i++)
    if (bytes->slots.items[i].type == &ct_ptr) return &bytes->slots.items[i];
  return NULL;
}

// Arithmetic on an address gives an address in the same object, unless it plainly gives a count.
static void visit_address_arithmetic(solver *s, const ct_op *op) {
  ct_memory *m = s->m;
  const ct_value *x = ct_operand(op, 0), *y = ct_operand(op, 1), *result = ct_result(op);
  int64_t c;
  bool is_small = ct_int_value(y, &c) && c >= 0 && c < ((int64_t)1 << 32);
  if (op->code == CT_OP_REMUI || (op->code == CT_OP_ANDI && is_small && !ct_masks_bytes(op)))
    return;
  if (op->code == CT_OP_SUBI && address_in(m, op, y)) return;
  bool has_source = address_in(m, op, x) || address_in(m, op, y);
  if (!has_source && !(s->is_settling && address_in(m, op, result))) return;
  CT_EACH(i, op->operands) {
    ct_region *bytes = notes(m, ct_operand(op, i))->region;
    if (!has_source && bytes && (!i || op->code == CT_OP_ADDI))
      ct_add_slot(m, bytes, ct_span_at(0), &ct_ptr);
    if (!address_in(m, op, ct_operand(op, i))) continue;
    ct_pointer moved = address_in(m, op, ct_operand(op, i))->target;
    if (moved.at.inhabited) moved.at = ct_span_any();
    ct_link(m, &ct_add_slot(m, notes(m, result)->region, ct_span_at(0), &ct_ptr)->target, moved,
            true);
  }
}

// Masks keep floats in place. In integers wider than a pointer they keep pointers too, and in
// narrower ones their pieces.
static void visit_mask(solver *s, const ct_op *op) {
  unsigned bits = ct_result(op)->type->bits;
  bool moves_pointers = bits > 64 || (bits < 64 && (op->code == CT_OP_ORI || ct_masks_bytes(op)));
  ct_pointer result = *notes(s->m, ct_result(op));
  for (size_t i = 0; i < 4 && result.region; i++) {
    ct_pointer operand = *notes(s->m, ct_operand(op, i / 2));
    if (!operand.region) continue;
    if (moves_pointers) copy(s, op, result, operand, ct_result(op)->type->size);
    const ct_region *from = ct_find(i % 2 ? result.region : operand.region);
    CT_EACH(k, from->slots) {
      ct_slot slot = from->slots.items[k];
      if (ct_bears_adjoint(&slot))
        ct_add_slot(s->m, i % 2 ? operand.region : result.region, slot.at, slot.type);
    }
  }
}

static void visit_byte_move(solver *s, const ct_op *op) {
  const ct_value *from = ct_operand(op, 0), *to = ct_result(op);
  ct_pointer source = *notes(s->m, from), target = *notes(s->m, to);
  if (from->type->kind != CT_INT) {
    access(s, op, target, from, true);
  } else if (to->type->kind != CT_INT) {
    access(s, op, source, to, false);
  } else {
    int64_t shift = ct_bytes_moved(op);
    int64_t size = from->type->size < to->type->size ? from->type->size : to->type->size;
    if (shift > 0) target.at = ct_span_at(shift);
    else source.at = ct_span_at(-shift);
    copy(s, op, target, source, size - (shift > 0 ? shift : -shift));
    if (op->code == CT_OP_EXTSI) note_integer(s->m, from);
  }
}

static void start_object(ct_memory *m, const ct_value *v, unsigned facts, unsigned doubts) {
  ct_pointer *p = notes(m, v);
  ct_link(m, p, (ct_pointer){.region = p->region, .at = ct_span_at(0), .doubts = doubts}, true);
  if (v->type == &ct_ptr || (facts & CT_GIVEN_SHADOW)) ct_add_facts(m, p->region, facts);
}

static void start_outside(ct_memory *m, const ct_value *v) {
  start_object(m, v, CT_GIVEN_CONSTANT | CT_FOREIGN | CT_REACHABLE, CT_MAY_BE_CONSTANT);
}

static bool is_named(const ct_memory *m, const ct_symbol *global) {
  CT_EACH(i, m->named) {
    if (m->named.items[i] == global) return true;
  }
  return false;
}

static void visit_address(ct_memory *m, const ct_op *op) {
  ct_symbol *global = op->symbol;
  if (!global->is_variable) return;
  ct_region *region = ct_global_region(m, global);
  if (!region) {
    ct_map_put(m->arena, &m->global_regions, (uintptr_t)global, region = ct_new_region(m));
    CT_PUSH(m->arena, &m->globals, global);
  }
  unsigned facts = global->escapes && !global->is_constant ? CT_REACHABLE : 0, doubts = 0;
  if (is_named(m, global)) {
    facts |= CT_GIVEN_SHADOW;
  } else if (global->is_constant || global->is_inactive || !global->size) {
    facts |= CT_GIVEN_CONSTANT;
    doubts = CT_MAY_BE_CONSTANT;
  } else {
    facts |= CT_GLOBAL;
  }
  ct_link(m, notes(m, ct_result(op)),
          (ct_pointer){.region = region, .at = ct_span_at(0), .doubts = doubts}, true);
  ct_add_facts(m, region, facts);
}

// Two calls may give the same object, with the pointers that we have put in it. What is caught is
// some base of what was thrown.
static void share_result(solver *s, const ct_op *call, const ct_value *result) {
  const char *name = call->symbol->name;
  if (ct_returns_new_object(name)) return;
  bool is_caught = !strcmp(name, "__cxa_begin_catch") || !strcmp(name, "__cxa_get_exception_ptr");
  uintptr_t key = ct_hash_text(is_caught ? "__cxa_allocate_exception" : name);
  ct_pointer *own = notes(s->m, result);
  ct_region *shared = ct_map_get(&s->given, key);
  if (!shared) ct_map_put(s->m->arena, &s->given, key, shared = own->region);
  ct_span at = is_caught ? ct_span_of(0, 8, 0, CT_FAR) : ct_span_at(0);
  ct_link(s->m, own, (ct_pointer){.region = shared, .at = at}, true);
}

static void visit_opaque(solver *s, const ct_op *op) {
  ct_memory *m = s->m;
  ct_summary summary = ct_summary_of(op);
  unsigned facts = summary == CT_COMPUTES ? CT_PINNED : CT_FOREIGN | CT_HANDED_OVER | CT_REACHABLE;
  if (ct_has_rule(op)) facts = CT_RULED | CT_REACHABLE;
  else if (summary == CT_OBSERVES) facts = 0;
  else if (summary == CT_PRODUCES) facts = CT_FOREIGN;
  CT_EACH(i, op->operands) {
    if (ct_operand(op, i)->type == &ct_ptr)
      ct_add_facts(m, notes(m, ct_operand(op, i))->region, facts);
  }
  CT_EACH(i, op->results) {
    const ct_value *result = op->results.items[i];
    if (ct_has_rule(op) && result->type == &ct_ptr)
      start_object(m, result, facts, CT_MAY_BE_SHARED);
    else start_outside(m, result);
    if (op->code == CT_OP_CALL && !ct_has_rule(op) && !i && result->type == &ct_ptr)
      share_result(s, op, result);
  }
}

static void visit_move(void *context, ct_value *from, ct_value *to) {
  ct_memory *m = context;
  if (to->type->kind != CT_FLOAT) ct_link(m, notes(m, to), *notes(m, from), true);
}

static void visit_offset(ct_memory *m, const ct_op *op) {
  ct_pointer moved = *notes(m, ct_operand(op, 0));
  ct_span by = ct_span_scale(int_span(m, ct_operand(op, 1), SPAN_DEPTH), op->imm);
  moved.at = ct_span_add(moved.at, by);
  ct_pointer *result = notes(m, ct_result(op));
  result->changes = 0;  // it settles when its operands do
  ct_link(m, result, moved, true);
  note_integer(m, ct_operand(op, 1));
}

static void visit_integer_op(solver *s, const ct_op *op, ct_bit_role role) {
  if (role == CT_BITS_MOVE) visit_byte_move(s, op);
  const ct_value *loaded = op->code == CT_OP_BITCAST ? ct_scrambled_load(op) : NULL;
  if (loaded) ct_add_slot(s->m, notes(s->m, loaded)->region, ct_span_at(0), ct_result(op)->type);
  if (role == CT_BITS_MASK) visit_mask(s, op);
  if (role == CT_BITS_ARITHMETIC) {
    CT_EACH(i, op->operands) note_integer(s->m, ct_operand(op, i));
    note_integer(s->m, ct_result(op));
  }
  if (op->operands.len == 2) visit_address_arithmetic(s, op);
  if (op->code == CT_OP_INTTOPTR && s->is_settling && !notes(s->m, ct_result(op))->at.inhabited)
    start_outside(s->m, ct_result(op));
}

static void visit(solver *s, const ct_op *op) {
  ct_memory *m = s->m;
  unsigned align = op->align ? op->align : 1;
  if (op->results.len && ct_is_sentinel(ct_result(op))) return;
  ct_each_move(op, visit_move, m);
  if (ct_is_opaque(op)) visit_opaque(s, op);
  if (ct_bit_role_of(op)) visit_integer_op(s, op, ct_bit_role_of(op));
  switch (op->code) {
    case CT_OP_ADDRESS: visit_address(m, op); break;
    case CT_OP_ALLOCA:
    case CT_OP_ALLOCATE:
    case CT_OP_TAPE_ALLOC:
      start_object(m, ct_result(op), op->code == CT_OP_ALLOCATE && !op->align ? CT_PINNED : 0, 0);
      break;
    case CT_OP_OFFSET: visit_offset(m, op); break;
    case CT_OP_LOAD: visit_access(s, op, ct_operand(op, 0), ct_result(op)); break;
    case CT_OP_STORE:
    case CT_OP_ACCUMULATE: visit_access(s, op, ct_operand(op, 1), ct_operand(op, 0)); break;
    case CT_OP_MEMCPY:
    case CT_OP_MEMMOVE:
      copy(s, op, place_of(m, ct_operand(op, 0), align), place_of(m, ct_operand(op, 1), align),
           ct_length_of(op));
      break;
    case CT_OP_CMPI:
    case CT_OP_SITOFP:
    case CT_OP_UITOFP:
      CT_EACH(i, op->operands) note_integer(m, ct_operand(op, i));
      break;
    case CT_OP_FPTOSI:
    case CT_OP_FPTOUI: note_integer(m, ct_result(op)); break;
    default: break;
  }
}

static void add_elements(ct_memory *m, const ct_value *argument, const char *letters) {
  int64_t size = (int64_t)strlen(letters);
  for (int64_t at = 0; at < size; at++) {
    if (letters[at] == '.') continue;
    ct_add_slot(m, notes(m, argument)->region, ct_span_of(at, size, at, CT_FAR),
                letters[at] == 'f' ? &ct_f32 : &ct_f64);
  }
}

// The caller knows better: an integer that is read from one of its floats is a part of that.
static void drop_integers(ct_memory *m, const ct_value *argument, const char *letters) {
  ct_region *region = *letters ? ct_find(notes(m, argument)->region) : NULL;
  int64_t size = (int64_t)strlen(letters);
  size_t kept = 0;
  for (size_t i = 0; region && i < region->slots.len; i++) {
    const ct_slot *slot = &region->slots.items[i];
    bool is_part = false;
    for (int64_t at = 0; at < size && slot->type->kind == CT_INT && slot->type != &ct_shard; at++)
      is_part |= letters[at] != '.' &&
                 ct_span_meets(slot->at, slot->type->size, ct_span_of(at, size, at, CT_FAR),
                               letters[at] == 'f' ? 4 : 8);
    if (!is_part) region->slots.items[kept++] = *slot;
  }
  if (region) region->slots.len = kept;
}

static void visit_root(ct_memory *m) {
  const ct_func *root = m->funcs.items[0];
  CT_EACH(i, root->body->args) {
    unsigned reach = i < 64 && (root->restricted >> i & 1) ? 0 : CT_REACHABLE;
    bool is_constant = m->request->arguments[i] != 'd';
    start_object(m, root->body->args.items[i],
                 reach | (is_constant ? CT_GIVEN_CONSTANT : CT_GIVEN_SHADOW),
                 is_constant ? CT_MAY_BE_CONSTANT : 0);
    if (m->takes_elements) add_elements(m, root->body->args.items[i], m->request->elements[i]);
  }
  CT_EACH(i, root->body->last->operands) {
    const ct_value *result = ct_operand(root->body->last, i);
    unsigned facts = m->request->results[i] == 'd' ? CT_GIVEN_SHADOW : CT_GIVEN_CONSTANT;
    if (result->type == &ct_ptr) ct_add_facts(m, notes(m, result)->region, facts);
  }
}

static void pass_facts_on(ct_memory *m, const ct_region *region) {
  unsigned facts = region->facts & (CT_GIVEN_SHADOW | CT_GIVEN_CONSTANT | CT_FOREIGN | CT_RULED);
  if (region->facts & CT_GLOBAL) facts |= CT_GIVEN_CONSTANT;
  if (!facts || region->merged) return;
  CT_EACH(i, region->slots)
    ct_add_facts(m, region->slots.items[i].target.region, facts | CT_REACHABLE);
}

void ct_find_regions(ct_memory *m) {
  solver s = {.m = m};
  m->pointers = CT_NEW_ARRAY(m->arena, ct_pointer, m->id_count);
  for (int phase = 0; phase < 2; phase++, s.is_settling = true) {
    do {
      m->changed = false;
      m->round++;
      visit_root(m);
      CT_EACH(f, m->funcs) {
        CT_EACH_LIVE(op, m->funcs.items[f]->body) visit(&s, op);
      }
      CT_EACH(i, m->regions) {
        ct_thin_slots(m, m->regions.items[i]);
        pass_facts_on(m, m->regions.items[i]);
      }
      if (!m->changed) ct_spread_plants(m);
    } while (m->changed);
  }
  const ct_value_vec *arguments = &m->funcs.items[0]->body->args;
  for (size_t i = 0; m->takes_elements && i < arguments->len; i++)
    drop_integers(m, arguments->items[i], m->request->elements[i]);
}
