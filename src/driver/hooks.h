// hooks.h: what the plugin calls, and what `cotan cc` tells it.
#ifndef CT_DRIVER_HOOKS_H
#define CT_DRIVER_HOOKS_H

#include <llvm-c/Types.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

// A symbol with one of these in its name is a request, a marker or a registration.
#define CT_MARKS {"__cotan_", "__enzyme_"}

// Starts the command line that `cotan cc` records in the IR. The optimization flags follow.
#define CT_OPTIONS_TAG "cotan-options"

// Environment variables: this command compiles and then links; this link was given -flto.
#define CT_LINK_FOLLOWS "COTAN_INTERNAL_LINK_FOLLOWS"
#define CT_WHOLE_PROGRAM "COTAN_INTERNAL_WHOLE_PROGRAM"
// Another: the options of a compiler that records none itself, starting with CT_OPTIONS_TAG.
#define CT_UNRECORDED_OPTIONS "COTAN_INTERNAL_OPTIONS"
// And the file in which a link records its decisions, for `cotan explain`.
#define CT_JOURNAL "COTAN_INTERNAL_JOURNAL"

// A file defines this if it puts code on the stack, as flang does to pass an internal procedure.
#define CT_STACK_MARK "cotan_needs_executable_stack"

// Readies one file's IR for the link. Returns whether its native code can be of any use.
bool ct_before_snapshot(LLVMModuleRef file);

// Whether all recorded command lines are ours, so that none belongs in the output.
bool ct_records_own_options(LLVMModuleRef module);

// Compiles the whole program and prints the messages. Returns whether the link may go on.
bool ct_link_and_report(LLVMModuleRef program);

#ifdef __cplusplus
}
#endif

#endif
