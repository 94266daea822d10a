#include "proxy/store/sql/sql_tables.h"

#include <mysqld_error.h>
#include <sodium.h>
#include <time.h>

#include "common/base/timestamp.h"
#include "proxy/store/common/formats.h"
#include "proxy/store/common/router_records.h"

#define SELECT_MEMBERS                                                                             \
    "SELECT subClusterId, state, amRMServiceAddress, clientRMServiceAddress FROM membership"
#define SELECT_POLICIES "SELECT queue, policyType, params FROM policies"
#define SELECT_OWN                                                                                 \
    "SELECT name, data FROM " STATE_TABLE " WHERE name IN ('" OWN_VERSION "', '" OWN_QUEUES        \
    "', '" OWN_DRAINS "', '" OWN_ROUTER "')"

typedef struct bytes row_reader(struct arena *arena, const struct sql_row *row);

static struct bytes member_of(struct arena *arena, const struct sql_row *row)
{
    return formats_write_member(arena, sql_row_text(row, 1), sql_row_text(row, 2),
                                sql_row_text(row, 3));
}

static struct bytes policy_of(struct arena *arena, const struct sql_row *row)
{
    return formats_write_policy(arena, sql_row_text(row, 0),
                                &(struct hadoop_record){sql_row_text(row, 1), row->columns[2]});
}

static struct bytes own_of(struct arena *arena, const struct sql_row *row)
{
    (void)arena;
    return row->columns[1];
}

static struct store_record *new_record(struct arena *arena, const char *table, const char *name,
                                       struct bytes data)
{
    struct store_record *record = arena_alloc(arena, 1, sizeof(*record));
    record->path = arena_format(arena, "%s/%s", table, name);
    record->name = record->path + strlen(table) + 1;
    record->data = data;
    return record;
}

static void put(struct arena *arena, struct store_record **records, const char *table,
                const char *name, struct bytes data)
{
    struct store_record *record = records_find(*records, name);
    if (record == NULL) {
        record = new_record(arena, table, name, data);
        HASH_ADD_KEYPTR(hh, *records, record->name, strlen(record->name), record);
    }
    record->data = data;
}

static int compare_names(const struct store_record *a, const struct store_record *b)
{
    return strcmp(a->name, b->name);
}

static bool read_table(struct sql_job *job, const char *statement, const char *table,
                       row_reader *read, struct store_record **records)
{
    struct sql_result result;
    if (!sql_job_query(job, statement, NULL, &result)) {
        return false;
    }
    for (size_t i = 0; i < result.rows.count; i++) {
        const struct sql_row *row = &result.rows.items[i];
        put(&job->arena, records, table, sql_row_text(row, 0), read(&job->arena, row));
    }
    HASH_SORT(*records, compare_names);
    return true;
}

/* Our table counts as empty until a daemon has made it. */
static bool lacks_table(const struct sql_job *job)
{
    return !job->session->lost && job->session->code == ER_NO_SUCH_TABLE;
}

bool sql_tables_read(struct sql_job *job)
{
    struct store_records *records = &job->records;
    HASH_CLEAR(hh, records->own);
    return sql_session_command(job->session, "START TRANSACTION READ ONLY") &&
           (read_table(job, SELECT_OWN, STATE_TABLE, own_of, &records->own) || lacks_table(job)) &&
           read_table(job, SELECT_MEMBERS, "membership", member_of, &records->members) &&
           read_table(job, SELECT_POLICIES, "policies", policy_of, &records->policies) &&
           sql_session_command(job->session, "COMMIT");
}

bool sql_tables_read_locked(struct sql_job *job)
{
    struct store_records *records = &job->records;
    HASH_CLEAR(hh, records->own);
    HASH_CLEAR(hh, records->policies);
    /* Edits wait for each other at this row, before they hold any other. */
    return sql_job_query(
               job, "SELECT name FROM " STATE_TABLE " WHERE name = '" OWN_VERSION "' FOR UPDATE",
               NULL, NULL) &&
           read_table(job, SELECT_OWN " FOR UPDATE", STATE_TABLE, own_of, &records->own) &&
           read_table(job, SELECT_POLICIES " FOR UPDATE", "policies", policy_of,
                      &records->policies);
}

static void hash_record(crypto_hash_sha256_state *hash, const struct store_record *record)
{
    uint8_t part[crypto_hash_sha256_BYTES] = {0};
    if (record != NULL) {
        crypto_hash_sha256(part, record->data.data, record->data.size);
    }
    crypto_hash_sha256_update(hash, part, sizeof(part));
}

/* Of all that a version stands for. The record of a policy holds its queue's name too. */
static const char *fingerprint_of(struct arena *arena, struct store_records records)
{
    crypto_hash_sha256_state hash;
    crypto_hash_sha256_init(&hash);
    hash_record(&hash, records_find(records.own, OWN_QUEUES));
    hash_record(&hash, records_find(records.own, OWN_ROUTER));
    for (const struct store_record *policy = records.policies; policy != NULL;
         policy = policy->hh.next) {
        hash_record(&hash, policy);
    }
    uint8_t all[crypto_hash_sha256_BYTES];
    crypto_hash_sha256_final(&hash, all);
    size_t size = 2 * sizeof(all) + 1;
    return sodium_bin2hex(arena_alloc(arena, size, 1), size, all, sizeof(all));
}

bool sql_tables_version(struct sql_job *job, struct sql_version *version, struct error *error)
{
    json_t *own = records_own(job->records, OWN_VERSION, error);
    const char *policies = json_string_value(json_object_get(own, "policies"));
    const char *time = json_string_value(json_object_get(own, "time"));
    json_int_t number = json_integer_value(json_object_get(own, "number"));
    *version = (struct sql_version){0};
    if (policies != NULL && time != NULL && timestamp_parse(time, &version->seconds) &&
        number > 0 && number < INT64_MAX) {
        version->number = number;
        version->is_current = strcmp(policies, fingerprint_of(&job->arena, job->records)) == 0;
    }
    json_decref(own);
    return own != NULL;
}

bool sql_tables_set_version(struct sql_job *job, int64_t number, bool *raced)
{
    struct store_records *records = &job->records;
    struct bytes data = formats_write_own(
        &job->arena, json_pack("{s{sI ss ss}}", OWN_VERSION, "number", (json_int_t)number, "time",
                               timestamp_format(time(NULL)).text, "policies",
                               fingerprint_of(&job->arena, *records)));
    if (!sql_tables_swap(job, OWN_VERSION, records_find(records->own, OWN_VERSION), data, raced)) {
        return false;
    }
    put(&job->arena, &records->own, STATE_TABLE, OWN_VERSION, data);
    records->version = number;
    return true;
}

/* A server checks the right to create a table before it sees that the table is there. */
static bool create_table(struct sql_job *job, const char *probe, const char *creation)
{
    return sql_job_query(job, probe, NULL, NULL) ||
           (lacks_table(job) && sql_session_command(job->session, creation));
}

#define CREATE_TABLE(job, name, columns)                                                           \
    create_table(job, "SELECT 1 FROM " name " LIMIT 0",                                            \
                 "CREATE TABLE IF NOT EXISTS " name " (" columns ") ENGINE = InnoDB")

bool sql_tables_create(struct sql_job *job)
{
    return CREATE_TABLE(job, HISTORY_TABLE,
                        "version BIGINT PRIMARY KEY, seconds BIGINT NOT NULL, "
                        "data LONGBLOB NOT NULL") &&
           CREATE_TABLE(job, STATE_TABLE, "name VARBINARY(64) PRIMARY KEY, data LONGBLOB NOT NULL");
}

bool sql_tables_read_own(struct sql_job *job, const char *name, struct store_record **record)
{
    struct sql_result result;
    bool ok = sql_job_query(job, "SELECT data FROM " STATE_TABLE " WHERE name = ?",
                            SQL_VALUES(SQL_TEXT(name)), &result);
    *record = ok && result.rows.count > 0
                  ? new_record(&job->arena, STATE_TABLE, name, result.rows.items[0].columns[0])
                  : NULL;
    return ok || lacks_table(job);
}

bool sql_tables_swap(struct sql_job *job, const char *name, const struct store_record *old,
                     struct bytes data, bool *raced)
{
    struct sql_result result;
    bool ok = old != NULL
                  ? sql_job_query(
                        job, "UPDATE " STATE_TABLE " SET data = ? WHERE name = ? AND data = ?",
                        SQL_VALUES(SQL_BLOB(data), SQL_TEXT(name), SQL_BLOB(old->data)), &result)
                  : sql_job_query(job, "INSERT INTO " STATE_TABLE " (name, data) VALUES (?, ?)",
                                  SQL_VALUES(SQL_TEXT(name), SQL_BLOB(data)), &result);
    unsigned code = job->session->code;
    *raced = ok ? result.changed == 0 : code == ER_DUP_ENTRY || code == ER_LOCK_DEADLOCK;
    return ok || *raced;
}

bool sql_tables_read_application(struct sql_job *job)
{
    struct id_text id = application_id_text(job->application);
    struct sql_result result;
    if (!sql_job_connect(job, false)) {
        return false;
    }
    /* Before Hadoop 3.4 the table has no such column. */
    if (!sql_job_query(
            job,
            "SELECT applicationContext FROM applicationsHomeSubCluster WHERE applicationId = ?",
            SQL_VALUES(SQL_TEXT(id.text)), &result)) {
        return job->session->code == ER_BAD_FIELD_ERROR || sql_job_fail_as_session(job);
    }
    if (result.rows.count == 0) {
        return sql_job_fail(job, STORE_NOT_FOUND, "the database has no record of %s", id.text);
    }
    job->result.submission = result.rows.items[0].columns[0];
    return true;
}
