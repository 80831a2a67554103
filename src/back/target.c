// target.c: a function's processor, as the attributes of the front end's function describe it.
#include "back/target.h"

#include <llvm-c/Core.h>
#include <string.h>

static bool has_feature(const ct_func *func, const char *feature) {
  if (!func->like) return false;
  const char key[] = "target-features";
  LLVMAttributeRef attribute =
      LLVMGetStringAttributeAtIndex(func->like, LLVMAttributeFunctionIndex, key, sizeof key - 1);
  unsigned length = 0;
  const char *features = attribute ? LLVMGetStringAttributeValue(attribute, &length) : "";
  return memmem(features, length, feature, strlen(feature)) != NULL;
}

bool ct_has_only_sse(const ct_func *func) {
  return has_feature(func, "+sse2") && !has_feature(func, "+avx");
}

// Two registers make one vector where they are only 128 bits wide.
unsigned ct_vector_bits(const ct_func *func) { return has_feature(func, "+avx512vl") ? 512 : 256; }
