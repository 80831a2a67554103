// process.c: command lines, response files, and running other programs.
#include "driver/process.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_RESPONSE_DEPTH = 16 };

void ct_add_words(ct_arena *arena, ct_words *words, const char *const *more, size_t count) {
  for (size_t i = 0; i < count; i++) CT_PUSH(arena, words, more[i]);
}

// Copies one word to `*out`, without its quoting, and returns the text after it.
static const char *copy_word(const char *text, char **out) {
  char quote = 0;
  for (; *text && (quote || !isspace((unsigned char)*text)); text++) {
    if (*text == '\\' && text[1]) *(*out)++ = *++text;
    else if (*text == quote) quote = 0;
    else if (!quote && (*text == '"' || *text == '\'')) quote = *text;
    else *(*out)++ = *text;
  }
  *(*out)++ = 0;
  return text;
}

ct_words ct_split_words(ct_arena *arena, const char *text) {
  ct_words words = {0};
  char *out = ct_alloc(arena, strlen(text) + 1, 1);
  for (;;) {
    while (isspace((unsigned char)*text)) text++;
    if (!*text) return words;
    CT_PUSH(arena, &words, out);
    text = copy_word(text, &out);
  }
}

// A file that cannot be read, or that names itself, stays a word for the real tool to report.
static void add_expanded(ct_arena *arena, ct_words *words, const char *argument, int depth) {
  bool expands = argument[0] == '@' && depth < MAX_RESPONSE_DEPTH;
  const char *text = expands ? ct_file_contents(arena, argument + 1, NULL) : NULL;
  if (!text) {
    CT_PUSH(arena, words, argument);
    return;
  }
  ct_words inner = ct_split_words(arena, text);
  CT_EACH(i, inner) add_expanded(arena, words, inner.items[i], depth + 1);
}

void ct_add_expanded(ct_arena *arena, ct_words *words, const char *argument) {
  add_expanded(arena, words, argument, 0);
}

static char *const *as_argv(ct_arena *arena, ct_words command) {
  CT_PUSH(arena, &command, NULL);
  return (char *const *)command.items;
}

int ct_exec(ct_arena *arena, ct_words command) {
  execvp(command.items[0], as_argv(arena, command));
  (void)fprintf(stderr, "cotan: error: cannot run %s: %s; `cotan doctor` says what is missing\n",
                command.items[0], strerror(errno));
  return 1;
}

// Null, with errno, if it does not start. `*status` is as waitpid gives it.
static const char *listen_to(ct_arena *arena, ct_words command, bool hears_errors, int *status) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC)) return NULL;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  if (hears_errors) posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  else posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  int error =
      posix_spawnp(&child, command.items[0], &actions, NULL, as_argv(arena, command), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  const char *output = error ? NULL : ct_read_all(arena, ends[0], NULL);
  close(ends[0]);
  if (error) errno = error;
  else waitpid(child, status, 0);
  return output;
}

const char *ct_output_of(ct_arena *arena, ct_words command) {
  return listen_to(arena, command, false, NULL);
}

bool ct_succeeds(ct_arena *arena, ct_words command, const char **said) {
  int status = 0;
  *said = listen_to(arena, command, true, &status);
  if (*said) return !status;
  *said = ct_format(arena, "cannot run %s: %s", command.items[0], strerror(errno));
  return false;
}
