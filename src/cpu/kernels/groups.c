// groups.c: a kernel joins the group that gives it the most, if both are cheaper together.
#include "cpu/kernels/groups.h"

#include <math.h>

static const double least_cycles = 2000;  // of a kernel that starts a group
static const double leeway = 1.03;  // a small kernel that stayed out would keep later ones out too

static ct_member *describe(const ct_tuner *t, ct_op *kernel, size_t uses) {
  ct_member *m = CT_NEW(t->arena, ct_member);
  *m = (ct_member){.kernel = kernel, .survey = ct_survey_kernel(t->arena, kernel), .uses = uses};
  bool fixed[2];
  ct_find_fixed_factors(t, kernel, fixed);
  m->is_product = ct_plan_product(m->survey, fixed, CT_TURNING_CYCLES, &m->product);
  m->lanes = m->is_product ? (int)m->product.columns : ct_choose_lanes(m->survey, m->survey->axes);
  m->cycles = m->lanes < 0 ? 1 + m->survey->arithmetic + (double)m->survey->reads.len
                           : ct_vector_cycles(m->survey, (unsigned)m->lanes);
  return m;
}

static ct_group *alone(const ct_tuner *t, const ct_member *described) {
  ct_group *g = CT_NEW(t->arena, ct_group);
  ct_member *m = CT_NEW(t->arena, ct_member);
  *m = *described;
  *g = (ct_group){.count = 1, .dimensions = m->survey->parallel, .members = {m}};
  for (unsigned axis = 0; axis < CT_MAX_RANK; axis++) m->axes[axis] = axis;
  double work = m->cycles * ct_volume(m->survey->extents, m->survey->axes) /
                (m->lanes < 0 ? 1 : m->survey->lanes);
  if (work >= least_cycles || m->is_product) ct_choose_blocks(g);
  else g->cycles = work;
  return g;
}

ct_group *ct_group_of_one(const ct_tuner *t, ct_op *kernel, size_t uses) {
  return alone(t, describe(t, kernel, uses));
}

const ct_member *ct_giver_of(const ct_group *g, const ct_value *tensor) {
  for (unsigned i = 0; i < g->count; i++)
    if (g->members[i]->kernel == tensor->op) return g->members[i];
  return NULL;
}

bool ct_is_used_outside(const ct_group *g, const ct_member *m) {
  size_t inside = 0;
  for (unsigned i = 0; i < g->count; i++) {
    const ct_survey *s = g->members[i]->survey;
    CT_EACH(k, s->reads) inside += ct_accessed_tensor(s->reads.items[k].op)->op == m->kernel;
  }
  return inside < m->uses;
}

// The axis of `reader` that goes along a dimension where it reads what `giver` gave; or -1.
static int axis_along(const ct_member *giver, unsigned dimension, const ct_member *reader,
                      const ct_access *read) {
  const ct_value *tensor = ct_result(giver->kernel);
  unsigned own = giver->axes[dimension];
  int position = ct_plain_index(giver->survey->put.op, own);
  if (position < 0 || !ct_is_size_of(ct_operand(giver->kernel, 1 + own), tensor, (size_t)position))
    return -1;
  CT_EACH_AXIS(axis, read->forms[position].axes & reader->survey->parallel) {
    if (ct_plain_index(read->op, axis) == position &&
        ct_is_size_of(ct_operand(reader->kernel, 1 + axis), tensor, (size_t)position))
      return (int)axis;
  }
  return -1;
}

static unsigned shared_dimensions(const ct_group *g, ct_member *m) {
  unsigned dimensions = g->dimensions;
  bool is_first = true;
  CT_EACH_OP(op, m->kernel->regions[0]) {
    if (op->code == CT_OP_DIM && ct_giver_of(g, ct_operand(op, 0))) return 0;
  }
  CT_EACH(i, m->survey->reads) {
    const ct_access *read = &m->survey->reads.items[i];
    const ct_member *giver = ct_giver_of(g, ct_accessed_tensor(read->op));
    CT_EACH_AXIS(d, giver ? g->dimensions : 0) {
      int axis = axis_along(giver, d, m, read);
      if (axis < 0 || (!is_first && m->axes[d] != (unsigned)axis)) dimensions &= ~(1U << d);
      else m->axes[d] = (unsigned)axis;
    }
    is_first &= !giver;
  }
  return is_first || ct_giver_of(g, ct_kernel_init(m->kernel)) ? 0 : dimensions;
}

static bool join(ct_group *g, ct_member *m, double cycles_alone) {
  if (g->count == CT_MOST_MEMBERS) return false;
  ct_group larger = *g;
  larger.dimensions = shared_dimensions(g, m);
  larger.members[larger.count++] = m;
  if (!larger.dimensions) return false;
  ct_choose_blocks(&larger);
  if (!(larger.cycles < (leeway * g->cycles) + cycles_alone + least_cycles)) return false;
  *g = larger;
  return true;
}

typedef struct {
  const ct_tuner *t;
  ct_group_vec groups;
  ct_map homes;  // by tensor
} former;

static ct_group *largest_open(const former *f, ct_value_vec inputs) {
  ct_group *best = NULL;
  double most = 0;
  CT_EACH(i, inputs) {
    ct_group *g = ct_map_get(&f->homes, (uintptr_t)inputs.items[i]);
    if (!g || g->is_closed || ct_bytes_of(inputs.items[i]) <= most) continue;
    most = ct_bytes_of(inputs.items[i]);
    best = g;
  }
  return best;
}

static ct_group *find_home(former *f, ct_op *kernel, size_t uses, ct_value_vec inputs) {
  ct_member *m = describe(f->t, kernel, uses);
  ct_group *own = alone(f->t, m), *g = largest_open(f, inputs);
  if (!g || !join(g, m, own->cycles)) {
    if (own->cycles < least_cycles && !m->is_product) return NULL;
    CT_PUSH(f->t->arena, &f->groups, g = own);
  }
  ct_map_put(f->t->arena, &f->homes, (uintptr_t)ct_result(kernel), g);
  return g;
}

ct_group_vec ct_form_groups(const ct_tuner *t, const ct_map *uses, ct_block *block) {
  former f = {.t = t};
  CT_EACH_OP(op, block) {
    ct_value_vec inputs = ct_inputs_of(t->arena, op);
    const size_t *count =
        op->code == CT_OP_KERNEL ? ct_map_get(uses, (uintptr_t)ct_result(op)) : NULL;
    const ct_group *home =
        count && !ct_is_fixed(t->fixed, ct_result(op)) ? find_home(&f, op, *count, inputs) : NULL;
    CT_EACH(i, inputs) {
      ct_group *g = ct_map_get(&f.homes, (uintptr_t)inputs.items[i]);
      if (g && g != home) g->is_closed = true;
    }
  }
  return f.groups;
}
