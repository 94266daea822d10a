#include "proxy/daemon/reload.h"

#include <string.h>

#include "common/base/alloc.h"

static bool same_text(const void *a, const void *b)
{
    const char *first = *(const char *const *)a;
    const char *second = *(const char *const *)b;
    return first && second ? strcmp(first, second) == 0 : first == second;
}

static bool same_address(const void *a, const void *b)
{
    return address_equal(a, b);
}

static bool same_number(const void *a, const void *b)
{
    return *(const unsigned *)a == *(const unsigned *)b;
}

static bool same_duration(const void *a, const void *b)
{
    return *(const int64_t *)a == *(const int64_t *)b;
}

static bool same_paths(const void *a, const void *b)
{
    const string_array *first = a;
    const string_array *second = b;
    bool same = first->count == second->count;
    for (size_t i = 0; same && i < first->count; i++) {
        same = strcmp(first->items[i], second->items[i]) == 0;
    }
    return same;
}

#define SETTING(member) #member, offsetof(struct settings, member)

static const struct {
    const char *name;
    size_t offset;
    bool (*same)(const void *a, const void *b);
} fixed[] = {
    {SETTING(home), same_text},
    {SETTING(ipc_listen), same_address},
    {SETTING(http_listen), same_address},
    {SETTING(peer_listen), same_address},
    {SETTING(local_dirs), same_paths},
    {SETTING(state_dir), same_text},
    {SETTING(admin_token_file), same_text},
    {SETTING(read_token_file), same_text},
    {SETTING(http_certificate), same_text},
    {SETTING(http_private_key), same_text},
    {SETTING(rpc_protection), same_number},
    {SETTING(kerberos.principal), same_text},
    {SETTING(kerberos.keytab), same_text},
    {SETTING(kerberos.rm_principal), same_paths},
    {SETTING(sql.url), same_text},
    {"the database's TLS", offsetof(struct settings, sql.parsed.tls), same_number},
    {"Hadoop's URL or password for the database", offsetof(struct settings, sql.public_texts),
     same_paths},
    {SETTING(sql.user), same_text},
    {SETTING(sql.password), same_text},
    {SETTING(sql.password_file), same_text},
    {SETTING(sql.secret_file), same_text},
    {SETTING(sql.ca_file), same_text},
    {SETTING(sql.certificate), same_text},
    {SETTING(sql.private_key), same_text},
    {"sql.poll_interval", offsetof(struct settings, sql.poll_interval_ms), same_duration},
    {SETTING(zookeeper.address), same_text},
    {SETTING(zookeeper.root), same_text},
    {SETTING(zookeeper.auth_file), same_text},
    {SETTING(zookeeper.auth), same_text},
    {"zookeeper.principal", offsetof(struct settings, zookeeper.login.principal), same_text},
    {"zookeeper.keytab", offsetof(struct settings, zookeeper.login.keytab), same_text},
    {SETTING(zookeeper.server_principal), same_paths},
    {"zookeeper.acl", offsetof(struct settings, zookeeper.acl.writers), same_paths},
    {SETTING(zookeeper.secret_file), same_text},
};

bool reload_is_possible(const struct settings *running, const struct settings *wanted,
                        struct error *error)
{
    bool needless = true;
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        size_t offset = fixed[i].offset;
        if (!fixed[i].same((const char *)running + offset, (const char *)wanted + offset)) {
            needless = needless ? error_set(error, "it takes a restart to change %s", fixed[i].name)
                                : error_append(error, ", %s", fixed[i].name);
        }
    }
    return needless;
}
