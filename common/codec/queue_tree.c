#include "common/codec/queue_tree.h"

#include "common/codec/parts.h"
#include "common/codec/queue_tree.pb-c.h"

enum { MAX_DEPTH = 64 };

struct bytes codec_encode_queue_tree_request(struct arena *arena)
{
    Yarn__TreeRequest message = YARN__TREE_REQUEST__INIT;
    PUT_TEXT(message, queue, "root");
    PUT(message, with_applications, true);
    PUT(message, with_children, true);
    PUT(message, recursive, true);
    return encoder_pack(arena, &message.base);
}

static struct leaf_queue decode_leaf(struct decoder *decoder, const Yarn__TreeQueue *queue)
{
    const Yarn__TreeCounts *counts = UNPACK(decoder, tree_counts, GET(queue, counts));
    struct leaf_queue leaf = {
        .name = decode_name(decoder, GET(queue, name)),
        .applications = counts->running + counts->pending,
        .max_running = queue->max_parallel ?: queue->max_running,
    };
    leaf.path = GET_OPTIONAL_NAME(decoder, queue, path) ?: leaf.name;
    for (size_t i = 0; i < queue->n_partitions; i++) {
        const Yarn__TreePartition *partition =
            UNPACK(decoder, tree_partition, GET(queue, partitions[i]));
        if (partition->name.len == 0) {
            const Yarn__TreeCapacities *capacities =
                UNPACK(decoder, tree_capacities, GET(partition, capacities));
            const Yarn__TreeMemory *maximum =
                UNPACK(decoder, tree_memory, GET(capacities, maximum));
            leaf.guaranteed_share = capacities->guaranteed_share;
            leaf.am_share = capacities->am_share;
            leaf.maximum_mb = maximum->mb;
        }
    }
    return leaf;
}

bool codec_decode_leaf_queue(struct arena *arena, struct bytes encoded, struct leaf_queue *out)
{
    struct decoder decoder = decoder_for(arena, encoded);
    *out = decode_leaf(&decoder, UNPACK(&decoder, tree_queue, decode_envelope(&decoder, encoded)));
    return !decoder.failed;
}

static void add_leaves(struct decoder *decoder, const Yarn__TreeQueue *queue, int depth,
                       struct queue_tree *tree)
{
    if (queue->n_children == 0) {
        struct leaf_queue leaf = decode_leaf(decoder, queue);
        *ARRAY_PUSH(decoder->arena, tree->leaves) = leaf;
    } else if (depth == MAX_DEPTH) {
        decoder_exceed(decoder, "queues nest deeper than %d levels", MAX_DEPTH);
    }
    for (size_t i = 0; i < queue->n_children && !decoder->failed; i++) {
        add_leaves(decoder, UNPACK(decoder, tree_queue, GET(queue, children[i])), depth + 1, tree);
    }
}

static struct queue_tree decode_queue_tree(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__TreeQueue *root = UNPACK(decoder, tree_queue, decode_envelope(decoder, encoded));
    struct queue_tree tree = {0};
    for (size_t i = 0; i < root->n_applications && !decoder->failed; i++) {
        struct bytes report = encode_envelope(decoder->arena, GET(root, applications[i]));
        decoder->failed = !codec_decode_report(decoder->arena, report,
                                               ARRAY_PUSH(decoder->arena, tree.applications));
    }
    if (root->has_name) {
        add_leaves(decoder, root, 0, &tree);
    }
    return tree;
}

PUBLIC_DECODER(queue_tree)
