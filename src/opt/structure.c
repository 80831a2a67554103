// structure.c: raise reducible basic blocks to ifs and do-while loops.
//
// The dominator tree becomes the nesting. A block with one predecessor goes inside that branch; one
// with several follows its dominator; one that leaves a loop follows that loop. Emitting a subtree
// gives its exits: the blocks that control may want next, each with a flag that says whether it
// does. A block that follows is guarded by its flag, unless it is the only exit.
//
// Short paths that end the program are copied to each branch that reaches them, so that a failed
// check is no exit of its loop. Values that are used outside their region are exported last.
#include "analysis/cfg.h"
#include "opt/opt.h"

enum { MOST_COPIED_OPS = 256, DEEPEST_CHAIN = 12 };

typedef struct {
  ct_node *target;
  ct_value *taken;
  ct_value **args;
} exit_edge;
typedef CT_VEC(exit_edge) exit_vec;

typedef struct {
  bool is_inline;
  size_t dead_end_ops;  // on all paths from here, if each ends the program; else 0
  ct_node_vec merges, after_loop;
  ct_node *host;  // the block that it goes inside or follows
  size_t depth;   // about how many branches lie round it
} placement;

typedef struct {
  ct_arena *arena;
  placement *places;
  ct_mapping values;
} structurer;

static exit_vec emit_tree(structurer *s, ct_builder *b, ct_node *node, ct_value **args);

// Makes every return a branch to one last block, which keeps them all outside the regions.
static void unify_returns(ct_func *func) {
  ct_builder b = {.block = ct_new_block(func), .loc = func->loc};
  ct_op *end = ct_build(&b, CT_OP_RETURN, 0, NULL);
  CT_EACH(i, func->results) ct_add_operand(end, ct_add_arg(b.block, func->results.items[i]));
  for (ct_block *block = func->body; block; block = block->next) {
    if (block->last->code != CT_OP_RETURN) continue;
    end->loc = block->last->loc;
    block->last->code = CT_OP_BR;
    block->last->targets[0] = b.block;
  }
}

static size_t count_dead_end(const structurer *s, const ct_node *node) {
  if (node->loop == node || node->block->last->code == CT_OP_RETURN) return 0;
  size_t ops = 0;
  CT_EACH_OP(op, node->block) ops++;
  for (int i = 0; i < 2 && node->successors[i]; i++) {
    size_t further = s->places[node->successors[i]->order].dead_end_ops;
    if (!further) return 0;
    ops += further;
  }
  return ops <= MOST_COPIED_OPS ? ops : 0;
}

static void place(structurer *s, ct_node *node) {
  placement *own = &s->places[node->order];
  if (own->dead_end_ops) {
    own->is_inline = true;
    return;
  }
  ct_node *left = NULL;
  for (ct_node *loop = node->dominator->loop; loop && !ct_in_loop(node, loop);
       loop = loop->outer_loop)
    left = loop;
  size_t entries = 0;
  CT_EACH(i, node->predecessors) entries += node->predecessors.items[i]->order < node->order;
  own->host = left ? left : node->dominator;
  if (left) CT_PUSH(s->arena, &s->places[left->order].after_loop, node);
  else if (entries > 1) CT_PUSH(s->arena, &s->places[node->dominator->order].merges, node);
  else own->is_inline = true;
}

static ct_node_vec *followers_near(const structurer *s, const ct_node *host, const ct_node *node) {
  placement *p = &s->places[host->order];
  return host->loop == host && !ct_in_loop(node, host) ? &p->after_loop : &p->merges;
}

// The outermost block that `node` may follow: in its loop, and ahead of all that it may go on to.
static ct_node *outermost_host(const structurer *s, const ct_node *node) {
  for (ct_node *host = s->places[node->order].host;; host = s->places[host->order].host) {
    const ct_node_vec *followers = followers_near(s, host, node);
    bool is_own_loop = host->loop == host && ct_in_loop(node, host);
    if (!host->order || is_own_loop ||
        (followers->len && followers->items[followers->len - 1]->order > node->order))
      return host;
  }
}

// Each early exit nests all that comes after it, and values pay for each level that they leave. So
// a long chain of them is cut into lengths, which follow each other.
static void limit_depth(structurer *s, ct_node *node) {
  placement *own = &s->places[node->order];
  if (own->dead_end_ops) return;
  bool is_in_arm = own->is_inline && own->host->successors[1];
  for (int i = 0; is_in_arm && i < 2; i++)
    is_in_arm = !s->places[own->host->successors[i]->order].dead_end_ops;
  own->depth = s->places[own->host->order].depth + is_in_arm;
  ct_node *host = is_in_arm && own->depth > DEEPEST_CHAIN ? outermost_host(s, node) : NULL;
  if (!host || own->depth - s->places[host->order].depth <= DEEPEST_CHAIN) return;
  ct_node_vec *followers = followers_near(s, host, node);
  CT_PUSH(s->arena, followers, node);
  size_t at = followers->len - 1;
  for (; at && followers->items[at - 1]->order > node->order; at--)
    followers->items[at] = followers->items[at - 1];
  followers->items[at] = node;
  own->is_inline = false;
  own->host = host;
  own->depth = s->places[host->order].depth;
}

static exit_edge *find_exit(exit_vec exits, const ct_node *target) {
  CT_EACH(i, exits) {
    if (exits.items[i].target == target) return &exits.items[i];
  }
  return NULL;
}

static exit_vec without(structurer *s, exit_vec exits, const ct_node *target) {
  exit_vec rest = {0};
  CT_EACH(i, exits) {
    if (exits.items[i].target != target) CT_PUSH(s->arena, &rest, exits.items[i]);
  }
  return rest;
}

static ct_value *flag_in(ct_builder *b, exit_vec exits, const ct_node *target) {
  const exit_edge *edge = find_exit(exits, target);
  return edge && exits.len > 1 ? edge->taken : ct_consti(b, &ct_i1, edge != NULL);
}

static ct_value *choose(ct_op *branch, ct_value *first, ct_value *second) {
  if (!ct_is_dead_end(branch->regions[0])) ct_add_operand(branch->regions[0]->last, first);
  if (!ct_is_dead_end(branch->regions[1])) ct_add_operand(branch->regions[1]->last, second);
  return ct_add_result(branch, first->type);
}

static exit_edge join_edge(structurer *s, ct_op *branch, const exit_vec arms[2], exit_edge edge) {
  ct_builder b = ct_builder_before(branch);
  ct_value *first = flag_in(&b, arms[0], edge.target), *second = flag_in(&b, arms[1], edge.target);
  edge.taken = choose(branch, first, second);
  const exit_edge *x = find_exit(arms[0], edge.target), *y = find_exit(arms[1], edge.target);
  if (!x || !y) return edge;
  edge.args = CT_NEW_ARRAY(s->arena, ct_value *, edge.target->block->args.len);
  CT_EACH(i, edge.target->block->args) edge.args[i] = choose(branch, x->args[i], y->args[i]);
  return edge;
}

static exit_vec join(structurer *s, ct_op *branch, const exit_vec arms[2]) {
  exit_vec exits = {0};
  for (int i = 0; i < 2; i++)
    ct_insert(branch->regions[i], NULL, arms[i].len ? CT_OP_YIELD : CT_OP_UNREACHABLE, branch->loc);
  for (int arm = 0; arm < 2; arm++) {
    CT_EACH(i, arms[arm]) {
      exit_edge edge = arms[arm].items[i];
      if (!find_exit(exits, edge.target))
        CT_PUSH(s->arena, &exits, join_edge(s, branch, arms, edge));
    }
  }
  return exits;
}

static exit_vec emit_edge(structurer *s, ct_builder *b, const ct_node *from, int which) {
  ct_node *to = from->successors[which];
  ct_value **passed = ct_edge_values(from->block->last, which);
  ct_value **args = CT_NEW_ARRAY(s->arena, ct_value *, to->block->args.len);
  CT_EACH(i, to->block->args) args[i] = ct_mapped(&s->values, passed[i]);
  if (to->order > from->order && s->places[to->order].is_inline) return emit_tree(s, b, to, args);
  exit_vec exits = {0};
  CT_PUSH(s->arena, &exits, (exit_edge){to, NULL, args});
  return exits;
}

static exit_vec emit_choice(structurer *s, ct_builder *b, const ct_node *node) {
  ct_op *branch = ct_if(b, ct_mapped(&s->values, ct_operand(node->block->last, 0)));
  exit_vec arms[2];
  for (int i = 0; i < 2; i++) {
    if (!s->places[node->successors[i]->order].dead_end_ops) continue;
    ct_builder inside = ct_builder_in(branch->regions[i], b);
    emit_edge(s, &inside, node, i);
    ct_insert(branch->regions[i], NULL, CT_OP_UNREACHABLE, branch->loc);
    ct_insert(branch->regions[1 - i], NULL, CT_OP_YIELD, branch->loc);
    return emit_edge(s, b, node, 1 - i);
  }
  for (int i = 0; i < 2; i++) {
    ct_builder inside = ct_builder_in(branch->regions[i], b);
    arms[i] = emit_edge(s, &inside, node, i);
  }
  return join(s, branch, arms);
}

static exit_vec emit_followers(structurer *s, ct_builder *b, exit_vec exits, ct_node_vec nodes) {
  CT_EACH(i, nodes) {
    const exit_edge *edge = find_exit(exits, nodes.items[i]);
    if (!edge) continue;
    if (exits.len == 1) {
      exits = emit_tree(s, b, edge->target, edge->args);
      continue;
    }
    ct_op *branch = ct_if(b, edge->taken);
    ct_builder inside = ct_builder_in(branch->regions[0], b);
    exit_vec arms[2] = {{0}, without(s, exits, edge->target)};
    arms[0] = emit_tree(s, &inside, edge->target, edge->args);
    exits = join(s, branch, arms);
  }
  return exits;
}

static exit_vec emit_block(structurer *s, ct_builder *b, ct_node *node, ct_value **args) {
  const ct_op *end = node->block->last;
  exit_vec exits = {0};
  if (end->code == CT_OP_RETURN) {
    CT_PUSH(s->arena, &exits, (exit_edge){node, NULL, args});
    return exits;
  }
  CT_EACH(i, node->block->args) ct_map_value(&s->values, node->block->args.items[i], args[i]);
  for (ct_op *op = node->block->first; op != end; op = op->next) ct_clone(b, op, &s->values);
  b->loc = end->loc;
  if (end->code == CT_OP_BR) exits = emit_edge(s, b, node, 0);
  if (end->code == CT_OP_COND_BR) exits = emit_choice(s, b, node);
  return emit_followers(s, b, exits, s->places[node->order].merges);
}

static exit_vec emit_tree(structurer *s, ct_builder *b, ct_node *node, ct_value **args) {
  if (node->loop != node) return emit_block(s, b, node, args);
  ct_op *loop = ct_build(b, CT_OP_WHILE, 0, NULL);
  ct_builder inside = ct_builder_in(ct_add_region(loop), b);
  CT_EACH(i, node->block->args) ct_carry(loop, args[i]);
  exit_vec exits = emit_block(s, &inside, node, inside.block->args.items);
  ct_value *again = flag_in(&inside, exits, node);
  ct_op *end = ct_build(&inside, CT_OP_CONDITION, CT_VALUES(again));
  CT_EACH(i, node->block->args) ct_add_operand(end, find_exit(exits, node)->args[i]);
  return emit_followers(s, b, without(s, exits, node), s->places[node->order].after_loop);
}

static void export_values(ct_block *body) {
  CT_EACH_NESTED(op, body) {
    CT_EACH(i, op->operands) {
      ct_value *value = ct_operand(op, i);
      while (!ct_encloses(ct_block_of(value), op->block)) value = ct_export(value);
      op->operands.items[i] = value;
    }
  }
}

ct_status ct_structure(ct_func *func) {
  if (!func->body->next) return CT_OK;
  ct_arena *arena = func->module->scratch;
  unify_returns(func);
  ct_node_vec nodes = ct_analyze_cfg(arena, func);
  structurer s = {arena, CT_NEW_ARRAY(arena, placement, nodes.len), {.arena = arena}};
  for (size_t i = nodes.len; i-- > 0;)
    s.places[i].dead_end_ops = count_dead_end(&s, nodes.items[i]);
  for (size_t i = 1; i < nodes.len; i++) place(&s, nodes.items[i]);
  for (size_t i = 1; i < nodes.len; i++) limit_depth(&s, nodes.items[i]);
  ct_builder b = {.block = ct_add_body(func), .loc = func->loc};
  exit_vec exits = emit_tree(&s, &b, nodes.items[0], b.block->args.items);
  if (exits.len) ct_build(&b, CT_OP_RETURN, func->results.len, exits.items[0].args);
  else ct_build(&b, CT_OP_UNREACHABLE, 0, NULL);
  export_values(func->body);
  return CT_OK;
}
