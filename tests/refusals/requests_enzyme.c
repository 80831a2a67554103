// Each faulty request in Enzyme's spelling is refused at its line, all in one link.
// REQUIRES: x86_64
// RUN: not %cotan_cc -O0 %s -o %t 2>&1 | FileCheck %s
// RUN: not %cotan_cc -O2 %s -o %t 2>&1 | FileCheck %s
double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);
void *__enzyme_augmentfwd(void *, ...);
void __enzyme_reverse(void *, ...);
void __enzyme_batch(void *, ...);
void __enzyme_autodiff_of_nothing(void);
double __enzyme_augmentsize(void *, ...);
double __enzyme_iter(int, int);
extern int enzyme_const, enzyme_dup, enzyme_dupv, enzyme_out, enzyme_width, enzyme_tape,
    enzyme_allocated, enzyme_interleave;

typedef struct {
  double v[3];
} triple;
typedef struct {
  double v[2000];
} huge;
typedef struct {
  const double *begin, *end, *limit;
} view;

static double sum(const double *x, int count) { return count ? x[0] + x[1] : 0; }
static double product(double a, double b) { return a * b; }
static double first(triple t) { return t.v[0]; }
static double first_of_many(huge h) { return h.v[0]; }
static triple spread(double a) { return (triple){{a, a, a}}; }
static huge spread_far(double a) { return (huge){{a}}; }
static view look(const double *x) { return (view){x, x, x}; }

static double x[2], dx[2];
static triple t, dt;
static huge h;
static void *tape;
static void *volatile unknown;

static void arguments(void) {
  // CHECK-DAG: :[[#@LINE+1]]:3: error: the request lacks argument 2 of 'sum'
  __enzyme_autodiff(sum, x, dx);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: the request has more arguments than 'product' takes
  __enzyme_autodiff(product, 1.0, 2.0, 3.0);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: argument 1 of 'sum' lacks a shadow
  __enzyme_autodiff(sum, enzyme_dup, x, enzyme_const, 2);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: the shadow of argument 1 of 'sum' does not have its
  __enzyme_autodiff(sum, x, 2);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: argument 2 of 'product' does not have its parameter's type
  __enzyme_autodiff(product, 1.0, 2);
}

static void activities(int choice) {
  // CHECK-DAG: :[[#@LINE+1]]:3: error: argument 1 of 'product' is marked enzyme_out in forward mode
  __enzyme_fwddiff(product, enzyme_out, 1.0, 2.0, 0.0);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: argument 1 of 'sum' is marked enzyme_out but holds a pointer
  __enzyme_autodiff(sum, enzyme_out, x, 2);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: argument 2 of 'sum' is marked enzyme_out but is an integer
  __enzyme_autodiff(sum, x, dx, enzyme_out, 2);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: argument 1 of 'product' is passed by value, so reverse mode
  __enzyme_autodiff(product, enzyme_dup, 1.0, 0.0, 2.0);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: argument 1 of 'product' is marked enzyme_dupv but is no
  __enzyme_fwddiff(product, enzyme_dupv, 8, 1.0, 0.0, 2.0, 0.0);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: enzyme_dupv on argument 1 of 'sum' must be followed by
  __enzyme_fwddiff(sum, enzyme_dupv, x, dx, 2);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: a marker of this request is chosen at run time
  __enzyme_autodiff(product, choice ? enzyme_out : enzyme_const, 1.0, 2.0);
}

static void structs(void) {
  // CHECK-DAG: :[[#@LINE+1]]:3: error: the shadow of argument 1 of 'first' is passed by value
  __enzyme_autodiff(first, enzyme_dup, t, dt);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: argument 1 of 'first' is a struct that would not last
  __enzyme_augmentfwd(first, enzyme_out, t);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: argument 1 of 'first_of_many' is too large to return
  __enzyme_autodiff(first_of_many, enzyme_out, h);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: 'spread' returns a struct; pass the address of its seeds
  __enzyme_autodiff(spread, 1.0);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: 'spread_far' returns more than 1024 numbers
  __enzyme_fwddiff(spread_far, 1.0, 1.0);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: 'look' returns an object that holds pointers
  __enzyme_fwddiff(look, x, dx);
  // CHECK-DAG: :[[#@LINE+1]]:10: error: the request gives 2 values, which its declared result
  x[0] = __enzyme_autodiff(product, 1.0, 2.0);
}

static void options(int width) {
  // CHECK-DAG: :[[#@LINE+1]]:3: error: enzyme_width must be followed by a constant
  __enzyme_fwddiff(sum, enzyme_width, width, x, dx, 2);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: enzyme_width must be followed by its value
  __enzyme_fwddiff(sum, x, dx, 2, enzyme_width);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: enzyme_interleave is not supported
  __enzyme_fwddiff(sum, enzyme_interleave, x, dx, 2);
}

static void tapes(void) {
  // CHECK-DAG: :[[#@LINE+1]]:3: error: the request lacks its tape
  __enzyme_reverse(sum, x, dx, 2);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: the seed must have the type of the result of 'sum'
  __enzyme_reverse(sum, x, dx, 2, 1, tape);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: enzyme_tape needs enzyme_allocated
  __enzyme_augmentfwd(sum, x, dx, 2, enzyme_tape, tape);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: the tape needs 8 bytes, but enzyme_allocated gives 1
  __enzyme_augmentfwd(sum, x, dx, 2, enzyme_allocated, 1, enzyme_tape, tape);
}

static void functions(void) {
  // CHECK-DAG: :[[#@LINE+1]]:3: error: cannot tell which function this request is about
  __enzyme_autodiff(unknown, 1.0);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: the request names no function
  __enzyme_autodiff_of_nothing();
  // CHECK-DAG: :[[#@LINE+1]]:3: error: '__enzyme_batch' is not supported
  __enzyme_batch(product, 1.0, 2.0);
  // CHECK-DAG: :[[#@LINE+1]]:10: error: '__enzyme_augmentsize' must be declared to return an
  x[0] = __enzyme_augmentsize(product);
  // CHECK-DAG: :[[#@LINE+1]]:10: error: '__enzyme_iter' must be declared to return the type of
  x[0] = __enzyme_iter(3, 1);
}

int main(int argc, char **argv) {
  (void)argv;
  arguments();
  activities(argc);
  structs();
  options(argc);
  tapes();
  functions();
}
