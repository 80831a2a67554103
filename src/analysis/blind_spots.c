// blind_spots.c: single ops whose effect on derivatives the analysis cannot see.
#include <string.h>

#include "analysis/regions.h"

// Looks through the choice between an allocation and null, which is how `realloc` ends.
static const ct_op *allocation_of(const ct_value *pointer) {
  for (size_t i = 0; i < 2 && (ct_is(pointer, CT_OP_IF) || ct_is(pointer, CT_OP_SELECT)); i++) {
    const ct_op *choice = pointer->op;
    ct_value *const *chosen = choice->regions[0] ? ct_yielded(choice->regions[i], pointer->index)
                                                 : &choice->operands.items[1 + i];
    if (chosen && ct_is(*chosen, CT_OP_ALLOCATE)) return (*chosen)->op;
  }
  return ct_is(pointer, CT_OP_ALLOCATE) ? pointer->op : NULL;
}

static bool is_older(const ct_value *pointer, const ct_op *allocation) {
  if (!ct_encloses(ct_block_of(pointer), allocation->block)) return false;
  const ct_op *op = allocation;
  while (op->block != ct_block_of(pointer)) op = op->block->parent;
  while (op && op != pointer->op) op = op->next;
  return !op;
}

static bool is_own(const ct_region *region) { return !(region->facts & CT_VISIBLE & ~CT_PINNED); }

// The distance between two twins is that of their pointers only within one object.
static bool spans_objects(const ct_flows *flows, const ct_op *op) {
  if (op->code != CT_OP_SUBI || !ct_is(ct_operand(op, 0), CT_OP_PTRTOINT) ||
      !ct_is(ct_operand(op, 1), CT_OP_PTRTOINT))
    return false;
  ct_value *x = ct_base_of(ct_operand(ct_operand(op, 0)->op, 0)),
           *y = ct_base_of(ct_operand(ct_operand(op, 1)->op, 0));
  ct_region *to = ct_region_of(flows->m, x), *from = ct_region_of(flows->m, y);
  if (!to || !from || x == y) return false;
  if (!ct_leads_to(flows, to, CT_VARIES) && !ct_leads_to(flows, from, CT_VARIES)) return false;
  if (allocation_of(x) && is_older(y, allocation_of(x))) return true;
  return to != from && is_own(to) && is_own(from) && x->op && ct_is_allocation(x->op) && y->op &&
         ct_is_allocation(y->op);
}

// Whether more is done with an integer than to compare it, as a test for overlap does.
static bool is_kept(const ct_value *integer) {
  const ct_block *block = integer->op->block;
  for (const ct_op *op = integer->op->next; op; op = ct_walk_next(block, op)) {
    CT_EACH(i, op->operands) {
      if (ct_operand(op, i) == integer && op->code != CT_OP_CMPI) return true;
    }
  }
  return false;
}

// The virtual table of a stream's buffer that the library is told of, and will call unseen.
static const ct_symbol *handed_over(const ct_flows *flows, const ct_op *op) {
  if (op->code != CT_OP_CALL || !ct_is_opaque(op) || op->operands.len < 2 ||
      !strstr(op->symbol->name, "EPSt15basic_streambuf"))
    return NULL;
  const ct_memory *m = flows->m;
  const ct_value *buffer = ct_operand(op, op->operands.len - 1);
  ct_region *region = ct_region_of(m, buffer);
  if (!region || !ct_leads_to(flows, region, CT_VARIES)) return NULL;
  CT_EACH(i, m->globals) {
    const ct_symbol *table = m->globals.items[i];
    for (size_t k = 0; table->advice && k < region->slots.len; k++)
      if (ct_find(region->slots.items[k].target.region) == ct_global_region(m, table)) return table;
  }
  return NULL;
}

const char *ct_blind_spot(const ct_flows *flows, const ct_op *op) {
  if (spans_objects(flows, op) && is_kept(ct_result(op)))
    return "cannot differentiate the distance between two separate objects; to move a pointer p "
           "from one to the other, write to + (p - from)";
  const ct_symbol *table = handed_over(flows, op);
  if (!table) return NULL;
  return ct_format(
      ct_module_of(op)->arena,
      "cannot differentiate a stream whose buffer holds values that carry derivatives. %s",
      table->advice);
}
