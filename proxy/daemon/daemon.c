#include "proxy/daemon/daemon.h"

#include <signal.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "proxy/admin/admin.h"
#include "proxy/am/ipc_server.h"
#include "proxy/am/json_server.h"
#include "proxy/apps/table.h"
#include "proxy/config/folder.h"
#include "proxy/daemon/listeners.h"
#include "proxy/daemon/process.h"
#include "proxy/daemon/reload.h"
#include "proxy/daemon/systemd.h"
#include "proxy/http/tls.h"
#include "proxy/journal/journal.h"
#include "proxy/kerberos/kerberos.h"

/* The IPC server may take half of the descriptors. */
enum { MAX_WAITING_JSON_CALLS = 1024, DESCRIPTORS_PER_JSON_CALL = 4 };

static const int signals[] = {SIGTERM, SIGINT, SIGHUP};

struct daemon {
    const char *settings_path;
    const struct settings *settings; /* those that it started with */
    struct settings *reloaded;       /* those of the last reload, or NULL */
    struct settings *proposed;       /* those of a reload that is under way, or NULL */
    bool reload_again;
    uintmax_t descriptors;
    struct file_watch *state_watch;
    struct federation *federation;
    struct arena arena;
    struct log log;
    uv_loop_t loop;
    uv_signal_t signals[COUNT_OF(signals)];
    uv_timer_t watchdog;
    struct authenticator *kerberos; /* or NULL */
    struct transport transport;
    struct topology_discovery *discovery;
    struct table *table;
    struct bypass *bypass;
    struct token_lookup *lookup;
    struct listeners listeners;
    struct ipc_server *ipc_server;
    struct json_server json_server;
    struct admin *admin;
    struct http_site sites[2];
    struct tls tls;
    struct http *http;
};

static bool open_ipc_server(struct daemon *daemon, struct error *error)
{
    struct ipc_server_options options = {
        .descriptor = daemon->listeners.ipc,
        .ipv6_descriptor = daemon->listeners.ipc_ipv6,
        .protections = daemon->settings->rpc_protection,
        .redirect_file = daemon->settings->redirect_file ?: DEFAULT_REDIRECT_FILE,
        .lookup = daemon->lookup,
        .service = table_service(daemon->table),
        .log = &daemon->log,
    };
    daemon->ipc_server = ipc_server_open(&daemon->loop, &options, error);
    return daemon->ipc_server != NULL;
}

static bool create_admin(struct daemon *daemon, struct error *error)
{
    struct node node = {&daemon->transport, daemon->federation, daemon->table,
                        topology_discovery_node_lists(daemon->discovery), daemon->bypass};
    daemon->admin = admin_create(&node, daemon->settings, error);
    return daemon->admin != NULL;
}

static void on_busy(void *admin)
{
    admin_wake(admin);
}

static bool open_http(struct daemon *daemon, struct error *error)
{
    if (!tls_start(&daemon->tls, &daemon->loop, daemon->settings, &daemon->log, error)) {
        return false;
    }
    daemon->json_server = (struct json_server){
        .loop = &daemon->loop,
        .lookup = daemon->lookup,
        .service = table_service(daemon->table),
        .refusals = {.log = &daemon->log, .event = "connection_refused"},
        .max_waiting = MIN(MAX_WAITING_JSON_CALLS, daemon->descriptors / DESCRIPTORS_PER_JSON_CALL),
        .worker = worker_create(&daemon->loop),
    };
    daemon->sites[0] = json_server_site(&daemon->json_server);
    daemon->sites[1] = admin_site(daemon->admin);
    struct http_options options = {
        .descriptor = daemon->listeners.http,
        .sites = daemon->sites,
        .max_waiting = daemon->json_server.max_waiting + ADMIN_MAX_WAITING,
        .tls = daemon->tls.pair != NULL ? &daemon->tls : NULL,
    };
    daemon->http = http_start(&daemon->loop, &options, error);
    return daemon->http != NULL;
}

static void reload(struct daemon *daemon);

static void end_reload(void *context, const struct store_result *result)
{
    struct daemon *daemon = context;
    struct settings *settings = daemon->proposed;
    daemon->proposed = NULL;
    if (daemon->federation->store == NULL) {
        settings_destroy(settings);
        return;
    }
    if (result->status == STORE_OK) {
        settings_destroy(daemon->reloaded);
        daemon->reloaded = settings;
        /* The operator waits for this line, so the more talkative of the two levels counts. */
        struct log louder = {stderr, MIN(daemon->log.threshold, settings->log_level)};
        log_event(&louder, LOG_LEVEL_INFO, "reloaded", "%s", daemon->settings_path);
        daemon->log.threshold = settings->log_level;
        systemd_tell_ready("Serving");
    } else {
        log_event(&daemon->log, LOG_LEVEL_ERROR, "reload_refused", "%s; nothing has changed",
                  result->message);
        settings_destroy(settings);
        systemd_tell_ready("Serving, but the last reload was refused; the log says why");
    }
    if (daemon->reload_again) {
        reload(daemon);
    }
}

static void reload(struct daemon *daemon)
{
    daemon->reload_again = daemon->proposed != NULL;
    if (daemon->reload_again) {
        return;
    }
    systemd_tell_reloading();
    struct error error;
    daemon->proposed = settings_load(daemon->settings_path, &error);
    if (daemon->proposed != NULL &&
        reload_is_possible(daemon->settings, daemon->proposed, &error)) {
        federation_reload(daemon->federation, daemon->proposed,
                          (struct store_done){end_reload, daemon});
    } else {
        end_reload(daemon,
                   &(struct store_result){.status = STORE_INVALID, .message = error.message});
    }
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct daemon *daemon = handle->data;
    if (number == SIGHUP) {
        reload(daemon);
        return;
    }
    log_event(&daemon->log, LOG_LEVEL_INFO, "stopping", "on %s, with %zu applications",
              number == SIGINT ? "SIGINT" : "SIGTERM", table_count(daemon->table));
    systemd_tell_stopping();
    uv_stop(&daemon->loop);
}

/* It runs on the loop, so a loop that hangs gets the daemon restarted. */
static void on_watchdog(uv_timer_t *timer)
{
    (void)timer;
    systemd_tell_alive();
}

/* The journal looks after its own files, when it is asked for its health. */
static void on_state_changed(void *context)
{
    struct daemon *daemon = context;
    table_journal_is_healthy(daemon->table);
    if (access(daemon->settings->state_dir, W_OK) == 0) {
        admin_restore_files(daemon->admin);
        federation_restore_files(daemon->federation);
    }
}

/* The journal's file goes when state_dir does, and is back once the folder is. */
static void watch_state(struct daemon *daemon)
{
    const char *path =
        arena_format(&daemon->arena, "%s/" JOURNAL_FILE, daemon->settings->state_dir);
    daemon->state_watch = file_watch_start(&daemon->loop, path, on_state_changed, daemon);
}

static void announce(struct daemon *daemon)
{
    struct address ipc = address_of_listener(daemon->listeners.ipc);
    struct address http = address_of_listener(daemon->listeners.http);
    log_event(&daemon->log, LOG_LEVEL_INFO, "started",
              "version %s, home %s, IPC on %s, HTTP on %s, user %s, up to %ju descriptors",
              PACKAGE_VERSION, daemon->settings->home, address_format(&ipc).text,
              address_format(&http).text, daemon->transport.own_user, daemon->descriptors);
    systemd_tell_ready("Serving");
    uint64_t interval_ms = systemd_watchdog_ms();
    if (interval_ms > 0) {
        uv_timer_start(&daemon->watchdog, on_watchdog, interval_ms, interval_ms);
    }
}

static void assemble(struct daemon *daemon, struct federation *federation)
{
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        uv_signal_init(&daemon->loop, &daemon->signals[i]);
        daemon->signals[i].data = daemon;
        uv_signal_start(&daemon->signals[i], on_signal, signals[i]);
    }
    uv_timer_init(&daemon->loop, &daemon->watchdog);
    daemon->transport = (struct transport){
        .loop = &daemon->loop,
        .directory = &federation->directory,
        .view = &federation->view,
        .kerberos = daemon->kerberos,
        .protections = daemon->settings->rpc_protection,
        .own_user = client_own_user(&daemon->arena),
        .log = &daemon->log,
    };
    daemon->discovery = topology_discovery_create(&daemon->transport, federation);
    daemon->table = table_create(&daemon->transport, daemon->discovery, federation->store);
    daemon->bypass =
        bypass_create(&daemon->loop, daemon->settings->local_dirs, daemon->table, &daemon->log);
    struct token_lookup_options lookup = {
        .local_dirs = daemon->settings->local_dirs.items,
        .local_dir_count = daemon->settings->local_dirs.count,
        .service = table_service(daemon->table),
        .log = &daemon->log,
    };
    daemon->lookup = token_lookup_create(&daemon->loop, &lookup);
}

/* The servers close first, so that nothing new comes in. No call is waited for: what an AM or an RM
 * has been told is in the journal, so the next daemon can take the same call again. */
static void take_apart(struct daemon *daemon)
{
    file_watch_stop(daemon->state_watch);
    http_stop(daemon->http);
    daemon->json_server.closed = true;
    worker_destroy(daemon->json_server.worker);
    tls_stop(&daemon->tls);
    admin_stop(daemon->admin);
    ipc_server_close(daemon->ipc_server);
    token_lookup_destroy(daemon->lookup);
    bypass_destroy(daemon->bypass);
    table_destroy(daemon->table);
    topology_discovery_destroy(daemon->discovery);
    uv_close((uv_handle_t *)&daemon->watchdog, NULL);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        uv_close((uv_handle_t *)&daemon->signals[i], NULL);
    }
}

static bool serve(struct daemon *daemon, struct error *error)
{
    const struct settings *settings = daemon->settings;
    assemble(daemon, daemon->federation);
    bool started = create_admin(daemon, error) &&
                   table_restore(daemon->table, settings->state_dir,
                                 (struct table_watcher){on_busy, daemon->admin}, error) &&
                   listeners_open(&daemon->listeners, settings, error) &&
                   open_ipc_server(daemon, error) && open_http(daemon, error);
    if (started) {
        watch_state(daemon);
        announce(daemon);
        uv_run(&daemon->loop, UV_RUN_DEFAULT);
    }
    take_apart(daemon);
    return started;
}

static bool log_in(struct daemon *daemon, struct error *error)
{
    const struct kerberos_settings *settings = &daemon->settings->kerberos;
    if (settings->principal == NULL) {
        return true;
    }
    daemon->kerberos = kerberos_start(&daemon->loop, settings, &daemon->log, error);
    return daemon->kerberos != NULL;
}

bool daemon_run(const char *settings_path, struct federation *federation, struct error *error)
{
    const struct settings *settings = federation->settings;
    struct daemon daemon = {
        .settings_path = settings_path,
        .settings = settings,
        .federation = federation,
        .log = {stderr, settings->log_level},
        .descriptors = process_prepare(),
    };
    if (!folder_make(settings->state_dir, error)) {
        return error_prefix(error, "state_dir");
    }
    int status = uv_loop_init(&daemon.loop);
    if (status != 0) {
        return error_set(error, "cannot make an event loop: %s", uv_strerror(status));
    }
    bool started = federation_start(federation, &daemon.loop, &daemon.log, error) &&
                   log_in(&daemon, error) && serve(&daemon, error);
    federation_stop(federation);
    kerberos_stop(daemon.kerberos);
    uv_run(&daemon.loop, UV_RUN_DEFAULT);
    uv_loop_close(&daemon.loop);
    admin_destroy(daemon.admin);
    settings_destroy(daemon.reloaded);
    arena_free(&daemon.arena);
    return started;
}
