#include "batch_product.h"

#include <stdlib.h>

#include "batch.h"
#include "layout.h"
#include "threads.h"
#include "tuning.h"

typedef struct {
    batch_operand a, b, c;
    gemm product; /* but for its data */
    bool adds_bias;
    int64_t bias_offset;
    int teams, threads_each;
    size_t row_sums, column_sums, gemm_memory, team_bytes; /* a team's scratch memory */
} batch_plan;

static matrix last_dims(const lcts_tensor *tensor) {
    int rows = tensor->rank - 2, columns = rows + 1;
    if (tensor->block_count) return (matrix){.type = tensor->dtype, .panel_stride = tensor->strides[columns]};
    return (matrix){NULL, tensor->dtype, moving_stride(tensor, rows), tensor->dims[columns] > 1 ? tensor->strides[columns] : 1, 0};
}

static bool continues_rows(const lcts_tensor *tensor, int dim) {
    int rows = tensor->rank - 2;
    return tensor->dims[rows] == 1 || tensor->strides[dim] == tensor->dims[rows] * tensor->strides[rows];
}

static void join_rows(lcts_tensor *tensor, int dim) {
    int rows = tensor->rank - 2;
    tensor->offset = first_offset(tensor); /* while the strides still say what the padding skips */
    memset(tensor->pad_lower, 0, sizeof tensor->pad_lower);
    if (tensor->dims[rows] == 1) tensor->strides[rows] = tensor->strides[dim];
    tensor->dims[rows] *= tensor->dims[dim];
    tensor->dims[dim] = 1;
}

/* Matrices that share their B and follow each other in A and C are one taller product. */
static void fold_batch(batch_plan *self) {
    lcts_tensor *a = &self->a.tensor, *c = &self->c.tensor;
    if (self->a.zero_points.mask) return;
    for (int dim = c->rank - 3; dim >= 0; dim--)
        if (c->dims[dim] > 1 && self->b.tensor.dims[dim] == 1 && continues_rows(a, dim) && continues_rows(c, dim)) {
            join_rows(a, dim);
            join_rows(c, dim);
        }
}

static void *matrix_at(const batch_operand *operand, void *const *buffers, const int64_t *index) {
    const lcts_tensor *tensor = &operand->tensor;
    int64_t offset = first_offset(tensor) + batch_offset(tensor, index);
    uint8_t *buffer = buffers[operand->slot];
    return buffer ? buffer + (is_nibble(tensor->dtype) ? offset / 2 : offset * type_bytes(tensor->dtype)) : NULL;
}

/* The zero point of row or column `place`, in the wrapping arithmetic of the sums. */
static uint32_t zero_point(const batch_operand *operand, void *const *buffers, const int64_t *index, int dim, int64_t place) {
    const quantization *points = &operand->zero_points;
    if (!points->present) return (uint32_t)operand->shift;
    int64_t offset = batch_offset(&points->values, index) + place * moving_stride(&points->values, dim);
    return ((const uint32_t *)buffers[points->slot])[offset] + (uint32_t)operand->shift;
}

/* sum((a - za)(b - zb)) = sum(a b) - za sum(b) - zb (sum(a) - k za). Products with ones give the two plain sums. */
static void subtract_zero_points(const batch_plan *self, const gemm *done, void *const *buffers, const int64_t *index, uint8_t *work) {
    static int8_t one = 1;
    uint32_t *row_sums = (uint32_t *)(work + self->row_sums), *column_sums = (uint32_t *)(work + self->column_sums);
    uint32_t *column_points = column_sums + done->n;
    int rows = self->c.tensor.rank - 2;
    gemm of_a = {done->isa, done->m, 1, done->k, done->a, {&one, LCTS_S8, 0, 0, 0}, .c = {row_sums, LCTS_S32, 1, 1, 0}};
    gemm of_b = {done->isa, 1, done->n, done->k, {&one, done->a.type, 0, 0, 0}, done->b, .c = {column_sums, LCTS_S32, 0, 1, 0}};
    if (!self->b.zero_points.present && !self->b.shift) of_a.k = 0;
    if (!self->a.zero_points.present) of_b.k = 0;
    run_gemm(&of_a, 1, work + self->gemm_memory);
    run_gemm(&of_b, 1, work + self->gemm_memory);
    for (int64_t j = 0; j < done->n; j++) column_points[j] = zero_point(&self->b, buffers, index, rows + 1, j);
    for (int64_t i = 0; i < done->m; i++) {
        uint32_t point = zero_point(&self->a, buffers, index, rows, i), sum = row_sums[i] - (uint32_t)done->k * point;
        done->isa->subtract_products((uint32_t *)done->c.data + i * done->c.row_stride, column_sums, point, column_points, sum, (size_t)done->n);
    }
}

static bool has_exact_zero_points(const batch_plan *self) {
    if (self->product.finish.type) return false;
    return is_integer(self->a.tensor.dtype) && (self->a.zero_points.present || self->b.zero_points.present || self->b.shift);
}

typedef struct {
    const batch_plan *plan;
    void *const *buffers;
    uint8_t *work;
} batch_run;

static void run_share(const void *context, int team, int teams) {
    const batch_run *run = context;
    const batch_plan *self = run->plan;
    uint8_t *work = run->work + (size_t)team * self->team_bytes;
    gemm product = self->product;
    product.finish.buffers = run->buffers;
    if (self->adds_bias) product.bias = (const float *)run->buffers[LCTS_BIAS] + self->bias_offset;
    int64_t count = batch_count(&self->c.tensor), index[LCTS_MAX_RANK];
    for (int64_t matrix = share_start(count, team, teams); matrix < share_start(count, team + 1, teams); matrix++) {
        batch_index(&self->c.tensor, matrix, index);
        product.a.data = matrix_at(&self->a, run->buffers, index);
        product.b.data = matrix_at(&self->b, run->buffers, index);
        product.c.data = matrix_at(&self->c, run->buffers, index);
        if (is_integer(product.a.type) || !product.k) {
            run_gemm(&product, self->threads_each, work + self->gemm_memory);
            if (product.k && has_exact_zero_points(self)) subtract_zero_points(self, &product, run->buffers, index, work);
            continue;
        }
        weight_decoding decoding = {values_for(&self->b.scales, run->buffers, index), values_for(&self->b.zero_points, run->buffers, index)};
        run_decoding_gemm(&product, &decoding, self->threads_each, work + self->gemm_memory);
    }
}

static void run_batch(const void *plan, void *const *buffers, void *work) {
    run_team(((const batch_plan *)plan)->teams, run_share, &(batch_run){plan, buffers, work});
}

verdict add_batch_product(lcts_primitive *self, const batch_operand *a, const batch_operand *b, const batch_operand *c,
                          const lcts_tensor *bias, finish last) {
    int rank = c->tensor.rank, threads = self->problem->fields.threads;
    gemm product = {.isa = self->isa, .n = c->tensor.dims[rank - 1], .k = a->tensor.dims[rank - 1], .a = last_dims(&a->tensor),
                    .b = last_dims(&b->tensor), .finish = last};
    self->path = gemm_path(&product);
    if (!element_count(&c->tensor)) return ACCEPTED;
    batch_plan *plan = malloc(sizeof *plan);
    if (!plan) return NO_MEMORY;
    *plan = (batch_plan){.a = *a, .b = *b, .c = *c, .adds_bias = bias, .bias_offset = bias ? first_offset(bias) : 0};
    fold_batch(plan);
    product.m = plan->c.tensor.dims[rank - 2];
    product.a = last_dims(&plan->a.tensor);
    product.c = last_dims(&plan->c.tensor);
    plan->product = product;
    int64_t sums_each = divide_up(THREAD_PRODUCTS, larger(product.k, 1));
    plan->teams = batch_count(&plan->c.tensor) >= threads ? useful_threads(threads, element_count(&c->tensor), sums_each) : 1;
    plan->threads_each = plan->teams > 1 ? 1 : threads;
    if (has_exact_zero_points(plan)) {
        plan->row_sums = reserve(&plan->team_bytes, product.m * 4);
        plan->column_sums = reserve(&plan->team_bytes, 2 * product.n * 4);
    }
    plan->gemm_memory = reserve(&plan->team_bytes, (int64_t)gemm_scratch_bytes(&product, plan->threads_each));
    return add_loop(self, run_batch, plan, free, (size_t)plan->teams * plan->team_bytes);
}
