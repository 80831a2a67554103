// files.h: the text files of a library.
#ifndef CT_PACKAGE_FILES_H
#define CT_PACKAGE_FILES_H

#include "package/package.h"

// A parameter of a typed function, after the instance.
typedef struct {
  const char *type, *name;  // in C; the type ends in a star or a space
  const cotan_port *port;   // or null for
  const cotan_symbol *symbol;
} ct_c_parameter;

typedef struct {
  CT_VEC(ct_c_parameter) parameters;
  const char *kept;  // for each output, '1' if it has no parameter and stays in the instance
} ct_c_function;

// ---- header.c ----

ct_c_function ct_typed_function(const ct_package *p, size_t function);
void ct_write_template(FILE *out, const ct_package *p, const char *text);  // "@" is the prefix
// `shared_types` is the text of include/cotan/library.h.
void ct_write_header(FILE *out, const ct_package *p, const char *shared_types, bool embeds_weights);

// The parameters of the backward call are those of "grad" that are seeds or derivatives.
static inline bool ct_goes_backward(const cotan_port *port) {
  return port && (port->role == COTAN_SEED || port->role == COTAN_DERIVATIVE);
}

// ---- rule.c ----

bool ct_offers_rule(const ct_package *p);
void ct_write_rule(FILE *out, const ct_package *p);

// ---- wrapper.c ----

// The tables, the public functions, and with them the files of runtime/library. If `embedded` is
// not null, it names the file that ct_write_embedded made.
void ct_write_wrapper(FILE *out, const ct_package *p, const char *embedded);
void ct_write_embedded(FILE *out, const ct_package *p);

// ---- finders.c ----

typedef struct {
  const char *file;  // of the library
  bool is_static;
  const char *const *libraries;  // as flags: what a static one needs
  size_t library_count;
} ct_linking;

void ct_write_cmake(FILE *out, const ct_package *p, const ct_linking *linking);
void ct_write_pkg_config(FILE *out, const ct_package *p, const ct_linking *linking);

#endif
