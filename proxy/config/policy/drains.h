/* The drains as both stores hold them: {KEY: {"reason", "since", "until"}}, each
 * perhaps with an "author" and with "router": true. A key is the id of a
 * sub-cluster, or "host:" and a host's name or pattern in lower case. */
#ifndef PROXY_CONFIG_POLICY_DRAINS_H
#define PROXY_CONFIG_POLICY_DRAINS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/base/error.h"

#define DRAINS_HOST_PREFIX "host:"

enum { DRAINS_LONGEST_PATTERN = 255, DRAINS_MAX_HOSTS = 1000 };

struct drain_key {
    char text[sizeof(DRAINS_HOST_PREFIX) + DRAINS_LONGEST_PATTERN];
};

/* Fails if `pattern` could match no host's name. */
bool drains_key_of_hosts(const char *pattern, struct drain_key *key, struct error *error);

/* The part of `key` that names hosts, or NULL if it is a sub-cluster's. */
const char *drains_hosts_of_key(const char *key);

/* In seconds since 1970. INT64_MAX for a drain without an end, and for NULL. */
int64_t drains_end(const json_t *drain);

/* Whether it also keeps the Router from starting jobs there. Takes NULL. */
bool drains_cover_router(const json_t *drain);

/* Fails if `drain`, which may be NULL, would take the place of one in force that has another reason
 * or a later end. */
bool drains_admit(const json_t *drains, const char *key, const json_t *drain, struct error *error);

/* Sets one drain, or lifts it for NULL. One that covers the Router goes on doing so until it is
 * lifted. Hosts come and go, so their expired drains are dropped. Returns false if there was
 * nothing to lift. */
bool drains_set(json_t *drains, const char *key, json_t *drain);

#endif
