/* amrmproxyctl doctor: checks a node from its settings, with the daemon up or down. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/net/client.h"
#include "proxy/am/nm_private.h"
#include "proxy/am/running_ams.h"
#include "proxy/config/json_loops.h"
#include "proxy/config/machine_list.h"
#include "proxy/ctl/client/api.h"
#include "proxy/ctl/client/differences.h"
#include "proxy/ctl/client/members.h"
#include "proxy/ctl/client/probe.h"
#include "proxy/ctl/client/queue_limits.h"
#include "proxy/ctl/client/redirect.h"
#include "proxy/ctl/commands/command.h"
#include "proxy/ctl/field.h"
#include "proxy/ctl/output/show.h"
#include "proxy/http/json_text.h"
#include "proxy/journal/journal.h"
#include "proxy/kerberos/kerberos.h"

#define EPOCH_ADVICE                                                                               \
    "Give each sub-cluster its own yarn.resourcemanager.epoch, such as 1000, 2000 and 3000."

/* An RM's epoch rises by one at each restart or failover. */
enum { SAFE_EPOCH_GAP = 10 };

enum verdict { OK, UNKNOWN, WARNING, FAILURE };

struct active_rm {
    const char *subcluster;
    struct address client_address;
    node_report_array nodes;
};

struct doctor {
    struct invocation *run;
    const struct settings *settings;
    const json_t *status;       /* the daemon's, or NULL */
    const json_t *subclusters;  /* the same */
    const json_t *applications; /* the same */
    subcluster_settings_array members;
    ARRAY(struct active_rm) active;
    json_t *findings;
    int64_t failures;
};

/* `advice` says what to change, and is NULL if all is well. */
__attribute__((format(printf, 5, 6))) static void find(struct doctor *doctor, const char *check,
                                                       enum verdict verdict, const char *advice,
                                                       const char *format, ...)
{
    static const char *const names[] = {"ok", "unknown", "warning", "failure"};
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vformat(&doctor->run->arena, format, arguments);
    va_end(arguments);
    json_array_append_new(doctor->findings,
                          json_pack("{ss ss so so}", "check", check, "result", names[verdict],
                                    "message", json_text(message), "advice", json_text(advice)));
    doctor->failures += verdict == FAILURE;
}

/* NULL on a node that is still being set up. */
static const char *why_it_should_be_up(struct doctor *doctor, const struct api *api)
{
    const struct settings *settings = doctor->settings;
    const char *journal =
        arena_format(&doctor->run->arena, "%s/" JOURNAL_FILE, settings->state_dir);
    if (api->timed_out) {
        return "its port is open";
    }
    if (access(settings->redirect_file ?: DEFAULT_REDIRECT_FILE, F_OK) == 0) {
        return "the redirect leads every AM to it";
    }
    return access(journal, F_OK) == 0 || errno == EACCES ? "it has run on this node" : NULL;
}

static void check_daemon(struct doctor *doctor)
{
    struct invocation *run = doctor->run;
    struct api api;
    if (!api_open(&api, run) || !api_is_up(&api)) {
        const char *why = why_it_should_be_up(doctor, &api);
        find(doctor, "daemon", why != NULL ? FAILURE : WARNING,
             "Start amrmproxy. If it runs, look at its log, and check http_listen.", "%s%s%s",
             run->error.message, why != NULL ? "; it should be up, since " : "", why ?: "");
        return;
    }
    doctor->status = api_get(&api, "/v1/status");
    if (doctor->status == NULL) {
        find(doctor, "daemon", WARNING, "Run this as the daemon's user, who may read its token.",
             "%s", run->error.message);
        return;
    }
    find(doctor, "daemon", OK, NULL, "amrmproxy %s answers at %s",
         field_string(doctor->status, "version"), api.url);
    doctor->subclusters = json_object_get(api_get(&api, "/v1/subclusters"), "subclusters");
    doctor->applications = json_object_get(api_get(&api, "/v1/applications"), "applications");
    const json_t *journal = json_object_get(doctor->status, "journal");
    if (!field_is_true(journal, "healthy")) {
        find(doctor, "journal", FAILURE, "Make room in state_dir, and let the daemon write there.",
             "%s", field_string(journal, "message"));
    }
}

/* The daemon's user is taken to be the owner of its state folder. */
static void check_local_dir(struct doctor *doctor, const char *local_dir)
{
    static const char advice[] = "Run amrmproxy, and this check, as the NodeManager's user, and "
                                 "set local_dirs to yarn.nodemanager.local-dirs.";
    struct arena *arena = &doctor->run->arena;
    const char *path = arena_format(arena, "%s/nmPrivate", local_dir);
    struct error error;
    struct stat folder, state;
    if (!nm_private_check(local_dir, &error)) {
        find(doctor, "nmPrivate", FAILURE, advice, "%s", error.message);
    } else if (stat(path, &folder) == 0 && stat(doctor->settings->state_dir, &state) == 0 &&
               state.st_uid != 0 && state.st_uid != folder.st_uid) {
        find(doctor, "nmPrivate", WARNING, advice,
             "%s belongs to user %u, but the daemon's state_dir to user %u", path, folder.st_uid,
             state.st_uid);
    } else {
        find(doctor, "nmPrivate", OK, NULL, "%s can read %s", client_own_user(arena), path);
    }
}

static void check_store(struct doctor *doctor)
{
    const struct settings *settings = doctor->settings;
    const char *shared = settings_federation_store(settings);
    const char *advice = shared ? "Check the store's settings, that its servers are up, and "
                                  "what the message names."
                                : "Correct the file that the message names.";
    const json_t *store = json_object_get(doctor->status, "store");
    struct error error;
    if (!members_read(settings, &doctor->run->arena, &doctor->members, &error)) {
        find(doctor, "store", FAILURE, advice, "%s", error.message);
    } else if (store != NULL && !field_is_true(store, "healthy")) {
        find(doctor, "store", FAILURE, advice, "the daemon says: %s",
             field_string(store, "message"));
    } else {
        const char *file = settings->policy_file ? settings->policy_file : "the default policy";
        find(doctor, "store", OK, NULL, "%s is in order, with %s", shared ?: file,
             show_count(doctor->run, (int64_t)doctor->members.count, "sub-cluster"));
    }
}

/* Nodes need the same secret for an attempt to take over from one on another node. */
static void check_secret(struct doctor *doctor)
{
    const json_t *secret = json_object_get(doctor->status, "secret");
    const char *source = field_string(secret, "source");
    const char *message = field_string(secret, "message");
    bool zookeeper = doctor->settings->zookeeper.address != NULL;
    bool sql = doctor->settings->sql.url != NULL;
    if (secret == NULL || strcmp(source, "unknown") == 0) {
        find(doctor, "secret", UNKNOWN, "Check again when the daemon and its store are up.",
             "it is not known yet whether the nodes share a secret");
    } else if (strcmp(source, "keytab") == 0) {
        find(doctor, "secret", WARNING,
             zookeeper ? "Give every node the same zookeeper.auth_file or zookeeper.secret_file, "
                         "with mode 0600, and do what the message says."
             : sql     ? "Give every node the same sql.password_file or sql.secret_file, with mode "
                         "0600, and do what the message says."
                       : "Give every node the same random secret in POLICY_FILE.secret, which "
                         "belongs to the daemon's user and has mode 0600.",
             "an attempt on another node loses this node's remote containers: %s", message);
    } else if (zookeeper || sql) {
        find(doctor, "secret", OK, NULL, "the nodes share %s", message);
    } else {
        find(doctor, "secret", UNKNOWN,
             "If its folder is not shared, copy it to every node from one of them.",
             "one node cannot tell whether the others have the same %s", message);
    }
}

static int64_t count_present(node_report_array nodes)
{
    int64_t count = 0;
    for (size_t i = 0; i < nodes.count; i++) {
        count += node_is_present(&nodes.items[i]);
    }
    return count;
}

/* `ports` has the scheduler port and then the client port of each RM. A standby has both shut. */
static void check_subcluster(struct doctor *doctor, const char *id, const struct probe *ports,
                             size_t count)
{
    for (size_t i = 0; i < count; i += 2) {
        if (ports[i].fault == NULL && ports[i + 1].fault == NULL) {
            find(doctor, "rm", OK, NULL, "%s answers at %s and %s, and has %s", id,
                 address_format(&ports[i].address).text, address_format(&ports[i + 1].address).text,
                 show_count(doctor->run, count_present(ports[i + 1].nodes), "node"));
            *ARRAY_PUSH(&doctor->run->arena, doctor->active) =
                (struct active_rm){id, ports[i + 1].address, ports[i + 1].nodes};
            return;
        }
    }
    for (size_t i = 0; i < count; i++) {
        const char *advice =
            ports[i].scheduler
                ? "Start the RM, or match scheduler_address to its "
                  "yarn.resourcemanager.scheduler.address."
                : "Start the RM, or match client_address to its yarn.resourcemanager.address.";
        if (ports[i].fault != NULL) {
            find(doctor, "rm", FAILURE, ports[i].advice ? ports[i].advice : advice,
                 "the %s port of %s, %s: %s", ports[i].scheduler ? "scheduler" : "client", id,
                 address_format(&ports[i].address).text, ports[i].fault);
        }
    }
}

static void check_rms(struct doctor *doctor)
{
    struct arena *arena = &doctor->run->arena;
    ARRAY(struct probe) ports = {0};
    for (size_t m = 0; m < doctor->members.count; m++) {
        const struct subcluster_settings *member = &doctor->members.items[m];
        for (size_t i = 0; i < member->client_address.count; i++) {
            *ARRAY_PUSH(arena, ports) =
                (struct probe){.address = member->scheduler_address.items[i], .scheduler = true};
            *ARRAY_PUSH(arena, ports) = (struct probe){.address = member->client_address.items[i]};
        }
    }
    probe_all(arena, doctor->settings, ports.items, ports.count);
    for (size_t m = 0, first = 0; m < doctor->members.count; m++) {
        size_t count = 2 * doctor->members.items[m].client_address.count;
        check_subcluster(doctor, doctor->members.items[m].id, ports.items + first, count);
        first += count;
    }
}

static void check_machine_list(struct doctor *doctor)
{
    const char *path = doctor->settings->machine_list;
    struct error error;
    struct subcluster_names names = {0};
    struct topology *listings = topology_create(&(struct hash_key){0});
    struct machine_list_basis basis = {.names = &names, .listings = listings};
    settings_number_subclusters(&(struct settings){.subclusters = doctor->members}, &names,
                                &basis.members, &error);
    for (size_t i = 0; i < doctor->active.count; i++) {
        const struct active_rm *rm = &doctor->active.items[i];
        for (size_t j = 0; j < rm->nodes.count; j++) {
            if (node_is_present(&rm->nodes.items[j])) {
                topology_learn_host(listings, rm->nodes.items[j].host, NULL,
                                    subcluster_find(&names, rm->subcluster));
            }
        }
    }
    struct topology *list = machine_list_load(path, &basis, &error);
    if (list == NULL) {
        find(doctor, "hosts", FAILURE, "Correct the machine list.", "%s", error.message);
    } else {
        find(doctor, "hosts", OK, NULL, "no RM contradicts %s", path);
    }
    topology_destroy(list);
    topology_destroy(listings);
    subcluster_names_free(&names);
}

static void check_limits(struct doctor *doctor, const char *id, const struct probe *port,
                         int64_t am_mb)
{
    if (port->fault != NULL || port->queues.leaves.count == 0) {
        find(doctor, "queues", UNKNOWN, "Look at the queues' AM limits on that RM's page.",
             "%s: %s", id, port->fault ?: "its RM lists no queue");
        return;
    }
    queue_finding_array findings = queue_limits_judge(&doctor->run->arena, &port->queues, am_mb);
    for (size_t i = 0; i < findings.count; i++) {
        find(doctor, "queues", findings.items[i].advice != NULL ? WARNING : OK,
             findings.items[i].advice, "%s: %s", id, findings.items[i].message);
    }
}

static const char *calculator_of(const struct doctor *doctor, const char *id)
{
    FOR_EACH_ITEM (i, subcluster, doctor->subclusters) {
        if (strcasecmp(field_string(subcluster, "id"), id) == 0) {
            return json_string_value(json_object_get(subcluster, "schedules_by"));
        }
    }
    return NULL;
}

static void add_difference(struct doctor *doctor, const char *check, struct difference difference)
{
    enum verdict verdict = difference.differ ? WARNING : difference.advice ? UNKNOWN : OK;
    find(doctor, check, verdict, difference.advice, "%s", difference.message);
}

/* A lone sub-cluster has no unmanaged AMs, and no other to differ from. */
static void check_schedulers(struct doctor *doctor)
{
    struct arena *arena = &doctor->run->arena;
    size_t count = doctor->members.count > 1 ? doctor->active.count : 0;
    struct probe *ports = arena_alloc(arena, 2 * count, sizeof(*ports));
    struct scheduler_facts *facts = arena_alloc(arena, count, sizeof(*facts));
    for (size_t i = 0; i < 2 * count; i++) {
        ports[i] = (struct probe){.address = doctor->active.items[i % count].client_address,
                                  .question = i < count ? PROBE_QUEUES : PROBE_MAXIMUM};
    }
    probe_all(arena, doctor->settings, ports, 2 * count);
    int64_t am_mb = queue_limits_am_mb(doctor->settings);
    for (size_t i = 0; i < count; i++) {
        const char *id = doctor->active.items[i].subcluster;
        check_limits(doctor, id, &ports[i], am_mb);
        facts[i] = (struct scheduler_facts){
            .subcluster = id,
            .queues = ports[i].fault == NULL ? &ports[i].queues : NULL,
            .maximum = ports[count + i].fault == NULL ? &ports[count + i].maximum : NULL,
            .schedules_by = calculator_of(doctor, id),
        };
    }
    if (count > 1) {
        add_difference(doctor, "same_queues", differences_in_queues(arena, facts, count));
        add_difference(doctor, "maxima", differences_in_maxima(arena, facts, count));
        add_difference(doctor, "calculators", differences_in_calculators(arena, facts, count));
    }
}

static void check_login(struct doctor *doctor)
{
    const struct kerberos_settings *kerberos = &doctor->settings->kerberos;
    struct error error;
    enum kerberos_verdict verdict = kerberos_check(kerberos, &error);
    if (verdict == KERBEROS_OK) {
        find(doctor, "kerberos", OK, NULL, "%s logs in from %s", kerberos->principal,
             kerberos->keytab);
    } else {
        find(doctor, "kerberos", FAILURE,
             verdict == KERBEROS_NO_KDC
                 ? "Start the KDC, or correct its address in krb5.conf."
                 : "Check kerberos.principal and kerberos.keytab, or yarn.nodemanager.principal "
                   "and .keytab, and who may read the keytab.",
             "%s", error.message);
    }
}

static void check_acting_for(struct doctor *doctor, const char *user)
{
    size_t count = doctor->active.count;
    struct probe *ports = arena_alloc(&doctor->run->arena, count, sizeof(*ports));
    for (size_t i = 0; i < count; i++) {
        ports[i] = (struct probe){.address = doctor->active.items[i].client_address, .user = user};
    }
    probe_all(&doctor->run->arena, doctor->settings, ports, count);
    for (size_t i = 0; i < count; i++) {
        const char *id = doctor->active.items[i].subcluster;
        if (ports[i].fault == NULL) {
            find(doctor, "proxy_user", OK, NULL, "%s lets this node act for %s", id, user);
        } else {
            find(doctor, "proxy_user", FAILURE,
                 ports[i].advice ? ports[i].advice : "Look at that RM's log.", "%s: %s", id,
                 ports[i].fault);
        }
    }
}

/* For the user whom the operator names, or else for those whose jobs run here. */
static void check_proxy_users(struct doctor *doctor)
{
    if (doctor->run->operand != NULL) {
        check_acting_for(doctor, doctor->run->operand);
        return;
    }
    json_t *checked = invocation_keep(doctor->run, json_object());
    size_t i;
    const json_t *application;
    json_array_foreach (doctor->applications, i, application) {
        const char *user = field_string(application, "user");
        if (user[0] != '\0' && json_object_get(checked, user) == NULL) {
            json_object_set_new(checked, user, json_true());
            check_acting_for(doctor, user);
        }
    }
    if (json_object_size(checked) == 0) {
        find(doctor, "proxy_user", UNKNOWN, "Name a user who submits jobs: doctor USER.",
             "no job runs here, so there is no user to try the RMs' hadoop.proxyuser rules with");
    }
}

static bool has_epoch(const json_t *subcluster)
{
    return json_is_integer(json_object_get(subcluster, "epoch"));
}

static bool check_epoch_pair(struct doctor *doctor, const json_t *a, const json_t *b)
{
    int64_t gap = imaxabs(field_integer(a, "epoch") - field_integer(b, "epoch"));
    if (!has_epoch(a) || !has_epoch(b) || gap >= SAFE_EPOCH_GAP) {
        return true;
    }
    find(doctor, "epochs", gap == 0 ? FAILURE : WARNING, EPOCH_ADVICE,
         "%s has epoch %" PRId64 " and %s has %" PRId64 ", so their container ids %s",
         field_string(a, "id"), field_integer(a, "epoch"), field_string(b, "id"),
         field_integer(b, "epoch"), gap == 0 ? "clash" : "will clash after a few restarts");
    return false;
}

/* No RM tells its epoch: it shows only in the ids of containers. */
static void check_epochs(struct doctor *doctor)
{
    static const char advice[] = "Run a job from this node and check again, or compare "
                                 "yarn.resourcemanager.epoch on the RMs.";
    if (doctor->members.count == 1) {
        find(doctor, "epochs", OK, NULL, "a lone sub-cluster has none to clash with");
        return;
    }
    if (doctor->subclusters == NULL) {
        find(doctor, "epochs", UNKNOWN, advice,
             "epochs cannot be known without the daemon, which sees them in container ids");
        return;
    }
    const char *known = "";
    const char *unknown = "";
    bool apart = true;
    size_t i;
    const json_t *subcluster;
    json_array_foreach (doctor->subclusters, i, subcluster) {
        const char *id = field_string(subcluster, "id");
        if (has_epoch(subcluster)) {
            known = show_join(doctor->run, known, "%s has %" PRId64, id,
                              field_integer(subcluster, "epoch"));
        } else {
            unknown = show_join(doctor->run, unknown, "%s", id);
        }
        for (size_t j = 0; j < i; j++) {
            apart &= check_epoch_pair(doctor, json_array_get(doctor->subclusters, j), subcluster);
        }
    }
    if (unknown[0] != '\0') {
        find(doctor, "epochs", UNKNOWN, advice,
             "the epoch of %s cannot be known until this daemon sees a container from there",
             unknown);
    } else if (apart) {
        find(doctor, "epochs", OK, NULL, "%s", known);
    }
}

static void check_stock_proxy(struct doctor *doctor)
{
    const char *folder = doctor->settings->hadoop_conf_dir;
    if (doctor->settings->stock_proxy_enabled) {
        find(doctor, "stock_proxy", FAILURE,
             "Set yarn.nodemanager.amrmproxy.enabled and .distributed-scheduling.enabled to false, "
             "and restart the NodeManager.",
             "the files in %s turn the NodeManager's own AMRMProxy on", folder);
    } else if (folder == NULL) {
        find(doctor, "stock_proxy", UNKNOWN,
             "Set hadoop_conf_dir, or see that yarn.nodemanager.amrmproxy.enabled is false.",
             "it cannot be known without Hadoop's files whether the NodeManager's own proxy is on");
    } else {
        find(doctor, "stock_proxy", OK, NULL, "the files in %s leave it off", folder);
    }
}

/* It calls each address as an AM would, and sees who answers. */
static void check_redirect(struct doctor *doctor)
{
    struct arena *arena = &doctor->run->arena;
    struct error error;
    address_array addresses;
    if (!redirect_addresses(doctor->settings, doctor->members, arena, &addresses, &error)) {
        find(doctor, "redirect", FAILURE, "Correct the name, or the name service.", "%s",
             error.message);
    }
    struct probe *ports = arena_alloc(arena, addresses.count, sizeof(*ports));
    for (size_t i = 0; i < addresses.count; i++) {
        ports[i] =
            (struct probe){.address = addresses.items[i], .scheduler = true, .as_an_am = true};
    }
    probe_all(arena, doctor->settings, ports, addresses.count);
    int64_t proved = 0;
    for (size_t i = 0; i < addresses.count; i++) {
        proved += ports[i].fault == NULL;
        /* A node without IPv6 has no AM that could call this one. */
        if (ports[i].fault != NULL && strcmp(ports[i].address.host, "::1") != 0) {
            find(doctor, "redirect", FAILURE,
                 "See that the daemon runs, and that this user is not exempt. Then run "
                 "systemctl reload amrmproxy-redirect.",
                 "a call to %s does not reach the daemon: %s",
                 address_format(&ports[i].address).text, ports[i].fault);
        }
    }
    if (proved > 0) {
        find(doctor, "redirect", OK, NULL,
             "calls to %" PRId64 " scheduler addresses reach the daemon", proved);
    }
}

static bool runs_as_exempt_user(struct doctor *doctor, const struct running_am *am)
{
    struct arena *arena = &doctor->run->arena;
    exempt_user_array exempt;
    redirect_exempt_users(doctor->settings, arena, &exempt, &(struct error){0});
    struct stat process;
    bool found = false;
    if (stat(arena_format(arena, "/proc/%d", am->pid), &process) == 0) {
        for (size_t i = 0; i < exempt.count; i++) {
            found |= exempt.items[i].id == process.st_uid;
        }
    }
    return found;
}

/* Only an AM that was launched after the switch-on can show that the NodeManager swaps. */
static void check_swap(struct doctor *doctor, time_t switched_on_at)
{
    static const char advice[] =
        "Put amrmproxy-nodemanager.jar on the NodeManager's class path, add " LISTENER_CLASS
        " to " LISTENER_PROPERTY ", and restart it.";
    const struct settings *settings = doctor->settings;
    running_am_array ams = running_ams_list(settings->local_dirs, &doctor->run->arena);
    const struct running_am *newest = NULL;
    for (size_t i = 0; i < ams.count; i++) {
        const struct running_am *am = &ams.items[i];
        if ((newest == NULL || am->launched_at >= newest->launched_at) &&
            !runs_as_exempt_user(doctor, am)) {
            newest = am;
        }
    }
    if (newest != NULL && newest->has_substitute) {
        find(doctor, "swap", OK, NULL, "the AM in %s has a substitute token",
             container_id_text(newest->container).text);
    } else if (newest != NULL && newest->launched_at > switched_on_at) {
        find(doctor, "swap", FAILURE, advice, "the AM in %s has its real token",
             container_id_text(newest->container).text);
    } else if (settings->hadoop_conf_dir != NULL && !settings->listener_named) {
        find(doctor, "swap", FAILURE, advice, "the files in %s do not name the listener",
             settings->hadoop_conf_dir);
    } else {
        find(doctor, "swap", UNKNOWN, "Check again while a job's AM runs on this node.",
             "no AM runs here that was launched since the redirect was switched on");
    }
}

static void check_enforcement(struct doctor *doctor)
{
    struct stat file;
    if (stat(doctor->settings->redirect_file ?: DEFAULT_REDIRECT_FILE, &file) != 0) {
        find(doctor, "redirect", WARNING, "Run systemctl enable --now amrmproxy-redirect.",
             "it is off, so only jobs that name the daemon go through it");
        return;
    }
    check_redirect(doctor);
    check_swap(doctor, file.st_mtime);
}

static void show_findings(struct invocation *run, const json_t *findings)
{
    size_t i;
    const json_t *finding;
    json_array_foreach (findings, i, finding) {
        show_line(run, "%-9s%-13s%s", field_string(finding, "result"),
                  field_string(finding, "check"), field_string(finding, "message"));
        if (field_string(finding, "advice")[0] != '\0') {
            show_line(run, "%22s%s", "", field_string(finding, "advice"));
        }
    }
}

static bool run_doctor(struct invocation *run)
{
    struct doctor doctor = {
        .run = run,
        .settings = invocation_settings(run),
        .findings = invocation_keep(run, json_array()),
    };
    if (doctor.settings == NULL) {
        find(&doctor, "settings", FAILURE, "Correct that file, or name another with -c.", "%s",
             run->error.message);
    } else {
        check_daemon(&doctor);
        for (size_t i = 0; i < doctor.settings->local_dirs.count; i++) {
            check_local_dir(&doctor, doctor.settings->local_dirs.items[i]);
        }
        check_store(&doctor);
        check_rms(&doctor);
        if (doctor.settings->machine_list != NULL && doctor.active.count > 0) {
            check_machine_list(&doctor);
        }
        check_schedulers(&doctor);
        if (doctor.settings->kerberos.principal != NULL) {
            check_login(&doctor);
            check_proxy_users(&doctor);
            check_secret(&doctor);
        }
        check_epochs(&doctor);
        check_stock_proxy(&doctor);
        check_enforcement(&doctor);
    }
    json_t *answer = json_pack("{sb sO}", "ok", doctor.failures == 0, "findings", doctor.findings);
    if (!show_if_json(run, invocation_keep(run, answer))) {
        show_findings(run, doctor.findings);
    }
    run->failure = EXIT_FAILURE; /* a daemon that is down has set another */
    return doctor.failures == 0 ||
           error_set(&run->error, "%s failed", show_count(run, doctor.failures, "check"));
}

const struct command doctor_command = {
    .name = "doctor",
    .operand = "[USER]",
    .summary = "Check this node, with the daemon up or down, and say what to change.",
    .help = "Run it as the daemon's user. The exit status is 1 if a check fails.\n"
            "With Kerberos it tries to act for USER, or else for those whose jobs run here.\n",
    .run = run_doctor,
};
