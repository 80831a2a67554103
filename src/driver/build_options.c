// build_options.c: the command lines of `cotan build`, `cotan run` and `cotan check`.
#include <stdlib.h>
#include <string.h>

#include "driver/build.h"
#include "driver/commands.h"
#include "gpu/pipeline.h"

enum { ALL = CT_BUILD | CT_RUN | CT_CHECK, CALLS = CT_RUN | CT_CHECK };
typedef enum { SWITCH, TEXT, LIST, FLAG, COUNT } option_form;

typedef struct {
  const char *name, *value;  // a name of one letter takes one dash
  unsigned verbs;
  option_form form;
  size_t field;
  const char *help;
} option_row;

#define AT(field) offsetof(ct_options, field)

// clang-format off
static const option_row rows[] = {
  {"o",        "DIR",  CT_BUILD, TEXT, AT(folder), "where the library goes"},
  {"entry",    "F",    ALL, TEXT, AT(entry), "the function; `main`, or the only public one, by default"},
  {"name",     "NAME", ALL, TEXT, AT(name),  "the library's name; the input's stem by default"},
  {"grad",     "A,B",  ALL, LIST, AT(by[CT_GRAD]), "the gradient by these: names, globs, positions or `parameters`"},
  {"jvp",      "A,B",  ALL, LIST, AT(by[CT_JVP]),      "the same for forward mode"},
  {"jacobian", "A,B",  ALL, LIST, AT(by[CT_JACOBIAN]), "the same for dense Jacobians"},
  {"hvp",      "A,B",  ALL, LIST, AT(by[CT_HVP]),      "the same for Hessian-vector products"},
  {"arg",      "SPEC", ALL, LIST, AT(arguments), "a pointer of source code: 'p:in[n]', 'y:out[n,3]', 's:inout'"},
  {"init",     "F",    ALL, TEXT, AT(init),      "a function of source code to call once, first"},
  {"weight", "NAME=V", ALL, LIST, AT(weights),   "keep this input in the library, as a weight with this value"},
  {"I",        "DIR",  ALL, FLAG, AT(compile_flags), "as for a C compiler"},
  {"D",        "NAME", ALL, FLAG, AT(compile_flags), "as for a C compiler"},
  {"std",      "STD",  ALL, FLAG, AT(compile_flags), "as for a C compiler"},
  {"L",        "DIR",  ALL, FLAG, AT(link_flags),    "as for a linker"},
  {"l",        "NAME", ALL, FLAG, AT(link_flags),    "as for a linker"},
  {"target",   "T",    ALL, TEXT, AT(target), "cpu (this machine), cpu:x86-64, cpu:aarch64, cuda:sm_80, hip:gfx90a, ..."},
  {"static",        NULL, CT_BUILD, SWITCH, AT(is_static),      "libNAME.a in place of libNAME.so"},
  {"embed-weights", NULL, CT_BUILD, SWITCH, AT(embeds_weights), "weights inside the library, not beside it"},
  {"emit",        "K",  CT_BUILD, LIST, AT(emitted),  "also write DIR/NAME.K, for K in mlir, ll; for each kernel ptx, cubin, hsaco"},
  {"pipeline-depth",    "N", ALL, TEXT,  AT(pipeline_depth), "the stages of a GPU's software pipelines; 1 means none"},
  {"pipeline-schedule", "S", ALL, TEXT,  AT(schedule), "load-first, store-first or tensor-core"},
  {"pipeline-epilogue", "E", ALL, TEXT,  AT(epilogue), "peeled or predicated"},
  {"remat",    "on|off", ALL, TEXT,  AT(remat), "recompute values where that removes a GPU's spills or adds occupancy"},
  {"max-registers", "N", ALL, COUNT, AT(max_registers), "give a GPU's threads at most N registers, even if they spill"},
  {"occupancy",     "N", ALL, COUNT, AT(occupancy), "aim at N waves on each of NVIDIA's multiprocessors, or AMD's SIMDs"},
  {"tf32",    NULL, ALL, SWITCH, AT(gpu.tf32),    "let products of f32 use tensor cores, which round the factors"},
  {"remarks", NULL, ALL, SWITCH, AT(gpu.remarks), "say what was done to each of a GPU's kernels"},
  {"wrapper-opt", "ON", ALL, TEXT, AT(wrapper_level), "O0 to O3 for the wrapper alone; O1, or COTAN_WRAPPER_OPT"},
  {"debug",     NULL, ALL,   SWITCH, AT(is_debug),   "everything unoptimized, with debug information"},
  {"interpret", NULL, CALLS, SWITCH, AT(interprets), "use the reference interpreter"},
  {"input",   "V",   CALLS,  LIST, AT(inputs),   "the next input: a number, 1,2,3 or a .npy file; or NAME=V"},
  {"seed",    "V",   CALLS,  LIST, AT(seeds),    "the next floating-point result's adjoint"},
  {"tangent", "V",   CT_RUN, LIST, AT(tangents), "the next direction for --jvp or --hvp; ones by default"},
  {"value",   NULL,  CT_RUN, SWITCH, AT(wants_value_alone), "none of the derivatives that a built library has"},
  {"output",  "DIR", CT_RUN, TEXT, AT(results_folder), "write DIR/result0.npy, ..., and DIR/grad.NAME.npy"},
  {"threads", "N",   ALL,    COUNT, AT(threads), "compile and run on at most N threads"},
  {"repeat",  "N",   CT_RUN, COUNT, AT(repeats), "run N times more, and print median_ms=... on standard error"},
};
// clang-format on

static const char *verb_name(ct_verb verb) {
  if (verb == CT_BUILD) return "build";
  return verb == CT_RUN ? "run" : "check";
}

static const char *spelling(ct_arena *arena, const option_row *row) {
  return ct_format(arena, "%s%s", row->name[1] ? "--" : "-", row->name);
}

static int print_help(const ct_job *job) {
  static const char *const heads[] = {
      [CT_BUILD] =
          "build INPUT... -o DIR [OPTION]...\nWrites a standalone library with its header.",
      [CT_RUN] =
          "run INPUT...|DIR [OPTION]...\nRuns once, and prints the results and then the "
          "derivatives, one on each line.",
      [CT_CHECK] =
          "check INPUT...|DIR [OPTION]...\nCompares derivatives with finite differences; "
          "by default the whole gradient."};
  printf("usage: cotan %s\nINPUT is a model, MLIR, or files of C, C++ or LLVM IR.\n\n",
         heads[job->options.verb]);
  for (const option_row *row = rows; row < rows + CT_COUNT(rows); row++) {
    const char *form =
        ct_format(job->arena, "%s %s", spelling(job->arena, row), row->value ? row->value : "");
    if (row->verbs & job->options.verb) printf("  %-18s %s\n", form, row->help);
  }
  printf("\nexample: cotan %s energy.c --entry energy --arg 'x:in[n]' --grad x %s\n",
         verb_name(job->options.verb), job->options.verb == CT_BUILD ? "-o out" : "--input x.npy");
  return CT_DONE;
}

__attribute__((format(printf, 2, 3))) static int misused(const ct_job *job, const char *format,
                                                         ...) {
  va_list args;
  va_start(args, format);
  const char *text = ct_vformat(job->arena, format, args), *verb = verb_name(job->options.verb);
  va_end(args);
  (void)fprintf(stderr, "cotan %s: error: %s; see `cotan %s --help`\n", verb, text, verb);
  return CT_BAD_USAGE;
}

static int take_option(ct_job *job, const option_row *row, const char *value) {
  const char *name = spelling(job->arena, row);
  if (!(row->verbs & job->options.verb))
    return misused(job, "%s is not an option of this command", name);
  if (row->value && !*value) return misused(job, "%s needs a value", name);
  void *field = (char *)&job->options + row->field;
  if (row->form == FLAG)
    value = ct_format(job->arena, "%s%s%s", name, row->name[1] ? "=" : "", value);
  if (row->form == SWITCH) *(bool *)field = true;
  else if (row->form == TEXT) *(const char **)field = value;
  else if (row->form != COUNT) CT_PUSH(job->arena, (ct_words *)field, value);
  else if (strlen(value) > 9 || value[strspn(value, "0123456789")] ||
           !(*(unsigned long *)field = strtoul(value, NULL, 10)))
    return misused(job, "%s needs a positive whole number, not '%s'", name, value);
  return CT_GO_ON;
}

// `*value` is what the word has after the option's name, or null.
static const option_row *find_row(const char *word, const char **value) {
  bool is_long = word[1] == '-' || ct_starts_with(word, "-std=");
  const char *name = word + 1 + (word[1] == '-');
  size_t length = is_long ? strcspn(name, "=") : 1;
  *value = name[length] ? name + length + is_long : NULL;
  for (const option_row *row = rows; row < rows + CT_COUNT(rows); row++)
    if (strlen(row->name) == length && !strncmp(row->name, name, length) && is_long == (length > 1))
      return row;
  return NULL;
}

static int read_words(ct_job *job, int argc, char **argv) {
  bool has_options = true;
  for (int i = 1; i < argc; i++) {
    const char *word = argv[i], *value = NULL;
    if (has_options && ct_is_one_of(word, "--help -h")) return print_help(job);
    if (has_options && !strcmp(word, "--")) {
      has_options = false;
    } else if (!has_options || word[0] != '-' || !word[1]) {
      CT_PUSH(job->arena, &job->options.files, word);
    } else {
      const option_row *row = find_row(word, &value);
      if (!row || (value && !row->value)) return misused(job, "unknown option '%s'", word);
      if (!value) value = row->value && i + 1 < argc ? argv[++i] : "";
      int status = take_option(job, row, value);
      if (status != CT_GO_ON) return status;
    }
  }
  return CT_GO_ON;
}

static int check_wrapper_level(ct_job *job) {
  ct_options *o = &job->options;
  const char *given = o->wrapper_level ? o->wrapper_level : getenv("COTAN_WRAPPER_OPT");
  const char *level = given && *given ? given + (*given == '-') : "O1";
  if (!ct_is_one_of(level, "O0 O1 O2 O3"))
    return misused(job, "%s must be O0, O1, O2 or O3, not '%s'",
                   o->wrapper_level ? "--wrapper-opt" : "COTAN_WRAPPER_OPT", given);
  o->wrapper_level = o->is_debug ? "O0" : level;
  return CT_GO_ON;
}

static int check_emitted(ct_job *job) {
  const ct_gpu *gpu = job->machine.gpu;
  const char *own = !gpu ? "" : gpu->vendor == CT_NVIDIA ? "ptx cubin" : "hsaco";
  const char *choices = !gpu          ? "mlir or ll"
                        : *own == 'p' ? "mlir, ll, ptx or cubin"
                                      : "mlir, ll or hsaco";
  ct_words kinds = {0};
  CT_EACH(i, job->options.emitted) {
    char *list = ct_format(job->arena, "%s", job->options.emitted.items[i]);
    for (const char *kind; (kind = strsep(&list, ","));) {
      if (!ct_is_one_of(kind, "mlir ll") && !ct_is_one_of(kind, own))
        return misused(job, "--emit takes %s for this target, not '%s'", choices, kind);
      CT_PUSH(job->arena, &kinds, kind);
    }
  }
  job->options.emitted = kinds;
  return CT_GO_ON;
}

static int check_register_options(ct_job *job) {
  enum { FEWEST_REGISTERS = 24 };  // that ptxas accepts
  ct_options *o = &job->options;
  const ct_gpu *gpu = job->machine.gpu;
  if (o->remat && !ct_is_one_of(o->remat, "on off"))
    return misused(job, "--remat takes on or off, not '%s'", o->remat);
  if (!gpu) return CT_GO_ON;
  ct_gpu_usage smallest = {.threads = CT_GPU_SIMDS * gpu->wave_size};
  unsigned registers = ct_register_budget(gpu, smallest, 1),
           waves = ct_best_occupancy(gpu, smallest);
  if (o->max_registers && (o->max_registers < FEWEST_REGISTERS || o->max_registers > registers))
    return misused(job, "--max-registers takes %d to %u for %s", FEWEST_REGISTERS, registers,
                   gpu->name);
  if (o->occupancy > waves)
    return misused(job, "--occupancy takes 1 to %u for %s", waves, gpu->name);
  o->gpu.no_remat = o->remat && !strcmp(o->remat, "off");
  o->gpu.registers = (unsigned)o->max_registers;
  o->gpu.occupancy = (unsigned)o->occupancy;
  return CT_GO_ON;
}

// A CPU ignores these, so that one command line serves all targets.
static int check_gpu_options(ct_job *job) {
  ct_options *o = &job->options;
  const char *const given[][2] = {
      {"depth", o->pipeline_depth}, {"schedule", o->schedule}, {"epilogue", o->epilogue}};
  o->gpu.chip = job->machine.gpu ? job->machine.gpu->chip : NULL;
  for (size_t i = 0; i < CT_COUNT(given); i++) {
    const char *name = given[i][0], *value = given[i][1];
    const char *wanted = value ? ct_set_pipeline_option(&o->gpu, name, value) : NULL;
    if (wanted) return misused(job, "--pipeline-%s takes %s, not '%s'", name, wanted, value);
  }
  return CT_GO_ON;
}

int ct_read_options(ct_job *job, int argc, char **argv) {
  ct_options *o = &job->options;
  o->verb = !strcmp(argv[0], "build") ? CT_BUILD : !strcmp(argv[0], "run") ? CT_RUN : CT_CHECK;
  int status = read_words(job, argc, argv);
  if (status != CT_GO_ON) return status;
  if (!o->files.len) return misused(job, "there is no input");
  if (o->verb == CT_BUILD && !o->folder) return misused(job, "name the library's folder with -o");
  if (o->name &&
      (strcmp(o->name, ct_file_name(job->arena, o->name)) != 0 || strpbrk(o->name, "\\\"$;#")))
    return misused(job, "'%s' cannot be the name of a library", o->name);
  if (ct_choose_machine(job->diag, o->target ? o->target : "cpu", &job->machine) != CT_OK ||
      ct_check_trace(&job->trace, job->diag) != CT_OK)
    return CT_BAD_USAGE;
  if (job->machine.is_foreign && o->verb != CT_BUILD)
    return misused(job, "this machine cannot run code for %s", o->target);
  status = check_wrapper_level(job);
  if (status == CT_GO_ON) status = check_gpu_options(job);
  if (status == CT_GO_ON) status = check_register_options(job);
  return status == CT_GO_ON ? check_emitted(job) : status;
}

int ct_build_command(int argc, char **argv) {
  ct_diag diag = {.arena = ct_arena_create()};
  ct_job job = {.diag = &diag, .arena = diag.arena, .trace = ct_trace_from_environment()};
  int status = ct_read_options(&job, argc, argv);
  if (status == CT_GO_ON && job.options.verb == CT_BUILD)
    status = ct_supervise(&job, ct_build_library, job.options.folder);
  else if (status == CT_GO_ON && job.options.verb == CT_RUN)
    status = ct_supervise(&job, ct_run_library, job.options.results_folder);
  else if (status == CT_GO_ON) status = ct_supervise(&job, ct_check_library, NULL);
  ct_print_messages(&diag);
  ct_arena_destroy(diag.arena);
  return status;
}
