#include "proxy/core/journal_records.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "proxy/core/placement/grant_matching.h"
#include "proxy/core/records.pb-c.h"
#include "proxy/core/state/footprint.h"
#include "proxy/core/step/limits.h"

struct loader {
    struct application *application;
    struct arena arena; /* for one record */
    struct error *error;
};

static struct bytes bytes_of(ProtobufCBinaryData binary)
{
    return (struct bytes){binary.data, binary.len};
}

/* Only sub-clusters with a link can be named by later records. */
static int linked_subcluster(const struct loader *loader, const char *name)
{
    int s = subcluster_find(loader->application->view->subclusters, name);
    return s != NO_SUBCLUSTER && loader->application->links[s] ? s : NO_SUBCLUSTER;
}

static void load_token(struct token *token, const Kept__Token *in)
{
    if (in != NULL) {
        token_assign(token, &(struct token){.identifier = bytes_of(in->identifier),
                                            .password = bytes_of(in->password)});
    }
}

static struct stored *load_attempt(struct loader *loader, const void *value)
{
    const Kept__Attempt *in = value;
    struct application *application = loader->application;
    struct attempt *attempt = &application->attempt;
    if (subcluster_find(application->view->subclusters, in->home) != application->view->home) {
        error_set(loader->error, "its home was %s, which is not this node's home", in->home);
        return NULL;
    }
    if (in->phase < PHASE_UNREGISTERED || in->phase > PHASE_ENDING || (in->user && !in->queue) ||
        (in->phase == PHASE_RUNNING && !in->user) || (in->exception && !in->exception_message) ||
        in->gang_forming_since < 0 || in->n_served_gang_sizes > GANG_SIZES_KEPT) {
        return NULL;
    }
    attempt->number = in->number;
    attempt->phase = (enum phase)in->phase;
    if (in->n_tokens > 0) {
        bool has_second = in->n_tokens > 1 && in->tokens[1]->identifier.len > 0;
        load_token(&attempt->tokens.home, in->tokens[0]);
        load_token(&attempt->tokens.launch, in->tokens[has_second ? 1 : 0]);
    }
    bytes_assign(&attempt->register_request, bytes_of(in->register_request));
    bytes_assign(&attempt->register_response, bytes_of(in->register_response));
    bytes_assign(&attempt->finish_request, bytes_of(in->finish_request));
    bytes_assign(&attempt->report, bytes_of(in->report));
    alloc_set_string(&attempt->user, in->user);
    alloc_set_string(&attempt->queue, in->queue);
    alloc_set_string(&attempt->raised.exception, in->exception);
    alloc_set_string(&attempt->raised.message, in->exception_message);
    attempt->priority = in->priority;
    attempt->adopted = in->adopted;
    attempt->keeping_unknown = in->keeping_unknown;
    bytes_assign(&attempt->submission_rest, bytes_of(in->submission_rest));
    attempt->tokens_in_store = in->tokens_in_store;
    attempt->resumed = in->has_resumed ? in->resumed : in->adopted;
    bytes_assign(&attempt->tokens.real_password, bytes_of(in->real_password));
    bytes_assign(&attempt->tokens.client_key, bytes_of(in->client_key));
    alloc_set_string(&attempt->tracking_url, in->tracking_url);
    attempt->handed_over = in->handed_over;
    attempt->containers_listed = in->containers_listed;
    application->ledger.policy_hash = in->policy_hash;
    application->attempt.am_finished = in->am_finished;
    application->gang.awaits_first = in->awaits_first_containers;
    application->gang.lost_journal = in->lost_journal;
    application->gang.served_count = in->n_served_gang_sizes;
    for (size_t i = 0; i < in->n_served_gang_sizes; i++) {
        application->gang.served_sizes[i] = in->served_gang_sizes[i];
    }
    application->gang.current.phase = in->has_gang_forming_since ? GANG_FORMING : GANG_NONE;
    application->gang.current.phase_since = in->gang_forming_since;
    return &attempt->stored;
}

static struct stored *load_reply(struct loader *loader, const void *value)
{
    const Kept__Reply *in = value;
    struct am_response *reply = &loader->application->response;
    reply->response_id = in->response_id;
    bytes_assign(&reply->encoded, bytes_of(in->encoded));
    reply->outdated = true;
    return &reply->stored;
}

static struct stored *load_link(struct loader *loader, const void *value)
{
    const Kept__Link *in = value;
    struct application *application = loader->application;
    struct ask_targets *targets = &application->ledger.targets;
    int s = subcluster_number(application->view->subclusters, in->subcluster, loader->error);
    struct resource maximum;
    struct resource headroom;
    if (s == NO_SUBCLUSTER || application->links[s] || in->state < LINK_IDLE ||
        in->state > LINK_CLOSED ||
        !codec_decode_resource(&loader->arena, bytes_of(in->maximum), &maximum) ||
        !codec_decode_resource(&loader->arena, bytes_of(in->headroom), &headroom)) {
        return NULL;
    }
    ledger_follow_view(&application->ledger);
    struct link *link = state_link(application, s);
    link->state = (enum link_state)in->state;
    load_token(&link->token.current, in->token);
    link->submitted = in->submitted;
    link->takeover.must_rejoin = in->rejoin;
    load_token(&link->token.offered, in->offered);
    if (in->taking_over) {
        link->takeover.state = in->replay_taken ? TAKEOVER_REPLAYED : TAKEOVER_BEGUN;
    }
    link->allocate.booked_hash = in->booked_hash;
    link->updates.outdated = in->outdated & (OUTDATED_QUEUE | OUTDATED_PRIORITY);
    link->takeover.blacklist_unknown = in->blacklist_unknown;

    targets->without_cores |= in->ignores_cores ? subcluster_bit(s) : 0;
    link->allocate.response_id = in->response_id;
    link->figures.nodes = in->nodes;
    if (in->maximum.len > 0) {
        ask_targets_note_maximum(targets, s, &maximum);
    }
    targets->maximum_outdated |= in->maximum_outdated ? subcluster_bit(s) : 0;
    if (in->headroom.len > 0) {
        ask_targets_note_headroom(targets, s, &headroom, in->with_headroom);
    }
    return &link->stored;
}

static struct row *load_ask(struct loader *loader, struct demand *demand, struct bytes encoded,
                            bool is_any)
{
    struct ask ask;
    if (!codec_decode_ask(&loader->arena, encoded, &ask) ||
        strlen(ask.resource_name) > MAX_NAME_LENGTH ||
        is_any != (strcmp(ask.resource_name, RESOURCE_ANY) == 0)) {
        return NULL;
    }
    struct row *row = demand_row_of(demand, &ask);
    demand_apply(demand, &ask);
    return row;
}

static struct stored *load_key(struct loader *loader, const void *value)
{
    const Kept__Key *in = value;
    struct row *any =
        load_ask(loader, &loader->application->ledger.demand, bytes_of(in->any), true);
    for (size_t i = 0; any != NULL && i < in->n_shares; i++) {
        const Kept__Share *saved = in->shares[i];
        int s = linked_subcluster(loader, saved->subcluster);
        if (s == NO_SUBCLUSTER || saved->local < 0 || saved->weighted < 0 || saved->granted < 0 ||
            saved->local > INT32_MAX - saved->weighted) {
            return NULL;
        }
        struct share *share = key_own_share(any->key, s);
        share->local = saved->local;
        share->weighted = saved->weighted;
        share->granted = saved->granted;
        any->key->reached |= subcluster_bit(s);
        any->key->moved = in->moved;
        any->sent |= loader->application->links[s]->state == LINK_CLOSED ? 0 : subcluster_bit(s);
        loader->application->ledger.targets.asked |= subcluster_bit(s);
    }
    return any ? &any->stored : NULL;
}

static struct stored *load_row(struct loader *loader, const void *value)
{
    struct row *row =
        load_ask(loader, &loader->application->ledger.demand, *(const struct bytes *)value, false);
    if (row == NULL) {
        return NULL;
    }
    /* What each RM was told is not stored, so every one that may hold the row is told again. */
    bool owners_only = row->want > 0 && row->location.owners != 0;
    row->sent = row->key->any->sent & (owners_only ? row->location.owners : ~(subcluster_set)0);
    demand_mark_row_changed(&loader->application->ledger.demand, row);
    return &row->stored;
}

static struct stored *load_placed_key(struct loader *loader, const void *value)
{
    const Kept__PlacedKey *in = value;
    struct row *any =
        load_ask(loader, &loader->application->placed.demand, bytes_of(in->any), true);
    if (any == NULL || in->reach < SCOPE_HOST || in->reach > SCOPE_ANYWHERE) {
        return NULL;
    }
    demand_set_request(any->key, bytes_of(in->request), in->request_id);
    any->key->placed->reach = (enum scope)in->reach;
    if (in->gang != NULL) {
        struct gang_terms terms = {in->gang->size, in->gang->timeout_ms, in->gang->soft};
        if (terms.size < 1 || terms.size > MAX_GANG_SIZE ||
            terms.timeout_ms < MIN_GANG_TIMEOUT_MS) {
            return NULL;
        }
        gang_set_request_terms(&loader->application->gang, any->key, terms, in->gang->alone);
    }
    return &any->stored;
}

static struct stored *load_placed_row(struct loader *loader, const void *value)
{
    struct row *row =
        load_ask(loader, &loader->application->placed.demand, *(const struct bytes *)value, false);
    return row ? &row->stored : NULL;
}

static struct grant *load_undelivered(struct loader *loader, int subcluster, struct container_id id,
                                      ProtobufCBinaryData encoded)
{
    struct grants *grants = &loader->application->grants;
    struct container container;
    struct grant_reservation reservation = {0};
    if (!codec_decode_container(&loader->arena, bytes_of(encoded), &container)) {
        return NULL;
    }
    return grant_matching_reserve_again(loader->application, subcluster, &container, &reservation)
               ? grants_add_undelivered(grants, subcluster, &container, reservation)
               : grants_add(grants, subcluster, id, GRANT_SURPLUS);
}

static bool load_source(struct grant *grant, const Kept__Source *in)
{
    if (in == NULL) {
        return grant->reservation.key == NULL || !key_is_request(grant->reservation.key);
    }
    if (in->met < SCOPE_HOST || in->met > SCOPE_ANYWHERE) {
        return false;
    }
    grant->source = grant_source_clone(&(struct grant_source){
        .place = {in->host,
                  in->rack,
                  grant->id.subcluster,
                  in->priority,
                  {(const char **)in->tags, in->n_tags, in->n_tags}},
        .allocation_request_id = in->allocation_request_id,
        .met = (enum scope)in->met,
    });
    return true;
}

static struct stored *load_grant(struct loader *loader, const void *value)
{
    const Kept__Grant *in = value;
    struct application *application = loader->application;
    struct grants *grants = &application->grants;
    struct container_id id = {{application->id, in->attempt}, in->number};
    int s = linked_subcluster(loader, in->subcluster);
    if (s == NO_SUBCLUSTER || in->state < GRANT_UNDELIVERED || in->state > GRANT_UNLISTED ||
        grants_find(grants, s, id) != NULL) {
        return NULL;
    }
    struct grant *grant = in->state == GRANT_UNDELIVERED
                              ? load_undelivered(loader, s, id, in->container)
                              : grants_add(grants, s, id, (enum grant_state)in->state);
    if (grant == NULL || !load_source(grant, in->source)) {
        return NULL;
    }
    if (in->released && grant->state != GRANT_UNDELIVERED) {
        grants_release(grants, grant);
    }
    return &grant->stored;
}

static struct stored *load_id_range(struct loader *loader, const void *value)
{
    const Kept__IdRange *in = value;
    return &id_ranges_insert(&loader->application->granted_ids, in->first, in->last)->stored;
}

static struct stored *load_nm_token(struct loader *loader, const void *value)
{
    const Kept__NmToken *in = value;
    struct nm_tokens *tokens = &loader->application->nm_tokens;
    struct nm_token token;
    if (!codec_decode_nm_token(&loader->arena, bytes_of(in->token), &token)) {
        return NULL;
    }
    struct kept_nm_token *kept = nm_tokens_put(tokens, &loader->arena, &token, in->lasting);
    if (in->delivered && kept->lasting) {
        nm_tokens_mark_delivered(tokens, kept);
    }
    return &kept->stored;
}

static struct stored *load_blacklist_entry(struct loader *loader, const void *value)
{
    const Kept__BlacklistEntry *in = value;
    struct application *application = loader->application;
    return blacklist_restore(&application->blacklist, in->name, in->listed, application->linked);
}

static struct stored *load_passthrough(struct loader *loader, const void *value)
{
    const Kept__Passthrough *in = value;
    struct passthrough *passthrough = &loader->application->passthrough;
    int s = linked_subcluster(loader, in->subcluster);
    if (s == NO_SUBCLUSTER) {
        return NULL;
    }
    struct passthrough_id id = {in->number, in->qualifier, (int16_t)s, (int16_t)in->kind};
    struct passthrough_item *item = passthrough_put(passthrough, id, bytes_of(in->part));
    if (in->sent && in->kind == PASSTHROUGH_UPDATE) {
        passthrough_mark_sent(passthrough, item);
    }
    return &item->stored;
}

static struct stored *load_response_part(struct loader *loader, const void *value)
{
    const struct bytes *for_am = value;
    if (!codec_decode_allocate_response(&loader->arena, *for_am, &(struct allocate_response){0})) {
        return NULL;
    }
    return &pending_response_add_encoded(&loader->application->pending, *for_am)->stored;
}

/* `load` gets the message, or the record's bytes if there is no descriptor. It returns the object
 * that it made, or NULL for a damaged record. */
static const struct {
    const char *name;
    const ProtobufCMessageDescriptor *descriptor;
    struct stored *(*load)(struct loader *loader, const void *value);
} kinds[RECORD_KIND_END] = {
    [RECORD_ATTEMPT] = {"attempt", &kept__attempt__descriptor, load_attempt},
    [RECORD_REPLY] = {"reply", &kept__reply__descriptor, load_reply},
    [RECORD_LINK] = {"link", &kept__link__descriptor, load_link},
    [RECORD_KEY] = {"key", &kept__key__descriptor, load_key},
    [RECORD_ROW] = {"row", NULL, load_row},
    [RECORD_GRANT] = {"grant", &kept__grant__descriptor, load_grant},
    [RECORD_ID_RANGE] = {"id range", &kept__id_range__descriptor, load_id_range},
    [RECORD_NM_TOKEN] = {"NM token", &kept__nm_token__descriptor, load_nm_token},
    [RECORD_BLACKLIST] = {"blacklist", &kept__blacklist_entry__descriptor, load_blacklist_entry},
    [RECORD_PASSTHROUGH] = {"container update", &kept__passthrough__descriptor, load_passthrough},
    [RECORD_RESPONSE_PART] = {"pending response", NULL, load_response_part},
    [RECORD_PLACED_KEY] = {"placed key", &kept__placed_key__descriptor, load_placed_key},
    [RECORD_PLACED_ROW] = {"placed row", NULL, load_placed_row},
};

static bool load(struct loader *loader, const struct record *record)
{
    struct dirty_records *dirty = &loader->application->dirty;
    const ProtobufCMessageDescriptor *descriptor = kinds[record->kind].descriptor;
    struct stored *object = NULL;
    error_set(loader->error, "a record of its %s is damaged", kinds[record->kind].name);
    if (descriptor == NULL) {
        object = kinds[record->kind].load(loader, &record->value);
    } else {
        ProtobufCMessage *message =
            protobuf_c_message_unpack(descriptor, NULL, record->value.size, record->value.data);
        object = message ? kinds[record->kind].load(loader, message) : NULL;
        protobuf_c_message_free_unpacked(message, NULL);
    }
    arena_reset(&loader->arena);
    if (object == NULL) {
        return false;
    }
    memcpy(&object->serial, record->key.data, sizeof(object->serial));
    object->serial = be64toh(object->serial);
    if (object->serial > dirty->last_serial) {
        dirty->last_serial = object->serial;
    }
    const struct ask_targets *targets = &loader->application->ledger.targets;
    dirty_records_mark_stored(dirty, object,
                              footprint_of_object(targets, object, record->value.size));
    return true;
}

/* Each kind refers only to those with a lower number, but grants are counted against all rows. */
static int rank_of(const struct record *record)
{
    return record->kind == RECORD_GRANT ? RECORD_KIND_END : record->kind;
}

static int compare_records(const void *a, const void *b)
{
    const struct record *first = a;
    const struct record *second = b;
    return first->kind != second->kind ? rank_of(first) - rank_of(second)
                                       : memcmp(first->key.data, second->key.data, first->key.size);
}

static bool load_all(struct loader *loader, struct record *sorted, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (sorted[i].kind < RECORD_ATTEMPT || sorted[i].kind >= RECORD_KIND_END ||
            sorted[i].key.size != sizeof(uint64_t)) {
            return error_set(loader->error, "it has a record of the unknown kind %d",
                             sorted[i].kind);
        }
    }
    qsort(sorted, count, sizeof(*sorted), compare_records);
    for (size_t i = 0; i < count; i++) {
        if (!load(loader, &sorted[i])) {
            return false;
        }
    }
    const struct application *application = loader->application;
    if (!application->attempt.stored.written || !application->response.stored.written ||
        application->links[application->view->home] == NULL) {
        return error_set(loader->error, "some of its records are missing");
    }
    return true;
}

bool journal_records_restore(struct application *application, const struct record *records,
                             size_t count, struct error *error)
{
    struct loader loader = {.application = application, .error = error};
    struct record *sorted = alloc_zeroed(count, sizeof(*sorted));
    for (size_t i = 0; i < count; i++) {
        sorted[i] = records[i];
    }
    bool loaded = load_all(&loader, sorted, count);
    free(sorted);
    arena_free(&loader.arena);
    application->restored = true;
    return loaded;
}
