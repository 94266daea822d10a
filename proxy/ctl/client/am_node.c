#include "proxy/ctl/client/am_node.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "proxy/config/machine_list.h"
#include "proxy/ctl/client/probe.h"
#include "proxy/ctl/field.h"

const char *am_node_host(struct invocation *run, const json_t *report)
{
    const char *text = field_string(report, "host");
    text += text[0] == '/';
    int size = (int)strcspn(text, "/");
    return size == 0 || strcmp(text, "N/A") == 0
               ? json_string_value(json_object_get(report, "am_node"))
               : arena_format(&run->arena, "%.*s", size, text);
}

/* Nothing else may become part of a URL. */
static bool is_host_name(const char *host)
{
    struct in6_addr numeric;
    const char *c = host;
    while (isalnum((unsigned char)*c) || *c == '.' || *c == '-' || *c == '_') {
        c++;
    }
    return *c == '\0' || inet_pton(AF_INET6, host, &numeric) == 1;
}

/* By its spelling alone: whoever owns a name decides what it resolves to. */
static bool is_loopback(const char *host)
{
    struct in_addr numeric;
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "::1") == 0 ||
           (inet_pton(AF_INET, host, &numeric) == 1 &&
            ntohl(numeric.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

/* A public authority would certify any name that the job's owner holds. */
static bool is_certified(const struct api *node)
{
    return node->cacert != NULL && strncmp(node->url, "https:", strlen("https:")) == 0;
}

static bool is_in_machine_list(struct invocation *run, const char *host)
{
    const struct settings *settings = invocation_settings(run);
    struct subcluster_names names = {0};
    struct machine_list_basis basis = {.names = &names};
    struct topology *topology = settings && settings->machine_list
                                    ? machine_list_load(settings->machine_list, &basis, &run->error)
                                    : NULL;
    bool listed = topology != NULL && topology_locate(topology, host).kind == LOCATION_HOST;
    if (topology != NULL) {
        topology_destroy(topology);
    }
    subcluster_names_free(&names);
    return listed;
}

static bool is_node_of(struct api *api, const char *subcluster, const char *host)
{
    struct invocation *run = api->run;
    struct probe probe = {0};
    size_t i;
    const json_t *member;
    const json_t *members = json_object_get(api_get(api, "/v1/subclusters"), "subclusters");
    json_array_foreach (members, i, member) {
        if (strcmp(field_string(member, "id"), subcluster) == 0 &&
            address_parse(&probe.address, field_string(member, "client_address"), &run->error)) {
            probe_all(&run->arena, run->settings, &probe, 1);
        }
    }
    for (i = 0; i < probe.nodes.count; i++) {
        if (strcasecmp(probe.nodes.items[i].host, host) == 0) {
            return true;
        }
    }
    return false;
}

bool am_node_open(struct api *api, const json_t *report, struct api *out)
{
    struct invocation *run = api->run;
    const char *host = am_node_host(run, report);
    if (!is_host_name(host)) {
        return error_set(&run->error, "the AM gives its host as \"%.200s\", which is no name",
                         host);
    }
    struct api node;
    if (!api_on_host(api, host, run->flags[FLAG_NODE_SCHEME], run->flags[FLAG_NODE_PORT], &node)) {
        return false;
    }
    if (!is_loopback(host) && !is_certified(&node) && !is_in_machine_list(run, host) &&
        !is_node_of(api, field_string(report, "subcluster"), host)) {
        return error_set(
            &run->error,
            "the AM gives its host as %.200s, which neither the machine list nor its RM "
            "confirms as a node, so the token was not sent there",
            host);
    }
    *out = node;
    return true;
}
