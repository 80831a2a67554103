// manual.c: `cotan manual`, and the man page that it makes from the tables of usage.h.
#include <string.h>

#include "driver/commands.h"
#include "driver/usage.h"

static const char opening[] =
    ".TH COTAN 1 \"\" \"cotan " CT_VERSION
    "\"\n.nh\n.ad l\n"
    ".SH NAME\ncotan \\- compile numerical code and models, with their derivatives\n"
    ".SH DESCRIPTION\n"
    "cotan is an ahead-of-time differentiating compiler. Use it in place of clang, flang or cargo\n"
    "to take derivatives of ordinary functions, or have it build a function, a PyTorch export or\n"
    "an ONNX model into a standalone library. What it cannot differentiate is an error.\n"
    ".SH COMMANDS\n";

static const char closing[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.B COTAN_TAPE_BUDGET\nthe size that tapes are kept within, for a build or a run\n"
    ".TP\n.B COTAN_THREADS\nthe number of threads that a built library runs on\n"
    ".TP\n.B COTAN_STRICT\nif 1, a build reorders no sums and uses no vector math in derivatives\n"
    ".TP\n.B COTAN_CHECK_INPUTS\nif 0, a built library does not check its arguments\n"
    ".TP\n.B COTAN_WRAPPER_OPT\nthe default of \\-\\-wrapper\\-opt\n"
    ".TP\n.B COTAN_PTXAS\nthe path of NVIDIA's assembler; if empty, kernels ship as PTX\n"
    ".TP\n.B COTAN\nthe command that the Python package compiles with\n"
    ".TP\n.B TMPDIR\nwhere the files of a build are until it succeeds\n"
    ".SH EXIT STATUS\n0 on success, 1 for a fault in the input, and 2 for wrong usage.\n"
    ".SH COMPATIBILITY\nAn option marked as unstable is for debugging, and may change or go. "
    "All else on this page\nworks in every later release.\n"
    ".SH SEE ALSO\n.BR clang (1),\nand the manual in\n.IR share/doc/cotan .\n";

const ct_option *ct_options_of(const ct_command *command) {
  const ct_option *const tables[] = {ct_cc_options, ct_build_options, ct_opt_options};
  for (size_t i = 0; i < CT_COUNT(tables); i++) {
    CT_EACH_OPTION(row, tables[i], command->verb) return tables[i];
  }
  return NULL;
}

// Hyphens and quotes stay as they are typed, and no line becomes a request.
static void write_text(FILE *out, const char *before, const char *text, const char *after) {
  (void)fprintf(out, "%s\\&", before);
  for (; *text; text++) {
    if (*text == '-') (void)fputs("\\-", out);
    else if (*text == '\'') (void)fputs("\\(aq", out);
    else if (*text == '`') (void)fputs("\\(ga", out);
    else if (*text == '\\') (void)fputs("\\e", out);
    else (void)fputc(*text == '\n' ? ' ' : *text, out);
  }
  (void)fputs(after, out);
}

// The first command that has this option describes it.
static const ct_command *first_with(const ct_option *row) {
  const ct_command *c = ct_commands;
  while (!(c->verb & row->verbs)) c++;
  return c;
}

static void write_command(FILE *out, ct_arena *arena, const ct_command *c) {
  const char *shared = "";
  write_text(out, ".SS\n", ct_format(arena, "cotan %s %s", c->name, c->arguments), "\n");
  write_text(out, "", c->details, "\n");
  CT_EACH_OPTION(row, ct_options_of(c), c->verb) {
    if (first_with(row) != c) {
      shared = ct_format(arena, "%s%s%s", shared, *shared ? ", " : "", ct_option_name(arena, row));
      continue;
    }
    write_text(out, ".TP\n\\fB", ct_option_synopsis(arena, row), "\\fR\n");
    write_text(out, "", row->help, "\n");
  }
  if (*shared) write_text(out, ".PP\nAs above: ", shared, ".\n");
  write_text(out, ".PP\nExample:\n.IP\n\\fB", ct_format(arena, "cotan %s %s", c->name, c->example),
             "\\fR\n");
}

static void write_man_page(FILE *out, ct_arena *arena) {
  (void)fputs(opening, out);
  for (const ct_command *c = ct_commands; c->name; c++) write_command(out, arena, c);
  (void)fputs(closing, out);
}

static int write_form(const ct_usage *usage, ct_words operands) {
  static const struct {
    const char *name;
    void (*write)(FILE *, ct_arena *);
  } forms[] = {{"man", write_man_page},
               {"bash", ct_write_bash_completion},
               {"zsh", ct_write_zsh_completion},
               {"fish", ct_write_fish_completion}};
  ct_guess guess = {.word = operands.len == 1 ? operands.items[0] : ""};
  for (size_t i = 0; i < CT_COUNT(forms); i++) {
    ct_consider(&guess, forms[i].name);
    if (strcmp(forms[i].name, guess.word) != 0) continue;
    forms[i].write(stdout, usage->arena);
    return fflush(stdout) ? CT_BAD_INPUT : CT_DONE;
  }
  return ct_misused(usage, "name one of %s%s", usage->command->arguments,
                    ct_suggestion(usage->arena, &guess, ""));
}

int ct_manual_command(int argc, char **argv) {
  ct_usage usage = {ct_arena_create(), ct_find_command(argv[0]), NULL};
  ct_words operands = {0};
  int status = ct_read_words(&usage, argc, argv, NULL, &operands);
  if (status == CT_GO_ON) status = write_form(&usage, operands);
  ct_arena_destroy(usage.arena);
  return status;
}
