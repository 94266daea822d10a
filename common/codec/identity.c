/* Ids and tokens. */
#include "common/codec/parts.h"

struct application_id decode_application_id(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__ApplicationId *message =
        UNPACK_SHARED(decoder, SHARED_APPLICATION, application_id, encoded);
    return (struct application_id){message->cluster_timestamp, message->number};
}

struct bytes encode_application_id(struct arena *arena, const struct application_id *in)
{
    Yarn__ApplicationId message = YARN__APPLICATION_ID__INIT;
    PUT(message, number, in->number);
    PUT(message, cluster_timestamp, in->cluster_timestamp);
    return encoder_pack(arena, &message.base);
}

struct attempt_id decode_attempt_id(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__AttemptId *message = UNPACK_SHARED(decoder, SHARED_ATTEMPT, attempt_id, encoded);
    return (struct attempt_id){decode_application_id(decoder, GET(message, application)),
                               message->number};
}

struct bytes encode_attempt_id(struct arena *arena, const struct attempt_id *in)
{
    Yarn__AttemptId message = YARN__ATTEMPT_ID__INIT;
    PUT_BYTES(message, application, encode_application_id(arena, &in->application));
    PUT(message, number, in->number);
    return encoder_pack(arena, &message.base);
}

struct container_id decode_container_id(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__ContainerId *message = UNPACK(decoder, container_id, encoded);
    return (struct container_id){decode_attempt_id(decoder, GET(message, attempt)),
                                 message->number};
}

struct bytes encode_container_id(struct arena *arena, const struct container_id *in)
{
    Yarn__ContainerId message = YARN__CONTAINER_ID__INIT;
    PUT_BYTES(message, attempt, encode_attempt_id(arena, &in->attempt));
    PUT(message, number, in->number);
    return encoder_pack(arena, &message.base);
}

struct node_id decode_node_id(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__NodeId *message = UNPACK(decoder, node_id, encoded);
    return (struct node_id){decode_name(decoder, GET(message, host)), message->port};
}

struct bytes encode_node_id(struct arena *arena, const char *host, int32_t port)
{
    Yarn__NodeId message = YARN__NODE_ID__INIT;
    PUT_TEXT(message, host, host);
    PUT(message, port, port);
    return encoder_pack(arena, &message.base);
}

struct token decode_token(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__Token *message = UNPACK(decoder, token, encoded);
    return (struct token){
        .identifier = GET(message, identifier),
        .password = GET(message, password),
        .kind = decode_name(decoder, GET(message, kind)),
        .service = decode_name(decoder, GET(message, service)),
    };
}

/* Hadoop refuses a token that lacks any of the four fields. */
struct bytes codec_encode_token(struct arena *arena, const struct token *in)
{
    Yarn__Token message = YARN__TOKEN__INIT;
    PUT_BYTES(message, identifier, in->identifier);
    PUT_BYTES(message, password, in->password);
    PUT_BYTES(message, kind, bytes_of_string(in->kind ? in->kind : ""));
    PUT_BYTES(message, service, bytes_of_string(in->service ? in->service : ""));
    return encoder_pack(arena, &message.base);
}

static struct amrm_identifier decode_amrm_identifier(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__AmrmIdentifier *message = UNPACK(decoder, amrm_identifier, encoded);
    return (struct amrm_identifier){
        .attempt = decode_attempt_id(decoder, GET(message, attempt)),
        .key_id = message->key_id,
        .launch_identifier = GET(message, launch_identifier),
        .sealed_client_key = GET(message, sealed_client_key),
        .sealed_home_token = GET(message, sealed_home_token),
    };
}

struct bytes codec_encode_amrm_identifier(struct arena *arena, const struct amrm_identifier *in)
{
    Yarn__AmrmIdentifier message = YARN__AMRM_IDENTIFIER__INIT;
    message.attempt = encoder_field(encode_attempt_id(arena, &in->attempt));
    PUT(message, key_id, in->key_id);
    if (in->launch_identifier.size > 0) {
        PUT_BYTES(message, launch_identifier, in->launch_identifier);
        PUT_BYTES(message, sealed_home_token, in->sealed_home_token);
    }
    if (in->sealed_client_key.size > 0) {
        PUT_BYTES(message, sealed_client_key, in->sealed_client_key);
    }
    return encoder_pack(arena, &message.base);
}

PUBLIC_DECODER(token)
PUBLIC_DECODER(amrm_identifier)
