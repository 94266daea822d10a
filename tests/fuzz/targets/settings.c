/* amrmproxy.conf and Hadoop's files, in the order of `names`, with a line "--" between them. */
#include "proxy/config/settings/settings.h"
#include "common/base/alloc.h"
#include "tests/fuzz/files.h"
#include "tests/fuzz/fuzz.h"

static const char *const names[] = {"amrmproxy.conf", "yarn-site.xml", "core-site.xml", "more.xml"};

void fuzz_settings(struct arena *arena, struct bytes input)
{
    (void)arena;
    for (size_t i = 0; i < COUNT_OF(names) && input.size > 0; i++) {
        files_add(names[i], fuzz_take(&input, "\n--\n"));
    }
    struct error error = {0};
    struct settings *settings = settings_load("/amrmproxy.conf", &error);
    fuzz_verdict(settings != NULL, &error);
    for (size_t i = 0; settings != NULL && i < settings->subclusters.count; i++) {
        const struct subcluster_settings *subcluster = &settings->subclusters.items[i];
        FUZZ_ASSERT(subcluster->client_address.count > 0);
        FUZZ_ASSERT(subcluster->client_address.count == subcluster->scheduler_address.count);
    }
    settings_destroy(settings);
}
