#include "proxy/sim/server/serve.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "proxy/sim/server/commands.h"
#include "proxy/sim/server/describe.h"

enum { LINE_LIMIT = 4096 };

struct input {
    char text[LINE_LIMIT + 1];
    size_t size;
    bool ended;
};

static void print_line(json_t *json)
{
    if (json != NULL) {
        json_dumpf(json, stdout, 0);
        putchar('\n');
        fflush(stdout);
        json_decref(json);
    }
}

/* The input is looked at between turns of the loop, which works alike for a terminal, a pipe and a
 * file, and leaves its blocking mode alone. */
static void read_if_ready(struct input *input)
{
    struct pollfd descriptor = {.fd = STDIN_FILENO, .events = POLLIN};
    if (poll(&descriptor, 1, 0) <= 0) {
        return;
    }
    ssize_t size = read(STDIN_FILENO, input->text + input->size, LINE_LIMIT - input->size);
    if (size > 0) {
        input->size += (size_t)size;
    } else {
        input->ended = true;
        input->text[input->size++] = '\n';
    }
}

static bool obey(struct cluster *cluster, const struct cluster_spec *spec, struct error *error)
{
    struct input input = {0};
    while (!input.ended && cluster_turn(cluster)) {
        read_if_ready(&input);
        for (char *end; (end = memchr(input.text, '\n', input.size)) != NULL;) {
            *end++ = '\0';
            print_line(commands_run(cluster, spec, input.text));
            input.size -= (size_t)(end - input.text);
            memmove(input.text, end, input.size);
        }
        if (input.size == LINE_LIMIT) {
            return error_set(error, "a command must be shorter than %d bytes", LINE_LIMIT);
        }
    }
    return true;
}

bool serve_run(const struct cluster_spec *spec, const char *folder, struct error *error)
{
    struct cluster cluster;
    bool ok = cluster_open(&cluster, spec, folder, error);
    if (ok) {
        print_line(describe_layout(&cluster));
        ok = obey(&cluster, spec, error);
    }
    cluster_close(&cluster);
    return ok;
}
