#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/base/error.h"
#include "common/base/hash.h"
#include "common/base/log.h"
#include "tests/unit/check.h"

TEST(arena_pieces_are_zeroed_aligned_and_apart)
{
    uint64_t seed = 1;
    struct {
        uint8_t *data;
        size_t size;
    } pieces[200];
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        pieces[i].size = 1 + check_random(&seed) % (i % 10 ? 900 : 70000);
        pieces[i].data = arena_alloc(check_arena(), pieces[i].size, 1);
        CHECK_INT((uintptr_t)pieces[i].data % alignof(max_align_t), 0);
        CHECK_INT(pieces[i].data[0] | pieces[i].data[pieces[i].size - 1], 0);
        memset(pieces[i].data, (int)i, pieces[i].size);
    }
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        CHECK_INT(pieces[i].data[0], i);
        CHECK_INT(pieces[i].data[pieces[i].size - 1], i);
    }
}

TEST(a_reset_arena_hands_out_its_block_again_zeroed)
{
    char *first = arena_string(check_arena(), "used");
    arena_alloc(check_arena(), 100000, 1);
    arena_reset(check_arena());
    char *second = arena_alloc(check_arena(), 5, 1);
    CHECK(second == first);
    CHECK_STRING(second, "");
}

TEST(an_array_keeps_its_items_as_it_grows)
{
    ARRAY(int) numbers = {0};
    for (int i = 0; i < 10000; i++) {
        *ARRAY_PUSH(check_arena(), numbers) = i;
    }
    CHECK_INT(numbers.count, 10000);
    for (int i = 0; i < 10000; i++) {
        CHECK_INT(numbers.items[i], i);
    }
}

TEST(a_pushed_item_is_zeroed_even_where_another_was)
{
    ARRAY(int) numbers = {0};
    *ARRAY_PUSH(check_arena(), numbers) = 7;
    numbers.count = 0;
    CHECK_INT(*ARRAY_PUSH(check_arena(), numbers), 0);
}

TEST(formatted_text_may_be_larger_than_a_block)
{
    CHECK_INT(strlen(arena_format(check_arena(), "%50000d", 1)), 50000);
}

TEST(bytes_are_compared_past_a_nul_and_by_size)
{
    CHECK(bytes_equal(BYTES("a\0b"), BYTES("a\0b")));
    CHECK(!bytes_equal(BYTES("a\0b"), BYTES("a\0c")));
    CHECK(!bytes_equal(BYTES("a"), BYTES("a\0")));
    CHECK(bytes_equal(BYTES(""), (struct bytes){0}));
}

TEST(owned_bytes_can_be_assigned_a_part_of_themselves)
{
    struct bytes owned = bytes_clone(BYTES("head tail"));
    bytes_assign(&owned, (struct bytes){owned.data + 5, 4});
    CHECK_BYTES(owned, BYTES("tail"));
    bytes_free(&owned);
    CHECK_INT(owned.size, 0);
}

TEST(context_goes_before_the_cause_of_an_error)
{
    struct error error;
    CHECK(!error_set(&error, "%d%% is too much", 101));
    CHECK(!error_prefix(&error, "%s:%d", "weights", 3));
    CHECK_STRING(error.message, "weights:3: 101% is too much");
}

TEST(the_hash_is_siphash_under_the_key)
{
    struct hash_key key = {{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}};
    /* The worked example of the SipHash paper. */
    CHECK(hash_of(&key, key.bytes, 15) == UINT64_C(0xa129ca6149be45e5));
}

static const char *logged(enum log_level level, const char *text)
{
    enum { SIZE = 16384 };
    char *lines = arena_alloc(check_arena(), SIZE, 1);
    struct log log = {fmemopen(lines, SIZE, "w"), LOG_LEVEL_INFO};
    log_event(&log, level, "sample", "%s", text);
    fclose(log.stream);
    return lines;
}

TEST(logged_text_cannot_forge_a_line)
{
    CHECK_STRING(strchr(logged(LOG_LEVEL_WARNING, "a\nb\x1b\\"), 'Z'),
                 "Z warning sample a\\x0ab\\x1b\\x5c\n");
}

TEST(overlong_logged_text_is_cut_to_one_line)
{
    char text[5000] = "";
    memset(text, '\n', sizeof(text) - 1);
    CHECK_STRING(strchr(logged(LOG_LEVEL_INFO, text), '\n'), "\n");
}

TEST(events_below_the_threshold_are_not_logged)
{
    CHECK_STRING(logged(LOG_LEVEL_DEBUG, "detail"), "");
}
