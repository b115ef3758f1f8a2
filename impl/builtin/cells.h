/* A pass visits a block of f32 values, and folds them into cells, stores a result for each, or does both. */
#ifndef LCTS_CELLS_H
#define LCTS_CELLS_H

#include <math.h>

#include "base.h"

/* x and y are elements; a, b, c and d are the coefficients of their cell. */
#define CELL_PASSES(X)                                                        \
    X(TOTAL_SUM)                /* x */                                        \
    X(TOTAL_MAX)                                                               \
    X(TOTAL_MIN)                                                               \
    X(TOTAL_MUL)                                                               \
    X(TOTAL_MAGNITUDES)         /* |x| */                                      \
    X(TOTAL_MOMENTS)            /* x, and beside it x^2 */                     \
    X(TOTAL_SQUARES)            /* (x - a)^2 */                                \
    X(TOTAL_PRODUCTS)           /* (x - a) y */                                \
    X(TOTAL_EXPONENTIALS)       /* exp(x - a), where x is at most a */         \
    X(STORE_EXPONENTIALS)      /* the same, and the last pass that folds */   \
    X(STORE_SCALED)            /* x b */                                      \
    X(STORE_AFFINE)            /* (x - a) b + c, or the floor if more */      \
    X(STORE_AFFINE_BY_ROW)     /* (x - a) b scale[row] + shift[row] */        \
    X(STORE_SOFTMAX_GRADIENT)  /* x (y - a) */                                \
    X(STORE_LOG_GRADIENT)      /* y - exp(x) a */                             \
    X(STORE_NORM_GRADIENT)     /* y b + (x - a) c + d */

#define PASS_ENUMERATOR(NAME) NAME,
typedef enum { CELL_PASSES(PASS_ENUMERATOR) PASS_COUNT } cell_pass;

/* Sets of rows of `width` adjacent elements. Each column of each set has a cell, and cells are numbered set by set. */
typedef struct {
    const float *x, *y;
    float *out; /* may be x or y */
    ptrdiff_t sets, rows, width, set_stride, row_stride;
    const float *a, *b, *c, *d;
    float *totals, *squares; /* which a pass goes on from; the second only for TOTAL_MOMENTS */
    const float *scale, *shift;
    ptrdiff_t scale_step, shift_step; /* 1; or 0, for a whole vector of one value */
    float floor;
    uintptr_t upcoming; /* memory to prefetch meanwhile, as much as the block has of x */
} cell_block;

typedef void cell_kernel(const cell_block *block);

/* The total of no elements. */
static inline float empty_total(cell_pass pass) {
    return pass == TOTAL_MAX ? -INFINITY : pass == TOTAL_MIN ? INFINITY : pass == TOTAL_MUL ? 1 : 0;
}

#endif
