#include "proxy/journal/journal.h"

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "proxy/config/folder.h"
#include "proxy/journal/disk.h"

/* The marks file has, for each slot, the last revision that the daemon has acted on. Records of an
 * earlier revision are out of date. The file's blocks are reserved ahead, so that a mark can be set
 * on a full disk. */

static off_t offset_of(int slot)
{
    return (off_t)slot * (off_t)sizeof(uint64_t);
}

/* Opens or creates the file, and locks it until the descriptor is closed. Returns that descriptor,
 * or -1, as when another process has the lock. */
static int marks_open(const char *path, struct error *error)
{
    int marks = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (marks < 0) {
        error_set(error, "cannot open %s: %s", path, strerror(errno));
        return -1;
    }
    if (flock(marks, LOCK_EX | LOCK_NB) != 0) {
        error_set(error, "cannot lock %s: %s", path,
                  errno == EWOULDBLOCK ? "another amrmproxy is using this folder"
                                       : strerror(errno));
        close(marks);
        return -1;
    }
    return marks;
}

/* Whether `path` still names the open file. */
static bool marks_are_at(int marks, const char *path)
{
    struct stat open, named;
    return fstat(marks, &open) == 0 && stat(path, &named) == 0 && open.st_dev == named.st_dev &&
           open.st_ino == named.st_ino;
}

static bool marks_reserve(int marks, struct error *error)
{
    int failure = posix_fallocate(marks, 0, offset_of(JOURNAL_SLOTS));
    return failure == 0 || error_set(error, "cannot reserve the marks: %s", strerror(failure));
}

/* 0 if it was never set. One that cannot be read is later than any revision. */
static uint64_t marks_get(int marks, int slot)
{
    uint64_t mark = 0;
    return pread(marks, &mark, sizeof(mark), offset_of(slot)) < 0 ? UINT64_MAX : be64toh(mark);
}

static bool marks_set(int marks, int slot, uint64_t revision, struct error *error)
{
    uint64_t mark = htobe64(revision);
    return pwrite(marks, &mark, sizeof(mark), offset_of(slot)) == sizeof(mark) ||
           error_set(error, "cannot set a mark: %s", strerror(errno));
}

enum {
    UPKEEP_MS = 1000,
    SETTLE_MS = 100,  /* lets whoever deletes the folder finish */
    CATCH_UP_MS = 20, /* in one turn of the loop */
    CALM_MS = 3000,   /* without a failure, so that a nearly full disk does not fill the log too */
};

enum slot_state {
    SLOT_BLANK,   /* the file holds nothing for it */
    SLOT_CURRENT, /* the file holds what its owner has acted on */
    SLOT_STALE,   /* its owner has moved on or gone, and the file has to follow */
    SLOT_ASKED,   /* stale, and its owner is handing over every record */
};

struct slot {
    void *owner; /* NULL if it is free */
    enum slot_state state;
    struct application_id id;
    uint64_t revision;
};

struct journal {
    struct journal_options options;
    struct arena arena;
    const char *path;
    struct disk *disk; /* NULL while there is no file */
    const char *marks_path;
    int marks;         /* -1 while the folder cannot be had */
    bool lost;         /* its files are not those in the folder, and the next upkeep starts anew */
    uint64_t revision; /* no commit in the file has a later one */
    ARRAY(struct slot) slots;
    size_t next_behind; /* where catching up goes on */
    bool failing;
    uint64_t failed_at;
    uv_timer_t upkeep;
};

static struct slot *slot_at(struct journal *journal, int slot)
{
    while (journal->slots.count <= (size_t)slot) {
        (void)ARRAY_PUSH(&journal->arena, journal->slots);
    }
    return &journal->slots.items[slot];
}

static void on_upkeep(uv_timer_t *timer);

static void plan_upkeep(struct journal *journal)
{
    if (!uv_is_active((uv_handle_t *)&journal->upkeep)) {
        uv_timer_start(&journal->upkeep, on_upkeep, UPKEEP_MS, 0);
    }
}

static void note_failure(struct journal *journal, const struct error *error)
{
    if (!journal->failing) {
        log_event(journal->options.log, LOG_LEVEL_ERROR, "journal_unhealthy",
                  "cannot write %s: %s; jobs go on, but a restart now would forget them",
                  journal->path, error->message);
    }
    journal->failing = true;
    journal->failed_at = uv_now(journal->upkeep.loop);
    plan_upkeep(journal);
}

static void drop_disk(struct journal *journal)
{
    disk_close(journal->disk);
    journal->disk = NULL;
    journal->next_behind = 0;
    for (size_t i = 0; i < journal->slots.count; i++) {
        struct slot *slot = &journal->slots.items[i];
        slot->state = slot->owner != NULL ? SLOT_STALE : SLOT_BLANK;
    }
    plan_upkeep(journal);
}

static void look_for_loss(struct journal *journal)
{
    if (journal->lost || journal->marks < 0 ||
        (marks_are_at(journal->marks, journal->marks_path) &&
         (journal->disk == NULL || disk_is_in_place(journal->disk)))) {
        return;
    }
    struct error error = {DISK_LOST};
    journal->lost = true;
    note_failure(journal, &error);
    uv_timer_start(&journal->upkeep, on_upkeep, SETTLE_MS, 0);
}

/* The old files may have been moved, and must not be believed if they come back. */
static void abandon_files(struct journal *journal)
{
    journal->revision++;
    for (size_t i = 0; i < journal->slots.count; i++) {
        marks_set(journal->marks, (int)i, journal->revision, &(struct error){0});
    }
    drop_disk(journal);
    close(journal->marks);
    journal->marks = -1;
    journal->lost = false;
}

static void set_aside(struct journal *journal, const struct error *cause)
{
    struct arena arena = {0};
    struct error error;
    const char *aside = arena_format(&arena, "%s.damaged", journal->path);
    drop_disk(journal);
    bool moved = disk_rename(journal->path, aside, &error);
    log_event(journal->options.log, LOG_LEVEL_ERROR, "journal_damaged", "%s: %s; %s%s",
              journal->path, cause->message, moved ? "it is set aside as " : "",
              moved ? aside : error.message);
    arena_free(&arena);
}

/* Outdates the slot's earlier revisions, whether or not the file has the latest. */
static void mark(struct journal *journal, int slot)
{
    struct error error;
    if (journal->disk != NULL && !marks_set(journal->marks, slot, journal->revision, &error)) {
        /* A copy-on-write file system may refuse even that. Removing a file needs no room. */
        drop_disk(journal);
        disk_remove(journal->path, &error);
        note_failure(journal, &error);
    }
}

static bool write_commit(struct journal *journal, const struct commit *commit)
{
    struct error error;
    bool written = journal->disk != NULL && disk_write(journal->disk, commit, &error);
    if (journal->disk != NULL && !written) {
        note_failure(journal, &error);
    }
    return written;
}

int journal_admit(struct journal *journal, struct application_id id, void *owner)
{
    int number = 0;
    while (slot_at(journal, number)->owner != NULL) {
        number++;
    }
    assert(number < JOURNAL_SLOTS);
    struct slot *slot = slot_at(journal, number);
    slot->owner = owner;
    slot->id = id;
    look_for_loss(journal);
    plan_upkeep(journal);
    return number;
}

void journal_store(struct journal *journal, int number, const struct record *records, size_t count)
{
    struct slot *slot = slot_at(journal, number);
    if (count == 0 || slot->state == SLOT_STALE) {
        return;
    }
    uint64_t base = slot->state == SLOT_CURRENT ? slot->revision : 0;
    slot->revision = ++journal->revision;
    struct commit commit = {number, slot->id, base, slot->revision, records, .count = count};
    slot->state = write_commit(journal, &commit) ? SLOT_CURRENT : SLOT_STALE;
    mark(journal, number);
    plan_upkeep(journal);
}

void journal_forget(struct journal *journal, int number)
{
    struct slot *slot = slot_at(journal, number);
    slot->owner = NULL;
    if (journal->disk == NULL || slot->state == SLOT_BLANK) {
        slot->state = SLOT_BLANK;
        return;
    }
    slot->state = write_commit(journal, &(struct commit){.slot = number}) ? SLOT_BLANK : SLOT_STALE;
    journal->revision++;
    mark(journal, number);
    plan_upkeep(journal);
}

static void create_disk(struct journal *journal)
{
    struct error error;
    if (journal->marks < 0 && folder_make(journal->options.folder, &error)) {
        journal->marks = marks_open(journal->marks_path, &error);
    }
    bool reserved = journal->marks >= 0 && marks_reserve(journal->marks, &error);
    journal->disk = reserved ? disk_create(journal->upkeep.loop, journal->path, &error) : NULL;
    if (journal->disk == NULL) {
        note_failure(journal, &error);
    }
}

/* Goes on from slot `next_behind`. Returns false if `deadline`, in nanoseconds, came first. */
static bool catch_up(struct journal *journal, uint64_t deadline)
{
    if (journal->disk == NULL) {
        create_disk(journal);
    }
    while (journal->disk != NULL && journal->next_behind < journal->slots.count) {
        int number = (int)journal->next_behind++;
        struct slot *slot = slot_at(journal, number);
        if (slot->state != SLOT_STALE) {
            continue;
        }
        if (slot->owner == NULL) {
            journal_forget(journal, number);
        } else {
            slot->state = SLOT_ASKED;
            journal->options.store_all(slot->owner);
        }
        if (uv_hrtime() >= deadline) {
            return false;
        }
    }
    journal->next_behind = 0;
    return true;
}

void journal_catch_up(struct journal *journal)
{
    catch_up(journal, UINT64_MAX);
}

static void on_catch_up(uv_timer_t *timer)
{
    bool done = catch_up(timer->data, uv_hrtime() + CATCH_UP_MS * UINT64_C(1000000));
    uv_timer_start(timer, done ? on_upkeep : on_catch_up, done ? UPKEEP_MS : 1, 0);
}

static void tend_disk(struct journal *journal)
{
    struct error error;
    enum disk_status status =
        journal->disk != NULL ? disk_tend(journal->disk, journal->failing, &error) : DISK_OK;
    if (status == DISK_DAMAGED) {
        set_aside(journal, &error);
    } else if (status == DISK_FAILED) {
        note_failure(journal, &error);
    }
}

static bool holds_application(const struct journal *journal)
{
    for (size_t i = 0; i < journal->slots.count; i++) {
        if (journal->slots.items[i].owner != NULL) {
            return true;
        }
    }
    return false;
}

static void on_upkeep(uv_timer_t *timer)
{
    struct journal *journal = timer->data;
    if (journal->lost) {
        abandon_files(journal);
    }
    look_for_loss(journal);
    if (journal->lost) {
        return;
    }
    tend_disk(journal);
    if (holds_application(journal) || (journal->disk != NULL && !disk_is_tidy(journal->disk))) {
        plan_upkeep(journal);
    }
    if (!catch_up(journal, uv_hrtime() + CATCH_UP_MS * UINT64_C(1000000))) {
        uv_timer_start(timer, on_catch_up, 1, 0);
    } else if (journal->failing &&
               (journal->disk == NULL || uv_now(timer->loop) < journal->failed_at + CALM_MS)) {
        plan_upkeep(journal);
    } else if (journal->failing) {
        journal->failing = false;
        log_event(journal->options.log, LOG_LEVEL_INFO, "journal_healthy",
                  "%s holds every application again", journal->path);
    }
}

static void restore_slot(struct journal *journal, struct replay *found, int number)
{
    struct commit all = replay_commit(found, number);
    struct slot *slot = slot_at(journal, number);
    struct error refusal = {REDO_DAMAGED};
    *slot = (struct slot){.id = all.id, .revision = all.revision};
    if (all.revision < marks_get(journal->marks, number)) {
        error_set(&refusal, "its last changes were not stored");
    } else if (!replay_slot(found, number)->incomplete) {
        slot->owner = journal->options.restore(journal->options.context, number, all.id,
                                               all.records, all.count, &refusal);
    }
    slot->state = slot->owner != NULL ? SLOT_CURRENT : SLOT_STALE;
    journal->revision = all.revision > journal->revision ? all.revision : journal->revision;
    if (slot->owner == NULL) {
        log_event(journal->options.log, LOG_LEVEL_WARNING, "application_dropped", "%s: %s",
                  application_id_text(all.id).text, refusal.message);
    }
}

static bool is_damaged(const struct journal *journal, const struct replay *found)
{
    /* A kill may cut a commit off, but only before its mark is set. */
    const struct commit *cut = &found->cut_off;
    bool damaged = cut->revision != 0 && cut->revision <= marks_get(journal->marks, cut->slot);
    for (size_t i = 0; i < found->slots.count; i++) {
        damaged |= found->slots.items[i].incomplete;
    }
    return damaged || found->damaged;
}

static void restore(struct journal *journal, struct replay *found)
{
    struct error error = {REDO_DAMAGED};
    bool damaged = is_damaged(journal, found);
    bool resumed = !damaged && marks_reserve(journal->marks, &error) &&
                   disk_resume(journal->disk, found, &error);
    for (size_t i = 0; i < found->slots.count; i++) {
        if (found->slots.items[i].revision != 0) {
            restore_slot(journal, found, (int)i);
        }
        replay_clear_slot(&found->slots.items[i]);
    }
    if (damaged) {
        set_aside(journal, &error);
    } else if (!resumed) {
        drop_disk(journal);
        note_failure(journal, &error);
    }
}

static bool open_files(struct journal *journal, struct error *error)
{
    const char *folder = journal->options.folder;
    journal->path = arena_format(&journal->arena, "%s/" JOURNAL_FILE, folder);
    journal->marks_path = arena_format(&journal->arena, "%s/journal.marks", folder);
    journal->marks = marks_open(journal->marks_path, error);
    if (journal->marks < 0) {
        return false;
    }
    struct replay found = {0};
    journal->disk = disk_open(journal->upkeep.loop, journal->path, &found, error);
    bool opened = journal->disk != NULL;
    if (opened) {
        restore(journal, &found);
    }
    replay_free(&found);
    return opened || error_prefix(error, "cannot open %s", journal->path);
}

struct journal *journal_open(uv_loop_t *loop, const struct journal_options *options,
                             struct error *error)
{
    struct journal *journal = alloc_zeroed(1, sizeof(*journal));
    journal->options = *options;
    uv_timer_init(loop, &journal->upkeep);
    journal->upkeep.data = journal;
    if (!open_files(journal, error)) {
        journal_close(journal);
        return NULL;
    }
    plan_upkeep(journal);
    return journal;
}

static void free_journal(uv_handle_t *upkeep)
{
    struct journal *journal = upkeep->data;
    arena_free(&journal->arena);
    free(journal);
}

bool journal_is_healthy(struct journal *journal)
{
    look_for_loss(journal);
    return !journal->failing;
}

void journal_close(struct journal *journal)
{
    if (journal != NULL) {
        if (journal->disk != NULL) {
            disk_compact(journal->disk);
        }
        disk_close(journal->disk);
        if (journal->marks >= 0) {
            close(journal->marks);
        }
        uv_close((uv_handle_t *)&journal->upkeep, free_journal);
    }
}
