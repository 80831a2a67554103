// folder.c: the temporary files of one call.
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "private.h"

cotan_status ct_folder_create(const cotan_listener *listener, ct_folder *folder) {
  const char *base = getenv("TMPDIR");
  (void)snprintf(folder->path, sizeof folder->path, "%s/cotan-XXXXXX",
                 base && *base == '/' ? base : "/tmp");
  return mkdtemp(folder->path) ? COTAN_OK : ct_cannot(listener, "create", folder->path);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
  (void)info, (void)kind, (void)walk, (void)remove(path);
  return 0;
}

void ct_folder_destroy(const ct_folder *folder) {
  nftw(folder->path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

char *ct_path_in(const ct_folder *folder, const char *before, const char *name) {
  char *path = NULL;
  return asprintf(&path, "%s/%s%s", folder->path, before, name) < 0 ? NULL : path;
}

char *ct_read_in(const ct_folder *folder, const char *name) {
  char *path = ct_path_in(folder, "", name);
  FILE *file = path ? fopen(path, "rbe") : NULL;
  free(path);
  if (!file) return NULL;
  struct stat info;
  char *text = fstat(fileno(file), &info) ? NULL : calloc((size_t)info.st_size + 1, 1);
  if (text) text[fread(text, 1, (size_t)info.st_size, file)] = 0;
  (void)fclose(file);
  return text;
}
