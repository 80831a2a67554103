// remat_choose.c: which values to recompute, so that fewer registers are alive at a peak.
// Each value that is needed after the peak is either kept, for the price of its registers, or made
// again from its operands, for the price of the work. One minimum cut makes all these choices at
// once, so values that share an operand are judged together. The price of a register is the
// lowest that frees enough.
#include <stdlib.h>

#include "base/cut.h"
#include "gpu/conflicts.h"
#include "gpu/remat.h"
#include "ir/gpu.h"

enum { FURTHEST = 10 };  // from a late use, in ops, that anything is recomputed

typedef struct {
  unsigned node;         // its "needed"; the next is its "recomputed". Zero if it plays no part
  unsigned distance;     // from a late use
  unsigned first, last;  // the sites that may need it
  unsigned depth;        // of the deepest of them
  bool is_late, is_repeatable, must_stay;
} candidate;

typedef struct {
  ct_relief *relief;
  const ct_liveness *l;
  ct_register_class class;
  candidate *candidates;  // by the index of a life
  ct_op_vec writes;       // and barriers, in order
  unsigned node_count;
} chooser;

static bool contains(const ct_point *outer, unsigned gap) {
  return outer->index <= gap && gap < outer->last;
}

// The user, or the outermost loop round it that the peak is not in. Branches are entered.
static const ct_point *site_of(const ct_relief *r, const ct_point *user) {
  const ct_point *site = user;
  for (const ct_op *op = user->op->block->parent; op; op = op->block->parent) {
    const ct_point *outer = ct_point_of(r->liveness, op);
    if (contains(outer, r->peak->index)) break;
    if (ct_is_loop(op)) site = outer;
  }
  return site;
}

static void want(candidate *c, unsigned first, unsigned last, unsigned depth, unsigned distance) {
  if (!c->node) *c = (candidate){.node = 1, distance, first, last, depth};
  if (distance < c->distance) c->distance = distance;
  if (first < c->first) c->first = first;
  if (last > c->last) c->last = last;
  if (depth > c->depth) c->depth = depth;
}

static void note_late_uses(chooser *c, const ct_point *user) {
  ct_relief *r = c->relief;
  unsigned peak = r->peak->index;
  for (size_t i = ct_is_reload(c->l->gpu, user->op); i < user->op->operands.len; i++) {
    const ct_life *life = ct_life_of(c->l, ct_operand(user->op, i));
    bool bounds_peak = user->op->code == CT_OP_FOR && (i == 1 || i == 2) && contains(user, peak);
    if (life->holder->born > peak) continue;
    candidate *own = &c->candidates[life->index];
    if (ct_needed_until(c->l, life->holder->value, user) <= peak && !bounds_peak) continue;
    const ct_point *site = site_of(r, user);
    want(own, site->index, site->index, site->depth, 0);
    own->is_late = true;
    own->must_stay |= bounds_peak;
    if (!bounds_peak)
      CT_PUSH(r->arena, &r->uses, (ct_late_use){user, site, &user->op->operands.items[i]});
  }
}

static bool synchronizes(const ct_op *op) {
  return op->code == CT_OP_BARRIER || op->code == CT_OP_WAIT || op->code == CT_OP_ATOMIC;
}

// Another thread's write reaches this one only where they synchronize, and it runs the same code.
static bool is_unchanged(const chooser *c, const ct_point *load, unsigned until) {
  bool is_ever_written = false, passes_barrier = false;
  CT_EACH(i, c->writes) {
    const ct_op *write = c->writes.items[i];
    unsigned from = ct_point_of(c->l, write)->index;
    for (const ct_op *op = write->block->parent; op; op = op->block->parent) {
      const ct_point *outer = ct_point_of(c->l, op);
      if (ct_is_loop(op) && outer->index > load->index) from = outer->index;
    }
    bool is_between = from > load->index && from < until,
         overwrites = ct_ops_conflict(write, load->op);
    if (is_between && overwrites) return false;
    is_ever_written |= overwrites;
    passes_barrier |= is_between && synchronizes(write);
  }
  return !is_ever_written || !passes_barrier;
}

static bool can_repeat(const chooser *c, const ct_life *life, const candidate *own) {
  const ct_op *op = life->value->op;
  if (life->holder != life) return true;
  if (!op || op->regions[0] || !op->operands.len) return false;  // a copy needs something to pin
  if (own->must_stay || own->distance >= FURTHEST || !life->size) return false;
  if (!(ct_own_effects(op) & ~(unsigned)CT_TRAPS)) return true;
  if (op->code != CT_OP_LOAD && op->code != CT_OP_LOAD_WIDE) return false;
  if (!ct_shared_buffer(ct_operand(op, 0)) && ct_is_pipelined(op->block)) return false;
  return ct_own_effects(op) == CT_READS && is_unchanged(c, ct_point_of(c->l, op), own->last);
}

// What kept an earlier copy in its place is not needed for the next.
static size_t inputs_of(const ct_op *op) { return op->code == CT_OP_PIN ? 1 : op->operands.len; }

static void find_candidates(chooser *c) {
  CT_EACH(i, c->l->points) {
    const ct_point *point = c->l->points.items[i];
    if (ct_own_effects(point->op) & CT_WRITES) CT_PUSH(c->relief->arena, &c->writes, point->op);
    if (!point->is_dead) note_late_uses(c, point);
  }
  c->node_count = CT_FIRST_NODE;
  for (size_t i = c->l->lives.len; i--;) {
    const ct_life *life = c->l->lives.items[i];
    candidate *own = &c->candidates[i];
    if (!own->node) continue;
    own->node = c->node_count;
    c->node_count += 2;
    own->is_repeatable = can_repeat(c, life, own);
    for (size_t k = 0; own->is_repeatable && k < inputs_of(life->value->op); k++) {
      candidate *operand = &c->candidates[ct_life_of(c->l, ct_operand(life->value->op, k))->index];
      want(operand, own->first, own->last, own->depth, own->distance + 1);
      operand->must_stay |= own->must_stay;
    }
  }
}

// A loop's index is alive anyway. The other file is cheap, but not free.
static double keeping_cost(const chooser *c, const ct_life *life, double price) {
  if (life->holder != life) return CT_UNCUTTABLE;
  const ct_op *loop = life->value->op ? NULL : life->value->owner->parent;
  if (!life->is_used || (loop && loop->code == CT_OP_FOR && !life->value->index)) return 0;
  return life->size * price * (ct_same_file(life->class, c->class) ? 1 : 0.125);
}

static ct_network *cut_at(const chooser *c, double price) {
  ct_network *network = ct_new_network(c->relief->arena, c->node_count);
  CT_EACH(i, c->l->lives) {
    const ct_life *life = c->l->lives.items[i];
    const candidate *own = &c->candidates[i];
    if (!own->node) continue;
    if (own->is_late) ct_connect(network, CT_SOURCE, own->node, CT_UNCUTTABLE);
    ct_connect(network, own->node, own->is_repeatable ? own->node + 1 : CT_SINK,
               keeping_cost(c, life, price));
    if (!own->is_repeatable) continue;
    const ct_op *op = life->value->op;
    ct_connect(network, own->node + 1, CT_SINK, ct_work_at(c->l, op, own->depth));
    for (size_t k = 0; k < inputs_of(op); k++)
      ct_connect(network, own->node + 1,
                 c->candidates[ct_life_of(c->l, ct_operand(op, k))->index].node, CT_UNCUTTABLE);
  }
  ct_cut(network);
  return network;
}

// The registers that the present choice keeps across the peak, for the late uses.
static unsigned kept_registers(const chooser *c, bool *is_needed) {
  unsigned kept = 0;
  CT_EACH(i, c->l->lives) is_needed[i] = c->candidates[i].is_late;
  for (size_t i = c->l->lives.len; i--;) {
    const ct_life *life = c->l->lives.items[i];
    if (!is_needed[i]) continue;
    if (!c->relief->is_recomputed[i] && life->holder == life) {
      kept += ct_same_file(life->class, c->class) && keeping_cost(c, life, 1) > 0 ? life->size : 0;
      continue;
    }
    for (size_t k = 0; k < inputs_of(life->value->op); k++)
      is_needed[ct_life_of(c->l, ct_operand(life->value->op, k))->index] = true;
  }
  return kept;
}

typedef struct {
  const ct_life *life;
  unsigned next_use;
} spare;

static int by_next_use(const void *x, const void *y) {
  const spare *a = x, *b = y;
  if (a->next_use != b->next_use) return a->next_use < b->next_use ? -1 : 1;
  return a->life->index < b->life->index ? -1 : 1;
}

// Values of equal cost all change sides at one price. Those that are used soonest stay, as far as
// there is room.
static void keep_spares(const chooser *c, unsigned room, bool *is_needed) {
  CT_VEC(spare) spares = {0};
  CT_EACH(i, c->l->lives) {
    const ct_life *life = c->l->lives.items[i];
    if (c->relief->is_recomputed[i] && c->candidates[i].is_late && life->holder == life)
      CT_PUSH(c->relief->arena, &spares, (spare){life, c->candidates[i].first});
  }
  if (spares.len) qsort(spares.items, spares.len, sizeof *spares.items, by_next_use);
  CT_EACH(i, spares) {
    bool *is_recomputed = &c->relief->is_recomputed[spares.items[i].life->index];
    *is_recomputed = false;
    *is_recomputed = kept_registers(c, is_needed) > room;
  }
}

// Chooses at this price of a register at the peak, in instructions. Returns the registers kept.
static unsigned choose_at(const chooser *c, double price, bool *is_needed) {
  const ct_network *network = cut_at(c, price * ct_loop_weight(c->relief->peak->depth));
  CT_EACH(i, c->l->lives)
    c->relief->is_recomputed[i] =
        c->candidates[i].is_repeatable && ct_is_with_source(network, c->candidates[i].node + 1);
  return kept_registers(c, is_needed);
}

unsigned ct_choose_recomputed(ct_relief *relief, ct_register_class class, unsigned excess) {
  static const double prices[] = {1.25, 2.5, 3.75, 6.25, 8.75, 12.5, 17.5, 24, 32, 44, 60, 80};
  const ct_liveness *l = relief->liveness;
  chooser c = {relief, l, class,
               .candidates = CT_NEW_ARRAY(relief->arena, candidate, l->lives.len)};
  bool *is_needed = CT_NEW_ARRAY(relief->arena, bool, l->lives.len);
  relief->is_recomputed = CT_NEW_ARRAY(relief->arena, bool, l->lives.len);
  find_candidates(&c);
  unsigned before = kept_registers(&c, is_needed);
  size_t low = 0, high = CT_COUNT(prices) - 1;
  while (low < high) {
    size_t middle = low + ((high - low) / 3);
    if (choose_at(&c, prices[middle], is_needed) + excess > before) low = middle + 1;
    else high = middle;
  }
  if (choose_at(&c, prices[low], is_needed) + excess < before)
    keep_spares(&c, before - excess, is_needed);
  unsigned kept = kept_registers(&c, is_needed);
  return kept < before ? before - kept : 0;
}
