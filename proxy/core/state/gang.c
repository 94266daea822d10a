#include "proxy/core/state/gang.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <utlist.h>

#include "common/base/alloc.h"
#include "proxy/core/ledger/grant_reservation.h"
#include "proxy/core/step/event.h"

void gang_free(struct gang *gang)
{
    free(gang->current.obstacle);
}

static bool binds_application(const struct gang *gang)
{
    return gang->awaits_first && gang->of_application.size > 0;
}

const struct gang_terms *gang_terms_of(const struct gang *gang, const struct key *key)
{
    if (key->placed == NULL) {
        return NULL;
    }
    if (key->placed->gang.terms.size > 0) {
        return &key->placed->gang.terms;
    }
    return binds_application(gang) ? &gang->of_application : NULL;
}

bool gang_may_exist(const struct gang *gang)
{
    return gang->has_requests || binds_application(gang) || gang->current.phase != GANG_NONE;
}

bool gang_is_shared(const struct key *one, const struct key *other)
{
    const struct gang_membership *a = &one->placed->gang;
    const struct gang_membership *b = &other->placed->gang;
    return one == other || (a->terms.size == b->terms.size && !a->is_alone && !b->is_alone);
}

bool gang_admits(const struct gang *gang, const struct key *key)
{
    return gang->current.phase == GANG_FORMING || gang_terms_of(gang, key) == NULL;
}

int64_t gang_count_held(const struct gang *gang, const struct grants *grants)
{
    int64_t held = 0;
    const struct grant *grant;
    DL_FOREACH (gang->current.phase == GANG_FORMING ? grants->undelivered : NULL, grant) {
        const struct key *key = grant->reservation.key;
        /* After a restart, no key is current until the next heartbeat. */
        held += gang_terms_of(gang, key) != NULL &&
                (key->placed->gang.is_current || gang->current.asked == 0) &&
                !grant_reservation_awaits_listing(&grant->reservation, grant->container);
    }
    return held;
}

bool gang_is_whole(const struct gang *gang, const struct grants *grants)
{
    return gang->current.asked > 0 && gang_count_held(gang, grants) >= gang->current.terms.size;
}

int64_t gang_deadline(const struct gang *gang)
{
    const struct current_gang *current = &gang->current;
    return (current->terms.soft ? current->asked_at : current->phase_since) +
           current->terms.timeout_ms;
}

void gang_set_application_terms(struct gang *gang, struct gang_terms terms)
{
    gang->of_application = terms;
}

void gang_set_request_terms(struct gang *gang, struct key *key, struct gang_terms terms,
                            bool is_alone)
{
    if (terms.size > 0 || key->placed->gang.terms.size > 0) {
        key->placed->gang =
            (struct gang_membership){.terms = terms, .is_alone = terms.size > 0 && is_alone};
        gang->has_requests |= terms.size > 0;
        dirty_records_mark(gang->dirty, &key->any->stored);
    }
}

static void set_awaits_first(struct gang *gang, bool awaits_first)
{
    if (gang->awaits_first != awaits_first) {
        gang->awaits_first = awaits_first;
        dirty_records_mark(gang->dirty, gang->record);
    }
}

void gang_begin_attempt(struct gang *gang)
{
    set_awaits_first(gang, true);
    gang->lost_journal = false;
    gang->served_count = 0;
}

void gang_note_lost_journal(struct gang *gang)
{
    gang->lost_journal = true;
    dirty_records_mark(gang->dirty, gang->record);
}

bool gang_has_served(const struct gang *gang, int32_t size)
{
    for (size_t i = 0; i < gang->served_count; i++) {
        if (gang->served_sizes[i] == size) {
            return true;
        }
    }
    return false;
}

static void note_served(struct gang *gang, int32_t size)
{
    if (!gang_has_served(gang, size)) {
        memmove(gang->served_sizes + 1, gang->served_sizes,
                sizeof(gang->served_sizes) - sizeof(size));
        gang->served_sizes[0] = size;
        gang->served_count = MIN(gang->served_count + 1, GANG_SIZES_KEPT);
        dirty_records_mark(gang->dirty, gang->record);
    }
}

void gang_note_restart(struct gang *gang, int64_t now)
{
    struct current_gang *current = &gang->current;
    current->asked_at = current->phase_since = MIN(current->phase_since, now);
    current->grew_at = now;
    current->lacks_room_since = current->impossible_since = NEVER;
}

void gang_note_delivery(struct gang *gang)
{
    set_awaits_first(gang, binds_application(gang));
}

static void enter(struct gang *gang, enum gang_phase phase, int64_t now)
{
    struct current_gang *current = &gang->current;
    if (current->phase == GANG_FORMING || phase == GANG_FORMING) {
        dirty_records_mark(gang->dirty, gang->record);
    }
    current->phase = phase;
    current->phase_since = current->grew_at = now;
    current->lacks_room_since = NEVER;
    current->held = 0;
    current->confined_to = 0;
    gang_note_obstacle(gang, now, NULL, false);
}

void gang_clear(struct gang *gang)
{
    enter(gang, GANG_NONE, 0);
    gang->current = (struct current_gang){0};
}

void gang_take_turn(struct gang *gang, int64_t now)
{
    gang_clear(gang);
    enter(gang, GANG_WAITING, now);
    gang->current.asked_at = now;
}

void gang_wait(struct gang *gang, int64_t now)
{
    enter(gang, GANG_WAITING, now);
}

void gang_start_forming(struct gang *gang, int64_t now, subcluster_set confined_to)
{
    enter(gang, GANG_FORMING, now);
    gang->current.confined_to = confined_to;
}

void gang_pause(struct gang *gang, int64_t now, int64_t pause_ms)
{
    enter(gang, GANG_PAUSED, now);
    gang->current.resume_at = now + pause_ms;
    gang->current.tries++;
}

void gang_end(struct gang *gang, struct demand *placed)
{
    for (struct key *key = placed->keys; key != NULL && gang->marked_keys > 0; key = key->hh.next) {
        struct gang_membership *membership = &key->placed->gang;
        if (!membership->is_current) {
            continue;
        }
        if (membership->terms.size > 0) {
            note_served(gang, membership->terms.size);
            gang_set_request_terms(gang, key, (struct gang_terms){0}, false);
        } else {
            set_awaits_first(gang, false);
        }
        membership->is_current = false;
        gang->marked_keys--;
    }
    gang_clear(gang);
}

void gang_note_marked(struct gang *gang, size_t keys)
{
    gang->marked_keys = keys;
}

void gang_note_none_left(struct gang *gang)
{
    gang_clear(gang);
    gang->has_requests = false;
}

void gang_note_asks(struct gang *gang, int64_t now, struct gang_terms terms, int64_t asked)
{
    struct current_gang *current = &gang->current;
    if (asked > current->asked && asked < terms.size && !current->is_refused) {
        /* An AM that raises its asks step by step may yet get there. */
        current->impossible_since = now;
    }
    current->terms = terms;
    current->asked = asked;
}

void gang_note_obstacle(struct gang *gang, int64_t now, const char *obstacle, bool is_impossible)
{
    struct current_gang *current = &gang->current;
    alloc_set_string(&current->obstacle, obstacle);
    current->is_refused &= is_impossible;
    if (!is_impossible || current->impossible_since == NEVER) {
        current->impossible_since = is_impossible ? now : NEVER;
    }
}

void gang_note_held(struct gang *gang, int64_t now, int64_t held)
{
    struct current_gang *current = &gang->current;
    if (held > current->held) {
        current->grew_at = now;
        current->lacks_room_since = NEVER;
    }
    current->held = held;
}

void gang_note_room(struct gang *gang, int64_t now, bool lacks_room)
{
    struct current_gang *current = &gang->current;
    if (!lacks_room || current->lacks_room_since == NEVER) {
        current->lacks_room_since = lacks_room ? now : NEVER;
    }
}

void gang_note_review(struct gang *gang, int64_t now)
{
    gang->current.reviewed_at = now;
}

void gang_widen(struct gang *gang)
{
    gang->current.confined_to = 0;
}

void gang_refuse(struct gang *gang)
{
    gang->current.is_refused = true;
}

bool gang_take_warning(struct gang *gang, int64_t now)
{
    struct current_gang *current = &gang->current;
    if (now < current->warn_at || now - current->asked_at < current->terms.timeout_ms) {
        return false;
    }
    current->warn_at = now + (now - current->asked_at);
    return true;
}
