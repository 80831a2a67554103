// opt.h: the passes that know neither derivatives nor targets. Each has a file of its name.
#ifndef CT_OPT_OPT_H
#define CT_OPT_OPT_H

#include "ir/builder.h"

// A stack has room for a local of this many bytes, but maybe not for several copies of it.
enum { CT_LARGE_LOCAL = 1 << 18 };

ct_status ct_make_reducible(ct_func *func);
ct_status ct_structure(ct_func *func);
ct_status ct_simplify(ct_func *func);
ct_status ct_rejoin(ct_func *func);
ct_status ct_raise_loops(ct_func *func);
ct_status ct_raise_copies(ct_func *func);
ct_status ct_form_teams(ct_func *func);  // teams.c
ct_status ct_dce(ct_func *func);
ct_status ct_split_large(ct_func *func);
ct_status ct_merge(ct_module *module);
// Moves the ops between `op` and the end of its function's body to a new function, and gives the
// call of that. Its one argument is a frame on the tape, which has all that it needs.
ct_op *ct_split_after(ct_op *op);
ct_status ct_prune(ct_module *module);
void ct_reach(ct_arena *arena, ct_map *kept, ct_symbol *symbol);  // adds it, and all that it names
ct_map ct_reached_symbols(ct_module *module);                     // from the public ones, as keys

ct_func *ct_clone_function(ct_arena *arena, const ct_func *func);  // one that is structured

// Replaces `call` by its callee's ops, ahead of `before`, which is the call or the op after it, and
// maps its results. The callee's fixed stack slots join those of the caller.
void ct_inline_call(ct_op *call, ct_op *before, ct_mapping *replaced);

// Copies of `root` and of the functions that it reaches, for one request's use alone, with small
// callees inlined. The copy of `root` comes first.
ct_symbol_vec ct_specialize(ct_arena *arena, ct_func *root, bool is_reverse);

// Moves `loop` to a new function, and gives the call of it, which stands in a `while` that runs
// once. The function takes the first iteration and how many to run at most, then the carried
// values. It gives the carried values, how many iterations ran, and whether the loop would go on.
ct_op *ct_outline_loop(ct_arena *arena, ct_op *loop);

#endif
