// pipeline.c: the passes as one table, and the driver that runs, verifies, times and dumps them.
#include "driver/pipeline.h"

#include <string.h>
#include <time.h>

#include "ad/ad.h"
#include "base/suggest.h"
#include "cpu/kernels/passes.h"
#include "cpu/teams.h"
#include "cpu/threads.h"
#include "cpu/vector_math.h"
#include "cpu/vectorize.h"
#include "driver/records.h"
#include "gpu/map.h"
#include "gpu/pipeline.h"
#include "gpu/remat.h"
#include "ir/print.h"
#include "ir/verify.h"
#include "opt/opt.h"
#include "package/package.h"
#include "package/prepare.h"
#include "tensor/passes.h"

typedef enum { PRE_AD, AD, POST_AD } stage;
typedef enum { ANY, CPU, GPU } targets;

// A row with neither kind of pass is a step on LLVM's IR, which link_time.c runs.
typedef struct {
  stage stage;
  const char *name, *job;
  ct_status (*on_func)(ct_func *);
  ct_status (*on_module)(ct_module *);
  bool needs_host;  // it is for compiled libraries alone
  targets only;     // whose builds run it
} pass;

// clang-format off
static const pass pipeline[] = {
  {PRE_AD,  "requests",      "find the derivative requests and the code that they reach", .on_func = NULL},
  {PRE_AD,  "llvm-pre-ad",   "simplify that code in LLVM, without growing loops",   .on_func = NULL},
  {PRE_AD,  "import",        "translate it into cotan's IR",                        .on_func = NULL},
  {PRE_AD,  "reducible",     "give every loop a single entry",        .on_func = ct_make_reducible},
  {PRE_AD,  "structure",     "raise basic blocks to ifs and loops",   .on_func = ct_structure},
  {PRE_AD,  "simplify",      "fold constants and share equal values", .on_func = ct_simplify},
  {PRE_AD,  "rejoin",        "put the pieces of a union together again", .on_func = ct_rejoin},
  {PRE_AD,  "dce",           "erase what nothing observes",           .on_func = ct_dce},
  {PRE_AD,  "raise-loops",   "turn counted loops into scf.for",       .on_func = ct_raise_loops},
  {PRE_AD,  "simplify",      "fold constants and share equal values", .on_func = ct_simplify},
  {PRE_AD,  "dce",           "erase what nothing observes",           .on_func = ct_dce},
  {PRE_AD,  "raise-copies",  "turn loops that copy bytes into memmove", .on_func = ct_raise_copies},
  {PRE_AD,  "teams",         "turn parallel regions into loops over their threads", .on_func = ct_form_teams},
  {AD,      "derive-tensors", "serve the requests on tensors",        .on_module = ct_derive_tensors},
  {AD,      "fuse",          "compute tensors where they are read",   .on_func = ct_fuse},
  {AD,      "simplify",      "fold constants and share equal values", .on_func = ct_simplify},
  {AD,      "dce",           "erase what nothing observes",           .on_func = ct_dce},
  {AD,      "winograd",      "multiply transformed tiles in place of convolving", .on_module = ct_use_winograd, .only = CPU},
  {AD,      "dce",           "erase what nothing observes",           .on_func = ct_dce, .only = CPU},
  {AD,      "layouts",       "choose the last axis of each tensor",   .on_module = ct_choose_layouts, .only = CPU},
  {AD,      "tile",          "cut kernels into tiles, for caches and threads", .on_module = ct_tile_kernels, .only = CPU},
  {AD,      "simplify",      "fold constants and share equal values", .on_func = ct_simplify, .only = CPU},
  {AD,      "dce",           "erase what nothing observes",           .on_func = ct_dce, .only = CPU},
  {AD,      "prepare",       "compute once what depends on fixed weights alone", .on_module = ct_prepare, .needs_host = true, .only = CPU},
  {AD,      "bufferize",     "turn tensors into memory, and kernels into loops", .on_module = ct_bufferize_for_cpu, .only = CPU},
  {AD,      "narrow",        "store widened 16-bit floats in 16 bits", .on_module = ct_narrow_tensors, .only = GPU},
  {AD,      "dce",           "erase what nothing observes",           .on_func = ct_dce, .only = GPU},
  {AD,      "fuse",          "compute tensors where they are read",   .on_func = ct_fuse, .only = GPU},
  {AD,      "pack",          "lay out the factors of products in aligned chunks", .on_module = ct_pack_factors, .only = GPU},
  {AD,      "simplify",      "fold constants and share equal values", .on_func = ct_simplify, .only = GPU},
  {AD,      "dce",           "erase what nothing observes",           .on_func = ct_dce, .only = GPU},
  {AD,      "map-kernels",   "turn tensors into memory, and kernels into launches", .on_module = ct_map_kernels, .only = GPU},
  {AD,      "differentiate", "replace each request by a derivative",  .on_module = ct_differentiate},
  {AD,      "plan-saving",   "save or recompute what reverse sweeps need", .on_func = ct_plan_saving},
  {POST_AD, "simplify",      "fold constants and share equal values", .on_func = ct_simplify},
  {POST_AD, "dce",           "erase what nothing observes",           .on_func = ct_dce},
  {POST_AD, "run-teams",     "run parallel regions on threads, without collisions", .on_func = ct_run_teams, .only = CPU},
  {POST_AD, "threads",       "share the iterations of loops among threads", .on_func = ct_outline_threaded, .needs_host = true, .only = CPU},
  {POST_AD, "merge",         "let one function stand for those like it", .on_module = ct_merge, .needs_host = true, .only = CPU},
  {POST_AD, "vectorize",     "run the iterations of loops in vector lanes", .on_func = ct_vectorize, .only = CPU},
  {POST_AD, "vector-math",   "expand math in those loops", .on_func = ct_expand_math, .only = CPU},
  {POST_AD, "dce",           "erase what nothing observes",           .on_func = ct_dce},
  {POST_AD, "pause",         "let a library's gradient stop between its sweeps", .on_func = ct_cut_at_pause, .needs_host = true, .only = CPU},
  {POST_AD, "map-loops",     "turn parallel loops into launches",     .on_module = ct_map_loops, .only = GPU},
  {POST_AD, "isolate",       "free kernels of calls and globals",     .on_module = ct_isolate_kernels, .only = GPU},
  {POST_AD, "gpu-math",      "expand the math in kernels",            .on_func = ct_expand_gpu_math, .only = GPU},
  {POST_AD, "simplify",      "fold constants and share equal values", .on_func = ct_simplify, .only = GPU},
  {POST_AD, "dce",           "erase what nothing observes",           .on_func = ct_dce, .only = GPU},
  {POST_AD, "pipeline-loops", "overlap the loads of later iterations with work", .on_func = ct_pipeline_loops, .only = GPU},
  {POST_AD, "simplify",      "fold constants and share equal values", .on_func = ct_simplify, .only = GPU},
  {POST_AD, "dce",           "erase what nothing observes",           .on_func = ct_dce, .only = GPU},
  {POST_AD, "settle-rounding", "fuse products into sums, so that a copy rounds alike", .on_func = ct_settle_rounding, .only = GPU},
  {POST_AD, "split-large",   "cut long sequences of kernels into functions", .on_func = ct_split_large, .only = CPU},
  {POST_AD, "prune",         "drop the symbols that nothing reaches", .on_module = ct_prune},
  {POST_AD, "remat",         "compile each kernel, with fewer registers where that helps", .on_func = NULL},
  {POST_AD, "emit",          "translate the derivatives into LLVM's IR",            .on_func = NULL},
  {POST_AD, "llvm-post-ad",  "optimize the whole program in LLVM",                  .on_func = NULL},
};
// clang-format on

// Lists of names have commas between them.
#define EACH_NAME(name, list) \
  for (const char *name = (list); (name) && *(name); (name) = next_name(name))

static int name_length(const char *name) { return (int)strcspn(name, ","); }

static const char *next_name(const char *name) {
  const char *comma = strchr(name, ',');
  return comma ? comma + 1 : NULL;
}

static bool is_named(const char *name, const char *wanted) {
  size_t length = (size_t)name_length(name);
  return strlen(wanted) == length && !strncmp(name, wanted, length);
}

static bool lists(const char *list, const char *wanted) {
  EACH_NAME(name, list) {
    if (is_named(name, wanted)) return true;
  }
  return false;
}

static const pass *find_pass(const char *name) {
  for (size_t i = 0; i < CT_COUNT(pipeline); i++)
    if (is_named(name, pipeline[i].name)) return &pipeline[i];
  return NULL;
}

const char *ct_job_of_pass(const char *name) {
  return find_pass(name) ? find_pass(name)->job : NULL;
}

static ct_status no_such_pass(ct_diag *diag, const char *name) {
  ct_guess guess = {.word = ct_copy_text(diag->arena, name, (size_t)name_length(name))};
  for (size_t i = 0; i < CT_COUNT(pipeline); i++) ct_consider(&guess, pipeline[i].name);
  return ct_error(diag, NULL, "there is no pass '%s'%s", guess.word,
                  ct_suggestion(diag->arena, &guess, "; `cotan opt --list-passes` names them"));
}

ct_status ct_check_trace(const ct_trace *trace, ct_diag *diag) {
  EACH_NAME(name, trace->print_after) {
    if (!find_pass(name) && !is_named(name, "all") && !is_named(name, "memory"))
      return no_such_pass(diag, name);
  }
  return CT_OK;
}

bool ct_prints_after(const ct_trace *trace, const char *name) {
  return lists(trace->print_after, name) || lists(trace->print_after, "all");
}

double ct_seconds(void) {
  struct timespec now = {0};
  (void)clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (1e-9 * (double)now.tv_nsec);
}

void ct_report_time(const ct_trace *trace, const char *name, double start) {
  if (trace->time_passes)
    (void)fprintf(trace->log, "%10.3f ms  %s\n", 1e3 * (ct_seconds() - start), name);
}

// A function pass also meets the symbols that it adds.
static ct_status apply(ct_module *module, const pass *row) {
  if (row->on_module) return row->on_module(module);
  CT_EACH(i, module->symbols) {
    if (!module->symbols.items[i]->body) continue;
    CT_TRY(row->on_func(module->symbols.items[i]));
    ct_arena_reset(module->scratch);
  }
  return CT_OK;
}

static ct_status run_pass(ct_module *module, const pass *row, const ct_trace *trace) {
  double start = ct_seconds();
  ct_status status = apply(module, row);
  ct_arena_reset(module->scratch);
  CT_TRY(status);
  ct_report_time(trace, row->name, start);
  ct_record_pass(module, row->name, start);
  if (ct_prints_after(trace, row->name)) {
    (void)fprintf(trace->log, "// after %s\n", row->name);
    ct_print_module(trace->log, module);
  }
  if (row->on_func == ct_plan_saving) CT_TRY(ct_verify_resolved(module));
  if (!trace->verify_each || ct_verify(module) == CT_OK) return CT_OK;
  return ct_error(module->diag, NULL, "the pass '%s' made invalid IR; this is a bug in cotan",
                  row->name);
}

static ct_status run_default(ct_module *module, const ct_trace *trace) {
  targets others = module->options.gpu.chip ? CPU : GPU;
  for (size_t i = 0; i < CT_COUNT(pipeline); i++)
    if ((pipeline[i].on_func || pipeline[i].on_module) && pipeline[i].only != others &&
        !lists(trace->skipped, pipeline[i].name) && (trace->has_host || !pipeline[i].needs_host))
      CT_TRY(run_pass(module, &pipeline[i], trace));
  return CT_OK;
}

// Only the planner knows that a RECALL needs a value that is out of its scope.
static ct_status check_names(ct_diag *diag, const char *names) {
  bool is_unplanned = false;
  EACH_NAME(name, names) {
    const pass *row = find_pass(name);
    if (!row && !is_named(name, "default")) return no_such_pass(diag, name);
    if (row && !row->on_func && !row->on_module)
      return ct_error(diag, NULL, "'%s' works on LLVM's IR, and runs only in a link", row->name);
    if (is_unplanned && !is_named(name, "plan-saving"))
      return ct_error(diag, NULL, "'%.*s' cannot follow 'differentiate'; run 'plan-saving' first",
                      name_length(name), name);
    is_unplanned = is_named(name, "differentiate");
  }
  return CT_OK;
}

ct_status ct_run_passes(ct_module *module, const char *names, const ct_trace *trace) {
  CT_TRY(check_names(module->diag, names));
  if (lists(trace->print_after, "memory")) module->options.memory_log = trace->log;
  EACH_NAME(name, names) {
    const pass *row = find_pass(name);
    CT_TRY(row ? run_pass(module, row, trace) : run_default(module, trace));
  }
  return CT_OK;
}

void ct_list_passes(FILE *out) {
  static const char *const stages[] = {[PRE_AD] = "pre-AD", [AD] = "AD", [POST_AD] = "post-AD"};
  for (size_t i = 0; i < CT_COUNT(pipeline); i++)
    (void)fprintf(out, "%-8s %-14s %s\n", stages[pipeline[i].stage], pipeline[i].name,
                  pipeline[i].job);
}
