#include "proxy/core/mailbox.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "proxy/core/limits.h"

static void drop_oldest(struct mailbox *mailbox)
{
    struct mail *mail = mailbox->mail;
    DL_DELETE(mailbox->mail, mail);
    changes_delete(mailbox->changes, &mail->stored);
    mailbox->bytes -= mail->news.size;
    bytes_free(&mail->news);
    free(mail);
}

void mailbox_clear(struct mailbox *mailbox)
{
    while (mailbox->mail != NULL) {
        drop_oldest(mailbox);
    }
}

struct mail *mailbox_post_encoded(struct mailbox *mailbox, struct bytes news)
{
    struct mail *mail = alloc_zeroed(1, sizeof(*mail));
    mail->news = bytes_clone(news);
    mailbox->bytes += news.size;
    changes_add(mailbox->changes, &mail->stored, RECORD_MAIL);
    DL_APPEND(mailbox->mail, mail);
    return mail;
}

void mailbox_post(struct mailbox *mailbox, struct arena *arena,
                  const struct allocate_response *news)
{
    if (news->command || news->completed.count || news->updated_nodes.count ||
        news->preemption.strict.count || news->preemption.negotiable.count ||
        news->preemption.resources.count || news->amrm_token.identifier.size ||
        news->update_errors.count || news->updated_containers.count ||
        news->previous_containers.count || news->rejected_scheduling_requests.count ||
        news->unknown.size) {
        mailbox_post_encoded(mailbox, codec_encode_allocate_response(arena, news));
    }
}

static void merge(struct arena *arena, struct allocate_response *out,
                  const struct allocate_response *news)
{
    ARRAY_EXTEND(arena, out->completed, news->completed);
    ARRAY_EXTEND(arena, out->updated_nodes, news->updated_nodes);
    ARRAY_EXTEND(arena, out->preemption.strict, news->preemption.strict);
    ARRAY_EXTEND(arena, out->preemption.negotiable, news->preemption.negotiable);
    ARRAY_EXTEND(arena, out->preemption.resources, news->preemption.resources);
    ARRAY_EXTEND(arena, out->update_errors, news->update_errors);
    ARRAY_EXTEND(arena, out->updated_containers, news->updated_containers);
    ARRAY_EXTEND(arena, out->previous_containers, news->previous_containers);
    ARRAY_EXTEND(arena, out->rejected_scheduling_requests, news->rejected_scheduling_requests);
    out->unknown = arena_join(arena, out->unknown, news->unknown);
    if (news->command != AM_COMMAND_NONE) {
        out->command = news->command;
    }
    if (news->amrm_token.identifier.size > 0) {
        out->amrm_token = news->amrm_token;
    }
}

/* Returns the first mail that it has left out, or NULL. */
static const struct mail *read_oldest(const struct mailbox *mailbox, size_t enough,
                                      struct arena *arena, struct allocate_response *out)
{
    const struct mail *mail = mailbox->mail;
    for (size_t size = 0; mail != NULL && size < enough; mail = mail->next) {
        struct allocate_response news;
        if (codec_decode_allocate_response(arena, arena_bytes(arena, mail->news), &news)) {
            merge(arena, out, &news);
        }
        size += mail->news.size;
    }
    return mail;
}

void mailbox_read(const struct mailbox *mailbox, struct arena *arena, struct allocate_response *out)
{
    read_oldest(mailbox, MAIL_PER_ANSWER, arena, out);
}

void mailbox_deliver(struct mailbox *mailbox, size_t enough, struct arena *arena,
                     struct allocate_response *out)
{
    const struct mail *rest = read_oldest(mailbox, enough, arena, out);
    while (mailbox->mail != rest) {
        drop_oldest(mailbox);
    }
}
