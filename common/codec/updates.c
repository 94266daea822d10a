/* Changes to a running container, and the RM's two answers to one. */
#include "common/codec/parts.h"

struct container_update decode_container_update(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__ContainerUpdate *message = UNPACK(decoder, container_update, encoded);
    return (struct container_update){
        .id = decode_container_id(decoder, GET(message, id)),
        .version = message->version,
        .type = message->type,
        .capability = decode_resource(decoder, GET(message, capability)),
        .raw = encoded,
    };
}

struct bytes codec_encode_container_update(struct arena *arena, const struct container_update *in)
{
    if (in->raw.size > 0) {
        return in->raw;
    }
    Yarn__ContainerUpdate message = YARN__CONTAINER_UPDATE__INIT;
    message.version = in->version;
    message.id = encoder_field(encode_container_id(arena, &in->id));
    message.type = in->type;
    if (in->type == UPDATE_PROMOTE) {
        PUT(message, execution_type, EXECUTION_GUARANTEED);
    } else if (in->type == UPDATE_DEMOTE) {
        PUT(message, execution_type, EXECUTION_OPPORTUNISTIC);
    } else {
        PUT_BYTES(message, capability, codec_encode_resource(arena, &in->capability));
    }
    return encoder_pack(arena, &message.base);
}

struct updated_container decode_updated_container(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__UpdatedContainer *message = UNPACK(decoder, updated_container, encoded);
    return (struct updated_container){
        .type = message->type,
        .container = decode_container(decoder, GET(message, container)),
        .raw = encoded,
    };
}

struct bytes encode_updated_container(struct arena *arena, const struct updated_container *in)
{
    if (in->raw.size > 0) {
        return in->raw;
    }
    Yarn__UpdatedContainer message = YARN__UPDATED_CONTAINER__INIT;
    message.type = in->type;
    message.container = encoder_field(codec_encode_container(arena, &in->container));
    return encoder_pack(arena, &message.base);
}

struct update_error decode_update_error(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__UpdateError *message = UNPACK(decoder, update_error, encoded);
    struct update_error out = {
        .reason = decode_text(GET(message, reason)),
        .current_version = message->current_version,
        .raw = encoded,
    };
    if (message->has_update) {
        out.update = decode_container_update(decoder, GET(message, update));
    }
    return out;
}

struct bytes encode_update_error(struct arena *arena, const struct update_error *in)
{
    if (in->raw.size > 0) {
        return in->raw;
    }
    Yarn__UpdateError message = YARN__UPDATE_ERROR__INIT;
    PUT_TEXT(message, reason, in->reason);
    PUT_BYTES(message, update, codec_encode_container_update(arena, &in->update));
    PUT(message, current_version, in->current_version);
    return encoder_pack(arena, &message.base);
}
