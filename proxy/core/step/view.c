#include "proxy/core/step/view.h"

#include <fnmatch.h>

bool view_host_is_draining(const struct view *view, const char *host)
{
    for (size_t i = 0; i < view->host_drains.count; i++) {
        if (fnmatch(view->host_drains.items[i], host, FNM_CASEFOLD) == 0) {
            return true;
        }
    }
    return false;
}
