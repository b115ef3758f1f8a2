/* A map computes each element of a target from the same element of its inputs, whatever their layouts and types.
 * With no steps it converts the source exactly. With steps it works in f32. */
#ifndef LCTS_MAP_H
#define LCTS_MAP_H

#include "kernels.h"

enum { TARGET, SOURCE }; /* the first two operands */
enum { MAX_OPERANDS = 8 + 2 * LCTS_MAX_POST_OPS, MAX_STEPS = 8 + LCTS_MAX_POST_OPS };

/* An input is broadcast along its dims of size 1. */
typedef struct {
    lcts_tensor tensor;
    int argument; /* its index among the buffers given to run_map() */
} map_operand;

/* The kinds of step that are no post-ops. x is the running value. */
enum {
    STEP_WEIGHTED = LCTS_POST_PRELU + 1, /* alpha * x + beta * operand */
    STEP_PRELU_SLOPE,                    /* 1 where x is positive, and else the operand */
    STEP_SLOPE,                          /* of an eltwise algorithm at x */
    STEP_SLOPE_AT_RESULT                 /* likewise, where it gives x */
};

/* A step changes the running value, which starts as the source's. */
typedef struct {
    int kind;      /* an LCTS_POST_ or STEP_ kind */
    int algorithm; /* likewise as in a post-op */
    int operand, condition;
    int scale; /* multiplies the operand first; 0 for none */
    float alpha, beta; /* for a sum, its scale and zero point */
} map_step;

typedef struct map {
    const kernels *isa;
    int threads;
    size_t scratch_bytes;

    int64_t tile_elements;  /* at most */
    int64_t ample_elements; /* enough, if they lie in long stretches */
    int64_t district_elements; /* of the tiles that are visited together */
    size_t thread_bytes;
    bool streams;        /* the target is too large to stay in cache */
    bool prefetches;     /* each move, what it will need of the next tile */
    bool looks_ahead;    /* instead, a list of all that tile's lines is worked off */
    bool may_sweep;      /* tiles follow the source, in the boxes that suit it */
    bool reads_target;
    struct map *padding; /* writes zeros; NULL if the target has no block padding */

    int step_count, operand_count;
    map_step steps[MAX_STEPS];
    map_operand operands[];
} map;

/* With room for `more_operands`. Returns NULL when out of memory. */
map *new_map(const kernels *isa, const lcts_tensor *target, int target_argument, const lcts_tensor *source,
             int source_argument, int more_operands);
int add_operand(map *self, const lcts_tensor *tensor, int argument);
void add_step(map *self, map_step step);
void add_binary_step(map *self, int algorithm, const lcts_tensor *operand, int argument);

/* Sets `threads` and `scratch_bytes`. Returns false when out of memory. */
bool finish_map(map *self, int threads);
void free_map(map *self);

/* "copy", "convert", "transpose", "broadcast" or "elementwise". */
const char *map_path(const map *self);

bool map_has_buffers(const map *self, void *const *buffers);
void run_map(const map *self, void *const *buffers, void *scratch);

#endif
