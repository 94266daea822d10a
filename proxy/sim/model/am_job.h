/* What a model AM is to run, and how it asks. */
#ifndef PROXY_SIM_MODEL_AM_JOB_H
#define PROXY_SIM_MODEL_AM_JOB_H

#include "common/yarn/master.h"

enum am_style {
    AM_PLAIN,         /* everything at once, anywhere */
    AM_ONE_AT_A_TIME, /* the next ask follows the last grant */
    AM_REQUEST_IDS,   /* everything at once, each container under a request id of its own */
    AM_MAPREDUCE,     /* maps on three hosts each, then reducers, and a few retried maps */
    AM_SPARK,         /* grows, shrinks and shifts its locality before it settles */
    AM_STRICT_HOSTS,
    AM_STRICT_RACKS,
    AM_STYLE_COUNT,
};

/* As in "one-at-a-time". */
const char *am_style_name(enum am_style style);

struct am_host {
    const char *name;
    const char *rack;
};

struct am_job {
    enum am_style style;
    int32_t containers; /* how many tasks it has to run */
    int64_t memory_mb;  /* of each */
    int32_t vcores;     /* of each; 0 means one */
    int32_t gpus;       /* of each */
    /* In the plain style and that of request ids, so many of the tasks take twice the memory, at a
     * priority of their own. */
    int32_t large_tasks;

    /* The hosts that it may name, and whose racks it knows. They outlive the AM. The first three
     * styles need none. */
    const struct am_host *hosts;
    size_t host_count;
    size_t unnamed_count; /* it never names the last so many, and only knows their racks */

    bool late;                /* handles grants a heartbeat after they came, as a callback would */
    bool blacklists;          /* blacklists a host for a few heartbeats, now and then */
    bool lenient;             /* runs a strict task wherever it is granted, as under a ladder */
    bool releases_unlaunched; /* gives back a container that a node refuses */
    int32_t task_heartbeats;  /* releases a container after so many; 0 keeps it to the end */
    bool heeds_preemption;    /* gives back a container that it is warned of, and asks again */
    int32_t updates;          /* makes up to so many of each container, one after the other */

    /* If set, one of the first three styles asks by SchedulingRequests with these tags and this
     * constraint. It outlives the AM. */
    const struct scheduling_request *request;
    uint64_t seed;
};

#endif
