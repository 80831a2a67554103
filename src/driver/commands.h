// commands.h: the subcommands of `cotan`. Each takes its own name as argv[0] and returns the exit
// status: 0 on success, 1 for a fault in the input, 2 for wrong usage.
#ifndef CT_DRIVER_COMMANDS_H
#define CT_DRIVER_COMMANDS_H

int ct_cc_command(int argc, char **argv);  // "cc", "c++" or "fortran"
int ct_cargo_command(int argc, char **argv);
int ct_rust_tool_command(int argc, char **argv);  // what cargo runs in place of rustc or rustdoc
int ct_link_command(int argc, char **argv);
int ct_build_command(int argc, char **argv);  // "build", "run" or "check"
int ct_opt_command(int argc, char **argv);
int ct_doctor_command(int argc, char **argv);
int ct_manual_command(int argc, char **argv);

#define CT_GET_LLVM "apt install clang-22 lld-22 llvm-22 libjansson4 libzip4 libprotobuf-c1"

#endif
