/* One application in a real core, in a federation of three, with the journal in memory. Sub-cluster
 * N is "scN", and has the hosts "hN" and "vmN" in the rack "/rN". harness.c has the queues. It
 * asserts what the core promises its owner, whatever it is told. */
#ifndef TESTS_FUZZ_HARNESS_H
#define TESTS_FUZZ_HARNESS_H

#include "common/yarn/client.h"
#include "proxy/core/application.h"

enum { HARNESS_RMS = 3 };

struct harness {
    struct arena *arena;
    struct subcluster_names names;
    struct queues *queues;
    struct topology *topology;
    struct inventory *inventory;
    struct shortages shortages;
    struct view view;
    struct application *application; /* NULL once it has ended; then nothing has an effect */
    ARRAY(struct record) journal;
    bool tampered; /* with the journal; a stored answer is repeated unread, so it may be garbage */
    int64_t now;
    int64_t wake_at;
    struct event am_call; /* the latest, without its argument */
    int32_t response_id;  /* the last one that the AM heard */
    struct report report; /* what a well-behaved RM says of the application */
    struct {
        bool in_flight;
        enum method method;
        int32_t response_id; /* of the reply that an allocate expects */
    } calls[HARNESS_RMS];
};

struct harness *harness_open(struct arena *arena);

/* Also asks the application for all that it can tell an operator. */
void harness_close(struct harness *harness);

void harness_am_calls(struct harness *harness, enum method method, struct bytes argument);

/* Ends the call in flight, if there is one. */
void harness_rm_replies(struct harness *harness, int subcluster, struct outcome outcome);

/* The result that a well-behaved RM with nothing to report has for the call in flight. */
struct bytes harness_plain_result(const struct harness *harness, int subcluster);

/* The RMs give such results until they are called no more. */
void harness_settle(struct harness *harness);

void harness_wait(struct harness *harness, int64_t milliseconds);

/* The daemon dies, and restores the application from its journal. False if it refuses the records;
 * the application has then ended. */
bool harness_crash(struct harness *harness);

#endif
