/* Whole containers from exact shares. */
#ifndef POLICIES_SPLIT_ROUNDING_H
#define POLICIES_SPLIT_ROUNDING_H

#include "policies/subclusters.h"

/* Systematic rounding. The shares of `over` add up to `total`. Each count becomes the floor or the
 * ceiling of its share, a share of 0 gets 0, and the counts add up to `total`. Over offsets from 0
 * up to 1, the mean count is the share. */
void rounding_split(subcluster_set over, const double *shares, int32_t total, double offset,
                    int32_t *counts);

/* Brings the counts of `over`, which is not empty, to the sum `total` with the fewest moves. It
 * adds where the goal is furthest above the count, or takes where it is furthest below, and never
 * goes under 0. A goal may be negative, and the goals need not add up to anything. The time that it
 * takes does not grow with the difference. */
void rounding_adjust(subcluster_set over, const double *goals, int32_t total, int32_t *counts);

#endif
