// undo.c: take a write back when the reverse sweep passes it, so that earlier loads can be
// repeated. Keeping what each write destroys is cheaper than keeping what each load saw, where
// memory is read more often than written. The planner weighs the two for each group, whose number
// is in `imm`. It has no say where a replay needs the memory back.
#include "ad/engine.h"
#include "ad/records.h"

static ct_op *as_undo(ct_op *op, unsigned group) {
  if (!group) return op;
  op->flags |= CT_UNDO;
  op->imm = group;
  return op;
}

static ct_value *recall(const ct_ad *ad, ct_builder *b, ct_value *v, unsigned group) {
  ct_value *recalled = ct_recalled(ad, b, v);
  if (ct_is(recalled, CT_OP_RECALL)) as_undo(recalled->op, group);
  return recalled;
}

void ct_undo_write(ct_ad *ad, ct_builder *b, ct_op *write) {
  ct_value *address = ct_written_address(write), *to, *bytes;
  const ct_region *region = ct_region_of(&ad->memory, address);
  bool is_scalar = ct_ops[write->code].form == CT_FORM_STORE;
  unsigned group = ct_map_get(&ad->forced, (uintptr_t)write) ? 0 : region->group;
  if (!group) ct_record_forced_undo(write);
  to = recall(ad, b, address, group);
  bytes = is_scalar ? ct_index(b, ct_accessed_type(write)->size)
                    : recall(ad, b, ct_operand(write, 2), group);
  if ((region->facts & CT_VISIBLE) && !ct_is_stretch(&ad->memory, write->block->func)) {
    ad->needs_redo = true;
    ct_call_runtime(b, "cotan_redo_note", NULL, CT_VALUES(ad->redo_log, to, bytes));
    as_undo(b->before ? b->before->prev : b->block->last, group);
  }
  ct_builder ahead = ct_builder_before(write), back = *b;
  if (is_scalar) {
    ahead.group = back.group = region->group;
    ct_value *old = ct_load(&ahead, ct_accessed_type(write), address, write->align);
    as_undo(ct_store(&back, recall(ad, b, old, group), to, write->align), group);
    return;
  }
  ct_value *old = ct_reserve(&ahead, CT_OP_TAPE_ALLOC, ct_operand(write, 2), 0);
  as_undo(ct_build(&ahead, CT_OP_MEMCPY, CT_VALUES(old, address, ct_operand(write, 2))), group);
  old = recall(ad, b, old, group);
  ct_op *restore = ct_build(b, CT_OP_MEMCPY, CT_VALUES(to, old, bytes));
  restore->imm = write->imm;
  as_undo(restore, group);
}

void ct_force_undo(ct_ad *ad, ct_op *write) {
  ct_map_put(ad->arena, &ad->forced, (uintptr_t)write, write);
  CT_PUSH(ad->arena, &ad->forced_writes, write);
}
