// build_prepared.c: the file of prepared tensors, which a build makes by running its own kernels.
#include "driver/build.h"
#include "package/prepare.h"

// Less is computed about as fast as a file is opened.
enum { FEWEST_STORED_BYTES = 1 << 18 };

static ct_status write_from(const ct_job *job, const cotan_instance *m) {
  const char *name = ct_format(job->arena, "out/%s.prepared", job->package.name);
  const char *weights = ct_format(job->arena, "out/%s.safetensors", job->package.name);
  FILE *out = ct_create_file(job, name);
  if (!out) return CT_FAILED;
  bool is_written = cotan_write_prepared(m, out, ct_scratch_path(job, weights));
  CT_TRY(ct_close_file(job, out, name));
  return is_written ? CT_OK : ct_error(job->diag, NULL, "cannot write the prepared weights");
}

// A library that this machine cannot run prepares its weights when it is loaded.
ct_status ct_write_prepared(ct_job *job) {
  const ct_package *p = &job->package;
  const ct_symbol *symbol = ct_lookup(p->module, CT_PREPARATION_NAME);
  const cotan_preparation *preparation = symbol ? symbol->data : NULL;
  cotan_tables *tables = ct_tables_of(job);
  if (!preparation || preparation->bytes < FEWEST_STORED_BYTES || !p->library.weight_count ||
      job->options.embeds_weights || job->has_source || job->machine.is_foreign ||
      cotan_check_processor(tables) != COTAN_OK)
    return CT_OK;
  cotan_instance *m = NULL;
  ct_show_progress(job, "preparing the weights");
  CT_TRY(ct_load_kernels(job, &tables->code));
  double start = ct_seconds();
  if (cotan_create(tables, &m, NULL) != COTAN_OK)
    return ct_error(job->diag, NULL, "cannot prepare the weights: %s", cotan_error());
  ct_status status = write_from(job, m);
  cotan_destroy(m);
  ct_report_time(&job->trace, "prepared weights", start);
  return status;
}
