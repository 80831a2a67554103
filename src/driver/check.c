// check.c: `cotan check` compares derivatives with central differences.
//
// Each derivative gives the slope of one number, a random combination of a function's outputs,
// along a probe: one element of a variable, or all of them with random signs. Most probes agree at
// the first step. For the others a ladder of steps finds the most trustworthy difference, and its
// error. Where the slopes to the left and to the right stay apart as the step shrinks, there is a
// kink. Any answer may be right there, so the probe is tried again a little to the side.
#include <math.h>
#include <string.h>

#include "driver/run.h"

enum { MOST_WHOLE = 64, SAMPLES = 8, MOST_RUNGS = 24, MOST_SHOWN = 5 };
#define DENSE SIZE_MAX

typedef struct {
  const ct_loaded *l;
  ct_arena *arena;
  uint64_t random;
  double epsilon, step, tolerance;
  ct_tensor_vec inputs, seeds, states;
  size_t mismatches, kinks, unclear;
  bool has_failed;  // a call has

  ct_function_kind kind;
  ct_positions variables;
  const cotan_port *ports;
  // The number is the sum of these outputs of this function, each times its factors.
  const cotan_function *function;
  ct_words names;
  ct_tensor_vec factors;
  ct_tensor_vec slopes;  // of that number by each variable, as the library gives them
} checker;

typedef struct {
  size_t variable, element;  // the first among those of the checker
  DLTensor *tensor, *start, *direction;
  double scale, least_scale;
} probe;

static DLTensor *variable_tensor(const checker *c, size_t port) {
  if (port < c->inputs.len) return c->inputs.items[port];
  return (DLTensor *)c->l->weight(c->l->instance, c->ports[port].name);
}

static DLTensor *zeros_like(const checker *c, const DLTensor *t) {
  return ct_new_tensor(c->arena, t->dtype, t->ndim, t->shape);
}

static DLTensor *random_like(checker *c, const DLTensor *t) {
  DLTensor *made = zeros_like(c, t);
  for (size_t i = ct_tensor_count(t); i-- > 0;) {
    double size = 0.5 + ct_random(&c->random);
    ct_set_element(made, i, ct_random(&c->random) < 0.5 ? -size : size);
  }
  return made;
}

// Every call starts from the same state. `tangents` go by the checker's variables, and may be null.
static bool call(checker *c, const cotan_function *f, DLTensor *const *tangents) {
  const cotan_library *library = c->l->library;
  CT_EACH(i, c->states) {
    const DLTensor *saved = c->states.items[i];
    if (saved)
      memcpy(c->l->weight(c->l->instance, library->weights[i].name)->data, saved->data,
             ct_tensor_bytes(saved));
  }
  ct_tensor_vec inputs = c->inputs;
  for (size_t i = inputs.len, seed = 0; i < f->input_count; i++) {
    const cotan_port *port = &f->inputs[i];
    DLTensor *t = port->role == COTAN_SEED ? c->seeds.items[seed++] : NULL;
    for (size_t k = 0; port->role == COTAN_TANGENT && tangents && k < c->variables.len; k++)
      if (!strcmp(port->name + strlen("tangent."), c->ports[c->variables.items[k]].name))
        t = tangents[k];
    CT_PUSH(c->arena, &inputs, t ? t : ct_tensor_for(c->l, port, c->inputs));
  }
  c->has_failed = c->has_failed || ct_call_library(c->l, f, inputs) != CT_OK;
  return !c->has_failed;
}

static const DLTensor *output(const checker *c, const char *word, const char *name) {
  return c->l->output(c->l->instance, word ? ct_format(c->arena, "%s.%s", word, name) : name);
}

static const char *variable_name(const checker *c, size_t k) {
  return c->ports[c->variables.items[k]].name;
}

// ---- The number and its slopes ----

typedef struct {
  long double sum;
  double noise;  // what the rounding of the outputs may have added
} sample;

static sample combine(const checker *c, const char *word) {
  long double sum = 0, squares = 0;
  CT_EACH(i, c->names) {
    const DLTensor *t = output(c, word, c->names.items[i]), *factors = c->factors.items[i];
    if (ct_tensor_count(t) != ct_tensor_count(factors)) return (sample){NAN, 0};
    for (size_t k = ct_tensor_count(t); k-- > 0;) {
      double factor = ct_element_of(factors, k);
      long double term = factor != 0 ? (long double)factor * ct_element_of(t, k) : 0;
      sum += term;
      squares += term * term;
    }
  }
  return (sample){sum, (double)(sqrtl(squares) * c->epsilon)};
}

static sample evaluate(checker *c) {
  return call(c, c->function, NULL) ? combine(c, NULL) : (sample){NAN, 0};
}

static DLTensor *slopes_from_jacobians(const checker *c, size_t variable) {
  const DLTensor *like = variable_tensor(c, c->variables.items[variable]);
  DLTensor *slopes =
      ct_new_tensor(c->arena, (DLDataType){kDLFloat, 64, 1}, like->ndim, like->shape);
  size_t width = ct_tensor_count(like);
  CT_EACH(i, c->names) {
    const DLTensor *matrix = output(c, ct_format(c->arena, "jacobian.%s", c->names.items[i]),
                                    variable_name(c, variable));
    for (size_t k = ct_tensor_count(matrix); k-- > 0;) {
      double factor = ct_element_of(c->factors.items[i], k / width);
      if (factor != 0) ((double *)slopes->data)[k % width] += factor * ct_element_of(matrix, k);
    }
  }
  return slopes;
}

// A Hessian is symmetric, so its product with the factors is the gradient of the number.
static void find_slopes(checker *c) {
  c->slopes = (ct_tensor_vec){0};
  if (c->kind == CT_JVP ||
      !call(c, ct_find_function(c->l, c->kind), c->kind == CT_HVP ? c->factors.items : NULL))
    return;
  CT_EACH(i, c->variables) {
    CT_PUSH(c->arena, &c->slopes,
            c->kind == CT_JACOBIAN
                ? slopes_from_jacobians(c, i)
                : ct_copy_of_tensor(c->arena,
                                    output(c, ct_function_names[c->kind], variable_name(c, i))));
  }
}

static double claimed_slope(checker *c, const probe *p) {
  if (c->has_failed) return NAN;
  if (c->kind == CT_JVP) {
    DLTensor **tangents = CT_NEW_ARRAY(c->arena, DLTensor *, c->variables.len);
    tangents[p->variable] = p->direction;
    return call(c, ct_find_function(c->l, CT_JVP), tangents) ? (double)combine(c, "jvp").sum : NAN;
  }
  const DLTensor *slopes = c->slopes.items[p->variable];
  if (p->element != DENSE) return ct_element_of(slopes, p->element);
  double sum = 0;
  for (size_t i = ct_tensor_count(slopes); i-- > 0;)
    sum += ct_element_of(slopes, i) * ct_element_of(p->direction, i);
  return sum;
}

// ---- Differences ----

static void move(const probe *p, double distance) {
  size_t first = p->element == DENSE ? 0 : p->element,
         end = p->element == DENSE ? ct_tensor_count(p->tensor) : first + 1;
  for (size_t i = first; i < end; i++)
    ct_set_element(p->tensor, i,
                   ct_element_of(p->start, i) + (distance * ct_element_of(p->direction, i)));
}

typedef struct {
  double step, slope, gap, noise;  // the gap is between the slopes to the right and to the left
  double error;
} difference;

static difference differ(checker *c, const probe *p, double at, sample middle, double step) {
  move(p, at + step);
  sample right = evaluate(c);
  move(p, at - step);
  sample left = evaluate(c);
  move(p, at);
  return (difference){step, (double)((right.sum - left.sum) / (2 * step)),
                      fabs((double)((right.sum + left.sum - (2 * middle.sum)) / step)),
                      4 * (right.noise + left.noise) / step, INFINITY};
}

static double power_of_two(double x) { return exp2(round(log2(x))); }

typedef enum { AGREES, DIFFERS, KINK, UNCLEAR } verdict;

// Once the outputs stop moving, the steps have become too small for some rounding inside.
static size_t climb_down(checker *c, const probe *p, double at, sample middle, double claimed,
                         difference *rungs) {
  double first = power_of_two(c->step * p->scale * 16), last = c->step * p->least_scale / 4096;
  size_t count = 0;
  for (bool has_moved = false; count < MOST_RUNGS && !c->has_failed; count++) {
    double step = ldexp(first, -2 * (int)count);
    if (step < last) break;
    rungs[count] = differ(c, p, at, middle, step);
    if (has_moved && rungs[count].slope == 0 && rungs[count].gap == 0 && claimed != 0) break;
    has_moved |= rungs[count].slope != 0;
  }
  return count;
}

static verdict judge(checker *c, const probe *p, double at, sample middle, double claimed,
                     difference *best) {
  *best = differ(c, p, at, middle, power_of_two(c->step * p->scale));
  double size = fmax(fabs(claimed), fabs(best->slope));
  if (isfinite(size) && fabs(claimed - best->slope) <= c->tolerance * size && best->gap <= size / 8)
    return AGREES;
  difference rungs[MOST_RUNGS] = {0};
  size_t count = climb_down(c, p, at, middle, claimed, rungs), chosen = 0;
  for (size_t i = 0; i + 2 < count; i++) {
    rungs[i].error = fabs(rungs[i].slope - rungs[i + 1].slope) +
                     (fabs(rungs[i + 1].slope - rungs[i + 2].slope) / 4) + rungs[i].noise;
    if (rungs[i].error < best->error) *best = rungs[chosen = i];
  }
  if (!isfinite(best->error)) return isfinite((double)middle.sum) ? KINK : UNCLEAR;
  size = fmax(isfinite(claimed) ? fabs(claimed) : 0, fabs(best->slope));
  double allowed = (c->tolerance * size) + (2 * best->error);
  const difference *next = &rungs[chosen + 1];
  if (next->gap > (c->tolerance * size) + (2 * next->noise) && next->gap > 0.4 * best->gap)
    return KINK;
  if (!(fabs(claimed - best->slope) <= allowed)) return DIFFERS;
  return best->error > size / 4 && claimed != 0 ? UNCLEAR : AGREES;
}

static const char *place_text(const checker *c, const probe *p) {
  const char *text = "";
  size_t rest = p->element;
  for (int i = p->tensor->ndim; p->element != DENSE && i-- > 0; rest /= (size_t)p->tensor->shape[i])
    text = ct_format(c->arena, "%s%zu%s", i ? ", " : "[", rest % (size_t)p->tensor->shape[i],
                     *text ? text : "]");
  return ct_format(c->arena, "%s.%s%s", ct_function_names[c->kind],
                   ct_file_name(c->arena, variable_name(c, p->variable)),
                   p->element == DENSE ? " along a random direction" : text);
}

static verdict judge_beside(checker *c, const probe *p, double *claimed, difference *d) {
  ct_tensor_vec slopes = c->slopes;
  verdict v = KINK;
  for (int side = 1; v == KINK && side >= -1; side -= 2) {
    double at = side * fmin(0.137, 87.3 * c->step) * p->scale;
    move(p, at);
    sample middle = evaluate(c);
    if (isnan(middle.sum)) continue;  // as where a result has another size than its seed
    find_slopes(c);
    *claimed = claimed_slope(c, p);
    v = judge(c, p, at, middle, *claimed, d);
  }
  move(p, 0);
  c->slopes = slopes;
  return v;
}

static void try_probe(checker *c, probe *p, sample middle) {
  double claimed = claimed_slope(c, p), at_kink = claimed;
  difference d;
  verdict v = judge(c, p, 0, middle, claimed, &d);
  bool is_at_kink = v == KINK;
  if (is_at_kink && judge_beside(c, p, &claimed, &d) == DIFFERS) v = DIFFERS;
  c->unclear += v == UNCLEAR;
  if (c->has_failed) return;
  if (v == KINK && c->kinks++ < MOST_SHOWN)
    printf("kink: %s is %.9g where the function is not smooth; no error shows beside that point\n",
           place_text(c, p), at_kink);
  if (v != DIFFERS || c->mismatches++ >= MOST_SHOWN) return;
  printf("mismatch: %s is %.9g%s, but differences give %.9g +- %.2g with step %.3g\n",
         place_text(c, p), claimed, is_at_kink ? " beside a kink" : "", d.slope, d.error, d.step);
  if (!is_at_kink && judge_beside(c, p, &claimed, &d) == AGREES)
    puts(
        "  they agree beside that point, so the code may treat it as a special case, as in "
        "`if (x == 0)`; see the manual's page semantics.md");
}

static size_t steepest(const DLTensor *slopes) {
  size_t found = 0;
  for (size_t i = ct_tensor_count(slopes); i-- > 0;)
    if (!(fabs(ct_element_of(slopes, i)) <= fabs(ct_element_of(slopes, found)))) found = i;
  return found;
}

// Gives the number of probes.
static size_t check_variable(checker *c, size_t variable, sample middle) {
  probe p = {.variable = variable, .tensor = variable_tensor(c, c->variables.items[variable])};
  p.start = ct_copy_of_tensor(c->arena, p.tensor);
  p.direction = zeros_like(c, p.tensor);
  size_t count = ct_tensor_count(p.tensor), probes = count > MOST_WHOLE ? SAMPLES : count;
  for (size_t i = 0; i < probes && !c->has_failed; i++) {
    p.element = count > MOST_WHOLE ? (size_t)(ct_random(&c->random) * (double)count) : i;
    if (count > MOST_WHOLE && !i && c->slopes.len) p.element = steepest(c->slopes.items[variable]);
    double x = fabs(ct_element_of(p.start, p.element));
    p.scale = isfinite(x) && x > 1 ? x : 1;
    p.least_scale = x > 0 && x < 1 ? x : p.scale;
    ct_set_element(p.direction, p.element, 1);
    try_probe(c, &p, middle);
    ct_set_element(p.direction, p.element, 0);
  }
  if (probes == count) return probes;
  p = (probe){variable, DENSE, p.tensor, p.start, random_like(c, p.tensor), 0.125, 0.125};
  try_probe(c, &p, middle);
  return probes + 1;
}

// ---- One derivative ----

static void choose_number(checker *c) {
  const cotan_function *value = c->l->library->functions;
  c->function = c->kind == CT_HVP ? ct_find_function(c->l, CT_HVP) : value;
  c->names = (ct_words){0};
  c->factors = c->kind == CT_HVP ? (ct_tensor_vec){0} : c->seeds;
  for (size_t i = 0; c->kind != CT_HVP && i < value->output_count; i++)
    if (ct_is_real(value->outputs[i].dtype)) CT_PUSH(c->arena, &c->names, value->outputs[i].name);
  for (size_t i = 0; c->kind == CT_HVP && i < c->variables.len; i++) {
    CT_PUSH(c->arena, &c->names, ct_format(c->arena, "grad.%s", variable_name(c, i)));
    CT_PUSH(c->arena, &c->factors, random_like(c, variable_tensor(c, c->variables.items[i])));
  }
}

static void check_derivative(checker *c) {
  choose_number(c);
  find_slopes(c);
  sample middle = evaluate(c);
  for (size_t i = 0; i < c->variables.len && !c->has_failed; i++) {
    size_t before = c->mismatches, probes = check_variable(c, i, middle);
    if (!c->has_failed)
      printf("%s.%s: %zu probe%s, %s\n", ct_function_names[c->kind],
             ct_file_name(c->arena, variable_name(c, i)), probes, probes == 1 ? "" : "s",
             c->mismatches > before ? "MISMATCH" : "ok");
  }
}

// ---- The order of calls ----

static ct_tensor_vec copy_outputs(const checker *c, const cotan_function *f) {
  ct_tensor_vec copies = {0};
  for (size_t i = 0; !c->has_failed && i < f->output_count; i++)
    CT_PUSH(c->arena, &copies, ct_copy_of_tensor(c->arena, output(c, NULL, f->outputs[i].name)));
  return copies;
}

static bool are_close(const checker *c, const DLTensor *a, const DLTensor *b) {
  double largest = 0;
  if (ct_tensor_count(a) != ct_tensor_count(b)) return false;
  for (size_t i = ct_tensor_count(a); i-- > 0;)
    if (isfinite(ct_element_of(a, i))) largest = fmax(largest, fabs(ct_element_of(a, i)));
  for (size_t i = ct_tensor_count(a); i-- > 0;) {
    double x = ct_element_of(a, i), y = ct_element_of(b, i);
    if (x != y && !(isnan(x) && isnan(y)) &&
        !(fabs(x - y) <= (c->tolerance * largest) + c->epsilon))
      return false;
  }
  return true;
}

static void compare_outputs(checker *c, const cotan_function *f, ct_tensor_vec first,
                            const char *when) {
  for (size_t i = 0; i < first.len && i < f->output_count; i++) {
    if (!ct_is_real(f->outputs[i].dtype) ||
        are_close(c, first.items[i], output(c, NULL, f->outputs[i].name)))
      continue;
    c->mismatches++;
    printf("mismatch: %s changes %s; does the code keep results between calls?\n",
           ct_file_name(c->arena, f->outputs[i].name), when);
  }
}

// An optimizer asks for the value and then for the gradient. Code that caches its result then skips
// the work whose derivative is wanted. This runs first, while nothing can be cached.
static void check_order(checker *c) {
  const cotan_function *value = c->l->library->functions, *f = ct_find_function(c->l, c->kind);
  size_t before = c->mismatches;
  DLTensor **tangents = CT_NEW_ARRAY(c->arena, DLTensor *, c->variables.len);
  CT_EACH(i, c->variables) tangents[i] = random_like(c, variable_tensor(c, c->variables.items[i]));
  call(c, f, tangents);
  ct_tensor_vec first = copy_outputs(c, f);
  if (call(c, value, NULL))
    compare_outputs(c, value, first, "when it is computed without its derivative");
  if (call(c, f, tangents))
    compare_outputs(c, f, first, "when the value is computed first at the same point");
  if (!c->has_failed)
    printf("the value and then the derivative at one point: %s\n",
           c->mismatches > before ? "MISMATCH" : "ok");
}

// ---- The whole ----

static double epsilon_of(DLDataType dtype) {
  if (!ct_is_real(dtype) || dtype.bits == 64) return 0x1p-53;
  return dtype.bits == 32 ? 0x1p-24 : dtype.code == kDLFloat ? 0x1p-11 : 0x1p-8;
}

static void choose_step(checker *c, size_t port_count) {
  const cotan_function *value = c->l->library->functions;
  c->epsilon = 0x1p-53;
  for (size_t i = 0; i < port_count; i++)
    c->epsilon = fmax(c->epsilon, epsilon_of(c->ports[i].dtype));
  for (size_t i = 0; i < value->output_count; i++)
    c->epsilon = fmax(c->epsilon, epsilon_of(value->outputs[i].dtype));
  c->step = power_of_two(cbrt(c->epsilon));
  c->tolerance = c->epsilon < 1e-10 ? 1e-6 : c->epsilon < 1e-6 ? 2e-3 : 5e-2;
  printf("central differences: step %.3g, scaled and refined as needed; tolerance %g, relative\n",
         c->step, c->tolerance);
}

// Seeds are random, unless some are given.
static ct_status choose_seeds(checker *c) {
  const cotan_function *value = c->l->library->functions;
  cotan_port *ports = CT_NEW_ARRAY(c->arena, cotan_port, value->input_count + value->output_count);
  cotan_function seeded = {.input_count = value->input_count, .inputs = ports};
  for (size_t i = 0; i < value->output_count; i++) {
    if (!ct_is_real(value->outputs[i].dtype)) continue;
    cotan_port *port = &ports[seeded.input_count++];
    *port = value->outputs[i];
    port->name = ct_format(c->arena, "seed.%s", port->name);
    port->role = COTAN_SEED;
  }
  ct_tensor_vec all = c->inputs;
  ct_words given = c->l->job->options.seeds;
  CT_TRY(ct_gather_further(c->l, &seeded, COTAN_SEED, given, &all));
  for (size_t i = value->input_count; i < all.len; i++) {
    DLTensor *zeros = ct_tensor_for(c->l, &ports[i], c->inputs), *seed = all.items[i];
    if (!zeros) return CT_FAILED;
    if (!given.len)
      seed = ct_tensor_count(zeros) == 1 && !c->seeds.len ? NULL : random_like(c, zeros);
    if (!given.len && !seed) ct_set_element(zeros, 0, 1);
    CT_PUSH(c->arena, &c->seeds, seed ? seed : zeros);
  }
  return CT_OK;
}

static ct_status check(const ct_loaded *l) {
  checker c = {.l = l, .arena = l->job->arena, .random = 1};
  size_t port_count = 0, checked = 0;
  c.ports = ct_variables(l, &port_count);
  CT_TRY(ct_gather_inputs(l, &c.random, &c.inputs));
  for (size_t i = c.inputs.len; i < port_count; i++)
    CT_PUSH(
        c.arena, &c.states,
        c.ports[i].role == COTAN_STATE ? ct_copy_of_tensor(c.arena, variable_tensor(&c, i)) : NULL);
  CT_TRY(choose_seeds(&c));
  choose_step(&c, port_count);
  for (c.kind = CT_GRAD; c.kind < CT_KINDS && !c.has_failed; c.kind++) {
    c.variables = (ct_positions){0};
    CT_TRY(ct_asked_variables(l, c.kind, &c.variables));
    if (c.variables.len && !checked++) check_order(&c);
    if (c.variables.len && !c.has_failed) check_derivative(&c);
  }
  if (c.has_failed) return CT_FAILED;
  if (!checked) return ct_error(l->job->diag, NULL, "there is no derivative to check");
  printf("%s: %zu mismatches, %zu kinks, %zu probes too noisy to tell\n",
         c.mismatches ? "FAILED" : "passed", c.mismatches, c.kinks, c.unclear);
  return c.mismatches ? CT_FAILED : CT_OK;
}

int ct_check_library(ct_job *job) {
  ct_loaded l = {0};
  ct_status status = ct_load_library(job, &l);
  if (status == CT_OK) status = check(&l);
  ct_unload_library(&l);
  return status == CT_OK ? CT_DONE : CT_BAD_INPUT;
}
