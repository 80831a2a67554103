// source.h: what an importer is given. src/driver/build_input.c has the table of importers.
#ifndef CT_FRONT_SOURCE_H
#define CT_FRONT_SOURCE_H

#include "base/npy.h"
#include "ir/entry.h"

// A value from the command line.
typedef struct {
  const char *name;  // null if it goes by its position
  const char *text;  // numbers with commas between, or the path of
  ct_dense array;    // this, if it has data
} ct_given;
typedef CT_VEC(ct_given) ct_given_vec;

typedef struct {
  const char *path;
  const char *entry;  // the function that the user named, or null
  const void *bytes;  // the file, mapped for as long as the module lives
  size_t length;
  // The values of --input, under `cotan run` and `cotan check`. Then the entry is only ever called
  // with these, so an importer may build in their sizes, and the values of their integers. The
  // inputs remain as ports all the same.
  ct_given_vec given;
} ct_source;

typedef ct_status ct_importer_function(ct_module *module, const ct_source *source, ct_entry *out);

// Pairs values with the `count` inputs that are not weights. One without a name goes to the first
// input that has none yet. Gives a value or null for each input, or null after an error.
const ct_given **ct_match_given(ct_diag *diag, ct_given_vec given, const char *const *names,
                                size_t count, const char *what);

// A file as it is, whatever its type, or numbers as a list of `element`s. One number has rank 0.
// False if the text is not numbers of that type.
bool ct_given_dense(ct_arena *arena, const ct_given *given, const ct_type *element,
                    bool is_unsigned, ct_dense *out);

#endif
