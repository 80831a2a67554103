// link_inputs.h: the files that a link reads, and which of them defines a symbol.
#ifndef CT_DRIVER_LINK_INPUTS_H
#define CT_DRIVER_LINK_INPUTS_H

#include "driver/process.h"

// The files that the linker's arguments name, directly or with -l. Response files come expanded.
ct_words ct_link_inputs(ct_arena *arena, ct_words arguments);

// A sentence that says which input of the running link defines `name`, and how to rebuild it so
// that cotan can see inside. Null if none does, or only the C or C++ library. It is slow, and meant
// for error messages.
const char *ct_advise_on_symbol(ct_arena *arena, const char *name);

#endif
