/* The files of the web page, compiled into the program. */
#ifndef PROXY_ADMIN_WEB_ASSETS_H
#define PROXY_ADMIN_WEB_ASSETS_H

#include "proxy/http/reply.h"

/* The reply with the file at `path`, or a zeroed one if the page has none there. */
struct http_reply web_asset_reply(const char *path);

#endif
