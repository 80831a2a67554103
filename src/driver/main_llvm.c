// main_llvm.c: the subcommands that need LLVM. `cotan` hands over to this program for them.
#include <stdio.h>
#include <string.h>

#include "driver/commands.h"
#include "driver/process.h"

int main(int argc, char **argv) {
  if (argc > 1 && !strcmp(argv[1], "opt")) return ct_opt_command(argc - 1, argv + 1);
  if (argc > 1 && ct_is_one_of(argv[1], "build run check"))
    return ct_build_command(argc - 1, argv + 1);
  (void)fputs("This is a part of cotan. Run `cotan --help`.\n", stderr);
  return 2;
}
