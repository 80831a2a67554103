// decode_effects.c: decodes the instructions that touch memory, and those in which threads meet.
#include "reader.h"

#define TAKE_ANY(r, ...) take_any(r, (const char *[]){__VA_ARGS__, NULL})

static instruction *emit_effect(reader *r, effect_function *effect, const details *more) {
  instruction *in = emit(r, EFFECT);
  in->effect = effect;
  in->more = CT_NEW(r->module->arena, details);
  if (more) *in->more = *more;
  return in;
}

// `members` names the lanes that take part.
static instruction *emit_collective(reader *r, effect_function *effect, const details *more,
                                    operand members) {
  slot mask = source_slot(r, members, TYPE_u32);
  instruction *in = emit_effect(r, effect, more);
  in->kind = COLLECTIVE;
  in->e = mask;
  return in;
}

static space take_space(reader *r) {
  if (TAKE_ANY(r, "shared", "shared::cta") >= 0) return SHARED;
  if (TAKE_ANY(r, "global", "const") >= 0) return GLOBAL;
  if (take(r, "local")) return LOCAL;
  TAKE_ANY(r, "param", "param::entry", "param::func");
  return GENERIC;
}

static void take_cache_hints(reader *r) {
  while (TAKE_ANY(r, "nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt", "L2::64B", "L2::128B",
                  "L2::256B", "L1::no_allocate", "L1::evict_first", "L1::evict_last") >= 0) {
  }
}

// Returns whether the access is atomic.
static bool take_ordering(reader *r) {
  TAKE_ANY(r, "cta", "gpu", "sys", "weak");
  return TAKE_ANY(r, "volatile", "relaxed", "acquire", "release", "acq_rel", "sc") >= 0;
}

static address address_of(reader *r, unsigned index, space in) {
  const operand *memory = operand_at(r, index);
  if (memory->kind != MEMORY) refuse_statement(r);
  bool is_wide = memory->items->kind == LITERAL || memory->items->is_wide;
  return (address){source_slot(r, *memory->items, is_wide ? TYPE_u64 : TYPE_u32), is_wide,
                   memory->offset, in};
}

static const operand *items_of(reader *r, unsigned index, unsigned count) {
  const operand *list = operand_at(r, index);
  if ((list->kind == LIST ? list->count : 1) != count) refuse_statement(r);
  return list->kind == LIST ? list->items : list;
}

// Of a load or a store, whose address is operand `index`.
static details take_transfer(reader *r, unsigned index, access_kind plain, access_kind atomic) {
  details d = {.type = take_type(r, NULL)};
  d.count = 1U << (1 + TAKE_ANY(r, "v2", "v4", "v8"));
  d.at = address_of(r, index, take_space(r));
  d.access = take_ordering(r) ? atomic : plain;
  take_cache_hints(r);
  expect_operands(r, 2);
  if (d.count * types[d.type].size > 16) refuse_statement(r);
  return d;
}

static void decode_load(reader *r) {
  details d = take_transfer(r, 1, READ, ATOMIC_READ);
  const operand *results = items_of(r, 0, d.count), *memory = operand_at(r, 1);
  d.is_wide = true;  // an ignored element has room for either width
  for (unsigned i = 0; i < d.count; i++) {
    d.values[i] = result_slot(r, results[i], d.type);
    d.is_wide &= results[i].is_wide;
  }
  uint64_t offset = memory->items->bits + (uint64_t)memory->offset - window_start(PARAMETER_WINDOW);
  size_t size = (size_t)d.count * types[d.type].size;
  bool is_parameter = memory->items->kind == LITERAL && offset < r->kernel->parameter_size &&
                      offset + size <= r->kernel->parameter_size && !(offset & (size - 1));
  d.variant = (unsigned)offset;
  emit_effect(r, is_parameter ? load_parameter : load, &d);
}

static void decode_store(reader *r) {
  details d = take_transfer(r, 0, WRITE, ATOMIC_WRITE);
  const operand *values = items_of(r, 1, d.count);
  d.is_wide = types[d.type].size == 8;
  for (unsigned i = 0; i < d.count; i++) d.values[i] = source_slot(r, values[i], d.type);
  emit_effect(r, store, &d);
}

static const operation *take_update(reader *r, type t) {
  if (r->statement.part_count != 1) refuse_statement(r);
  return operation_for(r, r->statement.parts[--r->statement.part_count], t);
}

// atom has a result, and red has none.
static void decode_atomic(reader *r, bool has_result) {
  bool is_packed;
  details d = {.type = take_type(r, &is_packed), .variant = has_result};
  d.count = is_packed ? 2 : 1, d.is_wide = types[d.type].size == 8;
  d.at = address_of(r, has_result, take_space(r));
  take_ordering(r);
  take(r, "noftz");
  d.update = take_update(r, d.type);
  bool swaps = d.update->sources[2];
  d.may_overhang = swaps;
  expect_operands(r, 2U + has_result + swaps);
  slot a = source_slot(r, *operand_at(r, 1 + has_result), d.type);
  slot b = swaps ? source_slot(r, *operand_at(r, 2 + has_result), d.type) : a;
  slot result = result_slot(r, has_result ? *operand_at(r, 0) : temporary(r, d.is_wide), d.type);
  instruction *in = emit_effect(r, update_atomically, &d);
  in->d = result, in->a = a, in->b = b;
}

// LLVM starts a loop of compare-and-swap with a plain load, which is only a first guess.
void relax_swap_loops(kernel *k) {
  enum { NEAR = 100 };
  CT_EACH(i, k->code) {
    const instruction *swap = &k->code.items[i];
    if (swap->kind != EFFECT || swap->effect != update_atomically || !swap->more->may_overhang)
      continue;
    for (size_t back = 1; back <= i && back < NEAR; back++) {
      const instruction *guess = swap - back;
      if (guess->kind != EFFECT || guess->effect != load ||
          guess->more->at.base != swap->more->at.base ||
          guess->more->at.offset != swap->more->at.offset)
        continue;
      guess->more->access = ATOMIC_READ;
      guess->more->may_overhang = true;
      break;
    }
  }
}

static unsigned literal_at(reader *r, unsigned index) {
  if (operand_at(r, index)->kind != LITERAL) refuse_statement(r);
  return (unsigned)operand_at(r, index)->bits;
}

static void decode_copy(reader *r) {
  bool needs_16 = take(r, "cg");
  if ((!needs_16 && !take(r, "ca")) || take_space(r) != SHARED || take_space(r) != GLOBAL)
    refuse_statement(r);
  take_cache_hints(r);
  details d = {.at = address_of(r, 0, SHARED), .count = literal_at(r, 2)};
  d.from = address_of(r, 1, GLOBAL);
  if (r->statement.operand_count > 4 ||
      (d.count != 16 && (needs_16 || (d.count != 8 && d.count != 4))))
    refuse_statement(r);
  operand wanted = *operand_at(r, r->statement.operand_count - 1);
  if (wanted.is_predicate)
    wanted = APPLY(r, "selp", TYPE_u32, literal(0), literal(d.count), wanted);
  slot size = source_slot(r, wanted, TYPE_u32);
  emit_effect(r, start_copy, &d)->a = size;
}

static void decode_async(reader *r) {
  if (take(r, "commit_group")) {
    emit_effect(r, commit_copies, NULL);
  } else if (take(r, "wait_group")) {
    emit_effect(r, wait_for_copies, &(details){.count = literal_at(r, 0)});
  } else if (take(r, "wait_all")) {
    emit_effect(r, commit_copies, NULL);
    emit_effect(r, wait_for_copies, NULL);
  } else {
    decode_copy(r);
  }
}

bool decode_memory(reader *r) {
  const char *name = r->statement.name;
  if (equal(name, "ld") || equal(name, "ldu")) decode_load(r);
  else if (equal(name, "st")) decode_store(r);
  else if (equal(name, "atom") || equal(name, "red")) decode_atomic(r, equal(name, "atom"));
  else if (equal(name, "cp") && take(r, "async")) decode_async(r);
  else if (equal(name, "fence") || equal(name, "membar")) take_ordering(r), take(r, "gl");
  else return false;
  return true;
}

static void require(reader *r, const char *part) {
  if (!take(r, part)) refuse_statement(r);
}

static unsigned require_any(reader *r, int index) {
  if (index < 0) refuse_statement(r);
  return (unsigned)index;
}

static void decode_shuffle(reader *r) {
  require(r, "sync"), require(r, "b32");
  expect_operands(r, 5);
  details d = {.variant = require_any(r, TAKE_ANY(r, "up", "down", "bfly", "idx"))};
  operand to = *operand_at(r, 0);
  bool is_pair = to.kind == LIST && to.count == 2;
  d.values[0] = result_slot(r, is_pair ? to.items[1] : temporary(r, false), TYPE_pred);
  slot slots[4] = {result_slot(r, is_pair ? to.items[0] : to, TYPE_u32)};
  for (unsigned i = 1; i < 4; i++) slots[i] = source_slot(r, *operand_at(r, i), TYPE_u32);
  instruction *in = emit_collective(r, shuffle, &d, *operand_at(r, 4));
  in->d = slots[0], in->a = slots[1], in->b = slots[2], in->c = slots[3];
}

// vote and redux: a result, a value and the members.
static void decode_poll(reader *r, bool is_vote) {
  require(r, "sync");
  expect_operands(r, 3);
  type t = take_type(r, NULL);
  details d = {0};
  if (is_vote) d.variant = require_any(r, TAKE_ANY(r, "all", "any", "uni", "ballot"));
  else d.update = take_update(r, t);
  if (types[t].size == 8) refuse_statement(r);
  slot result = result_slot(r, *operand_at(r, 0), t), value = source_slot(r, *operand_at(r, 1), t);
  instruction *in = emit_collective(r, is_vote ? vote : reduce_lanes, &d, *operand_at(r, 2));
  in->d = result, in->a = value;
}

// The barrier counts the threads whose predicate is set. "All" is that none has it clear.
static void decode_barrier_reduction(reader *r) {
  enum { COUNT, ANY, ALL };
  unsigned kind = require_any(r, TAKE_ANY(r, "popc", "or", "and"));
  type t = take_type(r, NULL);
  expect_operands(r, 3);
  operand counted = *operand_at(r, 2), count = temporary(r, false);
  slot a = source_slot(r, kind == ALL ? APPLY(r, "not", TYPE_pred, counted) : counted, TYPE_pred);
  instruction *in = emit(r, BARRIER);
  in->more = CT_NEW(r->module->arena, details), in->a = a, in->d = count.slot;
  if (kind != COUNT)
    count = APPLY(r, kind == ANY ? "setp_ne" : "setp_eq", TYPE_u32, count, literal(0));
  assign(r, *operand_at(r, 0), count, t);
}

static void decode_barrier(reader *r) {
  take(r, "cta"), take(r, "aligned");
  if (take(r, "red")) {
    decode_barrier_reduction(r);
    return;
  }
  require(r, "sync");
  expect_operands(r, 1);
  if (take(r, "warp")) emit_collective(r, synchronize_warp, NULL, *operand_at(r, 0));
  else emit(r, BARRIER);
}

static void decode_ldmatrix(reader *r) {
  require(r, "sync"), require(r, "aligned"), require(r, "m8n8"), require(r, "b16");
  details d = {.count = 1U << require_any(r, TAKE_ANY(r, "x1", "x2", "x4"))};
  d.variant = take(r, "trans");
  d.at = address_of(r, 1, take_space(r));
  for (unsigned i = 0; i < d.count; i++)
    d.values[i] = result_slot(r, items_of(r, 0, d.count)[i], TYPE_u32);
  emit_collective(r, load_matrices, &d, literal(UINT32_MAX));
}

static void decode_mma(reader *r) {
  require(r, "sync"), require(r, "aligned");
  type sum = take_type(r, NULL);
  details d = {.type = take_type(r, NULL), .variant = sum == TYPE_f16};
  bool is_double = d.type == TYPE_f64, is_half = d.type == TYPE_f16 || d.type == TYPE_bf16;
  bool is_known = is_double ? sum == TYPE_f64
                            : (sum == TYPE_f32 && (is_half || d.type == TYPE_tf32)) ||
                                  (sum == TYPE_f16 && d.type == TYPE_f16);
  if (!is_known || take_type(r, NULL) != d.type || take_type(r, NULL) != sum) refuse_statement(r);
  d.count = 1 + require_any(r, is_double ? TAKE_ANY(r, "m8n8k4")
                               : is_half ? TAKE_ANY(r, "m16n8k8", "m16n8k16")
                                         : TAKE_ANY(r, "m16n8k4", "m16n8k8"));
  if (!r->statement.part_count || !equal(r->statement.parts[0], "row")) refuse_statement(r);
  require(r, "row"), require(r, "col");
  expect_operands(r, 4);
  unsigned sums = sum == TYPE_f32 ? 4 : 2;
  unsigned counts[] = {sums, is_double ? 1 : 2 * d.count, d.count, sums};
  type bits = is_double ? TYPE_u64 : TYPE_u32;
  for (unsigned matrix = 0; matrix < 4; matrix++)
    for (unsigned i = 0; i < counts[matrix]; i++) {
      operand item = items_of(r, matrix, counts[matrix])[i];
      d.values[(4 * matrix) + i] = matrix ? source_slot(r, item, bits) : result_slot(r, item, bits);
    }
  emit_collective(r, is_double ? multiply_double_matrices : multiply_matrices, &d,
                  literal(UINT32_MAX));
}

static void decode_activemask(reader *r) {
  slot result = result_slot(r, *operand_at(r, 0), take_type(r, NULL));
  emit_effect(r, give_active_mask, NULL)->d = result;
}

bool decode_collective(reader *r) {
  const char *name = r->statement.name;
  if (equal(name, "shfl")) decode_shuffle(r);
  else if (equal(name, "vote") || equal(name, "redux")) decode_poll(r, equal(name, "vote"));
  else if (equal(name, "bar") || equal(name, "barrier")) decode_barrier(r);
  else if (equal(name, "ldmatrix")) decode_ldmatrix(r);
  else if (equal(name, "mma")) decode_mma(r);
  else if (equal(name, "activemask")) decode_activemask(r);
  else return false;
  return true;
}

static bool is_load(const instruction *in) { return in->kind == EFFECT && in->effect == load; }

// LLVM widens a load of three elements to four, and the fourth may never have been written.
void find_padding(reader *r) {
  const kernel *k = r->kernel;
  bool *is_read = CT_NEW_ARRAY(r->scratch, bool, k->frame_size / LANES);
  CT_EACH(i, k->code) {
    const instruction *in = &k->code.items[i];
    const details *d = in->more;
    const slot sources[] = {in->a, in->b, in->c, in->e, d ? d->at.base : 0, d ? d->from.base : 0};
    for (size_t j = 0; j < CT_COUNT(sources); j++) is_read[sources[j] / LANES] = true;
    if (!d || is_load(in)) continue;
    for (size_t j = 0; j < CT_COUNT(d->values); j++) is_read[d->values[j] / LANES] = true;
  }
  CT_EACH(i, k->code) {
    details *d = k->code.items[i].more;
    if (!d || !is_load(&k->code.items[i]) || d->count == 1) continue;
    for (unsigned j = 0; j < d->count; j++)
      if (!is_read[d->values[j] / LANES]) d->padding |= 1U << j;
  }
}
