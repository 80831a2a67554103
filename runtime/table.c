// table.c: the shadows of tracked memory, by address.
//
// For each byte the table may hold a shadow (a twin, or in forward mode also a tangent) and an
// adjoint. Where the address has a twin of its own, tangents and adjoints stay there. A shadow is
// kept with the byte that it was for, so one that foreign code has outdated reads as constant. An
// adjoint is tagged with its type when it is added to, which is all that the reverse of a copy
// needs. An outer request differentiates this file, and a zero may have derivatives, so such a
// program's tables move zeros like any other adjoint.
#include <string.h>

#include "runtime.h"

enum { PAGE = 512, FIRST_BUCKETS = 64, LARGEST_FLOAT = 16 };
enum { NO_SEEDS, UNTYPED_SEEDS, DOUBLE_SEEDS };  // what the caller may have put in a shadow

typedef struct page {
  struct page *next;
  uintptr_t number;
  char *shadow, *adjoint;
  unsigned char *original, *is_known, *tag;  // a tag is the size of the float that starts there
} page;

struct cotan_table {
  page **buckets;
  page *latest;
  size_t bucket_count, page_count;
  bool is_forward, keeps_zeros;
};

static void *zeroed(size_t bytes) { return memset(cotan_tape_alloc(bytes, 0), 0, bytes); }

cotan_table *cotan_table_create(size_t is_forward) {
  cotan_table *table = zeroed(sizeof *table);
  table->buckets = (page **)zeroed(FIRST_BUCKETS * sizeof(page *));
  table->bucket_count = FIRST_BUCKETS;
  table->is_forward = is_forward;
  return table;
}

void cotan_table_keep_zeros(cotan_table *table) { table->keeps_zeros = true; }

static void enlarge(cotan_table *table) {
  size_t count = 4 * table->bucket_count;
  page **buckets = (page **)zeroed(count * sizeof(page *));
  for (size_t i = 0; i < table->bucket_count; i++) {
    for (page *p = table->buckets[i], *next; p; p = next) {
      next = p->next;
      p->next = buckets[p->number & (count - 1)];
      buckets[p->number & (count - 1)] = p;
    }
  }
  table->buckets = buckets;
  table->bucket_count = count;
}

__attribute__((noinline)) static page *find_page(cotan_table *table, uintptr_t number) {
  page **bucket = &table->buckets[number & (table->bucket_count - 1)], *p = *bucket;
  while (p && p->number != number) p = p->next;
  if (p) return p;
  p = zeroed(sizeof *p);
  *p =
      (page){*bucket, number, zeroed(PAGE), zeroed(PAGE), zeroed(PAGE), zeroed(PAGE), zeroed(PAGE)};
  *bucket = p;
  if (++table->page_count > table->bucket_count) enlarge(table);
  return p;
}

// As many of the bytes at an address as lie in its page.
typedef struct {
  page *page;
  size_t at, bytes;
} run;

static run locate(cotan_table *table, const char *address, size_t bytes) {
  uintptr_t number = (uintptr_t)address / PAGE;
  size_t at = (uintptr_t)address % PAGE;
  if (!table->latest || table->latest->number != number) table->latest = find_page(table, number);
  return (run){table->latest, at, bytes < PAGE - at ? bytes : PAGE - at};
}

// Fills `shadow`, and `original` with the bytes that it is for. Those it does not know stay.
static void fetch(cotan_table *table, const char *at, const char *twin, char *shadow,
                  unsigned char *original, size_t bytes) {
  if (twin != at) memcpy(shadow, twin, bytes);
  else memset(shadow, 0, bytes);
  if (twin != at && table->is_forward) return;
  for (size_t done = 0; done < bytes;) {
    run r = locate(table, at + done, bytes - done);
    size_t same = 1;
    while (same < r.bytes && r.page->is_known[r.at + same] == r.page->is_known[r.at]) same++;
    if (r.page->is_known[r.at]) {
      memcpy(shadow + done, r.page->shadow + r.at, same);
      memcpy(original + done, r.page->original + r.at, same);
    }
    done += same;
  }
}

static void keep(cotan_table *table, const char *at, char *twin, const char *shadow,
                 const void *original, size_t bytes) {
  if (twin != at && table->is_forward) {
    memcpy(twin, shadow, bytes);
    return;
  }
  for (size_t done = 0; done < bytes;) {
    run r = locate(table, at + done, bytes - done);
    memcpy(r.page->shadow + r.at, shadow + done, r.bytes);
    memcpy(r.page->original + r.at, (const char *)original + done, r.bytes);
    memset(r.page->is_known + r.at, 1, r.bytes);
    done += r.bytes;
  }
}

void cotan_table_read(cotan_table *table, const char *at, char *twin, char *shadow, size_t bytes) {
  unsigned char original[PAGE];
  if (bytes > PAGE) cotan_fail("error: an integer of more than 4096 bits cannot carry derivatives");
  memcpy(original, at, bytes);
  fetch(table, at, twin, shadow, original, bytes);
  if (memcmp(original, at, bytes) != 0) memset(shadow, 0, bytes);
}

void cotan_table_write(cotan_table *table, const char *at, char *twin, char *shadow, size_t bytes) {
  keep(table, at, twin, shadow, at, bytes);
}

// After the copy itself. A null source is constant.
void cotan_table_copy(cotan_table *table, const char *to, char *to_twin, const char *from,
                      char *from_twin, size_t bytes, size_t unused) {
  (void)unused;
  char shadow[PAGE];
  unsigned char original[PAGE];
  for (size_t done = 0; done < bytes; done += PAGE) {
    size_t length = bytes - done < PAGE ? bytes - done : PAGE;
    size_t at = (uintptr_t)to > (uintptr_t)from ? bytes - done - length : done;
    memcpy(original, to + at, length);
    if (from) fetch(table, from + at, from_twin + at, shadow, original, length);
    else memset(shadow, 0, length);
    keep(table, to + at, to_twin + at, shadow, original, length);
  }
}

void cotan_table_take(cotan_table *table, const char *at, char *twin, char *adjoint, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    run r = locate(table, at + done, bytes - done);
    char *home = twin != at ? twin + done : r.page->adjoint + r.at;
    memcpy(adjoint + done, home, r.bytes);
    memset(home, 0, r.bytes);
    memset(r.page->tag + r.at, 0, r.bytes);
    done += r.bytes;
  }
}

static void put(cotan_table *table, const char *at, char *twin, const void *adjoint, size_t bytes,
                size_t tag) {
  for (size_t done = 0; done < bytes;) {
    run r = locate(table, at + done, bytes - done);
    memcpy(twin != at ? twin + done : r.page->adjoint + r.at, (const char *)adjoint + done,
           r.bytes);
    if (!done) r.page->tag[r.at] = (unsigned char)tag;
    done += r.bytes;
  }
}

static size_t tag_at(cotan_table *table, const char *address) {
  run r = locate(table, address, 1);
  return r.page->tag[r.at];
}

// Zeros leave tags too, so a tag no longer proves that its bytes hold a float of that size.
static void require_one_size(cotan_table *table, const char *at, size_t bytes) {
  size_t tag = tag_at(table, at), half = sizeof(float);
  if ((tag && tag != bytes) ||
      (bytes == half ? tag_at(table, at - half) > half : tag_at(table, at + half) != 0))
    cotan_fail(
        "error: cannot nest derivatives of memory that is read as floats of two sizes at once; "
        "give the members of that union places of their own");
}

#define ADD_AS(type)                                            \
  do {                                                          \
    type sum = 0, more = 0;                                     \
    memcpy(&more, adjoint, bytes);                              \
    if (table->keeps_zeros) require_one_size(table, at, bytes); \
    else if (more == 0) return;                                 \
    cotan_table_take(table, at, twin, (char *)&sum, bytes);     \
    sum += more;                                                \
    put(table, at, twin, &sum, bytes, bytes);                   \
  } while (0)

void cotan_table_add(cotan_table *table, const char *at, char *twin, char *adjoint, size_t bytes) {
  if (bytes == sizeof(float)) ADD_AS(float);
  else if (bytes == sizeof(double)) ADD_AS(double);
  else if (bytes == (__LDBL_MANT_DIG__ == 64 ? 10 : sizeof(long double))) ADD_AS(long double);
  else cotan_table_add_untyped(table, at, twin, adjoint, bytes);
}

// Raw bits that meet an adjoint of a known type are of that type.
void cotan_table_add_untyped(cotan_table *table, const char *at, char *twin, char *adjoint,
                             size_t bytes) {
  for (size_t done = 0, length; done < bytes; done += length) {
    size_t tag = tag_at(table, at + done), half = sizeof(float);
    length = bytes - done < 8 ? bytes - done : 8;
    if (length == 8 && (tag == half || tag_at(table, at + done + half))) length = half;
    uint64_t sum = 0, more = 0;
    memcpy(&more, adjoint + done, length);
    if (!more && (!table->keeps_zeros || tag > length)) continue;
    if (length >= half && tag == length) {
      cotan_table_add(table, at + done, twin + done, (char *)&more, length);
      continue;
    }
    cotan_table_take(table, at + done, twin + done, (char *)&sum, length);
    sum = cotan_untyped_sum(sum, more);
    put(table, at + done, twin + done, &sum, length, 0);
  }
}

typedef struct {
  char adjoint[LARGEST_FLOAT];
  size_t at, bytes;
  bool is_typed;
} parcel;

// Takes the adjoint that starts at `p->at`, and says how long it is. False if there is none.
static bool take_parcel(cotan_table *table, const char *to, char *twin, size_t left, size_t seeds,
                        parcel *p) {
  size_t tag = tag_at(table, to);
  p->is_typed = tag && tag <= left;
  p->bytes = p->is_typed ? tag : 1;
  while (!p->is_typed && p->bytes < left && ((uintptr_t)to + p->bytes) % 8 &&
         !tag_at(table, to + p->bytes))
    p->bytes++;
  cotan_table_take(table, to, twin, p->adjoint, p->bytes);
  if (p->is_typed) return true;
  uint64_t word = 0;
  memcpy(&word, p->adjoint, p->bytes);
  if (!word) return table->keeps_zeros;
  if (seeds == NO_SEEDS) return true;
  p->is_typed = seeds == DOUBLE_SEEDS && p->bytes == sizeof(double);
  bool is_seed = p->is_typed ? (word << 1 >> 53) != 0 && cotan_untyped_seed(word)
                             : cotan_untyped_seed(word) != 0;
  if (!is_seed) put(table, to, twin, &word, p->bytes, 0);
  return is_seed;
}

static void give_parcel(cotan_table *table, const char *from, char *twin, parcel *p) {
  if (p->is_typed) cotan_table_add(table, from + p->at, twin + p->at, p->adjoint, p->bytes);
  else cotan_table_add_untyped(table, from + p->at, twin + p->at, p->adjoint, p->bytes);
}

// The reverse of a copy. If the ranges overlap, all adjoints are taken before any is given.
void cotan_table_copy_back(cotan_table *table, const char *to, char *to_twin, const char *from,
                           char *from_twin, size_t bytes, size_t seeds) {
  bool overlaps = from && (uintptr_t)to - (uintptr_t)from + bytes < 2 * bytes;
  parcel one, *held = overlaps ? cotan_tape_alloc(((bytes / 2) + 2) * sizeof(parcel), 0) : NULL;
  size_t count = 0;
  for (one.at = 0; one.at < bytes; one.at += one.bytes) {
    if (!take_parcel(table, to + one.at, to_twin + one.at, bytes - one.at, seeds, &one) || !from)
      continue;
    if (held) held[count++] = one;
    else give_parcel(table, from, from_twin, &one);
  }
  for (size_t i = 0; i < count; i++) give_parcel(table, from, from_twin, &held[i]);
}
