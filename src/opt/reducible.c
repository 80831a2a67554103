// reducible.c: give every cycle of basic blocks a single entry.
// A cycle with several entries gets a new header that takes the number of the wanted entry and the
// arguments of all of them. No code is copied, and every value still dominates its uses.
#include "analysis/cfg.h"
#include "opt/opt.h"

static void spread(const ct_node *node, const ct_node *top, bool forward, bool *reached) {
  if (!node || node == top || reached[node->order] || !ct_dominates(top, node)) return;
  reached[node->order] = true;
  if (forward) {
    for (int i = 0; i < 2; i++) spread(node->successors[i], top, forward, reached);
  } else {
    CT_EACH(i, node->predecessors) spread(node->predecessors.items[i], top, forward, reached);
  }
}

// The entries of the largest cycle through `member` that lies below `top`.
static ct_node_vec find_entries(ct_arena *arena, ct_node_vec nodes, ct_node *member, ct_node *top) {
  bool *after = CT_NEW_ARRAY(arena, bool, nodes.len),
       *before = CT_NEW_ARRAY(arena, bool, nodes.len);
  spread(member, top, true, after);
  spread(member, top, false, before);
  ct_node_vec entries = {0};
  CT_EACH(n, nodes) {
    bool entered = false;
    CT_EACH(i, nodes.items[n]->predecessors) {
      size_t from = nodes.items[n]->predecessors.items[i]->order;
      entered |= !after[from] || !before[from];
    }
    if (entered && after[n] && before[n]) CT_PUSH(arena, &entries, nodes.items[n]);
  }
  return entries;
}

static ct_block *add_block(ct_func *func) {
  ct_block *block = ct_new_block(func);
  block->next = func->body->next;
  func->body->next = block;
  return block;
}

static ct_block *build_header(ct_func *func, ct_node_vec entries) {
  ct_builder b = {.block = add_block(func), .loc = entries.items[0]->block->first->loc};
  ct_block *header = b.block;
  ct_value *wanted = ct_add_arg(header, &ct_i32);
  CT_EACH(e, entries) {
    ct_block *entry = entries.items[e]->block;
    ct_op *branch;
    if (e + 1 == entries.len) {
      branch = ct_build(&b, CT_OP_BR, 0, NULL);
    } else {
      ct_value *is_it = ct_compare(&b, CT_EQ, wanted, ct_consti(&b, &ct_i32, (int64_t)e));
      branch = ct_build(&b, CT_OP_COND_BR, CT_VALUES(is_it));
      b.block = branch->targets[1] = add_block(func);
    }
    branch->targets[0] = entry;
    CT_EACH(i, entry->args) ct_add_operand(branch, ct_add_arg(header, entry->args.items[i]->type));
  }
  return header;
}

// A block that stands in for entry number `which`, and asks the header for it.
static ct_block *build_detour(ct_block *header, ct_node_vec entries, size_t which) {
  ct_builder b = {.block = add_block(header->func), .loc = header->first->loc};
  ct_value *number = ct_consti(&b, &ct_i32, (int64_t)which);
  ct_op *branch = ct_build(&b, CT_OP_BR, CT_VALUES(number));
  branch->targets[0] = header;
  b.before = branch;
  CT_EACH(e, entries) {
    CT_EACH(i, entries.items[e]->block->args) {
      const ct_type *type = entries.items[e]->block->args.items[i]->type;
      ct_add_operand(branch, e == which ? ct_add_arg(b.block, type) : ct_poison(&b, type));
    }
  }
  return b.block;
}

static void merge_entries(ct_func *func, ct_node_vec entries) {
  ct_block *header = build_header(func, entries);
  CT_EACH(e, entries) {
    const ct_node *entry = entries.items[e];
    CT_EACH(p, entry->predecessors) {
      ct_op *branch = entry->predecessors.items[p]->block->last;
      branch->targets[branch->targets[0] != entry->block] = build_detour(header, entries, e);
    }
  }
}

static bool mend_one_cycle(ct_func *func) {
  ct_arena *scratch = func->module->scratch;
  ct_node_vec nodes = ct_analyze_cfg(scratch, func);
  CT_EACH(n, nodes) {
    for (int i = 0; i < 2; i++) {
      ct_node *from = nodes.items[n], *to = from->successors[i];
      if (!to || to->order > n || ct_dominates(to, from)) continue;
      merge_entries(func, find_entries(scratch, nodes, to, ct_common_dominator(from, to)));
      return true;
    }
  }
  return false;
}

ct_status ct_make_reducible(ct_func *func) {
  while (func->body->next && mend_one_cycle(func)) continue;
  return CT_OK;
}
