/* A tokens file spelled as in wire.h, the identifiers in it, and the input itself as a bearer and
 * as an unmanaged AM's tracking URL and name, as an id, and as an RM's listing for operators. */
#include <string.h>

#include "common/codec/codec.h"
#include "common/ipc/tokens_file.h"
#include "common/yarn/uam_name.h"
#include "proxy/am/json_records.h"
#include "proxy/core/state/am_tokens.h"
#include "proxy/core/state/uam_token.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/wire.h"

static void check_round_trip(struct arena *arena, const struct tokens_file *file,
                             enum tokens_file_version version)
{
    struct bytes contents =
        tokens_file_format(arena, version, file->tokens.items, file->tokens.count);
    struct tokens_file again;
    struct error error;
    FUZZ_ASSERT(tokens_file_parse(&again, arena, contents, &error));
    FUZZ_ASSERT(again.tokens.count == file->tokens.count);
    for (size_t i = 0; i < again.tokens.count; i++) {
        const struct token *a = &file->tokens.items[i];
        const struct token *b = &again.tokens.items[i];
        FUZZ_ASSERT(bytes_equal(a->identifier, b->identifier));
        FUZZ_ASSERT(bytes_equal(a->password, b->password));
        FUZZ_ASSERT(strcmp(a->kind, b->kind) == 0 && strcmp(a->service, b->service) == 0);
    }
}

/* Whatever the URL was, the token that is added to it is the one that is read back. */
static void check_tracking_url(struct arena *arena, const char *url)
{
    static const struct seal_key key = {"fuzz"};
    struct subcluster_names names = {.names = {"sc0"}, .count = 1};
    struct view view = {.subclusters = &names, .seal_key = &key};
    struct step step = {.view = &view, .arena = arena};
    struct link link = {.token.current = {bytes_of_string("id"), bytes_of_string(url)}};
    struct token token;
    uam_token_of_url(&step, &link, url, &token);
    FUZZ_ASSERT(uam_token_of_url(&step, &link, uam_token_add_to_url(&step, &link, url), &token));
    FUZZ_ASSERT(bytes_equal(token.password, link.token.current.password));
}

static void check_names(struct arena *arena, const char *text)
{
    struct uam_name name =
        uam_name_parse(arena, uam_name_format(arena, (struct uam_name){"sc0", text}));
    FUZZ_ASSERT(strcmp(name.home, "sc0") == 0 && strncmp(name.job, text, strlen(name.job)) == 0);
    struct application_id id;
    struct application_id again;
    if (application_id_of_any(text, &id)) {
        FUZZ_ASSERT(application_id_parse(application_id_text(id).text, &again));
        FUZZ_ASSERT(application_id_equal(id, again));
    }
}

static void read_listings(struct arena *arena, struct bytes encoded)
{
    codec_decode_application_listing(arena, encoded, &(struct application_listing){0});
    codec_decode_container_reports(arena, encoded, &(struct container_reports){0});
    codec_decode_queue_tree(arena, encoded, &(struct queue_tree){0});
}

/* A daemon that knows only the AM's latest token learns home's from it. */
static void check_roll_over(struct arena *arena, const struct token *first)
{
    struct am_tokens before = {0};
    struct am_tokens after = {0};
    struct token rolled = {first->identifier, bytes_of_string("rolled"), AMRM_TOKEN_KIND, ""};
    am_tokens_begin(&before, arena, first, (struct bytes){0});
    token_assign(&before.home, &rolled);
    struct token for_am = am_tokens_for_am(&before, arena);
    am_tokens_begin(&after, arena, &for_am, (struct bytes){0});
    FUZZ_ASSERT(bytes_equal(after.home.password, rolled.password));
    FUZZ_ASSERT(bytes_equal(after.launch.identifier, before.launch.identifier));
    am_tokens_begin(&before, NULL, NULL, (struct bytes){0});
    am_tokens_begin(&after, NULL, NULL, (struct bytes){0});
}

void fuzz_tokens(struct arena *arena, struct bytes input)
{
    struct error error = {0};
    fuzz_verdict(json_token_of_bearer(arena, fuzz_text(arena, input), &error) != NULL, &error);

    check_tracking_url(arena, fuzz_text(arena, input));
    check_names(arena, fuzz_text(arena, input));
    read_listings(arena, wire_assemble(arena, input));

    struct tokens_file file;
    error = (struct error){0};
    bool accepted = tokens_file_parse(&file, arena, wire_assemble(arena, input), &error);
    fuzz_verdict(accepted, &error);
    if (!accepted) {
        return;
    }
    check_round_trip(arena, &file, TOKENS_FILE_WRITABLE);
    check_round_trip(arena, &file, TOKENS_FILE_PROTOBUF);
    const struct token *token = tokens_file_find(&file, AMRM_TOKEN_KIND);
    struct amrm_identifier identifier;
    if (token != NULL && codec_decode_amrm_identifier(arena, token->identifier, &identifier)) {
        json_t *bearer = json_token_as_bearer(arena, token);
        const struct token *again = json_token_of_bearer(arena, json_string_value(bearer), &error);
        FUZZ_ASSERT(again != NULL && bytes_equal(again->identifier, token->identifier));
        json_decref(bearer);
        check_roll_over(arena, token);
    }
}
