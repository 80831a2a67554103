// detours.c: refuse code whose derivatives would leave by a way that they cannot follow, and come
// back: a float as text or as bytes that a library moves, or an address in pieces.
// One walk in the program's order marks what has taken such a way, so a buffer may first be parsed
// and then printed to. Where the way back cannot be traced, as through a file's name, it warns.
#include <string.h>

#include "analysis/regions.h"
#include "front/llvm/library.h"
#include "ir/bits.h"

enum { TEXT = 1, BYTES = 2, PIECES = 4 };

typedef struct {
  const ct_flows *flows;
  const ct_memory *m;
  unsigned char *marks;  // by node, as in ct_flows
  size_t changes;
  ct_map visits;  // by function: one more than the changes when it was last entered
  ct_map refusals;
  const ct_op *sent, *suspect;  // a write of floats, and the same once numbers are read after it
} walker;

static void mark(walker *w, size_t node, unsigned marks) {
  w->changes += (marks & ~w->marks[node]) != 0;
  w->marks[node] |= marks;
}

static unsigned value_marks(const walker *w, const ct_value *v) {
  return w->marks[ct_value_node(w->m, v)];
}

static unsigned memory_marks(const walker *w, const ct_value *pointer) {
  ct_region *region = ct_region_of(w->m, pointer);
  return region ? w->marks[ct_region_node(w->m, region)] : 0;
}

static bool has_floats(const ct_region *region) {
  CT_EACH(i, region->slots) {
    if (region->slots.items[i].type->kind == CT_FLOAT) return true;
  }
  return false;
}

// The virtual tables that they share put all streams in one region.
static bool has_constant(const ct_memory *m, const ct_region *region) {
  CT_EACH(i, m->globals) {
    const ct_symbol *global = m->globals.items[i];
    if (global->is_constant && ct_global_region(m, global) == region) return true;
  }
  return false;
}

// An object that also has numbers may hold several strings or streams, which a region mixes up.
static void mark_memory(walker *w, ct_region *region, unsigned marks) {
  if (!region || !marks || has_constant(w->m, region)) return;
  mark(w, ct_region_node(w->m, region), has_floats(region) ? marks & ~(unsigned)TEXT : marks);
}

// A string or a stream has its characters in itself, or behind one of its pointers.
static void fill(walker *w, ct_value *pointer, unsigned marks) {
  ct_region *region = pointer->type == &ct_ptr ? ct_region_of(w->m, pointer) : NULL;
  mark_memory(w, region, marks);
  if (!region || has_floats(region)) return;
  mark(w, ct_value_node(w->m, ct_base_of(pointer)), marks);
  for (size_t i = 0; !has_constant(w->m, region) && i < region->slots.len; i++)
    mark_memory(w, ct_find(region->slots.items[i].target.region), marks);
}

static unsigned marks_given(const walker *w, ct_value *v) {
  if (v->type->kind == CT_FLOAT) return ct_value_is(w->flows, v, CT_VARIES) ? TEXT : 0;
  if (v->type != &ct_ptr) return value_marks(w, v) & (TEXT | BYTES);
  ct_region *region = ct_region_of(w->m, v);
  bool is_float = ct_contents(w->m, v, 1) == CT_HOLDS_FLOAT;
  if (is_float && ct_region_is(w->flows, region, CT_VARIES)) return TEXT | BYTES;
  return (memory_marks(w, v) | value_marks(w, ct_base_of(v))) & (TEXT | BYTES);
}

static unsigned marks_listed(const walker *w, const ct_value *list) {
  const ct_region *region = list->type == &ct_ptr ? ct_region_of(w->m, list) : NULL;
  for (size_t i = 0; region && i < region->slots.len; i++)
    if (ct_region_is(w->flows, region->slots.items[i].target.region, CT_VARIES)) return TEXT;
  return 0;
}

static bool is_terminal(ct_value *stream) {
  const ct_value *base = ct_base_of(stream);
  if (ct_is(base, CT_OP_LOAD)) base = ct_operand(base->op, 0);
  return ct_is(base, CT_OP_ADDRESS) && ct_is_standard_stream(base->op->symbol->name);
}

static void send(walker *w, const ct_op *call, ct_value *to, unsigned marks) {
  if (!marks || is_terminal(to)) return;
  fill(w, to, marks);
  w->changes += !w->sent;
  if (!w->sent) w->sent = call;
}

static void refuse(walker *w, const ct_op *op, const char *why) {
  ct_map_put(w->m->arena, &w->refusals, (uintptr_t)op, (void *)why);
}

static void refuse_numbers(walker *w, const ct_op *op) {
  refuse(w, op,
         "cannot differentiate numbers that are read back from text, a string or a stream: values "
         "that carry derivatives were written there. Keep them in numeric variables, or write "
         "cotan_stop_gradient(x) there if they are to count as constant");
}

static bool gives_useful_numbers(const walker *w, const ct_op *call, size_t source) {
  CT_EACH(i, call->results) {
    const ct_value *result = call->results.items[i];
    if (result->type->kind == CT_FLOAT) return ct_value_is(w->flows, result, CT_USEFUL);
  }
  CT_EACH(i, call->operands) {
    const ct_value *to = ct_operand(call, i);
    if (i != source && to->type == &ct_ptr &&
        ct_region_is(w->flows, ct_region_of(w->m, to), CT_USEFUL))
      return true;
  }
  return false;
}

static void read_numbers(walker *w, const ct_op *call, size_t source) {
  if (!gives_useful_numbers(w, call, source)) return;
  if (marks_given(w, ct_operand(call, source))) refuse_numbers(w, call);
  w->suspect = w->sent;
}

static void visit_library(walker *w, const ct_op *call) {
  ct_text_role role = call->operands.len ? ct_text_role_of(call->symbol->name) : CT_KEEPS_TEXT;
  size_t last = call->operands.len - 1;
  unsigned marks = 0;
  switch (role) {
    case CT_KEEPS_TEXT: break;
    case CT_PARSES_FIRST: read_numbers(w, call, 0); break;
    case CT_READS_LAST: read_numbers(w, call, last); break;
    case CT_EMPTIES_FIRST:
      marks = marks_given(w, ct_operand(call, 0));
      for (size_t i = 1; i <= last; i++)
        if (ct_operand(call, i)->type == &ct_ptr) send(w, call, ct_operand(call, i), marks);
      if (!last && call->results.len) send(w, call, ct_result(call), marks);
      break;
    case CT_FILLS_BY_LIST: marks = marks_listed(w, ct_operand(call, last));  // fallthrough
    case CT_FILLS_FIRST:
      for (size_t i = 1; i <= last; i++) marks |= marks_given(w, ct_operand(call, i));
      send(w, call, ct_operand(call, 0), marks);
      break;
  }
}

static void visit_load(walker *w, const ct_op *load) {
  const ct_value *value = ct_result(load);
  unsigned marks = memory_marks(w, ct_operand(load, 0));
  if (value->type->kind == CT_INT)
    mark(w, ct_value_node(w->m, value), value->type == &ct_i8 ? marks : marks & PIECES);
  if (value->type->kind == CT_FLOAT && (marks & BYTES) && ct_value_is(w->flows, value, CT_USEFUL) &&
      !ct_value_is(w->flows, value, CT_VARIES))
    refuse_numbers(w, load);
}

static void visit_store(walker *w, const ct_op *store) {
  const ct_value *value = ct_operand(store, 0);
  if (value->type->kind != CT_INT) return;
  unsigned copied = ct_is(value, CT_OP_LOAD) ? memory_marks(w, ct_operand(value->op, 0)) : 0;
  mark_memory(w, ct_region_of(w->m, ct_operand(store, 1)), value_marks(w, value) | copied);
}

static bool cuts_address(const walker *w, const ct_op *op) {
  const ct_value *whole = ct_operand(op, 0);
  const ct_region *bytes =
      op->code == CT_OP_TRUNCI && whole->type == &ct_i64 ? ct_region_of(w->m, whole) : NULL;
  for (size_t i = 0; bytes && i < bytes->slots.len; i++) {
    const ct_pointer *target = &bytes->slots.items[i].target;
    if (target->at.inhabited && ct_leads_to(w->flows, target->region, CT_VARIES)) return true;
  }
  return false;
}

// Pieces that were only moved and joined again still say where they point.
static bool is_rebuilt(const walker *w, const ct_value *integer) {
  const ct_op *op = integer->op;
  if (op && ct_bit_role_of(op) && op->operands.len == 2 && op->code != CT_OP_ORI) return true;
  const ct_region *bytes = ct_region_of(w->m, integer);
  for (size_t i = 0; bytes && i < bytes->slots.len; i++)
    if (bytes->slots.items[i].target.at.inhabited) return false;
  return true;
}

static void visit_bits(walker *w, const ct_op *op) {
  const ct_value *result = ct_result(op);
  unsigned marks = cuts_address(w, op) ? PIECES : 0;
  CT_EACH(i, op->operands) marks |= value_marks(w, ct_operand(op, i));
  if (result->type->kind == CT_INT) mark(w, ct_value_node(w->m, result), marks);
  if (result->type == &ct_ptr && (marks & PIECES) && (ct_facts_of(w->m, result) & CT_FOREIGN) &&
      is_rebuilt(w, ct_operand(op, 0)))
    refuse(w, op,
           "cannot differentiate through a pointer that is computed from narrower integers; "
           "keep it in a pointer or a uintptr_t, or use an index");
}

static void visit_move(void *context, ct_value *from, ct_value *to) {
  walker *w = context;
  mark(w, ct_value_node(w->m, to), value_marks(w, from));
}

static void visit_block(walker *w, const ct_block *block);

static void visit_function(walker *w, const ct_func *func) {
  size_t *visit = ct_map_get(&w->visits, (uintptr_t)func);
  if (!visit)
    ct_map_put(w->m->arena, &w->visits, (uintptr_t)func, visit = CT_NEW(w->m->arena, size_t));
  if (*visit == w->changes + 1) return;
  *visit = w->changes + 1;
  visit_block(w, func->body);
}

static void visit_inside(walker *w, const ct_op *op) {
  size_t before;
  do {
    ct_each_move(op, visit_move, w);
    before = w->changes;
    CT_EACH_BLOCK(inner, op) visit_block(w, inner);
    if (ct_enters(op)) visit_function(w, op->symbol);
    ct_each_move(op, visit_move, w);
  } while (ct_is_loop(op) && before != w->changes);
}

static void visit_block(walker *w, const ct_block *block) {
  for (const ct_op *op = ct_is_dead_end(block) ? NULL : block->first; op; op = op->next) {
    visit_inside(w, op);
    if (op->code == CT_OP_CALL && ct_is_opaque(op) && ct_summary_of(op) != CT_UNKNOWN)
      visit_library(w, op);
    if (op->code == CT_OP_LOAD) visit_load(w, op);
    if (op->code == CT_OP_STORE) visit_store(w, op);
    if (ct_bit_role_of(op)) visit_bits(w, op);
    if (ct_ops[op->code].form == CT_FORM_COPY)
      mark_memory(w, ct_region_of(w->m, ct_operand(op, 0)), memory_marks(w, ct_operand(op, 1)));
  }
}

ct_detours ct_find_detours(const ct_flows *flows) {
  const ct_memory *m = flows->m;
  walker w = {flows, m,
              .marks = CT_NEW_ARRAY(m->arena, unsigned char, m->id_count + m->regions.len)};
  visit_function(&w, m->funcs.items[0]);
  return (ct_detours){w.refusals, w.suspect};
}
