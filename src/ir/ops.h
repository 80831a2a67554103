// ops.h: the op table. An op is one row; each reader expands only its own columns.
//
//   id        gives the opcode CT_OP_<id>
//   spelling  is its name in MLIR text
//   form      fixes its operands, results and attributes, and so its syntax and its checks
//   effects   is what passes ask for, in place of listing opcodes
//   partials  names its rule in ad/partials.c; `none` where the op is not elementwise on floats
//   libm      is the C function that computes it for doubles
#ifndef CT_IR_OPS_H
#define CT_IR_OPS_H

enum {
  CT_PURE = 0,
  CT_READS = 1,       // its result depends on memory
  CT_WRITES = 2,      // it must run, once and in order
  CT_ALLOCATES = 4,   // each run gives fresh memory; it may go when unused
  CT_CONTROL = 8,     // it ends a block
  CT_TRAPS = 16,      // it may not run where it did not
  CT_CONVERGES = 32,  // all threads of a warp run it together
};

// clang-format off
typedef enum {
  CT_FORM_CONSTANT,   // -> T; `bits` holds the value
  CT_FORM_NULLARY,    // -> T
  CT_FORM_ADDRESS,    // -> ptr; `symbol`
  CT_FORM_INT_BINARY, // T, T -> T
  CT_FORM_UNARY,      // T -> T, for floats
  CT_FORM_BINARY,     // T, T -> T, for floats
  CT_FORM_TERNARY,    // T, T, T -> T, for floats
  CT_FORM_COMPARE,    // T, T -> i1; `imm` is the predicate; CMPI also takes pointers
  CT_FORM_SELECT,     // i1, T, T -> T
  CT_FORM_CAST,       // T -> U
  CT_FORM_OFFSET,     // ptr, i64 -> ptr; adds the index times `imm` bytes
  CT_FORM_LOAD,       // ptr -> T; `imm` hints that the memory so many bytes away is needed soon
  CT_FORM_STORE,      // T, ptr
  CT_FORM_ALLOCA,     // i64 bytes -> ptr
  CT_FORM_COPY,       // ptr to, ptr from, i64 bytes
  CT_FORM_FILL,       // ptr, i8, i64 bytes
  CT_FORM_CALL,       // any -> any; `symbol`
  CT_FORM_GENERIC,    // as the row's comment says; written in MLIR's generic syntax
  CT_FORM_TENSOR,     // the same, for the ops of tensor.h
  CT_FORM_IF,         // i1 -> any; two regions of one block that end in YIELD or UNREACHABLE
  CT_FORM_FOR,        // lower, upper, step, carried... -> carried...; the block takes the index first
  CT_FORM_WHILE,      // carried... -> carried...; one block, run at least once, ending in CONDITION
  CT_FORM_YIELD,      // any
  CT_FORM_CONDITION,  // i1 again, carried...
  CT_FORM_BRANCH,     // [i1,] then the arguments of each of `targets` in turn
} ct_form;

#define CT_OPS(X) /* id, spelling, form, effects, partials, libm */                               \
  X(CONSTANT,  "arith.constant",      CONSTANT,   CT_PURE,  none, NULL)                           \
  X(POISON,    "llvm.mlir.poison",    NULLARY,    CT_PURE,  none, NULL)                           \
  X(NULL,      "llvm.mlir.zero",      NULLARY,    CT_PURE,  none, NULL)                           \
  X(ADDRESS,   "llvm.mlir.addressof", ADDRESS,    CT_PURE,  none, NULL)                           \
  X(ADDI,      "arith.addi",          INT_BINARY, CT_PURE,  none, NULL)                           \
  X(SUBI,      "arith.subi",          INT_BINARY, CT_PURE,  none, NULL)                           \
  X(MULI,      "arith.muli",          INT_BINARY, CT_PURE,  none, NULL)                           \
  X(DIVSI,     "arith.divsi",         INT_BINARY, CT_TRAPS, none, NULL)                           \
  X(DIVUI,     "arith.divui",         INT_BINARY, CT_TRAPS, none, NULL)                           \
  X(REMSI,     "arith.remsi",         INT_BINARY, CT_TRAPS, none, NULL)                           \
  X(REMUI,     "arith.remui",         INT_BINARY, CT_TRAPS, none, NULL)                           \
  X(ANDI,      "arith.andi",          INT_BINARY, CT_PURE,  none, NULL)                           \
  X(ORI,       "arith.ori",           INT_BINARY, CT_PURE,  none, NULL)                           \
  X(XORI,      "arith.xori",          INT_BINARY, CT_PURE,  none, NULL)                           \
  X(SHLI,      "arith.shli",          INT_BINARY, CT_PURE,  none, NULL)                           \
  X(SHRSI,     "arith.shrsi",         INT_BINARY, CT_PURE,  none, NULL)                           \
  X(SHRUI,     "arith.shrui",         INT_BINARY, CT_PURE,  none, NULL)                           \
  X(MINSI,     "arith.minsi",         INT_BINARY, CT_PURE,  none, NULL)                           \
  X(MAXSI,     "arith.maxsi",         INT_BINARY, CT_PURE,  none, NULL)                           \
  X(MINUI,     "arith.minui",         INT_BINARY, CT_PURE,  none, NULL)                           \
  X(MAXUI,     "arith.maxui",         INT_BINARY, CT_PURE,  none, NULL)                           \
  X(CMPI,      "arith.cmpi",          COMPARE,    CT_PURE,  none, NULL)                           \
  X(CMPF,      "arith.cmpf",          COMPARE,    CT_PURE,  none, NULL)                           \
  X(SELECT,    "arith.select",        SELECT,     CT_PURE,  none, NULL)                           \
  X(EXTSI,     "arith.extsi",         CAST,       CT_PURE,  none, NULL)                           \
  X(EXTUI,     "arith.extui",         CAST,       CT_PURE,  none, NULL)                           \
  X(TRUNCI,    "arith.trunci",        CAST,       CT_PURE,  none, NULL)                           \
  X(SITOFP,    "arith.sitofp",        CAST,       CT_PURE,  none, NULL)                           \
  X(UITOFP,    "arith.uitofp",        CAST,       CT_PURE,  none, NULL)                           \
  X(FPTOSI,    "arith.fptosi",        CAST,       CT_PURE,  none, NULL)                           \
  X(FPTOUI,    "arith.fptoui",        CAST,       CT_PURE,  none, NULL)                           \
  X(BITCAST,   "arith.bitcast",       CAST,       CT_PURE,  none, NULL)                           \
  X(PTRTOINT,  "llvm.ptrtoint",       CAST,       CT_PURE,  none, NULL)                           \
  X(INTTOPTR,  "llvm.inttoptr",       CAST,       CT_PURE,  none, NULL)                           \
  X(EXTF,      "arith.extf",          CAST,       CT_PURE,  one,       NULL)                      \
  X(TRUNCF,    "arith.truncf",        CAST,       CT_PURE,  one,       NULL)                      \
  X(ADDF,      "arith.addf",          BINARY,     CT_PURE,  one,       NULL)                      \
  X(SUBF,      "arith.subf",          BINARY,     CT_PURE,  subf,      NULL)                      \
  X(MULF,      "arith.mulf",          BINARY,     CT_PURE,  mulf,      NULL)                      \
  X(DIVF,      "arith.divf",          BINARY,     CT_PURE,  divf,      NULL)                      \
  X(NEGF,      "arith.negf",          UNARY,      CT_PURE,  negf,      NULL)                      \
  X(REMF,      "arith.remf",          BINARY,     CT_PURE,  remf,      "fmod")                    \
  X(MINNUMF,   "arith.minnumf",       BINARY,     CT_PURE,  extremum,  "fmin")                    \
  X(MAXNUMF,   "arith.maxnumf",       BINARY,     CT_PURE,  extremum,  "fmax")                    \
  X(MINIMUMF,  "arith.minimumf",      BINARY,     CT_PURE,  extremum,  NULL)                      \
  X(MAXIMUMF,  "arith.maximumf",      BINARY,     CT_PURE,  extremum,  NULL)                      \
  X(FMA,       "math.fma",            TERNARY,    CT_PURE,  fma,       "fma")                     \
  X(FMULADD,   "llvm.intr.fmuladd",   TERNARY,    CT_PURE,  fma,       NULL)                      \
  X(ABSF,      "math.absf",           UNARY,      CT_PURE,  absf,      "fabs")                    \
  X(COPYSIGN,  "math.copysign",       BINARY,     CT_PURE,  copysign,  "copysign")                \
  X(FLOOR,     "math.floor",          UNARY,      CT_PURE,  zero,      "floor")                   \
  X(CEIL,      "math.ceil",           UNARY,      CT_PURE,  zero,      "ceil")                    \
  X(TRUNC,     "math.trunc",          UNARY,      CT_PURE,  zero,      "trunc")                   \
  X(ROUND,     "math.round",          UNARY,      CT_PURE,  zero,      "round")                   \
  X(ROUNDEVEN, "math.roundeven",      UNARY,      CT_PURE,  zero,      "roundeven")               \
  X(SQRT,      "math.sqrt",           UNARY,      CT_PURE,  sqrt,      "sqrt")                    \
  X(CBRT,      "math.cbrt",           UNARY,      CT_PURE,  cbrt,      "cbrt")                    \
  X(POWF,      "math.powf",           BINARY,     CT_PURE,  powf,      "pow")                     \
  X(EXP,       "math.exp",            UNARY,      CT_PURE,  exp,       "exp")                     \
  X(EXP2,      "math.exp2",           UNARY,      CT_PURE,  exp2,      "exp2")                    \
  X(EXPM1,     "math.expm1",          UNARY,      CT_PURE,  expm1,     "expm1")                   \
  X(LOG,       "math.log",            UNARY,      CT_PURE,  log,       "log")                     \
  X(LOG2,      "math.log2",           UNARY,      CT_PURE,  log2,      "log2")                    \
  X(LOG10,     "math.log10",          UNARY,      CT_PURE,  log10,     "log10")                   \
  X(LOG1P,     "math.log1p",          UNARY,      CT_PURE,  log1p,     "log1p")                   \
  X(SIN,       "math.sin",            UNARY,      CT_PURE,  sin,       "sin")                     \
  X(COS,       "math.cos",            UNARY,      CT_PURE,  cos,       "cos")                     \
  X(TAN,       "math.tan",            UNARY,      CT_PURE,  tan,       "tan")                     \
  X(ASIN,      "math.asin",           UNARY,      CT_PURE,  asin,      "asin")                    \
  X(ACOS,      "math.acos",           UNARY,      CT_PURE,  acos,      "acos")                    \
  X(ATAN,      "math.atan",           UNARY,      CT_PURE,  atan,      "atan")                    \
  X(ATAN2,     "math.atan2",          BINARY,     CT_PURE,  atan2,     "atan2")                   \
  X(SINH,      "math.sinh",           UNARY,      CT_PURE,  sinh,      "sinh")                    \
  X(COSH,      "math.cosh",           UNARY,      CT_PURE,  cosh,      "cosh")                    \
  X(TANH,      "math.tanh",           UNARY,      CT_PURE,  tanh,      "tanh")                    \
  X(ASINH,     "math.asinh",          UNARY,      CT_PURE,  asinh,     "asinh")                   \
  X(ACOSH,     "math.acosh",          UNARY,      CT_PURE,  acosh,     "acosh")                   \
  X(ATANH,     "math.atanh",          UNARY,      CT_PURE,  atanh,     "atanh")                   \
  X(ERF,       "math.erf",            UNARY,      CT_PURE,  erf,       "erf")                     \
  X(ERFC,      "math.erfc",           UNARY,      CT_PURE,  erfc,      "erfc")                    \
  /* a * b, but zero where a is zero, whatever b is */                                            \
  X(SCALE,     "cotan.scale",         BINARY,     CT_PURE,  mulf,      NULL)                      \
  /* the value of its first operand, with the derivative of its second */                         \
  X(SURROGATE, "cotan.surrogate",     BINARY,     CT_PURE,  surrogate, NULL)                      \
  X(OFFSET,    "llvm.getelementptr",  OFFSET,     CT_PURE,      none, NULL)                       \
  X(LOAD,      "llvm.load",           LOAD,       CT_READS,     none, NULL)                       \
  X(STORE,     "llvm.store",          STORE,      CT_WRITES,    none, NULL)                       \
  /* adds a float to memory; additions to one place may be reordered */                           \
  X(ACCUMULATE, "cotan.accumulate",   STORE,      CT_READS | CT_WRITES, none, NULL)               \
  /* ptr: says that this address, which need not be valid, is read before long */                 \
  X(PREFETCH,  "cotan.prefetch",      GENERIC,    CT_WRITES,    none, NULL)                       \
  X(ALLOCA,    "llvm.alloca",         ALLOCA,     CT_ALLOCATES, none, NULL)                       \
  X(MEMCPY,    "llvm.intr.memcpy",    COPY,       CT_READS | CT_WRITES, none, NULL)               \
  X(MEMMOVE,   "llvm.intr.memmove",   COPY,       CT_READS | CT_WRITES, none, NULL)               \
  X(MEMSET,    "llvm.intr.memset",    FILL,       CT_WRITES,    none, NULL)                       \
  /* the arguments of the allocator `symbol` -> ptr; operand `imm` is the number of bytes */      \
  X(ALLOCATE,  "cotan.allocate",      GENERIC,    CT_ALLOCATES, none, NULL)                       \
  /* ptr, and the other arguments of the deallocator `symbol` */                                  \
  X(FREE,      "cotan.free",          GENERIC,    CT_WRITES,    none, NULL)                       \
  /* -> ptr, and ptr: the second gives back what ALLOCA took since the first */                   \
  X(STACK_SAVE,    "llvm.intr.stacksave",    GENERIC, CT_ALLOCATES, none, NULL)                   \
  X(STACK_RESTORE, "llvm.intr.stackrestore", GENERIC, CT_WRITES,    none, NULL)                   \
  /* the same three for the thread's tape: i64 bytes -> ptr; -> ptr; ptr */                       \
  X(TAPE_ALLOC,   "cotan.tape_alloc",   GENERIC,  CT_ALLOCATES, none, NULL)                       \
  X(TAPE_MARK,    "cotan.tape_mark",    GENERIC,  CT_ALLOCATES, none, NULL)                       \
  X(TAPE_RELEASE, "cotan.tape_release", GENERIC,  CT_WRITES,    none, NULL)                       \
  /* T -> T: in a reverse sweep, what a value of the forward sweep was; it need not be in scope */ \
  X(RECALL,    "cotan.recall",        GENERIC,    CT_PURE,      none, NULL)                       \
  /* results... -> seeds...: ends a function's forward sweep and starts its reverse sweep, */     \
  /* which the planner moves to `symbol` */ \
  X(TURN,      "cotan.turn",          GENERIC,    CT_WRITES,    none, NULL)                       \
  /* asks for a derivative of `symbol`; `request` says which, and fixes operands and results */   \
  X(DERIVATIVE, "cotan.derivative",   GENERIC,    CT_READS | CT_WRITES, none, NULL)               \
  /* stops the program with the message `text` */                                                 \
  X(FAIL,      "cotan.fail",          GENERIC,    CT_WRITES,    none, NULL)                       \
  /* any -> any: the front end's instruction `origin`, named `text`; `imm` is its effects, */     \
  /* and `bits` is its ct_summary */  \
  X(FOREIGN,   "cotan.foreign",       GENERIC,    CT_PURE,      none, NULL)                       \
  /* T, sizes... -> tensor */                                                                     \
  X(SPLAT,     "cotan.splat",         TENSOR,     CT_PURE,      none, NULL)                       \
  /* tensor -> i64; `imm` is the axis */                                                          \
  X(DIM,       "cotan.dim",           TENSOR,     CT_PURE,      none, NULL)                       \
  /* tensor, sizes... -> tensor */                                                                \
  X(RESHAPE,   "cotan.reshape",       TENSOR,     CT_PURE,      none, NULL)                       \
  /* tensor, i1 mask, indices... -> T */                                                          \
  X(EXTRACT,   "cotan.extract",       TENSOR,     CT_TRAPS,     none, NULL)                       \
  /* tensor, sizes of the box... -> tensor; `imm` is the combiner; the block takes the indices */ \
  X(KERNEL,    "cotan.kernel",        TENSOR,     CT_PURE,      none, NULL)                       \
  /* T, i1 mask, indices...: ends a kernel */                                                     \
  X(PUT,       "cotan.put",           TENSOR,     CT_CONTROL,   none, NULL)                       \
  /* between tensors and memory: ptr, sizes... -> tensor; tensor -> ptr; tensor, ptr */           \
  X(TENSOR_AT,    "cotan.tensor_at",    TENSOR,   CT_READS,     none, NULL)                       \
  X(ELEMENTS,     "cotan.elements",     TENSOR,   CT_PURE,      none, NULL)                       \
  X(WRITE_TENSOR, "cotan.write_tensor", TENSOR,   CT_WRITES,    none, NULL)                       \
  /* for GPUs; gpu.h has their operands and their meaning */                                      \
  X(LAUNCH,       "cotan.launch",       GENERIC, CT_READS | CT_WRITES, none, NULL)                \
  X(DEVICE_ALLOC, "cotan.device_alloc", GENERIC, CT_ALLOCATES, none, NULL)                        \
  X(DEVICE_FREE,  "cotan.device_free",  GENERIC, CT_WRITES, none, NULL)                           \
  X(DEVICE_COPY,  "cotan.device_copy",  GENERIC, CT_READS | CT_WRITES, none, NULL)                \
  X(DEVICE_FILL,  "cotan.device_fill",  GENERIC, CT_WRITES, none, NULL)                           \
  X(THREAD_ID,    "cotan.thread_id",    GENERIC, CT_PURE, none, NULL)                             \
  X(BLOCK_ID,     "cotan.block_id",     GENERIC, CT_PURE, none, NULL)                             \
  X(BLOCK_DIM,    "cotan.block_dim",    GENERIC, CT_PURE, none, NULL)                             \
  X(GRID_DIM,     "cotan.grid_dim",     GENERIC, CT_PURE, none, NULL)                             \
  X(WARP_SIZE,    "cotan.warp_size",    GENERIC, CT_PURE, none, NULL)                             \
  X(SHARED,       "cotan.shared",       GENERIC, CT_ALLOCATES, none, NULL)                        \
  X(BARRIER,      "cotan.barrier",      GENERIC, CT_READS | CT_WRITES, none, NULL)                \
  X(SHUFFLE,      "cotan.shuffle",      GENERIC, CT_CONVERGES, none, NULL)                        \
  X(ATOMIC,       "cotan.atomic",       GENERIC, CT_READS | CT_WRITES, none, NULL)                \
  X(LOAD_WIDE,    "cotan.load_wide",    GENERIC, CT_READS, none, NULL)                            \
  X(STORE_WIDE,   "cotan.store_wide",   GENERIC, CT_WRITES, none, NULL)                           \
  X(ASYNC_COPY,   "cotan.async_copy",   GENERIC, CT_READS | CT_WRITES, none, NULL)                \
  X(COMMIT,       "cotan.commit",       GENERIC, CT_WRITES, none, NULL)                           \
  X(WAIT,         "cotan.wait",         GENERIC, CT_READS | CT_WRITES, none, NULL)                \
  X(LDMATRIX,     "cotan.ldmatrix",     GENERIC, CT_READS | CT_CONVERGES, none, NULL)             \
  X(MMA,          "cotan.mma",          GENERIC, CT_CONVERGES, none, NULL)                        \
  X(PIN,          "cotan.pin",          GENERIC, CT_PURE, none, NULL)                             \
  X(FENCE,        "cotan.fence",        GENERIC, CT_WRITES, none, NULL)                           \
  X(CALL,      "func.call",           CALL,       CT_READS | CT_WRITES, none, NULL)               \
  X(IF,        "scf.if",              IF,         CT_PURE,      none, NULL)                       \
  X(FOR,       "scf.for",             FOR,        CT_PURE,      none, NULL)                       \
  X(WHILE,     "scf.while",           WHILE,      CT_PURE,      none, NULL)                       \
  X(YIELD,     "scf.yield",           YIELD,      CT_CONTROL,   none, NULL)                       \
  X(CONDITION, "scf.condition",       CONDITION,  CT_CONTROL,   none, NULL)                       \
  X(RETURN,    "func.return",         YIELD,      CT_CONTROL,   none, NULL)                       \
  X(UNREACHABLE, "llvm.unreachable",  YIELD,      CT_CONTROL,   none, NULL)                       \
  X(BR,        "cf.br",               BRANCH,     CT_CONTROL,   none, NULL)                       \
  X(COND_BR,   "cf.cond_br",          BRANCH,     CT_CONTROL,   none, NULL)
// clang-format on

#define CT_AS_OPCODE(id, ...) CT_OP_##id,
typedef enum { CT_OPS(CT_AS_OPCODE) CT_OP_COUNT } ct_opcode;

typedef struct {
  const char *text;
  ct_form form;
  unsigned effects;
  const char *partials;
  const char *libm;
} ct_op_info;

extern const ct_op_info ct_ops[CT_OP_COUNT];

// The predicates of CMPI and CMPF, numbered as in MLIR.
enum { CT_EQ, CT_NE, CT_SLT, CT_SLE, CT_SGT, CT_SGE, CT_ULT, CT_ULE, CT_UGT, CT_UGE };
// clang-format off
enum { CT_F_FALSE, CT_F_OEQ, CT_F_OGT, CT_F_OGE, CT_F_OLT, CT_F_OLE, CT_F_ONE, CT_F_ORD,
       CT_F_UEQ, CT_F_UGT, CT_F_UGE, CT_F_ULT, CT_F_ULE, CT_F_UNE, CT_F_UNO, CT_F_TRUE };
// clang-format on

#endif
