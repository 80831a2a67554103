// lines.c: source locations. Each function is an artificial subprogram of one compile unit, and an
// instruction has the innermost place of its op, in a scope that names that place's file.
#include <llvm-c/DebugInfo.h>
#include <string.h>

#include "back/emitter.h"

static LLVMMetadataRef file_named(const ct_emitter *e, const char *name) {
  if (!name) name = "<cotan>";
  return LLVMDIBuilderCreateFile(e->debug, name, strlen(name), "", 0);
}

void ct_begin_lines(ct_emitter *e, ct_line_detail lines) {
  if (lines == CT_NO_LINES) return;
  const char flag[] = "Debug Info Version", producer[] = "cotan " CT_VERSION;
  if (!LLVMGetModuleFlag(e->target, flag, strlen(flag))) {
    LLVMValueRef version =
        LLVMConstInt(ct_emit_type(e, &ct_i32), LLVMDebugMetadataVersion(), false);
    LLVMAddModuleFlag(e->target, LLVMModuleFlagBehaviorWarning, flag, strlen(flag),
                      LLVMValueAsMetadata(version));
  }
  e->debug = LLVMCreateDIBuilder(e->target);
  LLVMDWARFEmissionKind kind =
      lines == CT_LINE_TABLES ? LLVMDWARFEmissionLineTablesOnly : LLVMDWARFEmissionNone;
  LLVMDIBuilderCreateCompileUnit(e->debug, LLVMDWARFSourceLanguageC11, file_named(e, NULL),
                                 producer, strlen(producer), true, "", 0, 0, "", 0, kind, 0, false,
                                 false, "", 0, "", 0);
}

void ct_begin_function_lines(ct_emitter *e) {
  if (!e->debug) return;
  const ct_func *func = e->current.func;
  LLVMMetadataRef file = file_named(e, func->loc ? func->loc->file : NULL);
  LLVMMetadataRef type = LLVMDIBuilderCreateSubroutineType(e->debug, file, NULL, 0, LLVMDIFlagZero);
  unsigned line = func->loc ? func->loc->line : 0;
  e->current.subprogram =
      LLVMDIBuilderCreateFunction(e->debug, file, func->name, strlen(func->name), "", 0, file, line,
                                  type, !func->is_public, true, line, LLVMDIFlagArtificial, true);
  LLVMSetSubprogram(e->current.function, e->current.subprogram);
  ct_set_line(e, func->loc);
}

static LLVMMetadataRef scope_in(ct_emitter *e, const char *file) {
  if (!file) return e->current.subprogram;
  LLVMMetadataRef scope = ct_map_get(&e->current.file_scopes, (uintptr_t)file);
  if (scope) return scope;
  scope =
      LLVMDIBuilderCreateLexicalBlockFile(e->debug, e->current.subprogram, file_named(e, file), 0);
  ct_map_put(e->arena, &e->current.file_scopes, (uintptr_t)file, scope);
  return scope;
}

void ct_set_line(ct_emitter *e, const ct_loc *loc) {
  if (!e->debug) return;
  ct_loc place = loc ? *loc : (ct_loc){0};
  LLVMMetadataRef scope = scope_in(e, place.file);
  LLVMSetCurrentDebugLocation2(e->builder, LLVMDIBuilderCreateDebugLocation(
                                               e->context, place.line, place.column, scope, NULL));
}

void ct_end_lines(ct_emitter *e) {
  if (!e->debug) return;
  LLVMDIBuilderFinalize(e->debug);
  LLVMDisposeDIBuilder(e->debug);
}
