/* Finds the key that seals the unmanaged AMs' tokens, and keeps it in the view. docs/kerberos.md
 * says where it comes from. */
#ifndef PROXY_DAEMON_SEALING_H
#define PROXY_DAEMON_SEALING_H

#include "proxy/config/settings.h"
#include "proxy/core/step/view.h"
#include "proxy/store/store.h"

struct sealing;

/* What operators are told. It holds until the loop runs on. */
struct sealing_status {
    const char *source; /* "secret_file", "fixed", "store", "keytab" or "unknown" */
    const char *message;
};

/* Sets the view's key, if that takes no store. Fails with NULL if the secret file is bad. */
struct sealing *sealing_create(uv_loop_t *loop, const struct log *log,
                               const struct settings *settings, struct view *view,
                               struct error *error);

/* For the `take_secret` of the store's options. */
struct store_done sealing_taker(struct sealing *sealing);

/* Writes the remembered secret again, if it is missing from state_dir. */
void sealing_restore_file(struct sealing *sealing);

struct sealing_status sealing_status(const struct sealing *sealing);

/* Close the store first. Takes NULL. */
void sealing_destroy(struct sealing *sealing);

#endif
