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
} listed_run;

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
    listed_operand a, b, c;
    listed_operand bias; /* f32 values that start the sums of each row; its slot is -1 if they start at 0 */
    ptrdiff_t a_step, b_step;
    /* Integers of A stand for themselves less this shift, and less the single s32 zero point of src if it has one. */
    int32_t shift;
    bool has_zero_point;
    bool bands_add_up; /* each band adds to the same rows of C, instead of having rows of its own */

    /* With a finish, C is dst, whose rows lie `row_bytes` apart. The listed rows are then those of a single panel of sums,
     * of which each thread keeps a band at a time. */
    finish finish;
    int64_t row_bytes;
    int64_t band_rows; /* in each band but the last, unless they add up */

    list rows, stretches, runs;
    list band_ends; /* a band is the runs whose part of A stays in cache while all the panels pass */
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
