#include "proxy/admin/proposal.h"

#include <microhttpd.h>
#include <stdlib.h>

#include "common/base/alloc.h"
#include "proxy/admin/routes.h"

enum { MAX_QUEUES = 20 * 1000 };

static bool read_edit(struct proposal *proposal)
{
    struct policy_basis *basis = &proposal->basis;
    struct error *error = &proposal->error;
    json_t *queues = json_object_get(proposal->body, "queues");
    json_t *tiers = json_object_get(proposal->body, "tiers");
    tiers = json_is_array(tiers) ? tiers : NULL;
    json_t *router = json_object_get(proposal->body, "router");
    if (json_object_size(queues) > MAX_QUEUES || json_object_size(router) > MAX_QUEUES) {
        return error_set(error, "an edit may name up to %d queues; let parents stand for the rest",
                         MAX_QUEUES);
    }
    struct policy_file *checked = &proposal->checked;
    if (!policy_file_of_queues(queues, tiers ?: basis->tiers, policy_basis_scope(basis), checked,
                               error) ||
        !policy_basis_set_default(&basis->names, basis->default_policy, checked->queues, error)) {
        return false;
    }
    proposal->edit = (struct store_edit){
        .version = json_integer_value(json_object_get(proposal->body, "version")),
        .queues = checked->queues_json,
        .tiers = tiers != NULL ? checked->tiers_json : NULL,
        .comment = json_string_value(json_object_get(proposal->body, "comment")),
        .router = json_is_object(router) ? router : NULL,
    };
    return hadoop_weights_form_of_version(
        json_string_value(json_object_get(proposal->body, "router_version")),
        &proposal->edit.router_form, error);
}

static void check(void *context)
{
    struct proposal *proposal = context;
    if (proposal->body == NULL) {
        proposal->body = body_parse(proposal->request, &proposal->error);
    }
    proposal->sound = proposal->body != NULL &&
                      body_check(proposal->body, proposal->use->fields, &proposal->error) &&
                      read_edit(proposal);
    if (proposal->sound && proposal->use->study != NULL) {
        proposal->use->study(proposal);
    }
}

static void free_proposal(void *context)
{
    struct proposal *proposal = context;
    policy_basis_free(&proposal->basis);
    json_decref(proposal->body);
    json_decref(proposal->findings);
    policy_file_free(&proposal->checked);
    free(proposal);
}

static void on_checked(void *context)
{
    struct proposal *proposal = context;
    struct http_request *request = proposal->request;
    struct worker *worker = route_worker(request);
    if (!proposal->sound) {
        http_respond(request,
                     reply_error(request, MHD_HTTP_BAD_REQUEST, "%s", proposal->error.message));
    } else if (!route_came_too_late(request)) {
        proposal->use->take(proposal);
    }
    worker_discard(worker, free_proposal, proposal);
}

void proposal_check(struct http_request *request, json_t *body, const struct proposal_use *use,
                    void *context)
{
    const struct federation *federation = route_federation(request);
    struct proposal *proposal = alloc_zeroed(1, sizeof(*proposal));
    proposal->request = request;
    proposal->use = use;
    proposal->context = context;
    proposal->basis = policy_basis_copy(federation->scope, federation->tiers_json,
                                        federation->settings->default_policy);
    proposal->body = body;
    worker_add(route_worker(request), check, on_checked, proposal);
}
