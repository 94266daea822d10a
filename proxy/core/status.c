#include "proxy/core/status.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "common/codec/codec.h"
#include "proxy/core/ledger/shares.h"
#include "proxy/core/placement/policy_selection.h"
#include "proxy/core/wait_reasons.h"

const char *status_condition_name(enum link_condition condition)
{
    static const char *const names[] = {
        [CONDITION_IDLE] = "idle", [CONDITION_STARTING] = "starting", [CONDITION_READY] = "ready",
        [CONDITION_DOWN] = "down", [CONDITION_ENDING] = "ending",     [CONDITION_CLOSED] = "closed",
    };
    return names[condition];
}

static enum link_condition condition_of(const struct link *link)
{
    if (link->state == LINK_CLOSED) {
        return CONDITION_CLOSED;
    }
    if (link_is_down(link)) {
        return CONDITION_DOWN;
    }
    if (link->state >= LINK_FINISHING) {
        return CONDITION_ENDING;
    }
    if (link->state == LINK_IDLE) {
        return CONDITION_IDLE;
    }
    return link->state == LINK_READY ? CONDITION_READY : CONDITION_STARTING;
}

/* A new or restarted Capacity Scheduler reports 0 until it has tried to place something. */
static int64_t headroom_of(const struct ledger *ledger, const struct link *link)
{
    const struct resource *headroom = ledger->targets.rms[link->subcluster].headroom;
    if (headroom == NULL || condition_of(link) != CONDITION_READY) {
        return -1;
    }
    if (headroom->memory_mb > 0) {
        return headroom->memory_mb;
    }
    bool has_tried = link->allocate.answered && ledger->unsent[link->subcluster].pending > 0;
    return link->figures.tells_headroom || has_tried ? 0 : -1;
}

static struct link_status status_of_link(const struct application *application,
                                         const struct link *link)
{
    const struct ask_targets *targets = &application->ledger.targets;
    int s = link->subcluster;
    return (struct link_status){
        .subcluster = s,
        .pending = application->ledger.unsent[s].pending,
        .condition = condition_of(link),
        .headroom_mb = headroom_of(&application->ledger, link),
        .nodes = link->allocate.answered || link->figures.nodes > 0 ? link->figures.nodes : -1,
        .epoch = link->figures.epoch,
        .counts_cores = subcluster_in(s, targets->with_cores | targets->without_cores)
                            ? subcluster_in(s, targets->with_cores)
                            : -1,
        .silent_since = link_is_down(link) && link->health.silent_since != NEVER
                            ? link->health.silent_since
                            : -1,
        .last_error = link->health.last_error,
    };
}

/* The ledger's rows for a placed key are the daemon's, and not the AM's. */
static int64_t count_wanted(const struct application *application)
{
    const struct demand *asked = &application->ledger.demand;
    const struct demand *stated = &application->placed.demand;
    int64_t wanted = asked->need + stated->need;
    for (const struct key *key = stated->keys; key != NULL; key = key->hh.next) {
        const struct key *steered = demand_find_key(asked, key->id);
        wanted -= steered ? row_need(steered->any) : 0;
    }
    return wanted;
}

/* Walks the keys as the AM stated them: the placed ones, and then the ledger's others. */
static const struct key *next_key(const struct application *application, const struct key *key)
{
    const struct demand *stated = &application->placed.demand;
    const struct key *next = key ? key->hh.next : stated->keys;
    if (next == NULL && (key == NULL || key->placed != NULL)) {
        next = application->ledger.demand.keys;
    }
    while (next != NULL && next->placed == NULL && demand_find_key(stated, next->id) != NULL) {
        next = next->hh.next;
    }
    return next;
}

void status_of_application(const struct application *application, struct arena *arena,
                           struct application_status *out)
{
    static const char *const states[] = {
        [PHASE_UNREGISTERED] = "registering",
        [PHASE_REGISTERING] = "registering",
        [PHASE_RUNNING] = "running",
        [PHASE_RETIRED] = "between_attempts",
        [PHASE_ENDING] = "ending",
    };
    const struct attempt *attempt = &application->attempt;
    bool elsewhere = attempt->handed_over && attempt->phase == PHASE_RETIRED;
    struct report report;
    bool described = attempt->user != NULL && codec_decode_report(arena, attempt->report, &report);
    *out = (struct application_status){
        .id = application->id,
        .attempt = attempt->number,
        .state = elsewhere ? "handed_over" : states[attempt->phase],
        .handed_over = elsewhere,
        .name = described ? report.name : "",
        .user = described ? attempt->user : "",
        .queue = described ? attempt->queue : "",
        .policy =
            application->selection.policy ? policy_name(application->selection.policy->kind) : "",
        .policy_choice = application->selection.choice,
    };
    bool live = attempt->phase != PHASE_ENDING;
    int64_t containers[MAX_SUBCLUSTERS] = {0};
    for (const struct grant *grant = application->grants.table; grant; grant = grant->hh.next) {
        containers[grant->id.subcluster] +=
            grant->state < GRANT_ENDED && grant->release == RELEASE_NONE;
    }
    out->has_gang = live && application->gang.current.phase != GANG_NONE;
    out->held_for_gang = live ? gang_count_held(&application->gang, &application->grants) : 0;
    out->wanted = live ? count_wanted(application) : 0;
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        struct link_status *link = ARRAY_PUSH(arena, out->links);
        *link = status_of_link(application, application->links[s]);
        link->pending = live ? link->pending : 0;
        link->containers = live ? containers[s] : 0;
        out->pending += link->pending;
        out->containers += link->containers;
    }
}

static int64_t seconds_until(int64_t time, int64_t now)
{
    enum { SECOND_MS = 1000 };
    return (MAX(time - now, 0) + SECOND_MS - 1) / SECOND_MS;
}

struct gang_status status_of_gang(const struct application *application, int64_t now,
                                  struct arena *arena)
{
    static const char *const states[] = {
        [GANG_WAITING] = "waiting", [GANG_FORMING] = "forming", [GANG_PAUSED] = "paused"};
    const struct gang *gang = &application->gang;
    const struct current_gang *current = &gang->current;
    if (current->asked == 0 || application->attempt.phase != PHASE_RUNNING) {
        return (struct gang_status){0};
    }
    struct gang_status status = {
        .state = current->is_refused ? "refused" : states[current->phase],
        .terms = current->terms,
        .asked = current->asked,
        .held = gang_count_held(gang, &application->grants),
        .tries = current->tries,
        .seconds_left = -1,
    };
    const char *next = NULL;
    if (current->phase == GANG_FORMING || current->terms.soft) {
        next = "gives up";
        status.seconds_left = seconds_until(gang_deadline(gang), now);
    } else if (current->phase == GANG_PAUSED) {
        next = "tries again";
        status.seconds_left = seconds_until(current->resume_at, now);
    } else if (current->impossible_since != NEVER && !current->is_refused) {
        next = "is refused";
        status.seconds_left =
            seconds_until(current->impossible_since + current->terms.timeout_ms, now);
    }
    status.message = arena_format(
        arena, "%" PRId64 " of %d held%s.%s%s%s", status.held, status.terms.size,
        next ? arena_format(arena, ", %s in %" PRId64 " s", next, status.seconds_left) : "",
        current->obstacle ? " " : "", current->obstacle ?: "",
        current->is_refused ? " The AM's calls fail until that changes." : "");
    return status;
}

static void status_of_key(const struct application *application, const struct key *stated,
                          int64_t now, struct arena *arena, struct key_status *out)
{
    const struct placement_state *placed = stated->placed;
    const struct key *key = demand_find_key(&application->ledger.demand, stated->id);
    key = key ? key : stated;
    int64_t unplaced = row_need(stated->any) - shares_sum(key, application->linked);
    out->any = demand_ask_of(stated->any, row_need(stated->any));
    if (key_is_request(stated)) {
        out->any.allocation_request_id = placed->request_id;
    }
    out->unplaced = unplaced > 0 ? (int32_t)unplaced : 0;
    out->steered = placed != NULL && placed->picking;
    out->reach = placed ? placed->reach : SCOPE_HOST;
    out->reach = stated->any->relax_locality ? SCOPE_ANYWHERE : out->reach;
    out->waiting_for = wait_reasons_for_key(application, stated, key, arena);
    out->hints = wait_reasons_hints(stated, arena);
    for (const struct row *row = stated->rows; row != NULL; row = row->hh.next) {
        *(row_is_rack(row) ? &out->rack_rows : &out->host_rows) += row_need(row) > 0;
    }
    for (int s = 0; s < application->ledger.width; s++) {
        const struct share *share = key_share(key, s);
        bool waits = share_pending(share) > 0 && share->waiting_since != NEVER;
        if (subcluster_in(s, application->view->members)) {
            *ARRAY_PUSH(arena, out->shares) = (struct share_status){
                .subcluster = s,
                .pending = share_pending(share),
                .for_locality = key->located > 0 ? share->local : 0,
                .waiting_ms = waits ? now - share->waiting_since : -1,
                .stalled = subcluster_in(s, key_blocked(key)),
                .reason = wait_reasons_for_share(application, key, s, out->steered, arena),
            };
        }
    }
}

void status_of_keys(const struct application *application, int64_t now, size_t limit,
                    struct arena *arena, struct keys_status *out)
{
    *out = (struct keys_status){0};
    if (application->selection.policy == NULL || application->attempt.phase == PHASE_ENDING) {
        return;
    }
    for (const struct key *key = next_key(application, NULL); key;
         key = next_key(application, key)) {
        if (row_need(key->any) > 0 && out->count++ < limit) {
            status_of_key(application, key, now, arena, ARRAY_PUSH(arena, out->keys));
        }
    }
}

void status_of_grants(const struct application *application, size_t limit, struct arena *arena,
                      struct grants_status *out)
{
    *out = (struct grants_status){0};
    for (const struct grant *grant = application->grants.table; grant && out->grants.count < limit;
         grant = grant->hh.next) {
        if (grant_is_placed(grant) && grant->release == RELEASE_NONE) {
            *ARRAY_PUSH(arena, out->grants) =
                (struct grant_status){grants_container_id(grant, application->id), grant->source};
        }
    }
    for (size_t i = 0; i < application->placed.rejections.count; i++) {
        *ARRAY_PUSH(arena, out->rejections) = application->placed.rejections.items[i];
    }
}

const char *status_level_met(const struct application *application, struct container_id id)
{
    const struct grant *grant =
        grants_find_delivered(&application->grants, application->linked, id);
    return grant && grant->source ? scope_name(grant->source->met) : NULL;
}

static bool picks_alike(const struct policy *a, const struct policy *b)
{
    bool alike = a->kind == b->kind && a->alpha == b->alpha && a->placement && b->placement &&
                 placement_picks_alike(a->placement, b->placement);
    for (int s = 0; s < MAX_SUBCLUSTERS; s++) {
        alike &= a->weights[s] == b->weights[s] && a->ranks[s] == b->ranks[s];
    }
    return alike;
}

bool status_preview(const struct application *application, const struct queues *queues,
                    int64_t pending[MAX_SUBCLUSTERS])
{
    memset(pending, 0, MAX_SUBCLUSTERS * sizeof(*pending));
    if (application->selection.policy == NULL || application->attempt.phase == PHASE_ENDING) {
        return true;
    }
    const struct policy *policy = policy_selection_find(application, queues);
    ledger_preview(&application->ledger, policy, application->selection.lost,
                   application->selection.down, pending);
    return (policy->placement == NULL && application->selection.policy->placement == NULL) ||
           count_wanted(application) == 0 || picks_alike(policy, application->selection.policy);
}
