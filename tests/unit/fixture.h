/* A fixture for tests of the core: the test speaks for the AM and for three RMs. A function
 * fails the test if the core has not done what its name takes for granted.
 *
 * Each sub-cluster N has the host "hN" in the rack "/rN". EAST and WEST also have the hosts "e" and
 * "w" in "/striped". What the functions return is in check_arena(). */
#ifndef TESTS_UNIT_FIXTURE_H
#define TESTS_UNIT_FIXTURE_H

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "proxy/core/application.h"
#include "tests/unit/check.h"

enum { HOME, EAST, WEST, FIXTURE_RMS };
enum { FIXTURE_BUDGET = 50, FIXTURE_HEARTBEAT = 1000, FIXTURE_MAXIMUM_MB = 8192, NO_ROW = -1 };

/* The value of an ARRAY, as in `.releases = LIST(struct container_id, first, second)`. */
#define LIST(type, ...)                                                                            \
    {                                                                                              \
        .items = (type[]){__VA_ARGS__}, .count = COUNT_OF(((type[]){__VA_ARGS__}))                 \
    }
#define ASKS(...) LIST(struct ask, __VA_ARGS__)
#define REQUEST(...) ((struct allocate_request){__VA_ARGS__})
#define RESPONSE(...) ((struct allocate_response){__VA_ARGS__})

/* An encoded field that no release knows. */
#define UNKNOWN_FIELD BYTES("\xf8\x3e\x07")

struct fixture {
    struct subcluster_names names;
    struct queues *queues;
    struct topology *topology;
    struct shortages shortages;
    struct view view;
    struct application *application;
    struct attempt_id attempt;
    int64_t now;
    int64_t wake_at;
    int64_t no_bulk_before;
    struct memory_budget budget; /* none, unless a test sets it */
    bool ended;
    ARRAY(struct record) journal; /* every record that was returned, in order */

    struct register_response registration; /* what home says at register; a test may change them */
    struct report report;
    struct stored_application stored_application; /* what comes with the AM's calls */

    bool answers_all_calls; /* the test does, and none is answered for it as routine */
    bool home_took_allocate;
    bool tokens_forgotten;

    subcluster_set urgent; /* the listings that steps have asked to renew; a test clears it */

    bool calling[FIXTURE_RMS];
    struct rm_call calls[FIXTURE_RMS]; /* the latest to each */

    int32_t response_id; /* the last one that the AM heard */
    bool answered;
    struct outcome answer;
};

/* Locality-multicast with the weights 0.5, 0.3 and 0.2. */
struct policy fixture_policy(void);

/* Before register; after it; and after it with both unmanaged AMs running and all lines quiet. */
struct fixture *fixture_begin(struct policy policy);
struct fixture *fixture_begin_registered(struct policy policy);
struct fixture *fixture_begin_joined(struct policy policy);
void fixture_end(struct fixture *fixture);

/* The application is restored from its records, and all calls in flight are lost. */
void daemon_crashes(struct fixture *fixture);

void time_passes(struct fixture *fixture, int64_t milliseconds);

/* The application goes on from its records, and its calls in flight are lost. */
void daemon_restarts(struct fixture *fixture);

/* ---- Things to say. All are at priority 1 and of 1,024 MB. ---- */

struct ask row(const char *name, int32_t containers);
struct ask sized_row(const char *name, int32_t containers, int64_t memory_mb);
struct container grant(const struct fixture *fixture, int subcluster, int sequence);
struct token token_named(const char *name);

/* The count of the request's row of that name, or NO_ROW. */
int32_t count_of(struct allocate_request request, const char *name);

/* ---- The AM ---- */

void am_calls(struct fixture *fixture, enum method method, struct bytes argument);
struct register_response am_registers(struct fixture *fixture);

/* A heartbeat later, with the right response id. */
void am_allocates(struct fixture *fixture, struct allocate_request request);
void am_finishes(struct fixture *fixture, enum final_status status);

struct bytes am_gets_result(struct fixture *fixture);
struct allocate_response am_hears(struct fixture *fixture);

/* Returns the exception's message. */
const char *am_catches(struct fixture *fixture, const char *exception);

/* ---- The RMs ---- */

/* The call in flight, once the core's timers have brought one. */
struct rm_call rm_is_called(struct fixture *fixture, int subcluster, enum method method);
struct allocate_request rm_hears(struct fixture *fixture, int subcluster);

void rm_returns(struct fixture *fixture, int subcluster, struct bytes result);
void rm_throws(struct fixture *fixture, int subcluster, const char *exception, const char *message);

/* With the right response id, and with NM tokens for its grants unless it has some. */
void rm_replies(struct fixture *fixture, int subcluster, struct allocate_response response);
void rm_reports(struct fixture *fixture, int subcluster, struct report report);

/* Takes the submission, hands out a token named after the sub-cluster, and takes the register. */
void rm_starts_unmanaged_am(struct fixture *fixture, int subcluster);

/* Each RM that has an allocate in flight replies with nothing to report. */
void rms_reply_empty(struct fixture *fixture);

/* A whole heartbeat in which the RMs have nothing to report. */
struct allocate_response quiet_heartbeat(struct fixture *fixture, struct allocate_request request);

/* Quiet heartbeats, up to one that reaches this RM. That one's calls are left in flight. */
void heartbeat_reaches(struct fixture *fixture, int subcluster);

/* The AM asks for a host of the sub-cluster, and receives this container there. */
struct container am_obtains(struct fixture *fixture, int subcluster, int sequence);

#endif
