// list.c: the out-of-line routines behind std::list in libstdc++.
// A list is a ring of nodes through its header. The first argument of a member is `this`.
#include "model.h"

typedef struct list_node {
  struct list_node *next, *prev;
} list_node;

static void join(list_node *before, list_node *after) {
  before->next = after;
  after->prev = before;
}

// Moves the nodes from `first` up to, but without, `last` to just before `position`.
static void splice(list_node *position, list_node *first, list_node *last) {
  if (first == last || position == last) return;
  list_node *final = last->prev;
  join(first->prev, last);
  join(position->prev, first);
  join(final, position);
}

void MODEL(_ZNSt8__detail15_List_node_base7_M_hookEPS0_)(list_node *n, list_node *position) {
  join(position->prev, n);
  join(n, position);
}

void MODEL(_ZNSt8__detail15_List_node_base9_M_unhookEv)(list_node *n) { join(n->prev, n->next); }

void MODEL(_ZNSt8__detail15_List_node_base11_M_transferEPS0_S1_)(list_node *position,
                                                                 list_node *first,
                                                                 list_node *last) {
  splice(position, first, last);
}

void MODEL(_ZNSt8__detail15_List_node_base10_M_reverseEv)(list_node *header) {
  list_node *n = header;
  do {
    list_node *next = n->next;
    n->next = n->prev;
    n->prev = next;
    n = next;
  } while (n != header);
}

// Appends b's nodes to a, then hands those that a had before to b.
void MODEL(_ZNSt8__detail15_List_node_base4swapERS0_S1_)(list_node *a, list_node *b) {
  if (a == b) return;
  list_node *boundary = b->next == b ? a : b->next;
  splice(a, b->next, b);
  splice(b, a->next, boundary);
}
