// build_options.c: the command lines of `cotan build`, `run`, `check` and `explain`.
#include <stdlib.h>
#include <string.h>

#include "driver/build.h"
#include "driver/commands.h"
#include "driver/gpu_options.h"

enum { BUILDS = CT_BUILD | CT_EXPLAIN, CALLS = CT_RUN | CT_CHECK, ALL = BUILDS | CALLS };
#define AT(field) offsetof(ct_options, field)

// clang-format off
const ct_option ct_build_options[] = {
  {"o",        "DIR",  CT_BUILD, CT_TEXT, AT(folder), "where the library goes"},
  {"o",        "FILE", CT_EXPLAIN, CT_TEXT, AT(folder), "where the page goes"},
  {"json",     NULL,   CT_EXPLAIN, CT_SWITCH, AT(wants_json), "the same facts as JSON, on standard output or in a FILE that is not .html"},
  {"entry",    "F",    ALL, CT_TEXT, AT(entry), "the function; `main`, or the only public one, by default"},
  {"name",     "NAME", ALL, CT_TEXT, AT(name),  "the library's name; the input's stem by default"},
  {"grad",     "A,B",  ALL, CT_LIST, AT(by[CT_GRAD]), "the gradient by these: names, globs, positions or `parameters`"},
  {"jvp",      "A,B",  ALL, CT_LIST, AT(by[CT_JVP]),      "the same for forward mode"},
  {"jacobian", "A,B",  ALL, CT_LIST, AT(by[CT_JACOBIAN]), "the same for dense Jacobians"},
  {"hvp",      "A,B",  ALL, CT_LIST, AT(by[CT_HVP]),      "the same for Hessian-vector products"},
  {"arg",      "SPEC", ALL, CT_LIST, AT(arguments), "a pointer of source code: 'p:in[n]', 'y:out[n,3]', 's:inout'"},
  {"init",     "F",    ALL, CT_TEXT, AT(init),      "a function of source code to call once, first"},
  {"weight", "NAME=V", ALL, CT_LIST, AT(weights),   "keep this input in the library, as a weight with this value"},
  {"I",        "DIR",  ALL, CT_FLAG, AT(compile_flags), "a folder of headers, as for a C compiler"},
  {"D",        "NAME", ALL, CT_FLAG, AT(compile_flags), "a macro, as for a C compiler"},
  {"std",      "STD",  ALL, CT_FLAG, AT(compile_flags), "the standard of C or C++"},
  {"L",        "DIR",  ALL, CT_FLAG, AT(link_flags),    "a folder of libraries, as for a linker"},
  {"l",        "NAME", ALL, CT_FLAG, AT(link_flags),    "a library that the code needs"},
  {"target",   "T",    ALL, CT_TEXT, AT(target), "cpu (this machine), cpu:x86-64, cpu:aarch64, cuda:sm_80, hip:gfx90a, ..."},
  {"static",        NULL, BUILDS, CT_SWITCH, AT(is_static),      "libNAME.a in place of libNAME.so"},
  {"embed-weights", NULL, BUILDS, CT_SWITCH, AT(embeds_weights), "weights inside the library, not beside it"},
  {"emit", "mlir|ll|ptx|cubin|hsaco", BUILDS, CT_LIST, AT(emitted),  "also write DIR/NAME.mlir and so on; the last three for each kernel"},
  CT_PIPELINE_OPTIONS(ALL, AT(pipeline), ""),
  {"remat",    "on|off", ALL, CT_TEXT,  AT(remat), "recompute values where that removes a GPU's spills or adds occupancy"},
  {"max-registers", "N", ALL, CT_NUMBER, AT(max_registers), "give a GPU's threads at most N registers, even if they spill"},
  {"occupancy",     "N", ALL, CT_NUMBER, AT(occupancy), "aim at N waves on each of NVIDIA's multiprocessors, or AMD's SIMDs"},
  {"tf32",    NULL, ALL, CT_SWITCH, AT(gpu.tf32),    "let products of f32 use tensor cores, which round the factors"},
  {"remarks", NULL, ALL, CT_SWITCH, AT(gpu.remarks), "say what was done to each of a GPU's kernels"},
  {"wrapper-opt", "O0|O1|O2|O3", ALL, CT_TEXT, AT(wrapper_level), "the wrapper's optimization; O1, or COTAN_WRAPPER_OPT, by default"},
  {"debug",     NULL, ALL,   CT_SWITCH, AT(is_debug),   "everything unoptimized, with debug information"},
  {"interpret", NULL, CALLS, CT_SWITCH, AT(interprets), CT_UNSTABLE "use the reference interpreter"},
  {"input",   "V",   CALLS,  CT_LIST, AT(inputs),   "the next input: a number, 1,2,3 or a .npy file; or NAME=V"},
  {"seed",    "V",   CALLS,  CT_LIST, AT(seeds),    "the next floating-point result's adjoint"},
  {"tangent", "V",   CT_RUN, CT_LIST, AT(tangents), "the next direction for --jvp or --hvp; ones by default"},
  {"value",   NULL,  CT_RUN, CT_SWITCH, AT(wants_value_alone), "none of the derivatives that a built library has"},
  {"output",  "DIR", CT_RUN, CT_TEXT, AT(results_folder), "write DIR/result0.npy, ..., and DIR/grad.NAME.npy"},
  {"threads", "N",   ALL,    CT_NUMBER, AT(threads), "compile and run on at most N threads"},
  {"repeat",  "N",   CT_RUN, CT_NUMBER, AT(repeats), "run N times more, and print median_ms=... on standard error"},
  {"O", "LEVEL",  CT_EXPLAIN, CT_FLAG, AT(program_flags), "for a program, as for `cotan cc`; 2 by default"},
  {"f", "FLAG",   CT_EXPLAIN, CT_FLAG, AT(program_flags), "the same, as in -fopenmp"},
  {"m", "FLAG",   CT_EXPLAIN, CT_FLAG, AT(program_flags), "the same, as in -march=native"},
  {"cotan-tape-budget", "SIZE",   CT_EXPLAIN, CT_FLAG, AT(program_flags), "the same"},
  {"cotan-strict",          NULL, CT_EXPLAIN, CT_FLAG, AT(program_flags), "the same"},
  {"cotan-save-everything", NULL, CT_EXPLAIN, CT_FLAG, AT(program_flags), CT_UNSTABLE "the same"},
  {"cflags", "WORDS", CT_EXPLAIN, CT_LIST, AT(program_words), "any other flags for a program, as in '-isystem dir -pthread'"},
  {0},
};
// clang-format on

static const ct_command *command_of(const ct_job *job) {
  const ct_command *c = ct_commands;
  while (c->verb != job->options.verb) c++;
  return c;
}

#define misused(job, ...) ct_misused(&(ct_usage){(job)->arena, command_of(job), NULL}, __VA_ARGS__)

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
static int check_gpu_options(ct_job *job, const ct_usage *usage) {
  ct_options *o = &job->options;
  o->gpu.chip = job->machine.gpu ? job->machine.gpu->chip : NULL;
  return ct_take_pipeline_options(usage, &o->gpu, &o->pipeline);
}

static int read_options(ct_job *job, int argc, char **argv) {
  ct_options *o = &job->options;
  ct_usage usage = {job->arena, ct_find_command(argv[0]), ct_build_options};
  o->verb = usage.command->verb;
  int status = ct_read_words(&usage, argc, argv, o, &o->files);
  if (status != CT_GO_ON) return status;
  if (!o->files.len) return misused(job, "there is no input");
  if (o->verb == CT_BUILD && !o->folder) return misused(job, "name the library's folder with -o");
  if (o->name &&
      (strcmp(o->name, ct_file_name(job->arena, o->name)) != 0 || strpbrk(o->name, "\\\"$;#")))
    return misused(job, "'%s' cannot be the name of a library", o->name);
  if (ct_choose_machine(job->diag, o->target ? o->target : "cpu", &job->machine) != CT_OK ||
      ct_check_trace(&job->trace, job->diag) != CT_OK)
    return CT_BAD_USAGE;
  if (job->machine.is_foreign && (o->verb & CALLS))
    return misused(job, "this machine cannot run code for %s", o->target);
  status = check_wrapper_level(job);
  if (status == CT_GO_ON) status = check_gpu_options(job, &usage);
  if (status == CT_GO_ON) status = check_register_options(job);
  return status == CT_GO_ON ? check_emitted(job) : status;
}

int ct_build_command(int argc, char **argv) {
  ct_diag diag = {.arena = ct_arena_create()};
  ct_job job = {.diag = &diag, .arena = diag.arena, .trace = ct_trace_from_environment()};
  int status = read_options(&job, argc, argv);
  if (status == CT_GO_ON && job.options.verb == CT_BUILD)
    status = ct_supervise(&job, ct_build_library, job.options.folder);
  else if (status == CT_GO_ON && job.options.verb == CT_RUN)
    status = ct_supervise(&job, ct_run_library, job.options.results_folder);
  else if (status == CT_GO_ON && job.options.verb == CT_EXPLAIN) status = ct_explain(&job);
  else if (status == CT_GO_ON) status = ct_supervise(&job, ct_check_library, NULL);
  ct_print_messages(&diag);
  ct_arena_destroy(diag.arena);
  return status;
}
