#include "proxy/core/ledger/unsent_rows.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"
#include "proxy/core/step/event.h"
#include "proxy/core/step/limits.h"

struct row_in_flight {
    struct row *row;
    struct ask_spec *spec; /* of its key's ANY at the time, or NULL for a zero row */
};

static void clear_in_flight(struct unsent_rows *unsent)
{
    for (size_t i = 0; i < unsent->in_flight_count; i++) {
        ask_spec_assign(&unsent->in_flight[i].spec, NULL);
    }
    free(unsent->in_flight);
    unsent->in_flight = NULL;
    unsent->in_flight_count = 0;
}

static void free_queue(struct row_queue *queue)
{
    pointers_free(&queue->rows);
    *queue = (struct row_queue){0};
}

void unsent_rows_free(struct unsent_rows *unsent)
{
    clear_in_flight(unsent);
    free_queue(&unsent->places);
    free_queue(&unsent->anys);
    pointers_free(&unsent->unsure);
}

static struct share *share_of(const struct unsent_rows *unsent, const struct row *row)
{
    return key_own_share(row->key, unsent->subcluster);
}

static int32_t target_of(const struct unsent_rows *unsent, const struct ask_targets *targets,
                         const struct row *row)
{
    if (row_is_any(row)) {
        return share_asked(key_share(row->key, unsent->subcluster));
    }
    subcluster_set route = policy_route(targets->policy, targets->usable, row->location);
    return subcluster_in(unsent->subcluster, route & row->key->open) ? row_need(row) : 0;
}

static bool is_due(const struct unsent_rows *unsent, const struct row *row, int32_t target)
{
    if (target == 0 && !subcluster_in(unsent->subcluster, row->sent | row->in_flight)) {
        return false;
    }
    return !row_is_any(row) || key_share(row->key, unsent->subcluster)->sent != target;
}

static void enqueue(struct unsent_rows *unsent, struct row *row)
{
    if (!subcluster_in(unsent->subcluster, row->queued)) {
        row->queued |= subcluster_bit(unsent->subcluster);
        pointers_push(row_is_any(row) ? &unsent->anys.rows : &unsent->places.rows, row);
    }
}

void unsent_rows_follow(struct unsent_rows *unsent, const struct ask_targets *targets,
                        struct row *row)
{
    if (is_due(unsent, row, target_of(unsent, targets, row))) {
        enqueue(unsent, row);
    }
}

void unsent_rows_resend(struct unsent_rows *unsent, const struct ask_targets *targets,
                        struct row *row)
{
    if (row_is_any(row)) {
        share_of(unsent, row)->sent = SENT_UNKNOWN;
    }
    unsent_rows_follow(unsent, targets, row);
}

/* An RM validates zero rows too, so they go with a size that it is known to take. */
static struct ask zero_row(const struct unsent_rows *unsent, const struct ask_targets *targets,
                           const struct row *row)
{
    static const struct resource nothing;
    const struct ask_spec *accepted = key_share(row->key, unsent->subcluster)->accepted;
    struct ask ask = demand_ask_of(row, 0);
    ask.label = accepted && row_is_any(row) ? accepted->label : NULL;
    ask.capability = accepted ? accepted->size : row->spec->size;
    if (unsent->bare_zeros ||
        !ask_targets_holding(targets, subcluster_bit(unsent->subcluster), ask.capability)) {
        ask.label = NULL;
        ask.capability = &nothing;
    }
    return ask;
}

/* Moves as many of the round to `rows` as the call has room for. Rows share their spec only in
 * memory, so a large one takes the room of several. */
static void dequeue(struct row_queue *queue, struct pointers *rows, int *room)
{
    void **items = queue->rows.items;
    for (; queue->in_round > 0 && *room > 0; queue->in_round--) {
        struct row *row = items[queue->taken++];
        *room -= 1 + (int)(row->spec->bytes / SPEC_BYTES_WORTH_A_ROW);
        pointers_push(rows, row);
    }
    size_t left = queue->rows.count - queue->taken;
    if (left == 0) {
        free_queue(queue);
    } else if (left < queue->taken) {
        memcpy(items, items + queue->taken, left * sizeof(*items));
        queue->rows.count = left;
        queue->taken = 0;
    }
}

/* The rest of this round, and then the start of the next. The caller frees the list. */
static struct pointers next_rows(struct unsent_rows *unsent)
{
    struct row_queue *places = &unsent->places;
    struct row_queue *anys = &unsent->anys;
    struct pointers rows = {0};
    int room = MAX_ROWS_PER_CALL;
    dequeue(places, &rows, &room);
    dequeue(anys, &rows, &room);
    if (room > 0) {
        places->in_round = places->rows.count - places->taken;
        anys->in_round = anys->rows.count - anys->taken;
        dequeue(places, &rows, &room);
        dequeue(anys, &rows, &room);
    }
    return rows;
}

size_t unsent_rows_length(const struct unsent_rows *unsent)
{
    return unsent->places.rows.count - unsent->places.taken + unsent->anys.rows.count -
           unsent->anys.taken;
}

bool unsent_rows_is_behind(const struct unsent_rows *unsent)
{
    return unsent_rows_length(unsent) > 0;
}

void unsent_rows_compose(struct unsent_rows *unsent, struct demand *demand,
                         const struct ask_targets *targets, struct arena *arena,
                         struct allocate_request *request)
{
    struct pointers rows = next_rows(unsent);
    unsent->overflows = unsent_rows_is_behind(unsent);
    if (rows.count == 0) {
        unsent->one_spec_a_call = false;
        return;
    }
    subcluster_set bit = subcluster_bit(unsent->subcluster);
    unsent->in_flight = alloc_resize(unsent->in_flight, rows.count, sizeof(*unsent->in_flight));
    struct ask_spec *first = NULL;
    for (size_t i = 0; i < rows.count; i++) {
        struct row *row = rows.items[i];
        int32_t target = target_of(unsent, targets, row);
        struct ask_spec *spec = target > 0 ? row->key->any->spec : NULL;
        row->queued &= ~bit;
        if (!is_due(unsent, row, target)) {
            demand_collect(demand, row);
            continue;
        }
        first = first ? first : spec;
        if (spec && unsent->one_spec_a_call && !ask_spec_validates_alike(spec, first)) {
            enqueue(unsent, row);
            continue;
        }
        *ARRAY_PUSH(arena, request->asks) =
            spec ? demand_ask_of(row, target) : zero_row(unsent, targets, row);
        if (row_is_any(row)) {
            share_of(unsent, row)->sent = target;
        }
        row->in_flight |= bit;
        struct row_in_flight *in_flight = &unsent->in_flight[unsent->in_flight_count++];
        *in_flight = (struct row_in_flight){.row = row};
        ask_spec_assign(&in_flight->spec, spec);
    }
    pointers_free(&rows);
}

/* An RM without opportunistic scheduling keeps one count for both execution types. This is the key
 * of the other type, or NULL. */
static struct key *twin_of(const struct key *key)
{
    struct key_id id = key->id;
    id.execution_type =
        id.execution_type == EXECUTION_GUARANTEED ? EXECUTION_OPPORTUNISTIC : EXECUTION_GUARANTEED;
    return demand_find_key(key->demand, id);
}

void unsent_rows_note_grant(struct unsent_rows *unsent, struct key *key)
{
    struct share *share = key_own_share(key, unsent->subcluster);
    share->sent -= share->sent > 0;
    /* A grant that has crossed our row comes in the reply to the call that had the row. With a
     * twin, the RM's count is in doubt anyway. */
    share->just_granted = subcluster_in(unsent->subcluster, key->any->in_flight | key->unsure) ||
                          twin_of(key) != NULL;
    if (!share->just_granted && share->sent == 0) {
        key->any->sent &= ~subcluster_bit(unsent->subcluster);
    } else if (share->just_granted && !subcluster_in(unsent->subcluster, key->unsure)) {
        key->unsure |= subcluster_bit(unsent->subcluster);
        pointers_push(&unsent->unsure, key);
    }
}

/* The RM may have granted before or after it read our row. Saying the count again while grants flow
 * would only repeat that race, so it waits for a reply without one. */
static void resend_quiet_keys(struct unsent_rows *unsent, struct demand *demand,
                              const struct ask_targets *targets)
{
    size_t kept = 0;
    for (size_t i = 0; i < unsent->unsure.count; i++) {
        struct key *key = unsent->unsure.items[i];
        struct share *share = key_own_share(key, unsent->subcluster);
        if (share->just_granted) {
            share->just_granted = false;
            unsent->unsure.items[kept++] = key;
        } else {
            key->unsure &= ~subcluster_bit(unsent->subcluster);
            unsent_rows_resend(unsent, targets, key->any);
            demand_collect(demand, key->any);
        }
    }
    unsent->unsure.count = kept;
}

static void acknowledge_any(struct share *share, struct ask_spec *spec, int64_t now)
{
    if (spec != NULL) {
        ask_spec_assign(&share->accepted, spec);
    }
    if (spec == NULL || share->sent == 0) {
        share->waiting_since = NEVER;
    } else if (share->waiting_since == NEVER) {
        share->waiting_since = now;
    }
}

/* A zero row of one execution type has also cancelled the other's. */
static void resend_twin(struct unsent_rows *unsent, const struct demand *demand,
                        const struct ask_targets *targets, const struct row *zeroed)
{
    struct key *key = twin_of(zeroed->key);
    if (key == NULL) {
        return;
    }
    struct row *twin = row_is_any(zeroed) ? key->any : demand_find_row(demand, key, zeroed->name);
    if (twin != NULL && target_of(unsent, targets, twin) > 0) {
        unsent_rows_resend(unsent, targets, twin);
    }
}

void unsent_rows_acknowledge(struct unsent_rows *unsent, struct demand *demand,
                             const struct ask_targets *targets, int64_t now)
{
    subcluster_set bit = subcluster_bit(unsent->subcluster);
    for (size_t i = 0; i < unsent->in_flight_count; i++) {
        struct row *row = unsent->in_flight[i].row;
        struct ask_spec *spec = unsent->in_flight[i].spec;
        row->in_flight &= ~bit;
        row->sent = spec ? row->sent | bit : row->sent & ~bit;
        if (row_is_any(row)) {
            acknowledge_any(share_of(unsent, row), spec, now);
            if (spec != NULL && ask_spec_validates_alike(spec, row->spec)) {
                demand_set_impossible(row->key, false);
            }
        } else if (spec != NULL && !row->key->any->relax_locality &&
                   key_share(row->key, unsent->subcluster)->just_granted) {
            /* With autocorrect.container.allocation, the RM has subtracted the reply's grants from
             * this row, wherever they are. A strict ask cannot do without it. */
            unsent_rows_follow(unsent, targets, row);
        }
        if (spec == NULL) {
            resend_twin(unsent, demand, targets, row);
        }
        demand_collect(demand, row);
    }
    clear_in_flight(unsent);
    resend_quiet_keys(unsent, demand, targets);
}

void unsent_rows_take_back(struct unsent_rows *unsent, bool may_have_arrived)
{
    subcluster_set bit = subcluster_bit(unsent->subcluster);
    for (size_t i = 0; i < unsent->in_flight_count; i++) {
        struct row *row = unsent->in_flight[i].row;
        row->in_flight &= ~bit;
        row->sent |= may_have_arrived ? bit : 0;
        if (row_is_any(row)) {
            share_of(unsent, row)->sent = SENT_UNKNOWN;
        }
        enqueue(unsent, row);
    }
    clear_in_flight(unsent);
}

int unsent_rows_specs_in_flight(const struct unsent_rows *unsent)
{
    const struct ask_spec *first = NULL;
    for (size_t i = 0; i < unsent->in_flight_count; i++) {
        const struct ask_spec *spec = unsent->in_flight[i].spec;
        if (spec && first && !ask_spec_validates_alike(spec, first)) {
            return 2;
        }
        first = first ? first : spec;
    }
    return first != NULL;
}

void unsent_rows_separate_specs(struct unsent_rows *unsent)
{
    unsent->one_spec_a_call = unsent_rows_specs_in_flight(unsent) > 1;
}

void unsent_rows_suspect_zeros(struct unsent_rows *unsent)
{
    unsent->bare_zeros |= unsent->in_flight_count > 0;
}

void unsent_rows_mark_refused(struct unsent_rows *unsent, struct demand *demand)
{
    for (size_t i = 0; i < unsent->in_flight_count; i++) {
        struct key *key = unsent->in_flight[i].row->key;
        const struct ask_spec *spec = unsent->in_flight[i].spec;
        if (spec != NULL && ask_spec_validates_alike(spec, key->any->spec)) {
            key->refused |= subcluster_bit(unsent->subcluster);
            demand_mark_key_changed(demand, key);
        }
    }
    unsent->one_spec_a_call = false;
}

void unsent_rows_forget(struct unsent_rows *unsent, struct demand *demand)
{
    subcluster_set others = ~subcluster_bit(unsent->subcluster);
    unsent_rows_free(unsent);
    for (struct key *key = demand->keys; key != NULL; key = key->hh.next) {
        if (!subcluster_in(unsent->subcluster, key->reached)) {
            continue;
        }
        struct share *share = key_own_share(key, unsent->subcluster);
        share->sent = 0;
        share->waiting_since = NEVER;
        key->open &= others;
        key->unsure &= others;
        FOR_EACH_ROW (row, key) {
            row->sent &= others;
            row->queued &= others;
            row->in_flight &= others;
        }
    }
}
