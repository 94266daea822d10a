#include "proxy/admin/activity.h"

#include <stdlib.h>
#include <utlist.h>

#include "common/base/alloc.h"
#include "common/net/handle.h"
#include "proxy/admin/figures.h"
#include "proxy/http/json_text.h"

enum { INTERVAL_MS = 2000, KEPT_MS = 10 * 60 * 1000 };

struct sample {
    struct sample *prev, *next;
    time_t time;
    uint64_t taken_at; /* on the loop's clock */
    size_t applications;
    int64_t allocate_calls;
    subcluster_set members;
    struct sample_figures {
        int64_t pending;
        int64_t containers;
        int64_t granted;
    } figures[]; /* by sub-cluster */
};

struct activity {
    const struct node *node;
    uv_timer_t timer;
    struct sample *samples; /* the oldest first */

    /* The counters at the last sample. */
    int64_t allocate_calls;
    int64_t granted[MAX_SUBCLUSTERS];
};

struct activity *activity_create(const struct node *node)
{
    struct activity *activity = alloc_zeroed(1, sizeof(*activity));
    activity->node = node;
    uv_timer_init(node->transport->loop, &activity->timer);
    activity->timer.data = activity;
    return activity;
}

static void keep_only(struct activity *activity, uint64_t last_ms)
{
    uint64_t now = uv_now(activity->timer.loop);
    while (activity->samples != NULL && now - activity->samples->taken_at >= last_ms) {
        struct sample *oldest = activity->samples;
        DL_DELETE(activity->samples, oldest);
        free(oldest);
    }
}

static int64_t rise(int64_t *last, int64_t present)
{
    int64_t difference = present - *last;
    *last = present;
    return difference;
}

static void on_tick(uv_timer_t *timer)
{
    struct activity *activity = timer->data;
    const struct view *view = activity->node->transport->view;
    const struct counters *counters = table_counters(activity->node->table);
    struct figures figures;
    figures_take(activity->node, &figures);
    int64_t allocate_calls = 0;
    for (int result = 0; result < CALL_RESULT_COUNT; result++) {
        allocate_calls += counters->am_calls[METHOD_ALLOCATE][result];
    }

    size_t width = (size_t)view->subclusters->count;
    struct sample *sample = alloc_zeroed(1, sizeof(*sample) + width * sizeof(sample->figures[0]));
    sample->time = time(NULL);
    sample->taken_at = uv_now(timer->loop);
    sample->applications = figures.applications;
    sample->allocate_calls = rise(&activity->allocate_calls, allocate_calls);
    sample->members = view->members;
    FOR_EACH_SUBCLUSTER (s, view->members) {
        sample->figures[s] = (struct sample_figures){
            .pending = figures.of[s][FIGURE_PENDING],
            .containers = figures.of[s][FIGURE_CONTAINERS],
            .granted = rise(&activity->granted[s], counters->granted[s]),
        };
    }
    DL_APPEND(activity->samples, sample);
    keep_only(activity, KEPT_MS);
    if (figures.applications == 0) {
        uv_timer_stop(timer);
    }
}

void activity_wake(struct activity *activity)
{
    if (!uv_is_active((uv_handle_t *)&activity->timer)) {
        uv_timer_start(&activity->timer, on_tick, INTERVAL_MS, INTERVAL_MS);
    }
}

static json_t *sample_json(const struct sample *sample, const struct view *view)
{
    json_t *subclusters = json_object();
    FOR_EACH_SUBCLUSTER (s, sample->members) {
        const struct sample_figures *figures = &sample->figures[s];
        json_text_set(subclusters, view->subclusters->names[s],
                      json_pack("{so so so}", "pending", json_integer(figures->pending),
                                "containers", json_integer(figures->containers), "granted",
                                json_integer(figures->granted)));
    }
    return json_pack("{so si so so}", "time", json_text_of_time(sample->time), "applications",
                     (int)sample->applications, "allocate_calls",
                     json_integer(sample->allocate_calls), "subclusters", subclusters);
}

json_t *activity_json(struct activity *activity)
{
    keep_only(activity, KEPT_MS);
    json_t *samples = json_array();
    for (const struct sample *sample = activity->samples; sample != NULL; sample = sample->next) {
        json_array_append_new(samples, sample_json(sample, activity->node->transport->view));
    }
    return json_pack("{si so so}", "interval_seconds", INTERVAL_MS / 1000, "now",
                     json_text_of_time(time(NULL)), "samples", samples);
}

void activity_destroy(struct activity *activity)
{
    keep_only(activity, 0);
    uv_close((uv_handle_t *)&activity->timer, handle_free_owner);
}
