// offload.h: what the host's code in a library for a GPU asks of the wrapper.
//
// That code knows host addresses alone. It tells the wrapper of each allocation that a kernel may
// see, and the wrapper keeps a mirror of it on the device, which it copies when the other side has
// written. So host code and kernels can share any memory.
#ifndef COTAN_LIBRARY_OFFLOAD_H
#define COTAN_LIBRARY_OFFLOAD_H

#include <stddef.h>
#include <stdint.h>

// Each has an address `at`, perhaps a second one, and a count `n`.
typedef enum {
  COTAN_NOTE,         // n fresh bytes, which last until COTAN_FORGET
  COTAN_NOTE_TAPE,    // the same on the tape
  COTAN_NOTE_GLOBAL,  // a variable of n bytes
  COTAN_NOTE_CONSTANT,
  COTAN_FORGET,
  COTAN_FORGET_LATER,  // with the tape
  COTAN_MARK,          // `at` is a mark of the tape
  COTAN_RELEASE,
  COTAN_READ,       // the host is about to read n bytes, or with 0 any, of this allocation
  COTAN_WRITE,      // or to write some
  COTAN_TOUCH_ALL,  // or to read any memory, and if n is 1 to write it
  COTAN_COPY,       // n bytes from the second address
  COTAN_FILL,       // n bytes with the low byte of the second address
  COTAN_LAUNCH,     // the cotan_kernel at the second address; `at` has its words
} cotan_errand;

// The words of a launch are the sizes of its grid and of a block, and then one for each argument.
enum { COTAN_LAUNCH_SIZES = 6, COTAN_WIDEST_ACCESS = 16 };

// A kernel's parts follow this head, at these distances from its start.
typedef struct {
  uint32_t number;  // among the library's kernels
  uint32_t shared_bytes;
  uint32_t name;
  // A letter for each argument: a 'v'alue, a pointer that is 'r'ead or 'w'ritten, one that is
  // 'R'ead with the widest access, or a word that takes the number of a 'f'ailure.
  uint32_t arguments;
  uint32_t failures;      // their messages, one after the other, counted from 1
  uint32_t binary, text;  // 0 where there is none
} cotan_kernel;

#endif
