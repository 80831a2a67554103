/* cotan's compiler as a library: compile a function or a model, run it, and receive diagnostics.
   Link with -lcotan. The manual has an example, in compiler.md.

   Nothing here prints, ends the process or keeps global state. Any number of threads may compile at
   once. A program serves one thread at a time, and different programs run at once.

   Later versions only add: functions, enumerators, and fields at the end of cotan_diagnostic. */
#ifndef COTAN_COMPILER_H
#define COTAN_COMPILER_H

#include "library.h" /* DLTensor, cotan_status and cotan_library, as in a built library's header */

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { COTAN_ERROR, COTAN_WARNING, COTAN_INFORMATION } cotan_severity;

typedef struct {
  cotan_severity severity;
  const char *file;      /* null if it is about no place */
  unsigned line, column; /* from 1, or 0 if unknown */
  const char *message;   /* one line, without the place and the severity */
  const char *text;      /* all of it, as a compiler would print it, without the last newline */
} cotan_diagnostic;

/* Where diagnostics go. A null listener drops them. `receive` runs on the caller's thread, before
   the call returns, and the diagnostic lasts until `receive` does. Every failure gives an error. */
typedef struct {
  void (*receive)(void *context, const cotan_diagnostic *diagnostic);
  void *context;
} cotan_listener;

/* A file for the compiler. Its extension says what it is: C, C++, LLVM IR, MLIR, .pt2 or .onnx. */
typedef struct {
  const char *name;  /* a path; or with `bytes`, a name without a slash */
  const void *bytes; /* the contents, or null to read the file */
  size_t length;
} cotan_source;

/* A compiled function with its derivatives, its weights and its workspace. */
typedef struct cotan_program cotan_program;

/* ---- Compiling ----
   `options` are the words of `cotan build`, such as {"--grad", "x", NULL}, or null for none.
   A fault in them gives COTAN_BAD_ARGUMENT, and one in the sources COTAN_FAILED. */

/* Leaves no file behind. `*program` is null after a failure. It keeps a copy of `*listener`. */
cotan_status cotan_compile(const cotan_source *sources, size_t count, const char *const *options,
                           const cotan_listener *listener, cotan_program **program);

/* Writes a standalone library into `folder`, for any target. A failure changes nothing there. */
cotan_status cotan_build(const cotan_source *sources, size_t count, const char *const *options,
                         const cotan_listener *listener, const char *folder);

/* Opens such a library by the path of its libNAME.so. That runs its code, so it must be trusted. */
cotan_status cotan_load(const char *path, const cotan_listener *listener, cotan_program **program);

/* ---- Running ---- */

/* The functions with their inputs and outputs, and the weights. It lasts as the program does. */
const cotan_library *cotan_program_describe(const cotan_program *program);

/* Calls "value", "grad", "jvp", "jacobian" or "hvp", with all of its inputs in order. A null seed
   is the default one. An output that is null or left out stays in the program. */
cotan_status cotan_program_run(cotan_program *program, const char *function,
                               const DLTensor *const *inputs, size_t input_count,
                               const DLTensor *const *outputs, size_t output_count);

/* Such an output, as "result0" or "grad.x", until the next run; or null after an error. */
const DLTensor *cotan_program_output(cotan_program *program, const char *name);

/* A weight, or null after an error. A trainable one may be changed in place. */
const DLTensor *cotan_program_weight(cotan_program *program, const char *name);

void cotan_program_destroy(cotan_program *program); /* takes null too */

/* As "0.1.0". */
const char *cotan_version(void);

#ifdef __cplusplus
}
#endif

#endif
