// alias_sets.c: our groups as LLVM's scoped aliasing facts.
// Each access lists all the scopes that it avoids, which is quadratic, so groups share a bounded
// number of scopes. Sharing only loses facts. Innermost loops choose first, to keep theirs apart.
#include <llvm-c/DebugInfo.h>
#include <string.h>

#include "back/emitter.h"

enum { MAX_SETS = 64 };

typedef struct {
  LLVMValueRef own, others;  // lists of scopes
} alias_set;

typedef struct {
  ct_emitter *e;
  alias_set *sets;
  unsigned count, next;
} planner;

unsigned ct_metadata_kind(const ct_emitter *e, const char *name) {
  return LLVMGetMDKindIDInContext(e->context, name, (unsigned)strlen(name));
}

static alias_set *set_of(const ct_emitter *e, unsigned group) {
  return group ? ct_map_get(&e->current.alias_sets, group) : NULL;
}

static void assign_sets(planner *p, const ct_block *block) {
  uint64_t taken = 0;
  CT_EACH_NESTED(op, block) {
    const alias_set *set = set_of(p->e, op->group);
    if (set) taken |= (uint64_t)1 << (set - p->sets);
  }
  CT_EACH_NESTED(op, block) {
    if (!op->group || set_of(p->e, op->group)) continue;
    if (taken == UINT64_MAX) taken = 0;
    while (taken >> p->next & 1) p->next = (p->next + 1) % MAX_SETS;
    ct_map_put(p->e->arena, &p->e->current.alias_sets, op->group, &p->sets[p->next]);
    taken |= (uint64_t)1 << p->next;
    p->next = (p->next + 1) % MAX_SETS;
    if (p->count < MAX_SETS) p->count++;
  }
}

static bool is_innermost_loop(const ct_op *op) {
  if (!ct_is_loop(op)) return false;
  CT_EACH_NESTED(inner, op->regions[0]) {
    if (ct_is_loop(inner)) return false;
  }
  return true;
}

// A node that starts with itself is unlike any other. A scope goes on with its domain.
static LLVMMetadataRef unique_node(const ct_emitter *e, LLVMMetadataRef domain) {
  LLVMMetadataRef parts[] = {LLVMTemporaryMDNode(e->context, NULL, 0), domain};
  LLVMMetadataRef node = LLVMMDNodeInContext2(e->context, parts, domain ? 2 : 1);
  LLVMMetadataReplaceAllUsesWith(parts[0], node);
  return node;
}

static LLVMValueRef list_of(const ct_emitter *e, LLVMMetadataRef *scopes, size_t count) {
  return LLVMMetadataAsValue(e->context, LLVMMDNodeInContext2(e->context, scopes, count));
}

static void make_scopes(const planner *p) {
  LLVMMetadataRef domain = unique_node(p->e, NULL), twice[2 * MAX_SETS];
  for (unsigned i = 0; i < p->count; i++)
    twice[i] = twice[p->count + i] = unique_node(p->e, domain);
  for (unsigned i = 0; i < p->count; i++)
    p->sets[i] =
        (alias_set){list_of(p->e, twice + i, 1), list_of(p->e, twice + i + 1, p->count - 1)};
}

void ct_plan_alias_sets(ct_emitter *e) {
  planner p = {.e = e, .sets = CT_NEW_ARRAY(e->arena, alias_set, MAX_SETS)};
  const ct_block *body = e->current.func->body;
  CT_EACH_NESTED(op, body) {
    if (is_innermost_loop(op)) assign_sets(&p, op->regions[0]);
  }
  assign_sets(&p, body);
  if (p.count > 1) make_scopes(&p);
}

void ct_mark_alias_set(ct_emitter *e, LLVMValueRef access, unsigned group) {
  const alias_set *set = set_of(e, group);
  if (!set || !set->own) return;
  LLVMSetMetadata(access, ct_metadata_kind(e, "alias.scope"), set->own);
  LLVMSetMetadata(access, ct_metadata_kind(e, "noalias"), set->others);
}
