/* What a node's heartbeat grants, by the Capacity Scheduler's rules for one FIFO queue. */
#include "proxy/sim/model/rm/state.h"

#include <string.h>

enum { GRANTS_PER_HEARTBEAT = 100 };

enum verdict { VERDICT_GRANT, VERDICT_NEXT_REQUEST, VERDICT_NEXT_APPLICATION };

struct match {
    enum locality locality;
    struct size size;
};

static const struct row *wanted(const struct request *request, const char *name)
{
    const struct row *row = requests_row(request, name);
    return row != NULL && row->count > 0 ? row : NULL;
}

static bool may_take_rack(const struct rm *rm, const struct request *request)
{
    int32_t delay = rm->config.locality_delay;
    return request->missed_offers > (delay < rm->running_nodes ? delay : rm->running_nodes);
}

/* By default the wait grows with the count and with the number of places that the request names. */
static bool may_take_any(const struct rm *rm, const struct request *request)
{
    int64_t nodes = rm->running_nodes;
    int64_t places = (int64_t)HASH_COUNT(request->rows) - 1;
    int64_t wait = request->any->count * (places < nodes ? places : nodes) / nodes;
    if (places > 0 && rm->config.rack_delay >= 0) {
        wait = (int64_t)rm->config.locality_delay + rm->config.rack_delay;
    }
    return request->missed_offers > (wait < nodes ? wait : nodes);
}

static enum verdict match_locality(const struct rm *rm, const struct request *request,
                                   const struct node *node, struct match *match)
{
    const struct row *rack = wanted(request, node->rack);
    if (rack != NULL) {
        const struct row *host = wanted(request, node->host);
        if (host != NULL) {
            *match = (struct match){LOCALITY_HOST, host->size};
            return VERDICT_GRANT;
        }
        if (!rack->relax_locality) {
            return VERDICT_NEXT_REQUEST;
        }
        if (may_take_rack(rm, request)) {
            *match = (struct match){LOCALITY_RACK, rack->size};
            return VERDICT_GRANT;
        }
    }
    if (!request->any->relax_locality) {
        return VERDICT_NEXT_REQUEST;
    }
    *match = (struct match){LOCALITY_ANY, request->any->size};
    return may_take_any(rm, request) ? VERDICT_GRANT : VERDICT_NEXT_APPLICATION;
}

static struct held_container *offer(struct rm *rm, struct rm_application *application,
                                    struct node *node)
{
    if (application->waiting == NULL || names_have(application->blacklist, node->host) ||
        names_have(application->blacklist, node->rack)) {
        return NULL;
    }
    application->headroom_known = true;
    struct request *request;
    DL_FOREACH (application->waiting, request) {
        if (strcmp(request->label, node->label) != 0) {
            continue;
        }
        request->missed_offers++;
        struct match match;
        enum verdict verdict = match_locality(rm, request, node, &match);
        if (verdict == VERDICT_NEXT_REQUEST) {
            continue;
        }
        if (verdict == VERDICT_NEXT_APPLICATION || !nodes_have_room(rm, node, match.size)) {
            return NULL;
        }
        struct held_container *container = containers_add(rm, application, node, match.size);
        container->request = request->key;
        container->locality = match.locality;
        if (match.locality != LOCALITY_ANY) {
            request->missed_offers = 0;
        }
        requests_take(application, container);
        application->granted++;
        return container;
    }
    return NULL;
}

void scheduler_heartbeat(struct rm *rm, struct node *node)
{
    struct size least = {{rm->config.minimum_mb, 1}};
    struct rm_application *application = rm->active;
    int32_t grants = 0;
    int32_t off_switch = 0;
    while (application != NULL && nodes_have_room(rm, node, least) &&
           grants < GRANTS_PER_HEARTBEAT && off_switch < rm->config.off_switch_limit) {
        const struct held_container *container = offer(rm, application, node);
        if (container == NULL) {
            application = application->next;
        } else {
            grants++;
            off_switch += container->locality == LOCALITY_ANY;
        }
    }
}

struct held_container *scheduler_place_am(struct rm *rm, struct rm_application *application)
{
    struct size size = size_normalised(rm, &application->submission.resource);
    const char *label = application->submission.label ? application->submission.label : "";
    for (struct node *node = rm->nodes; node != NULL; node = node->hh.next) {
        if (strcmp(node->label, label) == 0 && nodes_have_room(rm, node, size)) {
            struct held_container *container = containers_add(rm, application, node, size);
            containers_mark_delivered(application, container);
            container->is_am = container->launched = true;
            return container;
        }
    }
    return NULL;
}
