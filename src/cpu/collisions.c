// collisions.c: keep the members of a team from adding to the same memory at once.
//
// Many may read one number, and so add to its adjoint. An addition needs nothing if its memory is
// the member's own, or if the member also stores there, since the region has no races. It is atomic
// where its addresses cannot be bounded beforehand. Any other gets a shift from the run time, which
// compares the members' ranges, and gives private sums to those that meet.
#include "analysis/footprint.h"
#include "cpu/teams.h"
#include "opt/opt.h"

enum { TOUCHES = 't', ADDS_ATOMICALLY = 'a', FLOATS = 'f', DOUBLES = 'd', LOWER_CASE = 0x20 };
enum { PAIRS = ':', MAY_MEET = '0', INTERLEAVE = '1' };

typedef struct {
  ct_arena *arena;
  ct_func *work;
  ct_team_writes writes;
  ct_map entered, stores;              // the second by address
  ct_map hidden_sums, hidden_touches;  // the groups that have some without bounds
  ct_map personal;
  bool touches_all;
  ct_team_streams streams;
} finder;

static void put(const finder *f, ct_map *groups, unsigned group) {
  if (group) ct_map_put(f->arena, groups, group, groups);
}
static bool has(const ct_map *groups, unsigned group) { return group && ct_map_get(groups, group); }

static const ct_block *code_behind(const ct_op *op) {
  return op->symbol && !op->symbol->origin ? op->symbol->body : NULL;
}

static bool is_shared_sum(const ct_op *op) {
  return op->code == CT_OP_ACCUMULATE && !(op->flags & CT_UNSHARED);
}

static bool can_add(ct_arena *arena, ct_map *seen, const ct_block *block) {
  if (ct_map_get(seen, (uintptr_t)block)) return true;
  ct_map_put(arena, seen, (uintptr_t)block, seen);
  CT_EACH_LIVE(op, block) {
    if (code_behind(op) && !can_add(arena, seen, code_behind(op))) return false;
    if (is_shared_sum(op) && ct_accessed_type(op) != &ct_f32 && ct_accessed_type(op) != &ct_f64)
      return false;
  }
  return true;
}

bool ct_can_add_atomically(ct_arena *arena, const ct_block *block) {
  return can_add(arena, &(ct_map){0}, block);
}

ct_value *ct_accessed_address(const ct_op *op, bool is_written) {
  if (ct_calls_any(op, CT_ADDS)) return is_written ? ct_operand(op, 0) : NULL;
  if (is_written) return ct_written_address(op);
  return op->code == CT_OP_ACCUMULATE ? NULL : ct_read_address(op);
}

// The call keeps the group, for other teams that reach the same function.
static void make_atomic(ct_op *op) {
  if (op->code != CT_OP_ACCUMULATE) return;
  ct_builder b = ct_builder_before(op);
  ct_call_runtime(&b, ct_accessed_type(op) == &ct_f32 ? CT_ADDS "f32" : CT_ADDS "f64", NULL,
                  CT_VALUES(ct_operand(op, 1), ct_operand(op, 0)));
  op->symbol = op->prev->symbol;
  op->operands = op->prev->operands;
  op->code = CT_OP_CALL;
  op->flags = op->align = 0;
  ct_erase(op->prev);
}

static bool is_sum(const ct_op *op) { return is_shared_sum(op) || ct_calls_any(op, CT_ADDS); }

static void note_write(finder *f, const ct_op *op) {
  ct_value *to = ct_accessed_address(op, true);
  bool is_float = is_sum(op) || (ct_ops[op->code].form == CT_FORM_STORE &&
                                 ct_accessed_type(op)->kind == CT_FLOAT);
  if (to) put(f, is_float ? &f->writes.floats : &f->writes.others, op->group);
  if (to) f->writes.all |= !op->group && !ct_allocation_of(to);
  if (to || code_behind(op) || !(ct_own_effects(op) & CT_WRITES)) return;
  f->writes.all |=
      op->code == CT_OP_FOREIGN ||
      (op->code == CT_OP_CALL && !op->symbol->only_prints && !ct_calls_any(op, "cotan_t"));
}

static void hide(finder *f, ct_op *op) {
  if (is_sum(op)) make_atomic(op);
  put(f, is_sum(op) ? &f->hidden_sums : &f->hidden_touches, op->group);
  f->touches_all |= !op->group;
}

static bool is_shared_access(const ct_op *op, ct_value *address) {
  return address && (is_sum(op) || (op->code != CT_OP_ACCUMULATE && !ct_allocation_of(address)));
}

static void visit_callee(finder *f, const ct_block *body) {
  if (ct_map_get(&f->entered, (uintptr_t)body)) return;
  ct_map_put(f->arena, &f->entered, (uintptr_t)body, f);
  CT_EACH_LIVE(op, body) {
    note_write(f, op);
    if (code_behind(op)) visit_callee(f, code_behind(op));
    for (int is_written = 0; is_written < 2; is_written++)
      if (is_shared_access(op, ct_accessed_address(op, is_written))) hide(f, op);
  }
}

// Two guards on one condition, as those for a constant pointer are, count as one.
static bool runs_whenever(const ct_op *store, const ct_op *sum) {
  const ct_op *a = store->block->parent, *b = sum->block->parent;
  if (ct_encloses(store->block, sum->block)) return true;
  return a && b && a->code == CT_OP_IF && b->code == CT_OP_IF && ct_encloses(a->block, b->block) &&
         ct_operand(a, 0) == ct_operand(b, 0) &&
         (store->block == a->regions[0]) == (sum->block == b->regions[0]);
}

static char kind_of(const finder *f, const ct_op *op, bool is_critical) {
  if (!is_sum(op)) return TOUCHES;
  if (op->code == CT_OP_CALL || is_critical || !op->group) return ADDS_ATOMICALLY;
  const ct_op *store = ct_map_get(&f->stores, (uintptr_t)ct_operand(op, 1));
  if (store && runs_whenever(store, op)) return TOUCHES;
  if (op->align && op->align < ct_accessed_type(op)->size) return ADDS_ATOMICALLY;
  return ct_accessed_type(op) == &ct_f32 ? FLOATS : DOUBLES;
}

// One range for both x[0] and x[i] would span the shares of all earlier members.
static void add_access(finder *f, ct_op *op, ct_value *address, char kind) {
  ct_value *base = ct_base_of(address);
  bool is_personal =
      ct_map_get(&f->personal, (uintptr_t)address) || ct_ops[op->code].form == CT_FORM_COPY;
  size_t i = 0;
  for (const ct_team_stream *s = f->streams.items; i < f->streams.len; s++, i++)
    if (s->base == base && s->kind == kind && s->group == op->group &&
        s->is_personal == is_personal)
      break;
  if (i == f->streams.len)
    CT_PUSH(f->arena, &f->streams,
            (ct_team_stream){base, kind, .group = op->group, .is_personal = is_personal});
  CT_PUSH(f->arena, &f->streams.items[i].accesses, op);
}

// An addition in a critical section may meet one outside it, where the same number was only read.
static void visit_work(finder *f) {
  for (int round = 0; round < 2; round++) {
    int depth = 0;
    CT_EACH_LIVE(op, f->work->body) {
      if (ct_calls(op, CT_AWAITS)) depth += ct_is_int(ct_operand(op, 0), 0) ? -(depth > 0) : 1;
      if (op->code == CT_OP_STORE && !depth)
        ct_map_put(f->arena, &f->stores, (uintptr_t)ct_operand(op, 1), op);
      if (!round) continue;
      note_write(f, op);
      if (code_behind(op)) visit_callee(f, code_behind(op));
      for (int is_written = 0; is_written < 2; is_written++) {
        ct_value *address = ct_accessed_address(op, is_written);
        if (is_shared_access(op, address)) add_access(f, op, address, kind_of(f, op, depth > 0));
      }
    }
  }
}

static bool can_shift(const ct_team_stream *s) {
  return s->kind != TOUCHES && s->kind != ADDS_ATOMICALLY;
}

static void add_atomically(ct_team_stream *s) {
  s->kind = ADDS_ATOMICALLY;
  CT_EACH(i, s->accesses) make_atomic(s->accesses.items[i]);
}

static void hide_unbounded(finder *f, ct_func *survey) {
  ct_map unbounded = ct_bound_addresses(f->work, &f->writes, f->streams, survey);
  size_t kept = 0;
  CT_EACH(i, f->streams) {
    ct_team_stream *s = &f->streams.items[i];
    bool is_hidden = ct_map_get(&unbounded, i + 1);
    if (s->kind == ADDS_ATOMICALLY || (is_hidden && can_shift(s))) add_atomically(s);
    if (is_hidden) put(f, s->kind == TOUCHES ? &f->hidden_touches : &f->hidden_sums, s->group);
    else f->streams.items[kept++] = *s;
    f->touches_all |= is_hidden && !s->group;
  }
  f->streams.len = kept;
}

// Private sums must not hide from a load or a store, so all of those need bounds.
static void keep_streams_that_matter(finder *f) {
  ct_map shifted = {0};
  CT_EACH(i, f->streams) {
    ct_team_stream *s = &f->streams.items[i];
    if (!can_shift(s)) continue;
    if (f->touches_all || has(&f->hidden_touches, s->group)) add_atomically(s);
    else put(f, &shifted, s->group);
    if (can_shift(s) && has(&f->hidden_sums, s->group)) s->kind &= ~LOWER_CASE;
  }
  size_t kept = 0;
  CT_EACH(i, f->streams) {
    const ct_team_stream *s = &f->streams.items[i];
    if (s->group ? has(&shifted, s->group) : shifted.len > 0) f->streams.items[kept++] = *s;
  }
  f->streams.len = kept;
}

static void shift(const finder *f, size_t stream) {
  const ct_block *body = f->work->body;
  ct_builder top = ct_builder_before(body->first);
  top.group = ++f->work->module->group_count;
  ct_value *by =
      ct_load(&top, &ct_i64, ct_field(&top, body->args.items[2], 8 * (int64_t)stream), 0);
  ct_op_vec accesses = f->streams.items[stream].accesses;
  CT_EACH(i, accesses) {
    ct_builder b = ct_builder_before(accesses.items[i]);
    ct_value **address = &accesses.items[i]->operands.items[1];
    *address = ct_compute(&b, CT_OP_OFFSET, &ct_ptr, 1, 0, CT_VALUES(*address, by));
  }
}

// As runtime/parallel/team.h has it.
static const char *describe_streams(const finder *f) {
  size_t width = f->streams.len;
  char *text = CT_NEW_ARRAY(f->arena, char, ((width + 1) * width) + 2), *pair = text + width + 1;
  CT_EACH(i, f->streams) {
    const ct_team_stream *s = &f->streams.items[i];
    text[i] = s->kind;
    CT_EACH(k, f->streams) {
      bool interleave =
          can_shift(s) && ct_streams_interleave(s, &f->streams.items[k], &f->personal);
      *pair++ = interleave ? INTERLEAVE : MAY_MEET;
      if (interleave) text[width] = PAIRS;
    }
  }
  return text;
}

const char *ct_separate_additions(ct_func *work, ct_func **survey) {
  finder f = {.arena = work->module->scratch, .work = work};
  f.personal = ct_personal_values(f.arena, work);
  visit_work(&f);
  bool has_sums = false;
  CT_EACH(i, f.streams) has_sums |= f.streams.items[i].kind != TOUCHES;
  if (!has_sums) return "";
  ct_func *trial = ct_clone_declaration(work, ct_format(f.arena, "%s.survey", work->name));
  hide_unbounded(&f, trial);
  trial->body = NULL;
  keep_streams_that_matter(&f);
  if (!f.streams.len) return "";
  ct_bound_addresses(work, &f.writes, f.streams, *survey = trial);
  (void)ct_simplify(trial);
  (void)ct_dce(trial);
  const char *text = describe_streams(&f);
  CT_EACH(i, f.streams) {
    if (can_shift(&f.streams.items[i])) shift(&f, i);
  }
  return text;
}
