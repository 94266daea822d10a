#include "proxy/admin/reports.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <utlist.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "common/net/handle.h"
#include "proxy/http/json_text.h"
#include "proxy/http/reply.h"

enum { TIMEOUT_MS = 3000, MAX_INQUIRIES = 16 };

struct inquiry {
    struct inquiry *prev, *next;
    struct reports *reports;
    struct http_request *request;
    uv_timer_t timer;
    subcluster_set asked;
    subcluster_set silent;
    subcluster_set listing; /* their reports are in, and the containers have been asked for */
    struct rm_call call;
    struct application_id id;
    struct channel *channels[MAX_SUBCLUSTERS];
    struct report answers[MAX_SUBCLUSTERS]; /* these three point into the request's arena */
    const char *errors[MAX_SUBCLUSTERS];
    const char *am_nodes[MAX_SUBCLUSTERS];
};

static json_t *report_json(const struct inquiry *inquiry, int subcluster)
{
    const struct report *report = &inquiry->answers[subcluster];
    const char *name = inquiry->reports->transport->view->subclusters->names[subcluster];
    const char *error = subcluster_in(subcluster, inquiry->silent & ~inquiry->listing)
                            ? "the RM did not answer in time"
                            : inquiry->errors[subcluster];
    return json_pack("{so ss? sb so so so so}", "subcluster", json_text(name), "state",
                     yarn_state_name(report->state), "unmanaged", report->unmanaged, "host",
                     json_text(report->host != NULL ? report->host : ""), "am_node",
                     json_text(inquiry->am_nodes[subcluster]), "diagnostics",
                     json_text(report->diagnostics != NULL ? report->diagnostics : ""), "error",
                     json_text(error));
}

static void finish(struct inquiry *inquiry)
{
    json_t *reports = json_array();
    FOR_EACH_SUBCLUSTER (s, inquiry->asked) {
        json_array_append_new(reports, report_json(inquiry, s));
        channel_destroy(inquiry->channels[s]);
    }
    reply_ok(inquiry->request, json_pack("{so}", "reports", reports));
    DL_DELETE(inquiry->reports->inquiries, inquiry);
    uv_close((uv_handle_t *)&inquiry->timer, handle_free_owner);
}

static void on_timeout(uv_timer_t *timer)
{
    finish(timer->data);
}

/* The AM's container is the first of its attempt. */
static const char *am_node_in(struct arena *arena, const struct outcome *outcome, int32_t attempt)
{
    struct container_listing listing = {0};
    const struct container *first = NULL;
    if (outcome->exception != NULL ||
        !codec_decode_container_listing(arena, arena_bytes(arena, outcome->result), &listing)) {
        return NULL;
    }
    for (size_t i = 0; i < listing.containers.count; i++) {
        const struct container *container = &listing.containers.items[i];
        if (container->id.attempt.number == attempt &&
            (first == NULL || container->id.number < first->id.number)) {
            first = container;
        }
    }
    return first != NULL ? first->host : NULL;
}

/* A report has only the host that the AM claims, and none before the AM has registered. */
static bool ask_for_am_node(struct inquiry *inquiry, int subcluster)
{
    const struct report *report = &inquiry->answers[subcluster];
    if (subcluster_in(subcluster, inquiry->listing) || report->unmanaged ||
        (report->state != YARN_ACCEPTED && report->state != YARN_RUNNING)) {
        return false;
    }
    struct rm_call call = inquiry->call;
    call.subcluster = subcluster;
    call.method = METHOD_CONTAINERS;
    call.argument = codec_encode_attempt_request(&inquiry->request->arena,
                                                 (struct attempt_id){inquiry->id, report->attempt});
    inquiry->listing |= subcluster_bit(subcluster);
    channel_call(inquiry->channels[subcluster], &call);
    return true;
}

static void on_reply(void *context, int subcluster, const struct outcome *outcome)
{
    struct inquiry *inquiry = context;
    struct arena *arena = &inquiry->request->arena;
    if (subcluster_in(subcluster, inquiry->listing)) {
        inquiry->am_nodes[subcluster] =
            am_node_in(arena, outcome, inquiry->answers[subcluster].attempt);
    } else if (outcome->exception == NULL) {
        struct report report;
        if (codec_decode_report(arena, arena_bytes(arena, outcome->result), &report)) {
            inquiry->answers[subcluster] = report;
        } else {
            inquiry->errors[subcluster] = "the RM's answer is not a report";
        }
    } else if (!outcome_is(outcome, EXCEPTION_APPLICATION_NOT_FOUND)) {
        inquiry->errors[subcluster] = outcome_describe(outcome, arena);
    }
    if (ask_for_am_node(inquiry, subcluster)) {
        return;
    }
    inquiry->silent &= ~subcluster_bit(subcluster);
    if (inquiry->silent == 0) {
        finish(inquiry);
    }
}

void reports_ask(struct reports *reports, struct http_request *request, struct application_id id,
                 const char *user)
{
    struct inquiry *inquiry;
    int waiting;
    DL_COUNT(reports->inquiries, inquiry, waiting);
    if (waiting == MAX_INQUIRIES) {
        http_respond(request, reply_error(request, MHD_HTTP_TOO_MANY_REQUESTS,
                                          "%d requests are waiting for the RMs already", waiting));
        return;
    }
    inquiry = alloc_zeroed(1, sizeof(*inquiry));
    inquiry->reports = reports;
    inquiry->request = request;
    inquiry->asked = inquiry->silent = reports->transport->view->members;
    DL_APPEND(reports->inquiries, inquiry);
    uv_timer_init(reports->transport->loop, &inquiry->timer);
    inquiry->timer.data = inquiry;
    uv_timer_start(&inquiry->timer, on_timeout, inquiry->asked != 0 ? TIMEOUT_MS : 0, 0);

    struct application_request question = {.id = id};
    struct rm_call call = {
        .method = METHOD_REPORT,
        .argument = codec_encode_application_request(&request->arena, &question),
        .user = user != NULL ? arena_string(&request->arena, user) : NULL,
    };
    inquiry->call = call;
    inquiry->id = id;
    FOR_EACH_SUBCLUSTER (s, inquiry->asked) {
        call.subcluster = s;
        inquiry->channels[s] = channel_create(reports->transport, s, on_reply, inquiry);
        channel_call(inquiry->channels[s], &call);
    }
}

void reports_end_all(struct reports *reports)
{
    while (reports->inquiries != NULL) {
        finish(reports->inquiries);
    }
}
