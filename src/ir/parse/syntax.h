// syntax.h: text as a tree of MLIR's generic ops, before any meaning is given to it.
//
// lex.c reads tokens; types.c, attributes.c, elements.c and maps.c what their names say; and ops.c
// ops and regions. Each dialect turns its custom syntax into the generic op that it stands for,
// mostly through a line of the language of formats.c. import.h then makes IR of the tree.
// Arenas own everything, so the first error simply jumps back to ct_parse.
#ifndef CT_IR_PARSE_SYNTAX_H
#define CT_IR_PARSE_SYNTAX_H

#include <setjmp.h>

#include "ir/declared.h"

enum { CT_MAX_NESTING = 256, CT_MAX_LANES = 4096 };

typedef struct ct_attribute ct_attribute;
typedef struct ct_text_op ct_text_op;
typedef struct ct_reader ct_reader;
typedef struct ct_import ct_import;
typedef CT_VEC(ct_attribute *) ct_attribute_vec;
typedef CT_VEC(ct_text_op *) ct_text_op_vec;

// An affine expression is a program for a stack machine, so a long one needs no recursion.
typedef enum {
  CT_AFFINE_NUMBER,
  CT_AFFINE_INPUT,
  CT_AFFINE_ADD,
  CT_AFFINE_SUB,
  CT_AFFINE_MUL,
  CT_AFFINE_FLOORDIV,
  CT_AFFINE_CEILDIV,
  CT_AFFINE_MOD,
} ct_affine_kind;

typedef struct {
  ct_affine_kind kind;
  int64_t number;
} ct_affine_step;

typedef struct {
  CT_VEC(ct_affine_step) steps;
  bool is_equality;  // in a set, it must be zero and not just at least zero
} ct_affine_expr;

typedef struct {
  size_t inputs;  // dimensions and then symbols
  CT_VEC(ct_affine_expr) results;
} ct_affine_map;

typedef enum {
  CT_ATTRIBUTE_UNIT,
  CT_ATTRIBUTE_INTEGER,
  CT_ATTRIBUTE_REAL,
  CT_ATTRIBUTE_STRING,
  CT_ATTRIBUTE_SYMBOL,
  CT_ATTRIBUTE_TYPE,
  CT_ATTRIBUTE_LIST,  // also a dictionary, and the words of a dialect's attribute
  CT_ATTRIBUTE_ELEMENTS,
  CT_ATTRIBUTE_MAP,     // also a set
  CT_ATTRIBUTE_LAYOUT,  // a list of strides, and then the offset
} ct_attribute_kind;

struct ct_attribute {
  ct_attribute_kind kind;
  ct_loc loc;
  const char *key, *text;
  size_t length;  // of a string, or of the bytes of elements
  ct_bits magnitude;
  bool is_negative, is_hex;
  double real;
  const ct_text_type *type;
  ct_attribute_vec items;
  const ct_affine_map *map;
  struct ct_atom *resource;  // that holds the elements
};

typedef void ct_syntax(ct_reader *r, ct_text_op *op);
typedef void ct_lowering(ct_import *it);

enum { CT_ANY_REGIONS = -1 };

// What is known of an op by its name. A dialect is a list of these that ends in a null name.
typedef struct {
  const char *name;
  ct_lowering *lower;  // null for an op that only the op around it can make sense of
  const char *format;  // its custom syntax, unless that needs
  ct_syntax *read;
  int variant;  // for a lowering that serves several ops; an opcode for those that stand as they
                // are
  int regions;
  bool is_elementwise;  // `lower` is for scalars, and is applied to vectors and tensors
  bool branches;
} ct_spelling;

// A value of the text, as the values of the IR that stand for it.
typedef struct {
  const ct_text_type *type;
  ct_value **parts;
} ct_item;
typedef CT_VEC(ct_item) ct_item_vec;

// A name with its sigil. There is one atom for each spelling, and it holds what the name means.
typedef struct ct_atom {
  const char *text;
  const ct_text_type *type;
  const ct_attribute *attribute;
  const ct_spelling *op;
  const ct_func *func;  // in which the name last stood for
  ct_item_vec items;
  struct ct_text_block *block;
  bool in_scope;
} ct_atom;

typedef struct {
  ct_atom *atom;
  ct_loc loc;
  unsigned number;  // of a use, which result it is; of a definition, how many it names
} ct_name;
typedef CT_VEC(ct_name) ct_name_vec;

typedef struct ct_text_block {
  ct_name label;  // the entry block may have none
  ct_name_vec args;
  ct_text_type_vec arg_types;  // none, where the custom syntax leaves them to the op
  ct_text_op_vec ops;
  ct_block *imported;
  bool is_listed;
} ct_text_block;
typedef CT_VEC(ct_text_block *) ct_text_region;

// A custom syntax may leave out the types of operands, and all those of the results.
struct ct_text_op {
  const char *name;
  const ct_spelling *spelling;
  ct_loc loc;
  bool is_generic;
  ct_name_vec results, operands, targets;
  ct_text_type_vec result_types, operand_types;
  ct_attribute_vec attributes;
  CT_VEC(ct_text_region) regions;
};

struct ct_reader {
  ct_module *module;
  ct_arena *arena;  // holds the tree
  const char *file, *start, *end;
  struct ct_cursor {
    const char *at;  // the next token
    const char *line_start;
    unsigned line;
  } cursor;
  unsigned depth;
  ct_map atoms, plain_types;
  const ct_text_type *index;
  uint64_t data_bytes;  // of constants and globals, so far
  jmp_buf escape;
};

// lex.c
void ct_open_reader(ct_reader *r, const char *file, const char *text, size_t length);
ct_loc ct_here(const ct_reader *r);
// Reports the error with its line and a caret.
_Noreturn void ct_complain(ct_reader *r, ct_loc loc, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void ct_add_excerpt(const ct_reader *r, ct_message *message);  // to one that starts with its place
_Noreturn void ct_expected(ct_reader *r, const char *what);
void ct_descend(ct_reader *r);  // the caller takes `depth` down again

static inline bool ct_is_at_end(const ct_reader *r) { return r->cursor.at == r->end; }
bool ct_sees(const ct_reader *r, const char *token);
bool ct_accept(ct_reader *r, const char *token);
void ct_expect(ct_reader *r, const char *token);
// For lists with commas: whether an item follows the `count` that were read. If not, takes `close`.
bool ct_has_item(ct_reader *r, size_t count, const char *close);
bool ct_sees_word(const ct_reader *r);
bool ct_sees_number(const ct_reader *r);
const char *ct_read_word(ct_reader *r);
const char *ct_read_bytes(ct_reader *r, size_t *length);  // a string that may hold zeros
const char *ct_read_string(ct_reader *r);
// A string of the form "0x00FF", as bytes that live as long as the module.
const char *ct_read_hex_string(ct_reader *r, size_t *length);
const char *ct_read_symbol(ct_reader *r);
ct_atom *ct_intern(ct_reader *r, const char *text);
ct_name ct_read_name(ct_reader *r, char sigil);
void ct_read_number(ct_reader *r, ct_attribute *number);
uint64_t ct_read_count(ct_reader *r, uint64_t most);
int64_t ct_read_integer(ct_reader *r);
// Takes one size of a shape and the x after it, if one follows.
bool ct_read_extent(ct_reader *r, int64_t *size);
// Skips from an opening bracket to the one that closes it, noting the words between as strings.
void ct_skip_brackets(ct_reader *r, ct_attribute_vec *words);

// types.c
const ct_text_type *ct_plain_type(ct_reader *r, const ct_type *plain);
// The type of the shape of `like` that holds `scalar`.
const ct_text_type *ct_type_like(ct_reader *r, const ct_text_type *like, const ct_type *scalar);
ct_text_type *ct_new_function_type(ct_reader *r);                   // without parameters or results
const ct_text_type *ct_token_type(ct_reader *r, const char *name);  // it is an i1
const ct_text_type *ct_read_type(ct_reader *r);
void ct_read_types(ct_reader *r, ct_text_type_vec *types);         // one or more, with commas
void ct_read_result_types(ct_reader *r, ct_text_type_vec *types);  // one, or a list in parentheses

// attributes.c
ct_attribute *ct_new_attribute(ct_reader *r, ct_attribute_kind kind);
ct_attribute *ct_new_integer(ct_reader *r, int64_t number);
ct_attribute *ct_read_attribute(ct_reader *r);
void ct_read_dictionary(ct_reader *r, ct_attribute_vec *entries);  // if there is one
const ct_attribute *ct_find_attribute(const ct_attribute_vec *entries, const char *key);
// These complain of an attribute of another kind.
void ct_expect_kind(ct_reader *r, const ct_attribute *attribute, ct_attribute_kind kind);
int64_t ct_integer_in(ct_reader *r, const ct_attribute *attribute, int64_t least, int64_t most);
ct_bits ct_bits_in(ct_reader *r, const ct_attribute *number, const ct_type *type);
const char *ct_text_in(ct_reader *r, const ct_attribute *attribute);  // lives as long as the module
// The position in `words` of a string, or of the last word of a dialect's attribute.
int ct_word_in(ct_reader *r, const ct_attribute *attribute, const char *const *words);
ct_symbol *ct_symbol_in(ct_reader *r, const ct_attribute *attribute);

// elements.c
bool ct_sees_elements(const ct_reader *r);
// Without `type`, a colon and the type follow.
void ct_read_elements(ct_reader *r, ct_attribute *attribute, const ct_text_type *type);
void ct_read_resources(ct_reader *r);
bool ct_is_splat(const ct_attribute *elements);
ct_bits ct_element_in(ct_reader *r, const ct_attribute *elements, size_t position);
// All elements as they lie in memory, living as long as the module.
const void *ct_data_in(ct_reader *r, const ct_attribute *elements);
void *ct_new_data(ct_reader *r, ct_loc loc, uint64_t bytes);

// maps.c
const ct_affine_map *ct_read_map(ct_reader *r);  // or a set, from its first parenthesis
// Adds a result that names values, as in `%i + symbol(%n)`. They become operands of `op`.
void ct_read_subscript(ct_reader *r, ct_text_op *op, ct_affine_map *map);
void ct_add_affine_step(ct_reader *r, ct_affine_expr *expr, ct_affine_kind kind, int64_t number);
// Adds a result that is one number or input.
void ct_add_affine_result(ct_reader *r, ct_affine_map *map, ct_affine_kind kind, int64_t number);
ct_affine_map *ct_identity_map(ct_reader *r, unsigned rank);
int64_t ct_sole_input(const ct_affine_expr *expr);  // -1 if it is more than one input

// ops.c
ct_attribute *ct_add_attribute(ct_reader *r, ct_text_op *op, const char *key, ct_attribute *value);
ct_attribute *ct_add_new(ct_reader *r, ct_text_op *op, const char *key, ct_attribute_kind kind);
void ct_read_keyword(ct_reader *r, ct_text_op *op, const char *word, const char *key);
void ct_read_operand(ct_reader *r, ct_text_op *op);
size_t ct_read_operands(ct_reader *r, ct_text_op *op);        // none or more, with commas
size_t ct_read_typed_operands(ct_reader *r, ct_text_op *op);  // the same, a colon and their types
size_t ct_read_operand_list(ct_reader *r, ct_text_op *op, const char *open, const char *close);
// Numbers and values up to `close`. The numbers go to a list under `key`, and CT_UNTOLD for a
// value.
size_t ct_read_mixed_list(ct_reader *r, ct_text_op *op, const char *key, const char *close);
// `(%inside = %outside, ...)`
size_t ct_read_carried(ct_reader *r, ct_text_op *op, ct_text_block *entry);
void ct_read_signature(ct_reader *r, ct_text_op *op);  // attributes, a colon, a function's type
void ct_skip_location(ct_reader *r);
// `entry` holds the arguments that the op's own syntax has declared, or is null.
void ct_read_region(ct_reader *r, ct_text_op *op, ct_text_block *entry);
ct_text_op *ct_new_text_op(ct_reader *r, ct_loc loc, const char *name);
ct_text_op_vec ct_read_file(ct_reader *r);

// formats.c
void ct_read_format(ct_reader *r, ct_text_op *op, const char *format);

// spellings.c
void ct_learn_spellings(ct_reader *r);

#endif
