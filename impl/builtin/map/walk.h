/* The stages of running a map: a range of indices is cut into boxes, a box into tiles, and a tile into rows. */
#ifndef LCTS_WALK_H
#define LCTS_WALK_H

#include "map.h"
#include "tuning.h"

enum { MAX_AXES = 64, LONGEST_SEGMENT = SEGMENT + 64, SEGMENT_BUFFERS = 3, MAX_LINES = 4096 };

/* One thread's part in one run. */
typedef struct {
    const map *map;
    uint8_t *const *data; /* by operand */
    uint8_t *scratch;
    int thread, threads;
    /* If the range is the first `filled` elements of the target's innermost block, that block's size; otherwise 0.
     * The rest of the block is then written too, as zeros. */
    int64_t block, filled;
} worker;

/* Nested loops along which every operand has a constant stride. */
typedef struct {
    int axis_count;
    int64_t counts[MAX_AXES];
    int64_t origins[MAX_OPERANDS];
    int64_t strides[MAX_OPERANDS][MAX_AXES];
} box;

static inline int64_t footprint(const box *region, int operand) {
    int64_t elements = 1;
    for (int axis = 0; axis < region->axis_count; axis++)
        if (operand == TARGET || region->strides[operand][axis]) elements *= region->counts[axis];
    return elements;
}

/* A much smaller operand is read so often that it stays in cache. */
static inline bool is_large(const box *region, int operand) { return footprint(region, operand) > footprint(region, TARGET) / 8; }

/* How an operand's part of a tile reaches the arithmetic, or leaves it. */
typedef enum {
    IN_PLACE, /* each row is contiguous where it lies */
    CONSTANT, /* each row is one value, or repeats a few that divide a vector */
    STAGED    /* moved through a dense buffer in the target's order */
} access_kind;

typedef struct {
    access_kind access;
    int type;
    uint8_t *data;
    int64_t bytes;
    int64_t origin; /* of the current tile */
    int64_t ahead;  /* from there to the tile that its move is to prefetch */

    move_offset *table; /* for the moves or, if not staged, where each row starts */
    uint8_t *stage;
    int64_t staged_origin; /* the tile that the stage holds; -1 for none */
    int64_t period;        /* if not 0, the tile repeats after so many elements, and only its start is staged */
    move nibbles, arrange;
    bool arranges;

    int64_t line_count, listed_origin; /* its share of the plan's lines, and the tile that they are of */

    int pattern; /* how many values a constant row repeats */
    const uint8_t *repeated_from;
    float repeated[MAX_LANES];
} feed;

/* All tiles of a box have one shape, and so share this plan. */
typedef struct {
    const map *map;
    int64_t row_length, row_count;
    bool moves_only; /* the source's `arrange` goes straight to the target */
    bool streams, prefetches;
    prefetch_queue upcoming;
    int64_t line_count, segment_lines;
    uintptr_t lines[MAX_LINES];
    float *buffers[SEGMENT_BUFFERS];
    feed feeds[MAX_OPERANDS];
} tile_plan;

/* Scratch memory that an operand of this type needs. */
size_t feed_bytes(int type, int64_t tile_elements);

void walk_range(const worker *self, const int64_t *starts, const int64_t *ends);
void walk_box(const worker *self, box *region); /* its axes are in the target's order, fastest first */
void plan_tile(tile_plan *plan, const worker *self, const box *region, const int64_t *extents, bool sweeps);
void plan_lookahead(tile_plan *plan, const box *region, const int64_t *extents);
void look_ahead(tile_plan *plan, const int64_t *origins); /* queues the tile at these origins */
void run_tile(tile_plan *plan);
void compute_rows(tile_plan *plan);

#endif
