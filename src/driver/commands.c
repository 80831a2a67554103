// commands.c: one row for each command, which says all that its options do not.
#include <string.h>

#include "driver/usage.h"

#define AS_COMPILER(compiler, alias)                                     \
  "Takes the arguments of " compiler                                     \
  ", and makes the derivatives that the code asks for. "                 \
  "It is also\n" alias                                                   \
  ", for build systems. Give these further options to the command that " \
  "links."
#define INPUTS                                                                          \
  "\nINPUT is a model, MLIR, or files of C, C++, Fortran or LLVM IR, with any objects " \
  "and\narchives that cotan compiled."
#define ENERGY "energy.c --entry energy --arg 'x:in[n]' --grad x "

// clang-format off
const ct_command ct_commands[] = {
  {"cc", CT_CC, "ARGS...", "clang, with derivatives",
   AS_COMPILER("clang", "cotan-cc"), "-O2 energy.c -o energy"},
  {"c++", CT_CC, "ARGS...", "clang++, with derivatives",
   AS_COMPILER("clang++", "cotan-c++"), "-O2 energy.cpp -o energy"},
  {"fortran", CT_CC, "ARGS...", "flang, with derivatives",
   AS_COMPILER("flang", "cotan-fortran"), "-O2 energy.f90 -o energy"},
  {"cargo", CT_CARGO, "ARGS...", "cargo, with derivatives",
   "Takes the arguments of cargo, and makes the derivatives that the crate `cotan` asks for.\n"
   "`cotan cargo add cotan` adds that crate to a package, from this installation.",
   "run --release"},
  {"build", CT_BUILD, "INPUT... -o DIR [OPTION]...", "make a standalone library",
   "Writes a standalone library with its header." INPUTS, ENERGY "-o out"},
  {"run", CT_RUN, "INPUT...|DIR [OPTION]...", "compile if needed, run once, print the results",
   "Runs once, and prints the results and then the derivatives, one on each line." INPUTS,
   ENERGY "--input 1,2,3"},
  {"check", CT_CHECK, "INPUT...|DIR [OPTION]...", "compare derivatives with finite differences",
   "Compares derivatives with finite differences; by default the whole gradient." INPUTS,
   ENERGY "--input 1,2,3"},
  {"explain", CT_EXPLAIN, "INPUT... -o FILE.html [OPTION]...", "show what the compiler did, and why",
   "Writes one page: what the derivative saves and recomputes on each line, the IR after each pass,\n"
   "a model's kernels and memory, and a GPU's pipelines and registers." INPUTS
   "\nWithout an entry or a target, it may also be a program that holds its own requests.",
   ENERGY "-o energy.html"},
  {"opt", CT_OPT, "INPUT [OPTION]...", "run passes on IR text",
   "Reads IR in MLIR's syntax from INPUT (- is standard input), runs passes and prints the IR.",
   "root.mlir --passes=structure,simplify --interpret --entry f --input 6.25"},
  {"doctor", CT_DOCTOR, "", "say which tools and targets work here",
   "Tries each tool and target, and says how to get those that are missing.\n"
   "The status is 1 if a gradient in C or a library cannot be built and run.", ""},
  {"manual", CT_MANUAL, "man|bash|zsh|fish", "print the man page, or a shell's completion",
   "Prints the man page, or the script with which a shell completes commands and options.",
   "bash > cotan.bash"},
  {0},  // NOLINT(bugprone-invalid-enum-default-initialization)
};
// clang-format on

const ct_command *ct_find_command(const char *name) {
  for (const ct_command *c = ct_commands; c->name; c++)
    if (!strcmp(c->name, name)) return c;
  return NULL;
}
