// signature.c: the checks of one op, by its form.
// Most forms are a pattern with a letter for each operand, a colon, and a letter for each result.
#include "ir/signature.h"

#include <string.h>

enum { MAX_WIDTH = 1 << 16 };

// Capitals are variables, and all those of one op stand for the same type.
static const struct {
  char letter;
  unsigned kinds;
  const ct_type *exactly;
  const char *wording;
} letters[] = {
    {'b', 0, &ct_i1, "i1"},
    {'c', 0, &ct_i8, "i8"},
    {'w', 0, &ct_i32, "i32"},
    {'n', 0, &ct_i64, "i64"},
    {'p', 0, &ct_ptr, "a pointer"},
    {'i', 1 << CT_INT, NULL, "an integer"},
    {'I', 1 << CT_INT, NULL, "an integer"},
    {'f', 1 << CT_FLOAT, NULL, "a float"},
    {'F', 1 << CT_FLOAT, NULL, "a float"},
    {'s', 1 << CT_INT | 1 << CT_FLOAT, NULL, "an integer or a float"},
    {'W', 1 << CT_INT | 1 << CT_PTR, NULL, "an integer or a pointer"},
    {'t', 1 << CT_TENSOR, NULL, "a tensor"},
    {'U', 1 << CT_TENSOR, NULL, "a tensor"},
    {'S', ~(1U << CT_TENSOR), NULL, "a scalar"},
    {'T', ~0U, NULL, ""},
};

static const char *const form_patterns[CT_FORM_BRANCH + 1] = {
    [CT_FORM_CONSTANT] = ":s",     [CT_FORM_NULLARY] = ":T",   [CT_FORM_ADDRESS] = ":p",
    [CT_FORM_INT_BINARY] = "II:I", [CT_FORM_UNARY] = "F:F",    [CT_FORM_BINARY] = "FF:F",
    [CT_FORM_TERNARY] = "FFF:F",   [CT_FORM_COMPARE] = "WW:b", [CT_FORM_SELECT] = "bTT:T",
    [CT_FORM_CAST] = "s:s",        [CT_FORM_OFFSET] = "pn:p",  [CT_FORM_LOAD] = "p:S",
    [CT_FORM_STORE] = "Sp:",       [CT_FORM_ALLOCA] = "n:p",   [CT_FORM_COPY] = "ppn:",
    [CT_FORM_FILL] = "pcn:",
};

// Ops that ask for more than their form does. A star stands for any further values.
static const char *const op_patterns[CT_OP_COUNT] = {
    [CT_OP_NULL] = ":p",
    [CT_OP_CMPF] = "FF:b",
    [CT_OP_EXTSI] = "i:i",
    [CT_OP_EXTUI] = "i:i",
    [CT_OP_TRUNCI] = "i:i",
    [CT_OP_SITOFP] = "i:f",
    [CT_OP_UITOFP] = "i:f",
    [CT_OP_FPTOSI] = "f:i",
    [CT_OP_FPTOUI] = "f:i",
    [CT_OP_PTRTOINT] = "p:i",
    [CT_OP_INTTOPTR] = "i:p",
    [CT_OP_EXTF] = "f:f",
    [CT_OP_TRUNCF] = "f:f",
    [CT_OP_ACCUMULATE] = "fp:",
    [CT_OP_ALLOCATE] = "*:p",
    [CT_OP_FREE] = "p*:",
    [CT_OP_STACK_SAVE] = ":p",
    [CT_OP_STACK_RESTORE] = "p:",
    [CT_OP_TAPE_ALLOC] = "n:p",
    [CT_OP_TAPE_MARK] = ":p",
    [CT_OP_TAPE_RELEASE] = "p:",
    [CT_OP_PREFETCH] = "p:",
    [CT_OP_RECALL] = "T:T",
    [CT_OP_FAIL] = ":",
    [CT_OP_IF] = "b:*",
    [CT_OP_FOR] = "III*:*",
    [CT_OP_YIELD] = "*:",
    [CT_OP_CONDITION] = "b*:",
    [CT_OP_RETURN] = "*:",
    [CT_OP_UNREACHABLE] = ":",
    [CT_OP_BR] = "*:",
    [CT_OP_COND_BR] = "b*:",
    [CT_OP_SPLAT] = "S*:t",
    [CT_OP_DIM] = "t:n",
    [CT_OP_RESHAPE] = "t*:t",
    [CT_OP_EXTRACT] = "tb*:S",
    [CT_OP_KERNEL] = "U*:U",
    [CT_OP_PUT] = "Sb*:",
    [CT_OP_TENSOR_AT] = "p*:t",
    [CT_OP_ELEMENTS] = "t:p",
    [CT_OP_WRITE_TENSOR] = "tp:",
    [CT_OP_LAUNCH] = "nnnnnn*:",
    [CT_OP_DEVICE_ALLOC] = "n:p",
    [CT_OP_DEVICE_FREE] = "p:",
    [CT_OP_DEVICE_COPY] = "ppn:",
    [CT_OP_DEVICE_FILL] = "pcn:",
    [CT_OP_THREAD_ID] = ":w",
    [CT_OP_BLOCK_ID] = ":w",
    [CT_OP_BLOCK_DIM] = ":w",
    [CT_OP_GRID_DIM] = ":w",
    [CT_OP_WARP_SIZE] = ":w",
    [CT_OP_SHARED] = ":p",
    [CT_OP_BARRIER] = ":",
    [CT_OP_SHUFFLE] = "Sw:S",
    [CT_OP_ATOMIC] = "Sp:S",
    [CT_OP_LOAD_WIDE] = "pb:s*",
    [CT_OP_STORE_WIDE] = "ps*:",
    [CT_OP_ASYNC_COPY] = "ppw:",
    [CT_OP_COMMIT] = ":",
    [CT_OP_WAIT] = ":",
    [CT_OP_LDMATRIX] = "p:w*",
    [CT_OP_PIN] = "S*:S",
    [CT_OP_FENCE] = ":",
};

// What `type` should have been, or null.
static const char *mismatch(char letter, const ct_type *type, const ct_type **variable) {
  size_t i = 0;
  while (i + 1 < CT_COUNT(letters) && letters[i].letter != letter) i++;
  if (type != letters[i].exactly && !(letters[i].kinds >> type->kind & 1))
    return letters[i].wording;
  if (letter > 'Z') return NULL;
  if (!*variable) *variable = type;
  return *variable == type ? NULL : (*variable)->text;
}

static const char *list_fault(ct_arena *arena, const char *noun, const ct_value_vec *values,
                              const char *pattern, const ct_type **variable) {
  size_t count = strcspn(pattern, "*:");
  bool open = pattern[count] == '*';
  if (values->len < count || (values->len > count && !open))
    return ct_format(arena, "needs %s%zu %s%s, not %zu", open ? "at least " : "", count, noun,
                     count == 1 ? "" : "s", values->len);
  for (size_t i = 0; i < count; i++) {
    const ct_type *type = values->items[i]->type;
    const char *wanted = mismatch(pattern[i], type, variable);
    if (wanted) return ct_format(arena, "needs %s as %s %zu, not %s", wanted, noun, i, type->text);
  }
  return NULL;
}

static const char *pattern_fault(ct_arena *arena, const ct_op *op) {
  const char *pattern = op_patterns[op->code];
  if (!pattern) pattern = form_patterns[ct_ops[op->code].form];
  if (!pattern) return NULL;
  const ct_type *variable = NULL;
  const char *fault = list_fault(arena, "operand", &op->operands, pattern, &variable);
  if (fault) return fault;
  return list_fault(arena, "result", &op->results, strchr(pattern, ':') + 1, &variable);
}

static void add_types(ct_arena *arena, ct_type_vec *types, const ct_value_vec *values) {
  CT_EACH(i, *values) CT_PUSH(arena, types, values->items[i]->type);
}

static const char *spelled(ct_arena *arena, const ct_type_vec *types) {
  CT_VEC(char) text = {0};
  CT_EACH(i, *types) {
    for (const char *c = i ? ", " : ""; *c; c++) CT_PUSH(arena, &text, *c);
    for (const char *c = types->items[i]->text; *c; c++) CT_PUSH(arena, &text, *c);
  }
  return ct_copy_text(arena, text.items, text.len);
}

bool ct_have_types(const ct_value_vec *values, const ct_type_vec *types) {
  if (values->len != types->len) return false;
  CT_EACH(i, *values) {
    if (values->items[i]->type != types->items[i]) return false;
  }
  return true;
}

const char *ct_type_fault(ct_arena *arena, const char *verb, const ct_value_vec *values,
                          const ct_type_vec *types) {
  if (ct_have_types(values, types)) return NULL;
  ct_type_vec found = {0};
  add_types(arena, &found, values);
  return ct_format(arena, "%s (%s), not (%s)", verb, spelled(arena, types), spelled(arena, &found));
}

// The values from `skip` on must have the types of `like`.
static const char *tail_fault(ct_arena *arena, const char *verb, const ct_value_vec *values,
                              size_t skip, const ct_value_vec *like) {
  ct_type_vec types = {0};
  add_types(arena, &types, like);
  ct_value_vec tail = {0};
  if (skip < values->len) tail = (ct_value_vec){values->items + skip, values->len - skip, 0};
  return ct_type_fault(arena, verb, &tail, &types);
}

static const char *cast_fault(ct_arena *arena, const ct_op *op) {
  const ct_type *from = ct_operand(op, 0)->type, *to = ct_result(op)->type;
  bool fits = true;
  if (op->code == CT_OP_EXTSI || op->code == CT_OP_EXTUI || op->code == CT_OP_EXTF)
    fits = to->bits > from->bits;
  if (op->code == CT_OP_TRUNCI || op->code == CT_OP_TRUNCF) fits = to->bits < from->bits;
  if (op->code == CT_OP_BITCAST) fits = to->bits == from->bits;
  return fits ? NULL : ct_format(arena, "cannot turn %s into %s", from->text, to->text);
}

static const char *exchange_fault(ct_arena *arena, const ct_op *op, const ct_type_vec *operands,
                                  const ct_type_vec *results) {
  const char *fault = ct_type_fault(arena, "must take", &op->operands, operands);
  if (!fault) fault = ct_type_fault(arena, "must give", &op->results, results);
  return fault ? ct_format(arena, "of @%s %s", op->symbol->name, fault) : NULL;
}

static const char *call_fault(ct_arena *arena, const ct_op *op) {
  ct_type_vec results = op->symbol->results;
  results.cap = results.len;  // so that adding to the list copies it first
  if (op->flags & CT_CATCHES) {
    CT_PUSH(arena, &results, &ct_i1);
    CT_PUSH(arena, &results, &ct_ptr);
    CT_PUSH(arena, &results, &ct_i32);
  }
  return exchange_fault(arena, op, &op->symbol->params, &results);
}

static void add_copies(ct_arena *arena, ct_type_vec *types, const ct_type *type, size_t count) {
  while (count--) CT_PUSH(arena, types, type);
}

static const char *activity_fault(ct_arena *arena, const char *noun, const char *activities,
                                  const ct_type_vec *types, ct_mode mode, const char *trailing) {
  if (!activities || strspn(activities, "cda") != types->len ||
      strspn(activities + types->len, trailing) != strlen(activities + types->len))
    return ct_format(arena, "needs one activity for each of the %zu %ss", types->len, noun);
  CT_EACH(i, *types) {
    if (activities[i] == 'a' && mode == CT_FORWARD)
      return ct_format(arena, "cannot have %s %zu active in forward mode; duplicate it", noun, i);
    if (activities[i] == 'a' && types->items[i]->kind == CT_PTR)
      return ct_format(arena, "cannot have %s %zu active, as it is a pointer; duplicate it", noun,
                       i);
  }
  return NULL;
}

// Each value with its shadows. Activities beyond `types` are those of globals.
static void add_primals(ct_arena *arena, ct_type_vec *out, const char *activities,
                        const ct_type_vec *types, size_t width) {
  for (size_t i = 0; activities[i]; i++)
    add_copies(arena, out, i < types->len ? types->items[i] : &ct_ptr,
               strchr("dg", activities[i]) ? 1 + width : 1);
}

static void add_adjoints(ct_arena *arena, ct_type_vec *out, const char *activities,
                         const ct_type_vec *types, size_t width) {
  CT_EACH(i, *types) add_copies(arena, out, types->items[i], activities[i] == 'a' ? width : 0);
}

const char *ct_request_types(ct_arena *arena, const ct_func *func, const ct_request *request,
                             ct_type_vec *operands, ct_type_vec *results) {
  ct_mode mode = request->mode;
  if (!request->width || request->width > MAX_WIDTH)
    return ct_format(arena, "needs a width from 1 to %d", MAX_WIDTH);
  const char *fault =
      activity_fault(arena, "argument", request->arguments, &func->params, mode, "g");
  if (!fault) fault = activity_fault(arena, "result", request->results, &func->results, mode, "");
  if (fault) return fault;
  add_primals(arena, operands, request->arguments, &func->params, request->width);
  if (mode != CT_REVERSE_END)
    add_primals(arena, results, request->results, &func->results, request->width);
  if (mode == CT_REVERSE || mode == CT_REVERSE_END) {
    add_adjoints(arena, operands, request->results, &func->results, request->width);
    add_adjoints(arena, results, request->arguments, &func->params, request->width);
  }
  if (mode == CT_REVERSE_BEGIN) CT_PUSH(arena, results, &ct_ptr);
  if (mode == CT_REVERSE_END) CT_PUSH(arena, operands, &ct_ptr);
  return NULL;
}

static const char *derivative_fault(ct_arena *arena, const ct_op *op) {
  if (!op->request) return "needs a request";
  ct_type_vec operands = {0}, results = {0};
  const char *fault = ct_request_types(arena, op->symbol, op->request, &operands, &results);
  return fault ? fault : exchange_fault(arena, op, &operands, &results);
}

// The tape is the last result of the forward sweep, and the first argument of the reverse sweep.
static const char *turn_fault(ct_arena *arena, const ct_op *op) {
  ct_type_vec results = op->block->func->results, seeds = op->symbol->params;
  if (!results.len || results.items[results.len - 1] != &ct_ptr)
    return "needs its function to give a tape last";
  if (op->symbol->body || !seeds.len || seeds.items[0] != &ct_ptr)
    return "needs a function without a body that takes a tape first";
  results.len--;
  return exchange_fault(arena, op, &results, &(ct_type_vec){seeds.items + 1, seeds.len - 1, 0});
}

static const char *generic_fault(ct_arena *arena, const ct_op *op) {
  if (op->code == CT_OP_TURN) return turn_fault(arena, op);
  if (op->code == CT_OP_DERIVATIVE) return derivative_fault(arena, op);
  if (op->code == CT_OP_FAIL && !op->text) return "needs a text";
  if (op->code != CT_OP_ALLOCATE) return ct_gpu_fault(arena, op);
  bool has_size = op->imm >= 0 && (size_t)op->imm < op->operands.len &&
                  ct_operand(op, (size_t)op->imm)->type->kind == CT_INT;
  return has_size ? NULL : "needs an integer operand for its size";
}

static const char *ending_fault(ct_arena *arena, const ct_op *op, const ct_block *block) {
  ct_opcode wanted = op->code == CT_OP_WHILE ? CT_OP_CONDITION : CT_OP_YIELD;
  if (block->last && op->code == CT_OP_IF && ct_is_dead_end(block)) return NULL;
  if (!block->last || block->last->code != wanted)
    return ct_format(arena, "needs its region to end in %s", ct_ops[wanted].text);
  CT_EACH(i, block->last->operands) {
    if (!ct_operand(block->last, i)) return "yields a missing value";
  }
  return tail_fault(arena, "needs its region to yield", &block->last->operands,
                    wanted == CT_OP_CONDITION, &op->results);
}

static const char *if_fault(ct_arena *arena, const ct_op *op) {
  CT_EACH_BLOCK(arm, op) {
    const char *fault = arm->args.len ? "cannot give its regions arguments" : NULL;
    if (!fault) fault = ending_fault(arena, op, arm);
    if (fault) return fault;
  }
  return NULL;
}

static const char *loop_fault(ct_arena *arena, const ct_op *op) {
  const ct_value_vec *args = &op->regions[0]->args;
  bool counted = op->code == CT_OP_FOR;
  if (counted && (!args->len || args->items[0]->type != ct_operand(op, 0)->type))
    return "needs an index of the type of its bounds";
  const char *fault =
      tail_fault(arena, "must start with", &op->operands, counted ? 3 : 0, &op->results);
  if (!fault) fault = tail_fault(arena, "needs its region to take", args, counted, &op->results);
  return fault ? fault : ending_fault(arena, op, op->regions[0]);
}

static const char *branch_fault(ct_arena *arena, const ct_op *op) {
  ct_type_vec types = {0};
  if (op->code == CT_OP_COND_BR) CT_PUSH(arena, &types, &ct_i1);
  for (int i = 0; i < 2; i++)
    if (op->targets[i]) add_types(arena, &types, &op->targets[i]->args);
  return ct_type_fault(arena, "must take", &op->operands, &types);
}

static bool has_first(ct_block *const pair[2], int count) {
  return (pair[0] != NULL) == (count > 0) && (pair[1] != NULL) == (count > 1);
}

static const char *parts_fault(ct_arena *arena, const ct_op *op) {
  int regions = op->code == CT_OP_IF ? 2 : ct_is_loop(op) || op->code == CT_OP_KERNEL;
  int targets = op->code == CT_OP_COND_BR ? 2 : op->code == CT_OP_BR;
  bool needs_function = op->code == CT_OP_CALL || op->code == CT_OP_DERIVATIVE ||
                        op->code == CT_OP_ALLOCATE || op->code == CT_OP_FREE ||
                        op->code == CT_OP_TURN || op->code == CT_OP_LAUNCH;
  CT_EACH(i, op->operands) {
    if (!ct_operand(op, i)) return ct_format(arena, "lacks operand %zu", i);
  }
  if (!has_first(op->regions, regions)) return ct_format(arena, "needs %d regions", regions);
  if (!has_first(op->targets, targets)) return ct_format(arena, "needs %d targets", targets);
  if (needs_function && (!op->symbol || op->symbol->is_variable)) return "needs a function";
  if (op->code == CT_OP_ADDRESS && !op->symbol) return "needs a symbol";
  if (op->align & (op->align - 1)) return "needs an alignment that is a power of two";
  return pattern_fault(arena, op);
}

const char *ct_op_fault(ct_arena *arena, const ct_op *op) {
  const char *fault = parts_fault(arena, op);
  if (fault) return fault;
  int64_t last_predicate = op->code == CT_OP_CMPI ? CT_UGE : CT_F_TRUE;
  switch (ct_ops[op->code].form) {
    case CT_FORM_CONSTANT:
      return op->bits & ~ct_mask(ct_result(op)->type->bits) ? "has bits beyond its width" : NULL;
    case CT_FORM_COMPARE:
      return op->imm < 0 || op->imm > last_predicate ? "has no such predicate" : NULL;
    case CT_FORM_CAST: return cast_fault(arena, op);
    case CT_FORM_CALL: return call_fault(arena, op);
    case CT_FORM_GENERIC: return generic_fault(arena, op);
    case CT_FORM_TENSOR: return ct_tensor_fault(arena, op);
    case CT_FORM_IF: return if_fault(arena, op);
    case CT_FORM_FOR:
    case CT_FORM_WHILE: return loop_fault(arena, op);
    case CT_FORM_BRANCH: return branch_fault(arena, op);
    default: return NULL;
  }
}
