/* The routes that operators and their tools call. */
#ifndef PROXY_ADMIN_ADMIN_H
#define PROXY_ADMIN_ADMIN_H

#include "proxy/admin/http.h"

/* Serves them on a listening socket, which it takes over. The result is for http_stop. */
struct http *admin_start(uv_loop_t *loop, int descriptor, struct error *error);

#endif
