// A function that replaces the buffer of its argument takes the gradient with it, and says so.
// RUN: %cotan_cxx -O2 %s -o %t && %t 2>&1 | FileCheck %s
// CHECK-NOT:  warning
// CHECK:      slope 6
// CHECK-NEXT: warning: the differentiated function freed a buffer of its argument
// CHECK-NOT:  warning
#include <cstdio>
#include <vector>

void __enzyme_autodiff(void *, ...);

struct model {
  std::vector<double> input, work;
};

static double with_new_workspace(model *m) {
  m->work = std::vector<double>(m->work.size() + 1, m->input[0]);
  return m->work.front() * m->work.back();
}

static double with_longer_input(model *m) {
  m->input.push_back(m->input[0]);
  return m->input.front() * m->input.back();
}

int main() {
  model m{{3}, {1, 2}}, shadow{{0}, {0, 0}};
  __enzyme_autodiff((void *)with_new_workspace, &m, &shadow);
  (void)fprintf(stderr, "slope %g\n", shadow.input[0]);
  for (int i = 0; i < 2; i++) __enzyme_autodiff((void *)with_longer_input, &m, &shadow);
}
