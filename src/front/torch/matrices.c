// matrices.c: inverses, linear systems, determinants and Cholesky's factor. An operator whose name
// ends in `_ex` reports a fault as its last result, and the others fail the call.
#include <math.h>

#include "front/torch/node.h"

static const char singular[] = "a matrix is singular";

static ct_tensor *matrix(ct_nn *n, ct_node *c, const char *name) {
  ct_tensor *x = ct_arg_as(c, name, c->dtype);
  ct_nn_require(n, rank_of(x) >= 2, "its argument '%s' is no matrix", ct_shown(n->arena, name));
  return x;
}
static ct_tensor *first_matrix(ct_nn *n, ct_node *c) {
  return matrix(n, c, ct_argument_name(c, 0));
}

static ct_tensor *turned_if(ct_nn *n, bool turns, ct_tensor *x) {
  return turns ? ct_nn_transpose(n, x, rank_of(x) - 2, rank_of(x) - 1) : x;
}

static void require_no_faults(ct_nn *n, ct_tensor *faults, const char *text) {
  ct_nn_check_all(n, ct_nn_with(n, CT_NN_EQ, faults, 0), text);
}

static void report(ct_nn *n, ct_node *c, ct_tensor *faults, const char *text) {
  if (c->result_count == 1 || ct_arg_flag(c, "check_errors", false))
    require_no_faults(n, faults, text);
  while (c->results.len + 1 < c->result_count) ct_also(c, NULL);
  ct_also(c, faults);
}

static ct_tensor *tensor_at(ct_nn *n, ct_node *c, size_t position) {
  ct_variable *v = ct_pt2_variable_of(c->scope, ct_positional(c, position));
  ct_nn_require(n, v && v->tensor, "it needs a tensor as its argument %zu", position);
  return ct_pt2_read(c, v);
}

// The variant is the position of the faults. A token that comes before them is passed on.
static ct_tensor *check_errors(ct_nn *n, ct_node *c) {
  require_no_faults(n, tensor_at(n, c, (size_t)c->variant),
                    "a matrix is singular, or not positive definite");
  return c->variant ? tensor_at(n, c, 0) : NULL;
}

static ct_tensor *inverse(ct_nn *n, ct_node *c) {
  ct_tensor *faults, *x = ct_nn_solve(n, first_matrix(n, c), NULL, &faults);
  report(n, c, faults, singular);
  return x;
}

// Solves a x = b, or x a = b.
static ct_tensor *solved(ct_nn *n, ct_node *c, ct_tensor *a, ct_tensor *b, ct_tensor **faults) {
  bool turns = !ct_arg_flag(c, "left", true);
  a = turned_if(n, turns, a);
  return turned_if(n, turns, ct_nn_solve(n, a, turned_if(n, turns, b), faults));
}

// Sides with the shape of a column of each matrix are vectors, and so is their result.
static ct_tensor *solve(ct_nn *n, ct_node *c) {
  ct_tensor *a = matrix(n, c, "A"), *b = ct_arg_as(c, "B", c->dtype), *faults;
  bool are_vectors = rank_of(b) == 1 || ct_result_shape(c).rank < rank_of(a);
  b = are_vectors ? ct_nn_unsqueeze(n, b, 1U << rank_of(b)) : matrix(n, c, "B");
  ct_tensor *x = solved(n, c, a, b, &faults);
  report(n, c, faults, singular);
  return are_vectors ? ct_nn_squeeze(n, x, 1U << (rank_of(x) - 1)) : x;
}

static ct_tensor *solve_triangular(ct_nn *n, ct_node *c) {
  ct_tensor *a = first_matrix(n, c), *faults;
  bool is_upper = ct_arg_flag(c, "upper", false), is_unit = ct_arg_flag(c, "unitriangular", false);
  if (is_unit) {
    ct_tensor *places = ct_nn_iota(n, size_of(n, a, -1));
    a = unless(n, ct_nn_binary(n, CT_NN_EQ, ct_nn_unsqueeze(n, places, 2), places), 1, a);
  }
  a = ct_nn_triangle(n, a, is_upper, ct_nn_int(n, 0));
  return solved(n, c, a, matrix(n, c, "B"), &faults);
}

static ct_tensor *cholesky(ct_nn *n, ct_node *c) {
  bool is_upper = ct_arg_flag(c, "upper", false);
  ct_tensor *faults, *l = ct_nn_cholesky(n, turned_if(n, is_upper, first_matrix(n, c)), &faults);
  report(n, c, faults, "a matrix is not positive definite");
  return turned_if(n, is_upper, l);
}

static ct_tensor *solve_by_factor(ct_nn *n, ct_node *c) {
  ct_tensor *b = c->variant ? first_matrix(n, c) : NULL, *faults;
  ct_tensor *given = matrix(n, c, ct_argument_name(c, (size_t)c->variant));
  given = turned_if(n, ct_arg_flag(c, "upper", false), ct_nn_cast(n, given, CT_F64));
  ct_tensor *l = ct_nn_triangle(n, given, false, ct_nn_int(n, 0));
  return ct_nn_solve(n, ct_nn_matmul(n, l, turned_if(n, true, l)), b, &faults);
}

static ct_tensor *determinant(ct_nn *n, ct_node *c) {
  return ct_nn_determinant(n, first_matrix(n, c));
}

static ct_tensor *log_determinant(ct_nn *n, ct_node *c) {
  ct_tensor *sign, *size = ct_nn_log_determinant(n, first_matrix(n, c), &sign);
  if (c->variant) return unless(n, ct_nn_with(n, CT_NN_LT, sign, 0), NAN, size);
  ct_also(c, size);
  return sign;
}

// clang-format off
const ct_operator ct_matrix_operators[] = {
  {"linalg_inv inverse linalg_inv_ex", inverse},
  {"linalg_solve linalg_solve_ex _linalg_solve_ex", solve},
  {"linalg_solve_triangular", solve_triangular},
  {"linalg_cholesky cholesky linalg_cholesky_ex", cholesky},
  {"cholesky_inverse", solve_by_factor},              {"cholesky_solve", solve_by_factor, true},
  {"linalg_det det _linalg_det", determinant},        {"logdet", log_determinant, true},
  {"linalg_slogdet slogdet _linalg_slogdet", log_determinant},
  {"_linalg_check_errors", check_errors},
  {"with_effects.aten._linalg_check_errors.default", check_errors, 2},
  {0},
};
// clang-format on
