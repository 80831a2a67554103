// main_llvm.c: the subcommands that need LLVM. `cotan` hands over to this program for them, and
// libcotan runs it for each compilation.
#include <string.h>

#include "driver/commands.h"
#include "driver/usage.h"

static int run(int argc, char **argv) {
  const ct_command *c = argc ? ct_find_command(argv[0]) : NULL;
  if (!c || (c->verb & (CT_CC | CT_CARGO))) {
    (void)fputs("This is a part of cotan. Run `cotan --help`.\n", stderr);
    return CT_BAD_USAGE;
  }
  if (c->verb == CT_OPT) return ct_opt_command(argc, argv);
  if (c->verb == CT_DOCTOR) return ct_doctor_command(argc, argv);
  if (c->verb == CT_MANUAL) return ct_manual_command(argc, argv);
  return ct_build_command(argc, argv);
}

// libcotan's host may ignore or reap its children, and so lose their exit statuses.
int main(int argc, char **argv) {
  if (argc < 2 || strcmp(argv[1], "--print-status") != 0) return run(argc - 1, argv + 1);
  return printf("%d\n", run(argc - 2, argv + 2)) < 0;
}
