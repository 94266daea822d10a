#include "proxy/core/state/am_tokens.h"

#include <string.h>

#include "common/codec/codec.h"
#include "tests/unit/check.h"

static struct token token_of(int32_t key_id, const char *password)
{
    struct amrm_identifier identifier = {.attempt = {{1, 1}, 1}, .key_id = key_id};
    return (struct token){codec_encode_amrm_identifier(check_arena(), &identifier),
                          bytes_of_string(password), AMRM_TOKEN_KIND, ""};
}

static struct am_tokens begin(struct token token, const char *real_password)
{
    struct am_tokens tokens = {0};
    am_tokens_begin(&tokens, check_arena(), &token, bytes_of_string(real_password));
    return tokens;
}

static void end(struct am_tokens *tokens)
{
    am_tokens_begin(tokens, NULL, NULL, (struct bytes){0});
}

static bool accepts(struct am_tokens *tokens, struct token token)
{
    bool changed;
    return am_tokens_accept(tokens, check_arena(), &token, &changed);
}

TEST(an_am_with_a_substitute_cannot_call_with_any_of_homes_tokens)
{
    struct am_tokens tokens = begin(token_of(1, "substitute"), "real");
    CHECK_BYTES(tokens.home.password, BYTES("real"));
    CHECK(!accepts(&tokens, token_of(1, "real")));

    struct token rolled = token_of(2, "rolled");
    CHECK(am_tokens_roll(&tokens, &rolled));

    CHECK(!accepts(&tokens, rolled));
    CHECK(accepts(&tokens, token_of(1, "substitute")));
    CHECK(accepts(&tokens, am_tokens_for_am(&tokens, check_arena())));
    end(&tokens);
}

TEST(homes_rolled_token_is_sealed_under_the_real_password_and_not_the_substitutes)
{
    struct am_tokens tokens = begin(token_of(1, "substitute"), "real");
    struct token rolled = token_of(2, "rolled");
    am_tokens_roll(&tokens, &rolled);
    struct token given = am_tokens_for_am(&tokens, check_arena());
    CHECK_BYTES(given.password, BYTES("substitute"));
    CHECK(memmem(given.identifier.data, given.identifier.size, "rolled", 6) == NULL);

    struct am_tokens with_both_files = begin(given, "real");
    struct am_tokens with_what_the_am_knows = begin(given, "");

    CHECK_BYTES(with_both_files.home.password, BYTES("rolled"));
    CHECK_BYTES(with_what_the_am_knows.home.password, BYTES("substitute"));
    end(&tokens);
    end(&with_both_files);
    end(&with_what_the_am_knows);
}
