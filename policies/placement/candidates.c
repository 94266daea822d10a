#include "policies/placement/candidates.h"

#include <assert.h>
#include <string.h>

#undef uthash_malloc
#undef uthash_free
#define uthash_malloc(size) arena_alloc(candidates->arena, 1, size)
#define uthash_free(memory, size) ((void)0)

static struct candidate_rack *rack_named(struct candidates *candidates, const char *name)
{
    uint64_t id = hash_of_name(candidates->setting.hash_key, name ? name : "");
    struct candidate_rack *rack;
    HASH_FIND_BYHASHVALUE(hh, candidates->racks, &id, sizeof(id), (unsigned)id, rack);
    if (rack == NULL) {
        rack = arena_alloc(candidates->arena, 1, sizeof(*rack));
        rack->id = id;
        HASH_ADD_BYHASHVALUE(hh, candidates->racks, id, sizeof(id), (unsigned)id, rack);
    }
    return rack;
}

static struct rack_request *request_for(struct candidates *candidates, struct candidate_rack *rack)
{
    if (!rack->request.requested) {
        rack->request.requested = true;
        *ARRAY_PUSH(candidates->arena, candidates->requested_racks) = rack;
    }
    return &rack->request;
}

static void weigh(struct candidate *candidate)
{
    int64_t whole = candidate->machine->capability.memory_mb;
    candidate->fullness = whole > 0 ? 1 - (double)candidate->free.memory_mb / (double)whole : 1;
}

static struct candidate *meet(struct candidates *candidates, const struct machine *machine)
{
    const struct picker_setting *setting = &candidates->setting;
    struct hash_key salted = {0};
    memcpy(salted.bytes, &setting->salt, sizeof(setting->salt));

    struct candidate *candidate = arena_alloc(candidates->arena, 1, sizeof(*candidate));
    candidate->machine = machine;
    candidate->rack = rack_named(candidates, machine->rack);
    candidate->next_in_rack = candidate->rack->first_host;
    candidate->rack->first_host = candidate;
    candidate->tier = tiers_of_host(setting->tiers, machine->host, machine->subcluster);
    candidate->excluded = setting->excludes != NULL && setting->excludes(setting->context, machine);
    candidate->lot = hash_of_name(&salted, machine->host);
    resource_add(candidates->arena, &candidate->free, &machine->capability);
    resource_take(&candidate->free, &machine->used, setting->as_if_empty ? 0 : 1);
    weigh(candidate);
    return candidate;
}

int32_t candidates_fitting(const struct candidates *candidates, const struct resource *room)
{
    struct resource size = *candidates->question->size;
    size.vcores = 0;
    return resource_count_within(&size, room);
}

static void measure(const struct candidates *candidates, struct candidate *candidate)
{
    candidate->now.room =
        subcluster_in(candidate->machine->subcluster, candidates->setting.with_cores)
            ? resource_count_within(candidates->question->size, &candidate->free)
            : candidates_fitting(candidates, &candidate->free);
    candidate->now.has_cores = candidate->free.vcores >= candidates->question->size->vcores;
}

static size_t rank_of(const struct placement *placement, int tier)
{
    size_t rank = 0;
    while (rank < placement->tier_count && placement->tiers[rank] != tier) {
        rank++;
    }
    return rank;
}

static enum exclusion exclusion_of(const struct candidates *candidates,
                                   const struct candidate *candidate)
{
    const struct picker_question *question = candidates->question;
    const struct machine *machine = candidate->machine;
    size_t tiers = question->placement->tier_count;
    if (!subcluster_in(machine->subcluster, question->blend->over)) {
        return EXCLUSION_UNLISTED;
    }
    if (!machine->running && !candidates->setting.as_if_empty) {
        return EXCLUSION_DOWN;
    }
    if (strcmp(machine->label, question->label) != 0) {
        return EXCLUSION_LABEL;
    }
    if (tiers > 0 && candidate->now.tier_rank == tiers) {
        return EXCLUSION_TIER;
    }
    if (candidate->now.room == 0 && candidates_fitting(candidates, &machine->capability) == 0) {
        return EXCLUSION_SIZE;
    }
    return candidate->excluded ? EXCLUSION_BLACKLIST : EXCLUSION_NONE;
}

struct candidate *candidates_get(struct candidates *candidates, const struct machine *machine)
{
    size_t count;
    const struct machine *first =
        inventory_machines(candidates->setting.inventory, machine->subcluster, &count);
    struct candidate ***known = &candidates->by_subcluster[machine->subcluster];
    if (*known == NULL) {
        *known = arena_alloc(candidates->arena, count, sizeof(struct candidate *));
    }
    struct candidate *candidate = (*known)[machine - first];
    if (candidate == NULL) {
        candidate = (*known)[machine - first] = meet(candidates, machine);
    }
    if (candidate->series != candidates->series.number) {
        candidate->series = candidates->series.number;
        candidate->now = (struct standing){
            .tier_rank = rank_of(candidates->question->placement, candidate->tier),
            .failed = subcluster_in(machine->subcluster, candidates->question->avoided),
        };
        measure(candidates, candidate);
        candidate->now.exclusion = exclusion_of(candidates, candidate);
    }
    return candidate;
}

/* Returns true if the row names a host, and not a rack or something unknown. */
static bool note_request(struct candidates *candidates, const struct ask *row)
{
    const char *name = row->resource_name;
    const struct machine *machine = inventory_find(candidates->setting.inventory, name);
    if (machine != NULL) {
        struct candidate *candidate = candidates_get(candidates, machine);
        if (candidate->requested == 0) {
            *ARRAY_PUSH(candidates->arena, candidates->requested_hosts) = candidate;
        }
        candidate->requested = row->containers;
        request_for(candidates, candidate->rack);
        candidates->requested_subclusters |= subcluster_bit(machine->subcluster);
        return true;
    }
    const struct topology *topology = candidates->setting.topology;
    struct location location = topology ? topology_locate(topology, name) : (struct location){0};
    if (location.kind == LOCATION_HOST) {
        const char *rack = topology_rack_of_host(topology, name);
        if (rack != NULL) {
            request_for(candidates, rack_named(candidates, rack));
        }
        candidates->requested_subclusters |= location.owners;
        return true;
    }
    *request_for(candidates, rack_named(candidates, name)) = (struct rack_request){
        .requested = true,
        .has_row = true,
        .relaxed = row->relax_locality,
        .left = row->containers,
    };
    /* A strict rack row only goes with a host, whose rack may span other sub-clusters. */
    candidates->requested_subclusters |= row->relax_locality ? location.owners : 0;
    return false;
}

static uint32_t roles_of(const struct picker_question *question)
{
    static_assert(2 * MAX_RULES <= 32, "the roles fit in a word");
    uint32_t roles = 0;
    for (size_t i = 0; i < question->placement->rule_count; i++) {
        const struct rule *rule = &question->placement->rules[i];
        roles = roles << 1 | role_covers(&rule->role, question->priority, question->tags);
        roles = roles << 1 | role_covers(&rule->counted, question->priority, question->tags);
    }
    return roles;
}

static bool continues(const struct series *series, const struct picker_question *question)
{
    return series->open && series->over == question->blend->over &&
           series->avoided == question->avoided && series->roles == roles_of(question) &&
           strcmp(series->label, question->label) == 0 &&
           resource_equal(&series->size, question->size) &&
           placement_picks_alike(&series->placement, question->placement);
}

static void begin_series(struct candidates *candidates, const struct picker_question *question)
{
    candidates->effort += candidates->series.cost;
    candidates->series = (struct series){
        .number = candidates->series.number + 1,
        .open = true,
        .roles = roles_of(question),
        .size = *question->size,
        .label = question->label,
        .placement = *question->placement,
        .over = question->blend->over,
        .avoided = question->avoided,
    };
    candidates->scaned = false;
    candidates->listed = question->blend->over & inventory_current(candidates->setting.inventory);
}

static void forget_requests(struct candidates *candidates)
{
    while (candidates->requested_hosts.count > 0) {
        candidates->requested_hosts.items[--candidates->requested_hosts.count]->requested = 0;
    }
    while (candidates->requested_racks.count > 0) {
        candidates->requested_racks.items[--candidates->requested_racks.count]->request =
            (struct rack_request){0};
    }
    candidates->requested_subclusters = 0;
}

bool candidates_begin(struct candidates *candidates, const struct picker_question *question)
{
    bool is_new = !continues(&candidates->series, question);
    if (is_new) {
        begin_series(candidates, question);
    }
    candidates->question = question;
    forget_requests(candidates);
    int64_t on_hosts = 0;
    int64_t on_racks = 0;
    for (size_t i = 0; i < question->requests.count; i++) {
        const struct ask *row = &question->requests.items[i];
        if (row->containers > 0 && strcmp(row->resource_name, RESOURCE_ANY) != 0) {
            *(note_request(candidates, row) ? &on_hosts : &on_racks) += row->containers;
        }
    }
    candidates->requested_containers = on_hosts > on_racks ? on_hosts : on_racks;
    return is_new;
}

static enum exclusion further(enum exclusion a, enum exclusion b)
{
    return a > b ? a : b;
}

void candidates_examine(struct candidates *candidates)
{
    if (candidates->scaned) {
        return;
    }
    candidates->scaned = true;
    FOR_EACH_SUBCLUSTER (s, candidates->listed) {
        struct scan_of_hosts *scan = &candidates->scans[s];
        size_t count;
        const struct machine *machines =
            inventory_machines(candidates->setting.inventory, s, &count);
        scan->allowed.count = 0;
        scan->furthest = EXCLUSION_UNLISTED;
        for (size_t i = 0; i < count; i++) {
            struct candidate *candidate = candidates_get(candidates, &machines[i]);
            scan->furthest = further(scan->furthest, candidate->now.exclusion);
            if (candidate->now.exclusion == EXCLUSION_NONE) {
                *ARRAY_PUSH(candidates->arena, scan->allowed) = candidate;
            }
        }
        candidates->series.cost += (int64_t)count;
    }
}

static void add_near(struct candidates *candidates, struct candidate *candidate)
{
    candidates->effort++;
    if (subcluster_in(candidate->machine->subcluster, candidates->listed)) {
        *ARRAY_PUSH(candidates->arena, candidates->near) = candidate;
    }
}

candidate_array candidates_near(struct candidates *candidates, enum nearness nearness)
{
    candidates->near.count = 0;
    if (nearness == NEAR_HOST) {
        for (size_t i = 0; i < candidates->requested_hosts.count; i++) {
            add_near(candidates, candidates->requested_hosts.items[i]);
        }
        return candidates->near;
    }
    /* The rack of a requested host is requested too. */
    for (size_t i = 0; i < candidates->requested_racks.count; i++) {
        struct candidate *host = candidates->requested_racks.items[i]->first_host;
        for (; host != NULL; host = host->next_in_rack) {
            add_near(candidates, host);
        }
    }
    return candidates->near;
}

subcluster_set candidates_wide(const struct candidates *candidates, enum nearness nearness)
{
    if (nearness == NEAR_SUBCLUSTER) {
        return candidates->listed & candidates->requested_subclusters;
    }
    return nearness == NEAR_NOTHING ? candidates->listed : 0;
}

enum exclusion candidates_furthest(struct candidates *candidates)
{
    enum nearness widest = candidates_widest(candidates->question->reach);
    enum exclusion furthest = EXCLUSION_UNLISTED;
    FOR_EACH_SUBCLUSTER (s, candidates->listed) {
        bool within_reach = subcluster_in(s, candidates_wide(candidates, widest));
        enum exclusion exclusion = candidates->scans[s].furthest;
        furthest = further(furthest, within_reach || exclusion < EXCLUSION_REACH ? exclusion
                                                                                 : EXCLUSION_REACH);
    }
    candidate_array near = candidates_near(candidates, widest);
    for (size_t i = 0; i < near.count; i++) {
        if (candidates_reach(candidates, near.items[i]) > 0) {
            furthest = further(furthest, near.items[i]->now.exclusion);
        }
    }
    return furthest;
}

int32_t candidates_quota(const struct candidates *candidates, const struct candidate *candidate,
                         enum nearness nearness)
{
    const struct rack_request *rack = &candidate->rack->request;
    if (nearness == NEAR_HOST) {
        return at_most(candidate->requested, rack->has_row ? rack->left : INT32_MAX);
    }
    if (nearness == NEAR_ASKED_RACK) {
        return rack->relaxed ? rack->left : 0;
    }
    bool near = nearness == NEAR_NOTHING || rack->requested ||
                (nearness == NEAR_SUBCLUSTER &&
                 subcluster_in(candidate->machine->subcluster, candidates->requested_subclusters));
    return near ? INT32_MAX : 0;
}

enum nearness candidates_widest(enum scope reach)
{
    static const enum nearness widest[] = {
        [SCOPE_HOST] = NEAR_ASKED_RACK,
        [SCOPE_RACK] = NEAR_RACK,
        [SCOPE_SUBCLUSTER] = NEAR_SUBCLUSTER,
        [SCOPE_ANYWHERE] = NEAR_NOTHING,
    };
    return widest[reach];
}

int32_t candidates_reach(const struct candidates *candidates, const struct candidate *candidate)
{
    int32_t quota =
        candidates_quota(candidates, candidate, candidates_widest(candidates->question->reach));
    return quota > 0 ? quota : candidates_quota(candidates, candidate, NEAR_HOST);
}

struct container_place candidates_place(const struct candidates *candidates,
                                        const struct candidate *candidate)
{
    return (struct container_place){
        .host = candidate->machine->host,
        .rack = candidate->machine->rack,
        .subcluster = candidate->machine->subcluster,
        .priority = candidates->question->priority,
        .tags = candidates->question->tags,
    };
}

int32_t candidates_allowance(const struct candidates *candidates, const struct candidate *candidate,
                             enum scope scope)
{
    const struct placement *placement = candidates->question->placement;
    struct container_place newcomer = candidates_place(candidates, candidate);
    int32_t allowance = INT32_MAX;
    for (size_t i = 0; i < placement->rule_count && allowance > 0; i++) {
        const struct rule *rule = &placement->rules[i];
        if (scope == SCOPE_ANYWHERE || scope == rule->scope) {
            allowance =
                at_most(allowance, container_counts_allowance(candidates->setting.container_counts,
                                                              rule, &newcomer));
        }
    }
    return allowance;
}

void candidates_take(struct candidates *candidates, struct candidate *candidate, int32_t containers)
{
    struct container_place container_place = candidates_place(candidates, candidate);
    container_counts_add_many(candidates->setting.container_counts, &container_place, containers);

    struct rack_request *rack = &candidate->rack->request;
    rack->left -= at_most(containers, rack->left);
    candidate->requested -= at_most(containers, candidate->requested);
    candidate->picked += containers;

    int32_t fitting = at_most(containers, candidate->now.room);
    candidate->waiting += containers - fitting;
    resource_take(&candidate->free, candidates->question->size, fitting);
    weigh(candidate);
    measure(candidates, candidate);
}
