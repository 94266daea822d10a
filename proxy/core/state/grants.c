#include "proxy/core/state/grants.h"

#include <stdlib.h>
#include <utlist.h>

#include "common/base/alloc.h"

struct grant *grants_find(const struct grants *grants, int subcluster, struct container_id id)
{
    struct grant_id wanted = {id.number, id.attempt.number, subcluster};
    struct grant *grant;
    HASH_FIND(hh, grants->table, &wanted, sizeof(wanted), grant);
    return grant;
}

struct grant *grants_find_delivered(const struct grants *grants, subcluster_set among,
                                    struct container_id id)
{
    FOR_EACH_SUBCLUSTER (s, among) {
        struct grant *grant = grants_find(grants, s, id);
        if (grant != NULL && grant->state == GRANT_DELIVERED) {
            return grant;
        }
    }
    return NULL;
}

static struct grant *create(struct grants *grants, int subcluster, struct container_id id)
{
    struct grant *grant = alloc_zeroed(1, sizeof(*grant));
    grant->id = (struct grant_id){id.number, id.attempt.number, subcluster};
    HASH_ADD(hh, grants->table, id, sizeof(grant->id), grant);
    grants->counts[subcluster]++;
    dirty_records_add(grants->dirty, &grant->stored, RECORD_GRANT);
    return grant;
}

struct grant *grants_add(struct grants *grants, int subcluster, struct container_id id,
                         enum grant_state state)
{
    struct grant *grant = create(grants, subcluster, id);
    grants_set_state(grants, grant, state);
    return grant;
}

struct grant *grants_add_undelivered(struct grants *grants, int subcluster,
                                     const struct container *container,
                                     struct grant_reservation reservation)
{
    struct grant *grant = create(grants, subcluster, container->id);
    grant->state = GRANT_UNDELIVERED;
    grant->reservation = reservation;
    grant->container = alloc_zeroed(1, sizeof(*grant->container));
    *grant->container = (struct container){
        .id = container->id,
        .host = alloc_string(container->host),
        .resource = {.memory_mb = container->resource.memory_mb},
        .priority = container->priority,
        .allocation_request_id = container->allocation_request_id,
        .execution_type = container->execution_type,
        .raw = bytes_clone(container->raw),
    };
    DL_APPEND(grants->undelivered, grant);
    return grant;
}

static void leave_undelivered(struct grants *grants, struct grant *grant)
{
    if (grant->state == GRANT_UNDELIVERED) {
        DL_DELETE(grants->undelivered, grant);
        free((char *)grant->container->host);
        bytes_free(&grant->container->raw);
        free(grant->container);
        grant->container = NULL;
    }
}

static void set_release(struct grants *grants, struct grant *grant, enum release_state release)
{
    if (grant->release == RELEASE_QUEUED || grant->release == RELEASE_IN_FLIGHT) {
        DL_DELETE(grants->releasing, grant);
    }
    grant->release = release;
    if (release == RELEASE_QUEUED) {
        DL_APPEND(grants->releasing, grant);
    }
}

void grants_release(struct grants *grants, struct grant *grant)
{
    if (grant->release == RELEASE_NONE) {
        set_release(grants, grant, RELEASE_QUEUED);
        dirty_records_mark(grants->dirty, &grant->stored);
    }
}

void grants_set_state(struct grants *grants, struct grant *grant, enum grant_state state)
{
    leave_undelivered(grants, grant);
    grant->state = state;
    dirty_records_mark(grants->dirty, &grant->stored);
    if (state == GRANT_SURPLUS || state == GRANT_DISOWNED) {
        grants_release(grants, grant);
    } else if (state == GRANT_ENDED || state == GRANT_INHERITED) {
        set_release(grants, grant, RELEASE_NONE);
    }
}

void grants_remove(struct grants *grants, struct grant *grant)
{
    leave_undelivered(grants, grant);
    set_release(grants, grant, RELEASE_NONE);
    HASH_DELETE(hh, grants->table, grant);
    grants->counts[grant->id.subcluster]--;
    dirty_records_delete(grants->dirty, &grant->stored);
    free(grant->source);
    free(grant);
}

void grants_free(struct grants *grants)
{
    while (grants->table != NULL) {
        grants_remove(grants, grants->table);
    }
}

struct container_id grants_container_id(const struct grant *grant, struct application_id id)
{
    return (struct container_id){{id, grant->id.attempt}, grant->id.number};
}

subcluster_set grants_releasing_at(const struct grants *grants)
{
    subcluster_set rms = 0;
    const struct grant *grant;
    DL_FOREACH (grants->releasing, grant) {
        rms |= grant->release == RELEASE_QUEUED ? subcluster_bit(grant->id.subcluster) : 0;
    }
    return rms;
}

void grants_compose(struct grants *grants, int subcluster, struct application_id id,
                    struct arena *arena, struct allocate_request *request)
{
    struct grant *grant;
    DL_FOREACH (grants->releasing, grant) {
        if (grant->id.subcluster == subcluster) {
            grant->release = RELEASE_IN_FLIGHT;
            *ARRAY_PUSH(arena, request->releases) = grants_container_id(grant, id);
        }
    }
}

void grants_end_call(struct grants *grants, int subcluster, bool taken)
{
    struct grant *grant;
    struct grant *next;
    DL_FOREACH_SAFE (grants->releasing, grant, next) {
        if (grant->id.subcluster != subcluster || grant->release != RELEASE_IN_FLIGHT) {
            continue;
        }
        if (taken) {
            set_release(grants, grant, RELEASE_SENT);
        } else {
            grant->release = RELEASE_QUEUED;
        }
    }
}

void grants_resend(struct grants *grants, int subcluster)
{
    for (struct grant *grant = grants->table; grant != NULL; grant = grant->hh.next) {
        if (grant->id.subcluster == subcluster && grant->release != RELEASE_NONE) {
            set_release(grants, grant, RELEASE_QUEUED);
        }
    }
}
