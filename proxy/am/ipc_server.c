#include "proxy/am/ipc_server.h"

#include <stdlib.h>

#include "common/base/alloc.h"
#include "common/net/server.h"
#include "proxy/am/log_throttle.h"

struct ipc_server {
    uv_loop_t *loop;
    struct server *rpc;
    struct token_lookup *lookup;
    struct am_service service;
    struct log_throttle refusals;
};

static void end_lookup(void *lookup, const struct outcome *outcome, struct bytes real_password)
{
    if (outcome->exception != NULL) {
        server_lookup_refuse(lookup, outcome->exception, outcome->message);
    } else {
        server_lookup_set_note(lookup, real_password);
        server_lookup_found(lookup, outcome->result);
    }
}

static void on_lookup(void *context, struct server_lookup *lookup, struct bytes identifier)
{
    const struct ipc_server *server = context;
    /* A job can plant any number of tokens for itself, so they must not each have a count. */
    struct attempt_id attempt;
    if (token_lookup_attempt_of(identifier, &attempt)) {
        server_lookup_set_owner(lookup, application_id_text(attempt.application).text);
    }
    token_lookup_find_password(server->lookup, identifier, end_lookup, lookup);
}

static void end_call(void *call, const struct outcome *outcome)
{
    if (outcome != NULL) {
        server_call_answer(call, outcome);
    } else {
        server_call_hang_up(call);
    }
}

static void on_call(void *context, struct server_call *call, const struct server_request *request)
{
    const struct ipc_server *server = context;
    struct event event = {
        .kind = EVENT_AM_CALL,
        .method = request->method,
        .argument = request->argument,
        .block = request->block,
        .token = {request->token->identifier, request->token->password, AMRM_TOKEN_KIND, ""},
        .real_password = request->note,
    };
    /* It cannot fail: the token lookup has let this identifier in. */
    token_lookup_attempt_of(event.token.identifier, &event.attempt);
    server->service.call(server->service.context, &event, (struct am_caller){end_call, call});
}

static void on_refusal(void *context, const char *peer, const char *reason)
{
    struct ipc_server *server = context;
    log_throttle_warn(&server->refusals, uv_now(server->loop), peer, reason);
}

struct ipc_server *ipc_server_open(uv_loop_t *loop, const struct ipc_server_options *options,
                                   struct error *error)
{
    struct ipc_server *server = alloc_zeroed(1, sizeof(*server));
    server->loop = loop;
    server->lookup = options->lookup;
    server->service = options->service;
    server->refusals = (struct log_throttle){.log = options->log, .event = "connection_refused"};

    struct server_options rpc_options = server_default_options();
    rpc_options.descriptor = options->descriptor;
    rpc_options.protections = options->protections;
    rpc_options.protocol = MASTER_PROTOCOL;
    rpc_options.handlers = (struct server_handlers){
        .on_lookup = on_lookup, .on_call = on_call, .on_refusal = on_refusal};
    rpc_options.context = server;
    server->rpc = server_start(loop, &rpc_options, error);
    if (server->rpc == NULL ||
        (options->ipv6_descriptor >= 0 &&
         !server_listen_also(server->rpc, options->ipv6_descriptor, error))) {
        ipc_server_close(server);
        return NULL;
    }
    return server;
}

void ipc_server_close(struct ipc_server *server)
{
    if (server != NULL) {
        server_stop(server->rpc);
        free(server);
    }
}
