#include "common/ipc/digest.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/alloc.h"
#include "common/base/arena.h"
#include "common/ipc/frame.h"

/* The text of a DIGEST-MD5 message: name=value pairs between commas, with values maybe in quotes.
 */

enum directive {
    DIRECTIVE_AUTHZID,
    DIRECTIVE_CIPHER,
    DIRECTIVE_CNONCE,
    DIRECTIVE_DIGEST_URI,
    DIRECTIVE_NC,
    DIRECTIVE_NONCE,
    DIRECTIVE_QOP,
    DIRECTIVE_REALM,
    DIRECTIVE_RESPONSE,
    DIRECTIVE_RSPAUTH,
    DIRECTIVE_USERNAME,
    DIRECTIVE_COUNT,
};

struct directives {
    const char *values[DIRECTIVE_COUNT]; /* empty where a directive is absent */
};

enum { MAX_TEXT_SIZE = 4096 };

#define BLANKS " \t\r\n"
#define SEPARATORS "," BLANKS

static const char *const directive_names[DIRECTIVE_COUNT] = {
    [DIRECTIVE_AUTHZID] = "authzid",
    [DIRECTIVE_CIPHER] = "cipher",
    [DIRECTIVE_CNONCE] = "cnonce",
    [DIRECTIVE_DIGEST_URI] = "digest-uri",
    [DIRECTIVE_NC] = "nc",
    [DIRECTIVE_NONCE] = "nonce",
    [DIRECTIVE_QOP] = "qop",
    [DIRECTIVE_REALM] = "realm",
    [DIRECTIVE_RESPONSE] = "response",
    [DIRECTIVE_RSPAUTH] = "rspauth",
    [DIRECTIVE_USERNAME] = "username",
};

static bool word_is(const char *word, size_t size, const char *expected)
{
    return strlen(expected) == size && strncasecmp(word, expected, size) == 0;
}

/* Turns the value at `at` into a string in place. Returns what follows it, or NULL. */
static char *cut_value(char *at)
{
    if (*at != '"') {
        at += strcspn(at, SEPARATORS);
        if (*at != '\0') {
            *at++ = '\0';
        }
        return at;
    }
    char *out = at++;
    while (*at != '"') {
        at += *at == '\\';
        if (*at == '\0') {
            return NULL;
        }
        *out++ = *at++;
    }
    *out = '\0';
    return at + 1;
}

/* Skips unknown names. False if the text is malformed, repeats a name or passes the RFC's size. */
static bool directives_parse(struct directives *directives, struct arena *arena, struct bytes text)
{
    if (text.size == 0 || text.size > MAX_TEXT_SIZE || memchr(text.data, '\0', text.size)) {
        return false;
    }
    bool seen[DIRECTIVE_COUNT] = {false};
    for (size_t i = 0; i < DIRECTIVE_COUNT; i++) {
        directives->values[i] = "";
    }
    char *at = memcpy(arena_alloc(arena, text.size + 1, 1), text.data, text.size);
    while (*(at += strspn(at, SEPARATORS)) != '\0') {
        const char *name = at;
        size_t name_size = strcspn(at, "=" SEPARATORS);
        at += name_size + strspn(at + name_size, BLANKS);
        if (*at++ != '=') {
            return false;
        }
        char *value = at + strspn(at, BLANKS);
        at = cut_value(value);
        if (at == NULL) {
            return false;
        }
        for (size_t i = 0; i < DIRECTIVE_COUNT; i++) {
            if (word_is(name, name_size, directive_names[i])) {
                if (seen[i]) {
                    return false;
                }
                seen[i] = true;
                directives->values[i] = value;
            }
        }
    }
    return true;
}

/* Whether a value that is a list between commas has this item. */
static bool directives_list_has(const char *list, const char *item)
{
    while (*(list += strspn(list, SEPARATORS)) != '\0') {
        size_t size = strcspn(list, SEPARATORS);
        if (word_is(list, size, item)) {
            return true;
        }
        list += size;
    }
    return false;
}

/* A value in quotes, with its own quotes and backslashes escaped. */
static const char *directives_quote(struct arena *arena, const char *value)
{
    char *quoted = arena_alloc(arena, 2 * strlen(value) + sizeof("\"\""), 1);
    char *out = quoted;
    *out++ = '"';
    for (; *value != '\0'; value++) {
        if (*value == '"' || *value == '\\') {
            *out++ = '\\';
        }
        *out++ = *value;
    }
    *out = '"';
    return quoted;
}

/* The handshake. */

#define REALM "default"
#define DIGEST_URI "/" REALM
#define FIRST_USE "00000001"
#define CIPHER "3des"
#define BASE64 sodium_base64_VARIANT_ORIGINAL

enum { NONCE_BYTES = 30, HEX_SIZE = 2 * DIGEST_SIZE + 1 };

/* The strongest comes first. */
static const struct level {
    enum protection protection;
    const char *qop;
    const char *setting;
} levels[] = {
    {PROTECTION_PRIVACY, "auth-conf", "privacy"},
    {PROTECTION_INTEGRITY, "auth-int", "integrity"},
    {PROTECTION_AUTHENTICATION, "auth", "authentication"},
};

/* What both sides compute from a response's directives and the password. */
struct secrets {
    uint8_t session_key[DIGEST_SIZE];
    char response[HEX_SIZE];
    char rspauth[HEX_SIZE];
};

struct digest_client {
    struct mechanism base;
    struct bytes identifier;
    struct bytes password;
    unsigned protections;
    struct digest_nonce cnonce;
    const struct level *level; /* NULL until a challenge is answered */
    struct secrets secrets;
};

struct digest_nonce digest_fresh_nonce(void)
{
    uint8_t random[NONCE_BYTES];
    struct digest_nonce nonce;
    randombytes_buf(random, sizeof(random));
    sodium_bin2base64(nonce.text, sizeof(nonce.text), random, sizeof(random), BASE64);
    return nonce;
}

static const char *base64(struct arena *arena, struct bytes bytes)
{
    size_t size = sodium_base64_encoded_len(bytes.size, BASE64);
    return sodium_bin2base64(arena_alloc(arena, size, 1), size, bytes.data, bytes.size, BASE64);
}

static bool md5(uint8_t digest[DIGEST_SIZE], struct bytes input)
{
    return EVP_Digest(input.data, input.size, digest, NULL, EVP_md5(), NULL);
}

static bool md5_hex(char hex[HEX_SIZE], const char *text)
{
    uint8_t digest[DIGEST_SIZE];
    return md5(digest, bytes_of_string(text)) && sodium_bin2hex(hex, HEX_SIZE, digest, DIGEST_SIZE);
}

/* The two sides' proofs differ only in `method`. */
static bool compute_proof(char proof[HEX_SIZE], struct arena *arena, const char *const *values,
                          const uint8_t session_key[DIGEST_SIZE], const char *method)
{
    const char *qop = values[DIRECTIVE_QOP];
    const char *suffix = strcmp(qop, "auth") == 0 ? "" : ":00000000000000000000000000000000";
    char a1[HEX_SIZE];
    char a2[HEX_SIZE];
    sodium_bin2hex(a1, HEX_SIZE, session_key, DIGEST_SIZE);
    return md5_hex(a2,
                   arena_format(arena, "%s:%s%s", method, values[DIRECTIVE_DIGEST_URI], suffix)) &&
           md5_hex(proof, arena_format(arena, "%s:%s:" FIRST_USE ":%s:%s:%s", a1,
                                       values[DIRECTIVE_NONCE], values[DIRECTIVE_CNONCE], qop, a2));
}

static bool compute_secrets(struct secrets *secrets, struct arena *arena, const char *const *values,
                            struct bytes password, struct error *error)
{
    uint8_t credentials[DIGEST_SIZE];
    const char *login = arena_format(arena, "%s:%s:%s", values[DIRECTIVE_USERNAME],
                                     values[DIRECTIVE_REALM], base64(arena, password));
    const char *nonces =
        arena_format(arena, ":%s:%s", values[DIRECTIVE_NONCE], values[DIRECTIVE_CNONCE]);
    const struct bytes a1[] = {{credentials, DIGEST_SIZE}, bytes_of_string(nonces)};
    if (md5(credentials, bytes_of_string(login)) &&
        md5(secrets->session_key, frame_join(arena, a1, COUNT_OF(a1))) &&
        compute_proof(secrets->response, arena, values, secrets->session_key, "AUTHENTICATE") &&
        compute_proof(secrets->rspauth, arena, values, secrets->session_key, "")) {
        return true;
    }
    return error_set(error, "libcrypto withholds MD5; check its providers");
}

static bool proof_matches(const char *given, const char expected[HEX_SIZE])
{
    return strlen(given) == HEX_SIZE - 1 && CRYPTO_memcmp(given, expected, HEX_SIZE) == 0;
}

/* A set of protections between commas, in SASL's words or in those of Hadoop's setting. */
static const char *list_levels(struct arena *arena, unsigned protections, bool as_qop)
{
    const char *list = "";
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        if (protections & levels[i].protection) {
            list = arena_format(arena, "%s%s%s", list, *list ? "," : "",
                                as_qop ? levels[i].qop : levels[i].setting);
        }
    }
    return list;
}

/* The strongest level that the peer's message names and that we accept. */
static const struct level *agree_on_level(struct arena *arena, const char *const *values,
                                          unsigned protections, struct error *error)
{
    const char *qops = *values[DIRECTIVE_QOP] ? values[DIRECTIVE_QOP] : "auth";
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        if ((protections & levels[i].protection) && directives_list_has(qops, levels[i].qop) &&
            (levels[i].protection != PROTECTION_PRIVACY ||
             directives_list_has(values[DIRECTIVE_CIPHER], CIPHER))) {
            return &levels[i];
        }
    }
    error_set(error, "no protection in common: the peer's hadoop.rpc.protection must include %s",
              list_levels(arena, protections, false));
    return NULL;
}

static bool client_respond(struct mechanism *base, struct arena *arena,
                           const struct negotiation_offer *offer, struct bytes *response,
                           struct error *error)
{
    struct digest_client *client = (struct digest_client *)base;
    *response = (struct bytes){0};
    if (offer->challenge.size == 0) {
        return true;
    }
    struct directives directives;
    const char **values = directives.values;
    if (client->level != NULL || !directives_parse(&directives, arena, offer->challenge) ||
        !*values[DIRECTIVE_NONCE]) {
        return error_set(error, "the server's DIGEST-MD5 challenge is malformed");
    }
    client->level = agree_on_level(arena, values, client->protections, error);
    if (client->level == NULL) {
        return false;
    }
    values[DIRECTIVE_USERNAME] = base64(arena, client->identifier);
    values[DIRECTIVE_CNONCE] = client->cnonce.text;
    values[DIRECTIVE_QOP] = client->level->qop;
    values[DIRECTIVE_DIGEST_URI] = arena_format(arena, "%s/%s", offer->protocol, offer->server_id);
    if (!compute_secrets(&client->secrets, arena, values, client->password, error)) {
        return false;
    }
    *response = bytes_of_string(arena_format(
        arena,
        "charset=utf-8,username=\"%s\",realm=%s,nonce=%s,nc=" FIRST_USE
        ",cnonce=\"%s\",digest-uri=%s,maxbuf=65536,response=%s,qop=%s%s",
        values[DIRECTIVE_USERNAME], directives_quote(arena, values[DIRECTIVE_REALM]),
        directives_quote(arena, values[DIRECTIVE_NONCE]), client->cnonce.text,
        directives_quote(arena, values[DIRECTIVE_DIGEST_URI]), client->secrets.response,
        client->level->qop,
        client->level->protection == PROTECTION_PRIVACY ? ",cipher=\"" CIPHER "\"" : ""));
    return true;
}

static bool client_finish(struct mechanism *base, struct bytes proof, struct seal **seal,
                          struct error *error)
{
    struct digest_client *client = (struct digest_client *)base;
    struct arena arena = {0};
    struct directives directives;
    bool proven = client->level != NULL && directives_parse(&directives, &arena, proof) &&
                  proof_matches(directives.values[DIRECTIVE_RSPAUTH], client->secrets.rspauth);
    arena_free(&arena);
    if (!proven) {
        return error_set(error, "the server did not prove that it knows the token");
    }
    return digest_seal_create(seal, client->secrets.session_key, client->level->protection, false,
                              error);
}

static void client_release(struct mechanism *base)
{
    struct digest_client *client = (struct digest_client *)base;
    bytes_free(&client->identifier);
    bytes_free(&client->password);
    free(client);
}

struct mechanism *digest_client_create(const struct token *token, unsigned protections,
                                       const struct digest_nonce *cnonce)
{
    struct digest_client *client = alloc_zeroed(1, sizeof(*client));
    *client = (struct digest_client){
        .base = {DIGEST_METHOD, DIGEST_MECHANISM, .respond = client_respond,
                 .finish = client_finish, .destroy = client_release},
        .identifier = bytes_clone(token->identifier),
        .password = bytes_clone(token->password),
        .protections = protections,
        .cnonce = *cnonce,
    };
    return &client->base;
}

struct negotiation_offer digest_server_offer(const struct digest_server *server,
                                             struct arena *arena)
{
    const char *challenge = arena_format(
        arena, "realm=\"" REALM "\",nonce=\"%s\",qop=\"%s\",charset=utf-8,%salgorithm=md5-sess",
        server->nonce.text, list_levels(arena, server->protections, true),
        server->protections & PROTECTION_PRIVACY ? "cipher=\"" CIPHER "\"," : "");
    return (struct negotiation_offer){DIGEST_METHOD, DIGEST_MECHANISM, "", REALM,
                                      bytes_of_string(challenge)};
}

/* Returns the level that a response chose, or NULL if it does not answer our challenge. */
static const struct level *read_response(const struct digest_server *server, struct arena *arena,
                                         struct bytes response, struct directives *directives,
                                         struct error *error)
{
    const struct {
        enum directive directive;
        const char *value;
    } expectations[] = {
        {DIRECTIVE_NONCE, server->nonce.text}, {DIRECTIVE_NC, FIRST_USE}, {DIRECTIVE_REALM, REALM},
        {DIRECTIVE_DIGEST_URI, DIGEST_URI},    {DIRECTIVE_AUTHZID, ""},
    };
    const char **values = directives->values;
    if (!directives_parse(directives, arena, response) || !*values[DIRECTIVE_CNONCE]) {
        error_set(error, "the DIGEST-MD5 response is malformed");
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(expectations); i++) {
        if (strcmp(values[expectations[i].directive], expectations[i].value) != 0) {
            error_set(error, "the DIGEST-MD5 response has the wrong %s",
                      directive_names[expectations[i].directive]);
            return NULL;
        }
    }
    const struct level *level = agree_on_level(arena, values, server->protections, error);
    if (level != NULL) {
        values[DIRECTIVE_QOP] = level->qop;
    }
    return level;
}

bool digest_server_identify(const struct digest_server *server, struct arena *arena,
                            struct bytes response, struct bytes *identifier, struct error *error)
{
    struct directives directives;
    if (read_response(server, arena, response, &directives, error) == NULL) {
        return false;
    }
    const char *name = directives.values[DIRECTIVE_USERNAME];
    size_t size = strlen(name);
    uint8_t *decoded = arena_alloc(arena, size, 1);
    if (sodium_base642bin(decoded, size, name, size, NULL, &size, NULL, BASE64) != 0 || size == 0) {
        return error_set(error, "the DIGEST-MD5 user name is not a token identifier in base64");
    }
    *identifier = (struct bytes){decoded, size};
    return true;
}

bool digest_server_verify(const struct digest_server *server, struct arena *arena,
                          struct bytes response, struct bytes password, struct bytes *proof,
                          struct seal **seal, struct error *error)
{
    struct directives directives;
    struct secrets secrets;
    const struct level *level = read_response(server, arena, response, &directives, error);
    if (level == NULL || !compute_secrets(&secrets, arena, directives.values, password, error)) {
        return false;
    }
    if (!proof_matches(directives.values[DIRECTIVE_RESPONSE], secrets.response)) {
        return error_set(error, "DIGEST-MD5: the token's password is wrong");
    }
    *proof = bytes_of_string(arena_format(arena, "rspauth=%s", secrets.rspauth));
    return digest_seal_create(seal, secrets.session_key, level->protection, true, error);
}
