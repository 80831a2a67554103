// usage.c: reading a command line by a table of options, and the help that the same table gives.
#include "driver/usage.h"

#include <stdlib.h>
#include <string.h>

enum { NAME_COLUMNS = 26 };

const char *ct_option_name(ct_arena *arena, const ct_option *row) {
  return ct_format(arena, "%s%s", row->name[1] ? "--" : "-", row->name);
}

// A compiler's flags are single words.
const char *ct_option_synopsis(ct_arena *arena, const ct_option *row) {
  const char *name = ct_option_name(arena, row);
  if (!row->value) return name;
  return ct_format(arena, "%s%c%s", name, row->verbs & CT_CC ? '=' : ' ', row->value);
}

int ct_print_help(const ct_usage *usage) {
  const ct_command *c = usage->command;
  printf("usage: cotan %s%s%s\n%s\n\n", c->name, *c->arguments ? " " : "", c->arguments,
         c->details);
  CT_EACH_OPTION(row, usage->options, c->verb) {
    const char *form = ct_option_synopsis(usage->arena, row);
    if (strlen(form) > NAME_COLUMNS) printf("  %s\n", form), form = "";
    printf("  %-*s %s\n", NAME_COLUMNS, form, row->help);
  }
  printf("%sexample: cotan %s%s%s\n", usage->options ? "\n" : "", c->name, *c->example ? " " : "",
         c->example);
  return fflush(stdout) ? CT_BAD_INPUT : CT_DONE;
}

int ct_misused(const ct_usage *usage, const char *format, ...) {
  va_list args;
  va_start(args, format);
  const char *text = ct_vformat(usage->arena, format, args), *name = usage->command->name;
  va_end(args);
  bool has_suggestion = text[strlen(text) - 1] == '?';
  (void)fprintf(stderr, "cotan %s: error: %s%s\n", name, text,
                has_suggestion ? "" : ct_format(usage->arena, "; see `cotan %s --help`", name));
  return CT_BAD_USAGE;
}

int ct_unknown_option(const ct_usage *usage, const char *word) {
  ct_guess guess = {.word = ct_copy_text(usage->arena, word, strcspn(word, "="))};
  ct_consider(&guess, "--help");
  CT_EACH_OPTION(row, usage->options, usage->command->verb) {
    const char *name = ct_option_name(usage->arena, row);
    if (!strcmp(name, guess.word))
      return ct_misused(usage, "write %s as %s", word, ct_option_synopsis(usage->arena, row));
    ct_consider(&guess, name);
  }
  return ct_misused(usage, "unknown option '%s'%s", word, ct_suggestion(usage->arena, &guess, ""));
}

static int take_option(const ct_usage *usage, const ct_option *row, const char *value,
                       void *settings) {
  const char *name = ct_option_name(usage->arena, row);
  if (!(row->verbs & usage->command->verb))
    return ct_misused(usage, "%s is not an option of this command", name);
  if (row->value && !*value) return ct_misused(usage, "%s needs a value", name);
  void *field = (char *)settings + row->field;
  if (row->form == CT_FLAG)
    value = ct_format(usage->arena, "%s%s%s", name, row->name[1] && *value ? "=" : "", value);
  if (row->form == CT_SWITCH) *(bool *)field = true;
  else if (row->form == CT_TEXT) *(const char **)field = value;
  else if (row->form != CT_NUMBER) CT_PUSH(usage->arena, (ct_words *)field, value);
  else if (strlen(value) > 9 || value[strspn(value, "0123456789")] ||
           !(*(unsigned long *)field = strtoul(value, NULL, 10)))
    return ct_misused(usage, "%s needs a positive whole number, not '%s'", name, value);
  return CT_GO_ON;
}

static const ct_option *row_named(const ct_usage *usage, const char *name, size_t length) {
  const ct_option *found = NULL;  // perhaps another command's
  CT_EACH_OPTION(row, usage->options, ~0U) {
    if (strlen(row->name) != length || strncmp(row->name, name, length) != 0) continue;
    if (!found || (row->verbs & usage->command->verb)) found = row;
  }
  return found;
}

// `*value` is what the word has after the option's name, or null. "-output" is a slip for
// "--output", and not "-o utput".
static const ct_option *find_row(const ct_usage *usage, const char *word, const char **value) {
  bool is_long = word[1] == '-' || ct_has_prefix(word, "-std=");
  const char *name = word + 1 + (word[1] == '-');
  size_t whole = strcspn(name, "="), length = is_long ? whole : 1;
  *value = name[length] ? name + length + is_long : NULL;
  if (is_long != (length > 1) || (whole > length && row_named(usage, name, whole))) return NULL;
  return row_named(usage, name, length);
}

int ct_read_words(const ct_usage *usage, int argc, char **argv, void *settings,
                  ct_words *operands) {
  bool has_options = true;
  for (int i = 1; i < argc; i++) {
    const char *word = argv[i], *value = NULL;
    if (has_options && ct_is_one_of(word, "--help -h")) return ct_print_help(usage);
    if (has_options && !strcmp(word, "--")) {
      has_options = false;
    } else if (!has_options || word[0] != '-' || !word[1]) {
      CT_PUSH(usage->arena, operands, word);
    } else {
      const ct_option *row = find_row(usage, word, &value);
      if (!row || (value && !row->value)) return ct_unknown_option(usage, word);
      if (!value) value = row->value && i + 1 < argc ? argv[++i] : "";
      int status = take_option(usage, row, value, settings);
      if (status != CT_GO_ON) return status;
    }
  }
  return CT_GO_ON;
}
