// teams.h: running the loops of parallel regions on threads.
#ifndef CT_CPU_TEAMS_H
#define CT_CPU_TEAMS_H

#include "ir/builder.h"
#include "ir/parallel.h"

ct_status ct_run_teams(ct_func *func);

// The accesses of a team's work function that go through one pointer in one way.
typedef struct {
  ct_value *base;
  char kind;  // as in runtime/parallel/team.h
  unsigned group;
  bool is_personal;  // the addresses follow the member's number
  ct_op_vec accesses;
} ct_team_stream;
typedef CT_VEC(ct_team_stream) ct_team_streams;

// What a member may write, by group. `all` stands for writes of no known group.
typedef struct {
  ct_map floats, others;
  bool all;
} ct_team_writes;

// collisions.c. Makes the additions of a work function safe, and gives the text of its streams
// and the function that surveys them, which is null if there are none.
bool ct_can_add_atomically(ct_arena *arena, const ct_block *block);  // with its callees
const char *ct_separate_additions(ct_func *work, ct_func **survey);
ct_value *ct_accessed_address(const ct_op *op, bool is_written);  // also of an atomic addition

// fields.c. The first gives, as keys, the values that follow the member's number. The second is
// true if the streams share no byte, in any member, provided that the bases have bounds.
ct_map ct_personal_values(ct_arena *arena, const ct_func *work);
bool ct_streams_interleave(const ct_team_stream *a, const ct_team_stream *b,
                           const ct_map *personal);

// bounds.c. Gives `survey` a body that widens range `i` of its last argument by the addresses of
// stream `i`. The streams that it cannot bound come back as keys, each one more than its index.
ct_map ct_bound_addresses(const ct_func *work, const ct_team_writes *writes,
                          ct_team_streams streams, ct_func *survey);

#endif
