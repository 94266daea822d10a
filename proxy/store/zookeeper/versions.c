/* The history of the policies in ZooKeeper: one node for each version. */
#include <time.h>

#include "common/base/alloc.h"
#include "proxy/store/common/contents.h"
#include "proxy/store/common/formats.h"
#include "proxy/store/zookeeper/state.h"

/* The present policies as an entry of the history, or NULL if they came from an edit of ours and so
 * have one. Nobody writes down the changes of Hadoop's tools as they happen. */
static json_t *foreign_entry(const struct zookeeper *store)
{
    int64_t version = mirror_records(&store->mirror).version;
    const struct store_record *own = mirror_find(&store->mirror, MIRROR_OWN, OWN_QUEUES);
    if (own != NULL && own->change == version) {
        return NULL;
    }
    /* A deletion leaves no time behind. */
    int64_t seconds = time(NULL);
    for (const struct store_record *node = store->mirror.folders[MIRROR_POLICIES].nodes;
         node != NULL; node = node->hh.next) {
        seconds = node->change == version ? node->changed_at : seconds;
    }
    return formats_version_of_contents(store->view.contents, "zookeeper", seconds);
}

static void write_entry(const struct zookeeper *store, struct job *job, struct bytes entry)
{
    struct batch_request *request = job_create_own(store, job, "/history/entry-");
    request->mode = ZOO_PERSISTENT_SEQUENTIAL;
    request->data = entry;
}

/* Our own entry names no version or time: they are those of the transaction that makes its node. */
void versions_add(const struct zookeeper *store, struct job *job,
                  const struct batch_request *listing, struct bytes entry)
{
    json_t *foreign = foreign_entry(store);
    size_t count = listing->children.count + (foreign != NULL ? 2 : 1);
    for (size_t i = 0; i + STORE_HISTORY_LIMIT < count; i++) {
        job_ask(job, BATCH_DELETE, "%s/%s", listing->path, listing->children.items[i]);
    }
    if (foreign != NULL) {
        write_entry(store, job, formats_write_version(&job->arena, foreign));
    }
    write_entry(store, job, entry);
}

static json_t *read_entry(const struct batch_request *node, struct error *error)
{
    json_t *entry = formats_read_version(node->data, error);
    if (entry != NULL) {
        formats_date_version(entry, node->stat.czxid, node->stat.ctime / 1000);
    }
    return entry;
}

/* The entries of a history may take tens of megabytes, so the worker parses them. It takes over
 * the job's arena, which holds the nodes, and its `done`. */
struct gathering {
    struct arena arena;
    struct batch nodes;
    struct store_done done;
    struct worker *worker;
    const struct log *log;
    json_t *history; /* starts with the foreign entry, if any */
    string_array faults;
};

static void parse_entries(void *context)
{
    struct gathering *gathering = context;
    for (size_t i = gathering->nodes.requests.count; i-- > 0;) {
        const struct batch_request *node = &gathering->nodes.requests.items[i];
        if (node->verb != BATCH_GET || node->code == ZNONODE ||
            json_array_size(gathering->history) == STORE_HISTORY_LIMIT) {
            continue;
        }
        struct error error;
        if (json_array_append_new(gathering->history, read_entry(node, &error)) != 0) {
            *ARRAY_PUSH(&gathering->arena, gathering->faults) =
                arena_format(&gathering->arena, "%s: %s", node->path,
                             node->code != ZOK ? zerror(node->code) : error.message);
        }
    }
}

static void free_gathering(void *context)
{
    struct gathering *gathering = context;
    json_decref(gathering->history);
    arena_free(&gathering->arena);
    free(gathering);
}

static void tell_history(void *context)
{
    struct gathering *gathering = context;
    for (size_t i = 0; i < gathering->faults.count; i++) {
        log_event(gathering->log, LOG_LEVEL_WARNING, "store_znode_skipped", "%s",
                  gathering->faults.items[i]);
    }
    store_finish(gathering->done, &(struct store_result){.history = gathering->history});
    worker_discard(gathering->worker, free_gathering, gathering);
}

static void gather_history(struct zookeeper *store, struct job *job)
{
    /* An edit that came in meanwhile has written the present policies down. */
    bool overtaken = false;
    int64_t version = mirror_records(&store->mirror).version;
    for (size_t i = 0; i < job->answers.requests.count; i++) {
        const struct batch_request *node = &job->answers.requests.items[i];
        overtaken |= node->verb == BATCH_GET && node->stat.czxid > version;
    }
    struct gathering *gathering = alloc_zeroed(1, sizeof(*gathering));
    *gathering = (struct gathering){
        .arena = job->arena,
        .nodes = job->answers,
        .done = job->done,
        .worker = store->history_worker,
        .log = store->options.log,
        .history = json_pack("[o*]", overtaken ? NULL : foreign_entry(store)),
    };
    job->arena = (struct arena){0};
    job->done = (struct store_done){0};
    worker_add(store->history_worker, parse_entries, tell_history, gathering);
}

static void read_history(struct zookeeper *store, struct job *job)
{
    const struct batch_request *listing = &job->answers.requests.items[0];
    if (listing->code != ZOK && listing->code != ZNONODE) {
        job_fail(job, STORE_FAILED, "cannot list %s: %s", listing->path, zerror(listing->code));
    } else if (listing->children.count == 0) {
        gather_history(store, job);
    } else {
        job_get_children(job, listing);
        job->next = gather_history;
    }
}

static void list_history(struct zookeeper *store, struct job *job)
{
    job_ask(job, BATCH_LIST, "%s/history", store->own_root);
    job->next = read_history;
}

void versions_read(struct zookeeper *store, struct job *job)
{
    job->after_reading = list_history;
    reading_refresh(store, job);
}
