/* Times what is too quick to be timed from outside a process, and prints the figures as JSON.
 *
 *   stopwatch split CASE       a case as for `amrmproxyctl split`
 *   stopwatch machines LIST    a machine list */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/base/alloc.h"
#include "proxy/config/machine_list.h"
#include "proxy/config/text_file.h"
#include "proxy/ctl/formats/split_case.h"

enum { SPLITS = 500, MAX_CASE_SIZE = 64 * MIB };

static double thread_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* The sum of the ANY counts, which shows that the split was done. */
static long containers_of(const struct split_case *question, const struct split_row *rows)
{
    long sum = 0;
    for (size_t i = 0; i < question->asks.count; i++) {
        const struct ask *ask = &question->asks.items[i];
        FOR_EACH_SUBCLUSTER (s, strcmp(ask->resource_name, RESOURCE_ANY) == 0 ? rows[i].to : 0) {
            sum += split_count(&rows[i], ask, s);
        }
    }
    return sum;
}

static bool time_splits(const struct split_case *question, struct error *error)
{
    struct arena arena = {0};
    const struct split_row *rows = NULL;
    double start = thread_ns();
    for (int i = 0; i < SPLITS; i++) {
        arena_reset(&arena);
        rows =
            split_asks(&arena, &question->view, question->asks.items, question->asks.count, error);
    }
    double each = (thread_ns() - start) / SPLITS / (double)question->asks.count;
    if (rows != NULL) {
        printf("{\"row_ns\": %f, \"containers\": %ld}\n", each, containers_of(question, rows));
    }
    arena_free(&arena);
    return rows != NULL;
}

static bool time_case(const char *path, struct error *error)
{
    char *text = text_file_load(path, MAX_CASE_SIZE, error);
    struct document document = {.origin = path, .text = text, .first_line = 1, .error = error};
    struct split_case question = {0};
    bool timed = text != NULL && document_parse(&document, strlen(text), NULL) &&
                 split_case_read(&document, &question) && time_splits(&question, error);
    split_case_free(&question);
    json_decref(document.root);
    free(text);
    return timed;
}

static bool time_machine_list(const char *path, struct error *error)
{
    struct subcluster_names names = {0};
    double start = thread_ns();
    struct topology *topology =
        machine_list_load(path, &(struct machine_list_basis){.names = &names}, error);
    double ms = (thread_ns() - start) / 1e6;
    bool loaded = topology != NULL;
    if (loaded) {
        printf("{\"ms\": %f, \"hosts\": %zu}\n", ms, topology_host_count(topology));
    }
    topology_destroy(topology);
    subcluster_names_free(&names);
    return loaded;
}

int main(int argc, char **argv)
{
    struct error error;
    error_set(&error, "usage: stopwatch split CASE | stopwatch machines LIST");
    if (argc == 3 && ((strcmp(argv[1], "split") == 0 && time_case(argv[2], &error)) ||
                      (strcmp(argv[1], "machines") == 0 && time_machine_list(argv[2], &error)))) {
        return EXIT_SUCCESS;
    }
    fprintf(stderr, "%s\n", error.message);
    return EXIT_FAILURE;
}
