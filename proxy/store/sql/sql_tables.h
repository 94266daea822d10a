/* Hadoop's tables and ours, as the records of a federation store. A failure is the session's. */
#ifndef PROXY_STORE_SQL_SQL_TABLES_H
#define PROXY_STORE_SQL_SQL_TABLES_H

#include "proxy/store/sql/sql_job.h"

#define STATE_TABLE "amrmproxyState"
#define HISTORY_TABLE "amrmproxyHistory"

/* Hadoop's rows have no versions, so the daemons number what they find. This record of ours holds
 * {"number", "time", "policies": the fingerprint of all that the number stands for}. */
#define OWN_VERSION "version"

struct sql_version {
    int64_t number; /* 0 if there is no record */
    int64_t seconds;
    bool is_current; /* the policies are still those that it was given to */
};

/* Adds the rows of one moment to the job's `records`, in place of those of the same name. Our
 * records are replaced all together. */
bool sql_tables_read(struct sql_job *job);

/* Replaces all of the job's `records` but the members, and locks those rows, and the gaps between
 * them, for the transaction that is under way. */
bool sql_tables_read_locked(struct sql_job *job);

/* That of the job's `records`. Fails, with a message, if its record is damaged. */
bool sql_tables_version(struct sql_job *job, struct sql_version *version, struct error *error);

/* Gives the job's `records` this version, there and in the table. It is as sql_tables_swap. */
bool sql_tables_set_version(struct sql_job *job, int64_t number, bool *raced);

/* Makes our tables, unless they are there. It ends any transaction. */
bool sql_tables_create(struct sql_job *job);

/* One of our records, which is NULL if there is none. */
bool sql_tables_read_own(struct sql_job *job, const char *name, struct store_record **record);

/* Writes one of our records, provided that it is still `old`, which may be NULL. Otherwise it
 * succeeds too, and sets `raced`. */
bool sql_tables_swap(struct sql_job *job, const char *name, const struct store_record *old,
                     struct bytes data, bool *raced);

/* The job's task that reads the submission of its `application`. */
sql_task sql_tables_read_application;

#endif
