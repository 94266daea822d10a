#include "proxy/core/ledger/demand.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "common/base/alloc.h"
#include "proxy/core/step/event.h"
#include "proxy/core/step/limits.h"

enum { IDLE_KEYS_KEPT = 32 };

/* Object stores and shared folders give these as the place of every block. */
static bool is_placeless(const char *name)
{
    return strcmp(name, "localhost") == 0 || strcmp(name, DEFAULT_RACK) == 0;
}

static void fold_case(const char *name, size_t length, char *folded)
{
    for (size_t i = 0; i < length; i++) {
        folded[i] = (char)tolower((unsigned char)name[i]);
    }
}

struct key *demand_find_key(const struct demand *demand, struct key_id id)
{
    struct key *key;
    KEYED_FIND(&demand->view->hash_key, demand->keys, &id, sizeof(id), key);
    return key;
}

struct row *demand_find_row(const struct demand *demand, const struct key *key, const char *name)
{
    if (row_name_is_any(name)) {
        return key->any;
    }
    size_t length = strlen(name);
    if (key->rows == NULL || length > MAX_NAME_LENGTH) {
        return NULL;
    }
    char folded[MAX_NAME_LENGTH];
    fold_case(name, length, folded);
    struct row *row;
    KEYED_FIND(&demand->view->hash_key, key->rows, folded, length, row);
    return row;
}

/* Adds the row's need to its key's sums, or with a sign of -1 takes it out. */
static void count_row(struct demand *demand, const struct row *row, int sign)
{
    struct key *key = row->key;
    int64_t need = (int64_t)sign * row_need(row);
    if (row_is_any(row)) {
        demand->need += need;
        demand->strict += row->relax_locality ? 0 : need;
        return;
    }
    key->located += need;
    demand->located += need;
    if (row->location.kind == LOCATION_UNKNOWN) {
        key->unlocated += need;
        demand->unlocated += need;
        demand->placeless += is_placeless(row->name) ? need : 0;
    }
    key_count_row(key, row, demand->view->home, need);
    if (row->relax_locality && row_is_rack(row)) {
        key->on_relaxed_racks += need;
    }
}

void demand_relocate(struct demand *demand, struct row *row)
{
    struct location location = topology_locate(demand->view->topology, row->name);
    if (location.kind != row->location.kind || location.owners != row->location.owners) {
        count_row(demand, row, -1);
        row->location = location;
        count_row(demand, row, 1);
        demand_mark_row_changed(demand, row);
        demand_mark_key_changed(demand, row->key);
    }
}

size_t demand_bytes_of(const struct ask *ask)
{
    return strlen(ask->resource_name) + (ask->label ? strlen(ask->label) : 0) +
           ask->capability->raw.size + ask->unknown.size;
}

size_t demand_bytes_of_row(const struct row *row)
{
    struct ask ask = demand_ask_of(row, 0);
    return demand_bytes_of(&ask);
}

/* `likely` if that is the spec of `ask`. It may be NULL. */
static struct ask_spec *spec_for(struct demand *demand, const struct ask *ask,
                                 struct ask_spec *likely)
{
    if (likely != NULL && ask_spec_is_of(likely, ask)) {
        return likely;
    }
    ask_spec_follow(&demand->last_spec, ask, &demand->dirty->bytes);
    return demand->last_spec;
}

static struct row *create_row(struct demand *demand, struct key *key, const char *name,
                              const struct ask *ask)
{
    static const enum record_kind kinds[2][2] = {{RECORD_KEY, RECORD_ROW},
                                                 {RECORD_PLACED_KEY, RECORD_PLACED_ROW}};
    size_t length = strlen(name);
    struct row *row = alloc_zeroed(1, sizeof(*row) + 2 * length + 1);
    memcpy(row->name, name, length + 1);
    row->key = key;
    ask_spec_assign(&row->spec, spec_for(demand, ask, key->any ? key->any->spec : NULL));
    row->relax_locality = true;
    dirty_records_add(demand->dirty, &row->stored, kinds[demand->is_placed][key->any != NULL]);
    demand->row_count++;
    demand->bytes += demand_bytes_of_row(row);
    if (key->any != NULL) {
        char *folded = row->name + length + 1;
        fold_case(name, length, folded);
        KEYED_ADD(&demand->view->hash_key, key->rows, folded, length, row);
        hash_grow_early(&row->hh);
        row->location = topology_locate(demand->view->topology, name);
    }
    return row;
}

static void free_row(struct demand *demand, struct row *row)
{
    for (int pass = 0; pass < PASS_COUNT; pass++) {
        row_cursor_pass_over(&demand->cursors[pass], row);
    }
    row_cursor_pass_over(&demand->resync_cursor, row);
    if (!row_is_any(row)) {
        HASH_DELETE(hh, row->key->rows, row);
    }
    dirty_records_delete(demand->dirty, &row->stored);
    demand->bytes -= demand_bytes_of_row(row);
    ask_spec_assign(&row->spec, NULL);
    demand->row_count--;
    free(row);
}

static void unlist_request(struct demand *demand, struct placement_state *placed)
{
    if (placed->listed != NULL) {
        HASH_DELETE(hh, demand->requests, placed);
        placed->listed = NULL;
    }
}

/* It has no hosts or racks. */
static void free_key(struct demand *demand, struct key *key)
{
    free_row(demand, key->any);
    FOR_EACH_SUBCLUSTER (s, key->with_shares) {
        ask_spec_assign(&key_own_share(key, s)->accepted, NULL);
    }
    if (demand->next_key == key) {
        demand->next_key = key->hh.next;
    }
    HASH_DELETE(hh, demand->keys, key);
    if (key->placed != NULL) {
        demand->bytes -= key->placed->request.size;
        unlist_request(demand, key->placed);
        bytes_free(&key->placed->request);
        free(key->placed->obstacle);
        free(key->placed);
    }
    free(key->shares);
    free(key->sums);
    free(key);
}

bool demand_free_some(struct demand *demand)
{
    for (int spent = 0; demand->keys != NULL && spent < ROWS_PER_BATCH;) {
        if (demand->keys->rows != NULL) {
            free_row(demand, demand->keys->rows);
            spent++;
        } else {
            free_key(demand, demand->keys);
            spent += ROWS_WORTH_A_KEY;
        }
    }
    return demand->keys != NULL;
}

void demand_free(struct demand *demand)
{
    while (demand->keys != NULL) {
        demand_free_some(demand);
    }
    ask_spec_assign(&demand->last_spec, NULL);
    pointers_free(&demand->changed_keys);
    pointers_free(&demand->changed_rows);
}

struct row *demand_row_of(struct demand *demand, const struct ask *ask)
{
    struct key *key = demand_find_key(demand, key_id_of(ask));
    if (key == NULL) {
        key = alloc_zeroed(1, sizeof(*key));
        key->id = key_id_of(ask);
        key->demand = demand;
        if (demand->is_placed) {
            key->placed = alloc_zeroed(1, sizeof(*key->placed));
            key->placed->asked_at = NEVER;
        }
        key->any = create_row(demand, key, RESOURCE_ANY, ask);
        KEYED_ADD(&demand->view->hash_key, demand->keys, &key->id, sizeof(key->id), key);
        hash_grow_early(&key->hh);
        demand_mark_key_changed(demand, key);
    }
    struct row *row = demand_find_row(demand, key, ask->resource_name);
    return row ? row : create_row(demand, key, ask->resource_name, ask);
}

static struct row *find_row_of(const struct demand *demand, const struct ask *ask)
{
    struct key *key = demand_find_key(demand, key_id_of(ask));
    return key ? demand_find_row(demand, key, ask->resource_name) : NULL;
}

void demand_set_request(struct key *key, struct bytes request, int64_t request_id)
{
    struct demand *demand = key->demand;
    struct placement_state *placed = key->placed;
    demand->bytes += request.size - placed->request.size;
    bytes_assign(&placed->request, request);
    unlist_request(demand, placed);
    placed->request_id = request_id;
    if (key_is_request(key)) {
        placed->listed = key;
        KEYED_ADD(&demand->view->hash_key, demand->requests, &placed->request_id,
                  sizeof(request_id), placed);
        hash_grow_early(&placed->hh);
    }
}

void demand_set_impossible(struct key *key, bool impossible)
{
    key->demand->impossible_keys += (size_t)impossible - (size_t)key->impossible;
    key->impossible = impossible;
}

void demand_mark_key_changed(struct demand *demand, struct key *key)
{
    if (key->prev != NULL) {
        DL_DELETE(demand->idle_keys, key);
        key->prev = NULL;
        demand->idle_count--;
    }
    if (!key->changed) {
        key->changed = true;
        pointers_push(&demand->changed_keys, key);
    }
}

void demand_mark_row_changed(struct demand *demand, struct row *row)
{
    if (!row->changed && !row_is_any(row)) {
        row->changed = true;
        pointers_push(&demand->changed_rows, row);
    }
}

void demand_set_row(struct demand *demand, struct row *row, int32_t want, int32_t reserved,
                    bool relax)
{
    if (want == row->want && reserved == row->reserved && relax == row->relax_locality) {
        return;
    }
    if (want != row->want || relax != row->relax_locality) {
        dirty_records_mark(demand->dirty, &row->stored);
    }
    count_row(demand, row, -1);
    row->want = want;
    row->reserved = reserved;
    row->relax_locality = relax;
    count_row(demand, row, 1);
    demand_mark_row_changed(demand, row);
    demand_mark_key_changed(demand, row->key);
}

void demand_cancel(struct demand *demand, struct row *row)
{
    demand_set_row(demand, row, row->reserved, row->reserved, row->relax_locality);
}

void demand_cancel_key(struct demand *demand, struct key *key)
{
    FOR_EACH_ROW (row, key) {
        demand_cancel(demand, row);
    }
}

void demand_cancel_requests(struct demand *demand, int64_t request_id)
{
    for (;;) {
        struct placement_state *placed;
        KEYED_FIND(&demand->view->hash_key, demand->requests, &request_id, sizeof(request_id),
                   placed);
        if (placed == NULL) {
            return;
        }
        demand_cancel_key(demand, placed->listed);
        unlist_request(demand, placed);
    }
}

void demand_apply(struct demand *demand, const struct ask *ask)
{
    if (ask->containers <= 0) {
        struct row *row = find_row_of(demand, ask);
        if (row != NULL && resource_equal(row->spec->size, ask->capability)) {
            demand_cancel(demand, row);
        }
        return;
    }
    struct row *row = demand_row_of(demand, ask);
    struct key *key = row->key;
    struct ask_spec *spec = spec_for(demand, ask, row->spec);
    if (spec != row->spec || ask->relax_locality != row->relax_locality) {
        dirty_records_mark(demand->dirty, &row->stored);
        if (row_is_any(row) && !ask_spec_validates_alike(spec, row->spec)) {
            key->refused = 0;
            demand_set_impossible(key, false);
        }
        key->reworded |= row_is_any(row);
        if (key->placed != NULL && row_is_any(row)) {
            key->placed->reach = SCOPE_HOST;
        }
        demand_mark_key_changed(demand, key);
    }
    demand->bytes -= demand_bytes_of_row(row);
    ask_spec_assign(&row->spec, spec);
    demand->bytes += demand_bytes_of_row(row);
    demand_set_row(demand, row, ask->containers, 0, ask->relax_locality);
    /* Sent even if the count is the same: the RM lowers racks that we may not know of. */
    demand_mark_row_changed(demand, row);
}

struct ask demand_ask_of(const struct row *row, int32_t containers)
{
    return (struct ask){
        .priority = row->key->id.priority,
        .allocation_request_id = row->key->id.allocation_request_id,
        .execution_type = row->key->id.execution_type,
        .enforce_execution_type = row->spec->enforce_execution_type,
        .resource_name = row->name,
        .capability = row->spec->size,
        .containers = containers,
        .relax_locality = row->relax_locality,
        .label = row->spec->label,
        .unknown = row->spec->unknown,
    };
}

static bool is_unused(const struct row *row)
{
    return row->want == 0 && !row->changed && (row->sent | row->queued | row->in_flight) == 0;
}

void demand_collect(struct demand *demand, struct row *row)
{
    struct key *key = row->key;
    if (!row_is_any(row) && is_unused(row)) {
        free_row(demand, row);
    }
    if (key->rows == NULL && is_unused(key->any) && !key->unsure && !key->changed &&
        key->prev == NULL) {
        DL_APPEND(demand->idle_keys, key);
        demand->idle_count++;
    }
}

void demand_trim(struct demand *demand)
{
    while (demand->idle_count > IDLE_KEYS_KEPT) {
        struct key *oldest = demand->idle_keys;
        DL_DELETE(demand->idle_keys, oldest);
        demand->idle_count--;
        free_key(demand, oldest);
    }
}
