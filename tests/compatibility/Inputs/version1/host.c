// host.c: a program written against the first libcotan. It runs the library at argv[1] on 1.5.
#include <cotan/compiler.h>
#include <stdio.h>

#define HAS_TYPE(function, ...) \
  _Static_assert(__builtin_types_compatible_p(__typeof__(function), __VA_ARGS__), #function)
typedef const DLTensor *const *tensors;
HAS_TYPE(cotan_compile, cotan_status(const cotan_source *, size_t, const char *const *,
                                     const cotan_listener *, cotan_program **));
HAS_TYPE(cotan_build, cotan_status(const cotan_source *, size_t, const char *const *,
                                   const cotan_listener *, const char *));
HAS_TYPE(cotan_load, cotan_status(const char *, const cotan_listener *, cotan_program **));
HAS_TYPE(cotan_program_describe, const cotan_library *(const cotan_program *));
HAS_TYPE(cotan_program_run,
         cotan_status(cotan_program *, const char *, tensors, size_t, tensors, size_t));
HAS_TYPE(cotan_program_weight, const DLTensor *(cotan_program *, const char *));
HAS_TYPE(cotan_version, const char *(void));

// Callers allocate the first two, and step through arrays of the rest.
_Static_assert(sizeof(cotan_source) == 24 && sizeof(cotan_listener) == 16, "these cannot grow");
_Static_assert(sizeof(cotan_size) == 24 && sizeof(cotan_symbol) == 80 && sizeof(cotan_port) == 48 &&
                   sizeof(cotan_function) == 40 && sizeof(cotan_library) == 72,
               "nor can these");
_Static_assert(offsetof(cotan_diagnostic, file) == 8 && offsetof(cotan_diagnostic, text) == 32,
               "this one grows only at its end");
_Static_assert(COTAN_WRONG_MACHINE == 5 && COTAN_STATE == 7 && COTAN_INFORMATION == 2,
               "enumerators keep their values");

static void print(void *context, const cotan_diagnostic *diagnostic) {
  (void)fprintf(context, "%s\n", diagnostic->message);
}

int main(int argc, char **argv) {
  cotan_program *program = NULL;
  if (argc != 2 || cotan_load(argv[1], &(cotan_listener){print, stdout}, &program)) return 1;
  DLTensor x = {&(double){1.5}, {kDLCPU, 0}, 0, {kDLFloat, 64, 1}, NULL, NULL, 0};
  if (cotan_program_run(program, "value", (const DLTensor *[]){&x}, 1, NULL, 0)) return 1;
  printf("%g\n", *(double *)cotan_program_output(program, "result0")->data);
  cotan_program_destroy(program);
  return 0;
}
