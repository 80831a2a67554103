// opt.c: `cotan opt` reads IR text, runs passes on it, and prints it or interprets it.
// The output is gathered in memory, and takes the place of the output file only when all went well.
#include <errno.h>
#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "back/emit.h"
#include "back/export.h"
#include "driver/commands.h"
#include "driver/gpu_options.h"
#include "driver/pipeline.h"
#include "front/mlir/mlir.h"
#include "gpu/occupancy.h"
#include "interp/interp.h"
#include "ir/parse.h"
#include "ir/print.h"

typedef struct {
  ct_diag diag;
  ct_usage usage;
  const char *input, *output, *passes, *entry, *target;
  ct_pipeline_words pipeline;
  ct_words pass_lists, dumps, inputs;
  ct_trace trace;
  bool interprets, emits_llvm, emits_mlir, has_lines, lists_passes;
  ct_gpu_options gpu;
} command;

#define AT(field) offsetof(command, field)
#define misused(c, ...) ct_misused(&(c)->usage, __VA_ARGS__)

// clang-format off
const ct_option ct_opt_options[] = {
  {"passes",      "A,B",   CT_OPT, CT_LIST,   AT(pass_lists), "the passes to run, in order; none by default. Of their names only `default` is stable"},
  {"o",           "FILE",  CT_OPT, CT_TEXT,   AT(output), "write to FILE, not to standard output"},
  {"print-after", "NAMES", CT_OPT, CT_LIST,   AT(dumps), CT_UNSTABLE "print the IR to standard error after these passes, or after `all`"},
  {"time-passes", NULL,    CT_OPT, CT_SWITCH, AT(trace.time_passes), CT_UNSTABLE "print the time that each pass takes"},
  {"list-passes", NULL,    CT_OPT, CT_SWITCH, AT(lists_passes), CT_UNSTABLE "list the passes and stop"},
  {"emit-mlir",   NULL,    CT_OPT, CT_SWITCH, AT(emits_mlir), "print standard MLIR that other tools lower; implies --passes=default"},
  {"emit-llvm",   NULL,    CT_OPT, CT_SWITCH, AT(emits_llvm), CT_UNSTABLE "after the passes, print LLVM's IR, not ours"},
  {"g",           NULL,    CT_OPT, CT_SWITCH, AT(has_lines), CT_UNSTABLE "give LLVM's IR line tables"},
  {"interpret",   NULL,    CT_OPT, CT_SWITCH, AT(interprets), CT_UNSTABLE "after the passes, run a function and print its results, not the IR"},
  {"entry",       "F",     CT_OPT, CT_TEXT,   AT(entry), CT_UNSTABLE "the function to run; `main`, or the only public one, by default"},
  {"input",       "V",     CT_OPT, CT_LIST,   AT(inputs), CT_UNSTABLE "its next argument, a number"},
  {"target",      "T",     CT_OPT, CT_TEXT,   AT(target), CT_UNSTABLE "the GPU that kernels are for, such as cuda:sm_80 or hip:gfx90a"},
  CT_PIPELINE_OPTIONS(CT_OPT, AT(pipeline), CT_UNSTABLE),
  {"remarks",     NULL,    CT_OPT, CT_SWITCH, AT(gpu.remarks), CT_UNSTABLE "say what was done to each of a GPU's kernels"},
  {0},
};
// clang-format on

static const char *joined(command *c, ct_words lists) {
  const char *all = NULL;
  CT_EACH(i, lists)
    all = all ? ct_format(c->diag.arena, "%s,%s", all, lists.items[i]) : lists.items[i];
  return all;
}

static int take_gpu_options(command *c) {
  const ct_gpu *gpu = c->target ? ct_find_gpu(c->target) : NULL;
  if (c->target && !gpu)
    return misused(c, "--target takes a GPU, such as cuda:sm_80, not '%s'", c->target);
  c->gpu.chip = gpu ? gpu->chip : NULL;
  return ct_take_pipeline_options(&c->usage, &c->gpu, &c->pipeline);
}

static int read_arguments(command *c, int argc, char **argv) {
  ct_words files = {0};
  c->usage = (ct_usage){c->diag.arena, ct_find_command(argv[0]), ct_opt_options};
  int status = ct_read_words(&c->usage, argc, argv, c, &files);
  if (status != CT_GO_ON) return status;
  if (c->lists_passes) return ct_list_passes(stdout), CT_DONE;
  if (files.len > 1) return misused(c, "'%s' is a second input", files.items[1]);
  if (!files.len) return misused(c, "there is no input");
  c->input = files.items[0];
  c->passes = joined(c, c->pass_lists);
  c->trace.print_after = joined(c, c->dumps);
  if (!c->interprets && (c->entry || c->inputs.len))
    return misused(c, "--entry and --input need --interpret");
  if (c->interprets + c->emits_llvm + c->emits_mlir > 1)
    return misused(c, "give only one of --interpret, --emit-llvm and --emit-mlir");
  if (c->emits_mlir && !c->passes) c->passes = "default";
  if (c->emits_mlir) c->trace.skipped = "vectorize,vector-math";  // those are for our own back end
  if (c->has_lines && !c->emits_llvm) return misused(c, "-g needs --emit-llvm");
  return take_gpu_options(c);
}

static ct_status cannot(command *c, const char *verb, const char *path) {
  return ct_error(&c->diag, NULL, "cannot %s '%s': %s", verb, path, strerror(errno));
}

static ct_status read_module(command *c, ct_module *module) {
  bool is_stdin = !strcmp(c->input, "-");
  FILE *in = is_stdin ? stdin : fopen(c->input, "rb");
  if (!in) return cannot(c, "read", c->input);
  CT_VEC(char) text = {0};
  while (!feof(in) && !ferror(in)) {
    CT_RESERVE(c->diag.arena, &text, text.len + BUFSIZ);
    text.len += fread(text.items + text.len, 1, text.cap - text.len, in);
  }
  ct_status status = ferror(in) ? cannot(c, "read", c->input) : CT_OK;
  if (!is_stdin) (void)fclose(in);
  CT_TRY(status);
  return ct_parse(module, is_stdin ? "<stdin>" : c->input, text.items, text.len);
}

static int interpret(command *c, const ct_module *module, FILE *out) {
  const ct_func *func = ct_find_entry(module, c->entry);
  if (!func && c->entry)
    return misused(c, "there is no function '%s'%s", c->entry, ct_suggest_entry(module, c->entry));
  if (!func) return misused(c, "name the function to run with --entry");
  if (func->params.len != c->inputs.len)
    return misused(c, "'%s' needs %zu --input values, not %zu", func->name, func->params.len,
                   c->inputs.len);
  ct_datum *args = CT_NEW_ARRAY(c->diag.arena, ct_datum, func->params.len);
  ct_datum *results = CT_NEW_ARRAY(c->diag.arena, ct_datum, func->results.len);
  CT_EACH(i, c->inputs) {
    if (!ct_read_datum(func->params.items[i], c->inputs.items[i], &args[i]))
      return misused(c, "--input '%s' cannot be given as %s", c->inputs.items[i],
                     func->params.items[i]->text);
  }
  if (ct_interpret(func, args, results, 0) != CT_OK) return CT_BAD_INPUT;
  CT_EACH(i, func->results) {
    (void)fprintf(out, "%s\n", ct_datum_text(c->diag.arena, func->results.items[i], results[i]));
  }
  return CT_DONE;
}

static int emit_llvm(const command *c, ct_module *module, FILE *out) {
  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef target = LLVMModuleCreateWithNameInContext(c->input, context);
  char *triple = LLVMGetDefaultTargetTriple();
  LLVMSetTarget(target, triple);
  LLVMDisposeMessage(triple);
  ct_status status = ct_emit_llvm(module, target, c->has_lines ? CT_LINE_TABLES : CT_NO_LINES);
  if (status == CT_OK) {
    char *text = LLVMPrintModuleToString(target);
    (void)fputs(text, out);
    LLVMDisposeMessage(text);
  }
  LLVMDisposeModule(target);
  LLVMContextDispose(context);
  return status == CT_OK ? CT_DONE : CT_BAD_INPUT;
}

static bool write_and_close(FILE *out, const char *text, size_t length) {
  bool is_written = out && fwrite(text, 1, length, out) == length;
  return out && !(out == stdout ? fflush(out) : fclose(out)) && is_written;
}

// Writes beside the file and renames, so that a full disk does not cost the old contents.
static bool replace_file(ct_arena *arena, const char *path, const char *text, size_t length) {
  struct stat old;
  bool exists = !stat(path, &old);
  if (exists && !S_ISREG(old.st_mode)) return write_and_close(fopen(path, "wb"), text, length);
  char *resolved = realpath(path, NULL);
  path = ct_format(arena, "%s", resolved ? resolved : path);
  free(resolved);
  const char *draft = ct_format(arena, "%s.%ld.tmp", path, (long)getpid());
  FILE *out = fopen(draft, "wbx");
  if (!out) return false;
  if (exists) (void)fchmod(fileno(out), old.st_mode & ACCESSPERMS);
  if (write_and_close(out, text, length) && !rename(draft, path)) return true;
  int cause = errno;
  (void)remove(draft);
  errno = cause;
  return false;
}

static ct_status deliver(command *c, const char *text, size_t length) {
  if (!c->output || !strcmp(c->output, "-"))
    return write_and_close(stdout, text, length) ? CT_OK : cannot(c, "write", "<stdout>");
  return replace_file(c->diag.arena, c->output, text, length) ? CT_OK
                                                              : cannot(c, "write", c->output);
}

// A list that fails on an empty module has a wrong name in it.
static bool names_are_known(command *c) {
  ct_module *empty = ct_module_create(&c->diag);
  ct_trace quiet = {.log = stderr};
  bool are_known = ct_run_passes(empty, c->passes, &quiet) == CT_OK;
  ct_module_destroy(empty);
  return are_known;
}

static int run(command *c, ct_module *module) {
  if (c->passes && !names_are_known(c)) return CT_BAD_USAGE;
  if (ct_check_trace(&c->trace, &c->diag) != CT_OK) return CT_BAD_USAGE;
  module->options.gpu = c->gpu;
  if (read_module(c, module) != CT_OK) return CT_BAD_INPUT;
  if (c->passes && ct_run_passes(module, c->passes, &c->trace) != CT_OK) return CT_BAD_INPUT;
  char *text = NULL;
  size_t length = 0;
  FILE *out = open_memstream(&text, &length);
  int status = CT_DONE;
  if (out && c->interprets) status = interpret(c, module, out);
  else if (out && c->emits_llvm) status = emit_llvm(c, module, out);
  else if (out && c->emits_mlir)
    status = ct_export_mlir(module, out) == CT_OK ? CT_DONE : CT_BAD_INPUT;
  else if (out) ct_print_module(out, module);
  if (!out || fclose(out)) {
    cannot(c, "hold", "the output");
    status = CT_BAD_INPUT;
  }
  if (status == CT_DONE && deliver(c, text, length) != CT_OK) status = CT_BAD_INPUT;
  free(text);
  return status;
}

int ct_opt_command(int argc, char **argv) {
  command c = {.diag.arena = ct_arena_create(), .trace = {.verify_each = true, .log = stderr}};
  ct_module *module = ct_module_create(&c.diag);
  int status = read_arguments(&c, argc, argv);
  if (status == CT_GO_ON) status = run(&c, module);
  CT_EACH(i, c.diag.messages) {
    (void)fprintf(stderr, "%s\n", c.diag.messages.items[i].text);
  }
  ct_module_destroy(module);
  ct_arena_destroy(c.diag.arena);
  return status;
}
