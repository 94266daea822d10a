#include "proxy/config/settings/value.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/alloc.h"
#include "common/base/duration.h"
#include "common/ipc/mechanism.h"

bool value_name(const struct value_context *context, const char *text, void *out)
{
    for (const char *c = text; *c != '\0'; c++) {
        if (iscntrl((unsigned char)*c)) {
            return error_set(context->error, "a name cannot hold a control character");
        }
    }
    *(const char **)out = arena_string(context->arena, text);
    return true;
}

bool value_path(const struct value_context *context, const char *text, void *out)
{
    *(const char **)out = text[0] == '/'
                              ? arena_string(context->arena, text)
                              : arena_format(context->arena, "%s/%s", context->folder, text);
    return true;
}

bool value_add_path(const struct value_context *context, const char *text, void *out)
{
    string_array *paths = out;
    return value_path(context, text, ARRAY_PUSH(context->arena, *paths));
}

bool value_add_name(const struct value_context *context, const char *text, void *out)
{
    string_array *names = out;
    return value_name(context, text, ARRAY_PUSH(context->arena, *names));
}

static bool parse_address(const struct value_context *context, const char *text,
                          struct address *out)
{
    return address_parse(out, text, context->error) &&
           (out->port > 0 || error_set(context->error, "the port in \"%s\" cannot be 0", text));
}

bool value_listen_address(const struct value_context *context, const char *text, void *out)
{
    struct address *address = out;
    if (!parse_address(context, text, address)) {
        return false;
    }
    if (strcasecmp(address->host, "localhost") == 0) {
        *address = (struct address){"127.0.0.1", address->port};
    }
    struct in6_addr numeric;
    return inet_pton(AF_INET, address->host, &numeric) == 1 ||
           inet_pton(AF_INET6, address->host, &numeric) == 1 ||
           error_set(context->error, "\"%s\" is not a numeric address, such as 127.0.0.1",
                     address->host);
}

bool value_address_or_off(const struct value_context *context, const char *text, void *out)
{
    if (strcasecmp(text, "off") == 0) {
        *(struct address *)out = (struct address){0};
        return true;
    }
    return parse_address(context, text, out) ||
           error_append(context->error, "; \"off\" turns it off");
}

bool value_add_address(const struct value_context *context, const char *text, void *out)
{
    address_array *addresses = out;
    return parse_address(context, text, ARRAY_PUSH(context->arena, *addresses));
}

bool value_duration(const struct value_context *context, const char *text, void *out)
{
    return duration_parse(text, out, context->error);
}

bool value_timeout(const struct value_context *context, const char *text, void *out)
{
    return value_duration(context, text, out) &&
           (*(int64_t *)out > 0 || error_set(context->error, "\"%s\" is less than 1ms", text));
}

bool value_timeout_or_off(const struct value_context *context, const char *text, void *out)
{
    if (strcasecmp(text, "off") == 0) {
        *(int64_t *)out = 0;
        return true;
    }
    return value_timeout(context, text, out) ||
           error_append(context->error, "; \"off\" turns it off");
}

bool value_memory(const struct value_context *context, const char *text, void *out)
{
    enum { LEAST_MIB = 32, MIB_IN_GIB = 1024, MOST_MIB = MIB_IN_GIB * MIB_IN_GIB };
    size_t digits = strspn(text, "0123456789");
    const char *unit = text + digits + strspn(text + digits, " ");
    bool in_gib = strcasecmp(unit, "GiB") == 0;
    if (digits == 0 || (!in_gib && strcasecmp(unit, "MiB") != 0)) {
        return error_set(context->error, "\"%.100s\" is not a whole number with MiB or GiB", text);
    }
    double mib = strtod(text, NULL) * (in_gib ? MIB_IN_GIB : 1);
    if (mib < LEAST_MIB || mib > MOST_MIB) {
        return error_set(context->error, "\"%.100s\" is not from 32MiB to 1024GiB", text);
    }
    *(size_t *)out = (size_t)mib << 20;
    return true;
}

bool value_log_level(const struct value_context *context, const char *text, void *out)
{
    for (enum log_level level = LOG_LEVEL_DEBUG; level <= LOG_LEVEL_ERROR; level++) {
        if (strcasecmp(text, log_level_name(level)) == 0) {
            *(enum log_level *)out = level;
            return true;
        }
    }
    return error_set(context->error, "\"%s\" is none of debug, info, warning and error", text);
}

bool value_has_port(const char *text)
{
    return strchr(text, ':') != NULL && text[strlen(text) - 1] != ']';
}

/* ZooKeeper's own syntax, in which the port is optional and a path may follow the last server. */
bool value_ensemble(const struct value_context *context, const char *text, void *out)
{
    char *servers = arena_string(context->arena, text);
    const char *chroot = text + strcspn(text, "/");
    servers[chroot - text] = '\0';
    const char *list = NULL;
    for (char *rest, *server = strtok_r(servers, ", \t\r\n", &rest); server != NULL;
         server = strtok_r(NULL, ", \t\r\n", &rest)) {
        struct address address;
        const char *full =
            value_has_port(server) ? server : arena_format(context->arena, "%s:2181", server);
        if (!parse_address(context, full, &address)) {
            return false;
        }
        list = arena_format(context->arena, "%s%s%s", list ? list : "", list ? "," : "",
                            address_format(&address).text);
    }
    if (list == NULL) {
        return error_set(context->error, "\"%.100s\" names no server", text);
    }
    const char *path = "";
    if (chroot[strspn(chroot, "/")] != '\0' && !value_znode(context, chroot, &path)) {
        return false;
    }
    *(const char **)out = arena_format(context->arena, "%s%s", list, path);
    return true;
}

bool value_znode(const struct value_context *context, const char *text, void *out)
{
    char *path = arena_string(context->arena, text);
    for (size_t size = strlen(path); size > 0 && path[size - 1] == '/'; size--) {
        path[size - 1] = '\0';
    }
    if (path[0] != '/' || strstr(path, "//") != NULL) {
        return error_set(context->error, "\"%.100s\" is not a path like /federationstore", text);
    }
    *(const char **)out = path;
    return true;
}

bool value_protections(const struct value_context *context, const char *text, void *out)
{
    /* In the order of their bits. */
    static const char *const levels[] = {"authentication", "integrity", "privacy"};
    unsigned set = 0;
    char *rest = arena_string(context->arena, text);
    for (const char *name; (name = strsep(&rest, ", \t\r\n")) != NULL;) {
        size_t i = 0;
        while (i < COUNT_OF(levels) && strcasecmp(name, levels[i]) != 0) {
            i++;
        }
        if (i < COUNT_OF(levels)) {
            set |= (unsigned)PROTECTION_AUTHENTICATION << i;
        } else if (name[0] != '\0') {
            return error_set(context->error,
                             "\"%.100s\" is not authentication, integrity or privacy", name);
        }
    }
    *(unsigned *)out = set;
    return set != 0 || error_set(context->error, "it names no level");
}

bool value_add_principal(const struct value_context *context, const char *text, void *out)
{
    string_array *principals = out;
    if (strpbrk(text, "{,") != NULL) {
        return error_set(context->error,
                         "\"%.200s\" names several principals; list them one by one in "
                         "kerberos.rm_principal",
                         text);
    }
    return value_name(context, text, ARRAY_PUSH(context->arena, *principals));
}
