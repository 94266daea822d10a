/* An unmanaged AM's token, and the copy of it that its own RM keeps. An RM shows the token only
 * until the first registration. So the daemon seals it into the fragment of the unmanaged AM's
 * tracking URL, which every report shows: a daemon on another node, or one that has lost its
 * journal, reads it back from there. */
#ifndef PROXY_CORE_STATE_UAM_TOKEN_H
#define PROXY_CORE_STATE_UAM_TOKEN_H

#include "proxy/core/state/link.h"

/* Each keeps a copy of `token`, or none if that is NULL. */
void uam_token_set(struct link *link, const struct token *token);
void uam_token_set_offered(struct link *link, const struct token *token);

bool uam_token_is_known(const struct link *link);

/* Until it is recorded, the next allocate carries the copy. */
void uam_token_set_recorded(struct link *link, bool recorded);

/* Returns how many there have been in a row. */
int uam_token_count_refusal(struct link *link);
void uam_token_clear_refusals(struct link *link);

/* `url` with the link's token, in the step's arena; or as it is while the view has no key. */
const char *uam_token_add_to_url(const struct step *step, const struct link *link, const char *url);

bool uam_token_is_in_url(const char *url);

/* False unless the URL holds a token for this application and sub-cluster, under the view's key. */
bool uam_token_of_url(const struct step *step, const struct link *link, const char *url,
                      struct token *token);

#endif
