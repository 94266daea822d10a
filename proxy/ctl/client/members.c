#include "proxy/ctl/client/members.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/config/folder.h"
#include "proxy/federation/federation.h"

enum { STORE_WAIT_MS = 15000 };

struct refresh {
    bool done;
    bool well;
    struct error *error;
};

static void on_refreshed(void *context, const struct store_result *result)
{
    struct refresh *refresh = context;
    if (!refresh->done) {
        refresh->done = true;
        refresh->well =
            result->status == STORE_OK || error_set(refresh->error, "%s", result->message);
    }
}

static void on_timeout(uv_timer_t *timer)
{
    on_refreshed(timer->data, &(struct store_result){.status = STORE_FAILED,
                                                     .message = "the store does not answer"});
    uv_stop(timer->loop);
}

static void copy_members(const struct federation *federation, struct arena *arena,
                         subcluster_settings_array *members)
{
    *members = (subcluster_settings_array){0};
    FOR_EACH_SUBCLUSTER (s, federation->view.members) {
        const struct rm_group *group = &federation->directory.groups[s];
        struct subcluster_settings *member = ARRAY_PUSH(arena, *members);
        member->id = arena_string(arena, federation->names.names[s]);
        for (size_t i = 0; i < group->count; i++) {
            *ARRAY_PUSH(arena, member->scheduler_address) = group->rms[i].scheduler;
            *ARRAY_PUSH(arena, member->client_address) = group->rms[i].client;
        }
    }
}

static bool read_store(struct federation *federation, struct error *error)
{
    uv_loop_t loop;
    uv_loop_init(&loop);
    struct log log = {.stream = stderr, .threshold = LOG_LEVEL_ERROR};
    struct refresh refresh = {.error = error};
    if (federation_start(federation, &loop, &log, error)) {
        struct store *store = federation->store;
        uv_timer_t timer = {.data = &refresh};
        uv_timer_init(&loop, &timer);
        uv_timer_start(&timer, on_timeout, STORE_WAIT_MS, 0);
        store->operations->refresh(store, (struct store_done){on_refreshed, &refresh});
        while (!refresh.done) {
            uv_run(&loop, UV_RUN_ONCE);
        }
        struct store_health health = store->operations->health(store);
        refresh.well = refresh.well && (health.healthy || error_set(error, "%s", health.message));
        uv_close((uv_handle_t *)&timer, NULL);
        federation_stop(federation);
        uv_run(&loop, UV_RUN_DEFAULT);
    }
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return refresh.well;
}

bool members_read(const struct settings *settings, struct arena *arena,
                  subcluster_settings_array *members, struct error *error)
{
    *members = settings->subclusters;
    /* A store keeps its last view in the state folder, and the daemon's is not ours to write. */
    char scratch[] = P_tmpdir "/amrmproxyctl.XXXXXX";
    if (mkdtemp(scratch) == NULL) {
        return error_set(error, "cannot make a folder in " P_tmpdir ": %s", strerror(errno));
    }
    struct settings apart = *settings;
    apart.state_dir = scratch;
    apart.kerberos.principal = NULL; /* so that it makes no secret in the store */
    apart.sql.only_reads = true;
    struct federation *federation = federation_load(&apart, error);
    bool read = federation != NULL &&
                (settings_federation_store(settings) == NULL || read_store(federation, error));
    /* A fault in one policy must not take every member out of the redirect. */
    if (federation != NULL && federation->view.members != 0) {
        copy_members(federation, arena, members);
    }
    federation_destroy(federation);
    folder_remove(scratch);
    return read;
}
