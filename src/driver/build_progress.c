// build_progress.c: one line on a terminal that says how far a build is, and then goes.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver/build.h"

static bool has_terminal(void) {
  const char *kind = getenv("TERM");
  return isatty(STDERR_FILENO) && !(kind && !strcmp(kind, "dumb"));
}

// The cursor goes back, so that a tool's message starts on a line's first column.
void ct_show_progress(const ct_job *job, const char *step) {
  if (has_terminal() && !job->trace.time_passes && !job->trace.print_after)
    (void)fprintf(stderr, "\rcotan: %s\033[K\r", step);
}

void ct_clear_progress(void) {
  if (has_terminal()) (void)fputs("\r\033[K", stderr);
}
