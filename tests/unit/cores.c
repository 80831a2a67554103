// cores.c: the quota of processor time that control groups give.
#include <stdlib.h>
#include <sys/stat.h>

#include "../../runtime/library/threads.h"
#include "unit.h"

static int quota_with(const char *const *files) {
  ct_arena *arena = ct_arena_create();
  char *root = mkdtemp(ct_format(arena, "/tmp/cotan-cores-XXXXXX"));
  assert_non_null(root);
  size_t count = 0;
  for (; files[count]; count += 2) {
    const char *path = ct_format(arena, "%s/%s", root, files[count]);
    FILE *out = files[count + 1] ? fopen(path, "w") : NULL;
    assert_true(out ? fputs(files[count + 1], out) >= 0 && !fclose(out) : !mkdir(path, S_IRWXU));
  }
  int quota = cotan_quota(ct_format(arena, "%s/groups", root), root);
  for (; count; count -= 2) (void)remove(ct_format(arena, "%s/%s", root, files[count - 2]));
  (void)remove(root);
  ct_arena_destroy(arena);
  return quota;
}

#define QUOTA(...) quota_with((const char *[]){__VA_ARGS__, NULL})

TEST(the_lowest_quota_on_the_path_counts) {
  assert_int_equal(QUOTA("groups", "0::/a/b\n", "a", NULL, "a/b", NULL, "a/b/cpu.max",
                         "max 100000\n", "a/cpu.max", "250000 100000\n", "cpu.max", "8 1\n"),
                   3);
  assert_int_equal(QUOTA("groups", "0::/not/mounted\n", "cpu.max", "200000 100000\n"), 2);
  assert_int_equal(
      QUOTA("groups", "5:memory:/\n4:cpu,cpuacct:/\n", "cpu,cpuacct", NULL,
            "cpu,cpuacct/cpu.cfs_quota_us", "50000\n", "cpu,cpuacct/cpu.cfs_period_us", "100000\n"),
      1);
}

TEST(anything_else_is_no_limit) {
  assert_int_equal(QUOTA("groups", "0::/\n", "cpu.max", "max 100000\n"), 0);
  assert_int_equal(QUOTA("groups", "1:cpu:/\n", "cpu", NULL, "cpu/cpu.cfs_quota_us", "-1\n"), 0);
  assert_int_equal(QUOTA("groups", "nonsense\n0::\n", "cpu.max", "5 0"), 0);
  assert_int_equal(QUOTA("other", ""), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_lowest_quota_on_the_path_counts),
      cmocka_unit_test(anything_else_is_no_limit),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
