/* amrmproxyctl redirect: what amrmproxy-redirect.service needs to switch the redirect on and off.
 */
#include "proxy/ctl/client/redirect.h"

#include <errno.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "proxy/am/running_ams.h"
#include "proxy/ctl/client/api.h"
#include "proxy/ctl/client/members.h"
#include "proxy/ctl/commands/command.h"
#include "proxy/ctl/field.h"
#include "proxy/ctl/output/show.h"

/* Spark's AM may take 100 s to register. */
enum { LONGEST_WAIT_SECONDS = 105 };

/* A user whom the node lacks has no sockets, so the rules are whole without that one. */
static bool find_exempt_users(struct invocation *run, uid_array *out)
{
    bool answered = true;
    string_array names = run->settings->redirect_exempt_users;
    for (size_t i = 0; i < names.count; i++) {
        errno = 0;
        const struct passwd *user = getpwnam(names.items[i]);
        if (user != NULL) {
            *ARRAY_PUSH(&run->arena, *out) = user->pw_uid;
        } else if (errno == 0 || errno == ENOENT) {
            show_note(run, "redirect_exempt_users: this node has no user \"%s\"", names.items[i]);
        } else {
            answered = error_set(&run->error, "cannot look up the user \"%.100s\": %s",
                                 names.items[i], strerror(errno));
        }
    }
    return answered;
}

static bool run_rules(struct invocation *run)
{
    const struct settings *settings = invocation_settings(run);
    if (settings == NULL || !redirect_check_listener(settings, &run->error)) {
        return false;
    }
    subcluster_settings_array members;
    address_array addresses;
    bool whole = members_read(settings, &run->arena, &members, &run->error);
    whole &= redirect_addresses(settings, members, &run->arena, &addresses, &run->error);
    uid_array exempt = {0};
    whole &= find_exempt_users(run, &exempt);
    redirect_print_rules(settings, addresses, exempt, stdout);
    return whole;
}

const struct command redirect_rules_command = {
    .name = "redirect rules",
    .operand = "",
    .summary = "Print the nftables rules that lead this node's AMs to the daemon.",
    .help =
        "It needs no daemon, and loads nothing. If the store or a name does not answer, it prints\n"
        "the rules for the rest, and the exit status is 1.\n",
    .run = run_rules,
};

static bool is_listed(const json_t *applications, struct application_id id)
{
    size_t i;
    const json_t *application;
    json_array_foreach (applications, i, application) {
        if (strcmp(field_string(application, "id"), application_id_text(id).text) == 0) {
            return true;
        }
    }
    return false;
}

static bool one_has_yet_to_call(struct invocation *run, const json_t *applications)
{
    if (running_ams_one_is_launching(run->settings->local_dirs, time(NULL) - LONGEST_WAIT_SECONDS,
                                     &run->arena)) {
        return true;
    }
    running_am_array ams = running_ams_list(run->settings->local_dirs, &run->arena);
    for (size_t i = 0; i < ams.count; i++) {
        if (ams.items[i].has_substitute &&
            time(NULL) - ams.items[i].launched_at < LONGEST_WAIT_SECONDS &&
            !is_listed(applications, ams.items[i].container.attempt.application)) {
            return true;
        }
    }
    return false;
}

static bool run_wait(struct invocation *run)
{
    if (invocation_settings(run) == NULL) {
        return false;
    }
    const json_t *answer = api_fetch(run, "/v1/applications");
    while (answer != NULL && one_has_yet_to_call(run, json_object_get(answer, "applications"))) {
        sleep(1);
        answer = api_fetch(run, "/v1/applications");
    }
    int64_t count = (int64_t)json_array_size(json_object_get(answer, "applications"));
    run->failure = EXIT_CONFLICT;
    return count == 0 || error_set(&run->error, "the daemon still serves %s",
                                   show_count(run, count, "application"));
}

const struct command redirect_wait_command = {
    .name = "redirect wait",
    .operand = "",
    .summary = "Wait until each new AM with a substitute token has called the daemon.",
    .help =
        "The exit status is 0 if the daemon then serves no application or is down, and else 4.\n",
    .run = run_wait,
};
