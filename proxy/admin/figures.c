#include "proxy/admin/figures.h"

#include <string.h>
#include <sys/param.h>

#include "policies/queues.h"
#include "proxy/config/text_file.h"
#include "proxy/core/status.h"

#define OTHER_QUEUES "(other)"

enum { MAX_NAMED_QUEUES = 32, MAX_QUEUE_NAME_BYTES = 255 };

static void add_to_sums(int64_t *figures, const struct link_status *link)
{
    figures[FIGURE_APPLICATIONS] +=
        link->condition != CONDITION_IDLE && link->condition != CONDITION_CLOSED;
    figures[FIGURE_PENDING] += link->pending;
    figures[FIGURE_CONTAINERS] += link->containers;
}

static void add_link(int64_t *figures, const struct link_status *link)
{
    add_to_sums(figures, link);
    if (link->condition == CONDITION_READY || link->condition == CONDITION_DOWN) {
        figures[FIGURE_UP] = MAX(figures[FIGURE_UP], link->condition == CONDITION_READY);
    }
    figures[FIGURE_HEADROOM_MB] = MAX(figures[FIGURE_HEADROOM_MB], link->headroom_mb);
    figures[FIGURE_NODES] = MAX(figures[FIGURE_NODES], link->nodes);
    figures[FIGURE_EPOCH] = MAX(figures[FIGURE_EPOCH], link->epoch);
    figures[FIGURE_COUNTS_CORES] = MAX(figures[FIGURE_COUNTS_CORES], link->counts_cores);
}

void figures_take(const struct node *node, struct figures *out)
{
    struct arena arena = {0};
    application_array applications = table_applications(node->table, &arena);
    *out = (struct figures){.applications = applications.count};
    for (int s = 0; s < MAX_SUBCLUSTERS; s++) {
        for (int figure = 0; figure < FIGURE_COUNT; figure++) {
            out->of[s][figure] = figure < FIGURE_SUM_COUNT ? 0 : -1;
        }
    }
    subcluster_set gone = 0;
    for (size_t i = 0; i < applications.count; i++) {
        struct application_status status;
        status_of_application(applications.items[i], &arena, &status);
        out->gangs += status.has_gang;
        out->held_for_gangs += status.held_for_gang;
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

/* In the name of a user's queue, both schedulers write each dot of the user's name as "_dot_". */
static bool is_named_after(const char *leaf, const char *user)
{
    for (; *user != '\0'; user++) {
        const char *written = *user == '.' ? "_dot_" : (const char[]){*user, '\0'};
        if (strncmp(leaf, written, strlen(written)) != 0) {
            return false;
        }
        leaf += strlen(written);
    }
    return *leaf == '\0';
}

static const char *name_to_count_under(const struct application_status *status,
                                       const struct queues *queues, struct arena *arena)
{
    const char *queue = status->queue;
    if (*queue == '\0' || strlen(queue) > MAX_QUEUE_NAME_BYTES || !text_file_is_visible(queue)) {
        return OTHER_QUEUES;
    }
    const char *dot = strrchr(queue, '.');
    const char *leaf = dot ? dot + 1 : queue;
    if (!is_named_after(leaf, status->user)) {
        return queue;
    }
    const char *siblings = arena_format(arena, "%.*s%%user", (int)(leaf - queue), queue);
    bool has_own_policy = queues_find(queues, queue) != queues_find(queues, siblings);
    return has_own_policy ? queue : siblings;
}

static struct queue_figures *find_queue(const queue_figures_array *queues, const char *name)
{
    for (size_t i = 0; i < queues->count; i++) {
        if (strcmp(queues->items[i].name, name) == 0) {
            return &queues->items[i];
        }
    }
    return NULL;
}

static struct queue_figures *find_or_add_queue(queue_figures_array *queues, const char *name,
                                               struct arena *arena)
{
    size_t named = queues->count - (find_queue(queues, OTHER_QUEUES) != NULL);
    if (named == MAX_NAMED_QUEUES && find_queue(queues, name) == NULL) {
        name = OTHER_QUEUES;
    }
    struct queue_figures *queue = find_queue(queues, name);
    if (queue == NULL) {
        queue = ARRAY_PUSH(arena, *queues);
        *queue = (struct queue_figures){.name = name};
    }
    return queue;
}

queue_figures_array figures_take_queues(const struct node *node, struct arena *arena)
{
    queue_figures_array queues = {0};
    application_array applications = table_applications(node->table, arena);
    for (size_t i = 0; i < applications.count; i++) {
        struct application_status status;
        status_of_application(applications.items[i], arena, &status);
        if (status.handed_over) {
            continue;
        }
        const char *name = name_to_count_under(&status, node->transport->view->queues, arena);
        struct queue_figures *queue = find_or_add_queue(&queues, name, arena);
        queue->applications++;
        queue->wanted += status.wanted;
        for (size_t k = 0; k < status.links.count; k++) {
            add_to_sums(queue->of[status.links.items[k].subcluster], &status.links.items[k]);
        }
    }
    return queues;
}
