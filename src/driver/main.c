// main.c: the `cotan` command.
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
  if (argc == 2 && !strcmp(argv[1], "--version")) return puts("cotan " CT_VERSION) < 0;
  (void)fputs("usage: cotan --version\n", stderr);
  return 2;
}
