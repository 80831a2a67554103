// diag.c: the wording of a located message.
#include "base/diag.h"

#include <string.h>

static const char *place(ct_arena *arena, const ct_loc *loc) {
  if (!loc || !loc->file) return "";
  if (!loc->line) return ct_format(arena, "%s: ", loc->file);
  if (!loc->column) return ct_format(arena, "%s:%u: ", loc->file, loc->line);
  return ct_format(arena, "%s:%u:%u: ", loc->file, loc->line, loc->column);
}

static bool is_same_line(const ct_loc *a, const ct_loc *b) {
  return a->line == b->line && a->file && b->file && !strcmp(a->file, b->file);
}

const char *ct_located(ct_arena *arena, const ct_loc *loc, const char *severity, const char *text) {
  const char *whole = ct_format(arena, "%s%s: %s", place(arena, loc), severity, text);
  const ct_loc *shown = loc;
  for (const ct_loc *call = loc ? loc->caller : NULL; call; call = call->caller) {
    if (!call->line || is_same_line(call, shown)) continue;
    whole = ct_format(arena, "%s\n%snote: reached from here", whole, place(arena, call));
    shown = call;
  }
  return whole;
}

static void add_message(ct_diag *diag, bool is_error, const char *text) {
  CT_EACH(i, diag->messages) {
    if (!strcmp(diag->messages.items[i].text, text)) return;
  }
  CT_PUSH(diag->arena, &diag->messages, (ct_message){is_error, text});
}

void ct_report(ct_diag *diag, bool is_error, const ct_loc *loc, const char *format, ...) {
  va_list args;
  va_start(args, format);
  const char *text = ct_vformat(diag->arena, format, args);
  va_end(args);
  add_message(diag, is_error, ct_located(diag->arena, loc, is_error ? "error" : "warning", text));
}

void ct_remark(ct_diag *diag, const ct_loc *loc, const char *format, ...) {
  va_list args;
  va_start(args, format);
  const char *text = ct_vformat(diag->arena, format, args);
  va_end(args);
  add_message(diag, false, ct_located(diag->arena, loc, "remark", text));
}
