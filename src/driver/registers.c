// registers.c: compile, measure, roll back.
// The goals are to remove spills, and then to reach the next step of occupancy. Each is a budget of
// registers. A trial is a copy of the original under that cap: first as it is, then lightened more
// and more. Only what the real back end reports of a trial's own binary can make it the one that
// ships, and the original is not touched until then.
#include "driver/registers.h"

#include <limits.h>
#include <string.h>

#include "gpu/draft.h"
#include "gpu/records.h"
#include "gpu/remat.h"

typedef struct {
  ct_func *kernel;
  ct_gpu_binary binary;
  bool is_lightened;
  double work_limit;
  ct_pressure_report report;
} version;

typedef struct {
  ct_arena *arena;
  const ct_gpu *gpu;
  const ct_gpu_tools *tools;
  version original, best;
  const char *trials;  // a line of the remark for each
  version lightest;    // the last that the model could not bring down to its aim
} search;

typedef struct {
  unsigned occupancy;  // without spills
  unsigned registers;  // that it allows
  double work_limit;
} goal;

// A copy under the same name, which the module does not list.
static ct_func *copy_of(const search *s, const ct_func *kernel) {
  ct_func *copy = CT_NEW(kernel->module->arena, ct_func);
  *copy = *kernel;
  copy->body = NULL;
  ct_builder b = {.block = ct_add_body(copy)};
  ct_mapping values = {.arena = s->arena};
  CT_EACH(i, b.block->args)
    ct_map_value(&values, kernel->body->args.items[i], b.block->args.items[i]);
  CT_EACH_OP(op, kernel->body) ct_clone(&b, op, &values);
  return copy;
}

static void replace_kernel(ct_func *kernel, const ct_func *by) {
  kernel->gpu = by->gpu;
  kernel->body = by->body;
  kernel->body->func = kernel;
  CT_EACH_NESTED(op, kernel->body) {
    CT_EACH_BLOCK(inner, op) inner->func = kernel;
  }
}

static unsigned registers_of(const search *s, const version *v) {
  return ct_thread_registers(s->gpu, v->binary.usage.registers);
}

static const char *measures_of(const search *s, const version *v) {
  return ct_format(s->arena, "%u registers, %u bytes of spills, occupancy %u", registers_of(s, v),
                   ct_spilled_bytes(&v->binary), v->binary.occupancy);
}

static const char *recomputed_in(const search *s, const ct_pressure_report *report) {
  const char *text = "";
  for (ct_opcode code = 0; code < CT_OP_COUNT; code++)
    if (report->recomputed[code])
      text = ct_format(s->arena, "%s%s%u %s", text, *text ? ", " : "", report->recomputed[code],
                       ct_ops[code].text);
  return *text ? ct_format(s->arena, "%s for %.0f%% more work", text, 100 * report->added_work)
               : "nothing";
}

static const char *changes_in(const search *s, const version *v) {
  const ct_pressure_report *report = &v->report;
  if (!v->is_lightened) return "cap only";
  const char *text =
      ct_format(s->arena, "pressure %u -> %u, recomputed %s%s",
                ct_in_file(report->before, CT_VECTOR), ct_in_file(report->after, CT_VECTOR),
                recomputed_in(s, report), report->met_work_limit ? " (at the limit on work)" : "");
  if (report->regions_reordered)
    text = ct_format(s->arena, "%s, kept %u new order%s", text, report->regions_reordered,
                     report->regions_reordered > 1 ? "s" : "");
  if (!report->regions_restored) return text;
  return ct_format(s->arena, "%s, undid %u that may spill more", text, report->regions_restored);
}

static void note(search *s, const version *trial, const char *outcome) {
  s->trials = ct_format(s->arena, "%s\n  within %u registers, %s: %s", s->trials,
                        trial->kernel->gpu.registers, changes_in(s, trial), outcome);
}

static ct_status measure(search *s, version *trial) {
  CT_TRY(ct_compile_gpu_kernel(s->arena, trial->kernel, s->tools, &trial->binary));
  const char *reason = ct_why_no_better(&trial->binary, &s->best.binary);
  note(s, trial,
       ct_format(s->arena, "%s; %s%s", measures_of(s, trial),
                 reason ? "rejected, since " : "accepted", reason ? reason : ""));
  if (!reason) s->best = *trial;
  return CT_OK;
}

static version new_trial(const search *s, goal g) {
  version trial = {.kernel = copy_of(s, s->original.kernel), .work_limit = g.work_limit};
  trial.kernel->gpu.registers = g.registers;
  return trial;
}

static bool is_met(const search *s, goal g) {
  return !ct_spilled_bytes(&s->best.binary) && s->best.binary.occupancy >= g.occupancy;
}

// On some GPUs scalars limit the waves too.
static unsigned scalars_for(const search *s, goal g) {
  ct_gpu_usage usage = s->original.binary.usage;
  usage.registers = (ct_registers){.scalar = s->gpu->max_scalars};
  while (usage.registers.scalar && ct_occupancy(s->gpu, usage) < g.occupancy)
    usage.registers.scalar--;
  return usage.registers.scalar * 7 / 8;
}

// The back end needs registers that the model does not see, and each failure suggests more of them.
static ct_pressure_goal aim_at(const search *s, goal g, unsigned attempt) {
  unsigned vector = g.registers < s->gpu->max_registers ? g.registers : s->gpu->max_registers;
  unsigned margin = 4 + (vector * (1 + (3 * attempt)) / 16);
  return (ct_pressure_goal){.vector = vector > margin ? vector - margin : 1,
                            .scalar = scalars_for(s, g) * (4 - attempt) / 4,
                            .vector_limit = g.registers,
                            .work_limit = g.work_limit};
}

static unsigned excess_of(ct_registers registers, ct_pressure_goal aim) {
  unsigned pressure = ct_in_file(registers, CT_VECTOR);
  return pressure > aim.vector ? pressure - aim.vector : 0;
}

static unsigned shortfall(const version *v, ct_pressure_goal aim) {
  return excess_of(v->report.after, aim);
}

// Long strides share more work between copies, and short ones follow a peak that moves. The model
// is cheap to ask, so it gets both.
static version lightened(const search *s, goal g, ct_pressure_goal aim) {
  static const unsigned strides[] = {UINT_MAX, 20, 8};
  enum { FAR = 256 };  // too far for short strides, in registers
  version best = {0};
  for (size_t i = 0; i < CT_COUNT(strides); i++) {
    version trial = new_trial(s, g);
    aim.stride = strides[i];
    trial.is_lightened = true;
    trial.report = ct_lighten(s->gpu, trial.kernel, aim);
    if (!i || shortfall(&trial, aim) < shortfall(&best, aim) ||
        (shortfall(&trial, aim) == shortfall(&best, aim) &&
         trial.report.added_work < best.report.added_work))
      best = trial;
    if (best.report.added_work <= 0 || excess_of(best.report.reordered, aim) > FAR) break;
  }
  return best;
}

// Even if the back end did as much better than the model as it did for the original. Against
// spills, fewer are a gain too.
static bool is_hopeless(const search *s, const ct_pressure_report *report, goal g) {
  unsigned before = ct_in_file(report->reordered, CT_VECTOR),
           after = ct_in_file(report->after, CT_VECTOR);
  unsigned measured = registers_of(s, &s->original);
  if (ct_spilled_bytes(&s->best.binary)) return false;
  return after * (measured < before ? measured : before) > g.registers * before;
}

// What the model could not lighten enough for one aim, it cannot lighten further for another.
static version trial_for(search *s, goal g, ct_pressure_goal aim) {
  version trial = s->lightest;
  if (trial.kernel && trial.work_limit == g.work_limit && shortfall(&trial, aim)) {
    trial.kernel = copy_of(s, trial.kernel);
    trial.kernel->gpu.registers = g.registers;
    return trial;
  }
  trial = lightened(s, g, aim);
  if (shortfall(&trial, aim)) s->lightest = trial;
  return trial;
}

static ct_status pursue(search *s, goal g) {
  enum { ATTEMPTS = 3 };
  const ct_func *kernel = s->original.kernel;
  if (g.registers != kernel->gpu.registers && g.registers != registers_of(s, &s->original)) {
    version capped = new_trial(s, g);
    CT_TRY(measure(s, &capped));
  }
  ct_registers reached = {0};
  for (unsigned attempt = 0; attempt < ATTEMPTS && !is_met(s, g); attempt++) {
    version trial = trial_for(s, g, aim_at(s, g, attempt));
    if (!attempt) reached = trial.report.before;
    if (!memcmp(&trial.report.after, &reached, sizeof reached)) continue;
    reached = trial.report.after;
    if (is_hopeless(s, &trial.report, g)) {
      note(s, &trial, "rejected, since it cannot fit");
      break;
    }
    CT_TRY(measure(s, &trial));
  }
  return CT_OK;
}

static unsigned budget_for(const search *s, unsigned occupancy) {
  unsigned budget = ct_register_budget(s->gpu, s->original.binary.usage, occupancy);
  unsigned cap = s->original.kernel->gpu.registers;
  return cap && cap < budget ? cap : budget;
}

// What may be added, as a share of a kernel's work. The second is for a goal that the user names.
static const double MOST_WORK = 1, MOST_WORK_ON_REQUEST = 4;

// The fuller a GPU is, the less one more step is worth.
static double work_for_step(const search *s) {
  double full = (double)s->best.binary.occupancy / ct_best_occupancy(s->gpu, s->best.binary.usage);
  return full < 0.5 ? MOST_WORK : 2 * (1 - full) * MOST_WORK;
}

static goal goal_of(const search *s, unsigned occupancy, double work_limit) {
  return (goal){occupancy, budget_for(s, occupancy), work_limit};
}

// At the same occupancy, then one step lower, then at any. More registers could keep a block of
// unknown size from starting.
static ct_status remove_spills(search *s) {
  unsigned same = s->original.binary.occupancy, lower = same, tried = 0;
  while (lower > 1 && budget_for(s, lower) == budget_for(s, same)) lower--;
  const unsigned steps[] = {same, lower, 1};
  size_t count = s->original.kernel->gpu.block[0] ? CT_COUNT(steps) : 1;
  bool is_capped = s->original.kernel->gpu.registers;
  for (size_t i = 0; i < count && ct_spilled_bytes(&s->best.binary); i++) {
    goal g = goal_of(s, steps[i], is_capped ? MOST_WORK_ON_REQUEST : MOST_WORK);
    if (g.registers > tried) CT_TRY(pursue(s, g));
    tried = g.registers;
  }
  return CT_OK;
}

static ct_status raise_occupancy(search *s, goal g) {
  const ct_gpu_binary *best = &s->best.binary;
  bool is_open = !ct_spilled_bytes(best) && best->occupancy >= s->original.binary.occupancy;
  return is_open && g.registers && !is_met(s, g) ? pursue(s, g) : CT_OK;
}

// Where the user's goal is out of reach, the next step is still worth having.
static ct_status improve(search *s, unsigned wanted) {
  CT_TRY(remove_spills(s));
  unsigned next = s->original.binary.occupancy + 1;
  if (wanted) CT_TRY(raise_occupancy(s, goal_of(s, wanted, MOST_WORK_ON_REQUEST)));
  if (wanted && budget_for(s, wanted) >= budget_for(s, next)) return CT_OK;
  return raise_occupancy(s, goal_of(s, next, work_for_step(s)));
}

static void remark(const search *s, const ct_func *kernel, const ct_gpu_options *options) {
  ct_diag *diag = kernel->module->diag;
  const ct_gpu_binary *binary = &s->best.binary;
  if (binary->is_measured && binary->occupancy < options->occupancy)
    ct_warn(diag, kernel->loc, "the kernel '%s' has an occupancy of %u, not %u; %s",
            kernel->display, binary->occupancy, options->occupancy,
            budget_for(s, options->occupancy) ? "it would need to spill for that"
                                              : "its blocks and their shared memory allow no more");
  if (!options->remarks) return;
  if (!binary->is_measured) {
    ct_remark(diag, kernel->loc,
              "the kernel '%s' is left as it is, since only ptxas can measure it", kernel->display);
    return;
  }
  const char *outcome = options->no_remat ? "--remat is off"
                        : s->best.kernel != kernel
                            ? ct_format(s->arena, "it ships with %s", measures_of(s, &s->best))
                        : *s->trials         ? "it ships as it was"
                        : options->occupancy ? "nothing is tried for --occupancy"
                                             : "registers do not limit it";
  ct_remark(diag, kernel->loc, "the kernel '%s' has %s, with %u bytes of shared memory; %s%s",
            kernel->display, measures_of(s, &s->original), binary->usage.shared_bytes, outcome,
            s->trials);
}

ct_status ct_compile_best_kernel(ct_arena *arena, ct_func *kernel, const ct_gpu_tools *tools,
                                 ct_gpu_binary *out) {
  const ct_gpu_options *options = &kernel->module->options.gpu;
  unsigned *cap = &kernel->gpu.registers;
  if (options->registers && (!*cap || options->registers < *cap)) *cap = options->registers;
  search s = {arena, ct_gpu_of(kernel->module), tools, {.kernel = kernel}, .trials = ""};
  CT_TRY(ct_compile_gpu_kernel(arena, kernel, tools, &s.original.binary));
  s.best = s.original;
  if (s.best.binary.is_measured && !options->no_remat) CT_TRY(improve(&s, options->occupancy));
  remark(&s, kernel, options);
  ct_record_registers(s.gpu, kernel, &s.original.binary, s.best.kernel, &s.best.binary, s.trials);
  if (s.best.kernel != kernel) replace_kernel(kernel, s.best.kernel);
  *out = s.best.binary;
  return CT_OK;
}
