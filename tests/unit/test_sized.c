/* Structs of an older, the same and a newer release. */
#include "runtime/base/sized.h"
#include "tests/unit/unit.h"

typedef struct older {
    size_t size;
    uint64_t first;
} older;

typedef struct current {
    size_t size;
    uint64_t first;
    uint32_t second;
} current;

typedef struct newer {
    current known;
    uint64_t third;
} newer;

void current_init(current *target, size_t size);
TRIVET_DEFINE_INIT(current, .first = 1, .second = 2)

START_TEST(an_initialiser_fills_just_the_size_given) {
    newer room;
    memset(&room, 0xFF, sizeof room);
    current_init(&room.known, sizeof(older));
    ck_assert(room.known.size == sizeof(older) && room.known.first == 1);
    ck_assert_uint_eq(room.known.second, UINT32_MAX);
    current_init(&room.known, sizeof room);
    ck_assert(room.known.size == sizeof room && room.known.second == 2 && room.third == 0);
    current_init(&room.known, 0);
    current_init(NULL, sizeof room);
    ck_assert_uint_eq(room.known.size, sizeof room);
}

START_TEST(what_the_caller_lacks_takes_its_default) {
    current known;
    ASSERT_OK(TRIVET_READ_SIZED(current, &known, NULL, NULL));
    ck_assert(known.first == 1 && known.second == 2);
    const older given = {sizeof given, 0};
    ASSERT_OK(TRIVET_READ_SIZED(current, &known, &given, NULL));
    ck_assert(known.size == sizeof known && known.first == 0 && known.second == 2);
}

START_TEST(a_newer_field_is_refused_only_if_it_is_set) {
    current known;
    newer given = {{sizeof given, 7, 8}, 0};
    ASSERT_OK(TRIVET_READ_SIZED(current, &known, &given, NULL));
    ck_assert(known.size == sizeof known && known.second == 8);
    given.third = UINT64_C(1) << 63;
    ck_assert_int_eq(TRIVET_READ_SIZED(current, &known, &given, NULL), TRIVET_ERROR_UNSUPPORTED);
}

START_TEST(a_struct_that_was_not_initialised_is_refused) {
    const size_t sizes[] = {0, sizeof(size_t), sizeof(current) - 1, (size_t)1 << 40};
    for (size_t i = 0; i < TRIVET_COUNT(sizes); i++) {
        current known;
        trivet_error error;
        const current given = {.size = sizes[i]};
        ck_assert_int_eq(TRIVET_READ_SIZED(current, &known, &given, &error), TRIVET_ERROR_ARGUMENT);
        ck_assert_ptr_nonnull(strstr(error.message, "current_init"));
    }
}

START_TEST(an_array_is_stepped_through_by_the_caller_s_size) {
    current known;
    /* Room for as many of `current`, since analysers cannot tell that it is not read as those. */
    older given[6];
    memset(given, 0, sizeof given);
    given[0].size = given[1].size = sizeof(older);
    given[1].first = 11;
    ASSERT_OK(TRIVET_READ_SIZED_AT(current, &known, given, 1, NULL));
    ck_assert_uint_eq(known.first, 11);
    ck_assert_int_eq(TRIVET_READ_SIZED_AT(current, &known, given, 2, NULL), TRIVET_ERROR_ARGUMENT);
}

START_TEST(only_what_both_know_is_written) {
    const current known = {sizeof known, 5, 6};
    newer room = {{sizeof(older), 0, 99}, 99};
    trivet_sized_write(&room, &known);
    ck_assert(room.known.size == sizeof(older) && room.known.first == 5 && room.known.second == 99);
    room.known.size = sizeof room;
    trivet_sized_write(&room, &known);
    ck_assert(room.known.size == sizeof room && room.known.second == 6 && room.third == 99);
}

UNIT_MAIN("sized", an_initialiser_fills_just_the_size_given,
          what_the_caller_lacks_takes_its_default, a_newer_field_is_refused_only_if_it_is_set,
          a_struct_that_was_not_initialised_is_refused,
          an_array_is_stepped_through_by_the_caller_s_size, only_what_both_know_is_written)
