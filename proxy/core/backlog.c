#include "proxy/core/backlog.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"
#include "proxy/core/limits.h"
#include "proxy/core/step.h"

struct flying_row {
    struct row *row;
    struct shape *shape; /* of its key's ANY at the time, or NULL for a zero row */
};

static void clear_flying(struct backlog *backlog)
{
    for (size_t i = 0; i < backlog->flying_count; i++) {
        shape_assign(&backlog->flying[i].shape, NULL);
    }
    free(backlog->flying);
    backlog->flying = NULL;
    backlog->flying_count = 0;
}

static void free_queue(struct row_queue *queue)
{
    pointers_free(&queue->rows);
    *queue = (struct row_queue){0};
}

void backlog_free(struct backlog *backlog)
{
    clear_flying(backlog);
    free_queue(&backlog->places);
    free_queue(&backlog->anys);
    pointers_free(&backlog->unsure);
}

static struct share *share_of(const struct backlog *backlog, const struct row *row)
{
    return key_own_share(row->key, backlog->subcluster);
}

static int32_t target_of(const struct backlog *backlog, const struct outlook *outlook,
                         const struct row *row)
{
    if (row_is_any(row)) {
        return share_pending(key_share(row->key, backlog->subcluster));
    }
    subcluster_set route = policy_route(outlook->policy, outlook->usable, row->location);
    return subcluster_in(backlog->subcluster, route & row->key->open) ? row_need(row) : 0;
}

static bool is_due(const struct backlog *backlog, const struct row *row, int32_t target)
{
    if (target == 0 && !subcluster_in(backlog->subcluster, row->sent | row->flying)) {
        return false;
    }
    return !row_is_any(row) || key_share(row->key, backlog->subcluster)->told != target;
}

static void enqueue(struct backlog *backlog, struct row *row)
{
    if (!subcluster_in(backlog->subcluster, row->queued)) {
        row->queued |= subcluster_bit(backlog->subcluster);
        pointers_push(row_is_any(row) ? &backlog->anys.rows : &backlog->places.rows, row);
    }
}

void backlog_follow(struct backlog *backlog, const struct outlook *outlook, struct row *row)
{
    if (is_due(backlog, row, target_of(backlog, outlook, row))) {
        enqueue(backlog, row);
    }
}

void backlog_restate(struct backlog *backlog, const struct outlook *outlook, struct row *row)
{
    if (row_is_any(row)) {
        share_of(backlog, row)->told = TOLD_UNKNOWN;
    }
    backlog_follow(backlog, outlook, row);
}

/* An RM validates zero rows too, so they go with a size that it is known to take. */
static struct ask zero_row(const struct backlog *backlog, const struct outlook *outlook,
                           const struct row *row)
{
    static const struct resource nothing;
    const struct shape *accepted = key_share(row->key, backlog->subcluster)->accepted;
    struct ask ask = demand_ask_of(row, 0);
    ask.label = accepted && row_is_any(row) ? accepted->label : NULL;
    ask.capability = accepted ? accepted->size : row->shape->size;
    if (backlog->bare_zeros ||
        !outlook_holding(outlook, subcluster_bit(backlog->subcluster), ask.capability)) {
        ask.label = NULL;
        ask.capability = &nothing;
    }
    return ask;
}

/* Moves as many of the round to `rows` as the call has room for. Rows share their shape only in
 * memory, so a large one takes the room of several. */
static void dequeue(struct row_queue *queue, struct pointers *rows, int *room)
{
    void **items = queue->rows.items;
    for (; queue->in_round > 0 && *room > 0; queue->in_round--) {
        struct row *row = items[queue->taken++];
        *room -= 1 + (int)(row->shape->bytes / SHAPE_BYTES_WORTH_A_ROW);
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
static struct pointers next_rows(struct backlog *backlog)
{
    struct row_queue *places = &backlog->places;
    struct row_queue *anys = &backlog->anys;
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

size_t backlog_length(const struct backlog *backlog)
{
    return backlog->places.rows.count - backlog->places.taken + backlog->anys.rows.count -
           backlog->anys.taken;
}

bool backlog_is_behind(const struct backlog *backlog)
{
    return backlog_length(backlog) > 0;
}

void backlog_compose(struct backlog *backlog, struct demand *demand, const struct outlook *outlook,
                     struct arena *arena, struct allocate_request *request)
{
    struct pointers rows = next_rows(backlog);
    backlog->overflows = backlog_is_behind(backlog);
    if (rows.count == 0) {
        backlog->one_shape_a_call = false;
        return;
    }
    subcluster_set bit = subcluster_bit(backlog->subcluster);
    backlog->flying = alloc_resize(backlog->flying, rows.count, sizeof(*backlog->flying));
    struct shape *first = NULL;
    for (size_t i = 0; i < rows.count; i++) {
        struct row *row = rows.items[i];
        int32_t target = target_of(backlog, outlook, row);
        struct shape *shape = target > 0 ? row->key->any->shape : NULL;
        row->queued &= ~bit;
        if (!is_due(backlog, row, target)) {
            demand_collect(demand, row);
            continue;
        }
        first = first ? first : shape;
        if (shape && backlog->one_shape_a_call && !shape_validates_alike(shape, first)) {
            enqueue(backlog, row);
            continue;
        }
        *ARRAY_PUSH(arena, request->asks) =
            shape ? demand_ask_of(row, target) : zero_row(backlog, outlook, row);
        if (row_is_any(row)) {
            share_of(backlog, row)->told = target;
        }
        row->flying |= bit;
        struct flying_row *flying = &backlog->flying[backlog->flying_count++];
        *flying = (struct flying_row){.row = row};
        shape_assign(&flying->shape, shape);
    }
    pointers_free(&rows);
}

void backlog_note_grant(struct backlog *backlog, struct key *key)
{
    struct share *share = key_own_share(key, backlog->subcluster);
    share->told -= share->told > 0;
    share->just_granted = true;
    if (!subcluster_in(backlog->subcluster, key->unsure)) {
        key->unsure |= subcluster_bit(backlog->subcluster);
        pointers_push(&backlog->unsure, key);
    }
}

/* The RM may have granted before or after it read our row. Saying the count again while grants flow
 * would only repeat that race, so it waits for a reply without one. */
static void restate_quiet_keys(struct backlog *backlog, struct demand *demand,
                               const struct outlook *outlook)
{
    size_t kept = 0;
    for (size_t i = 0; i < backlog->unsure.count; i++) {
        struct key *key = backlog->unsure.items[i];
        struct share *share = key_own_share(key, backlog->subcluster);
        if (share->just_granted) {
            share->just_granted = false;
            backlog->unsure.items[kept++] = key;
        } else {
            key->unsure &= ~subcluster_bit(backlog->subcluster);
            backlog_restate(backlog, outlook, key->any);
            demand_collect(demand, key->any);
        }
    }
    backlog->unsure.count = kept;
}

static void acknowledge_any(struct share *share, struct shape *shape, int64_t now)
{
    if (shape != NULL) {
        shape_assign(&share->accepted, shape);
    }
    if (shape == NULL || share->told == 0) {
        share->waiting_since = NEVER;
    } else if (share->waiting_since == NEVER) {
        share->waiting_since = now;
    }
}

/* An RM without opportunistic scheduling keeps one count for both execution types, so a zero row of
 * one type has also cancelled the other's. */
static void restate_twin(struct backlog *backlog, const struct demand *demand,
                         const struct outlook *outlook, const struct row *zeroed)
{
    struct key_id id = zeroed->key->id;
    id.execution_type =
        id.execution_type == EXECUTION_GUARANTEED ? EXECUTION_OPPORTUNISTIC : EXECUTION_GUARANTEED;
    struct key *key = demand_find_key(demand, id);
    if (key == NULL) {
        return;
    }
    struct row *twin = row_is_any(zeroed) ? key->any : demand_find_row(demand, key, zeroed->name);
    if (twin != NULL && target_of(backlog, outlook, twin) > 0) {
        backlog_restate(backlog, outlook, twin);
    }
}

void backlog_acknowledge(struct backlog *backlog, struct demand *demand,
                         const struct outlook *outlook, int64_t now)
{
    subcluster_set bit = subcluster_bit(backlog->subcluster);
    for (size_t i = 0; i < backlog->flying_count; i++) {
        struct row *row = backlog->flying[i].row;
        struct shape *shape = backlog->flying[i].shape;
        row->flying &= ~bit;
        row->sent = shape ? row->sent | bit : row->sent & ~bit;
        if (row_is_any(row)) {
            acknowledge_any(share_of(backlog, row), shape, now);
            if (shape != NULL && shape_validates_alike(shape, row->shape)) {
                demand_set_impossible(row->key, false);
            }
        }
        if (shape == NULL) {
            restate_twin(backlog, demand, outlook, row);
        }
        demand_collect(demand, row);
    }
    clear_flying(backlog);
    restate_quiet_keys(backlog, demand, outlook);
}

void backlog_take_back(struct backlog *backlog, bool may_have_arrived)
{
    subcluster_set bit = subcluster_bit(backlog->subcluster);
    for (size_t i = 0; i < backlog->flying_count; i++) {
        struct row *row = backlog->flying[i].row;
        row->flying &= ~bit;
        row->sent |= may_have_arrived ? bit : 0;
        if (row_is_any(row)) {
            share_of(backlog, row)->told = TOLD_UNKNOWN;
        }
        enqueue(backlog, row);
    }
    clear_flying(backlog);
}

int backlog_flying_shapes(const struct backlog *backlog)
{
    const struct shape *first = NULL;
    for (size_t i = 0; i < backlog->flying_count; i++) {
        const struct shape *shape = backlog->flying[i].shape;
        if (shape && first && !shape_validates_alike(shape, first)) {
            return 2;
        }
        first = first ? first : shape;
    }
    return first != NULL;
}

void backlog_blame(struct backlog *backlog, struct demand *demand)
{
    for (size_t i = 0; i < backlog->flying_count; i++) {
        struct key *key = backlog->flying[i].row->key;
        const struct shape *shape = backlog->flying[i].shape;
        if (shape != NULL && shape_validates_alike(shape, key->any->shape)) {
            key->refused |= subcluster_bit(backlog->subcluster);
            demand_unsettle(demand, key);
        }
    }
    backlog->one_shape_a_call = false;
}

void backlog_forget(struct backlog *backlog, struct demand *demand)
{
    subcluster_set others = ~subcluster_bit(backlog->subcluster);
    backlog_free(backlog);
    for (struct key *key = demand->keys; key != NULL; key = key->hh.next) {
        if (!subcluster_in(backlog->subcluster, key->reached)) {
            continue;
        }
        struct share *share = key_own_share(key, backlog->subcluster);
        share->told = 0;
        share->waiting_since = NEVER;
        key->open &= others;
        key->unsure &= others;
        FOR_EACH_ROW (row, key) {
            row->sent &= others;
            row->queued &= others;
            row->flying &= others;
        }
    }
}
