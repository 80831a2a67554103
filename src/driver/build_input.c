// build_input.c: from the files on the command line to a package.
#include <llvm-c/Core.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "driver/build.h"
#include "driver/records.h"
#include "front/mlir/mlir.h"
#include "front/onnx/onnx.h"
#include "front/torch/torch.h"
#include "ir/parse.h"
#include "ir/verify.h"
#include "opt/opt.h"

static ct_status import_mlir(ct_module *module, const ct_source *source, ct_entry *out) {
  CT_TRY(ct_parse(module, source->path, source->bytes, source->length));
  return ct_mlir_entry(module, source->entry, out);
}

static ct_status import_pt2(ct_module *module, const ct_source *source, ct_entry *out) {
  return ct_import_torch(module, source->path, source->bytes, source->length, out);
}

static const struct {
  const char *extension;
  ct_importer_function *import;
} importers[] = {
    {".mlir", import_mlir},
    {".pt2", import_pt2},
    {".onnx", ct_import_onnx},
};

static const char source_extensions[] = ".c .cc .cpp .cxx .C .ll .bc .o .a " CT_FORTRAN_EXTENSIONS;

static const char *extension_of(const char *path) {
  const char *dot = strrchr(path, '.');
  return dot && !strchr(dot, '/') ? dot : "";
}

bool ct_is_source_code(const char *path) {
  return ct_is_one_of(extension_of(path), source_extensions);
}

static ct_status import_file(ct_job *job, const char *path, ct_importer_function *import) {
  const ct_options *o = &job->options;
  ct_package *p = &job->package;
  if (o->files.len > 1)
    return ct_error(job->diag, NULL,
                    "'%s' must be the only input; only source code can have several files", path);
  if (o->arguments.len || o->init)
    return ct_error(job->diag, NULL,
                    "--arg and --init are for source code and LLVM IR, not for '%s'", path);
  ct_source source = {.path = path, .entry = o->entry, .given = job->given};
  CT_TRY(ct_map_file(job->diag, path, &source.bytes, &source.length));
  CT_TRY(import(p->module, &source, &p->entry));
  CT_EACH(i, p->module->symbols) p->module->symbols.items[i]->is_public = false;
  return CT_OK;
}

static ct_status import_files(ct_job *job) {
  CT_EACH(i, job->options.files) {
    const char *path = job->options.files.items[i], *known = source_extensions;
    if (ct_is_source_code(path)) continue;
    for (size_t k = 0; k < CT_COUNT(importers); k++) {
      if (!strcasecmp(extension_of(path), importers[k].extension))
        return import_file(job, path, importers[k].import);
      known = ct_format(job->arena, "%s %s", importers[k].extension, known);
    }
    return ct_error(job->diag, NULL, "cannot tell what '%s' is; its name must end in one of %s",
                    path, known);
  }
  if (job->machine.gpu)
    return ct_error(
        job->diag, NULL,
        "source code cannot be built for %s, which takes models and MLIR; use --target cpu",
        job->machine.name);
  return ct_import_source(job);
}

static bool looks_like_numbers(const char *text) {
  char *end = NULL;
  (void)strtod(text, &end);
  return (end != text && (!*end || *end == ',')) || ct_has_prefix(text, "true") ||
         ct_has_prefix(text, "false");
}

ct_status ct_read_given(const ct_job *job, ct_words texts, ct_given_vec *out) {
  CT_EACH(i, texts) {
    ct_given g = {.text = texts.items[i]};
    const char *equals = ct_is_file(g.text) ? NULL : strchr(g.text, '=');
    if (equals)
      g = (ct_given){.name = ct_copy_text(job->arena, g.text, (size_t)(equals - g.text)),
                     .text = equals + 1};
    if (!looks_like_numbers(g.text) || !strcasecmp(extension_of(g.text), ".npy")) {
      const void *bytes = NULL;
      size_t length = 0;
      CT_TRY(ct_map_file(job->diag, g.text, &bytes, &length));
      CT_TRY(ct_read_npy(job->diag, g.text, bytes, length, &g.array));
    }
    CT_PUSH(job->arena, out, g);
  }
  return CT_OK;
}

// What a file's stem has that would trouble a build system is replaced.
static const char *default_name(ct_arena *arena, const char *path) {
  const char *slash = strrchr(path, '/'), *base = slash ? slash + 1 : path;
  char *stem = ct_copy_text(arena, base, strlen(base) - strlen(extension_of(base)));
  for (char *c = stem; *c; c++)
    if ((unsigned char)*c < ' ' || strchr("%\\\"$;#\x7f", *c)) *c = '_';
  return *stem ? stem : "library";
}

static bool fills(const ct_dense *array, const ct_type *type, bool is_list) {
  size_t count = 1;
  bool fits = is_list || array->rank == type->rank;
  for (unsigned i = 0; i < type->rank; count *= (size_t)type->dims[i++])
    fits = fits && type->dims[i] != CT_DYNAMIC && (is_list || array->sizes[i] == type->dims[i]);
  return fits && count == ct_dense_count(array);
}

static ct_status make_weight(ct_job *job, const ct_given *value, ct_port *port,
                             const ct_type *type) {
  const ct_type *element = ct_scalar_type(type);
  ct_dense array, zero;
  if (port->gives || !ct_given_dense(job->arena, value, element, port->is_unsigned, &array) ||
      !ct_given_dense(job->arena, &(ct_given){.text = "0"}, element, port->is_unsigned, &zero) ||
      array.kind != zero.kind || array.size != zero.size ||
      !fills(&array, type, !value->array.data))
    return ct_error(job->diag, NULL,
                    "--weight '%s' does not fit %s; a weight has a fixed shape, and gives no size",
                    port->name, type->text);
  port->weight = array.data;
  port->is_trainable = element->kind == CT_FLOAT;
  return CT_OK;
}

static ct_status make_weights(ct_job *job) {
  ct_entry *entry = &job->package.entry;
  ct_given_vec values = {0};
  CT_TRY(ct_read_given(job, job->options.weights, &values));
  const char **names = CT_NEW_ARRAY(job->arena, const char *, entry->inputs.len);
  CT_EACH(i, entry->inputs) {
    ct_port *port = &entry->inputs.items[i];
    if (!port->name || !*port->name) port->name = ct_format(job->arena, "arg%zu", i);
    names[i] = port->name;
  }
  const ct_given **found = ct_match_given(job->diag, values, names, entry->inputs.len, "input");
  if (!found) return CT_FAILED;
  CT_EACH(i, entry->inputs) {
    if (found[i])
      CT_TRY(make_weight(job, found[i], &entry->inputs.items[i], entry->func->params.items[i]));
  }
  return CT_OK;
}

static ct_status select_inputs(ct_job *job) {
  ct_package *p = &job->package;
  bool has_any = false;
  for (ct_function_kind kind = CT_GRAD; kind < CT_KINDS; kind++) {
    CT_EACH(i, job->options.by[kind]) {
      CT_TRY(ct_select_ports(job->diag, kind, p->inputs, p->entry.inputs.len,
                             job->options.by[kind].items[i], &p->by[kind]));
      has_any = true;
    }
    CT_EACH(i, p->by[kind]) {
      const ct_port *port = &p->entry.inputs.items[p->by[kind].items[i]];
      if (port->is_built_in)
        return ct_error(job->diag, NULL,
                        "there is no derivative by '%s', since the code is made for its value",
                        port->name);
    }
  }
  for (size_t i = 0; job->options.verb == CT_CHECK && !has_any && i < p->entry.inputs.len; i++) {
    cotan_role role = p->inputs[i].role;
    if (p->entry.inputs.items[i].is_built_in) continue;
    if (ct_is_real(p->inputs[i].dtype) && (role == COTAN_INPUT || role == COTAN_PARAMETER))
      CT_PUSH(job->arena, &p->by[CT_GRAD], i);
  }
  if (p->seeded.len || (!has_any && !p->by[CT_GRAD].len)) return CT_OK;
  return ct_error(job->diag, p->entry.func->loc,
                  "'%s' has no floating-point result, so it has no derivative",
                  p->entry.func->display);
}

// Whether a second run gives the same results, and does nothing else.
static bool is_repeatable(ct_arena *arena, ct_func *entry) {
  ct_map reached = {0};
  ct_reach(arena, &reached, entry);
  CT_EACH(i, entry->module->symbols) {
    const ct_symbol *s = entry->module->symbols.items[i];
    if (!ct_map_get(&reached, (uintptr_t)s)) continue;
    bool allocates = ct_is_one_of(s->name, "malloc calloc aligned_alloc free");
    if (s->is_variable ? !s->is_constant : s->origin || (!s->body && !allocates)) return false;
  }
  return true;
}

ct_status ct_make_package(ct_job *job) {
  const ct_options *o = &job->options;
  ct_package *p = &job->package;
  double start = ct_seconds();
  p->module = ct_module_create(job->diag);
  p->name = o->name ? o->name : default_name(job->arena, o->files.items[0]);
  p->prefix = ct_prefix_for(job->arena, p->name);
  p->target = job->machine.name;
  p->features = job->machine.features;
  CT_TRY(ct_start_llvm(job));
  job->llvm = (ct_llvm_job){.diag = job->diag, .arena = job->arena};
  CT_TRY(ct_read_settings(p->module));
  p->module->options.gpu = o->gpu;
  if (o->gpu.chip) p->module->options.tape_budget = 0;  // replaying would copy behind its mirrors
  CT_TRY(import_files(job));
  if (o->weights.len) CT_TRY(make_weights(job));
  CT_TRY(ct_describe_entry(p));
  CT_TRY(select_inputs(job));
  ct_describe_functions(p);
  p->has_sweeps = p->by[CT_GRAD].len && is_repeatable(job->arena, p->entry.func);
  p->may_pause = p->has_sweeps && (o->verb & (CT_BUILD | CT_EXPLAIN)) && !o->gpu.chip;
  ct_build_bodies(p);
  CT_TRY(ct_prune(p->module));
  ct_report_time(&job->trace, "import", start);
  ct_record_pass(p->module, "import", start);
  return job->trace.verify_each ? ct_verify(p->module) : CT_OK;
}

void ct_close_job(ct_job *job) {
  if (job->package.module) ct_module_destroy(job->package.module);
  if (job->generator) LLVMDisposeTargetMachine(job->generator);
  if (job->context) LLVMContextDispose(job->context);
}
