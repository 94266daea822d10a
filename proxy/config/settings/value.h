/* The types of value that a setting can have, each read from its text. */
#ifndef PROXY_CONFIG_SETTINGS_VALUE_H
#define PROXY_CONFIG_SETTINGS_VALUE_H

#include "proxy/config/settings/settings_types.h"

struct value_context {
    struct arena *arena; /* owns what a value points to */
    const char *folder;  /* absolute; relative paths start here */
    struct error *error;
};

/* Stores the value in `out`, or fails with a message that names the cause but not the setting. */
typedef bool value_parser(const struct value_context *context, const char *text, void *out);

value_parser value_name;           /* const char * */
value_parser value_path;           /* const char *, made absolute */
value_parser value_add_path;       /* one more in a string_array */
value_parser value_add_name;       /* string_array */
value_parser value_listen_address; /* struct address, with a numeric host */
value_parser value_address_or_off; /* struct address, zeroed for "off" */
value_parser value_add_address;    /* one more in an address_array */
value_parser value_duration;       /* int64_t, in milliseconds, up to a day */
value_parser value_timeout;        /* the same, above 0 */
value_parser value_timeout_or_off; /* the same, or 0 for "off" */
value_parser value_memory;         /* size_t, in bytes, from 32 MiB to 1 TiB */
value_parser value_log_level;      /* enum log_level */
value_parser value_ensemble;       /* const char *: ZooKeeper's servers, each with its port */
value_parser value_znode;          /* const char *: an absolute path, less any slash at its end */
value_parser value_protections;    /* unsigned: a set of enum protection, from names and commas */
value_parser value_add_principal;  /* one more in a string_array; it may have wildcards */

/* zookeeper_sasl.c */
value_parser value_sasl_choice; /* enum zookeeper_sasl */
value_parser value_acl;         /* struct zookeeper_acl, from the form of hadoop.zk.acl */
value_parser value_add_service; /* one more in a string_array: "service" or "service/host" */

/* Whether a host is followed by a port. */
bool value_has_port(const char *text);

#endif
