/* Writes policies and drains, as one transaction. */
#include <mysqld_error.h>

#include "proxy/store/common/formats.h"
#include "proxy/store/common/transaction.h"
#include "proxy/store/sql/sql_tables.h"

/* A statement holds up to two rows, and MySQL 5.7 takes 4 MiB by default. */
enum { MAX_ROW_SIZE = 1000 * 1000 };

enum ending { ENDED_WELL, ENDED_BADLY, RACED };

/* A server ends one of two transactions that wait for each other, and a cluster one of two that
 * have written the same row. */
static enum ending end_as_session(struct sql_job *job)
{
    if (job->session->code == ER_LOCK_DEADLOCK) {
        return RACED;
    }
    sql_job_fail_as_session(job);
    return ENDED_BADLY;
}

static enum ending refuse_policy(struct sql_job *job, const char *queue)
{
    unsigned code = job->session->code;
    struct sql_result other;
    if (code == ER_DATA_TOO_LONG || code == ER_TRUNCATED_WRONG_VALUE_FOR_FIELD ||
        code == ER_INVALID_CHARACTER_STRING) {
        sql_job_fail(job, STORE_INVALID, "Hadoop's table cannot hold the queue \"%.300s\": %s",
                     queue, job->session->error.message);
    } else if (code == ER_DUP_ENTRY &&
               sql_job_query(job, "SELECT queue FROM policies WHERE queue = ?",
                             SQL_VALUES(SQL_TEXT(queue)), &other) &&
               other.rows.count > 0) {
        sql_job_fail(job, STORE_INVALID,
                     "Hadoop's table cannot hold both \"%s\" and \"%s\": its collation takes them "
                     "for one name",
                     queue, sql_row_text(&other.rows.items[0], 0));
    } else {
        return end_as_session(job);
    }
    return ENDED_BADLY;
}

/* Hadoop's procedure would delete whatever the collation takes for the same name. */
static bool put_policy(struct sql_job *job, const struct record_write *write)
{
    struct hadoop_record record = {.manager = ""};
    formats_read_policy(&job->arena, write->data, &record, &(struct error){0});
    return sql_job_query(
        job,
        write->old != NULL ? "UPDATE policies SET policyType = ?, params = ? WHERE queue = ?"
                           : "INSERT INTO policies (policyType, params, queue) VALUES (?, ?, ?)",
        SQL_VALUES(SQL_TEXT(record.manager), SQL_BLOB(record.params), SQL_TEXT(write->name)), NULL);
}

/* Deletions come first, so that an edit can change the letter case of a name. */
static enum ending write_rows(struct sql_job *job, const struct transaction *transaction)
{
    const struct record_write *writes = transaction->writes.items;
    for (size_t i = 0; i < transaction->writes.count; i++) {
        if (writes[i].verb == RECORD_DELETE &&
            !sql_job_query(job, "DELETE FROM policies WHERE queue = ?",
                           SQL_VALUES(SQL_TEXT(writes[i].name)), NULL)) {
            return end_as_session(job);
        }
    }
    for (size_t i = 0; i < transaction->writes.count; i++) {
        const struct record_write *write = &writes[i];
        bool raced = false;
        if (write->verb != RECORD_PUT) {
            continue;
        }
        if (!write->own && !put_policy(job, write)) {
            return refuse_policy(job, write->name);
        }
        if (write->own && !sql_tables_swap(job, write->name, write->old, write->data, &raced)) {
            return end_as_session(job);
        }
        if (raced) {
            return RACED;
        }
    }
    return ENDED_WELL;
}

static bool compose(struct sql_job *job, struct transaction *transaction)
{
    *transaction = (struct transaction){
        .arena = &job->arena, .records = job->records, .contents = job->reading.contents};
    enum store_status status = job->drain.key != NULL
                                   ? transaction_set_drain(transaction, &job->drain)
                                   : transaction_put_policies(transaction, &job->edit);
    if (status != STORE_OK) {
        return sql_job_fail(job, status, "%s", transaction->error.message);
    }
    size_t size = transaction->version.size;
    for (size_t i = 0; i < transaction->writes.count; i++) {
        size = size_max(size, transaction->writes.items[i].data.size);
    }
    return size <= MAX_ROW_SIZE ||
           sql_job_fail(job, STORE_INVALID, "the edit takes a row of %zu bytes; the limit is %d",
                        size, MAX_ROW_SIZE);
}

/* It reads back what it has written, for the version's fingerprint and for the new view. */
static enum ending commit(struct sql_job *job, struct bytes entry)
{
    bool raced = false;
    if ((entry.size > 0 && !sql_history_add(job, entry)) || !sql_tables_read_locked(job) ||
        (entry.size > 0 && !sql_tables_set_version(job, job->records.version + 1, &raced))) {
        return end_as_session(job);
    }
    if (raced) {
        return RACED;
    }
    if (sql_session_command(job->session, "COMMIT")) {
        sql_reading_interpret(job);
        return ENDED_WELL;
    }
    enum ending ending = end_as_session(job);
    if (job->session->lost) {
        sql_job_fail(job, STORE_FAILED, "%s; the change may have been stored", job->result.message);
    }
    return ending;
}

static enum ending attempt(struct sql_job *job)
{
    if (!sql_reading_refresh(job)) {
        return ENDED_BADLY;
    }
    if (job->unnumbered.message[0] != '\0') {
        sql_job_fail(job, STORE_FAILED, "%s", job->unnumbered.message);
        return ENDED_BADLY;
    }
    struct sql_version version;
    if (!sql_session_command(job->session, "START TRANSACTION") || !sql_tables_read_locked(job)) {
        return end_as_session(job);
    }
    /* Hadoop has written since, or is between deleting a row and inserting it. */
    if (!sql_tables_version(job, &version, &(struct error){0}) || !version.is_current) {
        return RACED;
    }
    job->records.version = version.number;
    sql_reading_interpret(job);
    struct transaction transaction;
    if (!compose(job, &transaction)) {
        return ENDED_BADLY;
    }
    enum ending ending = write_rows(job, &transaction);
    return ending == ENDED_WELL ? commit(job, transaction.version) : ending;
}

bool sql_edits_save(struct sql_job *job)
{
    if (!sql_job_connect(job, true)) {
        return false;
    }
    for (int count = 0; count < SQL_MAX_ATTEMPTS; count++) {
        enum ending ending = attempt(job);
        if (ending != RACED) {
            return ending == ENDED_WELL;
        }
        if (!sql_session_command(job->session, "ROLLBACK")) {
            return sql_job_fail_as_session(job);
        }
    }
    return sql_job_fail(job, STORE_FAILED, "other writers were first %d times", SQL_MAX_ATTEMPTS);
}
