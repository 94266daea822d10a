/* amrmproxyctl drain and undrain. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/alloc.h"
#include "proxy/ctl/client/api.h"
#include "proxy/ctl/commands/command.h"
#include "proxy/ctl/commands/hosts.h"
#include "proxy/ctl/field.h"
#include "proxy/ctl/output/show.h"
#include "proxy/http/json_text.h"

/* A drain may last for days, which no duration in the settings does. */
static bool read_duration(struct invocation *run, const char *text, int64_t *seconds)
{
    static const struct {
        const char *name;
        int seconds;
    } units[] = {{"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}};
    char *unit;
    double count = strtod(text, &unit);
    for (size_t i = 0; i < COUNT_OF(units) && isdigit((unsigned char)text[0]); i++) {
        double total = count * units[i].seconds;
        if (strcasecmp(unit + strspn(unit, " "), units[i].name) == 0 && total >= 1 &&
            total <= INT32_MAX) {
            *seconds = (int64_t)total;
            return true;
        }
    }
    error_set(&run->error, "--duration is \"%s\", but must be like 90s, 30m, 2h or 7d", text);
    return invocation_misused(run);
}

static json_t *change_drain(struct invocation *run, const char *method, const json_t *body)
{
    struct api api;
    const char *hosts = run->flags[FLAG_HOST];
    if ((hosts == NULL) == (run->operand == NULL) || (hosts != NULL && hosts[0] == '\0')) {
        error_set(&run->error,
                  "this needs SUBCLUSTER, or else --host with one name or quoted pattern");
        invocation_misused(run);
        return NULL;
    }
    const char *path = hosts ? api_path(run, "/v1/nodes/", hosts, "/drain")
                             : api_path(run, "/v1/subclusters/", run->operand, "/drain");
    return api_open(&api, run) ? api_call(&api, method, path, body) : NULL;
}

/* Returns false if the answer is about a sub-cluster, and is left to be put in words. */
static bool show_unless_subcluster(struct invocation *run, const json_t *answer)
{
    if (show_if_json(run, answer)) {
        return true;
    }
    if (run->flags[FLAG_HOST]) {
        hosts_show_change(run, answer);
    }
    return run->flags[FLAG_HOST] != NULL;
}

static bool run_drain(struct invocation *run)
{
    const char *reason = run->flags[FLAG_REASON];
    json_t *body = invocation_keep(
        run, json_pack("{so}", "reason", json_text(reason ? reason : "no reason given")));
    if (run->flags[FLAG_DURATION]) {
        int64_t seconds = 0;
        if (!read_duration(run, run->flags[FLAG_DURATION], &seconds)) {
            return false;
        }
        json_object_set_new(body, "duration_seconds", json_integer(seconds));
    }
    const json_t *subcluster = change_drain(run, "PUT", body);
    if (subcluster == NULL || show_unless_subcluster(run, subcluster)) {
        return subcluster != NULL;
    }
    show_line(run, "%s is drained %s", field_string(subcluster, "id"),
              hosts_describe_drain(run, subcluster));
    show_line(run, "Remaining there, of this node's jobs: %s, %s, %s.",
              show_count(run, field_integer(subcluster, "applications"), "application"),
              show_count(run, field_integer(subcluster, "containers"), "container"),
              show_count(run, field_integer(subcluster, "pending"), "pending ask"));
    show_line(run, "Containers run on, and pending asks leave at their job's next heartbeat.");
    show_line(run, "The Router has its own weights, and may still start new jobs there.");
    return true;
}

static bool run_undrain(struct invocation *run)
{
    const json_t *subcluster = change_drain(run, "DELETE", NULL);
    if (subcluster != NULL && !show_unless_subcluster(run, subcluster)) {
        show_line(run, "%s is not drained; its state is %s.", field_string(subcluster, "id"),
                  show_field(run, subcluster, "state"));
    }
    return subcluster != NULL;
}

const struct command drain_command = {
    .name = "drain",
    .operand = "[SUBCLUSTER]",
    .summary = "Keep new containers off a sub-cluster or hosts, and show what remains.",
    .flags = TAKES(FLAG_HOST) | TAKES(FLAG_REASON) | TAKES(FLAG_DURATION),
    .run = run_drain,
};

const struct command undrain_command = {
    .name = "undrain",
    .operand = "[SUBCLUSTER]",
    .summary = "Let a drained sub-cluster or hosts take containers again.",
    .flags = TAKES(FLAG_HOST),
    .run = run_undrain,
};
