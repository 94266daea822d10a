#include "proxy/store/common/shared_secret.h"

#include "proxy/config/secret_file.h"
#include "proxy/store/common/formats.h"

struct bytes shared_secret_invent(struct arena *arena)
{
    return formats_write_own(arena,
                             json_pack("{s{ss}}", OWN_SECRET, "hex", secret_file_invent(arena)));
}

const char *shared_secret_open(struct arena *arena, struct bytes record, const char *key,
                               struct error *error)
{
    json_t *whole = formats_read_own(record, OWN_SECRET, error);
    const char *hex = json_string_value(json_object_get(json_object_get(whole, OWN_SECRET), "hex"));
    const char *secret = NULL;
    if (hex != NULL) {
        secret =
            formats_fingerprint(arena, bytes_of_string(arena_format(arena, "%s %s", key, hex)));
    } else if (whole != NULL) {
        error_set(error, "it is damaged; delete it");
    }
    json_decref(whole);
    return secret;
}
