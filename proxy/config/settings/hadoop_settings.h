/* The settings that follow from Hadoop's files. docs/settings.md lists the keys. */
#ifndef PROXY_CONFIG_HADOOP_SETTINGS_H
#define PROXY_CONFIG_HADOOP_SETTINGS_H

#include "proxy/config/settings/settings_types.h"

/* Which of the settings that have a default are written in amrmproxy.conf. */
struct written_settings {
    bool ipc_listen;
    bool allocate_budget;
    bool rm_timeout;
    bool rpc_protection;
    bool kerberos;
    bool zookeeper;
    bool zookeeper_root;
};

/* Reads `hadoop_conf_dir`, and fills in what is neither set nor written. Fails with a message that
 * names the file, the line, the key and the cause. */
bool hadoop_settings_fill(struct settings *settings, const struct written_settings *written,
                          struct error *error);

#endif
