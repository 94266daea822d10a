/* Runs the core through many seeded simulations, or through one with a trace. */
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "tests/simulation/world.h"

enum { DEFAULT_SEEDS = 2000, DEFAULT_GANG_SEEDS = 3000, EXIT_USAGE = 2 };

/* A run without options adds these, which reach what the first seeds do not. */
static const uint64_t rare_seeds[] = {
    SEEDS_TO_A_MONTH,
    2 * SEEDS_TO_A_MONTH,
    36609,  /* the node of an earlier attempt is still starting an unmanaged AM */
    38656,  /* a stray registration brings an update's answer again */
    40114,  /* an attempt fails while it takes over after a lost journal */
    53165,  /* a journal is lost between a later attempt's register and its first allocate */
    53920,  /* after a lost journal, the RM's last reply has a container that has ended since */
    74517,  /* a stray registration arrives while the daemon restarts */
    83539,  /* a submission reaches its RM after the RM has said that it knows of none */
    87006,  /* home's report fails while register waits for a secondary */
    88767,  /* an attempt is skipped while a secondary still has a blacklist */
    6118,   /* the daemon crashes before it has booked what home had granted to its predecessor */
    31909,  /* home is back from an outage when an AM resumes after a lost journal */
    420969, /* a journal is lost again before the AM's first allocate */
    431618, /* the only RM with room grants ids that clash to a placed job */
    478396, /* an attempt that keeps no containers takes a secondary over late, with a blacklist */
    505971, /* a submission reaches its RM seconds after the application has ended */
    575568, /* a stray allocate takes the place of the one that carries a rolled token */
    695916, /* an update is retried after its container has ended, and its first try is queued */
    258271, /* after a lost journal, the RM's last reply has an error that the AM has heard */
    275374, /* a lost journal had a warning, and the RM's last reply has an update's answer */
    294222, /* a stray registration and a stray allocate take an NM token, and leave no trace */
    396992, /* the daemon restarts after home has listed a resumed AM's containers */
    749356, /* a resumed AM releases a container of a sub-cluster that is no member just then */
    899299, /* home's answer to register is lost, and so is the journal with what it inherits */
    957750, /* a call from before a failover brings an update to its RM again */
};

struct options {
    uint64_t first;
    uint64_t seeds;
    bool tracing;
};

static const char usage[] =
    "usage: simulation-tests [--seeds N] [--first S] | --seed S\n"
    "  --seeds N  run N seeds (default 2000)\n"
    "  --first S  start at seed S (default 1); from 1000000000 on, jobs have gangs\n"
    "  --seed S   run only seed S, and print all that happens\n";

static bool parse_number(const char *text, uint64_t *number)
{
    char *end;
    *number = strtoull(text, &end, 10);
    return text[0] >= '0' && text[0] <= '9' && *end == '\0' && *number < UINT64_MAX;
}

static bool parse_options(int argc, char **argv, struct options *options)
{
    static const struct option known[] = {
        {"seeds", required_argument, NULL, 'n'},
        {"first", required_argument, NULL, 'f'},
        {"seed", required_argument, NULL, 's'},
        {0},
    };
    int option;
    while ((option = getopt_long(argc, argv, "", known, NULL)) != -1) {
        if (option == '?' ||
            !parse_number(optarg, option == 'n' ? &options->seeds : &options->first)) {
            return false;
        }
        options->tracing |= option == 's';
    }
    if (options->tracing) {
        options->seeds = 1;
    }
    return optind == argc && options->seeds > 0;
}

/* What a crash prints, since the core may abort on an assertion. A signal handler can be handed
 * nothing, so this one variable is global. */
static char crash_note[256];

static void note_crash(int signal_number)
{
    (void)!write(STDOUT_FILENO, crash_note, strlen(crash_note));
    (void)signal(signal_number, SIG_DFL);
    (void)raise(signal_number);
}

static bool run_seed(const char *program, uint64_t seed, bool tracing, struct coverage *coverage)
{
    (void)snprintf(crash_note, sizeof(crash_note),
                   "FAIL seed %" PRIu64 " crashed\n  replay: %s --seed %" PRIu64 "\n", seed,
                   program, seed);
    struct error error;
    check_set in_force;
    bool passed = world_run(seed, tracing, &in_force, &error);
    /* Gangs must not make up for a check that has gone idle in the other seeds. */
    check_set on_gangs = ~(check_set)0 << CHECK_TAG_GANG;
    coverage_add(coverage, seed >= FIRST_GANG_SEED ? in_force & on_gangs : in_force);
    if (!passed) {
        printf("FAIL seed %" PRIu64 " %s\n  replay: %s --seed %" PRIu64 "\n", seed, error.message,
               program, seed);
    }
    return passed;
}

int main(int argc, char **argv)
{
    struct options options = {.first = 1, .seeds = DEFAULT_SEEDS};
    if (!parse_options(argc, argv, &options)) {
        (void)fputs(usage, stderr);
        return EXIT_USAGE;
    }
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    (void)signal(SIGABRT, note_crash);
    (void)signal(SIGSEGV, note_crash);

    struct coverage coverage = {0};
    uint64_t failed = 0;
    for (uint64_t seed = options.first; seed - options.first < options.seeds; seed++) {
        failed += !run_seed(argv[0], seed, options.tracing, &coverage);
    }
    size_t rare = argc == 1 ? COUNT_OF(rare_seeds) : 0;
    for (size_t i = 0; i < rare; i++) {
        failed += !run_seed(argv[0], rare_seeds[i], false, &coverage);
    }
    size_t gangs = argc == 1 ? DEFAULT_GANG_SEEDS : 0;
    for (size_t i = 0; i < gangs; i++) {
        failed += !run_seed(argv[0], FIRST_GANG_SEED + i, false, &coverage);
    }
    if (!options.tracing) {
        coverage_print(&coverage);
    }
    size_t floors = argc == 1 ? CHECK_COUNT : 0;
    failed += floors > 0 ? (uint64_t)coverage_shortfalls(&coverage) : 0;
    printf("%" PRIu64 " passed, %" PRIu64 " failed\n",
           options.seeds + rare + gangs + floors - failed, failed);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
