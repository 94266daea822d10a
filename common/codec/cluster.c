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

struct bytes codec_encode_queue_request(struct arena *arena, const struct queue_request *in)
{
    return encode_envelope(arena, bytes_of_string(in->queue));
}

static struct queue_info decode_queue_info(struct decoder *decoder, struct bytes encoded)
{
    const Yarn__QueueInfo *message = UNPACK(decoder, queue_info, decode_envelope(decoder, encoded));
    const Yarn__QueueStatistics *statistics =
        UNPACK(decoder, queue_statistics, GET(message, statistics));
    return (struct queue_info){
        .name = decode_name(decoder, GET(message, name)),
        .stopped = message->state != QUEUE_RUNNING,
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

PUBLIC_DECODER(node_listing)
PUBLIC_DECODER(queue_info)
PUBLIC_DECODER(cluster_metrics)
