/* The journal's SQLite file. It names the format. Earlier releases kept records in it too, which
 * are read once and then live in the redo log. docs/journal.md has the format. */
#include <endian.h>
#include <sqlite3.h>
#include <string.h>

#include "proxy/journal/disk.h"

enum {
    FORMAT = 1,
    KEY_BITS = 48, /* a row's id is the slot and then the record's key */
};

/* The value of key 0, in big-endian words. */
struct head {
    uint64_t cluster_timestamp, number, revision;
    uint64_t checksums; /* the exclusive or of the other rows' */
};

/* Fails if the row is damaged. The record borrows from the query and from `key`. */
static bool read_row(sqlite3_stmt *query, uint64_t *key, struct record *out, uint64_t *checksum)
{
    uint64_t row = (uint64_t)sqlite3_column_int64(query, 0);
    *key = htobe64(row % (UINT64_C(1) << KEY_BITS));
    *out = (struct record){sqlite3_column_int(query, 1), .key = {(uint8_t *)key, sizeof(*key)}};
    *checksum = (uint64_t)sqlite3_column_int64(query, 2);
    out->value.data = sqlite3_column_blob(query, 3);
    out->value.size = (size_t)sqlite3_column_bytes(query, 3);
    uint64_t words[] = {htobe64(row), htobe64((uint64_t)out->kind),
                        htobe64(redo_checksum(out->value.data, out->value.size))};
    return *checksum == redo_checksum(words, sizeof(words));
}

static void read_slot(sqlite3_stmt *query, int slot, struct replay *replay)
{
    sqlite3_bind_int64(query, 1, (int64_t)slot << KEY_BITS);
    sqlite3_bind_int64(query, 2, (int64_t)(slot + 1) << KEY_BITS);
    struct record record;
    struct commit commit = {slot, .records = &record};
    struct head head = {0};
    uint64_t key, checksum, checksums = 0;
    int code = sqlite3_step(query);
    bool empty = code == SQLITE_DONE;
    for (; code == SQLITE_ROW && read_row(query, &key, &record, &checksum);
         code = sqlite3_step(query)) {
        commit.base = commit.revision;
        commit.count = key != 0;
        if (key != 0) {
            checksums ^= checksum;
        } else if (record.value.size == sizeof(head)) {
            memcpy(&head, record.value.data, sizeof(head));
            commit.id.cluster_timestamp = (int64_t)be64toh(head.cluster_timestamp);
            commit.id.number = (int32_t)be64toh(head.number);
            commit.revision = be64toh(head.revision);
        }
        replay_add(replay, &commit);
    }
    sqlite3_reset(query);
    /* The head decides: the search for one more row may have run into a neighbour's damage. */
    if (!empty && (commit.revision == 0 || be64toh(head.checksums) != checksums)) {
        replay_slot(replay, slot)->incomplete = replay->damaged = true;
    }
}

static bool execute(sqlite3 *database, const char *text)
{
    return sqlite3_exec(database, text, NULL, NULL, NULL) == SQLITE_OK;
}

/* Returns -1 if it cannot be read. */
static int read_format(sqlite3 *database)
{
    sqlite3_stmt *query = NULL;
    /* Closing must not write, as the file may be damaged or of a newer format. Without a writable
     * schema, SQLite reads nothing of a file that has lost its end. */
    sqlite3_db_config(database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    bool found = execute(database, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA writable_schema = ON;"
                                   "PRAGMA cell_size_check = ON") &&
                 sqlite3_prepare_v2(database, "PRAGMA user_version", -1, &query, NULL) == 0 &&
                 sqlite3_step(query) == SQLITE_ROW;
    int format = found ? sqlite3_column_int(query, 0) : -1;
    sqlite3_finalize(query);
    return format;
}

bool database_read(const char *path, struct replay *replay, struct error *error)
{
    static const char rows[] =
        "SELECT id, kind, checksum, value FROM records WHERE id >= ? AND id < ?";
    sqlite3 *database;
    sqlite3_stmt *query = NULL;
    bool opened = sqlite3_open_v2(path, &database, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK;
    int format = opened ? read_format(database) : -1;
    if (format > FORMAT) {
        opened = error_set(error,
                           "a newer release wrote it, in format %d, and this one reads up to "
                           "format %d; run that release, or move the file away",
                           format, FORMAT);
    } else if (format == FORMAT && sqlite3_prepare_v2(database, rows, -1, &query, NULL) == 0) {
        for (int slot = 0; slot < JOURNAL_SLOTS; slot++) {
            read_slot(query, slot, replay);
        }
    } else if (format != 0) {
        /* Our statements are sound, so a plain error means that the schema is not. */
        int code = sqlite3_errcode(database);
        replay->damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR;
        opened = replay->damaged || error_set(error, "%s", sqlite3_errmsg(database));
    }
    sqlite3_finalize(query);
    sqlite3_close(database);
    return opened;
}

bool database_create(const char *path, struct error *error)
{
    sqlite3 *database;
    bool created = sqlite3_open(path, &database) == SQLITE_OK &&
                   execute(database, "PRAGMA synchronous = OFF; PRAGMA locking_mode = EXCLUSIVE;"
                                     "PRAGMA journal_mode = MEMORY; PRAGMA auto_vacuum = FULL;"
                                     "BEGIN; CREATE TABLE records (id INTEGER PRIMARY KEY,"
                                     " kind INTEGER, checksum INTEGER, value BLOB);"
                                     "PRAGMA user_version = 1; COMMIT; PRAGMA journal_mode = WAL");
    if (!created) {
        error_set(error, "%s", sqlite3_errmsg(database));
    }
    sqlite3_close(database);
    return created;
}
