// records.c: the IR after a step, function by function. A large model has megabytes of it after
// each of fifty passes, so only so much is printed as the page will show.
#include "driver/records.h"

#include <llvm-c/Core.h>
#include <string.h>

#include "base/journal.h"
#include "driver/pipeline.h"
#include "explain/explain.h"
#include "ir/print.h"

enum { BYTES_PER_OP = 64, FEWEST_SHOWN_BYTES = 256 };

typedef struct {
  double seconds;
  json_t *functions;
  size_t ops, left, most_each;  // the last two in bytes
  bool is_cut;
} listing;

// One long function must not take the room of all others.
static listing start_listing(double seconds, size_t ops, size_t count) {
  bool is_crowded = count > 1 && ops * BYTES_PER_OP > CT_IR_BYTES_PER_PASS;
  return (listing){
      seconds, json_array(), ops, CT_IR_BYTES_PER_PASS, CT_IR_BYTES_PER_PASS / (is_crowded ? 4 : 1),
      false};
}

static size_t room_in(listing *l) {
  size_t room = l->left < l->most_each ? l->left : l->most_each;
  l->is_cut |= room < FEWEST_SHOWN_BYTES;
  return room < FEWEST_SHOWN_BYTES ? 0 : room;
}

static void add_text(listing *l, json_t *name, const char *text, size_t length) {
  size_t room = room_in(l);
  bool is_cut = length > room;
  const char *end = is_cut ? memrchr(text, '\n', room) : text + length;
  length = end ? (size_t)(end - text) : room;
  json_array_append_new(l->functions, json_pack("{s:o,s:o,s:b}", "name", name, "text",
                                                ct_json_part(text, length), "cut", is_cut));
  l->left -= length;
  l->is_cut |= is_cut;
}

static void finish(ct_diag *diag, const listing *l, const char *name, const char *language,
                   bool is_part) {
  ct_record(diag, "pass", NULL, "{s:s,s:s?,s:f,s:s?,s:I,s:o,s:b,s:b}", "name", name, "job",
            ct_job_of_pass(name), "ms", 1e3 * l->seconds, "language", language, "ops",
            (json_int_t)l->ops, "functions", l->functions, "cut", l->is_cut, "is_part", is_part);
}

static size_t count_ops(const ct_func *func) {
  size_t count = 0;
  for (const ct_block *block = func->body; block; block = block->next) {
    CT_EACH_NESTED(op, block) count++;
  }
  return count;
}

// The printer stops once the buffer is full.
static void add_function(listing *l, const ct_func *func) {
  size_t room = room_in(l);
  if (!room) return;
  ct_arena *arena = ct_arena_create();
  char *text = ct_alloc(arena, room + 3, 1);
  FILE *out = fmemopen(text, room + 2, "w");
  if (out) ct_print_func(out, func);
  if (out) (void)fclose(out);
  add_text(l, ct_json_text(func->name), text, strlen(text));
  ct_arena_destroy(arena);
}

// What cotan has made comes before what it has only read.
void ct_record_pass(const ct_module *module, const char *name, double start) {
  if (!module->diag->journal) return;
  double seconds = ct_seconds() - start;
  size_t ops = 0, count = 0;
  CT_EACH(i, module->symbols) {
    ops += count_ops(module->symbols.items[i]);
    count += module->symbols.items[i]->body != NULL;
  }
  listing l = start_listing(seconds, ops, count);
  for (int is_read = 0; is_read < 2; is_read++) {
    CT_EACH(i, module->symbols) {
      const ct_func *func = module->symbols.items[i];
      if (func->body && (func->origin != NULL) == is_read) add_function(&l, func);
    }
  }
  finish(module->diag, &l, name, "mlir", false);
}

void ct_record_pass_part(const ct_func *func, const char *name, double start) {
  if (!func->module->diag->journal) return;
  double seconds = ct_seconds() - start;
  listing l = start_listing(seconds, count_ops(func), 1);
  add_function(&l, func);
  finish(func->module->diag, &l, name, "mlir", true);
}

static size_t count_instructions(LLVMModuleRef module) {
  size_t count = 0;
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(f); b; b = LLVMGetNextBasicBlock(b))
      for (LLVMValueRef i = LLVMGetFirstInstruction(b); i; i = LLVMGetNextInstruction(i)) count++;
  return count;
}

// To print one function, LLVM numbers the whole module. So that is printed once, and cut up.
static void add_llvm_functions(listing *l, LLVMModuleRef module) {
  char *whole = LLVMPrintModuleToString(module);
  const char *at = whole;
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f)) {
    if (!LLVMGetFirstBasicBlock(f)) continue;
    const char *begin = strstr(at, "\ndefine ");
    at = begin ? strstr(begin, "\n}\n") : NULL;
    if (!at || !room_in(l)) break;
    size_t length = 0;
    const char *name = LLVMGetValueName2(f, &length);
    add_text(l, ct_json_part(name, length), begin + 1, (size_t)(at + 2 - begin));
  }
  LLVMDisposeMessage(whole);
}

void ct_record_llvm_step(ct_diag *diag, LLVMModuleRef module, const char *name, double start) {
  if (!diag->journal) return;
  double seconds = ct_seconds() - start;
  listing l = start_listing(seconds, module ? count_instructions(module) : 0, SIZE_MAX);
  if (module) add_llvm_functions(&l, module);
  finish(diag, &l, name, module ? "llvm" : NULL, true);
}
