#include "proxy/core/placement/gang_planner.h"

#include <inttypes.h>
#include <sys/param.h>
#include <utlist.h>

#include "proxy/core/placement/gang_fit.h"
#include "proxy/core/placement/grant_matching.h"
#include "proxy/core/placement/picker_setup.h"
#include "proxy/core/placement/placed_demand.h"
#include "proxy/core/placement/placed_rows.h"

enum {
    SECOND_MS = 1000,
    /* An unmanaged AM may have to start before its sub-cluster grants anything. */
    WIDEN_AFTER_MS = 6000,
    /* Headroom may be too small while the RM is still granting, at its nodes' heartbeats. */
    HEADROOM_PATIENCE_MS = 6000,
    FIRST_HEADROOM_WAIT_MS = 4000,
    SHORTEST_PAUSE_MS = 1000,
    LONGEST_PAUSE_MS = 5 * 60 * 1000,
    MOST_DOUBLINGS = 4,
    /* How long an RM keeps a container that nobody launches, and how much of that a gang takes. */
    DEFAULT_CONTAINER_EXPIRY_MS = 10 * 60 * 1000,
    LONGEST_HOLD_PERCENT = 60,
};

/* The first key of the gang whose turn it is. After a restart that is the gang which holds some. */
static struct key *find_first_member(struct application *application)
{
    struct key *first = NULL;
    struct key *holding = NULL;
    for (struct key *key = application->placed.demand.keys; key != NULL; key = key->hh.next) {
        if (key->any->want == 0 || gang_terms_of(&application->gang, key) == NULL) {
            continue;
        }
        if (key->placed->gang.is_current) {
            return key;
        }
        first = first ?: key;
        holding = holding ?: (key->any->reserved > 0 ? key : NULL);
    }
    return holding ?: first;
}

/* Marks the keys of the gang that `first` belongs to, which may be NULL. No gang needs more keys
 * than the largest has containers. The gang is soft only if they all say so. */
static void mark_members(struct gang_members *members, const struct key *first)
{
    struct gang *gang = &members->application->gang;
    size_t unmet = gang->marked_keys;
    for (struct key *key = members->application->placed.demand.keys;
         key != NULL && (members->keys.count < MAX_GANG_SIZE || unmet > 0); key = key->hh.next) {
        struct gang_membership *membership = &key->placed->gang;
        unmet -= membership->is_current && unmet > 0;
        membership->is_current = first != NULL && members->keys.count < MAX_GANG_SIZE &&
                                 key->any->want > 0 && gang_terms_of(gang, key) != NULL &&
                                 gang_is_shared(first, key);
        if (membership->is_current) {
            *ARRAY_PUSH(members->step->arena, members->keys) = key;
            members->asked += key->any->want;
            members->terms.soft &= gang_terms_of(gang, key)->soft;
        } else {
            membership->part = 0;
        }
    }
    gang_note_marked(gang, members->keys.count);
}

/* Each plan takes only the next of very many keys. Those behind the application's gang can wait. */
static void plan_members_first(struct application *application, const struct key *first)
{
    struct demand *placed = &application->placed.demand;
    if (placed->next_key != NULL && !placed->next_key->placed->gang.is_current &&
        first->placed->gang.terms.size == 0) {
        placed->next_key = NULL;
    }
}

static void release(struct application *application, const struct step *step, struct grant *grant)
{
    grant_matching_drop(application, grant);
    grants_set_state(&application->grants, grant, GRANT_SURPLUS);
    step->update->tally.given_back++;
}

static void release_all(struct application *application, const struct step *step)
{
    struct grant *grant;
    struct grant *next;
    DL_FOREACH_SAFE (application->grants.undelivered, grant, next) {
        if (gang_terms_of(&application->gang, grant->reservation.key) != NULL) {
            release(application, step, grant);
        }
    }
}

/* Since it granted the container, its sub-cluster or its host may have been closed to the job. */
static bool is_usable(const struct application *application, const struct grant *grant)
{
    const char *host = grant->container->host;
    const struct machine *machine = inventory_find(application->view->inventory, host);
    return subcluster_in(grant->id.subcluster, application->ledger.targets.up) &&
           !view_host_is_draining(application->view, host) &&
           !blacklist_has(&application->blacklist, host) &&
           (machine == NULL || !blacklist_has(&application->blacklist, machine->rack));
}

/* Returns how many the current gang keeps. */
static int64_t release_unusable(struct application *application, const struct step *step)
{
    int64_t kept = 0;
    struct grant *grant;
    struct grant *next;
    DL_FOREACH_SAFE (application->grants.undelivered, grant, next) {
        const struct key *key = grant->reservation.key;
        if (gang_terms_of(&application->gang, key) == NULL) {
            continue;
        }
        if (application->gang.current.phase == GANG_FORMING && key->placed->gang.is_current &&
            is_usable(application, grant)) {
            kept++;
        } else {
            release(application, step, grant);
        }
    }
    return kept;
}

/* The longer a try has kept room from others, and the more tries have failed, the longer the pause.
 * Gangs that have blocked each other come back at different times. */
static void give_back(struct application *application, const struct step *step,
                      enum log_level level, const char *why)
{
    struct gang *gang = &application->gang;
    int64_t base = MAX(SHORTEST_PAUSE_MS, (step->now - gang->current.phase_since) / 4);
    int64_t grown = MIN(base << MIN(gang->current.tries, MOST_DOUBLINGS), LONGEST_PAUSE_MS);
    int64_t pause = grown / 2 + (int64_t)((double)grown * state_random_fraction(application));
    step_log(step, level, "gang_given_back",
             "%" PRId64 " of %d containers, because %s; the next try is in %.1f s",
             gang_count_held(gang, &application->grants), gang->current.terms.size, why,
             (double)pause / SECOND_MS);
    release_all(application, step);
    gang_pause(gang, step->now, pause);
}

static bool is_of_requests(const struct gang_members *members)
{
    return members->keys.count > 0 && members->keys.items[0]->placed->gang.terms.size > 0;
}

/* True if the asks only add to a gang that the AM has. The daemon may not have seen that one: its
 * journal may be lost, or an earlier attempt may have left the containers. */
static bool follows_a_gang(const struct gang_members *members)
{
    const struct application *application = members->application;
    const struct gang *gang = &application->gang;
    bool of_requests = is_of_requests(members);
    bool is_short = members->asked < members->terms.size;
    if (of_requests && (!is_short || members->keys.items[0]->placed->gang.is_alone)) {
        return false;
    }
    if (is_short && (gang->lost_journal || gang_has_served(gang, members->terms.size))) {
        return true;
    }
    /* The attempt's own containers may be those of its other requests. */
    int64_t running = 0;
    for (const struct grant *grant = application->grants.table; grant; grant = grant->hh.next) {
        running += grant->state == GRANT_DELIVERED && grant->release == RELEASE_NONE &&
                   (!of_requests || grant->id.attempt < application->attempt.number);
    }
    return running >= (is_short ? 1 : members->terms.size);
}

static void refuse(const struct gang_members *members)
{
    struct application *application = members->application;
    const struct step *step = members->step;
    const char *why = application->gang.current.obstacle;
    if (is_of_requests(members)) {
        for (size_t i = 0; i < members->keys.count; i++) {
            placed_demand_reject_key(application, step, members->keys.items[i], why);
        }
        gang_clear(&application->gang);
    } else if (!application->gang.current.is_refused) {
        step_log(step, LOG_LEVEL_WARNING, "ask_refused", "%s", why);
        placed_demand_note_refusal(application, step, REFUSAL_OF_ASK, why);
        gang_refuse(&application->gang);
    }
}

/* Nodes may be joining, and the AM may ask for more, so even an impossible gang waits a while. */
static void wait_for(const struct gang_members *members, const char *obstacle, bool is_impossible)
{
    const struct step *step = members->step;
    struct gang *gang = &members->application->gang;
    gang_note_obstacle(gang, step->now, obstacle, is_impossible);
    if (is_impossible && step->now - gang->current.impossible_since >= members->terms.timeout_ms) {
        refuse(members);
    } else if (gang_take_warning(gang, step->now)) {
        step_log(step, LOG_LEVEL_WARNING, "gang_waiting", "for %" PRId64 " s now. %s",
                 (step->now - gang->current.asked_at) / SECOND_MS, obstacle);
    }
}

static void wait_for_room(const struct gang_members *members, const struct gang_fit *fit)
{
    const struct application *application = members->application;
    const struct ask_targets *targets = &application->ledger.targets;
    const struct view *view = application->view;
    struct arena *arena = members->step->arena;
    int32_t size = members->terms.size;
    /* One that was a member earlier in the application's life may come back. */
    subcluster_set known = (view->members | application->linked) & ~application->selection.lost;
    subcluster_set all = policy_usable(targets->policy, known, view->home);
    bool knows_all = all != 0 && (all & ~(targets->up & inventory_current(view->inventory))) == 0;
    int64_t at_best =
        knows_all && application->placed.fault == NULL ? gang_fit_at_best(members) : size;
    if (at_best < size) {
        wait_for(members,
                 arena_format(arena,
                              "The gang of %d can never fit: the hosts that it may use would hold "
                              "only %" PRId64 " of its containers if they were empty.",
                              size, at_best),
                 true);
    } else {
        wait_for(members,
                 arena_format(arena,
                              "The hosts that it may use have room for only %" PRId64
                              " of the %d containers.",
                              fit->containers, size),
                 false);
    }
}

static void set_parts(const struct gang_members *members, const struct gang_fit *fit)
{
    for (size_t i = 0; i < members->keys.count; i++) {
        struct key *key = members->keys.items[i];
        key->placed->gang.part = key->any->reserved + fit->parts[i].containers;
    }
}

/* The plan keeps these picks. It takes the keys in another order, in which they might not fit. */
static void start_forming(const struct gang_members *members, const struct gang_fit *wide)
{
    struct application *application = members->application;
    const struct step *step = members->step;
    struct gang_fit fit = gang_fit_in_one_subcluster(members, wide);
    gang_start_forming(&application->gang, step->now, fit.over != wide->over ? fit.over : 0);
    set_parts(members, &fit);
    for (size_t i = 0; i < members->keys.count; i++) {
        struct key *key = members->keys.items[i];
        if (fit.parts[i].picks.count > 0 && !application->ledger.targets.context.lacks_memory) {
            placed_rows_set_to_picks(&application->ledger, key, fit.parts[i].picks, step->arena);
            key->placed->picked_at = step->now;
        }
    }
}

/* An RM may grant beyond its headroom, and only a try shows that: a queue of the Capacity Scheduler
 * shows no more than its guaranteed share. So headroom counts for longer with each failed try. */
static bool trusts_headroom(const struct current_gang *current, int64_t now)
{
    int64_t wait_ms = MIN((int64_t)FIRST_HEADROOM_WAIT_MS * current->tries * current->tries,
                          current->terms.timeout_ms);
    return now - current->phase_since < wait_ms;
}

static void review_waiting(const struct gang_members *members, subcluster_set aged)
{
    struct application *application = members->application;
    const struct step *step = members->step;
    const struct current_gang *current = &application->gang.current;
    subcluster_set up = application->ledger.targets.up;
    subcluster_set listed = up & inventory_current(step->view->inventory);
    if (listed == 0 || (listed != up && step->now - current->asked_at < LISTING_PATIENCE_MS)) {
        wait_for(members,
                 up ? "The RMs have not listed their nodes yet." : "No sub-cluster is usable now.",
                 false);
        return;
    }
    const char *obstacle = ask_targets_label_obstacle(&application->ledger.targets);
    if (obstacle != NULL) {
        wait_for(members, obstacle, false);
        return;
    }
    struct gang_fit fit = gang_fit_now(members, listed);
    if (fit.containers < members->terms.size) {
        wait_for_room(members, &fit);
    } else if (trusts_headroom(current, step->now) && !gang_fit_has_headroom(members, &fit)) {
        wait_for(members,
                 "The hosts have room, but the queue's or the user's limits leave too little.",
                 false);
    } else if (listed & aged) {
        wait_for(members, "The RMs are being asked for their nodes again.", false);
    } else {
        start_forming(members, &fit);
    }
}

enum lack { LACKS_NOTHING, LACKS_ROOM, LACKS_HEADROOM };

/* What the rest has lacked for a while, in which no grant has come. A listing shows the gang's own
 * grants before they are fetched, so one look does not tell. Of gangs that block each other,
 * the one with the smaller part of its containers tends to give way first. */
static enum lack lack_of_rest(const struct gang_members *members, subcluster_set aged)
{
    struct application *application = members->application;
    const struct step *step = members->step;
    struct gang *gang = &application->gang;
    subcluster_set over = gang->current.confined_to ?: application->ledger.targets.up;
    subcluster_set unsure = over & (aged | ~inventory_current(step->view->inventory));
    struct gang_fit fit = gang_fit_now(members, over);
    bool fits = fit.containers >= members->terms.size;
    if (fits) {
        set_parts(members, &fit);
    }
    gang_note_room(gang, step->now,
                   fits ? members->held > 0 && !gang_fit_has_headroom(members, &fit) : unsure == 0);
    double jitter = policy_offset(application->ledger.targets.salt, gang->current.tries, 0,
                                  EXECUTION_GUARANTEED);
    double seconds = MAX(1, 1.5 * (double)members->held / members->terms.size + jitter / 2);
    int64_t patience_ms = fits ? HEADROOM_PATIENCE_MS : (int64_t)(seconds * SECOND_MS);
    if (step->now - patience_ms < gang->current.lacks_room_since) {
        return LACKS_NOTHING;
    }
    return fits ? LACKS_HEADROOM : LACKS_ROOM;
}

static void review_forming(const struct gang_members *members, subcluster_set aged)
{
    struct application *application = members->application;
    const struct step *step = members->step;
    struct gang *gang = &application->gang;
    const struct current_gang *current = &gang->current;
    gang_note_held(gang, step->now, members->held);
    /* The last heartbeat has fetched all that the RMs had granted in time. */
    if (current->reviewed_at >= gang_deadline(gang)) {
        step->update->tally.gang_timeouts++;
        give_back(application, step, LOG_LEVEL_WARNING, "its timeout has passed");
        return;
    }
    if (ask_targets_label_obstacle(&application->ledger.targets) != NULL) {
        return;
    }
    enum lack lack = lack_of_rest(members, aged);
    if (current->confined_to != 0 &&
        (lack != LACKS_NOTHING || step->now - current->grew_at >= WIDEN_AFTER_MS ||
         (current->confined_to & application->ledger.targets.up) == 0)) {
        gang_widen(gang);
        lack = lack_of_rest(members, aged);
    }
    if (lack == LACKS_HEADROOM) {
        give_back(application, step, LOG_LEVEL_INFO,
                  "the queue's or the user's limits leave too little for the rest");
    } else if (lack == LACKS_ROOM && members->held > 0) {
        give_back(application, step, LOG_LEVEL_INFO, "there is no room for the rest");
    } else if (lack == LACKS_ROOM) {
        gang_wait(gang, step->now);
        review_waiting(members, aged);
    }
}

static void end_soft_gang(const struct gang_members *members)
{
    struct application *application = members->application;
    members->step->update->tally.gang_timeouts++;
    step_log(members->step, LOG_LEVEL_WARNING, "gang_delivered",
             "only %" PRId64 " of %d containers, because its timeout has passed and it is soft",
             members->held, members->terms.size);
    gang_end(&application->gang, &application->placed.demand);
}

static void review(struct gang_members *members, subcluster_set aged)
{
    struct application *application = members->application;
    const struct step *step = members->step;
    struct gang *gang = &application->gang;
    const struct current_gang *current = &gang->current;
    if (follows_a_gang(members)) {
        release_all(application, step);
        gang_end(gang, &application->placed.demand);
        return;
    }
    if (members->held >= members->terms.size) {
        return;
    }
    if (members->terms.soft && step->now >= gang_deadline(gang)) {
        end_soft_gang(members);
        return;
    }
    bool is_short = members->asked < members->terms.size;
    if (current->phase == GANG_FORMING
            ? is_short
            : current->phase == GANG_PAUSED && step->now >= current->resume_at) {
        release_all(application, step);
        gang_wait(gang, step->now);
    }
    gang_fit_sort(members);
    if (current->phase == GANG_FORMING) {
        review_forming(members, aged);
    } else if (current->phase == GANG_WAITING && is_short) {
        wait_for(members,
                 arena_format(step->arena,
                              "The gang has %d containers, but the AM asks for only %" PRId64 ".",
                              members->terms.size, members->asked),
                 true);
    } else if (current->phase == GANG_WAITING) {
        review_waiting(members, aged);
    }
}

/* A gang that cannot start just now makes do with the listings at their slow pace. */
static struct gang_listings listings_needed(const struct gang_members *members)
{
    const struct current_gang *current = &members->application->gang.current;
    subcluster_set up = members->application->ledger.targets.up;
    if (current->phase == GANG_NONE || members->asked < members->terms.size) {
        return (struct gang_listings){0};
    }
    bool can_wait = current->phase == GANG_PAUSED
                        ? current->resume_at - members->step->now > LISTING_PATIENCE_MS
                        : current->impossible_since != NEVER;
    return (struct gang_listings){up, can_wait ? 0 : up};
}

struct gang_listings gang_planner_review(struct application *application, const struct step *step,
                                         subcluster_set aged)
{
    struct gang *gang = &application->gang;
    if (!gang_may_exist(gang) || application->attempt.phase != PHASE_RUNNING) {
        return (struct gang_listings){0};
    }
    struct gang_members members = {.application = application, .step = step};
    const struct key *first = find_first_member(application);
    bool is_restored = gang->current.phase == GANG_FORMING && gang->current.asked == 0;
    bool goes_on = first != NULL && gang->current.phase != GANG_NONE &&
                   (first->placed->gang.is_current || is_restored);
    members.terms = first ? *gang_terms_of(gang, first) : members.terms;
    mark_members(&members, first);
    if (first == NULL) {
        gang_note_none_left(gang);
        return (struct gang_listings){0};
    }
    if (!goes_on) {
        gang_take_turn(gang, step->now);
    }
    plan_members_first(application, first);
    members.held = release_unusable(application, step);
    gang_note_asks(gang, step->now, members.terms, members.asked);
    review(&members, aged);
    gang_note_review(gang, step->now);
    return listings_needed(&members);
}

struct gang_allowance gang_planner_allowance(const struct application *application,
                                             const struct key *key)
{
    const struct current_gang *current = &application->gang.current;
    const struct gang_membership *membership = &key->placed->gang;
    struct gang_allowance allowance = {row_need(key->any), ~(subcluster_set)0, NULL};
    if (gang_terms_of(&application->gang, key) == NULL) {
        return allowance;
    }
    if (!membership->is_current) {
        return (struct gang_allowance){.obstacle = "Another gang of the application comes first."};
    }
    if (current->phase != GANG_FORMING) {
        return (struct gang_allowance){.obstacle =
                                           "Its gang asks for nothing until all of it can be had."};
    }
    allowance.containers = MAX(0, MIN(allowance.containers, membership->part - key->any->reserved));
    allowance.subclusters = current->confined_to ?: allowance.subclusters;
    allowance.obstacle = "The containers of the gang come first.";
    return allowance;
}

void gang_planner_watch_expiry(struct application *application, const struct step *step)
{
    const struct current_gang *current = &application->gang.current;
    if (current->phase != GANG_FORMING) {
        return;
    }
    int64_t expiry = step->view->timing.container_expiry;
    expiry = expiry > 0 ? MIN(expiry, DEFAULT_CONTAINER_EXPIRY_MS) : DEFAULT_CONTAINER_EXPIRY_MS;
    int64_t limit = current->phase_since + expiry * LONGEST_HOLD_PERCENT / 100;
    if (step->now < limit) {
        step_wake_at(step, limit);
        return;
    }
    step->update->tally.gang_timeouts++;
    give_back(application, step, LOG_LEVEL_WARNING, "the RMs would soon let them expire");
}
