#include "proxy/core/records.h"

#include <endian.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "proxy/core/footprint.h"
#include "proxy/core/records.pb-c.h"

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

static Kept__Token *save_token(const struct saver *saver, const struct kept_token *token)
{
    Kept__Token *out = arena_alloc(saver->arena, 1, sizeof(*out));
    kept__token__init(out);
    out->identifier = binary(token->token.identifier);
    out->password = binary(token->token.password);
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
    out.has_undecided = out.undecided = attempt->undecided;
    out.has_submission_rest = attempt->submission_rest.size > 0;
    out.submission_rest = binary(attempt->submission_rest);
    out.has_tokens_in_store = out.tokens_in_store = attempt->tokens_in_store;
    out.has_resumed = attempt->adopted;
    out.resumed = attempt->resumed;
    out.has_client_key = attempt->tokens.client_key.size > 0;
    out.client_key = binary(attempt->tokens.client_key);
    out.tracking_url = attempt->tracking_url;
    out.has_handed_over = out.handed_over = attempt->handed_over;
    out.exception = attempt->raised.exception;
    out.exception_message = attempt->raised.message;
    out.policy_hash = ledger_followed_hash(&saver->application->ledger);
    out.am_finished = saver->application->am_finished;
    return pack(saver, &out.base);
}

static struct bytes save_reply(const struct saver *saver, const void *object)
{
    const struct reply *reply = object;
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
    const struct outlook *outlook = &saver->application->ledger.outlook;
    Kept__Link out = KEPT__LINK__INIT;
    out.subcluster = name_of(saver, link->subcluster);
    out.state = (int32_t)link->state;
    out.token = save_token(saver, &link->token);
    out.submitted = link->submitted;
    out.rejoin = link->rejoin;
    if (link->offered.token.identifier.size > 0) {
        out.offered = save_token(saver, &link->offered);
    }
    out.has_booked_hash = link->booked_hash != 0;
    out.booked_hash = link->booked_hash;
    out.has_taking_over = out.taking_over = link->taking_over;
    out.has_outdated = link->outdated != 0;
    out.outdated = link->outdated;
    out.has_blacklist_unknown = out.blacklist_unknown = link->blacklist_unknown;
    out.has_replay_taken = out.replay_taken = link->replay_taken;
    out.has_containers_listed = out.containers_listed = link->containers_listed;
    out.has_ignores_cores = out.ignores_cores = link->ignores_cores;
    out.response_id = link->response_id;
    out.nodes = link->nodes;
    out.maximum = save_resource(saver, outlook->prospects[link->subcluster].maximum);
    out.headroom = save_resource(saver, outlook->prospects[link->subcluster].headroom);
    out.heard = subcluster_in(link->subcluster, outlook->heard);
    out.has_outgrown = out.outgrown = subcluster_in(link->subcluster, outlook->outgrown);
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
        share->tied = key_share(key, s)->tied;
        share->loose = key_share(key, s)->loose;
        share->got = key_share(key, s)->got;
        shares[out.n_shares++] = share;
    }
    return pack(saver, &out.base);
}

static struct bytes save_wished_key(const struct saver *saver, const void *object)
{
    const struct key *key = ((const struct row *)object)->key;
    Kept__WishedKey out = KEPT__WISHED_KEY__INIT;
    out.any = binary(save_row(saver, key->any));
    out.request = binary(key->course->request);
    out.request_id = key->course->request_id;
    out.reach = (int32_t)key->course->reach;
    return pack(saver, &out.base);
}

static Kept__Origin *save_origin(const struct saver *saver, const struct origin *origin)
{
    Kept__Origin *out = arena_alloc(saver->arena, 1, sizeof(*out));
    kept__origin__init(out);
    out->host = (char *)origin->place.host;
    out->rack = (char *)origin->place.rack;
    out->priority = origin->place.priority;
    out->allocation_request_id = origin->allocation_request_id;
    out->met = (int32_t)origin->met;
    out->n_tags = origin->place.tags.count;
    out->tags = (char **)origin->place.tags.items;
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
    out.origin = grant->origin ? save_origin(saver, grant->origin) : NULL;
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

static struct bytes save_errand(const struct saver *saver, const void *object)
{
    const struct errand *errand = object;
    Kept__Errand out = KEPT__ERRAND__INIT;
    out.subcluster = name_of(saver, errand->id.subcluster);
    out.kind = errand->id.kind;
    out.number = errand->id.number;
    out.qualifier = errand->id.qualifier;
    out.part = binary(errand->part);
    out.sent = errand->state == ERRAND_SENT;
    return pack(saver, &out.base);
}

static struct bytes save_mail(const struct saver *saver, const void *object)
{
    (void)saver;
    return ((const struct mail *)object)->news;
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
    [RECORD_ERRAND] = save_errand,
    [RECORD_MAIL] = save_mail,
    [RECORD_WISHED_KEY] = save_wished_key,
    [RECORD_WISHED_ROW] = save_row,
};

static struct record *add_record(const struct turn *turn, const struct stored *object)
{
    uint64_t serial = htobe64(object->serial);
    struct record *record = ARRAY_PUSH(turn->arena, turn->update->records);
    record->kind = (int)object->kind;
    record->key = arena_bytes(turn->arena, (struct bytes){(uint8_t *)&serial, sizeof(serial)});
    return record;
}

void records_collect(struct application *application, const struct turn *turn)
{
    struct changes *changes = &application->changes;
    struct ask_run rows = {0};
    struct saver saver = {application, turn->arena, &rows};
    for (const struct stored *grave = changes->deleted; grave != NULL; grave = grave->next) {
        add_record(turn, grave)->deleted = true;
    }
    changes_clear_deleted(changes);
    while (changes->changed != NULL) {
        struct stored *object = changes->changed;
        struct bytes value = savers[object->kind](&saver, object);
        add_record(turn, object)->value = value;
        changes_settle(changes, object,
                       footprint_of_object(&application->ledger.outlook, object, value.size));
    }
}

static void touch_list(struct changes *changes, const struct pointers *objects)
{
    for (size_t i = 0; i < objects->count; i++) {
        changes_touch(changes, objects->items[i]);
    }
}

#define TOUCH_TABLE(changes, type, table)                                                          \
    for (struct type *item = (table); item != NULL; item = item->hh.next)                          \
    changes_touch((changes), &item->stored)

static void touch_demand(const struct demand *demand)
{
    for (struct key *key = demand->keys; key != NULL; key = key->hh.next) {
        FOR_EACH_ROW (row, key) {
            changes_touch(demand->changes, &row->stored);
        }
    }
}

void records_touch_all(struct application *application)
{
    struct changes *changes = &application->changes;
    changes_touch(changes, &application->attempt.stored);
    changes_touch(changes, &application->reply.stored);
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        changes_touch(changes, &application->links[s]->stored);
    }
    touch_demand(&application->ledger.demand);
    touch_demand(&application->wishes.demand);
    TOUCH_TABLE(changes, grant, application->grants.table);
    TOUCH_TABLE(changes, kept_nm_token, application->nm_tokens.table);
    TOUCH_TABLE(changes, blacklist_entry, application->blacklist.entries);
    TOUCH_TABLE(changes, errand, application->errands.table);
    touch_list(changes, &application->granted_ids.ranges);
    for (struct mail *mail = application->mailbox.mail; mail != NULL; mail = mail->next) {
        changes_touch(changes, &mail->stored);
    }
}
