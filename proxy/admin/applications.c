#include "proxy/admin/applications.h"

#include "proxy/http/json_text.h"

enum { MAX_KEYS_SHOWN = 1000, MAX_GRANTS_SHOWN = 1000, MS_PER_SECOND = 1000 };

static json_t *name_of(const struct view *view, int subcluster)
{
    return json_text(view->subclusters->names[subcluster]);
}

static json_t *link_json(const struct link_status *link, const struct view *view)
{
    return json_pack("{so ss so so so so}", "id", name_of(view, link->subcluster), "link",
                     status_condition_name(link->condition), "pending", json_figure(link->pending),
                     "containers", json_figure(link->containers), "headroom_mb",
                     json_figure(link->headroom_mb), "last_error", json_text(link->last_error));
}

json_t *applications_summary(const struct application *application, const struct view *view,
                             struct arena *arena)
{
    struct application_status status;
    status_of_application(application, arena, &status);
    json_t *links = JSON_ARRAY_OF(link, status.links, link_json(link, view));
    return json_pack("{ss si so so so ss ss so so so so so}", "id",
                     application_id_text(status.id).text, "attempt", status.attempt, "name",
                     json_text(status.name), "user", json_text(status.user), "queue",
                     json_text(status.queue), "state", status.state, "policy", status.policy,
                     "policy_choice", json_text(status.policy_choice), "wanted",
                     json_figure(status.wanted), "pending", json_figure(status.pending),
                     "containers", json_figure(status.containers), "subclusters", links);
}

static json_t *share_json(const struct share_status *share, const struct view *view)
{
    int64_t waiting_seconds = share->waiting_ms < 0 ? -1 : share->waiting_ms / MS_PER_SECOND;
    return json_pack("{so si si so sb so}", "subcluster", name_of(view, share->subcluster),
                     "pending", share->pending, "for_locality", share->for_locality,
                     "waiting_seconds", json_figure(waiting_seconds), "stalled", share->stalled,
                     "reason", json_text(share->reason));
}

static json_t *sentences_json(string_array sentences)
{
    return JSON_ARRAY_OF(sentence, sentences, json_text(*sentence));
}

static json_t *grant_json(const struct grant_status *grant, const struct view *view)
{
    const struct grant_source *source = grant->source;
    return json_pack("{ss so so so si so ss}", "container", container_id_text(grant->id).text,
                     "subcluster", name_of(view, source->place.subcluster), "host",
                     json_text(source->place.host), "rack",
                     json_text(grant_source_place(view, source).rack), "priority",
                     source->place.priority, "allocation_request_id",
                     json_integer(source->allocation_request_id), "met", scope_name(source->met));
}

static json_t *key_json(const struct key_status *key, const struct view *view)
{
    const struct ask *any = &key->any;
    json_t *shares = JSON_ARRAY_OF(share, key->shares, share_json(share, view));
    return json_pack(
        "{si so ss so si so sb si si so so so so sb ss so}", "priority", any->priority,
        "allocation_request_id", json_integer(any->allocation_request_id), "execution_type",
        any->execution_type == EXECUTION_OPPORTUNISTIC ? "opportunistic" : "guaranteed",
        "memory_mb", json_integer(any->capability->memory_mb), "vcores", any->capability->vcores,
        "label", json_text(any->label), "relax_locality", any->relax_locality, "wanted",
        any->containers, "unplaced", key->unplaced, "host_rows", json_figure(key->host_rows),
        "rack_rows", json_figure(key->rack_rows), "waiting_for", json_text(key->waiting_for),
        "shares", shares, "steered", key->steered, "reach", scope_name(key->reach), "hints",
        sentences_json(key->hints));
}

static json_t *gang_json(struct gang_status gang)
{
    if (gang.state == NULL) {
        return json_null();
    }
    return json_pack("{ss si sb so so si so so}", "state", gang.state, "size", gang.terms.size,
                     "soft", gang.terms.soft, "asked", json_figure(gang.asked), "held",
                     json_figure(gang.held), "failed_tries", gang.tries, "seconds_left",
                     json_figure(gang.seconds_left), "message", json_text(gang.message));
}

json_t *applications_detail(const struct application *application, const struct view *view,
                            int64_t now, struct arena *arena)
{
    struct keys_status status;
    status_of_keys(application, now, MAX_KEYS_SHOWN, arena, &status);
    json_t *keys = JSON_ARRAY_OF(key, status.keys, key_json(key, view));
    json_t *detail = applications_summary(application, view, arena);
    json_object_set_new(detail, "key_count", json_figure((int64_t)status.count));
    json_object_set_new(detail, "keys", keys);
    json_object_set_new(detail, "gang", gang_json(status_of_gang(application, now, arena)));

    struct grants_status met;
    status_of_grants(application, MAX_GRANTS_SHOWN, arena, &met);
    json_t *grants = JSON_ARRAY_OF(grant, met.grants, grant_json(grant, view));
    json_object_set_new(detail, "grants", grants);
    json_object_set_new(detail, "rejections", sentences_json(met.rejections));
    return detail;
}

json_t *applications_preview(const struct application *application, const struct view *view,
                             const struct queues *queues, struct arena *arena)
{
    struct application_status status;
    int64_t before[MAX_SUBCLUSTERS] = {0};
    int64_t after[MAX_SUBCLUSTERS];
    status_of_application(application, arena, &status);
    bool foretold = status_preview(application, queues, after);
    for (size_t i = 0; i < status.links.count; i++) {
        before[status.links.items[i].subcluster] = status.links.items[i].pending;
    }
    json_t *subclusters = json_array();
    FOR_EACH_SUBCLUSTER (s, view->members) {
        json_array_append_new(subclusters, json_pack("{so so so}", "id", name_of(view, s),
                                                     "pending", json_figure(before[s]),
                                                     "pending_after", json_figure(after[s])));
    }
    return json_pack("{ss so sb so}", "id", application_id_text(status.id).text, "queue",
                     json_text(status.queue), "picked_anew", !foretold, "subclusters", subclusters);
}
