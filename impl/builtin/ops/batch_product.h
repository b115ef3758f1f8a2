/* A stage that multiplies a batch of matrices. Threads share out the batch if it is long enough, and else each product. */
#ifndef LCTS_BATCH_PRODUCT_H
#define LCTS_BATCH_PRODUCT_H

#include "quantization.h"

/* One of the three tensors. Only B may have blocks, and those are the panels of gemm.h. */
typedef struct {
    lcts_tensor tensor;
    int slot;
    /* Of a B under a float A, these are f32 and applied as B is read. Where A is an integer, there are only zero points:
     * s32, the same along k, and subtracted exactly. */
    quantization scales, zero_points;
    int32_t shift; /* is added to those s32 zero points, as it was to the tensor's values */
} batch_operand;

/* `bias` is NULL, or the tensor at LCTS_BIAS if that is one contiguous row of f32. gemm.h says when it can be added. */
verdict add_batch_product(lcts_primitive *self, const batch_operand *a, const batch_operand *b, const batch_operand *c,
                          const lcts_tensor *bias, finish last);

#endif
