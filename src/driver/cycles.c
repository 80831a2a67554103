// cycles.c: find the functions on cycles of calls, by Tarjan's walk from callees to callers.
// LLVM 22's argument promotion passes what a pointer led to on entry down a recursive call, even if
// it was overwritten meanwhile. It leaves a function alone whose address is taken.
#include "driver/cycles.h"

#include <llvm-c/Core.h>

#include "front/llvm/work.h"

typedef struct {
  size_t lowest;  // the first place on the stack that it is known to reach
  bool is_open;
} visit;

typedef struct {
  ct_arena *arena;
  ct_map visits;
  ct_llvm_values stack, cyclic;
} search;

static const visit *walk(search *s, LLVMValueRef function) {
  visit *own = ct_map_get(&s->visits, (uintptr_t)function);
  if (own) return own;
  size_t place = s->stack.len;
  own = CT_NEW(s->arena, visit);
  *own = (visit){place, true};
  ct_map_put(s->arena, &s->visits, (uintptr_t)function, own);
  CT_PUSH(s->arena, &s->stack, function);
  bool is_cyclic = false;
  for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMIsAInstruction(LLVMGetUser(use));
    const visit *other =
        user ? walk(s, LLVMGetBasicBlockParent(LLVMGetInstructionParent(user))) : NULL;
    if (!other || !other->is_open) continue;
    is_cyclic = true;
    if (other->lowest < own->lowest) own->lowest = other->lowest;
  }
  if (is_cyclic) CT_PUSH(s->arena, &s->cyclic, function);
  while (own->lowest == place && s->stack.len > place) {
    visit *done = ct_map_get(&s->visits, (uintptr_t)s->stack.items[--s->stack.len]);
    done->is_open = false;
  }
  return own;
}

LLVMValueRef ct_pin_cycles(LLVMModuleRef program) {
  search s = {.arena = ct_arena_create()};
  LLVMValueRef pins = NULL;
  for (LLVMValueRef f = LLVMGetFirstFunction(program); f; f = LLVMGetNextFunction(f)) walk(&s, f);
  if (s.cyclic.len) {
    LLVMValueRef all = LLVMConstArray2(LLVMTypeOf(s.cyclic.items[0]), s.cyclic.items, s.cyclic.len);
    pins = LLVMAddGlobal(program, LLVMTypeOf(all), "cotan.cycles");
    LLVMSetInitializer(pins, all);
    LLVMSetSection(pins, "llvm.metadata");  // which sanitizers skip
  }
  ct_arena_destroy(s.arena);
  return pins;
}
