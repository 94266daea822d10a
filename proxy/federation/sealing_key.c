#include "proxy/federation/sealing_key.h"

#include <sodium.h>
#include <string.h>

#include "common/base/alloc.h"
#include "proxy/config/file_watch.h"
#include "proxy/config/secret_file.h"
#include "proxy/store/common/state_file.h"

/* Without Kerberos, whoever can reach an RM can act as any user there, so nothing is given away. */
#define FIXED_SECRET "a federation without Kerberos"

struct sealing_key {
    uv_loop_t *loop;
    const struct log *log;
    struct view *view;
    struct seal_key key;
    const char *source;
    struct error message;

    /* Only where the store is asked for the secret. */
    struct state_file *remembered;
    char *secret; /* the store's, or NULL */
    char *keytab;
    struct file_watch *keytab_watch; /* while the key is the keytab's */
};

/* Returns true if the view had another key, or none. */
static bool set_key(struct sealing_key *sealing, const struct seal_key *key, const char *source)
{
    bool differs =
        sealing->view->seal_key == NULL || sodium_memcmp(key, &sealing->key, sizeof(*key)) != 0;
    sealing->key = *key;
    sealing->source = source;
    sealing->view->seal_key = &sealing->key;
    sealing->view->generation += differs;
    return differs;
}

static bool use_secret(struct sealing_key *sealing, const char *secret, const char *source,
                       struct error *error)
{
    struct seal_key key;
    if (secret == NULL || !seal_derive_key(&key, secret, error)) {
        return false;
    }
    set_key(sealing, &key, source);
    return true;
}

/* A keytab that is being replaced leaves the key as it is, until the watch reports the new one. */
static void use_keytab(void *context)
{
    struct sealing_key *sealing = context;
    FILE *file = fopen(sealing->keytab, "re");
    if (file == NULL) {
        return;
    }
    static const uint8_t purpose[] = "amrmproxy keytab seal";
    struct seal_key key;
    crypto_generichash_state hash;
    crypto_generichash_init(&hash, purpose, sizeof(purpose) - 1, sizeof(key.bytes));
    size_t total = 0;
    uint8_t block[BUFSIZ];
    for (size_t size; (size = fread(block, 1, sizeof(block), file)) > 0; total += size) {
        crypto_generichash_update(&hash, block, size);
    }
    fclose(file);
    crypto_generichash_final(&hash, key.bytes, sizeof(key.bytes));
    /* Anything shorter holds no key, and anybody could guess it. */
    if (total > sizeof(key.bytes)) {
        set_key(sealing, &key, "keytab");
    }
}

static void remember(struct sealing_key *sealing, const char *secret)
{
    alloc_set_string(&sealing->secret, secret);
    state_file_save(sealing->remembered, bytes_of_string(secret));
}

static void fall_back(struct sealing_key *sealing, const char *why)
{
    if (sealing->keytab_watch == NULL || strcmp(sealing->message.message, why) != 0) {
        log_event(sealing->log, LOG_LEVEL_WARNING, "secret_unshared",
                  "%s; an attempt on another node cannot take over this node's unmanaged AMs", why);
    }
    error_set(&sealing->message, "%s", why);
    if (sealing->keytab_watch == NULL) {
        sealing->keytab_watch =
            file_watch_start(sealing->loop, sealing->keytab, use_keytab, sealing);
        remember(sealing, "");
        use_keytab(sealing);
    }
}

static void take_secret(void *context, const struct store_result *result)
{
    struct sealing_key *sealing = context;
    struct seal_key key;
    struct error error;
    if (result->status == STORE_FAILED && sealing->view->seal_key != NULL) {
        return;
    }
    if (result->status != STORE_OK) {
        fall_back(sealing, result->message);
    } else if (!seal_derive_key(&key, result->secret, &error)) {
        error_prefix(&error, "%s", result->message);
        fall_back(sealing, error.message);
    } else {
        file_watch_stop(sealing->keytab_watch);
        sealing->keytab_watch = NULL;
        error_set(&sealing->message, "%s", result->message);
        if (set_key(sealing, &key, "store")) {
            log_event(sealing->log, LOG_LEVEL_INFO, "secret_shared", "%s", result->message);
            remember(sealing, result->secret);
        }
    }
}

static void await_store(struct sealing_key *sealing, struct arena *arena,
                        const struct settings *settings)
{
    sealing->keytab = alloc_string(settings->kerberos.keytab);
    sealing->remembered = state_file_create(sealing->loop, sealing->log, "store_cache_failed",
                                            settings->state_dir, "store.secret");
    const char *path = state_file_path(sealing->remembered);
    struct error ignored;
    const char *secret = secret_file_read_own(arena, path, &ignored);
    bool known = use_secret(sealing, secret, "store", &ignored);
    sealing->secret = known ? alloc_string(secret) : NULL;
    error_set(&sealing->message, "%s", known ? path : "the store has not answered yet");
}

struct sealing_key *sealing_key_create(uv_loop_t *loop, const struct log *log,
                                       const struct settings *settings, struct view *view,
                                       struct error *error)
{
    struct sealing_key *sealing = alloc_zeroed(1, sizeof(*sealing));
    *sealing = (struct sealing_key){.loop = loop, .log = log, .view = view, .source = "unknown"};
    struct arena arena = {0};
    const char *path = settings->zookeeper.secret_file ?: settings->sql.secret_file;
    bool secured = settings->kerberos.principal != NULL;
    bool ok = true;
    if (path != NULL && !(secured && secret_file_is_exposed(path))) {
        const char *secret = secret_file_read(&arena, path, error);
        ok = secret != NULL &&
             (use_secret(sealing, secret, "secret_file", error) || error_prefix(error, "%s", path));
        error_set(&sealing->message, "%s", path);
    } else if (!secured) {
        ok = use_secret(sealing, FIXED_SECRET, "fixed", error);
    } else {
        await_store(sealing, &arena, settings);
    }
    arena_free(&arena);
    if (!ok) {
        sealing_key_destroy(sealing);
        return NULL;
    }
    return sealing;
}

struct store_done sealing_key_taker(struct sealing_key *sealing)
{
    return (struct store_done){sealing->remembered != NULL ? take_secret : NULL, sealing};
}

void sealing_key_restore_file(struct sealing_key *sealing)
{
    if (sealing->secret != NULL && state_file_is_gone(sealing->remembered)) {
        state_file_save(sealing->remembered, bytes_of_string(sealing->secret));
    }
}

struct sealing_key_status sealing_key_status(const struct sealing_key *sealing)
{
    return (struct sealing_key_status){sealing->source, sealing->message.message};
}

void sealing_key_destroy(struct sealing_key *sealing)
{
    if (sealing == NULL) {
        return;
    }
    sealing->view->seal_key = NULL;
    file_watch_stop(sealing->keytab_watch);
    state_file_destroy(sealing->remembered);
    free(sealing->secret);
    free(sealing->keytab);
    sodium_memzero(&sealing->key, sizeof(sealing->key));
    free(sealing);
}
