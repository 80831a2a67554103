// hash.c: the growth policy of libstdc++'s unordered containers.
// The policy lives inside the container, next to pointers to active data. The library works on a
// copy of it, which shows the memory analysis that nothing else is touched.
#include <stdbool.h>
#include <stddef.h>

#include "model.h"

typedef struct {
  float max_load_factor;
  size_t next_resize;
} rehash_policy;

typedef struct {
  bool needed;
  size_t buckets;
} rehash_verdict;

#define NEXT_BUCKET_COUNT _ZNKSt8__detail20_Prime_rehash_policy11_M_next_bktEm
#define NEED_REHASH _ZNKSt8__detail20_Prime_rehash_policy14_M_need_rehashEmmm

size_t REAL(NEXT_BUCKET_COUNT)(rehash_policy *policy, size_t at_least);
rehash_verdict REAL(NEED_REHASH)(rehash_policy *policy, size_t buckets, size_t elements,
                                 size_t inserted);

size_t MODEL(NEXT_BUCKET_COUNT)(rehash_policy *policy, size_t at_least) {
  rehash_policy copy = {FROZEN(policy->max_load_factor), policy->next_resize};
  size_t buckets = REAL(NEXT_BUCKET_COUNT)(&copy, at_least);
  policy->next_resize = copy.next_resize;
  return buckets;
}

rehash_verdict MODEL(NEED_REHASH)(rehash_policy *policy, size_t buckets, size_t elements,
                                  size_t inserted) {
  rehash_policy copy = {FROZEN(policy->max_load_factor), policy->next_resize};
  rehash_verdict verdict = REAL(NEED_REHASH)(&copy, buckets, elements, inserted);
  policy->next_resize = copy.next_resize;
  return verdict;
}
