// lines.c: what the records say of each line.
//
// A place is a chain of inlined calls, and perhaps a node of a model. Activity goes to each of the
// user's lines in the chain, since a call is active if its callee is. All else goes to the
// innermost of them alone, so that no byte counts twice. A library's line is used only for want of
// the user's.
#include <string.h>

#include "explain/reader.h"

typedef struct {
  json_int_t source, line;
} spot;
typedef CT_VEC(spot) spot_vec;

// One file may come under several paths.
static json_int_t source_for(ct_reader *r, const char *path) {
  if (json_object_get(r->files, path)) return ct_number_in(r->files, path);
  json_t *sources = json_object_get(r->report, "sources");
  const char *identity = ct_identity_of_file(r, path);
  if (!json_object_get(r->files, identity)) {
    ct_set_number(r->files, identity, (json_int_t)json_array_size(sources));
    json_array_append_new(sources, ct_new_source(r, path));
  }
  ct_set_number(r->files, path, ct_number_in(r->files, identity));
  return ct_number_in(r->files, path);
}

static json_t *known_of_source(const ct_reader *r, json_int_t source) {
  char key[24];
  (void)snprintf(key, sizeof key, "%lld", source);
  return ct_member(r->lines, key, json_object);
}

static json_t *known_of(const ct_reader *r, spot s) {
  char key[24];
  (void)snprintf(key, sizeof key, "%lld", s.line);
  return ct_member(known_of_source(r, s.source), key, json_object);
}

static const char *path_of(const json_t *frame) {
  return json_string_value(json_array_get(frame, 0));
}

static spot spot_of(ct_reader *r, const json_t *frame) {
  return (spot){source_for(r, path_of(frame)), json_integer_value(json_array_get(frame, 1))};
}

static spot_vec spots_of(ct_reader *r, const json_t *place, bool with_callers) {
  const json_t *frames = json_object_get(place, "frames");
  spot_vec spots = {0};
  for (size_t i = 0; i < json_array_size(frames) && (with_callers || !spots.len); i++)
    if (!ct_is_library_file(r, path_of(json_array_get(frames, i))))
      CT_PUSH(r->arena, &spots, spot_of(r, json_array_get(frames, i)));
  if (!spots.len && json_array_size(frames))
    CT_PUSH(r->arena, &spots, spot_of(r, json_array_get(frames, 0)));
  if (ct_number_in(place, "node"))
    CT_PUSH(r->arena, &spots, (spot){0, ct_number_in(place, "node")});
  return spots;
}

void ct_add_places(ct_reader *r, json_t *list, const json_t *place) {
  spot_vec spots = spots_of(r, place, false);
  CT_EACH(i, spots) {
    known_of(r, spots.items[i]);
    ct_add_once(
        list, json_pack("{s:I,s:I}", "source", spots.items[i].source, "line", spots.items[i].line));
  }
}

// The importers write their nodes before anything else has a place.
void ct_take_node(ct_reader *r, json_t *record) {
  const json_t *place = json_object_get(record, "place");
  if (!r->has_graph)
    json_array_append_new(
        json_object_get(r->report, "sources"),
        json_pack("{s:o,s:s}", "path", ct_json_text(r->what->inputs[0]), "kind", "graph"));
  r->has_graph = true;
  spot_vec spots = spots_of(r, place, false);
  CT_EACH(i, spots) {
    json_t *text = json_object_get(record, i + 1 == spots.len ? "text" : "quoted");
    if (json_is_string(text)) json_object_set(known_of(r, spots.items[i]), "text", text);
  }
}

static void add_mark(json_t *line, const char *mark) {
  ct_add_once(ct_member(line, "marks", json_array), json_string(mark));
}

void ct_take_mark(ct_reader *r, json_t *record) {
  const char *mark = ct_text_member(record, "mark"), *note = ct_text_member(record, "note");
  bool is_active = !strcmp(mark, "active"), is_activity = is_active || !strcmp(mark, "constant");
  spot_vec spots = spots_of(r, json_object_get(record, "place"), is_activity);
  CT_EACH(i, spots) {
    json_t *line = known_of(r, spots.items[i]);
    if (!is_activity) add_mark(line, mark);
    else if (is_active || !json_object_get(line, "activity"))
      json_object_set_new(line, "activity", json_string(mark));
    if (*note)
      ct_add_once(ct_member(line, "notes", json_array),
                  json_pack("{s:s,s:s}", "mark", mark, "text", note));
  }
}

static bool is_like(const json_t *item, const json_t *record) {
  static const char *const keys[] = {"scope", "type", "bytes", "reason"};
  for (size_t i = 0; i < CT_COUNT(keys); i++)
    if (!json_equal(json_object_get(item, keys[i]), json_object_get(record, keys[i]))) return false;
  return true;
}

static void add_saved(json_t *line, const json_t *record) {
  json_t *saved = ct_member(line, "saved", json_array), *item = NULL;
  for (size_t i = json_array_size(saved); !item && i-- > 0;)
    if (is_like(json_array_get(saved, i), record)) item = json_array_get(saved, i);
  if (!item) {
    json_array_append_new(saved, item = json_deep_copy(record));
    json_object_del(item, "place");
    json_object_del(item, "record");
  }
  ct_set_number(item, "count", ct_number_in(item, "count") + 1);
  add_mark(line, "saved");
}

void ct_take_saved(ct_reader *r, json_t *record) {
  spot_vec spots = spots_of(r, json_object_get(record, "place"), false);
  CT_EACH(i, spots) add_saved(known_of(r, spots.items[i]), record);
}

static json_int_t bytes_in_scope(const json_t *saved, json_int_t scope) {
  json_int_t sum = 0, bytes;
  for (size_t i = 0; i < json_array_size(saved); i++) {
    const json_t *item = json_array_get(saved, i);
    if (ct_number_in(item, "scope") != scope) continue;
    if (json_is_null(json_object_get(item, "bytes")) ||
        __builtin_mul_overflow(ct_number_in(item, "bytes"), ct_number_in(item, "count"), &bytes) ||
        __builtin_add_overflow(sum, bytes, &sum))
      return -1;
  }
  return sum;
}

// Copies of a line, as in two requests, run apart. So its bytes are those of the copy with the
// most.
static void add_tape_bytes(json_t *line) {
  const json_t *saved = json_object_get(line, "saved");
  json_int_t most = 0;
  for (size_t i = 0; most >= 0 && i < json_array_size(saved); i++) {
    json_int_t bytes = bytes_in_scope(saved, ct_number_in(json_array_get(saved, i), "scope"));
    if (bytes < 0 || bytes > most) most = bytes;
  }
  if (saved || json_object_get(line, "activity"))
    json_object_set_new(line, "tape_bytes", ct_json_count(most));
}

void ct_finish_lines(ct_reader *r) {
  const json_t *inputs = json_object_get(r->report, "inputs");
  for (size_t i = 0; !r->has_graph && i < json_array_size(inputs); i++)
    source_for(r, json_string_value(json_array_get(inputs, i)));
  const json_t *sources = json_object_get(r->report, "sources");
  for (size_t i = 0; i < json_array_size(sources); i++) {
    json_t *known = known_of_source(r, (json_int_t)i);
    for (void *at = json_object_iter(known); at; at = json_object_iter_next(known, at))
      add_tape_bytes(json_object_iter_value(at));
    ct_fill_source(r, json_array_get(sources, i), known);
  }
}
