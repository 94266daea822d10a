#include "tests/simulation/checks.h"

#include <inttypes.h>
#include <math.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "tests/simulation/daemon.h"
#include "tests/simulation/trace.h"

/* How long the RMs' counts may be off with nothing changing: the slowest start of an unmanaged AM,
 * and then a few of the slowest heartbeats. */
enum { TIME_TO_BE_EXACT = 15000 };

/* While the AM is silent, a secondary may get a heartbeat this rarely, lest its attempt expire. */
enum { KEEP_ALIVE_INTERVAL = 30000 };

/* The story of one container that an RM has reported. */
struct story {
    struct container_id id;
    int subcluster;
    bool delivered;
    bool released; /* by the AM */
    bool completion_reported;
    bool completion_delivered;
};

struct node_tokens {
    int reported;
    int delivered;
};

struct line {
    bool busy;
    int64_t called_at;
    int credit;          /* the allocate calls that AM calls have paid for */
    int32_t response_id; /* of the RM's last new reply */
};

struct checks {
    ARRAY(struct ask) allowances; /* the AM's rows, less what it has received since it sent each */
    ARRAY(struct story) stories;
    struct node_tokens tokens[MAX_NODES];
    struct line lines[MAX_RMS];

    bool am_is_waiting;
    int64_t am_called_at;

    int64_t grants;     /* by all RMs */
    int64_t excused_at; /* when the counts were last exact, or had a reason not to be */
};

struct checks *checks_create(struct world *world)
{
    return arena_alloc(&world->arena, 1, sizeof(struct checks));
}

static struct rm_status status_at(const struct world *world, int subcluster)
{
    return rm_status(world->rms[subcluster], world->attempt.application);
}

static bool is_any(const struct ask *row)
{
    return strcmp(row->resource_name, RESOURCE_ANY) == 0;
}

static bool is_usable(const struct scenario *scenario, int subcluster)
{
    if (scenario->policy.kind == POLICY_HOME) {
        return subcluster == scenario->home;
    }
    return scenario->policy.kind == POLICY_BROADCAST || scenario->policy.weights[subcluster] > 0;
}

static struct story *find_story(struct checks *checks, struct container_id id)
{
    for (size_t i = 0; i < checks->stories.count; i++) {
        if (checks->stories.items[i].id.number == id.number) {
            return &checks->stories.items[i];
        }
    }
    return NULL;
}

/* ---- Guarantee 1: exact asks ---- */

struct range {
    int64_t least;
    int64_t most;
};

/* How many usable sub-clusters a strict ask may go to for the sake of this row. */
static int servers_of(const struct scenario *scenario, const struct ask *row)
{
    subcluster_set servers = 0;
    for (int n = 0; n < scenario->node_count && row->relax_locality; n++) {
        const struct node *node = &scenario->nodes[n];
        bool is_host = strcmp(row->resource_name, node->host.name) == 0;
        if (is_host || strcmp(row->resource_name, node->host.rack) == 0) {
            bool known = node->listing <= (is_host ? LISTED_WITHOUT_RACK : LISTED) ||
                         scenario->policy.kind == POLICY_BROADCAST;
            int server = known ? node->subcluster : scenario->home;
            servers |= is_usable(scenario, server) ? subcluster_bit(server) : 0;
        }
    }
    return subcluster_count(servers);
}

/* How much of an ANY row can be served. It is a range because a striped rack may count once, or
 * once for each of its owners. Strict jobs have a single key. */
static struct range servable(const struct world *world, const struct ask *any)
{
    if (any->relax_locality) {
        return (struct range){any->containers, any->containers};
    }
    struct am_status am = model_am_status(world->am);
    struct range range = {0};
    for (size_t i = 0; i < am.row_count; i++) {
        int64_t servers = servers_of(&world->scenario, &am.rows[i]);
        range.least += servers ? am.rows[i].containers : 0;
        range.most += servers * am.rows[i].containers;
    }
    range.least = range.least < any->containers ? range.least : any->containers;
    range.most = range.most < any->containers ? range.most : any->containers;
    return range;
}

static const char *inexact_key(struct world *world, const struct ask *any)
{
    const struct scenario *scenario = &world->scenario;
    struct range wanted = {any->containers, any->containers};
    if (scenario->policy.kind == POLICY_LOCALITY_MULTICAST) {
        wanted = servable(world, any);
    }
    int64_t sum = 0;
    for (int s = 0; s < scenario->rm_count; s++) {
        int32_t count = rm_row_count(world->rms[s], world->attempt.application, any->priority,
                                     any->allocation_request_id, RESOURCE_ANY);
        bool copies = scenario->policy.kind == POLICY_BROADCAST;
        if (copies ? count != any->containers : count > 0 && !is_usable(scenario, s)) {
            return arena_format(&world->scratch, "sc%d holds %d", s, count);
        }
        sum = copies ? count : sum + count;
    }
    if (sum < wanted.least || sum > wanted.most) {
        return arena_format(&world->scratch,
                            "the RMs hold %" PRId64 ", and %" PRId64 " can be served", sum,
                            wanted.least);
    }
    return NULL;
}

static void check_exact_asks(struct world *world)
{
    struct checks *checks = world->checks;
    int64_t grants = 0;
    for (int s = 0; s < world->scenario.rm_count; s++) {
        grants += status_at(world, s).granted;
    }
    struct am_status am = model_am_status(world->am);
    for (size_t i = 0; i < am.row_count && grants == checks->grants; i++) {
        const char *fault = is_any(&am.rows[i]) ? inexact_key(world, &am.rows[i]) : NULL;
        if (fault != NULL) {
            if (world->now > checks->excused_at + TIME_TO_BE_EXACT) {
                world_fail(world, "guarantee 1: the AM wants %s, but %s",
                           trace_row(world, &am.rows[i]), fault);
            }
            return;
        }
    }
    checks->grants = grants;
    checks->excused_at = world->now;
}

bool checks_demand_is_met(struct world *world)
{
    struct am_status am = model_am_status(world->am);
    if (am.state == AM_SATISFIED || am.waiting == 0 || !scenario_is_strict(&world->scenario)) {
        return am.state == AM_SATISFIED;
    }
    for (size_t i = 0; i < am.row_count; i++) {
        if (is_any(&am.rows[i]) && servable(world, &am.rows[i]).least > 0) {
            return false;
        }
    }
    return true;
}

/* ---- Guarantee 2: no surplus ---- */

/* A row that the AM never sent allows nothing. The address holds until the next call. */
static struct ask *allowance(struct world *world, int32_t priority, int64_t request_id,
                             const char *name)
{
    struct checks *checks = world->checks;
    for (size_t i = 0; i < checks->allowances.count; i++) {
        struct ask *row = &checks->allowances.items[i];
        if (row->priority == priority && row->allocation_request_id == request_id &&
            strcmp(row->resource_name, name) == 0) {
            return row;
        }
    }
    struct ask *row = ARRAY_PUSH(&world->arena, checks->allowances);
    *row = (struct ask){.priority = priority,
                        .allocation_request_id = request_id,
                        .resource_name = arena_string(&world->arena, name)};
    return row;
}

static void note_request(struct world *world, struct bytes argument)
{
    struct allocate_request request;
    codec_decode_allocate_request(&world->scratch, argument, &request);
    for (size_t i = 0; i < request.asks.count; i++) {
        const struct ask *sent = &request.asks.items[i];
        struct ask *row =
            allowance(world, sent->priority, sent->allocation_request_id, sent->resource_name);
        row->containers = sent->containers;
        row->relax_locality = sent->relax_locality;
        world->checks->excused_at = world->now;
    }
    for (size_t i = 0; i < request.releases.count; i++) {
        find_story(world->checks, request.releases.items[i])->released = true;
    }
}

/* From ANY down to the host: a level must have room if the one above it does not relax. A grant
 * does not name its rack, so that level binds only where the machine list gives it. */
static void check_no_surplus(struct world *world, const struct container *container,
                             const struct node *node)
{
    const char *levels[] = {RESOURCE_ANY, node->host.rack, node->host.name};
    bool needed = true;
    for (size_t level = 0; level < COUNT_OF(levels); level++) {
        struct ask *row =
            allowance(world, container->priority, container->allocation_request_id, levels[level]);
        bool knowable = levels[level] != node->host.rack || node->listing == LISTED;
        if (needed && knowable && row->containers == 0) {
            world_fail(world, "guarantee 2: the AM gets %s on %s, past its row %s",
                       trace_container(world, container->id), container->host,
                       trace_row(world, row));
        }
        row->containers -= row->containers > 0;
        needed &= !row->relax_locality;
    }
}

/* ---- Guarantee 3: once ---- */

static struct node_tokens *tokens_of(struct world *world, const char *host)
{
    return &world->checks
                ->tokens[scenario_find_node(&world->scenario, host) - world->scenario.nodes];
}

static bool decode_allocation(struct world *world, enum method method,
                              const struct outcome *outcome, struct allocate_response *response)
{
    if (method != METHOD_ALLOCATE || outcome->exception != NULL) {
        return false;
    }
    bool decoded = codec_decode_allocate_response(&world->scratch, outcome->result, response);
    if (!decoded) {
        world_fail(world, "an allocate response is malformed");
    }
    return decoded;
}

void checks_rm_answered(struct world *world, const struct message *reply)
{
    struct checks *checks = world->checks;
    struct line *line = &checks->lines[reply->subcluster];
    struct allocate_response response;
    if (!decode_allocation(world, reply->method, &reply->outcome, &response) ||
        response.response_id == line->response_id) {
        return;
    }
    line->response_id = response.response_id;
    for (size_t i = 0; i < response.allocated.count; i++) {
        *ARRAY_PUSH(&world->arena, checks->stories) =
            (struct story){.id = response.allocated.items[i].id, .subcluster = reply->subcluster};
    }
    for (size_t i = 0; i < response.completed.count; i++) {
        struct story *story = find_story(checks, response.completed.items[i].id);
        if (story != NULL) {
            story->completion_reported = true;
        }
    }
    for (size_t i = 0; i < response.nm_tokens.count; i++) {
        tokens_of(world, response.nm_tokens.items[i].host)->reported++;
    }
}

static void check_grant(struct world *world, const struct container *container)
{
    struct story *story = find_story(world->checks, container->id);
    const char *name = trace_container(world, container->id);
    if (story == NULL || story->delivered) {
        world_fail(world, "guarantee 3: the AM gets %s %s", name, story ? "twice" : "from no RM");
        return;
    }
    story->delivered = true;
    if (tokens_of(world, container->host)->delivered == 0) {
        world_fail(world, "guarantee 3: the AM gets %s without an NM token", name);
    }
    check_no_surplus(world, container, scenario_find_node(&world->scenario, container->host));
}

static void check_completion(struct world *world, struct container_id id)
{
    struct story *story = find_story(world->checks, id);
    const char *name = trace_container(world, id);
    if (story == NULL || !story->delivered) {
        world_fail(world, "guarantee 2: the AM hears that %s, which it never got, has ended", name);
    } else if (story->completion_delivered || !story->completion_reported) {
        world_fail(world, "guarantee 3: the AM hears %s that %s has ended",
                   story->completion_delivered ? "twice" : "wrongly", name);
    } else {
        story->completion_delivered = true;
    }
}

void checks_am_answered(struct world *world, const struct outcome *outcome)
{
    bool killed = world->scenario.ending == ENDING_KILL && world->ending_at != NEVER;
    if (outcome->exception != NULL && !outcome_is_transient(outcome) && !killed) {
        world_fail(world, "the AM gets %s: %s", outcome->exception, outcome->message);
    }
    struct allocate_response response;
    if (!decode_allocation(world, world->am_method, outcome, &response)) {
        return;
    }
    for (size_t i = 0; i < response.nm_tokens.count; i++) {
        tokens_of(world, response.nm_tokens.items[i].host)->delivered++;
    }
    for (size_t i = 0; i < response.allocated.count; i++) {
        check_grant(world, &response.allocated.items[i]);
    }
    for (size_t i = 0; i < response.completed.count; i++) {
        check_completion(world, response.completed.items[i].id);
    }
    if (world->ending_at == NEVER) {
        check_exact_asks(world);
    }
}

static void check_story_is_whole(struct world *world, const struct story *story)
{
    rm_container_array live =
        rm_containers(world->rms[story->subcluster], world->attempt.application, &world->scratch);
    bool lives = false;
    for (size_t i = 0; i < live.count; i++) {
        lives |= live.items[i].id.number == story->id.number;
    }
    const char *name = trace_container(world, story->id);
    if (lives && !story->delivered) {
        world_fail(world, "guarantee 2: %s is neither delivered nor released", name);
    } else if (lives && story->released) {
        world_fail(world, "guarantee 6: the AM's release of %s is lost", name);
    } else if (!lives && story->delivered && !story->completion_delivered) {
        world_fail(world, "guarantee 3: the AM never hears that %s has ended", name);
    }
}

static void check_nothing_is_lost(struct world *world)
{
    const struct checks *checks = world->checks;
    for (size_t i = 0; i < checks->stories.count; i++) {
        check_story_is_whole(world, &checks->stories.items[i]);
    }
    for (int n = 0; n < world->scenario.node_count; n++) {
        const struct node_tokens *tokens = &checks->tokens[n];
        if (tokens->delivered != tokens->reported) {
            world_fail(world, "guarantee 3: the AM gets %d of the %d NM tokens for %s",
                       tokens->delivered, tokens->reported, world->scenario.nodes[n].host.name);
        }
    }
}

/* ---- Guarantee 4: weights hold ---- */

/* Plain asks, alpha 0, room everywhere, and nothing that makes the AM ask twice for one task. */
static bool weights_must_hold(const struct scenario *scenario)
{
    const struct am_job *job = &scenario->job;
    bool must = scenario->policy.kind == POLICY_LOCALITY_MULTICAST && scenario->policy.alpha == 0 &&
                job->style <= AM_REQUEST_IDS && !(job->style == AM_PLAIN && job->late) &&
                !job->blacklists && scenario->container_failures == 0;
    for (int s = 0; s < scenario->rm_count; s++) {
        must &= !scenario->subclusters[s].crowded;
    }
    return must;
}

static void check_weights(struct world *world)
{
    const struct scenario *scenario = &world->scenario;
    struct am_status am = model_am_status(world->am);
    int got[MAX_RMS] = {0};
    for (size_t i = 0; i < am.grant_count; i++) {
        got[scenario_find_node(scenario, am.grants[i].host)->subcluster] += am.grants[i].used;
    }
    double total = 0;
    for (int s = 0; s < scenario->rm_count; s++) {
        total += scenario->policy.weights[s];
    }
    /* One key is rounded once. Many keys are each rounded alone, which evens out only nearly. */
    double tolerance = scenario->job.style == AM_REQUEST_IDS ? 3 : 1.5;
    for (int s = 0; s < scenario->rm_count; s++) {
        double due = am.served * scenario->policy.weights[s] / total;
        if (fabs(got[s] - due) > tolerance) {
            world_fail(world,
                       "guarantee 4: sc%d gives %d of %d containers, and its weight says %.1f", s,
                       got[s], am.served, due);
        }
    }
}

void checks_settled(struct world *world)
{
    world->checks->excused_at = world->now - TIME_TO_BE_EXACT - 1;
    check_exact_asks(world);
    check_nothing_is_lost(world);
    if (weights_must_hold(&world->scenario)) {
        check_weights(world);
    }
}

/* ---- Guarantee 7: a slow RM slows nobody ---- */

static void check_wait(struct world *world, bool answered)
{
    const struct checks *checks = world->checks;
    int64_t budget = world->scenario.timing.allocate_budget;
    bool has_reason = false;
    for (int s = 0; s < world->scenario.rm_count; s++) {
        has_reason |= checks->lines[s].busy && world->now <= checks->lines[s].called_at + budget;
    }
    if (world->now > checks->am_called_at + budget) {
        world_fail(world, "guarantee 7: allocate takes %" PRId64 " ms",
                   world->now - checks->am_called_at);
    } else if (!answered && !has_reason) {
        world_fail(world, "guarantee 7: allocate waits, though no RM is about to answer");
    }
}

/* ---- Guarantee 8: nothing is left behind ---- */

const char *checks_leftover(struct world *world)
{
    for (int s = 0; s < world->scenario.rm_count; s++) {
        struct rm_status status = status_at(world, s);
        if (status.live || status.containers > 0) {
            return arena_format(&world->scratch, "the application lives on at sc%d", s);
        }
    }
    if (world->scenario.ending == ENDING_FINISH &&
        model_am_status(world->am).state != AM_FINISHED) {
        return "the AM cannot finish";
    }
    return daemon_is_idle(world->daemon) ? NULL : "the daemon still holds the application";
}

/* ---- Guarantee 9: RMs are spared ---- */

/* Each AM call pays for one allocate. One that found the line busy may be made up for later, so the
 * credit can reach two. A silent AM pays for nothing at home, which is what guarantee 8 asks. */
static void pay_for_allocates(struct world *world)
{
    for (int s = 0; s < world->scenario.rm_count; s++) {
        struct line *line = &world->checks->lines[s];
        line->credit += line->credit < 2;
    }
}

static void check_call(struct world *world, const struct rm_call *call)
{
    struct line *line = &world->checks->lines[call->subcluster];
    if (line->busy) {
        world_fail(world, "guarantee 9: two calls to sc%d are in flight", call->subcluster);
    }
    bool keeps_alive = call->subcluster != world->scenario.home &&
                       world->now >= line->called_at + KEEP_ALIVE_INTERVAL;
    line->busy = true;
    line->called_at = world->now;
    if (call->method == METHOD_ALLOCATE && !keeps_alive && line->credit-- == 0) {
        world_fail(world, "guarantee 9: sc%d gets more heartbeats than the AM makes",
                   call->subcluster);
    }
}

void checks_connections_lost(struct world *world)
{
    for (int s = 0; s < world->scenario.rm_count; s++) {
        world->checks->lines[s].busy = false;
    }
    pay_for_allocates(world); /* to fetch each RM's last reply */
    world->checks->am_is_waiting = false;
    world->checks->excused_at = world->now;
}

void checks_step(struct world *world, const struct event *event, const struct update *update)
{
    struct checks *checks = world->checks;
    if (event->kind == EVENT_RM_REPLY) {
        checks->lines[event->subcluster].busy = false;
    } else if (event->kind == EVENT_AM_CALL) {
        checks->am_called_at = world->now;
        checks->am_is_waiting = !update->refused;
        pay_for_allocates(world);
        if (event->method == METHOD_ALLOCATE) {
            note_request(world, event->argument);
        }
    }
    for (size_t i = 0; i < update->calls.count; i++) {
        check_call(world, &update->calls.items[i]);
    }
    if (update->answered && !checks->am_is_waiting) {
        world_fail(world, "the core answers a call that nobody made");
    }
    if (checks->am_is_waiting && world->am_method == METHOD_ALLOCATE) {
        check_wait(world, update->answered);
    }
    checks->am_is_waiting &= !update->answered;
}
