#include "proxy/core/state/blacklist.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"
#include "proxy/core/step/limits.h"

static void drop(struct blacklist *blacklist, struct blacklist_entry *entry)
{
    if (blacklist->next_to_review == entry) {
        blacklist->next_to_review = entry->hh.next;
    }
    HASH_DELETE(hh, blacklist->entries, entry);
    dirty_records_delete(blacklist->dirty, &entry->stored);
    free(entry);
}

/* The RMs that should list it. One that has been told to keeps it, whoever owns it now. */
static subcluster_set due_at(const struct blacklist_entry *entry)
{
    if (!entry->listed && !entry->draining) {
        return 0;
    }
    return entry->owners ? entry->owners | entry->sent : ~(subcluster_set)0;
}

static subcluster_set wrong_at(const struct blacklist_entry *entry)
{
    return (due_at(entry) ^ entry->sent) | entry->unsure;
}

/* After any change: queues the entry for the RMs that may have it wrong, or frees it once it means
 * nothing to anybody. */
static void reconcile(struct blacklist *blacklist, struct blacklist_entry *entry)
{
    FOR_EACH_SUBCLUSTER (s, wrong_at(entry) & blacklist->followed & ~entry->queued) {
        if (blacklist->lines == NULL) {
            blacklist->lines = alloc_zeroed(MAX_SUBCLUSTERS, sizeof(*blacklist->lines));
        }
        entry->queued |= subcluster_bit(s);
        pointers_push(&blacklist->lines[s].queued, entry);
    }
    if (!entry->listed && !entry->draining &&
        (entry->sent | entry->unsure | entry->queued | entry->in_flight) == 0) {
        drop(blacklist, entry);
    }
}

static void clear_line(struct blacklist *blacklist, int subcluster)
{
    if (blacklist->lines != NULL) {
        pointers_free(&blacklist->lines[subcluster].queued);
        pointers_free(&blacklist->lines[subcluster].in_flight);
    }
}

bool blacklist_free_some(struct blacklist *blacklist)
{
    for (int i = 0; blacklist->entries != NULL && i < ROWS_PER_BATCH; i++) {
        drop(blacklist, blacklist->entries);
    }
    return blacklist->entries != NULL;
}

void blacklist_free(struct blacklist *blacklist)
{
    while (blacklist->entries != NULL) {
        drop(blacklist, blacklist->entries);
    }
    FOR_EACH_SUBCLUSTER (s, blacklist->followed) {
        clear_line(blacklist, s);
    }
    free(blacklist->lines);
}

static struct blacklist_entry *find(const struct blacklist *blacklist, const char *name)
{
    struct blacklist_entry *entry;
    KEYED_FIND(&blacklist->view->hash_key, blacklist->entries, name, strlen(name), entry);
    return entry;
}

/* Adds the entry to its owner's count, or with a sign of -1 takes it out. */
static void count_host(struct blacklist *blacklist, const struct blacklist_entry *entry, int sign)
{
    FOR_EACH_SUBCLUSTER (s, entry->is_host ? entry->owners : 0) {
        blacklist->hosts[s] += entry->listed ? sign : 0;
    }
}

static void set_draining(struct blacklist *blacklist, struct blacklist_entry *entry, bool draining)
{
    if (entry->draining != draining) {
        entry->draining = draining;
        blacklist->drains_only += !entry->listed && draining;
        blacklist->drains_only -= !entry->listed && !draining;
    }
}

/* `draining` is not stored. The entry is, so that a drain which ends during a restart is lifted. */
static void look_up(struct blacklist *blacklist, struct blacklist_entry *entry)
{
    const struct view *view = blacklist->view;
    bool is_rack = entry->name[0] == '/';
    struct location location = topology_locate(view->topology, entry->name);
    count_host(blacklist, entry, -1);
    entry->owners = location.owners;
    entry->is_host = location.kind == LOCATION_HOST;
    count_host(blacklist, entry, 1);
    set_draining(blacklist, entry, !is_rack && view_host_is_draining(view, entry->name));
}

static struct blacklist_entry *entry_of(struct blacklist *blacklist, const char *name)
{
    struct blacklist_entry *entry = find(blacklist, name);
    if (entry == NULL) {
        size_t length = strlen(name);
        entry = alloc_zeroed(1, sizeof(*entry) + length + 1);
        memcpy(entry->name, name, length + 1);
        KEYED_ADD(&blacklist->view->hash_key, blacklist->entries, entry->name, length, entry);
        hash_grow_early(&entry->hh);
        look_up(blacklist, entry);
        blacklist->left_to_review += blacklist->left_to_review > 0; /* it lengthens the round */
        dirty_records_add(blacklist->dirty, &entry->stored, RECORD_BLACKLIST);
    }
    return entry;
}

bool blacklist_has(const struct blacklist *blacklist, const char *name)
{
    const struct blacklist_entry *entry = blacklist->entries ? find(blacklist, name) : NULL;
    return entry != NULL && entry->listed;
}

static void set_listed(struct blacklist *blacklist, struct blacklist_entry *entry, bool listed)
{
    if (entry->listed != listed) {
        count_host(blacklist, entry, -1);
        entry->listed = listed;
        count_host(blacklist, entry, 1);
        blacklist->drains_only += entry->draining && !listed;
        blacklist->drains_only -= entry->draining && listed;
        dirty_records_mark(blacklist->dirty, &entry->stored);
    }
}

struct stored *blacklist_restore(struct blacklist *blacklist, const char *name, bool listed,
                                 subcluster_set linked)
{
    struct blacklist_entry *entry = entry_of(blacklist, name);
    set_listed(blacklist, entry, listed);
    entry->unsure = listed && entry->owners ? linked & entry->owners : linked;
    return &entry->stored;
}

void blacklist_resend_name(struct blacklist *blacklist, const char *name, int subcluster)
{
    struct blacklist_entry *entry = entry_of(blacklist, name);
    entry->unsure |= subcluster_bit(subcluster);
    reconcile(blacklist, entry);
}

static void change(struct blacklist *blacklist, struct blacklist_entry *entry, bool listed)
{
    if (entry != NULL) {
        set_listed(blacklist, entry, listed);
        reconcile(blacklist, entry);
    }
}

static void add_drain(struct blacklist *blacklist, const char *host)
{
    struct blacklist_entry *entry = entry_of(blacklist, host);
    set_draining(blacklist, entry, true);
    reconcile(blacklist, entry);
}

void blacklist_follow_view(struct blacklist *blacklist)
{
    blacklist->knows_view = false;
}

bool blacklist_is_under_review(const struct blacklist *blacklist)
{
    return blacklist->left_to_review > 0 && blacklist->entries != NULL;
}

void blacklist_continue_review(struct blacklist *blacklist)
{
    for (int i = 0; i < ROWS_PER_BATCH && blacklist_is_under_review(blacklist); i++) {
        struct blacklist_entry *entry =
            blacklist->next_to_review ? blacklist->next_to_review : blacklist->entries;
        blacklist->next_to_review = entry->hh.next;
        blacklist->left_to_review--;
        look_up(blacklist, entry);
        set_listed(blacklist, entry, entry->listed && !blacklist->removes_all);
        reconcile(blacklist, entry);
    }
    blacklist->removes_all &= blacklist_is_under_review(blacklist);
}

static void start_review(struct blacklist *blacklist)
{
    const struct view *view = blacklist->view;
    blacklist->knows_view = true;
    blacklist->left_to_review = HASH_COUNT(blacklist->entries);
    blacklist_continue_review(blacklist);
    for (size_t i = 0; i < view->draining_hosts.count; i++) {
        add_drain(blacklist, view->draining_hosts.items[i]);
    }
}

bool blacklist_rejects_grant(struct blacklist *blacklist, const char *host)
{
    bool draining = view_host_is_draining(blacklist->view, host);
    if (draining) {
        add_drain(blacklist, host);
    }
    return draining;
}

size_t blacklist_count(const struct blacklist *blacklist)
{
    return HASH_COUNT(blacklist->entries) - blacklist->drains_only;
}

void blacklist_apply(struct blacklist *blacklist, const struct allocate_request *request)
{
    for (size_t i = 0; i < request->blacklist_additions.count; i++) {
        const char *name = request->blacklist_additions.items[i];
        change(blacklist, entry_of(blacklist, name), true);
    }
    for (size_t i = 0; i < request->blacklist_removals.count; i++) {
        change(blacklist, find(blacklist, request->blacklist_removals.items[i]), false);
    }
}

void blacklist_remove_all(struct blacklist *blacklist)
{
    blacklist->removes_all = true;
    blacklist->left_to_review = HASH_COUNT(blacklist->entries);
    blacklist_continue_review(blacklist);
}

static void start_following(struct blacklist *blacklist, subcluster_set subclusters)
{
    blacklist->followed |= subclusters;
    struct blacklist_entry *entry;
    struct blacklist_entry *next;
    HASH_ITER (hh, blacklist->entries, entry, next) {
        reconcile(blacklist, entry);
    }
}

bool blacklist_is_behind(const struct blacklist *blacklist, int subcluster)
{
    return blacklist->lines != NULL && blacklist->lines[subcluster].queued.count > 0;
}

void blacklist_compose(struct blacklist *blacklist, int subcluster, subcluster_set linked,
                       struct arena *arena, struct allocate_request *request)
{
    subcluster_set bit = subcluster_bit(subcluster);
    if (!blacklist->knows_view) {
        start_review(blacklist);
    }
    if (!(blacklist->followed & bit)) {
        start_following(blacklist, linked);
    }
    if (!blacklist_is_behind(blacklist, subcluster)) {
        return;
    }
    struct blacklist_line *line = &blacklist->lines[subcluster];
    blacklist->sent_to |= bit;
    while (line->queued.count > 0 && line->in_flight.count < MAX_ROWS_PER_CALL) {
        struct blacklist_entry *entry = line->queued.items[--line->queued.count];
        entry->queued &= ~bit;
        if (wrong_at(entry) & bit) {
            bool listed = due_at(entry) & bit;
            string_array *names =
                listed ? &request->blacklist_additions : &request->blacklist_removals;
            *ARRAY_PUSH(arena, *names) = entry->name;
            entry->sent = listed ? entry->sent | bit : entry->sent & ~bit;
            entry->unsure &= ~bit;
            entry->in_flight |= bit;
            pointers_push(&line->in_flight, entry);
        }
        reconcile(blacklist, entry);
    }
    if (line->queued.count == 0) {
        pointers_free(&line->queued);
    }
}

void blacklist_end_call(struct blacklist *blacklist, int subcluster, bool taken)
{
    if (blacklist->lines == NULL) {
        return;
    }
    subcluster_set bit = subcluster_bit(subcluster);
    struct pointers *in_flight = &blacklist->lines[subcluster].in_flight;
    for (size_t i = 0; i < in_flight->count; i++) {
        struct blacklist_entry *entry = in_flight->items[i];
        entry->unsure |= taken ? 0 : bit;
        entry->in_flight &= ~bit;
        reconcile(blacklist, entry);
    }
    pointers_free(in_flight);
}

void blacklist_resend(struct blacklist *blacklist, int subcluster)
{
    if (!(blacklist->sent_to & subcluster_bit(subcluster))) {
        return;
    }
    blacklist_end_call(blacklist, subcluster, false);
    struct blacklist_entry *entry;
    struct blacklist_entry *next;
    HASH_ITER (hh, blacklist->entries, entry, next) {
        entry->unsure |= entry->sent & subcluster_bit(subcluster);
        reconcile(blacklist, entry);
    }
}

void blacklist_forget(struct blacklist *blacklist, int subcluster)
{
    subcluster_set others = ~subcluster_bit(subcluster);
    blacklist->followed &= others;
    blacklist->sent_to &= others;
    clear_line(blacklist, subcluster);
    struct blacklist_entry *entry;
    struct blacklist_entry *next;
    HASH_ITER (hh, blacklist->entries, entry, next) {
        entry->sent &= others;
        entry->unsure &= others;
        entry->queued &= others;
        entry->in_flight &= others;
        reconcile(blacklist, entry);
    }
}
