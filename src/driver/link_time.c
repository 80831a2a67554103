// link_time.c: the three stages on a whole program, with the steps of pipeline.c that are LLVM's.
#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/DebugInfo.h>
#include <stdlib.h>
#include <string.h>

#include "../../runtime/size.h"
#include "back/emit.h"
#include "driver/link_inputs.h"
#include "driver/pipeline.h"
#include "driver/post_ad.h"
#include "driver/records.h"
#include "front/llvm/bridge.h"
#include "front/llvm/front.h"
#include "ir/print.h"
#include "ir/verify.h"

typedef struct {
  ct_llvm_job job;
  ct_trace trace;
  double start;  // of the step at hand
} linker;

static bool is_on(const char *variable, bool by_default) {
  const char *value = getenv(variable);
  return value && *value ? strcmp(value, "0") != 0 : by_default;
}

ct_status ct_verify_llvm(ct_diag *diag, LLVMModuleRef module, const char *failure) {
  char *message = NULL;
  bool is_broken = LLVMVerifyModule(module, LLVMReturnStatusAction, &message);
  if (is_broken) ct_report(diag, true, NULL, "%s\n%.600s", failure, message);
  LLVMDisposeMessage(message);
  return is_broken ? CT_FAILED : CT_OK;
}

static ct_status end_step(linker *l, const char *step, LLVMModuleRef module) {
  ct_report_time(&l->trace, step, l->start);
  ct_record_llvm_step(l->job.diag, module, step, l->start);
  if (ct_prints_after(&l->trace, step)) {
    char *text = LLVMPrintModuleToString(module);
    (void)fprintf(l->trace.log, "; after %s\n%s", step, text);
    LLVMDisposeMessage(text);
  }
  // LLVM would crash on what it is given after `emit`, or miscompile it, so that is always checked.
  if (l->trace.verify_each || !strcmp(step, "emit"))
    CT_TRY(ct_verify_llvm(
        l->job.diag, module,
        ct_format(l->job.arena, "the step '%s' made invalid IR; this is a bug in cotan", step)));
  l->start = ct_seconds();
  return CT_OK;
}

static ct_status simplify(linker *l) {
  CT_TRY(ct_open_work(&l->job));
  LLVMTargetMachineRef machine = ct_target_machine_create(l->job.program);
  ct_status status = ct_simplify_work(&l->job, machine, is_on("COTAN_PRE_AD", true));
  if (machine) LLVMDisposeTargetMachine(machine);
  CT_TRY(status);
  return end_step(l, "llvm-pre-ad", l->job.work);
}

static ct_status import(linker *l, ct_module *module) {
  CT_TRY(ct_import_llvm(&l->job, module));
  ct_report_time(&l->trace, "import", l->start);
  ct_record_pass(module, "import", l->start);
  if (ct_prints_after(&l->trace, "import")) {
    (void)fputs("// after import\n", l->trace.log);
    ct_print_module(l->trace.log, module);
  }
  return l->trace.verify_each ? ct_verify(module) : CT_OK;
}

static ct_status emit(linker *l, ct_module *module) {
  l->start = ct_seconds();
  ct_line_detail lines = CT_NO_LINES;
  if (LLVMGetNamedMetadataNumOperands(l->job.program, "llvm.dbg.cu"))
    lines = ct_llvm_emits_lines(l->job.program) ? CT_LINE_TABLES : CT_LINES_FOR_MESSAGES;
  LLVMStripModuleDebugInfo(l->job.work);
  CT_TRY(ct_emit_llvm(module, l->job.work, lines));
  return ct_close_work(&l->job);
}

ct_trace ct_trace_from_environment(void) {
  return (ct_trace){getenv("COTAN_PRINT_AFTER"),
                    is_on("COTAN_TIME_PASSES", false),
                    is_on("COTAN_VERIFY", false),
                    stderr,
                    NULL,
                    false};
}

ct_status ct_read_settings(ct_module *module) {
  module->options.strict = is_on("COTAN_STRICT", false);
  module->options.save_everything = is_on("COTAN_SAVE_EVERYTHING", false);
  const char *text = getenv("COTAN_TAPE_BUDGET");
  if (cotan_parse_size(text && *text ? text : "256M", &module->options.tape_budget)) return CT_OK;
  return ct_error(module->diag, NULL,
                  "the tape budget must be a whole number and K, M or G, such as 64M, not '%s'",
                  text);
}

static ct_status differentiate(linker *l, ct_module *module) {
  module->advise = ct_advise_on_symbol;
  module->options.no_vectors = !ct_wants_vectors(l->job.arena, l->job.program);
  CT_TRY(ct_read_settings(module));
  CT_TRY(simplify(l));
  CT_TRY(import(l, module));
  CT_TRY(ct_run_passes(module, "default", &l->trace));
  return emit(l, module);
}

ct_status ct_link_time(LLVMModuleRef program, ct_diag *diag) {
  linker l = {.job = {.program = program, .diag = diag, .arena = diag->arena},
              .trace = ct_trace_from_environment(),
              .start = ct_seconds()};
  CT_TRY(ct_check_trace(&l.trace, diag));
  CT_TRY(ct_read_wishes(program, diag, &l.job.wishes));
  CT_TRY(end_step(&l, "requests", program));
  bool has_derivatives = l.job.wishes.requests.len;
  if (has_derivatives) {
    ct_module *module = ct_module_create(diag);
    ct_status status = differentiate(&l, module);
    ct_module_destroy(module);
    ct_abandon_work(&l.job);
    CT_TRY(status);
  }
  ct_lower_markers(program, diag->arena);
  if (has_derivatives) CT_TRY(end_step(&l, "emit", program));
  CT_TRY(ct_optimize_program(program, has_derivatives, diag));
  if (!ct_llvm_emits_lines(program)) LLVMStripModuleDebugInfo(program);  // it slows code generation
  return end_step(&l, "llvm-post-ad", program);
}
