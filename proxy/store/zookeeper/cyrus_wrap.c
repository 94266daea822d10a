/* Where a connection allows no security layer, the GSSAPI plug-in of Cyrus SASL 2.1.28 as Debian
 * builds it loses 17 kB in each handshake. ZooKeeper's client cannot be given that property, so
 * configure has the linker send its call here. ZooKeeper's servers offer no layer, so none is
 * chosen. */
#include <sasl/sasl.h>

typedef int connection_maker(const char *service, const char *host, const char *local,
                             const char *remote, const sasl_callback_t *callbacks, unsigned flags,
                             sasl_conn_t **connection);
connection_maker cyrus_real_client_new __asm__("__real_sasl_client_new");
connection_maker cyrus_wrap_client_new __asm__("__wrap_sasl_client_new");

__attribute__((used)) int cyrus_wrap_client_new(const char *service, const char *host,
                                                const char *local, const char *remote,
                                                const sasl_callback_t *callbacks, unsigned flags,
                                                sasl_conn_t **connection)
{
    int status = cyrus_real_client_new(service, host, local, remote, callbacks, flags, connection);
    return status != SASL_OK ? status
                             : sasl_setprop(*connection, SASL_SEC_PROPS,
                                            &(sasl_security_properties_t){.max_ssf = 1});
}
