// expect.h: for programs that call a built library.
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition)                                \
  do {                                                   \
    if (condition) break;                                \
    (void)printf("line %d: %s\n", __LINE__, #condition); \
    exit(1);                                             \
  } while (0)

#define TENSOR(code, bits, data, rank, ...) \
  ((DLTensor){data, {kDLCPU, 0}, rank, {code, bits, 1}, (int64_t[]){__VA_ARGS__}, NULL, 0})
#define LIST(...) \
  (const DLTensor *[]){__VA_ARGS__}, sizeof((const DLTensor *[]){__VA_ARGS__}) / sizeof(void *)
