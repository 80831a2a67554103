// common.h: the code that every wrapper has, as one unit. cotan's own build compiles it at the
// default level, which saves most libraries the time.
// NOLINTBEGIN(bugprone-suspicious-include)
#include "call.c"
#include "checks.c"
#include "cores.c"
#include "instance.c"
#include "pool.c"
#include "ports.c"
#include "prepared.c"
#include "processor.c"
#include "safetensors.c"
#include "sweeps.c"
#include "symbols.c"
#include "team.c"
#include "weights.c"
// NOLINTEND(bugprone-suspicious-include)
