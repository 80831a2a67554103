// The last stage follows the flags that the files were compiled with, not those of the link.
// REQUIRES: x86_64
// DEFINE: %{link} = cotan cc -flto -shared %t.o -o %t.so && llvm-objdump -d %t.so
// RUN: cotan cc -fPIC -O2 -c %s -o %t.o && %{link} | grep mulpd
// RUN: llvm-readelf -S %t.so | not grep -E 'debug_|command.line'
// RUN: cotan cc -fPIC -O1 -c %s -o %t.o && %{link} | not grep mulpd
// RUN: cotan cc -fPIC -O2 -fno-vectorize -fno-slp-vectorize -c %s -o %t.o
// RUN: %{link} | not grep mulpd
void square(double *x, int count) {
  for (int i = 0; i < count; i++) x[i] *= x[i];
}
