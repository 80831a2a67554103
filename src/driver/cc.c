// cc.c: `cotan cc`, `cotan c++` and `cotan fortran`: clang or flang with our plugin and our linker.
// The compiler reads the user's arguments. We only look through them for our own flags, and for
// the few facts that the plugin needs.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/commands.h"
#include "driver/hooks.h"
#include "driver/keep_output.h"
#include "driver/usage.h"

#define OWN_PREFIX "--cotan-"

// Our flags reach the plugin as environment variables. A row's field is its place in this list. A
// flag without a value sets the one that stands here.
enum { TAPE_BUDGET, STRICT, PRINT_AFTER, TIME_PASSES, NO_PRE_AD, SAVE_EVERYTHING };
static const struct {
  const char *name, *value;
} variables[] = {
    [TAPE_BUDGET] = {"COTAN_TAPE_BUDGET", NULL}, [STRICT] = {"COTAN_STRICT", "1"},
    [PRINT_AFTER] = {"COTAN_PRINT_AFTER", NULL}, [TIME_PASSES] = {"COTAN_TIME_PASSES", "1"},
    [NO_PRE_AD] = {"COTAN_PRE_AD", "0"},         [SAVE_EVERYTHING] = {"COTAN_SAVE_EVERYTHING", "1"},
};

// clang-format off
const ct_option ct_cc_options[] = {
  {"cotan-tape-budget", "SIZE",   CT_CC, CT_TEXT,   TAPE_BUDGET, "replay loops to keep tapes within this; 256M by default"},
  {"cotan-strict", NULL,          CT_CC, CT_SWITCH, STRICT,      "reorder no sums and use no vector math in derivatives"},
  {"cotan-print-after", "NAMES",  CT_CC, CT_TEXT,   PRINT_AFTER, CT_UNSTABLE "print the IR after these passes, or after `all`"},
  {"cotan-time-passes", NULL,     CT_CC, CT_SWITCH, TIME_PASSES, CT_UNSTABLE "print the time that each pass takes"},
  {"cotan-no-pre-ad", NULL,       CT_CC, CT_SWITCH, NO_PRE_AD,   CT_UNSTABLE "differentiate without simplifying first"},
  {"cotan-save-everything", NULL, CT_CC, CT_SWITCH, SAVE_EVERYTHING, CT_UNSTABLE "save every value that the reverse sweep needs"},
  {0},
};
// clang-format on

typedef struct {
  const char *output;
  const char *options;  // what the post-AD stage needs to know of the flags
  bool stops_before_link, emits_ir, whole_program, records_command;
} facts;

static bool apply_own_flag(const ct_usage *usage, const char *word) {
  CT_EACH_OPTION(row, ct_cc_options, CT_CC) {
    const char *flag = ct_format(usage->arena, "--%s%s", row->name, row->value ? "=" : "");
    const char *value = variables[row->field].value;
    if (value ? !strcmp(word, flag) : ct_has_prefix(word, flag))
      return !setenv(variables[row->field].name, value ? value : word + strlen(flag), true);
  }
  ct_unknown_option(usage, word);
  return false;
}

// Passes on the user's argument, less our flags. A response file that has none of ours stays a
// file, since its words may not fit on a command line; a pipe cannot be read twice, so it does not.
static bool take_argument(const ct_usage *usage, const char *argument, ct_words *passed,
                          ct_words *seen) {
  ct_arena *arena = usage->arena;
  ct_words words = {0}, others = {0};
  ct_add_expanded(arena, &words, argument);
  CT_EACH(i, words) {
    if (!ct_has_prefix(words.items[i], OWN_PREFIX)) CT_PUSH(arena, &others, words.items[i]);
    else if (!apply_own_flag(usage, words.items[i])) return false;
  }
  ct_add_words(arena, seen, others.items, others.len);
  if (others.len == words.len && argument[0] == '@' && ct_is_file(argument + 1))
    CT_PUSH(arena, passed, argument);
  else ct_add_words(arena, passed, others.items, others.len);
  return true;
}

// Enzyme's options tune its plugin, and clang refuses them without it.
static bool is_enzyme_option(const char *word, const char *next) {
  return !strcmp(word, "-mllvm") &&
         (ct_has_prefix(next, "-enzyme-") || ct_has_prefix(next, "--enzyme-"));
}

static bool tunes_optimizer(const char *word) {
  if (ct_has_prefix(word, "-O")) return true;
  return ct_has_prefix(word, "-f") && (strstr(word, "vectorize") || strstr(word, "unroll-loops"));
}

static facts read_facts(ct_arena *arena, ct_words words) {
  facts f = {.output = "a.out", .options = CT_OPTIONS_TAG};
  CT_EACH(i, words) {
    const char *word = words.items[i];
    if (!strcmp(word, "-o") && i + 1 < words.len) f.output = words.items[++i];
    else if (ct_is_one_of(word, "-Xclang -Xlinker -Xassembler -Xpreprocessor -mllvm")) i++;
    else if (ct_is_one_of(word, "-c -S -E --compile --assemble")) f.stops_before_link = true;
    else if (!strcmp(word, "-emit-llvm")) f.emits_ir = true;
    else if (!strcmp(word, "-flto") || ct_has_prefix(word, "-flto=")) f.whole_program = true;
    else if (!strcmp(word, "-fno-lto")) f.whole_program = false;
    else if (ct_is_one_of(word, "-frecord-command-line -frecord-gcc-switches"))
      f.records_command = true;
    else if (tunes_optimizer(word)) f.options = ct_format(arena, "%s %s", f.options, word);
  }
  return f;
}

// What the user's own flags may override. A remark that no pass matches makes clang track source
// locations without emitting debug information.
static void add_defaults(ct_arena *arena, ct_words *command) {
  CT_ADD_WORDS(arena, command, "--start-no-unused-arguments", "-Rpass=^$", "-D__COTAN__=1",
               "-Denzyme_inactive=annotate(\"enzyme_inactive\")",
               "-Denzyme_function_like(name)=annotate(\"enzyme_function_like=\" name)", "-isystem",
               ct_installed(arena, "lib/cotan/include"), "--end-no-unused-arguments");
}

// What overrides the user's flags: an object is always native code with the IR beside it, and the
// linker is always ours.
static void add_overrides(ct_arena *arena, ct_words *command, const facts *f) {
  const char *linker = ct_format(arena, "--ld-path=%s", ct_installed(arena, "lib/cotan/ld.lld"));
  const char *plugin = ct_format(arena, "-fpass-plugin=%s", ct_installed(arena, CT_PLUGIN_FILE));
  CT_ADD_WORDS(arena, command, "--start-no-unused-arguments", "-fno-lto", "-fno-fat-lto-objects",
               "-fno-whole-program-vtables", "-fuse-ld=lld", linker);
  if (f->emits_ir) CT_ADD_WORDS(arena, command, "-Xclang", "-disable-llvm-passes");
  else CT_PUSH(arena, command, plugin);
  if (!f->records_command)
    CT_ADD_WORDS(arena, command, "-Xclang", "-record-command-line", "-Xclang", f->options);
  CT_PUSH(arena, command, "--end-no-unused-arguments");
}

// flang records no command line, so the plugin does. It finds our linker by -B.
static void add_fortran_overrides(ct_arena *arena, ct_words *command, const facts *f) {
  CT_ADD_WORDS(arena, command, "-Qunused-arguments", "-Rpass=^$", "-D__COTAN__=1", "-fno-lto",
               "-fno-fat-lto-objects", "-fuse-ld=lld", "-B", ct_installed(arena, "lib/cotan"), "-I",
               ct_installed(arena, "lib/cotan/fortran"),
               ct_format(arena, "-fpass-plugin=%s", ct_installed(arena, CT_PLUGIN_FILE)));
  setenv(CT_UNRECORDED_OPTIONS, f->options, true);
}

static void set_switch(const char *variable, bool on) {
  if (on) setenv(variable, "1", true);
  else unsetenv(variable);
}

static void set_environment(const facts *f) {
  set_switch(CT_LINK_FOLLOWS, !f->stops_before_link);
  set_switch(CT_WHOLE_PROGRAM, f->whole_program);
#ifdef CT_ASAN_RUNTIME  // our plugin is sanitized, but clang and lld are not, and leak by design
  setenv("LD_PRELOAD", CT_ASAN_RUNTIME, true);
  setenv("ASAN_OPTIONS", "detect_leaks=0:alloc_dealloc_mismatch=0", true);
#endif
}

static int run_compiler(ct_arena *arena, const char *compiler, int argc, char **argv) {
  ct_words command = {0}, seen = {0};
  ct_usage usage = {arena, ct_find_command(argv[0]), ct_cc_options};
  bool is_fortran = !strcmp(argv[0], "fortran");
  CT_PUSH(arena, &command, compiler);
  if (!is_fortran) add_defaults(arena, &command);
  int next = 1;
  for (; next < argc && strcmp(argv[next], "--") != 0; next++) {
    if (next + 1 < argc && is_enzyme_option(argv[next], argv[next + 1])) next++;
    else if (!take_argument(&usage, argv[next], &command, &seen)) return 2;
  }
  facts f = read_facts(arena, seen);
  const char *last = seen.len ? seen.items[seen.len - 1] : "";
  if (ct_is_one_of(last, "-o -I -L -l -D -U -x -MF")) {  // it would swallow our next word
    (void)fprintf(stderr, "cotan: error: the argument to '%s' is missing\n", last);
    return 2;
  }
  if (is_fortran) add_fortran_overrides(arena, &command, &f);
  else add_overrides(arena, &command, &f);
  for (; next < argc; next++) CT_PUSH(arena, &command, argv[next]);
  set_environment(&f);
  return ct_run_keeping_output(arena, command, f.output);
}

int ct_cc_command(int argc, char **argv) {
  const char *name = !strcmp(argv[0], "cc")    ? "clang"
                     : !strcmp(argv[0], "c++") ? "clang++"
                                               : "flang";
  ct_arena *arena = ct_arena_create();
  int status = run_compiler(arena, ct_llvm_tool(arena, name), argc, argv);
  ct_arena_destroy(arena);
  return status;
}
