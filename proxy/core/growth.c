#include "proxy/core/growth.h"

#include "policies/statement.h"
#include "proxy/core/footprint.h"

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

/* `likely` is the shape that the row has or would begin with, or NULL. */
static void add_shape(struct growth *growth, const struct ask *ask, const struct shape *likely)
{
    if ((likely == NULL || !shape_is_of(likely, ask)) &&
        shape_follow(&growth->last_shape, ask, &growth->shape_bytes)) {
        growth->memory += 2 * growth->last_shape->bytes; /* the ledger may need one of its own */
    }
}

/* The hosts and racks of a key mostly come together. True if the last one was of this ask's key. */
static bool repeats_key(struct growth *growth, const struct ask *ask)
{
    struct key_id id = key_id_of(ask);
    bool is_same = memcmp(&growth->last_located, &id, sizeof(id)) == 0;
    growth->last_located = id;
    return is_same;
}

void growth_add_ask(struct growth *growth, const struct demand *demand,
                    const struct outlook *outlook, const struct ask *ask)
{
    const struct key *key = demand_find_key(demand, key_id_of(ask));
    const struct row *row = key ? demand_find_row(demand, key, ask->resource_name) : NULL;
    bool is_any = row_name_is_any(ask->resource_name);
    growth->bytes += size_above(demand_bytes_of(ask), row ? demand_bytes_of_row(row) : 0);
    add_shape(growth, ask, row ? row->shape : (key ? key->any->shape : NULL));
    if (is_any) {
        growth->memory += size_above(footprint_of_shares(outlook, ask->containers),
                                     footprint_of_shares(outlook, row ? row->want : 0));
    } else if (row == NULL) {
        growth->rows++;
        bool begins_table = (key == NULL || key->rows == NULL) && !repeats_key(growth, ask);
        growth->memory += begins_table ? footprint_of_row_table() : 0;
        /* A steered row may pass through to the ledger. */
        growth->memory += (1 + demand->of_wishes) * footprint_of_row(outlook, ask->resource_name);
    }
    if (key == NULL && note_new_key(growth, &demand->view->hash_key, key_id_of(ask))) {
        struct ask any = *ask;
        any.resource_name = RESOURCE_ANY;
        growth->rows++;
        growth->bytes += is_any ? 0 : demand_bytes_of(&any);
        growth->memory += footprint_of_key(demand->of_wishes);
        growth->memory += demand->of_wishes ? footprint_of_pick() : 0;
    }
}

void growth_add_request(struct growth *growth, const struct outlook *outlook,
                        const struct scheduling_request *request, const struct ask *any)
{
    size_t bytes = 2 * demand_bytes_of(any) + request->constraint.size + request->unknown.size;
    for (size_t i = 0; i < request->tags.count; i++) {
        const char *tag = request->tags.items[i];
        bytes += demand_bytes_of(any) + 2 * strlen(tag);
        /* Each of our own may name a host, and so make a row. */
        growth->memory += strcasestr(tag, TAG_PREFIX) ? 2 * footprint_of_row(outlook, tag) : 0;
    }
    growth->rows += 1 + request->tags.count;
    growth->bytes += bytes;
    growth->memory += footprint_of_request(bytes, any->containers) + footprint_of_key(true) +
                      footprint_of_pick() + footprint_of_shares(outlook, any->containers);
    add_shape(growth, any, NULL);
}

void growth_free(struct growth *growth)
{
    shape_assign(&growth->last_shape, NULL);
    HASH_CLEAR(hh, growth->new_keys);
    arena_free(&growth->arena);
    *growth = (struct growth){0};
}
