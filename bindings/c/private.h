// private.h: what the files of libcotan share. It is part of its host's process, so it needs libc
// alone, and has no arenas: those end the process when memory runs out.
#ifndef CT_BINDINGS_PRIVATE_H
#define CT_BINDINGS_PRIVATE_H

#include <limits.h>

#pragma GCC visibility push(default)
#include <cotan/compiler.h>
#pragma GCC visibility pop

// ---- messages.c ----

// Sends an error, and gives `status`.
cotan_status ct_refuse_call(const cotan_listener *listener, cotan_status status, const char *format,
                            ...) __attribute__((format(printf, 3, 4)));
// The same for a call of the system that has set errno.
cotan_status ct_cannot(const cotan_listener *listener, const char *verb, const char *path);

// Sends what a compiler printed, and changes the text. Returns whether there was an error in it.
bool ct_deliver(const cotan_listener *listener, char *printed);

// ---- folder.c ----

// A private folder for the time of one call.
typedef struct {
  char path[PATH_MAX];
} ct_folder;

cotan_status ct_folder_create(const cotan_listener *listener, ct_folder *folder);
void ct_folder_destroy(const ct_folder *folder);

// These give memory to free, or null with errno.
char *ct_path_in(const ct_folder *folder, const char *before, const char *name);
char *ct_read_in(const ct_folder *folder, const char *name);

#endif
