// registrations.c: custom rules and inactive symbols, from specially named globals and annotations.
#include <string.h>

#include "front/llvm/bridge.h"
#include "front/llvm/fortran/fortran.h"
#include "front/llvm/reader.h"
#include "front/llvm/source.h"

typedef enum { FORWARD, REVERSE, INACTIVE, LIKE, IGNORED, UNKNOWN } kind;

static const struct {
  const char *name;
  kind kind;
  const char *shape;
} spellings[] = {
    {"__cotan_forward_rule_", FORWARD, "a function and its forward rule"},
    {"__cotan_reverse_rule_", REVERSE, "a function, its augmented rule and its reverse rule"},
    {"__cotan_inactive_", INACTIVE, "a function or a global"},
    {"__enzyme_register_derivative", FORWARD, "a function and its forward rule"},
    {"__enzyme_register_gradient", REVERSE, "a function, its augmented rule and its reverse rule"},
    {"__enzyme_inactive", INACTIVE, "a function or a global"},
    {"__enzyme_function_like", LIKE, "a function and the name of a library function"},
    {"__enzyme_allocation_like", IGNORED, NULL},
    {"__enzyme_nofree", IGNORED, NULL},
    {"__enzyme_", UNKNOWN, NULL},
};

static ct_llvm_rule *rule_for(ct_reader *r, LLVMValueRef subject) {
  CT_EACH(i, r->out->rules) {
    if (r->out->rules.items[i].subject == subject) return &r->out->rules.items[i];
  }
  CT_PUSH(r->arena, &r->out->rules, (ct_llvm_rule){.subject = subject});
  return &r->out->rules.items[r->out->rules.len - 1];
}

static ct_llvm_values entries_of(ct_reader *r, LLVMValueRef global) {
  ct_llvm_values entries = {0};
  LLVMValueRef list = LLVMGetInitializer(global);
  if (!list) return entries;
  if (!LLVMIsAConstantArray(list) && !LLVMIsAConstantStruct(list)) {
    CT_PUSH(r->arena, &entries, list);
    return entries;
  }
  for (int i = 0; i < LLVMGetNumOperands(list); i++)
    CT_PUSH(r->arena, &entries, LLVMGetOperand(list, (unsigned)i));
  return entries;
}

static const char *text_of(ct_reader *r, LLVMValueRef pointer) {
  LLVMValueRef data = LLVMIsAGlobalVariable(pointer) ? LLVMGetInitializer(pointer) : NULL;
  if (!data || !LLVMIsAConstantDataArray(data) || !LLVMIsConstantString(data)) return NULL;
  size_t length = 0;
  const char *text = LLVMGetAsString(data, &length);
  return ct_copy_text(r->arena, text, length);
}

// A static rule in a header comes once for each file, and the copies get numbers.
static bool are_copies(ct_reader *r, LLVMValueRef a, LLVMValueRef b) {
  const char *first = ct_llvm_name(r->arena, a), *second = ct_llvm_name(r->arena, b);
  size_t length = strcspn(first, ".");
  if (length != strcspn(second, ".") || strncmp(first, second, length) != 0) return false;
  const ct_loc *here = ct_llvm_location(r->arena, a), *there = ct_llvm_location(r->arena, b);
  return !here || !there || here->line == there->line;
}

static void set_rule(ct_reader *r, LLVMValueRef subject, LLVMValueRef *slot, LLVMValueRef rule) {
  if (*slot && !are_copies(r, *slot, rule))
    (void)ct_refuse(r, ct_llvm_location(r->arena, rule),
                    "'%s' has two rules for one mode, '%s' and '%s'; register only one",
                    ct_llvm_display_name(r->arena, subject), ct_llvm_display_name(r->arena, *slot),
                    ct_llvm_display_name(r->arena, rule));
  *slot = rule;
}

static bool register_inactive(ct_reader *r, const ct_llvm_values *entries) {
  CT_EACH(i, *entries) {
    LLVMValueRef subject = entries->items[i];
    if (!LLVMIsAFunction(subject) && !LLVMIsAGlobalVariable(subject)) return false;
    rule_for(r, subject)->is_inactive = true;
  }
  return true;
}

// False if the entries have another shape.
static bool register_entries(ct_reader *r, kind what, ct_llvm_values entries) {
  CT_EACH(i, entries) entries.items[i] = ct_resolve_function(entries.items[i]);
  if (what == INACTIVE) return register_inactive(r, &entries);
  if (entries.len != (what == REVERSE ? 3 : 2) || !LLVMIsAFunction(entries.items[0])) return false;
  LLVMValueRef subject = entries.items[0], last = entries.items[entries.len - 1];
  ct_llvm_rule *rule = rule_for(r, subject);
  if (what == LIKE) return (rule->like = text_of(r, last)) != NULL;
  if (!LLVMIsAFunction(last)) return false;
  set_rule(r, subject, what == FORWARD ? &rule->forward : &rule->reverse, last);
  if (what == FORWARD) return true;
  rule->augmented = LLVMIsAFunction(entries.items[1]);
  return rule->augmented || LLVMIsNull(entries.items[1]);
}

// Globals have a line only under -g, so a function that they name stands in.
static const ct_loc *place_of(ct_reader *r, LLVMValueRef global) {
  const ct_loc *loc = ct_llvm_location(r->arena, global);
  ct_llvm_values entries = entries_of(r, global);
  for (size_t i = 0; !loc && i < entries.len; i++)
    loc = ct_llvm_location(r->arena, entries.items[i]);
  return loc;
}

// Whether the global is a registration.
static bool read_global(ct_reader *r, LLVMValueRef global) {
  size_t length = 0, i = 0;
  const char *name = LLVMGetValueName2(global, &length);
  while (i < CT_COUNT(spellings) && !strstr(name, spellings[i].name)) i++;
  if (i == CT_COUNT(spellings) || LLVMIsDeclaration(global)) return false;
  if (ct_has_prefix(name, "__const.")) return false;  // clang's copy for a local
  kind what = spellings[i].kind;
  name = ct_llvm_display_name(r->arena, global);
  if (what == UNKNOWN)
    (void)ct_refuse(r, place_of(r, global),
                    "the registration '%s' is not supported; use __enzyme_register_gradient_* or "
                    "__enzyme_register_derivative_*",
                    name);
  else if (what != IGNORED && !register_entries(r, what, entries_of(r, global)))
    (void)ct_refuse(r, place_of(r, global), "the registration '%s' must list %s", name,
                    spellings[i].shape);
  return true;
}

// Whether the annotation is ours.
static bool read_annotation(ct_reader *r, LLVMValueRef entry) {
  static const char like[] = "enzyme_function_like=";
  if (!LLVMIsAConstantStruct(entry)) return false;
  LLVMValueRef subject = ct_resolve_function(LLVMGetOperand(entry, 0));
  const char *text = text_of(r, LLVMGetOperand(entry, 1));
  if (!text || (!LLVMIsAFunction(subject) && !LLVMIsAGlobalVariable(subject))) return false;
  if (!strcmp(text, "enzyme_inactive")) {
    rule_for(r, subject)->is_inactive = true;
    return true;
  }
  if (!ct_has_prefix(text, like)) return false;
  rule_for(r, subject)->like = text + strlen(like);
  return true;
}

// Rebuilds one of LLVM's own lists without the entries that are keys of `gone`.
static void prune(ct_reader *r, const char *name, const ct_map *gone) {
  LLVMValueRef old = LLVMGetNamedGlobal(r->module, name);
  if (!old) return;
  ct_llvm_values all = entries_of(r, old), kept = {0};
  CT_EACH(i, all) {
    if (!ct_map_get(gone, (uintptr_t)all.items[i])) CT_PUSH(r->arena, &kept, all.items[i]);
  }
  if (kept.len == all.len) return;
  LLVMDeleteGlobal(old);
  if (!kept.len) return;
  LLVMValueRef list = LLVMConstArray2(LLVMTypeOf(kept.items[0]), kept.items, kept.len);
  LLVMValueRef global = LLVMAddGlobal(r->module, LLVMTypeOf(list), name);
  LLVMSetInitializer(global, list);
  LLVMSetLinkage(global, LLVMAppendingLinkage);
  LLVMSetSection(global, "llvm.metadata");
}

static void read_annotations(ct_reader *r) {
  static const char name[] = "llvm.global.annotations";
  LLVMValueRef list = LLVMGetNamedGlobal(r->module, name);
  if (!list) return;
  ct_llvm_values entries = entries_of(r, list);
  ct_map gone = {0};
  CT_EACH(i, entries) {
    if (read_annotation(r, entries.items[i]))
      ct_map_put(r->arena, &gone, (uintptr_t)entries.items[i], list);
  }
  prune(r, name, &gone);
}

// On a local or a field the attribute is only a promise that we need not rely on.
static void drop_local_annotations(ct_reader *r, LLVMValueRef intrinsic) {
  ct_llvm_values calls = ct_calls_of(r, intrinsic);
  CT_EACH(i, calls) {
    const char *text = text_of(r, LLVMGetOperand(calls.items[i], 1));
    if (text && !strcmp(text, "enzyme_inactive"))
      ct_replace_call(r, calls.items[i], LLVMGetOperand(calls.items[i], 0));
  }
}

static bool annotates(ct_reader *r, LLVMValueRef function) {
  if (!LLVMGetIntrinsicID(function)) return false;
  const char *name = ct_llvm_name(r->arena, function);
  return strstr(name, "llvm.var.annotation") || strstr(name, "llvm.ptr.annotation");
}

static void read_fortran_statements(ct_reader *r, LLVMValueRef marker) {
  ct_llvm_values calls = ct_calls_of(r, marker);
  CT_EACH(i, calls) {
    LLVMValueRef subject = LLVMIsAFunction(ct_procedure_behind(LLVMGetOperand(calls.items[i], 0)));
    if (subject) rule_for(r, subject)->is_inactive = true;
    else
      (void)ct_refuse(r, ct_llvm_location(r->arena, calls.items[i]),
                      "cotan_inactive needs a procedure's own name, and not a pointer or a dummy");
  }
}

void ct_read_registrations(ct_reader *r) {
  ct_llvm_values found = {0};
  ct_map gone = {0};
  for (LLVMValueRef g = LLVMGetFirstGlobal(r->module); g; g = LLVMGetNextGlobal(g))
    if (read_global(r, g)) CT_PUSH(r->arena, &found, g);
  CT_EACH(i, found) ct_map_put(r->arena, &gone, (uintptr_t)found.items[i], found.items[i]);
  prune(r, "llvm.used", &gone);
  prune(r, "llvm.compiler.used", &gone);
  CT_EACH(i, found) {
    ct_llvm_drop_dead_constants(found.items[i]);
    if (!LLVMGetFirstUse(found.items[i])) LLVMDeleteGlobal(found.items[i]);
  }
  read_annotations(r);
  for (LLVMValueRef f = LLVMGetFirstFunction(r->module); f; f = LLVMGetNextFunction(f)) {
    if (annotates(r, f)) drop_local_annotations(r, f);
    if (ct_marker_of_function(f).kind == CT_FORTRAN_INACTIVE) read_fortran_statements(r, f);
  }
  CT_EACH(i, r->out->rules) ct_llvm_drop_dead_constants(r->out->rules.items[i].subject);
}
