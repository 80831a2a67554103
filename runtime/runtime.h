// runtime.h: what generated derivatives call. It is linked into users' programs as bitcode, and
// needs libc alone. A request that is differentiated again differentiates this code too.
#ifndef COTAN_RUNTIME_H
#define COTAN_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Prints the message and ends the program, or inside cotan_attempt makes that return the message.
_Noreturn void cotan_fail(const char *message);
const char *cotan_attempt(void (*work)(void *), void *argument);

// workspace.c
const char *cotan_workspace_run(void **workspace, const void *body, void **table,
                                const size_t *bytes);
void cotan_workspace_close(void *workspace);

// host.c
struct cotan_host;
void cotan_host_use(struct cotan_host *chosen);
void *cotan_host_prepared(void);
void cotan_host_share(void (*task)(const void *, int64_t), const void *captured, int64_t count,
                      size_t scratch);
void cotan_host_errand(size_t errand, void *at, void *other, size_t n);

// tape.c
void *cotan_tape_alloc(size_t bytes, size_t align);
size_t cotan_tape_used(void);
void cotan_tape_prefetch(const char *frame);
void *cotan_tape_mark(void);
void cotan_tape_release(void *mark);
typedef void cotan_deallocator(void *memory, size_t second, size_t third);
void cotan_tape_defer(cotan_deallocator *deallocate, void *memory, size_t second, size_t third);
void *cotan_tape_begin(void);
void *cotan_tape_detach(void *outer, void *frame);
void *cotan_tape_attach(void *handle);
void *cotan_tape_frame(void *handle);
void cotan_tape_dispose(void *outer);
void *cotan_tape_fork(size_t count);
void cotan_tape_switch(void *branches, size_t member);  // to the member's tape, or back from it
void cotan_tape_join(size_t count);
void *cotan_tape_spare(size_t bytes);  // until the next call; null if there is no memory
struct cotan_bin **cotan_tape_bins(void);

// recycle.c
void *cotan_recycled_malloc(size_t bytes);
void cotan_recycled_free(void *memory);
void cotan_empty_bins(struct cotan_bin *bins);

// steps.c
typedef struct cotan_steps cotan_steps;
cotan_steps *cotan_steps_create(size_t total, size_t first_count, size_t extents, size_t pace,
                                size_t is_overwritten, size_t budget);
void cotan_steps_watch(cotan_steps *s, void *address, size_t bytes, size_t kind);
size_t cotan_steps_forward(cotan_steps *s);
size_t cotan_steps_went(cotan_steps *s, size_t done, size_t wants_more, void *tape);
size_t cotan_steps_back(cotan_steps *s);
size_t cotan_steps_first(const cotan_steps *s);
size_t cotan_steps_count(const cotan_steps *s);
void *cotan_steps_tape(const cotan_steps *s);
void cotan_steps_recorded(cotan_steps *s, void *tape);

// redo.c
void cotan_redo_note(void **log, void *address, size_t bytes);
void cotan_redo(void **log);

// lost.c. Zero bytes stand for a whole block of malloc's. The form holds the size of the floats.
enum { COTAN_FLOAT_SIZE = 15, COTAN_MAY_BE_PADDED = 16 };
void cotan_check_freed_shadow(void *shadow, size_t bytes, size_t form);

// untyped.c
uint64_t cotan_untyped_seed(uint64_t word);
uint64_t cotan_untyped_sum(uint64_t a, uint64_t b);

// table.c. Each address comes with its twin.
typedef struct cotan_table cotan_table;
cotan_table *cotan_table_create(size_t is_forward);
void cotan_table_keep_zeros(cotan_table *table);
void cotan_table_read(cotan_table *table, const char *at, char *twin, char *shadow, size_t bytes);
void cotan_table_write(cotan_table *table, const char *at, char *twin, char *shadow, size_t bytes);
void cotan_table_copy(cotan_table *table, const char *to, char *to_twin, const char *from,
                      char *from_twin, size_t bytes, size_t unused);
void cotan_table_take(cotan_table *table, const char *at, char *twin, char *adjoint, size_t bytes);
void cotan_table_add(cotan_table *table, const char *at, char *twin, char *adjoint, size_t bytes);
void cotan_table_add_untyped(cotan_table *table, const char *at, char *twin, char *adjoint,
                             size_t bytes);
void cotan_table_copy_back(cotan_table *table, const char *to, char *to_twin, const char *from,
                           char *from_twin, size_t bytes, size_t seeds);

#endif
