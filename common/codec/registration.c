/* The calls that begin and end an AM's session. */
#include "common/codec/master.pb-c.h"
#include "common/codec/parts.h"

static struct register_request decode_register_request(struct decoder *decoder,
                                                       struct bytes encoded)
{
    const Yarn__RegisterRequest *message = UNPACK(decoder, register_request, encoded);
    struct register_request out = {
        .host = decode_name(decoder, GET(message, host)),
        .port = message->port,
        .tracking_url = decode_name(decoder, GET(message, tracking_url)),
    };
    GET_EACH(decoder, message, placement_constraints, decode_opaque, out.placement_constraints);
    return out;
}

struct bytes codec_encode_register_request(struct arena *arena, const struct register_request *in)
{
    Yarn__RegisterRequest message = YARN__REGISTER_REQUEST__INIT;
    PUT_TEXT(message, host, in->host);
    PUT(message, port, in->port);
    PUT_TEXT(message, tracking_url, in->tracking_url);
    PUT_EACH(arena, message, placement_constraints, encode_opaque, in->placement_constraints);
    return encoder_pack(arena, &message.base);
}

enum { SCHEDULER_RESOURCE_MEMORY, SCHEDULER_RESOURCE_CPU };

static void decode_rest(struct decoder *decoder, struct register_response *out)
{
    const Yarn__RegisterResponseRest *message =
        UNPACK(decoder, register_response_rest, out->unknown);
    out->client_key = GET(message, client_key);
    out->ignores_cores =
        message->n_resource_types == 1 && message->resource_types[0] == SCHEDULER_RESOURCE_MEMORY;
}

struct bytes codec_encode_client_key(struct arena *arena, struct bytes key)
{
    Yarn__RegisterResponseRest message = YARN__REGISTER_RESPONSE_REST__INIT;
    PUT_BYTES(message, client_key, key);
    return encoder_pack(arena, &message.base);
}

struct bytes codec_encode_scheduler_resources(struct arena *arena, bool ignores_cores)
{
    int32_t types[] = {SCHEDULER_RESOURCE_MEMORY, SCHEDULER_RESOURCE_CPU};
    Yarn__RegisterResponseRest message = YARN__REGISTER_RESPONSE_REST__INIT;
    message.resource_types = types;
    message.n_resource_types = ignores_cores ? 1 : 2;
    return encoder_pack(arena, &message.base);
}

static struct register_response decode_register_response(struct decoder *decoder,
                                                         struct bytes encoded)
{
    const Yarn__RegisterResponse *message = UNPACK(decoder, register_response, encoded);
    struct register_response out = {
        .maximum = decode_resource(decoder, GET(message, maximum)),
        .queue = decode_name(decoder, GET(message, queue)),
        .unknown = decoder_unknown(decoder, &message->base),
    };
    decode_rest(decoder, &out);
    GET_EACH(decoder, message, previous_containers, decode_container, out.previous_containers);
    GET_EACH(decoder, message, previous_nm_tokens, decode_nm_token, out.previous_nm_tokens);
    return out;
}

struct bytes codec_encode_register_response(struct arena *arena, const struct register_response *in)
{
    Yarn__RegisterResponse message = YARN__REGISTER_RESPONSE__INIT;
    PUT_BYTES(message, maximum, codec_encode_resource(arena, &in->maximum));
    PUT_EACH(arena, message, previous_containers, codec_encode_container, in->previous_containers);
    PUT_TEXT(message, queue, in->queue);
    PUT_EACH(arena, message, previous_nm_tokens, codec_encode_nm_token, in->previous_nm_tokens);
    return encoder_pack_with(arena, &message.base, in->unknown);
}

static struct finish_request decode_finish_request(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__FinishRequest *message = UNPACK(decoder, finish_request, encoded);
    return (struct finish_request){
        .status = message->status,
        .diagnostics = decode_text(GET(message, diagnostics)),
        .tracking_url = decode_name(decoder, GET(message, tracking_url)),
    };
}

struct bytes codec_encode_finish_request(struct arena *arena, const struct finish_request *in)
{
    Yarn__FinishRequest message = YARN__FINISH_REQUEST__INIT;
    PUT_TEXT(message, diagnostics, in->diagnostics);
    PUT_TEXT(message, tracking_url, in->tracking_url);
    PUT(message, status, (int32_t)in->status);
    return encoder_pack(arena, &message.base);
}

static struct finish_response decode_finish_response(struct decoder *decoder, struct bytes encoded)
{
    return (struct finish_response){decode_flag(decoder, encoded)};
}

struct bytes codec_encode_finish_response(struct arena *arena, const struct finish_response *in)
{
    return encode_flag(arena, in->unregistered);
}

PUBLIC_DECODER(register_request)
PUBLIC_DECODER(register_response)
PUBLIC_DECODER(finish_request)
PUBLIC_DECODER(finish_response)
