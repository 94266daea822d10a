/* The federation's jobs: the applications that the RMs list, joined by their ids. All but
 * job_list_ask is for the worker. */
#ifndef PROXY_ADMIN_JOB_LIST_H
#define PROXY_ADMIN_JOB_LIST_H

#include "common/yarn/client.h"
#include "proxy/admin/inquiry.h"

/* What one RM has of a job. */
struct job_part {
    int subcluster;
    const struct report *report;
    const char *queue; /* its whole path, if the queues have been asked for */
};

struct job {
    const struct job_part *parts; /* home's first, if it is known */
    size_t part_count;
    const char *name;
    int home; /* or NO_SUBCLUSTER */
    bool orphaned;
    int64_t containers; /* these two leave out what an RM hides */
    int64_t memory_mb;
};

/* A zeroed one is ready for job_list_ask. */
struct job_list {
    struct arena *arena;
    struct subcluster_names names; /* borrowed */
    subcluster_set members;
    subcluster_set asked;
    subcluster_set listed;
    bool with_queues; /* set it before job_list_ask */
    struct rm_answer answers[MAX_SUBCLUSTERS];
    struct rm_answer queue_answers[MAX_SUBCLUSTERS];
    struct queue_tree queues[MAX_SUBCLUSTERS];
    const char *faults[MAX_SUBCLUSTERS]; /* why an RM's part is missing, or not whole */
    ARRAY(struct job) jobs;
};

void job_list_ask(struct job_list *list, struct inquiry *inquiry, const struct view *view,
                  subcluster_set subclusters, struct arena *arena);

/* Fills `jobs`, `queues`, `listed` and `faults` from the answers. */
void job_list_join(struct job_list *list);

/* [{"subcluster", "error"}], for each of `subclusters` that has a fault. */
json_t *job_list_faults_json(const struct subcluster_names *names, subcluster_set subclusters,
                             const char *const faults[MAX_SUBCLUSTERS]);

/* True if the RM's ACLs keep the report's figures from the caller. */
bool job_list_is_hidden(const struct report *report);

#endif
