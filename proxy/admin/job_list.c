#include "proxy/admin/job_list.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/codec/codec.h"
#include "common/yarn/uam_name.h"
#include "proxy/http/json_text.h"

typedef ARRAY(struct job_part) job_part_array;

void job_list_ask(struct job_list *list, struct inquiry *inquiry, const struct view *view,
                  subcluster_set subclusters, struct arena *arena)
{
    list->arena = arena;
    list->names = *view->subclusters;
    list->members = view->members;
    list->asked = subclusters;
    FOR_EACH_SUBCLUSTER (s, subclusters) {
        inquiry_list(inquiry, RM_LISTING_APPLICATIONS, s, &list->answers[s]);
        if (list->with_queues) {
            inquiry_list(inquiry, RM_LISTING_QUEUES, s, &list->queue_answers[s]);
        }
    }
}

bool job_list_is_hidden(const struct report *report)
{
    return report->attempt < 0 && report->state >= YARN_ACCEPTED;
}

static void read_queues(struct job_list *list, int subcluster)
{
    const struct rm_answer *answer = &list->queue_answers[subcluster];
    struct queue_tree tree;
    if (answer->error == NULL && codec_decode_queue_tree(list->arena, answer->result, &tree)) {
        list->queues[subcluster] = tree;
    } else {
        list->faults[subcluster] = answer->error ?: "its queues are malformed or too many";
    }
}

/* Before Hadoop 3.4, a report may have only the last part of its queue's path. */
static const char *path_of(const struct queue_tree *tree, const char *queue)
{
    for (size_t i = 0; strchr(queue, '.') == NULL && i < tree->leaves.count; i++) {
        if (strcmp(tree->leaves.items[i].name, queue) == 0) {
            return tree->leaves.items[i].path;
        }
    }
    return queue;
}

/* Returns false if the RM has given no listing. */
static bool add_parts(struct job_list *list, int subcluster, job_part_array *parts)
{
    const struct rm_answer *answer = &list->answers[subcluster];
    struct application_listing listing;
    if (answer->error != NULL ||
        !codec_decode_application_listing(list->arena, answer->result, &listing)) {
        list->faults[subcluster] = answer->error ?: "its listing is malformed or too large";
        return false;
    }
    size_t hidden = 0;
    for (size_t i = 0; i < listing.applications.count; i++) {
        const struct report *report = &listing.applications.items[i];
        *ARRAY_PUSH(list->arena, *parts) = (struct job_part){
            subcluster, report, path_of(&list->queues[subcluster], report->queue)};
        hidden += job_list_is_hidden(report);
    }
    if (listing.unreadable > 0) {
        list->faults[subcluster] =
            arena_format(list->arena, "%zu of its reports cannot be read", listing.unreadable);
    } else if (hidden > 0) {
        list->faults[subcluster] =
            arena_format(list->arena,
                         "it hides the figures of %zu of its applications; add the daemon's user "
                         "to its yarn.admin.acl",
                         hidden);
    }
    return true;
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int by_id_with_home_first(const void *first, const void *second)
{
    const struct job_part *a = first;
    const struct job_part *b = second;
    return ORDER(a->report->id.cluster_timestamp, b->report->id.cluster_timestamp)
               ?: ORDER(a->report->id.number, b->report->id.number)
               ?: ORDER(uam_name_is_a_proxys(a->report), uam_name_is_a_proxys(b->report))
               ?: ORDER(a->subcluster, b->subcluster);
}

/* True if `home` would have listed the job, had that been running when `part` was listed. */
static bool has_ruled_out(const struct job_list *list, int home, const struct job_part *part)
{
    enum { SAME_ROUND_MS = 100 };
    int64_t asked_at_ms = list->answers[home].asked_at_ms;
    return part->report->started_at_ms < asked_at_ms &&
           asked_at_ms <= list->answers[part->subcluster].asked_at_ms + SAME_ROUND_MS;
}

/* Only unmanaged AMs are listed. Their name says where the job's home is. */
static void judge_without_home(const struct job_list *list, struct job *job)
{
    struct uam_name name = uam_name_parse(list->arena, job->parts->report->name);
    int home = subcluster_find(&list->names, name.home);
    job->name = name.job ?: job->parts->report->name;
    job->home = home != NO_SUBCLUSTER && subcluster_in(home, list->members) ? home : NO_SUBCLUSTER;
    subcluster_set homes = job->home != NO_SUBCLUSTER ? subcluster_bit(job->home) : list->members;
    job->orphaned = (homes & ~list->listed) == 0;
    FOR_EACH_SUBCLUSTER (s, homes & list->listed) {
        job->orphaned = job->orphaned && has_ruled_out(list, s, job->parts);
    }
}

void job_list_join(struct job_list *list)
{
    job_part_array parts = {0};
    FOR_EACH_SUBCLUSTER (s, list->asked) {
        if (list->with_queues) {
            read_queues(list, s);
        }
        list->listed |= add_parts(list, s, &parts) ? subcluster_bit(s) : 0;
    }
    if (parts.count > 1) {
        qsort(parts.items, parts.count, sizeof(*parts.items), by_id_with_home_first);
    }
    struct job *job = NULL;
    for (size_t i = 0; i < parts.count; i++) {
        const struct job_part *part = &parts.items[i];
        if (job == NULL || !application_id_equal(job->parts->report->id, part->report->id)) {
            job = ARRAY_PUSH(list->arena, list->jobs);
            *job = (struct job){part, .name = part->report->name, .home = part->subcluster};
            if (uam_name_is_a_proxys(part->report)) {
                judge_without_home(list, job);
            }
        }
        job->part_count++;
        job->containers += MAX(part->report->usage.containers, 0);
        job->memory_mb += MAX(part->report->usage.memory_mb, 0);
    }
}

json_t *job_list_faults_json(const struct subcluster_names *names, subcluster_set subclusters,
                             const char *const faults[MAX_SUBCLUSTERS])
{
    json_t *all = json_array();
    FOR_EACH_SUBCLUSTER (s, subclusters) {
        if (faults[s] != NULL) {
            json_array_append_new(all,
                                  json_pack("{so so}", "subcluster", json_text(names->names[s]),
                                            "error", json_text(faults[s])));
        }
    }
    return all;
}
