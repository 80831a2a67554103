// aliases.c: in-place operators on tensors that are values.
//
// A write to a view makes a new value for each tensor from there up to the owner of the memory. The
// other views are then out of date, and each runs its operator again when it is next read. No view
// needs an inverse: run on the positions of its parent's elements, it tells where its own lie.
#include "front/torch/node.h"

ct_variable *ct_pt2_new_tensor(ct_nn *n, ct_tensor *tensor, const json_t *meta, bool varies) {
  ct_variable *v = CT_NEW(n->arena, ct_variable);
  *v = (ct_variable){.tensor = tensor, .meta = meta, .root = v};
  v->varies = varies && ct_nn_is_float(tensor->dtype);
  return v;
}

ct_variable *ct_pt2_new_scalar(ct_nn *n, ct_value *scalar) {
  ct_variable *v = CT_NEW(n->arena, ct_variable);
  *v = (ct_variable){.scalar = scalar, .root = v};
  return v;
}

typedef enum { NO, YES, PERHAPS } answer;

static bool example_at(const json_t *meta, const char *list, size_t axis, int64_t *value) {
  return ct_example_value(json_array_get(ct_get(meta, list), axis), value);
}

static answer has_same_layout(const json_t *from, const json_t *to) {
  if (!json_equal(ct_get(from, "device"), ct_get(to, "device"))) return NO;
  if (json_equal(ct_get(from, "strides"), ct_get(to, "strides"))) return YES;
  for (size_t axis = 0; axis < json_array_size(ct_get(from, "sizes")); axis++) {
    int64_t size, before, after;
    if (example_at(from, "sizes", axis, &size) && size == 1) continue;
    if (!example_at(from, "strides", axis, &before) || !example_at(to, "strides", axis, &after))
      return PERHAPS;
    if (before != after) return NO;
  }
  return YES;
}

// Whether some last axes have `count` elements together.
static answer ends_in(const json_t *meta, uint64_t count) {
  uint64_t product = 1;
  for (size_t axis = json_array_size(ct_get(meta, "sizes")); axis-- > 0 && product < count;) {
    int64_t size;
    if (!example_at(meta, "sizes", axis, &size)) return PERHAPS;
    product *= (uint64_t)size;
  }
  return product == count ? YES : NO;
}

// A reshape is a view unless one of its axes spans a place where the strides do not line up.
static answer can_view(const json_t *from, const json_t *to) {
  uint64_t count = 1, expected = 0;
  for (size_t axis = json_array_size(ct_get(from, "sizes")); axis-- > 0;) {
    int64_t size, stride;
    bool is_sized = example_at(from, "sizes", axis, &size);
    if (is_sized && size == 1) continue;
    if (!example_at(from, "strides", axis, &stride) || (!is_sized && axis)) return PERHAPS;
    if (count > 1 && (uint64_t)stride != expected && ends_in(to, count) != YES)
      return ends_in(to, count);
    count *= (uint64_t)size;
    expected = (uint64_t)stride * (uint64_t)size;
  }
  return YES;
}

ct_variable *ct_pt2_new_result(const ct_node *node, ct_variable *first, size_t position,
                               const json_t *meta) {
  ct_tensor *tensor = node->results.items[position];
  ct_variable *v = ct_pt2_new_tensor(node->importer->n, tensor, meta, node->varies);
  answer shares = first && node->sharing != CT_SHARES_NOTHING ? YES : NO;
  if (shares && node->sharing == CT_MAY_RESHAPE) shares = can_view(first->meta, meta);
  if (shares && node->sharing == CT_MAY_KEEP)
    shares = tensor == node->x ? has_same_layout(first->meta, meta) : NO;
  if (shares == PERHAPS) v->is_doubtful = first->root->is_doubtful = true;
  if (shares != YES) return v;
  if (node->sharing == CT_MAY_KEEP) return first;
  v->root = first->root;
  v->version = first->version;
  v->parent = first;
  v->maker = node;
  v->position = position;
  v->is_cut = node->sharing == CT_DETACHES || node->importer->stops_gradients;
  v->varies &= !v->is_cut;
  return v;
}

// A write that autograd does not see leaves a tensor the derivative that it had.
static ct_tensor *unseen(ct_nn *n, const ct_variable *v, ct_tensor *next) {
  if (!v->varies) return detached(n, next);
  ct_nn_kernel k = ct_nn_open(n, &v->tensor->shape);
  ct_value *now = ct_nn_read(&k, next, k.index), *before = ct_nn_read(&k, v->tensor, k.index);
  return ct_nn_close(&k, next->dtype, ct_binary(&k.b, CT_OP_SURROGATE, now, before));
}

ct_tensor *ct_pt2_current(ct_nn *n, ct_variable *v) {
  if (v->version == v->root->version) return v->tensor;
  ct_tensor *next = ct_pt2_replay(v->maker, ct_pt2_current(n, v->parent), v->position);
  next = ct_nn_reshape(n, next, &v->tensor->shape);
  v->tensor = v->is_cut ? unseen(n, v, next) : next;
  v->varies = v->is_cut ? v->varies : v->parent->varies;
  v->version = v->root->version;
  return v->tensor;
}

// The parent's elements, with those of the view in their places.
static ct_tensor *put_back(ct_nn *n, const ct_variable *view) {
  ct_tensor *whole = view->parent->tensor, *part = view->tensor, *flat = flattened(n, whole);
  ct_sharing sharing = view->maker->sharing;
  if (sharing != CT_VIEWS && sharing != CT_REPEATS) return ct_nn_reshape(n, part, &whole->shape);
  ct_nn_require(
      n, sharing == CT_VIEWS,
      "it writes to a view whose elements may overlap, which is not supported; clone that");
  ct_tensor *places = ct_pt2_replay(view->maker, ct_nn_positions(n, &whole->shape), view->position);
  places = ct_nn_reshape(n, places, &part->shape);
  ct_nn_kernel k = ct_nn_open(n, &part->shape);
  ct_value *place = ct_nn_read(&k, places, k.index), *value = ct_nn_read(&k, part, k.index);
  return ct_nn_reshape(n, ct_nn_close_into(&k, flat, CT_SET, NULL, value, &place), &whole->shape);
}

void ct_pt2_assign(ct_importer *importer, ct_variable *v, ct_tensor *tensor, bool varies) {
  ct_nn *n = importer->n;
  ct_nn_require(n, v && v->tensor, "it needs a tensor to write to");
  ct_nn_require(n, !v->root->is_doubtful,
                "it writes to a tensor that may share its memory, depending on data or through "
                "conj or view_as_real; clone that first");
  ct_tensor *old = ct_pt2_current(n, v);
  tensor = ct_nn_expand(n, ct_nn_cast(n, tensor, old->dtype), &old->shape);
  size_t version = v->root->version + 1;
  for (bool is_seen = !importer->stops_gradients; v; v = v->parent) {
    v->tensor = is_seen ? tensor : unseen(n, v, tensor);
    v->varies |= is_seen && varies && ct_nn_is_float(tensor->dtype);
    v->version = version;
    is_seen &= !v->is_cut;
    if (v->parent) tensor = put_back(n, v);
  }
}
