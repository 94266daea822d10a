/* Blacklists and container updates that are too long for one step, or for one call to an RM. */
#include <stdlib.h>

#include "proxy/core/step/dirty_records.h"
#include "proxy/core/step/limits.h"
#include "tests/unit/talk.h"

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
    return arena_alloc(check_arena(), TALK_RMS, sizeof(struct rm));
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

static void rm_serves(struct talk *talk, struct rm *rms, int subcluster)
{
    struct rm *rm = &rms[subcluster];
    struct allocate_request call = rm_hears(talk, subcluster);
    CHECK(call.blacklist_additions.count + call.blacklist_removals.count <= MAX_ROWS_PER_CALL);
    CHECK(call.updates.count <= MAX_ROWS_PER_CALL);
    note_names(rm, call.blacklist_additions, true);
    note_names(rm, call.blacklist_removals, false);
    rm->updates_heard += (int)call.updates.count;
    if (call.asks.count > 0 && !rm->asked) {
        rm->asked = true;
        rm->names_at_first_ask = rm->names;
    }
    rm_replies(talk, subcluster, RESPONSE(0));
}

static void rms_listen(struct talk *talk, struct rm *rms)
{
    for (int ms = 0, quiet = 0; quiet < LONG_ENOUGH_MS; ms++, quiet++) {
        for (int s = 0; s < TALK_RMS; s++) {
            if (talk->calling[s] && talk->calls[s].method == METHOD_ALLOCATE) {
                rm_serves(talk, rms, s);
                quiet = 0;
            }
        }
        time_passes(talk, 1);
        quiet = talk->answered ? quiet : 0;
        CHECK(ms < 100 * LONG_ENOUGH_MS);
    }
}

static struct allocate_response beat(struct talk *talk, struct rm *rms,
                                     struct allocate_request request)
{
    am_allocates(talk, request);
    rms_listen(talk, rms);
    return am_hears(talk);
}

/* The first calls after a crash are empty. */
static void beat_until_quiet(struct talk *talk, struct rm *rms, struct allocate_request first)
{
    for (int i = 0; i < 4; i++) {
        beat(talk, rms, i == 0 ? first : REQUEST(0));
    }
}

static void check_names(const struct rm *rms, int count)
{
    for (int s = 0; s < TALK_RMS; s++) {
        CHECK_INT(rms[s].names, count);
    }
}

TEST(a_long_blacklist_reaches_each_rm_in_one_heartbeat_and_ahead_of_the_asks)
{
    struct rm *rms = new_rms();
    struct talk *talk = talk_begin_joined(talk_policy());

    beat(talk, rms, REQUEST(.asks = ASKS(row("*", 10)), .blacklist_additions = hosts(NAMES)));

    for (int s = 0; s < TALK_RMS; s++) {
        CHECK_INT(rms[s].names_heard, NAMES);
        CHECK_INT(rms[s].names_at_first_ask, NAMES);
    }
    beat(talk, rms, REQUEST(.blacklist_removals = hosts(NAMES - 1)));
    check_names(rms, 1);
    talk_end(talk);
}

TEST(a_crash_between_slices_of_a_blacklist_loses_no_name_once_the_call_is_repeated)
{
    int half_stored = 0;
    for (int slices = 0; slices < 24; slices += 3) {
        struct rm *rms = new_rms();
        struct talk *talk = talk_begin_joined(talk_policy());
        struct allocate_request request = {.blacklist_additions = hosts(NAMES)};

        am_allocates(talk, request);
        time_passes(talk, slices);
        daemon_crashes(talk);
        half_stored += talk->journal.count > NAMES / 10 && talk->journal.count < NAMES;

        beat_until_quiet(talk, rms, request);
        check_names(rms, NAMES);
        talk_end(talk);
    }
    CHECK(half_stored > 1);
}

static int names_stored_as_lifted(const struct talk *talk)
{
    int lifted = 0;
    for (size_t i = 0; i < talk->journal.count; i++) {
        const struct record *record = &talk->journal.items[i];
        /* Such a record ends with whether the name is listed. */
        lifted += record->kind == RECORD_BLACKLIST && !record->deleted &&
                  record->value.data[record->value.size - 1] == 0;
    }
    return lifted;
}

TEST(the_long_blacklist_of_an_attempt_that_is_over_is_lifted_even_across_a_crash)
{
    struct rm *rms = new_rms();
    struct talk *talk = talk_begin_joined(talk_policy());
    beat(talk, rms, REQUEST(.blacklist_additions = hosts(NAMES)));
    struct bytes request =
        codec_encode_register_request(check_arena(), &(struct register_request){0});
    talk->attempt.number = talk->report.attempt = 2;

    am_calls(talk, METHOD_REGISTER, request);
    CHECK_CONTAINS(am_catches(talk, EXCEPTION_RETRIABLE), "are being cancelled");
    daemon_crashes(talk);
    time_passes(talk, LONG_ENOUGH_MS);
    am_calls(talk, METHOD_REGISTER, request);

    CHECK(!talk->answered);
    CHECK_INT(names_stored_as_lifted(talk), NAMES);
    talk_end(talk);
}

TEST(a_bad_name_at_the_end_of_a_long_blacklist_refuses_all_of_it)
{
    struct rm *rms = new_rms();
    struct talk *talk = talk_begin_joined(talk_policy());
    string_array names = hosts(NAMES);
    *ARRAY_PUSH(check_arena(), names) = RESOURCE_ANY;

    am_allocates(talk, REQUEST(.blacklist_additions = names));
    rms_listen(talk, rms);

    am_catches(talk, EXCEPTION_INVALID_BLACKLIST);
    beat(talk, rms, REQUEST(0));
    check_names(rms, 0);
    talk_end(talk);
}

TEST(a_full_blacklist_may_be_restated_but_not_added_to)
{
    struct rm *rms = new_rms();
    struct talk *talk = talk_begin_joined(talk_policy());
    struct allocate_request request = {.blacklist_additions = hosts(MAX_BLACKLIST)};
    beat(talk, rms, request);

    beat(talk, rms, request);
    CHECK_INT(rms[HOME].names_heard, MAX_BLACKLIST);

    am_allocates(talk, REQUEST(.blacklist_additions = LIST(const char *, "one-more")));
    am_catches(talk, EXCEPTION_INVALID_BLACKLIST);
    talk_end(talk);
}

TEST(names_whose_call_was_lost_are_sent_again_with_the_rest)
{
    struct rm *rms = new_rms();
    struct talk *talk = talk_begin_joined(talk_policy());
    am_allocates(talk, REQUEST(.blacklist_additions = hosts(NAMES)));

    CHECK_INT(rm_hears(talk, EAST).blacklist_additions.count, MAX_ROWS_PER_CALL);
    rm_throws(talk, EAST, "java.lang.NullPointerException", "");
    rms_listen(talk, rms);
    am_hears(talk);

    beat_until_quiet(talk, rms, REQUEST(0));
    check_names(rms, NAMES);
    talk_end(talk);
}

TEST(every_name_of_a_long_blacklist_follows_its_host_to_another_rm)
{
    struct rm *rms = new_rms();
    struct talk *talk = talk_begin_joined(talk_policy());
    for (int i = 0; i < NAMES; i++) {
        topology_put_host(talk->topology, host(i), "/r1", EAST);
    }
    beat(talk, rms, REQUEST(.blacklist_additions = hosts(NAMES)));
    CHECK_INT(rms[WEST].names, 0);

    for (int i = 0; i < NAMES; i++) {
        topology_put_host(talk->topology, host(i), "/r2", WEST);
    }
    talk->view.generation++;
    beat(talk, rms, REQUEST(0));

    CHECK_INT(rms[WEST].names, NAMES);
    CHECK_INT(rms[HOME].names, 0);
    talk_end(talk);
}

static struct allocate_request updates_of_containers(const struct talk *talk, int subcluster)
{
    struct allocate_request request = {0};
    for (int i = 1; i <= UPDATES; i++) {
        *ARRAY_PUSH(check_arena(), request.updates) =
            (struct container_update){.id = grant(talk, subcluster, i).id, .capability = {2048, 1}};
    }
    return request;
}

TEST(many_updates_reach_their_rm_once_each_in_one_heartbeat)
{
    struct rm *rms = new_rms();
    struct talk *talk = talk_begin_joined(talk_policy());
    struct allocate_response grants = {0};
    for (int i = 1; i <= UPDATES; i++) {
        *ARRAY_PUSH(check_arena(), grants.allocated) = grant(talk, EAST, i);
    }
    am_allocates(talk,
                 REQUEST(.asks = ASKS(row("h1", UPDATES), row("/r1", UPDATES), row("*", UPDATES))));
    rm_replies(talk, EAST, grants);
    rms_have_no_news(talk);
    CHECK_INT(am_hears(talk).allocated.count, UPDATES);

    beat(talk, rms, updates_of_containers(talk, EAST));

    CHECK_INT(rms[EAST].updates_heard, UPDATES);
    CHECK_INT(rms[HOME].updates_heard + rms[WEST].updates_heard, 0);
    talk_end(talk);
}

TEST(each_of_many_updates_of_unknown_containers_gets_its_error)
{
    struct talk *talk = talk_begin_joined(talk_policy());

    am_allocates(talk, updates_of_containers(talk, EAST));
    CHECK(!talk->calling[HOME]);
    rms_listen(talk, new_rms());

    CHECK_INT(am_hears(talk).update_errors.count, UPDATES);
    talk_end(talk);
}
