#include "common/ipc/tokens_file.h"

#include <string.h>

#include "common/base/alloc.h"
#include "tests/unit/capture.h"
#include "tests/unit/check.h"

static const char *const files[] = {"container_tokens", "container_tokens.v1"};

static struct tokens_file parse(struct bytes contents)
{
    struct tokens_file file;
    struct error error;
    if (!tokens_file_parse(&file, check_arena(), contents, &error)) {
        FAIL("%s", error.message);
    }
    return file;
}

static const char *refusal_of(struct bytes contents)
{
    struct tokens_file file;
    struct error error;
    CHECK(!tokens_file_parse(&file, check_arena(), contents, &error));
    return arena_string(check_arena(), error.message);
}

static void check_token(const struct token *actual, struct token expected)
{
    CHECK(actual != NULL);
    CHECK_BYTES(actual->identifier, expected.identifier);
    CHECK_BYTES(actual->password, expected.password);
    CHECK_STRING(actual->kind, expected.kind);
    CHECK_STRING(actual->service, expected.service);
}

TEST(both_versions_of_hadoops_file_give_the_token)
{
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct tokens_file file = parse(capture_file(files[i]));
        CHECK_INT(file.tokens.count, 1);
        check_token(tokens_file_find(&file, AMRM_TOKEN_KIND), capture_token());
        CHECK(tokens_file_find(&file, "HDFS_DELEGATION_TOKEN") == NULL);
    }
}

TEST(written_tokens_are_read_back_whatever_their_size)
{
    static const size_t sizes[] = {1, 127, 128, 255, 256, 70000};
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        size_t size = sizes[i / 2];
        struct bytes identifier = {memset(arena_alloc(check_arena(), size, 1), 'i', size), size};
        struct token tokens[] = {{identifier, BYTES("a\0b"), "OTHER", "nn:8020"}, capture_token()};
        struct tokens_file file = parse(tokens_file_format(check_arena(), i % 2, tokens, 2));
        CHECK_INT(file.tokens.count, 2);
        check_token(&file.tokens.items[0], tokens[0]);
        check_token(&file.tokens.items[1], tokens[1]);
    }
}

TEST(a_long_field_has_hadoops_length_prefix)
{
    struct token token = {{arena_alloc(check_arena(), 300, 1), 300}, .kind = ""};
    struct bytes written = tokens_file_format(check_arena(), TOKENS_FILE_WRITABLE, &token, 1);
    written.size = 10;
    CHECK_BYTES(written, BYTES("HDTS\0\1\0\x8e\x01\x2c"));
}

TEST(a_file_cut_short_anywhere_is_refused)
{
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct bytes contents = capture_file(files[i]);
        while (contents.size-- > 0) {
            CHECK_CONTAINS(refusal_of(arena_bytes(check_arena(), contents)), "tokens file");
        }
    }
}

TEST(a_foreign_file_is_refused_with_its_cause)
{
    size_t huge = TOKENS_FILE_MAX_BYTES + 1;
    CHECK_CONTAINS(refusal_of(BYTES("#!/bin/sh")), "must start with HDTS");
    CHECK_CONTAINS(refusal_of(BYTES("HDTS\2")), "version 2");
    CHECK_CONTAINS(refusal_of(BYTES("HDTS\0\xff")), "damaged");
    CHECK_CONTAINS(refusal_of((struct bytes){arena_alloc(check_arena(), huge, 1), huge}),
                   "at most");
}
