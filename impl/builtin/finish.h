/* Takes the sums of a product to dst while they are in cache, a panel at a time. It covers the attributes of a usual
 * layer; any others are left to a map after the product. */
#ifndef LCTS_FINISH_H
#define LCTS_FINISH_H

#include "kernels.h"
#include "problem.h"

typedef struct {
    int type; /* of dst; 0 if the product keeps its sums as they are */
    uint32_t scaled, shifted; /* by argument, as in the problem */
    bool sums_floats, scales_columns, has_bias;
    int64_t bias_offset;
    const lcts_post_op *sum;  /* NULL if there is none */
    const lcts_post_op *relu; /* likewise; unless it is done as a clamp */
    float low, high;          /* of a clamp */
    void *const *buffers;     /* by slot; set at each execution */
} finish;

/* Its type is 0 unless it can do all that the problem asks. The caller has seen to it that scales are f32, that zero
 * points are s32, and that the weights' scales vary along the columns or not at all. */
finish plan_finish(const problem *given, int64_t columns);

/* Whether the product has to give the sums of B's columns, with which the zero point of src is subtracted. */
static inline bool needs_column_sums(const finish *self) { return self->shifted >> LCTS_SRC & 1; }

/* `panel` has its sums, its target and its size. It starts at `column` of dst. */
void finish_panel(const kernels *isa, const finish *self, int64_t column, finished_panel panel);

#endif
