#include "proxy/sim/server/cluster.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/base/arena.h"
#include "common/ipc/tokens_file.h"
#include "proxy/config/folder.h"

/* RMs' timestamps are this far apart, so that restarts do not make their application ids meet. */
enum { HEARTBEAT_MS = 10, TIMESTAMP_SPACING = 100000 };

const char *cluster_tokens_path(const struct cluster *cluster, struct container_id container,
                                struct arena *arena)
{
    struct id_text name = container_id_text(container);
    return arena_format(arena, "%s/nmPrivate/%s/%s/%s.tokens", cluster->local_dir,
                        application_id_text(container.attempt.application).text, name.text,
                        name.text);
}

/* Does a NodeManager's part: an AM's tokens file lasts as long as its container. */
static void on_am(void *context, const struct rm_am_event *event)
{
    struct arena arena = {0};
    const char *path = cluster_tokens_path(context, event->container, &arena);
    char *folder = dirname(arena_string(&arena, path));
    if (event->started) {
        struct error error;
        struct bytes contents = tokens_file_format(&arena, TOKENS_FILE_WRITABLE, &event->token, 1);
        if (!folder_make(folder, &error) || !cluster_write_file(path, contents, &error)) {
            fprintf(stderr, "amrmsim: %s\n", error.message);
        }
    } else {
        folder_remove(dirname(folder));
    }
    arena_free(&arena);
}

static void on_heartbeat(uv_timer_t *timer)
{
    struct cluster *cluster = timer->data;
    for (size_t i = 0; i < cluster->count; i++) {
        rm_server_tick(&cluster->rm_servers[i]);
    }
}

static void on_signal(uv_signal_t *handle, int number)
{
    (void)number;
    struct cluster *cluster = handle->data;
    cluster->interrupted = true;
}

static void start_loop(struct cluster *cluster)
{
    static const int numbers[CLUSTER_STOP_SIGNALS] = {SIGINT, SIGTERM, SIGHUP};
    uv_loop_init(&cluster->loop);
    uv_timer_init(&cluster->loop, &cluster->heartbeat);
    cluster->heartbeat.data = cluster;
    uv_timer_start(&cluster->heartbeat, on_heartbeat, HEARTBEAT_MS, HEARTBEAT_MS);
    for (size_t i = 0; i < CLUSTER_STOP_SIGNALS; i++) {
        uv_signal_init(&cluster->loop, &cluster->signals[i]);
        cluster->signals[i].data = cluster;
        uv_signal_start(&cluster->signals[i], on_signal, numbers[i]);
    }
}

static bool write_files(struct cluster *cluster, const struct cluster_spec *spec,
                        const char *folder, struct error *error)
{
    struct arena *arena = &cluster->arena;
    char absolute[PATH_MAX];
    if (!folder_make(arena_format(arena, "%s/local/nmPrivate", folder), error)) {
        return false;
    }
    if (realpath(folder, absolute) == NULL) {
        return error_set(error, "%s: %s", folder, strerror(errno));
    }
    cluster->local_dir = arena_format(arena, "%s/local", absolute);
    cluster->machine_list = arena_format(arena, "%s/machines.csv", absolute);
    return cluster_write_file(cluster->machine_list, cluster_spec_machine_list(spec, arena), error);
}

static bool open_rm_server(struct cluster *cluster, struct subcluster_spec spec,
                           struct error *error)
{
    struct rm_config *config = &spec.config;
    /* With a seed, application ids and tokens are the same in every run. */
    if (config->secret == 0) {
        randombytes_buf(&config->secret, sizeof(config->secret));
        uv_timeval64_t time;
        uv_gettimeofday(&time);
        config->cluster_timestamp = time.tv_sec * 1000 + time.tv_usec / 1000;
    }
    config->cluster_timestamp -= (int64_t)cluster->count * TIMESTAMP_SPACING;
    config->on_am = on_am;
    config->context = cluster;
    return rm_server_open(&cluster->rm_servers[cluster->count++], &cluster->loop, &spec, error);
}

bool cluster_open(struct cluster *cluster, const struct cluster_spec *spec, const char *folder,
                  struct error *error)
{
    *cluster = (struct cluster){0};
    start_loop(cluster);
    cluster->rm_servers =
        arena_alloc(&cluster->arena, spec->subclusters.count, sizeof(*cluster->rm_servers));
    bool ok = write_files(cluster, spec, folder, error);
    for (size_t i = 0; ok && i < spec->subclusters.count; i++) {
        ok = open_rm_server(cluster, spec->subclusters.items[i], error);
    }
    return ok;
}

void cluster_close(struct cluster *cluster)
{
    for (size_t i = 0; i < cluster->count; i++) {
        rm_server_close(&cluster->rm_servers[i]);
    }
    uv_close((uv_handle_t *)&cluster->heartbeat, NULL);
    for (size_t i = 0; i < CLUSTER_STOP_SIGNALS; i++) {
        uv_close((uv_handle_t *)&cluster->signals[i], NULL);
    }
    uv_run(&cluster->loop, UV_RUN_DEFAULT);
    uv_loop_close(&cluster->loop);
    arena_free(&cluster->arena);
}

bool cluster_turn(struct cluster *cluster)
{
    uv_run(&cluster->loop, UV_RUN_ONCE);
    return !cluster->interrupted;
}

int64_t cluster_now(const struct cluster *cluster)
{
    return (int64_t)uv_now(&cluster->loop);
}

struct application_id cluster_submit(struct cluster *cluster, struct submission submission,
                                     const char *user)
{
    struct rm *home = cluster->rm_servers[0].rm;
    submission.id = rm_new_application(home);
    rm_submit(home, &submission, user, cluster_now(cluster));
    return submission.id;
}

bool cluster_write_file(const char *path, struct bytes contents, struct error *error)
{
    struct arena arena = {0};
    char *draft = arena_format(&arena, "%s.XXXXXX", path);
    int descriptor = mkstemp(draft);
    bool ok = descriptor >= 0 &&
              write(descriptor, contents.data, contents.size) == (ssize_t)contents.size &&
              rename(draft, path) == 0;
    if (!ok) {
        error_set(error, "%s: %s", path, strerror(errno));
        unlink(draft);
    }
    if (descriptor >= 0) {
        close(descriptor);
    }
    arena_free(&arena);
    return ok;
}
