/* Works out which records of a federation store an edit or a drain writes. The store then writes
 * them all or none, provided that each is as it was read. It does no I/O, and any thread may call
 * it. */
#ifndef PROXY_STORE_COMMON_TRANSACTION_H
#define PROXY_STORE_COMMON_TRANSACTION_H

#include "proxy/store/common/contents.h"
#include "proxy/store/store.h"

struct record_write {
    enum { RECORD_CHECK, RECORD_PUT, RECORD_DELETE } verb;
    bool own; /* one of ours, and not Hadoop's record of a policy */
    const char *name;
    const struct store_record *old; /* NULL if it is to be made */
    struct bytes data;              /* of RECORD_PUT */
};

struct transaction {
    /* The caller sets these three, and leaves the rest zero. */
    struct arena *arena;
    struct store_records records;
    json_t *contents; /* what contents_read made of those */

    ARRAY(struct record_write) writes;
    struct bytes version; /* its entry in the history; empty if the version stays */
    struct error error;   /* why, unless STORE_OK */
};

enum store_status transaction_put_policies(struct transaction *transaction,
                                           const struct store_edit *edit);
enum store_status transaction_set_drain(struct transaction *transaction,
                                        const struct store_drain *change);

#endif
