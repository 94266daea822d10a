/* What settings.c leaves to other files. */
#ifndef PROXY_CONFIG_SETTINGS_PARTS_H
#define PROXY_CONFIG_SETTINGS_PARTS_H

#include "common/base/error.h"
#include "proxy/config/hadoop/hadoop_conf.h"
#include "proxy/config/settings/settings_types.h"

/* hadoop_settings.c */
/* Which of the settings that have a default are written in amrmproxy.conf. */
struct written_settings {
    bool ipc_listen;
    bool peer_listen;
    bool allocate_budget;
    bool rm_timeout;
    bool rpc_protection;
    bool kerberos;
    bool sql;
    bool zookeeper;
    bool zookeeper_root;
};

/* Reads `hadoop_conf_dir`, and fills in what is neither set nor written. Fails with a message that
 * names the file, the line, the key and the cause. */
bool hadoop_settings_fill(struct settings *settings, const struct written_settings *written,
                          struct error *error);

/* sql_settings.c */
/* Fills in the URL, the user and the password. It fails as hadoop_settings_fill does. */
bool sql_settings_from_hadoop(struct settings *settings, struct hadoop_conf *conf,
                              struct error *error);

/* For settings that have a URL, once all files are read. A message names no place. */
bool sql_settings_complete(struct settings *settings, struct error *error);

/* zookeeper_sasl.c */
/* False if SASL is off, or if there is a password and amrmproxy.conf does not ask for both. */
bool zookeeper_sasl_is_possible(const struct zookeeper_settings *zookeeper);

/* Leaves `zookeeper.login` whole if SASL is to be used, and otherwise empty. */
bool zookeeper_sasl_settle(struct settings *settings, struct error *error);

/* settings_syntax.c */
/* `text` ends in a newline. Its no-break spaces outside strings become plain ones. Fails with a
 * message that names `path`, the line and the cause. */
bool settings_syntax_check(char *text, const char *path, struct error *error);

#endif
