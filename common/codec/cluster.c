/* The calls of ApplicationClientProtocol that describe a cluster: its nodes and its queues. */
#include "common/codec/client.pb-c.h"
#include "common/codec/parts.h"

enum { QUEUE_STOPPED = 1, QUEUE_RUNNING = 2 };

static struct node_listing decode_node_listing(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__List *message = UNPACK(decoder, list, encoded);
    struct node_listing out = {0};
    GET_EACH(decoder, message, items, decode_node_report, out.nodes);
    return out;
}

struct bytes codec_encode_node_listing(struct arena *arena, const struct node_listing *in)
{
    Yarn__List message = YARN__LIST__INIT;
    PUT_EACH(arena, message, items, encode_node_report, in->nodes);
    return encoder_pack(arena, &message.base);
}

static struct queue_request decode_queue_request(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__QueueRequest *message = UNPACK(decoder, queue_request, encoded);
    return (struct queue_request){decode_name(decoder, GET(message, queue)), message->recursive,
                                  message->with_applications};
}

struct bytes codec_encode_queue_request(struct arena *arena, const struct queue_request *in)
{
    Yarn__QueueRequest message = YARN__QUEUE_REQUEST__INIT;
    PUT_TEXT(message, queue, in->queue);
    message.has_with_applications = message.with_applications = in->with_applications;
    message.has_with_children = message.with_children = in->with_descendants;
    message.has_recursive = message.recursive = in->with_descendants;
    return encoder_pack(arena, &message.base);
}

static struct queue_info decode_queue_info(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__QueueInfo *message = UNPACK(decoder, queue_info, decode_envelope(decoder, encoded));
    const Yarn__QueueStatistics *statistics =
        UNPACK(decoder, queue_statistics, GET(message, statistics));
    return (struct queue_info){
        .name = decode_name(decoder, GET(message, name)),
        .stopped = message->state != QUEUE_RUNNING,
        .default_label = GET_OPTIONAL_NAME(decoder, message, default_label),
        .lacks_figures = !statistics->has_available_mb,
        .allocated_containers = statistics->allocated_containers,
        .pending_containers = statistics->pending_containers,
        .available_mb = statistics->available_mb,
        .available_vcores = statistics->available_vcores,
    };
}

struct bytes codec_encode_queue_info(struct arena *arena, const struct queue_info *in)
{
    Yarn__QueueStatistics statistics = YARN__QUEUE_STATISTICS__INIT;
    PUT(statistics, available_mb, in->available_mb);
    PUT(statistics, available_vcores, in->available_vcores);
    PUT(statistics, allocated_containers, in->allocated_containers);
    PUT(statistics, pending_containers, in->pending_containers);

    Yarn__QueueInfo message = YARN__QUEUE_INFO__INIT;
    PUT_TEXT(message, name, in->name);
    PUT_TEXT(message, default_label, in->default_label);
    PUT(message, state, in->stopped ? QUEUE_STOPPED : QUEUE_RUNNING);
    PUT_BYTES(message, statistics, encoder_pack(arena, &statistics.base));
    return encode_envelope(arena, encoder_pack(arena, &message.base));
}

static struct cluster_metrics decode_cluster_metrics(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__ClusterMetrics *message =
        UNPACK(decoder, cluster_metrics, decode_envelope(decoder, encoded));
    return (struct cluster_metrics){message->active_nodes};
}

struct bytes codec_encode_cluster_metrics(struct arena *arena, const struct cluster_metrics *in)
{
    Yarn__ClusterMetrics message = YARN__CLUSTER_METRICS__INIT;
    PUT(message, nodes, in->active_nodes);
    PUT(message, active_nodes, in->active_nodes);
    return encode_envelope(arena, encoder_pack(arena, &message.base));
}

enum { MAX_DEPTH = 64 };

static struct leaf_queue decode_leaf(struct decoder *decoder, const Yarn__TreeQueue *queue)
{
    const Yarn__TreeCounts *counts = UNPACK(decoder, tree_counts, GET(queue, counts));
    struct leaf_queue leaf = {
        .name = decode_name(decoder, GET(queue, name)),
        .applications = counts->running + counts->pending,
        .max_running = queue->max_parallel ?: queue->max_running,
        .used = {counts->used_containers, counts->used_mb, counts->used_vcores},
        .pending = {counts->pending_containers, counts->pending_mb, counts->pending_vcores},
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

static struct bytes encode_leaf(struct arena *arena, const struct leaf_queue *in)
{
    Yarn__TreeCounts counts = YARN__TREE_COUNTS__INIT;
    PUT(counts, running, in->applications);
    PUT(counts, used_containers, in->used.containers);
    PUT(counts, used_mb, in->used.memory_mb);
    PUT(counts, used_vcores, in->used.vcores);
    PUT(counts, pending_containers, in->pending.containers);
    PUT(counts, pending_mb, in->pending.memory_mb);
    PUT(counts, pending_vcores, in->pending.vcores);
    Yarn__TreeQueue message = YARN__TREE_QUEUE__INIT;
    PUT_TEXT(message, name, in->name);
    PUT_TEXT(message, path, in->path);
    PUT_BYTES(message, counts, encoder_pack(arena, &counts.base));
    return encoder_pack(arena, &message.base);
}

struct bytes codec_encode_queue_tree(struct arena *arena, const struct queue_tree *in)
{
    Yarn__TreeQueue root = YARN__TREE_QUEUE__INIT;
    PUT_TEXT(root, name, "root");
    PUT_EACH(arena, root, children, encode_leaf, in->leaves);
    return encode_envelope(arena, encoder_pack(arena, &root.base));
}

PUBLIC_DECODER(queue_tree)
PUBLIC_DECODER(queue_request)
PUBLIC_DECODER(node_listing)
PUBLIC_DECODER(queue_info)
PUBLIC_DECODER(cluster_metrics)
