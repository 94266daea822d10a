/* amrmproxyctl redirect: what amrmproxy-redirect.service needs to switch the redirect on and off.
 */
#include "proxy/ctl/client/redirect.h"

#include <string.h>

#include "proxy/am/running_ams.h"
#include "proxy/ctl/client/api.h"
#include "proxy/ctl/client/members.h"
#include "proxy/ctl/commands/command.h"
#include "proxy/ctl/field.h"
#include "proxy/ctl/output/show.h"

/* An RM gives up an attempt whose AM has not started by then. */
enum { LONGEST_LAUNCH_SECONDS = 15 * 60 };

static void note_unknown_users(struct invocation *run, exempt_user_array found)
{
    string_array names = run->settings->redirect_exempt_users;
    for (size_t i = 0, next = 0; i < names.count; i++) {
        if (next < found.count && found.items[next].name == names.items[i]) {
            next++;
        } else {
            show_note(run, "redirect_exempt_users: this node has no user \"%s\"", names.items[i]);
        }
    }
}

static bool run_rules(struct invocation *run)
{
    const struct settings *settings = invocation_settings(run);
    if (settings == NULL || !redirect_check_listener(settings, &run->error)) {
        return false;
    }
    exempt_user_array exempt;
    bool whole = redirect_exempt_users(settings, &run->arena, &exempt, &run->error);
    if (!redirect_check_exempt_users(settings, exempt, &run->error)) {
        return false;
    }
    note_unknown_users(run, exempt);
    subcluster_settings_array members;
    address_array addresses;
    whole &= members_read(settings, &run->arena, &members, &run->error);
    whole &= redirect_addresses(settings, members, &run->arena, &addresses, &run->error);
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

static bool run_jobs(struct invocation *run)
{
    const struct settings *settings = invocation_settings(run);
    if (settings == NULL) {
        return false;
    }
    /* In this order, an AM that starts meanwhile is not missed. */
    running_am_array ams = running_ams_launching(settings->local_dirs,
                                                 time(NULL) - LONGEST_LAUNCH_SECONDS, &run->arena);
    running_am_array running = running_ams_list(settings->local_dirs, &run->arena);
    ARRAY_EXTEND(&run->arena, ams, running);
    for (size_t i = 0; i < ams.count; i++) {
        if (ams.items[i].has_substitute) {
            show_line(run, "%s substitute",
                      application_id_text(ams.items[i].container.attempt.application).text);
        }
    }
    const json_t *answer = api_fetch(run, "/v1/applications");
    size_t i;
    const json_t *application;
    json_array_foreach (json_object_get(answer, "applications"), i, application) {
        if (strcmp(field_string(application, "state"), "handed_over") != 0) {
            show_line(run, "%s served", field_string(application, "id"));
        }
    }
    return answer != NULL;
}

const struct command redirect_jobs_command = {
    .name = "redirect jobs",
    .operand = "",
    .summary = "List the applications that could not go on without the daemon.",
    .help =
        "A line ends in \"substitute\" if the AM on this node has a substitute token, and in\n"
        "\"served\" if the daemon serves it. The former are listed even if the daemon is down.\n",
    .run = run_jobs,
};
