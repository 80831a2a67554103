// importer.h: what the parts of the ONNX importer share. All of it runs under ct_nn_try.
//
// The graph is read once, node by node, and each operator becomes its decomposition. The shapes
// that the file declares for inner values are not used: they follow from the inputs.
#ifndef CT_FRONT_ONNX_IMPORTER_H
#define CT_FRONT_ONNX_IMPORTER_H

#include <onnx.pb-c.h>

#include "base/text.h"
#include "front/nn/operators.h"
#include "front/source.h"

// What a name stands for. The length of a sequence is known when the model is compiled.
typedef struct {
  ct_tensor *tensor;
  bool is_sequence;
  CT_VEC(ct_tensor *) items;
} ct_onnx_value;

typedef struct ct_onnx_scope {
  const struct ct_onnx_scope *outer;
  const struct ct_onnx_node *call;  // of the function that this is in, or null
  const Onnx__FunctionProto *function;
  ct_map names;
  int64_t opset;
} ct_onnx_scope;

typedef struct {
  ct_nn *n;
  const ct_source *source;
  const Onnx__ModelProto *model;
  ct_entry entry;
  CT_VEC(ct_tensor *) known;  // by input: null, or a constant with its elements
  ct_map operators, functions;
  ct_value *seed;  // of random numbers, once one is drawn
  size_t node_count;
  unsigned depth;
} ct_onnx_importer;

typedef struct ct_onnx_node {
  ct_nn *n;
  ct_onnx_importer *importer;
  const ct_onnx_scope *scope;
  const Onnx__NodeProto *proto;
  int64_t opset;
  int variant;  // from the operator's row
  size_t input_count, output_count;
  ct_onnx_value *inputs, *outputs;
  bool *is_read;  // by attribute
} ct_onnx_node;

// ---- file.c ----

// It lives in the module's arena.
void *ct_onnx_unpack(ct_nn *n, const ProtobufCMessageDescriptor *type, const void *bytes,
                     size_t length);
// A message in a field that is newer than the schema that cotan was built with; or null.
void *ct_onnx_unpack_unknown(ct_nn *n, const ProtobufCMessageDescriptor *type,
                             const ProtobufCMessageUnknownField *field, uint32_t tag);
ct_dtype ct_onnx_dtype(ct_nn *n, int64_t code);

typedef struct {
  ct_dtype dtype;
  ct_shape shape;
  size_t count;
  const void *data;  // dense and aligned
} ct_onnx_stored;

ct_onnx_stored ct_onnx_read_tensor(const ct_onnx_importer *im, const Onnx__TensorProto *proto);
ct_tensor *ct_onnx_constant(const ct_onnx_importer *im, const Onnx__TensorProto *proto);

// ---- graph.c ----

void *ct_onnx_find(const ct_map *map, const char *name);
void ct_onnx_enter(ct_arena *arena, ct_map *map, const char *name, void *item);
int64_t ct_onnx_opset(ct_nn *n, size_t count, Onnx__OperatorSetIdProto *const *imports,
                      int64_t otherwise);
void ct_onnx_check_operators(ct_onnx_importer *im);
void ct_onnx_bind(ct_nn *n, ct_onnx_scope *scope, const char *name, ct_onnx_value value);
// Reads the nodes, in a scope that has the inputs. Gives the outputs.
ct_tensor **ct_onnx_read_graph(ct_onnx_importer *im, ct_onnx_scope *scope,
                               const Onnx__GraphProto *graph);
ct_tensor **ct_onnx_read_subgraph(const ct_onnx_node *o, const Onnx__GraphProto *graph,
                                  size_t count, ct_tensor *const *inputs);

// ---- entry.c ----

// Makes constants of the weights and given inputs that `x` is computed from.
void ct_onnx_build_in(ct_onnx_importer *im, ct_tensor *x);
ct_value *ct_onnx_seed(ct_onnx_importer *im);
void ct_onnx_freeze(ct_onnx_importer *im, ct_tensor *x);  // if it is a weight, it is not trained

// ---- The operators ----

// A handler gives the first output. Each table ends in a row without a name.
typedef struct {
  const char *name;
  ct_tensor *(*handler)(ct_onnx_node *o);
  int variant;
} ct_onnx_operator;

extern const ct_onnx_operator ct_onnx_math[], ct_onnx_shapes[], ct_onnx_indexing[],
    ct_onnx_layers[], ct_onnx_control[], ct_onnx_recurrent[], ct_onnx_attention[],
    ct_onnx_quantized[], ct_onnx_sampling[], ct_onnx_signals[];
extern const ct_onnx_operator *const ct_onnx_tables[];  // all of these, and a null

#endif
