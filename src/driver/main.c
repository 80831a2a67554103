// main.c: the `cotan` command, which is also cotan-cc and its kin, and the tools that they use.
// A build runs it thousands of times, so it does not load LLVM. Subcommands that need LLVM are in a
// second program, main_llvm.c.
#include <string.h>

#include "driver/commands.h"
#include "driver/usage.h"

static int list_commands(FILE *out) {
  (void)fputs("usage: cotan COMMAND ...\nCompiles numerical code and models, with derivatives.\n\n",
              out);
  for (const ct_command *c = ct_commands; c->name; c++)
    (void)fprintf(out, "  %-10s %s\n", c->name, c->summary);
  return fputs(
             "\n`cotan COMMAND --help` lists a command's options. `cotan --version` prints the "
             "version,\n"
             "and `cotan --prefix` the folder that it is installed in.\n\nexample: cotan cc -O2 "
             "energy.c -o energy\n",
             out) < 0;
}

static int refuse_command(ct_arena *arena, const char *name) {
  ct_guess guess = {.word = name};
  for (const ct_command *c = ct_commands; c->name; c++) ct_consider(&guess, c->name);
  ct_consider(&guess, "--help");
  ct_consider(&guess, "--version");
  ct_consider(&guess, "--prefix");
  (void)fprintf(stderr, "cotan: error: unknown command '%s'%s\n", name,
                ct_suggestion(arena, &guess, "; `cotan --help` lists them"));
  return CT_BAD_USAGE;
}

static int become(ct_arena *arena, const char *program, int argc, char **argv) {
  ct_words command = {0};
  CT_PUSH(arena, &command, program);
  ct_add_words(arena, &command, (const char *const *)argv, (size_t)argc);
  return ct_exec(arena, command);
}

// The rest of the doctor needs what may be missing. The loader's message names that.
static bool has_llvm(ct_arena *arena) {
  ct_words command = {0};
  const char *said = "";
  CT_ADD_WORDS(arena, &command, ct_installed(arena, CT_LLVM_PART_FILE), "doctor", "--help");
  if (ct_succeeds(arena, command, &said)) return true;
  printf("cotan " CT_VERSION " cannot start its compiler:\n  %.*s\nOn Debian: " CT_GET_LLVM "\n",
         (int)strcspn(said, "\n"), said);
  return false;
}

static int run(ct_arena *arena, int argc, char **argv) {
  if (!argc) return list_commands(stderr), CT_BAD_USAGE;
  if (argc > 1 && !strcmp(argv[0], "help")) return run(arena, 2, (char *[]){argv[1], "--help"});
  if (ct_is_one_of(argv[0], "--help -h help")) return list_commands(stdout);
  if (ct_is_one_of(argv[0], "--version")) return puts("cotan " CT_VERSION) < 0;
  if (ct_is_one_of(argv[0], "--prefix")) return puts(ct_prefix(arena)) < 0;
  const ct_command *c = ct_find_command(argv[0]);
  if (!c) return refuse_command(arena, argv[0]);
  if ((c->verb & (CT_CC | CT_CARGO)) && argc == 2 && ct_is_one_of(argv[1], "--help -h"))
    return ct_print_help(&(ct_usage){arena, c, c->verb == CT_CC ? ct_cc_options : NULL});
  if (c->verb == CT_CC) return ct_cc_command(argc, argv);
  if (c->verb == CT_CARGO) return ct_cargo_command(argc, argv);
  if (c->verb == CT_DOCTOR && !has_llvm(arena)) return CT_BAD_INPUT;
  return become(arena, ct_installed(arena, CT_LLVM_PART_FILE), argc, argv);
}

static int run_as(ct_arena *arena, char *name, int argc, char **argv) {
  if (!strcmp(name, "ld.lld")) return ct_link_command(argc, argv);
  if (ct_is_one_of(name, "rustc-wrapper rustdoc")) return ct_rust_tool_command(argc, argv);
  // CMake looks for these beside a compiler named cotan-cc, in projects that optimize at the link.
  if (ct_is_one_of(name, "cotan-llvm-ar cotan-llvm-ranlib"))
    return become(arena, ct_llvm_tool(arena, name + strlen("cotan-")), argc - 1, argv + 1);
  if (!ct_is_one_of(name, "cotan-cc cotan-c++ cotan-fortran"))
    return run(arena, argc - 1, argv + 1);
  argv[0] = name + strlen("cotan-");
  return run(arena, argc, argv);
}

int main(int argc, char **argv) {
  ct_arena *arena = ct_arena_create();
  int status = run_as(arena, basename(argv[0]), argc, argv);
  ct_arena_destroy(arena);
  return status;
}
