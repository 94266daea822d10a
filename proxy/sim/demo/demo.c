#include "proxy/sim/demo/demo.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proxy/config/folder.h"
#include "proxy/config/secret_file.h"
#include "proxy/sim/demo/flow.h"
#include "proxy/sim/demo/sample.h"
#include "proxy/sim/demo/sidecar.h"
#include "proxy/sim/server/describe.h"
#include "proxy/sim/server/files.h"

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
    bool ok =
        files_write(ready_file, bytes_of_string(arena_format(&demo->arena, "%s\n", text)), error);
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

static bool stay_up(struct demo *demo, struct error *error)
{
    const char *ready_file = arena_format(&demo->arena, "%s/ready.json", demo->folder);
    bool ok = announce(demo, ready_file, error);
    struct flow flow;
    flow_start(&flow, &demo->cluster, &demo->spec, &demo->sidecar.ipc.address);
    while (ok && cluster_turn(&demo->cluster)) {
        flow_advance(&flow);
        ok = sidecar_is_running(&demo->sidecar, error);
    }
    flow_stop(&flow);
    unlink(ready_file);
    return ok;
}

static bool run_in(struct demo *demo, const char *scratch, bool once, struct error *error)
{
    demo->spec = cluster_spec_uniform(&demo->arena, SUBCLUSTERS, NODES, CLUSTER_SPEC_NODE_MB);
    flow_add_nodes(&demo->spec, &demo->arena);
    /* The spare applications wait for as long as it takes. */
    demo->spec.subclusters.items[0].config.am_expiry = INT64_MAX / 2;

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
