/* Stands in for the store in a build without MariaDB Connector/C. */
#include "proxy/store/sql/sql.h"

bool sql_store_is_available(struct error *error)
{
    return error_set(error, "this amrmproxy was built without the SQL store; build it with MariaDB "
                            "Connector/C installed, or list the subclusters and use a policy_file");
}

struct store *sql_store_open(const struct store_options *options, struct error *error)
{
    (void)options;
    sql_store_is_available(error);
    return NULL;
}
