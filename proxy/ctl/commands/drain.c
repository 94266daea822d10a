/* amrmproxyctl drain and undrain. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>
#include <uv.h>

#include "common/base/alloc.h"
#include "proxy/config/json_loops.h"
#include "proxy/ctl/client/api.h"
#include "proxy/ctl/commands/command.h"
#include "proxy/ctl/field.h"
#include "proxy/ctl/output/listing_show.h"
#include "proxy/ctl/output/show.h"
#include "proxy/http/json_text.h"

enum {
    SHORTEST_PAUSE_MS = 2100, /* the daemon keeps an RM's answer for 2 s */
    LONGEST_PAUSE_MS = 10 * 1000,
    HTTP_TOO_MANY_REQUESTS = 429,
    MS_PER_SECOND = 1000,
    NS_PER_MS = 1000 * 1000,
};

/* A drain may last for days, which no duration in the settings does. */
static bool read_duration(struct invocation *run, const char *flag, const char *text,
                          int64_t *seconds)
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
    error_set(&run->error, "%s is \"%s\", but must be like 90s, 30m, 2h or 7d", flag, text);
    return invocation_misused(run);
}

/* The answer to a drain or an undrain of hosts. */
static void show_change(struct invocation *run, const json_t *answer)
{
    const json_t *nodes = json_object_get(answer, "nodes");
    if (json_array_size(nodes) > 0) {
        listing_show_nodes(run, answer);
    } else {
        show_line(run, "No RM lists such a host just now.");
    }
    listing_show_host_drains(run, answer);
    if (!listing_has_all_nodes(run, answer)) {
        show_note(run, "%s", run->error.message);
    }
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
        show_change(run, answer);
    }
    return run->flags[FLAG_HOST] != NULL;
}

/* What remains in the sub-cluster, from all nodes. Text shows only the largest jobs. */
static json_t *fetch_remaining(struct invocation *run, struct api *api)
{
    const char *rest = run->flags[FLAG_JSON] ? "/drain" : "/drain?limit=20";
    return api_open(api, run) ? api_get(api, api_path(run, "/v1/subclusters/", run->operand, rest))
                              : NULL;
}

static int64_t containers_in(const json_t *remaining)
{
    const json_t *count = json_object_get(remaining, "containers");
    return json_is_integer(count) ? json_integer_value(count) : -1;
}

static void show_remaining(struct invocation *run, const json_t *remaining)
{
    if (containers_in(remaining) < 0) {
        show_line(run, "What remains there is not known.");
    } else {
        show_line(run, "Remaining there, from all nodes: %s, of %s.",
                  show_count(run, containers_in(remaining), "container"),
                  show_count(run, field_integer(remaining, "total"), "application"));
    }
    listing_show_jobs(run, remaining);
    listing_is_whole(run, remaining);
}

struct wait {
    int64_t containers; /* at the last look: -1 if unknown, and -2 before the first */
    int empty_looks;    /* in a row */
    json_t *last;
};

/* A wait may last for days, so each look has its own memory. Fails if the wait should end. */
static bool look(struct invocation *run, struct wait *wait)
{
    struct invocation once = {.operand = run->operand, .failure = EXIT_FAILURE};
    memcpy(once.flags, run->flags, sizeof(once.flags));
    struct api api;
    json_t *remaining = fetch_remaining(&once, &api);
    if (remaining == NULL && once.failure != EXIT_UNREACHABLE &&
        api.status < HTTP_TOO_MANY_REQUESTS) {
        run->error = once.error;
        invocation_free(&once);
        return false;
    }
    int64_t containers = containers_in(remaining);
    if (containers != wait->containers && remaining == NULL) {
        show_note(&once, "%s; trying again", once.error.message);
    } else if (containers != wait->containers && !run->flags[FLAG_JSON]) {
        show_remaining(&once, remaining);
        fflush(stdout);
    }
    wait->containers = containers;
    /* The daemon keeps a slow RM's answer for longer than one pause. */
    bool is_new =
        field_integer(remaining, "asked_at_ms") != field_integer(wait->last, "asked_at_ms");
    wait->empty_looks = containers == 0 ? wait->empty_looks + is_new : 0;
    json_decref(wait->last);
    wait->last = json_incref(remaining);
    invocation_free(&once);
    return wait->last == NULL || json_is_object(json_object_get(wait->last, "drain")) ||
           error_set(&run->error, "the drain of %s has ended", run->operand);
}

/* It takes two looks, since an ask may be on its way as the drain begins. The last answer goes
 * into `out`. */
static bool await_empty(struct invocation *run, int64_t timeout_seconds, json_t *out)
{
    int64_t began_ms = (int64_t)(uv_hrtime() / NS_PER_MS);
    struct wait wait = {.containers = -2};
    bool going;
    while ((going = look(run, &wait)) && wait.empty_looks < 2) {
        int64_t waited_ms = (int64_t)(uv_hrtime() / NS_PER_MS) - began_ms;
        int64_t left_ms = timeout_seconds * MS_PER_SECOND - waited_ms;
        if (left_ms <= 0 && wait.empty_looks == 0) {
            going = error_set(&run->error, "%s is not empty after %s; the drain stays in force",
                              run->operand, run->flags[FLAG_TIMEOUT]);
            break;
        }
        int64_t pause_ms = MIN(MAX(waited_ms / 10, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
        uv_sleep((unsigned)(wait.empty_looks > 0 ? SHORTEST_PAUSE_MS : MIN(pause_ms, left_ms)));
    }
    json_object_set_new(out, "remaining", wait.last ?: json_null());
    if (going && !run->flags[FLAG_JSON]) {
        show_line(run, "No container remains in %s.", field_string(out, "id"));
    }
    return going;
}

static json_t *drain_body(struct invocation *run)
{
    const char *reason = run->flags[FLAG_REASON];
    json_t *body = invocation_keep(
        run, json_pack("{so}", "reason", json_text(reason ? reason : "no reason given")));
    if (run->flags[FLAG_DURATION]) {
        int64_t seconds = 0;
        if (!read_duration(run, "--duration", run->flags[FLAG_DURATION], &seconds)) {
            return NULL;
        }
        json_object_set_new(body, "duration_seconds", json_integer(seconds));
    }
    if (run->flags[FLAG_ROUTER]) {
        json_object_set_new(body, "router", json_true());
    }
    if (run->flags[FLAG_ROUTER_VERSION]) {
        json_object_set_new(body, "router_version", json_text(run->flags[FLAG_ROUTER_VERSION]));
    }
    return body;
}

/* The sub-cluster, if it is drained already and the command says nothing about the drain itself. */
static json_t *drain_to_wait_for(struct invocation *run, const json_t *body)
{
    if (run->flags[FLAG_REASON] || json_object_size(body) > 1) {
        return NULL;
    }
    FOR_EACH_ITEM (i, member, json_object_get(api_fetch(run, "/v1/subclusters"), "subclusters")) {
        if (strcasecmp(field_string(member, "id"), run->operand) == 0 &&
            json_is_object(json_object_get(member, "drain"))) {
            return member;
        }
    }
    return NULL;
}

static bool run_drain(struct invocation *run)
{
    const char *timeout = run->flags[FLAG_TIMEOUT];
    bool waits = run->flags[FLAG_WAIT] || timeout;
    int64_t timeout_seconds = INT32_MAX;
    if (waits && (run->operand == NULL || run->flags[FLAG_HOST])) {
        error_set(&run->error, "--wait and --timeout need SUBCLUSTER; for hosts, watch nodes");
        return invocation_misused(run);
    }
    const json_t *body = drain_body(run);
    if (body == NULL || (timeout && !read_duration(run, "--timeout", timeout, &timeout_seconds))) {
        return false;
    }
    json_t *answer =
        (waits ? drain_to_wait_for(run, body) : NULL) ?: change_drain(run, "PUT", body);
    if (answer == NULL || run->flags[FLAG_HOST]) {
        return answer != NULL && show_unless_subcluster(run, answer);
    }
    if (!run->flags[FLAG_JSON]) {
        show_line(run, "%s is drained %s", field_string(answer, "id"),
                  show_drain(run, json_object_get(answer, "drain")));
        show_line(run, "Containers run on, and pending asks leave at their job's next heartbeat.");
        show_line(run, "%s",
                  field_is_true(json_object_get(answer, "drain"), "router")
                      ? "The Router stops starting jobs there when its cache expires, by default "
                        "within 5 minutes."
                      : "The Router may still start new jobs there, unless you add --router.");
    }
    bool done = !waits || await_empty(run, timeout_seconds, answer);
    if (!waits) {
        json_t *remaining = fetch_remaining(run, &(struct api){0});
        json_object_set(answer, "remaining", remaining ?: json_null());
        if (!run->flags[FLAG_JSON]) {
            show_remaining(run, remaining);
        }
    }
    show_if_json(run, answer);
    return done;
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
    .flags = TAKES(FLAG_HOST) | TAKES(FLAG_REASON) | TAKES(FLAG_DURATION) | TAKES(FLAG_WAIT) |
             TAKES(FLAG_TIMEOUT) | TAKES(FLAG_ROUTER) | TAKES(FLAG_ROUTER_VERSION),
    .run = run_drain,
};

const struct command undrain_command = {
    .name = "undrain",
    .operand = "[SUBCLUSTER]",
    .summary = "Let a drained sub-cluster or hosts take containers again.",
    .flags = TAKES(FLAG_HOST),
    .run = run_undrain,
};
