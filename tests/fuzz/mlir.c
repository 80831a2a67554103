// mlir.c: a libFuzzer target for the reader of MLIR text. Any text is either refused with a place,
// or gives a valid module, which is printed and made an entry.
#include <stdlib.h>
#include <string.h>

#include "front/mlir/mlir.h"
#include "ir/parse.h"
#include "ir/print.h"
#include "ir/verify.h"

enum { MOST_PRINTED_BYTES = 1 << 16 };  // a short line can declare a global of a gigabyte

// Each refusal is a longjmp, after which ASan would search all of its fake stack.
const char *__asan_default_options(void) {  // NOLINT(bugprone-reserved-identifier,cert-dcl*)
  return "detect_stack_use_after_return=0:quarantine_size_mb=16:malloc_context_size=2";
}

static void use(ct_module *module) {
  static FILE *sink;
  if (!sink) sink = fopen("/dev/null", "w");
  if (!sink) abort();
  uint64_t bytes = 0;
  CT_EACH(i, module->symbols) bytes += module->symbols.items[i]->size;
  if (bytes < MOST_PRINTED_BYTES) ct_print_module(sink, module);
  for (size_t i = 0, count = module->symbols.len; i < count && i < 2; i++) {
    ct_entry entry;
    (void)ct_mlir_entry(module, module->symbols.items[i]->name, &entry);
  }
  if (ct_verify(module) != CT_OK) abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  ct_diag diag = {.arena = ct_arena_create()};
  ct_module *module = ct_module_create(&diag);
  if (ct_parse(module, "f", (const char *)data, size) == CT_OK) use(module);
  else if (diag.messages.len != 1 || strncmp(diag.messages.items[0].text, "f:", 2) != 0) abort();
  ct_module_destroy(module);
  ct_arena_destroy(diag.arena);
  return 0;
}
