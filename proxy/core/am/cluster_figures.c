#include "proxy/core/am/cluster_figures.h"

enum { ROOM_LIFE_MS = 60 * 1000, SMALLEST_CONTAINER_MB = 1024 };

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t greatest(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int32_t saturating_add(int32_t sum, int32_t more)
{
    return (int32_t)least((int64_t)sum + greatest(more, 0), INT32_MAX);
}

/* A figure from an RM, made safe to add up. */
static int64_t bounded(int64_t figure)
{
    return least(greatest(figure, 0), INT32_MAX);
}

bool cluster_figures_lack_cores(const struct application *application, int subcluster)
{
    return application->links[subcluster]->ignores_cores &&
           !application->links[application->view->home]->ignores_cores;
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
    link->room = room;
}

/* Headroom is the lesser of the queue's allowance and the free room, and does not say which. Each
 * of these two is no more than what the other hosts can take. */
static int64_t without_drained(int64_t headroom, int64_t drained, int64_t other)
{
    return greatest(greatest(headroom, 0) - drained, least(headroom, other));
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
        const struct drained_room *room = &link->room;
        if (!is_room_current(step, room) &&
            subcluster_in(link->subcluster, inventory_current(step->view->inventory))) {
            read_room(step, link);
        }
        headroom.memory_mb = without_drained(headroom.memory_mb, room->drained_mb, room->other_mb);
        headroom.vcores =
            (int32_t)without_drained(headroom.vcores, room->drained_vcores, room->other_vcores);
    }
    if (cluster_figures_lack_cores(application, link->subcluster) && rm->maximum != NULL) {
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
        response->cluster_nodes = saturating_add(response->cluster_nodes, link->nodes);
        if (link->has_load && !link->down && !link_is_lost(link)) {
            response->has_load = true;
            response->pending_containers =
                saturating_add(response->pending_containers, link->pending_containers);
            response->active_cores = saturating_add(response->active_cores, link->active_cores);
        }
    }
    response->has_headroom = true;
}

bool cluster_figures_are_complete(const struct application *application)
{
    FOR_EACH_SUBCLUSTER (s, application->ledger.targets.up &
                                ~subcluster_bit(application->view->home)) {
        const struct link *link = application->links[s];
        if (link == NULL || !(link->answered || link->failures > 0 ||
                              (link->queue.read_at != NEVER && !link->queue.counts_nodes))) {
            return false;
        }
    }
    return true;
}

void cluster_figures_note_wants(struct application *application, const struct step *step)
{
    if (step->view->host_drains.count == 0 || application->attempt.phase > PHASE_RUNNING) {
        return;
    }
    FOR_EACH_SUBCLUSTER (s, application->linked & application->ledger.targets.up) {
        if (!is_room_current(step, &application->links[s]->room)) {
            step->update->inventory_wanted |= subcluster_bit(s);
        }
    }
}
