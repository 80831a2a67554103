// main.c: the `cotan` command, which is also cotan-cc and its kin, and the tools that they use.
// A build runs it thousands of times, so it does not load LLVM. Subcommands that need LLVM are in a
// second program, main_llvm.c.
#include <stdio.h>
#include <string.h>

#include "driver/commands.h"
#include "driver/process.h"

static const char usage[] =
    "usage: cotan cc ARGS...                clang, with derivatives; also cotan-cc\n"
    "       cotan c++ ARGS...               clang++, with derivatives; also cotan-c++\n"
    "       cotan fortran ARGS...           flang, with derivatives; also cotan-fortran\n"
    "       cotan cargo ARGS...             cargo, with derivatives\n"
    "       cotan build INPUT... -o DIR     a standalone library; see `cotan build --help`\n"
    "       cotan run INPUT|DIR             compile if needed, run once, print the results\n"
    "       cotan check INPUT|DIR           compare derivatives with finite differences\n"
    "       cotan opt INPUT --passes=...    run passes on IR text; see `cotan opt --help`\n"
    "       cotan --help | --version\n"
    "\n"
    "cc, c++ and fortran take their compiler's arguments, and when they link also these:\n"
    "  --cotan-tape-budget=SIZE   replay loops to keep tapes within this; 256M by default\n"
    "  --cotan-strict             reorder no sums and use no vector math in derivatives\n"
    "  --cotan-print-after=NAMES  print the IR after these passes, or after `all`\n"
    "  --cotan-time-passes        print the time that each pass takes\n"
    "  --cotan-no-pre-ad          differentiate without simplifying first\n"
    "  --cotan-save-everything    save every value that the reverse sweep needs\n";

static int run_with_llvm(int argc, char **argv) {
  ct_arena *arena = ct_arena_create();
  ct_words command = {0};
  CT_PUSH(arena, &command, ct_installed(arena, "lib/cotan/cotan-llvm"));
  ct_add_words(arena, &command, (const char *const *)argv, (size_t)argc);
  int status = ct_exec(arena, command);
  ct_arena_destroy(arena);
  return status;
}

static int run(int argc, char **argv) {
  const char *name = argc ? argv[0] : "";
  if (ct_is_one_of(name, "cc c++ fortran")) return ct_cc_command(argc, argv);
  if (ct_is_one_of(name, "cargo")) return ct_cargo_command(argc, argv);
  if (ct_is_one_of(name, "opt build run check")) return run_with_llvm(argc, argv);
  if (ct_is_one_of(name, "--help -h")) return fputs(usage, stdout) < 0;
  if (ct_is_one_of(name, "--version")) return puts("cotan " CT_VERSION) < 0;
  if (argc) (void)fprintf(stderr, "cotan: error: unknown command '%s'\n", name);
  (void)fputs(usage, stderr);
  return 2;
}

int main(int argc, char **argv) {
  char *name = basename(argv[0]);
  if (!strcmp(name, "ld.lld")) return ct_link_command(argc, argv);
  if (ct_is_one_of(name, "rustc-wrapper rustdoc")) return ct_rust_tool_command(argc, argv);
  if (!ct_is_one_of(name, "cotan-cc cotan-c++ cotan-fortran")) return run(argc - 1, argv + 1);
  argv[0] = name + strlen("cotan-");
  return run(argc, argv);
}
