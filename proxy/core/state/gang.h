/* An application's gangs: which keys belong to one, and how far the current one has come. They
 * take turns, so that two of them cannot block each other. A container that a gang holds is a grant
 * that stays undelivered. gang_planner.c decides on each change. */
#ifndef PROXY_CORE_STATE_GANG_H
#define PROXY_CORE_STATE_GANG_H

#include "proxy/core/ledger/demand.h"
#include "proxy/core/state/grants.h"

enum gang_phase {
    GANG_NONE,
    GANG_WAITING, /* for room or for the AM's asks. It holds nothing, and asks no RM. */
    GANG_FORMING, /* it asks the RMs, and holds what they grant */
    GANG_PAUSED,  /* after it has given back */
};

/* The gang whose turn it is. */
struct current_gang {
    enum gang_phase phase;
    struct gang_terms terms;
    int64_t asked;    /* by the AM, for its keys */
    int64_t asked_at; /* when its turn began */
    int64_t phase_since;
    int64_t reviewed_at; /* at the last heartbeat */
    int64_t warn_at;
    int32_t tries; /* that it has given up */

    /* Waiting. */
    char *obstacle;           /* a sentence, or NULL */
    int64_t impossible_since; /* or NEVER */
    bool is_refused;          /* the AM's calls fail for it */

    /* Forming. */
    subcluster_set confined_to; /* the one sub-cluster that is asked, or none for all */
    int64_t held;               /* at the last heartbeat */
    int64_t grew_at;            /* when that last rose */
    int64_t lacks_room_since;   /* or NEVER */

    /* Paused. */
    int64_t resume_at;
};

enum { GANG_SIZES_KEPT = 16 };

struct gang {
    struct dirty_records *dirty;
    struct stored *record;            /* the attempt's, which has what outlasts a restart */
    struct gang_terms of_application; /* by its queue and its tags */
    bool awaits_first;                /* the attempt has not had its first containers */
    bool has_requests;                /* some key may have terms of its own */
    bool lost_journal;  /* so the attempt may have had gangs that nothing here shows */
    size_t marked_keys; /* at most so many are marked as current */

    /* Of the requests' gangs that have ended, the latest first. */
    int32_t served_sizes[GANG_SIZES_KEPT];
    size_t served_count;

    struct current_gang current;
};

void gang_free(struct gang *gang);

/* The terms under which the key's grants are held, or NULL if they are not. */
const struct gang_terms *gang_terms_of(const struct gang *gang, const struct key *key);

/* False if it is sure that no key has any. */
bool gang_may_exist(const struct gang *gang);

/* True if two keys that have terms belong to one gang. */
bool gang_is_shared(const struct key *one, const struct key *other);

/* False if a new grant for the key is to be released, as its gang is to hold nothing now. */
bool gang_admits(const struct gang *gang, const struct key *key);

/* The containers that the current gang holds, and that the AM could be given. */
int64_t gang_count_held(const struct gang *gang, const struct grants *grants);
bool gang_is_whole(const struct gang *gang, const struct grants *grants);

/* When it gives up. A soft gang's time counts from its first try. */
int64_t gang_deadline(const struct gang *gang);

void gang_set_application_terms(struct gang *gang, struct gang_terms terms);
void gang_set_request_terms(struct gang *gang, struct key *key, struct gang_terms terms,
                            bool is_alone);

void gang_begin_attempt(struct gang *gang);
void gang_note_lost_journal(struct gang *gang);

/* True if the attempt's requests have had a gang of that size. */
bool gang_has_served(const struct gang *gang, int32_t size);

/* The stored start of a try is on a clock that a reboot sets back. */
void gang_note_restart(struct gang *gang, int64_t now);

/* A gang that an operator adds to the queue later is not for an attempt that has containers. */
void gang_note_delivery(struct gang *gang);

/* The changes of phase. The first says that no key wants anything of the current gang. */
void gang_clear(struct gang *gang);
void gang_take_turn(struct gang *gang, int64_t now);
void gang_wait(struct gang *gang, int64_t now);
void gang_start_forming(struct gang *gang, int64_t now, subcluster_set confined_to);
void gang_pause(struct gang *gang, int64_t now, int64_t pause_ms);

/* From now on the grants of the current gang's keys are delivered like any other. */
void gang_end(struct gang *gang, struct demand *placed);

/* What a heartbeat has found. */
void gang_note_marked(struct gang *gang, size_t keys);
void gang_note_none_left(struct gang *gang);
void gang_note_asks(struct gang *gang, int64_t now, struct gang_terms terms, int64_t asked);
void gang_note_obstacle(struct gang *gang, int64_t now, const char *obstacle, bool is_impossible);
void gang_note_held(struct gang *gang, int64_t now, int64_t held);
void gang_note_room(struct gang *gang, int64_t now, bool lacks_room);
void gang_note_review(struct gang *gang, int64_t now);
void gang_widen(struct gang *gang);
void gang_refuse(struct gang *gang);

/* True once the gang has waited for its timeout, and again whenever that time has doubled. */
bool gang_take_warning(struct gang *gang, int64_t now);

#endif
