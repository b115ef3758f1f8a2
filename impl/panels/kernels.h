/* A small f32 library as people write them, with ordinary bugs that can be switched on one at a time.
 * conformance/layoutcts/selfcheck/catalogue/ordinary.tsv describes each. */
#ifndef PANELS_KERNELS_H
#define PANELS_KERNELS_H

#include <stdint.h>

void plant(const char *bug);

/* Each image of `rows` by `columns` becomes one of `columns` by `rows`. */
void transpose_images(const float *src, float *dst, int64_t images, int64_t rows, int64_t columns);

/* From nchw to nChw8c. */
void pack_channels(const float *src, float *dst, int64_t images, int64_t channels, int64_t pixels);

/* dst may be src. */
void add_bias(const float *src, int64_t ld_src, const float *bias, float *dst, int64_t ld_dst, int64_t rows,
              int64_t columns);

/* c = a * transposed b + bias, which may be NULL. */
typedef struct {
    int64_t m, n, k, lda, ldb, ldc;
    const float *a, *b, *bias;
    float *c;
} product;
void sgemm(product whole, int threads);

#endif
