// completion.c: scripts for bash, zsh and fish, made from the tables of usage.h.
// They complete commands, options, and the values of options that have a fixed set. All else is
// taken for a file.
#include <string.h>

#include "driver/usage.h"
#include "package/machine.h"

// With spaces between; null if the value may be anything.
static const char *choices_in(ct_arena *arena, const char *value) {
  if (!value || !strchr(value, '|') || strchr(value, '.')) return NULL;
  char *words = ct_format(arena, "%s", value);
  for (char *bar = words; (bar = strchr(bar, '|'));) *bar = ' ';
  return words;
}

static const char *choices_for(ct_arena *arena, const ct_option *row) {
  if (strcmp(row->name, "target") != 0) return choices_in(arena, row->value);
  const char *names = ct_target_name(0);
  for (size_t i = 1; ct_target_name(i); i++)
    names = ct_format(arena, "%s %s", names, ct_target_name(i));
  return names;
}

// For the inside of single quotes.
static const char *quoted(ct_arena *arena, const char *text, const char *marks) {
  const char *out = "";
  for (; *text; text++) {
    if (*text == '\'') out = ct_format(arena, "%s'\\''", out);
    else out = ct_format(arena, "%s%s%c", out, strchr(marks, *text) ? "\\" : "", *text);
  }
  return out;
}

// ---- bash ----

// bash breaks words at ':' and '=', so the line is split here, and replies lose what it has kept.
static const char bash_opening[] =
    "_cotan() {\n"
    "  local line=${COMP_LINE:0:COMP_POINT} words choices= options=\n"
    "  read -ra words <<<\"$line\"\n"
    "  [[ $line != *[[:space:]] ]] || words+=('')\n"
    "  [[ ${words[0]##*/} != cotan-* ]] || words=(cotan \"${words[0]##*cotan-}\" "
    "\"${words[@]:1}\")\n"
    "  local command=${words[1]} word=${words[-1]} option=${words[-2]}\n"
    "  [[ $word != --*=* ]] || option=${word%%=*} word=${word#*=}\n"
    "  ((${#words[@]} > 2)) || command=\n"
    "  case $command in\n";

static const char bash_closing[] =
    "  esac\n"
    "  [[ $word != -* ]] || choices=\"$options --help\"\n"
    "  mapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"$word\")\n"
    "  [[ $word != *:* || $COMP_WORDBREAKS != *:* ]] || "
    "COMPREPLY=(\"${COMPREPLY[@]#\"${word%:*}:\"}\")\n"
    "  [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null\n"
    "  return 0\n"
    "}\n"
    "complete -o default -F _cotan cotan cotan-cc cotan-c++ cotan-fortran\n";

static void write_bash_command(FILE *out, ct_arena *arena, const ct_command *c) {
  const char *operands = choices_in(arena, c->arguments);
  (void)fprintf(out, "    %s)\n      choices='%s' options='", c->name, operands ? operands : "");
  CT_EACH_OPTION(row, ct_options_of(c), c->verb) {
    (void)fprintf(out, " %s%s", ct_option_name(arena, row),
                  c->verb == CT_CC && row->value ? "=" : "");
  }
  (void)fputs("'\n", out);
  CT_EACH_OPTION(row, ct_options_of(c), c->verb) {
    const char *choices = choices_for(arena, row);
    if (choices)
      (void)fprintf(out, "      [[ $option != %s ]] || choices='%s'\n", ct_option_name(arena, row),
                    choices);
  }
  (void)fputs("      ;;\n", out);
}

void ct_write_bash_completion(FILE *out, ct_arena *arena) {
  (void)fprintf(out, "%s    '') options='--version --prefix' choices='", bash_opening);
  for (const ct_command *c = ct_commands; c->name; c++) (void)fprintf(out, " %s", c->name);
  (void)fputs("' ;;\n", out);
  for (const ct_command *c = ct_commands; c->name; c++) write_bash_command(out, arena, c);
  (void)fputs(bash_closing, out);
}

// ---- zsh ----

static void write_zsh_command(FILE *out, ct_arena *arena, const ct_command *c) {
  (void)fprintf(out, "  %s) _arguments '--help[list the options]' \\\n", c->name);
  CT_EACH_OPTION(row, ct_options_of(c), c->verb) {
    const char *choices = choices_for(arena, row);
    const char *joint = !row->value ? "" : c->verb == CT_CC ? "=-" : row->name[1] ? "=" : "+";
    (void)fprintf(out, "    '*%s%s[%s]", ct_option_name(arena, row), joint,
                  quoted(arena, row->help, "[]:"));
    if (choices) (void)fprintf(out, ":%s:(%s)", row->value, quoted(arena, choices, ":"));
    else if (row->value) (void)fprintf(out, ":%s:_files", row->value);
    (void)fputs("' \\\n", out);
  }
  const char *operands = choices_in(arena, c->arguments);
  (void)fprintf(out, "    '*:input:%s' ;;\n",
                operands ? ct_format(arena, "(%s)", operands) : "_files");
}

void ct_write_zsh_completion(FILE *out, ct_arena *arena) {
  (void)fputs("#compdef cotan cotan-cc cotan-c++ cotan-fortran\nlocal -a commands=(\n", out);
  for (const ct_command *c = ct_commands; c->name; c++)
    (void)fprintf(out, "  '%s:%s'\n", c->name, quoted(arena, c->summary, ""));
  (void)fputs(
      ")\nif [[ $service == cotan ]]; then\n"
      "  ((CURRENT > 2)) || { _describe command commands; return }\n"
      "  shift words\n  ((CURRENT--))\nfi\ncase ${words[1]##*cotan-} in\n",
      out);
  for (const ct_command *c = ct_commands; c->name; c++) write_zsh_command(out, arena, c);
  (void)fputs("esac\n", out);
}

// ---- fish ----

static void write_fish_command(FILE *out, ct_arena *arena, const ct_command *c) {
  const char *head =
      ct_format(arena, "complete -c cotan -n '__fish_seen_subcommand_from %s'", c->name);
  const char *operands = choices_in(arena, c->arguments);
  (void)fprintf(out, "complete -c cotan -n __fish_use_subcommand -f -a %s -d '%s'\n", c->name,
                quoted(arena, c->summary, ""));
  if (operands) (void)fprintf(out, "%s -f -a '%s'\n", head, operands);
  CT_EACH_OPTION(row, ct_options_of(c), c->verb) {
    const char *choices = choices_for(arena, row);
    const char *value = choices      ? ct_format(arena, " -x -a '%s'", choices)
                        : row->value ? " -r"
                                     : "";
    (void)fprintf(out, "%s -%c %s%s -d '%s'\n", head, row->name[1] ? 'l' : 's', row->name, value,
                  quoted(arena, row->help, ""));
  }
}

void ct_write_fish_completion(FILE *out, ct_arena *arena) {
  (void)fputs("complete -c cotan -l help -d 'list the options'\n", out);
  for (const ct_command *c = ct_commands; c->name; c++) write_fish_command(out, arena, c);
}
