/* The files of the web page, compiled into the program. */
#ifndef PROXY_ADMIN_WEB_ASSETS_H
#define PROXY_ADMIN_WEB_ASSETS_H

#include <stddef.h>

/* Everything that it points to lives as long as the program. */
struct web_asset {
    const char *path; /* as in a request: "/", "/style.css" */
    const char *content_type;
    const char *bytes;
    const char *end;
};

/* What the page needs, and no more. */
#define WEB_CONTENT_SECURITY_POLICY                                                                \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                    \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

/* NULL if the page has no file at `path`. */
const struct web_asset *web_asset_find(const char *path);

size_t web_asset_size(const struct web_asset *asset);

#endif
