#include "proxy/sim/demo/sidecar.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { START_TIMEOUT_MS = 60000 };

static const char policies[] =
    "{\"queues\": {\n"
    "  \"*\": {\"policy\": \"locality-multicast\",\n"
    "        \"weights\": {\"sc0\": 0.5, \"sc1\": 0.3, \"sc2\": 0.2}, \"alpha\": 0},\n"
    "  \"root.etl\": {\"weights\": {\"sc0\": 1, \"sc1\": 2, \"sc2\": 1},\n"
    "               \"choices\": {\"local\": {\"policy\": \"home\"}}},\n"
    "  \"root.streaming\": {\"policy\": \"fill\", \"order\": [\"sc1\", \"sc2\"],\n"
    "                     \"placement\": {\"rules\": [{\"kind\": \"spread\", \"scope\": \"host\",\n"
    "                                              \"at_most\": 2}]}}}}\n";

static bool reserve(struct reserved_port *port, struct error *error)
{
    struct sockaddr_in any;
    uv_ip4_addr("127.0.0.1", 0, &any);
    int on = 1;
    port->descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (port->descriptor < 0 ||
        setsockopt(port->descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) != 0 ||
        bind(port->descriptor, (struct sockaddr *)&any, sizeof(any)) != 0) {
        return error_set(error, "no free port: %s", strerror(errno));
    }
    port->address = address_of_listener(port->descriptor);
    return true;
}

static bool is_listening(const struct reserved_port *port)
{
    struct sockaddr_in target;
    uv_ip4_addr(port->address.host, port->address.port, &target);
    int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (probe < 0) {
        return false;
    }
    bool listening = connect(probe, (struct sockaddr *)&target, sizeof(target)) == 0;
    close(probe);
    return listening;
}

static bool write_settings(struct sidecar *sidecar, struct cluster *cluster, struct error *error)
{
    struct arena *arena = &cluster->arena;
    const char *members = "";
    for (size_t i = 0; i < cluster->count; i++) {
        const struct rm_server *rm_server = &cluster->rm_servers[i];
        members = arena_format(
            arena, "%s%s\n  { id = \"%s\"; scheduler_address = \"%s\"; client_address = \"%s\"; }",
            members, i > 0 ? "," : "", rm_server->id,
            address_format(&rm_server->addresses[PORT_SCHEDULER]).text,
            address_format(&rm_server->addresses[PORT_CLIENT]).text);
    }
    const char *settings =
        arena_format(arena,
                     "home = \"%s\";\n"
                     "ipc_listen = \"%s\";\n"
                     "http_listen = \"%s\";\n"
                     "local_dirs = [\"local\"];\n"
                     "state_dir = \"state\";\n"
                     "policy_file = \"policies.json\";\n"
                     "machine_list = \"machines.csv\";\n"
                     "subclusters = (%s\n);\n",
                     cluster->rm_servers[0].id, address_format(&sidecar->ipc.address).text,
                     address_format(&sidecar->http.address).text, members);
    const char *folder = dirname(arena_string(arena, cluster->machine_list));
    sidecar->config = arena_format(arena, "%s/amrmproxy.conf", folder);
    sidecar->admin_token_file = arena_format(arena, "%s/state/admin.token", folder);
    return cluster_write_file(arena_format(arena, "%s/policies.json", folder),
                              bytes_of_string(policies), error) &&
           cluster_write_file(sidecar->config, bytes_of_string(settings), error);
}

/* Its own process group keeps a terminal's Ctrl-C from the daemon, which is stopped in order. */
static _Noreturn void become_daemon(const char *program, const char *config, int log, pid_t parent)
{
    if (setpgid(0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent &&
        dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0) {
        execl(program, program, "-c", config, (char *)NULL);
    }
    _exit(EXIT_FAILURE);
}

static bool spawn(struct sidecar *sidecar, struct arena *arena, struct error *error)
{
    char self[PATH_MAX];
    size_t size = sizeof(self);
    int status = uv_exepath(self, &size);
    if (status != 0) {
        return error_set(error, "cannot find this program: %s", uv_strerror(status));
    }
    const char *program = arena_format(arena, "%s/amrmproxy", dirname(self));
    if (access(program, X_OK) != 0) {
        return error_set(error, "%s: %s", program, strerror(errno));
    }
    int log = open(sidecar->log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE);
    if (log < 0) {
        return error_set(error, "%s: %s", sidecar->log, strerror(errno));
    }
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0) {
        become_daemon(program, sidecar->config, log, parent);
    }
    bool ok = child > 0 || error_set(error, "cannot run %s: %s", program, strerror(errno));
    sidecar->pid = ok ? child : 0;
    close(log);
    return ok;
}

bool sidecar_start(struct sidecar *sidecar, struct cluster *cluster, const char *log,
                   struct error *error)
{
    sidecar->log = log;
    if (!reserve(&sidecar->ipc, error) || !reserve(&sidecar->http, error) ||
        !write_settings(sidecar, cluster, error) || !spawn(sidecar, &cluster->arena, error)) {
        return false;
    }
    int64_t deadline = cluster_now(cluster) + START_TIMEOUT_MS;
    while (!is_listening(&sidecar->http) || !is_listening(&sidecar->ipc)) {
        if (!cluster_turn(cluster)) {
            return error_set(error, "interrupted");
        }
        if (!sidecar_is_running(sidecar, error)) {
            return false;
        }
        if (cluster_now(cluster) > deadline) {
            return error_set(error, "amrmproxy does not listen; its log is %s", log);
        }
    }
    return true;
}

bool sidecar_is_running(struct sidecar *sidecar, struct error *error)
{
    if (sidecar->pid != 0 && waitpid(sidecar->pid, NULL, WNOHANG) != 0) {
        sidecar->pid = 0;
    }
    return sidecar->pid != 0 || error_set(error, "amrmproxy ended; its log is %s", sidecar->log);
}

static void release(const struct reserved_port *port)
{
    if (port->descriptor > 0) {
        close(port->descriptor);
    }
}

void sidecar_stop(struct sidecar *sidecar)
{
    if (sidecar->pid != 0) {
        /* In this order: a later SIGCONT cancels the stop that LeakSanitizer waits for at exit. */
        kill(sidecar->pid, SIGCONT);
        kill(sidecar->pid, SIGTERM);
        waitpid(sidecar->pid, NULL, 0);
    }
    release(&sidecar->ipc);
    release(&sidecar->http);
    *sidecar = (struct sidecar){0};
}
