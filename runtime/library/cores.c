// cores.c: how many threads can run at once.
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "threads.h"

static bool read_text(const char *folder, const char *name, char *text, size_t size) {
  char path[PATH_MAX + COTAN_TEXT];
  (void)snprintf(path, sizeof path, "%s%s", folder, name);
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);
  if (fd >= 0) close(fd);
  text[length > 0 ? length : 0] = 0;
  return length > 0;
}

// Version 2 has the quota and the period in one file, and version 1 in two.
static int quota_of(const char *folder) {
  char text[COTAN_TEXT], *rest = text;
  bool is_unified = read_text(folder, "/cpu.max", text, sizeof text);
  if (!is_unified) read_text(folder, "/cpu.cfs_quota_us", text, sizeof text);
  long long quota = strtoll(text, &rest, 10);
  if (quota <= 0) return 0;
  if (!is_unified) read_text(folder, "/cpu.cfs_period_us", rest = text, sizeof text);
  long long period = strtoll(rest, NULL, 10);
  return period > 0 && quota / period < INT_MAX ? (int)((quota - 1) / period) + 1 : 0;
}

static int lower_limit(int a, int b) { return a && (!b || a < b) ? a : b; }

// A line is "number:controllers:path". In a container only the end of the path may be mounted, as
// the root, which the walk upwards reaches.
static int quota_in_line(const char *line, const char *root) {
  const char *names = strchr(line, ':'), *path = names ? strchr(++names, ':') : NULL;
  if (!path || (path > names && !strstr(names, "cpu"))) return 0;
  char folder[PATH_MAX];
  int top = snprintf(folder, sizeof folder, "%s/%.*s", root, (int)(path - names), names), least = 0;
  if (top < 0 || (size_t)top >= sizeof folder) return 0;
  (void)snprintf(folder + top, sizeof folder - (size_t)top, "%s", path + 1);
  for (char *end = strchr(folder, 0); end; end = strrchr(folder + top, '/')) {
    *end = 0;
    least = lower_limit(least, quota_of(folder));
  }
  return least;
}

int cotan_quota(const char *groups, const char *root) {
  char text[2 * PATH_MAX], *rest = text;
  int least = 0;
  read_text(groups, "", text, sizeof text);
  for (const char *line; (line = strsep(&rest, "\n"));)
    least = lower_limit(least, quota_in_line(line, root));
  return least;
}

int cotan_count_cores(void) {
  cpu_set_t allowed[8];
  int count =
      sched_getaffinity(0, sizeof allowed, allowed) ? 1 : CPU_COUNT_S(sizeof allowed, allowed);
  if (count > 1) count = lower_limit(count, cotan_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
  return lower_limit(count, COTAN_MOST_THREADS);
}
