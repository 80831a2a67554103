#include "driver/build.h"
ct_words ct_clang_for(const ct_job *job) {
  (void)job;
  return (ct_words){0};
}
static ct_status no(ct_job *j) { return ct_error(j->diag, NULL, "this is not implemented yet"); }
ct_status ct_import_source(ct_job *job) { return no(job); }
ct_status ct_compile_runtime(ct_job *job, bool m, LLVMModuleRef *out) {
  (void)m, (void)out;
  return no(job);
}
int ct_build_library(ct_job *job) { return no(job); }
int ct_check_library(ct_job *job) { return no(job); }
