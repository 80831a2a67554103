// listing.c: a node as a line of text, for a journal.
#include <string.h>

#include "base/journal.h"
#include "front/torch/importer.h"

enum { LONGEST_LIST = 200, DEEPEST_ARGUMENT = 6 };

// Adds the names of the values in `json`, which is an argument or holds some.
static const char *with_names(ct_arena *arena, const char *list, json_t *json, int depth) {
  const char *name = json_string_value(ct_get(json, "name"));
  if (!depth || !json || strlen(list) > LONGEST_LIST) return list;
  if (ct_get(json, "arg")) return with_names(arena, list, json_object_get(json, "arg"), depth - 1);
  if (!name) name = json_string_value(ct_get(json, "as_name"));
  if (name) return ct_format(arena, "%s%s%s", list, *list ? ", " : "", name);
  for (size_t i = 0; i < json_array_size(json); i++)
    list = with_names(arena, list, json_array_get(json, i), depth - 1);
  if (json_object_size(json) != 1) return list;
  return with_names(arena, list, json_object_iter_value(json_object_iter(json)), depth - 1);
}

// A stack trace has each frame's line of source below it.
static const char *quoted_at(ct_arena *arena, const json_t *node, const ct_loc *loc) {
  const char *trace = json_string_value(ct_get(ct_get(node, "metadata"), "stack_trace"));
  if (!trace || !loc || !loc->line) return NULL;
  const char *frame = strstr(trace, ct_format(arena, "%s\", line %u,", loc->file, loc->line));
  const char *line = frame ? strchr(frame, '\n') : NULL;
  if (!line) return NULL;
  line += 1 + strspn(line + 1, " ");
  return strncmp(line, "File \"", 6) ? ct_copy_text(arena, line, strcspn(line, "\n")) : NULL;
}

void ct_pt2_list_node(ct_nn *n, const json_t *node, const char *target) {
  if (!n->module->diag->journal) return;
  const char *outputs =
      with_names(n->arena, "", json_object_get(node, "outputs"), DEEPEST_ARGUMENT);
  const char *inputs = with_names(n->arena, "", json_object_get(node, "inputs"), DEEPEST_ARGUMENT);
  const char *text =
      ct_format(n->arena, "%s%s%s(%s)", outputs, *outputs ? " = " : "", target, inputs);
  n->b.loc = ct_record_node(n->module->diag, n->b.loc, text, quoted_at(n->arena, node, n->b.loc));
}
