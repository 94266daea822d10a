/* amrmsim: simulated sub-clusters and AMs that speak Hadoop IPC. */
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "proxy/sim/demo/demo.h"
#include "proxy/sim/server/serve.h"

enum { EXIT_USAGE = 2, MOST_SUBCLUSTERS = 64, MOST_NODES = 100000 };

static const char usage[] =
    "Usage: amrmsim demo [--once] [--dir DIR]\n"
    "       amrmsim serve [--dir DIR] [--subclusters N] [--nodes N] [--node-mb N]\n"
    "       amrmsim serve [--dir DIR] --shape FILE\n"
    "\n"
    "demo    runs amrmproxy over three simulated sub-clusters, and a sample job.\n"
    "        It stays up until interrupted, unless --once is given.\n"
    "serve   plays sub-clusters, prints their addresses, and takes commands from\n"
    "        standard input until it ends. The command `help` lists them.\n"
    "\n"
    "Files go into DIR, by default amrmsim-files. See docs/simulator.md.\n";

struct options {
    bool demo;
    bool once;
    const char *folder;
    const char *shape_file;
    bool sized; /* by flags */
    int subclusters;
    int nodes;
    int node_mb;
};

static bool parse_size(struct options *options, int *size, long most)
{
    char *end;
    long number = strtol(optarg, &end, 10);
    if (*end != '\0' || number < 1 || number > most) {
        fprintf(stderr, "amrmsim: %s is not a whole number from 1 to %ld\n", optarg, most);
        return false;
    }
    *size = (int)number;
    options->sized = true;
    return true;
}

static bool parse_option(struct options *options, int letter)
{
    switch (letter) {
    case 'd':
        options->folder = optarg;
        return *optarg != '\0';
    case 'o':
        options->once = true;
        return true;
    case 'f':
        options->shape_file = optarg;
        return true;
    case 's':
        return parse_size(options, &options->subclusters, MOST_SUBCLUSTERS);
    case 'n':
        return parse_size(options, &options->nodes, MOST_NODES);
    case 'm':
        return parse_size(options, &options->node_mb, INT32_MAX);
    case 'h':
        fputs(usage, stdout);
        exit(EXIT_SUCCESS);
    default:
        return false;
    }
}

static bool parse_options(struct options *options, int argc, char **argv)
{
    static const struct option known[] = {
        {"dir", required_argument, NULL, 'd'},   {"once", no_argument, NULL, 'o'},
        {"shape", required_argument, NULL, 'f'}, {"subclusters", required_argument, NULL, 's'},
        {"nodes", required_argument, NULL, 'n'}, {"node-mb", required_argument, NULL, 'm'},
        {"help", no_argument, NULL, 'h'},        {0},
    };
    for (int letter; (letter = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (!parse_option(options, letter)) {
            return false;
        }
    }
    if (optind != argc - 1) {
        return false;
    }
    options->demo = strcmp(argv[optind], "demo") == 0;
    if (options->demo) {
        return !options->sized && options->shape_file == NULL;
    }
    return strcmp(argv[optind], "serve") == 0 && !options->once &&
           !(options->sized && options->shape_file != NULL);
}

static bool serve(const struct options *options, struct error *error)
{
    struct arena arena = {0};
    struct shape shape =
        shape_uniform(&arena, options->subclusters, options->nodes, options->node_mb);
    bool ok =
        (options->shape_file == NULL || shape_read(&shape, &arena, options->shape_file, error)) &&
        serve_run(&shape, options->folder, error);
    arena_free(&arena);
    return ok;
}

/* Each application holds a connection to each sub-cluster. */
static void allow_many_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

int main(int argc, char **argv)
{
    struct options options = {
        .folder = "amrmsim-files", .subclusters = 3, .nodes = 3, .node_mb = SHAPE_NODE_MB};
    if (!parse_options(&options, argc, argv)) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    signal(SIGPIPE, SIG_IGN);
    setvbuf(stdout, NULL, _IOLBF, 0);
    allow_many_descriptors();

    struct error error;
    if (options.demo ? demo_run(options.folder, options.once, &error) : serve(&options, &error)) {
        return EXIT_SUCCESS;
    }
    fprintf(stderr, "amrmsim: %s\n", error.message);
    return EXIT_FAILURE;
}
