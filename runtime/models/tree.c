// tree.c: the out-of-line routines behind std::map and std::set in libstdc++.
// They are the textbook red-black algorithms on the library's nodes, so either side can go on with
// a tree that the other built. A tree's header is a red node whose parent is the root, and whose
// children are the first and last nodes. The root's parent is the header. Leaves are null.
#include <stdbool.h>
#include <stddef.h>

#include "model.h"

typedef enum { RED, BLACK } color;
typedef enum { LEFT, RIGHT } side;

// Not an array of two children: the memory analysis keeps fields apart only at constant offsets.
typedef struct tree_node {
  color color;
  struct tree_node *parent, *left, *right;
} tree_node;

static side opposite(side s) { return s == LEFT ? RIGHT : LEFT; }
static bool is_red(const tree_node *n) { return n && n->color == RED; }
static side side_of(const tree_node *n) { return n == n->parent->left ? LEFT : RIGHT; }

static tree_node *child(const tree_node *n, side s) {
  tree_node *left = n->left, *right = n->right;
  return s == LEFT ? left : right;
}

static void attach(tree_node *parent, side s, tree_node *n) {
  tree_node *left = parent->left, *right = parent->right;
  parent->left = s == LEFT ? n : left;
  parent->right = s == LEFT ? right : n;
  if (n) n->parent = parent;
}

static tree_node *outermost(tree_node *n, side s) {
  while (child(n, s)) n = child(n, s);
  return n;
}

// Hangs `heir`, which may be null, where `old` hangs.
static void replace(tree_node *header, const tree_node *old, tree_node *heir) {
  if (old->parent != header) {
    attach(old->parent, side_of(old), heir);
    return;
  }
  header->parent = heir;
  if (heir) heir->parent = header;
}

// Moves n down to side s of its child on the other side.
static void rotate(tree_node *header, tree_node *n, side s) {
  tree_node *riser = child(n, opposite(s));
  attach(n, opposite(s), child(riser, s));
  replace(header, n, riser);
  attach(riser, s, n);
}

// Only the header is red and its own grandparent; the root is its own grandparent, but black.
static bool is_header(const tree_node *n) { return n->color == RED && n->parent->parent == n; }

// The next node in order toward side s, or the header if there is none.
static tree_node *neighbor(const tree_node *n, side s) {
  if (child(n, s)) return outermost(child(n, s), opposite(s));
  while (!is_header(n->parent) && n == child(n->parent, s)) n = n->parent;
  return n->parent;
}

static tree_node *previous(const tree_node *n) {
  return is_header(n) ? n->right : neighbor(n, LEFT);
}

static void repair_red_pair(tree_node *header, tree_node *n) {
  while (n->parent != header && is_red(n->parent)) {
    tree_node *parent = n->parent, *grandparent = parent->parent;
    side s = side_of(parent);
    tree_node *uncle = child(grandparent, opposite(s));
    grandparent->color = RED;
    if (is_red(uncle)) {
      parent->color = uncle->color = BLACK;
      n = grandparent;
      continue;
    }
    if (side_of(n) != s) rotate(header, parent, s);
    child(grandparent, s)->color = BLACK;
    rotate(header, grandparent, opposite(s));
    break;
  }
  header->parent->color = BLACK;
}

// Side s of `parent` lacks a black node, and the black sibling there has a red child to spare.
static void borrow_from_sibling(tree_node *header, tree_node *parent, side s) {
  side far = opposite(s);
  if (!is_red(child(child(parent, far), far))) rotate(header, child(parent, far), far);
  tree_node *sibling = child(parent, far);
  sibling->color = parent->color;
  parent->color = child(sibling, far)->color = BLACK;
  rotate(header, parent, s);
}

// Paths through n, a child of `parent` that may be null, lack one black node.
static void repair_missing_black(tree_node *header, tree_node *parent, tree_node *n) {
  for (; parent != header && !is_red(n); n = parent, parent = n->parent) {
    side s = n == parent->left ? LEFT : RIGHT;
    tree_node *sibling = child(parent, opposite(s));
    if (is_red(sibling)) {
      sibling->color = BLACK;
      parent->color = RED;
      rotate(header, parent, s);
      sibling = child(parent, opposite(s));
    }
    if (is_red(sibling->left) || is_red(sibling->right)) {
      borrow_from_sibling(header, parent, s);
      return;
    }
    sibling->color = RED;
  }
  if (n) n->color = BLACK;
}

void MODEL(_ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_)(bool to_left,
                                                                              tree_node *n,
                                                                              tree_node *parent,
                                                                              tree_node *header) {
  n->color = RED;
  n->left = n->right = NULL;
  if (parent == header) {
    n->parent = header;
    header->parent = header->left = header->right = n;
  } else {
    attach(parent, to_left ? LEFT : RIGHT, n);
    if (to_left && parent == header->left) header->left = n;
    if (!to_left && parent == header->right) header->right = n;
  }
  repair_red_pair(header, n);
}

// Iterators to other nodes stay valid, so a node with two children is replaced by relinking its
// successor, never by copying it. Returns the node for the caller to destroy.
tree_node *MODEL(_ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_)(tree_node *n,
                                                                               tree_node *header) {
  if (n == header->left) header->left = neighbor(n, RIGHT);
  if (n == header->right) header->right = neighbor(n, LEFT);
  tree_node *moved = n->left && n->right ? outermost(n->right, LEFT) : n;
  tree_node *orphan = moved->left ? moved->left : moved->right;
  tree_node *parent = moved->parent == n ? moved : moved->parent;
  color lost = moved->color;
  replace(header, moved, orphan);
  if (moved != n) {
    replace(header, n, moved);
    attach(moved, LEFT, n->left);
    attach(moved, RIGHT, n->right);
    moved->color = n->color;
  }
  if (lost == BLACK) repair_missing_black(header, parent, orphan);
  return n;
}

tree_node *MODEL(_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base)(tree_node *n) {
  return neighbor(n, RIGHT);
}

const tree_node *MODEL(_ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base)(const tree_node *n) {
  return neighbor(n, RIGHT);
}

tree_node *MODEL(_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base)(tree_node *n) {
  return previous(n);
}

const tree_node *MODEL(_ZSt18_Rb_tree_decrementPKSt18_Rb_tree_node_base)(const tree_node *n) {
  return previous(n);
}
