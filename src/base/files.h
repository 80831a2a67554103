// files.h: reading whole files.
#ifndef CT_BASE_FILES_H
#define CT_BASE_FILES_H

#include "base/arena.h"

bool ct_is_file(const char *path);  // a regular one

// The whole file with a zero after it, or null. `length` may be null.
char *ct_file_contents(ct_arena *arena, const char *path, size_t *length);
char *ct_read_all(ct_arena *arena, int fd, size_t *length);  // the same, up to its end

#endif
