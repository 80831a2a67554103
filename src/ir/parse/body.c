// body.c: the blocks, ops and names of one function.
// A block is read after those that dominate it, so every operand is known when its op is lowered.
#include <string.h>

#include "ir/parse/import.h"

// Besides one for each byte of the text. Vectors can make very many values of little text.
enum { MOST_VALUES = 1 << 21 };

void ct_expect_room(const ct_import *it, uint64_t values) {
  if (it->r->module->value_count + values > MOST_VALUES + (uint64_t)(it->r->end - it->r->start))
    ct_reject(it, "takes the file past %d million scalar values; use smaller vectors, or tensors",
              MOST_VALUES / 1000000);
}

static void define(ct_importer *im, ct_name name, ct_item_vec items) {
  if (name.atom->in_scope) ct_complain(im->r, name.loc, "%s is defined twice", name.atom->text);
  name.atom->in_scope = true;
  name.atom->func = im->func;
  name.atom->items = items;
  CT_PUSH(im->r->arena, &im->scope, name.atom);
}

static void close_scope(ct_importer *im, size_t height) {
  while (im->scope.len > height) im->scope.items[--im->scope.len]->in_scope = false;
}

static ct_item look_up(const ct_import *it, ct_name name, const ct_text_type *type) {
  const ct_atom *atom = name.atom;
  if (atom->func != it->im->func) ct_complain(it->r, name.loc, "%s is not defined", atom->text);
  if (!atom->in_scope && strcmp(it->text->name, "cotan.recall") != 0)
    ct_complain(it->r, name.loc, "%s is not visible outside its region", atom->text);
  if (name.number >= atom->items.len)
    ct_complain(it->r, name.loc, "%s has no result %u", atom->text, name.number);
  ct_item item = atom->items.items[name.number];
  if (type && !ct_same_type(item.type, type))
    ct_complain(it->r, name.loc, "%s is %s, but is used as %s", atom->text,
                ct_spelled(it->arena, item.type), ct_spelled(it->arena, type));
  return item;
}

static void expect_values(const ct_import *it, const ct_text_type_vec *types) {
  uint64_t parts = 0;
  CT_EACH(i, *types) {
    if (!(types->items[i]->kind & CT_TEXT_VALUE))
      ct_complain(it->r, it->text->loc, "a value cannot be an array or a struct");
    parts += ct_part_count(types->items[i]);
  }
  ct_expect_room(it, parts);
}

ct_import ct_begin_import(ct_importer *im, const ct_builder *b, const ct_text_op *text) {
  ct_import it = {im,
                  im->r,
                  im->r->arena,
                  text,
                  *b,
                  .result_types = text->result_types,
                  .height = im->scope.len};
  ct_loc *loc = CT_NEW(im->r->module->arena, ct_loc);
  *loc = text->loc;
  it.b.loc = loc;
  CT_EACH(i, text->operands)
    CT_PUSH(it.arena, &it.operands,
            look_up(&it, text->operands.items[i], text->operand_types.items[i]));
  expect_values(&it, &text->result_types);
  int regions = text->spelling->regions;
  if (regions != CT_ANY_REGIONS && text->regions.len != (size_t)regions)
    ct_reject(&it, "needs %d regions", regions);
  if (text->targets.len && !text->spelling->branches) ct_reject(&it, "needs 0 targets");
  return it;
}

static void define_results(ct_import *it) {
  const ct_text_op *text = it->text;
  if ((text->is_generic || text->result_types.len) && text->result_types.len != it->results.len)
    ct_reject(it, "has %zu results, but types for %zu", it->results.len, text->result_types.len);
  CT_EACH(i, text->result_types)
    it->results.items[i] = ct_conform_item(it, it->results.items[i], text->result_types.items[i]);
  size_t named = 0;
  CT_EACH(i, text->results) named += text->results.items[i].number;
  if (text->results.len && named != it->results.len)
    ct_complain(it->r, text->results.items[0].loc, "%s has %zu results, not %zu", text->name,
                it->results.len, named);
  named = 0;
  CT_EACH(i, text->results) {
    ct_name name = text->results.items[i];
    define(it->im, name,
           (ct_item_vec){name.number ? it->results.items + named : NULL, name.number, 0});
    named += name.number;
  }
}

// The stage and order of an op of the text go to all ops that it has become, which follow `last`.
static void place_ops(const ct_import *it, const ct_op *last) {
  const char *prefix = strncmp(it->text->name, "cotan.", 6) ? "cotan." : "";
  const ct_attribute *stage = NULL, *order = NULL;
  CT_EACH(i, it->text->attributes) {
    const ct_attribute *a = it->text->attributes.items[i];
    bool has_prefix = !strncmp(a->key, "cotan.", 6);
    if (*prefix && !has_prefix) continue;
    if (!strcmp(a->key + (has_prefix ? 6 : 0), "stage")) stage = a;
    if (!strcmp(a->key + (has_prefix ? 6 : 0), "order")) order = a;
  }
  if (order && !stage) ct_reject(it, "has an order, but no stage");
  if (!stage) return;
  ct_placement placement = {true, (uint16_t)ct_integer_in(it->r, stage, 0, CT_MAX_STAGES - 1),
                            order ? (uint32_t)ct_integer_in(it->r, order, 0, INT32_MAX) : 0};
  for (ct_op *op = last ? last->next : it->b.block->first; op != it->b.before; op = op->next)
    op->placement = placement;
}

static void import_op(ct_importer *im, ct_builder *b, const ct_text_op *text) {
  ct_import it = ct_begin_import(im, b, text);
  struct ct_context outer = im->context;
  const ct_op *last = b->before ? b->before->prev : b->block->last;
  if (!text->spelling->lower) ct_reject(&it, "cannot be here");
  if (text->spelling->is_elementwise) ct_lower_elementwise(&it, text->spelling->lower);
  else text->spelling->lower(&it);
  if (ct_operands_left(&it)) ct_reject(&it, "has too many operands");
  place_ops(&it, last);
  im->context = outer;
  close_scope(im, it.height);
  define_results(&it);
}

// What follows cotan.unreachable is only there for MLIR's sake.
static void import_ops(ct_importer *im, ct_block *block, const ct_text_block *text) {
  ct_builder b = {.block = block};
  CT_EACH(i, text->ops) {
    const ct_text_op *op = text->ops.items[i];
    if (block->last && (ct_ops[block->last->code].effects & CT_CONTROL))
      ct_complain(im->r, text->ops.items[i - 1]->loc, "%s must be the last op of its block",
                  text->ops.items[i - 1]->name);
    if (op->targets.len && block->parent)
      ct_complain(im->r, op->loc, "%s cannot be in a region of one block", op->name);
    import_op(im, &b, op);
    if (!strcmp(op->name, "cotan.unreachable")) break;
  }
}

static void bind_args(ct_import *it, const ct_text_block *text, ct_item_vec args) {
  if (text->arg_types.len) ct_expect_types(it, "gives its region", args, &text->arg_types);
  if (text->args.len != args.len)
    ct_reject(it, "needs its region to name %zu arguments, not %zu", args.len, text->args.len);
  CT_EACH(i, args) define(it->im, text->args.items[i], (ct_item_vec){&args.items[i], 1, 0});
}

static ct_item_vec add_args(const ct_import *it, ct_block *block, const ct_text_type_vec *types) {
  ct_type_vec parts = {0};
  expect_values(it, types);
  CT_EACH(i, *types) ct_add_part_types(it->arena, &parts, types->items[i]);
  CT_EACH(i, parts) ct_add_arg(block, parts.items[i]);
  return ct_regroup(it, types, block->args.items);
}

static const ct_text_block *only_block(ct_import *it, size_t i) {
  static const ct_text_block empty;
  const ct_text_region *region = &it->text->regions.items[i];
  close_scope(it->im, it->height);
  if (region->len > 1)
    ct_complain(it->r, region->items[1]->label.loc, "a region of %s has one block", it->text->name);
  return region->len ? region->items[0] : &empty;
}

void ct_import_region(ct_import *it, size_t i, ct_block *block, const ct_item_vec *args) {
  const ct_text_block *text = only_block(it, i);
  bind_args(it, text, args ? *args : add_args(it, block, &text->arg_types));
  import_ops(it->im, block, text);
}

ct_import ct_inline_region(ct_import *it, size_t i, ct_builder *b, ct_item_vec args,
                           const char *end) {
  const ct_text_block *text = only_block(it, i);
  bind_args(it, text, args);
  CT_EACH(k, text->ops) {
    const ct_text_op *op = text->ops.items[k];
    if (k + 1 == text->ops.len && !strcmp(op->name, end)) return ct_begin_import(it->im, b, op);
    if (op->spelling->branches)
      ct_complain(it->r, op->loc, "a region of %s ends in %s, not %s", it->text->name, end,
                  op->name);
    import_op(it->im, b, op);
  }
  ct_text_op *implied = ct_new_text_op(it->r, it->text->loc, end);
  for (int k = 0; k < implied->spelling->regions; k++)
    CT_PUSH(it->arena, &implied->regions, (ct_text_region){0});
  return ct_begin_import(it->im, b, implied);
}

ct_value_vec ct_inline_yielding(ct_import *it, size_t i, ct_builder *b, ct_item_vec args,
                                const char *end, const ct_text_type_vec *types) {
  ct_import yield = ct_inline_region(it, i, b, args, end);
  ct_expect_types(&yield, "must take", yield.operands, types);
  return ct_parts_of(it, yield.operands);
}

static ct_text_block *block_named(ct_importer *im, const ct_func *func, ct_name label) {
  ct_text_block *block = label.atom->in_scope ? label.atom->block : NULL;
  if (!block || block->imported->func != func)
    ct_complain(im->r, label.loc, "%s is not defined", label.atom->text);
  return block;
}

ct_text_block *ct_target(const ct_import *it, size_t i) {
  if (i >= it->text->targets.len) ct_reject(it, "has too few targets");
  return block_named(it->im, it->b.block->func, it->text->targets.items[i]);
}

static void list_after_definers(ct_reader *r, const ct_map *definers, ct_text_block *block,
                                ct_text_region *order) {
  if (!block || block->is_listed) return;
  block->is_listed = true;
  ct_descend(r);
  CT_EACH(i, block->ops) {
    const ct_name_vec *uses = &block->ops.items[i]->operands;
    CT_EACH(k, *uses)
      list_after_definers(r, definers, ct_map_get(definers, (uintptr_t)uses->items[k].atom), order);
  }
  r->depth--;
  CT_PUSH(r->arena, order, block);
}

// A block that nothing reaches may use the values of any other.
static void list_unreached(ct_reader *r, const ct_text_region *region, ct_text_region *order) {
  ct_map definers = {0};
  CT_EACH(i, *region) {
    ct_text_block *block = region->items[i];
    for (size_t k = 0; !block->is_listed && k < block->ops.len; k++) {
      const ct_name_vec *names = &block->ops.items[k]->results;
      CT_EACH(n, *names) ct_map_put(r->arena, &definers, (uintptr_t)names->items[n].atom, block);
    }
  }
  CT_EACH(i, *region) list_after_definers(r, &definers, region->items[i], order);
}

// Each block is listed after one that branches to it, and so after all that dominate it.
static ct_text_region in_dominance_order(ct_importer *im, const ct_text_region *region) {
  ct_text_region order = {0};
  if (!region->len) return order;
  CT_PUSH(im->r->arena, &order, region->items[0]);
  region->items[0]->is_listed = true;
  CT_EACH(i, order) {
    const ct_text_block *block = order.items[i];
    const ct_text_op *end = block->ops.len ? block->ops.items[block->ops.len - 1] : NULL;
    for (size_t k = 0; end && k < end->targets.len; k++) {
      ct_text_block *target = block_named(im, block->imported->func, end->targets.items[k]);
      if (!target->is_listed) CT_PUSH(im->r->arena, &order, target);
      target->is_listed = true;
    }
  }
  list_unreached(im->r, region, &order);
  return order;
}

// A label hides one of the same name around its region, until it is given back.
static ct_atom declare_label(ct_importer *im, const ct_func *func, ct_text_block *block) {
  ct_atom *atom = block->label.atom, outer = *atom;
  if (atom->in_scope && atom->block->imported->func == func)
    ct_complain(im->r, block->label.loc, "%s is defined twice", atom->text);
  atom->in_scope = true;
  atom->block = block;
  return outer;
}

void ct_import_body(ct_importer *im, ct_func *func, const ct_text_region *region, ct_loc loc) {
  ct_import it = {im, im->r, im->r->arena, &(ct_text_op){.name = "this function", .loc = loc},
                  .height = im->scope.len};
  ct_atom *hidden = CT_NEW_ARRAY(it.arena, ct_atom, region->len);
  ct_block **link = &func->body;
  CT_EACH(i, *region) {
    ct_text_block *text = region->items[i];
    text->imported = *link = ct_new_block(func);
    link = &(*link)->next;
    if (text->label.atom) hidden[i] = declare_label(im, func, text);
    bind_args(&it, text, add_args(&it, text->imported, &text->arg_types));
    for (size_t k = 0; i && k < text->arg_types.len; k++)
      im->context.keeps_locals |= text->arg_types.items[k]->kind == CT_TEXT_MEMREF;
  }
  ct_text_region order = in_dominance_order(im, region);
  CT_EACH(i, order) import_ops(im, order.items[i]->imported, order.items[i]);
  CT_EACH(i, *region) {
    if (region->items[i]->label.atom) *region->items[i]->label.atom = hidden[i];
  }
  close_scope(im, it.height);
}
