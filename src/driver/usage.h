// usage.h: commands and options as tables. The reader of command lines, --help, the man page and
// the shells' completion all go by them.
#ifndef CT_DRIVER_USAGE_H
#define CT_DRIVER_USAGE_H

#include <stdio.h>

#include "base/suggest.h"
#include "driver/process.h"

typedef enum {
  CT_BUILD = 1 << 0,
  CT_RUN = 1 << 1,
  CT_CHECK = 1 << 2,
  CT_EXPLAIN = 1 << 3,
  CT_OPT = 1 << 4,
  CT_CC = 1 << 5,  // and c++ and fortran
  CT_CARGO = 1 << 6,
  CT_DOCTOR = 1 << 7,
  CT_MANUAL = 1 << 8,
} ct_verb;

// The first three are exit statuses.
enum { CT_DONE, CT_BAD_INPUT, CT_BAD_USAGE, CT_GO_ON };

typedef struct {
  const char *name;
  ct_verb verb;
  const char *arguments, *summary, *details;
  const char *example;  // what follows the command's name
} ct_command;

extern const ct_command ct_commands[];                // commands.c; the last has no name
const ct_command *ct_find_command(const char *name);  // or null

// What an option sets: a bool, a text, ct_words of its values or of whole flags, an unsigned long.
typedef enum { CT_SWITCH, CT_TEXT, CT_LIST, CT_FLAG, CT_NUMBER } ct_option_form;

typedef struct {
  const char *name;   // one of a single letter takes one dash
  const char *value;  // null, a word that stands for it, or the choices with '|' between
  unsigned verbs;
  ct_option_form form;
  size_t field;
  const char *help;
} ct_option;

// Starts the help of an option that is for debugging, and that a later release may change or drop.
// Any other stays for ever: see docs/compatibility.md.
#define CT_UNSTABLE "(unstable) "

// The last row of each has no name.
extern const ct_option ct_build_options[], ct_opt_options[], ct_cc_options[];
#define CT_EACH_OPTION(row, table, verb)                        \
  for (const ct_option *row = (table); row && row->name; row++) \
    if (row->verbs & (verb))

typedef struct {
  ct_arena *arena;
  const ct_command *command;
  const ct_option *options;  // may be null
} ct_usage;

// Sets the fields of `settings`, and adds the other words to `operands`. argv[0] is the command.
// Gives CT_GO_ON, or the exit status after it has printed the help or an error.
int ct_read_words(const ct_usage *usage, int argc, char **argv, void *settings, ct_words *operands);

const char *ct_option_name(ct_arena *arena, const ct_option *row);      // with its dashes
const char *ct_option_synopsis(ct_arena *arena, const ct_option *row);  // and with its value
int ct_print_help(const ct_usage *usage);

// These print an error, and give CT_BAD_USAGE.
int ct_misused(const ct_usage *usage, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
int ct_unknown_option(const ct_usage *usage, const char *word);

// ---- manual.c, completion.c ----

const ct_option *ct_options_of(const ct_command *command);
void ct_write_bash_completion(FILE *out, ct_arena *arena);
void ct_write_zsh_completion(FILE *out, ct_arena *arena);
void ct_write_fish_completion(FILE *out, ct_arena *arena);

#endif
