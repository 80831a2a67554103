// pack.c: give each factor of a contraction a layout that tiles can fetch in aligned chunks.
//
// A factor that lacks one is copied first, with some axis last and padded to whole chunks. Where it
// is an element of a tensor, that tensor is transposed, as an image is to have its channels last.
// Any other is computed for each point of its own axes. A copy costs little beside the product.
#include <math.h>

#include "gpu/map.h"
#include "gpu/product.h"
#include "tensor/passes.h"

// In multiplications, for each element that goes through memory.
enum { PLAIN_COPY = 40, TENSOR_CORE_COPY = 300, SCATTERED = 3, TYPICAL = 64 };

typedef struct {
  ct_arena *arena;
  ct_map copies;  // by the hash of the source, the axis and the type
} packer;

typedef struct {
  const ct_value *source;
  int last;
  ct_value *copy;
} known_copy;

typedef struct {
  enum { AS_IT_IS, TRANSPOSED, COMPUTED } way;
  int axis, last;  // of the box, and of the source
  double moved;    // elements
} choice;

static uintptr_t key_of(const ct_product *p, const ct_value *source, int last) {
  return ct_hash_word(ct_hash_word((uintptr_t)source, (uintptr_t)last), (uintptr_t)p->stored);
}

static ct_value *find_copy(const packer *k, const ct_product *p, const ct_value *source, int last) {
  const known_copy *known = ct_map_get(&k->copies, key_of(p, source, last));
  bool fits = known && known->source == source && known->last == last &&
              known->copy->type->element == p->stored &&
              ct_encloses(known->copy->op->block, p->kernel->block);
  return fits ? known->copy : NULL;
}

static double guess_set(const ct_product *p, unsigned axes) {
  ct_axes list = ct_list_axes(p->kernel, axes);
  return ct_guess_points(&list);
}

static unsigned axes_of(const ct_product *p, int side) {
  return ct_axes_in(p->kernel, p->factors[side]) & ct_long_axes(p->kernel);
}

static choice way_to(const packer *k, const ct_product *p, int side, unsigned axis) {
  if (ct_chunked_axis(p, side) == (int)axis) return (choice){AS_IT_IS, (int)axis, -1, 0};
  choice computed = {COMPUTED, (int)axis, -1, SCATTERED * guess_set(p, axes_of(p, side))};
  const ct_op *op = p->factors[side]->op;
  if (!op || op->code != CT_OP_EXTRACT || !ct_is_strided(op)) return computed;
  choice transposed = {TRANSPOSED, (int)axis, ct_plain_index(op, axis), 1};
  const ct_type *type = ct_operand(op, 0)->type;
  for (unsigned i = 0; i < type->rank; i++)
    transposed.moved *= type->dims[i] == CT_DYNAMIC ? TYPICAL : (double)type->dims[i];
  if (transposed.last + 1 != (int)type->rank) transposed.moved *= SCATTERED;
  if (find_copy(k, p, ct_operand(op, 0), transposed.last)) transposed.moved = 0;
  return transposed.last >= 0 && transposed.moved <= computed.moved ? transposed : computed;
}

static double padding_of(const ct_product *p, int axis) {
  double size = guess_set(p, 1U << axis), chunk = (double)ct_chunk_elements(p);
  return size ? ceil(size / chunk) * chunk / size : 1;
}

static double cost_of(const ct_product *p, const choice pair[2]) {
  double work = guess_set(p, ct_long_axes(p->kernel)) * padding_of(p, pair[0].axis);
  double moved = pair[0].moved + pair[1].moved;
  if (pair[1].axis != pair[0].axis) work *= padding_of(p, pair[1].axis);
  if ((p->groups[CT_COLUMNS] >> pair[1].axis & 1) && pair[1].axis != p->fastest)
    moved += SCATTERED * guess_set(p, ct_long_axes(p->kernel) & ~p->groups[CT_DEPTH]);
  return work + (moved * (p->has_tensor_cores ? TENSOR_CORE_COPY : PLAIN_COPY));
}

static void choose(const packer *k, const ct_product *p, choice best[2]) {
  double least = INFINITY;
  CT_EACH_AXIS(first, axes_of(p, 0) & ~p->groups[CT_BATCH]) {
    CT_EACH_AXIS(second, axes_of(p, 1) & ~p->groups[CT_BATCH]) {
      choice pair[] = {way_to(k, p, 0, first), way_to(k, p, 1, second)};
      if (!ct_chunks_agree(p, (int)first, (int)second) || cost_of(p, pair) > least) continue;
      least = cost_of(p, pair);
      best[0] = pair[0];
      best[1] = pair[1];
    }
  }
}

// A map over `list`, which sets `index` by its axes. The padding repeats the last element.
static ct_kernel open_padded(const ct_product *p, const ct_axes *list, ct_value **index) {
  ct_builder ahead = ct_builder_before((ct_op *)p->kernel);
  ct_shape box = list->sizes;
  unsigned last = list->count - 1;
  ct_value *size = box.sizes[last];
  int64_t known = 0;
  bool is_whole = ct_int_value(size, &known) && known % ct_chunk_elements(p) == 0;
  box.sizes[last] = ct_round_up(&ahead, size, ct_chunk_elements(p));
  ct_value *end = ct_binary_imm(&ahead, CT_OP_SUBI, size, 1);
  ct_kernel k = ct_open_kernel(&ahead, &box);
  for (unsigned i = 0; i < list->count; i++) index[list->axes[i]] = k.index[i];
  if (!is_whole) index[list->axes[last]] = ct_binary(&k.b, CT_OP_MINSI, k.index[last], end);
  return k;
}

static ct_value *transposed(packer *k, const ct_product *p, ct_builder *b, const ct_op *extract,
                            int last) {
  ct_builder ahead = ct_builder_before((ct_op *)p->kernel);
  ct_value *source = ct_operand(extract, 0), *at[CT_MAX_RANK], *index[CT_MAX_RANK];
  ct_axes order = {0};
  for (unsigned i = 0; i <= source->type->rank; i++) {
    unsigned axis = i < source->type->rank ? i : (unsigned)last;
    if ((int)i == last) continue;
    at[order.count] = ct_index_of(extract, axis);
    ct_push_axis(&order, axis, ct_dim(&ahead, source, axis));
  }
  if (!find_copy(k, p, source, last)) {
    ct_kernel map = open_padded(p, &order, index);
    ct_value *element = ct_resize(&map.b, ct_extract(&map.b, source, index), p->stored, true);
    known_copy *known = CT_NEW(k->arena, known_copy);
    *known = (known_copy){source, last, ct_close_map(&map, element)};
    ct_map_put(k->arena, &k->copies, key_of(p, source, last), known);
  }
  return ct_extract(b, find_copy(k, p, source, last), at);
}

// The whole body is copied, and dce drops what the factor does not need.
static ct_value *computed(const packer *k, const ct_product *p, ct_builder *b, int side,
                          unsigned last, const ct_op *end) {
  const ct_block *body = p->kernel->regions[0];
  ct_value *at[CT_MAX_RANK], *index[CT_MAX_RANK] = {0};
  ct_axes order = ct_list_axes(p->kernel, axes_of(p, side) & ~(1U << last));
  ct_push_axis(&order, last, ct_operand(p->kernel, 1 + last));
  ct_kernel map = open_padded(p, &order, index);
  ct_mapping values = {.arena = k->arena};
  CT_EACH(i, body->args)
    ct_map_value(&values, body->args.items[i], index[i] ? index[i] : ct_index(&map.b, 0));
  for (const ct_op *op = body->first; op != end->next; op = op->next) ct_clone(&map.b, op, &values);
  for (unsigned i = 0; i < order.count; i++) at[i] = body->args.items[order.axes[i]];
  ct_value *element = ct_resize(&map.b, ct_mapped(&values, p->factors[side]), p->stored, true);
  return ct_extract(b, ct_close_map(&map, element), at);
}

static void pack(packer *k, const ct_product *p) {
  choice pair[2] = {{0}, {0}};
  choose(k, p, pair);
  if (pair[0].way == AS_IT_IS && pair[1].way == AS_IT_IS) return;
  ct_op *put = ct_kernel_put(p->kernel);
  const ct_op *end = put->prev;
  ct_builder b = ct_builder_before(put);
  ct_value *factors[2];
  for (int side = 0; side < 2; side++) {
    ct_value *factor = p->factors[side];
    if (pair[side].way == TRANSPOSED) factor = transposed(k, p, &b, factor->op, pair[side].last);
    if (pair[side].way == COMPUTED)
      factor = computed(k, p, &b, side, (unsigned)pair[side].axis, end);
    factors[side] = ct_resize(&b, factor, p->sum, true);
  }
  ct_value *product = ct_binary(&b, ct_combining_op(CT_MUL, p->sum), factors[0], factors[1]);
  put->operands.items[0] = ct_resize(&b, product, ct_operand(put, 0)->type, true);
}

ct_status ct_pack_factors(ct_module *module) {
  const ct_gpu *gpu = ct_gpu_of(module);
  ct_map on_host = ct_find_differentiated(module);
  packer k = {.arena = module->scratch};
  for (size_t i = 0; gpu && i < module->symbols.len; i++) {
    const ct_func *func = module->symbols.items[i];
    ct_product p;
    if (!func->body || ct_map_get(&on_host, (uintptr_t)func)) continue;
    CT_EACH_NESTED(op, func->body) {
      if (op->code == CT_OP_KERNEL && ct_find_product(gpu, op, &p)) pack(&k, &p);
    }
  }
  return CT_OK;
}
