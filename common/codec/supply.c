/* Containers, their ends, and the nodes that they run on. */
#include "common/codec/parts.h"

enum { CONTAINER_STATE_COMPLETE = 3, NODE_MANAGER_HTTP_PORT = 8042 };

/* AMs parse this address, so a record made from members alone gets the stock one. */
static struct bytes http_address_of(struct arena *arena, const char *host)
{
    return bytes_of_string(arena_format(arena, "%s:%d", host ? host : "", NODE_MANAGER_HTTP_PORT));
}

struct container decode_container(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__Container *message = UNPACK(decoder, container, encoded);
    struct node_id node = decode_node_id(decoder, GET(message, node));
    struct container out = {
        .id = decode_container_id(decoder, GET(message, id)),
        .host = node.host,
        .port = node.port,
        .resource = decode_resource(decoder, GET(message, resource)),
        .priority = decode_number(decoder, GET(message, priority)),
        .allocation_request_id = message->allocation_request_id,
        .execution_type = message->execution_type,
        .version = message->version,
        .token = GET(message, token),
        .raw = encoded,
    };
    GET_EACH(decoder, message, tags, decode_name, out.tags);
    return out;
}

struct bytes codec_encode_container(struct arena *arena, const struct container *in)
{
    if (in->raw.size > 0) {
        return in->raw;
    }
    Yarn__Container message = YARN__CONTAINER__INIT;
    PUT_BYTES(message, id, encode_container_id(arena, &in->id));
    PUT_BYTES(message, node, encode_node_id(arena, in->host, in->port));
    PUT_BYTES(message, http_address, http_address_of(arena, in->host));
    PUT_BYTES(message, resource, codec_encode_resource(arena, &in->resource));
    PUT_BYTES(message, priority, encode_number(arena, in->priority));
    if (in->token.size > 0) {
        PUT_BYTES(message, token, in->token);
    }
    PUT_ENUM(message, execution_type, in->execution_type);
    PUT(message, allocation_request_id, in->allocation_request_id);
    if (in->version != 0) {
        PUT(message, version, in->version);
    }
    PUT_EACH(arena, message, tags, encode_name, in->tags);
    return encoder_pack(arena, &message.base);
}

struct bytes codec_relabel_container(struct arena *arena, struct bytes raw,
                                     int64_t allocation_request_id, string_array tags)
{
    struct decoder decoder = decoder_for(arena, raw);
    Yarn__Container *message = UNPACK(&decoder, container, raw);
    if (decoder.failed || raw.size == 0) {
        return raw;
    }
    PUT(*message, allocation_request_id, allocation_request_id);
    PUT_EACH(arena, *message, tags, encode_name, tags);
    return encoder_pack(arena, &message->base);
}

struct bytes codec_set_container_vcores(struct arena *arena, struct bytes raw, int32_t vcores)
{
    struct decoder decoder = decoder_for(arena, raw);
    Yarn__Container *message = UNPACK(&decoder, container, raw);
    struct resource size = decode_resource(&decoder, GET(message, resource));
    if (decoder.failed || raw.size == 0) {
        return raw;
    }
    size.vcores = vcores;
    size.raw = (struct bytes){0};
    PUT_BYTES(*message, resource, codec_encode_resource(arena, &size));
    return encoder_pack(arena, &message->base);
}

struct completion decode_completion(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__Completion *message = UNPACK(decoder, completion, encoded);
    return (struct completion){
        .id = decode_container_id(decoder, GET(message, id)),
        .exit_status = message->exit_status,
        .diagnostics = decode_text(GET(message, diagnostics)),
        .raw = encoded,
    };
}

struct bytes codec_encode_completion(struct arena *arena, const struct completion *in)
{
    if (in->raw.size > 0) {
        return in->raw;
    }
    Yarn__Completion message = YARN__COMPLETION__INIT;
    PUT_BYTES(message, id, encode_container_id(arena, &in->id));
    PUT(message, state, CONTAINER_STATE_COMPLETE);
    PUT_TEXT(message, diagnostics, in->diagnostics);
    PUT(message, exit_status, in->exit_status);
    return encoder_pack(arena, &message.base);
}

struct nm_token decode_nm_token(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__NmToken *message = UNPACK(decoder, nm_token, encoded);
    struct node_id node = decode_node_id(decoder, GET(message, node));
    return (struct nm_token){
        .host = node.host,
        .port = node.port,
        .token = decode_token(decoder, GET(message, token)),
        .raw = encoded,
    };
}

struct bytes codec_encode_nm_token(struct arena *arena, const struct nm_token *in)
{
    if (in->raw.size > 0) {
        return in->raw;
    }
    Yarn__NmToken message = YARN__NM_TOKEN__INIT;
    PUT_BYTES(message, node, encode_node_id(arena, in->host, in->port));
    PUT_BYTES(message, token, codec_encode_token(arena, &in->token));
    return encoder_pack(arena, &message.base);
}

struct node_report decode_node_report(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__NodeReport *message = UNPACK(decoder, node_report, encoded);
    struct node_id node = decode_node_id(decoder, GET(message, node));
    struct node_report out = {
        .host = node.host,
        .port = node.port,
        .rack = decode_name(decoder, GET(message, rack)),
        .used = decode_resource(decoder, GET(message, used)),
        .capability = decode_resource(decoder, GET(message, capability)),
        .containers = message->containers,
        .state = message->state,
        .raw = encoded,
    };
    GET_EACH(decoder, message, labels, decode_name, out.labels);
    return out;
}

struct bytes encode_node_report(struct arena *arena, const struct node_report *in)
{
    if (in->raw.size > 0) {
        return in->raw;
    }
    Yarn__NodeReport message = YARN__NODE_REPORT__INIT;
    PUT_BYTES(message, node, encode_node_id(arena, in->host, in->port));
    PUT_BYTES(message, http_address, http_address_of(arena, in->host));
    PUT_TEXT(message, rack, in->rack);
    PUT_BYTES(message, used, codec_encode_resource(arena, &in->used));
    PUT_BYTES(message, capability, codec_encode_resource(arena, &in->capability));
    PUT(message, containers, in->containers);
    PUT_ENUM(message, state, in->state);
    PUT_EACH(arena, message, labels, encode_name, in->labels);
    return encoder_pack(arena, &message.base);
}

PUBLIC_DECODER(container)
PUBLIC_DECODER(completion)
PUBLIC_DECODER(nm_token)
