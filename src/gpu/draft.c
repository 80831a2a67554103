// draft.c: the constructors of draft.h.
#include "gpu/draft.h"

#include <string.h>

enum { TYPICAL_SIZE = 64 };

const ct_gpu *ct_gpu_of(const ct_module *module) {
  const char *chip = module->options.gpu.chip;
  for (size_t i = 0; chip && i < ct_gpu_count; i++)
    if (!strcmp(ct_gpus[i].chip, chip)) return &ct_gpus[i];
  return NULL;
}

ct_builder ct_open_draft(const ct_builder *host, unsigned threads) {
  ct_module *module = host->block->func->module;
  ct_func *draft = CT_NEW(module->arena, ct_func);
  *draft = (ct_func){.module = module, .gpu = {true, {threads, 1, 1}, 0}};
  return (ct_builder){.block = ct_add_body(draft),
                      .loc = host->loc,
                      .float_flags = module->options.strict ? 0 : CT_CONTRACT};
}

// Constants are copied, and any other value of the host becomes a parameter.
static ct_value_vec capture(ct_arena *arena, ct_func *draft) {
  ct_value_vec arguments = {0};
  ct_mapping inside = {.arena = arena};
  ct_builder top = ct_builder_before(draft->body->first);
  CT_EACH_NESTED(op, draft->body) {
    CT_EACH(i, op->operands) {
      ct_value *v = ct_mapped(&inside, ct_operand(op, i));
      if (ct_block_of(v)->func == draft) {
        op->operands.items[i] = v;
      } else if (v->op && ct_ops[v->op->code].form <= CT_FORM_NULLARY) {
        op->operands.items[i] = ct_result(ct_clone(&top, v->op, &inside));
      } else {
        CT_PUSH(arena, &arguments, v);
        CT_PUSH(draft->module->arena, &draft->params, v->type);
        ct_map_value(&inside, v, op->operands.items[i] = ct_add_arg(draft->body, v->type));
      }
    }
  }
  return arguments;
}

// All that a kernel's code depends on.
typedef struct {
  ct_arena *arena;
  ct_map numbers;
  CT_VEC(uint64_t) words;
} spelling;

typedef struct {
  const uint64_t *words;
  size_t count;
  ct_func *func;
} known_kernel;

static void spell_definitions(spelling *s, const ct_value_vec *values) {
  CT_PUSH(s->arena, &s->words, values->len);
  CT_EACH(i, *values) {
    size_t *number = CT_NEW(s->arena, size_t);
    *number = s->numbers.len;
    ct_map_put(s->arena, &s->numbers, (uintptr_t)values->items[i], number);
    CT_PUSH(s->arena, &s->words, (uintptr_t)values->items[i]->type);
  }
}

static void spell_block(spelling *s, const ct_block *block) {
  spell_definitions(s, &block->args);
  CT_EACH_OP(op, block) {
    const uint64_t words[] = {op->code | (uint64_t)op->flags << 16,
                              op->operands.len | (uint64_t)op->align << 32,
                              (uint64_t)op->imm,
                              (uint64_t)op->bits,
                              (uint64_t)(op->bits >> 64),
                              (uintptr_t)op->symbol ^ (uintptr_t)op->text};
    for (size_t i = 0; i < CT_COUNT(words); i++) CT_PUSH(s->arena, &s->words, words[i]);
    CT_EACH(i, op->operands)
      CT_PUSH(s->arena, &s->words,
              *(size_t *)ct_map_get(&s->numbers, (uintptr_t)ct_operand(op, i)));
    CT_EACH_BLOCK(inner, op) spell_block(s, inner);
    spell_definitions(s, &op->results);
  }
}

static ct_func *adopt(const ct_func *draft, const char *name, const ct_loc *loc) {
  ct_func *kernel = ct_add_symbol(draft->module, name);
  kernel->loc = loc;
  kernel->params = draft->params;
  kernel->gpu = draft->gpu;
  kernel->restricted = draft->restricted;
  kernel->body = draft->body;
  kernel->body->func = kernel;
  CT_EACH_NESTED(op, kernel->body) {
    CT_EACH_BLOCK(inner, op) inner->func = kernel;
  }
  return kernel;
}

static ct_func *kernel_for(ct_mapper *m, ct_arena *scratch, const ct_func *draft, const char *name,
                           const ct_loc *loc) {
  spelling s = {.arena = scratch};
  CT_PUSH(scratch, &s.words, draft->restricted);
  CT_PUSH(scratch, &s.words, draft->gpu.block[0]);
  spell_block(&s, draft->body);
  size_t bytes = s.words.len * sizeof *s.words.items;
  uintptr_t key = 1;
  CT_EACH(i, s.words) key = ct_hash_word(key, s.words.items[i]);
  known_kernel *known;
  for (; (known = ct_map_get(&m->kernels, key)); key = ct_hash_word(key, 1))
    if (known->count == s.words.len && !memcmp(known->words, s.words.items, bytes))
      return known->func;
  const char *numbered = ct_format(scratch, "%s_%zu", name, m->kernels.len);
  ct_map_put(m->arena, &m->kernels, key, known = CT_NEW(m->arena, known_kernel));
  *known = (known_kernel){memcpy(ct_alloc(m->arena, bytes, 1), s.words.items, bytes), s.words.len,
                          adopt(draft, numbered, loc)};
  return known->func;
}

void ct_launch_draft(ct_mapper *m, ct_builder *host, ct_builder *draft, const char *name,
                     ct_value *const grid[3], bool is_disjoint) {
  ct_func *func = draft->block->func;
  ct_arena *scratch = ct_arena_create();
  ct_insert(func->body, NULL, CT_OP_RETURN, draft->loc);
  ct_value_vec arguments = capture(scratch, func);
  for (size_t i = 0; is_disjoint && i < arguments.len && i < 64; i++)
    func->restricted |= (uint64_t)(arguments.items[i]->type == &ct_ptr) << i;
  ct_value *sizes[3];
  for (int i = 0; i < 3; i++) sizes[i] = grid[i] ? grid[i] : ct_index(host, 1);
  ct_launch(host, kernel_for(m, scratch, func, name, draft->loc), sizes, NULL, arguments.len,
            arguments.items);
  ct_arena_destroy(scratch);
}

ct_value *ct_scaled_plus(ct_builder *b, ct_value *x, int64_t scale, ct_value *y) {
  return ct_plus(b, ct_binary_imm(b, CT_OP_MULI, x, scale), y);
}

ct_value *ct_is_below(ct_builder *b, ct_value *x, ct_value *y) {
  return ct_compare(b, CT_ULT, x, ct_resize(b, y, x->type, false));
}

ct_value *ct_lesser(ct_builder *b, ct_value *x, ct_value *y) {
  return ct_select(b, ct_is_below(b, x, y), x, y);
}

ct_value *ct_at_least(ct_builder *b, ct_value *x, int64_t y) {
  ct_value *least = ct_consti(b, x->type, y);
  return ct_select(b, ct_is_below(b, x, least), least, x);
}

ct_value *ct_divide_up(ct_builder *b, ct_value *x, ct_value *y) {
  return ct_binary(b, CT_OP_DIVUI, ct_plus(b, x, ct_binary_imm(b, CT_OP_SUBI, y, 1)), y);
}

ct_value *ct_round_up(ct_builder *b, ct_value *x, int64_t multiple) {
  ct_value *count = ct_divide_up(b, x, ct_consti(b, x->type, multiple));
  return ct_binary_imm(b, CT_OP_MULI, count, multiple);
}

ct_value *ct_take_digit(ct_builder *b, ct_value **number, ct_value *base) {
  ct_value *whole = *number;
  if (ct_is_int(base, 1)) return ct_zero(b, whole->type);
  base = ct_resize(b, base, whole->type, false);
  *number = ct_binary(b, CT_OP_DIVUI, whole, base);
  return ct_binary(b, CT_OP_REMUI, whole, base);
}

ct_value *ct_take_digit_of(ct_builder *b, ct_value **number, int64_t base) {
  return ct_take_digit(b, number, ct_consti(b, (*number)->type, base));
}

double ct_size_or(const ct_value *size, double guess) {
  int64_t known;
  return ct_int_value(size, &known) ? (double)known : guess;
}

void ct_push_axis(ct_axes *list, unsigned axis, ct_value *size) {
  list->axes[list->count++] = axis;
  list->sizes.sizes[list->sizes.rank++] = size;
}

double ct_guess_points(const ct_axes *list) {
  double points = 1;
  for (unsigned i = 0; i < list->count; i++)
    points *= ct_size_or(list->sizes.sizes[i], TYPICAL_SIZE);
  return points;
}

void ct_unflatten(ct_builder *b, const ct_axes *list, ct_value *number, ct_value **index) {
  for (unsigned i = list->count; i-- > 0;)
    index[list->axes[i]] = i ? ct_take_digit(b, &number, list->sizes.sizes[i]) : number;
}

ct_op *ct_open_loop(ct_builder *b, ct_value *lower, ct_value *upper, ct_value *step,
                    ct_value *init) {
  ct_op *loop = ct_build(b, CT_OP_FOR, CT_VALUES(lower, upper, step));
  ct_add_arg(ct_add_region(loop), lower->type);
  if (init) ct_carry(loop, init);
  return loop;
}

ct_value *ct_combine_lanes(ct_builder *b, ct_opcode code, ct_value *value, unsigned lanes) {
  for (unsigned distance = lanes / 2; distance; distance /= 2) {
    ct_value *other = ct_shuffle(b, CT_LANE_XOR, value, ct_consti(b, &ct_i32, distance));
    value = ct_binary(b, code, value, other);
  }
  return value;
}
