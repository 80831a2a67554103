// files.c: the functions of files.h.
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_SIZE = 1 << 16 };

bool ct_is_file(const char *path) {
  struct stat info;
  return stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

char *ct_read_all(ct_arena *arena, int fd, size_t *length) {
  CT_VEC(char) text = {0};
  for (ssize_t count = 1; count; text.len += (size_t)count) {
    CT_RESERVE(arena, &text, text.len + READ_SIZE + 1);
    count = TEMP_FAILURE_RETRY(read(fd, text.items + text.len, READ_SIZE));
    if (count < 0) return NULL;
  }
  if (length) *length = text.len;
  return text.items;
}

char *ct_file_contents(ct_arena *arena, const char *path, size_t *length) {
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return NULL;
  char *text = ct_read_all(arena, fd, length);
  close(fd);
  return text;
}
