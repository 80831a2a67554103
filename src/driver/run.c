// run.c: `cotan run` calls a library once, and prints or writes the results and the derivatives.
#include "driver/run.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "interp/interp.h"

enum { SHOWN = 8 };  // elements of a tensor

typedef struct {
  const cotan_function *function;
  ct_positions variables;
  ct_tensor_vec inputs;
} planned_call;
typedef CT_VEC(planned_call) planned_calls;

static void print_element(const ct_loaded *l, const DLTensor *t, size_t i) {
  const ct_type *type = ct_type_of_dtype(t->dtype);
  ct_datum datum = {0};
  memcpy(&datum.bits, (const char *)t->data + (i * type->size), type->size);
  if (t->dtype.code == kDLUInt) printf("%" PRIu64, (uint64_t)datum.bits);
  else if (t->ndim && ct_is_real(t->dtype) && !isnan(ct_element_of(t, i)))
    printf("%.6g", ct_element_of(t, i));
  else printf("%s", ct_datum_text(l->job->arena, type, datum));
}

static void print_tensor(const ct_loaded *l, const char *name, const DLTensor *t) {
  char type[COTAN_TEXT];
  size_t count = ct_tensor_count(t);
  double least = INFINITY, most = -INFINITY, sum = 0;
  for (const char *c = name; *c; c++) putchar((unsigned char)*c < ' ' || *c == 0x7f ? '?' : *c);
  printf(": %s", cotan_type_text(t->dtype, type));
  for (int i = 0; i < t->ndim; i++) printf("%s%" PRId64, i ? ", " : "[", t->shape[i]);
  putchar(']');
  for (size_t i = 0; i < count; i++) {
    double x = ct_element_of(t, i);
    least = fmin(least, x), most = fmax(most, x), sum += x;
    if (i < SHOWN) putchar(' '), print_element(l, t, i);
  }
  if (count > SHOWN)
    printf(" ... (min %.6g, mean %.6g, max %.6g)", least, sum / (double)count, most);
}

static ct_status write_tensor(const ct_job *job, const char *stem, const DLTensor *t) {
  ct_dense array = {"iuf?V?b"[t->dtype.code], t->dtype.bits / 8U, (unsigned)t->ndim, {0}, t->data};
  for (int i = 0; i < t->ndim; i++) array.sizes[i] = t->shape[i];
  const char *name = ct_format(job->arena, "out/%s.npy", ct_file_name(job->arena, stem));
  FILE *out = ct_create_file(job, name);
  if (!out) return CT_FAILED;
  ct_write_npy(out, &array);
  return ct_close_file(job, out, name);
}

static ct_status report(const ct_loaded *l, const char *name, const char *stem) {
  const DLTensor *t = l->output(l->instance, name);
  if (t->ndim) print_tensor(l, name, t);
  else print_element(l, t, 0);
  putchar('\n');
  return l->job->options.results_folder ? write_tensor(l->job, stem, t) : CT_OK;
}

// Each of a tied weight's names gets the whole derivative.
static ct_status report_by(const ct_loaded *l, const char *word, ct_positions variables) {
  size_t count = 0;
  const cotan_port *ports = ct_variables(l, &count);
  CT_EACH(i, variables) {
    const cotan_port *port = &ports[variables.items[i]];
    const char *const *alias = port->aliases;
    for (const char *name = port->name; name; name = *alias++) {
      const char *whole = ct_format(l->job->arena, "%s.%s", word, name);
      CT_TRY(report(l, whole, whole));
    }
  }
  return CT_OK;
}

static ct_status report_derivatives(const ct_loaded *l, const planned_call *c) {
  const char *word = c->function->name;
  const cotan_function *value = l->library->functions;
  if (ct_is_one_of(word, "grad hvp")) return report_by(l, word, c->variables);
  for (size_t i = 0; c->function != value && i < value->output_count; i++) {
    if (!ct_is_real(value->outputs[i].dtype)) continue;
    const char *name = ct_format(l->job->arena, "%s.%s", word, value->outputs[i].name);
    CT_TRY(!strcmp(word, "jvp") ? report(l, name, name) : report_by(l, name, c->variables));
  }
  return CT_OK;
}

// With no --tangent, the variables that were asked for move by one in each element.
static ct_status complete_tangents(const ct_loaded *l, planned_call *c, bool has_given) {
  size_t count = 0;
  const cotan_port *ports = ct_variables(l, &count);
  CT_EACH(i, c->inputs) {
    const cotan_port *port = &c->function->inputs[i];
    if (port->role != COTAN_TANGENT || c->inputs.items[i]) continue;
    DLTensor *t = c->inputs.items[i] = ct_tensor_for(l, port, c->inputs);
    if (!t) return CT_FAILED;
    bool moves = false;
    CT_EACH(k, c->variables)
      moves |= !strcmp(ports[c->variables.items[k]].name, port->name + strlen("tangent."));
    for (size_t k = moves && !has_given ? ct_tensor_count(t) : 0; k-- > 0;) ct_set_element(t, k, 1);
  }
  return CT_OK;
}

static ct_status plan(const ct_loaded *l, planned_calls *calls) {
  const ct_options *o = &l->job->options;
  ct_tensor_vec inputs = {0};
  bool has_seeds = false, has_tangents = false;
  CT_TRY(ct_gather_inputs(l, NULL, &inputs));
  for (ct_function_kind kind = CT_GRAD; kind < CT_KINDS; kind++) {
    planned_call c = {ct_find_function(l, kind), {0}, inputs};
    CT_TRY(ct_asked_variables(l, kind, &c.variables));
    if (!c.variables.len) continue;
    CT_TRY(ct_gather_further(l, c.function, COTAN_SEED, o->seeds, &c.inputs));
    CT_TRY(ct_gather_further(l, c.function, COTAN_TANGENT, o->tangents, &c.inputs));
    CT_TRY(complete_tangents(l, &c, o->tangents.len));
    CT_PUSH(l->job->arena, calls, c);
    has_seeds |= kind == CT_GRAD || kind == CT_HVP;
    has_tangents |= kind == CT_JVP || kind == CT_HVP;
  }
  if (o->seeds.len && !has_seeds)
    return ct_error(l->job->diag, NULL,
                    "--seed needs --grad or --hvp; give --jvp its direction with --tangent");
  if (o->tangents.len && !has_tangents)
    return ct_error(l->job->diag, NULL, "--tangent needs --jvp or --hvp");
  if (!calls->len)
    CT_PUSH(l->job->arena, calls, (planned_call){l->library->functions, {0}, inputs});
  return CT_OK;
}

static int compare_times(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static ct_status measure(const ct_loaded *l, planned_calls calls) {
  size_t count = l->job->options.repeats;
  double *times = CT_NEW_ARRAY(l->job->arena, double, count);
  for (size_t i = 0; i < count; i++) {
    double start = ct_seconds();
    CT_EACH(k, calls) CT_TRY(ct_call_library(l, calls.items[k].function, calls.items[k].inputs));
    times[i] = ct_seconds() - start;
  }
  qsort(times, count, sizeof *times, compare_times);
  (void)fprintf(stderr, "median_ms=%.6f\n", 500 * (times[(count - 1) / 2] + times[count / 2]));
  return CT_OK;
}

static ct_status run(const ct_loaded *l) {
  planned_calls calls = {0};
  const cotan_function *value = l->library->functions;
  CT_TRY(plan(l, &calls));
  CT_EACH(i, calls) {
    CT_TRY(ct_call_library(l, calls.items[i].function, calls.items[i].inputs));
    for (size_t k = 0; !i && k < value->output_count; k++)
      CT_TRY(report(l, value->outputs[k].name, ct_format(l->job->arena, "result%zu", k)));
    CT_TRY(report_derivatives(l, &calls.items[i]));
  }
  return l->job->options.repeats ? measure(l, calls) : CT_OK;
}

int ct_run_library(ct_job *job) {
  ct_loaded l = {0};
  ct_status status = ct_load_library(job, &l);
  if (status == CT_OK) status = run(&l);
  ct_unload_library(&l);
  return status == CT_OK ? CT_DONE : CT_BAD_INPUT;
}
