// reader.h: what the files of this folder share while they fold a journal's records into a report.
// The report is built in place, as JSON. A record is borrowed, and what is kept of it is
// referenced.
#ifndef CT_EXPLAIN_READER_H
#define CT_EXPLAIN_READER_H

#include "base/journal.h"
#include "explain/explain.h"

typedef struct {
  ct_arena *arena;
  const ct_explained *what;
  json_t *report;
  // Notes that are not part of the report, each an object.
  json_t *files;      // by path: its index among the sources
  json_t *lines;      // by source and line: what is known of it
  json_t *texts;      // by text of IR: its index
  json_t *plans;      // by function: the state of its plan
  json_t *pipelines;  // by kernel
  bool has_graph;     // it is then the first source
} ct_reader;

static inline const char *ct_text_member(const json_t *object, const char *key) {
  const char *text = json_string_value(json_object_get(object, key));
  return text ? text : "";
}
static inline json_int_t ct_number_in(const json_t *object, const char *key) {
  return json_integer_value(json_object_get(object, key));
}
static inline void ct_set_number(json_t *object, const char *key, json_int_t number) {
  json_object_set_new(object, key, json_integer(number));
}

// report.c: the member of that name, which `make` makes if it is not there; and adding to a set.
json_t *ct_member(json_t *object, const char *key, json_t *(*make)(void));
void ct_add_once(json_t *array, json_t *item);  // takes the reference

// lines.c
void ct_take_node(ct_reader *r, json_t *record);
void ct_take_mark(ct_reader *r, json_t *record);
void ct_take_saved(ct_reader *r, json_t *record);
// Adds the lines that a place of the journal stands for to a list of the report.
void ct_add_places(ct_reader *r, json_t *list, const json_t *place);
void ct_finish_lines(ct_reader *r);

// sources.c
const char *ct_identity_of_file(const ct_reader *r, const char *path);
json_t *ct_new_source(const ct_reader *r, const char *path);
bool ct_is_library_file(const ct_reader *r, const char *path);
// Gives `source` its lines, with their text. `known` has what is known of them, by their numbers.
void ct_fill_source(const ct_reader *r, json_t *source, json_t *known);

// plans.c
void ct_take_kernel(ct_reader *r, json_t *record);
void ct_take_buffer(ct_reader *r, json_t *record);
void ct_take_dead_buffer(ct_reader *r, json_t *record);
void ct_finish_plans(ct_reader *r);

#endif
