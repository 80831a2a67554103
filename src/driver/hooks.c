// hooks.c: the part of the plugin that needs no C++.
#include "driver/hooks.h"

#include <llvm-c/Core.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/journal.h"
#include "driver/pipeline.h"
#include "driver/post_ad.h"
#include "driver/stamp.h"

static bool is_marked(LLVMValueRef symbol) {
  static const char *const marks[] = CT_MARKS;
  size_t length = 0;
  const char *name = LLVMGetValueName2(symbol, &length);
  for (size_t i = 0; i < CT_COUNT(marks); i++)
    if (memmem(name, length, marks[i], strlen(marks[i]))) return true;
  return false;
}

static bool has_marks(LLVMModuleRef file) {
  for (LLVMValueRef f = LLVMGetFirstFunction(file); f; f = LLVMGetNextFunction(f))
    if (is_marked(f)) return true;
  for (LLVMValueRef g = LLVMGetFirstGlobal(file); g; g = LLVMGetNextGlobal(g))
    if (is_marked(g)) return true;
  return false;
}

// The link looks for marks in the bytes of its inputs. A thin archive holds only the names that its
// members define, so a file with marks defines one too.
static void define_mark(LLVMModuleRef file, const char *name) {
  if (LLVMGetNamedGlobal(file, name)) return;
  LLVMTypeRef byte = LLVMInt8TypeInContext(LLVMGetModuleContext(file));
  LLVMValueRef mark = LLVMAddGlobal(file, byte, name);
  LLVMSetInitializer(mark, LLVMConstNull(byte));
  LLVMSetGlobalConstant(mark, true);
  LLVMSetLinkage(mark, LLVMWeakODRLinkage);
  LLVMSetVisibility(mark, LLVMHiddenVisibility);
}

static void record_options(LLVMModuleRef module) {
  const char *options = getenv(CT_UNRECORDED_OPTIONS);
  if (!options || LLVMGetNamedMetadataNumOperands(module, "llvm.commandline")) return;
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMMetadataRef text = LLVMMDStringInContext2(context, options, strlen(options));
  LLVMAddNamedMetadataOperand(
      module, "llvm.commandline",
      LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, &text, 1)));
}

bool ct_before_snapshot(LLVMModuleRef file) {
  record_options(file);
  ct_stamp(file);
  if (LLVMGetNamedFunction(file, "llvm.init.trampoline")) define_mark(file, CT_STACK_MARK);
  if (!has_marks(file)) return true;
  define_mark(file, "__cotan_marked_file");
  return !getenv(CT_LINK_FOLLOWS);
}

bool ct_records_own_options(LLVMModuleRef module) {
  ct_arena *arena = ct_arena_create();
  ct_words lines = ct_recorded_commands(arena, module);
  bool own = lines.len > 0;
  CT_EACH(i, lines) own &= ct_has_prefix(lines.items[i], CT_OPTIONS_TAG);
  ct_arena_destroy(arena);
  return own;
}

bool ct_link_and_report(LLVMModuleRef program) {
  ct_diag diag = {.arena = ct_arena_create()};
  diag.journal = ct_journal_at(diag.arena, getenv(CT_JOURNAL));
  record_options(program);
  bool ok = ct_check_stamps(program, &diag) == CT_OK && ct_link_time(program, &diag) == CT_OK;
  ct_record_messages(&diag);
  CT_EACH(i, diag.messages) {
    (void)fprintf(stderr, "%s\n", diag.messages.items[i].text);
    ok &= !diag.messages.items[i].is_error;
  }
  ct_arena_destroy(diag.arena);
  return ok;
}
