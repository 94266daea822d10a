#include "tests/unit/capture.h"

#include <jansson.h>
#include <libgen.h>
#include <limits.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "tests/unit/check.h"

enum { LARGEST_FILE = 64 * 1024 };

struct bytes capture_file(const char *name)
{
    /* __FILE__ is as the compiler saw it from the build folder, which is where the program is. */
    char source[] = __FILE__;
    char program[PATH_MAX];
    CHECK(realpath("/proc/self/exe", program) != NULL);
    const char *path = arena_format(check_arena(), "%s/%s/captures/%s",
                                    *source == '/' ? "" : dirname(program), dirname(source), name);
    FILE *file = fopen(path, "rb");
    if (file == NULL) {
        FAIL("cannot open %s", path);
    }
    uint8_t *contents = arena_alloc(check_arena(), LARGEST_FILE, 1);
    size_t size = fread(contents, 1, LARGEST_FILE, file);
    fclose(file);
    CHECK(size < LARGEST_FILE);
    return (struct bytes){contents, size};
}

static struct bytes from_hex(const char *hex)
{
    size_t size = strlen(hex) / 2;
    uint8_t *bytes = arena_alloc(check_arena(), size, 1);
    CHECK_INT(sodium_hex2bin(bytes, size, hex, 2 * size, NULL, NULL, NULL), 0);
    return (struct bytes){bytes, size};
}

struct capture capture_load(const char *name)
{
    struct capture capture = {0};
    char *rest = (char *)capture_file(arena_format(check_arena(), "%s.jsonl", name)).data;
    for (char *line; (line = strtok_r(rest, "\n", &rest)) != NULL;) {
        json_t *record = json_loads(line, 0, NULL);
        const char *direction;
        const char *hex;
        CHECK_INT(json_unpack(record, "{s:s, s:s}", "direction", &direction, "hex", &hex), 0);
        if (strcmp(direction, "c2s") == 0) {
            *ARRAY_PUSH(check_arena(), capture.client) = from_hex(hex);
        } else {
            *ARRAY_PUSH(check_arena(), capture.server) = from_hex(hex);
        }
        json_decref(record);
    }
    return capture;
}

struct token capture_token(void)
{
    return (struct token){from_hex("0a0d0a0908071080d095ffbc311001102a"),
                          from_hex("48300386a3129c5a7e93ad3c82b3992f169c70d5"), AMRM_TOKEN_KIND,
                          ""};
}
