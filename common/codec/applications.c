/* The calls of ApplicationClientProtocol that concern applications. */
#include "common/codec/client.pb-c.h"
#include "common/codec/parts.h"

enum { TIMEOUT_LIFETIME = 1 };

static struct submission decode_submission(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__Submission *message =
        UNPACK(decoder, submission, decode_envelope(decoder, encoded));
    struct submission out = {
        .id = decode_application_id(decoder, GET(message, id)),
        .name = decode_text(GET(message, name)),
        .queue = decode_name(decoder, GET(message, queue)),
        .type = decode_text(GET(message, type)),
        .priority = decode_number(decoder, GET(message, priority)),
        .label = GET_OPTIONAL_NAME(decoder, message, label),
        .resource = decode_resource(decoder, GET(message, resource)),
        .unmanaged = message->unmanaged,
        .keep_containers = message->keep_containers,
        .max_attempts = message->max_attempts,
        .unknown = decoder_unknown(decoder, &message->base),
    };
    GET_EACH(decoder, message, tags, decode_name, out.tags);
    for (size_t i = 0; i < message->n_timeouts; i++) {
        const Yarn__Timeout *timeout = UNPACK(decoder, timeout, GET(message, timeouts[i]));
        if (timeout->type == TIMEOUT_LIFETIME) {
            out.lifetime_seconds = timeout->seconds;
        }
    }
    return out;
}

struct bytes codec_encode_submission(struct arena *arena, const struct submission *in)
{
    Yarn__Submission message = YARN__SUBMISSION__INIT;
    PUT_BYTES(message, id, encode_application_id(arena, &in->id));
    PUT_TEXT(message, name, in->name);
    PUT_TEXT(message, queue, in->queue);
    PUT_BYTES(message, priority, encode_number(arena, in->priority));
    /* The RM looks into the launch context even of an application that it does not launch. */
    message.has_launch_context = true;
    PUT(message, unmanaged, in->unmanaged);
    PUT(message, max_attempts, in->max_attempts);
    PUT_BYTES(message, resource, codec_encode_resource(arena, &in->resource));
    PUT_TEXT(message, type, in->type);
    PUT(message, keep_containers, in->keep_containers);
    PUT_EACH(arena, message, tags, encode_name, in->tags);
    PUT_TEXT(message, label, in->label);
    Yarn__Timeout timeout = YARN__TIMEOUT__INIT;
    PUT(timeout, type, TIMEOUT_LIFETIME);
    PUT(timeout, seconds, in->lifetime_seconds);
    ProtobufCBinaryData lifetime = encoder_field(encoder_pack(arena, &timeout.base));
    message.timeouts = &lifetime;
    message.n_timeouts = in->lifetime_seconds > 0;
    return encode_envelope(arena, encoder_pack_with(arena, &message.base, in->unknown));
}

static struct usage decode_usage(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__Usage *message = UNPACK(decoder, usage, encoded);
    struct resource used = decode_resource(decoder, GET(message, resource));
    return (struct usage){message->containers, used.vcores, used.memory_mb, message->memory_seconds,
                          message->vcore_seconds};
}

static struct bytes encode_usage(struct arena *arena, const struct usage *in)
{
    struct resource used = {.memory_mb = in->memory_mb, .vcores = in->vcores};
    Yarn__Usage message = YARN__USAGE__INIT;
    PUT(message, containers, in->containers);
    PUT_BYTES(message, resource, codec_encode_resource(arena, &used));
    PUT(message, memory_seconds, in->memory_seconds);
    PUT(message, vcore_seconds, in->vcore_seconds);
    return encoder_pack(arena, &message.base);
}

static struct report decode_bare_report(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__Report *message = UNPACK(decoder, report, encoded);
    struct report out = {
        .id = decode_application_id(decoder, GET(message, id)),
        .attempt = decode_attempt_id(decoder, GET(message, attempt)).number,
        .state = message->state,
        .final_status = message->final_status,
        .user = decode_name(decoder, GET(message, user)),
        .queue = decode_name(decoder, GET(message, queue)),
        .name = decode_text(GET(message, name)),
        .type = decode_text(GET(message, type)),
        .host = decode_text(GET(message, host)),
        .diagnostics = decode_text(GET(message, diagnostics)),
        .tracking_url = decode_text(GET(message, tracking_url)),
        .priority = decode_number(decoder, GET(message, priority)),
        .label = GET_OPTIONAL_NAME(decoder, message, label),
        .unmanaged = message->unmanaged,
        .started_at_ms = message->started_at_ms,
        .usage = decode_usage(decoder, GET(message, usage)),
        .amrm_token = decode_token(decoder, GET(message, amrm_token)),
    };
    GET_EACH(decoder, message, tags, decode_name, out.tags);
    return out;
}

static struct bytes encode_bare_report(struct arena *arena, const struct report *in)
{
    Yarn__Report message = YARN__REPORT__INIT;
    PUT_BYTES(message, id, encode_application_id(arena, &in->id));
    PUT_TEXT(message, user, in->user);
    PUT_TEXT(message, queue, in->queue);
    PUT_TEXT(message, name, in->name);
    PUT_TEXT(message, host, in->host);
    PUT_ENUM(message, state, in->state);
    PUT_TEXT(message, diagnostics, in->diagnostics);
    PUT_TEXT(message, tracking_url, in->tracking_url);
    PUT(message, final_status, (int32_t)in->final_status);
    PUT(message, started_at_ms, in->started_at_ms);
    PUT_BYTES(message, usage, encode_usage(arena, &in->usage));
    if (in->attempt != 0) {
        struct attempt_id attempt = {in->id, in->attempt};
        PUT_BYTES(message, attempt, encode_attempt_id(arena, &attempt));
    }
    PUT_TEXT(message, type, in->type);
    if (in->amrm_token.identifier.size > 0) {
        PUT_BYTES(message, amrm_token, codec_encode_token(arena, &in->amrm_token));
    }
    PUT_EACH(arena, message, tags, encode_name, in->tags);
    PUT(message, unmanaged, in->unmanaged);
    PUT_BYTES(message, priority, encode_number(arena, in->priority));
    PUT_TEXT(message, label, in->label);
    return encoder_pack(arena, &message.base);
}

static struct report decode_report(struct decoder *decoder, struct bytes encoded)
{
    return decode_bare_report(decoder, decode_envelope(decoder, encoded));
}

struct bytes codec_encode_report(struct arena *arena, const struct report *in)
{
    return encode_envelope(arena, encode_bare_report(arena, in));
}

struct bytes codec_encode_live_applications_request(struct arena *arena)
{
    int32_t states[] = {YARN_NEW, YARN_NEW_SAVING, YARN_SUBMITTED, YARN_ACCEPTED, YARN_RUNNING};
    Yarn__ApplicationsRequest message = YARN__APPLICATIONS_REQUEST__INIT;
    message.states = states;
    message.n_states = sizeof(states) / sizeof(*states);
    return encoder_pack(arena, &message.base);
}

static struct application_listing decode_application_listing(struct decoder *decoder,
                                                             struct bytes encoded)
{
    const Yarn__List *message = UNPACK(decoder, list, encoded);
    struct application_listing out = {0};
    out.applications.items = decoder_items(decoder, message->n_items, sizeof(struct report));
    for (size_t i = 0; i < message->n_items && !decoder->failed; i++) {
        out.applications.items[out.applications.count] =
            decode_bare_report(decoder, GET(message, items[i]));
        /* One user's odd name does not hide the others' applications. */
        out.applications.count += !decoder->failed;
        out.unreadable += decoder->failed;
        decoder->failed = decoder->excess != NULL;
    }
    return out;
}

struct bytes codec_encode_application_listing(struct arena *arena,
                                              const struct application_listing *in)
{
    Yarn__List message = YARN__LIST__INIT;
    PUT_EACH(arena, message, items, encode_bare_report, in->applications);
    return encoder_pack(arena, &message.base);
}

static struct application_request decode_application_request(struct decoder *decoder,
                                                             struct bytes encoded)
{
    const Yarn__ApplicationRequest *message = UNPACK(decoder, application_request, encoded);
    return (struct application_request){
        .id = decode_application_id(decoder, GET(message, id)),
        .diagnostics = message->has_diagnostics ? decode_text(GET(message, diagnostics)) : NULL,
    };
}

struct bytes codec_encode_application_request(struct arena *arena,
                                              const struct application_request *in)
{
    Yarn__ApplicationRequest message = YARN__APPLICATION_REQUEST__INIT;
    PUT_BYTES(message, id, encode_application_id(arena, &in->id));
    PUT_TEXT(message, diagnostics, in->diagnostics);
    return encoder_pack(arena, &message.base);
}

static struct kill_response decode_kill_response(struct decoder *decoder, struct bytes encoded)
{
    return (struct kill_response){decode_flag(decoder, encoded)};
}

struct bytes codec_encode_kill_response(struct arena *arena, const struct kill_response *in)
{
    return encode_flag(arena, in->completed);
}

static struct new_application decode_new_application(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__NewApplication *message = UNPACK(decoder, new_application, encoded);
    return (struct new_application){
        .id = decode_application_id(decoder, GET(message, id)),
        .maximum = decode_resource(decoder, GET(message, maximum)),
    };
}

struct bytes codec_encode_new_application(struct arena *arena, const struct new_application *in)
{
    Yarn__NewApplication message = YARN__NEW_APPLICATION__INIT;
    PUT_BYTES(message, id, encode_application_id(arena, &in->id));
    PUT_BYTES(message, maximum, codec_encode_resource(arena, &in->maximum));
    return encoder_pack(arena, &message.base);
}

static struct move_request decode_move_request(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__MoveRequest *message = UNPACK(decoder, move_request, encoded);
    return (struct move_request){decode_application_id(decoder, GET(message, id)),
                                 decode_name(decoder, GET(message, queue))};
}

struct bytes codec_encode_move_request(struct arena *arena, const struct move_request *in)
{
    Yarn__MoveRequest message = YARN__MOVE_REQUEST__INIT;
    PUT_BYTES(message, id, encode_application_id(arena, &in->id));
    PUT_TEXT(message, queue, in->queue);
    return encoder_pack(arena, &message.base);
}

static struct priority_request decode_priority_request(struct decoder *decoder,
                                                       struct bytes encoded)
{
    const Yarn__PriorityRequest *message = UNPACK(decoder, priority_request, encoded);
    return (struct priority_request){decode_application_id(decoder, GET(message, id)),
                                     decode_number(decoder, GET(message, priority))};
}

struct bytes codec_encode_priority_request(struct arena *arena, const struct priority_request *in)
{
    Yarn__PriorityRequest message = YARN__PRIORITY_REQUEST__INIT;
    PUT_BYTES(message, id, encode_application_id(arena, &in->id));
    PUT_BYTES(message, priority, encode_number(arena, in->priority));
    return encoder_pack(arena, &message.base);
}

static struct container read_listed_container(struct decoder *decoder,
                                              const Yarn__ContainerReport *message)
{
    struct node_id node = decode_node_id(decoder, GET(message, node));
    return (struct container){
        .id = decode_container_id(decoder, GET(message, id)),
        .host = node.host,
        .port = node.port,
        .priority = decode_number(decoder, GET(message, priority)),
    };
}

static struct container decode_listed_container(struct decoder *decoder, struct bytes encoded)
{
    return read_listed_container(decoder, UNPACK(decoder, container_report, encoded));
}

static struct container_listing decode_container_listing(struct decoder *decoder,
                                                         struct bytes encoded)
{
    const Yarn__List *message = UNPACK(decoder, list, encoded);
    struct container_listing out = {0};
    GET_EACH(decoder, message, items, decode_listed_container, out.containers);
    return out;
}

static struct container_report decode_container_report(struct decoder *decoder,
                                                       struct bytes encoded)
{
    const Yarn__ContainerReport *message = UNPACK(decoder, container_report, encoded);
    struct container_report out = {read_listed_container(decoder, message),
                                   decode_text(GET(message, log_url))};
    out.container.resource = decode_resource(decoder, GET(message, resource));
    return out;
}

static struct bytes encode_container_report(struct arena *arena, const struct container_report *in)
{
    const struct container *container = &in->container;
    Yarn__ContainerReport message = YARN__CONTAINER_REPORT__INIT;
    PUT_BYTES(message, id, encode_container_id(arena, &container->id));
    PUT_BYTES(message, resource, codec_encode_resource(arena, &container->resource));
    PUT_BYTES(message, node, encode_node_id(arena, container->host, container->port));
    PUT_BYTES(message, priority, encode_number(arena, container->priority));
    PUT_TEXT(message, log_url, in->log_url);
    return encoder_pack(arena, &message.base);
}

static struct container_reports decode_container_reports(struct decoder *decoder,
                                                         struct bytes encoded)
{
    const Yarn__List *message = UNPACK(decoder, list, encoded);
    struct container_reports out = {0};
    GET_EACH(decoder, message, items, decode_container_report, out.reports);
    return out;
}

struct bytes codec_encode_container_reports(struct arena *arena, const struct container_reports *in)
{
    Yarn__List message = YARN__LIST__INIT;
    PUT_EACH(arena, message, items, encode_container_report, in->reports);
    return encoder_pack(arena, &message.base);
}

struct bytes codec_encode_attempt_request(struct arena *arena, struct attempt_id id)
{
    return encode_envelope(arena, encode_attempt_id(arena, &id));
}

bool codec_decode_attempt_request(struct arena *arena, struct bytes encoded, struct attempt_id *out)
{
    struct decoder decoder = decoder_for(arena, encoded);
    *out = decode_attempt_id(&decoder, decode_envelope(&decoder, encoded));
    return !decoder.failed;
}

struct bytes codec_encode_attempt_report(struct arena *arena, const struct attempt_report *in)
{
    Yarn__AttemptReport message = YARN__ATTEMPT_REPORT__INIT;
    PUT_BYTES(message, id, encode_attempt_id(arena, &in->id));
    PUT(message, state, (int32_t)in->state);
    return encode_envelope(arena, encoder_pack(arena, &message.base));
}

bool codec_decode_submission_context(struct arena *arena, struct bytes encoded,
                                     struct submission *out)
{
    return codec_decode_submission(arena, encode_envelope(arena, encoded), out);
}

PUBLIC_DECODER(submission)
PUBLIC_DECODER(report)
PUBLIC_DECODER(application_request)
PUBLIC_DECODER(kill_response)
PUBLIC_DECODER(new_application)
PUBLIC_DECODER(move_request)
PUBLIC_DECODER(priority_request)
PUBLIC_DECODER(container_listing)
PUBLIC_DECODER(container_reports)
PUBLIC_DECODER(application_listing)
