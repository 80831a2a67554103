// plans.c: for each function on tensors, its kernels in order and the lives of its buffers.
// Kernels that share one op of the function's body, such as a loop over tiles, are parts of one.
// A life runs from the first kernel after the buffer was made to the last before it was freed.
#include <string.h>

#include "explain/reader.h"

static json_t *state_of(ct_reader *r, const json_t *record) {
  json_t *state = ct_member(r->plans, ct_text_member(record, "function"), json_object);
  if (json_object_get(state, "plan")) return state;
  json_t *plan = json_pack("{s:O,s:i,s:[],s:[]}", "function", json_object_get(record, "function"),
                           "workspace_bytes", 0, "kernels", "buffers");
  json_object_set_new(state, "plan", plan);
  return state;
}

static json_t *list_in(const json_t *state, const char *key) {
  return json_object_get(json_object_get(state, "plan"), key);
}

static json_int_t last_kernel(const json_t *state) {
  return (json_int_t)json_array_size(list_in(state, "kernels")) - 1;
}

static const char *key_of(const ct_reader *r, const json_t *record, const char *name) {
  return ct_format(r->arena, "%lld", ct_number_in(record, name));
}

static void begin_lives(const json_t *state, json_int_t kernel) {
  const json_t *buffers = list_in(state, "buffers");
  for (size_t i = json_array_size(buffers); i-- > 0;) {
    if (json_object_get(json_array_get(buffers, i), "first")) break;
    ct_set_number(json_array_get(buffers, i), "first", kernel);
  }
}

void ct_take_kernel(ct_reader *r, json_t *record) {
  json_t *state = state_of(r, record), *kernels = list_in(state, "kernels");
  if (ct_number_in(state, "step") != ct_number_in(record, "step"))
    json_array_append_new(
        kernels, json_pack("{s:O,s:[]}", "form", json_object_get(record, "form"), "parts"));
  ct_set_number(state, "step", ct_number_in(record, "step"));
  json_t *part = json_object_get(record, "part");
  const json_t *places = json_object_get(record, "places");
  json_t *list = ct_member(part, "places", json_array);
  for (size_t i = 0; i < json_array_size(places); i++)
    ct_add_places(r, list, json_array_get(places, i));
  json_array_append(json_object_get(json_array_get(kernels, (size_t)last_kernel(state)), "parts"),
                    part);
  begin_lives(state, last_kernel(state));
}

void ct_take_buffer(ct_reader *r, json_t *record) {
  json_t *state = state_of(r, record), *buffer = json_object_get(record, "buffer");
  json_t *plan = json_object_get(state, "plan");
  ct_add_places(r, ct_member(buffer, "places", json_array), json_object_get(record, "place"));
  json_array_append(list_in(state, "buffers"), buffer);
  json_object_set(ct_member(state, "alive", json_object), key_of(r, record, "name"), buffer);
  if (!json_is_null(json_object_get(buffer, "offset"))) {
    json_int_t end = ct_number_in(buffer, "offset") + ct_number_in(buffer, "bytes");
    if (end > ct_number_in(plan, "workspace_bytes")) ct_set_number(plan, "workspace_bytes", end);
    return;
  }
  json_t *allocations = ct_member(state, "allocations", json_object);
  const char *memory = key_of(r, record, "memory");
  if (!json_object_get(allocations, memory))
    ct_set_number(allocations, memory, (json_int_t)json_object_size(allocations));
  json_object_set(buffer, "allocation", json_object_get(allocations, memory));
}

void ct_take_dead_buffer(ct_reader *r, json_t *record) {
  const json_t *state = state_of(r, record);
  json_t *buffer = json_object_get(json_object_get(state, "alive"), key_of(r, record, "name"));
  if (buffer) ct_set_number(buffer, "last", last_kernel(state));
}

// What is local to a loop or a branch ends with that. Any other that was never freed lasts.
static void end_life(json_t *buffer, json_int_t last) {
  json_int_t first = ct_number_in(buffer, "first");
  if (json_object_get(buffer, "last")) last = ct_number_in(buffer, "last");
  if (last < first || !strcmp(ct_text_member(buffer, "home"), "local")) last = first;
  ct_set_number(buffer, "last", last);
}

void ct_finish_plans(ct_reader *r) {
  for (void *at = json_object_iter(r->plans); at; at = json_object_iter_next(r->plans, at)) {
    const json_t *state = json_object_iter_value(at), *buffers = list_in(state, "buffers");
    if (last_kernel(state) < 0) continue;
    begin_lives(state, last_kernel(state));
    for (size_t i = 0; i < json_array_size(buffers); i++)
      end_life(json_array_get(buffers, i), last_kernel(state));
    json_array_append(json_object_get(r->report, "plans"), json_object_get(state, "plan"));
  }
}
