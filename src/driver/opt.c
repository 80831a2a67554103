// opt.c: `cotan opt` reads IR text, runs passes on it, and prints it or interprets it.
// The output is gathered in memory, and takes the place of the output file only when all went well.
#include <errno.h>
#include <getopt.h>
#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "back/emit.h"
#include "back/export.h"
#include "driver/commands.h"
#include "driver/pipeline.h"
#include "front/mlir/mlir.h"
#include "gpu/occupancy.h"
#include "gpu/pipeline.h"
#include "interp/interp.h"
#include "ir/parse.h"
#include "ir/print.h"

enum { DONE, BAD_INPUT, BAD_USAGE, GO_ON };

static const char help[] =
    "usage: cotan opt INPUT [OPTION]...\n"
    "Reads IR in MLIR's syntax from INPUT (- is standard input), runs passes and prints the IR.\n"
    "\n"
    "  --passes=A,B         the passes to run, in order; none by default\n"
    "  -o FILE              write to FILE, not to standard output\n"
    "  --print-after=NAMES  print the IR to standard error after these passes, or after `all`\n"
    "  --time-passes        print the time that each pass takes\n"
    "  --list-passes        list the passes and stop\n"
    "  --emit-mlir          print standard MLIR that other tools lower; implies --passes=default\n"
    "  --emit-llvm          after the passes, print LLVM's IR, not ours\n"
    "  -g                   with line tables\n"
    "  --interpret          after the passes, run a function and print its results, not the IR\n"
    "  --entry F            the function to run; `main`, or the only public one, by default\n"
    "  --input V            its next argument, a number\n"
    "  --target T           the GPU that kernels are for, such as cuda:sm_80 or hip:gfx90a\n"
    "  --pipeline-depth N, --pipeline-schedule S, --pipeline-epilogue E, --remarks\n"
    "                       for the pass pipeline-loops, as for `cotan build`\n"
    "\n"
    "example: cotan opt root.mlir --passes=structure,simplify --interpret --entry f --input 6.25\n";

typedef struct {
  ct_diag diag;
  const char *input, *output, *passes, *entry;
  ct_trace trace;
  bool interprets, emits_llvm, emits_mlir;
  ct_line_detail lines;
  ct_gpu_options gpu;
  CT_VEC(const char *) inputs;
} command;

__attribute__((format(printf, 2, 3))) static int misused(command *c, const char *format, ...) {
  va_list args;
  va_start(args, format);
  const char *text = ct_vformat(c->diag.arena, format, args);
  va_end(args);
  (void)fprintf(stderr, "cotan opt: error: %s; see `cotan opt --help`\n", text);
  return BAD_USAGE;
}

static const char *joined(command *c, const char *list, const char *more) {
  return list ? ct_format(c->diag.arena, "%s,%s", list, more) : more;
}

static int take_target(command *c) {
  const ct_gpu *gpu = ct_find_gpu(optarg);
  if (!gpu) return misused(c, "--target takes a GPU, such as cuda:sm_80, not '%s'", optarg);
  c->gpu.chip = gpu->chip;
  return GO_ON;
}

static int take_pipeline_option(command *c, const char *name) {
  const char *wanted = ct_set_pipeline_option(&c->gpu, name, optarg);
  return wanted ? misused(c, "--pipeline-%s takes %s, not '%s'", name, wanted, optarg) : GO_ON;
}

// `word` is the argument that getopt has just passed.
static int take_option(command *c, int option, const char *word) {
  switch (option) {
    case 'p': c->passes = joined(c, c->passes, optarg); return GO_ON;
    case 'a': c->trace.print_after = joined(c, c->trace.print_after, optarg); return GO_ON;
    case 'o': c->output = optarg; return GO_ON;
    case 'e': c->entry = optarg; return GO_ON;
    case 't': c->trace.time_passes = true; return GO_ON;
    case 'r': c->interprets = true; return GO_ON;
    case 'L': c->emits_llvm = true; return GO_ON;
    case 'M': c->emits_mlir = true; return GO_ON;
    case 'g': c->lines = CT_LINE_TABLES; return GO_ON;
    case 'i': CT_PUSH(c->diag.arena, &c->inputs, optarg); return GO_ON;
    case 'T': return take_target(c);
    case 'D': return take_pipeline_option(c, "depth");
    case 'S': return take_pipeline_option(c, "schedule");
    case 'E': return take_pipeline_option(c, "epilogue");
    case 'R': c->gpu.remarks = true; return GO_ON;
    case 'l': ct_list_passes(stdout); return DONE;
    case 'h': return fputs(help, stdout) < 0 ? BAD_INPUT : DONE;
    case ':': return misused(c, "%s needs a value", word);
    default: return misused(c, "unknown option '%s'", word);
  }
}

static int read_arguments(command *c, int argc, char **argv) {
  static const struct option options[] = {{"passes", required_argument, NULL, 'p'},
                                          {"print-after", required_argument, NULL, 'a'},
                                          {"entry", required_argument, NULL, 'e'},
                                          {"input", required_argument, NULL, 'i'},
                                          {"time-passes", no_argument, NULL, 't'},
                                          {"list-passes", no_argument, NULL, 'l'},
                                          {"interpret", no_argument, NULL, 'r'},
                                          {"emit-llvm", no_argument, NULL, 'L'},
                                          {"emit-mlir", no_argument, NULL, 'M'},
                                          {"target", required_argument, NULL, 'T'},
                                          {"pipeline-depth", required_argument, NULL, 'D'},
                                          {"pipeline-schedule", required_argument, NULL, 'S'},
                                          {"pipeline-epilogue", required_argument, NULL, 'E'},
                                          {"remarks", no_argument, NULL, 'R'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
  // The leading dash keeps the arguments in order, and gives those that are not options as 1.
  for (int option, at = 1; (option = getopt_long(argc, argv, "-:gho:", options, NULL)) != -1;
       at = optind) {
    if (option == 1 && c->input) return misused(c, "'%s' is a second input", optarg);
    if (option == 1) c->input = optarg;
    int status = option == 1 ? GO_ON : take_option(c, option, argv[at]);
    if (status != GO_ON) return status;
  }
  if (!c->input && optind < argc) c->input = argv[optind++];
  if (optind < argc) return misused(c, "'%s' is a second input", argv[optind]);
  if (!c->input) return misused(c, "there is no input");
  if (!c->interprets && (c->entry || c->inputs.len))
    return misused(c, "--entry and --input need --interpret");
  if (c->interprets + c->emits_llvm + c->emits_mlir > 1)
    return misused(c, "give only one of --interpret, --emit-llvm and --emit-mlir");
  if (c->emits_mlir && !c->passes) c->passes = "default";
  if (c->emits_mlir) c->trace.skipped = "vectorize,vector-math";  // those are for our own back end
  if (c->lines && !c->emits_llvm) return misused(c, "-g needs --emit-llvm");
  return GO_ON;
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
  if (!func && c->entry) return misused(c, "there is no function '%s'", c->entry);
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
  if (ct_interpret(func, args, results, 0) != CT_OK) return BAD_INPUT;
  CT_EACH(i, func->results) {
    (void)fprintf(out, "%s\n", ct_datum_text(c->diag.arena, func->results.items[i], results[i]));
  }
  return DONE;
}

static int emit_llvm(const command *c, ct_module *module, FILE *out) {
  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef target = LLVMModuleCreateWithNameInContext(c->input, context);
  char *triple = LLVMGetDefaultTargetTriple();
  LLVMSetTarget(target, triple);
  LLVMDisposeMessage(triple);
  ct_status status = ct_emit_llvm(module, target, c->lines);
  if (status == CT_OK) {
    char *text = LLVMPrintModuleToString(target);
    (void)fputs(text, out);
    LLVMDisposeMessage(text);
  }
  LLVMDisposeModule(target);
  LLVMContextDispose(context);
  return status == CT_OK ? DONE : BAD_INPUT;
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
  if (c->passes && !names_are_known(c)) return BAD_USAGE;
  if (ct_check_trace(&c->trace, &c->diag) != CT_OK) return BAD_USAGE;
  module->options.gpu = c->gpu;
  if (read_module(c, module) != CT_OK) return BAD_INPUT;
  if (c->passes && ct_run_passes(module, c->passes, &c->trace) != CT_OK) return BAD_INPUT;
  char *text = NULL;
  size_t length = 0;
  FILE *out = open_memstream(&text, &length);
  int status = DONE;
  if (out && c->interprets) status = interpret(c, module, out);
  else if (out && c->emits_llvm) status = emit_llvm(c, module, out);
  else if (out && c->emits_mlir) status = ct_export_mlir(module, out) == CT_OK ? DONE : BAD_INPUT;
  else if (out) ct_print_module(out, module);
  if (!out || fclose(out)) {
    cannot(c, "hold", "the output");
    status = BAD_INPUT;
  }
  if (status == DONE && deliver(c, text, length) != CT_OK) status = BAD_INPUT;
  free(text);
  return status;
}

int ct_opt_command(int argc, char **argv) {
  command c = {.diag.arena = ct_arena_create(), .trace = {.verify_each = true, .log = stderr}};
  ct_module *module = ct_module_create(&c.diag);
  int status = read_arguments(&c, argc, argv);
  if (status == GO_ON) status = run(&c, module);
  CT_EACH(i, c.diag.messages) {
    (void)fprintf(stderr, "%s\n", c.diag.messages.items[i].text);
  }
  ct_module_destroy(module);
  ct_arena_destroy(c.diag.arena);
  return status;
}
