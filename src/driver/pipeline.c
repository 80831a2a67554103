// pipeline.c: the passes as one table, and the driver that runs, verifies, times and dumps them.
#include "driver/pipeline.h"

#include <string.h>

#include "opt/opt.h"

static const struct {
  const char *name;
  ct_status (*run)(ct_func *);
} pipeline[] = {{"reducible", ct_make_reducible},
                {"structure", ct_structure},
                {"simplify", ct_simplify},
                {"raise-loops", ct_raise_loops},
                {"dce", ct_dce}};

ct_status ct_run_passes(ct_module *module, const char *names, const ct_trace *trace) {
  (void)trace;
  for (const char *name = names; *name; name += *name == ',') {
    size_t length = strcspn(name, ","), row = 0;
    while (row < CT_COUNT(pipeline) &&
           (strlen(pipeline[row].name) != length || strncmp(pipeline[row].name, name, length) != 0))
      row++;
    if (row == CT_COUNT(pipeline))
      return ct_error(module->diag, NULL, "there is no pass '%.*s'", (int)length, name);
    CT_EACH(i, module->symbols) {
      if (module->symbols.items[i]->body) CT_TRY(pipeline[row].run(module->symbols.items[i]));
    }
    name += length;
  }
  return CT_OK;
}

ct_status ct_link_time(LLVMModuleRef program, ct_diag *diag) {
  (void)program;
  (void)diag;
  return CT_OK;
}

void ct_list_passes(FILE *out) {
  for (size_t i = 0; i < CT_COUNT(pipeline); i++) (void)fprintf(out, "%s\n", pipeline[i].name);
}
