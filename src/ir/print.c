// print.c: writes each op in the custom syntax of its form.
// What MLIR's op of that name could not say becomes a cotan op of the same last name, in generic
// syntax. An op with a fault is generic too, since that syntax assumes nothing about it.
#include "ir/print.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ir/signature.h"
#include "ir/words.h"

typedef struct {
  FILE *out;
  ct_arena *arena;
  ct_map names;     // of values and blocks
  ct_map reversed;  // the ops that another op reverses
  ct_map labels;    // the same, if they are printed, to their numbers
  unsigned values, blocks;
  int depth;
  bool is_standard;  // our own attributes are left out
} printer;

// An attribute dictionary that opens when it gets its first entry.
typedef struct {
  printer *p;
  const char *opening, *prefix;
  bool is_open;
} dictionary;

static void print_op(printer *p, const ct_op *op);

__attribute__((format(printf, 2, 3))) static void put(printer *p, const char *format, ...) {
  va_list args;
  va_start(args, format);
  (void)vfprintf(p->out, format, args);
  va_end(args);
}

static void new_line(printer *p) { put(p, "\n%*s", 2 * p->depth, ""); }

static void put_bytes(printer *p, const unsigned char *bytes, size_t count) {
  static const char digits[] = "0123456789ABCDEF";
  put(p, "\"");
  for (const unsigned char *c = bytes; c < bytes + count; c++) {
    bool is_plain = *c >= ' ' && *c <= '~' && *c != '"' && *c != '\\';
    (void)putc_unlocked(is_plain ? *c : '\\', p->out);
    if (is_plain) continue;
    (void)putc_unlocked(digits[*c >> 4], p->out);
    (void)putc_unlocked(digits[*c & 15], p->out);
  }
  put(p, "\"");
}

static void put_string(printer *p, const char *text) {
  put_bytes(p, (const unsigned char *)text, strlen(text));
}

void ct_print_name(FILE *out, const char *name) {
  printer *p = &(printer){.out = out};
  bool is_bare = isalpha((unsigned char)*name) || *name == '_';
  for (const char *c = name; *c; c++) is_bare &= isalnum((unsigned char)*c) || strchr("_$.", *c);
  put(p, "@%s", is_bare ? name : "");
  if (!is_bare) put_string(p, name);
}

static void put_symbol(printer *p, const ct_symbol *symbol) { ct_print_name(p->out, symbol->name); }

static const char *name_of(const printer *p, const void *thing, const char *otherwise) {
  const char *name = thing ? ct_map_get(&p->names, (uintptr_t)thing) : NULL;
  return name ? name : otherwise;
}

static const char *value_name(const printer *p, const ct_value *value) {
  return name_of(p, value, "%undefined");
}

static const char *type_name(const ct_value *value) {
  return value && value->type ? value->type->text : "none";
}

static char *fresh_name(printer *p) { return ct_format(p->arena, "%%%u", p->values++); }

static void name_values(printer *p, const ct_value_vec *values) {
  CT_EACH(i, *values) {
    if (values->items[i])
      ct_map_put(p->arena, &p->names, (uintptr_t)values->items[i], fresh_name(p));
  }
}

static void name_op(printer *p, const ct_op *op) {
  name_values(p, &op->results);
  CT_EACH_BLOCK(inner, op) name_values(p, &inner->args);
}

static void note_reversed(printer *p, const ct_op *op) {
  if (op->reverses) ct_map_put(p->arena, &p->reversed, (uintptr_t)op->reverses, p);
}

static void label_op(printer *p, const ct_op *op) {
  if (ct_map_get(&p->reversed, (uintptr_t)op))
    ct_map_put(p->arena, &p->labels, (uintptr_t)op, ct_format(p->arena, "%zu", p->labels.len));
}

// Unlike CT_EACH_NESTED, this walk does not mind empty blocks.
static void walk(printer *p, const ct_block *block, void (*visit)(printer *, const ct_op *)) {
  CT_EACH_OP(op, block) {
    visit(p, op);
    CT_EACH_BLOCK(inner, op) walk(p, inner, visit);
  }
}

static void walk_func(printer *p, const ct_func *func, void (*visit)(printer *, const ct_op *)) {
  for (const ct_block *block = func->body; block; block = block->next) walk(p, block, visit);
}

static ct_value_vec slice(const ct_value_vec *values, size_t from, size_t count) {
  return (ct_value_vec){count ? values->items + from : NULL, count, 0};
}

static ct_value_vec tail(const ct_value_vec *values, size_t from) {
  return slice(values, from, values->len - from);
}

static void put_values(printer *p, ct_value_vec values) {
  CT_EACH(i, values) put(p, "%s%s", i ? ", " : "", value_name(p, values.items[i]));
}

static void put_types(printer *p, const char *open, ct_value_vec values, const char *close) {
  put(p, "%s", open);
  CT_EACH(i, values) put(p, "%s%s", i ? ", " : "", type_name(values.items[i]));
  put(p, "%s", close);
}

static void put_typed_values(printer *p, const char *open, ct_value_vec values, const char *close) {
  if (!values.len) return;
  put(p, "%s", open);
  put_values(p, values);
  put_types(p, " : ", values, close);
}

static void put_function_type(printer *p, const ct_op *op) {
  bool single = op->results.len == 1;
  put_types(p, " : (", op->operands, ") -> ");
  put_types(p, single ? "" : "(", op->results, single ? "" : ")");
}

static void put_key(dictionary *d, const char *prefix, const char *key) {
  put(d->p, "%s%s%s", d->is_open ? ", " : d->opening, prefix, key);
  d->is_open = true;
}

static void add_unit(dictionary *d, const char *key, bool is_set) {
  if (is_set) put_key(d, d->prefix, key);
}

static void add_number(dictionary *d, const char *key, int64_t number) {
  add_unit(d, key, number != 0);
  if (number) put(d->p, " = %" PRId64, number);
}

static void add_string(dictionary *d, const char *key, const char *text) {
  if (!text) return;
  put_key(d, d->prefix, key);
  put(d->p, " = ");
  put_string(d->p, text);
}

static void add_symbol(dictionary *d, const char *key, const ct_symbol *symbol) {
  if (!symbol) return;
  put_key(d, d->prefix, key);
  put(d->p, " = ");
  put_symbol(d->p, symbol);
}

static void add_label(dictionary *d, const char *key, const ct_op *op) {
  const char *label = op ? ct_map_get(&d->p->labels, (uintptr_t)op) : NULL;
  add_unit(d, key, label != NULL);
  if (label) put(d->p, " = %s", label);
}

static void close_dictionary(const dictionary *d) { put(d->p, "%s", d->is_open ? "}" : ""); }

// Writes the attributes that are set in `rest`, a copy of `op` without what its syntax has said.
static void put_rest(dictionary d, const ct_op *op, const ct_op *rest) {
  if (d.p->is_standard) {
    close_dictionary(&d);
    return;
  }
  add_symbol(&d, "symbol", rest->symbol);
  add_string(&d, "text", rest->text);
  if (rest->request) {
    add_string(&d, "mode", ct_mode_words[rest->request->mode]);
    add_number(&d, "width", rest->request->width);
    add_string(&d, "arguments", rest->request->arguments);
    add_string(&d, "results", rest->request->results);
    add_unit(&d, "leaves_tape", rest->request->leaves_tape);
    add_number(&d, "unused_results", (int64_t)rest->request->unused_results);
    add_number(&d, "unneeded_arguments", (int64_t)rest->request->unneeded_arguments);
  }
  add_number(&d, "imm", rest->imm);
  add_number(&d, "align", rest->align);
  add_number(&d, "group", rest->group);
  if (rest->placement.is_given) {
    add_unit(&d, "stage", true);
    put(d.p, " = %u", rest->placement.stage);
    add_number(&d, "order", rest->placement.order);
  }
  for (unsigned bit = 0; ct_flag_words[bit]; bit++)
    add_unit(&d, ct_flag_words[bit], rest->flags >> bit & 1);
  add_label(&d, "label", op);
  add_label(&d, "reverses", rest->reverses);
  close_dictionary(&d);
}

static void put_attributes(printer *p, const ct_op *op, const ct_op *rest) {
  put_rest((dictionary){p, " {", "cotan.", false}, op, rest);
}

static void put_aligned_attributes(printer *p, const ct_op *op, ct_op *rest) {
  if (op->align) put(p, " {alignment = %u", op->align);
  rest->align = 0;
  put_rest((dictionary){p, " {", "cotan.", op->align != 0}, op, rest);
}

// Writes those of the flags in `mask` that `rest` has, and takes them from it.
static void put_flags(printer *p, ct_op *rest, unsigned mask, const char *open, const char *close) {
  unsigned flags = rest->flags & mask;
  if (!flags) return;
  rest->flags &= ~mask;
  if (flags == CT_FAST_MATH) put(p, "%sfast", open);
  for (unsigned bit = 0; flags != CT_FAST_MATH && ct_flag_words[bit]; bit++)
    if (flags >> bit & 1)
      put(p, "%s%s", flags & ((1U << bit) - 1) ? "," : open, ct_flag_words[bit]);
  put(p, "%s", close);
}

static void put_hex(printer *p, ct_bits bits) {
  if (bits >> 64) put(p, "0x%" PRIX64 "%016" PRIX64, (uint64_t)(bits >> 64), (uint64_t)bits);
  else put(p, "0x%" PRIX64, (uint64_t)bits);
}

// The fewest digits that read back as the same bits, with the point that MLIR asks for.
static void put_decimal(printer *p, const ct_type *type, double value) {
  char text[32];
  for (int digits = 6; digits <= 17; digits++) {
    (void)snprintf(text, sizeof text, "%.*g", digits, value);
    if (ct_float_bits(type, strtod(text, NULL)) == ct_float_bits(type, value)) break;
  }
  int length = (int)strcspn(text, "e");
  put(p, "%.*s%s%s", length, text, strchr(text, '.') ? "" : ".0", text + length);
}

static void put_constant(printer *p, const ct_op *op) {
  const ct_value *value = ct_result(op);
  int64_t number;
  double real;
  if (value->type == &ct_i1) {
    put(p, op->bits ? "true" : "false");
    return;
  }
  if (ct_int_value(value, &number) && (value->type->bits <= 128 || number >= 0))
    put(p, "%" PRId64, number);
  else if (ct_float_value(value, &real) && isfinite(real)) put_decimal(p, value->type, real);
  else put_hex(p, op->bits);
  put(p, " : %s", value->type->text);
}

static void put_parameters(printer *p, const char *open, const ct_value_vec *args,
                           const char *close) {
  CT_EACH(i, *args) {
    put(p, "%s%s: %s", i ? ", " : open, value_name(p, args->items[i]), type_name(args->items[i]));
  }
  put(p, "%s", args->len ? close : "");
}

static const char *poison_name(const ct_value *value) {
  return value && value->type && value->type->kind == CT_TENSOR ? "ub.poison" : "llvm.mlir.poison";
}

// MLIR wants a yield at the end of every arm, so one that never ends still yields poison.
static void put_idle_yield(printer *p, const ct_value_vec *results) {
  unsigned first = p->values;
  if (!results->len) return;
  CT_EACH(i, *results) {
    new_line(p);
    put(p, "%s = %s : %s", fresh_name(p), poison_name(results->items[i]),
        type_name(results->items[i]));
  }
  new_line(p);
  put(p, "scf.yield ");
  CT_EACH(i, *results) put(p, "%s%%%zu", i ? ", " : "", first + i);
  put_types(p, " : ", *results, "");
}

static void put_ops(printer *p, const ct_block *block) {
  p->depth++;
  for (const ct_op *op = block->first; op && !ferror(p->out); op = op->next) print_op(p, op);
  if (block->parent && block->last && ct_is_dead_end(block)) {
    put_idle_yield(p, &block->parent->results);
    if (!block->parent->results.len) {
      new_line(p);
      put(p, "scf.yield");
    }
  }
  p->depth--;
  new_line(p);
}

static void put_region(printer *p, const char *open, const ct_block *block) {
  put(p, "%s{", open);
  put_ops(p, block);
  put(p, "}");
}

static void put_operand_list(printer *p, const ct_op *op) {
  put(p, "(");
  put_values(p, op->operands);
  put(p, ")");
}

static void put_generic(printer *p, const ct_op *op, const char *name) {
  put(p, "\"%s\"", name);
  put_operand_list(p, op);
  for (int i = 0; i < 2; i++)
    if (op->targets[i]) put(p, "%s%s", i ? ", " : "[", name_of(p, op->targets[i], "^undefined"));
  put(p, "%s", op->targets[0] ? "]" : "");
  CT_EACH_BLOCK(inner, op) {
    put(p, "%s{", inner == op->regions[0] ? " (" : ", ");
    put_parameters(p, " ^entry(", &inner->args, "):");
    put_ops(p, inner);
    put(p, "}");
  }
  put(p, "%s", op->regions[0] ? ")" : "");
  put_rest((dictionary){p, " {", strncmp(name, "cotan.", 6) ? "cotan." : "", false}, op, op);
  put_function_type(p, op);
}

static void put_intrinsic(printer *p, const ct_op *op, ct_op *rest) {
  ct_form form = ct_ops[op->code].form;
  put(p, "\"%s\"", ct_ops[op->code].text);
  put_operand_list(p, op);
  if (form == CT_FORM_COPY || form == CT_FORM_FILL) {
    put(p, " <{isVolatile = %s}>", op->flags & CT_VOLATILE ? "true" : "false");
    rest->flags &= ~(unsigned)CT_VOLATILE;
  } else if (form != CT_FORM_GENERIC) {
    put_flags(p, rest, CT_FAST_MATH, " <{fastmathFlags = #llvm.fastmath<", ">}>");
  }
  put_attributes(p, op, rest);
  put_function_type(p, op);
}

static void put_predicate(printer *p, const ct_op *op, ct_op *rest) {
  const char *const *words =
      op->code == CT_OP_CMPI ? ct_int_predicate_words : ct_float_predicate_words;
  if (ct_operand(op, 0)->type == &ct_ptr) put(p, "llvm.icmp \"%s\" ", words[op->imm]);
  else put(p, "%s %s, ", ct_ops[op->code].text, words[op->imm]);
  rest->imm = 0;
}

static void put_arithmetic(printer *p, const ct_op *op, ct_op *rest) {
  ct_form form = ct_ops[op->code].form;
  const ct_type *type = ct_operand(op, op->operands.len - 1)->type;
  bool wraps = op->code == CT_OP_ADDI || op->code == CT_OP_SUBI || op->code == CT_OP_MULI ||
               op->code == CT_OP_SHLI || op->code == CT_OP_TRUNCI;
  if (form == CT_FORM_COMPARE) put_predicate(p, op, rest);
  else put(p, "%s ", ct_ops[op->code].text);
  put_values(p, op->operands);
  if (wraps) put_flags(p, rest, CT_NSW | CT_NUW, " overflow<", ">");
  if (type->kind == CT_FLOAT && form != CT_FORM_SELECT && form != CT_FORM_CAST)
    put_flags(p, rest, CT_FAST_MATH, " fastmath<", ">");
  put_attributes(p, op, rest);
  put(p, " : %s", type->text);
  if (form == CT_FORM_CAST) put_types(p, " to ", op->results, "");
}

static void put_offset(printer *p, const ct_op *op, ct_op *rest) {
  put_flags(p, rest, CT_INBOUNDS, " ", "");
  put(p, " %s[%s]", value_name(p, ct_operand(op, 0)), value_name(p, ct_operand(op, 1)));
  rest->imm = 0;
  put_attributes(p, op, rest);
  put_function_type(p, op);
  if (op->imm == 1) put(p, ", i8");
  else put(p, ", !llvm.array<%" PRId64 " x i8>", op->imm);
}

static void put_access(printer *p, const ct_op *op, ct_op *rest) {
  put_flags(p, rest, CT_VOLATILE, " ", "");
  put(p, " ");
  put_values(p, op->operands);
  put_aligned_attributes(p, op, rest);
  put_types(p, " : ", op->operands, "");
  if (op->results.len) put_types(p, " -> ", op->results, "");
}

static void put_reference(printer *p, const ct_op *op, ct_op *rest) {
  put(p, " ");
  put_symbol(p, op->symbol);
  rest->symbol = NULL;
  if (op->code == CT_OP_CALL) put_operand_list(p, op);
  put_attributes(p, op, rest);
  if (op->code == CT_OP_CALL) put_function_type(p, op);
  else put_types(p, " : ", op->results, "");
}

static void put_if(printer *p, const ct_op *op) {
  const ct_op *second = op->regions[1]->first;
  put(p, " %s", value_name(p, ct_operand(op, 0)));
  if (op->results.len) put_types(p, " -> (", op->results, ")");
  put_region(p, " ", op->regions[0]);
  if (op->results.len || second->code != CT_OP_YIELD) put_region(p, " else ", op->regions[1]);
  put_attributes(p, op, op);
}

static void put_carried(printer *p, const char *open, const ct_op *loop) {
  CT_EACH(i, loop->results) {
    put(p, "%s%s = %s", i ? ", " : open, value_name(p, ct_carried_arg(loop, i)),
        value_name(p, *ct_carried_init(loop, i)));
  }
  put(p, "%s", loop->results.len ? ")" : "");
}

static void put_for(printer *p, const ct_op *op) {
  put(p, " %s = %s to %s step %s", value_name(p, op->regions[0]->args.items[0]),
      value_name(p, ct_operand(op, 0)), value_name(p, ct_operand(op, 1)),
      value_name(p, ct_operand(op, 2)));
  put_carried(p, " iter_args(", op);
  if (op->results.len) put_types(p, " -> (", op->results, ")");
  put(p, " : %s", type_name(ct_operand(op, 0)));
  put_region(p, " ", op->regions[0]);
  put_attributes(p, op, op);
}

// The `do` region only forwards its arguments. It has a scope of its own, and names to match.
static void put_while(printer *p, const ct_op *op) {
  put_carried(p, " (", op);
  put_function_type(p, op);
  put_region(p, " ", op->regions[0]);
  put(p, " do { ");
  CT_EACH(i, op->results) {
    put(p, "%s%%next%zu: %s", i ? ", " : "^again(", i, type_name(op->results.items[i]));
  }
  put(p, "%sscf.yield", op->results.len ? "): " : "");
  CT_EACH(i, op->results) put(p, "%s %%next%zu", i ? "," : "", i);
  put_types(p, op->results.len ? " : " : "", op->results, " }");
  put_rest((dictionary){p, " attributes {", "cotan.", false}, op, op);
}

static void put_branch(printer *p, const ct_op *op) {
  size_t next = op->code == CT_OP_COND_BR;
  if (next) put(p, " %s,", value_name(p, ct_operand(op, 0)));
  for (int i = 0; i < 2 && op->targets[i]; i++) {
    put(p, "%s %s", i ? "," : "", name_of(p, op->targets[i], "^undefined"));
    put_typed_values(p, "(", slice(&op->operands, next, op->targets[i]->args.len), ")");
    next += op->targets[i]->args.len;
  }
  put_attributes(p, op, op);
}

static void put_exit(printer *p, const ct_op *op) {
  bool tests = op->code == CT_OP_CONDITION;
  if (tests) put(p, "(%s)", value_name(p, ct_operand(op, 0)));
  put_attributes(p, op, op);
  put_typed_values(p, " ", tail(&op->operands, tests), "");
}

// What follows the name of an op that is not arithmetic.
static void put_custom(printer *p, const ct_op *op, ct_op *rest) {
  switch (ct_ops[op->code].form) {
    case CT_FORM_CONSTANT:
      put_attributes(p, op, rest);
      put(p, " ");
      put_constant(p, op);
      break;
    case CT_FORM_NULLARY:
      put_attributes(p, op, rest);
      put_types(p, " : ", op->results, "");
      break;
    case CT_FORM_ALLOCA:
      put(p, " %s x i8", value_name(p, ct_operand(op, 0)));
      put_aligned_attributes(p, op, rest);
      put_function_type(p, op);
      break;
    case CT_FORM_ADDRESS:
    case CT_FORM_CALL: put_reference(p, op, rest); break;
    case CT_FORM_OFFSET: put_offset(p, op, rest); break;
    case CT_FORM_LOAD:
    case CT_FORM_STORE: put_access(p, op, rest); break;
    case CT_FORM_IF: put_if(p, op); break;
    case CT_FORM_FOR: put_for(p, op); break;
    case CT_FORM_WHILE: put_while(p, op); break;
    case CT_FORM_BRANCH: put_branch(p, op); break;
    default: put_exit(p, op); break;
  }
}

// Whether MLIR would refuse this op under its own name.
static bool needs_own_name(const ct_op *op) {
  switch (op->code) {
    case CT_OP_ADDRESS: return !op->symbol->is_variable;
    case CT_OP_OFFSET: return op->imm < 0;
    case CT_OP_UNREACHABLE: return op->block->parent != NULL;
    case CT_OP_RETURN: return !ct_have_types(&op->operands, &op->block->func->results);
    case CT_OP_CALL:
      return !ct_have_types(&op->operands, &op->symbol->params) ||
             !ct_have_types(&op->results, &op->symbol->results);
    default: return false;
  }
}

static void put_failure(printer *p, const ct_op *op) {
  const char *never = fresh_name(p);
  new_line(p);
  put(p, "%s = arith.constant false", never);
  new_line(p);
  put(p, "cf.assert %s, ", never);
  put_string(p, op->text);
}

static void print_op(printer *p, const ct_op *op) {
  if (p->is_standard && op->code == CT_OP_FAIL) put_failure(p, op);
  if (p->is_standard &&
      (op->code == CT_OP_FAIL || (op->code == CT_OP_UNREACHABLE && op->block->parent)))
    return;
  const char *name = ct_ops[op->code].text;
  ct_form form = ct_ops[op->code].form;
  ct_op rest = *op;
  new_line(p);
  put_values(p, op->results);
  put(p, "%s", op->results.len ? " = " : "");
  if (!strncmp(name, "cotan.", 6) || ct_op_fault(p->arena, op)) {
    put_generic(p, op, name);
  } else if (needs_own_name(op)) {
    put_generic(p, op, ct_format(p->arena, "cotan%s", strrchr(name, '.')));
  } else if (!strncmp(name, "llvm.intr.", 10) || form == CT_FORM_GENERIC) {
    put_intrinsic(p, op, &rest);
  } else if (form >= CT_FORM_INT_BINARY && form <= CT_FORM_CAST) {
    put_arithmetic(p, op, &rest);
  } else {
    if (op->code == CT_OP_POISON) name = poison_name(ct_result(op));
    put(p, "%s", op->code == CT_OP_RETURN ? "return" : name);
    put_custom(p, op, &rest);
  }
}

static void put_facts(printer *p, const char *opening, const ct_symbol *symbol) {
  dictionary d = {p, opening, "cotan.", symbol->data != NULL};
  if (p->is_standard) {
    close_dictionary(&d);
    return;
  }
  if (symbol->display && strcmp(symbol->display, symbol->name) != 0)
    add_string(&d, "display", symbol->display);
  if (symbol->summary) add_string(&d, "summary", ct_summary_words[symbol->summary]);
  add_symbol(&d, "forward", symbol->rule.forward);
  add_symbol(&d, "augmented", symbol->rule.augmented);
  add_symbol(&d, "reverse", symbol->rule.reverse);
  add_unit(&d, "public", symbol->is_public && !symbol->body);
  add_unit(&d, "constant", symbol->is_constant && !symbol->is_variable);
  add_unit(&d, "inactive", symbol->is_inactive);
  add_unit(&d, "escapes", symbol->escapes);
  add_unit(&d, "stays_apart", symbol->stays_apart);
  add_unit(&d, "kernel", symbol->gpu.is_kernel);
  add_unit(&d, "block", symbol->gpu.block[0]);
  if (symbol->gpu.block[0])
    put(p, " = [%u, %u, %u]", symbol->gpu.block[0], symbol->gpu.block[1], symbol->gpu.block[2]);
  add_number(&d, "registers", symbol->gpu.registers);
  close_dictionary(&d);
}

static void put_variable(printer *p, const ct_symbol *variable) {
  put(p, "llvm.mlir.global %s %s", variable->data ? "internal" : "external",
      variable->is_constant ? "constant " : "");
  put_symbol(p, variable);
  put(p, "(");
  if (variable->data) put_bytes(p, variable->data, variable->size);
  put(p, variable->data ? ") {alignment = 64" : ")");
  put_facts(p, " {", variable);
  put(p, " : !llvm.array<%" PRIu64 " x i8>", variable->size);
}

static void put_signature(printer *p, const ct_func *func) {
  put(p, "(");
  for (size_t i = 0; i < (func->body ? func->body->args.len : func->params.len); i++) {
    const ct_value *arg = func->body ? func->body->args.items[i] : NULL;
    const char *type = func->body ? type_name(arg) : func->params.items[i]->text;
    put(p, "%s%s%s%s", i ? ", " : "", arg ? value_name(p, arg) : "", arg ? ": " : "", type);
    if (i < 64 && func->restricted >> i & 1 && type == ct_ptr.text) put(p, " {llvm.noalias}");
  }
  put(p, ")%s%s", func->results.len ? " -> " : "", func->results.len > 1 ? "(" : "");
  CT_EACH(i, func->results) put(p, "%s%s", i ? ", " : "", func->results.items[i]->text);
  put(p, "%s", func->results.len > 1 ? ")" : "");
}

static void put_function(printer *p, const ct_func *func) {
  p->values = p->blocks = 0;
  p->names = (ct_map){0};
  for (const ct_block *block = func->body; block; block = block->next) {
    ct_map_put(p->arena, &p->names, (uintptr_t)block, ct_format(p->arena, "^bb%u", p->blocks++));
    name_values(p, &block->args);
    walk(p, block, name_op);
  }
  put(p, "func.func %s", func->is_public && func->body ? "" : "private ");
  put_symbol(p, func);
  put_signature(p, func);
  put_facts(p, " attributes {", func);
  for (const ct_block *block = func->body; block; block = block->next) {
    put(p, "%s", block == func->body ? " {" : name_of(p, block, ""));
    if (block != func->body) {
      put_parameters(p, "(", &block->args, ")");
      put(p, ":");
    }
    put_ops(p, block);
  }
  put(p, "%s", func->body ? "}" : "");
}

static void print_symbols(FILE *out, size_t count, const ct_symbol *const *symbols) {
  printer p = {.out = out, .arena = ct_arena_create()};
  for (size_t i = 0; i < count; i++) walk_func(&p, symbols[i], note_reversed);
  for (size_t i = 0; i < count; i++) walk_func(&p, symbols[i], label_op);
  for (size_t i = 0; i < count; i++) {
    if (i && (symbols[i]->body || symbols[i - 1]->body)) put(&p, "\n");
    if (symbols[i]->is_variable) put_variable(&p, symbols[i]);
    else put_function(&p, symbols[i]);
    put(&p, "\n");
  }
  ct_arena_destroy(p.arena);
}

void ct_print_module(FILE *out, const ct_module *module) {
  printer p = {.out = out};
  dictionary d = {&p, "module attributes {", "cotan.", false};
  add_unit(&d, "strict", module->options.strict);
  add_unit(&d, "save_everything", module->options.save_everything);
  put(&p, "%s", d.is_open ? "} {\n" : "");
  print_symbols(out, module->symbols.len, (const ct_symbol *const *)module->symbols.items);
  put(&p, "%s", d.is_open ? "}\n" : "");
}

void ct_print_func(FILE *out, const ct_func *func) { print_symbols(out, 1, &func); }

void ct_print_standard(FILE *out, const ct_symbol *symbol) {
  printer p = {.out = out, .arena = ct_arena_create(), .is_standard = true};
  if (symbol->is_variable) put_variable(&p, symbol);
  else put_function(&p, symbol);
  put(&p, "\n\n");
  ct_arena_destroy(p.arena);
}
