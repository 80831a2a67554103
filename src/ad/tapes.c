// tapes.c: carry out a plan, with nothing but allocations from the tape, loads and stores.
//
// Each block keeps its own saved values. A branch hands them to the block outside as results. A
// counted loop keeps them in arrays, a while loop in a list of frames, and a function in one frame;
// the address of either is one more saved value of the block outside. A recalled value comes back
// in the block that reverses its own, just ahead of the first op that needs it.
#include "ad/plan.h"
#include "ad/records.h"
#include "analysis/loops.h"
#include "analysis/memory.h"

enum { LARGEST_ALIGNMENT = 16, PREFETCH_BYTES = 4096 };

typedef struct {
  bool is_recomputed;
  ct_value *exported;  // from a branch
  ct_value *buffer;    // of a counted loop
  int64_t offset;      // in a record
  int64_t stride;      // from one iteration's to the next
  int64_t column;      // arrays of this length come before its own
  unsigned group;
  ct_value *recalled;
} home;

typedef struct {
  ct_value_vec saved, reloaded;
  ct_value *last_frame;  // of a while loop
  unsigned link_group;
  ct_block *reverse;
  ct_value *index, *frame;  // in the reverse block
} scope;

typedef struct {
  ct_arena *arena;
  ct_func *func;
  const ct_plan *plan;
  ct_map homes, scopes;
  ct_mapping replaced;
} taper;

static void *entry(taper *t, ct_map *map, const void *key, size_t size) {
  void *found = ct_map_get(map, (uintptr_t)key);
  if (!found) ct_map_put(t->arena, map, (uintptr_t)key, found = ct_alloc(t->arena, 1, size));
  return found;
}

static home *home_of(taper *t, const ct_value *v) { return entry(t, &t->homes, v, sizeof(home)); }
static scope *scope_of(taper *t, const ct_block *b) {
  return entry(t, &t->scopes, b, sizeof(scope));
}

static bool stays_in_scope(const taper *t, const ct_value *v) {
  return ct_is_own_reverse(ct_block_of(v)) || (!t->plan->turn && ct_block_of(v) == t->func->body);
}

static void save(taper *t, ct_value *v) {
  if (stays_in_scope(t, v)) return;
  home *h = home_of(t, v);
  if (h->group) return;  // a branch may have had this result already
  h->group = ++t->func->module->group_count;
  h->is_recomputed = false;
  CT_PUSH(t->arena, &scope_of(t, ct_block_of(v))->saved, v);
}

// Vectors of single bits have no useful layout in memory.
static const ct_type *stored_type(const ct_value *v) {
  return v->type == &ct_i1 ? &ct_i8 : v->type;
}

static int64_t lay_out_record(taper *t, ct_value_vec values, int64_t size) {
  int64_t align = 1;
  CT_EACH(i, values) {
    int64_t stride = ct_stride(stored_type(values.items[i]));
    int64_t own = stride < LARGEST_ALIGNMENT ? stride : LARGEST_ALIGNMENT;
    home *h = home_of(t, values.items[i]);
    h->offset = (size + own - 1) / own * own;
    size = h->offset + stride;
    if (own > align) align = own;
  }
  return (size + align - 1) / align * align;
}

static ct_value *element_of(ct_builder *b, const home *h, ct_value *buffer, ct_value *count,
                            ct_value *index) {
  if (h->column) buffer = ct_element(b, buffer, count, h->column * h->stride);
  return ct_field(b, ct_element(b, buffer, index, h->stride), h->offset);
}

// Stores `v` right after it is made, or ahead of `start` if it is an argument.
static void store(taper *t, ct_value *v, ct_op *start, ct_value *frame) {
  const home *h = home_of(t, v);
  ct_builder b = ct_builder_before(v->op ? v->op->next : start);
  const ct_block *block = ct_block_of(v);
  ct_record_taped(v, stored_type(v));
  b.group = h->group;
  ct_value *address =
      frame ? ct_field(&b, frame, h->offset)
            : element_of(&b, h, h->buffer, ct_operand(block->parent, 1), block->args.items[0]);
  ct_store(&b, v->type == &ct_i1 ? ct_resize(&b, v, &ct_i8, false) : v, address,
           ct_stride(v->type) > LARGEST_ALIGNMENT ? LARGEST_ALIGNMENT : 0);
}

static ct_value *new_buffer(taper *t, ct_op *loop, int64_t bytes_each) {
  ct_builder b = ct_builder_before(loop);
  ct_value *count = ct_binary_imm(&b, CT_OP_MAXSI, ct_operand(loop, 1), 0);
  ct_value *buffer =
      ct_reserve(&b, CT_OP_TAPE_ALLOC, ct_binary_imm(&b, CT_OP_MULI, count, bytes_each), 0);
  save(t, buffer);
  return buffer;
}

// One array for each value, so that the loop can be vectorized; those of one type share a buffer.
static void lay_out_columns(taper *t, ct_op *loop, ct_value_vec values) {
  CT_EACH(first, values) {
    const ct_type *type = stored_type(values.items[first]);
    if (home_of(t, values.items[first])->buffer) continue;
    int64_t columns = 0;
    CT_EACH(i, values) {
      if (stored_type(values.items[i]) == type) home_of(t, values.items[i])->column = columns++;
    }
    ct_value *buffer = new_buffer(t, loop, columns * ct_stride(type));
    CT_EACH(i, values) {
      if (stored_type(values.items[i]) != type) continue;
      home_of(t, values.items[i])->buffer = buffer;
      home_of(t, values.items[i])->stride = ct_stride(type);
    }
  }
}

static bool has_pointer(ct_value_vec values) {
  CT_EACH(i, values) {
    if (values.items[i]->type == &ct_ptr) return true;
  }
  return false;
}

static void keep_in_arrays(taper *t, ct_op *loop, ct_value_vec values) {
  ct_op *start = loop->regions[0]->first;
  if (ct_has_loop(loop->regions[0]) || has_pointer(values)) {
    int64_t size = lay_out_record(t, values, 0);
    ct_value *buffer = new_buffer(t, loop, size);
    CT_EACH(i, values) {
      home_of(t, values.items[i])->buffer = buffer;
      home_of(t, values.items[i])->stride = size;
    }
  } else {
    lay_out_columns(t, loop, values);
  }
  CT_EACH(i, values) store(t, values.items[i], start, NULL);
}

static ct_value *keep_in_frame(taper *t, ct_block *block, ct_value_vec values, int64_t header) {
  ct_op *start = block->first;
  ct_builder b = ct_builder_before(start);
  ct_value *frame =
      ct_reserve(&b, CT_OP_TAPE_ALLOC, ct_index(&b, lay_out_record(t, values, header)), 0);
  CT_EACH(i, values) store(t, values.items[i], start, frame);
  return frame;
}

static void keep_in_list(taper *t, ct_op *loop, scope *s) {
  ct_block *body = loop->regions[0];
  ct_builder ahead = ct_builder_before(loop), last = ct_builder_before(body->last);
  ct_value *frame = keep_in_frame(t, body, s->saved, ct_ptr.size);
  last.group = s->link_group = ++t->func->module->group_count;
  ct_store(&last, ct_carry(loop, ct_zero(&ahead, &ct_ptr)), frame, 0);
  ct_add_operand(body->last, frame);
  s->last_frame = loop->results.items[loop->results.len - 1];
  save(t, s->last_frame);
}

static void keep_saved_values(taper *t, ct_block *block) {
  CT_EACH_OP(op, block) {
    CT_EACH_BLOCK(inner, op) keep_saved_values(t, inner);
  }
  scope *s = ct_map_get(&t->scopes, (uintptr_t)block);
  if (!s || !s->saved.len || !block->parent) return;
  if (block->parent->code == CT_OP_FOR) keep_in_arrays(t, block->parent, s->saved);
  if (block->parent->code == CT_OP_WHILE) keep_in_list(t, block->parent, s);
  for (size_t i = 0; block->parent->code == CT_OP_IF && i < s->saved.len; i++)
    save(t, home_of(t, s->saved.items[i])->exported = ct_export(s->saved.items[i]));
}

static ct_value *bring_back(taper *t, ct_value *v, ct_op *user);

static ct_value *recompute(taper *t, ct_builder *b, const ct_op *op) {
  ct_value *operands[3];
  CT_EACH(i, op->operands) operands[i] = bring_back(t, ct_operand(op, i), b->before);
  ct_op *copy = ct_clone_bare(b, op);
  copy->flags &= ~(unsigned)CT_ERRNO;
  CT_EACH(i, op->operands) ct_add_operand(copy, operands[i]);
  return ct_add_result(copy, ct_result(op)->type);
}

static ct_value *load(taper *t, ct_builder *b, const ct_value *v, const scope *s) {
  const home *h = home_of(t, v);
  ct_value *address;
  if (h->buffer) {
    ct_value *buffer = bring_back(t, h->buffer, b->before);
    address = element_of(b, h, buffer, ct_operand(s->reverse->parent, 1), s->index);
  } else {
    address = ct_field(b, s->frame, h->offset);
  }
  b->group = h->group;
  ct_value *found = ct_load(b, stored_type(v), address,
                            ct_stride(v->type) > LARGEST_ALIGNMENT ? LARGEST_ALIGNMENT : 0);
  if (h->buffer) found->op->imm = -PREFETCH_BYTES;
  return v->type == &ct_i1 ? ct_compare(b, CT_NE, found, ct_zero(b, &ct_i8)) : found;
}

static ct_value *bring_back(taper *t, ct_value *v, ct_op *user) {
  if (ct_encloses(ct_block_of(v), user->block)) return v;
  home *h = home_of(t, v);
  const ct_block *block = ct_block_of(v);
  const scope *s = scope_of(t, block);
  if (h->recalled) return h->recalled;
  if (h->exported) return bring_back(t, h->exported, user);
  if (block->parent && block->parent->code == CT_OP_FOR && v == block->args.items[0])
    return s->index;
  while (user->block != s->reverse) user = user->block->parent;
  ct_builder b = ct_builder_before(user);
  return h->recalled = h->is_recomputed ? recompute(t, &b, v->op) : load(t, &b, v, s);
}

static void enter_reverse_loop(taper *t, ct_op *back, scope *s, ct_op *start) {
  ct_builder b = ct_builder_before(start), last = ct_builder_before(back->regions[0]->last);
  s->index = back->regions[0]->args.items[0];
  if (!(back->flags & CT_ANY_ORDER)) {
    ct_builder ahead = ct_builder_before(back);
    ct_value *top = ct_binary_nsw(&ahead, CT_OP_SUBI, ct_operand(back, 1), ct_index(&ahead, 1));
    s->index = ct_binary_nsw(&b, CT_OP_SUBI, top, s->index);
  }
  if (!s->last_frame) return;
  s->frame = ct_carry(back, bring_back(t, s->last_frame, back));
  last.group = s->link_group;
  ct_add_operand(back->regions[0]->last, ct_load(&last, &ct_ptr, s->frame, 0));
}

static void replace_recalls(taper *t, ct_op *first);

static void enter_region(taper *t, ct_op *back, int which) {
  ct_op *start = back->regions[which]->first;
  if (back->reverses) {
    scope *s = scope_of(t, back->reverses->regions[which]);
    s->reverse = back->regions[which];
    if (back->code == CT_OP_FOR) enter_reverse_loop(t, back, s, start);
    // Only here is memory as the block left it.
    CT_EACH(i, s->reloaded) bring_back(t, s->reloaded.items[i], start);
  }
  replace_recalls(t, start);
}

static void replace_recalls(taper *t, ct_op *first) {
  for (ct_op *op = first; op; op = op->next) {
    if (op->code == CT_OP_RECALL) {
      ct_map_value(&t->replaced, ct_result(op), bring_back(t, ct_operand(op, 0), op));
      ct_erase(op);
      continue;
    }
    CT_EACH(i, op->operands) op->operands.items[i] = ct_mapped(&t->replaced, ct_operand(op, i));
    for (int i = 0; i < 2 && op->regions[i]; i++) enter_region(t, op, i);
  }
}

// Moves the reverse sweep to its own function, and gives the forward sweep's frame to the caller.
static ct_block *split(taper *t, ct_op *turn) {
  scope *s = scope_of(t, t->func->body);
  s->reverse = ct_add_body(turn->symbol);
  s->frame = s->reverse->args.items[0];
  while (turn->next) ct_move(turn->next, s->reverse, NULL);
  CT_EACH(i, turn->results)
    ct_map_value(&t->replaced, turn->results.items[i], s->reverse->args.items[i + 1]);
  ct_builder b = ct_builder_before(turn);
  ct_add_operand(
      turn, s->saved.len ? keep_in_frame(t, t->func->body, s->saved, 0) : ct_zero(&b, &ct_ptr));
  turn->code = CT_OP_RETURN;
  turn->results.len = 0;
  turn->symbol = NULL;
  return s->reverse;
}

void ct_build_tapes(ct_func *func, const ct_plan *plan) {
  ct_arena *arena = func->module->scratch;
  taper t = {.arena = arena, .func = func, .plan = plan, .replaced = {.arena = arena}};
  CT_EACH(i, plan->recomputed) {
    ct_value *v = plan->recomputed.items[i];
    home_of(&t, v)->is_recomputed = true;
    if (v->op->flags & CT_RESTORABLE) CT_PUSH(arena, &scope_of(&t, ct_block_of(v))->reloaded, v);
  }
  CT_EACH(i, plan->saved) save(&t, plan->saved.items[i]);
  keep_saved_values(&t, func->body);
  replace_recalls(&t, plan->turn ? split(&t, plan->turn)->first : func->body->first);
}

static bool may_use_tape(const ct_block *block) {
  CT_EACH_LIVE(op, block) {
    if (op->code == CT_OP_TAPE_ALLOC || (op->flags & CT_DEFERRED) ||
        (op->code == CT_OP_CALL && !op->symbol->origin))
      return true;
  }
  return false;
}

void ct_release_each_iteration(ct_op *loop) {
  ct_block *body = loop->regions[0];
  if (!may_use_tape(body)) return;
  ct_builder first = ct_builder_before(body->first), last = ct_builder_before(body->last);
  ct_value *mark = ct_add_result(ct_build(&first, CT_OP_TAPE_MARK, 0, NULL), &ct_ptr);
  ct_build(&last, CT_OP_TAPE_RELEASE, CT_VALUES(mark));
}
