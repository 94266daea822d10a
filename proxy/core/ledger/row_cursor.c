#include "proxy/core/ledger/row_cursor.h"

#include "proxy/core/step/limits.h"

static struct row *first_of(const struct key *key)
{
    return key == NULL ? NULL : (key->rows ?: key->any);
}

void row_cursor_start(struct row_cursor *cursor, struct key *keys)
{
    /* Going back to the start at each change might never reach the end. */
    cursor->again = cursor->next != NULL;
    cursor->next = cursor->next ?: first_of(keys);
}

struct row *row_cursor_take(struct row_cursor *cursor, struct key *keys, int *spent)
{
    if (cursor->next == NULL && cursor->again) {
        row_cursor_start(cursor, keys);
    }
    struct row *row = *spent < ROWS_PER_BATCH ? cursor->next : NULL;
    if (row != NULL) {
        *spent += row_is_any(row) ? ROWS_WORTH_A_KEY : 1;
        row_cursor_pass_over(cursor, row);
    }
    return row;
}

void row_cursor_pass_over(struct row_cursor *cursor, const struct row *row)
{
    if (cursor->next != row) {
        return;
    }
    if (row_is_any(row)) {
        cursor->next = first_of(row->key->hh.next);
    } else {
        cursor->next = row->hh.next ?: row->key->any;
    }
}

bool row_cursor_is_under_way(const struct row_cursor *cursor)
{
    return cursor->next != NULL || cursor->again;
}
