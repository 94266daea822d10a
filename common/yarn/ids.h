/* The names of YARN's applications, attempts and containers. */
#ifndef COMMON_YARN_IDS_H
#define COMMON_YARN_IDS_H

#include <stdbool.h>
#include <stdint.h>

struct application_id {
    int64_t cluster_timestamp;
    int32_t number;
};

struct attempt_id {
    struct application_id application;
    int32_t number;
};

struct container_id {
    struct attempt_id attempt;
    int64_t number; /* the RM's epoch, above a sequence number of CONTAINER_SEQUENCE_BITS */
};

enum { CONTAINER_SEQUENCE_BITS = 40 };

/* An id as Hadoop prints it. */
struct id_text {
    char text[96];
};

struct id_text application_id_text(struct application_id id);
struct id_text attempt_id_text(struct attempt_id id);
struct id_text container_id_text(struct container_id id);

/* Reads the form that application_id_text writes, with any number of leading zeros. */
bool application_id_parse(const char *text, struct application_id *id);

/* The application of an application, job, attempt, task or container id, in any letter case and
 * with blanks around it. */
bool application_id_of_any(const char *text, struct application_id *id);

/* Reads exactly the form that container_id_text writes. */
bool container_id_parse(const char *text, struct container_id *id);

bool application_id_equal(struct application_id a, struct application_id b);
bool attempt_id_equal(struct attempt_id a, struct attempt_id b);
int64_t container_id_epoch(struct container_id id);

/* Response ids count up from 0, and wrap to 0 after INT32_MAX. */
int32_t response_id_next(int32_t id);
int32_t response_id_previous(int32_t id);

#endif
