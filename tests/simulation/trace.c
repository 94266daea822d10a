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

static void trace_placement(struct world *world)
{
    static const char *const packings[] = {"none", "pack", "spread"};
    const struct placement *placement = &world->scenario.placement;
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

void trace_scenario(struct world *world)
{
    static const char *const listings[] = {"listed", "listed without its rack", "unlisted"};
    const struct scenario *scenario = &world->scenario;
    const struct am_job *job = &scenario->job;
    trace(world, "job: %s, %d containers, heartbeat %d ms%s%s, tasks last %d heartbeats",
          am_style_name(job->style), job->containers, scenario->heartbeat,
          job->late ? ", late" : "", job->blacklists ? ", blacklists" : "", job->task_heartbeats);
    trace(world, "policy: %s, alpha %.2f, rebalance after %" PRId64 " ms%s",
          policy_name(scenario->policy.kind), scenario->policy.alpha,
          scenario->timing.rebalance_after,
          scenario->policy.start_at_register ? ", start at register" : "");
    trace_placement(world);
    for (int s = 0; s < scenario->rm_count; s++) {
        const struct subcluster_traits *traits = &scenario->subclusters[s];
        trace(world, "sc%d: weight %.1f, delay up to %d ms, tick %d ms%s%s%s", s,
              scenario->policy.weights[s], traits->max_delay, traits->tick,
              s == scenario->home ? ", home" : "",
              !traits->crowded      ? ""
              : traits->hides_crowd ? ", crowded unseen"
                                    : ", crowded",
              traits->lacks_queue ? ", lacks the queue" : "");
    }
    trace(world, "faults until %" PRId64 " ms%s%s", scenario->room_at,
          scenario->epochs_clash ? ", epochs clash" : "",
          scenario->keeps_containers ? ", attempts keep containers" : "");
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

void trace_call(struct world *world, const char *route, enum method method, struct bytes argument)
{
    if (!world->tracing) {
        return;
    }
    begin_line(world);
    printf("%-12s %s", route, method_name(method));
    struct allocate_request request;
    if (method == METHOD_ALLOCATE &&
        codec_decode_allocate_request(&world->scratch, argument, &request)) {
        print_request(world, &request);
    }
    putchar('\n');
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
    if (outcome->exception != NULL) {
        printf(" %s: %s", outcome->exception, outcome->message);
    } else if (method == METHOD_ALLOCATE &&
               codec_decode_allocate_response(&world->scratch, outcome->result, &response)) {
        print_response(world, &response);
    } else {
        printf(" ok");
    }
    putchar('\n');
}

void trace_reply(struct world *world, const struct message *reply)
{
    if (world->tracing) {
        print_outcome(world, arena_format(&world->scratch, "core <- sc%d", reply->subcluster),
                      reply->method, &reply->outcome);
    }
}

void trace_update(struct world *world, const struct update *update)
{
    if (!world->tracing) {
        return;
    }
    for (size_t i = 0; i < update->notices.count; i++) {
        trace(world, "log: %s %s", update->notices.items[i].event, update->notices.items[i].text);
    }
    for (size_t i = 0; i < update->calls.count; i++) {
        const struct rm_call *call = &update->calls.items[i];
        trace_call(world, arena_format(&world->scratch, "core -> sc%d", call->subcluster),
                   call->method, call->argument);
    }
    if (update->refused || update->answered) {
        print_outcome(world, "AM <- core", world->am_method,
                      update->refused ? &update->refusal : &update->answer);
    }
    if (update->ended) {
        trace(world, "the core has ended");
    }
}
