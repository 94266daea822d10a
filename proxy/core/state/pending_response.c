#include "proxy/core/state/pending_response.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "proxy/core/step/limits.h"

static void drop_oldest(struct pending_response *pending)
{
    struct response_part *part = pending->part;
    DL_DELETE(pending->part, part);
    dirty_records_delete(pending->dirty, &part->stored);
    pending->bytes -= part->for_am.size;
    bytes_free(&part->for_am);
    free(part);
}

void pending_response_clear(struct pending_response *pending)
{
    while (pending->part != NULL) {
        drop_oldest(pending);
    }
}

struct response_part *pending_response_add_encoded(struct pending_response *pending,
                                                   struct bytes for_am)
{
    struct response_part *part = alloc_zeroed(1, sizeof(*part));
    part->for_am = bytes_clone(for_am);
    pending->bytes += for_am.size;
    dirty_records_add(pending->dirty, &part->stored, RECORD_RESPONSE_PART);
    DL_APPEND(pending->part, part);
    return part;
}

void pending_response_add(struct pending_response *pending, struct arena *arena,
                          const struct allocate_response *for_am)
{
    bool has_others = for_am->command || for_am->updated_nodes.count ||
                      for_am->preemption.strict.count || for_am->preemption.negotiable.count ||
                      for_am->preemption.resources.count || for_am->amrm_token.identifier.size ||
                      for_am->update_errors.count || for_am->updated_containers.count ||
                      for_am->previous_containers.count ||
                      for_am->rejected_scheduling_requests.count || for_am->unknown.size;
    if (has_others || for_am->completed.count > 0) {
        struct bytes encoded = codec_encode_allocate_response(arena, for_am);
        pending_response_add_encoded(pending, encoded)->has_only_completions = !has_others;
    }
}

static void merge(struct arena *arena, struct allocate_response *out,
                  const struct allocate_response *for_am)
{
    ARRAY_EXTEND(arena, out->completed, for_am->completed);
    ARRAY_EXTEND(arena, out->updated_nodes, for_am->updated_nodes);
    ARRAY_EXTEND(arena, out->preemption.strict, for_am->preemption.strict);
    ARRAY_EXTEND(arena, out->preemption.negotiable, for_am->preemption.negotiable);
    ARRAY_EXTEND(arena, out->preemption.resources, for_am->preemption.resources);
    ARRAY_EXTEND(arena, out->update_errors, for_am->update_errors);
    ARRAY_EXTEND(arena, out->updated_containers, for_am->updated_containers);
    ARRAY_EXTEND(arena, out->previous_containers, for_am->previous_containers);
    ARRAY_EXTEND(arena, out->rejected_scheduling_requests, for_am->rejected_scheduling_requests);
    out->unknown = arena_join(arena, out->unknown, for_am->unknown);
    if (for_am->command != AM_COMMAND_NONE) {
        out->command = for_am->command;
    }
    if (for_am->amrm_token.identifier.size > 0) {
        out->amrm_token = for_am->amrm_token;
    }
}

/* Returns the first part that it has left out, or NULL. */
static const struct response_part *read_oldest(const struct pending_response *pending,
                                               size_t enough, struct arena *arena,
                                               struct allocate_response *out)
{
    const struct response_part *part = pending->part;
    for (size_t size = 0; part != NULL && size < enough; part = part->next) {
        struct allocate_response for_am;
        struct bytes copy = arena_bytes(arena, part->for_am);
        if (part->has_only_completions) {
            codec_find_completions(arena, copy, &out->completed);
        } else if (codec_decode_allocate_response(arena, copy, &for_am)) {
            merge(arena, out, &for_am);
        }
        size += part->for_am.size;
    }
    return part;
}

void pending_response_read(const struct pending_response *pending, struct arena *arena,
                           struct allocate_response *out)
{
    read_oldest(pending, PENDING_BYTES_PER_ANSWER, arena, out);
}

void pending_response_deliver(struct pending_response *pending, size_t enough, struct arena *arena,
                              struct allocate_response *out)
{
    const struct response_part *rest = read_oldest(pending, enough, arena, out);
    while (pending->part != rest) {
        drop_oldest(pending);
    }
}
