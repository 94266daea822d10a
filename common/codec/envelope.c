#include "common/codec/envelope.h"

#include "common/codec/codec.h"
#include "common/codec/decoder.h"
#include "common/codec/encoder.h"
#include "common/codec/envelope.pb-c.h"

enum { KIND_PROTOBUF = 2, OPERATION_WHOLE_CALL = 0 };

/* A two-byte field costs protobuf-c some sixty bytes, so a message gets only this much memory
 * beyond its own size. */
enum { DECODING_OVERHEAD = 8 << 20 };

/* NULL for a malformed message. */
static void *unpack(struct arena *arena, const ProtobufCMessageDescriptor *type,
                    struct bytes encoded)
{
    struct decoder decoder = {arena, .allowance = encoded.size + DECODING_OVERHEAD};
    void *message = decoder_unpack(&decoder, type, encoded);
    return decoder.failed ? NULL : message;
}

static char *or_empty(const char *text)
{
    return (char *)(text ? text : "");
}

struct bytes envelope_encode_stamp(struct arena *arena, const struct call_stamp *stamp)
{
    Envelope__RequestHeader out = ENVELOPE__REQUEST_HEADER__INIT;
    out.has_kind = out.has_operation = out.has_retry_count = true;
    out.kind = KIND_PROTOBUF;
    out.operation = OPERATION_WHOLE_CALL;
    out.call_id = stamp->call_id;
    out.client_id = encoder_field(stamp->client_id);
    out.retry_count = stamp->retry_count;
    return encoder_pack(arena, &out.base);
}

bool envelope_decode_stamp(struct arena *arena, struct bytes encoded, struct call_stamp *stamp)
{
    const Envelope__RequestHeader *in =
        unpack(arena, &envelope__request_header__descriptor, encoded);
    if (in == NULL || in->kind != KIND_PROTOBUF || in->operation != OPERATION_WHOLE_CALL ||
        in->client_id.len > CLIENT_ID_SIZE) {
        return false;
    }
    *stamp = (struct call_stamp){in->call_id, decoder_bytes(in->client_id), in->retry_count};
    return true;
}

struct bytes envelope_encode_method(struct arena *arena, const struct method_header *header)
{
    Envelope__MethodHeader out = ENVELOPE__METHOD_HEADER__INIT;
    out.method = (char *)header->method;
    out.protocol = (char *)header->protocol;
    out.version = header->version;
    return encoder_pack(arena, &out.base);
}

bool envelope_decode_method(struct arena *arena, struct bytes encoded, struct method_header *header)
{
    const Envelope__MethodHeader *in = unpack(arena, &envelope__method_header__descriptor, encoded);
    if (in == NULL) {
        return false;
    }
    *header = (struct method_header){in->method, in->protocol, in->version};
    return true;
}

struct bytes envelope_encode_reply(struct arena *arena, const struct reply_header *header)
{
    Envelope__ResponseHeader out = ENVELOPE__RESPONSE_HEADER__INIT;
    out.has_version = out.has_client_id = out.has_retry_count = true;
    out.call_id = (uint32_t)header->stamp.call_id;
    out.status = (int32_t)header->status;
    out.version = IPC_VERSION;
    out.client_id = encoder_field(header->stamp.client_id);
    out.retry_count = header->stamp.retry_count;
    if (header->status != REPLY_SUCCESS) {
        out.exception = (char *)header->exception;
        out.message = or_empty(header->message);
        out.has_error_code = true;
        out.error_code = (int32_t)header->code;
    }
    return encoder_pack(arena, &out.base);
}

bool envelope_decode_reply(struct arena *arena, struct bytes encoded, struct reply_header *header)
{
    const Envelope__ResponseHeader *in =
        unpack(arena, &envelope__response_header__descriptor, encoded);
    if (in == NULL || in->status < REPLY_SUCCESS || in->status > REPLY_FATAL) {
        return false;
    }
    *header = (struct reply_header){
        .stamp = {(int32_t)in->call_id, decoder_bytes(in->client_id), in->retry_count},
        .status = (enum reply_status)in->status,
    };
    if (header->status != REPLY_SUCCESS) {
        header->code = (enum reply_code)in->error_code;
        header->exception = or_empty(in->exception);
        header->message = or_empty(in->message);
    }
    return true;
}

struct bytes envelope_encode_context(struct arena *arena, const struct connection_context *context)
{
    Envelope__Users users = ENVELOPE__USERS__INIT;
    users.effective = (char *)context->user;
    users.real = (char *)context->real_user;
    Envelope__Context out = ENVELOPE__CONTEXT__INIT;
    out.users = &users;
    out.protocol = (char *)context->protocol;
    return encoder_pack(arena, &out.base);
}

bool envelope_decode_context(struct arena *arena, struct bytes encoded,
                             struct connection_context *context)
{
    const Envelope__Context *in = unpack(arena, &envelope__context__descriptor, encoded);
    if (in == NULL) {
        return false;
    }
    *context = (struct connection_context){.protocol = in->protocol};
    if (in->users != NULL) {
        context->user = in->users->effective;
        context->real_user = in->users->real;
    }
    return true;
}

struct bytes envelope_encode_negotiation(struct arena *arena, const struct negotiation *negotiation)
{
    Envelope__Negotiation out = ENVELOPE__NEGOTIATION__INIT;
    out.state = (int32_t)negotiation->state;
    out.has_token = negotiation->token.data != NULL;
    out.token = encoder_field(negotiation->token);
    out.n_offers = negotiation->offer_count;
    out.offers = arena_alloc(arena, out.n_offers, sizeof(Envelope__Offer *));
    for (size_t i = 0; i < out.n_offers; i++) {
        const struct negotiation_offer *offer = &negotiation->offers[i];
        Envelope__Offer *entry = out.offers[i] = arena_alloc(arena, 1, sizeof(*entry));
        envelope__offer__init(entry);
        entry->method = (char *)offer->method;
        entry->mechanism = (char *)offer->mechanism;
        entry->protocol = (char *)offer->protocol;
        entry->server_id = (char *)offer->server_id;
        entry->has_challenge = offer->challenge.size > 0;
        entry->challenge = encoder_field(offer->challenge);
    }
    return encoder_pack(arena, &out.base);
}

bool envelope_decode_negotiation(struct arena *arena, struct bytes encoded,
                                 struct negotiation *negotiation)
{
    const Envelope__Negotiation *in = unpack(arena, &envelope__negotiation__descriptor, encoded);
    if (in == NULL || in->state < NEGOTIATION_SUCCESS || in->state > NEGOTIATION_WRAP) {
        return false;
    }
    struct negotiation_offer *offers = arena_alloc(arena, in->n_offers, sizeof(*offers));
    for (size_t i = 0; i < in->n_offers; i++) {
        const Envelope__Offer *entry = in->offers[i];
        offers[i] =
            (struct negotiation_offer){entry->method, entry->mechanism, or_empty(entry->protocol),
                                       or_empty(entry->server_id), decoder_bytes(entry->challenge)};
    }
    *negotiation = (struct negotiation){(enum negotiation_state)in->state, decoder_bytes(in->token),
                                        offers, in->n_offers};
    return true;
}

struct bytes envelope_encode_credentials(struct arena *arena, const struct token *tokens,
                                         size_t count)
{
    Envelope__Credentials out = ENVELOPE__CREDENTIALS__INIT;
    out.n_tokens = count;
    out.tokens = arena_alloc(arena, count, sizeof(Envelope__AliasedToken *));
    for (size_t i = 0; i < count; i++) {
        Envelope__AliasedToken *entry = out.tokens[i] = arena_alloc(arena, 1, sizeof(*entry));
        envelope__aliased_token__init(entry);
        entry->alias = or_empty(tokens[i].service);
        entry->token = encoder_field(codec_encode_token(arena, &tokens[i]));
    }
    return encoder_pack(arena, &out.base);
}

bool envelope_decode_credentials(struct arena *arena, struct bytes encoded, struct token **tokens,
                                 size_t *count)
{
    const Envelope__Credentials *in = unpack(arena, &envelope__credentials__descriptor, encoded);
    if (in == NULL) {
        return false;
    }
    *count = in->n_tokens;
    *tokens = arena_alloc(arena, *count, sizeof(**tokens));
    for (size_t i = 0; i < *count; i++) {
        if (!codec_decode_token(arena, GET(in->tokens[i], token), &(*tokens)[i])) {
            return false;
        }
    }
    return true;
}
