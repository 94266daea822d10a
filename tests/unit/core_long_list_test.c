/* Blacklists and container updates that are too long for one step, or for one call to an RM. */
#include <stdlib.h>

#include "proxy/core/step/dirty_records.h"
#include "proxy/core/step/limits.h"
#include "tests/unit/fixture.h"

enum { NAMES = 20000, UPDATES = 6000, LONG_ENOUGH_MS = 100 };

/* What an RM has been told. */
struct rm {
    bool listed[MAX_BLACKLIST];
    int names; /* that are listed */
    bool asked;
    int names_at_first_ask;
    int names_heard;
    int updates_heard;
};

static struct rm *new_rms(void)
{
    return arena_alloc(check_arena(), FIXTURE_RMS, sizeof(struct rm));
}

/* No sub-cluster is known to own these. */
static const char *host(int number)
{
    return arena_format(check_arena(), "host-%06d", number);
}

static string_array hosts(int count)
{
    string_array names = {0};
    for (int i = 0; i < count; i++) {
        *ARRAY_PUSH(check_arena(), names) = host(i);
    }
    return names;
}

static void note_names(struct rm *rm, string_array names, bool listed)
{
    for (size_t i = 0; i < names.count; i++) {
        bool *was_listed = &rm->listed[strtol(names.items[i] + strlen("host-"), NULL, 10)];
        rm->names += listed - *was_listed;
        *was_listed = listed;
    }
    rm->names_heard += (int)names.count;
}

static void rm_serves(struct fixture *fixture, struct rm *rms, int subcluster)
{
    struct rm *rm = &rms[subcluster];
    struct allocate_request call = rm_hears(fixture, subcluster);
    CHECK(call.blacklist_additions.count + call.blacklist_removals.count <= MAX_ROWS_PER_CALL);
    CHECK(call.updates.count <= MAX_ROWS_PER_CALL);
    note_names(rm, call.blacklist_additions, true);
    note_names(rm, call.blacklist_removals, false);
    rm->updates_heard += (int)call.updates.count;
    if (call.asks.count > 0 && !rm->asked) {
        rm->asked = true;
        rm->names_at_first_ask = rm->names;
    }
    rm_replies(fixture, subcluster, RESPONSE(0));
}

static void rms_listen(struct fixture *fixture, struct rm *rms)
{
    for (int ms = 0, quiet = 0; quiet < LONG_ENOUGH_MS; ms++, quiet++) {
        for (int s = 0; s < FIXTURE_RMS; s++) {
            if (fixture->calling[s] && fixture->calls[s].method == METHOD_ALLOCATE) {
                rm_serves(fixture, rms, s);
                quiet = 0;
            }
        }
        time_passes(fixture, 1);
        quiet = fixture->answered ? quiet : 0;
        CHECK(ms < 100 * LONG_ENOUGH_MS);
    }
}

static struct allocate_response beat(struct fixture *fixture, struct rm *rms,
                                     struct allocate_request request)
{
    am_allocates(fixture, request);
    rms_listen(fixture, rms);
    return am_hears(fixture);
}

/* The first calls after a crash are empty. */
static void beat_until_quiet(struct fixture *fixture, struct rm *rms, struct allocate_request first)
{
    for (int i = 0; i < 4; i++) {
        beat(fixture, rms, i == 0 ? first : REQUEST(0));
    }
}

static void check_names(const struct rm *rms, int count)
{
    for (int s = 0; s < FIXTURE_RMS; s++) {
        CHECK_INT(rms[s].names, count);
    }
}

TEST(a_long_blacklist_reaches_each_rm_in_one_heartbeat_and_ahead_of_the_asks)
{
    struct rm *rms = new_rms();
    struct fixture *fixture = fixture_begin_joined(fixture_policy());

    beat(fixture, rms, REQUEST(.asks = ASKS(row("*", 10)), .blacklist_additions = hosts(NAMES)));

    for (int s = 0; s < FIXTURE_RMS; s++) {
        CHECK_INT(rms[s].names_heard, NAMES);
        CHECK_INT(rms[s].names_at_first_ask, NAMES);
    }
    beat(fixture, rms, REQUEST(.blacklist_removals = hosts(NAMES - 1)));
    check_names(rms, 1);
    fixture_end(fixture);
}

TEST(a_crash_between_slices_of_a_blacklist_loses_no_name_once_the_call_is_repeated)
{
    int half_stored = 0;
    for (int slices = 0; slices < 24; slices += 3) {
        struct rm *rms = new_rms();
        struct fixture *fixture = fixture_begin_joined(fixture_policy());
        struct allocate_request request = {.blacklist_additions = hosts(NAMES)};

        am_allocates(fixture, request);
        time_passes(fixture, slices);
        daemon_crashes(fixture);
        half_stored += fixture->journal.count > NAMES / 10 && fixture->journal.count < NAMES;

        beat_until_quiet(fixture, rms, request);
        check_names(rms, NAMES);
        fixture_end(fixture);
    }
    CHECK(half_stored > 1);
}

static int names_stored_as_lifted(const struct fixture *fixture)
{
    int lifted = 0;
    for (size_t i = 0; i < fixture->journal.count; i++) {
        const struct record *record = &fixture->journal.items[i];
        /* Such a record ends with whether the name is listed. */
        lifted += record->kind == RECORD_BLACKLIST && !record->deleted &&
                  record->value.data[record->value.size - 1] == 0;
    }
    return lifted;
}

TEST(the_long_blacklist_of_an_attempt_that_is_over_is_lifted_even_across_a_crash)
{
    struct rm *rms = new_rms();
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    beat(fixture, rms, REQUEST(.blacklist_additions = hosts(NAMES)));
    struct bytes request =
        codec_encode_register_request(check_arena(), &(struct register_request){0});
    fixture->attempt.number = fixture->report.attempt = 2;

    am_calls(fixture, METHOD_REGISTER, request);
    CHECK_CONTAINS(am_catches(fixture, EXCEPTION_RETRIABLE), "are being cancelled");
    daemon_crashes(fixture);
    time_passes(fixture, LONG_ENOUGH_MS);
    am_calls(fixture, METHOD_REGISTER, request);

    CHECK(!fixture->answered);
    CHECK_INT(names_stored_as_lifted(fixture), NAMES);
    fixture_end(fixture);
}

TEST(a_bad_name_at_the_end_of_a_long_blacklist_refuses_all_of_it)
{
    struct rm *rms = new_rms();
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    string_array names = hosts(NAMES);
    *ARRAY_PUSH(check_arena(), names) = RESOURCE_ANY;

    am_allocates(fixture, REQUEST(.blacklist_additions = names));
    rms_listen(fixture, rms);

    am_catches(fixture, EXCEPTION_INVALID_BLACKLIST);
    beat(fixture, rms, REQUEST(0));
    check_names(rms, 0);
    fixture_end(fixture);
}

TEST(a_full_blacklist_may_be_restated_but_not_added_to)
{
    struct rm *rms = new_rms();
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct allocate_request request = {.blacklist_additions = hosts(MAX_BLACKLIST)};
    beat(fixture, rms, request);

    beat(fixture, rms, request);
    CHECK_INT(rms[HOME].names_heard, MAX_BLACKLIST);

    am_allocates(fixture, REQUEST(.blacklist_additions = LIST(const char *, "one-more")));
    am_catches(fixture, EXCEPTION_INVALID_BLACKLIST);
    fixture_end(fixture);
}

TEST(names_whose_call_was_lost_are_sent_again_with_the_rest)
{
    struct rm *rms = new_rms();
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    am_allocates(fixture, REQUEST(.blacklist_additions = hosts(NAMES)));

    CHECK_INT(rm_hears(fixture, EAST).blacklist_additions.count, MAX_ROWS_PER_CALL);
    rm_throws(fixture, EAST, "java.lang.NullPointerException", "");
    rms_listen(fixture, rms);
    am_hears(fixture);

    beat_until_quiet(fixture, rms, REQUEST(0));
    check_names(rms, NAMES);
    fixture_end(fixture);
}

TEST(every_name_of_a_long_blacklist_follows_its_host_to_another_rm)
{
    struct rm *rms = new_rms();
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    for (int i = 0; i < NAMES; i++) {
        topology_put_host(fixture->topology, host(i), "/r1", EAST);
    }
    beat(fixture, rms, REQUEST(.blacklist_additions = hosts(NAMES)));
    CHECK_INT(rms[WEST].names, 0);

    for (int i = 0; i < NAMES; i++) {
        topology_put_host(fixture->topology, host(i), "/r2", WEST);
    }
    fixture->view.generation++;
    beat(fixture, rms, REQUEST(0));

    CHECK_INT(rms[WEST].names, NAMES);
    CHECK_INT(rms[HOME].names, 0);
    fixture_end(fixture);
}

static struct allocate_request updates_of_containers(const struct fixture *fixture, int subcluster)
{
    struct allocate_request request = {0};
    for (int i = 1; i <= UPDATES; i++) {
        *ARRAY_PUSH(check_arena(), request.updates) = (struct container_update){
            .id = grant(fixture, subcluster, i).id, .capability = {2048, 1}};
    }
    return request;
}

TEST(many_updates_reach_their_rm_once_each_in_one_heartbeat)
{
    struct rm *rms = new_rms();
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct allocate_response grants = {0};
    for (int i = 1; i <= UPDATES; i++) {
        *ARRAY_PUSH(check_arena(), grants.allocated) = grant(fixture, EAST, i);
    }
    am_allocates(fixture,
                 REQUEST(.asks = ASKS(row("h1", UPDATES), row("/r1", UPDATES), row("*", UPDATES))));
    rm_replies(fixture, EAST, grants);
    rms_reply_empty(fixture);
    CHECK_INT(am_hears(fixture).allocated.count, UPDATES);

    beat(fixture, rms, updates_of_containers(fixture, EAST));

    CHECK_INT(rms[EAST].updates_heard, UPDATES);
    CHECK_INT(rms[HOME].updates_heard + rms[WEST].updates_heard, 0);
    fixture_end(fixture);
}

TEST(each_of_many_updates_of_unknown_containers_gets_its_error)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());

    am_allocates(fixture, updates_of_containers(fixture, EAST));
    CHECK(!fixture->calling[HOME]);
    rms_listen(fixture, new_rms());

    CHECK_INT(am_hears(fixture).update_errors.count, UPDATES);
    fixture_end(fixture);
}
