// team.h: what the derivatives of OpenMP's parallel regions call. A region is a loop over the
// members of a team, and runs here with a thread for each.
#ifndef COTAN_TEAM_H
#define COTAN_TEAM_H

#include "runtime.h"

// The bytes that one member accesses through one pointer: a stream.
typedef struct {
  intptr_t low, high;
} cotan_range;

// What a stream does, as in src/cpu/collisions.c. Sums in capitals may meet atomic additions whose
// addresses are not known.
enum { COTAN_TOUCHES = 't', COTAN_ADDS_ATOMICALLY = 'a', COTAN_FLOATS = 'f', COTAN_DOUBLES = 'd' };
// The text of the streams has a letter for each. A colon may follow, and then a digit for each
// pair: 1 if they share no byte although their ranges may meet.
enum { COTAN_PAIRS = ':', COTAN_INTERLEAVE = '1' };

// A member adds to the addresses of each stream, moved by its shift.
typedef void cotan_work(void *frame, size_t member, const intptr_t *shifts);
typedef void cotan_survey(void *frame, size_t member, cotan_range *ranges);

// team.c. The size is zero for a region that `synchronizes` inside a team of the user's.
int cotan_team_size(int wanted, int synchronizes);
bool cotan_team_surrounds(void);
void cotan_team_run(cotan_work *work, cotan_survey *survey, const char *streams, void *frame,
                    size_t count, size_t descends);
void cotan_team_await(int enters);
void cotan_team_pass(void);
void cotan_team_add_f32(float *to, float more);
void cotan_team_add_f64(double *to, double more);

// sums.c. The tables are by member, and then by stream.
typedef struct {
  const char *streams;
  size_t members, width;
  cotan_range *ranges, *hulls;  // the second by stream alone
  intptr_t *shifts;
  size_t bytes;  // of all private sums
} cotan_sums;

// False if the members must run one after the other.
bool cotan_plan_sums(cotan_sums *s);
void cotan_clear_sums(const cotan_sums *s, size_t member);
// Adds one part in `parts` of a stream's private sums to the memory that they stand for.
void cotan_add_sums(const cotan_sums *s, size_t stream, size_t part, size_t parts);

#endif
