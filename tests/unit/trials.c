// trials.c: which of two measured GPU binaries ships.
#include "gpu/binary.h"
#include "unit.h"

#define MEASURED(waves, ...) \
  (&(ct_gpu_binary){.is_measured = true, .occupancy = (waves), .spills = {__VA_ARGS__}})

static const char *verdict(const ct_gpu_binary *trial, const ct_gpu_binary *best) {
  const char *reason = ct_why_no_better(trial, best);
  return reason ? reason : "accepted";
}

TEST(no_kind_of_spill_may_rise) {
  assert_string_equal(verdict(MEASURED(5, .vector = 40), MEASURED(4, .scalar = 160)),
                      "it spills more vector registers");
  assert_string_equal(verdict(MEASURED(5, .scalar = 4), MEASURED(4, .vector = 160)),
                      "it spills more scalar registers");
  assert_string_equal(
      verdict(MEASURED(8, .vector = 8, .reloaded = 64), MEASURED(8, .vector = 16, .reloaded = 16)),
      "it loads its spills more often");
  assert_string_equal(
      verdict(MEASURED(4, .vector = 8, .scalar = 4), MEASURED(4, .vector = 8, .scalar = 8)),
      "accepted");
}

TEST(occupancy_is_given_up_only_for_all_spills) {
  assert_string_equal(verdict(MEASURED(3, .vector = 4), MEASURED(4, .vector = 400)),
                      "it loses occupancy");
  assert_string_equal(verdict(MEASURED(3, .scalar = 4), MEASURED(4, .vector = 400, .scalar = 4)),
                      "it loses occupancy");
  assert_string_equal(verdict(MEASURED(3, 0), MEASURED(4, .vector = 400)), "accepted");
  assert_string_equal(verdict(MEASURED(0, 0), MEASURED(4, .vector = 400)), "it loses occupancy");
  assert_string_equal(verdict(MEASURED(3, 0), MEASURED(4, 0)), "it loses occupancy");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(no_kind_of_spill_may_rise),
      cmocka_unit_test(occupancy_is_given_up_only_for_all_spills),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
