#include "proxy/core/state/passthrough.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "proxy/core/step/limits.h"

static void set_state(struct passthrough *passthrough, struct passthrough_item *item,
                      enum passthrough_state state)
{
    if (item->state == PASSTHROUGH_SENT && state != PASSTHROUGH_SENT) {
        DL_APPEND(passthrough->unsent, item);
    } else if (item->state != PASSTHROUGH_SENT && state == PASSTHROUGH_SENT) {
        DL_DELETE(passthrough->unsent, item);
    }
    item->state = state;
    dirty_records_mark(passthrough->dirty, &item->stored);
}

static void drop(struct passthrough *passthrough, struct passthrough_item *item)
{
    set_state(passthrough, item, PASSTHROUGH_SENT);
    HASH_DELETE(hh, passthrough->table, item);
    dirty_records_delete(passthrough->dirty, &item->stored);
    passthrough->bytes -= sizeof(*item) + item->part.size;
    bytes_free(&item->part);
    free(item);
}

void passthrough_free(struct passthrough *passthrough)
{
    while (passthrough->table != NULL) {
        drop(passthrough, passthrough->table);
    }
}

static struct passthrough_item *find(const struct passthrough *passthrough,
                                     struct passthrough_id id)
{
    struct passthrough_item *item;
    KEYED_FIND(passthrough->hash_key, passthrough->table, &id, sizeof(id), item);
    return item;
}

static struct passthrough_id id_of_update(int subcluster, struct container_id container)
{
    return (struct passthrough_id){container.number, container.attempt.number, (int16_t)subcluster,
                                   PASSTHROUGH_UPDATE};
}

struct passthrough_item *passthrough_put(struct passthrough *passthrough, struct passthrough_id id,
                                         struct bytes part)
{
    struct passthrough_item *old = id.kind == PASSTHROUGH_UPDATE ? find(passthrough, id) : NULL;
    if (old != NULL) {
        drop(passthrough, old);
    }
    struct passthrough_item *item = alloc_zeroed(1, sizeof(*item));
    item->id = id;
    item->part = bytes_clone(part);
    passthrough->bytes += sizeof(*item) + part.size;
    KEYED_ADD(passthrough->hash_key, passthrough->table, &item->id, sizeof(id), item);
    DL_APPEND(passthrough->unsent, item);
    dirty_records_add(passthrough->dirty, &item->stored, RECORD_PASSTHROUGH);
    return item;
}

void passthrough_mark_sent(struct passthrough *passthrough, struct passthrough_item *item)
{
    if (item->id.kind == PASSTHROUGH_UPDATE) {
        set_state(passthrough, item, PASSTHROUGH_SENT);
    } else {
        drop(passthrough, item);
    }
}

size_t passthrough_growth_by_update(const struct passthrough *passthrough, int subcluster,
                                    const struct container_update *update)
{
    const struct passthrough_item *old = find(passthrough, id_of_update(subcluster, update->id));
    size_t before = old ? sizeof(*old) + old->part.size : 0;
    size_t after = sizeof(*old) + update->raw.size;
    return after > before ? after - before : 0;
}

void passthrough_add_update(struct passthrough *passthrough, struct arena *arena, int subcluster,
                            const struct container_update *update)
{
    struct allocate_request part = {0};
    *ARRAY_PUSH(arena, part.updates) = *update;
    struct bytes encoded = codec_encode_allocate_request(arena, &part);
    struct passthrough_id id = id_of_update(subcluster, update->id);
    const struct passthrough_item *old = find(passthrough, id);
    if (old == NULL || !bytes_equal(old->part, encoded)) {
        passthrough_put(passthrough, id, encoded)->is_new = true;
    }
}

void passthrough_drop_update(struct passthrough *passthrough, int subcluster,
                             struct container_id container)
{
    struct passthrough_item *item = find(passthrough, id_of_update(subcluster, container));
    if (item != NULL) {
        drop(passthrough, item);
    }
}

void passthrough_add_for_home(struct passthrough *passthrough, struct arena *arena, int home,
                              const struct allocate_request *request)
{
    if (request->tracking_url != NULL || request->unknown.size > 0) {
        struct passthrough_id id = {.number = (int64_t)passthrough->dirty->last_serial,
                                    .subcluster = (int16_t)home,
                                    .kind = PASSTHROUGH_EXTRAS};
        struct allocate_request part = {.tracking_url = request->tracking_url,
                                        .unknown = request->unknown};
        passthrough_put(passthrough, id, codec_encode_allocate_request(arena, &part));
    }
}

void passthrough_take_completion(struct passthrough *passthrough, int subcluster,
                                 struct container_id container)
{
    struct passthrough_item *item = find(passthrough, id_of_update(subcluster, container));
    if (item != NULL && item->state != PASSTHROUGH_QUEUED) {
        drop(passthrough, item);
    }
}

/* The item with this very update, or NULL. It may be queued although the RM has had it. */
static struct passthrough_item *find_update(const struct passthrough *passthrough,
                                            struct arena *arena, struct passthrough_id id,
                                            int64_t version, int32_t type)
{
    struct passthrough_item *item = find(passthrough, id);
    struct allocate_request part;
    bool is_same = item != NULL && codec_decode_allocate_request(arena, item->part, &part) &&
                   part.updates.count == 1 && part.updates.items[0].version == version &&
                   part.updates.items[0].type == type;
    return is_same ? item : NULL;
}

void passthrough_take_updated(struct passthrough *passthrough, struct arena *arena, int subcluster,
                              const struct updated_container *updated)
{
    struct passthrough_item *item =
        find_update(passthrough, arena, id_of_update(subcluster, updated->container.id),
                    (int64_t)updated->container.version - 1, updated->type);
    if (item != NULL) {
        drop(passthrough, item);
    }
}

bool passthrough_take_error(struct passthrough *passthrough, struct arena *arena, int subcluster,
                            const struct update_error *error)
{
    const struct container_update *update = &error->update;
    struct passthrough_id id = id_of_update(subcluster, update->id);
    struct passthrough_item *item =
        find_update(passthrough, arena, id, update->version, update->type);
    if (item == NULL) {
        /* The AM may have replaced the update with another. */
        return find(passthrough, id) != NULL;
    }
    if (!item->is_new && strcmp(error->reason, "UPDATE_OUTSTANDING_ERROR") == 0) {
        return false;
    }
    drop(passthrough, item);
    return true;
}

bool passthrough_compose(struct passthrough *passthrough, int subcluster, struct arena *arena,
                         struct allocate_request *request)
{
    int count = 0;
    passthrough->overflowing &= ~subcluster_bit(subcluster);
    struct passthrough_item *item;
    DL_FOREACH (passthrough->unsent, item) {
        struct allocate_request part;
        if (item->id.subcluster != subcluster ||
            !codec_decode_allocate_request(arena, item->part, &part)) {
            continue;
        }
        if (count == MAX_ROWS_PER_CALL) {
            passthrough->overflowing |= subcluster_bit(subcluster);
            break;
        }
        count++;
        item->state = PASSTHROUGH_IN_FLIGHT;
        ARRAY_EXTEND(arena, request->updates, part.updates);
        request->tracking_url = part.tracking_url ? part.tracking_url : request->tracking_url;
        request->unknown = arena_join(arena, request->unknown, part.unknown);
    }
    return count > 0;
}

void passthrough_end_call(struct passthrough *passthrough, int subcluster, bool taken)
{
    struct passthrough_item *item;
    struct passthrough_item *next;
    DL_FOREACH_SAFE (passthrough->unsent, item, next) {
        if (item->id.subcluster != subcluster || item->state != PASSTHROUGH_IN_FLIGHT) {
            continue;
        }
        if (taken) {
            passthrough_mark_sent(passthrough, item);
        } else {
            item->state = PASSTHROUGH_QUEUED;
            item->is_new = false;
        }
    }
}

void passthrough_resend(struct passthrough *passthrough, int subcluster)
{
    for (struct passthrough_item *item = passthrough->table; item != NULL; item = item->hh.next) {
        if (item->id.subcluster == subcluster) {
            set_state(passthrough, item, PASSTHROUGH_QUEUED);
            item->is_new = false;
        }
    }
}

void passthrough_drop(struct passthrough *passthrough, int subcluster, bool only_in_flight)
{
    struct passthrough_item *item;
    struct passthrough_item *next;
    HASH_ITER (hh, passthrough->table, item, next) {
        if (item->id.subcluster == subcluster &&
            (!only_in_flight || item->state == PASSTHROUGH_IN_FLIGHT)) {
            drop(passthrough, item);
        }
    }
}
