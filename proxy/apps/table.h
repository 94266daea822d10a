/* The applications on this node. It gives each one's core its events, and carries out what comes
 * back: records for the journal, calls to the RMs, answers to the AM, log lines and a timer. */
#ifndef PROXY_APPS_TABLE_H
#define PROXY_APPS_TABLE_H

#include "proxy/am/service.h"
#include "proxy/apps/counters.h"
#include "proxy/core/application.h"
#include "proxy/federation/topology_discovery.h"
#include "proxy/rm/channel.h"
#include "proxy/store/store.h"

typedef ARRAY(const struct application *) application_array;

struct table;

struct table_watcher {
    void (*on_busy)(void *context); /* an idle node has got an application */
    void *context;
};

/* The transport, with its loop, view and log, outlives the table. So do topology discovery and the
 * store, which is held while there are applications. */
struct table *table_create(const struct transport *transport, struct topology_discovery *discovery,
                           struct store *store);

/* Opens the journal in `state_dir`, and resumes the applications in it. Call it once, before the
 * first AM's call. It fails as journal_open does. */
bool table_restore(struct table *table, const char *state_dir, struct table_watcher watcher,
                   struct error *error);

/* For the AMs' servers. */
struct am_service table_service(struct table *table);

size_t table_count(const struct table *table);

/* These have followed the present view, and hold until the loop runs on. */
application_array table_applications(struct table *table, struct arena *arena);
const struct application *table_find(struct table *table, struct application_id id);

/* True if the attempt is registered here, or has lately been. */
bool table_has_heard_from(const struct table *table, struct attempt_id attempt);

const struct counters *table_counters(const struct table *table);
bool table_journal_is_healthy(const struct table *table);

/* Hangs up on waiting AMs and drops calls in flight. The RMs are told nothing and the journal
 * stays, so jobs run on. Some memory is freed as the loop runs on. */
void table_destroy(struct table *table);

#endif
