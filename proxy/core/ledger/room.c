#include "proxy/core/ledger/room.h"

#include <sys/param.h>

#include "proxy/core/step/limits.h"

bool room_needs_listings(const struct key *key)
{
    const struct resource *size = key->any->spec->size;
    for (size_t i = 0; i < size->custom.count; i++) {
        if (size->custom.items[i].value > 0) {
            return true;
        }
    }
    return false;
}

static struct ask_size size_of(const struct ask_targets *targets, const struct key *key)
{
    const struct hash_key *hash_key = &targets->view->hash_key;
    const struct resource *size = key->any->spec->size;
    const char *label = ask_targets_label(targets, key);
    uint64_t kind = *label ? hash_of(hash_key, label, strlen(label)) : 0;
    for (size_t i = 0; i < size->custom.count; i++) {
        const struct custom_resource *custom = &size->custom.items[i];
        kind += hash_of(hash_key, custom->name, strlen(custom->name)) * (uint64_t)custom->value;
    }
    return (struct ask_size){kind, size->memory_mb, size->vcores};
}

/* The key's size, without cores unless that RM schedules by them. */
static struct resource scheduled_size(const struct ask_targets *targets, int subcluster,
                                      const struct key *key)
{
    struct resource size = *key->any->spec->size;
    size.memory_mb = MAX(size.memory_mb, 1);
    size.vcores = subcluster_in(subcluster, targets->with_cores) ? size.vcores : 0;
    return size;
}

/* Sums would mislead: the free GPUs may be on other nodes than the free memory. */
static int32_t count_on_nodes(const struct ask_targets *targets, int subcluster,
                              const struct key *key)
{
    struct resource size = scheduled_size(targets, subcluster, key);
    const char *label = ask_targets_label(targets, key);
    size_t count;
    const struct machine *machines =
        inventory_machines(targets->view->inventory, subcluster, &count);
    int64_t containers = 0;
    for (const struct machine *machine = machines; count > 0; count--, machine++) {
        if (machine->running && strcmp(machine->label, label) == 0 &&
            !view_host_is_draining(targets->view, machine->host)) {
            containers += resource_count_beside(&size, &machine->capability, &machine->used);
        }
    }
    return (int32_t)MIN(containers, INT32_MAX);
}

/* Counting takes long, so it is done once for each listing, and for a few sizes only. NULL if the
 * key's room is not counted that way. */
static struct listed_room *listed_room(const struct ask_targets *targets, int subcluster,
                                       const struct key *key)
{
    const struct inventory *inventory = targets->view->inventory;
    if (!(room_needs_listings(key) || *ask_targets_label(targets, key) != '\0') ||
        !subcluster_in(subcluster, inventory_current(inventory))) {
        return NULL;
    }
    struct target_rm *rm = &targets->rms[subcluster];
    if (rm->listing != inventory_edition_of(inventory, subcluster)) {
        rm->listing = inventory_edition_of(inventory, subcluster);
        rm->listed_count = 0;
    }
    struct ask_size size = size_of(targets, key);
    struct listed_room *room = rm->listed;
    for (; room < rm->listed + rm->listed_count; room++) {
        if (room->size.kind == size.kind && room->size.memory_mb == size.memory_mb &&
            room->size.vcores == size.vcores) {
            return room;
        }
    }
    if (rm->listed_count == LISTED_ROOMS) {
        return NULL;
    }
    rm->listed_count++;
    *room = (struct listed_room){size, count_on_nodes(targets, subcluster, key)};
    return room;
}

/* Neither headroom nor the free memory is that of one label, so no zero counts for such a key. */
static int32_t reported_room(const struct ask_targets *targets, int subcluster,
                             const struct key *key)
{
    const struct target_rm *rm = &targets->rms[subcluster];
    struct resource size = scheduled_size(targets, subcluster, key);
    bool is_full;
    if (subcluster_in(subcluster, targets->with_headroom)) {
        int32_t count = resource_count_within(&size, rm->headroom);
        if (count == 0 && size.custom.count > 0) {
            size.custom.count = 0;
            count = resource_count_within(&size, rm->headroom);
        }
        if (count > 0) {
            return count;
        }
        if (policy_goes_in_order(targets->policy)) {
            /* Such a policy would send everything to an RM of unknown room. */
            return 0;
        }
        /* A Capacity Scheduler queue that grows beyond its guarantee shows a headroom of one
         * smallest container, however much more it will grant. */
        is_full = rm->headroom->memory_mb != SMALLEST_CONTAINER_MB &&
                  !subcluster_in(subcluster, targets->understated);
    } else {
        is_full = targets->context.now < rm->free_until && rm->free_mb < size.memory_mb;
    }
    return is_full && *ask_targets_label(targets, key) == '\0' ? 0 : ROOM_UNKNOWN;
}

int32_t room_for(const struct ask_targets *targets, int subcluster, const struct key *key)
{
    if (subcluster_in(subcluster, targets->context.blacklisted & ~targets->understated)) {
        return 0;
    }
    int32_t reported = reported_room(targets, subcluster, key);
    const struct listed_room *listed = listed_room(targets, subcluster, key);
    if (listed == NULL) {
        return reported;
    }
    return reported == ROOM_UNKNOWN ? listed->containers : MIN(reported, listed->containers);
}

bool room_is_listed(const struct ask_targets *targets, int subcluster, const struct key *key)
{
    return listed_room(targets, subcluster, key) != NULL;
}

static struct shortage shortage_of(const struct ask_targets *targets, int subcluster,
                                   const struct key *key, uint64_t scope)
{
    const struct target_rm *rm = &targets->rms[subcluster];
    bool is_heard = subcluster_in(subcluster, targets->with_headroom);
    return (struct shortage){subcluster, scope, size_of(targets, key),
                             .shown_mb = is_heard ? rm->headroom->memory_mb : rm->free_mb};
}

static bool has_shortages(const struct ask_targets *targets)
{
    return targets->context.now < targets->view->shortages->until;
}

void room_note_grant(struct ask_targets *targets, int subcluster, const struct key *key)
{
    targets->understated |= subcluster_bit(subcluster) & targets->context.blacklisted;
    struct listed_room *listed = listed_room(targets, subcluster, key);
    if (listed != NULL) {
        listed->containers -= listed->containers > 0;
    }
    if (has_shortages(targets)) {
        struct shortage like = shortage_of(targets, subcluster, key, targets->tenant);
        shortages_lift(targets->view->shortages, &like);
        like.scope = targets->salt;
        shortages_lift(targets->view->shortages, &like);
    }
}

void room_note_stall(struct ask_targets *targets, int subcluster, const struct key *key,
                     int64_t until)
{
    targets->understated &= ~subcluster_bit(subcluster);
    /* A wait for named hosts says nothing of the others, and a known lack needs no reminder. */
    if (key->located > 0 || room_for(targets, subcluster, key) == 0) {
        return;
    }
    /* What a blacklist may have caused is of no concern to other applications. */
    struct shortage shortage = shortage_of(
        targets, subcluster, key, targets->context.has_blacklist ? targets->salt : targets->tenant);
    shortage.until = until;
    shortages_add(targets->view->shortages, &shortage);
}

int64_t room_lacks_until(const struct ask_targets *targets, int subcluster, const struct key *key)
{
    if (!has_shortages(targets)) {
        return 0;
    }
    struct shortage like = shortage_of(targets, subcluster, key, targets->tenant);
    int64_t for_tenant = shortages_until(targets->view->shortages, &like);
    like.scope = targets->salt;
    int64_t for_application = shortages_until(targets->view->shortages, &like);
    return MAX(for_tenant, for_application);
}
