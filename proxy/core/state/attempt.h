/* The application's present attempt: its phase, its tokens, and what its AM and home have said of
 * it. Only this module changes any of it. */
#ifndef PROXY_CORE_STATE_ATTEMPT_H
#define PROXY_CORE_STATE_ATTEMPT_H

#include "common/yarn/client.h"
#include "common/yarn/master.h"
#include "proxy/core/state/am_tokens.h"
#include "proxy/core/step/dirty_records.h"
#include "proxy/core/step/step.h"

/* An attempt goes through these in order, and can end in any. A later one starts again from the
 * first. These numbers are in the journal. */
enum phase {
    PHASE_UNREGISTERED = 1,
    PHASE_REGISTERING = 2,
    PHASE_RUNNING = 3,
    PHASE_RETIRED = 4, /* the attempt is over, and another may follow */
    PHASE_ENDING = 5,  /* the application is over, and its unmanaged AMs are being ended */
};

/* An exception that owns its strings. Both are NULL if there is none. */
struct kept_exception {
    char *exception;
    char *message;
};

struct attempt {
    struct stored stored;
    struct dirty_records *dirty;
    int32_t number;
    enum phase phase;
    struct am_tokens tokens;

    /* From the AM. */
    struct bytes register_request;
    struct bytes finish_request; /* or ours, if the application ended without one */
    char *tracking_url;          /* its latest, or NULL for that of its register call */

    /* From home. `user` is NULL until home has accepted an attempt. */
    struct bytes register_response;
    struct bytes report;
    char *user;
    char *queue;
    int32_t priority;
    struct bytes collector_info;
    struct kept_exception raised; /* for the AM's next allocate */
    bool am_finished;             /* home has taken the AM's finish */
    int64_t ending_since;

    /* From the federation's store. */
    struct bytes submission_rest; /* the submission's fields that no report shows */
    bool tokens_in_store;         /* which is to forget them at the end */

    /* It was registered before this daemon knew of it, so home may hold unknown containers. */
    bool adopted;
    bool resumed; /* and its AM has been running, so those at the secondaries are its own */
    bool containers_listed; /* home has listed them since */

    /* Home has yet to tell whether it keeps the containers of earlier attempts. */
    bool keeping_unknown;

    /* A later attempt has run on another node, which may or may not have taken the unmanaged AMs.
     * They hear nothing from here until the application ends, or an attempt returns. */
    bool handed_over;
};

/* Replaces it with a copy of `outcome`'s, or with none if that is NULL. */
void kept_exception_set(struct kept_exception *kept, const struct outcome *outcome);

void attempt_init(struct attempt *attempt, struct dirty_records *dirty);
void attempt_free(struct attempt *attempt);
void attempt_mark_dirty(struct attempt *attempt);

/* The changes of phase. An attempt begins with the token of its first call, and any earlier one
 * must have been retired. */
void attempt_begin(struct attempt *attempt, const struct step *step, const struct event *event);
void attempt_start_registering(struct attempt *attempt, const struct step *step,
                               const struct event *event);
void attempt_fail_registering(struct attempt *attempt);
void attempt_start_running(struct attempt *attempt, const struct step *step,
                           const struct register_response *for_am);
void attempt_retire(struct attempt *attempt);

/* The unmanaged AMs are finished with the AM's own request, if it made one, or else with `status`
 * and `why`. Only the first call counts. */
void attempt_end_application(struct attempt *attempt, const struct step *step,
                             enum final_status status, const char *why);

/* False if a caller with this token is not the attempt's AM. */
bool attempt_check_token(struct attempt *attempt, const struct step *step,
                         const struct token *token);

void attempt_take_finish_request(struct attempt *attempt, struct bytes request);
void attempt_set_tracking_url(struct attempt *attempt, const char *url);

/* Each takes an answer from home. The two that return something give the OUTDATED_* bits of what
 * has changed for the unmanaged AMs. `for_am` gets a rolled token. */
void attempt_take_registration(struct attempt *attempt, const struct step *step,
                               struct register_response response);
unsigned attempt_take_report(struct attempt *attempt, const struct step *step, struct bytes encoded,
                             const struct report *report);
unsigned attempt_take_reply(struct attempt *attempt, const struct step *step,
                            const struct allocate_response *reply,
                            struct allocate_response *for_am);
void attempt_take_finish_reply(struct attempt *attempt, const struct step *step);

/* Keeps an exception for the AM's next allocate. An earlier one that waits there comes first. */
void attempt_raise(struct attempt *attempt, const struct outcome *outcome);

/* Returns that exception and forgets it. */
struct outcome attempt_take_raised(struct attempt *attempt, const struct step *step);

void attempt_adopt(struct attempt *attempt, bool resumed);
void attempt_note_containers_listed(struct attempt *attempt);
void attempt_set_keeping_unknown(struct attempt *attempt, bool unknown);
void attempt_set_handed_over(struct attempt *attempt, bool handed_over);

/* The time at which the application ended is not stored, so after a restart it is now. */
void attempt_note_restart(struct attempt *attempt, const struct step *step);

/* True if the report names another queue than the last one that was taken. */
bool attempt_has_moved(const struct attempt *attempt, const struct step *step,
                       const struct report *report);

/* The rest is in the step's arena. The AM's register call as an RM is to hear it has the latest
 * tracking URL, and none of the placement constraints, which the daemon keeps itself. */
struct register_request attempt_registration(const struct attempt *attempt,
                                             const struct step *step);

/* Home's last report, or an empty one. */
struct report attempt_report(const struct attempt *attempt, const struct step *step);

/* The application's node label, as it is submitted to every RM, or NULL. */
const char *attempt_label(const struct attempt *attempt, const struct step *step);

#endif
