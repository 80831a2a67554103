// report.c: reads a journal, and hands each record to the taker of its kind.
#include <string.h>

#include "base/files.h"
#include "explain/reader.h"

json_t *ct_member(json_t *object, const char *key, json_t *(*make)(void)) {
  json_t *member = json_object_get(object, key);
  if (!member) json_object_set_new(object, key, member = make());
  return member;
}

void ct_add_once(json_t *array, json_t *item) {
  for (size_t i = json_array_size(array); i-- > 0;) {
    if (!json_equal(json_array_get(array, i), item)) continue;
    json_decref(item);
    return;
  }
  json_array_append_new(array, item);
}

// The record as an item of the report.
static json_t *with_places(ct_reader *r, json_t *record) {
  ct_add_places(r, ct_member(record, "places", json_array), json_object_get(record, "place"));
  json_object_del(record, "place");
  json_object_del(record, "record");
  return json_incref(record);
}

static void take_request(ct_reader *r, json_t *record) {
  ct_add_once(json_object_get(r->report, "requests"), with_places(r, record));
}

static void take_message(ct_reader *r, json_t *record) {
  ct_add_once(json_object_get(r->report, "messages"), json_incref(json_object_get(record, "text")));
}

// ---- Passes ----

// Most passes leave most functions as they were, so each text is kept once.
static json_int_t index_of_text(ct_reader *r, json_t *text) {
  json_t *texts = json_object_get(r->report, "texts");
  if (!json_object_get(r->texts, json_string_value(text))) {
    ct_set_number(r->texts, json_string_value(text), (json_int_t)json_array_size(texts));
    json_array_append(texts, text);
  }
  return ct_number_in(r->texts, json_string_value(text));
}

static size_t bytes_shown(const ct_reader *r, const json_t *functions) {
  const json_t *texts = json_object_get(r->report, "texts");
  size_t bytes = 0;
  for (size_t i = 0; i < json_array_size(functions); i++)
    bytes += json_string_length(
        json_array_get(texts, (size_t)ct_number_in(json_array_get(functions, i), "text")));
  return bytes;
}

static void add_functions(ct_reader *r, json_t *pass, const json_t *given) {
  json_t *functions = json_object_get(pass, "functions");
  size_t bytes = bytes_shown(r, functions);
  for (size_t i = 0; i < json_array_size(given); i++) {
    json_t *function = json_array_get(given, i), *text = json_object_get(function, "text");
    bytes += json_string_length(text);
    if (bytes > CT_IR_BYTES_PER_PASS && json_array_size(functions)) {
      json_object_set_new(pass, "cut", json_true());
      return;
    }
    ct_set_number(function, "text", index_of_text(r, text));
    json_array_append(functions, function);
  }
}

// Workers write their parts in any order, so the two latest steps may still grow.
static json_t *pass_for(const ct_reader *r, const json_t *record) {
  json_t *passes = json_object_get(r->report, "passes");
  bool is_part = json_is_true(json_object_get(record, "is_part"));
  for (size_t back = 1; is_part && back <= 2; back++) {
    json_t *pass = json_array_get(passes, json_array_size(passes) - back);
    if (!strcmp(ct_text_member(pass, "name"), ct_text_member(record, "name"))) return pass;
  }
  json_t *pass =
      json_pack("{s:O,s:O,s:f,s:O,s:i,s:b,s:[]}", "name", json_object_get(record, "name"), "job",
                json_object_get(record, "job"), "ms", 0.0, "language",
                json_object_get(record, "language"), "ops", 0, "cut", false, "functions");
  json_array_append_new(passes, pass);
  return pass;
}

static void take_pass(ct_reader *r, json_t *record) {
  json_t *pass = pass_for(r, record), *ms = json_object_get(pass, "ms");
  json_real_set(ms, json_real_value(ms) + json_number_value(json_object_get(record, "ms")));
  ct_set_number(pass, "ops", ct_number_in(pass, "ops") + ct_number_in(record, "ops"));
  if (json_is_true(json_object_get(record, "cut"))) json_object_set_new(pass, "cut", json_true());
  add_functions(r, pass, json_object_get(record, "functions"));
}

// ---- GPUs ----

static void take_pipeline(ct_reader *r, json_t *record) {
  json_array_append_new(ct_member(r->pipelines, ct_text_member(record, "kernel"), json_array),
                        with_places(r, record));
  json_object_del(record, "kernel");
}

static void take_registers(ct_reader *r, json_t *record) {
  json_t *kernels = json_object_get(r->report, "gpu_kernels");
  const char *name = ct_text_member(record, "name");
  size_t at = json_array_size(kernels);
  while (at && strverscmp(ct_text_member(json_array_get(kernels, at - 1), "name"), name) > 0) at--;
  json_object_set(record, "pipelines", ct_member(r->pipelines, name, json_array));
  json_array_insert_new(kernels, at, with_places(r, record));
}

// ---- The journal ----

static const struct {
  const char *kind;
  void (*take)(ct_reader *, json_t *);
} takers[] = {
    {"mark", ct_take_mark},      {"saved", ct_take_saved},      {"node", ct_take_node},
    {"kernel", ct_take_kernel},  {"buffer", ct_take_buffer},    {"dead", ct_take_dead_buffer},
    {"pass", take_pass},         {"request", take_request},     {"message", take_message},
    {"pipeline", take_pipeline}, {"registers", take_registers},
};

static bool take_line(ct_reader *r, const char *line, size_t length) {
  json_t *record = json_loadb(line, length, 0, NULL);
  size_t i = 0;
  while (i < CT_COUNT(takers) && strcmp(takers[i].kind, ct_text_member(record, "record")) != 0) i++;
  if (i < CT_COUNT(takers)) takers[i].take(r, record);
  json_decref(record);
  return i < CT_COUNT(takers);
}

static json_t *start_report(const ct_explained *what) {
  json_t *inputs = json_array();
  for (size_t i = 0; i < what->input_count; i++)
    json_array_append_new(inputs, ct_json_text(what->inputs[i]));
  return json_pack("{s:s,s:i,s:s,s:o,s:s,s:o,s:[],s:[],s:[],s:[],s:[],s:[],s:[]}", "format",
                   "cotan-explain", "version", CT_REPORT_VERSION, "cotan", CT_VERSION, "inputs",
                   inputs, "built_as", what->is_program ? "program" : "library", "target",
                   ct_json_text(what->target), "requests", "messages", "sources", "plans",
                   "gpu_kernels", "passes", "texts");
}

static bool read_journal(ct_reader *r) {
  const char *line = ct_file_contents(r->arena, r->what->journal, NULL);
  for (const char *end; line && (end = strchr(line, '\n')); line = end + 1)
    if (!take_line(r, line, (size_t)(end - line))) return false;
  return line && !*line;
}

json_t *ct_make_report(ct_diag *diag, const ct_explained *what) {
  json_t *notes = json_object();
  ct_reader r = {.arena = ct_arena_create(),
                 .what = what,
                 .report = start_report(what),
                 .files = ct_member(notes, "files", json_object),
                 .lines = ct_member(notes, "lines", json_object),
                 .texts = ct_member(notes, "texts", json_object),
                 .plans = ct_member(notes, "plans", json_object),
                 .pipelines = ct_member(notes, "pipelines", json_object)};
  bool is_whole = read_journal(&r);
  ct_finish_plans(&r);
  ct_finish_lines(&r);
  json_decref(notes);
  ct_arena_destroy(r.arena);
  if (is_whole) return r.report;
  json_decref(r.report);
  ct_report(diag, true, NULL, "cannot read '%s' back; see that its disk has room", what->journal);
  return NULL;
}
