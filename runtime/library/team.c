// team.c: the iterations of a loop, shared among the caller and the workers that it has hired.
//
// Each thread has a seat with a contiguous share, which it takes from the front, so that loops over
// the same data find it in the same cache. Then it steals from the ends of the others' shares.
#include <stdlib.h>
#include <string.h>

#include "threads.h"

enum { MOST_PIECES = 1 << 12, TAPE_SLACK = 1 << 12 };

// What decides how floating-point numbers round, and what becomes of the tiny ones.
typedef struct {
  uint64_t vector;
  uint16_t x87;
} float_mode;

// All that a thread needs to begin is in the first two lines of its seat.
typedef struct seat {
  _Alignas(COTAN_APART) atomic_uint share;  // pieces: the first, and above it the end
  int position, seated;
  float_mode mode;
  cotan_loop loop;
  const cotan_code *code;
  void *workspace;
  const char *failure;  // of the earliest of its iterations that failed
  int64_t at, failed_at;
  _Alignas(COTAN_APART) cotan_worker *worker;
  size_t reserved;
} seat;

typedef struct cotan_team {
  int size, hired, most_workers;
  const cotan_code *code;
  seat seats[];
} team;

#ifdef __x86_64__
static float_mode get_mode(void) {
  float_mode mode = {__builtin_ia32_stmxcsr(), 0};
  __asm__ volatile("fnstcw %0" : "=m"(mode.x87));
  return mode;
}

static void set_mode(float_mode mode) {
  __builtin_ia32_ldmxcsr((unsigned)mode.vector);
  __asm__ volatile("fldcw %0" : : "m"(mode.x87));
}
#else
static float_mode get_mode(void) { return (float_mode){__builtin_arm_rsr64("fpcr"), 0}; }
static void set_mode(float_mode mode) { __builtin_arm_wsr64("fpcr", mode.vector); }
#endif

// A piece is one iteration, unless there are very many.
static int64_t piece_length(const cotan_loop *loop) {
  return ((loop->count - 1) / MOST_PIECES) + 1;
}

// Gives -1 if there is none left.
static int64_t take_piece(seat *from, bool is_own) {
  unsigned share = atomic_load_explicit(&from->share, memory_order_relaxed);
  while ((share & 0xffff) < share >> 16) {
    if (atomic_compare_exchange_weak(&from->share, &share, is_own ? share + 1 : share - 0x10000))
      return is_own ? share & 0xffff : (share >> 16) - 1;
  }
  return -1;
}

static void run_pieces(void **argument) {
  seat *s = (seat *)argument, *first = s - s->position;
  int64_t length = piece_length(&s->loop);
  for (int k = 0; k < s->seated; k++) {
    seat *from = first + ((s->position + k) % s->seated);
    for (int64_t piece; (piece = take_piece(from, from == s)) >= 0;) {
      s->at = piece * length;
      int64_t end = s->loop.count - s->at > length ? s->at + length : s->loop.count;
      for (; s->at < end; s->at++) s->loop.task(s->loop.captured, s->at);
    }
  }
}

// The rest runs after a failure too, so that the one reported is that of a run in order.
static void take_part(seat *s) {
  s->at = -1;
  for (const char *message;
       (message = s->code->run(&s->workspace, (const void *)run_pieces, (void **)s, NULL));
       s->at = -1) {
    if (!s->failure || s->at < s->failed_at) s->failure = message, s->failed_at = s->at;
    if (s->at < 0) return;
  }
}

static void help(void *own_seat) {
  seat *s = own_seat;
  float_mode own = get_mode();
  if (own.vector != s->mode.vector || own.x87 != s->mode.x87) set_mode(s->mode);
  take_part(s);
}

// Which iterations a thread gets is chance, so its tape is made ready for any. Then only the first
// call allocates.
static const char *make_ready(team *t, seat *s, const cotan_loop *loop) {
  size_t bytes = loop->scratch + TAPE_SLACK;
  if (bytes <= s->reserved) return NULL;
  const char *message =
      t->code->run(&s->workspace, (const void *)loop->reserve, (void **)&bytes, NULL);
  s->reserved = message ? 0 : bytes;
  return message;
}

static void deal(team *t, const cotan_loop *loop, int seated) {
  unsigned pieces = (unsigned)((loop->count - 1) / piece_length(loop)) + 1, end = 0;
  float_mode mode = get_mode();
  for (int i = 0; i < seated; i++) {
    seat *s = &t->seats[i];
    unsigned first = end;
    end = ((pieces * (unsigned)(i + 1)) + (unsigned)seated - 1) / (unsigned)seated;
    atomic_store_explicit(&s->share, first | end << 16, memory_order_relaxed);
    s->position = i, s->seated = seated, s->mode = mode;
    s->loop = *loop, s->code = t->code, s->failure = NULL;
  }
}

static const char *first_failure(team *t, int seated) {
  const seat *first = NULL;
  for (seat *s = t->seats; s < t->seats + seated; s++) {
    if (s->failure) s->reserved = 0;
    if (s->failure && (!first || s->failed_at < first->failed_at)) first = s;
  }
  return first ? first->failure : NULL;
}

static const char *share_loop(cotan_host *host, const cotan_loop *loop) {
  team *t = host->team;
  int wanted = loop->count < t->size ? (int)loop->count : t->size;
  while (1 + t->hired < wanted && (t->seats[1 + t->hired].worker = cotan_hire(t->most_workers)))
    t->hired++;
  for (int i = 0; i < wanted; i++) {
    const char *message = make_ready(t, &t->seats[i], loop);
    if (message) return message;
  }
  int seated = 1 + t->hired < wanted ? 1 + t->hired : wanted;
  deal(t, loop, seated);
  for (int i = 1; i < seated; i++) cotan_offer(t->seats[i].worker, help, &t->seats[i]);
  take_part(t->seats);
  for (int i = 1; i < seated; i++) cotan_withdraw(t->seats[i].worker);
  return first_failure(t, seated);
}

void cotan_close_team(cotan_instance *m) {
  team *t = m->host.team;
  for (int i = 0; t && i < t->size; i++)
    if (t->seats[i].workspace) t->code->close(t->seats[i].workspace);
  free(t);
  m->host.team = NULL;
  m->host.share = NULL;
}

static int default_size(int cores) {
  const char *text = getenv("COTAN_THREADS");
  char *end = NULL;
  long count = text ? strtol(text, &end, 10) : 0;
  if (count < 1 || *end) return cores;
  return count < COTAN_MOST_THREADS ? (int)count : COTAN_MOST_THREADS;
}

cotan_status cotan_set_threads(cotan_instance *m, int count) {
  if (!m || count < 0)
    return cotan_refuse(COTAN_BAD_ARGUMENT, "expected an instance, and 0 or more threads");
  if (!m->tables->code->use_host) return COTAN_OK;
  int cores = cotan_count_cores(), size = count ? count : default_size(cores);
  if (size > COTAN_MOST_THREADS) size = COTAN_MOST_THREADS;
  size_t bytes = sizeof(team) + ((size_t)size * sizeof(seat));
  team *t = aligned_alloc(COTAN_APART, bytes);
  if (!t) return cotan_refuse(COTAN_NO_MEMORY, "there is no memory for %d threads", size);
  cotan_close_team(m);
  m->host.team = memset(t, 0, bytes);
  m->host.share = size > 1 ? share_loop : NULL;
  t->size = size;
  t->most_workers = (size > cores ? size : cores) - 1;
  t->code = m->tables->code;
  return COTAN_OK;
}

cotan_status cotan_run_hosted(cotan_instance *m, const void *body) {
  const cotan_code *code = m->tables->code;
  team *t = m->host.team;
  if (t) code->use_host(&m->host);
  const char *message = code->run(&m->workspace, body, m->table, m->bytes);
  for (; t && t->hired; t->hired--) cotan_dismiss(t->seats[t->hired].worker);
  return message ? cotan_refuse(COTAN_FAILED, "%s", message) : COTAN_OK;
}
