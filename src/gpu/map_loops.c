// map_loops.c: a loop on memory whose iterations may run in any order becomes a kernel.
//
// Such loops come from scf.parallel, from linalg on memrefs, and from the derivatives of both,
// whose iterations also meet in additions to shadows. Those become atomic. A carried value must be
// a reduction: each warp leaves its part, and the host combines those.
#include "analysis/kernels.h"
#include "analysis/memory.h"
#include "analysis/sums.h"
#include "gpu/draft.h"
#include "gpu/isolate.h"
#include "gpu/map.h"
#include "opt/opt.h"

enum { THREADS = 256, MOST_BLOCKS = 1 << 20, MOST_PARTS = 1 << 13 };

typedef struct {
  ct_mapper mapper;
  ct_op *loop;
  ct_opcode *codes;  // that combine each carried value
  ct_value **parts;
  unsigned lanes;  // that share a part
  ct_mapping replaced;
} loop_mapper;

static size_t count_uses(const ct_op *loop, const ct_value *v) {
  size_t uses = 0;
  CT_EACH_NESTED(op, loop->regions[0]) {
    CT_EACH(i, op->operands) uses += ct_operand(op, i) == v;
  }
  return uses;
}

static bool is_idempotent(ct_opcode code) {
  return (code >= CT_OP_MINSI && code <= CT_OP_MAXUI) || code == CT_OP_ANDI || code == CT_OP_ORI ||
         (code >= CT_OP_MINNUMF && code <= CT_OP_MAXIMUMF);
}

// CT_OP_COUNT unless carried value `i` is only combined with terms, by one associative op.
static ct_opcode combining_code(ct_arena *arena, const ct_op *loop, size_t i) {
  const ct_value *arg = ct_carried_arg(loop, i), *next = *ct_yielded(loop->regions[0], i);
  if (arg->type->kind == CT_FLOAT && ct_is_sum(arena, loop, i, &(ct_op_vec){0})) return CT_OP_ADDF;
  if (!next->op || next->op->operands.len != 2 || arg->type->bits > 64 ||
      (ct_operand(next->op, 0) != arg && ct_operand(next->op, 1) != arg) ||
      count_uses(loop, arg) != 1 || count_uses(loop, next) != 1)
    return CT_OP_COUNT;
  ct_opcode code = next->op->code;
  bool associates =
      code == CT_OP_ADDI || code == CT_OP_XORI || code == CT_OP_MULI || code == CT_OP_MULF;
  return associates || is_idempotent(code) ? code : CT_OP_COUNT;
}

static ct_value *neutral(ct_builder *b, ct_opcode code, ct_value *init) {
  if (is_idempotent(code)) return init;
  return ct_identity(b, code == CT_OP_MULI || code == CT_OP_MULF ? CT_MUL : CT_ADD, init->type);
}

// Room of a fixed size that an iteration gives back can be the thread's own.
static void make_scratch_local(const ct_block *body) {
  const ct_op *mark = body->first, *release = body->last->prev;
  if (mark->code != CT_OP_TAPE_MARK || !release || release->code != CT_OP_TAPE_RELEASE) return;
  CT_EACH_NESTED(op, body) {
    bool is_fixed = op->code == CT_OP_TAPE_ALLOC && op->block == body &&
                    ct_size_or(ct_operand(op, 0), CT_LARGE_LOCAL) * THREADS < CT_LARGE_LOCAL;
    bool is_other =
        op->code == CT_OP_TAPE_ALLOC || op->code == CT_OP_CALL || op->code == CT_OP_FREE;
    if (is_other && !is_fixed) return;
  }
  CT_EACH_OP(op, body) {
    if (op->code == CT_OP_TAPE_ALLOC) op->code = CT_OP_ALLOCA;
    if (op == mark || op == release) op->code = op == mark ? CT_OP_STACK_SAVE : CT_OP_STACK_RESTORE;
  }
}

// A callee is not told that it runs in many threads, so its additions would not be atomic.
static bool adds_in_callee(const ct_block *block, bool is_callee) {
  CT_EACH_NESTED(op, block) {
    if (op->code == CT_OP_ACCUMULATE && is_callee) return true;
    if (op->code == CT_OP_CALL && adds_in_callee(op->symbol->body, true)) return true;
  }
  return false;
}

static const char *find_cause(loop_mapper *m) {
  const ct_op *loop = m->loop;
  make_scratch_local(loop->regions[0]);
  const char *cause = ct_find_obstacle(m->mapper.gpu, loop->regions[0]).cause;
  if (cause) return cause;
  if (adds_in_callee(loop->regions[0], false))
    return "a function that it calls adds to derivatives";
  m->codes = CT_NEW_ARRAY(m->mapper.arena, ct_opcode, loop->results.len);
  CT_EACH(i, loop->results) {
    m->codes[i] = combining_code(m->mapper.arena, loop, i);
    if (m->codes[i] == CT_OP_COUNT) return "an iteration needs a value of the one before";
  }
  return NULL;
}

static bool may_fail(const ct_block *block) {
  CT_EACH_NESTED(op, block) {
    if (op->code == CT_OP_FAIL || (op->code == CT_OP_CALL && may_fail(op->symbol->body)))
      return true;
  }
  return false;
}

// The kernel gets the start of each allocation, since only an address inside one finds its mirror.
static void bring_offsets(ct_builder *b, ct_mapping *values, ct_value *v) {
  if (!ct_is(v, CT_OP_OFFSET) || ct_mapped(values, v) != v) return;
  bring_offsets(b, values, ct_operand(v->op, 0));
  ct_clone(b, v->op, values);
}

static void make_atomic(const ct_block *block) {
  CT_EACH_NESTED(op, block) {
    if (op->code != CT_OP_ACCUMULATE || (op->flags & CT_UNSHARED)) continue;
    const ct_value *root = ct_base_of(ct_operand(op, 1));
    if (ct_is(root, CT_OP_ALLOCA) && ct_is_inside(block->parent, root)) continue;
    ct_builder b = ct_builder_before(op);
    ct_atomic(&b, CT_ADD, ct_operand(op, 0), ct_operand(op, 1));
    ct_erase(op);
  }
}

static ct_value *wide_index(ct_builder *b, ct_opcode code) {
  return ct_resize(b, ct_gpu_index(b, code, 0), &ct_i64, false);
}

static ct_mapping with_offsets(const loop_mapper *m, ct_builder *b) {
  ct_mapping values = {.arena = m->mapper.arena};
  ct_value_vec inputs = ct_inputs_of(m->mapper.arena, m->loop);
  CT_EACH(i, inputs) bring_offsets(b, &values, inputs.items[i]);
  return values;
}

// The copy of the loop strides through the iterations by the whole grid.
static const ct_op *copy_loop(const loop_mapper *m, ct_builder *b, ct_value *thread) {
  ct_mapping values = with_offsets(m, b);
  ct_op *copy = ct_clone(b, m->loop, &values);
  ct_builder ahead = *b;
  ahead.before = copy;
  ct_value *step = ct_operand(copy, 2);
  ct_value *threads =
      ct_binary_imm(&ahead, CT_OP_MULI, wide_index(&ahead, CT_OP_GRID_DIM), THREADS);
  copy->operands.items[0] = ct_plus(&ahead, ct_operand(copy, 0), ct_times(&ahead, thread, step));
  copy->operands.items[2] = ct_times(&ahead, threads, step);
  copy->flags = 0;
  CT_EACH(i, copy->results)
    *ct_carried_init(copy, i) = neutral(&ahead, m->codes[i], *ct_carried_init(copy, i));
  make_atomic(copy->regions[0]);
  return copy;
}

static void leave_parts(const loop_mapper *m, ct_builder *b, const ct_op *copy, ct_value *thread) {
  ct_value *lane = ct_take_digit_of(b, &thread, m->lanes);
  CT_EACH(i, copy->results) {
    ct_value *part = ct_combine_lanes(b, m->codes[i], copy->results.items[i], m->lanes);
    ct_builder first = ct_when(b, ct_compare(b, CT_EQ, lane, ct_index(b, 0)));
    ct_store(&first, part, ct_element(&first, m->parts[i], thread, ct_stride(part->type)), 0);
  }
}

static ct_value *combine_parts(const loop_mapper *m, ct_builder *b, size_t i, ct_value *count) {
  ct_value *init = *ct_carried_init(m->loop, i);
  ct_op *loop = ct_for(b, count);
  ct_builder each = ct_builder_in(loop->regions[0], b);
  ct_value *address =
      ct_element(&each, m->parts[i], each.block->args.items[0], ct_stride(init->type));
  ct_value *part = ct_load(&each, init->type, address, 0);
  ct_build(&each, CT_OP_YIELD,
           CT_VALUES(ct_binary(&each, m->codes[i], ct_carry(loop, init), part)));
  return ct_result(loop);
}

// Each thread runs one iteration. From a loop, LLVM would hoist all that it can into registers.
static void map_iterations(loop_mapper *m, ct_builder *host, ct_value *count, ct_value *blocks) {
  ct_builder b = ct_open_draft(host, THREADS);
  ct_value *row = ct_resize(&b, ct_gpu_index(&b, CT_OP_BLOCK_ID, 1), &ct_i64, false);
  ct_value *block = ct_scaled_plus(&b, row, MOST_BLOCKS, wide_index(&b, CT_OP_BLOCK_ID));
  ct_value *thread = ct_scaled_plus(&b, block, THREADS, wide_index(&b, CT_OP_THREAD_ID));
  ct_builder inside = ct_when(&b, ct_is_below(&b, thread, count));
  ct_mapping values = with_offsets(m, &inside);
  const ct_block *body = m->loop->regions[0];
  ct_value *distance = ct_times(&inside, thread, ct_operand(m->loop, 2));
  ct_map_value(&values, body->args.items[0], ct_plus(&inside, ct_operand(m->loop, 0), distance));
  for (const ct_op *op = body->first; op != body->last; op = op->next)
    ct_clone(&inside, op, &values);
  make_atomic(inside.block);
  ct_value *most = ct_index(host, MOST_BLOCKS), *columns = ct_lesser(host, blocks, most);
  ct_launch_draft(&m->mapper, host, &b, "loop",
                  (ct_value *[]){columns, ct_divide_up(host, blocks, most), NULL}, false);
}

static void map_reduction(loop_mapper *m, ct_builder host, ct_value *blocks) {
  ct_op *loop = m->loop;
  ct_builder b = ct_open_draft(&host, THREADS);
  m->lanes =
      may_fail(loop->regions[0]) ? 1 : m->mapper.gpu->wave_size;  // a thread that fails leaves
  int64_t each = THREADS / m->lanes;
  blocks = ct_lesser(&host, blocks, ct_index(&host, MOST_PARTS / each));
  ct_value *parts = ct_binary_imm(&host, CT_OP_MULI, blocks, each);
  ct_value *mark = ct_add_result(ct_build(&host, CT_OP_TAPE_MARK, 0, NULL), &ct_ptr);
  m->parts = CT_NEW_ARRAY(m->mapper.arena, ct_value *, loop->results.len);
  CT_EACH(i, loop->results) {
    ct_value *bytes =
        ct_binary_imm(&host, CT_OP_MULI, parts, ct_stride(loop->results.items[i]->type));
    m->parts[i] = ct_reserve(&host, CT_OP_TAPE_ALLOC, bytes, 0);
  }
  ct_value *block = wide_index(&b, CT_OP_BLOCK_ID);
  ct_value *thread = ct_scaled_plus(&b, block, THREADS, wide_index(&b, CT_OP_THREAD_ID));
  leave_parts(m, &b, copy_loop(m, &b, thread), thread);
  ct_launch_draft(&m->mapper, &host, &b, "loop", (ct_value *[]){blocks, NULL, NULL}, false);
  CT_EACH(i, loop->results)
    ct_map_value(&m->replaced, loop->results.items[i], combine_parts(m, &host, i, parts));
  ct_build(&host, CT_OP_TAPE_RELEASE, CT_VALUES(mark));
}

static void map_loop(loop_mapper *m) {
  ct_op *loop = m->loop;
  ct_builder host = ct_builder_before(loop);
  ct_value *span = ct_binary(&host, CT_OP_SUBI, ct_operand(loop, 1), ct_operand(loop, 0));
  ct_value *count =
      ct_divide_up(&host, ct_binary_imm(&host, CT_OP_MAXSI, span, 0), ct_operand(loop, 2));
  ct_value *blocks = ct_divide_up(&host, count, ct_index(&host, THREADS));
  if (loop->results.len) map_reduction(m, host, blocks);
  else map_iterations(m, &host, count, blocks);
  ct_erase(loop);
}

static void remap_op(const ct_mapping *replaced, ct_op *op) {
  CT_EACH(i, op->operands) op->operands.items[i] = ct_mapped(replaced, ct_operand(op, i));
  CT_EACH_BLOCK(inner, op) ct_remap(replaced, inner);
}

static void map_block(loop_mapper *m, const ct_block *block) {
  CT_EACH_OP(op, block) {
    bool is_parallel =
        op->code == CT_OP_FOR && (op->flags & CT_THREADED) && ct_operand(op, 0)->type == &ct_i64;
    if (m->replaced.map.len) remap_op(&m->replaced, op);
    m->loop = op;
    const char *cause = is_parallel ? find_cause(m) : NULL;
    if (cause)
      ct_warn(block->func->module->diag, op->loc, "this parallel loop runs on the host, since %s",
              cause);
    if (is_parallel && !cause) map_loop(m);
    else
      CT_EACH_BLOCK(inner, op) map_block(m, inner);
  }
}

// A function that a kernel calls is inlined there later, so its loops must stay loops.
static void find_callees(ct_arena *arena, const ct_block *block, bool is_inside, ct_map *callees) {
  CT_EACH_OP(op, block) {
    if (is_inside && op->code == CT_OP_CALL) ct_reach(arena, callees, op->symbol);
    CT_EACH_BLOCK(inner, op)
      find_callees(arena, inner, is_inside || (op->flags & CT_THREADED), callees);
  }
}

ct_status ct_map_loops(ct_module *module) {
  loop_mapper m = {{.arena = module->scratch, .gpu = ct_gpu_of(module)},
                   .replaced = {.arena = module->scratch}};
  size_t count = m.mapper.gpu ? module->symbols.len : 0;
  ct_map reached = ct_reached_symbols(module), callees = {0};
  for (size_t i = 0; i < count; i++) {
    const ct_func *func = module->symbols.items[i];
    if (func->body && ct_map_get(&reached, (uintptr_t)func))
      find_callees(module->scratch, func->body, func->gpu.is_kernel, &callees);
  }
  for (size_t i = 0; i < count; i++) {
    const ct_func *func = module->symbols.items[i];
    if (func->body && !func->gpu.is_kernel && ct_map_get(&reached, (uintptr_t)func) &&
        !ct_map_get(&callees, (uintptr_t)func))
      map_block(&m, func->body);
  }
  return CT_OK;
}
