/* The flat loops that windows are made of. */
#ifndef LCTS_FOLD_H
#define LCTS_FOLD_H

#include "taps.h"

typedef enum {
    FOLD_SUM, /* of each tap times its weight */
    FOLD_SQUARES,
    FOLD_LARGEST,
    FOLD_WINNER /* the number of the first tap with the largest value, as an int32_t */
} fold_kind;

/* The types that a fold reads where they lie. */
#define FOLDED_TYPES(X) X(F32) X(BF16) X(F16) X(S8) X(U8)

/* Each output is `count` elements, made from as many at each of its taps. Positions are `step` elements apart, and
 * outputs `pitch`. */
typedef void fold_kernel(fold_kind kind, const taps *along, const uint8_t *from, size_t step, float *out, size_t count, size_t pitch);

/* Rows that follow each other, in `from` and in `out`. */
typedef struct {
    const float *from;
    float *out;
    int64_t count, from_length, length;
} row_batch;

/* These two fold along each row, for a sum or the largest. In the first, a position holds a vector or more. The second
 * may read two vectors past the last row. */
typedef void run_fold_kernel(fold_kind kind, const taps *along, size_t run, const row_batch *batch);
typedef void lane_fold_kernel(fold_kind kind, const lane_taps *along, const row_batch *batch);

/* Stands for factor * (k + scale * sum)^-exponent, or 0 where the factor is 0, so that block padding stays 0. */
typedef struct {
    float k, scale, exponent;
} damping;

/* Each sum takes in `reach` neighbours on either side, `step` elements apart. So many zeros lie around each row of `from`,
 * and a vector more after the last. The factors lie as `out` does, but do not overlap it. */
typedef struct {
    row_batch rows;
    const float *factors;
    int64_t reach, step;
    uintptr_t upcoming; /* memory to prefetch meanwhile, as much as there is of `out` */
} damped_batch;

typedef void damping_kernel(damping how, const damped_batch *batch);

#endif
