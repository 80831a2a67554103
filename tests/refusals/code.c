// Code that cannot be differentiated is refused with its line, the cause and a way out.
// REQUIRES: x86_64
// RUN: not %cotan_cc -O0 -g %s -o %t 2>&1 | FileCheck %s
// RUN: not %cotan_cc -O2 %s -o %t 2>&1 | FileCheck %s
#include <cotan/cotan.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

double elsewhere(double);
double ruled(double);
void keep(void *);
int MPI_Scan(double *);
void fork_threads(double *) __asm__("__kmpc_fork_call");

static double ruled_forward(double x, double dx) { return x * dx; }
COTAN_FORWARD_RULE(ruled, ruled_forward);

static void *worker(void *x) { return x; }

static double calls(double *x) {
  // CHECK-DAG: code.c:[[#@LINE+1]]:{{.*}} call to 'elsewhere': {{.*}} Compile the file that defines
  double sum = elsewhere(*x);
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} no rule for reverse mode; add one with COTAN_REVERSE_RULE
  sum += ruled(*x);
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} 'pread': it may overwrite {{.*}} write to a separate buffer
  sum += (double)pread(0, x, sizeof *x, 0);
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} 'getloadavg': {{.*}} the C or C++ library, {{.*}} in plain code
  sum += getloadavg(x, 1);
  pthread_t thread;
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} cannot start threads: take a separate derivative in each
  pthread_create(&thread, NULL, worker, x);
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} only through the calls of Open MPI {{.*}} communicate outside
  MPI_Scan(x);
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} cannot pass through this construct of OpenMP: use one that
  fork_threads(x);
  union {
    double number;
    void *pointer;
  } boxed = {2 * sum * *x};
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} 'keep': it is given values that carry derivatives
  keep(boxed.pointer);
  return sum;
}

static double instructions(double *x) {
  double root = *x *= 2;
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} cannot differentiate inline assembly; write it in plain code
  __asm__("sqrtsd %0, %0\n\tsqrtsd %0, %0" : "+x"(root));
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} cannot differentiate an atomic update; write it in plain code
  atomic_fetch_add((_Atomic double *)x, root);
  return root;
}

static double fast_root(double x) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  bits = 0x5fe6eb50c7b537a9 - (bits >> 1);
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} integer arithmetic on the bits {{.*}}; use floating-point
  memcpy(&x, &bits, sizeof bits);
  return x;
}

static jmp_buf start;
static double jumps(double x) {
  if (setjmp(start)) return x;
  return x * x;
}
static double calls_jumps(double x) {
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} 'jumps': {{.*}} It calls setjmp, {{.*}}; rewrite that part
  return jumps(x);
}

static double exits(double x) { exit(x > 0); }

int main(void) {
  double x = 1, dx = 0;
  // CHECK-DAG: code.c:[[#@LINE+1]]:3: note: reached from here
  cotan_grad(calls, cotan_dup(&x, &dx));
  cotan_grad(instructions, cotan_dup(&x, &dx));
  cotan_grad(fast_root, cotan_wrt(x, &dx));
  cotan_grad(calls_jumps, cotan_wrt(x, &dx));
  // CHECK-DAG: :[[#@LINE+1]]:3: error: cannot differentiate 'exits': it never returns; have it
  cotan_grad(exits, cotan_wrt(x, &dx));
}
