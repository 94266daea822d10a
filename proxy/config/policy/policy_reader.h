/* What the parts of the policy file's reader share. Each part checks its members, and gives them
 * back in their plain spelling: a new reference, or NULL and a refusal. */
#ifndef PROXY_CONFIG_POLICY_POLICY_READER_H
#define PROXY_CONFIG_POLICY_POLICY_READER_H

#include "policies/queues.h"
#include "policies/subclusters.h"
#include "proxy/config/document.h"

struct reader {
    struct document document;
    struct policy_scope scope;
    struct subcluster_names *numbering; /* the scope's names, if it takes in any sub-cluster */
    bool trusts_tiers;                  /* a placement may name any tier */
    struct queues *queues;

    /* What is in hand. */
    struct policy policy;
    struct placement placement;
    struct rule rule;
    struct tier tier;
    struct arena arena;
};

struct field {
    const char *name;
    json_t *(*read)(struct reader *reader, json_t *object, const char *key);
};

/* Passes `plain` on if all went well, and else lets go of it. */
json_t *reader_keep_if(bool ok, json_t *plain);

/* The member as it is, if it has passed its check. */
json_t *reader_as_written(bool ok, json_t *object, const char *key);

/* Reads every member of `object` by the field of its name, in any letter case. Takes NULL. */
json_t *reader_fields(struct reader *reader, json_t *object, const struct field *fields,
                      size_t count);

/* The member `key`, or NULL and a refusal if it is no object. */
json_t *reader_object(struct reader *reader, json_t *object, const char *key);

/* Takes a sub-cluster into the scope, if the reader has `numbering`. Fails past their limit. */
bool reader_admit(struct reader *reader, const char *id);

/* The number of the sub-cluster that the member `id` is about, or NO_SUBCLUSTER and a refusal.
 * `plain` holds the members before it. */
int reader_subcluster(struct reader *reader, json_t *object, const char *id, const char *what,
                      const json_t *plain);

/* policy_drains.c */
json_t *reader_drains(struct reader *reader, json_t *object, const char *key);

/* policy_placement.c. The tiers go into `queues`, and a placement into `policy`. */
json_t *reader_tiers(struct reader *reader, json_t *object, const char *key);
json_t *reader_placement(struct reader *reader, json_t *object, const char *key);
json_t *reader_rule(struct reader *reader, json_t *item);

#endif
