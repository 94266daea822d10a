#include "proxy/am/ipc_server.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/net/server.h"
#include "proxy/am/log_throttle.h"
#include "proxy/am/relay.h"

struct ipc_server {
    uv_loop_t *loop;
    struct server *rpc;
    struct token_lookup *lookup;
    struct am_service service;
    char redirect_file[PATH_MAX];
    struct relays relays;
    struct log_throttle refusals;
    struct log_throttle relayed;
};

/* It may outlive the server, but its connection is gone then. */
struct handshake {
    struct ipc_server *server;
    struct server_lookup *lookup;
    struct attempt_id attempt;
    bool is_newcomer; /* it has an AMRM token that no running application knows */
};

static bool relay_to_rm(const struct handshake *handshake, const char *reason)
{
    struct address rm;
    int descriptor = server_lookup_take_redirected(handshake->lookup, &rm);
    if (descriptor < 0) {
        return false;
    }
    struct ipc_server *server = handshake->server;
    struct error note;
    error_set(&note, "its AM has no substitute, and %s, so it is connected with %s", reason,
              address_format(&rm).text);
    log_throttle_event(&server->relayed, uv_now(server->loop), LOG_LEVEL_INFO,
                       server->relayed.event, attempt_id_text(handshake->attempt).text,
                       note.message);
    relay_start(&server->relays, server->loop, descriptor, &rm);
    return true;
}

/* Why a caller belongs with its RM if the redirect has brought it, or NULL. The rules outlast the
 * switch-off, and no further AM may come to depend on them then. */
static const char *reason_to_relay(const struct handshake *handshake, const struct outcome *outcome,
                                   struct bytes real_password)
{
    bool may_have_substitute =
        real_password.size > 0 ||
        (outcome->exception != NULL && strcmp(outcome->exception, EXCEPTION_RETRIABLE) == 0);
    if (handshake->is_newcomer && !may_have_substitute &&
        access(handshake->server->redirect_file, F_OK) != 0 && errno == ENOENT) {
        return "the redirect is off";
    }
    return token_lookup_home_may_know(outcome) ? "a token that only its RM can check" : NULL;
}

static void end_lookup(void *context, const struct outcome *outcome, struct bytes real_password)
{
    struct handshake *handshake = context;
    const char *reason = reason_to_relay(handshake, outcome, real_password);
    bool relayed = reason != NULL && relay_to_rm(handshake, reason);
    if (!relayed && outcome->exception == NULL) {
        server_lookup_set_note(handshake->lookup, real_password);
        server_lookup_found(handshake->lookup, outcome->result);
    } else if (!relayed) {
        server_lookup_refuse(handshake->lookup, outcome->exception, outcome->message);
    }
    free(handshake);
}

static void on_lookup(void *context, struct server_lookup *lookup, struct bytes identifier)
{
    struct handshake *handshake = alloc_zeroed(1, sizeof(*handshake));
    *handshake = (struct handshake){.server = context, .lookup = lookup};
    /* A job can plant any number of tokens for itself, so they must not each have a count. */
    if (token_lookup_attempt_of(identifier, &handshake->attempt)) {
        server_lookup_set_owner(lookup, application_id_text(handshake->attempt.application).text);
        handshake->is_newcomer = !token_lookup_is_in_use(handshake->server->lookup, identifier);
    }
    token_lookup_find_password(handshake->server->lookup, identifier, end_lookup, handshake);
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
    if (strstr(reason, TOKEN_LOOKUP_PROBE_ANSWER) == NULL) {
        log_throttle_warn(&server->refusals, uv_now(server->loop), peer, reason);
    }
}

struct ipc_server *ipc_server_open(uv_loop_t *loop, const struct ipc_server_options *options,
                                   struct error *error)
{
    struct ipc_server *server = alloc_zeroed(1, sizeof(*server));
    server->loop = loop;
    server->lookup = options->lookup;
    server->service = options->service;
    snprintf(server->redirect_file, sizeof(server->redirect_file), "%s", options->redirect_file);
    server->refusals = (struct log_throttle){.log = options->log, .event = "connection_refused"};
    server->relayed = (struct log_throttle){.log = options->log, .event = "am_relayed"};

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
        relay_close_all(&server->relays);
        free(server);
    }
}
