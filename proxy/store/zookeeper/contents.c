#include "proxy/store/zookeeper/contents.h"

#include "proxy/config/policy/policy_file.h"
#include "proxy/store/zookeeper/formats.h"

struct reader {
    struct arena arena;
    const struct mirror *mirror;
    struct subcluster_names names;
    subcluster_set members;
    json_t *tiers;
    struct error *faults;
};

static void report(struct reader *reader, const char *message)
{
    error_append(reader->faults, "%s%s", reader->faults->message[0] != '\0' ? "; " : "", message);
}

static bool readable(const struct mirror_node *node, struct error *error)
{
    return node->code == ZOK || error_set(error, "%s", zerror(node->code));
}

/* All of one of our nodes, for json_decref. Fails with NULL. */
static json_t *read_own(const struct mirror *mirror, const char *name, struct error *error)
{
    const struct mirror_node *node = mirror_find(mirror, MIRROR_OWN, name);
    if (node == NULL) {
        return json_pack("{s{}}", name);
    }
    json_t *whole = readable(node, error) ? formats_read_own(node->data, name, error) : NULL;
    if (whole == NULL) {
        error_prefix(error, "%s", node->path);
    }
    return whole;
}

json_t *contents_own(const struct mirror *mirror, const char *name, struct error *error)
{
    json_t *whole = read_own(mirror, name, error);
    json_t *part = json_incref(json_object_get(whole, name));
    json_decref(whole);
    return part;
}

int64_t contents_version(const struct mirror *mirror)
{
    const struct mirror_folder *policies = &mirror->folders[MIRROR_POLICIES];
    const struct mirror_node *own = mirror_find(mirror, MIRROR_OWN, OWN_QUEUES);
    int64_t version = policies->stat.pzxid;
    for (const struct mirror_node *node = policies->nodes; node != NULL; node = node->hh.next) {
        version = node->stat.mzxid > version ? node->stat.mzxid : version;
    }
    return own != NULL && own->stat.mzxid > version ? own->stat.mzxid : version;
}

static json_t *read_members(struct reader *reader, json_t *last)
{
    json_t *members = json_object();
    for (const struct mirror_node *node = reader->mirror->folders[MIRROR_MEMBERS].nodes;
         node != NULL; node = node->hh.next) {
        struct error error;
        json_t *member = readable(node, &error) ? formats_read_member(node->data, &error) : NULL;
        if (member == NULL) {
            /* Hadoop makes a node first and fills it afterwards. */
            if (node->code != ZOK || node->data.size > 0) {
                report(reader, arena_format(&reader->arena, "%s: %s", node->path, error.message));
            }
            member = json_incref(json_object_get(last, node->name));
        }
        if (member == NULL) {
            continue;
        }
        int s = subcluster_number(&reader->names, node->name, &error);
        if (s == NO_SUBCLUSTER) {
            report(reader, error.message);
        } else if (!subcluster_in(s, reader->members)) {
            reader->members |= subcluster_bit(s);
            json_object_set(members, node->name, member);
        }
        json_decref(member);
    }
    return members;
}

/* A node that cannot be read is reported with its queues. */
static json_t *read_tiers(struct reader *reader, json_t *last)
{
    struct error error;
    json_t *own = read_own(reader->mirror, OWN_QUEUES, &error);
    if (own == NULL) {
        return json_incref(last);
    }
    json_t *no_queues = json_object();
    int numbered = reader->names.count;
    subcluster_set known = reader->members;
    struct policy_file file = {0};
    bool usable = policy_file_of_stored(&reader->names, &known, no_queues,
                                        json_object_get(own, "tiers"), &file, &error);
    if (!usable) {
        subcluster_names_truncate(&reader->names, numbered);
        report(reader, arena_format(&reader->arena, "the tiers: %s", error.message));
    }
    json_t *tiers = json_incref(usable ? file.tiers_json : last);
    policy_file_free(&file);
    json_decref(no_queues);
    json_decref(own);
    return tiers;
}

/* The policy as the daemon will take it, for json_decref. Takes NULL, and fails with NULL. */
static json_t *usable_policy(struct reader *reader, const char *queue, json_t *policy,
                             struct error *error)
{
    if (policy == NULL) {
        return NULL;
    }
    json_t *queues = json_pack("{sO}", queue, policy);
    int numbered = reader->names.count;
    subcluster_set known = reader->members;
    struct policy_file file;
    json_t *usable = NULL;
    bool may_name_tiers =
        json_object_get(policy, "placement") || json_object_get(policy, "choices");
    if (policy_file_of_stored(&reader->names, &known, queues, may_name_tiers ? reader->tiers : NULL,
                              &file, error)) {
        usable = json_incref(json_object_iter_value(json_object_iter(file.queues_json)));
        policy_file_free(&file);
    } else {
        subcluster_names_truncate(&reader->names, numbered);
    }
    json_decref(queues);
    return usable;
}

static bool is_as_we_left_it(struct arena *arena, const struct mirror_node *node, json_t *entry)
{
    const char *left = json_string_value(json_object_get(entry, "record"));
    return left != NULL && strcmp(left, formats_fingerprint(arena, node->data)) == 0;
}

bool contents_is_removed(struct arena *arena, const struct mirror *mirror, json_t *own,
                         const char *queue)
{
    const struct mirror_node *node = mirror_find(mirror, MIRROR_POLICIES, queue);
    json_t *entry = json_object_get(own, queue);
    return node != NULL && json_is_true(json_object_get(entry, "removed")) &&
           is_as_we_left_it(arena, node, entry);
}

/* Our own entry holds whole while the record is as we wrote it. After that, the record wins for
 * what it can say. */
static json_t *stored_policy(struct reader *reader, const struct mirror_node *node, json_t *own,
                             struct error *error)
{
    struct hadoop_record record;
    if (!readable(node, error) ||
        !formats_read_policy(&reader->arena, node->data, &record, error)) {
        error_prefix(error, "%s", node->path);
        return NULL;
    }
    json_t *ours = json_object_get(own, "policy");
    if (ours != NULL && is_as_we_left_it(&reader->arena, node, own)) {
        return json_incref(ours);
    }
    json_t *policy = hadoop_weights_to_policy(&record, node->path, error);
    const char *key;
    json_t *value;
    json_object_foreach (ours, key, value) {
        if (strcmp(key, "policy") != 0 && strcmp(key, "weights") != 0 &&
            strcmp(key, "alpha") != 0) {
            json_object_set(policy, key, value);
        }
    }
    return policy;
}

static json_t *read_queue(struct reader *reader, const struct mirror_node *node, json_t *own,
                          json_t *last)
{
    struct error error;
    json_t *stored = stored_policy(reader, node, own, &error);
    json_t *policy = usable_policy(reader, node->name, stored, &error);
    json_decref(stored);
    if (policy != NULL) {
        return policy;
    }
    if (node->code != ZOK || node->data.size > 0) {
        report(reader, error.message);
    }
    return usable_policy(reader, node->name, last != NULL ? last : json_object_get(own, "policy"),
                         &error);
}

static bool has_policy(struct reader *reader, json_t *own, const char *queue)
{
    return mirror_find(reader->mirror, MIRROR_POLICIES, queue) != NULL &&
           !contents_is_removed(&reader->arena, reader->mirror, own, queue);
}

static json_t *read_queues(struct reader *reader, json_t *last)
{
    struct error error;
    json_t *own = contents_own(reader->mirror, OWN_QUEUES, &error);
    if (own == NULL) {
        report(reader, error.message);
    }
    json_t *queues = json_object();
    for (const struct mirror_node *node = reader->mirror->folders[MIRROR_POLICIES].nodes;
         node != NULL; node = node->hh.next) {
        /* To Hadoop "etl" and "root.etl" are two queues, and to us one. */
        const char *full_name = arena_format(&reader->arena, "root.%s", node->name);
        if (!has_policy(reader, own, node->name) || has_policy(reader, own, full_name)) {
            continue;
        }
        json_t *before = json_object_get(last, node->name);
        json_t *entry = own != NULL ? json_incref(json_object_get(own, node->name))
                                    : json_pack("{sO*}", "policy", before);
        json_t *policy = read_queue(reader, node, entry, before);
        if (policy != NULL) {
            json_object_set_new(queues, node->name, policy);
        }
        json_decref(entry);
    }
    json_decref(own);
    return queues;
}

static json_t *read_drains(struct reader *reader, json_t *last)
{
    struct error error;
    json_t *drains = contents_own(reader->mirror, OWN_DRAINS, &error);
    if (drains == NULL) {
        report(reader, error.message);
        drains = last != NULL ? json_copy(last) : json_object();
    }
    return drains;
}

json_t *contents_read(const struct mirror *mirror, json_t *last, struct error *faults)
{
    struct reader reader = {.mirror = mirror, .faults = faults};
    faults->message[0] = '\0';
    json_t *members = read_members(&reader, json_object_get(last, "members"));
    reader.tiers = read_tiers(&reader, json_object_get(last, "tiers"));
    json_t *queues = read_queues(&reader, json_object_get(last, "queues"));
    json_t *drains = read_drains(&reader, json_object_get(last, "drains"));
    subcluster_names_free(&reader.names);
    arena_free(&reader.arena);
    return json_pack("{sI so so so* so}", "version", (json_int_t)contents_version(mirror),
                     "members", members, "queues", queues, "tiers", reader.tiers, "drains", drains);
}
