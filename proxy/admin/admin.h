/* The admin API, the metrics and the page: a site for the HTTP server. docs/api.md describes it. */
#ifndef PROXY_ADMIN_ADMIN_H
#define PROXY_ADMIN_ADMIN_H

#include "proxy/admin/node.h"
#include "proxy/http/http.h"

enum { ADMIN_MAX_WAITING = 256 }; /* requests */

struct admin;

/* Reads the two token files, and makes those that are missing. What `node` points to must live
 * until admin_stop. Fails with NULL. */
struct admin *admin_create(const struct node *node, const struct settings *settings,
                           struct error *error);

/* It takes every path, so it goes last among the server's sites. */
struct http_site admin_site(struct admin *admin);

/* Call it when an application starts. */
void admin_wake(struct admin *admin);

/* Call it after http_stop. A request that waits for the store still ends when the store says so.
 * Takes NULL. */
void admin_stop(struct admin *admin);

/* Call it once the store has closed and the loop has run out. Takes NULL. */
void admin_destroy(struct admin *admin);

/* Writes the token files again, where they are missing. */
void admin_restore_files(struct admin *admin);

#endif
