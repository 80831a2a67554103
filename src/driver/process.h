// process.h: command lines, response files, and running other programs. No shell is involved.
#ifndef CT_DRIVER_PROCESS_H
#define CT_DRIVER_PROCESS_H

#include "base/files.h"
#include "base/installed.h"
#include "base/text.h"

typedef CT_VEC(const char *) ct_words;

#define CT_ADD_WORDS(arena, words, ...)                     \
  ct_add_words(arena, words, (const char *[]){__VA_ARGS__}, \
               sizeof((const char *[]){__VA_ARGS__}) / sizeof(const char *))
void ct_add_words(ct_arena *arena, ct_words *words, const char *const *more, size_t count);

// Splits at white space, with the quotes and backslashes of a response file.
ct_words ct_split_words(ct_arena *arena, const char *text);

// Adds `argument`, or for "@FILE" the words in that file, which may name further files.
void ct_add_expanded(ct_arena *arena, ct_words *words, const char *argument);

// Becomes the command. If that fails, says why and returns the exit status to use.
int ct_exec(ct_arena *arena, ct_words command);

// What the command prints, or null. Its errors are dropped.
const char *ct_output_of(ct_arena *arena, ct_words command);

// Whether the command ends well. `*said` is all that it prints, or why it did not start.
bool ct_succeeds(ct_arena *arena, ct_words command, const char **said);

#endif
