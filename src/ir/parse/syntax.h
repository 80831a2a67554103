// syntax.h: text as a tree of MLIR's generic ops, before any meaning is given to it.
//
// lex.c reads tokens, types.c and attributes.c what their names say, and ops.c turns each custom
// syntax into the generic op that it stands for. import.h then makes IR of the tree.
// The first error is kept and moves the reader to the end of the text, where every loop stops.
// So no function here returns a status, and none returns null.
#ifndef CT_IR_PARSE_SYNTAX_H
#define CT_IR_PARSE_SYNTAX_H

#include "ir/tensor.h"

enum { CT_MAX_NESTING = 256 };

typedef struct ct_text_type ct_text_type;
typedef struct ct_attribute ct_attribute;
typedef struct ct_text_op ct_text_op;
typedef CT_VEC(const ct_text_type *) ct_text_type_vec;
typedef CT_VEC(ct_attribute *) ct_attribute_vec;
typedef CT_VEC(ct_text_op *) ct_text_op_vec;

typedef enum { CT_TEXT_SCALAR, CT_TEXT_ARRAY, CT_TEXT_STRUCT, CT_TEXT_FUNCTION } ct_text_type_kind;

struct ct_text_type {
  ct_text_type_kind kind;
  const ct_type *scalar;
  uint64_t size, align;
  ct_text_type_vec parts;  // the element, the fields or the parameters
  ct_text_type_vec results;
  CT_VEC(uint64_t) offsets;  // of the fields
};

typedef enum {
  CT_ATTRIBUTE_UNIT,
  CT_ATTRIBUTE_INTEGER,
  CT_ATTRIBUTE_REAL,
  CT_ATTRIBUTE_STRING,
  CT_ATTRIBUTE_SYMBOL,
  CT_ATTRIBUTE_TYPE,
  CT_ATTRIBUTE_LIST,  // also a dictionary, and the words of a dialect's attribute
} ct_attribute_kind;

struct ct_attribute {
  ct_attribute_kind kind;
  ct_loc loc;
  const char *key, *text;
  size_t length;  // of a string
  ct_bits magnitude;
  bool is_negative, is_hex;
  double real;
  const ct_text_type *type;
  ct_attribute_vec items;
};

// A name with its sigil. There is one atom for each spelling, and it holds what the name means.
typedef struct {
  const char *text;
  const ct_text_type *type;
  const ct_attribute *attribute;
  const ct_func *func;  // in which the name last stood for
  ct_value_vec values;
  ct_block *block;
  bool in_scope;
} ct_atom;

typedef struct {
  ct_atom *atom;
  ct_loc loc;
  unsigned number;  // of a use, which result it is; of a definition, how many it names
} ct_name;
typedef CT_VEC(ct_name) ct_name_vec;

typedef struct {
  ct_name label;  // the entry block may have none
  ct_name_vec args;
  ct_text_type_vec arg_types;
  ct_text_op_vec ops;
} ct_text_block;
typedef CT_VEC(ct_text_block *) ct_text_region;

struct ct_text_op {
  const char *name;
  ct_opcode code;  // CT_OP_COUNT if the op table has none for it
  ct_loc loc;
  ct_name_vec results, operands, targets;
  ct_text_type_vec result_types, operand_types;
  ct_attribute_vec attributes;
  ct_text_region regions[2];
  unsigned region_count;
};

typedef struct {
  ct_module *module;
  ct_arena *arena;  // holds the tree
  const char *file, *start, *end;
  const char *at;  // the next token
  const char *line_start;
  unsigned line, depth;
  ct_map atoms;
  bool failed;
} ct_reader;

ct_reader ct_reader_open(ct_module *module, ct_arena *arena, const char *file, const char *text,
                         size_t length);
ct_loc ct_here(const ct_reader *r);
// Reports the error with its line and a caret, unless one came before it.
void ct_complain(ct_reader *r, ct_loc loc, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define ct_refuse(r, loc, ...) (ct_complain(r, loc, __VA_ARGS__), CT_FAILED)
void ct_expected(ct_reader *r, const char *what);
// Refuses `name` if it is that of a dialect or type that has no support yet.
void ct_refuse_unsupported(ct_reader *r, ct_loc loc, const char *name);
void ct_descend(ct_reader *r);  // the caller takes `depth` down again

bool ct_sees(const ct_reader *r, const char *token);
bool ct_accept(ct_reader *r, const char *token);
void ct_expect(ct_reader *r, const char *token);
// For lists with commas: whether an item follows the `count` that were read. If not, takes `close`.
bool ct_has_item(ct_reader *r, size_t count, const char *close);
bool ct_sees_word(const ct_reader *r);
const char *ct_read_word(ct_reader *r);
const char *ct_read_bytes(ct_reader *r, size_t *length);  // a string that may hold zeros
const char *ct_read_string(ct_reader *r);
const char *ct_read_symbol(ct_reader *r);
ct_name ct_read_name(ct_reader *r, char sigil);
void ct_read_number(ct_reader *r, ct_attribute *number);
uint64_t ct_read_count(ct_reader *r, uint64_t most);
// Takes one size of a shape and the x after it, if one follows.
bool ct_read_extent(ct_reader *r, int64_t *size);
// Skips from an opening bracket to the one that closes it, noting the words between as strings.
void ct_skip_brackets(ct_reader *r, ct_attribute_vec *words);

const ct_text_type *ct_scalar_text_type(ct_reader *r, const ct_type *scalar);
const ct_text_type *ct_read_type(ct_reader *r);
void ct_read_types(ct_reader *r, ct_text_type_vec *types);         // one or more, with commas
void ct_read_result_types(ct_reader *r, ct_text_type_vec *types);  // one, or a list in parentheses

ct_attribute *ct_new_attribute(ct_reader *r, ct_attribute_kind kind);
ct_attribute *ct_read_attribute(ct_reader *r);
void ct_read_dictionary(ct_reader *r, ct_attribute_vec *entries);  // if there is one
const ct_attribute *ct_find_attribute(const ct_attribute_vec *entries, const char *key);

ct_text_op_vec ct_read_file(ct_reader *r);

#endif
