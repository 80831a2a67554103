// table.c: what runtime/table.c does for tracked memory, one byte at a time. It knows adjoints of
// f32 and f64, and stops at any other.
#include "interp/machine.h"

enum { LARGEST_ACCESS = 16 };
enum { NO_SEEDS, UNTYPED_SEEDS, DOUBLE_SEEDS };  // what untagged bytes may be

typedef struct {
  ct_datum shadow, original, adjoint;
  bool is_known;
  unsigned tag;  // the size of the float whose adjoint starts here
} cell;

typedef struct {
  ct_map cells;
  bool is_forward;
} table;

typedef struct {
  ct_datum at, twin;
} place;

// One call's work. The first fault ends it, and makes the accesses after it do nothing.
typedef struct {
  const ct_external_call *call;
  table *table;
  ct_status status;
} job;

static ct_datum after(ct_datum pointer, size_t bytes) {
  return (ct_datum){pointer.bits + bytes, pointer.poison};
}
static place moved(place p, size_t bytes) {
  return (place){after(p.at, bytes), after(p.twin, bytes)};
}
static bool has_twin(place p) { return p.at.bits != p.twin.bits; }

static ct_datum get(job *j, const ct_type *type, ct_datum pointer) {
  ct_datum value = {0};
  if (j->status == CT_OK)
    j->status = ct_read_memory(j->call->m, j->call->op, type, pointer, &value);
  return value;
}

static void put(job *j, ct_datum byte, ct_datum pointer) {
  if (j->status == CT_OK)
    j->status = ct_write_memory(j->call->m, j->call->op, &ct_i8, byte, pointer);
}

static cell *cell_of(job *j, place p) {
  ct_arena *arena = j->call->m->arena;
  cell *found = ct_map_get(&j->table->cells, (uintptr_t)p.at.bits);
  if (!found)
    ct_map_put(arena, &j->table->cells, (uintptr_t)p.at.bits, found = CT_NEW(arena, cell));
  return found;
}

// The shadow of a byte, and the byte that it is for, which is `current` for want of a note.
static cell fetch(job *j, place p, ct_datum current) {
  const cell *noted = cell_of(j, p);
  if (noted->is_known) return *noted;
  return (cell){.shadow = has_twin(p) ? get(j, &ct_i8, p.twin) : (ct_datum){0},
                .original = current};
}

static void keep(job *j, place p, ct_datum shadow, ct_datum original) {
  cell *noted = cell_of(j, p);
  if (has_twin(p) && j->table->is_forward) put(j, shadow, p.twin);
  else *noted = (cell){shadow, original, noted->adjoint, true, noted->tag};
}

static void read_shadow(job *j, place p, ct_datum buffer, size_t bytes) {
  bool is_outdated = false;
  for (size_t i = 0; i < bytes && j->status == CT_OK; i++) {
    ct_datum current = get(j, &ct_i8, after(p.at, i));
    cell found = fetch(j, moved(p, i), current);
    is_outdated |= found.original.bits != current.bits;
    put(j, found.shadow, after(buffer, i));
  }
  for (size_t i = 0; is_outdated && i < bytes; i++) put(j, (ct_datum){0}, after(buffer, i));
}

static void write_shadow(job *j, place p, ct_datum buffer, size_t bytes) {
  for (size_t i = 0; i < bytes && j->status == CT_OK; i++) {
    ct_datum shadow = get(j, &ct_i8, after(buffer, i));
    keep(j, moved(p, i), shadow, get(j, &ct_i8, after(p.at, i)));
  }
}

static void copy_shadows(job *j, place to, place from, size_t bytes) {
  for (size_t n = 0; n < bytes && j->status == CT_OK; n++) {
    size_t i = to.at.bits > from.at.bits ? bytes - 1 - n : n;
    cell found = {.original = get(j, &ct_i8, after(to.at, i))};
    if (from.at.bits) found = fetch(j, moved(from, i), found.original);
    keep(j, moved(to, i), found.shadow, found.original);
  }
}

// Puts `fresh` in place of the adjoint, and gives the old one.
static ct_datum swap_adjoint(job *j, place p, size_t bytes, ct_datum fresh, unsigned tag) {
  ct_datum old = {0};
  for (size_t i = 0; i < bytes && i < LARGEST_ACCESS; i++) {
    cell *noted = cell_of(j, moved(p, i));
    ct_datum byte = has_twin(p) ? get(j, &ct_i8, after(p.twin, i)) : noted->adjoint;
    old = (ct_datum){old.bits | byte.bits << (8 * i), old.poison | byte.poison << i};
    noted->adjoint = (ct_datum){(uint8_t)(fresh.bits >> (8 * i)), fresh.poison >> i & 1};
    noted->tag = i ? 0 : tag;
    if (has_twin(p)) put(j, noted->adjoint, after(p.twin, i));
  }
  return old;
}

static void take_adjoint(job *j, place p, ct_datum buffer, size_t bytes) {
  for (size_t i = 0; i < bytes && j->status == CT_OK; i++)
    put(j, swap_adjoint(j, moved(p, i), 1, (ct_datum){0}, 0), after(buffer, i));
}

static void add(job *j, place p, ct_datum more, size_t bytes) {
  if (bytes != ct_f32.size && bytes != ct_f64.size) {
    j->status = ct_trap(j->call->m, j->call->op, "the interpreter tracks only f32 and f64");
    return;
  }
  ct_datum old = swap_adjoint(j, p, bytes, (ct_datum){0}, 0);
  ct_datum sum = ct_add_reals(bytes == ct_f32.size ? &ct_f32 : &ct_f64, old, more);
  swap_adjoint(j, p, bytes, sum, (unsigned)bytes);
}

static void add_adjoint(job *j, place p, ct_datum buffer, size_t bytes) {
  add(j, p, get(j, bytes == ct_f64.size ? &ct_f64 : &ct_f32, buffer), bytes);
}

typedef struct {
  size_t at, bytes;
  ct_datum adjoint;
} parcel;

static void copy_back(job *j, place to, place from, size_t bytes, ct_bits seeds) {
  CT_VEC(parcel) held = {0};
  for (size_t at = 0; at < bytes && j->status == CT_OK;) {
    size_t size = cell_of(j, moved(to, at))->tag;
    bool is_typed = size || seeds == DOUBLE_SEEDS;
    if (!size && seeds != NO_SEEDS && (to.at.bits + at) % ct_f64.size == 0) size = ct_f64.size;
    ct_datum adjoint =
        swap_adjoint(j, moved(to, at), size <= bytes - at ? size : 0, (ct_datum){0}, 0);
    if (adjoint.bits && !is_typed && from.at.bits)
      j->status = ct_trap(j->call->m, j->call->op, "the interpreter tracks only f32 and f64");
    if (adjoint.bits || adjoint.poison)
      CT_PUSH(j->call->m->arena, &held, (parcel){at, size, adjoint});
    at += size ? size : 1;
  }
  for (size_t i = 0; from.at.bits && i < held.len; i++)
    add(j, moved(from, held.items[i].at), held.items[i].adjoint, held.items[i].bytes);
}

// A table's address is that of an empty object on the tape.
ct_status ct_table_create(const ct_external_call *c) {
  ct_op allocation = {.code = CT_OP_TAPE_ALLOC, .loc = c->op->loc};
  CT_TRY(ct_run_memory(c->m, &allocation, &(ct_datum){0}, c->result));
  table *fresh = CT_NEW(c->m->arena, table);
  fresh->is_forward = c->x[0].bits != 0;
  ct_map_put(c->m->arena, &c->m->tables, (uintptr_t)c->result->bits, fresh);
  return CT_OK;
}

static job start(const ct_external_call *c) {
  table *found = ct_map_get(&c->m->tables, (uintptr_t)c->x[0].bits);
  return (job){c, found, found ? CT_OK : ct_trap(c->m, c->op, "this is not a table")};
}

static ct_status access(const ct_external_call *c, void (*run)(job *, place, ct_datum, size_t)) {
  job j = start(c);
  if (j.table) run(&j, (place){c->x[1], c->x[2]}, c->x[3], (size_t)c->x[4].bits);
  return j.status;
}

ct_status ct_table_read(const ct_external_call *c) { return access(c, read_shadow); }
ct_status ct_table_write(const ct_external_call *c) { return access(c, write_shadow); }
ct_status ct_table_take(const ct_external_call *c) { return access(c, take_adjoint); }
ct_status ct_table_add(const ct_external_call *c) { return access(c, add_adjoint); }

ct_status ct_table_copy(const ct_external_call *c) {
  job j = start(c);
  copy_shadows(&j, (place){c->x[1], c->x[2]}, (place){c->x[3], c->x[4]}, (size_t)c->x[5].bits);
  return j.status;
}

ct_status ct_table_copy_back(const ct_external_call *c) {
  job j = start(c);
  copy_back(&j, (place){c->x[1], c->x[2]}, (place){c->x[3], c->x[4]}, (size_t)c->x[5].bits,
            c->x[6].bits);
  return j.status;
}
