/* A JDBC URL, and after a line break the class of its driver. */
#include "proxy/config/settings/jdbc_url.h"
#include "tests/fuzz/fuzz.h"

void fuzz_jdbc(struct arena *arena, struct bytes input)
{
    const char *text = fuzz_text(arena, fuzz_take(&input, "\n"));
    struct jdbc_url url;
    struct error error = {0};
    bool accepted = jdbc_url_parse(arena, text, fuzz_text(arena, input), &url, &error);
    fuzz_verdict(accepted, &error);
    FUZZ_ASSERT(!accepted || (url.servers.count > 0 && url.servers.count <= JDBC_MAX_SERVERS));
    FUZZ_ASSERT(!accepted || url.database[0] != '\0');
    FUZZ_ASSERT(!accepted || url.password == NULL || jdbc_url_holds(text, url.password));
}
