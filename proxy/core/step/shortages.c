#include "proxy/core/step/shortages.h"

static bool covers(const struct shortage *shortage, const struct shortage *like)
{
    return shortage->subcluster == like->subcluster && shortage->scope == like->scope &&
           shortage->size.kind == like->size.kind &&
           shortage->size.memory_mb <= like->size.memory_mb &&
           shortage->size.vcores <= like->size.vcores;
}

void shortages_add(struct shortages *shortages, const struct shortage *shortage)
{
    struct shortage *place = shortages->items;
    for (struct shortage *item = place; item < shortages->items + MAX_SHORTAGES; item++) {
        if (covers(item, shortage) && covers(shortage, item)) {
            place = item;
            break;
        }
        place = item->until < place->until ? item : place;
    }
    *place = *shortage;
    shortages->until = shortage->until > shortages->until ? shortage->until : shortages->until;
}

int64_t shortages_until(const struct shortages *shortages, const struct shortage *like)
{
    int64_t until = 0;
    for (int i = 0; i < MAX_SHORTAGES; i++) {
        const struct shortage *item = &shortages->items[i];
        if (item->until > until && covers(item, like) && like->shown_mb / 2 <= item->shown_mb) {
            until = item->until;
        }
    }
    return until;
}

void shortages_lift(struct shortages *shortages, const struct shortage *like)
{
    for (int i = 0; i < MAX_SHORTAGES; i++) {
        if (covers(&shortages->items[i], like)) {
            shortages->items[i].until = 0;
        }
    }
}
