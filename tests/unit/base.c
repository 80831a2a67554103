// base.c: the arena, its vectors and the hash table.
#include <string.h>

#include "unit.h"

TEST(allocations_are_zeroed_aligned_and_apart) {
  ct_arena *arena = ct_arena_create();
  generator g = seeded(1);
  for (int round = 0; round < 2; round++, ct_arena_reset(arena)) {
    unsigned char *blocks[200];
    size_t sizes[CT_COUNT(blocks)];
    for (size_t i = 0; i < CT_COUNT(blocks); i++) {
      sizes[i] = below(&g, one_in(&g, 10) ? 100000 : 300);
      blocks[i] = ct_alloc(arena, sizes[i], 1);
      assert_int_equal((uintptr_t)blocks[i] % 16, 0);
      for (size_t k = 0; k < sizes[i]; k++) assert_int_equal(blocks[i][k], 0);
      memset(blocks[i], (int)i + 1, sizes[i]);
    }
    for (size_t i = 0; i < CT_COUNT(blocks); i++)
      for (size_t k = 0; k < sizes[i]; k++) assert_int_equal(blocks[i][k], i + 1);
  }
  ct_arena_destroy(arena);
}

TEST(vectors_keep_their_items_as_they_grow) {
  ct_arena *arena = ct_arena_create();
  CT_VEC(size_t) list = {0}, table = {0};
  CT_PUSH(arena, &list, 0);
  while (list.len < 10000) CT_PUSH(arena, &list, list.items[list.len - 1] + 3);
  CT_EACH(i, list) assert_int_equal(list.items[i], 3 * i);
  CT_AT(arena, &table, 2) = 7;
  assert_int_equal(CT_AT(arena, &table, 5000), 0);
  assert_int_equal(CT_AT(arena, &table, 2), 7);
  ct_arena_destroy(arena);
}

TEST(formatted_text_has_any_length) {
  ct_arena *arena = ct_arena_create();
  assert_string_equal(ct_format(arena, "%s-%d", "a", 42), "a-42");
  assert_int_equal(strlen(ct_format(arena, "%*s", 100000, "")), 100000);
  assert_string_equal(ct_copy_text(arena, "abc", 2), "ab");
  ct_arena_destroy(arena);
}

TEST(the_map_agrees_with_an_array) {
  ct_arena *arena = ct_arena_create();
  generator g = seeded(2);
  ct_map map = {0};
  char targets[64];
  void *expected[3000] = {0};
  for (int step = 0; step < 20000; step++) {
    size_t i = below(&g, CT_COUNT(expected));
    uintptr_t key = (i + 1) << 12;  // as aligned as addresses are
    assert_ptr_equal(ct_map_get(&map, key), expected[i]);
    if (one_in(&g, 2)) ct_map_put(arena, &map, key, expected[i] = &PICK(&g, targets));
  }
  ct_arena_destroy(arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(allocations_are_zeroed_aligned_and_apart),
      cmocka_unit_test(vectors_keep_their_items_as_they_grow),
      cmocka_unit_test(formatted_text_has_any_length),
      cmocka_unit_test(the_map_agrees_with_an_array),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
