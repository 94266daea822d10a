#include "proxy/kerberos/kerberos.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "common/base/alloc.h"
#include "proxy/kerberos/gssapi.h"
#include "proxy/kerberos/login.h"

enum {
    FIRST_RETRY_MS = 1000,
    LONGEST_RETRY_MS = 60000,
    EARLY_LOGIN_PAUSE_MS = 5000, /* between the logins that failing handshakes bring forward */
};

struct handshake {
    struct mechanism mechanism;
    struct kerberos *kerberos;
    struct address address;
    unsigned protections;
    mechanism_callback *callback; /* NULL once the connection has gone */
    void *context;
    struct handshake *prev, *next; /* `prev` is set while it waits for its turn */

    /* The worker's, during its turn. */
    char *service;
    char *host;
    struct gssapi_session *session;
    const char *exception;
    struct error error;
};

/* Logins and handshakes each take one worker at a time, so a silent KDC leaves the others free. */
struct kerberos {
    struct authenticator authenticator;
    const struct kerberos_settings *settings;
    const struct log *log;
    uv_timer_t timer;
    bool stopped;

    struct login login;
    uv_work_t login_work;
    bool logging_in;
    struct {
        krb5_error_code code;
        uint64_t life_ms;
        struct error error;
    } result; /* the worker's, while logging in */
    uint64_t tried_at;
    uint64_t expires_at;
    uint64_t retry_ms; /* 0 unless the last login failed */

    uv_work_t handshake_work;
    struct handshake *current;
    struct handshake *waiting;
};

static void advance(struct kerberos *kerberos);

static uint64_t now(const struct kerberos *kerberos)
{
    return uv_now(kerberos->timer.loop);
}

static void log_in(uv_work_t *work)
{
    struct kerberos *kerberos = work->data;
    kerberos->result.code =
        login_renew(&kerberos->login, &kerberos->result.life_ms, &kerberos->result.error);
}

static void report_login(const struct kerberos *kerberos)
{
    if (kerberos->result.code == 0) {
        bool is_worth_logging = kerberos->retry_ms > 0 || kerberos->expires_at == 0;
        log_event(kerberos->log, is_worth_logging ? LOG_LEVEL_INFO : LOG_LEVEL_DEBUG,
                  "kerberos_login", "as %s, for %" PRIu64 " s", kerberos->login.name,
                  kerberos->result.life_ms / 1000);
    } else {
        bool has_ticket = now(kerberos) < kerberos->expires_at;
        log_event(kerberos->log, has_ticket ? LOG_LEVEL_WARNING : LOG_LEVEL_ERROR,
                  "kerberos_login_failed", "%s; %s", kerberos->result.error.message,
                  has_ticket ? "the old ticket is still good" : "new jobs wait for a ticket");
    }
}

static void start_login(uv_timer_t *timer);

static void on_logged_in(uv_work_t *work, int status)
{
    (void)status;
    struct kerberos *kerberos = work->data;
    kerberos->logging_in = false;
    kerberos->tried_at = now(kerberos);
    if (kerberos->log != NULL) {
        report_login(kerberos);
    }
    uint64_t pause;
    if (kerberos->result.code == 0) {
        kerberos->expires_at = now(kerberos) + kerberos->result.life_ms;
        kerberos->retry_ms = 0;
        pause = kerberos->result.life_ms / 2;
    } else {
        kerberos->retry_ms = MIN(MAX(2 * kerberos->retry_ms, FIRST_RETRY_MS), LONGEST_RETRY_MS);
        pause = kerberos->retry_ms;
    }
    /* Nodes that started together should not come to the KDC together. */
    pause -= randombytes_uniform((uint32_t)MIN(pause / 4, UINT32_MAX));
    uv_timer_start(&kerberos->timer, start_login, pause, 0);
    advance(kerberos);
}

static void start_login(uv_timer_t *timer)
{
    struct kerberos *kerberos = timer->data;
    uv_timer_stop(timer);
    kerberos->logging_in = true;
    uv_queue_work(timer->loop, &kerberos->login_work, log_in, on_logged_in);
}

static void log_in_early(struct kerberos *kerberos)
{
    if (!kerberos->logging_in && !kerberos->stopped &&
        now(kerberos) >= kerberos->tried_at + EARLY_LOGIN_PAUSE_MS) {
        start_login(&kerberos->timer);
    }
}

/* Whoever answers at an RM's address must not get to choose whom we trust. */
static bool check_server(struct handshake *handshake)
{
    struct arena arena = {0};
    const char *name = principal_of_service(&arena, handshake->service, handshake->host);
    const string_array *patterns = &handshake->kerberos->settings->rm_principal;
    bool expected = false;
    error_set(&handshake->error,
              "the RM at %s is %.300s, but kerberos.rm_principal or "
              "yarn.resourcemanager.principal allows only",
              address_format(&handshake->address).text, name);
    for (size_t i = 0; i < patterns->count && !expected; i++) {
        expected = principal_matches(patterns->items[i], name, handshake->address.host);
        error_append(&handshake->error, " %s", patterns->items[i]);
    }
    arena_free(&arena);
    return expected;
}

static void open_session(uv_work_t *work)
{
    const struct kerberos *kerberos = work->data;
    struct handshake *handshake = kerberos->current;
    if (!check_server(handshake)) {
        handshake->exception = EXCEPTION_SASL;
        return;
    }
    handshake->session = gssapi_start(kerberos->login.cache_name, handshake->service,
                                      handshake->host, handshake->protections, &handshake->error);
    if (handshake->session == NULL) {
        handshake->exception = EXCEPTION_IO;
        error_prefix(&handshake->error, "no Kerberos ticket for %.100s/%.255s", handshake->service,
                     handshake->host);
    }
}

static void free_handshake(struct handshake *handshake)
{
    gssapi_destroy(handshake->session);
    free(handshake->service);
    free(handshake->host);
    free(handshake);
}

static void on_session(uv_work_t *work, int status)
{
    (void)status;
    struct kerberos *kerberos = work->data;
    struct handshake *handshake = kerberos->current;
    kerberos->current = NULL;
    if (handshake->callback == NULL) {
        free_handshake(handshake);
    } else {
        handshake->callback(handshake->context, handshake->exception, handshake->error.message);
    }
    advance(kerberos);
}

static void free_kerberos(uv_handle_t *timer)
{
    struct kerberos *kerberos = timer->data;
    login_close(&kerberos->login);
    free(kerberos);
}

static void refuse_session(uv_work_t *work)
{
    const struct kerberos *kerberos = work->data;
    kerberos->current->exception = EXCEPTION_IO;
}

/* Gives the next handshake its turn. Without a ticket, that is after the login in progress. */
static void advance(struct kerberos *kerberos)
{
    if (kerberos->current != NULL) {
        return;
    }
    if (kerberos->stopped) {
        uv_timer_stop(&kerberos->timer);
        if (!kerberos->logging_in) {
            uv_close((uv_handle_t *)&kerberos->timer, free_kerberos);
        }
        return;
    }
    struct handshake *handshake = kerberos->waiting;
    bool has_ticket = now(kerberos) < kerberos->expires_at;
    if (handshake != NULL && !has_ticket) {
        log_in_early(kerberos);
    }
    if (handshake == NULL || (!has_ticket && kerberos->logging_in)) {
        return;
    }
    DL_DELETE(kerberos->waiting, handshake);
    handshake->prev = NULL;
    kerberos->current = handshake;
    if (!has_ticket) {
        error_set(&handshake->error, "%s",
                  kerberos->retry_ms ? kerberos->result.error.message : "the ticket has expired");
    }
    uv_queue_work(kerberos->timer.loop, &kerberos->handshake_work,
                  has_ticket ? open_session : refuse_session, on_session);
}

static void prepare(struct mechanism *mechanism, const char *protocol, const char *server_id,
                    mechanism_callback *callback, void *context)
{
    struct handshake *handshake = (struct handshake *)mechanism;
    handshake->service = alloc_string(protocol);
    handshake->host = alloc_string(server_id);
    handshake->callback = callback;
    handshake->context = context;
    DL_APPEND(handshake->kerberos->waiting, handshake);
    advance(handshake->kerberos);
}

static bool respond(struct mechanism *mechanism, struct arena *arena,
                    const struct negotiation_offer *offer, struct bytes *response,
                    struct error *error)
{
    const struct handshake *handshake = (struct handshake *)mechanism;
    return gssapi_respond(handshake->session, arena, offer->challenge, response, error);
}

static bool finish(struct mechanism *mechanism, struct bytes proof, struct seal **seal,
                   struct error *error)
{
    (void)proof;
    struct handshake *handshake = (struct handshake *)mechanism;
    struct gssapi_session *session = handshake->session;
    handshake->session = NULL;
    return session ? gssapi_finish(session, seal, error)
                   : error_set(error, "the server does not ask for Kerberos");
}

static void destroy(struct mechanism *mechanism)
{
    struct handshake *handshake = (struct handshake *)mechanism;
    struct kerberos *kerberos = handshake->kerberos;
    if (handshake == kerberos->current) {
        handshake->callback = NULL;
        return;
    }
    if (handshake->prev != NULL) {
        DL_DELETE(kerberos->waiting, handshake);
    } else if (handshake->session != NULL) {
        /* The RM did not take the ticket. If its key has changed, only a new one helps. */
        log_in_early(kerberos);
    }
    free_handshake(handshake);
}

static struct mechanism *create_mechanism(struct authenticator *authenticator,
                                          const struct address *address, unsigned protections)
{
    struct handshake *handshake = alloc_zeroed(1, sizeof(*handshake));
    handshake->mechanism = (struct mechanism){
        .method = "KERBEROS",
        .name = GSSAPI_MECHANISM,
        .prepare = prepare,
        .respond = respond,
        .finish = finish,
        .destroy = destroy,
    };
    handshake->kerberos = (struct kerberos *)authenticator;
    handshake->address = *address;
    handshake->protections = protections;
    return &handshake->mechanism;
}

enum kerberos_verdict kerberos_check(const struct kerberos_settings *settings, struct error *error)
{
    struct login login;
    uint64_t life_ms;
    bool opened = login_open(&login, settings, error) && gssapi_load_mechanism(error);
    krb5_error_code code = opened ? login_renew(&login, &life_ms, error) : 0;
    login_close(&login);
    if (code == KRB5_KDC_UNREACH) {
        return KERBEROS_NO_KDC;
    }
    return opened && code == 0 ? KERBEROS_OK : KERBEROS_REFUSED;
}

struct authenticator *kerberos_start(uv_loop_t *loop, const struct kerberos_settings *settings,
                                     const struct log *log, struct error *error)
{
    struct kerberos *kerberos = alloc_zeroed(1, sizeof(*kerberos));
    kerberos->timer.data = kerberos->login_work.data = kerberos->handshake_work.data = kerberos;
    if (!login_open(&kerberos->login, settings, error) || !gssapi_load_mechanism(error)) {
        free_kerberos((uv_handle_t *)&kerberos->timer);
        return NULL;
    }
    kerberos->authenticator.create_mechanism = create_mechanism;
    kerberos->settings = settings;
    kerberos->log = log;
    uv_timer_init(loop, &kerberos->timer);
    /* Renewal alone keeps no loop running. */
    uv_unref((uv_handle_t *)&kerberos->timer);
    start_login(&kerberos->timer);
    return &kerberos->authenticator;
}

void kerberos_stop(struct authenticator *authenticator)
{
    struct kerberos *kerberos = (struct kerberos *)authenticator;
    if (kerberos != NULL) {
        kerberos->stopped = true;
        advance(kerberos);
    }
}
