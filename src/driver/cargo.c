// cargo.c: `cotan cargo`, and what cargo then runs in place of rustc and rustdoc.
// Each crate keeps its IR untouched. rustc joins all of it, the standard library's too, into one
// module for each program, and links that with `cotan cc`. The flags are added here and not through
// RUSTFLAGS, which would hide those that the user has configured.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/commands.h"
#include "driver/hooks.h"
#include "driver/process.h"

#define USERS_WRAPPER "COTAN_INTERNAL_RUSTC_WRAPPER"
#define USERS_RUSTDOC "COTAN_INTERNAL_RUSTDOC"
enum { OUR_LLVM = 22, OLDEST_LLVM = 19 };

static void stand_in(ct_arena *arena, const char *variable, const char *tool, const char *saved) {
  const char *own = ct_installed(arena, tool), *users = getenv(variable);
  if (users && *users && strcmp(users, own) != 0) setenv(saved, users, true);
  setenv(variable, own, true);
}

// The crate comes with cotan. One of its name in a registry would be somebody else's.
static bool adds_our_crate(int argc, char **argv) {
  int verb = argc > 1 && argv[1][0] == '+' ? 2 : 1;
  bool is_named = false;
  for (int i = verb + 1; i < argc; i++) {
    if (ct_has_prefix(argv[i], "--path") || ct_has_prefix(argv[i], "--git")) return false;
    is_named |= !strcmp(argv[i], "cotan");
  }
  return is_named && !strcmp(argv[verb], "add");
}

int ct_cargo_command(int argc, char **argv) {
  ct_arena *arena = ct_arena_create();
  ct_words command = {0};
  ct_add_words(arena, &command, (const char *const *)argv, (size_t)argc);
  if (adds_our_crate(argc, argv))
    CT_ADD_WORDS(arena, &command, "--path", ct_installed(arena, "lib/cotan/rust"));
  stand_in(arena, "RUSTC_WRAPPER", "lib/cotan/rustc-wrapper", USERS_WRAPPER);
  stand_in(arena, "RUSTDOC", "lib/cotan/rustdoc", USERS_RUSTDOC);
  int status = ct_exec(arena, command);
  ct_arena_destroy(arena);
  return status;
}

// Null if this LLVM can read what that rustc writes.
static const char *object_to_version(ct_arena *arena, const char *report) {
  static const char label[] = "LLVM version: ";
  const char *found = strstr(report, label), *version = found ? found + strlen(label) : "unknown";
  long major = strtol(version, NULL, 10);
  if (major >= OLDEST_LLVM && major <= OUR_LLVM) return NULL;
  return ct_format(arena,
                   "%.*s uses LLVM %.*s, and cotan uses LLVM %d; choose a Rust whose LLVM is from "
                   "%d to %d, as with `rustup toolchain install 1.95` and `cotan cargo +1.95`",
                   (int)strcspn(report, "\n"), report, (int)strcspn(version, "\n"), version,
                   OUR_LLVM, OLDEST_LLVM, OUR_LLVM);
}

// cargo rebuilds when this text changes, so with a line of ours it reuses no optimized crate.
static int report_version(ct_arena *arena, ct_words command) {
  const char *report = ct_output_of(arena, command);
  if (!report || !*report) return ct_exec(arena, command);
  const char *why = object_to_version(arena, report);
  if (why) (void)fprintf(stderr, "cotan: error: %s\n", why);
  return why || printf("%scotan: " CT_VERSION "\n", report) < 0;
}

typedef struct {
  bool compiles, is_library, is_program, runs_in_build, has_lines;
  const char *level;
} unit;

// Reads the option at `*i`, which may be "-C NAME" or "-CNAME". False if it is to be dropped.
static bool read_option(unit *u, ct_words words, size_t *i) {
  const char *word = words.items[*i], *next = *i + 1 < words.len ? words.items[*i + 1] : "";
  if (!strcmp(word, "--crate-name")) u->runs_in_build |= ct_has_prefix(next, "build_script_");
  if (ct_has_prefix(word, "--emit=")) u->compiles = strstr(word, "link") != NULL;
  if (!strcmp(word, "--test")) u->is_program = true;
  if (!strcmp(word, "--crate-type")) {
    u->runs_in_build |= !strcmp(next, "proc-macro");
    *(ct_is_one_of(next, "lib rlib") ? &u->is_library : &u->is_program) = true;
  }
  if (!strcmp(word, "--extern")) u->runs_in_build |= !strcmp(next, "proc_macro");
  if (!ct_has_prefix(word, "-C")) return true;
  const char *option = word[2] ? word + 2 : next;
  if (ct_has_prefix(option, "opt-level=")) u->level = option + strlen("opt-level=");
  if (ct_has_prefix(option, "debuginfo="))
    u->has_lines = !ct_is_one_of(option, "debuginfo=0 debuginfo=none");
  bool is_ours = !strcmp(option, "lto") || ct_has_prefix(option, "lto=") ||
                 ct_has_prefix(option, "embed-bitcode") ||
                 ct_has_prefix(option, "linker-plugin-lto");
  if (is_ours && !word[2]) ++*i;
  return !is_ours;
}

static void add_link_flags(ct_arena *arena, ct_words *command, const char *level) {
  CT_ADD_WORDS(arena, command, "-Clto=fat", "-Clinker-plugin-lto", "-Clinker-flavor=gcc",
               ct_format(arena, "-Clinker=%s", ct_installed(arena, "bin/cotan-cc")),
               "-Clink-arg=-flto");
  if (!strcmp(level, "0")) CT_PUSH(arena, command, "-Clink-arg=-Wl,--lto-CGO0");
  setenv(CT_UNRECORDED_OPTIONS, ct_format(arena, CT_OPTIONS_TAG " -O%s", level), true);
}

// A library may serve a build script too, so it gets native code beside its IR.
static ct_words with_our_flags(ct_arena *arena, ct_words command, bool is_doctest) {
  unit u = {.level = "0", .compiles = is_doctest};
  ct_words changed = {0};
  CT_EACH(i, command) {
    const char *word = command.items[i];
    if (read_option(&u, command, &i)) CT_PUSH(arena, &changed, word);
  }
  if (!u.compiles || u.runs_in_build || !(u.is_library || u.is_program)) return command;
  CT_ADD_WORDS(arena, &changed, "-Cno-prepopulate-passes", "-Cembed-bitcode=yes");
  if (!u.has_lines) CT_PUSH(arena, &changed, "-Cdebuginfo=line-tables-only");
  if (u.is_program) add_link_flags(arena, &changed, u.level);
  else CT_PUSH(arena, &changed, "-Clto=off");
  return changed;
}

static bool has_word(ct_words words, const char *word) {
  CT_EACH(i, words) {
    if (!strcmp(words.items[i], word)) return true;
  }
  return false;
}

int ct_rust_tool_command(int argc, char **argv) {
  ct_arena *arena = ct_arena_create();
  bool is_rustdoc = !strcmp(basename(argv[0]), "rustdoc");
  const char *users = getenv(is_rustdoc ? USERS_RUSTDOC : USERS_WRAPPER);
  ct_words command = {0};
  if (users || is_rustdoc) CT_PUSH(arena, &command, users ? users : "rustdoc");
  ct_add_words(arena, &command, (const char *const *)argv + 1, (size_t)argc - 1);
  int status = 2;
  if (!is_rustdoc && has_word(command, "-vV")) status = report_version(arena, command);
  else if (is_rustdoc && !has_word(command, "--test")) status = ct_exec(arena, command);
  else if (command.len) status = ct_exec(arena, with_our_flags(arena, command, is_rustdoc));
  ct_arena_destroy(arena);
  return status;
}
