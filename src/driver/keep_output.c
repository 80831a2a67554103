// keep_output.c: an open descriptor keeps the earlier output's bytes alive, so that no backup file
// is left behind when the build is interrupted. The file returns with its old time, so `make` still
// finds it out of date.
#include "driver/keep_output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void restore(int earlier, const char *path) {
  struct stat info;
  if (fstat(earlier, &info)) return;
  int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, info.st_mode & ACCESSPERMS);
  if (fd < 0) return;
  ssize_t sent = 1;
  while (sent > 0) sent = sendfile(fd, earlier, NULL, (size_t)info.st_size);
  if (sent < 0 || futimens(fd, (struct timespec[]){info.st_atim, info.st_mtim})) unlink(path);
  close(fd);
}

static int run(ct_arena *arena, ct_words command) {
  enum { SIGNALLED = 128 };  // as a shell reports it
  pid_t child = fork();
  if (child < 0) return ct_exec(arena, command);
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    _exit(ct_exec(arena, command));
  }
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) return 1;
  return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status);
}

int ct_run_keeping_output(ct_arena *arena, ct_words command, const char *output) {
  int earlier = ct_is_file(output) ? open(output, O_RDONLY | O_CLOEXEC) : -1;
  if (earlier < 0) return ct_exec(arena, command);
  int status = run(arena, command);
  if (status) restore(earlier, output);
  close(earlier);
  return status;
}
