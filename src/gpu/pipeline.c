// pipeline.c: finds the loops to pipeline, and chooses a schedule, a depth and an epilogue for
// each.
#include "gpu/pipeline.h"

#include <stdlib.h>
#include <string.h>

#include "gpu/draft.h"
#include "gpu/occupancy.h"
#include "gpu/pipe_plan.h"
#include "gpu/records.h"
#include "ir/words.h"

enum { DEEPEST_DEFAULT = 4, WANTED_BLOCKS = 2, OTHER_REGISTERS = 48, USUAL_THREADS = 256 };

static const char *const schedule_words[] = {"", "load-first", "store-first", "tensor-core", NULL};
static const char *const epilogue_words[] = {"", "peeled", "predicated", NULL};

const char *ct_set_pipeline_option(ct_gpu_options *options, const char *name, const char *value) {
  int schedule = ct_find_word(schedule_words, value),
      epilogue = ct_find_word(epilogue_words, value);
  if (!strcmp(name, "schedule")) {
    if (schedule <= 0) return "load-first, store-first or tensor-core";
    options->schedule = (ct_schedule)schedule;
  } else if (!strcmp(name, "epilogue")) {
    if (epilogue <= 0) return "peeled or predicated";
    options->epilogue = (ct_epilogue)epilogue;
  } else {
    unsigned long depth = value[strspn(value, "0123456789")] ? 0 : strtoul(value, NULL, 10);
    if (!depth || depth > CT_MAX_STAGES) return "a whole number from 1 to 16";
    options->depth = (unsigned)depth;
  }
  return NULL;
}

typedef struct {
  ct_plan plan;
  const ct_gpu_options *options;
  const ct_gpu *gpu;
  ct_roles *roles;
  uint64_t trips;  // UINT64_MAX if only the running program knows
  ct_schedule schedule;
  unsigned depth;
} chooser;

static uint64_t count_trips(const ct_op *loop) {
  int64_t lower, upper, step;
  if (!ct_int_value(ct_operand(loop, 0), &lower) || !ct_int_value(ct_operand(loop, 1), &upper) ||
      !ct_int_value(ct_operand(loop, 2), &step))
    return UINT64_MAX;
  return lower < upper && step > 0 ? (((uint64_t)upper - (uint64_t)lower - 1) / (uint64_t)step) + 1
                                   : 0;
}

#define remark(c, ...) \
  ct_remark(ct_module_of((c)->plan.loop)->diag, (c)->plan.loop->loc, __VA_ARGS__)

// The registers are a guess, from what the loop carries.
static unsigned resident_blocks(const chooser *c, int64_t shared_bytes) {
  const ct_op *loop = c->plan.loop;
  const unsigned *block = loop->block->func->gpu.block;
  ct_gpu_usage usage = {
      .shared_bytes = shared_bytes < UINT32_MAX ? (unsigned)shared_bytes : UINT32_MAX,
      .threads = block[0] ? block[0] * block[1] * block[2] : USUAL_THREADS};
  unsigned registers = OTHER_REGISTERS;
  CT_EACH(i, loop->results) registers += (loop->results.items[i]->type->size + 3) / 4;
  unsigned most = ct_register_budget(c->gpu, usage, 1);
  usage.registers.vector = registers < most ? registers : most;
  return ct_resident_blocks(c->gpu, usage);
}

// Applies the schedule at this depth, and tells whether so many blocks then fit.
static bool fits(chooser *c, unsigned depth, unsigned blocks) {
  c->depth = depth;
  ct_apply_schedule(&c->plan, c->roles, c->schedule, depth);
  return resident_blocks(c, ct_count_slots(&c->plan, true)) >= blocks ||
         resident_blocks(c, ct_count_slots(&c->plan, false)) >= blocks;
}

static unsigned least_depth(const chooser *c) { return c->schedule == CT_TENSOR_CORE ? 3 : 2; }

// A second block hides the barriers of the first, so that is worth more than another stage. Loads
// that wait in registers get no more stages than they need.
static bool choose_depth(chooser *c) {
  unsigned alone = resident_blocks(c, ct_shared_bytes(c->plan.loop->block->func));
  unsigned most = ct_holds(c->plan.loop, CT_OP_ASYNC_COPY) && c->schedule != CT_LOAD_FIRST
                      ? DEEPEST_DEFAULT
                      : least_depth(c);
  for (unsigned depth = most; alone && depth >= least_depth(c); depth--)
    if (depth <= c->trips && fits(c, depth, alone < WANTED_BLOCKS ? alone : WANTED_BLOCKS))
      return true;
  return (least_depth(c) <= c->trips || c->options->schedule) && fits(c, least_depth(c), 1);
}

static bool lower_depth(chooser *c) {
  unsigned depth = c->options->depth;
  if (!c->plan.is_predicated && c->trips < depth - 1) depth = (unsigned)c->trips + 1;
  while (depth >= least_depth(c) && !fits(c, depth, 1)) depth--;
  return depth >= least_depth(c);
}

static const char *try_schedule(chooser *c, ct_schedule schedule) {
  c->schedule = schedule;
  if (schedule == CT_TENSOR_CORE && ct_k_groups(c->roles) < 2)
    return "it needs at least two k-groups of mma";
  if (c->options->depth && c->options->depth < least_depth(c))
    return "it needs a depth of 3 or more";
  if (!(c->options->depth ? lower_depth(c) : choose_depth(c)))
    return ct_format(c->plan.arena, "%u stages do not fit in shared memory", least_depth(c));
  return ct_check_dependences(&c->plan);
}

static const char *choose_schedule(chooser *c) {
  ct_schedule asked = c->options->schedule;
  const char *fault = ct_find_roles(&c->plan, &c->roles);
  if (fault) return fault;
  if (asked && asked != CT_TENSOR_CORE) return try_schedule(c, asked);
  const char *reason = try_schedule(c, CT_TENSOR_CORE);
  if (!reason) return NULL;
  fault =
      try_schedule(c, ct_holds(c->plan.loop, CT_OP_ASYNC_COPY) ? CT_STORE_FIRST : CT_LOAD_FIRST);
  if (asked && !fault)
    remark(c, "the schedule tensor-core is not used here, as %s; using %s", reason,
           schedule_words[c->schedule]);
  return fault;
}

static const char *follow_given_stages(chooser *c) {
  ct_plan *p = &c->plan;
  ct_place_as_given(p);
  c->depth = p->last_stage + 1;
  if (!p->is_predicated && c->trips < p->last_stage)
    return "it is too short for its stages to be peeled";
  if (ct_count_slots(p, false) > c->gpu->shared_per_block)
    return ct_format(p->arena, "%u stages do not fit in shared memory", c->depth);
  return ct_check_dependences(p);
}

static bool has_given_stages(const ct_op *loop) {
  CT_EACH_OP(op, loop->regions[0]) {
    if (op->placement.is_given && op != loop->regions[0]->last) return true;
  }
  return false;
}

// It synchronizes, writes to shared memory and reads from another.
static bool fills_shared_memory(ct_op *loop) {
  ct_plan plan = {.arena = ct_module_of(loop)->scratch};
  ct_access_vec accesses = {0};
  bool synchronizes = false, writes = false, reads = false;
  CT_EACH_OP(op, loop->regions[0])
    synchronizes |= op->code == CT_OP_BARRIER || op->code == CT_OP_WAIT;
  if (synchronizes) ct_add_accesses(&plan, loop, &accesses);
  CT_EACH(i, accesses) {
    const ct_access *access = &accesses.items[i];
    bool is_shared = access->place && ct_shared_buffer(*access->place);
    writes |= access->writes && (is_shared || access->op->code == CT_OP_ASYNC_COPY);
    reads |= !access->writes && !is_shared;
  }
  return writes && reads;
}

static const char *make_plan(chooser *c, bool is_given) {
  ct_plan *p = &c->plan;
  if (p->loop->code != CT_OP_FOR) return "it has no trip count";
  if (ct_operand(p->loop, 0)->type->bits < 8) return "its index has fewer than 8 bits";
  c->trips = count_trips(p->loop);
  if (c->trips < 2) return "it runs at most once";
  p->is_predicated = c->options->epilogue ? c->options->epilogue == CT_PREDICATED : !is_given;
  ct_find_buffers(p);
  const char *fault = ct_list_steps(p);
  if (fault) return fault;
  ct_judge_buffers(p);
  ct_survey_surroundings(p);
  return is_given ? follow_given_stages(c) : choose_schedule(c);
}

static void explain(const chooser *c, bool is_given) {
  const ct_plan *p = &c->plan;
  if (!is_given && c->depth < c->options->depth)
    remark(c, "the pipeline's depth is lowered from %u to %u, as %s", c->options->depth, c->depth,
           !p->is_predicated && c->trips < c->depth ? "the loop is short"
                                                    : "more stages do not fit in shared memory");
  if (c->options->remarks)
    remark(c, "in @%s, this loop is pipelined: %s, depth %u, %s", p->loop->block->func->name,
           is_given ? "as given" : schedule_words[c->schedule], c->depth,
           epilogue_words[p->is_predicated ? CT_PREDICATED : CT_PEELED]);
}

static void pipeline_loop(ct_op *loop, bool is_innermost) {
  ct_module *module = ct_module_of(loop);
  const ct_gpu_options *o = &module->options.gpu;
  const ct_gpu *gpu = ct_gpu_of(module);
  chooser c = {
      .plan = {module->scratch, .loop = loop}, o, gpu ? gpu : ct_gpus, .trips = UINT64_MAX};
  bool is_given = has_given_stages(loop);
  bool is_asked = is_given || o->depth || o->schedule || o->epilogue || o->remarks;
  const char *fault = is_innermost ? make_plan(&c, is_given) : "a loop inside it comes first";
  if (fault && (is_asked || c.trips > 1)) remark(&c, "this loop is not pipelined: %s", fault);
  if (fault) {
    ct_record_unpipelined(loop, fault);
    return;
  }
  explain(&c, is_given);
  ct_choose_barriers(&c.plan);
  ct_find_speculation(&c.plan);
  ct_record_pipeline(&c.plan, is_given ? "as given" : schedule_words[c.schedule]);
  ct_expand_pipeline(&c.plan);
}

// Tells whether the block held a loop to pipeline.
static bool pipeline_block(ct_block *block) {
  bool has_any = false;
  for (ct_op *op = block->first, *next; op; op = next) {
    next = op->next;  // the pipeline goes between
    bool has_inner = false;
    CT_EACH_BLOCK(inner, op) has_inner |= pipeline_block(inner);
    bool is_wanted =
        ct_is_loop(op) && (has_given_stages(op) || (!has_inner && fills_shared_memory(op)));
    if (is_wanted) pipeline_loop(op, !has_inner);
    has_any |= has_inner || is_wanted;
  }
  return has_any;
}

ct_status ct_pipeline_loops(ct_func *func) {
  if (func->module->options.gpu.depth != 1 && !func->body->next) pipeline_block(func->body);
  return CT_OK;
}
