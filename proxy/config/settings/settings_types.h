/* What the node's settings hold, once they are read. */
#ifndef PROXY_CONFIG_SETTINGS_SETTINGS_TYPES_H
#define PROXY_CONFIG_SETTINGS_SETTINGS_TYPES_H

#include "common/base/arena.h"
#include "common/base/log.h"
#include "common/net/address.h"
#include "common/yarn/master.h"
#include "proxy/config/settings/jdbc_url.h"

#define DEFAULT_ZOOKEEPER_ROOT "/federationstore"
#define DEFAULT_REDIRECT_FILE "/run/amrmproxy-redirect/on"
#define LISTENER_CLASS "amrmproxy.SubstituteTokenListener"
#define LISTENER_PROPERTY "yarn.nodemanager.container-state-transition-listener.classes"

typedef ARRAY(struct address) address_array;

/* Both lists have the same length, 1 or more: the nth entries belong to the same RM. */
struct subcluster_settings {
    const char *id;
    address_array scheduler_address;
    address_array client_address;
};

typedef ARRAY(struct subcluster_settings) subcluster_settings_array;

/* Kerberos is in use if `principal` is set, and then all are. */
struct kerberos_settings {
    const char *principal;
    const char *keytab;
    string_array rm_principal; /* an RM may be any of these */
};

enum zookeeper_sasl { ZOOKEEPER_SASL_AUTO, ZOOKEEPER_SASL_ON, ZOOKEEPER_SASL_OFF };

/* What matters to SASL in the ACL of Hadoop's znodes. */
struct zookeeper_acl {
    bool known;
    bool needs_login; /* it has an entry that only SASL or a password can match */
    bool anyone_writes;
    string_array writers; /* the SASL identities that may write */
};

/* Hadoop's federation store. It is in use if `address` is set. */
struct zookeeper_settings {
    const char *address;     /* "host:port,host:port", or NULL */
    const char *root;        /* starts with a slash, and does not end with one */
    const char *auth_file;   /* holds digest:user:password; or NULL */
    const char *auth;        /* the same text, where Hadoop's files hold it themselves; or NULL */
    const char *secret_file; /* or NULL */
    enum zookeeper_sasl sasl;
    struct kerberos_settings login; /* SASL is in use if its principal is set. It names no RM. */
    string_array server_principal;  /* "service" or "service/host", for all servers or each */
    struct zookeeper_acl acl;
};

/* Hadoop's SQL federation store. It is in use if `url` is set. */
struct sql_settings {
    const char *url; /* it may hold a password */
    struct jdbc_url parsed;
    const char *name; /* for messages */
    int64_t poll_interval_ms;
    bool only_reads;           /* no file sets it: it is for a tool that looks at the store */
    string_array public_texts; /* each URL and password in Hadoop's files, used or not */

    /* Each may be NULL. */
    const char *user;
    const char *password; /* where Hadoop's files or the URL hold it; the file's comes first */
    const char *password_file;
    const char *secret_file;
    const char *ca_file;
    const char *certificate; /* both or neither */
    const char *private_key;
};

/* Defaults are filled in, and paths are absolute. */
struct settings {
    struct arena arena;        /* owns all that the members point to */
    const char *home;          /* spelled as in `subclusters`, where those are listed */
    struct address ipc_listen; /* the hosts of both listeners are numeric */
    struct address http_listen;
    struct address peer_listen; /* its port is 0 for "off" */
    string_array local_dirs;
    const char *state_dir;
    const char *admin_token_file;
    const char *read_token_file;
    const char *http_certificate; /* both or neither are NULL */
    const char *http_private_key;
    const char *hadoop_conf_dir;  /* or NULL */
    bool stock_proxy_enabled;     /* Hadoop's files turn the NodeManager's own AMRMProxy on */
    bool listener_named;          /* they name the class that swaps the AMs' tokens */
    const char *redirect_file;    /* which does so while this file exists */
    const char *containers_user;  /* as whom the LinuxContainerExecutor runs all jobs, or NULL */
    address_array own_schedulers; /* the scheduler addresses in Hadoop's files */
    address_array redirect_addresses;
    string_array redirect_exempt_users;
    const char *default_policy; /* a queue's JSON object, for a store that has no "*"; or NULL */
    const char *policy_manager; /* the class and the params that it comes from, or NULL */
    const char *policy_manager_params;
    const char *policy_file;  /* or NULL */
    const char *machine_list; /* or NULL */
    int64_t allocate_budget_ms;
    int64_t rm_timeout_ms;
    int64_t rebalance_after_ms;  /* 0 for "off" */
    int64_t am_expiry_ms;        /* Hadoop's, or 0 if its files do not say */
    int64_t container_expiry_ms; /* likewise */
    size_t memory_budget;        /* in bytes */
    enum log_level log_level;
    unsigned rpc_protection; /* a set of enum protection */
    struct kerberos_settings kerberos;
    struct zookeeper_settings zookeeper;
    struct sql_settings sql;
    /* Up to MAX_SUBCLUSTERS, with distinct ids. Empty only with a federation store. */
    subcluster_settings_array subclusters;
};

#endif
