// build_shell.c: files and processes. The work happens in a child process and a scratch folder, so
// no failure, signal or crash leaves anything half written. Only then do the files take their
// places, each by a rename, with signals held back until all have.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/journal.h"
#include "driver/build.h"

static ct_status cannot(ct_diag *diag, const char *verb, const char *path) {
  return ct_error(diag, NULL, "cannot %s '%s': %s", verb, path, strerror(errno));
}

// Names come from models, and must not steer a terminal.
void ct_print_messages(ct_diag *diag) {
  ct_record_messages(diag);
  if (diag->messages.len) ct_clear_progress();
  CT_EACH(i, diag->messages) {
    char *text = ct_format(diag->arena, "%s", diag->messages.items[i].text);
    for (char *c = text; *c; c++)
      if (((unsigned char)*c < ' ' && *c != '\n' && *c != '\t') || *c == 0x7f) *c = '?';
    (void)fprintf(stderr, "%s\n", text);
  }
  diag->messages.len = 0;
}

const char *ct_scratch_path(const ct_job *job, const char *name) {
  return ct_format(job->arena, "%s/%s", job->scratch_folder, name);
}

FILE *ct_create_file(const ct_job *job, const char *name) {
  FILE *file = fopen(ct_scratch_path(job, name), "wbe");
  if (!file) (void)cannot(job->diag, "write", ct_scratch_path(job, name));
  return file;
}

ct_status ct_close_file(const ct_job *job, FILE *file, const char *name) {
  bool failed = ferror(file);
  return fclose(file) || failed ? cannot(job->diag, "write", ct_scratch_path(job, name)) : CT_OK;
}

// What cannot be mapped, such as a pipe, is read.
ct_status ct_map_file(ct_diag *diag, const char *path, const void **bytes, size_t *length) {
  struct stat info;
  int fd = ct_is_file(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  *length = fd >= 0 && !fstat(fd, &info) ? (size_t)info.st_size : 0;
  *bytes = *length ? mmap(NULL, *length, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
  if (fd >= 0) close(fd);
  if (*bytes == MAP_FAILED) *bytes = ct_file_contents(diag->arena, path, length);
  return *bytes ? CT_OK : cannot(diag, "read", path);
}

pid_t ct_start_tool(const ct_job *job, ct_words command, const char *folder) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (folder) posix_spawn_file_actions_addchdir_np(&actions, folder);
  CT_PUSH(job->arena, &command, NULL);
  pid_t tool = 0;
  errno = posix_spawn(&tool, command.items[0], &actions, NULL, (char **)command.items, environ);
  if (errno) tool = (cannot(job->diag, "run", command.items[0]), -1);
  posix_spawn_file_actions_destroy(&actions);
  return tool;
}

pid_t ct_start_helper(const ct_job *job, ct_status (*work)(const ct_job *, const void *),
                      const void *argument) {
  pid_t helper = fork();
  if (helper < 0) (void)cannot(job->diag, "start", "a process");
  if (helper) return helper;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  job->diag->messages.len = 0;  // those are the parent's to print
  ct_status status = work(job, argument);
  ct_print_messages(job->diag);
  _exit(status != CT_OK);
}

ct_status ct_finish_tool(const ct_job *job, pid_t tool, const char *failure) {
  int status = 0;
  if (tool < 0) return CT_FAILED;
  if (TEMP_FAILURE_RETRY(waitpid(tool, &status, 0)) == tool && !status) return CT_OK;
  return ct_error(job->diag, NULL, "%s", failure);
}

// ---- Putting the files in place ----

static ct_status make_folders(const ct_job *job, const char *path) {
  char *part = ct_format(job->arena, "%s/", path);
  for (char *slash = part; (slash = strchr(slash + 1, '/')); *slash = '/') {
    *slash = 0;
    if (mkdir(part, ACCESSPERMS) && errno != EEXIST) return cannot(job->diag, "create", part);
  }
  return CT_OK;
}

static bool copy_file(const char *from, const char *to) {
  struct stat info;
  int in = open(from, O_RDONLY | O_CLOEXEC);
  int out = in < 0 || fstat(in, &info) ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL, info.st_mode);
  ssize_t count = out < 0 ? -1 : 1;
  while (count > 0) count = sendfile(out, in, NULL, 1 << 30);
  int cause = errno;
  if (!count) futimens(out, (struct timespec[]){info.st_atim, info.st_mtim});  // see prepared.c
  if (in >= 0) close(in);
  errno = cause;
  return out >= 0 && !close(out) && !count;
}

static int is_output(const struct dirent *entry) { return !ct_is_one_of(entry->d_name, ". .."); }

static ct_status make_draft(const ct_job *job, const char *name, const char *draft,
                            const char *path) {
  const char *from = ct_scratch_path(job, ct_format(job->arena, "out/%s", name));
  struct stat old;
  errno = EISDIR;
  if (!lstat(path, &old) && S_ISDIR(old.st_mode)) return cannot(job->diag, "write", path);
  if (!rename(from, draft) || (errno == EXDEV && copy_file(from, draft))) return CT_OK;
  return cannot(job->diag, "write", path);
}

static ct_status publish(const ct_job *job, const char *folder) {
  CT_TRY(make_folders(job, folder));
  struct dirent **entries = NULL;
  int count = scandir(ct_scratch_path(job, "out"), &entries, is_output, alphasort);
  ct_status status = count < 0 ? cannot(job->diag, "read", job->scratch_folder) : CT_OK;
  ct_words drafts = {0}, paths = {0};
  for (int i = 0; i < count; free(entries[i++])) {
    CT_PUSH(job->arena, &drafts,
            ct_format(job->arena, "%s/.cotan-%ld-%d", folder, (long)getpid(), i));
    CT_PUSH(job->arena, &paths, ct_format(job->arena, "%s/%s", folder, entries[i]->d_name));
    if (status == CT_OK)
      status = make_draft(job, entries[i]->d_name, drafts.items[i], paths.items[i]);
  }
  free((void *)entries);
  CT_EACH(i, drafts) {
    if (status == CT_OK && rename(drafts.items[i], paths.items[i]))
      status = cannot(job->diag, "write", paths.items[i]);
    if (status != CT_OK) (void)remove(drafts.items[i]);
  }
  return status;
}

// ---- The two processes ----

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
  (void)info, (void)kind, (void)walk, (void)remove(path);
  return 0;
}

static ct_status make_scratch_folder(ct_job *job) {
  const char *base = getenv("TMPDIR");
  char *path = ct_format(job->arena, "%s/cotan-XXXXXX", base && *base == '/' ? base : "/tmp");
  if (!mkdtemp(path)) return cannot(job->diag, "create", path);
  job->scratch_folder = path;
  return make_folders(job, ct_scratch_path(job, "out"));
}

_Noreturn static void be_child(ct_job *job, int (*work)(ct_job *), const sigset_t *mask) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  sigprocmask(SIG_SETMASK, mask, NULL);
  int status = work(job);
  if (fflush(stdout) && status == CT_DONE)
    status = (cannot(job->diag, "write", "<stdout>"), CT_BAD_INPUT);
  ct_print_messages(job->diag);
  ct_close_job(job);
  ct_arena_destroy(job->arena);
  exit(status);
}

// Gives the child's status. `*interruption` is a signal that came for us meanwhile, or stays 0.
static int wait_for(pid_t child, const sigset_t *signals, int *interruption) {
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    int number = sigwaitinfo(signals, NULL);
    struct sigaction action;
    if (number <= 0 || number == SIGCHLD) continue;
    if (!sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN) continue;
    *interruption = number;
    kill(child, SIGKILL);
  }
  return status;
}

static const char *cause_of_signal(int number, bool runs) {
  if (number == SIGKILL) return "memory may have run out";
  if (runs && (number == SIGSEGV || number == SIGFPE))
    return "if --interpret finds no bad index or division in the input, its locals are too large "
           "for the stack, or this is a bug in cotan";
  return "this is a bug in cotan, or in the code that it ran";
}

static int explain_crash(const ct_job *job, int number) {
  bool runs = job->options.verb & (CT_RUN | CT_CHECK);
  bool runs_source = runs && ct_is_source_code(job->options.files.items[0]);
  if (number == SIGPIPE) return 128 + number;
  ct_report(job->diag, true, NULL, "stopped by signal %d (%s); %s", number, strsignal(number),
            runs_source ? "see that the code stays within the extents of --arg"
                        : cause_of_signal(number, runs));
  return runs_source ? CT_BAD_INPUT : 128 + number;
}

int ct_supervise(ct_job *job, int (*work)(ct_job *), const char *destination) {
  static const int held[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT};
  sigset_t signals, before;
  sigemptyset(&signals);
  for (size_t i = 0; i < CT_COUNT(held); i++) sigaddset(&signals, held[i]);
  (void)signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &signals, &before);
  if (make_scratch_folder(job) != CT_OK) return CT_BAD_INPUT;
  pid_t child = fork();
  if (!child) be_child(job, work, &before);
  int interruption = 0, status = CT_BAD_INPUT;
  if (child < 0) (void)cannot(job->diag, "start", "a process");
  int end = child < 0 ? 0 : wait_for(child, &signals, &interruption);
  if (destination || interruption) ct_clear_progress();
  if (child > 0 && !interruption)
    status = WIFSIGNALED(end) ? explain_crash(job, WTERMSIG(end)) : WEXITSTATUS(end);
  if (status == CT_DONE && destination && publish(job, destination) != CT_OK) status = CT_BAD_INPUT;
  nftw(job->scratch_folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
  if (interruption) (void)raise(interruption);
  sigprocmask(SIG_SETMASK, &before, NULL);
  return status;
}
