#include "proxy/sim/demo/sample.h"

#include <string.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "common/net/client.h"

enum { HEARTBEAT_MS = 50, TIMEOUT_MS = 60000, CONTAINER_MB = 1024 };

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

bool sample_run(struct cluster *cluster, const struct address *address, struct error *error)
{
    struct sample sample = {.cluster = cluster, .deadline = cluster_now(cluster) + TIMEOUT_MS};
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
