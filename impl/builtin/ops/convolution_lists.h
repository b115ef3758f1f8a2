/* The rows and stretches that make a listed product of each pass of a convolution. Strides count bytes. */
#ifndef LCTS_CONVOLUTION_LISTS_H
#define LCTS_CONVOLUTION_LISTS_H

#include "listed_product.h"

enum { SPATIAL_DIMS = 3 }; /* a tensor with fewer gets leading ones of size 1 */

/* Tap t of the window at position p of the narrow tensor lies at p * stride + t * spacing - padding in the wide one. */
typedef struct {
    int64_t taps, stride, spacing, padding;
} kernel_axis;

typedef struct {
    bool is_wide;
    int64_t batch, sizes[SPATIAL_DIMS];
    int64_t batch_stride, channel_stride, strides[SPATIAL_DIMS];
} image;

/* The weights. */
typedef struct {
    kernel_axis axes[SPATIAL_DIMS];
    int64_t tap_strides[SPATIAL_DIMS];
    int64_t words, word_stride; /* of the channels that are summed, or that are rows of a gradient */
} filter;

/* C is the target, whose positions are the rows; A is the source, and B the weights. */
void list_positions(listed_product *product, const image *source, const filter *weights, const image *target);

/* C is the gradient of the weights, with a row for each tap and each channel of A. The sum runs over positions.
 * The product may have sums of B only if that is the narrow tensor. */
void list_taps(listed_product *product, const image *a, const image *b, const filter *weights);

#endif
