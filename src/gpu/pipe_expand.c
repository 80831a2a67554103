// pipe_expand.c: replaces a loop by prologue, kernel and epilogue. With L for the last stage and n
// for the trip count, the prologue is the rounds below L. The kernel is those from L to n - 1, and
// a peeled epilogue is the rest. A predicated kernel runs those too, and guards its early stages.
//
// Each of the three names an iteration by its lag behind a round: L for the prologue, the one at
// hand for the kernel, and n for the epilogue. A value is looked up by its lag. One that was made
// in an earlier round of the kernel is carried round it, so the look-ups alone decide what is.
// All of it runs only if n > 0, and a peeled loop with n < L runs as it was written.
#include "gpu/pipe_plan.h"

typedef enum { PROLOGUE, KERNEL, EPILOGUE, PHASES } phase;

typedef struct {
  ct_builder b;
  ct_value *index;  // of the iteration with the lag L
  ct_value *left;   // iterations from that one on, without a sign
  ct_map values;    // by value, to a map by lag
} frame;

typedef struct {
  ct_value *value;
  int lag;
} carried;

typedef struct {
  ct_plan *p;
  ct_block *body;
  int last;
  frame frames[PHASES];
  ct_op *kernel;
  CT_VEC(carried) carried;
} expander;

static ct_value *value_at(expander *x, phase in, ct_value *value, int lag);

static ct_value **cell(expander *x, phase in, const ct_value *value, int lag) {
  ct_arena *arena = x->p->arena;
  ct_map *values = &x->frames[in].values;
  ct_value_vec *by_lag = ct_map_get(values, (uintptr_t)value);
  if (!by_lag) ct_map_put(arena, values, (uintptr_t)value, by_lag = CT_NEW(arena, ct_value_vec));
  return &CT_AT(arena, by_lag, x->last - lag);
}

static void map_inputs(expander *x, phase in, const ct_op *op, int lag, ct_mapping *mapping) {
  CT_EACH(i, op->operands) {
    ct_value *operand = ct_operand(op, i);
    if (ct_block_of(operand) == x->body)
      ct_map_value(mapping, operand, value_at(x, in, operand, lag));
  }
  CT_EACH_BLOCK(inner, op) {
    CT_EACH_OP(nested, inner) map_inputs(x, in, nested, lag, mapping);
  }
}

static ct_op *copy_op(expander *x, phase in, const ct_op *op, int lag) {
  ct_mapping mapping = {.arena = x->p->arena};
  map_inputs(x, in, op, lag, &mapping);
  return ct_clone(&x->frames[in].b, op, &mapping);
}

static ct_value *carry(expander *x, phase in, ct_value *value, int lag) {
  if (in == EPILOGUE) {
    unsigned argument = value_at(x, KERNEL, value, lag)->index;  // this may add a result
    return x->kernel->results.items[argument - 1];
  }
  ct_value *inside = ct_carry(x->kernel, value_at(x, PROLOGUE, value, lag));
  CT_PUSH(x->p->arena, &x->carried, (carried){value, lag});
  return inside;
}

static ct_value *recompute(expander *x, phase in, const ct_value *value, int lag) {
  ct_op *copy = copy_op(x, in, value->op, lag);
  ct_value *folded = ct_fold(copy);
  if (folded) ct_erase(copy);
  return folded ? folded : copy->results.items[value->index];
}

// A carried value is what the iteration before has yielded. One that floats has its own recurrence
// in the kernel for each lag.
static ct_value *make_argument(expander *x, phase in, ct_value *value, int lag) {
  unsigned distance;
  const ct_step *source = ct_source(x->p, value, &distance);
  bool is_made_here = source ? lag + (int)distance <= (int)source->stage : in == EPILOGUE;
  if (in == PROLOGUE && lag == x->last) return *ct_carried_init(x->p->loop, value->index - 1);
  if (in != PROLOGUE && (!is_made_here || lag == x->last)) return carry(x, in, value, lag);
  return value_at(x, in, *ct_yielded(x->body, value->index - 1), lag + 1);
}

static ct_value *make(expander *x, phase in, ct_value *value, int lag) {
  frame *f = &x->frames[in];
  unsigned distance;
  if (value->op)
    return ct_source(x->p, value, &distance) ? carry(x, in, value, lag)
                                             : recompute(x, in, value, lag);
  if (value->index) return make_argument(x, in, value, lag);
  ct_value *ahead = ct_binary_imm(&f->b, CT_OP_MULI, ct_operand(x->p->loop, 2), x->last - lag);
  return ct_binary(&f->b, CT_OP_ADDI, f->index, ahead);
}

static ct_value *value_at(expander *x, phase in, ct_value *value, int lag) {
  if (ct_block_of(value) != x->body) return value;
  ct_value *known = *cell(x, in, value, lag);
  if (!known) known = make(x, in, value, lag);
  return *cell(x, in, value, lag) = known;
}

// Gives a builder for the inside, or `b` itself if the condition is sure to hold.
static ct_builder open_guard(ct_builder *b, ct_value *condition) {
  return ct_is_int(condition, -1) ? *b : ct_builder_in(ct_if(b, condition)->regions[0], b);
}

static ct_builder other_arm(const ct_builder *inside) {
  return ct_builder_in(inside->block->parent->regions[1], inside);
}

static ct_value_vec close_guard(ct_builder *inside, ct_value_vec values, ct_value_vec otherwise) {
  ct_builder other = other_arm(inside);
  ct_op *guard = inside->block->parent;
  ct_build(inside, CT_OP_YIELD, values.len, values.items);
  ct_build(&other, CT_OP_YIELD, otherwise.len, otherwise.items);
  CT_EACH(i, values) ct_add_result(guard, values.items[i]->type);
  return guard->results;
}

static void mask(ct_op *op, size_t operand, ct_value *is_real) {
  ct_builder b = ct_builder_before(op);
  ct_value **place = &op->operands.items[operand];
  *place = ct_select(&b, is_real, *place, ct_zero(&b, (*place)->type));
}

static bool is_harmless(const ct_op *op) {
  return op->code == CT_OP_COMMIT || op->code == CT_OP_WAIT || op->code == CT_OP_FENCE ||
         (!op->regions[0] && !ct_own_effects(op));
}

// Keeps `op` from doing harm where its iteration is past the end, and gives its results.
static ct_value_vec guard(expander *x, frame *f, const ct_step *step, ct_op *op, int lag) {
  bool is_masked = op->code == CT_OP_LOAD_WIDE || (step->is_speculated && step->has_copies);
  if (is_harmless(op) || (step->is_speculated && !is_masked)) return op->results;
  ct_builder b = ct_builder_before(op);
  ct_value *is_real = ct_compare(&b, CT_UGT, f->left, ct_consti(&b, f->left->type, x->last - lag));
  if (ct_is_int(is_real, -1)) return op->results;
  if (is_masked) {
    mask(op, op->operands.len - 1, is_real);
    return op->results;
  }
  ct_builder inside = open_guard(&f->b, is_real), other = other_arm(&inside);
  ct_value_vec nothing = {0};
  ct_move(op, inside.block, NULL);
  CT_EACH(i, op->results) {
    const ct_type *type = op->results.items[i]->type;
    CT_PUSH(x->p->arena, &nothing,
            type->kind == CT_TENSOR ? ct_poison(&other, type) : ct_zero(&other, type));
  }
  return close_guard(&inside, op->results, nothing);
}

static void run_step(expander *x, phase in, const ct_step *step, int lag) {
  ct_op *op = copy_op(x, in, step->op, lag);
  if (op->code == CT_OP_WAIT)
    op->imm = ct_groups_in_flight(x->p, step, in == EPILOGUE ? (unsigned)lag : CT_MAX_STAGES);
  ct_value_vec results = op->results;
  if (x->p->is_predicated && lag < x->last) results = guard(x, &x->frames[in], step, op, lag);
  CT_EACH(i, results) *cell(x, in, step->op->results.items[i], lag) = results.items[i];
}

// The rounds are numbered as if the kernel had one.
static void run_round(expander *x, int round) {
  const ct_plan *p = x->p;
  phase in = round < x->last ? PROLOGUE : round == x->last ? KERNEL : EPILOGUE;
  CT_EACH(i, p->round) {
    const ct_step *step = p->round.items[i];
    int lag = (int)step->stage + x->last + (in == EPILOGUE) - round;
    if (step->op->code == CT_OP_BARRIER) {
      if (p->keeps_barrier[((size_t)round * p->barriers) + step->gap])
        copy_op(x, in, step->op, lag);
    } else if (lag <= x->last && (in != EPILOGUE || lag > 0)) {
      run_step(x, in, step, lag);
    }
  }
}

static void open_kernel(expander *x, ct_builder *b, ct_value *count) {
  const ct_op *loop = x->p->loop;
  ct_value *lower = ct_operand(loop, 0), *upper = ct_operand(loop, 1), *step = ct_operand(loop, 2);
  if (!x->p->is_predicated && x->last) {
    ct_value *rounds = ct_binary_imm(b, CT_OP_SUBI, count, x->last);
    upper = ct_binary(b, CT_OP_ADDI, lower, ct_binary(b, CT_OP_MULI, rounds, step));
  }
  x->kernel = ct_build(b, CT_OP_FOR, CT_VALUES(lower, upper, step));
  ct_block *block = ct_add_region(x->kernel);
  x->frames[PROLOGUE].b = ct_builder_before(x->kernel);
  x->frames[KERNEL] = (frame){ct_builder_in(block, b), .index = ct_add_arg(block, lower->type)};
  x->frames[EPILOGUE] = (frame){*b, .index = upper};
  if (x->p->is_predicated) x->frames[KERNEL].left = ct_carry(x->kernel, count);
}

// Looking up a next value may carry yet more.
static void close_kernel(expander *x) {
  frame *f = &x->frames[KERNEL];
  ct_value_vec next = {0};
  if (f->left) CT_PUSH(x->p->arena, &next, ct_binary_imm(&f->b, CT_OP_SUBI, f->left, 1));
  CT_EACH(i, x->carried) {
    carried c = x->carried.items[i];
    unsigned distance;
    bool floats = !ct_source(x->p, c.value, &distance);
    CT_PUSH(x->p->arena, &next,
            floats ? value_at(x, KERNEL, *ct_yielded(x->body, c.value->index - 1), c.lag)
                   : value_at(x, KERNEL, c.value, c.lag - 1));
  }
  ct_build(&f->b, CT_OP_YIELD, next.len, next.items);
}

// The results are what one more iteration would start with.
static ct_value_vec run_rounds(ct_plan *p, ct_builder *b, ct_value *count, size_t results) {
  expander x = {.p = p, .body = p->loop->regions[0], .last = (int)p->last_stage};
  x.frames[PROLOGUE] = (frame){*b, ct_operand(p->loop, 0), .left = count};
  for (int round = 0; round <= (p->is_predicated ? x.last : 2 * x.last); round++) {
    if (round == x.last) open_kernel(&x, b, count);
    run_round(&x, round);
  }
  ct_value_vec values = {0};
  for (size_t i = 0; i < results; i++)
    CT_PUSH(p->arena, &values,
            value_at(&x, EPILOGUE, ct_carried_arg(p->loop, i), p->is_predicated ? x.last : 0));
  close_kernel(&x);
  if (p->is_predicated && ct_holds(p->loop, CT_OP_ASYNC_COPY)) ct_wait(b, 0);
  if (p->keeps_barrier[ct_barrier_sites(p) + 1]) ct_build(b, CT_OP_BARRIER, 0, NULL);
  return values;
}

static ct_value *trip_count(ct_builder *b, const ct_op *loop) {
  ct_value *span = ct_binary(b, CT_OP_SUBI, ct_operand(loop, 1), ct_operand(loop, 0));
  span = ct_binary_imm(b, CT_OP_SUBI, span, 1);
  return ct_binary_imm(b, CT_OP_ADDI, ct_binary(b, CT_OP_DIVUI, span, ct_operand(loop, 2)), 1);
}

static void enter(const ct_plan *p, ct_builder *b) {
  if (p->inherits_copies) {
    ct_build(b, CT_OP_COMMIT, 0, NULL);
    ct_wait(b, 0);
  }
  if (p->keeps_barrier[ct_barrier_sites(p)]) ct_build(b, CT_OP_BARRIER, 0, NULL);
}

// The old loop stands ahead of its pipeline until that is whole.
static ct_value_vec run_nonempty(ct_plan *p, ct_builder *b) {
  ct_value *count = trip_count(b, p->loop), *is_long = ct_consti(b, &ct_i1, 1);
  size_t results = p->loop->results.len;
  enter(p, b);
  if (!p->is_predicated && p->last_stage > 1)
    is_long = ct_compare(b, CT_UGE, count, ct_consti(b, count->type, p->last_stage));
  ct_builder inside = open_guard(b, is_long);
  ct_value_vec short_results = {0};
  if (inside.block != b->block) {
    ct_builder other = other_arm(&inside);
    short_results = ct_clone(&other, p->loop, &(ct_mapping){.arena = p->arena})->results;
  }
  ct_move(p->loop, inside.block, inside.before);
  ct_multiply_buffers(p, count);
  ct_value_vec values = run_rounds(p, &inside, count, results);
  ct_erase(p->loop);
  return inside.block == b->block ? values : close_guard(&inside, values, short_results);
}

void ct_expand_pipeline(ct_plan *p) {
  ct_op *loop = p->loop;
  ct_block *home = loop->block;
  ct_builder b = {home, loop->next, .loc = loop->loc};
  CT_EACH_OP(op, loop->regions[0]) op->placement = (ct_placement){0};
  ct_builder inside =
      open_guard(&b, ct_compare(&b, CT_SLT, ct_operand(loop, 0), ct_operand(loop, 1)));
  ct_value_vec values = run_nonempty(p, &inside);
  ct_value_vec inits = {loop->operands.items + 3, values.len, 0};
  if (inside.block != home) values = close_guard(&inside, values, inits);
  ct_mapping replaced = {.arena = p->arena};
  CT_EACH(i, values) ct_map_value(&replaced, loop->results.items[i], values.items[i]);
  ct_remap(&replaced, home);
}
