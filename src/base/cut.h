// cut.h: a minimum cut of a graph with capacities.
#ifndef CT_BASE_CUT_H
#define CT_BASE_CUT_H

#include "base/arena.h"

#define CT_UNCUTTABLE 1e300
enum { CT_SOURCE, CT_SINK, CT_FIRST_NODE };

typedef struct ct_network ct_network;

ct_network *ct_new_network(ct_arena *arena, size_t node_count);
void ct_connect(ct_network *network, size_t from, size_t to, double capacity);
double ct_cut(ct_network *network);  // gives the capacity of the cut
// After the cut. Of the minimum cuts, this is the one nearest to the source.
bool ct_is_with_source(const ct_network *network, size_t node);

#endif
