#include "window.h"

#include <stdlib.h>

#include "threads.h"
#include "tuning.h"

/* A dim outside the rows. It has no taps if nothing slides along it. */
typedef struct {
    int64_t count, stride; /* of the rows that are made; in the source */
    taps *taps;
} outer_dim;

typedef struct {
    int slot, type;
    int64_t offset;
} operand;

typedef struct {
    const kernels *isa, *across_isa, *along_isa; /* the last two fold rows into one, and along that */
    fold_kind kind;
    damping damping;
    operand from, to, factors;
    bool has_factors;

    int outer_count, threads;
    outer_dim outer[WINDOW_RANK + 1]; /* the fastest first */
    int64_t rows, widest;             /* the most rows of the source that make one */
    int64_t run, from_length, length; /* of a row of the source, and of one that is made */
    taps *along;                      /* the row; NULL if it is one run */
    lane_taps *lanes;                 /* the same, if a run is less than a vector */
    int64_t batch;                    /* rows that are made together */
    int64_t shares, share_elements;   /* parts of the source that no window crosses */

    size_t thread_bytes, starts_at, positions_at, weights_at, folded_at, results_at, factors_at;
} window_plan;

typedef struct {
    const window_plan *plan;
    uint8_t *from, *to, *factors, *work;
} window_run;

/* The rows of the source that make a row. */
typedef struct {
    int64_t count, *positions;
    float *weights;
} row_list;

/* Appends the rows that a dim's taps at an index make of each row of a list. */
static inline void append_rows(row_list *list, row_list slower, outer_dim dim, int64_t index) {
    static const float one = 1;
    int64_t first = dim.taps ? dim.taps->starts[index] : 0, width = dim.taps ? dim.taps->starts[index + 1] - first : 1;
    const int64_t *places = dim.taps ? dim.taps->positions + first : &index;
    const float *factors = dim.taps ? dim.taps->weights + first : &one;
    int64_t *positions = list->positions + list->count;
    float *weights = list->weights + list->count;
    list->count += slower.count * width;
    for (int64_t i = 0; i < slower.count; i++) {
        int64_t position = slower.positions[i];
        float weight = slower.weights[i];
        for (int64_t tap = 0; tap < width; tap++) {
            *positions++ = position + places[tap] * dim.stride;
            *weights++ = weight * factors[tap];
        }
    }
}

/* Goes through the rows to make. Each outer dim has the list that it and the slower ones give. That of the fastest
 * goes on from row to row of a batch. */
typedef struct {
    int64_t index[WINDOW_RANK + 1];
    row_list lists[WINDOW_RANK + 2];
    int stale; /* the slowest dim whose index has changed */
} row_cursor;

static void start_rows(row_cursor *self, const window_plan *plan, int64_t row, uint8_t *work) {
    int64_t *positions = (int64_t *)(work + plan->positions_at);
    float *weights = (float *)(work + plan->weights_at);
    positions[0] = 0;
    weights[0] = 1;
    for (int dim = plan->outer_count; dim >= 0; dim--, positions += plan->widest, weights += plan->widest)
        self->lists[dim] = (row_list){1, positions, weights};
    for (int dim = 0; dim < plan->outer_count; row /= plan->outer[dim++].count) self->index[dim] = row % plan->outer[dim].count;
    self->stale = plan->outer_count - 1;
}

/* Gives the next rows as the outputs of one table of taps. */
static taps list_batch(row_cursor *self, const window_plan *plan, int64_t count, int64_t *starts) {
    row_list batch = self->lists[0];
    batch.count = starts[0] = 0;
    for (int64_t row = 0; row < count; row++) {
        for (int dim = self->stale; dim > 0; dim--) {
            self->lists[dim].count = 0;
            append_rows(&self->lists[dim], self->lists[dim + 1], plan->outer[dim], self->index[dim]);
        }
        append_rows(&batch, self->lists[1], plan->outer[0], self->index[0]);
        starts[row + 1] = batch.count;
        int dim = 0;
        while (++self->index[dim] == plan->outer[dim].count && dim + 1 < plan->outer_count) self->index[dim++] = 0;
        self->stale = dim;
    }
    return (taps){count, plan->widest, starts, batch.positions, batch.weights};
}

static void give_to_winners(const window_run *run, const taps *rows, int64_t row, float *winners) {
    const window_plan *plan = run->plan;
    const float *gradients = (const float *)run->factors + row * plan->length;
    plan->isa->fold[plan->from.type](FOLD_WINNER, rows, run->from, 1, winners, (size_t)plan->length);
    for (int64_t i = 0; i < plan->length; i++) {
        int32_t winner;
        memcpy(&winner, winners + i, sizeof winner);
        ((float *)run->to)[rows->positions[winner] + i] += gradients[i];
    }
}

static void fold_rows(const window_run *run, const taps *rows, float *folded, float *out) {
    const window_plan *plan = run->plan;
    fold_kind second = plan->kind == FOLD_SQUARES ? FOLD_SUM : plan->kind;
    row_batch batch = {folded, out, rows->outputs, plan->from_length, plan->length};
    bool only_copies = rows->outputs == 1 && rows->starts[1] == 1 && rows->weights[0] == 1 && second == plan->kind && plan->from.type == LCTS_F32;
    if (only_copies && plan->along && !plan->lanes) batch.from = (float *)run->from + rows->positions[0];
    else plan->across_isa->fold[plan->from.type](plan->kind, rows, run->from, 1, plan->along ? folded : out, (size_t)plan->from_length);
    if (plan->lanes) plan->isa->fold_lanes(second, plan->lanes, &batch);
    else if (plan->along) plan->along_isa->fold_runs(second, plan->along, (size_t)plan->run, &batch);
}

static void make_rows(const window_run *run, const taps *rows, int64_t row, uint8_t *work) {
    const window_plan *plan = run->plan;
    size_t length = (size_t)(rows->outputs * plan->length);
    uint8_t *to = run->to + row * plan->length * type_bytes(plan->to.type);
    float *results = (float *)(work + plan->results_at), *out = plan->to.type == LCTS_F32 ? (float *)to : results;
    fold_rows(run, rows, (float *)(work + plan->folded_at), plan->has_factors ? results : out);
    if (plan->has_factors) {
        uint8_t *factors = run->factors + row * plan->length * type_bytes(plan->factors.type);
        if (plan->factors.type != LCTS_F32) {
            plan->isa->to_f32[plan->factors.type](factors, work + plan->factors_at, length);
            factors = work + plan->factors_at;
        }
        plan->isa->damp(plan->damping, results, (const float *)factors, out, length);
    }
    if (plan->to.type != LCTS_F32) plan->isa->from_f32[plan->to.type](out, to, length);
}

static void run_share(const void *context, int thread, int threads) {
    const window_run *run = context;
    const window_plan *plan = run->plan;
    uint8_t *work = run->work + (size_t)thread * plan->thread_bytes;
    int64_t first = share_start(plan->shares, thread, threads), end = share_start(plan->shares, thread + 1, threads);
    if (plan->kind == FOLD_WINNER)
        memset((float *)run->to + first * plan->share_elements, 0, (size_t)((end - first) * plan->share_elements) * sizeof(float));
    first *= plan->rows / plan->shares;
    end *= plan->rows / plan->shares;

    row_cursor cursor;
    start_rows(&cursor, plan, first, work);
    for (int64_t row = first; row < end; row += plan->batch) {
        taps rows = list_batch(&cursor, plan, smaller(plan->batch, end - row), (int64_t *)(work + plan->starts_at));
        if (plan->kind == FOLD_WINNER) give_to_winners(run, &rows, row, (float *)(work + plan->results_at));
        else make_rows(run, &rows, row, work);
    }
}

static uint8_t *data_of(operand tensor, void *const *buffers) {
    return (uint8_t *)buffers[tensor.slot] + tensor.offset * type_bytes(tensor.type);
}

static void run_window(const void *context, void *const *buffers, void *work) {
    const window_plan *plan = context;
    uint8_t *factors = plan->has_factors ? data_of(plan->factors, buffers) : NULL;
    window_run run = {plan, data_of(plan->from, buffers), data_of(plan->to, buffers), factors, work};
    run_team(plan->threads, run_share, &run);
}

static void free_window(void *context) {
    window_plan *plan = context;
    for (int dim = 0; dim < plan->outer_count; dim++) free(plan->outer[dim].taps);
    free(plan->along);
    free(plan->lanes);
    free(plan);
}

/* From the innermost dim outwards, each joins the run, becomes the row's, or stays outside. */
static bool plan_dims(window_plan *plan, const window_shape *shape, bool backward) {
    int64_t stride = plan->run = plan->from_length = plan->length = shape->block;
    plan->rows = plan->widest = 1;
    for (int place = shape->rank - 1; place >= 0; place--) {
        const slide *along = &shape->slides[shape->order[place]];
        int64_t block = shape->order[place] == shape->block_dim ? shape->block : 1;
        int64_t size = divide_up(backward ? along->outputs : along->size, block);
        int64_t count = divide_up(backward ? along->size : along->outputs, block);
        bool slides = !changes_nothing(along), is_inner = !plan->along && !plan->outer_count;
        taps *table = slides ? new_taps(along, backward) : NULL;
        if (slides && !table) return false;
        if (!slides && (size == 1 || (is_inner && plan->run < LONGEST_RUN))) {
            if (is_inner) plan->from_length = plan->length = plan->run *= size;
        } else if (slides && is_inner && plan->run < LONG_RUN && plan->kind != FOLD_WINNER) {
            plan->along = table;
            plan->from_length *= size;
            plan->length *= count;
        } else {
            plan->outer[plan->outer_count++] = (outer_dim){count, stride, table};
            plan->rows *= count;
            plan->widest *= slides ? larger(table->widest, 1) : 1;
        }
        stride *= size;
    }
    /* Gradients are added where windows overlap, so then threads share out only the outermost, unchanged dims. */
    plan->shares = plan->kind == FOLD_WINNER ? 1 : plan->rows;
    for (int dim = plan->outer_count - 1; plan->kind == FOLD_WINNER && dim >= 0 && !plan->outer[dim].taps; dim--)
        plan->shares *= plan->outer[dim].count;
    plan->share_elements = stride / plan->shares;
    if (!plan->outer_count) plan->outer[plan->outer_count++] = (outer_dim){1, 0, NULL};
    return true;
}

/* Whole vectors of half the width do better than a part of a wide one. */
static const kernels *isa_for(const kernels *isa, int64_t count) {
    return count * (int64_t)sizeof(float) < isa->vector_bytes ? isa->narrower : isa;
}

static bool plan_folds(window_plan *plan) {
    int lanes = plan->isa->vector_bytes / (int)sizeof(float);
    plan->across_isa = isa_for(plan->isa, plan->from_length);
    plan->along_isa = isa_for(plan->isa, plan->run);
    bool fills_vectors = plan->run * (int64_t)sizeof(float) >= plan->along_isa->vector_bytes;
    return !plan->along || fills_vectors || (plan->lanes = new_lane_taps(plan->along, plan->run, lanes));
}

static void plan_work(window_plan *plan, int threads) {
    int64_t float_bytes = sizeof(float), index_bytes = sizeof(int64_t);
    int64_t fitting = BATCH_ELEMENTS / larger(plan->widest, larger(plan->from_length, plan->length));
    int64_t batch = plan->batch = plan->kind == FOLD_WINNER || fitting < 4 ? 1 : smaller(plan->rows, fitting / 4 * 4);
    int64_t listed = (plan->outer_count + batch) * plan->widest;
    plan->starts_at = reserve(&plan->thread_bytes, (batch + 1) * index_bytes);
    plan->positions_at = reserve(&plan->thread_bytes, listed * index_bytes);
    plan->weights_at = reserve(&plan->thread_bytes, listed * float_bytes);
    plan->folded_at = reserve(&plan->thread_bytes, (batch * plan->from_length + 2 * MAX_LANES) * float_bytes);
    plan->results_at = reserve(&plan->thread_bytes, batch * plan->length * float_bytes);
    plan->factors_at = reserve(&plan->thread_bytes, plan->has_factors ? batch * plan->length * float_bytes : 0);
    int64_t work = plan->rows * (plan->widest * plan->from_length + plan->length);
    plan->threads = (int)smaller(useful_threads(threads, work, THREAD_ELEMENTS), plan->shares);
}

static operand operand_of(const window_tensor *given) { return (operand){given->slot, given->tensor.dtype, given->tensor.offset}; }

verdict add_window(lcts_primitive *self, const window_shape *shape, window_pass pass) {
    window_plan *plan = malloc(sizeof *plan);
    if (!plan) return NO_MEMORY;
    *plan = (window_plan){.isa = self->isa, .kind = pass.kind, .damping = pass.damping, .has_factors = pass.factors};
    plan->from = operand_of(pass.from);
    plan->to = operand_of(pass.to);
    if (pass.factors) plan->factors = operand_of(pass.factors);
    if (!plan_dims(plan, shape, pass.backward) || !plan_folds(plan)) {
        free_window(plan);
        return NO_MEMORY;
    }
    plan_work(plan, self->problem->fields.threads);
    if (!self->path) self->path = plan->lanes ? "window_lanes" : plan->along ? "window_rows" : "window_runs";
    return add_loop(self, run_window, plan, free_window, (size_t)plan->threads * plan->thread_bytes);
}
