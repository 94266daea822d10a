#include "tests/simulation/daemon.h"

#include "common/base/alloc.h"
#include "proxy/core/invariants.h"
#include "proxy/core/state/am_tokens.h"
#include "tests/simulation/checks.h"
#include "tests/simulation/job.h"
#include "tests/simulation/listings.h"
#include "tests/simulation/network.h"
#include "tests/simulation/trace.h"

enum { LISTING_INTERVAL = 1000 };

static const struct seal_key seal_key = {"the same on every node"};

/* What the daemon holds of one job. */
struct entry {
    struct daemon *daemon;
    struct job *job;
    ARRAY(struct record) records; /* one for each kind and key, with its bytes on the heap */

    struct application *application;
    int awaited[MAX_RMS]; /* the serial of the call in flight, or 0 */
    bool am_is_waiting;
    struct message am_call;
    int64_t wake_at;
};

struct daemon {
    struct world *world;
    int number;
    struct subcluster_names names;
    struct queues *queues;
    struct listings listings;
    subcluster_set tended; /* the listings that are on the agenda */
    struct shortages shortages;
    struct view view;

    bool down;
    int dooms; /* crashes to come */
    int last_serial;
    struct entry entries[MAX_JOBS];
};

#define FOR_EACH_ENTRY(item, of)                                                                   \
    for (struct entry *item = (of)->entries;                                                       \
         item < (of)->entries + (of)->world->scenario.job_count; item++)

/* The order is that of the weights, so the faults that change them change it too. */
static struct policy policy_of(const struct world *world)
{
    struct policy policy = world->policy;
    policy.placement = &world->placement;
    for (int s = 0; s < world->scenario.rm_count; s++) {
        for (int other = 0; other < world->scenario.rm_count && policy.weights[s] > 0; other++) {
            policy.ranks[s] += policy.weights[other] > policy.weights[s] ||
                               (policy.weights[other] == policy.weights[s] && other <= s);
        }
    }
    return policy;
}

static void add_tier(struct queues *queues, struct world *world)
{
    struct tier tier = {.name = "elastic", .elastic = true};
    *ARRAY_PUSH(&world->scratch, tier.hosts) = "vm-*";
    for (int n = 0; n < world->scenario.node_count; n++) {
        if (world->scenario.nodes[n].elastic) {
            *ARRAY_PUSH(&world->scratch, tier.hosts) = world->scenario.nodes[n].host.name;
        }
    }
    struct error error;
    if (!queues_add_tier(queues, &tier, &error)) {
        world_fail(world, "%s", error.message);
    }
}

void daemon_change_view(struct daemon *daemon)
{
    struct world *world = daemon->world;
    struct error error;
    if (daemon->queues != NULL) {
        queues_destroy(daemon->queues);
    }
    daemon->queues = queues_create();
    if (world->scenario.placement.tier_count > 0) {
        add_tier(daemon->queues, world);
    }
    struct policy policy = policy_of(world);
    queues_add(daemon->queues, "*", &policy, &error);
    daemon->view.queues = daemon->queues;
    daemon->view.members = world->members;
    daemon->view.active = world->members & ~world->drained;
    string_array drains = {0};
    for (int n = 0; n < world->scenario.node_count; n++) {
        if (world->draining[n]) {
            *ARRAY_PUSH(&world->arena, drains) = world->scenario.nodes[n].host.name;
        }
    }
    daemon->view.host_drains = daemon->view.draining_hosts = drains;
    daemon->view.generation++;
}

static void tend_listing(struct world *world, const struct message *message)
{
    struct daemon *daemon = world->daemons[message->daemon];
    if (listings_tend(&daemon->listings, world, message->subcluster, &daemon->view)) {
        world_schedule(world, LISTING_INTERVAL, tend_listing, message);
    } else {
        daemon->tended &= ~subcluster_bit(message->subcluster);
    }
}

static void want_listings(struct daemon *daemon, const struct update *update)
{
    struct world *world = daemon->world;
    listings_want(&daemon->listings, update, world->now);
    FOR_EACH_SUBCLUSTER (s, update->inventory_wanted & ~daemon->tended) {
        world_schedule(world, rng_below(&world->rng, 1, LISTING_INTERVAL), tend_listing,
                       &(struct message){.daemon = daemon->number, .subcluster = s});
    }
    daemon->tended |= update->inventory_wanted;
}

struct daemon *daemon_create(struct world *world, int number)
{
    const struct scenario *scenario = &world->scenario;
    struct daemon *daemon = alloc_zeroed(1, sizeof(*daemon));
    struct error error;
    daemon->world = world;
    daemon->number = number;
    for (int s = 0; s < scenario->rm_count; s++) {
        subcluster_number(&daemon->names, arena_format(&world->scratch, "sc%d", s), &error);
    }
    daemon->view = (struct view){
        .subclusters = &daemon->names,
        .home = scenario->home,
        .timing = scenario->timing,
        .shortages = &daemon->shortages,
        .seal_key = &seal_key,
    };
    listings_reset(&daemon->listings, scenario, &daemon->view);
    daemon_change_view(daemon);
    FOR_EACH_JOB (job, world) {
        daemon->entries[job->number] = (struct entry){daemon, job, .wake_at = NEVER};
    }
    return daemon;
}

/* Its timer and its connections go with it. */
static void drop_application(struct entry *entry)
{
    if (entry->application != NULL) {
        application_destroy(entry->application);
    }
    entry->application = NULL;
    entry->wake_at = NEVER;
    memset(entry->awaited, 0, sizeof(entry->awaited));
}

static void drop_record(struct entry *entry, struct record *record)
{
    bytes_free(&record->key);
    bytes_free(&record->value);
    *record = entry->records.items[--entry->records.count];
}

static void drop_records(struct entry *entry)
{
    while (entry->records.count > 0) {
        drop_record(entry, entry->records.items);
    }
}

void daemon_destroy(struct daemon *daemon)
{
    FOR_EACH_ENTRY (entry, daemon) {
        drop_application(entry);
        drop_records(entry);
    }
    queues_destroy(daemon->queues);
    listings_free(&daemon->listings);
    subcluster_names_free(&daemon->names);
    free(daemon);
}

bool daemon_is_rid_of(const struct daemon *daemon, const struct job *job)
{
    return !daemon->down && daemon->entries[job->number].application == NULL;
}

size_t daemon_record_count(const struct daemon *daemon, const struct job *job)
{
    return daemon->entries[job->number].records.count;
}

static void store(struct entry *entry, const struct record *record)
{
    for (size_t i = 0; i < entry->records.count; i++) {
        struct record *stored = &entry->records.items[i];
        if (stored->kind == record->kind && bytes_equal(stored->key, record->key)) {
            drop_record(entry, stored);
            break;
        }
    }
    if (!record->deleted) {
        *ARRAY_PUSH(&entry->daemon->world->arena, entry->records) = (struct record){
            .kind = record->kind,
            .key = bytes_clone(record->key),
            .value = bytes_clone(record->value),
        };
    }
}

static void answer_am(struct entry *entry, const struct outcome *outcome)
{
    if (entry->am_is_waiting) {
        entry->am_is_waiting = false;
        network_send_to_am(entry->daemon->world, &entry->am_call, outcome);
    }
}

void daemon_hang_up(struct daemon *daemon, struct job *job)
{
    answer_am(&daemon->entries[job->number], &network_broken);
}

static void lose_application(struct entry *entry)
{
    answer_am(entry, &network_broken);
    drop_application(entry);
    checks_connections_lost(entry->job, entry->daemon->number);
}

/* An update is carried out in acts: the commit, each call, and the answer. */
static void carry_out(struct entry *entry, const struct update *update, int acts)
{
    struct daemon *daemon = entry->daemon;
    if (acts-- > 0) {
        for (size_t i = 0; i < update->records.count; i++) {
            store(entry, &update->records.items[i]);
        }
        if (update->ended) {
            drop_records(entry);
        }
    }
    for (size_t i = 0; i < update->calls.count && acts-- > 0; i++) {
        const struct rm_call *call = &update->calls.items[i];
        entry->awaited[call->subcluster] = ++daemon->last_serial;
        network_send_to_rm(entry->job, daemon->number, call, daemon->last_serial);
    }
    if (acts > 0 && (update->refused || update->answered)) {
        answer_am(entry, update->refused ? &update->refusal : &update->answer);
    }
}

void daemon_doom(struct daemon *daemon)
{
    daemon->dooms++;
}

/* A crash prefers the updates that have something to lose. */
static bool crashes_in(struct daemon *daemon, const struct update *update)
{
    struct world *world = daemon->world;
    bool crashes = daemon->dooms > 0 && world->now < world->faults_end_at &&
                   rng_chance(&world->rng, update->records.count > 0 ? 40 : 2);
    daemon->dooms -= crashes;
    return crashes;
}

static void step(struct entry *entry, const struct event *event)
{
    struct daemon *daemon = entry->daemon;
    struct world *world = daemon->world;
    struct update update;
    application_step(entry->application, event, world->now, &world->scratch, &update);
    invariants_assert(entry->application);
    trace_update(entry->job, daemon->number, entry->am_call.method, &update);
    checks_step(entry->job, daemon->number, event, &update);
    want_listings(daemon, &update);

    int acts = (int)update.calls.count + 2;
    if (crashes_in(daemon, &update)) {
        int done = rng_below(&world->rng, 0, acts - 1);
        trace(world, "the daemon gets through %d of this update's %d acts", done, acts);
        carry_out(entry, &update, done);
        daemon_restart(daemon);
        return;
    }
    carry_out(entry, &update, acts);
    entry->wake_at = update.wake_at;
    if (update.ended) {
        lose_application(entry);
    }
}

static int next_to_wake(const struct daemon *daemon)
{
    int next = 0;
    for (int j = 1; j < daemon->world->scenario.job_count; j++) {
        next = daemon->entries[j].wake_at < daemon->entries[next].wake_at ? j : next;
    }
    return next;
}

int64_t daemon_wake_at(const struct daemon *daemon)
{
    return daemon->entries[next_to_wake(daemon)].wake_at;
}

void daemon_wake(struct daemon *daemon)
{
    step(&daemon->entries[next_to_wake(daemon)], &(struct event){.kind = EVENT_TIMER});
}

static uint64_t draw_seed(struct world *world)
{
    return (uint64_t)rng_below(&world->rng, 0, 1000000);
}

bool daemon_takes_token(const struct daemon *daemon, const struct job *job)
{
    const struct application *application = daemon->entries[job->number].application;
    struct bytes identifier =
        am_tokens_launch_identifier(&job->world->scratch, job->connection_token.identifier);
    return daemon->down || bytes_equal(identifier, job->first_token.identifier) ||
           (application != NULL && application_find_token(application, identifier) != NULL);
}

void daemon_take_am_call(struct daemon *daemon, struct job *job)
{
    struct entry *entry = &daemon->entries[job->number];
    entry->am_is_waiting = true;
    entry->am_call =
        (struct message){.job = job, .method = job->call.method, .serial = job->attempt.number};
    if (daemon->down) {
        answer_am(entry, &network_broken);
        return;
    }
    if (entry->application == NULL) {
        entry->application =
            application_create(&daemon->view, job->attempt.application, draw_seed(daemon->world));
    }
    trace_am_call(job);
    step(entry, &(struct event){
                    .kind = EVENT_AM_CALL,
                    .method = job->call.method,
                    .argument = job->call.argument,
                    .attempt = job->attempt,
                    .token = job->connection_token,
                });
}

void daemon_take_rm_reply(struct world *world, const struct message *message)
{
    struct entry *entry = &world->daemons[message->daemon]->entries[message->job->number];
    if (message->serial != entry->awaited[message->subcluster]) {
        return;
    }
    entry->awaited[message->subcluster] = 0;
    trace_reply(message);
    checks_reply_arrives(message);
    step(entry, &(struct event){
                    .kind = EVENT_RM_REPLY,
                    .subcluster = message->subcluster,
                    .outcome = message->outcome,
                });
}

static void shuffle_records(struct entry *entry)
{
    struct record *records = entry->records.items;
    for (int last = (int)entry->records.count - 1; last > 0; last--) {
        int other = rng_below(&entry->daemon->world->rng, 0, last);
        struct record moved = records[other];
        records[other] = records[last];
        records[last] = moved;
    }
}

static void restore(struct entry *entry)
{
    struct daemon *daemon = entry->daemon;
    struct error error;
    shuffle_records(entry);
    entry->application = application_restore(&daemon->view, entry->job->attempt.application,
                                             draw_seed(daemon->world), entry->records.items,
                                             entry->records.count, &error);
    if (entry->application == NULL) {
        job_fail(entry->job, "the core refuses its own records: %s", error.message);
    } else {
        step(entry, &(struct event){.kind = EVENT_TIMER});
    }
}

static void start(struct world *world, const struct message *message)
{
    struct daemon *daemon = world->daemons[message->daemon];
    trace(world, "daemon %d starts", daemon->number);
    daemon->down = false;
    FOR_EACH_ENTRY (entry, daemon) {
        if (entry->records.count > 0 && !daemon->down) {
            restore(entry);
        }
    }
}

void daemon_restart(struct daemon *daemon)
{
    struct world *world = daemon->world;
    if (daemon->down) {
        return;
    }
    trace(world, "daemon %d is killed", daemon->number);
    daemon->down = true;
    FOR_EACH_ENTRY (entry, daemon) {
        lose_application(entry);
        if (entry->job->daemon == daemon->number) {
            entry->job->connection_token = (struct token){0};
        }
    }
    listings_reset(&daemon->listings, &world->scenario, &daemon->view);
    daemon->shortages = (struct shortages){0};
    world_schedule(world, rng_below(&world->rng, 1, 2000), start,
                   &(struct message){.daemon = daemon->number});
}

void daemon_lose_journal(struct daemon *daemon)
{
    daemon_restart(daemon);
    FOR_EACH_ENTRY (entry, daemon) {
        if (entry->records.count > 0) {
            entry->job->is_resuming |= entry->job->daemon == daemon->number;
            checks_journal_lost(entry->job, daemon->number);
        }
        drop_records(entry);
    }
}
