// caller.c: a program written against the stored header. argv[1] is the stored weights, k = (5, 2),
// with which the function is 2 + 5 |x|^2.
#include <stdio.h>
#include <spring.inc>

#define SHOW(call, ...)                                  \
  do {                                                   \
    if ((call) != COTAN_OK) return puts(spring_error()); \
    printf(__VA_ARGS__);                                 \
  } while (0)

static int call_typed(spring_instance *m, const double *x) {
  const double v[] = {1, 0};
  double y = 0, t = 0, g[2], h[2];
  spring_tape *tape = NULL;
  SHOW(spring_value(m, 2, x, &y), "value %g\n", y);
  SHOW(spring_grad(m, 2, x, 2, &y, g), "grad %g %g\n", g[0], g[1]);
  SHOW(spring_jvp(m, 2, x, v, &y, &t), "jvp %g\n", t);
  SHOW(spring_jacobian(m, 2, x, &y, g), "jacobian %g %g\n", g[0], g[1]);
  SHOW(spring_hvp(m, 2, x, 1, v, &y, g, h), "hvp %g %g\n", h[0], h[1]);
  SHOW(spring_forward(m, 2, x, &y, &tape), "forward %g\n", y);
  SHOW(spring_backward(m, tape, 3, g), "backward %g %g\n", g[0], g[1]);
  return 0;
}

static int call_by_name(spring_instance *m, double *x) {
  const cotan_library *about = spring_describe();
  const cotan_function *f = about->functions;
  printf("%s %s %s %s %s\n", about->name, about->weights->name, f->name, f->inputs->name,
         about->symbols[f->inputs->shape->symbol].name);
  DLTensor input = {x, {kDLCPU, 0}, 1, f->inputs->dtype, (int64_t[]){2}, NULL, 0};
  SHOW(spring_call(m, f->name, (const DLTensor *[]){&input}, 1, NULL, 0), "call %g\n",
       *(double *)spring_output(m, f->outputs->name)->data);
  return 0;
}

int main(int argc, char **argv) {
  double x[] = {1, 2};
  spring_instance *m = NULL;
  if (argc != 2 || spring_create(&m, argv[1]) != COTAN_OK) return puts(spring_error());
  int status = call_typed(m, x) || call_by_name(m, x);
  spring_destroy(m);
  return status;
}
