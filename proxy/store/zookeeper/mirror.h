/* A copy of the three folders that make up the view. Each node is read with a watch, and read again
 * only once that has fired. ZooKeeper sends a watch's event before any later answer, so a mirror
 * with nothing left to ask shows one moment, and never half of an edit. */
#ifndef PROXY_STORE_ZOOKEEPER_MIRROR_H
#define PROXY_STORE_ZOOKEEPER_MIRROR_H

#include "common/base/error.h"
#include "proxy/store/common/contents.h"
#include "proxy/store/zookeeper/batch.h"

enum mirror_part { MIRROR_MEMBERS, MIRROR_POLICIES, MIRROR_OWN, MIRROR_PARTS };

struct mirror_folder {
    const char *path;
    bool fresh;
    bool exists;
    struct Stat stat;
    struct store_record *nodes; /* in the order of their names */
};

/* Starts out zeroed but for the folders' paths and `configured`, which it borrows. */
struct mirror {
    struct mirror_folder folders[MIRROR_PARTS];
    struct hadoop_record configured; /* as in struct store_records */
};

/* Adds requests for what is not fresh. */
void mirror_ask(struct mirror *mirror, struct batch *batch);

/* Takes the answers to those. Fails if a folder may not be read. */
bool mirror_take(struct mirror *mirror, const struct batch *answers, struct error *error);

void mirror_changed(struct mirror *mirror, const char *path);

/* A node that could not be read has no watch. This has it asked for again. */
void mirror_retry_unread(struct mirror *mirror);

/* NULL if there is none. */
struct store_record *mirror_find(const struct mirror *mirror, enum mirror_part part,
                                 const char *name);

/* The nodes, which stay the mirror's. The version is the number of ZooKeeper's last transaction on
 * a policy. Every daemon finds the same, whoever made the change, without anybody writing it down.
 */
struct store_records mirror_records(const struct mirror *mirror);

/* Frees the copy, for when the watches are gone. */
void mirror_clear(struct mirror *mirror);

#endif
