/* One operation of the SQL store. The loop fills in its arguments, a worker does all of it, and the
 * loop then hands on what it has found. */
#ifndef PROXY_STORE_SQL_SQL_JOB_H
#define PROXY_STORE_SQL_SQL_JOB_H

#include "proxy/store/common/last_view.h"
#include "proxy/store/sql/sql_session.h"

/* How often a job starts over because another writer was first. */
enum { SQL_MAX_ATTEMPTS = 10 };

struct sql_login {
    const char *password;
    const char *key;      /* "user:password" */
    const char *exposure; /* why tenants may know the password, or NULL */
};

struct sql_job;

/* Unless it succeeds, it has set the job's `result`. */
typedef bool sql_task(struct sql_job *job);

struct sql_job {
    struct arena arena;
    sql_task *task;
    struct store_done done;
    struct sql_session *session;
    struct sql_login login;

    /* The arguments, as far as the operation has them. */
    struct store_edit edit;
    struct store_drain drain;
    struct store_operator operator_change;
    struct application_id application;
    bool wants_secret;

    struct store_records records; /* as last read; their memory is the arena's */
    struct error unnumbered;      /* why they have no version of their own, or empty */

    struct view_reading reading; /* it has `contents` if the job has got so far */
    bool unreadable;             /* it has not, and the store is at fault */
    bool unreachable;
    struct store_result secret; /* for `take_secret`, if it has a `message` */
    string_array skipped;       /* for the log */
    json_t *json;               /* owned; what the result points into */
    struct store_result result;
};

/* It reads the password file afresh. */
bool sql_job_read_login(struct arena *arena, const struct sql_settings *settings,
                        struct sql_login *login, struct error *error);

/* Empties its `records`. */
void sql_job_forget_records(struct sql_job *job);

/* Does the job's task. It blocks, as do all below. */
void sql_job_run(struct sql_job *job);
void sql_job_free(struct sql_job *job);

/* Each sets the result, and returns false. The second gives the session's last failure. */
bool sql_job_fail(struct sql_job *job, enum store_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool sql_job_fail_as_session(struct sql_job *job);

bool sql_job_connect(struct sql_job *job, bool for_writing);

/* As sql_session_run. A failure does not set the result. */
bool sql_job_query(struct sql_job *job, const char *statement, struct sql_value *values,
                   struct sql_result *result);

/* sql_reading.c */
/* Fills `records` and `reading`, and `secret` if that is wanted. */
sql_task sql_reading_refresh;
/* Fills `reading` from `records`. */
void sql_reading_interpret(struct sql_job *job);

/* sql_edits.c */
/* Saves the job's `drain` if that has a key, and otherwise its `edit`. */
sql_task sql_edits_save;

/* sql_history.c */
sql_task sql_history_read;
/* A failure of these two is the session's. The first gives 0 for an empty history. The second adds
 * the entry of the version after that of `reading`, in the transaction that is under way. */
bool sql_history_newest(struct sql_job *job, int64_t *version);
bool sql_history_add(struct sql_job *job, struct bytes entry);

/* sql_secrets.c */
/* Reads the operators, and saves the job's `operator_change` if that has a name. */
sql_task sql_secrets_visit_operators;
/* Fills `secret`, and makes its row if there is none. */
void sql_secrets_agree(struct sql_job *job);

#endif
