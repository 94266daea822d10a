/* Stands in for the handshake in a build without Kerberos, or whose client has no SASL. */
#include "proxy/store/zookeeper/handshake.h"

bool handshake_is_built(struct error *error)
{
    return error_set(error, "ZooKeeper needs SASL here, and this amrmproxy was built without it; "
                            "build it with Kerberos and --with-zookeeper-client, or else set "
                            "zookeeper.sasl = \"off\"");
}

struct handshake *handshake_create(const struct kerberos_settings *login, struct error *error)
{
    (void)login;
    handshake_is_built(error);
    return NULL;
}

zhandle_t *handshake_run(struct handshake *handshake, const struct handshake_target *target,
                         struct error *error)
{
    (void)handshake;
    (void)target;
    handshake_is_built(error);
    return NULL;
}

void handshake_destroy(struct handshake *handshake)
{
    (void)handshake;
}
