#include "common/yarn/ids.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct id_text application_id_text(struct application_id id)
{
    struct id_text out;
    snprintf(out.text, sizeof(out.text), "application_%" PRId64 "_%04d", id.cluster_timestamp,
             id.number);
    return out;
}

struct id_text attempt_id_text(struct attempt_id id)
{
    struct id_text out;
    snprintf(out.text, sizeof(out.text), "appattempt_%" PRId64 "_%04d_%06d",
             id.application.cluster_timestamp, id.application.number, id.number);
    return out;
}

struct id_text container_id_text(struct container_id id)
{
    char epoch[24] = "";
    if (container_id_epoch(id) > 0) {
        snprintf(epoch, sizeof(epoch), "e%02" PRId64 "_", container_id_epoch(id));
    }
    struct id_text out;
    snprintf(out.text, sizeof(out.text), "container_%s%" PRId64 "_%04d_%02d_%06" PRId64, epoch,
             id.attempt.application.cluster_timestamp, id.attempt.application.number,
             id.attempt.number, id.number & ((INT64_C(1) << CONTAINER_SEQUENCE_BITS) - 1));
    return out;
}

bool application_id_parse(const char *text, struct application_id *id)
{
    char timestamp[19];
    char number[11];
    int end = 0;
    if (sscanf(text, "application_%18[0-9]_%10[0-9]%n", timestamp, number, &end) != 2 ||
        text[end] != '\0' || strtoll(number, NULL, 10) > INT32_MAX) {
        return false;
    }
    *id = (struct application_id){strtoll(timestamp, NULL, 10), (int32_t)strtol(number, NULL, 10)};
    return true;
}

bool application_id_of_any(const char *text, struct application_id *id)
{
    static const char *const kinds[] = {"application", "job",  "appattempt",
                                        "container",   "task", "attempt"};
    char kind[16];
    char timestamp[19];
    char number[11];
    int at = 0;
    int skipped = 0;
    if (sscanf(text, " %15[A-Za-z]_%n", kind, &at) != 1) {
        return false;
    }
    sscanf(text + at, "%*1[eE]%*8[0-9]_%n", &skipped); /* a container's epoch */
    text += at + skipped;
    if (sscanf(text, "%18[0-9]_%10[0-9]%n", timestamp, number, &at) != 2 ||
        strchr("_ \t\r\n", text[at]) == NULL || strtoll(number, NULL, 10) > INT32_MAX) {
        return false;
    }
    *id = (struct application_id){strtoll(timestamp, NULL, 10), (int32_t)strtol(number, NULL, 10)};
    for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++) {
        if (strcasecmp(kind, kinds[i]) == 0) {
            return true;
        }
    }
    return false;
}

/* Takes the numbers loosely, then demands that they print as `text`. */
bool container_id_parse(const char *text, struct container_id *id)
{
    char epoch[9] = "0";
    char parts[4][19];
    int start = (int)strnlen(text, strlen("container_"));
    sscanf(text, "container_e%8[0-9]_%n", epoch, &start);
    if (sscanf(text + start, "%18[0-9]_%18[0-9]_%18[0-9]_%18[0-9]", parts[0], parts[1], parts[2],
               parts[3]) != 4) {
        return false;
    }
    id->attempt.application.cluster_timestamp = strtoll(parts[0], NULL, 10);
    id->attempt.application.number = (int32_t)strtoll(parts[1], NULL, 10);
    id->attempt.number = (int32_t)strtoll(parts[2], NULL, 10);
    id->number = (int64_t)(strtoull(epoch, NULL, 10) << CONTAINER_SEQUENCE_BITS |
                           strtoull(parts[3], NULL, 10));
    return strcmp(container_id_text(*id).text, text) == 0;
}

bool application_id_equal(struct application_id a, struct application_id b)
{
    return a.cluster_timestamp == b.cluster_timestamp && a.number == b.number;
}

bool attempt_id_equal(struct attempt_id a, struct attempt_id b)
{
    return application_id_equal(a.application, b.application) && a.number == b.number;
}

int64_t container_id_epoch(struct container_id id)
{
    return (int64_t)((uint64_t)id.number >> CONTAINER_SEQUENCE_BITS);
}

int32_t response_id_next(int32_t id)
{
    return id == INT32_MAX ? 0 : id + 1;
}

int32_t response_id_previous(int32_t id)
{
    return id <= 0 ? INT32_MAX : id - 1;
}
