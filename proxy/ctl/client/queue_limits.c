#include "proxy/ctl/client/queue_limits.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/config/hadoop/hadoop_conf.h"

enum { DEFAULT_MINIMUM_MB = 1024 };

/* What the applications that the caller may see show of one queue. */
struct tenants {
    int64_t unmanaged;
    bool one_waits; /* a managed one says that it waits for an AM limit */
};

int64_t queue_limits_am_mb(const struct settings *settings)
{
    if (settings->hadoop_conf_dir == NULL) {
        return DEFAULT_MINIMUM_MB;
    }
    struct hadoop_conf conf;
    struct hadoop_value value;
    struct error ignored;
    bool written =
        hadoop_conf_load(&conf, settings->hadoop_conf_dir, &ignored) &&
        hadoop_conf_get(&conf, "yarn.scheduler.minimum-allocation-mb", &value, &ignored) &&
        value.text != NULL;
    int64_t mb = written ? strtoll(value.text, NULL, 10) : 0;
    hadoop_conf_free(&conf);
    return mb > 0 ? mb : DEFAULT_MINIMUM_MB;
}

static struct tenants tenants_of(const struct queue_tree *tree, const struct leaf_queue *leaf)
{
    struct tenants tenants = {0};
    for (size_t i = 0; i < tree->applications.count; i++) {
        const struct report *report = &tree->applications.items[i];
        if (strcmp(report->queue, leaf->path) == 0 || strcmp(report->queue, leaf->name) == 0) {
            tenants.unmanaged += report->unmanaged;
            tenants.one_waits |= report->state == YARN_ACCEPTED &&
                                 strstr(report->diagnostics, "AM resource limit exceeded") != NULL;
        }
    }
    return tenants;
}

/* At most so many AMs are activated. The scheduler rounds its limit up, and always lets one start.
 */
static double room_for_ams(const struct leaf_queue *leaf, int64_t am_mb)
{
    if (leaf->am_share <= 0 || leaf->maximum_mb <= 0) {
        return INFINITY;
    }
    return fmax(1, ceil(floor(leaf->am_share * (double)leaf->maximum_mb) / (double)am_mb));
}

static const char *describe_load(struct arena *arena, const struct leaf_queue *leaf,
                                 struct tenants tenants, double room)
{
    double excess = (double)leaf->applications - room;
    return arena_format(
        arena, "of its %" PRId64 " applications at least %" PRId64 " are unmanaged AMs, and %s",
        leaf->applications, tenants.unmanaged,
        excess > 0 ? arena_format(arena, "at least %.0f cannot be activated", excess)
                   : "the next cannot be activated");
}

static struct queue_finding judge_leaf(struct arena *arena, const struct queue_tree *tree,
                                       const struct leaf_queue *leaf, int64_t am_mb)
{
    struct tenants tenants = tenants_of(tree, leaf);
    double room = room_for_ams(leaf, am_mb);
    if (leaf->max_running > 0 && leaf->applications >= leaf->max_running) {
        return (struct queue_finding){
            arena_format(arena, "queue %s runs up to %" PRId64 " at once; %s", leaf->path,
                         leaf->max_running,
                         describe_load(arena, leaf, tenants, (double)leaf->max_running)),
            "Raise the queue's max-parallel-apps, or maxRunningApps under the Fair Scheduler, by "
            "the number of jobs that run in it at the other sub-clusters.",
        };
    }
    if ((double)leaf->applications < room && !tenants.one_waits) {
        return (struct queue_finding){0};
    }
    return (struct queue_finding){
        arena_format(arena,
                     "queue %s is at its AM limit of %.3g%%, which fits up to %.0f AMs of %" PRId64
                     " MB; %s",
                     leaf->path, 100 * leaf->am_share, room, am_mb,
                     describe_load(arena, leaf, tenants, room)),
        arena_format(arena,
                     "Raise yarn.scheduler.capacity.%s.maximum-am-resource-percent there, by "
                     "%" PRId64 " MB for each job of that queue at the other sub-clusters, and run "
                     "yarn rmadmin -refreshQueues.",
                     leaf->path, am_mb),
    };
}

queue_finding_array queue_limits_judge(struct arena *arena, const struct queue_tree *tree,
                                       int64_t am_mb)
{
    queue_finding_array findings = {0};
    const char *summary = "no queue is at a limit on applications";
    double least_free = INFINITY;
    for (size_t i = 0; i < tree->leaves.count; i++) {
        const struct leaf_queue *leaf = &tree->leaves.items[i];
        struct queue_finding finding = judge_leaf(arena, tree, leaf, am_mb);
        double free = room_for_ams(leaf, am_mb) - (double)leaf->applications;
        if (finding.message != NULL) {
            *ARRAY_PUSH(arena, findings) = finding;
        } else if (free < least_free) {
            least_free = free;
            summary = arena_format(arena,
                                   "the tightest AM limit, of queue %s, leaves room for up to %.0f "
                                   "more unmanaged AMs",
                                   leaf->path, free);
        }
    }
    if (findings.count == 0) {
        *ARRAY_PUSH(arena, findings) = (struct queue_finding){summary, NULL};
    }
    return findings;
}
