/* amrmsim: simulated sub-clusters and AMs that speak Hadoop IPC. */
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "proxy/config/folder.h"
#include "proxy/sim/demo/demo.h"
#include "proxy/sim/server/serve.h"

enum { EXIT_USAGE = 2, MOST_SUBCLUSTERS = 64, MOST_NODES = 100000 };

static const char usage[] =
    "Usage: amrmsim demo [--once] [--dir DIR]\n"
    "       amrmsim serve [--dir DIR] [--subclusters N] [--nodes N] [--node-mb N]\n"
    "       amrmsim serve [--dir DIR] --shape FILE\n"
    "\n"
    "Commands:\n"
    "  demo   Run amrmproxy over three simulated sub-clusters, and a sample job.\n"
    "  serve  Play sub-clusters, and obey standard input; `help` lists what it takes.\n"
    "\n"
    "Options:\n"
    "  --once           End the demo after the job, not when it is interrupted.\n"
    "  --dir DIR        Keep files there, not in a temporary folder.\n"
    "  --subclusters N  How many to play (3).\n"
    "  --nodes N        How many nodes each has (3).\n"
    "  --node-mb N      The memory of a node (32768).\n"
    "  --shape FILE     Describes the sub-clusters one by one, in JSON.\n"
    "  --help           Show this help.\n"
    "  --version        Show the version.\n";

struct options {
    bool demo;
    bool once;
    const char *folder; /* NULL for a temporary one */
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
    case 'V':
        puts("amrmsim " PACKAGE_VERSION);
        exit(EXIT_SUCCESS);
    default:
        return false;
    }
}

static bool parse_options(struct options *options, int argc, char **argv)
{
    static const struct option known[] = {
        {"dir", required_argument, NULL, 'd'},
        {"once", no_argument, NULL, 'o'},
        {"shape", required_argument, NULL, 'f'},
        {"subclusters", required_argument, NULL, 's'},
        {"nodes", required_argument, NULL, 'n'},
        {"node-mb", required_argument, NULL, 'm'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    for (int letter; (letter = getopt_long(argc, argv, "hV", known, NULL)) != -1;) {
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

static bool serve(const struct options *options, const char *folder, struct error *error)
{
    struct arena arena = {0};
    struct cluster_spec spec =
        cluster_spec_uniform(&arena, options->subclusters, options->nodes, options->node_mb);
    bool ok = (options->shape_file == NULL ||
               cluster_spec_read(&spec, &arena, options->shape_file, error)) &&
              serve_run(&spec, folder, error);
    arena_free(&arena);
    return ok;
}

static bool run_in(const struct options *options, const char *folder, struct error *error)
{
    return options->demo ? demo_run(folder, options->once, error) : serve(options, folder, error);
}

/* After a failure the folder stays, since the message may point to a log in it. */
static bool run_in_temporary_folder(const struct options *options, struct error *error)
{
    const char *parent = getenv("TMPDIR");
    struct arena arena = {0};
    char *folder = arena_format(&arena, "%s/amrmsim-XXXXXX", parent ? parent : P_tmpdir);
    bool ok = (mkdtemp(folder) != NULL || error_set(error, "%s: %s", folder, strerror(errno))) &&
              run_in(options, folder, error);
    if (ok) {
        folder_remove(folder);
    }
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
    struct options options = {.subclusters = 3, .nodes = 3, .node_mb = CLUSTER_SPEC_NODE_MB};
    if (!parse_options(&options, argc, argv)) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    signal(SIGPIPE, SIG_IGN);
    setvbuf(stdout, NULL, _IOLBF, 0);
    allow_many_descriptors();

    struct error error;
    if (options.folder ? run_in(&options, options.folder, &error)
                       : run_in_temporary_folder(&options, &error)) {
        return EXIT_SUCCESS;
    }
    fprintf(stderr, "amrmsim: %s\n", error.message);
    return EXIT_FAILURE;
}
