#include "proxy/store/sql/sql_job.h"

#include <stdlib.h>

#include "proxy/config/secret_file.h"

static const char *exposure_of(const struct sql_settings *settings, const char *password)
{
    if (password[0] == '\0') {
        return "the daemon has no password for the database";
    }
    if (settings->password_file == NULL || sql_settings_reveal(settings, password)) {
        return "the password for the database stands in the URL or in Hadoop's files, which "
               "containers read";
    }
    return secret_file_is_exposed(settings->password_file)
               ? "every user may read the password for the database"
               : NULL;
}

bool sql_job_read_login(struct arena *arena, const struct sql_settings *settings,
                        struct sql_login *login, struct error *error)
{
    const char *password = settings->password ?: "";
    if (settings->password_file != NULL) {
        password = secret_file_read(arena, settings->password_file, error);
    }
    if (password == NULL) {
        return error_prefix(error, "sql.password_file");
    }
    *login = (struct sql_login){
        .password = password,
        .key = arena_format(arena, "%s:%s", settings->user ?: "", password),
        .exposure = exposure_of(settings, password),
    };
    return true;
}

void sql_job_forget_records(struct sql_job *job)
{
    HASH_CLEAR(hh, job->records.members);
    HASH_CLEAR(hh, job->records.policies);
    HASH_CLEAR(hh, job->records.own);
}

void sql_job_run(struct sql_job *job)
{
    struct error error;
    if (!sql_job_read_login(&job->arena, job->session->settings, &job->login, &error)) {
        job->unreachable = true;
        sql_job_fail(job, STORE_FAILED, "%s", error.message);
    } else if (!job->task(job) && job->result.status != STORE_NOT_FOUND) {
        /* This ends any transaction. */
        sql_session_close(job->session);
    }
    sql_job_forget_records(job);
}

void sql_job_free(struct sql_job *job)
{
    store_edit_release(&job->edit);
    store_drain_release(&job->drain);
    last_view_release(&job->reading);
    json_decref(job->json);
    arena_free(&job->arena);
    free(job);
}

bool sql_job_fail(struct sql_job *job, enum store_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    job->result = (struct store_result){.status = status,
                                        .message = arena_vformat(&job->arena, format, arguments)};
    va_end(arguments);
    return false;
}

bool sql_job_fail_as_session(struct sql_job *job)
{
    job->unreachable = job->session->lost;
    return sql_job_fail(job, STORE_FAILED, "%s: %s",
                        job->unreachable ? "cannot reach the database" : "the database refuses",
                        job->session->error.message);
}

bool sql_job_connect(struct sql_job *job, bool for_writing)
{
    return sql_session_open(job->session, job->login.password, for_writing) ||
           sql_job_fail_as_session(job);
}

bool sql_job_query(struct sql_job *job, const char *statement, struct sql_value *values,
                   struct sql_result *result)
{
    return sql_session_run(job->session, &job->arena, statement, values, result);
}
