#include "window.h"

#include <stdlib.h>

#include "threads.h"
#include "tuning.h"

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

    row_plan rows;
    int64_t run, from_length, length; /* of a row of the source, and of one that is made */
    taps *along;                      /* the row; NULL if it is one run */
    lane_taps *lanes;                 /* the same, if a run is less than a vector */
    int64_t reach, gap;               /* positions on each side that a damped row sums; zeros before each folded row */
    int64_t shares, share_elements;   /* parts of the source that no window crosses */

    int threads;
    size_t thread_bytes, folded_at, folded_bytes, results_at, factors_at;
} window_plan;

typedef struct {
    const window_plan *plan;
    uint8_t *from, *to, *factors, *work;
} window_run;

static bool is_damped(const window_plan *plan) { return plan->kind == FOLD_SQUARES; }

/* The rows of the source that make some rows of the target, from `first` on. */
typedef struct {
    taps taps;
    int64_t origin, first;
} listed_batch;

static const uint8_t *source_at(const window_run *run, int64_t position) { return run->from + position * type_bytes(run->plan->from.type); }

/* Folds the rows that make each one. */
static void fold_across(const window_run *run, const listed_batch *rows, float *out) {
    const window_plan *plan = run->plan;
    plan->across_isa->fold[plan->from.type](plan->kind, &rows->taps, source_at(run, rows->origin), 1, out, (size_t)plan->from_length,
                                            (size_t)(plan->from_length + plan->gap));
}

static void give_to_winners(const window_run *run, const listed_batch *row, float *winners) {
    const window_plan *plan = run->plan;
    const float *gradients = (const float *)run->factors + row->first * plan->length;
    fold_across(run, row, winners);
    for (int64_t i = 0; i < plan->length; i++) {
        int32_t winner;
        memcpy(&winner, winners + i, sizeof winner);
        ((float *)run->to)[row->origin + row->taps.positions[winner] + i] += gradients[i];
    }
}

static void fold_rows(const window_run *run, const listed_batch *rows, float *folded, float *out) {
    const window_plan *plan = run->plan;
    const taps *across = &rows->taps;
    int64_t entry = across->starts[0];
    row_batch batch = {folded, out, across->outputs, plan->from_length, plan->length};
    bool only_copies = across->outputs == 1 && across->starts[1] == entry + 1 && across->weights[entry] == 1 && plan->from.type == LCTS_F32;
    if (only_copies && plan->along && !plan->lanes) batch.from = (const float *)source_at(run, rows->origin + across->positions[entry]);
    else fold_across(run, rows, plan->along ? folded : out);
    if (plan->lanes) plan->isa->fold_lanes(plan->kind, plan->lanes, &batch);
    else if (plan->along) plan->along_isa->fold_runs(plan->kind, plan->along, (size_t)plan->run, &batch);
}

static void damp_rows(const window_run *run, const listed_batch *rows, uint8_t *work, float *out) {
    const window_plan *plan = run->plan;
    const taps *across = &rows->taps;
    float *folded = (float *)(work + plan->folded_at) + plan->gap;
    fold_across(run, rows, folded);
    const uint8_t *factors = run->factors + rows->first * plan->length * type_bytes(plan->factors.type);
    if (plan->factors.type != LCTS_F32) {
        plan->isa->to_f32[plan->factors.type](factors, work + plan->factors_at, (size_t)(across->outputs * plan->length));
        factors = work + plan->factors_at;
    }
    int64_t unread = rows->origin + across->positions[across->starts[across->outputs] - 1] + plan->from_length;
    damped_batch batch = {{folded, out, across->outputs, plan->from_length + plan->gap, plan->length}, (const float *)factors,
                          plan->reach, plan->run, (uintptr_t)source_at(run, unread)};
    plan->isa->damp(plan->damping, &batch);
}

static void make_rows(const window_run *run, const listed_batch *rows, uint8_t *work) {
    const window_plan *plan = run->plan;
    uint8_t *to = run->to + rows->first * plan->length * type_bytes(plan->to.type);
    float *out = (float *)(plan->to.type == LCTS_F32 ? to : work + plan->results_at);
    if (is_damped(plan)) damp_rows(run, rows, work, out);
    else fold_rows(run, rows, (float *)(work + plan->folded_at), out);
    if (plan->to.type != LCTS_F32) plan->isa->from_f32[plan->to.type](out, to, (size_t)(rows->taps.outputs * plan->length));
}

static void run_share(const void *context, int thread, int threads) {
    const window_run *run = context;
    const window_plan *plan = run->plan;
    uint8_t *work = run->work + (size_t)thread * plan->thread_bytes;
    int64_t first = share_start(plan->shares, thread, threads), end = share_start(plan->shares, thread + 1, threads);
    if (plan->kind == FOLD_WINNER)
        memset((float *)run->to + first * plan->share_elements, 0, (size_t)((end - first) * plan->share_elements) * sizeof(float));
    if (is_damped(plan)) memset(work + plan->folded_at, 0, plan->folded_bytes);
    first *= plan->rows.count / plan->shares;
    end *= plan->rows.count / plan->shares;

    row_cursor cursor;
    start_rows(&cursor, &plan->rows, first, work);
    for (listed_batch rows = {.first = first}; rows.first < end; rows.first += plan->rows.batch) {
        rows.taps = next_rows(&cursor, smaller(plan->rows.batch, end - rows.first), &rows.origin);
        if (plan->kind == FOLD_WINNER) give_to_winners(run, &rows, (float *)(work + plan->results_at));
        else make_rows(run, &rows, work);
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
    for (int dim = 0; dim < plan->rows.dim_count; dim++) free(plan->rows.dims[dim].taps);
    free(plan->along);
    free(plan->lanes);
    free(plan);
}

/* From the innermost dim outwards, each joins the run, becomes the row's, or stays outside. */
static bool plan_dims(window_plan *plan, const window_shape *shape, bool backward) {
    row_plan *rows = &plan->rows;
    int64_t stride = plan->run = plan->from_length = plan->length = shape->block;
    rows->count = rows->widest = 1;
    for (int place = shape->rank - 1; place >= 0; place--) {
        const slide *along = &shape->slides[shape->order[place]];
        int64_t block = shape->order[place] == shape->block_dim ? shape->block : 1;
        int64_t size = divide_up(backward ? along->outputs : along->size, block);
        int64_t count = divide_up(backward ? along->size : along->outputs, block);
        bool slides = !changes_nothing(along), is_inner = !plan->along && !rows->dim_count;
        taps *table = slides ? new_taps(along, backward) : NULL;
        if (slides && !table) return false;
        if (!slides && (size == 1 || (is_inner && plan->run < LONGEST_RUN))) {
            if (is_inner) plan->from_length = plan->length = plan->run *= size;
        } else if (slides && is_inner && plan->run < LONG_RUN && plan->kind != FOLD_WINNER) {
            plan->along = table;
            plan->reach = along->pad_left;
            plan->from_length *= size;
            plan->length *= count;
        } else {
            rows->dims[rows->dim_count++] = (outer_dim){count, stride, table};
            rows->count *= count;
            rows->widest *= slides ? larger(table->widest, 1) : 1;
        }
        stride *= size;
    }
    /* Gradients are added where windows overlap, so then threads share out only the outermost, unchanged dims. */
    plan->shares = plan->kind == FOLD_WINNER ? 1 : rows->count;
    for (int dim = rows->dim_count - 1; plan->kind == FOLD_WINNER && dim >= 0 && !rows->dims[dim].taps; dim--)
        plan->shares *= rows->dims[dim].count;
    plan->share_elements = stride / plan->shares;
    if (!rows->dim_count) rows->dims[rows->dim_count++] = (outer_dim){1, 0, NULL};
    return true;
}

static bool plan_folds(window_plan *plan) {
    int lanes = plan->isa->vector_bytes / (int)sizeof(float);
    plan->across_isa = isa_for(plan->isa, plan->from_length);
    if (is_damped(plan)) {
        plan->gap = round_up(plan->reach * plan->run, lanes);
        return true;
    }
    plan->along_isa = isa_for(plan->isa, plan->run);
    bool fills_vectors = plan->run * (int64_t)sizeof(float) >= plan->along_isa->vector_bytes;
    return !plan->along || fills_vectors || (plan->lanes = new_lane_taps(plan->along, plan->run, lanes));
}

static void plan_work(window_plan *plan, int threads) {
    row_plan *rows = &plan->rows;
    int64_t float_bytes = sizeof(float), fitting = BATCH_ELEMENTS / larger(rows->widest, larger(plan->gap + plan->from_length, plan->length));
    int64_t batch = rows->batch = plan->kind == FOLD_WINNER || fitting < 4 ? 1 : smaller(rows->count, fitting / 4 * 4);
    int64_t work = rows->count * (rows->widest * plan->from_length + plan->length);
    plan->threads = (int)smaller(useful_threads(threads, work, THREAD_ELEMENTS), plan->shares);
    finish_row_plan(rows, plan->threads, &plan->thread_bytes);
    plan->folded_bytes = (size_t)((batch * (plan->gap + plan->from_length) + plan->gap + 2 * MAX_LANES) * float_bytes);
    plan->folded_at = reserve(&plan->thread_bytes, (int64_t)plan->folded_bytes);
    plan->results_at = reserve(&plan->thread_bytes, batch * plan->length * float_bytes);
    plan->factors_at = reserve(&plan->thread_bytes, is_damped(plan) ? batch * plan->length * float_bytes : 0);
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
