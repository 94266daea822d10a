/* The nodes of the federation's store. Each line is a letter, a node's name, a blank and its data.
 *
 *     m p a    Hadoop's record of a member, a policy or an application, spelled as in wire.h
 *     o        one of our own nodes, as it is
 *     t        a sealed token, spelled as in wire.h
 *     r        the nodes so far are read and dropped; those that follow are a later state
 */
#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "common/yarn/seal.h"
#include "proxy/store/common/formats.h"
#include "proxy/store/common/transaction.h"
#include "proxy/store/zookeeper/mirror.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/wire.h"

static void add_node(struct mirror *mirror, enum mirror_part part, const char *name,
                     struct bytes data)
{
    if (mirror_find(mirror, part, name) == NULL) {
        struct store_record *node = alloc_zeroed(1, sizeof(*node));
        node->name = node->path = alloc_string(name);
        node->data = bytes_clone(data);
        HASH_ADD_KEYPTR(hh, mirror->folders[part].nodes, node->name, strlen(name), node);
    }
}

/* An edit writes over a record, and keeps parts of it. */
static void rewrite_policy(struct arena *arena, struct bytes data)
{
    struct error error = {0};
    struct hadoop_record old;
    if (!formats_read_policy(arena, data, &old, &error)) {
        return;
    }
    struct subcluster_names members = {0};
    subcluster_number(&members, "sc0", &error);
    json_t *policy = json_pack("{ss}", "policy", "locality-multicast");
    struct hadoop_record written = hadoop_weights_with_policy(arena, &old, policy, &members);
    hadoop_weights_route_alike(arena, &old, &written);
    json_decref(policy);
    subcluster_names_free(&members);
}

/* A drain of the Router reads every record, and what we have noted about it. */
static void drain_router(struct store_records records, json_t *contents)
{
    struct arena arena = {0};
    struct transaction transaction = {.arena = &arena, .records = records, .contents = contents};
    json_t *drain = json_pack("{sb}", "router", true);
    transaction_set_drain(&transaction,
                          &(struct store_drain){"sc0", drain, NULL, HADOOP_FORM_OBJECT});
    json_decref(drain);
    arena_free(&arena);
}

/* Takes the reference to `last`. */
static json_t *read_nodes(struct mirror *mirror, json_t *last)
{
    struct error faults;
    json_t *contents = contents_read(mirror_records(mirror), last, &faults);
    FUZZ_ASSERT(contents != NULL);
    drain_router(mirror_records(mirror), contents);
    json_decref(last);
    mirror_clear(mirror);
    return contents;
}

void fuzz_zookeeper(struct arena *arena, struct bytes input)
{
    struct mirror mirror = {0};
    json_t *contents = NULL;
    while (input.size > 0) {
        struct bytes text = fuzz_take(&input, "\n");
        const char *head = fuzz_text(arena, fuzz_take(&text, " "));
        struct bytes data = wire_assemble(arena, text);
        if (head[0] == 'm') {
            add_node(&mirror, MIRROR_MEMBERS, head + 1, data);
        } else if (head[0] == 'p') {
            add_node(&mirror, MIRROR_POLICIES, head + 1, data);
            rewrite_policy(arena, data);
        } else if (head[0] == 'o') {
            add_node(&mirror, MIRROR_OWN, head + 1, text);
        } else if (head[0] == 'a') {
            codec_decode_submission_context(arena, formats_read_submission(arena, data),
                                            &(struct submission){0});
        } else if (head[0] == 't') {
            FUZZ_ASSERT(!seal_open(arena, &(struct seal_key){0}, (struct application_id){0},
                                   head + 1, data, &(struct bytes){0}));
        } else if (head[0] == 'r') {
            contents = read_nodes(&mirror, contents);
        }
    }
    json_decref(read_nodes(&mirror, contents));
}
