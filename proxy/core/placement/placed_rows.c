#include "proxy/core/placement/placed_rows.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "proxy/core/step/limits.h"

typedef ARRAY(struct ask) ask_array;

static int compare_names(const void *a, const void *b)
{
    return strcasecmp(((const struct ask *)a)->resource_name,
                      ((const struct ask *)b)->resource_name);
}

/* Sorts the rows by name, and adds up those of one name. */
static void merge_rows(ask_array *rows)
{
    qsort(rows->items, rows->count, sizeof(*rows->items), compare_names);
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        struct ask *last = kept ? &rows->items[kept - 1] : NULL;
        if (last == NULL || compare_names(last, &rows->items[i]) != 0) {
            rows->items[kept++] = rows->items[i];
        } else if (__builtin_add_overflow(last->containers, rows->items[i].containers,
                                          &last->containers)) {
            last->containers = INT32_MAX;
        }
    }
    rows->count = kept;
}

/* `rows` has at least the ANY row. */
static void set_rows(struct ledger *ledger, struct key_id id, ask_array rows)
{
    struct demand *asked = &ledger->demand;
    merge_rows(&rows);
    struct key *key = demand_find_key(asked, id);
    for (struct row *row = key ? key->rows : NULL; row != NULL; row = row->hh.next) {
        struct ask name = {.resource_name = row->name};
        if (bsearch(&name, rows.items, rows.count, sizeof(name), compare_names) == NULL) {
            demand_cancel(asked, row);
        }
    }
    for (size_t i = 0; i < rows.count; i++) {
        struct ask *ask = &rows.items[i];
        if (ask->label == NULL && strcmp(ask->resource_name, RESOURCE_ANY) == 0) {
            /* The queue may have another default at a secondary. */
            ask->label = ledger->targets.queue_label.name;
        }
        struct row *row = key ? demand_find_row(asked, key, ask->resource_name) : NULL;
        if (row != NULL && ask->containers == 0) {
            demand_cancel(asked, row);
        } else if (row == NULL || row->want != ask->containers ||
                   row->relax_locality != ask->relax_locality || !ask_spec_is_of(row->spec, ask)) {
            demand_apply(asked, ask);
        }
    }
}

static struct ask located_row(const struct key *stated, const char *name, int32_t containers,
                              bool relax_locality)
{
    struct ask ask = demand_ask_of(stated->any, containers);
    ask.resource_name = name;
    ask.relax_locality = relax_locality;
    ask.label = NULL;
    return ask;
}

void placed_rows_set_to_picks(struct ledger *ledger, const struct key *stated, pick_array picks,
                              struct arena *arena)
{
    ask_array rows = {0};
    struct ask any = demand_ask_of(stated->any, 0);
    any.relax_locality = false;
    for (size_t i = 0; i < picks.count; i++) {
        const struct pick *pick = &picks.items[i];
        *ARRAY_PUSH(arena, rows) = located_row(stated, pick->machine->host, pick->containers, true);
        *ARRAY_PUSH(arena, rows) =
            located_row(stated, pick->machine->rack, pick->containers, false);
        any.containers += pick->containers;
    }
    *ARRAY_PUSH(arena, rows) = any;
    set_rows(ledger, stated->id, rows);
}

void placed_rows_set_as_stated(struct ledger *ledger, const struct key *stated, struct arena *arena)
{
    bool widened = !stated->any->relax_locality && stated->placed->reach == SCOPE_ANYWHERE;
    ask_array rows = {0};
    FOR_EACH_ROW (row, stated) {
        if (rows.count > PLACED_ROWS_AT_ONCE) {
            break;
        }
        struct ask *ask = ARRAY_PUSH(arena, rows);
        *ask = demand_ask_of(row, row_need(row));
        ask->relax_locality |= widened;
        /* An RM needs a host's rack row, which a SchedulingRequest does not have. */
        const char *rack = key_is_request(stated)
                               ? topology_rack_of_host(ledger->demand.view->topology, row->name)
                               : NULL;
        if (rack != NULL) {
            *ARRAY_PUSH(arena, rows) = located_row(stated, rack, row_need(row), true);
        }
    }
    set_rows(ledger, stated->id, rows);
}
