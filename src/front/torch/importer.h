// importer.h: what the parts of the .pt2 importer share. All of it runs under ct_nn_try.
//
// The file tells the dtype, sizes and strides of every value. The dtype settles type promotion, the
// sizes are checked against those that we compute, and the strides tell what shares memory.
#ifndef CT_FRONT_TORCH_IMPORTER_H
#define CT_FRONT_TORCH_IMPORTER_H

#include <jansson.h>
#include <string.h>

#include "base/text.h"
#include "front/nn/operators.h"
#include "ir/entry.h"

// archive.c

typedef struct ct_archive ct_archive;

// `*archive` needs closing also after a refusal.
void ct_open_archive(ct_nn *n, const void *bytes, size_t size, ct_archive **archive);
void ct_close_archive(ct_archive *archive);
const json_t *ct_archived_program(const ct_archive *archive);

typedef struct {
  const json_t *meta;
  const char *file;
  ct_dtype dtype;
  ct_shape shape;
} ct_stored;

ct_stored ct_find_stored(ct_nn *n, const ct_archive *archive, const char *name);
const void *ct_dense_elements(ct_nn *n, ct_archive *archive, const ct_stored *stored);

// fields.c: reading JSON that may be anything.

static inline const json_t *ct_get(const json_t *object, const char *key) {
  return json_object_get(object, key);
}
const json_t *ct_pt2_need(ct_nn *n, const json_t *object, const char *key, json_type type);
const char *ct_pt2_need_text(ct_nn *n, const json_t *object, const char *key);
// A union is an object with one key. Gives that, and what it holds.
const char *ct_pt2_tag(ct_nn *n, const json_t *object, const json_t **held);
ct_dtype ct_pt2_dtype_of(ct_nn *n, const json_t *meta);
// A size or a stride as it was in the example; false if that depended on data.
bool ct_example_value(const json_t *size, int64_t *value);
const ct_loc *ct_pt2_source_of(ct_nn *n, const json_t *node);  // null if the node does not tell
// listing.c: adds the node to a journal, if there is one, and makes it the builder's place.
void ct_pt2_list_node(ct_nn *n, const json_t *node, const char *target);

// parts.c

void ct_pt2_split_complex(ct_arena *arena, json_t *program);
void ct_pt2_as_pairs(json_t *meta);  // a complex tensor becomes a real one, with a last axis of 2

// The state of an import.

typedef struct ct_node ct_node;

// What a name of the graph stands for: a tensor as it is now, or a scalar.
typedef struct ct_variable {
  ct_tensor *tensor;
  ct_value *scalar;  // i1, i64 or f64
  const json_t *meta;
  bool varies;  // it may have a derivative

  struct ct_variable *root;  // the owner of its memory
  size_t version;            // how many writes to that memory `tensor` has seen
  bool is_doubtful;          // of a root: it is not known what shares its memory

  struct ct_variable *parent;  // a view is
  const ct_node *maker;        // what this node gives
  size_t position;             // in this position
  bool is_cut;                 // no derivative passes between the two
} ct_variable;

typedef struct {
  const char *name;
  ct_value *value;
} ct_bound_symbol;

typedef struct {
  ct_nn *n;
  ct_entry *entry;
  const json_t *ranges;
  const ct_loc *loc;  // the file
  ct_map operators;   // by the hash of a name
  CT_VEC(ct_bound_symbol) symbols;
  bool stops_gradients;  // in a no_grad block
  unsigned depth;
  ct_value *seed;  // the parameter that random numbers come from, once one is drawn
  size_t seed_position;
} ct_importer;

typedef struct {
  ct_importer *importer;
  const json_t *graph;
  ct_map variables;  // by the hash of a name
} ct_scope;

// expressions.c: symbolic sizes, which are sympy's `srepr`.

// Of a SymInt, SymFloat or SymBool. Null if it has a symbol without a value, or an unknown
// function.
ct_value *ct_pt2_evaluate(ct_importer *importer, const json_t *symbolic);
// Gives the symbol's name if `symbolic` is scale * symbol + offset, and else null.
const char *ct_pt2_affine_form(ct_nn *n, const json_t *symbolic, int64_t *scale, int64_t *offset);
ct_value *ct_pt2_symbol_value(const ct_importer *importer, const char *name);  // or null
ct_nn_range ct_pt2_symbol_range(const ct_importer *importer, const char *name);
// Checks `value` against what the file says of it, and gives the form that the file has. A new
// symbol gets that value.
ct_value *ct_pt2_identify(ct_importer *importer, const json_t *symbolic, ct_value *value);

// graph.c

typedef CT_VEC(ct_variable *) ct_variable_vec;

void ct_pt2_refuse_unsupported(ct_importer *importer, const json_t *graph);
// Gives its outputs. Arguments and outputs that are neither tensors nor numbers are null.
ct_variable_vec ct_pt2_run_graph(ct_importer *importer, const json_t *graph,
                                 ct_variable_vec arguments);
ct_variable *ct_pt2_named(const ct_scope *scope, const char *name);
ct_shape ct_declared_shape(ct_importer *importer, const json_t *meta);
// `x` with the sizes that the file gives, which are checked.
ct_tensor *ct_pt2_conform(ct_importer *importer, ct_tensor *x, const json_t *meta);
// Runs a node again, on another first argument.
ct_tensor *ct_pt2_replay(const ct_node *node, ct_tensor *x, size_t position);

// aliases.c: views and in-place operators.

ct_variable *ct_pt2_new_tensor(ct_nn *n, ct_tensor *tensor, const json_t *meta, bool varies);
ct_variable *ct_pt2_new_scalar(ct_nn *n, ct_value *scalar);
// A result of `node`, which may be a view of `first`, or that variable itself.
ct_variable *ct_pt2_new_result(const ct_node *node, ct_variable *first, size_t position,
                               const json_t *meta);
ct_tensor *ct_pt2_current(ct_nn *n, ct_variable *v);
void ct_pt2_assign(ct_importer *importer, ct_variable *v, ct_tensor *tensor, bool varies);

// signature.c

ct_value *ct_pt2_seed(ct_importer *importer);

#endif
