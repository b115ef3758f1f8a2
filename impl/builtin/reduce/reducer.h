/* A reducer is the loop behind softmax, reduction and the normalisations. It cuts dense f32 arrays into units that fit a
 * cache, and hands each to a routine, which makes passes over it with arithmetic on its cells in between. */
#ifndef LCTS_REDUCER_H
#define LCTS_REDUCER_H

#include "kernels.h"

/* An array of slabs x sets x rows x width. There is a cell for each set and column, which spans all slabs and rows.
 * Each `group` adjacent cells share their statistics. */
typedef struct {
    int64_t slabs, sets, rows, width, group;
} nest;

/* The arrays of a reducer. The first three are nests, and those up to ARRAY_VARIANCE have a value for each group. The
 * last two are single values, which multiply and divide a narrow result. */
enum {
    ARRAY_X, ARRAY_Y, ARRAY_OUT, ARRAY_RESULT, ARRAY_MEAN, ARRAY_VARIANCE, ARRAY_SCALE, ARRAY_SHIFT, ARRAY_DIFF_SCALE, ARRAY_DIFF_SHIFT,
    ARRAY_SRC_SCALE, ARRAY_DST_SCALE, ARRAY_COUNT
};

typedef struct {
    bool present;
    int slot;
    int64_t offset;
    int narrow_type; /* 0 for f32. ARRAY_X and ARRAY_OUT may have another, where can_convert(). */
} placed_array;

static inline placed_array array_at(int slot, int64_t offset) { return (placed_array){true, slot, offset, 0}; }

typedef struct reducer_unit reducer_unit;
typedef void reducer_routine(reducer_unit *unit);

typedef struct {
    const kernels *isa;
    reducer_routine *routine;
    nest nest;
    placed_array arrays[ARRAY_COUNT];

    cell_pass pass;   /* of a reduction */
    bool averages;    /* likewise */
    bool logarithmic; /* of a softmax */
    bool has_given_statistics, is_rms, has_relu;
    float eps;
    int64_t channels; /* a cell's channel is its number modulo this; 0 where each row is a channel */

    int threads;
    bool shares_units; /* there are too few to go round, so all the threads work on each */
    bool prefetches;   /* the result during a pass that folds, and the next unit during the last */
    int64_t unit_sets, unit_width;
    size_t cell_bytes, thread_bytes; /* of one array of cells; and of them all, with what is converted to f32 */
} reducer;

/* Whether the routine can run with a narrow ARRAY_X or ARRAY_OUT. */
bool can_convert(const reducer *self);

/* Sets the last fields, and returns the work memory that the reducer needs. The nest must not be empty. */
size_t finish_reducer(reducer *self, int threads, bool has_one_pass);
void run_reducer(const void *self, void *const *buffers, void *work);

/* The routines. RESULT is a reduction's, and for a softmax the logarithm of a sum of exponentials, if it is wanted.
 * DIFF_SCALE and DIFF_SHIFT get a sum for each cell. */
reducer_routine reduce_unit, softmax_unit, softmax_gradient_unit, normalize_unit, normalize_gradient_unit;

#endif
