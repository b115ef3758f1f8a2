/* The window loop: each element of a target is a fold of some elements of a source, chosen dim by dim.
 *
 * It takes dense tensors in one order. The innermost dims that nothing slides along are a run of neighbours in memory.
 * For each row of the target, the loop first folds whole rows of the source, and then folds along the row. */
#ifndef LCTS_WINDOW_H
#define LCTS_WINDOW_H

#include "ops/primitive.h"
#include "rows.h"

typedef struct {
    int rank;
    slide slides[WINDOW_RANK];
    int order[LCTS_MAX_RANK]; /* of all the loop's tensors, which may have one block as well */
    int block_dim;
    int64_t block;
} window_shape;

typedef struct {
    lcts_tensor tensor;
    int slot;
} window_tensor;

typedef struct {
    fold_kind kind;
    bool backward; /* the taps are transposed */
    const window_tensor *from, *to;
    /* For FOLD_SQUARES, whose windows are centred on each position, they multiply a power of the sums. For FOLD_WINNER,
     * each is added to the place in `to` of its window's winner in `from`; both these are f32. */
    const window_tensor *factors;
    damping damping;
} window_pass;

verdict add_window(lcts_primitive *self, const window_shape *shape, window_pass pass);

#endif
