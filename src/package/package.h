// package.h: from an entry to the parts of a library: its tables, its bodies and its text files.
#ifndef CT_PACKAGE_PACKAGE_H
#define CT_PACKAGE_PACKAGE_H

#include "../../runtime/library/wrapper.h"
#include "ir/entry.h"

typedef enum { CT_VALUE, CT_GRAD, CT_JVP, CT_JACOBIAN, CT_HVP, CT_KINDS } ct_function_kind;
extern const char *const ct_function_names[CT_KINDS];

typedef CT_VEC(size_t) ct_positions;

typedef struct {
  ct_module *module;
  ct_entry entry;
  const char *name;    // of the files
  const char *prefix;  // of the names in C
  const char *target, *features;

  ct_positions by[CT_KINDS];     // the entry's inputs that each derivative is taken by
  ct_positions seeded;           // its outputs that have derivatives
  cotan_port *inputs, *outputs;  // one for each of the entry's
  size_t *states;                // by input: the output that replaces this weight, plus 1
  cotan_library library;
  bool has_sweeps;  // the gradient can also be taken in a forward call and a backward call
  bool may_pause;   // the target and the command have a use for a body that stops between them
  const void **weights;
  ct_function_kind kinds[CT_KINDS];  // of the library's functions, and their
  ct_func *bodies[CT_KINDS];
} ct_package;

// ---- select.c ----

// Adds the ports in `list` to `chosen`: names, globs, positions or "parameters".
ct_status ct_select_ports(ct_diag *diag, ct_function_kind kind, const cotan_port *ports,
                          size_t count, const char *list, ct_positions *chosen);

// ---- tables.c ----

ct_status ct_describe_entry(ct_package *p);  // which comes before the selection
void ct_describe_functions(ct_package *p);   // and this after it

static inline const ct_type *ct_scalar_type(const ct_type *type) {
  return type->kind == CT_TENSOR ? type->element : type;
}
bool ct_is_result(const ct_package *p, size_t output);  // and not the new value of a weight
const ct_type *ct_type_of_dtype(DLDataType dtype);
static inline bool ct_is_real(DLDataType t) { return t.code == kDLFloat || t.code == kDLBfloat; }

// ---- bodies.c ----

// Adds a public function for each of the library's. runtime/code.h has their contract.
void ct_build_bodies(ct_package *p);

// ---- pause.c ----

void ct_mark_pause(ct_builder *b, int64_t symbol_count);
ct_status ct_cut_at_pause(ct_func *func);          // the pass
const char *ct_resumer_name(const ct_func *body);  // of the function that it adds

// ---- text.c: names from users, as text of another language ----

const char *ct_c_name(ct_arena *arena, const char *name);
const char *ct_prefix_for(ct_arena *arena, const char *library);
const char *ct_c_string(ct_arena *arena, const char *text);  // with its quotes
const char *ct_comment_text(ct_arena *arena, const char *text);
const char *ct_file_name(ct_arena *arena, const char *name);

#endif
