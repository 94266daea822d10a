#include "proxy/admin/peers.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utlist.h>

#include "common/base/alloc.h"
#include "common/base/timestamp.h"
#include "common/net/server.h"
#include "proxy/admin/applications.h"

#define TOKEN_KIND "AMRMPROXY_PEER"

enum {
    PATIENCE_MS = 3000,
    MAX_CALLERS = 16,
    MAX_QUESTION_BYTES = 8 << 10,
    MAX_ANSWER_BYTES = 16 << 20,
    /* After an answer, the next waits so many times as long as that one took. Without Kerberos
     * anybody may call, and the AMs keep nine tenths of the loop. */
    REST_FACTOR = 9,
};

struct caller {
    struct server_call *call;
    struct application_id id;
    struct caller *prev, *next;
};

struct question {
    struct peers *peers;
    struct client *client;
    struct address_text address;
    peers_callback *callback;
    void *context;
    struct question *prev, *next;
};

struct peers {
    struct node node;
    struct address listen;
    struct server *server; /* or NULL */
    struct worker *worker;
    bool retrying;
    int descriptor; /* what the worker has opened, or -1 */
    bool stopped;
    struct caller *callers;
    size_t caller_count;
    uv_timer_t rest;
    struct question *questions;
};

/* The token's identifier is the application's id, so its password is good for no other. */
static struct bytes password_for(struct arena *arena, const struct seal_key *key,
                                 struct bytes identifier)
{
    struct bytes bound = arena_join(arena, bytes_of_string(TOKEN_KIND "/"), identifier);
    uint8_t *password = arena_alloc(arena, crypto_generichash_BYTES, 1);
    crypto_generichash(password, crypto_generichash_BYTES, bound.data, bound.size, key->bytes,
                       sizeof(key->bytes));
    return (struct bytes){password, crypto_generichash_BYTES};
}

struct peer_answer peers_answer_here(const struct peers *peers, struct application_id id,
                                     struct arena *arena)
{
    const struct node *node = &peers->node;
    const struct application *application = table_find(node->table, id);
    struct peer_answer answer = {0};
    if (application != NULL) {
        answer.application = applications_detail(application, node->transport->view,
                                                 (int64_t)uv_now(node->transport->loop), arena);
        const char *state = json_string_value(json_object_get(answer.application, "state"));
        if (strcmp(state, "handed_over") != 0) {
            return answer;
        }
        json_decref(answer.application);
        answer.application = NULL;
    }
    running_am_array silent = bypass_status(node->bypass).silent;
    for (size_t i = 0; i < silent.count; i++) {
        if (application_id_equal(silent.items[i].container.attempt.application, id)) {
            answer.silent_since =
                arena_string(arena, timestamp_format(silent.items[i].launched_at).text);
        }
    }
    return answer;
}

static struct server_call *next_call(struct peers *peers, struct application_id *id)
{
    struct caller *caller = peers->callers;
    struct server_call *call = caller->call;
    *id = caller->id;
    DL_DELETE(peers->callers, caller);
    peers->caller_count--;
    free(caller);
    return call;
}

static void serve_next(uv_timer_t *timer)
{
    enum { NS_PER_MS = 1000 * 1000 };
    struct peers *peers = timer->data;
    if (peers->callers == NULL) {
        return;
    }
    uint64_t began = uv_hrtime();
    struct arena arena = {0};
    struct application_id id;
    struct server_call *call = next_call(peers, &id);
    struct peer_answer answer = peers_answer_here(peers, id, &arena);
    json_t *json = json_pack("{so? ss?}", "application", answer.application, "silent_since",
                             answer.silent_since);
    char *text = json_dumps(json, JSON_COMPACT);
    server_call_answer(call, &(struct outcome){.result = bytes_of_string(text)});
    free(text);
    json_decref(json);
    arena_free(&arena);
    uv_update_time(timer->loop);
    uv_timer_start(timer, serve_next, 1 + REST_FACTOR * (uv_hrtime() - began) / NS_PER_MS, 0);
}

static void on_call(void *context, struct server_call *call, const struct server_request *request)
{
    struct peers *peers = context;
    struct bytes identifier = request->token->identifier;
    char *text = strndup((const char *)identifier.data, identifier.size);
    struct application_id id;
    bool is_id = text != NULL && application_id_parse(text, &id);
    free(text);
    if (!is_id || peers->caller_count == MAX_CALLERS) {
        server_call_answer(call, &(struct outcome){.exception = EXCEPTION_IO,
                                                   .message = is_id ? "it has too many callers"
                                                                    : "that is no application"});
        return;
    }
    struct caller *caller = alloc_zeroed(1, sizeof(*caller));
    *caller = (struct caller){.call = call, .id = id};
    DL_APPEND(peers->callers, caller);
    peers->caller_count++;
    if (!uv_is_active((uv_handle_t *)&peers->rest)) {
        uv_timer_start(&peers->rest, serve_next, 0, 0);
    }
}

static void on_lookup(void *context, struct server_lookup *lookup, struct bytes identifier)
{
    const struct peers *peers = context;
    const struct seal_key *key = peers->node.transport->view->seal_key;
    struct arena arena = {0};
    if (key == NULL || identifier.size == 0) {
        server_lookup_refuse(lookup, EXCEPTION_INVALID_TOKEN, "it has no secret for that token");
    } else {
        server_lookup_found(lookup, password_for(&arena, key, identifier));
    }
    arena_free(&arena);
}

/* Takes over `descriptor`, or for -1 opens the port itself. */
static bool start_server(struct peers *peers, int descriptor, struct error *error)
{
    struct server_options options = server_default_options();
    options.address = peers->listen;
    options.descriptor = descriptor;
    options.protocol = PEER_PROTOCOL;
    options.protections = PROTECTION_PRIVACY;
    options.limits.frame_bytes = MAX_QUESTION_BYTES;
    options.limits.buffer_bytes = (size_t)2 * MAX_ANSWER_BYTES;
    options.limits.handshake_ms = options.limits.idle_ms = PATIENCE_MS;
    options.limits.connections = MAX_CALLERS;
    options.limits.calls = 1;
    options.handlers = (struct server_handlers){.on_lookup = on_lookup, .on_call = on_call};
    options.context = peers;
    peers->server = server_start(peers->node.transport->loop, &options, error);
    return peers->server != NULL;
}

struct peers *peers_create(const struct node *node, const struct address *listen,
                           struct worker *worker)
{
    struct peers *peers = alloc_zeroed(1, sizeof(*peers));
    *peers = (struct peers){.node = *node, .listen = *listen, .worker = worker};
    uv_timer_init(node->transport->loop, &peers->rest);
    peers->rest.data = peers;
    struct error error;
    if (listen->port != 0 && !start_server(peers, -1, &error)) {
        log_event(node->transport->log, LOG_LEVEL_WARNING, "peer_listen_failed",
                  "%s; other nodes cannot explain this node's jobs", error.message);
    }
    return peers;
}

/* It may have to look a name up. */
static void open_port(void *context)
{
    struct peers *peers = context;
    peers->descriptor = address_listen(&peers->listen, &(struct error){0});
}

static void on_port_opened(void *context)
{
    struct peers *peers = context;
    peers->retrying = false;
    if (peers->descriptor >= 0 && peers->stopped) {
        close(peers->descriptor);
    } else if (peers->descriptor >= 0) {
        start_server(peers, peers->descriptor, &(struct error){0});
    }
}

void peers_listen(struct peers *peers)
{
    if (peers->server == NULL && peers->listen.port != 0 && !peers->retrying) {
        peers->retrying = true;
        worker_add(peers->worker, open_port, on_port_opened, peers);
    }
}

static void end_question(struct question *question, const struct peer_answer *answer)
{
    DL_DELETE(question->peers->questions, question);
    client_destroy(question->client);
    question->callback(question->context, answer);
    free(question);
}

static void on_outcome(void *context, const struct outcome *outcome)
{
    struct question *question = context;
    struct arena arena = {0};
    struct peer_answer answer = {0};
    json_t *json = NULL;
    if (outcome_is(outcome, EXCEPTION_SASL)) {
        answer.error =
            "it does not have the same secret as this one; run amrmproxyctl doctor on both";
    } else if (outcome->exception != NULL) {
        answer.error = arena_format(&arena, "it is down, or does not listen at %s (%.300s)",
                                    question->address.text, outcome->message);
    } else {
        json = json_loadb((const char *)outcome->result.data, outcome->result.size, 0, NULL);
        json_t *application = json_object_get(json, "application");
        answer = (struct peer_answer){
            .application = json_is_object(application) ? application : NULL,
            .silent_since = json_string_value(json_object_get(json, "silent_since")),
            .address = arena_format(&arena, "ipc://%s", question->address.text),
            .error = application == NULL ? "its answer is malformed" : NULL,
        };
    }
    end_question(question, &answer);
    json_decref(json);
    arena_free(&arena);
}

void peers_ask(struct peers *peers, const char *host, struct application_id id,
               peers_callback *callback, void *context)
{
    const struct seal_key *key = peers->node.transport->view->seal_key;
    if (peers->listen.port == 0 || key == NULL) {
        const char *why = key != NULL ? "peer_listen is off on the node that asks"
                                      : "the node that asks has no secret yet";
        callback(context, &(struct peer_answer){.error = why});
        return;
    }
    struct arena arena = {0};
    struct bytes identifier = bytes_of_string(arena_string(&arena, application_id_text(id).text));
    struct client_options options = client_default_options();
    snprintf(options.address.host, sizeof(options.address.host), "%s", host);
    options.address.port = peers->listen.port;
    options.token =
        (struct token){identifier, password_for(&arena, key, identifier), TOKEN_KIND, ""};
    options.protections = PROTECTION_PRIVACY;
    options.frame_bytes = MAX_ANSWER_BYTES;
    options.connect_ms = options.call_ms = PATIENCE_MS;
    struct question *question = alloc_zeroed(1, sizeof(*question));
    *question = (struct question){
        .peers = peers,
        .client = client_create(peers->node.transport->loop, &options),
        .address = address_format(&options.address),
        .callback = callback,
        .context = context,
    };
    DL_APPEND(peers->questions, question);
    client_call(question->client, METHOD_EXPLAIN, (struct bytes){0}, on_outcome, question);
    arena_free(&arena);
}

void peers_stop(struct peers *peers)
{
    peers->stopped = true;
    struct question *question;
    struct question *following;
    DL_FOREACH_SAFE (peers->questions, question, following) {
        end_question(question, &(struct peer_answer){.error = "this one is stopping"});
    }
    while (peers->callers != NULL) {
        server_call_hang_up(next_call(peers, &(struct application_id){0}));
    }
    server_stop(peers->server);
    uv_close((uv_handle_t *)&peers->rest, NULL);
}
