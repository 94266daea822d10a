/* Whether the daemon uses SASL with ZooKeeper, as whom, and who shares its znodes. */
#include <string.h>
#include <strings.h>

#include "common/base/alloc.h"
#include "proxy/config/settings/parts.h"
#include "proxy/config/settings/value.h"
#include "proxy/config/text_file.h"

bool value_sasl_choice(const struct value_context *context, const char *text, void *out)
{
    static const char *const names[] = {
        [ZOOKEEPER_SASL_AUTO] = "auto", [ZOOKEEPER_SASL_ON] = "on", [ZOOKEEPER_SASL_OFF] = "off"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcasecmp(text, names[i]) == 0) {
            *(enum zookeeper_sasl *)out = (enum zookeeper_sasl)i;
            return true;
        }
    }
    return error_set(context->error, "\"%.100s\" is none of auto, on and off", text);
}

/* No message may quote an entry, which can hold the digest of a password. */
static bool add_acl_entry(const struct value_context *context, char *entry,
                          struct zookeeper_acl *acl)
{
    char *id = strchr(entry, ':');
    char *permissions = strrchr(entry, ':');
    if (id == permissions || permissions[1 + strspn(permissions + 1, "cdrwa")] != '\0') {
        return error_set(context->error, "each entry must be scheme:id:permissions, such as "
                                         "sasl:yarn:cdrwa");
    }
    *id++ = '\0';
    *permissions++ = '\0';
    bool is_sasl = strcmp(entry, "sasl") == 0;
    bool writes = strchr(permissions, 'w') != NULL;
    acl->needs_login |= is_sasl || strcmp(entry, "auth") == 0;
    acl->anyone_writes |= writes && strcmp(entry, "world") == 0;
    return !is_sasl || !writes || value_name(context, id, ARRAY_PUSH(context->arena, acl->writers));
}

bool value_acl(const struct value_context *context, const char *text, void *out)
{
    struct zookeeper_acl *acl = out;
    *acl = (struct zookeeper_acl){.known = true};
    char *rest = arena_string(context->arena, text);
    for (char *entry; (entry = strsep(&rest, ",")) != NULL;) {
        entry = text_file_trim(entry);
        if (entry[0] != '\0' && !add_acl_entry(context, entry, acl)) {
            return false;
        }
    }
    return true;
}

/* The realm is always the one that krb5.conf gives the host. */
bool value_add_service(const struct value_context *context, const char *text, void *out)
{
    char *name = arena_format(context->arena, "%.*s", (int)strcspn(text, "@"), text);
    char *slash = strchr(name, '/');
    if (name[0] == '\0' || slash == name || strchr(name, ',') != NULL ||
        (slash != NULL && slash[1] == '\0')) {
        return error_set(context->error, "\"%.200s\" is neither SERVICE nor SERVICE/HOST", text);
    }
    if (slash != NULL && strcmp(slash, "/_HOST") == 0) {
        *slash = '\0';
    }
    return value_add_name(context, name, out);
}

bool zookeeper_sasl_is_possible(const struct zookeeper_settings *zookeeper)
{
    if (zookeeper->sasl != ZOOKEEPER_SASL_AUTO) {
        return zookeeper->sasl == ZOOKEEPER_SASL_ON;
    }
    return zookeeper->login.principal != NULL || zookeeper->login.keytab != NULL ||
           (zookeeper->auth == NULL && zookeeper->auth_file == NULL);
}

static size_t count_servers(const char *address)
{
    size_t count = 1;
    for (; *address != '\0'; address++) {
        count += *address == ',';
    }
    return count;
}

bool zookeeper_sasl_settle(struct settings *settings, struct error *error)
{
    struct zookeeper_settings *zookeeper = &settings->zookeeper;
    struct kerberos_settings *login = &zookeeper->login;
    bool wanted = zookeeper->sasl == ZOOKEEPER_SASL_ON || zookeeper->acl.needs_login ||
                  login->principal != NULL || login->keytab != NULL;
    if (zookeeper->address == NULL || !wanted || !zookeeper_sasl_is_possible(zookeeper)) {
        *login = (struct kerberos_settings){0};
        return true;
    }
    login->principal = login->principal ?: settings->kerberos.principal;
    login->keytab = login->keytab ?: settings->kerberos.keytab;
    if (login->principal == NULL || login->keytab == NULL) {
        return error_set(error,
                         "ZooKeeper needs SASL here, and the node has no Kerberos login; set "
                         "zookeeper.principal and zookeeper.keytab");
    }
    string_array *principals = &zookeeper->server_principal;
    if (principals->count == 0) {
        *ARRAY_PUSH(&settings->arena, *principals) = "zookeeper";
    }
    size_t servers = count_servers(zookeeper->address);
    return principals->count == 1 || principals->count == servers ||
           error_set(error,
                     "zookeeper.server_principal needs one name, or one for each address, but has "
                     "%zu for %zu",
                     principals->count, servers);
}
