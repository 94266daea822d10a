/* Finds the key that seals the unmanaged AMs' tokens, and keeps it in the view. docs/kerberos.md
 * says where it comes from. */
#ifndef PROXY_FEDERATION_SEALING_KEY_H
#define PROXY_FEDERATION_SEALING_KEY_H

#include "proxy/config/settings/settings.h"
#include "proxy/core/step/view.h"
#include "proxy/store/store.h"

struct sealing_key;

/* What operators are told. It holds until the loop runs on. */
struct sealing_key_status {
    const char *source; /* "secret_file", "fixed", "store", "keytab" or "unknown" */
    const char *message;
};

/* Sets the view's key, if that takes no store. Fails with NULL if the secret file is bad. */
struct sealing_key *sealing_key_create(uv_loop_t *loop, const struct log *log,
                                       const struct settings *settings, struct view *view,
                                       struct error *error);

/* For the `take_secret` of the store's options. */
struct store_done sealing_key_taker(struct sealing_key *sealing);

/* Writes the remembered secret again, if it is missing from state_dir. */
void sealing_key_restore_file(struct sealing_key *sealing);

struct sealing_key_status sealing_key_status(const struct sealing_key *sealing);

/* Close the store first. Takes NULL. */
void sealing_key_destroy(struct sealing_key *sealing);

#endif
