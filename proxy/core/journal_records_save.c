#include "proxy/core/journal_records.h"

#include <endian.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "proxy/core/records.pb-c.h"
#include "proxy/core/state/footprint.h"

struct saver {
    const struct application *application;
    struct arena *arena;
    struct ask_run *rows;
};

static ProtobufCBinaryData binary(struct bytes bytes)
{
    return (ProtobufCBinaryData){bytes.size, (uint8_t *)bytes.data};
}

static struct bytes pack(const struct saver *saver, const ProtobufCMessage *message)
{
    uint8_t *data = arena_alloc(saver->arena, protobuf_c_message_get_packed_size(message), 1);
    return (struct bytes){data, protobuf_c_message_pack(message, data)};
}

static char *name_of(const struct saver *saver, int subcluster)
{
    return saver->application->view->subclusters->names[subcluster];
}

static Kept__Token *save_token(const struct saver *saver, const struct token *token)
{
    Kept__Token *out = arena_alloc(saver->arena, 1, sizeof(*out));
    kept__token__init(out);
    out->identifier = binary(token->identifier);
    out->password = binary(token->password);
    return out;
}

static struct bytes save_attempt(const struct saver *saver, const void *object)
{
    const struct attempt *attempt = object;
    Kept__Token *tokens[] = {save_token(saver, &attempt->tokens.home),
                             save_token(saver, &attempt->tokens.launch)};
    Kept__Attempt out = KEPT__ATTEMPT__INIT;
    out.number = attempt->number;
    out.phase = (int32_t)attempt->phase;
    out.home = name_of(saver, saver->application->view->home);
    out.n_tokens = COUNT_OF(tokens);
    out.tokens = tokens;
    out.register_request = binary(attempt->register_request);
    out.register_response = binary(attempt->register_response);
    out.finish_request = binary(attempt->finish_request);
    out.report = binary(attempt->report);
    out.user = attempt->user;
    out.queue = attempt->queue;
    out.priority = attempt->priority;
    out.adopted = attempt->adopted;
    out.has_keeping_unknown = out.keeping_unknown = attempt->keeping_unknown;
    out.has_submission_rest = attempt->submission_rest.size > 0;
    out.submission_rest = binary(attempt->submission_rest);
    out.has_tokens_in_store = out.tokens_in_store = attempt->tokens_in_store;
    out.has_resumed = attempt->adopted;
    out.resumed = attempt->resumed;
    out.has_real_password = attempt->tokens.real_password.size > 0;
    out.real_password = binary(attempt->tokens.real_password);
    out.has_client_key = attempt->tokens.client_key.size > 0;
    out.client_key = binary(attempt->tokens.client_key);
    out.tracking_url = attempt->tracking_url;
    out.has_containers_listed = out.containers_listed = attempt->containers_listed;
    out.has_handed_over = out.handed_over = attempt->handed_over;
    const struct gang *gang = &saver->application->gang;
    out.has_awaits_first_containers = out.awaits_first_containers = gang->awaits_first;
    out.has_lost_journal = out.lost_journal = gang->lost_journal;
    out.n_served_gang_sizes = gang->served_count;
    out.served_gang_sizes = (int32_t *)gang->served_sizes;
    out.has_gang_forming_since = gang->current.phase == GANG_FORMING;
    out.gang_forming_since = gang->current.phase_since;
    out.exception = attempt->raised.exception;
    out.exception_message = attempt->raised.message;
    out.policy_hash = ledger_followed_hash(&saver->application->ledger);
    out.am_finished = saver->application->attempt.am_finished;
    return pack(saver, &out.base);
}

static struct bytes save_reply(const struct saver *saver, const void *object)
{
    const struct am_response *reply = object;
    Kept__Reply out = KEPT__REPLY__INIT;
    out.response_id = reply->response_id;
    out.encoded = binary(reply->encoded);
    return pack(saver, &out.base);
}

static ProtobufCBinaryData save_resource(const struct saver *saver, const struct resource *resource)
{
    return binary(resource ? codec_encode_resource(saver->arena, resource) : (struct bytes){0});
}

static struct bytes save_link(const struct saver *saver, const void *object)
{
    const struct link *link = object;
    const struct ask_targets *targets = &saver->application->ledger.targets;
    Kept__Link out = KEPT__LINK__INIT;
    out.subcluster = name_of(saver, link->subcluster);
    out.state = (int32_t)link->state;
    out.token = save_token(saver, &link->token.current);
    out.submitted = link->submitted;
    out.rejoin = link->takeover.must_rejoin;
    if (link->token.offered.identifier.size > 0) {
        out.offered = save_token(saver, &link->token.offered);
    }
    out.has_booked_hash = link->allocate.booked_hash != 0;
    out.booked_hash = link->allocate.booked_hash;
    out.has_taking_over = out.taking_over = link_is_taking_over(link);
    out.has_outdated = link->updates.outdated != 0;
    out.outdated = link->updates.outdated;
    out.has_blacklist_unknown = out.blacklist_unknown = link->takeover.blacklist_unknown;
    out.has_replay_taken = out.replay_taken = link->takeover.state == TAKEOVER_REPLAYED;

    out.has_ignores_cores = out.ignores_cores =
        subcluster_in(link->subcluster, targets->without_cores);
    out.response_id = link->allocate.response_id;
    out.nodes = link->figures.nodes;
    out.maximum = save_resource(saver, targets->rms[link->subcluster].maximum);
    out.headroom = save_resource(saver, targets->rms[link->subcluster].headroom);
    out.with_headroom = subcluster_in(link->subcluster, targets->with_headroom);
    out.has_maximum_outdated = out.maximum_outdated =
        subcluster_in(link->subcluster, targets->maximum_outdated);
    return pack(saver, &out.base);
}

static struct bytes save_row(const struct saver *saver, const void *object)
{
    const struct row *row = object;
    struct ask ask = demand_ask_of(row, row->want);
    return codec_encode_next_ask(saver->arena, saver->rows, &ask);
}

static struct bytes save_key(const struct saver *saver, const void *object)
{
    const struct key *key = ((const struct row *)object)->key;
    Kept__Share items[MAX_SUBCLUSTERS];
    Kept__Share *shares[MAX_SUBCLUSTERS];
    Kept__Key out = KEPT__KEY__INIT;
    out.any = binary(save_row(saver, key->any));
    out.moved = key->moved;
    out.shares = shares;
    FOR_EACH_SUBCLUSTER (s, key->reached) {
        Kept__Share *share = &items[out.n_shares];
        kept__share__init(share);
        share->subcluster = name_of(saver, s);
        share->local = key_share(key, s)->local;
        share->weighted = key_share(key, s)->weighted;
        share->granted = key_share(key, s)->granted;
        shares[out.n_shares++] = share;
    }
    return pack(saver, &out.base);
}

static struct bytes save_placed_key(const struct saver *saver, const void *object)
{
    const struct key *key = ((const struct row *)object)->key;
    Kept__PlacedKey out = KEPT__PLACED_KEY__INIT;
    out.any = binary(save_row(saver, key->any));
    out.request = binary(key->placed->request);
    out.request_id = key->placed->request_id;
    out.reach = (int32_t)key->placed->reach;
    const struct gang_membership *membership = &key->placed->gang;
    Kept__Gang gang = KEPT__GANG__INIT;
    gang.size = membership->terms.size;
    gang.timeout_ms = membership->terms.timeout_ms;
    gang.soft = membership->terms.soft;
    gang.alone = membership->is_alone;
    out.gang = gang.size > 0 ? &gang : NULL;
    return pack(saver, &out.base);
}

static Kept__Source *save_source(const struct saver *saver, const struct grant_source *source)
{
    Kept__Source *out = arena_alloc(saver->arena, 1, sizeof(*out));
    kept__source__init(out);
    out->host = (char *)source->place.host;
    out->rack = (char *)source->place.rack;
    out->priority = source->place.priority;
    out->allocation_request_id = source->allocation_request_id;
    out->met = (int32_t)source->met;
    out->n_tags = source->place.tags.count;
    out->tags = (char **)source->place.tags.items;
    return out;
}

static struct bytes save_grant(const struct saver *saver, const void *object)
{
    const struct grant *grant = object;
    Kept__Grant out = KEPT__GRANT__INIT;
    out.subcluster = name_of(saver, grant->id.subcluster);
    out.attempt = grant->id.attempt;
    out.number = grant->id.number;
    out.state = (int32_t)grant->state;
    out.released = grant->release != RELEASE_NONE;
    out.container = binary(grant->container ? grant->container->raw : (struct bytes){0});
    out.source = grant->source ? save_source(saver, grant->source) : NULL;
    return pack(saver, &out.base);
}

static struct bytes save_id_range(const struct saver *saver, const void *object)
{
    const struct id_range *range = object;
    Kept__IdRange out = KEPT__ID_RANGE__INIT;
    out.first = range->first;
    out.last = range->last;
    return pack(saver, &out.base);
}

static struct bytes save_nm_token(const struct saver *saver, const void *object)
{
    const struct kept_nm_token *token = object;
    Kept__NmToken out = KEPT__NM_TOKEN__INIT;
    out.token = binary(token->raw);
    out.lasting = token->lasting;
    out.delivered = token->prev == NULL;
    return pack(saver, &out.base);
}

static struct bytes save_blacklist_entry(const struct saver *saver, const void *object)
{
    const struct blacklist_entry *entry = object;
    Kept__BlacklistEntry out = KEPT__BLACKLIST_ENTRY__INIT;
    out.name = (char *)entry->name;
    out.listed = entry->listed;
    return pack(saver, &out.base);
}

static struct bytes save_passthrough(const struct saver *saver, const void *object)
{
    const struct passthrough_item *item = object;
    Kept__Passthrough out = KEPT__PASSTHROUGH__INIT;
    out.subcluster = name_of(saver, item->id.subcluster);
    out.kind = item->id.kind;
    out.number = item->id.number;
    out.qualifier = item->id.qualifier;
    out.part = binary(item->part);
    out.sent = item->state == PASSTHROUGH_SENT;
    return pack(saver, &out.base);
}

static struct bytes save_response_part(const struct saver *saver, const void *object)
{
    (void)saver;
    return ((const struct response_part *)object)->for_am;
}

static struct bytes (*const savers[RECORD_KIND_END])(const struct saver *, const void *) = {
    [RECORD_ATTEMPT] = save_attempt,
    [RECORD_REPLY] = save_reply,
    [RECORD_LINK] = save_link,
    [RECORD_KEY] = save_key,
    [RECORD_ROW] = save_row,
    [RECORD_GRANT] = save_grant,
    [RECORD_ID_RANGE] = save_id_range,
    [RECORD_NM_TOKEN] = save_nm_token,
    [RECORD_BLACKLIST] = save_blacklist_entry,
    [RECORD_PASSTHROUGH] = save_passthrough,
    [RECORD_RESPONSE_PART] = save_response_part,
    [RECORD_PLACED_KEY] = save_placed_key,
    [RECORD_PLACED_ROW] = save_row,
};

static struct record *add_record(const struct step *step, const struct stored *object)
{
    uint64_t serial = htobe64(object->serial);
    struct record *record = ARRAY_PUSH(step->arena, step->update->records);
    record->kind = (int)object->kind;
    record->key = arena_bytes(step->arena, (struct bytes){(uint8_t *)&serial, sizeof(serial)});
    return record;
}

void journal_records_collect(struct application *application, const struct step *step)
{
    application->dirty.must_commit = false;
    struct dirty_records *dirty = &application->dirty;
    struct ask_run rows = {0};
    struct saver saver = {application, step->arena, &rows};
    for (const struct stored *tombstone = dirty->deleted; tombstone != NULL;
         tombstone = tombstone->next) {
        add_record(step, tombstone)->deleted = true;
    }
    dirty_records_clear_deleted(dirty);
    while (dirty->changed != NULL) {
        struct stored *object = dirty->changed;
        struct bytes value = savers[object->kind](&saver, object);
        add_record(step, object)->value = value;
        dirty_records_mark_stored(
            dirty, object, footprint_of_object(&application->ledger.targets, object, value.size));
    }
}

static void touch_list(struct dirty_records *dirty, const struct pointers *objects)
{
    for (size_t i = 0; i < objects->count; i++) {
        dirty_records_mark(dirty, objects->items[i]);
    }
}

#define TOUCH_TABLE(dirty, type, table)                                                            \
    for (struct type *item = (table); item != NULL; item = item->hh.next)                          \
    dirty_records_mark((dirty), &item->stored)

static void touch_demand(const struct demand *demand)
{
    for (struct key *key = demand->keys; key != NULL; key = key->hh.next) {
        FOR_EACH_ROW (row, key) {
            dirty_records_mark(demand->dirty, &row->stored);
        }
    }
}

void journal_records_touch_all(struct application *application)
{
    struct dirty_records *dirty = &application->dirty;
    dirty_records_mark(dirty, &application->attempt.stored);
    dirty_records_mark(dirty, &application->response.stored);
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        dirty_records_mark(dirty, &application->links[s]->stored);
    }
    touch_demand(&application->ledger.demand);
    touch_demand(&application->placed.demand);
    TOUCH_TABLE(dirty, grant, application->grants.table);
    TOUCH_TABLE(dirty, kept_nm_token, application->nm_tokens.table);
    TOUCH_TABLE(dirty, blacklist_entry, application->blacklist.entries);
    TOUCH_TABLE(dirty, passthrough_item, application->passthrough.table);
    touch_list(dirty, &application->granted_ids.ranges);
    for (struct response_part *part = application->pending.part; part != NULL; part = part->next) {
        dirty_records_mark(dirty, &part->stored);
    }
}
