/* The matrix product C = A B, with A of m x k, B of k x n and C of m x n.
 *
 * A and B are any mix of f32, bf16, f16 and f8, summed in f32; or A is u8 or s8 and B is s8, summed exactly in s32.
 * C has the type of the sums. Nothing outside the three matrices is read or written, and nothing needs alignment.
 *
 *     gemm product = {isa, m, n, k, {q, LCTS_F32, k, 1}, {keys, LCTS_F32, 1, k}, {scores, LCTS_F32, n, 1}};
 *     run_gemm(&product, 1, scratch);   // gemm_scratch_bytes(&product, 1), aligned to 64 bytes
 */
#ifndef LCTS_GEMM_H
#define LCTS_GEMM_H

#include "finish.h"

/* Strides count elements, and may be 0 in A and B. C's column stride must be 1. */
typedef struct {
    void *data;
    int type;
    int64_t row_stride, column_stride;
    /* Not 0 for a B or C stored in panels of isa->panel_width columns, where the strides above are unused. A panel
     * is row-major; but in B, gemm_group() rows at a time are interleaved. B is padded with zeros to fit,
     * and C has whole panels. */
    int64_t panel_stride;
} matrix;

typedef struct {
    const kernels *isa;
    int64_t m, n, k;
    matrix a, b, c;
    bool accumulate;   /* C += A B */
    const float *bias; /* NULL, or n values to add to each row of a C of f32; only for k > 0, and without `accumulate` */
    finish finish;     /* of integer sums, whose type C then has; likewise */
} gemm;

int gemm_group(const kernels *isa, int a_type, int b_type);
const char *gemm_path(const gemm *product);

/* Whether a C of floats that is not accumulated into may instead have any type of 8 bits or more but e8m0. */
bool gemm_converts(const gemm *product);

/* Does not look at the data pointers or the strides, and never grows as m, n or k shrink. */
size_t gemm_scratch_bytes(const gemm *product, int threads);
void run_gemm(const gemm *product, int threads, void *scratch);

/* A value for each group of rows and columns of a matrix. A stride is from group to group, and may be 0. */
typedef struct {
    const float *data; /* NULL if there are none */
    int64_t group_rows, group_columns, row_stride, column_stride;
} grouped_values;

/* Writes out those of `count` elements of a row, from `column` on. */
void spread_values(const grouped_values *values, int64_t row, int64_t column, int64_t count, float *to);

typedef struct {
    grouped_values scales, zero_points;
} weight_decoding;

/* C = A (B - zero points) scales, in f32. Here B may also be s8 or u8; or s4 or u4, in panels that interleave two
 * rows. A and B must not both be bf16, unless there is nothing to decode. */
void run_decoding_gemm(const gemm *product, const weight_decoding *decoding, int threads, void *scratch);

#endif
