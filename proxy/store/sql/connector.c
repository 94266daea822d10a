#include "proxy/store/sql/connector.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

#include "common/base/alloc.h"

#define LIBRARY "libmariadb.so.3"
#define ROW(name) {#name, offsetof(struct connector, name)},

static const struct {
    const char *name;
    size_t offset;
} functions[] = {CONNECTOR_FUNCTIONS(ROW)};

bool connector_load(struct connector *connector, struct error *error)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_NODELETE);
    bool ok = library != NULL;
    for (size_t i = 0; ok && i < COUNT_OF(functions); i++) {
        void *function = dlsym(library, functions[i].name);
        memcpy((char *)connector + functions[i].offset, &function, sizeof(function));
        ok = function != NULL;
    }
    if (!ok) {
        error_set(error, "the SQL store needs MariaDB Connector/C; install it: %s", dlerror());
    }
    if (library != NULL) {
        dlclose(library);
    }
    return ok && (connector->mysql_server_init(0, NULL, NULL) == 0 ||
                  error_set(error, "cannot start " LIBRARY));
}
