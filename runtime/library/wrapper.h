// wrapper.h: the wrapper of a built library, which is the same for all and is driven by tables.
// A library has these files in one unit with its tables, so that none of these names leaves it.
// `cotan run` has them too. They need libc alone.
#ifndef COTAN_LIBRARY_WRAPPER_H
#define COTAN_LIBRARY_WRAPPER_H

#include <stdio.h>
#include <time.h>

#include "../../include/cotan/library.h"
#include "../code.h"

#ifndef COTAN_PRIVATE
#define COTAN_PRIVATE
#endif

#define COTAN_TRY(call)                  \
  do {                                   \
    cotan_status tried = (call);         \
    if (tried != COTAN_OK) return tried; \
  } while (0)

enum { COTAN_MAX_RANK = 32, COTAN_BOOL_CODE = 6, COTAN_TEXT = 256 };

typedef struct cotan_device cotan_device;

typedef struct {
  cotan_library library;  // its first function is "value"
  const cotan_code *code;
  const char *features;        // of the processor, as in "+avx,+fma"
  const void *const *weights;  // their elements, or null if they are in a file
  bool *is_set_up;
  const cotan_device *device;  // null for a CPU
} cotan_tables;

typedef struct {
  char *bytes;
  size_t capacity;
} cotan_buffer;

// What the instance keeps for one entry of the table of addresses.
typedef struct {
  const cotan_port *port;
  cotan_buffer kept, staging;
  cotan_buffer seen;  // what a weight was when it was prepared, if the user can write it
  char *place;        // where the caller has it, or wants it
  bool is_kept, is_staged;
  bool is_mirrored, is_lent;  // of a weight: the GPU has its value; the caller has its address
  DLTensor tensor;
  int64_t shape[COTAN_MAX_RANK];
} cotan_slot;

// Where a symbol got its value: an axis of an input, or with -1 the input itself.
typedef struct {
  const cotan_port *port;
  int axis;
} cotan_origin;

typedef struct cotan_tape {
  struct cotan_tape *older, *next_free;
  const void *owner;  // the instance, while the tape is in use
  cotan_buffer memory;
  int64_t *sizes;
  void **table;  // laid out as that of "grad"
  void **made;   // the results, and the new state
  void *workspace;
  int64_t frame;  // of the body that paused, or 0
  uint64_t weights_version;
} cotan_tape;

typedef struct {
  char *range;
  bool is_fresh, is_writable, watches;
} cotan_prepared;

typedef struct {
  const cotan_tables *tables;
  bool checks;
  void *workspace;
  cotan_host host;
  cotan_prepared prepared;
  void *mapping;  // of the file of weights
  size_t mapped_bytes;
  uint64_t weights_version;  // rises when one is replaced that is not state
  cotan_tape *tapes, *free_tapes, *tape_at_hand;

  const cotan_function *function;  // of the call at hand, or of the last one
  const cotan_function *measured;  // the function that the slots stay ready for, or null
  size_t measured_end;
  bool has_results, lends;
  size_t first_input, first_output, first_state, end;
  int64_t *symbols;
  cotan_origin *origins;
  cotan_slot *slots;
  void **table;
  size_t *bytes;
  size_t *by_address, sorted_count;
} cotan_instance;

// What a library for a GPU does differently.
struct cotan_device {
  cotan_status (*open)(cotan_instance *m);
  void (*close)(cotan_instance *m);
  cotan_status (*run)(cotan_instance *m, const void *body);
  cotan_status (*move)(cotan_instance *m, void *to, const void *from, size_t bytes);
  cotan_status (*locate)(cotan_instance *m, DLTensor *tensor);  // sets its device
  cotan_status (*set_stream)(cotan_instance *m, void *stream);
};
#ifndef COTAN_ONE_UNIT
extern const cotan_device cotan_gpu_device;
#endif

// ---- ports.c ----

COTAN_PRIVATE const char *cotan_error(void);
COTAN_PRIVATE cotan_status cotan_refuse(cotan_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
COTAN_PRIVATE const char *cotan_type_text(DLDataType dtype, char text[COTAN_TEXT]);
COTAN_PRIVATE const char *cotan_size_text(const cotan_library *library, cotan_size size,
                                          char text[COTAN_TEXT]);
COTAN_PRIVATE const char *cotan_port_text(const cotan_library *library, const cotan_port *port,
                                          char text[COTAN_TEXT]);
COTAN_PRIVATE bool cotan_is_named(const cotan_port *port, const char *name);
COTAN_PRIVATE bool cotan_is_revealed(const cotan_library *library, const cotan_port *port);
// Negative if it overflows.
COTAN_PRIVATE int64_t cotan_size_value(const int64_t *symbols, cotan_size size);
// Sets the slot's tensor and length from the symbols.
COTAN_PRIVATE cotan_status cotan_measure(cotan_instance *m, size_t slot);
COTAN_PRIVATE cotan_status cotan_reserve(cotan_buffer *buffer, size_t bytes);  // loses the contents

// As memmove, for a caller's memory, which may be on the GPU.
COTAN_PRIVATE cotan_status cotan_move(cotan_instance *m, void *to, const void *from, size_t bytes);

// ---- checks.c ----

COTAN_PRIVATE bool cotan_wants_checks(void);
COTAN_PRIVATE cotan_status cotan_check_form(const cotan_instance *m, const cotan_port *port,
                                            const DLTensor *tensor);
COTAN_PRIVATE cotan_status cotan_check_address(const cotan_instance *m, size_t slot,
                                               const void *address);
// The sizes, the strides and the address of a tensor for a slot that has been measured.
COTAN_PRIVATE cotan_status cotan_check_layout(const cotan_instance *m, size_t slot,
                                              const DLTensor *tensor);

// ---- symbols.c ----

COTAN_PRIVATE void cotan_forget_symbols(cotan_instance *m);
COTAN_PRIVATE void cotan_bind_value(cotan_instance *m, const cotan_port *port, const void *value);
COTAN_PRIVATE cotan_status cotan_bind_shape(cotan_instance *m, const cotan_port *port,
                                            const DLTensor *tensor);
COTAN_PRIVATE const char *cotan_origin_text(const cotan_instance *m, int64_t symbol,
                                            char text[COTAN_TEXT]);
// Computes the other symbols from those of the inputs. Gives the one that has no value, or -1.
COTAN_PRIVATE int64_t cotan_compute_symbols(const cotan_library *library, int64_t *symbols);
COTAN_PRIVATE cotan_status cotan_settle_symbols(cotan_instance *m);

// ---- call.c ----

COTAN_PRIVATE cotan_status cotan_call(cotan_instance *m, const char *function,
                                      const DLTensor *const *inputs, size_t input_count,
                                      const DLTensor *const *outputs, size_t output_count);
// For the typed functions. `sizes` has the symbols that only shapes give, and `addresses` the
// inputs and then the outputs. A null output stays in the instance, if `may_keep` has a '1' for it,
// or is null itself.
COTAN_PRIVATE cotan_status cotan_call_plain(cotan_instance *m, size_t function,
                                            const int64_t *sizes, const void *const *addresses,
                                            const char *may_keep);
// The same in two steps: all that comes before the run, and the rest.
COTAN_PRIVATE cotan_status cotan_begin_plain(cotan_instance *m, size_t function,
                                             const int64_t *sizes, const void *const *addresses,
                                             const char *may_keep);
// The first step for "value" with DLPack, where all outputs stay in the instance.
COTAN_PRIVATE cotan_status cotan_begin_value(cotan_instance *m, const DLTensor *const *inputs,
                                             size_t input_count);
COTAN_PRIVATE cotan_status cotan_finish_plain(cotan_instance *m);
COTAN_PRIVATE const DLTensor *cotan_output(cotan_instance *m, const char *name);

// ---- team.c ----

COTAN_PRIVATE cotan_status cotan_set_threads(cotan_instance *m, int count);  // 0 for the default
COTAN_PRIVATE void cotan_close_team(cotan_instance *m);
COTAN_PRIVATE cotan_status cotan_run_hosted(cotan_instance *m, const void *body);  // on its table

// ---- prepared.c ----

// After new weights from the file at that path, which was last changed at that time.
COTAN_PRIVATE void cotan_find_prepared(cotan_instance *m, const char *weights,
                                       struct timespec changed);
COTAN_PRIVATE void cotan_note_new_weight(cotan_instance *m, size_t slot);
// From now on each call looks whether this weight was changed in place.
COTAN_PRIVATE cotan_status cotan_watch_weight(cotan_instance *m, size_t slot);
COTAN_PRIVATE cotan_status cotan_refresh_prepared(cotan_instance *m);  // before any body runs
COTAN_PRIVATE void cotan_close_prepared(cotan_instance *m);
// `weights` is the path of the finished file that has the instance's weights.
COTAN_PRIVATE bool cotan_write_prepared(const cotan_instance *m, FILE *out, const char *weights);

// ---- sweeps.c ----

// These take the addresses of "value", and those of "grad" that follow its inputs.
COTAN_PRIVATE cotan_status cotan_forward(cotan_instance *m, const int64_t *sizes,
                                         const void *const *addresses, const char *may_keep,
                                         cotan_tape **out);
COTAN_PRIVATE cotan_status cotan_backward(cotan_instance *m, cotan_tape *tape,
                                          const void *const *addresses, const char *may_keep);
// Takes a shadow or null for each input and output of "value". Those of the outputs are the seeds,
// and become zero. Those of the inputs gain the gradients.
COTAN_PRIVATE cotan_status cotan_adjoint(cotan_instance *m, cotan_tape *tape, void *const *shadows);
COTAN_PRIVATE void cotan_discard(cotan_instance *m, cotan_tape *tape);
// For bindings: the forward call with DLPack, and the backward call with the seeds alone. All
// outputs stay in the instance.
COTAN_PRIVATE cotan_status cotan_record(cotan_instance *m, const DLTensor *const *inputs,
                                        size_t input_count, cotan_tape **out);
COTAN_PRIVATE cotan_status cotan_rewind(cotan_instance *m, cotan_tape *tape, void *const *seeds);
COTAN_PRIVATE cotan_status cotan_run_sweep(cotan_instance *m);  // of the tape at hand

// ---- instance.c, weights.c, safetensors.c, processor.c ----

COTAN_PRIVATE cotan_status cotan_create(const cotan_tables *tables, cotan_instance **out,
                                        const char *weights);
COTAN_PRIVATE void cotan_destroy(cotan_instance *m);
COTAN_PRIVATE cotan_status cotan_set_stream(cotan_instance *m, void *stream);

COTAN_PRIVATE cotan_status cotan_open_weights(cotan_instance *m, const char *path);
// Gives the weight in `slot` memory of the instance's own, which then never moves.
COTAN_PRIVATE cotan_status cotan_own_weight(cotan_instance *m, size_t slot);
COTAN_PRIVATE const DLTensor *cotan_weight(cotan_instance *m, const char *name);
COTAN_PRIVATE cotan_status cotan_set_weight(cotan_instance *m, const char *name,
                                            const DLTensor *value);
COTAN_PRIVATE cotan_status cotan_load_weights(cotan_instance *m, const char *path);
COTAN_PRIVATE cotan_status cotan_save_weights(cotan_instance *m, const char *path);

// Sets `found` to where each weight is in a file's bytes.
COTAN_PRIVATE cotan_status cotan_read_safetensors(const cotan_library *library, const char *path,
                                                  const char *bytes, size_t length,
                                                  const void **found);
COTAN_PRIVATE bool cotan_write_safetensors(const cotan_library *library, const void *const *weights,
                                           FILE *out);
COTAN_PRIVATE size_t cotan_weight_bytes(const cotan_port *weight);

COTAN_PRIVATE cotan_status cotan_check_processor(const cotan_tables *tables);

#endif
