#include "proxy/ctl/client/probe.h"

#include <string.h>

#include "common/codec/codec.h"
#include "common/net/client.h"
#include "proxy/am/token_lookup.h"
#include "proxy/kerberos/kerberos.h"

enum { CONNECT_MS = 3000, CALL_MS = 10000 };

struct call {
    struct arena *arena;
    struct probe *probe;
    struct client *client;
};

static bool read_answer(const struct call *call, struct bytes result)
{
    struct probe *probe = call->probe;
    if (probe->question == PROBE_QUEUES) {
        return codec_decode_queue_tree(call->arena, result, &probe->queues);
    }
    struct new_application offer = {0};
    struct node_listing listing = {0};
    bool read = probe->question == PROBE_MAXIMUM
                    ? codec_decode_new_application(call->arena, result, &offer)
                    : codec_decode_node_listing(call->arena, result, &listing);
    probe->maximum = offer.maximum;
    probe->nodes = listing.nodes;
    return read;
}

/* A scheduler port shows itself by demanding a token. */
static const char *judge(const struct call *call, const struct outcome *outcome)
{
    if (call->probe->as_an_am && outcome->exception != NULL && !outcome_is_transient(outcome)) {
        bool is_ours = outcome_is(outcome, EXCEPTION_INVALID_TOKEN) &&
                       strstr(outcome->message, "amrmproxy") != NULL;
        return is_ours ? NULL : "another server answers";
    }
    if (call->probe->scheduler && outcome_is(outcome, EXCEPTION_ACCESS_CONTROL)) {
        return NULL;
    }
    if (outcome->exception != NULL) {
        call->probe->advice = outcome_advice(outcome, call->arena);
        return arena_format(call->arena, "%.*s", (int)strcspn(outcome->message, "\n"),
                            outcome->message);
    }
    bool is_an_rms =
        !call->probe->scheduler && read_answer(call, arena_bytes(call->arena, outcome->result));
    return is_an_rms ? NULL : "its answer is not an RM's";
}

static void on_outcome(void *context, const struct outcome *outcome)
{
    struct call *call = context;
    call->probe->fault = judge(call, outcome);
    client_destroy(call->client);
}

/* The maximum comes with a new application's id, which the RM then forgets. */
static void ask(struct call *call)
{
    static const enum method methods[] = {[PROBE_NODES] = METHOD_NODES,
                                          [PROBE_QUEUES] = METHOD_QUEUE_INFO,
                                          [PROBE_MAXIMUM] = METHOD_NEW_APPLICATION};
    const struct probe *probe = call->probe;
    struct queue_request all = {"root", .with_descendants = true, .with_applications = true};
    client_call(call->client, probe->scheduler ? METHOD_ALLOCATE : methods[probe->question],
                probe->question == PROBE_QUEUES ? codec_encode_queue_request(call->arena, &all)
                                                : bytes_of_string(""),
                on_outcome, call);
}

void probe_all(struct arena *arena, const struct settings *settings, struct probe *probes,
               size_t count)
{
    uv_loop_t loop;
    uv_loop_init(&loop);
    bool secured = settings != NULL && settings->kerberos.principal != NULL;
    struct error error;
    struct authenticator *kerberos =
        secured ? kerberos_start(&loop, &settings->kerberos, NULL, &error) : NULL;
    struct client_options options = client_default_options();
    options.protections = settings ? settings->rpc_protection : PROTECTION_ANY;
    /* A Kerberos handshake waits for the login and a ticket too. */
    options.connect_ms = secured ? CALL_MS : CONNECT_MS;
    options.call_ms = CALL_MS;
    struct call *calls = arena_alloc(arena, count, sizeof(*calls));
    for (size_t i = 0; i < count; i++) {
        struct probe *probe = &probes[i];
        if (secured && kerberos == NULL && !probe->scheduler) {
            probe->fault = arena_string(arena, error.message);
            probe->advice = "Correct the Kerberos login first.";
            continue;
        }
        options.address = probe->address;
        options.as_an_am = probe->as_an_am;
        struct bytes mark = bytes_of_string(probe->as_an_am ? TOKEN_LOOKUP_PROBE : "");
        options.token = (struct token){mark, mark, AMRM_TOKEN_KIND, ""};
        options.authenticator = probe->scheduler ? NULL : kerberos;
        options.user = probe->user || options.authenticator ? probe->user : client_own_user(arena);
        calls[i] = (struct call){arena, probe, client_create(&loop, &options)};
        ask(&calls[i]);
    }
    uv_run(&loop, UV_RUN_DEFAULT);
    kerberos_stop(kerberos);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
}
