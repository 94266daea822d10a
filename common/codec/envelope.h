/* The protobuf messages of Hadoop IPC itself, as plain structs. What a function returns or fills in
 * lives in its arena. Decoding fails on a malformed message. */
#ifndef COMMON_CODEC_ENVELOPE_H
#define COMMON_CODEC_ENVELOPE_H

#include "common/base/arena.h"
#include "common/yarn/token.h"

enum { IPC_VERSION = 9, PROTOCOL_VERSION = 1, CLIENT_ID_SIZE = 16 };

enum { CALL_ID_NONE = -1, CALL_ID_CONTEXT = -3, CALL_ID_PING = -4, CALL_ID_SASL = -33 };
enum { RETRY_COUNT_NONE = -1 };

/* What names a call. Its reply carries the same. */
struct call_stamp {
    int32_t call_id;
    struct bytes client_id;
    int32_t retry_count;
};

struct method_header {
    const char *method;
    const char *protocol;
    uint64_t version;
};

enum reply_status { REPLY_SUCCESS, REPLY_ERROR, REPLY_FATAL };

enum reply_code {
    REPLY_CODE_APPLICATION = 1,
    REPLY_CODE_NO_SUCH_METHOD = 2,
    REPLY_CODE_NO_SUCH_PROTOCOL = 3,
    REPLY_CODE_PROTOCOL_VERSION = 6,
    REPLY_CODE_FATAL = 10,
    REPLY_CODE_INVALID_HEADER = 12,
    REPLY_CODE_IPC_VERSION = 14,
    REPLY_CODE_UNAUTHORIZED = 15,
};

/* The last three fields are set unless the status is REPLY_SUCCESS. */
struct reply_header {
    struct call_stamp stamp;
    enum reply_status status;
    enum reply_code code;
    const char *exception;
    const char *message;
};

/* Each field may be NULL. */
struct connection_context {
    const char *user;
    const char *real_user;
    const char *protocol;
};

enum negotiation_state {
    NEGOTIATION_SUCCESS,
    NEGOTIATION_NEGOTIATE,
    NEGOTIATION_INITIATE,
    NEGOTIATION_CHALLENGE,
    NEGOTIATION_RESPONSE,
    NEGOTIATION_WRAP,
};

/* A way to authenticate. No string is NULL. */
struct negotiation_offer {
    const char *method;
    const char *mechanism;
    const char *protocol;
    const char *server_id;
    struct bytes challenge;
};

/* A SASL message. The token is left out when its `data` is NULL. */
struct negotiation {
    enum negotiation_state state;
    struct bytes token;
    const struct negotiation_offer *offers;
    size_t offer_count;
};

/* A request header. One that announces anything but a whole protobuf call does not decode. */
struct bytes envelope_encode_stamp(struct arena *arena, const struct call_stamp *stamp);
bool envelope_decode_stamp(struct arena *arena, struct bytes encoded, struct call_stamp *stamp);

struct bytes envelope_encode_method(struct arena *arena, const struct method_header *header);
bool envelope_decode_method(struct arena *arena, struct bytes encoded,
                            struct method_header *header);

struct bytes envelope_encode_reply(struct arena *arena, const struct reply_header *header);
bool envelope_decode_reply(struct arena *arena, struct bytes encoded, struct reply_header *header);

struct bytes envelope_encode_context(struct arena *arena, const struct connection_context *context);
bool envelope_decode_context(struct arena *arena, struct bytes encoded,
                             struct connection_context *context);

struct bytes envelope_encode_negotiation(struct arena *arena,
                                         const struct negotiation *negotiation);
bool envelope_decode_negotiation(struct arena *arena, struct bytes encoded,
                                 struct negotiation *negotiation);

struct bytes envelope_encode_credentials(struct arena *arena, const struct token *tokens,
                                         size_t count);
bool envelope_decode_credentials(struct arena *arena, struct bytes encoded, struct token **tokens,
                                 size_t *count);

#endif
