// elementwise.c: an op on scalars, applied to vectors lane by lane and to tensors in a kernel.
// An operand that is a scalar, such as the condition of a select, serves all elements.
#include "ir/parse/import.h"

// The same op on one element of each operand, yet to be filled in.
static ct_import on_scalars(const ct_import *it, const ct_builder *b) {
  ct_import scalar = *it;
  scalar.b = *b;
  scalar.taken = 0;
  scalar.operands = scalar.results = (ct_item_vec){0};
  scalar.result_types = (ct_text_type_vec){0};
  CT_EACH(i, it->result_types)
    CT_PUSH(it->arena, &scalar.result_types, it->result_types.items[i]->element);
  return scalar;
}

static void run(ct_import *scalar, ct_lowering *lower) {
  lower(scalar);
  if (ct_operands_left(scalar)) ct_reject(scalar, "has too many operands");
  ct_expect_types(scalar, "is declared to give", scalar->results, &scalar->result_types);
}

static void lower_lanes(ct_import *it, ct_lowering *lower) {
  CT_EACH(i, it->result_types) ct_give_item(it, ct_new_item(it, it->result_types.items[i]));
  for (size_t lane = 0; lane < it->result_types.items[0]->count; lane++) {
    ct_import scalar = on_scalars(it, &it->b);
    CT_EACH(i, it->operands) {
      ct_item x = it->operands.items[i];
      CT_PUSH(it->arena, &scalar.operands,
              x.type->element ? (ct_item){x.type->element, x.parts + lane} : x);
    }
    run(&scalar, lower);
    ct_expect_room(it, 0);
    CT_EACH(i, it->results) it->results.items[i].parts[lane] = scalar.results.items[i].parts[0];
  }
}

static void lower_kernels(ct_import *it, ct_lowering *lower) {
  ct_shape box = {0};
  bool has_box = false;
  CT_EACH(i, it->operands) {
    if (!it->operands.items[i].type->element) continue;
    ct_shape own = ct_sizes_of(it, it->operands.items[i]);
    box = has_box ? ct_agree_shapes(it, box, &own) : own;
    has_box = true;
  }
  if (!has_box) ct_reject(it, "needs a tensor among its operands");
  CT_EACH(result, it->result_types) {
    ct_kernel k = ct_open_kernel(&it->b, &box);
    ct_import scalar = on_scalars(it, &k.b);
    CT_EACH(i, it->operands) {
      ct_item x = it->operands.items[i];
      CT_PUSH(it->arena, &scalar.operands,
              x.type->element ? ct_item_of(it, ct_extract(&k.b, x.parts[0], k.index)) : x);
    }
    run(&scalar, lower);
    ct_give(it, ct_close_map(&k, scalar.results.items[result].parts[0]));
  }
}

static bool is_like(const ct_text_type *type, const ct_text_type *like) {
  return type->kind == like->kind && (type->kind == CT_TEXT_TENSOR || ct_same_dims(type, like));
}

void ct_lower_elementwise(ct_import *it, ct_lowering *lower_scalars) {
  const ct_text_type *like = it->result_types.len ? it->result_types.items[0] : NULL;
  if (!like || !(like->kind & (CT_TEXT_TENSOR | CT_TEXT_VECTOR))) {
    lower_scalars(it);
    return;
  }
  bool fit = true;
  CT_EACH(i, it->result_types) fit &= is_like(it->result_types.items[i], like);
  CT_EACH(i, it->operands) {
    const ct_text_type *type = it->operands.items[i].type;
    fit &= type->kind == CT_TEXT_SCALAR || is_like(type, like);
  }
  if (!fit) ct_reject(it, "needs its operands and results to have one shape");
  it->taken = it->operands.len;
  (like->kind == CT_TEXT_VECTOR ? lower_lanes : lower_kernels)(it, lower_scalars);
}
