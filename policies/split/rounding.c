#include "policies/split/rounding.h"

#include <math.h>

void rounding_split(subcluster_set over, const double *shares, int32_t total, double offset,
                    int32_t *counts)
{
    /* The fractions lie end to end on a line, with a mark at `offset` and at every 1 from there.
     * A share is rounded up if a mark falls into its fraction. */
    int64_t missing = total;
    double reach = 1 - offset;
    int marks = 0;
    subcluster_set up = 0;
    subcluster_set down = 0;
    FOR_EACH_SUBCLUSTER (s, over) {
        int32_t whole = shares[s] < total ? (int32_t)shares[s] : total;
        double fraction = shares[s] - whole;
        reach += fraction;
        bool marked = fraction > 0 && reach > marks + 1;
        marks += marked;
        up |= (subcluster_set)marked << s;
        down |= (subcluster_set)(fraction > 0 && !marked) << s;
        counts[s] = whole + marked;
        missing -= counts[s];
    }
    /* The sum of the fractions is a little off, so the last mark may be one too few or too many. */
    int step = missing > 0 ? 1 : -1;
    subcluster_set movable = missing > 0 ? down : up;
    FOR_EACH_SUBCLUSTER (s, movable) {
        if (missing == 0) {
            break;
        }
        counts[s] += step;
        missing -= step;
    }
}

/* Adding and taking are one problem: each move goes to the widest gap, and narrows it by 1. */
struct moves {
    subcluster_set over;
    double gaps[MAX_SUBCLUSTERS];
    int64_t limits[MAX_SUBCLUSTERS];
    int64_t made[MAX_SUBCLUSTERS];
};

/* Makes the moves that narrow each gap to `level`, from none made, and returns their number. */
static int64_t narrow_to(struct moves *moves, int64_t level)
{
    int64_t sum = 0;
    FOR_EACH_SUBCLUSTER (s, moves->over) {
        double needed = ceil(moves->gaps[s]) - (double)level;
        moves->made[s] = (int64_t)fmin(fmax(needed, 0), (double)moves->limits[s]);
        sum += moves->made[s];
    }
    return sum;
}

/* Makes all of `wanted` moves but at most one for each sub-cluster, and returns how many. */
static int64_t make_most_moves(struct moves *moves, int64_t wanted)
{
    int64_t high = (int64_t)1 << 52; /* as far as a double counts in whole numbers */
    int64_t low = -high;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        if (narrow_to(moves, middle) <= wanted) {
            high = middle;
        } else {
            low = middle;
        }
    }
    return narrow_to(moves, high);
}

static bool make_one_move(struct moves *moves)
{
    int widest = NO_SUBCLUSTER;
    double widest_gap = 0;
    FOR_EACH_SUBCLUSTER (s, moves->over) {
        double gap = moves->gaps[s] - (double)moves->made[s];
        if (moves->made[s] < moves->limits[s] && (widest == NO_SUBCLUSTER || gap > widest_gap)) {
            widest = s;
            widest_gap = gap;
        }
    }
    if (widest == NO_SUBCLUSTER) {
        return false;
    }
    moves->made[widest]++;
    return true;
}

void rounding_adjust(subcluster_set over, const double *goals, int32_t total, int32_t *counts)
{
    int64_t difference = total;
    FOR_EACH_SUBCLUSTER (s, over) {
        difference -= counts[s];
    }
    if (difference == 0) {
        return;
    }
    int sign = difference > 0 ? 1 : -1;
    int64_t wanted = sign * difference;
    struct moves moves = {.over = over};
    FOR_EACH_SUBCLUSTER (s, over) {
        moves.gaps[s] = sign * (goals[s] - counts[s]);
        moves.limits[s] = sign > 0 ? wanted : counts[s];
    }
    int64_t made = wanted > MAX_SUBCLUSTERS ? make_most_moves(&moves, wanted) : 0;
    while (made < wanted && make_one_move(&moves)) {
        made++;
    }
    FOR_EACH_SUBCLUSTER (s, over) {
        counts[s] += (int32_t)(sign * moves.made[s]);
    }
}
