#include "proxy/core/errands.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "proxy/core/limits.h"

static void set_state(struct errands *errands, struct errand *errand, enum errand_state state)
{
    if (errand->state == ERRAND_SENT && state != ERRAND_SENT) {
        DL_APPEND(errands->unsent, errand);
    } else if (errand->state != ERRAND_SENT && state == ERRAND_SENT) {
        DL_DELETE(errands->unsent, errand);
    }
    errand->state = state;
    changes_touch(errands->changes, &errand->stored);
}

static void drop(struct errands *errands, struct errand *errand)
{
    set_state(errands, errand, ERRAND_SENT);
    HASH_DELETE(hh, errands->table, errand);
    changes_delete(errands->changes, &errand->stored);
    errands->bytes -= sizeof(*errand) + errand->part.size;
    bytes_free(&errand->part);
    free(errand);
}

void errands_free(struct errands *errands)
{
    while (errands->table != NULL) {
        drop(errands, errands->table);
    }
}

static struct errand *find(const struct errands *errands, struct errand_id id)
{
    struct errand *errand;
    KEYED_FIND(errands->hash_key, errands->table, &id, sizeof(id), errand);
    return errand;
}

static struct errand_id id_of_update(int subcluster, struct container_id container)
{
    return (struct errand_id){container.number, container.attempt.number, (int16_t)subcluster,
                              ERRAND_UPDATE};
}

struct errand *errands_put(struct errands *errands, struct errand_id id, struct bytes part)
{
    struct errand *old = id.kind == ERRAND_UPDATE ? find(errands, id) : NULL;
    if (old != NULL) {
        drop(errands, old);
    }
    struct errand *errand = alloc_zeroed(1, sizeof(*errand));
    errand->id = id;
    errand->part = bytes_clone(part);
    errands->bytes += sizeof(*errand) + part.size;
    KEYED_ADD(errands->hash_key, errands->table, &errand->id, sizeof(id), errand);
    DL_APPEND(errands->unsent, errand);
    changes_add(errands->changes, &errand->stored, RECORD_ERRAND);
    return errand;
}

void errands_mark_sent(struct errands *errands, struct errand *errand)
{
    if (errand->id.kind == ERRAND_UPDATE) {
        set_state(errands, errand, ERRAND_SENT);
    } else {
        drop(errands, errand);
    }
}

size_t errands_growth_by_update(const struct errands *errands, int subcluster,
                                const struct container_update *update)
{
    const struct errand *old = find(errands, id_of_update(subcluster, update->id));
    size_t before = old ? sizeof(*old) + old->part.size : 0;
    size_t after = sizeof(*old) + update->raw.size;
    return after > before ? after - before : 0;
}

void errands_add_update(struct errands *errands, struct arena *arena, int subcluster,
                        const struct container_update *update)
{
    struct allocate_request part = {0};
    *ARRAY_PUSH(arena, part.updates) = *update;
    struct bytes encoded = codec_encode_allocate_request(arena, &part);
    struct errand_id id = id_of_update(subcluster, update->id);
    const struct errand *old = find(errands, id);
    if (old == NULL || !bytes_equal(old->part, encoded)) {
        errands_put(errands, id, encoded)->is_new = true;
    }
}

void errands_drop_update(struct errands *errands, int subcluster, struct container_id container)
{
    struct errand *errand = find(errands, id_of_update(subcluster, container));
    if (errand != NULL) {
        drop(errands, errand);
    }
}

void errands_add_for_home(struct errands *errands, struct arena *arena, int home,
                          const struct allocate_request *request)
{
    if (request->tracking_url != NULL || request->unknown.size > 0) {
        struct errand_id id = {.number = (int64_t)errands->changes->last_serial,
                               .subcluster = (int16_t)home,
                               .kind = ERRAND_EXTRAS};
        struct allocate_request part = {.tracking_url = request->tracking_url,
                                        .unknown = request->unknown};
        errands_put(errands, id, codec_encode_allocate_request(arena, &part));
    }
}

void errands_take_completion(struct errands *errands, int subcluster, struct container_id container)
{
    struct errand *errand = find(errands, id_of_update(subcluster, container));
    if (errand != NULL && errand->state != ERRAND_QUEUED) {
        drop(errands, errand);
    }
}

/* The errand with this very update, or NULL. It may be queued although the RM has had it. */
static struct errand *find_update(const struct errands *errands, struct arena *arena,
                                  struct errand_id id, int64_t version, int32_t type)
{
    struct errand *errand = find(errands, id);
    struct allocate_request part;
    bool is_same = errand != NULL && codec_decode_allocate_request(arena, errand->part, &part) &&
                   part.updates.count == 1 && part.updates.items[0].version == version &&
                   part.updates.items[0].type == type;
    return is_same ? errand : NULL;
}

void errands_take_updated(struct errands *errands, struct arena *arena, int subcluster,
                          const struct updated_container *updated)
{
    struct errand *errand =
        find_update(errands, arena, id_of_update(subcluster, updated->container.id),
                    (int64_t)updated->container.version - 1, updated->type);
    if (errand != NULL) {
        drop(errands, errand);
    }
}

bool errands_take_error(struct errands *errands, struct arena *arena, int subcluster,
                        const struct update_error *error)
{
    const struct container_update *update = &error->update;
    struct errand_id id = id_of_update(subcluster, update->id);
    struct errand *errand = find_update(errands, arena, id, update->version, update->type);
    if (errand == NULL) {
        /* The AM may have replaced the update with another. */
        return find(errands, id) != NULL;
    }
    if (!errand->is_new && strcmp(error->reason, "UPDATE_OUTSTANDING_ERROR") == 0) {
        return false;
    }
    drop(errands, errand);
    return true;
}

bool errands_compose(struct errands *errands, int subcluster, struct arena *arena,
                     struct allocate_request *request)
{
    int count = 0;
    errands->overflowing &= ~subcluster_bit(subcluster);
    struct errand *errand;
    DL_FOREACH (errands->unsent, errand) {
        struct allocate_request part;
        if (errand->id.subcluster != subcluster ||
            !codec_decode_allocate_request(arena, errand->part, &part)) {
            continue;
        }
        if (count == MAX_ROWS_PER_CALL) {
            errands->overflowing |= subcluster_bit(subcluster);
            break;
        }
        count++;
        errand->state = ERRAND_FLYING;
        ARRAY_EXTEND(arena, request->updates, part.updates);
        request->tracking_url = part.tracking_url ? part.tracking_url : request->tracking_url;
        request->unknown = arena_join(arena, request->unknown, part.unknown);
    }
    return count > 0;
}

void errands_land(struct errands *errands, int subcluster, bool taken)
{
    struct errand *errand;
    struct errand *next;
    DL_FOREACH_SAFE (errands->unsent, errand, next) {
        if (errand->id.subcluster != subcluster || errand->state != ERRAND_FLYING) {
            continue;
        }
        if (taken) {
            errands_mark_sent(errands, errand);
        } else {
            errand->state = ERRAND_QUEUED;
            errand->is_new = false;
        }
    }
}

void errands_restate(struct errands *errands, int subcluster)
{
    for (struct errand *errand = errands->table; errand != NULL; errand = errand->hh.next) {
        if (errand->id.subcluster == subcluster) {
            set_state(errands, errand, ERRAND_QUEUED);
            errand->is_new = false;
        }
    }
}

void errands_drop(struct errands *errands, int subcluster, bool only_flying)
{
    struct errand *errand;
    struct errand *next;
    HASH_ITER (hh, errands->table, errand, next) {
        if (errand->id.subcluster == subcluster &&
            (!only_flying || errand->state == ERRAND_FLYING)) {
            drop(errands, errand);
        }
    }
}
