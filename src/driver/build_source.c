// build_source.c: C, C++, Fortran and LLVM IR as the input of a library. The files become one
// program, which then goes the way that it would in a link, with the entry as one more request.
#include <dirent.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Linker.h>
#include <stdlib.h>

#include "driver/build.h"
#include "driver/link_inputs.h"
#include "driver/stamp.h"
#include "front/llvm/entry.h"
#include "front/llvm/fortran/fortran.h"
#include "front/llvm/work.h"

ct_words ct_clang_for(const ct_job *job) {
  ct_words command = {0};
  CT_ADD_WORDS(job->arena, &command, ct_llvm_tool(job->arena, "clang"), "-fPIC");
  if (job->machine.is_foreign) CT_ADD_WORDS(job->arena, &command, "-target", job->machine.triple);
  return command;
}

const char *ct_advice_on_target(const ct_job *job) {
  if (!job->machine.is_foreign) return "";
  const char *kind = ct_has_prefix(job->machine.triple, "aarch64") ? "arm64" : "amd64";
  return ct_format(
      job->arena,
      "; this target needs its C library, on Debian libc6-dev-%s-cross and libgcc-12-dev-%s-cross, "
      "and for C++ libstdc++-12-dev-%s-cross",
      kind, kind, kind);
}

static bool has_extension(const char *path, const char *choices) {
  return ct_is_one_of(strrchr(path, '.'), choices);
}

static ct_status read_ir(const ct_job *job, const char *path, LLVMMemoryBufferRef *out) {
  const void *bytes = NULL;
  size_t length = 0;
  CT_TRY(ct_map_file(job->diag, path, &bytes, &length));
  size_t mark = length >= 3 && !memcmp(bytes, "\xef\xbb\xbf", 3) ? 3 : 0;
  *out = LLVMCreateMemoryBufferWithMemoryRangeCopy((const char *)bytes + mark, length - mark, path);
  return CT_OK;
}

// Disposes of the buffer.
static ct_status parse_module(ct_job *job, const char *path, LLVMMemoryBufferRef buffer,
                              LLVMModuleRef *out) {
  LLVMModuleRef module = NULL;
  char *message = NULL;
  bool failed = LLVMParseIRInContext2(job->context, buffer, &module, &message);
  LLVMDisposeMemoryBuffer(buffer);
  if (failed) {
    CT_PUSH(job->arena, &job->diag->messages,
            (ct_message){true, ct_format(job->arena, "%.*s", (int)strlen(message) - 1, message)});
    LLVMDisposeMessage(message);
    return CT_FAILED;
  }
  const char *triple = LLVMGetTarget(module);
  if (*triple && strncmp(triple, job->machine.triple, strcspn(triple, "-") + 1) != 0)
    return ct_error(job->diag, NULL, "'%s' is IR for %s, and the target is %s", path, triple,
                    job->machine.triple);
  CT_TRY(
      ct_verify_llvm(job->diag, module, ct_format(job->arena, "'%s' is not valid LLVM IR", path)));
  CT_TRY(ct_check_stamps(module, job->diag));
  ct_aim_module(job, module);
  *out = module;
  return CT_OK;
}

// Joins a module to `*program`, or makes it that.
static ct_status join(const ct_job *job, const char *path, LLVMModuleRef module,
                      LLVMModuleRef *program) {
  if (!*program) *program = module;
  else if (LLVMLinkModules2(*program, module))
    return ct_error(job->diag, NULL, "cannot link '%s'", path);
  return CT_OK;
}

static ct_status add_module(ct_job *job, const char *path, LLVMModuleRef *program) {
  LLVMMemoryBufferRef ir = NULL;
  LLVMModuleRef module = NULL;
  CT_TRY(read_ir(job, path, &ir));
  CT_TRY(parse_module(job, path, ir, &module));
  return join(job, path, module, program);
}

static ct_status compile_file(ct_job *job, const char *path, const char *bitcode) {
  const ct_options *o = &job->options;
  bool is_cxx = !has_extension(path, ".c");
  ct_words command = {0}, clang = ct_clang_for(job);
  CT_ADD_WORDS(job->arena, &command, ct_installed(job->arena, "bin/cotan"), is_cxx ? "c++" : "cc",
               "-c", "-emit-llvm", "-g", "-fno-discard-value-names", o->is_debug ? "-O0" : "-O3",
               "-o", bitcode, ct_format(job->arena, "-mtune=%s", job->machine.tuning));
  ct_add_words(job->arena, &command, clang.items + 1, clang.len - 1);
  ct_add_words(job->arena, &command, job->machine.extensions.items, job->machine.extensions.len);
  const char *slash = strrchr(path, '/');  // so that __FILE__ is the same from any folder
  if (slash && !o->is_debug && !memchr(path, '=', (size_t)(slash - path)))
    CT_PUSH(job->arena, &command,
            ct_format(job->arena, "-fmacro-prefix-map=%.*s=", (int)(slash + 1 - path), path));
  CT_EACH(i, o->compile_flags) {
    const char *flag = o->compile_flags.items[i];
    if (!ct_has_prefix(flag, "--std=") || (strstr(flag, "++") != NULL) == is_cxx)
      CT_PUSH(job->arena, &command, flag);
  }
  CT_PUSH(job->arena, &command, strchr("-@", *path) ? ct_format(job->arena, "./%s", path) : path);
  return ct_finish_tool(
      job, ct_start_tool(job, command, NULL),
      ct_format(job->arena, "cannot compile '%s'%s", path, ct_advice_on_target(job)));
}

// flang cannot write optimized FIR as untouched IR, so that is taken from a fat object.
static ct_status add_fortran(ct_job *job, const char *path) {
  const ct_options *o = &job->options;
  const char *object = ct_scratch_path(job, "source.o");
  const char *failure = ct_format(job->arena, "cannot compile '%s'", path);
  ct_words flang = {0};
  if (job->machine.is_foreign)
    return ct_error(job->diag, NULL,
                    "%s for %s, since flang's run-time library is this machine's; run cotan on a "
                    "machine of that kind",
                    failure, job->machine.triple);
  CT_ADD_WORDS(job->arena, &flang, ct_installed(job->arena, "bin/cotan"), "fortran", "-c", "-g",
               "-fPIC", o->is_debug ? "-O0" : "-O2", "-o", object, "-module-dir",
               job->scratch_folder);
  CT_EACH(i, o->compile_flags) {
    if (!ct_has_prefix(o->compile_flags.items[i], "--std="))
      CT_PUSH(job->arena, &flang, o->compile_flags.items[i]);
  }
  CT_PUSH(job->arena, &flang, strchr("-@", *path) ? ct_format(job->arena, "./%s", path) : path);
  CT_TRY(ct_finish_tool(job, ct_start_tool(job, flang, NULL), failure));
  job->has_fortran = true;
  return ct_join_object(job, object);
}

// clang marks every function so at -O0, its default.
static void allow_optimizing(LLVMValueRef function) {
  LLVMAttributeIndex whole = LLVMAttributeFunctionIndex;
  if (!LLVMGetEnumAttributeAtIndex(function, whole, ct_attribute_kind("optnone"))) return;
  LLVMRemoveEnumAttributeAtIndex(function, whole, ct_attribute_kind("optnone"));
  LLVMRemoveEnumAttributeAtIndex(function, whole, ct_attribute_kind("noinline"));
}

ct_status ct_join_ir(ct_job *job, const char *path, LLVMMemoryBufferRef ir) {
  LLVMModuleRef module = NULL;
  CT_TRY(parse_module(job, path, ir, &module));
  ct_llvm_make_shareable(module);
  CT_EACH_LLVM_FUNCTION(f, module) {
    if (!LLVMIsDeclaration(f)) ct_aim_function(job, f);
    if (!job->options.is_debug) allow_optimizing(f);
  }
  return join(job, path, module, &job->llvm.program);
}

static ct_status add_file(ct_job *job, const char *path) {
  if (ct_is_archive(path)) return CT_OK;  // it waits until all else has said what it needs
  if (has_extension(path, ".o")) return ct_join_object(job, path);
  if (has_extension(path, CT_FORTRAN_EXTENSIONS)) return add_fortran(job, path);
  if (has_extension(path, ".ll .bc")) {
    LLVMMemoryBufferRef ir = NULL;
    CT_TRY(read_ir(job, path, &ir));
    return ct_join_ir(job, path, ir);
  }
  const char *bitcode = ct_scratch_path(job, "source.bc");
  CT_TRY(compile_file(job, path, bitcode));
  return add_module(job, bitcode, &job->llvm.program);
}

// With the flags of cmake/runtime.cmake.
static ct_status compile_runtime_folder(ct_job *job, bool of_models, LLVMModuleRef *out) {
  const char *root = ct_installed(job->arena, "lib/cotan/runtime");
  const char *folder = of_models ? ct_format(job->arena, "%s/models", root) : root;
  ct_words command = ct_clang_for(job), parts = {0};
  CT_ADD_WORDS(job->arena, &command, "-std=gnu11", "-D_GNU_SOURCE", "-O2", "-fno-math-errno",
               "-fexceptions", "-I", root, "-emit-llvm", "-c");
  if (of_models) CT_ADD_WORDS(job->arena, &command, "-Xclang", "-disable-llvm-passes");
  else
    CT_ADD_WORDS(job->arena, &command, "-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops");
  struct dirent **entries = NULL;
  int count = scandir(folder, &entries, NULL, alphasort);
  for (int i = 0; i < count; free(entries[i++])) {
    const char *name = entries[i]->d_name, *dot = strrchr(name, '.');
    if (!dot || strcmp(dot, ".c") != 0) continue;
    CT_PUSH(job->arena, &command, ct_format(job->arena, "%s/%s", folder, name));
    CT_PUSH(job->arena, &parts, ct_format(job->arena, "%.*s.bc", (int)(dot - name), name));
  }
  free((void *)entries);
  CT_TRY(ct_finish_tool(
      job, ct_start_tool(job, command, job->scratch_folder),
      ct_format(job->arena, "cannot compile the run-time support%s", ct_advice_on_target(job))));
  CT_EACH(i, parts) CT_TRY(add_module(job, ct_scratch_path(job, parts.items[i]), out));
  return CT_OK;
}

ct_status ct_compile_runtime(ct_job *job, bool with_models, LLVMModuleRef *out) {
  CT_TRY(compile_runtime_folder(job, false, out));
  return with_models ? compile_runtime_folder(job, true, out) : CT_OK;
}

// The only public function is looked for before archives bring theirs.
static ct_status name_entry(ct_job *job) {
  ct_options *o = &job->options;
  LLVMValueRef entry = NULL;
  if (o->entry) return CT_OK;
  CT_TRY(ct_find_source_function(&job->llvm, NULL, o->init, &entry));
  o->entry = ct_llvm_name(job->arena, entry);
  return CT_OK;
}

static ct_status find_functions(ct_job *job, ct_source_entry *e) {
  const ct_options *o = &job->options;
  LLVMValueRef init = NULL;
  if (o->init) CT_TRY(ct_find_source_function(&job->llvm, o->init, NULL, &init));
  if (init && LLVMCountParams(init))
    return ct_error(job->diag, ct_llvm_location(job->arena, init),
                    "the function of --init must take no arguments");
  CT_TRY(ct_find_source_function(&job->llvm, o->entry, o->init, &e->function));
  CT_TRY(ct_read_parameters(e));
  CT_TRY(ct_read_extents(e, (ct_texts){o->arguments.items, o->arguments.len, 0},
                         (ct_texts){o->compile_flags.items, o->compile_flags.len, 0}));
  CT_TRY(ct_read_wishes(job->llvm.program, job->diag, &job->llvm.wishes));
  LLVMValueRef set_up = ct_gather_set_up(&job->llvm, init, CT_SET_UP_NAME);
  if (set_up) ct_aim_function(job, set_up);
  return CT_OK;
}

static bool needs_cxx_library(LLVMModuleRef program) {
  CT_EACH_LLVM_FUNCTION(f, program) {
    const char *name = ct_name_of(f);
    if (LLVMIsDeclaration(f) && (ct_has_prefix(name, "_Z") || ct_has_prefix(name, "__cxa_") ||
                                 ct_has_prefix(name, "__gxx_")))
      return true;
  }
  return false;
}

ct_status ct_import_source(ct_job *job) {
  ct_source_entry e = {.module = job->package.module};
  job->has_source = true;
  e.module->advise = ct_advise_on_symbol;
  CT_EACH(i, job->options.files) CT_TRY(add_file(job, job->options.files.items[i]));
  if (!job->llvm.program) {
    job->llvm.program = LLVMModuleCreateWithNameInContext("", job->context);
    ct_aim_module(job, job->llvm.program);
  }
  CT_TRY(name_entry(job));
  CT_TRY(ct_join_archives(job));
  LLVMSetModuleIdentifier(job->llvm.program, job->package.prefix, strlen(job->package.prefix));
  LLVMSetSourceFileName(job->llvm.program, job->package.prefix, strlen(job->package.prefix));
  job->has_cxx = needs_cxx_library(job->llvm.program);
  job->has_fortran |= ct_uses_flang_runtime(job->llvm.program);
  CT_TRY(find_functions(job, &e));
  ct_request_entry(&job->llvm, &e);
  if (job->machine.is_foreign) CT_TRY(ct_compile_runtime(job, true, &job->llvm.runtime));
  CT_TRY(ct_open_work(&job->llvm));
  CT_TRY(ct_simplify_work(&job->llvm, job->generator, !job->options.is_debug));
  CT_TRY(ct_import_llvm(&job->llvm, e.module));
  ct_wrap_entry(&job->llvm, &e, &job->package.entry);
  return CT_OK;
}

ct_words ct_link_command_for(const ct_job *job, const char *output, ct_words objects) {
  ct_words command = ct_clang_for(job);
  CT_ADD_WORDS(job->arena, &command, "-fuse-ld=lld", "-shared",
               "-Wl,-z,defs,--as-needed,--gc-sections", "-o", output);
  ct_add_words(job->arena, &command, objects.items, objects.len);
  CT_EACH(i, job->options.link_flags) {
    const char *flag = job->options.link_flags.items[i];
    char *folder = flag[1] == 'L' ? realpath(flag + 2, NULL) : NULL;
    CT_PUSH(job->arena, &command, flag);
    if (folder)
      CT_ADD_WORDS(job->arena, &command, "-Xlinker", ct_format(job->arena, "-rpath=%s", folder));
    free(folder);
  }
  if (job->has_cxx) CT_PUSH(job->arena, &command, "-lstdc++");
  if (job->has_fortran) CT_PUSH(job->arena, &command, "-lflang_rt.runtime");
  CT_PUSH(job->arena, &command, "-lm");
  return command;
}
