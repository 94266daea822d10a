#include "proxy/sim/demo/demo.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "common/net/client.h"
#include "proxy/config/folder.h"
#include "proxy/config/secret_file.h"
#include "proxy/sim/demo/neighbours.h"
#include "proxy/sim/demo/sidecar.h"
#include "proxy/sim/server/cluster.h"
#include "proxy/sim/server/describe.h"
#include "proxy/sim/server/jobs.h"

enum { NODE_MB = 16 * 1024, NODE_VCORES = 16, CONTAINER_MB = 1024, TIMEOUT_MS = 600000 };

/* The sample job. It asks for a host, for a rack and for anywhere, and prints where it got them. */

enum { HEARTBEAT_MS = 50, SAMPLE_TIMEOUT_MS = 60000 };

/* Each has its index as its priority, by which the grants are told apart. */
static const struct sample_ask {
    const char *title;
    const char *host;
    const char *rack;
    int32_t containers;
} sample_asks[] = {
    {"host sc1-node2", "sc1-node2", "/sc1-rack2", 2},
    {"rack /sc2-rack1", NULL, "/sc2-rack1", 3},
    {"anywhere", NULL, NULL, 20},
};

struct sample {
    struct cluster *cluster;
    struct client *client;
    struct arena arena;
    int64_t deadline;
    bool answered;
    struct outcome outcome;
    container_array grants;
    int32_t missing;
};

static void on_outcome(void *context, const struct outcome *outcome)
{
    struct sample *sample = context;
    sample->answered = true;
    sample->outcome.result = arena_bytes(&sample->arena, outcome->result);
    if (outcome->exception != NULL) {
        sample->outcome.exception = arena_string(&sample->arena, outcome->exception);
        sample->outcome.message = arena_string(&sample->arena, outcome->message);
    }
}

static bool turn(struct sample *sample, struct error *error)
{
    if (!cluster_turn(sample->cluster)) {
        return error_set(error, "interrupted");
    }
    return cluster_now(sample->cluster) < sample->deadline ||
           error_set(error, "out of time, with %d containers missing", sample->missing);
}

/* Takes a heartbeat's time at least, which paces the job. The result is in sample->outcome. */
static bool call(struct sample *sample, enum method method, struct bytes argument,
                 struct error *error)
{
    int64_t next_beat = cluster_now(sample->cluster) + HEARTBEAT_MS;
    sample->answered = false;
    client_call(sample->client, method, argument, on_outcome, sample);
    while (!sample->answered || cluster_now(sample->cluster) < next_beat) {
        if (!turn(sample, error)) {
            return false;
        }
    }
    return sample->outcome.exception == NULL ||
           error_set(error, "%s: %s: %s", method_name(method), sample->outcome.exception,
                     sample->outcome.message);
}

static void add_asks(struct sample *sample, struct allocate_request *request)
{
    static const struct resource size = {.memory_mb = CONTAINER_MB, .vcores = 1};
    for (size_t i = 0; i < COUNT_OF(sample_asks); i++) {
        const char *const names[] = {sample_asks[i].host, sample_asks[i].rack, RESOURCE_ANY};
        for (size_t level = 0; level < COUNT_OF(names); level++) {
            if (names[level] != NULL) {
                *ARRAY_PUSH(&sample->arena, request->asks) = (struct ask){
                    .priority = (int32_t)i,
                    .execution_type = EXECUTION_GUARANTEED,
                    .resource_name = names[level],
                    .capability = &size,
                    .containers = sample_asks[i].containers,
                    .relax_locality = true,
                };
            }
        }
        sample->missing += sample_asks[i].containers;
    }
}

static bool gather(struct sample *sample, struct error *error)
{
    struct arena *arena = &sample->arena;
    struct allocate_request request = {0};
    add_asks(sample, &request);
    while (sample->missing > 0) {
        struct allocate_response response;
        if (!call(sample, METHOD_ALLOCATE, codec_encode_allocate_request(arena, &request), error)) {
            return false;
        }
        if (!codec_decode_allocate_response(arena, sample->outcome.result, &response)) {
            return error_set(error, "the answer to allocate is malformed");
        }
        for (size_t i = 0; i < response.allocated.count; i++) {
            *ARRAY_PUSH(arena, sample->grants) = response.allocated.items[i];
            sample->missing--;
        }
        request = (struct allocate_request){.response_id = response.response_id};
    }
    return true;
}

static bool finish(struct sample *sample, struct error *error)
{
    struct finish_request request = {FINAL_SUCCEEDED, "", ""};
    struct bytes argument = codec_encode_finish_request(&sample->arena, &request);
    struct finish_response response = {false};
    while (!response.unregistered) {
        if (!call(sample, METHOD_FINISH, argument, error)) {
            return false;
        }
        if (!codec_decode_finish_response(&sample->arena, sample->outcome.result, &response)) {
            return error_set(error, "the answer to finish is malformed");
        }
    }
    return true;
}

static int32_t count_grants(const struct sample *sample, size_t ask_index, const char *host_prefix)
{
    int32_t count = 0;
    for (size_t i = 0; i < sample->grants.count; i++) {
        const struct container *grant = &sample->grants.items[i];
        count += grant->priority == (int32_t)ask_index &&
                 strncmp(grant->host, host_prefix, strlen(host_prefix)) == 0;
    }
    return count;
}

static const char *only_host(const struct sample *sample, size_t ask_index)
{
    for (size_t i = 0; i < sample->grants.count; i++) {
        const char *host = sample->grants.items[i].host;
        if (count_grants(sample, ask_index, host) == sample_asks[ask_index].containers) {
            return host;
        }
    }
    return "several";
}

static bool report(const struct sample *sample, struct error *error)
{
    const struct cluster *cluster = sample->cluster;
    printf("  %-18s %5s %5s", "ASK", "WANT", "GOT");
    for (size_t i = 0; i < cluster->count; i++) {
        printf(" %5s", cluster->rm_servers[i].id);
    }
    puts("   HOST");
    bool exact = true;
    for (size_t ask_index = 0; ask_index < COUNT_OF(sample_asks); ask_index++) {
        int32_t got = count_grants(sample, ask_index, "");
        exact &= got == sample_asks[ask_index].containers;
        printf("  %-18s %5d %5d", sample_asks[ask_index].title, sample_asks[ask_index].containers,
               got);
        for (size_t i = 0; i < cluster->count; i++) {
            printf(" %5d", count_grants(sample, ask_index, cluster->rm_servers[i].id));
        }
        printf("   %s\n", only_host(sample, ask_index));
    }
    return exact || error_set(error, "it did not get what it asked for");
}

/* Runs it through the scheduler at `address`, on three sub-clusters named as by
 * cluster_spec_uniform. False unless it got every container and finished. */
static bool sample_run(struct cluster *cluster, const struct address *address, struct error *error)
{
    struct sample sample = {.cluster = cluster,
                            .deadline = cluster_now(cluster) + SAMPLE_TIMEOUT_MS};
    struct application_id id =
        cluster_submit(cluster, (struct submission){.name = "sample"}, "demo");
    struct client_options options = client_default_options();
    options.address = *address;
    options.token = rm_am_token(cluster->rm_servers[0].rm, id, &sample.arena);
    sample.client = client_create(&cluster->loop, &options);

    printf("Running %s through the proxy:\n\n", application_id_text(id).text);
    struct register_request request = {.host = "sc0-node1", .tracking_url = ""};
    bool ok = call(&sample, METHOD_REGISTER, codec_encode_register_request(&sample.arena, &request),
                   error) &&
              gather(&sample, error) && report(&sample, error) && finish(&sample, error);
    if (ok) {
        printf("\nThe job got all %zu containers and finished.\n", sample.grants.count);
    }
    client_destroy(sample.client);
    arena_free(&sample.arena);
    return ok || error_prefix(error, "the sample job failed");
}

#define LABEL "batch"

/* The endless jobs, which give the web page something to show. As one ends, another of its kind
 * begins. */
static const struct kind {
    const char *name;
    const char *user;
    const char *queue;
    const char *label;
    enum am_style style;
    int32_t containers;
    int32_t task_heartbeats;
    int64_t heartbeat_ms;
} kinds[] = {
    {"nightly-backfill", "etl", "root.batch", LABEL, AM_PLAIN, 150, 9, 1000},
    {"search-index", "search", "root.batch", LABEL, AM_PLAIN, 60, 7, 1300},
    {"clickstream-rollup", "etl", "root.etl", NULL, AM_MAPREDUCE, 20, 8, 2300},
    {"churn-model", "science", "root.adhoc", NULL, AM_SPARK, 18, 0, 2900},
    {"log-compaction", "ops", "root.etl", NULL, AM_ONE_AT_A_TIME, 12, 9, 1700},
};

/* Gives each sub-cluster a small node with a label. Jobs that keep to those have to wait, and yet
 * take no room from anybody else. */
static void add_labelled_nodes(struct cluster_spec *spec, struct arena *arena)
{
    for (size_t i = 0; i < spec->subclusters.count; i++) {
        struct subcluster_spec *subcluster = &spec->subclusters.items[i];
        *ARRAY_PUSH(arena, subcluster->nodes) = (struct rm_node_spec){
            .host = arena_format(arena, "%s-" LABEL, subcluster->id),
            .rack = arena_format(arena, "/%s-" LABEL, subcluster->id),
            .label = LABEL,
            .memory_mb = NODE_MB,
            .vcores = NODE_VCORES,
        };
    }
}

enum { SUBCLUSTERS = 3, NODES = 4, SPARE_APPLICATIONS = 8 };

struct demo {
    const char *folder;
    struct cluster_spec spec;
    struct cluster cluster;
    struct sidecar sidecar;
    struct arena arena;
};

static json_t *submit_spares(struct demo *demo)
{
    json_t *files = json_array();
    for (int i = 0; i < SPARE_APPLICATIONS; i++) {
        struct application_id id =
            cluster_submit(&demo->cluster, (struct submission){.name = "spare"}, "demo");
        struct rm_status status = rm_status(demo->cluster.rm_servers[0].rm, id);
        json_array_append_new(files, describe_tokens(&demo->cluster, &status, &demo->arena));
    }
    return files;
}

static bool announce(struct demo *demo, const char *ready_file, struct error *error)
{
    const struct sidecar *sidecar = &demo->sidecar;
    struct address_text ipc = address_format(&sidecar->ipc.address);
    const char *http =
        arena_format(&demo->arena, "http://%s", address_format(&sidecar->http.address).text);
    const char *token = secret_file_read_token(&demo->arena, sidecar->admin_token_file, error);
    if (token == NULL) {
        return false;
    }
    json_t *ready = json_pack("{s:i s:s s:s s:s s:s s:o}", "pid", (int)sidecar->pid, "ipc",
                              ipc.text, "http", http, "admin_token_file", sidecar->admin_token_file,
                              "config", sidecar->config, "tokens", submit_spares(demo));
    if (ready == NULL) {
        return error_set(error, "%s: the path is not UTF-8", demo->folder);
    }
    char *text = json_dumps(ready, JSON_INDENT(2));
    bool ok = cluster_write_file(ready_file,
                                 bytes_of_string(arena_format(&demo->arena, "%s\n", text)), error);
    free(text);
    json_decref(ready);
    if (ok) {
        printf("\nThe proxy stays up for your own AMs, with sample jobs flowing. "
               "Ctrl-C stops it.\n\n"
               "  Web page       %s/#token=%s\n"
               "  Hadoop IPC     %s\n"
               "  HTTP           %s\n"
               "  Settings       %s\n"
               "  Log            %s\n"
               "  Spare tokens   listed in %s\n",
               http, token, ipc.text, http, sidecar->config, sidecar->log, ready_file);
    }
    return ok;
}

static struct jobs *start_jobs(struct demo *demo, const struct kind *kind)
{
    struct jobs_plan plan = {
        .address = demo->sidecar.ipc.address,
        .count = INT64_MAX,
        .at_once = 1,
        .submission = {.name = kind->name, .queue = kind->queue, .label = kind->label},
        .user = kind->user,
        .job = {.style = kind->style,
                .containers = kind->containers,
                .memory_mb = CONTAINER_MB,
                .task_heartbeats = kind->task_heartbeats},
        .heartbeat_ms = kind->heartbeat_ms,
        .timeout_ms = TIMEOUT_MS,
    };
    jobs_use_hosts(&plan.job, &demo->spec, &demo->arena);
    return jobs_start(&demo->cluster, &plan);
}

static bool stay_up(struct demo *demo, struct error *error)
{
    const char *ready_file = arena_format(&demo->arena, "%s/ready.json", demo->folder);
    bool ok = neighbours_start(&demo->cluster, error) && announce(demo, ready_file, error);
    struct jobs *jobs[COUNT_OF(kinds)];
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        jobs[i] = start_jobs(demo, &kinds[i]);
    }
    while (ok && cluster_turn(&demo->cluster)) {
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            jobs_advance(jobs[i]);
        }
        ok = sidecar_is_running(&demo->sidecar, error);
    }
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        jobs_stop(jobs[i]);
    }
    unlink(ready_file);
    return ok;
}

static bool run_in(struct demo *demo, const char *scratch, bool once, struct error *error)
{
    demo->spec = cluster_spec_uniform(&demo->arena, SUBCLUSTERS, NODES, CLUSTER_SPEC_NODE_MB);
    add_labelled_nodes(&demo->spec, &demo->arena);
    /* The spare applications wait for as long as it takes, and other nodes' jobs fall silent. */
    for (size_t i = 0; i < SUBCLUSTERS; i++) {
        demo->spec.subclusters.items[i].config.am_expiry = INT64_MAX / 2;
    }

    const char *log = arena_format(&demo->arena, "%s/amrmproxy.log", demo->folder);
    bool ok = cluster_open(&demo->cluster, &demo->spec, scratch, error) &&
              sidecar_start(&demo->sidecar, &demo->cluster, log, error);
    if (ok) {
        printf("amrmproxy is in front of %d simulated sub-clusters.\n"
               "Home is sc0. The weights are sc0 0.5, sc1 0.3 and sc2 0.2.\n\n",
               SUBCLUSTERS);
    }
    ok = ok && sample_run(&demo->cluster, &demo->sidecar.ipc.address, error) &&
         (once || stay_up(demo, error));
    sidecar_stop(&demo->sidecar);
    cluster_close(&demo->cluster);
    return ok;
}

bool demo_run(const char *folder, bool once, struct error *error)
{
    struct demo demo = {.folder = folder};
    /* A folder of its own, so that no run meets the journal or the tokens of an earlier one. */
    char *scratch = arena_format(&demo.arena, "%s/run-XXXXXX", folder);
    bool ok = folder_make(folder, error) &&
              (mkdtemp(scratch) != NULL || error_set(error, "%s: %s", folder, strerror(errno)));
    if (ok) {
        ok = run_in(&demo, scratch, once, error);
        folder_remove(scratch);
    }
    arena_free(&demo.arena);
    return ok;
}
