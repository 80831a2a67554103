// shapes.c: the three sets grow until they settle. Then each op is checked.
// A pointer may not be own in one run and shared in another, and nothing but offsets, comparisons
// and accesses may see an own one. Null and poison are neither.
#include "analysis/shapes.h"

#include "analysis/memory.h"

enum { VARIES = 1, OWN = 2, SHARED = 4, HOME = OWN | SHARED };
enum { LARGEST_STACK_OBJECT = 1024 };

static unsigned marks_at(const ct_shapes *s, uintptr_t key) {
  return (ct_map_get(&s->varying, key) ? VARIES : 0) | (ct_map_get(&s->own, key) ? OWN : 0) |
         (ct_map_get(&s->shared, key) ? SHARED : 0);
}

static unsigned marks_of(const ct_shapes *s, const ct_value *v) {
  if (ct_is(v, CT_OP_NULL) || ct_is(v, CT_OP_POISON)) return 0;
  return ct_is_inside(s->loop, v) ? marks_at(s, (uintptr_t)v) : SHARED;
}

static void mark(ct_shapes *s, uintptr_t key, unsigned marks) {
  if (key && (marks & VARIES)) ct_map_put(s->arena, &s->varying, key, s);
  if (key && (marks & OWN)) ct_map_put(s->arena, &s->own, key, s);
  if (key && (marks & SHARED)) ct_map_put(s->arena, &s->shared, key, s);
}

ct_value *ct_scalar_address(const ct_op *op) {
  ct_form form = ct_ops[op->code].form;
  return form == CT_FORM_LOAD || form == CT_FORM_STORE ? ct_operand(op, op->operands.len - 1)
                                                       : NULL;
}

bool ct_diverges(const ct_shapes *s, const ct_op *op) {
  if (op->code == CT_OP_WHILE) return ct_varies(s, ct_operand(op->regions[0]->last, 0));
  return op->regions[0] && ct_varies(s, ct_operand(op, op->code == CT_OP_FOR));
}

// The outermost block that runs with the same lanes as `op`, and has no other in between.
static const ct_block *mask_of(const ct_shapes *s, const ct_op *op) {
  while (op->block->parent != s->loop && !ct_diverges(s, op->block->parent)) op = op->block->parent;
  return op->block;
}

static bool has_all_lanes(const ct_shapes *s, const ct_op *op) {
  return mask_of(s, op)->parent == s->loop;
}

static bool is_allocation(const ct_op *op) {
  return op->code == CT_OP_ALLOCA || op->code == CT_OP_TAPE_ALLOC;
}

bool ct_may_write_all_lanes(const ct_shapes *s, const ct_op *write) {
  const ct_op *source = ct_base_of(ct_written_address(write))->op;
  if (ct_varies(s, ct_written_address(write))) return false;
  return has_all_lanes(s, write) ||
         (source && is_allocation(source) && mask_of(s, source) == mask_of(s, write));
}

bool ct_is_uniform(const ct_shapes *s, const ct_op *op) {
  if (op->regions[0]) return !ct_diverges(s, op);
  if (ct_written_address(op) || is_allocation(op)) return false;
  CT_EACH(i, op->operands) {
    if (ct_varies(s, ct_operand(op, i))) return false;
  }
  return (op->code != CT_OP_OFFSET && op->code != CT_OP_LOAD) || !ct_is_own(s, ct_operand(op, 0));
}

// Where one arm gives poison, its lanes may as well have the other's value.
static void visit_regions(ct_shapes *s, const ct_op *op) {
  CT_EACH(i, op->results) {
    unsigned marks = ct_is_loop(op) ? marks_of(s, *ct_carried_init(op, i)) : 0;
    bool is_choice = ct_diverges(s, op);
    CT_EACH_BLOCK(inner, op) {
      ct_value **yielded = ct_yielded(inner, i);
      if (yielded) marks |= marks_of(s, *yielded);
      if (yielded && !ct_is_loop(op) && ct_is(*yielded, CT_OP_POISON)) is_choice = false;
    }
    if (is_choice) marks |= VARIES;
    mark(s, (uintptr_t)op->results.items[i], marks);
    if (ct_is_loop(op)) mark(s, (uintptr_t)ct_carried_arg(op, i), marks);
  }
}

static unsigned marks_of_result(const ct_shapes *s, const ct_op *op) {
  unsigned all = 0, first = op->operands.len ? marks_of(s, ct_operand(op, 0)) : 0;
  CT_EACH(i, op->operands)
    all |= marks_of(s, ct_operand(op, i)) & (i || op->code != CT_OP_SELECT ? ~0U : VARIES);
  if (is_allocation(op)) return OWN;
  if (op->code == CT_OP_LOAD && (first & OWN))
    return (first & VARIES) | (op->group ? marks_at(s, op->group) : 0);
  if (op->code == CT_OP_LOAD || op->code == CT_OP_OFFSET) return (all & VARIES) | (first & HOME);
  return op->code == CT_OP_SELECT ? all : (all & VARIES) | SHARED;
}

static void visit(ct_shapes *s, const ct_op *op) {
  if (op->regions[0]) {
    visit_regions(s, op);
  } else if (ct_ops[op->code].form == CT_FORM_STORE && ct_is_own(s, ct_operand(op, 1))) {
    bool is_plain = op->code == CT_OP_STORE && ct_may_write_all_lanes(s, op);
    mark(s, op->group, marks_of(s, ct_operand(op, 0)) | (is_plain ? 0 : VARIES));
  } else if (op->results.len == 1) {
    mark(s, (uintptr_t)ct_result(op), marks_of_result(s, op));
  }
}

static bool fits_lane(const ct_type *type) {
  if (type->kind == CT_FLOAT) return type == &ct_f32 || type == &ct_f64;
  return type->bits == 1 || (type->bits == 8 * type->size && 8 % type->size == 0);
}

static bool is_sound(const ct_shapes *s, const ct_value *v) {
  unsigned marks = marks_of(s, v);
  if ((marks & OWN) && ((marks & SHARED) || v->type != &ct_ptr)) return false;
  return !(marks & VARIES) || fits_lane(v->type);
}

// Interleaving holds only if all accesses to a byte have the same size and start.
static bool can_access(const ct_shapes *s, const ct_op *op, ct_map *first_accesses) {
  const ct_type *type = ct_accessed_type(op);
  unsigned home = marks_of(s, ct_scalar_address(op)) & HOME;
  if (home == SHARED && ct_is_uniform(s, op)) return true;
  if (type == &ct_i1 || !fits_lane(type) || !home) return false;
  if (home == SHARED) return !ct_is_own(s, ct_operand(op, 0));
  if (!op->group || (op->align && op->align < type->size)) return false;
  const ct_op *first = ct_map_get(first_accesses, op->group);
  if (!first) ct_map_put(s->arena, first_accesses, op->group, (void *)op);
  return !first || ct_accessed_type(first)->size == type->size;
}

static bool sees_no_lanes(const ct_shapes *s, const ct_op *op) {
  CT_EACH(i, op->operands) {
    if (marks_at(s, (uintptr_t)ct_operand(op, i)) & (VARIES | OWN)) return false;
  }
  return true;
}

static bool can_branch(const ct_shapes *s, const ct_op *op) {
  CT_EACH_BLOCK(inner, op) {
    if (!ct_is_dead_end(inner)) continue;
    if (op->code != CT_OP_IF || ct_diverges(s, op) || !has_all_lanes(s, op)) return false;
    CT_EACH_NESTED(last_words, inner) {
      if (!sees_no_lanes(s, last_words)) return false;
    }
  }
  return op->code != CT_OP_FOR ||
         (ct_operand(op, 1)->type == &ct_i64 && ct_is_int(ct_operand(op, 0), 0) &&
          ct_is_int(ct_operand(op, 2), 1));
}

static bool has_vector_form(const ct_shapes *s, const ct_op *op) {
  int64_t bytes;
  switch (op->code) {
    case CT_OP_ALLOCA:
      return ct_int_value(ct_operand(op, 0), &bytes) && bytes >= 0 &&
             bytes <= LARGEST_STACK_OBJECT && op->block->parent == s->loop;
    case CT_OP_TAPE_ALLOC: return true;
    case CT_OP_STACK_SAVE:
    case CT_OP_STACK_RESTORE:
    case CT_OP_TAPE_MARK:
    case CT_OP_TAPE_RELEASE:
      return has_all_lanes(s, op) && sees_no_lanes(s, op) &&
             (!op->operands.len || ct_is_inside(s->loop, ct_operand(op, 0)));
    case CT_OP_MEMSET:
      return ct_is_own(s, ct_operand(op, 0)) && ct_may_write_all_lanes(s, op) &&
             !ct_varies(s, ct_operand(op, 1)) && !ct_varies(s, ct_operand(op, 2));
    case CT_OP_PREFETCH: return sees_no_lanes(s, op);
    case CT_OP_PTRTOINT: return !ct_is_own(s, ct_operand(op, 0));
    case CT_OP_OFFSET: return marks_of(s, ct_operand(op, 0)) & HOME;
    default: break;
  }
  if (op->regions[0]) return can_branch(s, op);
  ct_form form = ct_ops[op->code].form;
  return form <= CT_FORM_CAST || form == CT_FORM_YIELD || form == CT_FORM_CONDITION;
}

static bool check(const ct_shapes *s) {
  const ct_block *body = s->loop->regions[0];
  ct_map first_accesses = {0};
  CT_EACH_LIVE(op, body) {
    if (op->flags & CT_VOLATILE) return false;
    if (!(ct_scalar_address(op) ? can_access(s, op, &first_accesses) : has_vector_form(s, op)))
      return false;
    CT_EACH(i, op->operands) {
      if (!is_sound(s, ct_operand(op, i)) || (op == body->last && ct_is_own(s, ct_operand(op, i))))
        return false;
    }
    CT_EACH(i, op->results) {
      if (!is_sound(s, op->results.items[i])) return false;
    }
  }
  return true;
}

bool ct_find_shapes(ct_arena *arena, const ct_op *loop, ct_shapes *out) {
  const ct_block *body = loop->regions[0];
  *out = (ct_shapes){.arena = arena, .loop = loop};
  if (loop->code != CT_OP_FOR || !can_branch(out, loop)) return false;
  CT_EACH(i, body->args) {
    if (!fits_lane(body->args.items[i]->type)) return false;
    mark(out, (uintptr_t)body->args.items[i], VARIES | SHARED);
  }
  for (size_t known = 0; known != out->varying.len + out->own.len + out->shared.len;) {
    known = out->varying.len + out->own.len + out->shared.len;
    CT_EACH_LIVE(op, body) visit(out, op);
  }
  return check(out);
}
