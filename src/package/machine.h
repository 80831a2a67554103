// machine.h: the processors that --target can name.
#ifndef CT_PACKAGE_MACHINE_H
#define CT_PACKAGE_MACHINE_H

#include "base/diag.h"
#include "gpu/occupancy.h"

typedef struct {
  const char *name;  // as in --target
  const char *triple;
  const char
      *baseline;  // LLVM's name for the processor that every one of its kind can stand in for
  const char *tuning;
  const char *features;             // what the kernels may use, as in "+avx,+fma"
  CT_VEC(const char *) extensions;  // the same as options of clang
  bool is_foreign;                  // of another architecture than this machine
  const ct_gpu *gpu;                // or null; the rest then describes its host
} ct_machine_choice;

ct_status ct_choose_machine(ct_diag *diag, const char *name, ct_machine_choice *out);
const char *ct_target_name(size_t i);  // null after the last

#endif
