#include "proxy/store/common/transaction.h"

#include <inttypes.h>

#include "proxy/config/json_loops.h"
#include "proxy/config/policy/drains.h"
#include "proxy/config/policy/queue_name.h"
#include "proxy/store/common/formats.h"
#include "proxy/store/common/router_records.h"

/* Hadoop adds the weights up as floats. */
#define LEAST_WEIGHT 1e-9
#define GREATEST_WEIGHT 1e9

/* A pass over Hadoop's records, which brings each in line with the policies and the drains. */
struct pass {
    struct transaction *transaction;
    struct arena *arena;
    const struct store_edit *edit;
    json_t *drained;          /* as from router_records_drained */
    bool must_drain_all;      /* if not, only a queue whose routing the edit sets must be drained */
    enum store_status status; /* of a failure */

    json_t *members;
    struct subcluster_names names; /* of those */
    enum hadoop_form form;
    struct hadoop_record fallback; /* the undrained one that a queue without a record follows */

    /* The objects of our own records, as they were and as they will be. */
    json_t *old_queues, *new_queues;
    json_t *old_router, *new_router;

    json_t *routings; /* as in a snapshot */
    bool rerouted;    /* the edit has changed one of them */
};

/* One queue's part in it. */
struct queue {
    const char *name;
    const struct store_record *stored; /* or NULL */
    json_t *policy;                    /* after the edit, or NULL */
    json_t *routing;                   /* that the edit gives it, or NULL */
    bool has_new_policy;
    bool loses_policy;
    bool rerouted;
    struct router_record undrained;
};

static void add_write(struct transaction *transaction, struct record_write write)
{
    *ARRAY_PUSH(transaction->arena, transaction->writes) = write;
}

/* Takes `whole`. */
static void write_own(struct transaction *transaction, const char *name, json_t *whole)
{
    add_write(transaction, (struct record_write){RECORD_PUT, true, name,
                                                 records_find(transaction->records.own, name),
                                                 formats_write_own(transaction->arena, whole)});
}

static bool is_default(const char *queue)
{
    return strcmp(queue, "*") == 0;
}

/* ---- The Router's weights ---- */

/* The form of the weights that the Router reads, if all records that have any agree. */
static enum hadoop_form form_in_use(struct arena *arena, struct store_records records)
{
    struct hadoop_record record = router_records_default(records);
    enum hadoop_form found = hadoop_weights_form(arena, &record);
    for (const struct store_record *stored = records.policies; stored != NULL;
         stored = stored->hh.next) {
        enum hadoop_form form =
            formats_read_policy(arena, stored->data, &record, &(struct error){0})
                ? hadoop_weights_form(arena, &record)
                : HADOOP_FORM_UNKNOWN;
        if (form != HADOOP_FORM_UNKNOWN && found != HADOOP_FORM_UNKNOWN && form != found) {
            return HADOOP_FORM_UNKNOWN;
        }
        found = form ?: found;
    }
    return found;
}

static bool set_routing(struct pass *pass, const struct queue *queue, struct hadoop_record *record,
                        json_t *routing, struct error *error)
{
    struct hadoop_record stored;
    enum hadoop_form form = HADOOP_FORM_UNKNOWN;
    if (queue->stored != NULL &&
        formats_read_policy(pass->arena, queue->stored->data, &stored, error)) {
        form = hadoop_weights_form(pass->arena, &stored);
    }
    return hadoop_weights_set_routing(pass->arena, record, routing, &pass->names,
                                      form ?: pass->form, error);
}

static bool weighs_a_member(const struct pass *pass, json_t *weights, bool must_run)
{
    FOR_EACH_MEMBER (id, weight, weights) {
        const char *state =
            json_string_value(json_object_get(json_object_get(pass->members, id), "state"));
        if (json_number_value(weight) > 0 && state != NULL &&
            (!must_run || formats_state_is_active(state))) {
            return true;
        }
    }
    return false;
}

/* Fills `plain` with an operator's weights, as a record would give them back. */
static bool read_weights(const struct pass *pass, json_t *given, json_t *present, json_t *plain,
                         struct error *error)
{
    FOR_EACH_MEMBER (id, value, given) {
        int s = subcluster_find(&pass->names, id);
        double weight = json_is_number(value) ? json_number_value(value) : -1;
        bool is_kept = json_object_get(present, id) != NULL &&
                       json_number_value(json_object_get(present, id)) == weight;
        const char *name =
            s == NO_SUBCLUSTER || json_object_get(present, id) ? id : pass->names.names[s];
        if (s == NO_SUBCLUSTER && json_object_get(present, id) == NULL) {
            return error_set(error, "\"%.100s\" is no sub-cluster of the federation", id);
        }
        if (json_object_get(plain, name) != NULL) {
            return error_set(error, "duplicate weight for \"%.100s\"", id);
        }
        if (!is_kept && weight != 0 && (weight < LEAST_WEIGHT || weight > GREATEST_WEIGHT)) {
            return error_set(error, "the weight of \"%.100s\" must be 0, or from %g to %g", id,
                             LEAST_WEIGHT, GREATEST_WEIGHT);
        }
        json_object_set_new(plain, name, json_real(weight));
    }
    return true;
}

static bool reroute(struct pass *pass, struct queue *queue, struct error *error)
{
    struct hadoop_record *record = &queue->undrained.parsed;
    if (json_is_null(queue->routing)) {
        queue->rerouted = !hadoop_weights_route_alike(pass->arena, record, &pass->fallback);
        *record = queue->rerouted ? pass->fallback : *record;
        return true;
    }
    json_t *present = hadoop_weights_routing(pass->arena, record);
    json_t *given = json_object_get(queue->routing, "weights");
    json_t *weights = json_is_object(given) ? json_object() : json_null();
    json_t *wanted =
        json_pack("{sO so}", "policy",
                  json_object_get(queue->routing, "policy") ?: json_object_get(present, "policy"),
                  "weights", weights);
    bool ok = read_weights(pass, given, json_object_get(present, "weights"), weights, error);
    queue->rerouted = ok && !json_equal(wanted, present);
    if (queue->rerouted) {
        ok = (json_is_null(weights) || weighs_a_member(pass, weights, false) ||
              error_set(error, "no sub-cluster has a weight above 0")) &&
             set_routing(pass, queue, record, wanted, error);
    }
    json_decref(wanted);
    json_decref(present);
    return ok;
}

/* Leaves `record` as it is if it fails, or if it starts no job in a drained sub-cluster. */
static bool drain_record(struct pass *pass, const struct queue *queue, bool must,
                         struct router_record *record, struct error *error)
{
    json_t *routing = hadoop_weights_routing(pass->arena, &record->parsed);
    json_t *weights = router_records_weights_without(routing, pass->members, pass->drained);
    bool ok = router_records_reaches(routing, pass->drained) == NULL;
    if (ok) {
        /* Nothing is to be done. */
    } else if (!json_is_object(json_object_get(routing, "weights")) &&
               !hadoop_weights_routes_by(routing, ROUTING_UNIFORM_RANDOM)) {
        error_set(error,
                  "its class %.200s has no weights that a drain could change; give it some with "
                  "policy set --router-weights, or with yarn routeradmin",
                  record->parsed.manager);
    } else if (!weighs_a_member(pass, weights, must)) {
        error_set(error, "with the drains, no running sub-cluster would be left for its new jobs; "
                         "give another a weight with policy set --router-weights");
    } else {
        json_object_set(routing, "weights", weights);
        ok = set_routing(pass, queue, &record->parsed, routing, error);
        if (ok) {
            record->data = formats_write_policy(pass->arena, queue->name, &record->parsed);
        }
    }
    json_decref(weights);
    json_decref(routing);
    return ok;
}

/* ---- One queue ---- */

/* For json_decref. */
static json_t *followed_policy(const struct pass *pass, const char *queue)
{
    const struct hadoop_record *configured = &pass->transaction->records.configured;
    json_t *queues = pass->edit->queues;
    json_t *policy =
        json_incref(json_object_get(queues, queue_name_followed(pass->arena, queues, queue)));
    if (policy == NULL && configured->manager != NULL) {
        policy = hadoop_weights_to_policy(configured, "", &(struct error){0});
    }
    return policy ?: json_object();
}

/* Our entry binds the policy to the record's new bytes, so that no daemon takes them for an edit by
 * Hadoop's tools. One that does not know "removed" finds the policy that the queue follows. */
static void note_policy(struct pass *pass, const struct queue *queue, struct bytes data)
{
    const char *fingerprint = formats_fingerprint(pass->arena, data);
    bool stays = queue->stored != NULL && bytes_equal(data, queue->stored->data);
    json_t *entry = NULL;
    if (queue->policy != NULL) {
        entry = stays && !queue->has_new_policy
                    ? json_incref(json_object_get(pass->old_queues, queue->name))
                    : formats_write_queue(queue->policy, fingerprint);
    } else if (queue->stored == NULL || queue->loses_policy ||
               records_is_removed(pass->arena, pass->transaction->records, pass->old_queues,
                                  queue->name)) {
        json_t *followed = followed_policy(pass, queue->name);
        entry = formats_write_queue(followed, fingerprint);
        json_object_set_new(entry, "removed", json_true());
        json_decref(followed);
    }
    json_object_set_new(pass->new_queues, queue->name, entry);
}

/* A running Router goes on with the last record of "*" that it has used, even if that is deleted.
 * So the record stays for good once it may have routed otherwise. */
static bool is_needless(const struct pass *pass, const struct queue *queue)
{
    struct store_records records = pass->transaction->records;
    if (queue->policy != NULL || !(queue->loses_policy || json_is_null(queue->routing))) {
        return false;
    }
    if (is_default(queue->name) && (queue->rerouted || records_find(records.own, OWN_ROUTER))) {
        return false;
    }
    return hadoop_weights_route_alike(pass->arena, &queue->undrained.parsed, &pass->fallback);
}

static bool write_record(struct pass *pass, const struct queue *queue, bool is_wanted,
                         struct error *error)
{
    struct router_record record = queue->undrained;
    bool must = pass->must_drain_all || queue->rerouted;
    if (json_array_size(pass->drained) > 0 && !drain_record(pass, queue, must, &record, error) &&
        must) {
        return false;
    }
    if (!bytes_equal(record.data, queue->undrained.data)) {
        json_object_set_new(json_object_get(pass->new_router, "records"), queue->name,
                            router_records_entry(pass->arena, &queue->undrained, &record));
    } else if (!is_wanted) {
        return true;
    }
    bool stays = queue->stored != NULL && bytes_equal(record.data, queue->stored->data);
    add_write(pass->transaction, (struct record_write){stays ? RECORD_CHECK : RECORD_PUT, false,
                                                       arena_string(pass->arena, queue->name),
                                                       queue->stored, record.data});
    note_policy(pass, queue, record.data);
    json_object_set_new(pass->routings, queue->name,
                        hadoop_weights_routing(pass->arena, &queue->undrained.parsed));
    return true;
}

static bool cannot_read(struct pass *pass, const struct store_record *stored, struct error *error)
{
    pass->status = STORE_FAILED;
    return error_set(error, "cannot read %s, which the Router follows: %s", stored->path,
                     stored->fault ?: "it is not a policy's record");
}

/* A record that cannot be used stays as it is, with all that we have noted about it. */
static void pass_over(struct pass *pass, const char *queue)
{
    json_object_set(pass->new_queues, queue, json_object_get(pass->old_queues, queue));
    json_object_set(json_object_get(pass->new_router, "records"), queue,
                    json_object_get(json_object_get(pass->old_router, "records"), queue));
}

static bool edit_queue(struct pass *pass, struct queue *queue, struct error *error)
{
    const struct store_record *stored = queue->stored;
    const struct store_record *star = records_find(pass->transaction->records.policies, "*");
    struct router_record *undrained = &queue->undrained;
    bool is_edited = queue->has_new_policy || queue->loses_policy;
    bool has_record = router_records_undrained(pass->arena, stored, pass->old_router, undrained);
    bool needs_fallback = !has_record || queue->loses_policy || json_is_null(queue->routing);
    if (stored != NULL && !has_record && !is_edited && !pass->must_drain_all &&
        queue->routing == NULL) {
        pass_over(pass, queue->name);
        return true;
    }
    if (stored != NULL && !has_record && (stored->fault != NULL || pass->must_drain_all)) {
        return cannot_read(pass, stored, error);
    }
    if (needs_fallback && star != NULL && star->fault != NULL) {
        return cannot_read(pass, star, error);
    }
    undrained->parsed = has_record ? undrained->parsed : pass->fallback;
    if (queue->routing != NULL && !reroute(pass, queue, error)) {
        return false;
    }
    pass->rerouted |= queue->rerouted;
    if (is_needless(pass, queue)) {
        if (stored != NULL) {
            add_write(
                pass->transaction,
                (struct record_write){.verb = RECORD_DELETE, .name = stored->name, .old = stored});
        }
        return true;
    }
    if (is_default(queue->name)) {
        pass->fallback = undrained->parsed;
    }
    if (queue->policy != NULL && (queue->has_new_policy || queue->rerouted)) {
        undrained->parsed = hadoop_weights_with_policy(pass->arena, &undrained->parsed,
                                                       queue->policy, &pass->names);
    }
    if (!has_record || queue->has_new_policy || queue->rerouted) {
        undrained->data = formats_write_policy(pass->arena, queue->name, &undrained->parsed);
    }
    bool is_wanted = stored != NULL || is_edited || queue->rerouted || !is_default(queue->name);
    return write_record(pass, queue, is_wanted, error);
}

/* ---- All queues ---- */

static bool edit_queues(struct pass *pass)
{
    struct transaction *transaction = pass->transaction;
    json_t *before = json_object_get(transaction->contents, "queues");

    /* The others fall back on "*", so it comes first. */
    json_t *names = json_pack("{sn}", "*");
    for (const struct store_record *stored = transaction->records.policies; stored != NULL;
         stored = stored->hh.next) {
        json_object_set(names, stored->name, json_null());
    }
    json_object_update(names, pass->edit->queues);
    json_object_update(names, pass->edit->router);

    bool ok = true;
    FOR_EACH_MEMBER (name, ignored, names) {
        json_t *old = json_object_get(before, name);
        json_t *policy = json_object_get(pass->edit->queues, name);
        json_t *routing = json_object_get(pass->edit->router, name);
        json_t *present = json_object_get(json_object_get(transaction->contents, "router"), name);
        struct queue queue = {
            .name = name,
            .stored = records_find(transaction->records.policies, name),
            .policy = policy,
            .routing = json_equal(routing, present) ? NULL : routing,
            .has_new_policy = policy != NULL && !json_equal(old, policy),
            .loses_policy = policy == NULL && old != NULL,
        };
        ok = edit_queue(pass, &queue, &transaction->error) ||
             error_prefix(&transaction->error, "the Router's policy for queue \"%.200s\"", name);
        if (!ok) {
            break;
        }
    }
    json_decref(names);
    return ok;
}

static void write_version(struct pass *pass)
{
    struct transaction *transaction = pass->transaction;
    const struct store_edit *edit = pass->edit;
    json_t *tiers = edit->tiers ?: json_object_get(transaction->contents, "tiers");
    tiers = json_array_size(tiers) > 0 ? tiers : NULL;
    write_own(transaction, OWN_QUEUES,
              json_pack("{sO sO*}", OWN_QUEUES, pass->new_queues, "tiers", tiers));
    if (pass->rerouted || json_array_size(pass->drained) > 0 ||
        records_find(transaction->records.own, OWN_ROUTER) != NULL) {
        write_own(transaction, OWN_ROUTER, json_pack("{sO}", OWN_ROUTER, pass->new_router));
    }
    transaction->version = formats_write_version(
        pass->arena, json_pack("{ss ss ss* sO sO* sO}", "source", "api", "comment",
                               edit->comment ?: "", "author", edit->author, "queues", edit->queues,
                               "tiers", tiers, "router", pass->routings));
}

static enum store_status make_version(struct transaction *transaction,
                                      const struct store_edit *edit, json_t *drains,
                                      bool must_drain_all)
{
    struct store_records records = transaction->records;
    struct pass pass = {
        .transaction = transaction,
        .arena = transaction->arena,
        .edit = edit,
        .drained = router_records_drained(drains),
        .must_drain_all = must_drain_all,
        .status = STORE_INVALID,
        .members = json_object_get(transaction->contents, "members"),
        .form = edit->router_form ?: form_in_use(transaction->arena, records),
        .fallback = router_records_default(records),
        .old_queues = records_own(records, OWN_QUEUES, &transaction->error),
        .new_queues = json_object(),
        .old_router = records_own(records, OWN_ROUTER, &transaction->error),
    };
    pass.new_router = json_pack("{sO s{}}", "drained", pass.drained, "records");
    pass.routings = json_pack("{so}", "*", hadoop_weights_routing(pass.arena, &pass.fallback));
    FOR_EACH_MEMBER (id, member, pass.members) {
        subcluster_number(&pass.names, id, &(struct error){0});
    }
    if (pass.old_queues == NULL || pass.old_router == NULL) {
        pass.status = STORE_FAILED;
    } else if (edit_queues(&pass)) {
        write_version(&pass);
        pass.status = STORE_OK;
    }
    subcluster_names_free(&pass.names);
    json_decref(pass.drained);
    json_decref(pass.old_queues);
    json_decref(pass.new_queues);
    json_decref(pass.old_router);
    json_decref(pass.new_router);
    json_decref(pass.routings);
    return pass.status;
}

enum store_status transaction_put_policies(struct transaction *transaction,
                                           const struct store_edit *edit)
{
    int64_t version = transaction->records.version;
    if (edit->version != version) {
        error_set(&transaction->error, "the policies are at version %" PRId64 ", not %" PRId64,
                  version, edit->version);
        return STORE_CONFLICT;
    }
    return make_version(transaction, edit, json_object_get(transaction->contents, "drains"), false);
}

/* It asks our record too, and not only the drain, in case the drain was lifted without it. */
static bool concerns_router(const struct transaction *transaction, const char *key, json_t *drains)
{
    json_t *own = records_own(transaction->records, OWN_ROUTER, &(struct error){0});
    bool concerns = router_records_is_among(key, json_object_get(own, "drained")) ||
                    drains_cover_router(json_object_get(drains, key));
    json_decref(own);
    return concerns;
}

enum store_status transaction_set_drain(struct transaction *transaction,
                                        const struct store_drain *change)
{
    json_t *drains = records_own(transaction->records, OWN_DRAINS, &transaction->error);
    if (drains == NULL) {
        return STORE_FAILED;
    }
    enum store_status status = STORE_CONFLICT;
    if (drains_admit(drains, change->key, change->drain, &transaction->error)) {
        bool reroutes =
            drains_cover_router(change->drain) || concerns_router(transaction, change->key, drains);
        drains_set(drains, change->key, change->drain);
        write_own(transaction, OWN_DRAINS, json_pack("{sO}", OWN_DRAINS, drains));
        bool covers = drains_cover_router(json_object_get(drains, change->key));
        struct store_edit edit = {
            .queues = json_object_get(transaction->contents, "queues"),
            .comment = arena_format(transaction->arena, covers ? "drain %s --router" : "undrain %s",
                                    change->key),
            .author = change->author,
            .router_form = change->router_form,
        };
        status = reroutes ? make_version(transaction, &edit, drains, covers) : STORE_OK;
    }
    json_decref(drains);
    return status;
}
