#include "proxy/core/state/call_cost.h"

#include "policies/constraints/statements.h"
#include "proxy/core/state/footprint.h"

struct new_key {
    struct key_id id;
    UT_hash_handle hh;
};

/* False if the call has named the key before. */
static bool note_new_key(struct call_cost *cost, const struct hash_key *hash_key, struct key_id id)
{
    struct new_key *key;
    KEYED_FIND(hash_key, cost->new_keys, &id, sizeof(id), key);
    if (key != NULL) {
        return false;
    }
    key = arena_alloc(&cost->arena, 1, sizeof(*key));
    key->id = id;
    KEYED_ADD(hash_key, cost->new_keys, &key->id, sizeof(id), key);
    hash_grow_early(&key->hh);
    return true;
}

/* `likely` is the spec that the row has or would begin with, or NULL. */
static void add_spec(struct call_cost *cost, const struct ask *ask, const struct ask_spec *likely)
{
    if ((likely == NULL || !ask_spec_is_of(likely, ask)) &&
        ask_spec_follow(&cost->last_spec, ask, &cost->spec_bytes)) {
        cost->memory += 2 * cost->last_spec->bytes; /* the ledger may need one of its own */
    }
}

/* The hosts and racks of a key mostly come together. True if the last one was of this ask's key. */
static bool repeated_updates_key(struct call_cost *cost, const struct ask *ask)
{
    struct key_id id = key_id_of(ask);
    bool is_same = memcmp(&cost->last_located, &id, sizeof(id)) == 0;
    cost->last_located = id;
    return is_same;
}

void call_cost_add_ask(struct call_cost *cost, const struct demand *demand,
                       const struct ask_targets *targets, const struct ask *ask)
{
    const struct key *key = demand_find_key(demand, key_id_of(ask));
    const struct row *row = key ? demand_find_row(demand, key, ask->resource_name) : NULL;
    bool is_any = row_name_is_any(ask->resource_name);
    cost->bytes += size_above(demand_bytes_of(ask), row ? demand_bytes_of_row(row) : 0);
    add_spec(cost, ask, row ? row->spec : (key ? key->any->spec : NULL));
    if (is_any) {
        cost->memory += size_above(footprint_of_shares(targets, ask->containers),
                                   footprint_of_shares(targets, row ? row->want : 0));
    } else if (row == NULL) {
        cost->rows++;
        bool begins_table = (key == NULL || key->rows == NULL) && !repeated_updates_key(cost, ask);
        cost->memory += begins_table ? footprint_of_row_table() : 0;
        /* A placed row may pass through to the ledger. */
        cost->memory += (1 + demand->is_placed) * footprint_of_row(targets, ask->resource_name);
    }
    if (key == NULL && note_new_key(cost, &demand->view->hash_key, key_id_of(ask))) {
        struct ask any = *ask;
        any.resource_name = RESOURCE_ANY;
        cost->rows++;
        cost->bytes += is_any ? 0 : demand_bytes_of(&any);
        cost->memory += footprint_of_key(demand->is_placed);
        cost->memory += demand->is_placed ? footprint_of_pick() : 0;
    }
}

void call_cost_add_request(struct call_cost *cost, const struct ask_targets *targets,
                           const struct scheduling_request *request, const struct ask *any)
{
    size_t bytes = 2 * demand_bytes_of(any) + request->constraint.size + request->unknown.size;
    for (size_t i = 0; i < request->tags.count; i++) {
        const char *tag = request->tags.items[i];
        bytes += demand_bytes_of(any) + 2 * strlen(tag);
        /* Each of our own may name a host, and so make a row. */
        cost->memory += strcasestr(tag, TAG_PREFIX) ? 2 * footprint_of_row(targets, tag) : 0;
    }
    cost->rows += 1 + request->tags.count;
    cost->bytes += bytes;
    cost->memory += footprint_of_request(bytes, any->containers) + footprint_of_key(true) +
                    footprint_of_pick() + footprint_of_shares(targets, any->containers);
    add_spec(cost, any, NULL);
}

void call_cost_free(struct call_cost *cost)
{
    ask_spec_assign(&cost->last_spec, NULL);
    HASH_CLEAR(hh, cost->new_keys);
    arena_free(&cost->arena);
    *cost = (struct call_cost){0};
}
