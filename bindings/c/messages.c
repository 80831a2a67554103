// messages.c: from printed text to diagnostics. cotan, clang and lld all write "PLACE: SEVERITY:
// MESSAGE", and the lines that follow, such as a quotation of the source, belong to that.
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "private.h"

enum { LONGEST_ERROR = 2 * PATH_MAX };

static const struct {
  const char *mark;
  cotan_severity severity;
} marks[] = {{"error: ", COTAN_ERROR},
             {"fatal error: ", COTAN_ERROR},
             {"warning: ", COTAN_WARNING},
             {"note: ", COTAN_INFORMATION},
             {"remark: ", COTAN_INFORMATION}};

typedef struct {
  const char *line, *mark, *message;  // the last is null if the line has no severity
  cotan_severity severity;
} heading;

static heading read_heading(const char *line) {
  const char *end = strchrnul(line, '\n');
  for (const char *at = line; at < end && *line != ' '; at++) {
    if (at > line && (at < line + 2 || strncmp(at - 2, ": ", 2) != 0)) continue;
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
      if (!strncmp(at, marks[i].mark, strlen(marks[i].mark)))
        return (heading){line, at, at + strlen(marks[i].mark), marks[i].severity};
  }
  return (heading){line, line, NULL, COTAN_INFORMATION};
}

// Takes ":NUMBER" off the end of `place`, or gives 0.
static unsigned cut_number(char *place) {
  char *colon = strrchr(place, ':');
  if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")]) return 0;
  *colon = 0;
  return (unsigned)strtoul(colon + 1, NULL, 10);
}

// What stands ahead of the severity without a line is a file if it has an extension, and else the
// name of a tool.
static void read_place(char *place, cotan_diagnostic *d) {
  unsigned last = cut_number(place), first = last ? cut_number(place) : 0;
  d->line = first ? first : last;
  d->column = first ? last : 0;
  if (d->line || (strchr(place, '.') && strcmp(place, "ld.lld") != 0)) d->file = place;
}

static void send(const cotan_listener *listener, const char *text, heading h) {
  if (!listener || !listener->receive) return;
  const char *message = h.message ? h.message : text;
  char *place = strndup(h.line, h.mark > h.line ? (size_t)(h.mark - h.line) - strlen(": ") : 0);
  char *line = strndup(message, strcspn(message, "\n"));
  cotan_diagnostic d = {.severity = h.severity, .message = line ? line : message, .text = text};
  if (place) read_place(place, &d);
  listener->receive(listener->context, &d);
  free(place);
  free(line);
}

static bool opens_diagnostic(const char *line) {
  static const char preface[] = "In file included from ";
  return read_heading(line).message || !strncmp(line, preface, strlen(preface));
}

bool ct_deliver(const cotan_listener *listener, char *printed) {
  bool has_error = false;
  for (char *next = printed; *next;) {
    char *text = next, *end = NULL;
    heading h = {0};
    do {
      if (!h.message) h = read_heading(next);
      end = strchrnul(next, '\n');
      next = end + (*end != 0);
    } while (*next && !(h.message && opens_diagnostic(next)));
    *end = 0;
    has_error |= h.severity == COTAN_ERROR;
    if (*text) send(listener, text, h);
  }
  return has_error;
}

// A failure of compiled code comes with its place and severity.
cotan_status ct_refuse_call(const cotan_listener *listener, cotan_status status, const char *format,
                            ...) {
  char text[LONGEST_ERROR] = "error: ", *message = text + strlen(text);
  va_list args;
  va_start(args, format);
  (void)vsnprintf(message, sizeof text - strlen(text), format, args);
  va_end(args);
  heading own = read_heading(message);
  if (own.severity == COTAN_ERROR) send(listener, message, own);
  else send(listener, text, read_heading(text));
  return status;
}

cotan_status ct_cannot(const cotan_listener *listener, const char *verb, const char *path) {
  return ct_refuse_call(listener, errno == ENOMEM ? COTAN_NO_MEMORY : COTAN_BAD_FILE,
                        "cannot %s '%s': %m", verb, path);
}
