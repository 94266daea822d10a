#include "proxy/core/state/growth.h"

#include "policies/constraints/statement.h"
#include "proxy/core/state/footprint.h"

struct new_key {
    struct key_id id;
    UT_hash_handle hh;
};

/* False if the call has named the key before. */
static bool note_new_key(struct growth *growth, const struct hash_key *hash_key, struct key_id id)
{
    struct new_key *key;
    KEYED_FIND(hash_key, growth->new_keys, &id, sizeof(id), key);
    if (key != NULL) {
        return false;
    }
    key = arena_alloc(&growth->arena, 1, sizeof(*key));
    key->id = id;
    KEYED_ADD(hash_key, growth->new_keys, &key->id, sizeof(id), key);
    hash_grow_early(&key->hh);
    return true;
}

/* `likely` is the spec that the row has or would begin with, or NULL. */
static void add_spec(struct growth *growth, const struct ask *ask, const struct ask_spec *likely)
{
    if ((likely == NULL || !ask_spec_is_of(likely, ask)) &&
        ask_spec_follow(&growth->last_spec, ask, &growth->spec_bytes)) {
        growth->memory += 2 * growth->last_spec->bytes; /* the ledger may need one of its own */
    }
}

/* The hosts and racks of a key mostly come together. True if the last one was of this ask's key. */
static bool retried_calls_key(struct growth *growth, const struct ask *ask)
{
    struct key_id id = key_id_of(ask);
    bool is_same = memcmp(&growth->last_located, &id, sizeof(id)) == 0;
    growth->last_located = id;
    return is_same;
}

void growth_add_ask(struct growth *growth, const struct demand *demand,
                    const struct ask_targets *targets, const struct ask *ask)
{
    const struct key *key = demand_find_key(demand, key_id_of(ask));
    const struct row *row = key ? demand_find_row(demand, key, ask->resource_name) : NULL;
    bool is_any = row_name_is_any(ask->resource_name);
    growth->bytes += size_above(demand_bytes_of(ask), row ? demand_bytes_of_row(row) : 0);
    add_spec(growth, ask, row ? row->spec : (key ? key->any->spec : NULL));
    if (is_any) {
        growth->memory += size_above(footprint_of_shares(targets, ask->containers),
                                     footprint_of_shares(targets, row ? row->want : 0));
    } else if (row == NULL) {
        growth->rows++;
        bool begins_table = (key == NULL || key->rows == NULL) && !retried_calls_key(growth, ask);
        growth->memory += begins_table ? footprint_of_row_table() : 0;
        /* A placed row may pass through to the ledger. */
        growth->memory += (1 + demand->is_placed) * footprint_of_row(targets, ask->resource_name);
    }
    if (key == NULL && note_new_key(growth, &demand->view->hash_key, key_id_of(ask))) {
        struct ask any = *ask;
        any.resource_name = RESOURCE_ANY;
        growth->rows++;
        growth->bytes += is_any ? 0 : demand_bytes_of(&any);
        growth->memory += footprint_of_key(demand->is_placed);
        growth->memory += demand->is_placed ? footprint_of_pick() : 0;
    }
}

void growth_add_request(struct growth *growth, const struct ask_targets *targets,
                        const struct scheduling_request *request, const struct ask *any)
{
    size_t bytes = 2 * demand_bytes_of(any) + request->constraint.size + request->unknown.size;
    for (size_t i = 0; i < request->tags.count; i++) {
        const char *tag = request->tags.items[i];
        bytes += demand_bytes_of(any) + 2 * strlen(tag);
        /* Each of our own may name a host, and so make a row. */
        growth->memory += strcasestr(tag, TAG_PREFIX) ? 2 * footprint_of_row(targets, tag) : 0;
    }
    growth->rows += 1 + request->tags.count;
    growth->bytes += bytes;
    growth->memory += footprint_of_request(bytes, any->containers) + footprint_of_key(true) +
                      footprint_of_pick() + footprint_of_shares(targets, any->containers);
    add_spec(growth, any, NULL);
}

void growth_free(struct growth *growth)
{
    ask_spec_assign(&growth->last_spec, NULL);
    HASH_CLEAR(hh, growth->new_keys);
    arena_free(&growth->arena);
    *growth = (struct growth){0};
}
