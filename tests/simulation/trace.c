#include "tests/simulation/trace.h"

#include <inttypes.h>

#include "common/codec/codec.h"
#include "tests/simulation/faults.h"

static void begin_line(const struct world *world)
{
    printf("%8.3f  ", (double)world->now / 1000);
}

void trace(struct world *world, const char *format, ...)
{
    if (world->tracing) {
        va_list arguments;
        va_start(arguments, format);
        const char *text = arena_vformat(&world->scratch, format, arguments);
        va_end(arguments);
        begin_line(world);
        puts(text);
    }
}

const char *trace_job(const struct job *job)
{
    static const char *const names[MAX_JOBS] = {"job 0: ", "job 1: ", "job 2: "};
    return job->world->scenario.job_count > 1 ? names[job->number] : "";
}

const char *trace_container(struct world *world, struct container_id id)
{
    int64_t sequence = id.number & ((INT64_C(1) << CONTAINER_SEQUENCE_BITS) - 1);
    return arena_format(&world->scratch, "c%" PRId64 ".%" PRId64, container_id_epoch(id), sequence);
}

const char *trace_row(struct world *world, const struct ask *row)
{
    return arena_format(&world->scratch, "p%d/%" PRId64 "/%s=%d%s", row->priority,
                        row->allocation_request_id, row->resource_name, row->containers,
                        row->relax_locality ? "" : "!");
}

const char *trace_rule(struct world *world, const struct rule *rule)
{
    struct arena *arena = &world->scratch;
    return arena_format(
        arena, "%s by %s%s",
        rule->kind == RULE_GATHER ? "gather"
                                  : arena_format(arena, "spread at most %d", rule->others + 1),
        scope_name(rule->scope),
        rule->role.has_priority ? arena_format(arena, " for priority %d", rule->role.priority)
                                : "");
}

static void trace_placement(struct world *world, const struct placement *placement)
{
    static const char *const packings[] = {"none", "pack", "spread"};
    trace(world, "packing: %s", packings[placement->packing]);
    for (size_t i = 0; i < placement->rule_count; i++) {
        const struct rule *rule = &placement->rules[i];
        trace(world, "rule: %s, %s", trace_rule(world, rule),
              rule->required ? "required"
                             : arena_format(&world->scratch, "for %" PRId64 " ms", rule->delay_ms));
    }
    for (size_t i = 0; i < placement->tier_count; i++) {
        trace(world, "tier: %s", placement->tiers[i] == ELASTIC_TIER ? "elastic" : "other");
    }
    for (int n = 0; n < world->scenario.node_count && placement->tier_count > 0; n++) {
        if (world->scenario.nodes[n].elastic) {
            trace(world, "%s is elastic", world->scenario.nodes[n].host.name);
        }
    }
    for (enum scope scope = SCOPE_RACK; scope <= SCOPE_ANYWHERE; scope++) {
        if (placement->widens[scope]) {
            trace(world, "ladder: %s after %" PRId64 " ms", scope_name(scope),
                  placement->widen_after_ms[scope]);
        }
    }
}

static void trace_traits(struct world *world, const struct job_traits *traits)
{
    const struct am_job *job = &traits->am;
    trace(world,
          "job: %s%s%s, %d containers, heartbeat %d to %d ms%s%s%s, tasks last %d heartbeats, "
          "%d updates each",
          am_style_name(job->style), job->request ? " by SchedulingRequests" : "",
          traits->is_rejected ? " that are not supported" : "", job->containers, traits->heartbeat,
          traits->idle_heartbeat, job->late ? ", late" : "", job->blacklists ? ", blacklists" : "",
          traits->keeps_containers ? ", attempts keep containers" : "", job->task_heartbeats,
          job->updates);
    if (world->scenario.dominant) {
        trace(world, "each takes %d cores and %d GPUs", job->vcores, job->gpus);
    }
    const struct gang_terms *gang = &traits->placement.gang;
    if (gang->size > 0) {
        static const char *const sources[] = {"", "a tag", "the queue", "requests"};
        trace(world, "%s gang of %d in %s, timeout %d ms, expiry %" PRId64 " ms, %d large tasks%s",
              gang->soft ? "soft" : "hard", gang->size, sources[world->scenario.gang_source],
              gang->timeout_ms, world->scenario.timing.container_expiry, job->large_tasks,
              world->scenario.gangs_compete ? ", competing" : "");
    }
    trace_placement(world, &traits->placement);
}

void trace_scenario(struct world *world)
{
    static const char *const listings[] = {"listed", "listed without its rack", "unlisted"};
    const struct scenario *scenario = &world->scenario;
    if (!world->tracing) {
        return;
    }
    for (int j = 0; j < scenario->job_count; j++) {
        trace_traits(world, &scenario->jobs[j]);
    }
    trace(world, "policy: %s, alpha %.2f, rebalance after %" PRId64 " ms, small up to %d%s",
          policy_name(scenario->policy.kind), scenario->policy.alpha,
          scenario->timing.rebalance_after, scenario->policy.small_job_containers,
          scenario->policy.start_at_register ? ", start at register" : "");
    for (int s = 0; s < scenario->rm_count; s++) {
        const struct subcluster_traits *traits = &scenario->subclusters[s];
        trace(world, "sc%d: weight %.1f, delay up to %d ms, tick %d ms, bound by %s%s%s%s", s,
              scenario->policy.weights[s], traits->max_delay, traits->tick, traits->scarce,
              s == scenario->home ? ", home" : "",
              !traits->crowded      ? ""
              : traits->hides_crowd ? ", crowded unseen"
                                    : ", crowded",
              traits->lacks_queue ? ", lacks the queue" : "");
    }
    trace(world, "faults until %" PRId64 " ms%s", scenario->room_at,
          scenario->epochs_clash ? ", epochs clash" : "");
    for (enum fault fault = 0; fault < FAULT_COUNT; fault++) {
        if (scenario->faults[fault] > 0) {
            trace(world, "%s: %d times", faults_name(fault), scenario->faults[fault]);
        }
    }
    for (int n = 0; n < scenario->node_count; n++) {
        const struct node *node = &scenario->nodes[n];
        trace(world, "%s: in %s, %s", node->host.name, node->host.rack, listings[node->listing]);
    }
}

static void print_request(struct world *world, const struct allocate_request *request)
{
    printf(" #%d", request->response_id);
    for (size_t i = 0; i < request->asks.count; i++) {
        printf(" %s", trace_row(world, &request->asks.items[i]));
    }
    for (size_t i = 0; i < request->scheduling_requests.count; i++) {
        const struct scheduling_request *asked = &request->scheduling_requests.items[i];
        printf(" request:p%d/%" PRId64 "=%d", asked->priority, asked->allocation_request_id,
               asked->containers);
    }
    for (size_t i = 0; i < request->updates.count; i++) {
        printf(" update:%s/v%d", trace_container(world, request->updates.items[i].id),
               request->updates.items[i].version);
    }
    for (size_t i = 0; i < request->releases.count; i++) {
        printf(" release:%s", trace_container(world, request->releases.items[i]));
    }
    for (size_t i = 0; i < request->blacklist_additions.count; i++) {
        printf(" shun:%s", request->blacklist_additions.items[i]);
    }
    for (size_t i = 0; i < request->blacklist_removals.count; i++) {
        printf(" unshun:%s", request->blacklist_removals.items[i]);
    }
}

/* As in "job 1: core0 -> sc2". A sub-cluster below 0 stands for the AM. */
static const char *route_of(const struct job *job, int daemon, const char *arrow, int subcluster)
{
    struct arena *arena = &job->world->scratch;
    return subcluster < 0
               ? arena_format(arena, "%sAM %s core%d", trace_job(job), arrow, daemon)
               : arena_format(arena, "%score%d %s sc%d", trace_job(job), daemon, arrow, subcluster);
}

static void print_call(struct world *world, const char *route, enum method method,
                       struct bytes argument)
{
    begin_line(world);
    printf("%-12s %s", route, method_name(method));
    struct allocate_request request;
    if (method == METHOD_ALLOCATE &&
        codec_decode_allocate_request(&world->scratch, argument, &request)) {
        print_request(world, &request);
    }
    putchar('\n');
}

void trace_am_call(const struct job *job)
{
    if (job->world->tracing) {
        print_call(job->world, route_of(job, job->daemon, "->", -1), job->call.method,
                   job->call.argument);
    }
}

static void print_response(struct world *world, const struct allocate_response *response)
{
    printf(" #%d", response->response_id);
    for (size_t i = 0; i < response->allocated.count; i++) {
        const struct container *container = &response->allocated.items[i];
        printf(" %s:p%d/%" PRId64 "/%s", trace_container(world, container->id), container->priority,
               container->allocation_request_id, container->host);
    }
    for (size_t i = 0; i < response->completed.count; i++) {
        printf(" ended:%s", trace_container(world, response->completed.items[i].id));
    }
    for (size_t i = 0; i < response->updated_containers.count; i++) {
        const struct container *container = &response->updated_containers.items[i].container;
        printf(" updated:%s/v%d", trace_container(world, container->id), container->version);
    }
    for (size_t i = 0; i < response->update_errors.count; i++) {
        const struct update_error *error = &response->update_errors.items[i];
        printf(" %s:%s/v%d", error->reason, trace_container(world, error->update.id),
               error->update.version);
    }
    for (size_t i = 0; i < response->preemption.negotiable.count; i++) {
        printf(" warning:%s", trace_container(world, response->preemption.negotiable.items[i]));
    }
    for (size_t i = 0; i < response->previous_containers.count; i++) {
        printf(" kept:%s", trace_container(world, response->previous_containers.items[i].id));
    }
    printf("%s%s", response->rejected_scheduling_requests.count > 0 ? " rejections" : "",
           response->amrm_token.identifier.size > 0 ? " rolled" : "");
    for (size_t i = 0; i < response->nm_tokens.count; i++) {
        printf(" token:%s", response->nm_tokens.items[i].host);
    }
}

static void print_outcome(struct world *world, const char *route, enum method method,
                          const struct outcome *outcome)
{
    begin_line(world);
    printf("%-12s", route);
    struct allocate_response response;
    struct register_response registration;
    if (outcome->exception != NULL) {
        printf(" %s: %s", outcome->exception, outcome->message);
    } else if (method == METHOD_ALLOCATE &&
               codec_decode_allocate_response(&world->scratch, outcome->result, &response)) {
        print_response(world, &response);
    } else if (method == METHOD_REGISTER &&
               codec_decode_register_response(&world->scratch, outcome->result, &registration)) {
        printf(" registered");
        print_response(world, &(struct allocate_response){
                                  .previous_containers = registration.previous_containers,
                                  .nm_tokens = registration.previous_nm_tokens});
    } else {
        printf(" ok");
    }
    putchar('\n');
}

void trace_reply(const struct message *reply)
{
    if (reply->job->world->tracing) {
        print_outcome(reply->job->world,
                      route_of(reply->job, reply->daemon, "<-", reply->subcluster), reply->method,
                      &reply->outcome);
    }
}

void trace_update(const struct job *job, int daemon, enum method am_method,
                  const struct update *update)
{
    struct world *world = job->world;
    if (!world->tracing) {
        return;
    }
    for (size_t i = 0; i < update->notices.count; i++) {
        trace(world, "%slog: %s %s", trace_job(job), update->notices.items[i].event,
              update->notices.items[i].text);
    }
    for (size_t i = 0; i < update->calls.count; i++) {
        const struct rm_call *call = &update->calls.items[i];
        print_call(world, route_of(job, daemon, "->", call->subcluster), call->method,
                   call->argument);
    }
    if (update->refused || update->answered) {
        print_outcome(world, route_of(job, daemon, "<-", -1), am_method,
                      update->refused ? &update->refusal : &update->answer);
    }
    if (update->ended) {
        trace(world, "%score%d has ended", trace_job(job), daemon);
    }
}
