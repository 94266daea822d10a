/* What befalls containers and nodes from outside the RM. */
#include "proxy/sim/model/rm/state.h"

static struct held_container *find_preemptible(const struct rm_application *application,
                                               struct container_id id)
{
    struct held_container *container = containers_find(application, id);
    return container != NULL && container->delivered && !container->is_am ? container : NULL;
}

bool rm_warn_of_preemption(struct rm *rm, struct container_id id)
{
    struct rm_application *application = state_find_application(rm, id.attempt.application);
    struct held_container *container = find_preemptible(application, id);
    if (container != NULL) {
        container->warning_due = application->warnings_due = true;
    }
    return container != NULL;
}

bool rm_preempt(struct rm *rm, struct container_id id)
{
    struct rm_application *application = state_find_application(rm, id.attempt.application);
    struct held_container *container = find_preemptible(application, id);
    if (container != NULL) {
        containers_end(application, container, EXIT_STATUS_PREEMPTED, "Preempted");
    }
    return container != NULL;
}

bool rm_launch_container(struct rm *rm, struct container_id id)
{
    struct held_container *container =
        containers_find(state_find_application(rm, id.attempt.application), id);
    if (container == NULL || !container->delivered) {
        return false;
    }
    container->launched = true;
    return true;
}

bool rm_complete_container(struct rm *rm, struct container_id id, int32_t exit_status, int64_t now)
{
    if (!rm_launch_container(rm, id)) {
        return false;
    }
    struct rm_application *application = state_find_application(rm, id.attempt.application);
    struct held_container *container = containers_find(application, id);
    if (container->is_am) {
        return rm_fail_attempt(rm, id.attempt.application, now);
    }
    containers_end(application, container, exit_status, "");
    return true;
}

static void set_lost(struct rm *rm, struct node *node, bool lost)
{
    node->lost = lost;
    rm->running_nodes += lost ? -1 : 1;
    struct rm_application *application;
    DL_FOREACH (rm->active, application) {
        names_add(&application->changed_hosts, node->host);
        names_remove(&application->tokened_hosts, node->host);
    }
}

static void lose_containers(struct rm *rm, struct rm_application *application,
                            const struct node *node, int64_t now)
{
    bool am_lost = false;
    struct held_container *container, *next;
    HASH_ITER (hh, application->containers, container, next) {
        if (container->node != node) {
            continue;
        }
        if (container->is_am) {
            am_lost = true;
            continue;
        }
        if (!container->delivered) {
            requests_give_back(application, container);
        }
        containers_end(application, container, EXIT_STATUS_ABORTED,
                       "Container released on a *lost* node");
    }
    if (am_lost) {
        rm_fail_attempt(rm, application->attempt.application, now);
    }
}

bool rm_lose_node(struct rm *rm, const char *host, int64_t now)
{
    struct node *node = nodes_find(rm, host);
    if (node == NULL || node->lost) {
        return false;
    }
    set_lost(rm, node, true);
    struct rm_application *application, *next;
    DL_FOREACH_SAFE (rm->active, application, next) {
        lose_containers(rm, application, node, now);
    }
    return true;
}

bool rm_restore_node(struct rm *rm, const char *host)
{
    struct node *node = nodes_find(rm, host);
    if (node == NULL || !node->lost) {
        return false;
    }
    set_lost(rm, node, false);
    return true;
}
