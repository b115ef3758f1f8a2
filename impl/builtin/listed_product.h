/* A matrix product for each of several groups, whose rows of A and C, and whose stretches of the sum, lie wherever
 * lists say. A convolution is such a product on its tensors as they are: no window is ever copied out.
 * Offsets and steps count bytes. */
#ifndef LCTS_LISTED_PRODUCT_H
#define LCTS_LISTED_PRODUCT_H

#include "finish.h"

/* Rows that have the same stretches. */
typedef struct {
    int64_t first_row, row_count, first_stretch, stretch_count;
    int64_t c; /* added to each row's */
    bool accumulates; /* it adds to what an earlier run left in C */
    bool sums_b;      /* it has no rows, but adds its stretches of B to `b_sums` */
} listed_run;

typedef struct {
    int64_t first, end;
} span;

/* The runs whose part of A stays in cache while all the panels pass. */
typedef struct {
    int64_t end_run;
    int64_t visits; /* of a register tile to a stretch, in each panel */
    span a, other;  /* what it uses of A; and of C, or of B if the bands add up */
} listed_band;

typedef struct {
    int slot;
    int64_t origin, group_step, panel_step;
} listed_operand;

/* A growing array. */
typedef struct {
    void *items;
    int64_t count, room;
} list;

typedef struct {
    const kernels *isa;
    listed_kind kind;
    int threads;
    int64_t groups, columns; /* each row of B has whole panels, whatever is in their last columns */
    /* For LISTED_S16, B has dense panels of s8, and the stretches are those of a panel's copy in s16. */
    listed_operand a, b, c;
    listed_operand bias; /* f32 values that start the sums of each row; its slot is -1 if they start at 0 */
    listed_operand b_sums; /* f32; likewise -1 if no run sums B */
    ptrdiff_t a_step, b_step;
    int64_t longest_stretch; /* in words; 0 for any length */
    bool prefetches;         /* each band, the next one */
    /* Integers of A stand for themselves less this shift, and less the single s32 zero point of src if it has one. */
    int32_t shift;
    bool has_zero_point;
    bool bands_add_up; /* each band adds to the same rows of C, instead of having rows of its own */
    int64_t c_bytes;   /* of such a C, which is dense f32 */

    /* With a finish, C is dst, whose rows lie `row_bytes` apart. The listed rows are then those of a single panel of sums,
     * of which each thread keeps a band at a time. */
    finish finish;
    int64_t row_bytes;
    int64_t band_rows; /* in each band but the last, unless they add up */

    list rows, stretches, runs, bands;
    bool lacks_memory;
} listed_product;

void add_listed_row(listed_product *self, listed_row row);
void add_listed_run(listed_product *self, listed_run run);
void end_band(listed_product *self);

/* Joins it to the last one if it goes on from there, unless that lies before `first`. */
void add_stretch(listed_product *self, int64_t first, sum_stretch added);

size_t listed_work_bytes(const listed_product *self);

/* These two take the place of a primitive's loop. */
void run_listed_product(const void *plan, void *const *buffers, void *work);
void free_listed_product(void *plan);

#endif
