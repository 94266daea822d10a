/* The federation as the node's files and the store describe it: the view that applications read,
 * the RMs' addresses, and the operations that change them. */
#ifndef PROXY_FEDERATION_FEDERATION_H
#define PROXY_FEDERATION_FEDERATION_H

#include "proxy/federation/state.h"

/* Takes the members and the timing from the settings, which outlive it or the next
 * federation_reload. Fails with NULL. */
struct federation *federation_create(const struct settings *settings, struct error *error);

/* The same, and reads the policy file and the machine list as they are. If one is bad, the message
 * names the file, the line and the cause. */
struct federation *federation_load(const struct settings *settings, struct error *error);

/* Reads the machine list, opens the store that the settings name, and follows both from then on. A
 * bad file gives way to the last good one in state_dir. Call federation_stop even if it fails. */
bool federation_start(struct federation *federation, uv_loop_t *loop, const struct log *log,
                      struct error *error);

/* Takes the members, the timing and the files of new settings, whole or not at all, once a worker
 * has read the files. Those that proxy/daemon/reload.h knows are unchanged. Start no other reload
 * before `done`. */
void federation_reload(struct federation *federation, const struct settings *settings,
                       struct store_done done);

/* Writes again what is missing of its files in state_dir. */
void federation_restore_files(struct federation *federation);

struct drain_request {
    struct drain_target target;
    const char *reason;
    int64_t duration_seconds; /* 0 for no end */
    const char *author;
    bool router; /* it also keeps the Router from starting jobs there */
    enum hadoop_form router_form;
};

/* Each checks the request, and ends as a store's operations do. The edit's policies are checked
 * already. For refresh, history and health, call the store. */
void federation_put_policies(struct federation *federation, const struct store_edit *edit,
                             struct store_done done);
void federation_drain(struct federation *federation, const struct drain_request *request,
                      struct store_done done);
void federation_undrain(struct federation *federation, struct drain_target target,
                        const char *author, struct store_done done);

/* Closes the store. Run the loop before federation_destroy. */
void federation_stop(struct federation *federation);

/* Takes NULL. */
void federation_destroy(struct federation *federation);

#endif
