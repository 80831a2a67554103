// memory.h: what one request's code does with memory, and which values carry derivatives.
//
// Objects that one pointer may lead to form a region. A region lists its slots: which type is
// accessed at which offsets from the start of an object. Copies exchange slots but join no regions.
// An integer has a region of its own for its bytes, so a float or a pointer that travels in one is
// followed as through any other copy.
#ifndef CT_ANALYSIS_MEMORY_H
#define CT_ANALYSIS_MEMORY_H

#include <stdio.h>

#include "analysis/span.h"
#include "ir/ir.h"

typedef struct ct_region ct_region;

// Why a pointer's twin may be the pointer itself.
enum {
  CT_MAY_BE_CONSTANT = 1,  // it may come from a constant argument, a global or foreign code
  CT_MAY_BE_SHARED = 2,    // its twin comes from a shadow that the user filled in
};

typedef struct {
  ct_region *region;
  ct_span at;
  unsigned doubts;
  unsigned changes;  // the rounds that have changed `at`; after a few, its bounds are given up
  unsigned round;    // the latest of them
} ct_pointer;

// The type of a byte that may be part of a float whose other bytes went elsewhere.
extern const ct_type ct_shard;

typedef struct {
  ct_span at;
  const ct_type *type;
  ct_pointer target;  // of a pointer
} ct_slot;

enum {
  // Where its objects come from and go. The first four pass on to what it points to.
  CT_GIVEN_SHADOW = 1 << 0,    // the caller sees it and its shadow
  CT_GIVEN_CONSTANT = 1 << 1,  // the caller or foreign code sees it, without a shadow
  CT_FOREIGN = 1 << 2,         // code without a body may write it
  CT_RULED = 1 << 3,           // a rule of the user's sees it and its shadow
  CT_GLOBAL = 1 << 4,          // it holds a variable that can be written
  CT_REACHABLE = 1 << 5,       // another pointer from outside may lead to it too
  CT_PINNED = 1 << 6,          // the allocator is asked about it
  CT_HANDED_OVER = 1 << 7,     // foreign code may replace its own pointers
  CT_VISIBLE = CT_GIVEN_SHADOW | CT_GIVEN_CONSTANT | CT_FOREIGN | CT_RULED | CT_GLOBAL | CT_PINNED,

  // Its class.
  CT_ACTIVE = 1 << 8,        // it holds floats that carry derivatives
  CT_SHADOWED = 1 << 9,      // it is active, or points to what is shadowed
  CT_TABLED = 1 << 10,       // the twins of its pointers are in the run-time table
  CT_TRACKED = 1 << 11,      // its floats go through the table too, which learns their types
  CT_HOMELESS = 1 << 12,     // only the table has room for its derivatives
  CT_DETACHED = 1 << 13,     // the caller's shadows never learn of its own
  CT_MEMBERS_OWN = 1 << 14,  // no two members of a team share an object of it
};

struct ct_region {
  ct_region *merged;  // into this one
  CT_VEC(ct_slot) slots;
  bool was_full;  // of slots, so that it makes do with coarser ones
  unsigned facts;
  unsigned index;
  unsigned group, shadow_group;  // of its accesses, and of those of its shadow
};

typedef struct {
  ct_arena *arena;
  const ct_request *request;
  ct_symbol_vec funcs;      // the root first
  ct_symbol_vec named;      // the globals that the request gives shadows for
  ct_symbol_vec stretches;  // the functions whose memory a replay puts back as they left it
  unsigned first_id, id_count;
  bool takes_elements;  // as the request gives them, and not only as the code shows them

  ct_pointer *pointers;  // by value
  CT_VEC(ct_region *) regions;
  ct_symbol_vec globals;
  ct_map global_regions;
  ct_op_vec plants;  // the writes that leave pointers to derivatives in exposed memory
  bool changed;
  unsigned round;  // of visits to all ops

  bool *active;  // by value
} ct_memory;

// Every value of `funcs` has an id of `first_id` or more. Fails on what cannot be differentiated,
// but where that is only in speculative code, it makes that code stop the program.
ct_status ct_analyze_memory(ct_memory *m);
void ct_print_memory(FILE *out, const ct_memory *m);

// Values made after the analysis have no region and are not active.
ct_region *ct_region_of(const ct_memory *m, const ct_value *value);
ct_region *ct_global_region(const ct_memory *m, const ct_symbol *global);
unsigned ct_facts_of(const ct_memory *m, const ct_value *value);
unsigned ct_doubts_of(const ct_memory *m, const ct_value *pointer);
bool ct_is_active(const ct_memory *m, const ct_value *value);
bool ct_has_twin(const ct_memory *m, const ct_value *value);  // a pointer, or one in an integer

// What the bytes of an access may hold.
enum { CT_HOLDS_FLOAT = 1, CT_HOLDS_TWIN = 2, CT_HOLDS_POINTER = 4, CT_HOLDS_INT = 8 };
unsigned ct_contents(const ct_memory *m, const ct_value *pointer, int64_t size);
static inline bool ct_may_be_float(unsigned contents) {
  return !contents || (contents & CT_HOLDS_FLOAT);
}
// The type of all floats that those bytes may hold; null if there is none, or several.
const ct_type *ct_sole_float_type(const ct_memory *m, const ct_value *pointer, int64_t size);
bool ct_moves_floats(const ct_memory *m, const ct_op *access_or_copy);
ct_span ct_position_of(const ct_memory *m, const ct_value *pointer, unsigned align);

// A run of bytes that repeats. A piece without a type is one that nothing accesses.
typedef struct {
  int64_t offset, size;
  const ct_type *type;
  bool has_twin;
  bool has_shards;  // it has no type then
} ct_piece;

typedef struct {
  int64_t period;
  CT_VEC(ct_piece) pieces;
  bool is_ambiguous;  // a float may share its bytes with a pointer or another float
} ct_layout;

ct_layout ct_layout_of_write(const ct_memory *m, const ct_op *copy_or_fill);
ct_layout ct_layout_of_access(const ct_memory *m, const ct_op *load_or_store);
ct_layout ct_layout_of_int(const ct_memory *m, const ct_value *value);

int64_t ct_length_of(const ct_op *copy_or_fill);  // CT_FAR if it is not constant

// Flags the reads that a reverse sweep may repeat, and the frees that may wait. Gives, as the keys
// of a map, the writes that it must take back for the CT_RESTORABLE ones. It takes back writes that
// the caller sees only if it `may_redo` them afterwards.
ct_map ct_find_stable_loads(const ct_memory *m, bool may_redo);
bool ct_is_stretch(const ct_memory *m, const ct_func *func);
// By value: whether it reaches an output through no branch or select that might drop it.
bool *ct_find_sure_values(const ct_memory *m);
// Warns of globals that carry derivatives and may be read before they are written.
void ct_warn_of_caches(const ct_memory *m);

// Which calls the derivative enters, and which it leaves to the user's rules.
bool ct_enters(const ct_op *call);
bool ct_has_rule(const ct_op *call);
bool ct_flows_to_result(const ct_op *elementwise, size_t operand);
bool ct_is_sentinel(const ct_value *pointer);  // a small number, such as MPI_IN_PLACE
ct_value *ct_base_of(ct_value *pointer);       // without its offsets

// Like CT_EACH_NESTED, but past the blocks that end the program, where no derivative matters.
ct_op *ct_live_next(const ct_block *root, const ct_op *op);
#define CT_EACH_LIVE(op, block)                                       \
  for (ct_op *op = ct_is_dead_end(block) ? NULL : (block)->first; op; \
       (op) = ct_live_next(block, op))

// Calls `visit` for each way in which `op` hands a value on unchanged.
typedef void ct_move_visitor(void *context, ct_value *from, ct_value *to);
void ct_each_move(const ct_op *op, ct_move_visitor *visit, void *context);

#endif
