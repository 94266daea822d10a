#include "proxy/core/ledger/ledger.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"
#include "proxy/core/ledger/grant_reservation.h"
#include "proxy/core/ledger/rebalance.h"
#include "proxy/core/ledger/row_passes.h"
#include "proxy/core/ledger/shares.h"
#include "proxy/core/ledger/topology_hints.h"
#include "proxy/core/step/limits.h"

/* A share leaves a full sub-cluster soon, however long a stall may take. */
enum { LOOKS_PER_PATIENCE = 8, LONGEST_LOOK_PAUSE_MS = 375, MANY_KEYS = 1000 };

/* Hashes under this key are the same in every process. */
static const struct hash_key fixed_key;

void ledger_init(struct ledger *ledger, const struct view *view, struct dirty_records *dirty,
                 struct application_id id)
{
    int64_t identity[] = {id.cluster_timestamp, id.number};
    *ledger = (struct ledger){
        .demand = {.view = view, .dirty = dirty},
        .targets = {.view = view, .salt = hash_of(&fixed_key, identity, sizeof(identity))},
    };
    ledger_follow_view(ledger);
}

void ledger_free(struct ledger *ledger)
{
    for (int s = 0; s < ledger->width; s++) {
        unsent_rows_free(&ledger->unsent[s]);
        free(ledger->targets.rms[s].maximum);
        free(ledger->targets.rms[s].headroom);
    }
    free(ledger->targets.label);
    free(ledger->targets.queue_label.name);
    pointers_free(&ledger->impossible);
    free(ledger->unsent);
    free(ledger->targets.rms);
    demand_free(&ledger->demand);
}

void ledger_follow_view(struct ledger *ledger)
{
    int before = ledger->width;
    ledger->width = ledger->demand.view->subclusters->count;
    size_t width = (size_t)ledger->width;
    struct ask_targets *targets = &ledger->targets;
    ledger->unsent = alloc_resize(ledger->unsent, width, sizeof(*ledger->unsent));
    targets->rms = alloc_resize(targets->rms, width, sizeof(*targets->rms));
    for (int s = before; s < ledger->width; s++) {
        ledger->unsent[s] = (struct unsent_rows){.subcluster = s};
        targets->rms[s] = (struct target_rm){0};
    }
    row_passes_start(&ledger->demand, targets, PASS_RELOCATE);
}

/* By name, since the numbers of sub-clusters may differ after a restart. */
static uint64_t hash_policy(const struct view *view, const struct policy *policy,
                            subcluster_set usable)
{
    double terms[] = {policy->kind, policy->alpha};
    uint64_t hash = hash_of(&fixed_key, terms, sizeof(terms));
    FOR_EACH_SUBCLUSTER (s, usable) {
        const char *name = view->subclusters->names[s];
        double standing = policy_goes_in_order(policy) ? policy->ranks[s] : policy->weights[s];
        hash += hash_of(&fixed_key, name, strlen(name)) *
                (hash_of(&fixed_key, &standing, sizeof(standing)) | 1);
    }
    return hash | 1;
}

/* Returns a hash that changes whenever demand is to be split again. */
static uint64_t set_targets(struct ask_targets *targets, const struct view *view,
                            const struct policy *policy, subcluster_set lost, subcluster_set down)
{
    targets->policy = policy;
    targets->allowed = policy_usable(policy, view->members & ~lost, view->home);
    targets->usable = targets->allowed & view->active;
    targets->down = down;
    targets->up = targets->usable & ~down;
    targets->blend.over = 0;
    return hash_policy(view, policy, targets->up);
}

void ledger_preview(const struct ledger *ledger, const struct policy *policy, subcluster_set lost,
                    subcluster_set down, int64_t *pending)
{
    int width = ledger->width;
    struct ask_targets targets = ledger->targets;
    struct target_rm rms[MAX_SUBCLUSTERS];
    targets.rms = rms;
    for (int s = 0; s < width; s++) {
        rms[s] = ledger->targets.rms[s];
        rms[s].assigned_mb = 0;
    }
    bool differs =
        set_targets(&targets, ledger->demand.view, policy, lost, down) != ledger->policy_hash;
    /* Of very many keys, each that is split stands for the next few. */
    int64_t stride = differs ? 1 + HASH_COUNT(ledger->demand.keys) / KEYS_PER_PREVIEW : 1;
    int64_t place = 0;
    for (const struct key *key = ledger->demand.keys; key != NULL; key = key->hh.next) {
        if (place++ % stride != 0) {
            continue;
        }
        struct key copy = *key;
        if (differs) {
            copy.shares = NULL;
            copy.with_shares = 0;
            copy.stalled = copy.full = 0;
            shares_reconcile(&copy, &targets);
        }
        FOR_EACH_SUBCLUSTER (s, copy.with_shares) {
            pending[s] += stride * share_pending(key_share(&copy, s));
        }
        free(differs ? copy.shares : NULL);
    }
}

void ledger_set_policy(struct ledger *ledger, const struct policy *policy, subcluster_set lost,
                       subcluster_set down)
{
    struct demand *demand = &ledger->demand;
    struct ask_targets *targets = &ledger->targets;
    uint64_t hash = set_targets(targets, demand->view, policy, lost, down);
    if (hash == ledger->policy_hash) {
        return;
    }
    ledger->policy_hash = hash;
    for (int s = 0; s < ledger->width; s++) {
        targets->rms[s].assigned_mb = 0;
    }
    row_passes_start(demand, targets, PASS_SPLIT);
}

uint64_t ledger_followed_hash(const struct ledger *ledger)
{
    return row_cursor_is_under_way(&ledger->demand.cursors[PASS_SPLIT]) ? 0 : ledger->policy_hash;
}

/* An RM that is merely away for now may still take the key. */
static subcluster_set possible_servers(const struct ask_targets *targets, const struct key *key)
{
    subcluster_set servers = targets->usable | ask_targets_known(targets, targets->allowed);
    return ask_targets_with_partition(targets, servers, key);
}

bool ledger_has_other_rms(const struct ledger *ledger, const struct key *key)
{
    subcluster_set willing = possible_servers(&ledger->targets, key) & ~key->refused;
    return ask_targets_worth_asking(&ledger->targets, willing, key->any->spec->size) != 0;
}

/* True if every RM that could serve the key refuses it or is too small for it. */
static bool is_impossible(const struct ask_targets *targets, const struct key *key)
{
    subcluster_set servers = possible_servers(targets, key);
    if (!key->any->relax_locality) {
        subcluster_set owners = 0;
        FOR_EACH_SUBCLUSTER (s, servers) {
            owners |= key_sums(key, s)->strict_limit > 0 ? subcluster_bit(s) : 0;
        }
        servers = owners ? owners : servers;
    }
    return servers != 0 &&
           !ask_targets_worth_asking(targets, servers & ~key->refused, key->any->spec->size);
}

/* Queues a host or rack row for those of these RMs that it may concern. */
static void follow_row(struct ledger *ledger, struct row *row, subcluster_set among)
{
    const struct ask_targets *targets = &ledger->targets;
    subcluster_set route = policy_route(targets->policy, targets->usable, row->location);
    FOR_EACH_SUBCLUSTER (s, among & ((route & row->key->open) | row->sent | row->in_flight)) {
        unsent_rows_follow(&ledger->unsent[s], targets, row);
    }
}

static bool has_many_keys(const struct ledger *ledger)
{
    return HASH_COUNT(ledger->demand.keys) > MANY_KEYS;
}

/* Where all are full, a key moves from one sub-cluster to the next. Many keys that each kept their
 * history at all of them would take many times the memory that they were admitted for. */
static void drop_empty_shares(struct key *key)
{
    subcluster_set empty = key->with_shares & ~key->open & ~key->unsure;
    for (const struct row *row = key->rows; row != NULL && empty != 0; row = row->hh.next) {
        empty &= ~(row->sent | row->queued | row->in_flight);
    }
    empty &= ~(key->any->sent | key->any->queued | key->any->in_flight);
    FOR_EACH_SUBCLUSTER (s, empty) {
        empty &= key_share(key, s)->granted == 0 ? empty : ~subcluster_bit(s);
    }
    key_drop_shares(key, empty);
    key->reached &= ~empty;
}

/* Host and rack rows go to an RM from the key's first share there until it needs no more. The few
 * of one key among many go only while it has a share there. */
static void follow_shares(struct ledger *ledger, struct key *key)
{
    struct ask_targets *targets = &ledger->targets;
    bool stays_open = row_need(key->any) > 0 &&
                      !(has_many_keys(ledger) && HASH_COUNT(key->rows) <= MAX_SUBCLUSTERS);
    subcluster_set open = stays_open ? key->open & ask_targets_eligible(targets, key) : 0;
    FOR_EACH_SUBCLUSTER (s, key->with_shares) {
        struct share *share = key_own_share(key, s);
        ledger->unsent[s].pending += share_pending(share) - share->summed;
        share->summed = share_pending(share);
        open |= share_asked(share) > 0 ? subcluster_bit(s) : 0;
    }
    subcluster_set toggled = open ^ key->open;
    key->open = open;
    key->reached |= open;
    targets->asked |= open;
    for (struct row *row = toggled ? key->rows : NULL; row != NULL; row = row->hh.next) {
        follow_row(ledger, row, toggled);
    }
    FOR_EACH_SUBCLUSTER (s, key->reached) {
        (key->reworded ? unsent_rows_resend : unsent_rows_follow)(&ledger->unsent[s], targets,
                                                                  key->any);
    }
    key->reworded = false;
}

static bool is_unserved(const struct ledger *ledger, const struct key *key)
{
    return !key->awaits_listings && row_need(key->any) > 0 &&
           shares_sum(key, ledger->targets.up) == 0;
}

void ledger_expect_rows(struct ledger *ledger, bool expected)
{
    ledger->expects_rows = expected;
    if (expected || !ledger->refusal_postponed) {
        return;
    }
    ledger->refusal_postponed = false;
    for (struct key *key = ledger->demand.keys; key != NULL; key = key->hh.next) {
        if (is_unserved(ledger, key)) {
            demand_mark_key_changed(&ledger->demand, key);
        }
    }
}

static void note_moves(struct ledger *ledger, const struct step *step, int64_t moved)
{
    if (moved > 0) {
        ledger->has_moved_asks = true;
        step->update->tally.moved += moved;
        step_log(step, LOG_LEVEL_INFO, "asks_moved",
                 "%lld pending containers left sub-clusters that are full or granted none in time",
                 (long long)moved);
    }
}

/* Returns how many of its containers have moved. */
static int32_t split_key(struct ledger *ledger, struct key *key)
{
    struct ask_targets *targets = &ledger->targets;
    ledger->has_moved_asks |= rebalance_judge(key, targets);
    shares_reconcile(key, targets);
    int32_t moved = rebalance_move(key, targets);
    if (row_need(key->any) > 0) {
        ledger->watched |= policy_goes_by_headroom(targets->policy) ? targets->usable : key->full;
    }
    if (rebalance_is_on(targets) && shares_sum(key, key_blocked(key)) > 0) {
        ledger->watched |= targets->usable;
    }
    /* Many keys wait everywhere by themselves, and were not admitted for more shares. */
    if (!has_many_keys(ledger) && !targets->context.lacks_memory) {
        rebalance_add_extra(key, targets);
    }
    return moved;
}

/* Returns how many of its containers have moved. */
static int32_t reconcile_key(struct ledger *ledger, struct key *key)
{
    struct demand *demand = &ledger->demand;
    bool has_awaited_listings = key->awaits_listings;
    int32_t moved = 0;
    ledger->targets.has_labels |= *ask_targets_label(&ledger->targets, key) != '\0';
    key->awaits_listings = topology_hints_key_must_wait(&ledger->targets, key);
    if (key->awaits_listings) {
        shares_reset(key);
    } else {
        ledger->has_moved_asks |= has_awaited_listings;
        moved = split_key(ledger, key);
    }
    bool impossible = is_unserved(ledger, key) && is_impossible(&ledger->targets, key);
    if (impossible && ledger->expects_rows) {
        ledger->refusal_postponed = true;
    } else if (impossible) {
        pointers_push(&ledger->impossible, key);
    }
    if (row_need(key->any) == 0) {
        key->refused = 0;
        demand_set_impossible(key, false);
    }
    follow_shares(ledger, key);
    if (has_many_keys(ledger)) {
        drop_empty_shares(key);
    }
    dirty_records_mark(demand->dirty, &key->any->stored);
    key->changed = false;
    demand_collect(demand, key->any);
    return moved;
}

void ledger_reconcile(struct ledger *ledger, const struct step *step)
{
    struct demand *demand = &ledger->demand;
    int64_t moved = 0;
    pointers_free(&ledger->impossible);
    demand_trim(demand);
    for (size_t i = 0; i < demand->changed_keys.count; i++) {
        moved += reconcile_key(ledger, demand->changed_keys.items[i]);
    }
    note_moves(ledger, step, moved);
    ledger->watched = demand->need > 0 ? ledger->watched : 0;
    for (size_t i = 0; i < demand->changed_rows.count; i++) {
        struct row *row = demand->changed_rows.items[i];
        follow_row(ledger, row, ~(subcluster_set)0);
        row->changed = false;
        demand_collect(demand, row);
    }
    pointers_free(&demand->changed_keys);
    pointers_free(&demand->changed_rows);
}

void ledger_set_submission(struct ledger *ledger, const char *user, const char *queue,
                           const char *label)
{
    uint64_t tenant =
        hash_of(&fixed_key, user, strlen(user)) * 3 + hash_of(&fixed_key, queue, strlen(queue));
    if (tenant != ledger->targets.tenant) {
        free(ledger->targets.queue_label.name);
        ledger->targets.queue_label = (struct queue_label){0};
    }
    ledger->targets.tenant = tenant;
    alloc_set_string(&ledger->targets.label, label);
}

void ledger_note_queue_label(struct ledger *ledger, const char *name)
{
    alloc_set_string(&ledger->targets.queue_label.name, name);
    ledger->targets.queue_label.is_answered = true;
}

void ledger_ask_queue_label_at(struct ledger *ledger, int64_t time)
{
    ledger->targets.queue_label.ask_at = time;
}

void ledger_set_context(struct ledger *ledger, struct ask_context context)
{
    ledger->has_new_replies |= context.blacklisted != ledger->targets.context.blacklisted;
    ledger->targets.context = context;
}

void ledger_note_moves_sent(struct ledger *ledger)
{
    ledger->has_moved_asks = false;
}

void ledger_note_figures(struct ledger *ledger)
{
    ledger->has_new_replies = true;
}

void ledger_acknowledge(struct ledger *ledger, const struct step *step, int subcluster)
{
    unsent_rows_acknowledge(&ledger->unsent[subcluster], &ledger->demand, &ledger->targets,
                            step->now);
    ledger->has_new_replies = true;
}

int64_t ledger_next_rebalance(const struct ledger *ledger)
{
    int64_t patience = ledger->demand.view->timing.rebalance_after;
    if (!ledger->has_new_replies || ledger->demand.need == 0 ||
        !rebalance_is_on(&ledger->targets)) {
        return NEVER;
    }
    int64_t pause = patience / LOOKS_PER_PATIENCE;
    pause = pause < LONGEST_LOOK_PAUSE_MS ? pause : LONGEST_LOOK_PAUSE_MS;
    return ledger->rebalanced_at + (ledger->demand.next_key ? 1 : pause);
}

void ledger_rebalance(struct ledger *ledger, const struct step *step)
{
    ledger->rebalanced_at = step->now;
    int64_t moved = 0;
    struct key *key = ledger->demand.next_key ?: ledger->demand.keys;
    for (int i = 0; key != NULL && i < KEYS_PER_REBALANCE; i++, key = key->hh.next) {
        if (key->changed || key->awaits_listings) {
            continue;
        }
        bool is_judged_anew = rebalance_judge(key, &ledger->targets);
        int32_t count = rebalance_move(key, &ledger->targets);
        if (is_judged_anew || count > 0) {
            ledger->has_moved_asks = true;
            demand_mark_key_changed(&ledger->demand, key);
        }
        moved += count;
    }
    ledger->demand.next_key = key;
    note_moves(ledger, step, moved);
    ledger->has_new_replies = key != NULL;
}

/* A row that the RM holds but the ledger does not: it is made only to be cancelled. */
static struct row *stray_row(struct ledger *ledger, const struct key *key,
                             const struct container *container, const char *name)
{
    struct ask ask = {
        .priority = container->priority,
        .allocation_request_id = container->allocation_request_id,
        .execution_type =
            key ? (enum execution_type)key->id.execution_type : container->execution_type,
        .resource_name = name,
        .capability = &container->resource,
    };
    return demand_row_of(&ledger->demand, &ask);
}

void ledger_reject_grant(struct ledger *ledger, int subcluster, const struct container *container)
{
    struct demand *demand = &ledger->demand;
    subcluster_set bit = subcluster_bit(subcluster);
    struct key *key = grant_reservation_find_key(demand, container);
    key = key ? key : stray_row(ledger, NULL, container, RESOURCE_ANY)->key;
    key->reached |= bit;
    unsent_rows_note_grant(&ledger->unsent[subcluster], key);
    key->any->sent |= bit;
    ledger->targets.rms[subcluster].first_miss_at = 0;
    key_own_share(key, subcluster)->sent = SENT_UNKNOWN;
    demand_mark_key_changed(demand, key);

    /* The RM has lowered its host and rack rows too. */
    struct row *host = demand_find_row(demand, key, container->host);
    if (host == NULL && !key->any->relax_locality && strlen(container->host) <= MAX_NAME_LENGTH) {
        host = stray_row(ledger, key, container, container->host);
        host->sent |= bit;
    }
    if (host != NULL) {
        demand_mark_row_changed(demand, host);
    }
    const char *rack_name = topology_rack_of_host(demand->view->topology, container->host);
    struct row *rack = rack_name ? demand_find_row(demand, key, rack_name) : NULL;
    if (rack != NULL) {
        demand_mark_row_changed(demand, rack);
        return;
    }
    for (struct row *row = key->rows; row != NULL; row = row->hh.next) {
        if (row_is_rack(row)) {
            demand_mark_row_changed(demand, row);
        }
    }
}

bool ledger_take_grant(struct ledger *ledger, int subcluster, const struct container *container,
                       struct grant_reservation *reservation)
{
    struct key *key = grant_reservation_find_key(&ledger->demand, container);
    if (key == NULL || !shares_admit(key, &ledger->targets, subcluster) ||
        !grant_reservation_take(&ledger->demand, key, container, reservation)) {
        ledger_reject_grant(ledger, subcluster, container);
        return false;
    }
    key->reached |= subcluster_bit(subcluster);
    key->any->sent |= subcluster_bit(subcluster);
    unsent_rows_note_grant(&ledger->unsent[subcluster], key);
    shares_record_grant(reservation, subcluster);
    rebalance_note_grant(key, &ledger->targets, subcluster);
    return true;
}

bool ledger_reserve_again(struct ledger *ledger, int subcluster, const struct container *container,
                          struct grant_reservation *reservation)
{
    struct key *key = grant_reservation_find_key(&ledger->demand, container);
    if (key != NULL && !grant_reservation_take(&ledger->demand, key, container, reservation)) {
        shares_retract_grant(key, reservation, subcluster);
    }
    return reservation->key != NULL;
}

void ledger_drop_reservation(struct ledger *ledger, int subcluster,
                             struct grant_reservation *reservation)
{
    shares_retract_grant(reservation->key, reservation, subcluster);
    grant_reservation_drop(&ledger->demand, reservation);
}

static void resync(struct ledger *ledger, int subcluster, enum resync_cause cause)
{
    resync_start(&ledger->resync, &ledger->demand, &ledger->targets, ledger->unsent, subcluster,
                 cause);
}

void ledger_note_maximum(struct ledger *ledger, int subcluster, const struct resource *maximum)
{
    ask_targets_note_maximum(&ledger->targets, subcluster, maximum);
    resync(ledger, subcluster, RESYNC_MAXIMUM);
}

void ledger_resend(struct ledger *ledger, int subcluster)
{
    unsent_rows_take_back(&ledger->unsent[subcluster], true);
    resync(ledger, subcluster, RESYNC_COUNTS);
}

void ledger_forget(struct ledger *ledger, int subcluster)
{
    unsent_rows_forget(&ledger->unsent[subcluster], &ledger->demand);
    row_passes_start(&ledger->demand, &ledger->targets, PASS_REVIEW);
}

void ledger_resend_zeros(struct ledger *ledger, int subcluster)
{
    resync(ledger, subcluster, RESYNC_ZEROS);
}
