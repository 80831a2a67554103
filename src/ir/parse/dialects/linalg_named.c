// linalg_named.c: the named structured ops, whose maps and bodies follow from their names.
//
// A contraction or a window is a line like one of einsum: a letter for each loop, the operands with
// commas between and the output last. A capital is the axis of an input that a window slides along:
// its own loop times the stride, plus the loop of the window times the dilation. The windows of D,
// H and W have the loops x, y and z.
#include <ctype.h>
#include <string.h>

#include "ir/parse/dialects/structured.h"
#include "ir/words.h"

// clang-format off
#define CONTRACTIONS(X)                                                                        \
  X("dot", "k,k,")                           X("matvec", "mk,k,m")                             \
  X("vecmat", "k,kn,n")                      X("matmul", "mk,kn,mn")                           \
  X("batch_matvec", "bmk,bk,bm")             X("batch_vecmat", "bk,bkn,bn")                    \
  X("batch_matmul", "bmk,bkn,bmn")           X("batch_reduce_matmul", "bmk,bkn,mn")            \
  X("mmt4d", "mkac,nkec,mnae")               X("batch_mmt4d", "bmkac,bnkec,bmnae")             \
  X("matmul_transpose_a", "km,kn,mn")        X("matmul_transpose_b", "mk,nk,mn")               \
  X("batch_matmul_transpose_a", "bkm,bkn,bmn") X("batch_matmul_transpose_b", "bmk,bnk,bmn")    \
  X("quantized_matmul", "mk,kn,,,mn")        X("quantized_batch_matmul", "bmk,bkn,,,bmn")      \
  X("conv_1d", "W,z,w")                      X("conv_2d", "HW,yz,hw")                          \
  X("conv_3d", "DHW,xyz,dhw")                                                                  \
  X("conv_1d_nwc_wcf", "nWc,zcf,nwf")        X("conv_1d_ncw_fcw", "ncW,fcz,nfw")               \
  X("conv_2d_nhwc_hwcf", "nHWc,yzcf,nhwf")   X("conv_2d_nhwc_hwcf_q", "nHWc,yzcf,,,nhwf")      \
  X("conv_2d_nhwc_fhwc", "nHWc,fyzc,nhwf")   X("conv_2d_nhwc_fhwc_q", "nHWc,fyzc,,,nhwf")      \
  X("conv_2d_nchw_fchw", "ncHW,fcyz,nfhw")   X("conv_2d_nchw_fchw_q", "ncHW,fcyz,,,nfhw")      \
  X("conv_2d_ngchw_fgchw", "ngcHW,fgcyz,ngfhw")                                                \
  X("conv_2d_ngchw_gfchw", "ngcHW,gfcyz,ngfhw") X("conv_2d_ngchw_gfchw_q", "ngcHW,gfcyz,,,ngfhw") \
  X("conv_2d_nhwgc_gfhwc", "nHWgc,gfyzc,nhwgf") X("conv_2d_nhwgc_gfhwc_q", "nHWgc,gfyzc,,,nhwgf") \
  X("conv_3d_ndhwc_dhwcf", "nDHWc,xyzcf,ndhwf") X("conv_3d_ndhwc_dhwcf_q", "nDHWc,xyzcf,,,ndhwf") \
  X("conv_3d_ncdhw_fcdhw", "ncDHW,fcxyz,nfdhw")                                                \
  X("depthwise_conv_1d_nwc_wc", "nWc,zc,nwc")   X("depthwise_conv_1d_ncw_cw", "ncW,cz,ncw")    \
  X("depthwise_conv_1d_nwc_wcm", "nWc,zcm,nwcm")                                               \
  X("depthwise_conv_2d_nhwc_hwc", "nHWc,yzc,nhwc")                                             \
  X("depthwise_conv_2d_nhwc_hwc_q", "nHWc,yzc,,,nhwc")                                         \
  X("depthwise_conv_2d_nchw_chw", "ncHW,cyz,nchw")                                             \
  X("depthwise_conv_2d_nhwc_hwcm", "nHWc,yzcm,nhwcm")                                          \
  X("depthwise_conv_2d_nhwc_hwcm_q", "nHWc,yzcm,,,nhwcm")                                      \
  X("depthwise_conv_3d_ndhwc_dhwc", "nDHWc,xyzc,ndhwc")                                        \
  X("depthwise_conv_3d_ncdhw_cdhw", "ncDHW,cxyz,ncdhw")                                        \
  X("depthwise_conv_3d_ndhwc_dhwcm", "nDHWc,xyzcm,ndhwcm")

#define POOLS(X, kind)                                                                         \
  X("pooling_nwc_" kind, "nWc,z,nwc")        X("pooling_nhwc_" kind, "nHWc,yz,nhwc")           \
  X("pooling_ncw_" kind, "ncW,z,ncw")        X("pooling_nchw_" kind, "ncHW,yz,nchw")           \
  X("pooling_ndhwc_" kind, "nDHWc,xyz,ndhwc")
#define POOLINGS(X) \
  POOLS(X, "sum") POOLS(X, "max") POOLS(X, "min") POOLS(X, "max_unsigned") POOLS(X, "min_unsigned")

// Each has a name of its own, and is a kind of linalg.elementwise.
#define FUNCTIONS(X) /* name, operands, op on floats, op on integers */                        \
  X("exp", 1, EXP, EXP)       X("log", 1, LOG, LOG)         X("abs", 1, ABSF, ABSF)            \
  X("ceil", 1, CEIL, CEIL)    X("floor", 1, FLOOR, FLOOR)   X("negf", 1, NEGF, NEGF)           \
  X("round", 1, ROUND, ROUND) X("sqrt", 1, SQRT, SQRT)      X("tanh", 1, TANH, TANH)           \
  X("erf", 1, ERF, ERF)       X("reciprocal", 1, DIVF, DIVF) X("rsqrt", 1, COUNT, COUNT)       \
  X("square", 1, MULF, MULF)  X("add", 2, ADDF, ADDI)       X("sub", 2, SUBF, SUBI)            \
  X("mul", 2, MULF, MULI)     X("div", 2, DIVF, DIVSI)      X("div_unsigned", 2, DIVUI, DIVUI) \
  X("max", 2, MAXIMUMF, MAXSI)          X("min", 2, MINIMUMF, MINSI)                           \
  X("max_signed", 2, MAXIMUMF, MAXSI)   X("min_signed", 2, MINIMUMF, MINSI)                    \
  X("max_unsigned", 2, MAXIMUMF, MAXUI) X("min_unsigned", 2, MINIMUMF, MINUI)                  \
  X("powf", 2, POWF, POWF)    X("select", 3, SELECT, SELECT)
// clang-format on

#define AS_LINE(name, line) {name, line},
static const struct {
  const char *name, *line;
} lines[] = {CONTRACTIONS(AS_LINE) POOLINGS(AS_LINE)};

#define AS_FUNCTION(name, arity, on_floats, on_ints) {arity, CT_OP_##on_floats, CT_OP_##on_ints},
static const struct {
  size_t arity;
  ct_opcode on_floats, on_ints;
} functions[] = {FUNCTIONS(AS_FUNCTION)};
#define AS_WORD(name, ...) name,
static const char *const function_words[] = {FUNCTIONS(AS_WORD) NULL};

static void read_named(ct_reader *r, ct_text_op *op) {
  ct_read_format(r, op, "(? kind = $kind ?) (? indexing_maps = $indexing_maps ?)");
  ct_read_ins_and_outs(r, op);
  ct_read_format(r, op, "{} (? -> R* ?)");
}

static const char *last_name(const ct_import *it) { return it->text->name + strlen("linalg."); }

// The loops of the output come first, and then the others as the second operand has them.
static const char *loop_letters(const ct_import *it, const char *line) {
  char *letters = CT_NEW_ARRAY(it->arena, char, strlen(line) + 1), *end = letters;
  const char *starts[] = {strrchr(line, ',') + 1, strchr(line, ',') + 1};
  for (size_t i = 0; i < CT_COUNT(starts); i++)
    for (const char *c = starts[i]; *c; c++)
      if (*c != ',' && !strchr(letters, *c)) *end++ = *c;
  return letters;
}

static int64_t window_factor(const ct_import *it, const char *key, size_t axis, size_t count) {
  int64_t factor = ct_optional(it, key) ? ct_required_numbers(it, key, count).items[axis] : 1;
  if (factor < 1) ct_reject(it, "needs positive %s", key);
  return factor;
}

static void add_window(ct_import *it, ct_affine_map *map, const char *loops, char capital) {
  static const char capitals[] = "DHW";
  size_t position = (size_t)(strchr(capitals, capital) - capitals);
  size_t count = strchr(loops, 'x') ? 3 : strchr(loops, 'y') ? 2 : 1;
  ct_affine_expr expr = {0};
  for (int i = 0; i < 2; i++) {
    ct_add_affine_step(it->r, &expr, CT_AFFINE_INPUT,
                       strchr(loops, (i ? "xyz" : "dhw")[position]) - loops);
    ct_add_affine_step(it->r, &expr, CT_AFFINE_NUMBER,
                       window_factor(it, i ? "dilations" : "strides", position + count - 3, count));
    ct_add_affine_step(it->r, &expr, CT_AFFINE_MUL, 0);
  }
  ct_add_affine_step(it->r, &expr, CT_AFFINE_ADD, 0);
  CT_PUSH(it->arena, &map->results, expr);
}

static void add_maps(ct_import *it, ct_structured *s, const char *line) {
  const char *loops = loop_letters(it, line);
  for (const char *c = line;; c++) {
    ct_affine_map *map = CT_NEW(it->arena, ct_affine_map);
    map->inputs = strlen(loops);
    for (; *c && *c != ','; c++) {
      if (isupper((unsigned char)*c)) add_window(it, map, loops, *c);
      else ct_add_affine_result(it->r, map, CT_AFFINE_INPUT, strchr(loops, *c) - loops);
    }
    ct_add_map(it, s, map);
    if (!*c) break;
  }
}

static ct_structured open_by_name(ct_import *it) {
  ct_structured s = ct_take_structured(it, 1);
  for (size_t i = 0; i < CT_COUNT(lines); i++)
    if (!strcmp(lines[i].name, last_name(it))) add_maps(it, &s, lines[i].line);
  if (s.input_count != (s.maps.len ? s.maps.len - 1 : 2))
    ct_reject(it, "has the wrong number of inputs");
  ct_take_maps(it, &s);
  ct_open_structured(it, &s);
  return s;
}

// Input `i` as the type of the output's elements.
static ct_value *converted(ct_import *it, ct_structured *s, size_t i) {
  static const char *const casts[] = {"cast_signed", "cast_unsigned", NULL};
  const ct_attribute *cast = ct_optional(it, "cast");
  bool is_signed = cast ? !ct_word_in(it->r, cast, casts) : !strstr(it->text->name, "_unsigned");
  ct_value *x = s->elements[i];
  const ct_type *from = x->type, *to = s->elements[s->input_count]->type;
  if (from == to) return x;
  if (from == &ct_ptr || to == &ct_ptr || (from->kind == to->kind && from->bits == to->bits))
    ct_reject(it, "cannot turn %s into %s", from->text, to->text);
  if (from->kind == to->kind) return ct_resize(&s->b, x, to, is_signed);
  if (from->kind == CT_INT) return ct_cast(&s->b, is_signed ? CT_OP_SITOFP : CT_OP_UITOFP, x, to);
  return ct_cast(&s->b, is_signed ? CT_OP_FPTOSI : CT_OP_FPTOUI, x, to);
}

// Booleans add as `or`.
static ct_value *apply_function(ct_import *it, ct_builder *b, int function, ct_value *const *x) {
  const ct_type *type = x[functions[function].arity - 1]->type;
  ct_opcode code =
      type->kind == CT_FLOAT ? functions[function].on_floats : functions[function].on_ints;
  if (code == CT_OP_ADDI && type == &ct_i1) code = CT_OP_ORI;
  if (code == CT_OP_SELECT && (x[0]->type != &ct_i1 || x[1]->type != type))
    ct_reject(it, "needs a condition of i1, and two inputs of one type");
  if (code == CT_OP_SELECT) return ct_select(b, x[0], x[1], x[2]);
  if (functions[function].arity == 2) return ct_apply(it, b, code, x[0], x[1]);
  if (code == CT_OP_MULF) return ct_apply(it, b, code, x[0], x[0]);
  if (code != CT_OP_DIVF && code != CT_OP_COUNT) return ct_apply(it, b, code, x[0], NULL);
  if (type->kind != CT_FLOAT) ct_reject(it, "needs floats");
  ct_value *divisor = code == CT_OP_DIVF ? x[0] : ct_unary(b, CT_OP_SQRT, x[0]);
  return ct_binary(b, CT_OP_DIVF, ct_constf(b, type, 1), divisor);
}

static ct_value *apply_named(ct_import *it, ct_structured *s, const char *name, ct_value *x,
                             ct_value *y) {
  return apply_function(it, &s->b, ct_find_word(function_words, name), (ct_value *[]){x, y, NULL});
}

// The generic syntax spells the body out, and MLIR goes by that.
static bool has_region(const ct_import *it) { return it->text->regions.len == 1; }

static void finish(ct_import *it, ct_structured *s, ct_value *value) {
  ct_close_structured(
      it, s, value ? (ct_value_vec){&value, 1, 0} : ct_inline_body(it, s, s->operands.len));
}

static ct_value *add_product(ct_import *it, ct_structured *s) {
  ct_value *factors[2];
  for (size_t i = 0; i < 2; i++) {
    factors[i] = converted(it, s, i);
    if (s->input_count == 4)
      factors[i] = apply_named(it, s, "sub", factors[i], converted(it, s, 2 + i));
  }
  ct_value *product = apply_named(it, s, "mul", factors[0], factors[1]);
  return apply_named(it, s, "add", s->elements[s->input_count], product);
}

static void lower_contraction(ct_import *it) {
  ct_structured s = open_by_name(it);
  finish(it, &s, has_region(it) ? NULL : add_product(it, &s));
}

static void lower_pooling(ct_import *it) {
  ct_structured s = open_by_name(it);
  const char *kind = strchr(last_name(it) + strlen("pooling_"), '_') + 1;
  s.first_wins = strcmp(kind, "sum") != 0;
  finish(it, &s,
         apply_named(it, &s, s.first_wins ? kind : "add", s.elements[2], converted(it, &s, 0)));
}

static ct_structured open_elementwise(ct_import *it, size_t arity) {
  ct_structured s = ct_take_structured(it, 1);
  if (s.input_count != arity) ct_reject(it, "needs %zu inputs", arity);
  ct_affine_map *same = ct_identity_map(it->r, s.operands.items[arity].type->rank);
  ct_affine_map *none = CT_NEW(it->arena, ct_affine_map);
  none->inputs = same->inputs;
  CT_EACH(i, s.operands) ct_add_map(it, &s, s.operands.items[i].type->rank ? same : none);
  ct_take_maps(it, &s);
  ct_open_structured(it, &s);
  return s;
}

static void lower_copy(ct_import *it) {
  ct_structured s = open_elementwise(it, 1);
  finish(it, &s, has_region(it) ? NULL : converted(it, &s, 0));
}

static void lower_function(ct_import *it) {
  int function = ct_find_word(function_words, last_name(it));
  if (function < 0)
    function = ct_word_in(it->r, ct_required(it, "kind", CT_ATTRIBUTE_LIST), function_words);
  ct_structured s = open_elementwise(it, functions[function].arity);
  finish(it, &s, has_region(it) ? NULL : apply_function(it, &s.b, function, s.elements));
}

#define NAMED(name, lower) {"linalg." name, lower, .read = read_named, .regions = CT_ANY_REGIONS},
#define AS_CONTRACTION(name, ...) NAMED(name, lower_contraction)
#define AS_POOLING(name, ...) NAMED(name, lower_pooling)
#define AS_FUNCTION_OP(name, ...) NAMED(name, lower_function)

// clang-format off
const ct_spelling ct_linalg_named_ops[] = {
    CONTRACTIONS(AS_CONTRACTION)
    POOLINGS(AS_POOLING)
    FUNCTIONS(AS_FUNCTION_OP)
    NAMED("contract", lower_contraction)
    NAMED("elementwise", lower_function)
    NAMED("fill", lower_copy)
    NAMED("copy", lower_copy)
    {0},
};
// clang-format on
