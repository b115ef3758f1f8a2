#include "across_blocks.h"

#include <stdlib.h>

#include "arrange.h"
#include "layout.h"
#include "threads.h"
#include "tuning.h"

enum { FEWEST_POSITIONS = 4 }; /* in a batch */

typedef struct {
    const kernels *isa;
    damping damping;
    int64_t src_offset, dst_offset;
    int64_t images, blocks, positions, block;
    int64_t batch, reach, gap, pitch; /* the last two: the zeros before each row of the buffer, and from row to row */
    int threads;
    size_t thread_bytes;
    taps *each; /* one tap for each position of a batch */
} block_plan;

typedef struct {
    const block_plan *plan;
    const float *src;
    float *dst;
    uint8_t *work;
} block_run;

static void damp_batch(const block_run *run, int64_t start, int64_t count, float *squares) {
    const block_plan *plan = run->plan;
    const int64_t block = plan->block, stride = plan->positions * block;
    taps each = *plan->each;
    each.outputs = count;
    for (int64_t i = 0; i < plan->blocks; i++)
        plan->isa->fold[LCTS_F32](FOLD_SQUARES, &each, (const uint8_t *)(run->src + start + i * stride), (size_t)block,
                                  squares + i * block, (size_t)block, (size_t)plan->pitch);
    for (int64_t i = 0; i < plan->blocks; i++) {
        const float *src = run->src + start + i * stride;
        row_batch rows = {squares + i * block, run->dst + start + i * stride, count, plan->pitch, block};
        plan->isa->damp(plan->damping, &(damped_batch){rows, src, plan->reach, 1, (uintptr_t)(src + count * block)});
    }
}

static void run_share(const void *context, int thread, int threads) {
    const block_run *run = context;
    const block_plan *plan = run->plan;
    float *buffer = memset(run->work + (size_t)thread * plan->thread_bytes, 0, plan->thread_bytes);
    int64_t total = plan->images * plan->positions, end = share_start(total, thread + 1, threads);
    for (int64_t at = share_start(total, thread, threads), count; at < end; at += count) {
        int64_t image = at / plan->positions, position = at % plan->positions;
        count = smaller(plan->batch, smaller(end - at, plan->positions - position));
        damp_batch(run, (image * plan->blocks * plan->positions + position) * plan->block, count, buffer + plan->gap);
    }
}

static void run_across_blocks(const void *context, void *const *buffers, void *work) {
    const block_plan *plan = context;
    block_run run = {plan, (float *)buffers[LCTS_SRC] + plan->src_offset, (float *)buffers[LCTS_DST] + plan->dst_offset, work};
    run_team(plan->threads, run_share, &run);
}

static void free_plan(void *plan) {
    free(((block_plan *)plan)->each);
    free(plan);
}

static int64_t position_count(const lcts_tensor *src) { return element_count(src) / src->dims[0] / src->dims[1]; }

bool suits_across_blocks(const lcts_primitive *self) {
    const lcts_tensor *src = self->problem->tensors[LCTS_SRC], *dst = self->problem->tensors[LCTS_DST];
    window_shape shape = {.rank = src->rank, .order = {0, 1, 2, 3, 4}, .block_dim = 1, .block = total_block(src, 1)};
    return shape.block > 1 && shape.block * (int64_t)sizeof(float) >= self->isa->narrower->vector_bytes &&
           position_count(src) >= FEWEST_POSITIONS && is_arranged(self, &shape, src, true) && is_arranged(self, &shape, dst, true);
}

verdict add_across_blocks(lcts_primitive *self, int64_t reach, damping how) {
    const lcts_tensor *src = self->problem->tensors[LCTS_SRC], *dst = self->problem->tensors[LCTS_DST];
    block_plan *plan = malloc(sizeof *plan);
    if (!plan) return NO_MEMORY;
    int64_t block = total_block(src, 1), channels = round_up(src->dims[1], block), gap = round_up(reach, MAX_LANES);
    *plan = (block_plan){
        .isa = isa_for(self->isa, block), .damping = how, .src_offset = src->offset, .dst_offset = dst->offset,
        .images = src->dims[0], .blocks = channels / block, .positions = position_count(src), .block = block,
        .batch = larger(FEWEST_POSITIONS, BATCH_ELEMENTS / (gap + channels)),
        .reach = reach, .gap = gap, .pitch = gap + channels,
        .threads = useful_threads(self->problem->fields.threads, 2 * element_count(src), THREAD_ELEMENTS),
    };
    plan->each = new_taps(&(slide){WINDOW, plan->batch, plan->batch, 1, 1, 0, 0}, false);
    if (!plan->each) {
        free(plan);
        return NO_MEMORY;
    }
    reserve(&plan->thread_bytes, (plan->batch * plan->pitch + gap + MAX_LANES) * (int64_t)sizeof(float));
    self->path = "window_blocks";
    return add_loop(self, run_across_blocks, plan, free_plan, (size_t)plan->threads * plan->thread_bytes);
}
