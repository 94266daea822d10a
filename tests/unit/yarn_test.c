#include <stdlib.h>

#include "common/yarn/ids.h"
#include "common/yarn/resource.h"
#include "common/yarn/rpc.h"
#include "tests/unit/check.h"

TEST(ids_are_printed_as_hadoop_prints_them)
{
    struct container_id id = {{{1700000000000, 7}, 2}, 13};
    CHECK_STRING(application_id_text(id.attempt.application).text,
                 "application_1700000000000_0007");
    CHECK_STRING(attempt_id_text(id.attempt).text, "appattempt_1700000000000_0007_000002");
    CHECK_STRING(container_id_text(id).text, "container_1700000000000_0007_02_000013");
    id.number |= INT64_C(5) << CONTAINER_SEQUENCE_BITS;
    CHECK_STRING(container_id_text(id).text, "container_e05_1700000000000_0007_02_000013");
}

TEST(the_longest_container_id_is_printed_whole)
{
    struct container_id id = {{{INT64_MIN, INT32_MIN}, INT32_MIN}, -1};
    CHECK_STRING(container_id_text(id).text,
                 "container_e16777215_-9223372036854775808_-2147483648_-2147483648_1099511627775");
}

TEST(attempts_are_equal_only_in_all_three_numbers)
{
    struct attempt_id id = {{1, 2}, 3};
    CHECK(attempt_id_equal(id, id));
    CHECK(!attempt_id_equal(id, (struct attempt_id){{9, 2}, 3}));
    CHECK(!attempt_id_equal(id, (struct attempt_id){{1, 9}, 3}));
    CHECK(!attempt_id_equal(id, (struct attempt_id){{1, 2}, 9}));
}

TEST(response_ids_wrap_in_both_directions)
{
    CHECK_INT(response_id_next(4), 5);
    CHECK_INT(response_id_previous(5), 4);
    CHECK_INT(response_id_next(INT32_MAX), 0);
    CHECK_INT(response_id_previous(0), INT32_MAX);
}

static const struct resource *with_disk(int64_t memory_mb, int64_t disk, const char *units)
{
    struct resource *resource = arena_alloc(check_arena(), 1, sizeof(*resource));
    *resource = (struct resource){.memory_mb = memory_mb, .vcores = 1};
    *ARRAY_PUSH(check_arena(), resource->custom) =
        (struct custom_resource){arena_string(check_arena(), "disk"), units, disk};
    return resource;
}

TEST(resources_are_compared_across_units)
{
    CHECK(resource_equal(with_disk(1, 2, "Gi"), with_disk(1, 2048, "Mi")));
    CHECK(resource_equal(with_disk(1, 3, "k"), with_disk(1, 3000, "")));
    CHECK(!resource_equal(with_disk(1, 2, "G"), with_disk(1, 2, "Gi")));
    for (int64_t whole = 1; whole <= 200; whole++) {
        CHECK(resource_equal(with_disk(1, whole, ""), with_disk(1, whole * 1000, "m")));
        CHECK(resource_equal(with_disk(1, whole, "m"), with_disk(1, whole * 1000, "u")));
    }
}

TEST(a_custom_resource_that_is_left_out_counts_as_zero)
{
    struct resource plain = {.memory_mb = 1, .vcores = 1};
    CHECK(resource_equal(&plain, with_disk(1, 0, "")));
    CHECK(!resource_equal(&plain, with_disk(1, 1, "")));
    CHECK(!resource_equal(with_disk(1, 1, ""), &plain));
    CHECK_INT(resource_count_within(with_disk(1, 1, ""), &plain), 0);
}

TEST(any_negative_amount_makes_a_resource_negative)
{
    CHECK(!resource_is_negative(with_disk(0, 0, "")));
    CHECK(resource_is_negative(with_disk(-1, 0, "")));
    CHECK(resource_is_negative(with_disk(0, -1, "")));
    CHECK(resource_is_negative(&(struct resource){.vcores = -1}));
}

TEST(the_scarcest_resource_decides_how_many_fit)
{
    struct resource room = *with_disk(10000, 1, "Gi");
    room.vcores = 8;
    CHECK_INT(resource_count_within(with_disk(3000, 0, ""), &room), 3);
    CHECK_INT(resource_count_within(with_disk(1, 0, ""), &room), 8);
    CHECK_INT(resource_count_within(with_disk(1, 500, "Mi"), &room), 2);
    CHECK_INT(resource_count_within(&(struct resource){0}, &room), INT32_MAX);
}

TEST(sums_of_resources_convert_units_and_do_not_wrap)
{
    struct resource sum = {.vcores = INT32_MAX, .raw = BYTES("stale")};
    resource_add(check_arena(), &sum, with_disk(INT64_MAX, 512, "Mi"));
    resource_add(check_arena(), &sum, with_disk(1, 1, "Gi"));
    CHECK_STRING(resource_text(check_arena(), &sum),
                 "<memory:9223372036854775807, vCores:2147483647, disk:1536Mi>");
    CHECK_INT(sum.raw.size, 0);
}

TEST(sums_in_fractional_units_are_exact)
{
    for (int64_t value = 1; value <= 200; value++) {
        struct resource sum = *with_disk(0, value, "m");
        resource_add(check_arena(), &sum, with_disk(0, 7, "m"));
        CHECK_INT(sum.custom.items[0].value, value + 7);
    }
}

TEST(a_cloned_resource_outlives_its_source)
{
    struct resource source = *with_disk(512, 2, "Gi");
    source.raw = arena_bytes(check_arena(), BYTES("encoded"));
    struct resource *clone = resource_clone(&source);
    arena_free(check_arena());
    CHECK_STRING(resource_text(check_arena(), clone), "<memory:512, vCores:1, disk:2Gi>");
    CHECK_BYTES(clone->raw, BYTES("encoded"));
    free(clone);
}

TEST(a_method_is_found_only_in_its_own_protocol)
{
    for (enum method method = 0; method < METHOD_COUNT; method++) {
        bool master = method_is_master(method);
        CHECK_INT(method_find(MASTER_PROTOCOL, method_name(method)),
                  master ? method : METHOD_COUNT);
        CHECK_INT(method_find(CLIENT_PROTOCOL, method_name(method)),
                  master || method == METHOD_EXPLAIN ? METHOD_COUNT : method);
    }
    CHECK_INT(method_find(MASTER_PROTOCOL, "allocate"), METHOD_ALLOCATE);
}

TEST(a_lost_call_is_transient_and_a_refusal_is_not)
{
    CHECK(outcome_is_transient(&(struct outcome){.exception = EXCEPTION_IO}));
    CHECK(outcome_is_transient(&(struct outcome){.exception = EXCEPTION_STANDBY}));
    CHECK(!outcome_is_transient(&(struct outcome){.exception = EXCEPTION_INVALID_RESOURCE}));
    CHECK(!outcome_is_transient(&(struct outcome){0}));
}
