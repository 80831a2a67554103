// machine.c: a processor is the baseline of its architecture and a list of extensions, each of
// which the library's wrapper can look for before any kernel runs.
#include "package/machine.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <string.h>

#include "../../runtime/library/x86.h"
#include "base/suggest.h"

enum { AARCH64 = 0, THIS_X86 = 5 };  // the levels of x86-64 lie between

#ifdef __x86_64__
enum { THIS_MACHINE = THIS_X86 };
static bool is_present(const cotan_x86_feature *f) { return cotan_x86_has(f); }
#else
enum { THIS_MACHINE = AARCH64 };
static bool is_present(const cotan_x86_feature *f) { return (void)f, false; }
#endif

static const struct {
  const char *name;
  unsigned level;
} machines[] = {{"cpu", THIS_MACHINE},   {"cpu:x86-64", 1},    {"cpu:x86-64-v1", 1},
                {"cpu:x86-64-v2", 2},    {"cpu:x86-64-v3", 3}, {"cpu:x86-64-v4", 4},
                {"cpu:aarch64", AARCH64}};

static void describe_x86(ct_arena *arena, unsigned level, ct_machine_choice *m) {
  m->triple = "x86_64-unknown-linux-gnu";
  m->baseline = "x86-64";
  m->features = "+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87";
  for (size_t i = 0; i < CT_COUNT(cotan_x86_features); i++) {
    const cotan_x86_feature *f = &cotan_x86_features[i];
    if (level == THIS_X86 ? !is_present(f) : f->level > level) continue;
    m->features = ct_format(arena, "%s,+%s", m->features, f->name);
    CT_PUSH(arena, &m->extensions, ct_format(arena, "-m%s", f->name));
  }
  if (level != THIS_X86) return;
  char *host = LLVMGetHostCPUName();
  m->tuning = ct_format(arena, "%s", host);
  LLVMDisposeMessage(host);
}

const char *ct_target_name(size_t i) {
  if (i < CT_COUNT(machines)) return machines[i].name;
  return i - CT_COUNT(machines) < ct_gpu_count ? ct_gpus[i - CT_COUNT(machines)].name : NULL;
}

static ct_status no_such_target(ct_diag *diag, const char *name) {
  const char *all = "", *known = NULL;
  ct_guess guess = {.word = name};
  for (size_t i = 0; (known = ct_target_name(i)); i++) {
    all = ct_format(diag->arena, "%s%s%s", all,
                    !i                      ? ""
                    : ct_target_name(i + 1) ? ", "
                                            : " and ",
                    known);
    ct_consider(&guess, known);
  }
  return ct_error(diag, NULL, "there is no target '%s'; there are %s%s", name, all,
                  ct_suggestion(diag->arena, &guess, ""));
}

ct_status ct_choose_machine(ct_diag *diag, const char *name, ct_machine_choice *out) {
  const ct_gpu *gpu = ct_find_gpu(name);
  if (gpu) {  // the host does little, so it may be any of this architecture
    CT_TRY(ct_choose_machine(diag, +THIS_MACHINE == AARCH64 ? "cpu:aarch64" : "cpu:x86-64", out));
    out->name = gpu->name;
    out->gpu = gpu;
    return CT_OK;
  }
  for (size_t i = 0; i < CT_COUNT(machines); i++) {
    if (strcmp(machines[i].name, name) != 0) continue;
    unsigned level = machines[i].level;
    *out = (ct_machine_choice){.name = i ? name : "the machine that it was built on",
                               .triple = "aarch64-unknown-linux-gnu",
                               .baseline = "generic",
                               .tuning = "generic",
                               .features = "+fp-armv8,+neon,+v8a",
                               .is_foreign = (level == AARCH64) != (+THIS_MACHINE == AARCH64)};
    if (level != AARCH64) describe_x86(diag->arena, level, out);
    return CT_OK;
  }
  return no_such_target(diag, name);
}
