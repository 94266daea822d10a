#include "proxy/journal/redo.h"

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/hash.h"
#include "proxy/journal/checksum.h"
#include "proxy/journal/slots.h"

enum { KIND_DELETED = 0 };

/* Both are big-endian in the file. */
struct commit_header {
    uint64_t checksum; /* of all that follows it in the commit */
    uint64_t size;     /* of the commit, with this header */
    uint64_t base;
    uint64_t revision;
    uint64_t cluster_timestamp;
    uint32_t number;
    uint16_t slot;
    uint16_t zero;
};

struct record_header {
    uint64_t key;
    uint32_t kind;
    uint32_t size; /* of the value, which follows */
};

struct latest {
    struct record record;
    UT_hash_handle hh;
};

static bool failure(const char *action, struct error *error)
{
    return error_set(error, "cannot %s its redo log: %s", action, strerror(errno));
}

static bool open_file(struct redo *redo, struct error *error)
{
    redo->file = open(redo->path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return (redo->file >= 0 && fchmod(redo->file, S_IRUSR | S_IWUSR) == 0) ||
           failure("open", error);
}

bool redo_open(struct redo *redo, const char *path, struct error *error)
{
    *redo = (struct redo){.path = path};
    return open_file(redo, error);
}

void redo_close(struct redo *redo)
{
    if (redo->path != NULL && redo->file >= 0) {
        close(redo->file);
    }
    arena_free(&redo->arena);
}

bool redo_is_in_place(const struct redo *redo)
{
    struct stat open, named;
    return redo->file < 0 || (fstat(redo->file, &open) == 0 && stat(redo->path, &named) == 0 &&
                              open.st_dev == named.st_dev && open.st_ino == named.st_ino &&
                              (size_t)named.st_size >= redo->bytes);
}

bool redo_hand_over(struct redo *from, struct redo *to, struct error *error)
{
    /* ext4 sends a file to the disk if it is renamed over another. */
    unlink(to->path);
    if (rename(from->path, to->path) != 0) {
        return failure("rename", error);
    }
    redo_close(to);
    *to = (struct redo){to->path, from->file, from->bytes, {0}};
    from->bytes = 0;
    /* If there is no room for a new file now, the next commit tries again. */
    open_file(from, &(struct error){0});
    return true;
}

bool redo_cut(struct redo *redo, size_t bytes, struct error *error)
{
    if (ftruncate(redo->file, (off_t)bytes) != 0) {
        return failure("shorten", error);
    }
    redo->bytes = bytes;
    return true;
}

static uint64_t checksum_of_commit(const uint8_t *start, size_t size)
{
    size_t skipped = offsetof(struct commit_header, size);
    return checksum_of_bytes((struct bytes){start + skipped, size - skipped});
}

static uint8_t *put_record(uint8_t *at, const struct record *record)
{
    struct record_header header = {
        .kind = htobe32(record->deleted ? KIND_DELETED : (uint32_t)record->kind),
        .size = htobe32((uint32_t)record->value.size),
    };
    assert(record->key.size == sizeof(header.key));
    memcpy(&header.key, record->key.data, sizeof(header.key));
    at = mempcpy(at, &header, sizeof(header));
    return record->value.size > 0 ? mempcpy(at, record->value.data, record->value.size) : at;
}

static struct bytes encode(struct arena *arena, int slot, const struct commit *commit)
{
    size_t size = sizeof(struct commit_header);
    for (size_t i = 0; i < commit->count; i++) {
        size += sizeof(struct record_header) + commit->records[i].value.size;
    }
    struct commit_header *header = arena_alloc(arena, size, 1);
    *header = (struct commit_header){
        .size = htobe64(size),
        .base = htobe64(commit->base),
        .revision = htobe64(commit->revision),
        .cluster_timestamp = htobe64((uint64_t)commit->id.cluster_timestamp),
        .number = htobe32((uint32_t)commit->id.number),
        .slot = htobe16((uint16_t)slot),
    };
    uint8_t *at = (uint8_t *)(header + 1);
    for (size_t i = 0; i < commit->count; i++) {
        at = put_record(at, &commit->records[i]);
    }
    header->checksum = htobe64(checksum_of_commit((uint8_t *)header, size));
    return (struct bytes){(uint8_t *)header, size};
}

static bool write_at(int file, struct bytes bytes, size_t offset)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t written =
            pwrite(file, bytes.data + done, bytes.size - done, (off_t)(offset + done));
        if (written <= 0) {
            return false;
        }
        done += (size_t)written;
    }
    return true;
}

bool redo_append(struct redo *redo, int slot, const struct commit *commit, struct error *error)
{
    if (redo->file < 0 && !open_file(redo, error)) {
        return false;
    }
    struct bytes encoded = encode(&redo->arena, slot, commit);
    bool written = write_at(redo->file, encoded, redo->bytes);
    if (written) {
        redo->bytes += encoded.size;
    } else {
        failure("extend", error);
        /* Behind a shorter commit, an AM's bytes in this one could pass for another. */
        redo_cut(redo, redo->bytes, &(struct error){0});
    }
    arena_reset(&redo->arena);
    return written;
}

static void add_records(struct arena *arena, struct summary *summary, struct bytes rest)
{
    struct record_header header;
    while (rest.size >= sizeof(header)) {
        const uint8_t *start = bytes_take(&rest, sizeof(header)).data;
        memcpy(&header, start, sizeof(header));
        /* Keys count up from 1, so each is its own hash. */
        unsigned hash = (unsigned)be64toh(header.key);
        struct latest *latest;
        HASH_FIND_BYHASHVALUE(hh, summary->table, start, sizeof(header.key), hash, latest);
        if (latest == NULL) {
            latest = arena_alloc(arena, 1, sizeof(*latest));
            HASH_ADD_KEYPTR_BYHASHVALUE(hh, summary->table, start, sizeof(header.key), hash,
                                        latest);
        }
        latest->record = (struct record){
            .kind = (int)be32toh(header.kind),
            .key = {start, sizeof(header.key)},
            .value = bytes_take(&rest, be32toh(header.size)),
            .deleted = be32toh(header.kind) == KIND_DELETED,
        };
    }
}

static int compare_keys(const void *a, const void *b)
{
    const struct record *first = a;
    const struct record *second = b;
    return memcmp(first->key.data, second->key.data, first->key.size);
}

static void list_records(struct arena *arena, struct summary *summary)
{
    struct record *records = arena_alloc(arena, HASH_COUNT(summary->table), sizeof(*records));
    for (const struct latest *latest = summary->table; latest != NULL; latest = latest->hh.next) {
        records[summary->commit.count++] = latest->record;
    }
    HASH_CLEAR(hh, summary->table);
    qsort(records, summary->commit.count, sizeof(*records), compare_keys);
    summary->commit.records = records;
}

/* Returns false if `rest` does not begin with a whole commit. */
static bool add_commit(struct arena *arena, struct summaries *out, struct bytes *rest)
{
    struct commit_header header;
    if (rest->size < sizeof(header)) {
        return false;
    }
    memcpy(&header, rest->data, sizeof(header));
    uint64_t size = be64toh(header.size);
    if (size < sizeof(header) || size > rest->size || be16toh(header.slot) >= JOURNAL_SLOTS ||
        checksum_of_commit(rest->data, size) != be64toh(header.checksum)) {
        return false;
    }
    while (out->slots.count <= be16toh(header.slot)) {
        (void)ARRAY_PUSH(arena, out->slots);
    }
    struct summary *summary = &out->slots.items[be16toh(header.slot)];
    if (!summary->present || header.base == 0) {
        summary->present = true;
        summary->commit.base = be64toh(header.base);
        HASH_CLEAR(hh, summary->table);
    }
    summary->commit.id.cluster_timestamp = (int64_t)be64toh(header.cluster_timestamp);
    summary->commit.id.number = (int32_t)be32toh(header.number);
    summary->commit.revision = be64toh(header.revision);
    bytes_take(rest, sizeof(header));
    add_records(arena, summary, bytes_take(rest, size - sizeof(header)));
    out->bytes += size;
    return true;
}

bool redo_read(const struct redo *redo, struct arena *arena, struct summaries *out,
               struct error *error)
{
    *out = (struct summaries){0};
    struct stat status;
    if (fstat(redo->file, &status) != 0) {
        return failure("read", error);
    }
    uint8_t *data = arena_alloc(arena, (size_t)status.st_size, 1);
    ssize_t size = pread(redo->file, data, (size_t)status.st_size, 0);
    if (size < 0) {
        return failure("read", error);
    }
    struct bytes rest = {data, (size_t)size};
    while (add_commit(arena, out, &rest)) {
    }
    for (size_t i = 0; i < out->slots.count; i++) {
        list_records(arena, &out->slots.items[i]);
    }
    return true;
}
