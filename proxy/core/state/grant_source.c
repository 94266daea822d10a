#include "proxy/core/state/grant_source.h"

#include <string.h>
#include <strings.h>

#include "common/base/alloc.h"
#include "policies/inventory.h"

static const char *rack_of(const struct view *view, const char *host)
{
    const struct machine *machine = view->inventory ? inventory_find(view->inventory, host) : NULL;
    return machine ? machine->rack : topology_rack_of_host(view->topology, host);
}

/* A SchedulingRequest names hosts without their racks. */
static bool shares_rack_with_named_host(const struct view *view, const struct key *key,
                                        const char *rack)
{
    for (const struct row *row = key->rows; rack && row != NULL; row = row->hh.next) {
        const char *other = rack_of(view, row->name);
        if (other != NULL && strcasecmp(other, rack) == 0) {
            return true;
        }
    }
    return false;
}

static enum scope level_met(const struct view *view, const struct container_place *place,
                            const struct grant_reservation *reservation)
{
    const struct key *key = reservation->key;
    if (reservation->host != NULL) {
        return SCOPE_HOST;
    }
    if (reservation->rack ||
        (key_is_request(key) && shares_rack_with_named_host(view, key, place->rack))) {
        return SCOPE_RACK;
    }
    const struct locality *sums = key_sums(key, place->subcluster);
    return sums->on_hosts > 0 || sums->on_own_racks > 0 ? SCOPE_SUBCLUSTER : SCOPE_ANYWHERE;
}

struct grant_source grant_source_of(const struct view *view, int subcluster,
                                    const struct container *container,
                                    const struct grant_reservation *reservation)
{
    struct grant_source source = {
        .place = {container->host, rack_of(view, container->host), subcluster, container->priority,
                  container->tags},
        .allocation_request_id = container->allocation_request_id,
    };
    source.met = reservation ? level_met(view, &source.place, reservation) : SCOPE_ANYWHERE;
    return source;
}

struct container_place grant_source_place(const struct view *view,
                                          const struct grant_source *source)
{
    struct container_place place = source->place;
    place.rack = place.rack ? place.rack : rack_of(view, place.host);
    return place;
}

static const char *place_text(char **next, const char *text)
{
    char *start = *next;
    *next = stpcpy(start, text) + 1;
    return start;
}

struct grant_source *grant_source_clone(const struct grant_source *source)
{
    const struct container_place *place = &source->place;
    size_t count = place->tags.count;
    size_t size = sizeof(*source) + count * sizeof(char *) + strlen(place->host) + 1;
    size += place->rack ? strlen(place->rack) + 1 : 0;
    for (size_t i = 0; i < count; i++) {
        size += strlen(place->tags.items[i]) + 1;
    }
    struct grant_source *copy = alloc_resize(NULL, size, 1);
    const char **tags = (const char **)(copy + 1);
    char *next = (char *)(tags + count);
    *copy = *source;
    copy->place.tags = (string_array){tags, count, count};
    copy->place.host = place_text(&next, place->host);
    copy->place.rack = place->rack ? place_text(&next, place->rack) : NULL;
    for (size_t i = 0; i < count; i++) {
        tags[i] = place_text(&next, place->tags.items[i]);
    }
    return copy;
}
