/* What the files of the ZooKeeper store share. Each operation is a job: a chain of steps, with one
 * batch of requests between two of them. Jobs run one at a time. */
#ifndef PROXY_STORE_ZOOKEEPER_STATE_H
#define PROXY_STORE_ZOOKEEPER_STATE_H

#include "common/base/pointers.h"
#include "common/net/worker.h"
#include "common/yarn/seal.h"
#include "proxy/config/hadoop/hadoop_weights.h"
#include "proxy/store/common/last_view.h"
#include "proxy/store/zookeeper/mirror.h"
#include "proxy/store/zookeeper/session.h"

#define SECRET_NODE "secret"

struct zookeeper;
struct job;

/* A step either fills the job's batch and sets `next`, or goes on aside, or else ends the job
 * with its `result`. */
typedef void job_step(struct zookeeper *store, struct job *job);

struct job {
    struct arena arena;
    job_step *first;
    job_step *next;
    job_step *after_reading;
    job_step *aside; /* see job_go_aside */
    job_step *after_aside;
    struct batch batch;
    struct batch answers; /* to the step before */
    struct store_done done;
    struct store_result result;

    /* The arguments, as far as the operation has them. */
    struct store_edit edit;
    struct store_drain drain;
    struct store_operator operator_change;
    struct application_id application;

    int conflicts;
    json_t *json; /* owned; what the result points into */

    struct view_reading reading; /* what the mirror shows */
};

struct zookeeper {
    struct store base;
    struct store_options options;
    struct arena arena;
    const char *root;
    const char *own_root;
    struct ACL_vector own_acl;
    bool has_sasl;
    const char *digest;   /* "user:password", or NULL */
    const char *exposure; /* why tenants may be able to open our nodes, or NULL */
    struct worker *history_worker;
    bool has_key;
    struct seal_key key;

    /* jobs.c */
    struct session *session;
    uv_timer_t timer;
    struct job *current;
    struct worker *worker;
    struct error lost_aside; /* why the session ended while the worker had the job, or empty */
    uv_close_cb stopped;
    struct pointers calls;      /* jobs that somebody waits for; they fail with the session */
    struct pointers background; /* jobs that start over until ZooKeeper answers */
    bool closed;
    bool unreachable; /* a session was lost, and no answer has come since */
    bool outdated;    /* the mirror may be behind */
    uint64_t idle_since;

    /* secret.c */
    const char *secret_path; /* NULL unless the owner wants a secret, and ZooKeeper can keep it */
    bool secret_is_current;

    /* reading.c */
    struct mirror mirror;
    struct last_view view;
};

/* Has the worker do the rest of a step whose cost grows with the policies. `aside` may change the
 * job, and only read the mirror. `after`, which may be NULL, then goes on with the step on the
 * loop. */
void job_go_aside(struct job *job, job_step *aside, job_step *after);

/* Adds a request to the job's batch, as batch_add does. */
struct batch_request *job_ask(struct job *job, enum batch_verb verb, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The same, to make a node under ours, `path` being "" for that one itself. */
struct batch_request *job_create_own(const struct zookeeper *store, struct job *job,
                                     const char *path);

/* Asks for each node that a BATCH_LIST has found. */
void job_get_children(struct job *job, const struct batch_request *listing);

/* Sets the result of a job that ends here. */
void job_fail(struct job *job, enum store_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Starts the job over if another writer was first, and otherwise fails it. */
void job_retry_if_raced(struct zookeeper *store, struct job *job, int code);

/* private_node.c */
const char *private_node_path(const struct zookeeper *store, struct arena *arena, const char *name);

/* What goes into all that is derived from such a node. */
const char *private_node_key(const struct zookeeper *store);

/* Adds the requests that make the node and its parents, and gives the node's. */
struct batch_request *private_node_create(const struct zookeeper *store, struct job *job,
                                          const char *name);

/* Ends the job's batch with the requests whose answers the next three functions read. */
void private_node_ask(const struct zookeeper *store, struct job *job, const char *name, bool watch);
const struct batch_request *private_node_answer(const struct job *job);

/* The code of a private_node_create that came just before those requests. */
int private_node_creation_code(const struct job *job);

/* Passes if the node is missing, or was read and is closed to tenants. */
bool private_node_check(const struct zookeeper *store, const struct job *job, struct error *error);

/* reading.c */
/* Steps. The first reads what the watches have reported, and the second all that has been written
 * anywhere in the ensemble. Unless they fail, they go on with the job's `after_reading`, if any. */
job_step reading_follow;
job_step reading_refresh;

/* edits.c */
/* Saves the job's `drain` if that has a key, and otherwise its `edit`. */
job_step edits_save;

/* operator_node.c */
/* Reads the operators, and saves the job's `operator_change` if that has a name. */
job_step operator_node_visit;

/* versions.c */
/* Adds an entry to the job's batch. Of those in `listing`, it deletes what no longer fits. */
void versions_add(const struct zookeeper *store, struct job *job,
                  const struct batch_request *listing, struct bytes entry);
/* The first step of the job that reads the history. */
job_step versions_read;

/* applications.c */
/* Reads the submission, and the tokens that an earlier release has stored. With neither, the result
 * is STORE_NOT_FOUND. */
job_step applications_read;
/* Deletes the tokens. Hadoop's record is the Router's to delete. */
job_step applications_forget;

/* secret.c */
/* The first step of a job that reads and watches the node, and makes it if there is none. It gives
 * the owner the secret, or the reason why there is none. */
job_step secret_follow;

/* jobs.c */
/* `digest` is as for session_create. */
bool jobs_start(struct zookeeper *store, const struct zookeeper_settings *settings,
                const char *digest, struct error *error);

/* Has it see soon whether there is work, or a session to end. */
void jobs_wake(struct zookeeper *store);

/* Fails every job. `stopped` gets the store's timer once that is closed. */
void jobs_stop(struct zookeeper *store, uv_close_cb stopped);

/* Each queues a job, which starts later, so the caller can fill in its arguments. They give NULL
 * if too many wait or the store is closed, having called `done` or logged it. */
struct job *jobs_add_call(struct zookeeper *store, job_step *first, struct store_done done);
struct job *jobs_add_background(struct zookeeper *store, job_step *first);

#endif
