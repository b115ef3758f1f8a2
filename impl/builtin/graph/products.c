/* A batch of matrix products. Threads share out the batch if it is long enough, and else each product. */
#include "layout.h"
#include "plan.h"
#include "threads.h"

enum { THREAD_PRODUCTS = 128 << 10 };

typedef struct {
    const graph_plan *plan;
    const batched_product *batch;
    gemm product; /* but for its data */
    int64_t count;
    int teams, threads_each;
    size_t team_bytes;
    uint8_t *work;
} batch_run;

static matrix last_dims(const lcts_tensor *tensor) {
    int rows = tensor->rank - 2, columns = rows + 1;
    return (matrix){NULL, tensor->dtype, tensor->dims[rows] > 1 ? tensor->strides[rows] : 0,
                    tensor->dims[columns] > 1 ? tensor->strides[columns] : 1, 0};
}

static batch_run arrange(const graph_plan *plan, const batched_product *batch, void *work) {
    const lcts_tensor *a = &batch->a.tensor, *b = &batch->b.tensor;
    int64_t m = a->dims[a->rank - 2], k = a->dims[a->rank - 1], n = b->dims[b->rank - 1], sums = element_count(&batch->c.tensor);
    batch_run run = {.plan = plan, .batch = batch, .count = sums / (m * n), .work = work};
    run.product = (gemm){plan->isa, m, n, k, last_dims(a), last_dims(b), .c = {NULL, LCTS_F32, n, 1, 0}};
    run.teams = run.count >= plan->threads ? useful_threads(plan->threads, sums, divide_up(THREAD_PRODUCTS, k)) : 1;
    run.threads_each = run.teams > 1 ? 1 : plan->threads;
    reserve(&run.team_bytes, (int64_t)gemm_scratch_bytes(&run.product, run.threads_each));
    return run;
}

static void *matrix_at(const batch_run *run, const value *operand, int64_t index) {
    const lcts_tensor *tensor = &operand->tensor;
    int64_t offset = first_offset(tensor);
    for (int dim = tensor->rank - 3; dim >= 0; dim--) {
        int64_t size = larger(run->batch->a.tensor.dims[dim], run->batch->b.tensor.dims[dim]);
        if (tensor->dims[dim] > 1) offset += index % size * tensor->strides[dim];
        index /= size;
    }
    return (uint8_t *)run->plan->slots[operand->slot] + offset * type_bytes(tensor->dtype);
}

static void run_share(const void *context, int team, int teams) {
    const batch_run *run = context;
    gemm product = run->product;
    for (int64_t index = share_start(run->count, team, teams); index < share_start(run->count, team + 1, teams); index++) {
        product.a.data = matrix_at(run, &run->batch->a, index);
        product.b.data = matrix_at(run, &run->batch->b, index);
        product.c.data = (float *)run->plan->slots[run->batch->c.slot] + index * product.m * product.n;
        run_gemm(&product, run->threads_each, run->work + (size_t)team * run->team_bytes);
    }
}

size_t product_work_bytes(const graph_plan *self, const batched_product *product) {
    batch_run run = arrange(self, product, NULL);
    return (size_t)run.teams * run.team_bytes;
}

void run_product(const graph_plan *self, const batched_product *product, void *work) {
    batch_run run = arrange(self, product, work);
    run_team(run.teams, run_share, &run);
}
