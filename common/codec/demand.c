/* Resources, and the two ways to ask for them. */
#include <string.h>

#include "common/codec/parts.h"

/* As in Hadoop, the last mention of a name counts. */
static void set_custom(struct decoder *decoder, struct resource *resource,
                       struct custom_resource custom)
{
    for (size_t i = 0; i < resource->custom.count; i++) {
        if (strcmp(resource->custom.items[i].name, custom.name) == 0) {
            resource->custom.items[i] = custom;
            return;
        }
    }
    if (resource->custom.count == CODEC_MAX_CUSTOM_RESOURCES) {
        decoder_exceed(decoder, "%d custom resources in a size", CODEC_MAX_CUSTOM_RESOURCES);
    }
    /* An array that doubles takes up to four times what it holds. */
    decoder_charge(decoder, 4 * sizeof(custom));
    *ARRAY_PUSH(decoder->arena, resource->custom) = custom;
}

struct resource decode_resource(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__Resource *message = UNPACK(decoder, resource, encoded);
    struct resource out = {
        .memory_mb = message->memory_mb,
        .vcores = message->vcores,
        .raw = encoded,
    };
    for (size_t i = 0; i < message->n_amounts && !decoder->failed; i++) {
        const Yarn__Amount *amount = UNPACK(decoder, amount, GET(message, amounts[i]));
        const char *name = decode_name(decoder, GET(amount, name));
        /* Hadoop writes these two among the amounts as well, but reads only their own fields. */
        if (strcmp(name, "memory-mb") != 0 && strcmp(name, "vcores") != 0) {
            const char *units = decode_name(decoder, GET(amount, units));
            set_custom(decoder, &out, (struct custom_resource){name, units, amount->value});
        }
    }
    return out;
}

static struct bytes encode_custom(struct arena *arena, const struct custom_resource *in)
{
    Yarn__Amount message = YARN__AMOUNT__INIT;
    message.name = encoder_field(bytes_of_string(in->name));
    PUT(message, value, in->value);
    PUT_TEXT(message, units, in->units);
    return encoder_pack(arena, &message.base);
}

struct bytes codec_encode_resource(struct arena *arena, const struct resource *in)
{
    if (in->raw.size > 0) {
        return in->raw;
    }
    Yarn__Resource message = YARN__RESOURCE__INIT;
    PUT(message, memory_mb, in->memory_mb);
    PUT(message, vcores, in->vcores);
    PUT_EACH(arena, message, amounts, encode_custom, in->custom);
    return encoder_pack(arena, &message.base);
}

static struct bytes encode_execution(struct arena *arena, enum execution_type type, bool enforce)
{
    Yarn__Execution message = YARN__EXECUTION__INIT;
    PUT_ENUM(message, type, type);
    PUT(message, enforce, enforce);
    return encoder_pack(arena, &message.base);
}

/* An AM sends long runs of rows of one size, and the size is most of a row. */
static const struct resource *decode_capability(struct decoder *decoder, struct bytes encoded)
{
    if (decoder->last_capability == NULL || !bytes_equal(decoder->last_capability->raw, encoded)) {
        decoder_charge(decoder, sizeof(struct resource));
        struct resource *capability = arena_alloc(decoder->arena, 1, sizeof(*capability));
        *capability = decode_resource(decoder, encoded);
        decoder->last_capability = capability;
    }
    return decoder->last_capability;
}

struct ask decode_ask(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__Ask *message = UNPACK(decoder, ask, encoded);
    const Yarn__Execution *execution =
        UNPACK_SHARED(decoder, SHARED_EXECUTION, execution, GET(message, execution));
    return (struct ask){
        .priority = decode_number(decoder, GET(message, priority)),
        .allocation_request_id = message->allocation_request_id,
        .execution_type = execution->type,
        .enforce_execution_type = execution->enforce,
        .resource_name = decode_name(decoder, GET(message, resource_name)),
        .capability = decode_capability(decoder, GET(message, capability)),
        .containers = message->containers,
        .relax_locality = message->relax_locality,
        .label = GET_OPTIONAL_NAME(decoder, message, label),
        .unknown = decoder_unknown(decoder, &message->base),
    };
}

/* The fields from the label on, which the rows of a key have in common. */
static struct bytes encode_tail_of_ask(struct arena *arena, const struct ask *in)
{
    Yarn__Ask message = YARN__ASK__INIT;
    PUT_TEXT(message, label, in->label);
    PUT_BYTES(message, execution,
              encode_execution(arena, in->execution_type, in->enforce_execution_type));
    PUT(message, allocation_request_id, in->allocation_request_id);
    return encoder_pack_with(arena, &message.base, in->unknown);
}

/* Rows of one key mostly share their memory, so comparing addresses finds nearly all of them. */
static bool are_of_one_kind(const struct ask *a, const struct ask *b)
{
    return a->label == b->label && a->unknown.data == b->unknown.data &&
           a->unknown.size == b->unknown.size && a->priority == b->priority &&
           a->allocation_request_id == b->allocation_request_id &&
           a->execution_type == b->execution_type &&
           a->enforce_execution_type == b->enforce_execution_type;
}

struct bytes codec_encode_next_ask(struct arena *arena, struct ask_run *run, const struct ask *in)
{
    if (run->tail.size == 0 || !are_of_one_kind(&run->first, in)) {
        run->first = *in;
        run->priority = encode_number(arena, in->priority);
        run->tail = encode_tail_of_ask(arena, in);
    }
    /* Each row is encoded for the journal and for its RMs, and protobuf-c takes long over it. */
    enum { PRIORITY = 1, RESOURCE_NAME, CAPABILITY, CONTAINERS, RELAX_LOCALITY };
    struct bytes name = bytes_of_string(in->resource_name ? in->resource_name : "");
    struct bytes capability = codec_encode_resource(arena, in->capability);
    size_t contents = run->priority.size + name.size + capability.size + run->tail.size;
    uint8_t *start =
        arena_alloc(arena, contents + (size_t)RELAX_LOCALITY * ENCODER_FIELD_OVERHEAD, 1);
    uint8_t *at = encoder_put_bytes(start, PRIORITY, run->priority);
    at = in->resource_name ? encoder_put_bytes(at, RESOURCE_NAME, name) : at;
    at = encoder_put_bytes(at, CAPABILITY, capability);
    at = encoder_put_number(at, CONTAINERS, in->containers);
    at = encoder_put_number(at, RELAX_LOCALITY, in->relax_locality);
    at = mempcpy(at, run->tail.data, run->tail.size);
    return (struct bytes){start, (size_t)(at - start)};
}

struct bytes codec_encode_ask(struct arena *arena, const struct ask *in)
{
    return codec_encode_next_ask(arena, &(struct ask_run){0}, in);
}

struct scheduling_request decode_scheduling_request(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__SchedulingRequest *message = UNPACK(decoder, scheduling_request, encoded);
    const Yarn__Execution *execution =
        UNPACK_SHARED(decoder, SHARED_EXECUTION, execution, GET(message, execution));
    const Yarn__Sizing *sizing = UNPACK(decoder, sizing, GET(message, sizing));
    struct scheduling_request out = {
        .priority = decode_number(decoder, GET(message, priority)),
        .allocation_request_id = message->allocation_request_id,
        .execution_type = execution->type,
        .enforce_execution_type = execution->enforce,
        .containers = sizing->containers,
        .capability = decode_resource(decoder, GET(sizing, capability)),
        .constraint = GET(message, constraint),
        .unknown = decoder_unknown(decoder, &message->base),
    };
    GET_EACH(decoder, message, tags, decode_name, out.tags);
    return out;
}

struct bytes codec_encode_scheduling_request(struct arena *arena,
                                             const struct scheduling_request *in)
{
    Yarn__Sizing sizing = YARN__SIZING__INIT;
    PUT(sizing, containers, in->containers);
    PUT_BYTES(sizing, capability, codec_encode_resource(arena, &in->capability));

    Yarn__SchedulingRequest message = YARN__SCHEDULING_REQUEST__INIT;
    PUT(message, allocation_request_id, in->allocation_request_id);
    PUT_BYTES(message, priority, encode_number(arena, in->priority));
    PUT_BYTES(message, execution,
              encode_execution(arena, in->execution_type, in->enforce_execution_type));
    PUT_EACH(arena, message, tags, encode_name, in->tags);
    PUT_BYTES(message, sizing, encoder_pack(arena, &sizing.base));
    if (in->constraint.size > 0) {
        PUT_BYTES(message, constraint, in->constraint);
    }
    return encoder_pack_with(arena, &message.base, in->unknown);
}

struct bytes codec_encode_rejection(struct arena *arena, const struct scheduling_request *request,
                                    const char *why)
{
    enum { COULD_NOT_PLACE_ON_NODE = 1 };
    Yarn__Rejection message = YARN__REJECTION__INIT;
    message.reason = COULD_NOT_PLACE_ON_NODE;
    message.request = encoder_field(codec_encode_scheduling_request(arena, request));
    PUT_TEXT(message, explanation, why);
    return encoder_pack(arena, &message.base);
}

bool codec_decode_rejection(struct arena *arena, struct bytes encoded,
                            struct scheduling_request *out, const char **why)
{
    struct decoder decoder = decoder_for(arena, encoded);
    const Yarn__Rejection *message = UNPACK(&decoder, rejection, encoded);
    *out = decode_scheduling_request(&decoder, GET(message, request));
    *why = decode_text(GET(message, explanation));
    return !decoder.failed;
}

bool codec_decode_preemption_ask(struct arena *arena, struct bytes encoded, struct ask *out)
{
    struct decoder decoder = decoder_for(arena, encoded);
    *out = decode_ask(&decoder, decode_envelope(&decoder, encoded));
    return !decoder.failed;
}

PUBLIC_DECODER(resource)
PUBLIC_DECODER(ask)
PUBLIC_DECODER(scheduling_request)
