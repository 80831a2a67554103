// torch.h: the importer of what `torch.export.save` writes. Nothing is ever unpickled.
#ifndef CT_FRONT_TORCH_TORCH_H
#define CT_FRONT_TORCH_TORCH_H

#include "ir/entry.h"

// Adds the function of the archive in `bytes`, which messages call `name`, to `module`. Its arena
// then holds the weights. After a failure the module is fit only to be destroyed.
ct_status ct_import_torch(ct_module *module, const char *name, const void *bytes, size_t size,
                          ct_entry *entry);

#endif
