// ir.h: SSA with regions. A module owns symbols, a function owns blocks, an op may own regions.
//
// There are no use lists: a pass walks in order, and keeps what it knows of values in tables
// indexed by their ids, which are unique in the module.
#ifndef CT_IR_IR_H
#define CT_IR_IR_H

#include <stdio.h>

#include "base/diag.h"
#include "base/map.h"
#include "ir/ops.h"

typedef struct ct_module ct_module;
typedef struct ct_symbol ct_symbol;
typedef struct ct_block ct_block;
typedef struct ct_op ct_op;
typedef struct ct_value ct_value;
typedef unsigned __int128 ct_bits;

typedef enum { CT_INT, CT_FLOAT, CT_PTR, CT_TENSOR } ct_type_kind;
enum { CT_DYNAMIC = -1 };  // a size that a tensor's type does not tell

// Types are interned, so they compare by address.
typedef struct ct_type {
  ct_type_kind kind;
  unsigned bits;
  unsigned size;  // bytes that a load or store touches
  const char *text;
  const struct ct_type *element;  // of a tensor, whose `bits` and `size` are zero
  unsigned rank;
  const int64_t *dims;
} ct_type;

extern const ct_type ct_i1, ct_i8, ct_i16, ct_i32, ct_i64, ct_ptr;
extern const ct_type ct_f16, ct_bf16, ct_f32, ct_f64, ct_f80, ct_f128;
const ct_type *ct_int_type(ct_module *module, unsigned bits);
const ct_type *ct_tensor_type(ct_module *module, const ct_type *element, unsigned rank,
                              const int64_t *dims);
unsigned ct_stride(const ct_type *type);  // bytes from one array element to the next

typedef CT_VEC(ct_value *) ct_value_vec;
typedef CT_VEC(ct_op *) ct_op_vec;
typedef CT_VEC(ct_block *) ct_block_vec;
typedef CT_VEC(ct_symbol *) ct_symbol_vec;
typedef CT_VEC(const ct_type *) ct_type_vec;

struct ct_value {
  const ct_type *type;
  ct_op *op;        // the op whose result it is, or null for an argument of
  ct_block *owner;  // this block
  unsigned id;
  unsigned index;  // among the results or arguments
};

enum {
  // Floating-point licences, numbered as in LLVM.
  CT_REASSOC = 1 << 0,
  CT_NNAN = 1 << 1,
  CT_NINF = 1 << 2,
  CT_NSZ = 1 << 3,
  CT_ARCP = 1 << 4,
  CT_CONTRACT = 1 << 5,
  CT_AFN = 1 << 6,
  CT_FAST_MATH = (1 << 7) - 1,
  CT_NSW = 1 << 7,
  CT_NUW = 1 << 8,
  CT_INBOUNDS = 1 << 9,
  CT_VOLATILE = 1 << 10,
  CT_ERRNO = 1 << 11,        // a math op that sets errno, as the C library does
  CT_CATCHES = 1 << 12,      // a call with three more results: unwound, exception, selector
  CT_SPECULATIVE = 1 << 13,  // code of a function that an indirect call only might reach
  CT_DEFERRED = 1 << 14,     // a FREE that waits for the release of the tape
  CT_STABLE = 1 << 15,       // a load that the reverse sweep may repeat
  CT_RESTORABLE = 1 << 16,   // the same, once the CT_UNDO ops of its group have run
  CT_UNDO = 1 << 17,         // takes back a write, or prepares for that; the planner may drop it
  CT_ANY_ORDER = 1 << 18,    // a reverse loop that may visit its iterations first to last
  CT_LOCKSTEP = 1 << 19,     // a loop whose iterations may run together, op by op, in vector lanes;
                             // `imm` is how many, or 0 to leave that to the target
  CT_UNNEEDED = 1 << 20,     // a store that the caller of a derivative can do without
  CT_PRIVATE = 1 << 21,      // a write that only loads of its group, in its own function, can see
  CT_CALLS = 1 << 22,        // a FOREIGN op that calls through a pointer
  CT_REFOLDED = 1 << 23,  // a loop whose iterations run again inside its reverse loop, or that loop
  CT_ONCE = 1 << 24,      // a store or a print that this second run leaves out
  // A loop whose iterations meet only in carried sums, and in additions to memory that it does not
  // otherwise touch. What an iteration allocates is its own.
  CT_INDEPENDENT = 1 << 25,
  CT_SPARE =
      1 << 26,  // the copy of a lockstep loop for short or rare runs, which should stay small
  CT_THREADED = 1 << 27,  // a FOR whose iterations may run on any thread, in any order
  CT_FIXED = 1 << 28,     // the TENSOR_AT of a weight that is not trained
  // A FOR over the threads of a parallel region. It means what any loop means, and promises more:
  // parallel.h says what.
  // Its `bits` is 1 if it visits the threads last to first.
  CT_TEAM = 1 << 29,
  CT_UNSHARED = 1 << 30,  // an ACCUMULATE to memory that no other thread of a team sees
};

typedef enum {
  CT_FORWARD,
  CT_REVERSE,
  CT_REVERSE_BEGIN,  // the forward sweep alone, which gives a tape
  CT_REVERSE_END,    // the reverse sweep alone, which uses up that tape
} ct_mode;

// A function that returns its i64 argument, which each differentiation of the call raises by one.
#define CT_ORDER_MARKER "__cotan_order"

// What a DERIVATIVE op asks for. Activities are one letter for each argument and result:
//   c  constant
//   d  duplicated: the value is followed by `width` shadows
//   a  active, in reverse mode: a result takes `width` seeds, an argument gives `width` adjoints
//   g  after the function's own arguments: the address of a global, and `width` shadows for it
// Operands: the arguments with their shadows, then the seeds. Results: the function's results with
// their shadows, then the adjoints. CT_REVERSE_BEGIN has neither seeds nor adjoints, and gives the
// tape last. CT_REVERSE_END takes the arguments with their shadows, the seeds and the tape, and
// gives the adjoints alone.
typedef struct {
  ct_mode mode;
  unsigned width;
  const char *arguments, *results;
  bool leaves_tape;         // its results may point into the tape, which the caller then releases
  uint64_t unused_results;  // bit i: result i may be anything
  uint64_t unneeded_arguments;  // bit i: the caller does not read what is stored through argument i
  // Null, or for each argument what the caller takes it to be an array of. That is empty, or has a
  // letter for each byte: 'f' where a float starts, 'd' where a double does, and else '.'.
  const char *const *elements;
} ct_request;

// Where an op of a loop's body goes in a software pipeline.
enum { CT_MAX_STAGES = 16 };
typedef struct {
  bool is_given;
  uint16_t stage;  // it runs so many rounds after its iteration has begun
  uint32_t order;  // within a round, lower ones first; equal ones keep their order
} ct_placement;

struct ct_op {
  ct_opcode code;
  unsigned flags;
  ct_value_vec operands, results;
  ct_block *regions[2];  // the first block of each; only a function's body has further blocks
  ct_block *targets[2];  // of a branch
  ct_block *block;
  ct_op *prev, *next;
  const ct_loc *loc;

  ct_bits bits;  // of a constant, zero above its width
  int64_t imm;
  unsigned align;  // of an access or allocation; 0 means that of the type
  unsigned group;  // accesses in different non-zero groups never overlap
  ct_placement placement;
  ct_symbol *symbol;
  const char *text;
  const ct_request *request;
  ct_op *reverses;  // the loop or branch of the forward sweep that this one walks back
  void *origin;     // the front end's own instruction, for what we carry and do not understand
};

struct ct_block {
  ct_value_vec args;
  ct_op *first, *last;
  ct_op *parent;  // null in the body of
  ct_symbol *func;
  ct_block *next;
  unsigned id;
};

// What is known of a function without a body.
typedef enum {
  CT_UNKNOWN,   // nothing: it may not be given active data
  CT_OBSERVES,  // it reads its arguments, and what it gives or changes elsewhere is constant
  CT_INERT,     // the same, but it may also write integers and pointers through its arguments
  CT_PRODUCES,  // it may write numbers of any type through its arguments, and keeps none of those
  CT_COMPUTES,  // it touches no memory, and its result counts as constant
} ct_summary;

// A function or a global variable.
struct ct_symbol {
  ct_module *module;
  const char *name;
  const char *display;  // its name in the user's language
  const ct_loc *loc;
  void *origin;          // the front end's own definition; what has none is compiled from `body`
  void *like;            // the front end's function whose target it is compiled for
  const char *features;  // of that target, or null
  const struct ct_declaration *declared;  // in MLIR text; passes leave it as it was
  bool is_variable;
  bool only_prints;  // a function whose one effect is output, so a second run may leave it out
  bool stays_apart;  // a function that LLVM must not inline, so that its callers stay small
  bool is_public;    // a function that stays when nothing calls it

  ct_type_vec params, results;
  ct_block *body;
  ct_summary summary;
  bool is_library;          // the C or C++ library has it, so it names no global of the user's
  unsigned returned_bytes;  // of a result that it writes through its first argument
  uint64_t restricted;      // bit i: argument i is the only way to the memory that it points to
  const char *advice;       // how to give it a body; of a virtual table, that it is called back
  const char *refusal;      // the whole reason why no derivative passes through it, or null
  struct {                  // the user's own rules; docs/c.md has their signatures
    ct_symbol *forward, *augmented, *reverse;
  } rule;

  struct {
    bool is_kernel;      // it runs on a GPU, once in each thread of a launch
    unsigned block[3];   // the sizes of its blocks; zeros leave them to each launch
    unsigned registers;  // the most that a thread may use, or 0
  } gpu;

  uint64_t size;     // of a variable; 0 if it is not known
  const void *data;  // its initial bytes, if it is ours and not the front end's
  bool is_constant;  // nothing writes it
  bool is_inactive;  // the user or a model says that it carries no derivative
  bool is_exported;  // code without a body may use it, by name or through a callback
  bool is_divided;   // other threads may be at work in other parts of it
  bool escapes;      // a pointer that the caller holds may lead to it
};
typedef ct_symbol ct_func;

typedef enum { CT_BEST_SCHEDULE, CT_LOAD_FIRST, CT_STORE_FIRST, CT_TENSOR_CORE } ct_schedule;
typedef enum { CT_BEST_EPILOGUE, CT_PEELED, CT_PREDICATED } ct_epilogue;

// Zeros leave each choice to the compiler.
typedef struct {
  const char *chip;  // "sm_80", "gfx90a", ...; null where the target is no GPU
  unsigned depth;    // of software pipelines; 1 means none
  ct_schedule schedule;
  ct_epilogue epilogue;
  bool tf32;                      // products of f32 may round their factors to tf32
  bool no_remat;                  // nothing is recomputed to save registers
  unsigned registers, occupancy;  // the user's goals, for a thread and in waves
  bool remarks;                   // also remark on what went as asked
} ct_gpu_options;

struct ct_module {
  ct_arena *arena;
  ct_arena *scratch;  // a pass's notes; the driver empties it after each pass
  ct_diag *diag;
  ct_symbol_vec symbols;
  ct_map by_name;
  ct_type_vec int_types;
  ct_map tensor_types;  // by hash
  unsigned value_count, block_count, group_count;
  void *like;  // for the functions that have none of their own; may be null
  // How the user can give a body to a function that has none. It may be null, or return null.
  const char *(*advise)(ct_arena *arena, const char *name);
  struct {
    bool strict;           // derivatives get no floating-point licences of their own
    bool no_vectors;       // no loop gets lanes
    bool save_everything;  // the planner's oracle: recompute nothing
    size_t tape_budget;    // in bytes; 0 means that no loop is replayed
    FILE *memory_log;      // takes the results of the memory analysis
    ct_gpu_options gpu;
  } options;
};

ct_module *ct_module_create(ct_diag *diag);
void ct_module_destroy(ct_module *module);

ct_symbol *ct_lookup(const ct_module *module, const char *name);
ct_symbol *ct_add_symbol(ct_module *module, const char *name);  // numbered, if the name is taken
ct_block *ct_add_body(ct_func *func);                           // with arguments for its params
ct_block *ct_new_block(ct_func *func);                          // not linked to anything yet
ct_block *ct_add_region(ct_op *op);
ct_value *ct_add_arg(ct_block *block, const ct_type *type);
ct_value *ct_add_result(ct_op *op, const ct_type *type);
void ct_add_operand(ct_op *op, ct_value *value);

// A new op in `block`, ahead of `before` or, if that is null, at the end.
ct_op *ct_insert(ct_block *block, ct_op *before, ct_opcode code, const ct_loc *loc);
void ct_move(ct_op *op, ct_block *block, ct_op *before);
void ct_erase(ct_op *op);  // it keeps `next` and `prev`, so a walk may erase where it stands

static inline ct_module *ct_module_of(const ct_op *op) { return op->block->func->module; }
static inline ct_value *ct_operand(const ct_op *op, size_t i) { return op->operands.items[i]; }
static inline ct_value *ct_result(const ct_op *op) { return op->results.items[0]; }
static inline ct_block *ct_block_of(const ct_value *v) { return v->op ? v->op->block : v->owner; }
static inline ct_block *ct_outer(const ct_block *b) { return b->parent ? b->parent->block : NULL; }
static inline bool ct_is(const ct_value *v, ct_opcode code) { return v->op && v->op->code == code; }
static inline bool ct_is_loop(const ct_op *op) {
  return op->code == CT_OP_FOR || op->code == CT_OP_WHILE;
}

// A loop carries one value for each result: where it starts, its name inside, and its next value.
ct_value **ct_carried_init(const ct_op *loop, size_t i);
ct_value *ct_carried_arg(const ct_op *loop, size_t i);
// What `block` gives for result `i` of its parent; null if the block never ends.
ct_value **ct_yielded(const ct_block *block, size_t i);
static inline bool ct_is_dead_end(const ct_block *b) { return b->last->code == CT_OP_UNREACHABLE; }

bool ct_encloses(const ct_block *outer, const ct_block *inner);  // or is the same
bool ct_is_inside(const ct_op *op, const ct_value *value);       // defined in a region of `op`
unsigned ct_own_effects(const ct_op *op);
unsigned ct_effects(const ct_op *op);  // with those of the ops in its regions

// The address that a load, store, copy or fill reads, and the one that it writes; or null.
ct_value *ct_read_address(const ct_op *op);
ct_value *ct_written_address(const ct_op *op);

static inline bool ct_is_allocation(const ct_op *op) {
  return op->code == CT_OP_ALLOCA || op->code == CT_OP_ALLOCATE || op->code == CT_OP_TAPE_ALLOC;
}
static inline ct_value *ct_size_of(const ct_op *allocation) {
  return ct_operand(allocation, allocation->code == CT_OP_ALLOCATE ? (size_t)allocation->imm : 0);
}
static inline const ct_type *ct_accessed_type(const ct_op *load_or_store) {
  const ct_op *op = load_or_store;
  return op->code == CT_OP_LOAD ? ct_result(op)->type : ct_operand(op, 0)->type;
}

bool ct_int_value(const ct_value *value, int64_t *out);  // a constant that fits, sign-extended
bool ct_is_int(const ct_value *value, int64_t wanted);
bool ct_float_value(const ct_value *value, double *out);  // a constant that a double holds exactly
bool ct_is_float(const ct_value *value, double wanted);
ct_bits ct_float_bits(const ct_type *type, double value);
ct_bits ct_mask(unsigned bits);

// The op after `op` in a walk of `root` that enters regions, each op before those inside it.
ct_op *ct_walk_next(const ct_block *root, const ct_op *op);

#define CT_EACH_OP(op, block) for (ct_op *op = (block)->first; op; (op) = (op)->next)
#define CT_EACH_OP_BACKWARD(op, block) for (ct_op *op = (block)->last; op; (op) = (op)->prev)
#define CT_EACH_NESTED(op, block) \
  for (ct_op *op = (block)->first; op; (op) = ct_walk_next(block, op))
#define CT_EACH_BLOCK(inner, op)                  \
  for (ct_block *inner = (op)->regions[0]; inner; \
       (inner) = (inner) == (op)->regions[0] ? (op)->regions[1] : NULL)

#endif
