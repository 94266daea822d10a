#include "proxy/journal/redo.h"

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/base/hash.h"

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

uint64_t redo_checksum(const void *data, size_t size)
{
    return hash_of(&(struct hash_key){0}, size > 0 ? data : "", size);
}

static uint64_t checksum_of(const struct commit_header *header, size_t size)
{
    size_t skipped = sizeof(header->checksum);
    return htobe64(redo_checksum((const uint8_t *)header + skipped, size - skipped));
}

static struct bytes encode(struct arena *arena, const struct commit *commit)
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
        .slot = htobe16((uint16_t)commit->slot),
    };
    uint8_t *at = (uint8_t *)(header + 1);
    for (size_t i = 0; i < commit->count; i++) {
        const struct record *record = &commit->records[i];
        struct record_header front = {
            .kind = htobe32(record->deleted ? KIND_DELETED : (uint32_t)record->kind),
            .size = htobe32((uint32_t)record->value.size),
        };
        assert(record->key.size == sizeof(front.key));
        memcpy(&front.key, record->key.data, sizeof(front.key));
        at = mempcpy(at, &front, sizeof(front));
        at = record->value.size > 0 ? mempcpy(at, record->value.data, record->value.size) : at;
    }
    header->checksum = checksum_of(header, size);
    return (struct bytes){(uint8_t *)header, size};
}

bool redo_append(struct redo_writer *writer, const struct commit *commit, struct error *error)
{
    struct bytes rest = encode(&writer->arena, commit);
    size_t end = writer->bytes + rest.size;
    ssize_t written;
    while (rest.size > 0 &&
           (written = pwrite(writer->file, rest.data, rest.size, (off_t)(end - rest.size))) > 0) {
        bytes_take(&rest, (size_t)written);
    }
    if (rest.size == 0) {
        writer->bytes = end;
    } else {
        error_set(error, "cannot extend its redo log: %s", strerror(errno));
        /* Behind a shorter commit, an AM's bytes in this one could pass for another. */
        if (ftruncate(writer->file, (off_t)writer->bytes) != 0) {
            error_append(error, ", nor shorten it");
        }
    }
    arena_reset(&writer->arena);
    return rest.size == 0;
}

void redo_seek(struct redo_reader *reader, size_t offset, size_t end)
{
    /* What was read ahead may have been part of an append that failed. */
    reader->damaged |=
        fflush(reader->file) != 0 || fseek(reader->file, (long)offset, SEEK_SET) != 0;
    reader->offset = offset;
    reader->end = end;
}

static bool read_bytes(struct redo_reader *reader, void *out, size_t size)
{
    bool whole = fread(out, 1, size, reader->file) == size;
    reader->damaged |= !whole;
    return whole;
}

/* Moves on a byte at a time while what it finds cannot be a header. */
static bool find_header(struct redo_reader *reader, struct commit_header *header)
{
    for (size_t missing = sizeof(*header);
         reader->offset + sizeof(*header) <= reader->end &&
         read_bytes(reader, (char *)(header + 1) - missing, missing);
         missing = 1) {
        uint64_t size = be64toh(header->size);
        if (size >= sizeof(*header) && size <= UINT32_MAX && header->zero == 0 &&
            be16toh(header->slot) < JOURNAL_SLOTS &&
            (!reader->damaged || size <= reader->end - reader->offset)) {
            return true;
        }
        memmove(header, (char *)header + 1, sizeof(*header) - 1);
        reader->damaged = true;
        reader->offset++;
    }
    return false;
}

static void decode_records(struct arena *arena, struct bytes rest, struct commit *out)
{
    ARRAY(struct record) records = {0};
    struct record_header header;
    while (rest.size >= sizeof(header)) {
        const uint8_t *start = bytes_take(&rest, sizeof(header)).data;
        memcpy(&header, start, sizeof(header));
        *ARRAY_PUSH(arena, records) = (struct record){
            .kind = (int)be32toh(header.kind),
            .key = {start, sizeof(header.key)},
            .value = bytes_take(&rest, be32toh(header.size)),
            .deleted = be32toh(header.kind) == KIND_DELETED,
        };
    }
    out->records = records.items;
    out->count = records.count;
}

bool redo_next(struct redo_reader *reader, struct commit *out)
{
    struct commit_header header;
    while (find_header(reader, &header)) {
        size_t size = be64toh(header.size);
        *out = (struct commit){
            .slot = be16toh(header.slot),
            .id.cluster_timestamp = (int64_t)be64toh(header.cluster_timestamp),
            .id.number = (int32_t)be32toh(header.number),
            .base = be64toh(header.base),
            .revision = be64toh(header.revision),
            .offset = reader->offset,
        };
        if (size > reader->end - reader->offset) {
            reader->cut_off = *out;
            return false;
        }
        arena_reset(&reader->arena);
        struct commit_header *whole = arena_alloc(&reader->arena, size, 1);
        struct bytes body = {(uint8_t *)(whole + 1), size - sizeof(header)};
        *whole = header;
        reader->offset += size;
        if (read_bytes(reader, whole + 1, body.size) &&
            checksum_of(whole, size) == header.checksum) {
            decode_records(&reader->arena, body, out);
            return true;
        }
        /* It is skipped whole, since an AM's bytes in it could pass for a commit. */
        reader->damaged = true;
    }
    return false;
}
