#include "proxy/kerberos/gssapi.h"

#include <endian.h>
#include <gssapi/gssapi_ext.h>
#include <limits.h>
#include <sasl/sasl.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"

/* The most that the mechanism can announce. Hadoop seals each reply whole. */
enum { MAX_TOKEN_BYTES = 0xFFFFFF };

/* Cyrus's strengths: 0 for neither, 1 for integrity, and a key's length for privacy. */
enum { STRENGTH_INTEGRITY = 1, STRENGTH_PRIVACY = 2 };

struct gssapi_session {
    struct seal seal;
    sasl_conn_t *connection;
    gss_cred_id_t credentials;
    unsigned protections;
    struct bytes opening; /* the connection's own, until the next step */
    bool complete;
};

/* Failures are reported to the caller, and need not go to syslog as well. */
static int ignore_log(void *context, int level, const char *message)
{
    (void)context;
    (void)level;
    (void)message;
    return SASL_OK;
}

/* Hadoop takes the user to act for from the connection's context, and wants none here. */
static int name_nobody(void *context, int id, const char **name, unsigned *length)
{
    (void)context;
    (void)id;
    *name = "";
    if (length != NULL) {
        *length = 0;
    }
    return SASL_OK;
}

#define CALLBACK(function) ((int (*)(void))(void (*)(void))(function))

static const sasl_callback_t callbacks[] = {
    {SASL_CB_LOG, CALLBACK(ignore_log), NULL},
    {SASL_CB_USER, CALLBACK(name_nobody), NULL},
    {SASL_CB_LIST_END, NULL, NULL},
};

bool gssapi_load_mechanism(struct error *error)
{
    const char **names = sasl_client_init(callbacks) == SASL_OK ? sasl_global_listmech() : NULL;
    for (; names != NULL && *names != NULL; names++) {
        if (strcmp(*names, GSSAPI_MECHANISM) == 0) {
            return true;
        }
    }
    return error_set(error, "Cyrus SASL has no GSSAPI plug-in; install libsasl2-modules-gssapi-mit "
                            "or cyrus-sasl-gssapi");
}

static bool succeeded(const struct gssapi_session *session, int status, struct error *error)
{
    if (status == SASL_OK || status == SASL_CONTINUE) {
        return true;
    }
    if (status == SASL_TOOWEAK) {
        return error_set(error, "the RM's hadoop.rpc.protection has no level of rpc_protection");
    }
    return error_set(error, "%s",
                     session->connection ? sasl_errdetail(session->connection)
                                         : sasl_errstring(status, NULL, NULL));
}

static bool acquire_credentials(struct gssapi_session *session, const char *cache_name,
                                struct error *error)
{
    gss_key_value_element_desc cache = {"ccache", cache_name};
    gss_key_value_set_desc store = {1, &cache};
    OM_uint32 minor;
    OM_uint32 major =
        gss_acquire_cred_from(&minor, GSS_C_NO_NAME, GSS_C_INDEFINITE, GSS_C_NO_OID_SET,
                              GSS_C_INITIATE, &store, &session->credentials, NULL, NULL);
    return !GSS_ERROR(major) || error_set(error, "the login's ticket has expired");
}

static sasl_security_properties_t properties_for(unsigned protections)
{
    sasl_ssf_t signing = protections & PROTECTION_INTEGRITY ? STRENGTH_INTEGRITY : 0;
    sasl_ssf_t weakest_seal = signing ? signing : STRENGTH_PRIVACY;
    return (sasl_security_properties_t){
        .min_ssf = protections & PROTECTION_AUTHENTICATION ? 0 : weakest_seal,
        .max_ssf = protections & PROTECTION_PRIVACY ? INT_MAX : signing,
        .maxbufsize = MAX_TOKEN_BYTES,
    };
}

struct gssapi_session *gssapi_start(const char *cache_name, const char *service, const char *host,
                                    unsigned protections, struct error *error)
{
    struct gssapi_session *session = alloc_zeroed(1, sizeof(*session));
    session->protections = protections;
    sasl_security_properties_t properties = properties_for(protections);
    sasl_conn_t **connection = &session->connection;
    const char *token = NULL;
    unsigned size = 0;
    if (!acquire_credentials(session, cache_name, error) ||
        !succeeded(session, sasl_client_new(service, host, NULL, NULL, NULL, 0, connection),
                   error) ||
        !succeeded(session, sasl_setprop(*connection, SASL_SEC_PROPS, &properties), error) ||
        !succeeded(session, sasl_setprop(*connection, SASL_GSS_CREDS, session->credentials),
                   error) ||
        !succeeded(session,
                   sasl_client_start(*connection, GSSAPI_MECHANISM, NULL, &token, &size, NULL),
                   error)) {
        gssapi_destroy(session);
        return NULL;
    }
    session->opening = (struct bytes){(const uint8_t *)token, size};
    return session;
}

bool gssapi_respond(struct gssapi_session *session, struct arena *arena, struct bytes challenge,
                    struct bytes *response, struct error *error)
{
    if (session->opening.size > 0) {
        *response = arena_bytes(arena, session->opening);
        session->opening = (struct bytes){0};
        return true;
    }
    /* Cyrus would take an empty challenge as the cue to start again, and so to ask the KDC. */
    if (session->complete || challenge.size == 0) {
        return error_set(error, "a GSSAPI challenge came out of turn");
    }
    const char *token = NULL;
    unsigned size = 0;
    int status = sasl_client_step(session->connection, (const char *)challenge.data,
                                  (unsigned)challenge.size, NULL, &token, &size);
    if (!succeeded(session, status, error)) {
        return false;
    }
    session->complete = status == SASL_OK;
    *response = arena_bytes(arena, (struct bytes){(const uint8_t *)token, size});
    return true;
}

/* Cyrus puts a length before each token, and Hadoop has none. */
static bool wrap(struct seal *seal, struct arena *arena, struct bytes plain, struct bytes *token)
{
    const struct gssapi_session *session = (struct gssapi_session *)seal;
    const char *packet;
    unsigned size;
    if (sasl_encode(session->connection, (const char *)plain.data, (unsigned)plain.size, &packet,
                    &size) != SASL_OK) {
        return false;
    }
    *token = arena_bytes(
        arena, (struct bytes){(const uint8_t *)packet + sizeof(uint32_t), size - sizeof(uint32_t)});
    return true;
}

static bool unwrap(struct seal *seal, struct arena *arena, struct bytes token, struct bytes *plain)
{
    const struct gssapi_session *session = (struct gssapi_session *)seal;
    uint32_t length = htobe32((uint32_t)token.size);
    struct bytes packet =
        arena_join(arena, (struct bytes){(uint8_t *)&length, sizeof(length)}, token);
    const char *data;
    unsigned size;
    if (sasl_decode(session->connection, (const char *)packet.data, (unsigned)packet.size, &data,
                    &size) != SASL_OK) {
        return false;
    }
    *plain = arena_bytes(arena, (struct bytes){(const uint8_t *)data, size});
    return true;
}

static void destroy_seal(struct seal *seal)
{
    gssapi_destroy((struct gssapi_session *)seal);
}

static unsigned number_of(const struct gssapi_session *session, int property)
{
    const void *value;
    return sasl_getprop(session->connection, property, &value) == SASL_OK ? *(const unsigned *)value
                                                                          : 0;
}

bool gssapi_finish(struct gssapi_session *session, struct seal **seal, struct error *error)
{
    static const enum protection by_strength[] = {PROTECTION_AUTHENTICATION, PROTECTION_INTEGRITY};
    unsigned strength = number_of(session, SASL_SSF);
    unsigned level = strength < STRENGTH_PRIVACY ? by_strength[strength] : PROTECTION_PRIVACY;
    bool agreed = session->complete
                      ? (level & session->protections) || succeeded(session, SASL_TOOWEAK, error)
                      : error_set(error, "the server ended the handshake before proving itself");
    if (!agreed || level == PROTECTION_AUTHENTICATION) {
        gssapi_destroy(session);
        return agreed;
    }
    session->seal =
        (struct seal){wrap, unwrap, destroy_seal, .wrap_limit = number_of(session, SASL_MAXOUTBUF)};
    *seal = &session->seal;
    return true;
}

void gssapi_destroy(struct gssapi_session *session)
{
    if (session != NULL) {
        OM_uint32 minor;
        sasl_dispose(&session->connection);
        gss_release_cred(&minor, &session->credentials);
        free(session);
    }
}
