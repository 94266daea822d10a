#include "proxy/core/placement/gang_fit.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "proxy/core/placement/grant_matching.h"
#include "proxy/core/placement/picker_setup.h"
#include "proxy/core/placement/placed_demand.h"

/* In one trial. If all of these have room, the other keys are taken to have it too. */
enum { KEYS_EXAMINED = 1000 };

/* One by one, for a gang that starts to form. */
enum { SUBCLUSTERS_TRIED = 16 };

enum outlook {
    AS_LISTED,
    AT_BEST,
    AT_BEST_ALONE, /* the application's other containers have ended too */
};

struct trial {
    const struct gang_members *members;
    enum outlook outlook;
    bool packs;
    struct arena scratch;
    struct picker *picker;
    size_t examined; /* keys */
    bool is_spent;   /* it has done all that one step can bear */
    bool has_rules;
    struct gang_fit fit;
};

static int compare_numbers(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int compare_by_size(const void *left, const void *right)
{
    const struct key *a = *(struct key *const *)left;
    const struct key *b = *(struct key *const *)right;
    const struct resource *one = a->any->spec->size;
    const struct resource *other = b->any->spec->size;
    return compare_numbers(a->any->relax_locality, b->any->relax_locality) ?:
           compare_numbers((int64_t)other->custom.count, (int64_t)one->custom.count) ?:
           compare_numbers(other->memory_mb, one->memory_mb) ?:
           compare_numbers((int64_t)a->any->stored.serial, (int64_t)b->any->stored.serial);
}

static int compare_by_priority(const void *left, const void *right)
{
    const struct key *a = *(struct key *const *)left;
    const struct key *b = *(struct key *const *)right;
    return compare_numbers(a->id.priority, b->id.priority) ?: compare_by_size(left, right);
}

/* Where only some of the asks will be in the gang, they are those that an RM would serve first. */
void gang_fit_sort(struct gang_members *members)
{
    qsort(members->keys.items, members->keys.count, sizeof(struct key *),
          members->asked > members->terms.size ? compare_by_priority : compare_by_size);
}

static void note_picks(struct trial *trial, const struct placement *placement, pick_array picks,
                       struct gang_part *part)
{
    const struct step *step = trial->members->step;
    for (size_t i = 0; i < picks.count; i++) {
        const struct machine *machine = picks.items[i].machine;
        int tier =
            tiers_of_host(queues_tiers(step->view->queues), machine->host, machine->subcluster);
        for (size_t rank = trial->fit.worst_tier; rank < placement->tier_count; rank++) {
            trial->fit.worst_tier = placement->tiers[rank] == tier ? rank : trial->fit.worst_tier;
        }
        *ARRAY_PUSH(step->arena, part->picks) = picks.items[i];
        part->containers += picks.items[i].containers;
    }
}

/* What the gang needs beyond `containers` of this key, in containers of the key's size. */
static int32_t followers_of(const struct trial *trial, const struct key *key, int32_t containers)
{
    const struct gang_members *members = trial->members;
    int64_t left = members->terms.size - trial->fit.containers - containers;
    double size_mb = fmax(1, (double)key->any->spec->size->memory_mb);
    double followers = 0;
    for (size_t i = 0; i < members->keys.count && left > 0; i++) {
        const struct row *other = members->keys.items[i]->any;
        int64_t count = other->key == key ? 0 : row_need(other) - trial->fit.parts[i].containers;
        followers += (double)MIN(count, left) * (double)other->spec->size->memory_mb / size_mb;
        left -= MIN(count, left);
    }
    return (int32_t)fmin(ceil(followers), MAX_GANG_SIZE);
}

static void try_key(struct trial *trial, const struct key *key, int32_t containers,
                    struct gang_part *part)
{
    struct application *application = trial->members->application;
    subcluster_set over = trial->fit.over & picker_setup_subclusters(application, key);
    struct scheduling_request request;
    struct statement statement;
    trial->is_spent |= trial->examined++ >= KEYS_EXAMINED;
    if (trial->is_spent || over == 0 ||
        !placed_demand_statement(application, key, &trial->scratch, &request, &statement,
                                 &(struct error){0})) {
        return;
    }
    struct placement *placement = &statement.placement;
    bool at_best = trial->outlook != AS_LISTED;
    int64_t now = trial->members->step->now;
    picker_setup_keep_rules(&statement, key,
                            at_best ? INT64_MAX : now - MIN(key->placed->asked_at, now));
    placement->packing = trial->packs ? PACKING_PACK : placement->packing;
    struct picker_question question =
        picker_setup_question(application, key, &statement, over, &trial->scratch);
    question.containers = containers;
    question.needs_room = true;
    if (placement->rule_count > 0 && !trial->has_rules) {
        question.followers = followers_of(trial, key, containers);
        trial->has_rules = true;
    }
    for (enum scope scope = question.reach; at_best && scope <= SCOPE_ANYWHERE; scope++) {
        question.reach = placement->widens[scope] ? scope : question.reach;
    }
    struct picker_answer answer = picker_pick(trial->picker, &question);
    note_picks(trial, placement, answer.picks, part);
    trial->is_spent = answer.put_off;
}

/* Tries the keys that have no part yet. */
static void try_keys(struct trial *trial)
{
    const struct gang_members *members = trial->members;
    struct gang_fit *fit = &trial->fit;
    bool all_had_room = true;
    for (size_t i = 0; i < members->keys.count && fit->containers < members->terms.size; i++) {
        const struct key *key = members->keys.items[i];
        struct gang_part *part = &fit->parts[i];
        int32_t wanted = (int32_t)MIN(row_need(key->any), members->terms.size - fit->containers);
        if (wanted > 0 && part->containers == 0) {
            try_key(trial, key, wanted, part);
            if (trial->is_spent && (all_had_room || trial->outlook != AS_LISTED)) {
                part->containers = wanted;
            }
            fit->containers += part->containers;
        }
        all_had_room &= part->containers >= wanted;
    }
}

static struct gang_fit run(const struct gang_members *members, subcluster_set over,
                           enum outlook outlook, bool packs)
{
    struct trial trial = {members, outlook, packs, .fit = {over, members->held}};
    trial.fit.parts =
        arena_alloc(members->step->arena, members->keys.count, sizeof(*trial.fit.parts));
    struct picker_setting setting = picker_setup_setting(members->application, &trial.scratch);
    if (outlook != AS_LISTED) {
        setting.as_if_empty = true;
        setting.excludes = NULL;
    }
    if (outlook == AT_BEST_ALONE) {
        setting.container_counts = container_counts_create(&trial.scratch, setting.hash_key);
    }
    trial.picker = picker_create(&trial.scratch, &setting);
    try_keys(&trial);
    if (trial.has_rules && trial.fit.containers > members->held && !trial.is_spent) {
        /* A key may have to run beside containers that were picked after its turn. */
        try_keys(&trial);
    }
    arena_free(&trial.scratch);
    return trial.fit;
}

/* Containers of several sizes may fit when they are packed, and not when they are spread. */
static struct gang_fit best_of_runs(const struct gang_members *members, subcluster_set over,
                                    enum outlook outlook)
{
    struct gang_fit fit = run(members, over, outlook, false);
    bool is_mixed = false;
    for (size_t i = 1; i < members->keys.count && fit.containers < members->terms.size; i++) {
        is_mixed |= !resource_equal(members->keys.items[i]->any->spec->size,
                                    members->keys.items[0]->any->spec->size);
    }
    struct gang_fit packed = is_mixed ? run(members, over, outlook, true) : fit;
    return packed.containers > fit.containers ? packed : fit;
}

struct gang_fit gang_fit_now(const struct gang_members *members, subcluster_set over)
{
    return best_of_runs(members, over, AS_LISTED);
}

/* The application's running containers may be in the way of a spread, or be what a gather needs. */
int64_t gang_fit_at_best(const struct gang_members *members)
{
    subcluster_set up = members->application->ledger.targets.up;
    int64_t beside = best_of_runs(members, up, AT_BEST).containers;
    if (beside >= members->terms.size || members->application->grants.table == NULL) {
        return beside;
    }
    int64_t alone = best_of_runs(members, up, AT_BEST_ALONE).containers;
    return MAX(beside, alone);
}

bool gang_fit_has_headroom(const struct gang_members *members, const struct gang_fit *fit)
{
    const struct ask_targets *targets = &members->application->ledger.targets;
    if (fit->over & ~targets->with_headroom) {
        return true;
    }
    double needed_mb = 0;
    double largest_mb = 1;
    for (size_t i = 0; i < members->keys.count; i++) {
        const struct key *key = members->keys.items[i];
        /* Headroom says nothing of a partition. */
        if (ask_targets_label(targets, key)[0] == '\0' && fit->parts[i].containers > 0) {
            double size_mb = (double)grant_matching_rounded_mb(members->application, key);
            needed_mb += size_mb * fit->parts[i].containers;
            largest_mb = fmax(largest_mb, size_mb);
        }
    }
    FOR_EACH_SUBCLUSTER (s, fit->over) {
        /* A user's last container may pass the limit. */
        double headroom_mb = fmax(0, (double)targets->rms[s].headroom->memory_mb);
        needed_mb -= ceil(headroom_mb / largest_mb) * largest_mb;
    }
    return needed_mb <= 0;
}

/* A gang that names hosts or racks goes where its picks are, and any other by the policy. */
static struct blend preferences(const struct gang_members *members, const struct gang_fit *wide)
{
    struct blend blend = *ask_targets_blend(&members->application->ledger.targets, wide->over);
    struct blend located = {.over = 0};
    for (size_t i = 0; i < members->keys.count; i++) {
        pick_array picks = wide->parts[i].picks;
        for (size_t p = 0; p < picks.count && members->keys.items[i]->located > 0; p++) {
            located.over |= subcluster_bit(picks.items[p].machine->subcluster);
            located.parts[picks.items[p].machine->subcluster] += picks.items[p].containers;
        }
    }
    return located.over != 0 ? located : blend;
}

/* One of the first rank, drawn by its part. `among` is not empty. */
static int draw(struct application *application, const struct blend *blend, subcluster_set among)
{
    int drawn = __builtin_ctzll(among);
    double sum = 0;
    FOR_EACH_SUBCLUSTER (s, among) {
        if (blend->ranks[s] < blend->ranks[drawn]) {
            drawn = s;
            sum = blend->parts[s];
        } else if (blend->ranks[s] == blend->ranks[drawn]) {
            sum += blend->parts[s];
            drawn = state_random_fraction(application) * sum < blend->parts[s] ? s : drawn;
        }
    }
    return drawn;
}

/* It spares most of the trials that would fail. */
static bool has_memory(const struct gang_members *members, const struct gang_fit *wide,
                       int subcluster)
{
    size_t count;
    const struct machine *machines =
        inventory_machines(members->step->view->inventory, subcluster, &count);
    double free_mb = 0;
    for (size_t i = 0; i < count; i++) {
        free_mb +=
            fmax(0, (double)machines[i].capability.memory_mb - (double)machines[i].used.memory_mb);
    }
    for (size_t i = 0; i < members->keys.count; i++) {
        free_mb -=
            (double)members->keys.items[i]->any->spec->size->memory_mb * wide->parts[i].containers;
    }
    return free_mb >= 0;
}

struct gang_fit gang_fit_in_one_subcluster(const struct gang_members *members,
                                           const struct gang_fit *wide)
{
    struct blend blend = preferences(members, wide);
    subcluster_set left = subcluster_count(wide->over) > 1 ? blend.over : 0;
    for (int trials = 0; left != 0 && trials < SUBCLUSTERS_TRIED;) {
        int s = draw(members->application, &blend, left);
        left &= ~subcluster_bit(s);
        if (!has_memory(members, wide, s)) {
            continue;
        }
        trials++;
        struct gang_fit fit = gang_fit_now(members, subcluster_bit(s));
        if (fit.containers >= members->terms.size && fit.worst_tier <= wide->worst_tier &&
            gang_fit_has_headroom(members, &fit)) {
            return fit;
        }
    }
    return *wide;
}
