// processor.c: whether this processor can run the kernels. The wrapper is built for any.
#include <string.h>

#include "wrapper.h"

#ifdef __x86_64__
#include "x86.h"

static bool needs_feature(const char *features, const char *name) {
  size_t length = strlen(name);
  for (const char *at = strchr(features, '+'); at; at = strchr(at + 1, '+'))
    if (strcspn(at + 1, ",") == length && !strncmp(at + 1, name, length)) return true;
  return false;
}

cotan_status cotan_check_processor(const cotan_tables *tables) {
  char missing[COTAN_TEXT] = "";
  for (size_t i = 0; i < sizeof cotan_x86_features / sizeof *cotan_x86_features; i++) {
    const cotan_x86_feature *f = &cotan_x86_features[i];
    size_t length = strlen(missing);
    if (needs_feature(tables->features, f->name) && !cotan_x86_has(f))
      (void)snprintf(missing + length, sizeof missing - length, "%s%s", length ? ", " : "",
                     f->name);
  }
  if (!*missing) return COTAN_OK;
  return cotan_refuse(COTAN_WRONG_MACHINE,
                      "the library '%s' was built for %s, and this processor lacks %s; build it "
                      "again with a lower --target, such as cpu:x86-64",
                      tables->library.name, tables->library.target, missing);
}
#else
cotan_status cotan_check_processor(const cotan_tables *tables) { return (void)tables, COTAN_OK; }
#endif
