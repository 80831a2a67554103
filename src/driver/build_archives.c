// build_archives.c: the IR in objects and static archives, as the input of a library.
// An archive gives the members that define what the program lacks, until nothing more is found.
#include "driver/build.h"
#include "driver/link_inputs.h"
#include "front/llvm/bridge.h"
#include "front/llvm/source.h"
#include "front/llvm/values.h"

typedef struct {
  const char *path, *flag;  // the -l that names it, if it is no input
  const void *bytes;
  size_t length;
  bool gives_ir, gives_native_code;
} archive;

typedef struct {
  ct_job *job;
  CT_VEC(archive) archives;
  ct_map asked;  // by the hash of a name
} search;

bool ct_is_archive(const char *path) {
  const char *dot = strrchr(path, '.');
  return dot && !strcmp(dot, ".a");
}

ct_status ct_join_object(ct_job *job, const char *path) {
  const void *bytes = NULL;
  size_t length = 0;
  CT_TRY(ct_map_file(job->diag, path, &bytes, &length));
  LLVMMemoryBufferRef ir = ct_llvm_ir_of_object(path, bytes, length);
  if (ir) return ct_join_ir(job, path, ir);
  return ct_error(job->diag, NULL,
                  "'%s' is no object that cotan compiled; rebuild it with `cotan cc -c`", path);
}

static ct_status add_archive(search *s, const char *path, const char *flag) {
  archive a = {.path = path, .flag = flag};
  CT_TRY(ct_map_file(s->job->diag, path, &a.bytes, &a.length));
  if (ct_llvm_is_archive(path, a.bytes, a.length)) CT_PUSH(s->job->arena, &s->archives, a);
  else if (!flag)
    return ct_error(s->job->diag, NULL, "'%s' is no static archive, or a part of it is missing",
                    path);
  return CT_OK;
}

// The file that a -l finds in the folders of -L, or null.
static const char *library_for(const ct_job *job, const char *flag) {
  ct_words words = {0};
  CT_EACH(i, job->options.link_flags) {
    const char *other = job->options.link_flags.items[i];
    if (ct_has_prefix(other, "-L") || other == flag) CT_PUSH(job->arena, &words, other);
  }
  ct_words found = ct_link_inputs(job->arena, words);
  return found.len ? found.items[0] : NULL;
}

static ct_status find_archives(search *s) {
  const ct_options *o = &s->job->options;
  CT_EACH(i, o->files) {
    if (ct_is_archive(o->files.items[i])) CT_TRY(add_archive(s, o->files.items[i], NULL));
  }
  CT_EACH(i, o->link_flags) {
    const char *flag = o->link_flags.items[i];
    const char *path = ct_has_prefix(flag, "-l") ? library_for(s->job, flag) : NULL;
    if (path && ct_is_archive(path)) CT_TRY(add_archive(s, path, flag));
  }
  return CT_OK;
}

// A weak reference takes no member. An inline function of C still needs its one true definition.
static bool is_lacking(LLVMValueRef symbol) {
  LLVMLinkage linkage = LLVMGetLinkage(symbol);
  return LLVMIsDeclaration(symbol) ? linkage != LLVMExternalWeakLinkage
                                   : linkage == LLVMAvailableExternallyLinkage;
}

static ct_status ask(search *s, const char *name) {
  ct_job *job = s->job;
  LLVMValueRef symbol = LLVMGetNamedFunction(job->llvm.program, name);
  if (!symbol) symbol = LLVMGetNamedGlobal(job->llvm.program, name);
  if (!symbol) symbol = LLVMGetNamedGlobalAlias(job->llvm.program, name, strlen(name));
  if (symbol && !is_lacking(symbol)) return CT_OK;
  CT_EACH(i, s->archives) {
    archive *a = &s->archives.items[i];
    LLVMMemoryBufferRef ir = NULL;
    if (!ct_llvm_find_member(a->path, a->bytes, a->length, name, &ir)) continue;
    a->gives_ir |= ir != NULL;
    a->gives_native_code |= !ir;
    if (ir) return ct_join_ir(job, a->path, ir);
    if (a->flag) return CT_OK;
    return ct_error(job->diag, NULL,
                    "'%s' has '%s' in a member that cotan did not compile; rebuild that with "
                    "`cotan cc -c`, or name the archive with -l if no derivative passes through it",
                    a->path, name);
  }
  return CT_OK;
}

static void note_if_lacking(search *s, ct_words *names, LLVMValueRef symbol) {
  uintptr_t key = ct_hash_text(ct_name_of(symbol));
  if (!is_lacking(symbol) || ct_map_get(&s->asked, key)) return;
  ct_map_put(s->job->arena, &s->asked, key, s);
  CT_PUSH(s->job->arena, names, ct_llvm_name(s->job->arena, symbol));
}

static void list_lacking(search *s, ct_words *names) {
  LLVMModuleRef program = s->job->llvm.program;
  CT_EACH_LLVM_FUNCTION(f, program) note_if_lacking(s, names, f);
  for (LLVMValueRef g = LLVMGetFirstGlobal(program); g; g = LLVMGetNextGlobal(g))
    note_if_lacking(s, names, g);
}

// The library has its own copy of what was joined, so its users need not link that.
static void drop_served_flags(const search *s) {
  ct_words *flags = &s->job->options.link_flags;
  size_t kept = 0;
  CT_EACH(i, *flags) {
    bool is_served = false;
    CT_EACH(k, s->archives) {
      const archive *a = &s->archives.items[k];
      is_served |= a->flag == flags->items[i] && a->gives_ir && !a->gives_native_code;
    }
    if (!is_served) flags->items[kept++] = flags->items[i];
  }
  flags->len = kept;
}

ct_status ct_join_archives(ct_job *job) {
  search s = {.job = job};
  CT_TRY(find_archives(&s));
  if (!s.archives.len) return CT_OK;
  ct_words names = {0};
  if (job->options.entry) CT_PUSH(job->arena, &names, job->options.entry);
  if (job->options.init) CT_PUSH(job->arena, &names, job->options.init);
  list_lacking(&s, &names);
  CT_EACH(i, names) {
    CT_TRY(ask(&s, names.items[i]));
    if (i + 1 == names.len) list_lacking(&s, &names);
  }
  drop_served_flags(&s);
  return CT_OK;
}
