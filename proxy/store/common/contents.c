#include "proxy/store/common/contents.h"

#include "proxy/config/json_loops.h"
#include "proxy/config/policy/policy_file.h"
#include "proxy/store/common/formats.h"
#include "proxy/store/common/router_records.h"

struct reader {
    struct arena arena;
    struct store_records records;
    struct subcluster_names names;
    subcluster_set members;
    json_t *tiers;
    struct error *faults;
};

static void report(struct reader *reader, const char *message)
{
    error_append(reader->faults, "%s%s", reader->faults->message[0] != '\0' ? "; " : "", message);
}

static json_t *read_members(struct reader *reader, json_t *last)
{
    json_t *members = json_object();
    for (const struct store_record *stored = reader->records.members; stored != NULL;
         stored = stored->hh.next) {
        struct error error;
        json_t *member =
            records_readable(stored, &error) ? formats_read_member(stored->data, &error) : NULL;
        if (member == NULL) {
            /* Hadoop makes a record first and fills it afterwards. */
            if (stored->fault != NULL || stored->data.size > 0) {
                report(reader, arena_format(&reader->arena, "%s: %s", stored->path, error.message));
            }
            member = json_incref(json_object_get(last, stored->name));
        }
        if (member == NULL) {
            continue;
        }
        int s = subcluster_number(&reader->names, stored->name, &error);
        if (s == NO_SUBCLUSTER) {
            report(reader, error.message);
        } else if (!subcluster_in(s, reader->members)) {
            reader->members |= subcluster_bit(s);
            json_object_set(members, stored->name, member);
        }
        json_decref(member);
    }
    return members;
}

/* Takes `queues`. What the daemon would not take numbers no sub-cluster, and leaves `out` empty. */
static bool check(struct reader *reader, json_t *queues, json_t *tiers, struct policy_file *out,
                  struct error *error)
{
    int numbered = reader->names.count;
    subcluster_set known = reader->members;
    bool usable = policy_file_of_stored(&reader->names, &known, queues, tiers, out, error);
    if (!usable) {
        subcluster_names_truncate(&reader->names, numbered);
    }
    json_decref(queues);
    return usable;
}

/* A record that cannot be read is reported with its queues. */
static json_t *read_tiers(struct reader *reader, json_t *last)
{
    struct error error;
    json_t *own = records_own_whole(reader->records, OWN_QUEUES, &error);
    if (own == NULL) {
        return json_incref(last);
    }
    struct policy_file file;
    bool usable = check(reader, json_object(), json_object_get(own, "tiers"), &file, &error);
    if (!usable) {
        report(reader, arena_format(&reader->arena, "the tiers: %s", error.message));
    }
    json_t *tiers = json_incref(usable ? file.tiers_json : last);
    policy_file_free(&file);

    json_decref(own);
    return tiers;
}

/* The policy as the daemon will take it, for json_decref. Takes NULL, and fails with NULL. */
static json_t *usable_policy(struct reader *reader, const char *queue, json_t *policy,
                             struct error *error)
{
    bool may_name_tiers =
        json_object_get(policy, "placement") || json_object_get(policy, "choices");
    struct policy_file file;
    if (policy == NULL || !check(reader, json_pack("{sO}", queue, policy),
                                 may_name_tiers ? reader->tiers : NULL, &file, error)) {
        return NULL;
    }
    json_t *usable = json_incref(json_object_iter_value(json_object_iter(file.queues_json)));
    policy_file_free(&file);
    return usable;
}

/* Our own entry holds whole while the record is as we wrote it. After that, the record wins for
 * what it can say. */
static json_t *stored_policy(struct reader *reader, const struct store_record *stored, json_t *own,
                             struct error *error)
{
    struct hadoop_record record;
    if (!records_readable(stored, error) ||
        !formats_read_policy(&reader->arena, stored->data, &record, error)) {
        error_prefix(error, "%s", stored->path);
        return NULL;
    }
    json_t *ours = formats_read_queue(own);
    if (ours != NULL && records_is_as_we_left_it(&reader->arena, stored, own)) {
        return json_incref(ours);
    }
    json_t *policy = hadoop_weights_to_policy(&record, stored->path, error);
    FOR_EACH_MEMBER (key, value, ours) {
        if (strcmp(key, "policy") != 0 && strcmp(key, "weights") != 0 &&
            strcmp(key, "alpha") != 0) {
            json_object_set(policy, key, value);
        }
    }
    return policy;
}

static json_t *read_queue(struct reader *reader, const struct store_record *stored, json_t *own,
                          json_t *last)
{
    struct error error;
    json_t *read = stored_policy(reader, stored, own, &error);
    json_t *policy = usable_policy(reader, stored->name, read, &error);
    json_decref(read);
    if (policy != NULL) {
        return policy;
    }
    if (stored->fault != NULL || stored->data.size > 0) {
        report(reader, error.message);
    }
    return usable_policy(reader, stored->name, last != NULL ? last : formats_read_queue(own),
                         &error);
}

static bool has_policy(struct reader *reader, json_t *own, const char *queue)
{
    return records_find(reader->records.policies, queue) != NULL &&
           !records_is_removed(&reader->arena, reader->records, own, queue);
}

static json_t *read_queues(struct reader *reader, json_t *last)
{
    struct error error;
    json_t *own = records_own(reader->records, OWN_QUEUES, &error);
    if (own == NULL) {
        report(reader, error.message);
    }
    json_t *queues = json_object();
    for (const struct store_record *stored = reader->records.policies; stored != NULL;
         stored = stored->hh.next) {
        /* To Hadoop "etl" and "root.etl" are two queues, and to us one. */
        const char *full_name = arena_format(&reader->arena, "root.%s", stored->name);
        if (!has_policy(reader, own, stored->name) || has_policy(reader, own, full_name)) {
            continue;
        }
        json_t *before = json_object_get(last, stored->name);
        json_t *entry = own != NULL ? json_incref(json_object_get(own, stored->name))
                                    : json_pack("{sO*}", "policy", before);
        /* Hadoop's tools have written a removed queue's record anew, and nothing of ours stays. */
        if (json_is_true(json_object_get(entry, "removed"))) {
            json_decref(entry);
            entry = NULL;
        }
        json_t *policy = read_queue(reader, stored, entry, before);
        if (policy != NULL) {
            json_object_set_new(queues, stored->name, policy);
        }
        json_decref(entry);
    }
    json_decref(own);
    return queues;
}

static json_t *read_drains(struct reader *reader, json_t *last)
{
    struct error error;
    json_t *drains = records_own(reader->records, OWN_DRAINS, &error);
    if (drains == NULL) {
        report(reader, error.message);
        drains = last != NULL ? json_copy(last) : json_object();
    }
    return drains;
}

json_t *contents_read(struct store_records records, json_t *last, struct error *faults)
{
    struct reader reader = {.records = records, .faults = faults};
    faults->message[0] = '\0';
    json_t *members = read_members(&reader, json_object_get(last, "members"));
    reader.tiers = read_tiers(&reader, json_object_get(last, "tiers"));
    json_t *queues = read_queues(&reader, json_object_get(last, "queues"));
    json_t *drains = read_drains(&reader, json_object_get(last, "drains"));
    struct error fault;
    json_t *router = router_records_read(records, drains, &fault);
    if (fault.message[0] != '\0') {
        report(&reader, fault.message);
    }
    subcluster_names_free(&reader.names);
    arena_free(&reader.arena);
    return json_pack("{sI so so so* so so}", "version", (json_int_t)records.version, "members",
                     members, "queues", queues, "tiers", reader.tiers, "drains", drains, "router",
                     router);
}
