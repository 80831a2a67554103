// explain.c: `cotan explain`. It compiles with a journal, throws the code away, and writes a
// report.
//
// Source code that no option gives an entry is first linked as a program, by `cotan cc` itself. If
// that meets no request, it is a library's input after all, as it would be for `cotan build`.
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/installed.h"
#include "base/journal.h"
#include "driver/build.h"
#include "driver/hooks.h"
#include "explain/explain.h"

// In the order in which their drivers can link each other's objects.
typedef enum { OBJECT, C, CXX, FORTRAN, MODEL } language;
static const char *const compilers[] = {"cc", "cc", "c++", "fortran"};

static bool has_extension(const char *path, const char *choices) {
  const char *dot = strrchr(path, '.');
  return dot && ct_is_one_of(dot, choices);
}

static language language_of(const char *path) {
  if (has_extension(path, ".o .a")) return OBJECT;
  if (has_extension(path, ".c .ll .bc")) return C;
  if (has_extension(path, CT_FORTRAN_EXTENSIONS)) return FORTRAN;
  return ct_is_source_code(path) ? CXX : MODEL;
}

static bool has_input_in(const ct_options *o, language wanted) {
  CT_EACH(i, o->files) {
    if (language_of(o->files.items[i]) == wanted) return true;
  }
  return false;
}

static bool may_be_program(const ct_options *o) {
  for (size_t kind = 0; kind < CT_KINDS; kind++)
    if (o->by[kind].len) return false;
  return !has_input_in(o, MODEL) && !o->entry && !o->arguments.len && !o->init && !o->weights.len &&
         !o->target && !o->emitted.len && !o->is_debug;
}

static bool must_be_program(const ct_options *o) {
  return o->program_flags.len || o->program_words.len ||
         (has_input_in(o, OBJECT) && may_be_program(o));
}

// ---- Programs ----

static ct_words command_for(const ct_job *job, language spoken, const char *output) {
  const ct_options *o = &job->options;
  ct_words command = {0};
  CT_ADD_WORDS(job->arena, &command, ct_installed(job->arena, "bin/cotan"), compilers[spoken],
               "-O2");
  ct_add_words(job->arena, &command, o->program_flags.items, o->program_flags.len);
  CT_EACH(i, o->program_words) {
    ct_words words = ct_split_words(job->arena, o->program_words.items[i]);
    ct_add_words(job->arena, &command, words.items, words.len);
  }
  CT_EACH(i, o->compile_flags) {
    const char *flag = o->compile_flags.items[i];
    if (!ct_has_prefix(flag, "--std=") || spoken == (strstr(flag, "++") ? CXX : C))
      CT_PUSH(job->arena, &command, flag);
  }
  if (spoken == FORTRAN) CT_ADD_WORDS(job->arena, &command, "-module-dir", job->scratch_folder);
  CT_ADD_WORDS(job->arena, &command, "-o", output);
  return command;
}

// A file in another language than the linking driver's gets a command of its own.
static ct_status add_input(const ct_job *job, size_t i, language linking, ct_words *link) {
  const char *path = job->options.files.items[i];
  if (strchr("-@", *path)) path = ct_format(job->arena, "./%s", path);
  bool is_ready = language_of(path) == OBJECT || language_of(path) == linking;
  const char *object = ct_scratch_path(job, ct_format(job->arena, "%zu.o", i));
  CT_PUSH(job->arena, link, is_ready ? path : object);
  if (is_ready) return CT_OK;
  ct_words command = command_for(job, language_of(path), object);
  CT_ADD_WORDS(job->arena, &command, "-c", path);
  return ct_finish_tool(job, ct_start_tool(job, command, NULL),
                        ct_format(job->arena, "cannot compile '%s'", path));
}

// The program never runs, so it needs neither `main` nor its libraries.
static ct_status link_program(const ct_job *job, const char *journal) {
  const ct_options *o = &job->options;
  language linking = FORTRAN;
  while (linking > OBJECT && !has_input_in(o, linking)) linking--;
  ct_words link = command_for(job, linking, ct_scratch_path(job, "program"));
  CT_EACH(i, o->files) CT_TRY(add_input(job, i, linking, &link));
  ct_add_words(job->arena, &link, o->link_flags.items, o->link_flags.len);
  CT_PUSH(job->arena, &link, "-Wl,--unresolved-symbols=ignore-all");
  setenv(CT_JOURNAL, journal, true);
  return ct_finish_tool(job, ct_start_tool(job, link, NULL), "cannot build the program");
}

// ---- The report ----

static json_t *make_report(const ct_job *job, const char *journal, bool is_program) {
  bool has_failed = false;
  CT_EACH(i, job->diag->messages) has_failed |= job->diag->messages.items[i].is_error;
  ct_print_messages(job->diag);  // which also records them
  ct_explained what = {journal, job->options.files.items, job->options.files.len,
                       job->options.target ? job->options.target : "cpu", is_program};
  return has_failed ? NULL : ct_make_report(job->diag, &what);
}

static ct_status explain_program(ct_job *job, json_t **report) {
  const char *journal = ct_scratch_path(job, "program.journal");
  FILE *empty = ct_create_file(job, "program.journal");
  if (!empty) return CT_FAILED;
  CT_TRY(ct_close_file(job, empty, "program.journal"));
  ct_show_progress(job, "building the program");
  CT_TRY(link_program(job, journal));
  *report = make_report(job, journal, true);
  return *report ? CT_OK : CT_FAILED;
}

static ct_status explain_library(ct_job *job, json_t **report) {
  const char *journal = ct_scratch_path(job, "library.journal");
  job->diag->journal = ct_journal_at(job->arena, journal);
  ct_show_progress(job, "reading the input");
  CT_TRY(ct_make_package(job));
  CT_TRY(ct_compile_kernels(job));
  *report = make_report(job, journal, false);
  return *report ? CT_OK : CT_FAILED;
}

// A pipe, a device or a link is written through, and is not replaced as a file is.
static bool is_replaced(const char *path) {
  struct stat info;
  return path && strcmp(path, "-") != 0 &&
         (lstat(path, &info) || S_ISREG(info.st_mode) || S_ISDIR(info.st_mode));
}

static ct_status write_output(const ct_job *job, const json_t *report,
                              void (*write)(FILE *, const json_t *)) {
  const char *path = job->options.folder;
  if (!path || !strcmp(path, "-")) return write(stdout, report), CT_OK;
  const char *draft = ct_scratch_path(job, ct_format(job->arena, "out/%s", basename(path)));
  FILE *out = fopen(is_replaced(path) ? draft : path, "we");
  if (out) write(out, report);
  bool has_failed = !out || ferror(out);
  if ((out && fclose(out)) || has_failed)
    return ct_error(job->diag, NULL, "cannot write '%s': %s", path, strerror(errno));
  return CT_OK;
}

static ct_status explain(ct_job *job, json_t **report) {
  const ct_options *o = &job->options;
  if (may_be_program(o)) CT_TRY(explain_program(job, report));
  if (!must_be_program(o) && !json_array_size(json_object_get(*report, "requests"))) {
    json_decref(*report);
    *report = NULL;
    CT_TRY(explain_library(job, report));
  }
  bool wants_page = !o->wants_json || (o->folder && has_extension(o->folder, ".html .htm"));
  ct_clear_progress();
  CT_TRY(write_output(job, *report, wants_page ? ct_write_page : ct_write_report));
  if (wants_page && o->wants_json) ct_write_report(stdout, *report);
  return CT_OK;
}

static int work(ct_job *job) {
  json_t *report = NULL;
  ct_status status = explain(job, &report);
  json_decref(report);
  return status == CT_OK ? CT_DONE : CT_BAD_INPUT;
}

// ---- The command line ----

static bool is_an_input(const ct_options *o, const char *path) {
  struct stat own, input;
  for (size_t i = 0; !stat(path, &own) && i < o->files.len; i++)
    if (!stat(o->files.items[i], &input) && own.st_dev == input.st_dev &&
        own.st_ino == input.st_ino)
      return true;
  return false;
}

static const char *fault_in(const ct_options *o) {
  if (!o->folder && !o->wants_json) return "name the page with -o, or ask for --json";
  if (o->folder && ct_is_one_of(basename(o->folder), ". ..")) return "-o needs the name of a file";
  if (o->folder && !*basename(o->folder)) return "-o needs the name of a file";
  if (o->folder && is_an_input(o, o->folder)) return "-o would overwrite an input";
  if (o->emitted.len && !is_replaced(o->folder)) return "--emit writes beside the file of -o";
  if (must_be_program(o) && !may_be_program(o))
    return "a compiler's flags are for a program that holds its own requests, and cannot go with a "
           "model, an entry or a target";
  return NULL;
}

int ct_explain(ct_job *job) {
  const char *fault = fault_in(&job->options), *path = job->options.folder;
  if (fault)
    return ct_misused(&(ct_usage){job->arena, ct_find_command("explain"), NULL}, "%s", fault);
  if (!is_replaced(path)) return ct_supervise(job, work, NULL);
  return ct_supervise(job, work,
                      ct_format(job->arena, "%.*s.", (int)(basename(path) - path), path));
}
