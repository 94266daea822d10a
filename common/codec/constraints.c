/* Placement constraints. */
#include "common/codec/constraint.pb-c.h"
#include "common/codec/parts.h"

static struct constraint_target decode_target(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__ConstraintTarget *message = UNPACK(decoder, constraint_target, encoded);
    struct constraint_target out = {
        .type = message->type,
        .key = decode_name(decoder, GET(message, key)),
    };
    GET_EACH(decoder, message, values, decode_name, out.values);
    return out;
}

static struct constraint decode_simple(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__SimpleConstraint *message = UNPACK(decoder, simple_constraint, encoded);
    struct constraint out = {
        .is_simple = true,
        .scope = decode_name(decoder, GET(message, scope)),
        .min_cardinality = message->min_cardinality,
        .max_cardinality = message->max_cardinality,
        .attribute_operator = message->attribute_operator,
    };
    GET_EACH(decoder, message, targets, decode_target, out.targets);
    return out;
}

static struct timed_constraint decode_timed(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__TimedConstraint *message = UNPACK(decoder, timed_constraint, encoded);
    return (struct timed_constraint){GET(message, constraint), message->delay, message->unit};
}

static struct constraint decode_composite(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__CompositeConstraint *message = UNPACK(decoder, composite_constraint, encoded);
    struct constraint out = {.scope = "", .composition = message->composition};
    GET_EACH(decoder, message, children, decode_opaque, out.children);
    GET_EACH(decoder, message, timed_children, decode_timed, out.timed_children);
    return out;
}

static struct constraint decode_constraint(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__Constraint *message = UNPACK(decoder, constraint, encoded);
    return message->has_simple ? decode_simple(decoder, GET(message, simple))
                               : decode_composite(decoder, GET(message, composite));
}

static struct tagged_constraint decode_tagged_constraint(struct decoder *decoder,
                                                         struct bytes encoded)
{
    const Yarn__TaggedConstraint *message = UNPACK(decoder, tagged_constraint, encoded);
    struct tagged_constraint out = {.constraint = GET(message, constraint)};
    GET_EACH(decoder, message, tags, decode_name, out.tags);
    return out;
}

PUBLIC_DECODER(constraint)
PUBLIC_DECODER(tagged_constraint)
