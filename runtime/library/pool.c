// pool.c: threads that wait for offers of work, and last until the library is unloaded.
//
// An offer binds nobody: whoever made it may take it back until the worker accepts. So a worker
// that is asleep, or that the system does not run, holds nobody up.
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "threads.h"

// AWAITED is RUNNING, with a caller asleep until the job is done.
enum { IDLE, ASLEEP, OFFERED, RUNNING, AWAITED, RETIRED };

// In nanoseconds. Waking a thread takes tens of microseconds, more than many kernels do.
enum { WORKER_SPIN = 1000000, CALLER_SPIN = 400000, BETWEEN_YIELDS = 25000, PAUSES = 32 };

struct cotan_worker {
  _Alignas(COTAN_APART) atomic_uint state;
  void (*job)(void *);
  void *argument;
  _Alignas(COTAN_APART) atomic_bool is_hired;
  pthread_t thread;
};

static struct {
  cotan_worker workers[COTAN_MOST_THREADS];
  atomic_int count;
  atomic_bool is_busy;  // one thread at a time adds a worker
  bool minds_forks;
} pool;

static void sleep_while(cotan_worker *w, unsigned state) {
  while (atomic_load(&w->state) == state)
    syscall(SYS_futex, &w->state, FUTEX_WAIT_PRIVATE, state, NULL, NULL, 0);
}

static void set_state(cotan_worker *w, unsigned state) {
  unsigned old = atomic_exchange(&w->state, state);
  if (old == ASLEEP || old == AWAITED)
    syscall(SYS_futex, &w->state, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
}

static bool change_state(cotan_worker *w, unsigned from, unsigned to) {
  return atomic_compare_exchange_strong(&w->state, &from, to);
}

static int64_t nanoseconds(void) {
  struct timespec now = {0};
  (void)clock_gettime(CLOCK_MONOTONIC, &now);
  return (now.tv_sec * 1000000000) + now.tv_nsec;
}

static void pause_core(void) {
#ifdef __x86_64__
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("isb");
#endif
}

// Gives whether the state changed in that time.
static bool spin_while(cotan_worker *w, unsigned state, int64_t time) {
  for (int64_t end = 0;;) {
    for (int i = 0; i < PAUSES; i++, pause_core())
      if (atomic_load_explicit(&w->state, memory_order_acquire) != state) return true;
    if (!end) end = nanoseconds() + time;
    else if (nanoseconds() > end) return false;
  }
}

// The yields let a thread have the core that has work to do, which may be the caller.
static void await_offer(cotan_worker *w) {
  for (int64_t end = 0; !spin_while(w, IDLE, BETWEEN_YIELDS); sched_yield()) {
    if (!end) end = nanoseconds() + WORKER_SPIN;
    if (nanoseconds() < end) continue;
    if (change_state(w, IDLE, ASLEEP)) sleep_while(w, ASLEEP);
    return;
  }
}

static void *serve(void *worker) {
  cotan_worker *w = worker;
  prctl(PR_SET_NAME, "cotan");
  (void)*(const volatile char *)cotan_error();  // the first use of thread-local data may allocate
  for (; atomic_load(&w->state) != RETIRED; await_offer(w)) {
    if (!change_state(w, OFFERED, RUNNING)) continue;
    w->job(w->argument);
    set_state(w, IDLE);
  }
  return NULL;
}

void cotan_offer(cotan_worker *worker, void (*job)(void *), void *argument) {
  worker->job = job;
  worker->argument = argument;
  set_state(worker, OFFERED);
}

void cotan_withdraw(cotan_worker *worker) {
  if (atomic_load(&worker->state) == OFFERED && change_state(worker, OFFERED, IDLE)) return;
  if (!spin_while(worker, RUNNING, CALLER_SPIN) && change_state(worker, RUNNING, AWAITED))
    sleep_while(worker, AWAITED);
}

// The child of a fork has none of the threads, and makes its own.
static void forget_workers(void) {
  atomic_store(&pool.count, 0);
  atomic_store(&pool.is_busy, false);
}

// The program's signals are for its own threads.
static bool start_thread(cotan_worker *w) {
  static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF};
  sigset_t blocked, before;
  sigfillset(&blocked);
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&blocked, faults[i]);
  if (!pool.minds_forks) pool.minds_forks = !pthread_atfork(NULL, NULL, forget_workers);
  atomic_store(&w->state, IDLE);
  atomic_store(&w->is_hired, true);
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  bool has_started = pool.minds_forks && !pthread_create(&w->thread, NULL, serve, w);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return has_started;
}

static cotan_worker *add_worker(int most) {
  if (atomic_load(&pool.count) >= most || atomic_exchange(&pool.is_busy, true)) return NULL;
  int count = atomic_load(&pool.count);
  bool is_added = count < most && start_thread(&pool.workers[count]);
  atomic_store(&pool.count, count + is_added);
  atomic_store(&pool.is_busy, false);
  return is_added ? &pool.workers[count] : NULL;
}

static bool try_to_hire(cotan_worker *w) {
  return !atomic_load(&w->is_hired) && !atomic_exchange(&w->is_hired, true);
}

cotan_worker *cotan_hire(int most) {
  for (int i = 0, count = atomic_load(&pool.count); i < count && i < most; i++)
    if (try_to_hire(&pool.workers[i])) return &pool.workers[i];
  return add_worker(most);
}

void cotan_dismiss(cotan_worker *worker) {
  atomic_store_explicit(&worker->is_hired, false, memory_order_release);
}

// No thread may outlive the code that it runs. One that is hired belongs to a call that another
// thread is making while the program exits, and is left to it.
__attribute__((destructor)) static void retire_workers(void) {
  for (int i = atomic_load(&pool.count); i-- > 0;) {
    if (!try_to_hire(&pool.workers[i])) continue;
    set_state(&pool.workers[i], RETIRED);
    pthread_join(pool.workers[i].thread, NULL);
  }
}
