/* The two rows that are worth something only together with the daemons' password: the operators'
 * tokens, and the federation's secret. */
#include "proxy/store/common/formats.h"
#include "proxy/store/common/operators.h"
#include "proxy/store/common/shared_secret.h"
#include "proxy/store/sql/sql_tables.h"

static bool visit_operators(struct sql_job *job, bool *raced)
{
    struct store_record *stored;
    struct error error;
    *raced = false;
    if (!sql_tables_read_own(job, OWN_OPERATORS, &stored)) {
        return sql_job_fail_as_session(job);
    }
    json_decref(job->json);
    job->json = stored != NULL ? formats_read_own(stored->data, OWN_OPERATORS, &error)
                               : json_pack("{s{}}", OWN_OPERATORS);
    if (job->json == NULL) {
        return sql_job_fail(job, STORE_FAILED, STATE_TABLE "/" OWN_OPERATORS ": %s", error.message);
    }
    job->result.operators = json_object_get(job->json, OWN_OPERATORS);
    job->result.secret = job->login.key;
    if (job->operator_change.name == NULL) {
        return true;
    }
    enum store_status status =
        operators_change(job->result.operators, job->login.key, &job->operator_change, &error);
    if (status != STORE_OK) {
        return sql_job_fail(job, status, "%s", error.message);
    }
    return (sql_tables_create(job) &&
            sql_tables_swap(job, OWN_OPERATORS, stored,
                            formats_write_own(&job->arena, json_incref(job->json)), raced)) ||
           sql_job_fail_as_session(job);
}

bool sql_secrets_visit_operators(struct sql_job *job)
{
    if (job->login.exposure != NULL) {
        return sql_job_fail(job, STORE_INVALID,
                            "operators can have no tokens of their own, since a job could add one: "
                            "%s; give the daemons a private password_file",
                            job->login.exposure);
    }
    /* A replica may not have heard of a revocation. */
    if (!sql_job_connect(job, true)) {
        return false;
    }
    bool raced = true;
    for (int attempt = 0; raced && attempt < SQL_MAX_ATTEMPTS; attempt++) {
        if (!visit_operators(job, &raced)) {
            return false;
        }
    }
    return !raced ||
           sql_job_fail(job, STORE_FAILED, "other writers were first %d times", SQL_MAX_ATTEMPTS);
}

/* Of daemons that make it at once, one succeeds, and all read what that one wrote. */
static bool read_or_make(struct sql_job *job, struct store_record **stored)
{
    bool raced;
    if (!sql_tables_read_own(job, OWN_SECRET, stored)) {
        return false;
    }
    return *stored != NULL ||
           (sql_session_check_writable(job->session) && sql_tables_create(job) &&
            sql_tables_swap(job, OWN_SECRET, NULL, shared_secret_invent(&job->arena), &raced) &&
            sql_tables_read_own(job, OWN_SECRET, stored));
}

void sql_secrets_agree(struct sql_job *job)
{
    struct store_record *stored = NULL;
    struct error error;
    if (job->login.exposure != NULL) {
        job->secret =
            (struct store_result){.status = STORE_INVALID, .message = job->login.exposure};
    } else if (read_or_make(job, &stored) && stored != NULL) {
        const char *secret = shared_secret_open(&job->arena, stored->data, job->login.key, &error);
        job->secret = (struct store_result){
            .status = secret != NULL ? STORE_OK : STORE_INVALID,
            .message = secret != NULL
                           ? stored->path
                           : arena_format(&job->arena, "%s: %s", stored->path, error.message),
            .secret = secret,
        };
    } else if (!job->session->lost) {
        job->secret = (struct store_result){
            .status = STORE_FAILED,
            .message = arena_format(&job->arena, STATE_TABLE "/" OWN_SECRET " cannot be made: %s",
                                    job->session->error.message),
        };
    }
}
