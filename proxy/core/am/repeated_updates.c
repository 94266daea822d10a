#include "proxy/core/am/repeated_updates.h"

#include <stdlib.h>

#include "common/codec/codec.h"

typedef ARRAY(uint64_t) hash_array;

static uint64_t hash_update(const struct step *step, struct container_id id, int64_t version,
                            int32_t type)
{
    int64_t terms[] = {id.number, id.attempt.number, version, type};
    return hash_of(&step->view->hash_key, terms, sizeof(terms));
}

static uint64_t hash_request(const struct step *step, const struct scheduling_request *request)
{
    struct bytes encoded = codec_encode_scheduling_request(step->arena, request);
    return hash_of(&step->view->hash_key, encoded.data, encoded.size);
}

static int compare_hashes(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static hash_array answered_in(const struct pending_response *pending, const struct step *step)
{
    struct allocate_response for_am = {0};
    pending_response_read(pending, step->arena, &for_am);
    hash_array hashes = {0};
    for (size_t i = 0; i < for_am.updated_containers.count; i++) {
        const struct updated_container *done = &for_am.updated_containers.items[i];
        *ARRAY_PUSH(step->arena, hashes) =
            hash_update(step, done->container.id, (int64_t)done->container.version - 1, done->type);
    }
    for (size_t i = 0; i < for_am.update_errors.count; i++) {
        const struct container_update *update = &for_am.update_errors.items[i].update;
        *ARRAY_PUSH(step->arena, hashes) =
            hash_update(step, update->id, update->version, update->type);
    }
    for (size_t i = 0; i < for_am.rejected_scheduling_requests.count; i++) {
        struct scheduling_request request;
        const char *why;
        if (codec_decode_rejection(step->arena, for_am.rejected_scheduling_requests.items[i],
                                   &request, &why)) {
            *ARRAY_PUSH(step->arena, hashes) = hash_request(step, &request);
        }
    }
    return hashes;
}

static bool has(hash_array hashes, uint64_t hash)
{
    return bsearch(&hash, hashes.items, hashes.count, sizeof(hash), compare_hashes) != NULL;
}

void repeated_updates_leave_out(const struct pending_response *pending, const struct step *step,
                                struct allocate_request *request)
{
    if (request->updates.count + request->scheduling_requests.count == 0) {
        return;
    }
    hash_array answered = answered_in(pending, step);
    if (answered.count == 0) {
        return;
    }
    qsort(answered.items, answered.count, sizeof(*answered.items), compare_hashes);
    size_t kept = 0;
    for (size_t i = 0; i < request->updates.count; i++) {
        const struct container_update *update = &request->updates.items[i];
        if (!has(answered, hash_update(step, update->id, update->version, update->type))) {
            request->updates.items[kept++] = *update;
        }
    }
    request->updates.count = kept;
    kept = 0;
    for (size_t i = 0; i < request->scheduling_requests.count; i++) {
        if (!has(answered, hash_request(step, &request->scheduling_requests.items[i]))) {
            request->scheduling_requests.items[kept++] = request->scheduling_requests.items[i];
        }
    }
    request->scheduling_requests.count = kept;
}
