#include "proxy/core/rm/cluster_figures.h"

#include <sys/param.h>

#include "proxy/core/placement/placement_planner.h"
#include "proxy/core/step/limits.h"

enum { ROOM_LIFE_MS = 60 * 1000, REGISTER_WAITS_MS = 1000 };

static int32_t saturating_add(int32_t sum, int32_t more)
{
    return (int32_t)MIN((int64_t)sum + MAX(more, 0), INT32_MAX);
}

/* A figure from an RM, made safe to add up. */
static int64_t bounded(int64_t figure)
{
    return MIN(MAX(figure, 0), INT32_MAX);
}

void cluster_figures_take_reply(struct application *application, struct link *link,
                                const struct allocate_response *reply)
{
    struct ask_targets *targets = &application->ledger.targets;
    struct link_figures *figures = &link->figures;
    int s = link->subcluster;
    bool more_room = ask_targets_note_reply(targets, s, reply, link->call.sent_at);
    bool other_count = figures->nodes != reply->cluster_nodes;
    /* Room is of no use to asks that a rule leaves no host. */
    if (reply->updated_nodes.count > 0 || (link->allocate.answered && other_count) ||
        (more_room && application->ledger.demand.need > 0)) {
        placement_planner_renew_listing(application, s);
    }
    bool outgrown = false;
    for (size_t i = 0; i < reply->updated_nodes.count; i++) {
        const struct node_report *node = &reply->updated_nodes.items[i];
        outgrown |=
            node->state == NODE_RUNNING && ask_targets_note_node(targets, s, &node->capability);
    }
    if (other_count || outgrown) {
        link_mark_dirty(link);
    }
    if (reply->allocated.count > 0) {
        figures->epoch = container_id_epoch(reply->allocated.items[0].id);
    }
    figures->tells_headroom |=
        reply->has_headroom && (reply->allocated.count > 0 || reply->headroom.memory_mb > 0);
    figures->nodes = reply->cluster_nodes;
    figures->has_load = reply->has_load;
    figures->pending_containers = reply->pending_containers;
    figures->active_cores = reply->active_cores;
}

void cluster_figures_take_registration(struct application *application, struct link *link,
                                       const struct register_response *response)
{
    ledger_note_maximum(&application->ledger, link->subcluster, &response->maximum);
    ask_targets_note_registration(&application->ledger.targets, link->subcluster,
                                  response->ignores_cores);
    link->figures.tells_headroom = false;
}

void cluster_figures_set_nodes(struct link *link, int32_t nodes)
{
    link->figures.nodes = nodes;
}

static bool is_room_current(const struct step *step, const struct drained_room *room)
{
    return room->read_at != NEVER && step->now - room->read_at < ROOM_LIFE_MS &&
           room->generation == step->view->generation;
}

static void add_free_room(const struct machine *machine, int64_t *memory_mb, int64_t *vcores)
{
    if (machine->running) {
        *memory_mb +=
            bounded(bounded(machine->capability.memory_mb) - bounded(machine->used.memory_mb));
        *vcores += bounded((int64_t)machine->capability.vcores - machine->used.vcores);
    }
}

static void read_room(const struct step *step, struct link *link)
{
    const struct view *view = step->view;
    struct drained_room room = {.read_at = step->now, .generation = view->generation};
    size_t count;
    const struct machine *machines = inventory_machines(view->inventory, link->subcluster, &count);
    for (size_t i = 0; i < count; i++) {
        add_free_room(&machines[i], &room.other_mb, &room.other_vcores);
    }
    for (size_t i = 0; i < view->draining_hosts.count; i++) {
        const struct machine *machine =
            inventory_find(view->inventory, view->draining_hosts.items[i]);
        if (machine != NULL && machine->subcluster == link->subcluster) {
            add_free_room(machine, &room.drained_mb, &room.drained_vcores);
        }
    }
    room.other_mb -= room.drained_mb;
    room.other_vcores -= room.drained_vcores;
    link->figures.room = room;
}

/* Headroom is the lesser of the queue's allowance and the free room, and does not say which. Each
 * of these two is no more than what the other hosts can take. */
static int64_t without_drained(int64_t headroom, int64_t drained, int64_t other)
{
    return MAX(MAX(headroom, 0) - drained, MIN(headroom, other));
}

static struct resource headroom_at(struct application *application, const struct step *step,
                                   struct link *link)
{
    const struct ask_targets *targets = &application->ledger.targets;
    const struct target_rm *rm = &targets->rms[link->subcluster];
    struct resource headroom = rm->headroom ? *rm->headroom : (struct resource){0};
    if (!subcluster_in(link->subcluster, targets->with_headroom) && !link->queue.inactive &&
        link->queue.available_mb > 0) {
        /* An RM reports none until it has tried to serve the unmanaged AM. */
        headroom.memory_mb = bounded(link->queue.available_mb);
        headroom.vcores = (int32_t)bounded(link->queue.available_vcores);
    }
    if (step->view->host_drains.count > 0) {
        const struct drained_room *room = &link->figures.room;
        if (!is_room_current(step, room) &&
            subcluster_in(link->subcluster, inventory_current(step->view->inventory))) {
            read_room(step, link);
        }
        headroom.memory_mb = without_drained(headroom.memory_mb, room->drained_mb, room->other_mb);
        headroom.vcores =
            (int32_t)without_drained(headroom.vcores, room->drained_vcores, room->other_vcores);
    }
    if (state_lacks_cores(application, link->subcluster) && rm->maximum != NULL) {
        /* Its figure for cores means nothing, and they never keep it from granting. */
        int64_t containers = bounded(headroom.memory_mb / SMALLEST_CONTAINER_MB);
        headroom.vcores = (int32_t)bounded(containers * rm->maximum->vcores);
    }
    return headroom;
}

/* Headroom counts only where asks can go now: MapReduce stalls on room that it cannot have. */
void cluster_figures_add(struct application *application, const struct step *step,
                         struct allocate_response *response)
{
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        struct link *link = application->links[s];
        if (subcluster_in(s, application->ledger.targets.up)) {
            struct resource headroom = headroom_at(application, step, link);
            resource_add(step->arena, &response->headroom, &headroom);
        }
        response->cluster_nodes = saturating_add(response->cluster_nodes, link->figures.nodes);
        if (link->figures.has_load && !link_is_down(link) && !link_is_lost(link)) {
            response->has_load = true;
            response->pending_containers =
                saturating_add(response->pending_containers, link->figures.pending_containers);
            response->active_cores =
                saturating_add(response->active_cores, link->figures.active_cores);
        }
    }
    response->has_headroom = true;
}

/* True once every usable secondary has given its figures, or has failed to. */
static bool are_complete(const struct application *application)
{
    FOR_EACH_SUBCLUSTER (s, application->ledger.targets.up &
                                ~subcluster_bit(application->view->home)) {
        const struct link *link = application->links[s];
        if (link == NULL || !(link->allocate.answered || link->health.failures > 0 ||
                              (link->queue.read_at != NEVER && !link->queue.counts_nodes &&
                               !link->queue.reads_root))) {
            return false;
        }
    }
    return true;
}

void cluster_figures_start_waiting(struct application *application, const struct step *step)
{
    application->figures.awaited_until = step->now + REGISTER_WAITS_MS;
}

bool cluster_figures_are_awaited(const struct application *application, const struct step *step)
{
    bool awaited = step->now < application->figures.awaited_until && !are_complete(application);
    if (awaited) {
        step_wake_at(step, application->figures.awaited_until);
    }
    return awaited;
}

void cluster_figures_note_wants(struct application *application, const struct step *step)
{
    if (step->view->host_drains.count == 0 || application->attempt.phase > PHASE_RUNNING) {
        return;
    }
    FOR_EACH_SUBCLUSTER (s, application->linked & application->ledger.targets.up) {
        if (!is_room_current(step, &application->links[s]->figures.room)) {
            step->update->inventory_wanted |= subcluster_bit(s);
        }
    }
}
