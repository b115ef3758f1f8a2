/* What each output along one dim reads from the source. */
#ifndef LCTS_TAPS_H
#define LCTS_TAPS_H

#include "base.h"

typedef enum {
    UNCHANGED,
    WINDOW,         /* each position has the weight 1 */
    AVERAGE_OF_ALL, /* over the whole kernel */
    AVERAGE_INSIDE, /* over the positions in the source */
    NEAREST_SAMPLE,
    LINEAR_SAMPLE
} tap_rule;

typedef struct {
    tap_rule rule;
    int64_t size, outputs;                      /* of the forward pass's source and result */
    int64_t kernel, stride, dilation, pad_left; /* of the three kinds of window */
} slide;

/* Output o has the entries from starts[o] up to starts[o + 1]. One free() releases it. */
typedef struct {
    int64_t outputs, widest;
    int64_t *starts, *positions;
    float *weights;
} taps;

/* The taps of a whole vector of results, where its lanes belong to several outputs. */
typedef struct {
    enum { LANES_IN_ORDER, LANES_NEAR, LANES_FAR } spread; /* near: within two vectors from `first` */
    int64_t first;
} lane_tap;

/* Vector v has the entries from starts[v] up to starts[v + 1]. One free() releases it. */
typedef struct {
    int64_t *starts;
    lane_tap *entries;
    bool has_far_lanes;
    int32_t *offsets; /* from `first`, for each lane of each entry */
    float *weights;   /* likewise; 0 for a lane that has no such tap */
} lane_taps;

bool changes_nothing(const slide *along);
bool misses_the_source(const slide *along); /* with some window */

/* These give NULL when out of memory. The taps of a backward pass lead from the result to the source. */
taps *new_taps(const slide *along, bool backward);
lane_taps *new_lane_taps(const taps *along, int64_t run, int lanes); /* each position holds `run` elements */

#endif
