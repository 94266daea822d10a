/* The history of the policies in the database: one row for each version. */
#include <mysqld_error.h>
#include <stdlib.h>
#include <time.h>

#include "proxy/store/common/formats.h"
#include "proxy/store/sql/sql_tables.h"

static int64_t number_in(const struct sql_row *row, int column)
{
    int64_t number = strtoll(sql_row_text(row, column), NULL, 10);
    return number > 0 && number < INT64_MAX ? number : 0;
}

/* Gives 0 if there are no more than `skipped`. */
static bool find_version(struct sql_job *job, int64_t skipped, int64_t *version)
{
    struct sql_result result;
    bool ok = sql_job_query(
        job, "SELECT CONCAT(version) FROM " HISTORY_TABLE " ORDER BY version DESC LIMIT ?, 1",
        SQL_VALUES(SQL_NUMBER(skipped)), &result);
    *version = ok && result.rows.count > 0 ? number_in(&result.rows.items[0], 0) : 0;
    return ok;
}

bool sql_history_newest(struct sql_job *job, int64_t *version)
{
    return find_version(job, 0, version);
}

/* The present policies, which Hadoop's tools have written, get a row only when an edit replaces
 * them. Otherwise a tool that writes queue after queue would push all else out of the history. */
static json_t *foreign_entry(struct sql_job *job)
{
    struct sql_version version;
    sql_tables_version(job, &version, &(struct error){0});
    return formats_version_of_contents(job->reading.contents, "sql", version.seconds ?: time(NULL));
}

static bool insert(struct sql_job *job, int64_t version, struct bytes entry)
{
    return sql_job_query(
        job, "INSERT INTO " HISTORY_TABLE " (version, seconds, data) VALUES (?, ?, ?)",
        SQL_VALUES(SQL_NUMBER(version), SQL_NUMBER(time(NULL)), SQL_BLOB(entry)), NULL);
}

bool sql_history_add(struct sql_job *job, struct bytes entry)
{
    int64_t present = job->records.version;
    int64_t newest, surplus;
    return sql_history_newest(job, &newest) &&
           (newest >= present ||
            insert(job, present, formats_write_version(&job->arena, foreign_entry(job)))) &&
           insert(job, present + 1, entry) && find_version(job, STORE_HISTORY_LIMIT, &surplus) &&
           sql_job_query(job, "DELETE FROM " HISTORY_TABLE " WHERE version <= ?",
                         SQL_VALUES(SQL_NUMBER(surplus)), NULL);
}

bool sql_history_read(struct sql_job *job)
{
    struct sql_result result;
    int64_t present = job->records.version;
    if (!sql_job_query(job,
                       "SELECT CONCAT(version), CONCAT(seconds), data FROM " HISTORY_TABLE
                       " WHERE version <= ? ORDER BY version DESC LIMIT ?",
                       SQL_VALUES(SQL_NUMBER(present), SQL_NUMBER(STORE_HISTORY_LIMIT)), &result) &&
        job->session->code != ER_NO_SUCH_TABLE) {
        return sql_job_fail_as_session(job);
    }
    bool is_listed = result.rows.count > 0 && number_in(&result.rows.items[0], 0) == present;
    job->result.history = job->json = json_pack("[o*]", is_listed ? NULL : foreign_entry(job));
    for (size_t i = 0; i < result.rows.count && json_array_size(job->json) < STORE_HISTORY_LIMIT;
         i++) {
        const struct sql_row *row = &result.rows.items[i];
        struct error error;
        json_t *entry = formats_read_version(row->columns[2], &error);
        if (entry != NULL) {
            formats_date_version(entry, number_in(row, 0), number_in(row, 1));
            json_array_append_new(job->json, entry);
        } else {
            *ARRAY_PUSH(&job->arena, job->skipped) = arena_format(
                &job->arena, HISTORY_TABLE "/%s: %s", sql_row_text(row, 0), error.message);
        }
    }
    return true;
}
