/* amrmproxy: the command line. */
#include <getopt.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "proxy/daemon/daemon.h"
#include "proxy/http/tls.h"
#include "proxy/kerberos/kerberos.h"

enum { EXIT_USAGE = 2 };

static const char usage[] =
    "Usage: amrmproxy [-t] -c FILE\n"
    "Spreads the asks of this node's ApplicationMasters over a YARN federation.\n"
    "\n"
    "  -c, --config FILE  the node's settings\n"
    "  -t, --test         check the settings and the files that they name, then exit\n"
    "  -h, --help         show this text\n"
    "  -V, --version      show the version\n"
    "\n"
    "It stays in the foreground, logs to standard error, and stops on SIGTERM or SIGINT.\n"
    "SIGHUP reloads the settings.\n";

static const struct option options[] = {
    {"config", required_argument, NULL, 'c'},
    {"test", no_argument, NULL, 't'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

static bool check_tls(const struct settings *settings, struct error *error)
{
    if (settings->http_certificate == NULL) {
        return true;
    }
    struct tls_pair *pair = tls_pair_load(settings, error);
    bool loaded = pair != NULL;
    tls_pair_release(pair);
    return loaded;
}

/* A KDC that is away is no fault of the settings, and must not keep a daemon from starting. */
static bool check_kerberos(const struct kerberos_settings *settings, struct error *error)
{
    enum kerberos_verdict verdict =
        settings->principal ? kerberos_check(settings, error) : KERBEROS_OK;
    if (verdict == KERBEROS_NO_KDC) {
        fprintf(stderr, "amrmproxy: warning: %s\n", error->message);
    }
    return verdict != KERBEROS_REFUSED;
}

static bool run(const char *path, bool only_test, struct error *error)
{
    if (sodium_init() < 0) {
        return error_set(error, "cannot start libsodium");
    }
    struct settings *settings = settings_load(path, error);
    if (settings == NULL) {
        return false;
    }
    struct federation *federation =
        only_test ? federation_load(settings, error) : federation_create(settings, error);
    bool succeeded =
        federation != NULL &&
        (only_test ? check_tls(settings, error) && check_kerberos(&settings->kerberos, error) &&
                         check_kerberos(&settings->zookeeper.login, error)
                   : daemon_run(path, federation, error));
    federation_destroy(federation);
    settings_destroy(settings);
    return succeeded;
}

static int refuse_usage(void)
{
    fputs("Try 'amrmproxy --help'.\n", stderr);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    const char *path = NULL;
    bool only_test = false;
    for (int option; (option = getopt_long(argc, argv, "c:thV", options, NULL)) != -1;) {
        switch (option) {
        case 'c':
            path = optarg;
            break;
        case 't':
            only_test = true;
            break;
        case 'h':
            fputs(usage, stdout);
            return EXIT_SUCCESS;
        case 'V':
            puts("amrmproxy " PACKAGE_VERSION);
            return EXIT_SUCCESS;
        default:
            return refuse_usage();
        }
    }
    if (optind < argc) {
        fprintf(stderr, "amrmproxy: unexpected argument '%s'\n", argv[optind]);
        return refuse_usage();
    }
    if (path == NULL) {
        fputs("amrmproxy: name the settings file with -c FILE\n", stderr);
        return refuse_usage();
    }

    struct error error;
    if (!run(path, only_test, &error)) {
        fprintf(stderr, "amrmproxy: %s\n", error.message);
        return EXIT_FAILURE;
    }
    if (only_test) {
        printf("%s: ok\n", path);
    }
    return EXIT_SUCCESS;
}
