// memory.c: the steps of the memory analysis in order, and the questions that it answers.
#include <string.h>

#include "analysis/regions.h"
#include "ir/bits.h"

ct_status ct_analyze_memory(ct_memory *m) {
  for (bool is_stale = true; is_stale;) {
    m->id_count = m->funcs.items[0]->module->value_count - m->first_id;
    m->regions.len = m->globals.len = 0;
    m->global_regions = (ct_map){0};
    ct_find_regions(m);
    if (!ct_drop_disguises(m)) CT_TRY(ct_find_activity(m, &is_stale));
  }
  ct_classify_regions(m);
  return CT_OK;
}

static const ct_pointer *notes(const ct_memory *m, const ct_value *value) {
  static const ct_pointer none = {0};
  return value->id - m->first_id < m->id_count ? &m->pointers[value->id - m->first_id] : &none;
}

ct_region *ct_region_of(const ct_memory *m, const ct_value *value) {
  return ct_find(notes(m, value)->region);
}

ct_region *ct_global_region(const ct_memory *m, const ct_symbol *global) {
  return ct_find(ct_map_get(&m->global_regions, (uintptr_t)global));
}

unsigned ct_facts_of(const ct_memory *m, const ct_value *value) {
  const ct_region *region = ct_region_of(m, value);
  return region ? region->facts : 0;
}

unsigned ct_doubts_of(const ct_memory *m, const ct_value *pointer) {
  return notes(m, pointer)->doubts;
}

bool ct_is_active(const ct_memory *m, const ct_value *value) {
  return value->type != &ct_ptr && value->id - m->first_id < m->id_count &&
         m->active[value->id - m->first_id];
}

bool ct_has_twin(const ct_memory *m, const ct_value *value) {
  return ct_facts_of(m, value) & CT_SHADOWED;
}

ct_span ct_position_of(const ct_memory *m, const ct_value *pointer, unsigned align) {
  ct_span at = notes(m, pointer)->at;
  return ct_span_align(at.inhabited ? at : ct_span_any(), align > 8 ? 8 : align);
}

unsigned ct_contents(const ct_memory *m, const ct_value *pointer, int64_t size) {
  const ct_region *region = ct_region_of(m, pointer);
  ct_span at = ct_position_of(m, pointer, 1);
  unsigned contents = 0;
  for (size_t i = 0; region && i < region->slots.len; i++) {
    const ct_slot *slot = &region->slots.items[i];
    if (!ct_span_meets(at, size, slot->at, slot->type->size)) continue;
    if (slot->type != &ct_ptr) contents |= ct_bears_adjoint(slot) ? CT_HOLDS_FLOAT : CT_HOLDS_INT;
    else
      contents |=
          ct_find(slot->target.region)->facts & CT_SHADOWED ? CT_HOLDS_TWIN : CT_HOLDS_POINTER;
  }
  return contents;
}

const ct_type *ct_sole_float_type(const ct_memory *m, const ct_value *pointer, int64_t size) {
  const ct_region *region = ct_region_of(m, pointer);
  const ct_type *found = NULL;
  for (size_t i = 0; region && i < region->slots.len; i++) {
    const ct_slot *slot = &region->slots.items[i];
    if (slot->type->kind != CT_FLOAT) continue;
    if (!ct_span_meets(ct_position_of(m, pointer, 1), size, slot->at, slot->type->size)) continue;
    if (found && found != slot->type) return NULL;
    found = slot->type;
  }
  return found;
}

bool ct_moves_floats(const ct_memory *m, const ct_op *access_or_copy) {
  const ct_op *op = access_or_copy;
  if (ct_ops[op->code].form != CT_FORM_COPY && op->code != CT_OP_MEMSET) {
    const ct_type *type = ct_accessed_type(op);
    if (type->kind != CT_INT) return type != &ct_ptr;
    return type->bits >= 8 &&
           ct_may_be_float(ct_contents(m, ct_operand(op, op->operands.len - 1), type->size));
  }
  ct_layout layout = ct_layout_of_write(m, op);
  CT_EACH(i, layout.pieces) {
    const ct_piece *piece = &layout.pieces.items[i];
    if (piece->type ? piece->type->kind == CT_FLOAT : piece->size >= 4 || piece->has_shards)
      return true;
  }
  return false;
}

bool ct_has_rule(const ct_op *call) {
  return call->code == CT_OP_CALL && (call->symbol->rule.forward || call->symbol->rule.reverse);
}

bool ct_enters(const ct_op *call) {
  return call->code == CT_OP_CALL && call->symbol->body && !ct_has_rule(call);
}

bool ct_is_opaque(const ct_op *op) {
  return op->code == CT_OP_FOREIGN || (op->code == CT_OP_CALL && !ct_enters(op));
}

ct_summary ct_summary_of(const ct_op *call_or_foreign) {
  const ct_op *op = call_or_foreign;
  if (ct_has_rule(op)) return CT_UNKNOWN;
  return op->code == CT_OP_CALL ? op->symbol->summary : (ct_summary)op->bits;
}

bool ct_flows_to_result(const ct_op *elementwise, size_t operand) {
  const char *partials = ct_ops[elementwise->code].partials;
  if (elementwise->code == CT_OP_SURROGATE) return operand == 1;
  if (elementwise->code == CT_OP_COPYSIGN) return operand == 0;
  if (ct_rounds_by_adding(elementwise)) return false;
  return strcmp(partials, "none") != 0 && strcmp(partials, "zero") != 0;
}

bool ct_is_sentinel(const ct_value *pointer) {
  enum { FIRST_PAGE = 4096 };
  int64_t address;
  return ct_is(pointer, CT_OP_INTTOPTR) && ct_int_value(ct_operand(pointer->op, 0), &address) &&
         address >= 0 && address < FIRST_PAGE;
}

ct_value *ct_base_of(ct_value *pointer) {
  while (ct_is(pointer, CT_OP_OFFSET)) pointer = ct_operand(pointer->op, 0);
  return pointer;
}

ct_op *ct_live_next(const ct_block *root, const ct_op *op) {
  ct_op *next = ct_walk_next(root, op);
  while (next && ct_is_dead_end(next->block)) next = ct_walk_next(root, next->block->last);
  return next;
}

static void each_region_move(const ct_op *op, ct_move_visitor *visit, void *context) {
  CT_EACH(i, op->results) {
    ct_value *result = op->results.items[i];
    if (ct_is_loop(op)) {
      visit(context, *ct_carried_init(op, i), ct_carried_arg(op, i));
      visit(context, *ct_yielded(op->regions[0], i), ct_carried_arg(op, i));
    }
    if (op->code == CT_OP_FOR) visit(context, *ct_carried_init(op, i), result);
    CT_EACH_BLOCK(inner, op) {
      if (!ct_is_dead_end(inner)) visit(context, *ct_yielded(inner, i), result);
    }
  }
}

void ct_each_move(const ct_op *op, ct_move_visitor *visit, void *context) {
  if (op->regions[0]) each_region_move(op, visit, context);
  for (size_t i = 1; op->code == CT_OP_SELECT && i < 3; i++)
    visit(context, ct_operand(op, i), ct_result(op));
  if (!ct_enters(op)) return;
  const ct_block *body = op->symbol->body;
  CT_EACH(i, body->args) visit(context, ct_operand(op, i), body->args.items[i]);
  CT_EACH(i, body->last->operands) visit(context, ct_operand(body->last, i), op->results.items[i]);
}

static const char *class_of(unsigned facts) {
  if (!(facts & CT_SHADOWED)) return "inactive";
  if (facts & CT_HOMELESS) return "tracked, without a shadow";
  if (facts & CT_TRACKED) return "tracked";
  return facts & CT_TABLED ? "plain, with twins in the table" : "plain";
}

static void print_slot(FILE *out, const ct_slot *slot) {
  ct_span at = slot->at;
  (void)fprintf(out, " %s@%lld", slot->type == &ct_ptr ? "ptr" : slot->type->text,
                (long long)(at.low > -CT_FAR ? at.low : at.offset));
  if (at.stride) (void)fprintf(out, "+%lldk", (long long)at.stride);
  if (at.stride && at.high < CT_FAR) (void)fprintf(out, "..%lld", (long long)at.high);
  if (slot->target.region) (void)fprintf(out, "->r%u", ct_find(slot->target.region)->index);
}

void ct_print_memory(FILE *out, const ct_memory *m) {
  (void)fprintf(out, "// memory of %s\n", m->funcs.items[0]->display);
  CT_EACH(i, m->regions) {
    const ct_region *region = m->regions.items[i];
    if (region->merged || !region->group) continue;
    (void)fprintf(out, "//   r%zu: %s%s%s%s:", i, class_of(region->facts),
                  region->facts & CT_GIVEN_SHADOW ? ", duplicated" : "",
                  region->facts & CT_GIVEN_CONSTANT ? ", constant" : "",
                  region->facts & CT_GLOBAL ? ", global" : "");
    CT_EACH(k, region->slots) print_slot(out, &region->slots.items[k]);
    (void)fputc('\n', out);
  }
}
