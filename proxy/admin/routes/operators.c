/* The routes that give operators tokens of their own, and revoke them. */
#include <microhttpd.h>

#include "proxy/admin/caller.h"
#include "proxy/admin/routes.h"
#include "proxy/config/json_loops.h"
#include "proxy/store/common/operators.h"

static void show_operators(struct http_request *request, const struct store_result *result)
{
    json_t *operators = json_array();
    FOR_EACH_MEMBER (name, entry, result->operators) {
        json_array_append_new(operators, json_pack("{ss sO? sO?}", "name", name, "since",
                                                   json_object_get(entry, "since"), "author",
                                                   json_object_get(entry, "author")));
    }
    reply_ok(request, json_pack("{so}", "operators", operators));
}

void route_get_operators(struct http_request *request)
{
    struct store *store = route_federation(request)->store;
    store->operations->operators(store, NULL, route_then(request, show_operators));
}

struct operator_edit {
    struct http_request *request;
    struct store_operator change;
};

static void on_changed(void *context, const struct store_result *result)
{
    const struct operator_edit *edit = context;
    struct http_request *request = edit->request;
    if (route_answers_failure(request, result)) {
        return;
    }
    callers_update(((struct admin *)request->context)->callers, result);
    caller_log_change(request);
    if (edit->change.token == NULL) {
        show_operators(request, result);
    } else {
        reply_ok(request,
                 json_pack("{ss ss}", "name", edit->change.name, "token", edit->change.token));
    }
}

static void change_operator(struct http_request *request, bool adds)
{
    struct error error;
    const char *name = request->parameter;
    if (!operators_check_name(name, &error)) {
        http_respond(request, reply_error(request, MHD_HTTP_BAD_REQUEST, "%s", error.message));
        return;
    }
    struct operator_edit *edit = arena_alloc(&request->arena, 1, sizeof(*edit));
    *edit =
        (struct operator_edit){request,
                               {name, adds ? operators_invent_token(&request->arena, name) : NULL,
                                caller_author(request)}};
    struct store *store = route_federation(request)->store;
    store->operations->operators(store, &edit->change, (struct store_done){on_changed, edit});
}

void route_put_operator(struct http_request *request)
{
    change_operator(request, true);
}

void route_delete_operator(struct http_request *request)
{
    change_operator(request, false);
}
