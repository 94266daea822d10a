#include "proxy/admin/figures.h"

#include <sys/param.h>

#include "proxy/core/status.h"

static void add_link(int64_t *figures, const struct link_status *link)
{
    figures[FIGURE_APPLICATIONS] +=
        link->condition != CONDITION_IDLE && link->condition != CONDITION_CLOSED;
    figures[FIGURE_PENDING] += link->pending;
    figures[FIGURE_CONTAINERS] += link->containers;
    if (link->condition == CONDITION_READY || link->condition == CONDITION_DOWN) {
        figures[FIGURE_UP] = MAX(figures[FIGURE_UP], link->condition == CONDITION_READY);
    }
    figures[FIGURE_HEADROOM_MB] = MAX(figures[FIGURE_HEADROOM_MB], link->headroom_mb);
    figures[FIGURE_NODES] = MAX(figures[FIGURE_NODES], link->nodes);
    figures[FIGURE_EPOCH] = MAX(figures[FIGURE_EPOCH], link->epoch);
}

void figures_take(const struct node *node, struct figures *out)
{
    struct arena arena = {0};
    application_array applications = table_applications(node->table, &arena);
    out->applications = applications.count;
    for (int s = 0; s < MAX_SUBCLUSTERS; s++) {
        for (int figure = 0; figure < FIGURE_COUNT; figure++) {
            out->of[s][figure] = figure < FIGURE_UP ? 0 : -1;
        }
    }
    subcluster_set gone = 0;
    for (size_t i = 0; i < applications.count; i++) {
        struct application_status status;
        status_of_application(applications.items[i], &arena, &status);
        for (size_t k = 0; k < status.links.count; k++) {
            const struct link_status *link = &status.links.items[k];
            const struct rm_group *group = &node->transport->directory->groups[link->subcluster];
            add_link(out->of[link->subcluster], link);
            if (group->unreachable || link->silent_since >= group->answered_at) {
                gone |= subcluster_bit(link->subcluster);
            }
        }
    }
    /* A quiet AM's link stays ready, whatever later calls have found. */
    FOR_EACH_SUBCLUSTER (s, gone) {
        out->of[s][FIGURE_UP] = 0;
        out->of[s][FIGURE_HEADROOM_MB] = -1;
    }
    arena_free(&arena);
}
