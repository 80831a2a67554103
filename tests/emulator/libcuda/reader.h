// reader.h: the state of reading PTX, shared by the files that read declarations and instructions.
#ifndef EMULATOR_READER_H
#define EMULATOR_READER_H

#include <string.h>

#include "machine.h"

typedef struct {
  const char *text;  // empty at the end
  unsigned line;
} token;

typedef enum { REGISTER, FAMILY, ADDRESS, SHARED_VARIABLE, LABEL, FUNCTION } binding_kind;

// What a name stands for. A family is the registers of `.reg .b32 %r<9>`, made as they are used.
typedef struct {
  binding_kind kind;
  slot slot;
  bool is_wide, is_predicate;
  unsigned count;     // of a family, or of `targets`
  variable variable;  // with the value of its name as `address`
  bool is_dynamic;
  unsigned pc, **targets;
  const token *definition;  // of a function, after `.func`
} binding;

typedef struct scope {
  struct scope *outer;
  ct_map names;
} scope;

typedef enum { IN_REGISTER, LITERAL, LIST, MEMORY } operand_kind;
typedef struct operand {
  operand_kind kind;
  slot slot;
  bool is_wide, is_predicate;
  uint64_t bits;          // of a literal
  type literal_type;      // f32 or f64, where it was written as a float
  struct operand *items;  // of a list, such as {a, b} or p|q; for memory, the base
  unsigned count;
  int64_t offset;
} operand;

enum { MAX_PARTS = 12, MAX_OPERANDS = 6, TEMPORARIES = 24 };

// One instruction of the text. Its decoder takes away the parts of the mnemonic that it knows.
typedef struct {
  const char *text, *name, *parts[MAX_PARTS];
  operand operands[MAX_OPERANDS];
  unsigned part_count, operand_count;
} statement;

typedef struct {
  device *gpu;
  module *module;
  ct_arena *scratch;
  const token *at;
  unsigned line;
  scope *globals, *scope;
  jmp_buf stop;

  kernel *kernel;
  ct_map constants[2], shared;  // of this kernel: slots by width and value, indices by binding
  slot temporaries[2][TEMPORARIES], carry;
  unsigned temporaries_used[2];
  unsigned *return_to, call_depth;
  statement statement;
} reader;

// tokens.c
void split_tokens(reader *r, const char *text);
_Noreturn void refuse(reader *r, const char *format, ...) __attribute__((format(printf, 2, 3)));
static inline bool equal(const char *a, const char *b) { return *a == *b && !strcmp(a, b); }
const char *next(reader *r);
bool consume(reader *r, const char *text);
void expect(reader *r, const char *text);
void skip_past(reader *r, const char *open, const char *close);  // the first was just read
operand read_literal(reader *r);
type type_named(const char *name);  // without its dot; TYPE_none if it is none

// declarations.c
binding *declare(reader *r, const char *name, binding_kind kind);
binding *look_up(reader *r, const char *name);
bool read_declaration(reader *r);  // in a body; false if there is none here
variable read_variable(reader *r, type *element);

// statements.c
void read_block(reader *r);
void find_padding(reader *r);  // once the kernel is read
void refuse_statement(reader *r) __attribute__((noreturn));
bool take(reader *r, const char *part);
int take_any(reader *r,
             const char *const *parts);      // its index in a list that ends with null, or -1
type take_type(reader *r, bool *is_packed);  // the last part; is_packed may be null
const operand *operand_at(reader *r, unsigned index);
void expect_operands(reader *r, unsigned count);

// operands.c
operand read_operand(reader *r);
slot new_slot(reader *r, bool is_wide);
operand temporary(reader *r, bool is_wide);
static inline operand literal(uint64_t bits) { return (operand){.kind = LITERAL, .bits = bits}; }
slot source_slot(reader *r, operand source, type t);
slot result_slot(reader *r, operand result, type t);
instruction *emit(reader *r, instruction_kind kind);
const operation *operation_for(reader *r, const char *name, type t);  // "add" and f32, or none
// Emits an operation on up to four sources. It gives a temporary, unless `into` names a register.
operand apply_to(reader *r, const operand *into, const operation *op, const operand *sources);
#define APPLY(r, name, t, ...) \
  apply_to(r, NULL, operation_for(r, name, t), (operand[4]){__VA_ARGS__})
void assign(reader *r, operand to, operand from, type t);  // extends, if the register is wider

// Each returns false if the statement is not of its kind.
bool decode_memory(reader *r);
bool decode_collective(reader *r);
bool decode_conversion(reader *r);
void decode_arithmetic(reader *r);
int take_rounding(reader *r);
void round_last(reader *r, int mode);  // applies it to the last instruction
void relax_swap_loops(kernel *k);

#endif
