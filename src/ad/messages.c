// messages.c: the rules for MPI, whose calls the models have turned into buffers and events.
//
// The run time does the work, in runtime/parallel: it is told the shadow of each buffer, and is
// called again where the reverse sweep passes an event. What an event does to memory is shown to
// the analyses by phantoms: copies to and from a wire, which are erased before any rule runs. What
// is received counts as varying and what is sent as useful, since the other rank may be so.
#include "ad/engine.h"
#include "base/text.h"
#include "ir/parallel.h"

// As in runtime/parallel/calls.h and events.h.
enum { READS = 1, WRITES = 2, ALL_RANKS = 4 };
enum { IS_ACTIVE = 1, HOLDS_FLOATS = 2, NEEDS_TWIN = 4, STARTS_WITH_FLOAT = 8 };

typedef enum { ANYTHING, NUMBERS, INTEGERS, BYTES } content;

typedef struct {
  const char *name;
  int fortran;  // its handle there
  content content;
  int64_t size;
  const ct_type *number;
} datatype;

// These only sharpen the analysis: the run time looks into every datatype itself.
static const datatype datatypes[] = {
    {"double", 46, NUMBERS, 8, &ct_f64},
    {"dblprec", 17, NUMBERS, 8, &ct_f64},
    {"real8", 15, NUMBERS, 8, &ct_f64},
    {"float", 45, NUMBERS, 4, &ct_f32},
    {"real", 13, NUMBERS, 4, &ct_f32},
    {"real4", 14, NUMBERS, 4, &ct_f32},
    {"c_double_complex", 70, NUMBERS, 16, &ct_f64},
    {"cxx_dblcplex", 56, NUMBERS, 16, &ct_f64},
    {"dblcplex", 22, NUMBERS, 16, &ct_f64},
    {"int", 39, INTEGERS, 4, NULL},
    {"integer", 7, INTEGERS, 4, NULL},
    {"logical", 6, INTEGERS, 4, NULL},
    {"integer8", 11, INTEGERS, 8, NULL},
    {"unsigned", 0, INTEGERS, 4, NULL},
    {"int32_t", 0, INTEGERS, 4, NULL},
    {"uint32_t", 0, INTEGERS, 4, NULL},
    {"long", 0, INTEGERS, 8, NULL},
    {"unsigned_long", 0, INTEGERS, 8, NULL},
    {"long_long_int", 0, INTEGERS, 8, NULL},
    {"unsigned_long_long", 0, INTEGERS, 8, NULL},
    {"int64_t", 0, INTEGERS, 8, NULL},
    {"uint64_t", 0, INTEGERS, 8, NULL},
    {"short", 0, INTEGERS, 2, NULL},
    {"c_bool", 0, INTEGERS, 1, NULL},
    {"byte", 1, BYTES, 1, NULL},
    {"char", 0, BYTES, 1, NULL},
    {"character", 5, BYTES, 1, NULL},
    {"packed", 2, BYTES, 1, NULL},
    {"unsigned_char", 0, BYTES, 1, NULL},
    {"long_double", 47, BYTES, 16, NULL},
    {"double_int", 49, BYTES, 16, NULL},
};

// runtime/parallel/calls.h says how a handle of Fortran is marked.
static bool is_handle_of(const ct_value *handle, const datatype *type) {
  static const char prefix[] = "ompi_mpi_";
  if (type->fortran && ct_is_int(handle, (2 * type->fortran) + 1)) return true;
  if (ct_is(handle, CT_OP_PTRTOINT)) handle = ct_operand(handle->op, 0);
  const char *name = ct_is(handle, CT_OP_ADDRESS) ? handle->op->symbol->name : "";
  return ct_has_prefix(name, prefix) && !strcmp(name + strlen(prefix), type->name);
}

static const datatype *datatype_of(const ct_op *buffer) {
  static const datatype unknown = {0};
  for (size_t i = 0; i < CT_COUNT(datatypes); i++)
    if (is_handle_of(ct_operand(buffer, 2), &datatypes[i])) return &datatypes[i];
  return &unknown;
}

static int64_t ways_of(const ct_op *buffer) {
  int64_t ways = READS | WRITES | ALL_RANKS;
  ct_int_value(ct_operand(buffer, 3), &ways);
  return ways;
}

static int64_t length_of(const ct_op *buffer) {
  int64_t count, size = datatype_of(buffer)->size;
  bool is_known =
      size && !(ways_of(buffer) & ALL_RANKS) && ct_int_value(ct_operand(buffer, 1), &count);
  return is_known && count > 0 ? count * size : CT_FAR;
}

static ct_value *ask(ct_builder *b, const char *name, const ct_type *type, ct_value *argument) {
  ct_value *result = ct_call_runtime(b, name, type, argument != NULL, &argument);
  ct_lookup(b->block->func->module, name)->summary = CT_OBSERVES;
  return result;
}

// `marker` is null for a wire without derivatives.
static ct_value *new_wire(ct_builder *b, const datatype *type, ct_value *unknown,
                          const char *marker) {
  ct_value *wire = ct_reserve(b, CT_OP_ALLOCA, unknown, 0);
  if (marker) ask(b, marker, NULL, wire);
  const ct_type *element = type->content == INTEGERS
                               ? ct_int_type(b->block->func->module, 8 * (unsigned)type->size)
                               : type->number;
  if (!element) return wire;
  ct_value *one = type->number ? ct_constf(b, element, 1) : ct_consti(b, element, 1);
  ct_store(b, one, ct_element(b, wire, unknown, element->size), 0);
  return wire;
}

static bool is_no_memory(const ct_value *address) {
  return ct_is(address, CT_OP_NULL) || ct_is_sentinel(address) ||
         (ct_is(address, CT_OP_ADDRESS) &&
          !strcmp(address->op->symbol->name, "mpi_fortran_in_place_"));
}

// In a branch, a write fills no scratch buffer and tells no extent: the message may be short.
static void add_phantom(ct_op *buffer) {
  const datatype *type = datatype_of(buffer);
  ct_value *address = ct_operand(buffer, 0);
  if (is_no_memory(address)) return;
  ct_builder ahead = ct_builder_before(buffer);
  ct_builder b = ct_when(&ahead, ask(&ahead, CT_PHANTOM, &ct_i1, NULL));
  ct_value *unknown = ask(&b, "cotan_mpi_unknown", &ct_i64, NULL);
  ct_value *bytes = length_of(buffer) < CT_FAR ? ct_index(&b, length_of(buffer)) : unknown;
  if (ways_of(buffer) & READS) {
    ct_value *wire = new_wire(&b, type, unknown, CT_OUTGOING);
    ct_build(&b, CT_OP_MEMCPY, CT_VALUES(wire, address, bytes));
  }
  if (ways_of(buffer) & WRITES) {
    ct_value *wire = new_wire(&b, type, unknown, type->content <= NUMBERS ? CT_INCOMING : NULL);
    ct_build(&b, CT_OP_MEMCPY, CT_VALUES(address, wire, bytes));
  }
}

static ct_status expose(ct_ad *ad, ct_op *op) {
  if (ct_calls(op, CT_BUFFER)) add_phantom(op);
  ad->has_messages |= ct_calls(op, CT_EVENT);
  if (ct_calls(op, CT_EVENT) && ad->is_nested)
    return ct_error(ad->module->diag, op->loc,
                    "cannot differentiate the derivative of this MPI call again; take higher "
                    "derivatives on each rank, and communicate outside them");
  return CT_OK;
}

ct_status ct_expose_messages(ct_ad *ad) {
  ct_status status = CT_OK;
  CT_EACH(f, ad->memory.funcs) {
    CT_EACH_LIVE(op, ad->memory.funcs.items[f]->body) {
      if (expose(ad, op) != CT_OK) status = CT_FAILED;
    }
  }
  return status;
}

static bool holds_floats(const ct_ad *ad, const ct_op *buffer) {
  const ct_value *address = ct_operand(buffer, 0);
  return (ct_facts(ad, address) & CT_ACTIVE) &&
         ct_may_be_float(ct_contents(&ad->memory, address, length_of(buffer)));
}

// Integers may be followed by numbers that a message of unknown length does not reach.
static bool starts_with_float(const ct_ad *ad, const ct_op *buffer) {
  const ct_value *address = ct_operand(buffer, 0);
  return (ct_facts(ad, address) & CT_ACTIVE) &&
         (ct_contents(&ad->memory, address, 1) & CT_HOLDS_FLOAT);
}

static bool hides_derivatives(const ct_ad *ad, const ct_op *buffer) {
  content declared = datatype_of(buffer)->content;
  return declared == BYTES ? holds_floats(ad, buffer)
                           : declared == INTEGERS && starts_with_float(ad, buffer);
}

ct_status ct_erase_phantoms(const ct_ad *ad) {
  ct_status status = CT_OK;
  for (size_t f = 0; ad->has_messages && f < ad->memory.funcs.len; f++) {
    CT_EACH_LIVE(op, ad->memory.funcs.items[f]->body) {
      if (ct_calls(op, CT_BUFFER) && hides_derivatives(ad, op))
        status =
            ct_error(ad->module->diag, op->loc,
                     "cannot differentiate this MPI call: its buffer carries derivatives, and "
                     "its datatype hides them; describe its numbers as MPI_DOUBLE or MPI_FLOAT");
      if (!ct_is_phantom(op->prev)) continue;
      ct_erase(ct_operand(op->prev, 0)->op);
      ct_erase(op->prev);
    }
  }
  return status;
}

static void tell_shadows(ct_ad *ad, ct_builder *b, const ct_op *buffer) {
  ct_value *address = ct_operand(buffer, 0);
  if (!(ct_facts(ad, address) & CT_ACTIVE) || datatype_of(buffer)->content > NUMBERS) return;
  bool needs_twin = ct_doubts_of(&ad->memory, address) & CT_MAY_BE_SHARED;
  ct_value *facts = ct_index(b, IS_ACTIVE | (holds_floats(ad, buffer) ? HOLDS_FLOATS : 0) |
                                    (needs_twin ? NEEDS_TWIN : 0) |
                                    (starts_with_float(ad, buffer) ? STARTS_WITH_FLOAT : 0));
  CT_EACH_LANE(ad) {
    ct_value *twin = ct_shadow(ad, b, address), *lane = ct_index(b, ad->lane);
    ct_value *table = ct_facts(ad, address) & CT_TRACKED ? ct_table(ad, b) : ct_zero(b, &ct_ptr);
    ct_call_runtime(b, "cotan_mpi_shadow", NULL,
                    CT_VALUES(ct_operand(buffer, 3), lane, twin, table, facts));
  }
}

// The start of the messages that the run time may have about this event.
static void tell_place(const ct_ad *ad, ct_op *event) {
  ct_builder b = ct_builder_before(event);
  ct_loc place = event->loc ? *event->loc : (ct_loc){0};
  place.caller = NULL;
  const char *text = ct_located(ad->module->arena, event->loc ? &place : NULL, "error", "");
  ct_symbol *constant = ct_add_symbol(ad->module, "cotan.place");
  constant->is_variable = constant->is_constant = true;
  constant->data = text;
  constant->size = strlen(text) + 1;
  ct_call_runtime(&b, "cotan_mpi_place", NULL, CT_VALUES(ct_address(&b, constant)));
}

void ct_shadow_message(ct_ad *ad, ct_builder *b, ct_op *call) {
  if (ct_calls(call, CT_BUFFER)) tell_shadows(ad, b, call);
  if (ct_calls(call, CT_EVENT)) tell_place(ad, call);
}

void ct_reverse_message(const ct_ad *ad, ct_builder *b, const ct_op *event) {
  ct_call_runtime(b, "cotan_mpi_back", NULL, CT_VALUES(ct_recalled(ad, b, ct_result(event))));
}

ct_value *ct_begin_messages(const ct_ad *ad, ct_builder *b) {
  if (!ad->has_messages) return NULL;
  ct_value *is_reverse = ct_index(b, ad->is_reverse), *width = ct_index(b, ad->width);
  ct_value *has_replays = ct_index(b, ad->replays.len > 0);
  return ct_call_runtime(b, "cotan_mpi_begin", &ct_ptr, CT_VALUES(is_reverse, width, has_replays));
}

void ct_turn_messages(const ct_ad *ad, ct_builder *b, ct_value *session) {
  if (!session) return;
  ct_value *leaves = ct_index(b, ad->memory.request->mode == CT_REVERSE_BEGIN);
  ct_call_runtime(b, "cotan_mpi_turn", NULL, CT_VALUES(session, leaves));
}

void ct_end_messages(const ct_ad *ad, ct_builder *b, ct_value *session) {
  if (!session) return;
  if (ad->is_reverse)
    session = ct_add_result(ct_build(b, CT_OP_RECALL, CT_VALUES(session)), &ct_ptr);
  ct_call_runtime(b, "cotan_mpi_end", NULL, CT_VALUES(session));
}
