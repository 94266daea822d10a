#include "proxy/core/state/uam_token.h"

#include <sodium/utils.h>
#include <string.h>

#include "common/codec/codec.h"

#define MARKER "#amrmproxy="

enum { BASE64 = sodium_base64_VARIANT_URLSAFE_NO_PADDING };

void uam_token_set(struct link *link, const struct token *token)
{
    token_assign(&link->token.current, token);
    link->token.recorded = false;
    link_mark_dirty(link);
}

bool uam_token_is_known(const struct link *link)
{
    return link->token.current.identifier.size > 0;
}

void uam_token_set_offered(struct link *link, const struct token *token)
{
    token_assign(&link->token.offered, token);
    link_mark_dirty(link);
}

void uam_token_set_recorded(struct link *link, bool recorded)
{
    link->token.recorded = recorded;
}

int uam_token_count_refusal(struct link *link)
{
    return ++link->token.refusals;
}

void uam_token_clear_refusals(struct link *link)
{
    link->token.refusals = 0;
}

const char *uam_token_add_to_url(const struct step *step, const struct link *link, const char *url)
{
    if (step->view->seal_key == NULL) {
        return url;
    }
    struct token bare = {.identifier = link->token.current.identifier,
                         .password = link->token.current.password};
    struct bytes sealed = seal_close(step->arena, step->view->seal_key, step->id,
                                     step_subcluster_name(step, link->subcluster),
                                     codec_encode_token(step->arena, &bare));
    size_t size = sodium_base64_encoded_len(sealed.size, BASE64);
    char *text = sodium_bin2base64(arena_alloc(step->arena, size, 1), size, sealed.data,
                                   sealed.size, BASE64);
    return arena_format(step->arena, "%.*s" MARKER "%s", (int)strcspn(url, "#"), url, text);
}

bool uam_token_is_in_url(const char *url)
{
    return strstr(url, MARKER) != NULL;
}

bool uam_token_of_url(const struct step *step, const struct link *link, const char *url,
                      struct token *token)
{
    if (step->view->seal_key == NULL || !uam_token_is_in_url(url)) {
        return false;
    }
    const char *text = strstr(url, MARKER) + strlen(MARKER);
    size_t size = strlen(text);
    uint8_t *sealed = arena_alloc(step->arena, size + 1, 1);
    struct bytes opened;
    return sodium_base642bin(sealed, size, text, size, NULL, &size, NULL, BASE64) == 0 &&
           seal_open(step->arena, step->view->seal_key, step->id,
                     step_subcluster_name(step, link->subcluster), (struct bytes){sealed, size},
                     &opened) &&
           codec_decode_token(step->arena, opened, token);
}
