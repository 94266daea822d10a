/* Reads the members and the policies, and numbers a change that Hadoop's tools have made. */
#include <inttypes.h>
#include <strings.h>
#include <sys/param.h>

#include "proxy/config/json_loops.h"
#include "proxy/store/sql/sql_tables.h"

/* Hadoop's procedures replace a row by deleting it and then inserting it, each in a transaction of
 * its own. So a row counts as gone only if it is missing twice, this far apart. */
enum { SECOND_READING_MS = 500 };

static bool may_lack_a_member(const struct sql_job *job)
{
    FOR_EACH_MEMBER (id, member, json_object_get(job->reading.last, "members")) {
        if (records_find(job->records.members, id) == NULL) {
            return true;
        }
    }
    return job->reading.last == NULL;
}

/* The history outlives a record of the version that somebody has deleted. */
static bool number_change(struct sql_job *job, bool *raced)
{
    int64_t newest;
    return sql_session_check_writable(job->session) && sql_tables_create(job) &&
           sql_history_newest(job, &newest) &&
           sql_tables_set_version(job, 1 + MAX(job->records.version, newest), raced);
}

/* Policies that cannot be numbered are used all the same, under the last number. An edit numbers
 * them first, and so is never taken for one that has seen them. */
static bool read_once(struct sql_job *job, bool *raced)
{
    struct sql_version first, version;
    sql_job_forget_records(job);
    job->unnumbered.message[0] = '\0';
    if (!sql_tables_read(job)) {
        return false;
    }
    bool is_whole = sql_tables_version(job, &first, &job->unnumbered);
    version = first;
    if (!first.is_current || may_lack_a_member(job)) {
        sql_session_pause(job->session, SECOND_READING_MS);
        if (!sql_tables_read(job)) {
            return false;
        }
        is_whole = sql_tables_version(job, &version, &job->unnumbered);
    }
    job->records.version = version.number;
    *raced = version.number != first.number;
    if (*raced || version.is_current || !is_whole || job->session->settings->only_reads ||
        job->records.members == NULL || number_change(job, raced)) {
        return true;
    }
    error_set(&job->unnumbered, "cannot give the policies a version in " STATE_TABLE ": %s",
              job->session->error.message);
    return !job->session->lost;
}

static void report(struct error *faults, const char *message)
{
    error_append(faults, "%s%s", faults->message[0] != '\0' ? "; " : "", message);
}

/* To the usual collations these are one name, so Hadoop's procedure has replaced the row. */
static void report_replaced_queues(struct sql_job *job)
{
    json_t *own = records_own(job->records, OWN_QUEUES, &(struct error){0});
    FOR_EACH_MEMBER (queue, entry, own) {
        if (records_find(job->records.policies, queue) || json_object_get(entry, "removed")) {
            continue;
        }
        for (const struct store_record *other = job->records.policies; other != NULL;
             other = other->hh.next) {
            if (strcasecmp(other->name, queue) == 0 && json_object_get(own, other->name) == NULL) {
                report(&job->reading.faults,
                       arena_format(&job->arena,
                                    "the policy of \"%s\" is gone, as Hadoop's tools have written "
                                    "\"%s\" over it; roll back, or make any edit to accept that",
                                    queue, other->name));
            }
        }
    }
    json_decref(own);
}

void sql_reading_interpret(struct sql_job *job)
{
    last_view_interpret(&job->reading, &job->arena, job->records);
    report_replaced_queues(job);
    if (job->unnumbered.message[0] != '\0') {
        report(&job->reading.faults, job->unnumbered.message);
    }
}

static bool read_records(struct sql_job *job)
{
    bool raced = true;
    for (int attempt = 0; raced; attempt++) {
        if (attempt == SQL_MAX_ATTEMPTS) {
            return sql_job_fail(job, STORE_FAILED, "the policies change faster than they are read");
        }
        if (!read_once(job, &raced)) {
            return sql_job_fail_as_session(job);
        }
    }
    if (job->records.members == NULL) {
        return sql_job_fail(job, STORE_FAILED, "no ResourceManager has registered in %s",
                            job->session->settings->name);
    }
    int64_t known = json_integer_value(json_object_get(job->reading.last, "version"));
    if (job->records.version < known && !sql_session_check_writable(job->session)) {
        return sql_job_fail(job, STORE_FAILED, "%s, and is behind version %" PRId64,
                            job->session->error.message, known);
    }
    return true;
}

bool sql_reading_refresh(struct sql_job *job)
{
    if (!sql_job_connect(job, false)) {
        return false;
    }
    if (job->wants_secret) {
        sql_secrets_agree(job);
    }
    job->unreadable = !read_records(job);
    if (!job->unreadable) {
        sql_reading_interpret(job);
    }
    return !job->unreadable;
}
