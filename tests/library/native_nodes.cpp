// The tree, list and sort models, checked without the compiler. Each random step uses either the
// model or the library, on one structure that must stay valid for both.
// RUN: rm -rf %t.d && mkdir %t.d && cd %t.d
// RUN: clang -c %root/runtime/models/tree.c %root/runtime/models/list.c %root/runtime/models/sort.c
// RUN: clang++ -I %root/tests/support %s tree.o list.o sort.o -o %t && %t
#include <algorithm>
#include <list>
#include <random>
#include <set>
#include <vector>

#include "check.h"

using TreeNode = std::_Rb_tree_node_base;
using ListNode = std::__detail::_List_node_base;

#define MODEL(name) __asm__("cotan_model_" #name)
void insert(bool, TreeNode *, TreeNode *, TreeNode &)
    MODEL(_ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_);
TreeNode *erase(TreeNode *, TreeNode &)
    MODEL(_ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_);
TreeNode *increment(TreeNode *) MODEL(_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base);
TreeNode *decrement(TreeNode *) MODEL(_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base);
void hook(ListNode *, ListNode *) MODEL(_ZNSt8__detail15_List_node_base7_M_hookEPS0_);
void unhook(ListNode *) MODEL(_ZNSt8__detail15_List_node_base9_M_unhookEv);
void transfer(ListNode *, ListNode *, ListNode *)
    MODEL(_ZNSt8__detail15_List_node_base11_M_transferEPS0_S1_);
void reverse(ListNode *) MODEL(_ZNSt8__detail15_List_node_base10_M_reverseEv);
void swap_lists(ListNode *, ListNode *) MODEL(_ZNSt8__detail15_List_node_base4swapERS0_S1_);
decltype(qsort) model_qsort MODEL(qsort);
decltype(bsearch) model_bsearch MODEL(bsearch);

static size_t below(size_t n) {
  static std::mt19937 engine(1);  // NOLINT(bugprone-random-generator-seed,cert-*)
  return engine() % n;
}

static int black_height(const TreeNode *n, const TreeNode *parent) {
  if (!n) return 0;
  check_int("parent link", n->_M_parent == parent, 1);
  check_int("red pair", n->_M_color == std::_S_red && parent->_M_color == std::_S_red, 0);
  int height = black_height(n->_M_left, n);
  check_int("black height", black_height(n->_M_right, n), height);
  return height + (n->_M_color == std::_S_black);
}

static void check_walk(TreeNode *header, const std::set<TreeNode *> &members) {
  TreeNode *n = header->_M_left;
  for (TreeNode *member : members) {
    TreeNode *next = increment(n);
    check_int("order", n == member && next == std::_Rb_tree_increment(n), 1);
    check_int("step back", decrement(next) == n, 1);
    n = next;
  }
  check_int("end", n == header && (!members.empty() || header->_M_right == header), 1);
}

// Nodes are ordered by their address.
static void check_tree(size_t size) {
  std::vector<TreeNode> nodes(size);
  std::set<TreeNode *> members;
  TreeNode header = {std::_S_red, nullptr, &header, &header};
  for (int step = 0; step < 5000 && !check_failures; step++) {
    TreeNode *n = &nodes[below(size)], *parent = &header;
    if (members.erase(n)) {
      check_int("erased", (below(4) ? erase : std::_Rb_tree_rebalance_for_erase)(n, header) == n,
                1);
    } else {
      for (TreeNode *p = header._M_parent; p; p = n < p ? p->_M_left : p->_M_right) parent = p;
      bool left = parent == &header || n < parent;
      (below(4) ? insert : std::_Rb_tree_insert_and_rebalance)(left, n, parent, header);
      members.insert(n);
    }
    black_height(header._M_parent, &header);
    check_walk(&header, members);
  }
}

// Nodes 0 and 1 are the headers of two lists. The model works on `got`, the library on `want`.
static void step_lists(ListNode *got, ListNode *want, size_t size) {
  size_t n = 2 + below(size - 2), list = below(2);
  size_t first = want[1 - list]._M_next - want, last = want[1 - list]._M_prev - want;
  switch (below(5)) {
    case 0: reverse(&got[list]), want[list]._M_reverse(); break;
    case 1: swap_lists(&got[0], &got[1]), ListNode::swap(want[0], want[1]); break;
    case 2:
      if (first == last) break;
      transfer(&got[list], &got[first], &got[last]);
      want[list]._M_transfer(&want[first], &want[last]);
      break;
    default:
      unhook(&got[n]), want[n]._M_unhook();
      hook(&got[n], &got[list]), want[n]._M_hook(&want[list]);
  }
}

static void check_lists() {
  constexpr size_t size = 7;
  ListNode got[size], want[size];
  for (size_t i = 0; i < size; i++) got[i] = {&got[i], &got[i]}, want[i] = {&want[i], &want[i]};
  for (int step = 0; step < 5000 && !check_failures; step++) {
    step_lists(got, want, size);
    for (size_t i = 0; i < size; i++) {
      check_int("next", got[i]._M_next - got, want[i]._M_next - want);
      check_int("prev", got[i]._M_prev - got, want[i]._M_prev - want);
    }
  }
}

static int by_first(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

static void check_sort(int size) {
  std::vector<std::pair<int, int>> got(size);
  for (int i = 0; i < size; i++) got[i] = {2 * (int)below(10), i};
  auto want = got;
  std::sort(want.begin(), want.end());
  model_qsort(got.data(), size, sizeof got[0], by_first);
  check_int("stable order", got == want, 1);
  for (int key = -1; key < 20; key++) {
    const int *found = (int *)model_bsearch(&key, got.data(), size, sizeof got[0], by_first);
    bool present = std::any_of(got.begin(), got.end(), [&](auto p) { return p.first == key; });
    check_int("found", found ? *found : -2, present ? key : -2);
  }
}

int main() {
  for (size_t size : {1, 2, 3, 8, 100}) check_tree(size);
  check_lists();
  for (int size = 1; size < 40; size++) check_sort(size);
  return check_done();
}
