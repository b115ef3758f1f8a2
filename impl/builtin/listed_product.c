#include "listed_product.h"

#include <stdlib.h>

#include "threads.h"
#include "tuning.h"

static void append(listed_product *self, list *to, const void *item, size_t size) {
    if (to->count == to->room) {
        int64_t room = larger(16, 2 * to->room);
        void *items = self->lacks_memory ? NULL : realloc(to->items, (size_t)room * size);
        if (!items) {
            self->lacks_memory = true;
            return;
        }
        to->items = items;
        to->room = room;
    }
    memcpy((uint8_t *)to->items + (size_t)to->count++ * size, item, size);
}

void add_listed_row(listed_product *self, listed_row row) { append(self, &self->rows, &row, sizeof row); }
void add_listed_run(listed_product *self, listed_run run) { append(self, &self->runs, &run, sizeof run); }

void add_stretch(listed_product *self, int64_t first, sum_stretch added) {
    if (added.words < 1) return;
    int64_t longest = self->longest_stretch ? self->longest_stretch : INT64_MAX;
    sum_stretch *last = self->stretches.count > first ? (sum_stretch *)self->stretches.items + self->stretches.count - 1 : NULL;
    bool goes_on = last && last->a + last->words * self->a_step == added.a && last->b + last->words * self->b_step == added.b;
    if (goes_on && last->words + added.words <= longest) {
        last->words += added.words;
        return;
    }
    for (; added.words > longest; added.a += longest * self->a_step, added.b += longest * self->b_step, added.words -= longest)
        append(self, &self->stretches, &(sum_stretch){added.a, added.b, longest}, sizeof added);
    append(self, &self->stretches, &added, sizeof added);
}

static const span NOTHING = {INT64_MAX, INT64_MIN};

static void take_in(span *whole, int64_t one, int64_t another) {
    *whole = (span){smaller(whole->first, smaller(one, another)), larger(whole->end, larger(one, another))};
}

/* The spans leave out the width of a last row, which is near enough for prefetching. */
static void measure_run(const listed_product *self, const listed_run *run, listed_band *band) {
    span rows = NOTHING, words = NOTHING;
    for (int64_t i = 0; i < run->row_count; i++) {
        listed_row row = ((const listed_row *)self->rows.items)[run->first_row + i];
        take_in(&rows, row.a, row.a);
        if (!self->bands_add_up) take_in(&band->other, row.c, row.c);
    }
    for (int64_t i = 0; i < run->stretch_count; i++) {
        sum_stretch part = ((const sum_stretch *)self->stretches.items)[run->first_stretch + i];
        take_in(&words, part.a, part.a + (part.words - 1) * self->a_step);
        if (self->bands_add_up) take_in(&band->other, part.b, part.b + (part.words - 1) * self->b_step);
    }
    if (run->row_count && run->stretch_count) take_in(&band->a, rows.first + words.first, rows.end + words.end);
    band->visits += divide_up(run->row_count, TILE_ROWS) * run->stretch_count;
}

static const listed_band *band_at(const listed_product *self, int64_t band) { return (const listed_band *)self->bands.items + band; }
static int64_t first_run(const listed_product *self, int64_t band) { return band ? band_at(self, band - 1)->end_run : 0; }

void end_band(listed_product *self) {
    listed_band band = {self->runs.count, 0, NOTHING, NOTHING};
    if (self->prefetches && !self->lacks_memory)
        for (int64_t run = first_run(self, self->bands.count); run < band.end_run; run++)
            measure_run(self, (const listed_run *)self->runs.items + run, &band);
    append(self, &self->bands, &band, sizeof band);
}

typedef struct {
    const listed_product *product;
    void *const *buffers;
    uint8_t *work;
} listed_call;

static int64_t panel_count(const listed_product *self) { return divide_up(self->columns, self->isa->panel_width); }
static int64_t b_sum_count(const listed_product *self) { return self->b_sums.slot < 0 ? 0 : self->groups * self->columns; }

/* Bands that add up can be shared out only if each thread has totals of its own, which is worth it for small ones. */
static bool has_own_totals(const listed_product *self) {
    return self->bands_add_up && self->threads > 1 && self->bands.count >= self->threads && self->c_bytes <= OWN_TOTALS_BYTES;
}

/* Offsets in one thread's work memory. */
typedef struct {
    size_t sums, widened, c, b_sums, total;
} work_plan;

static work_plan plan_work(const listed_product *self) {
    work_plan plan = {0};
    plan.sums = reserve(&plan.total, self->finish.type ? self->band_rows * self->isa->panel_width * 4 : 0);
    plan.widened = reserve(&plan.total, self->kind == LISTED_S16 ? 2 * self->b.panel_step : 0);
    plan.c = reserve(&plan.total, has_own_totals(self) ? self->c_bytes : 0);
    plan.b_sums = reserve(&plan.total, has_own_totals(self) ? b_sum_count(self) * 4 : 0);
    return plan;
}

size_t listed_work_bytes(const listed_product *self) { return (size_t)self->threads * plan_work(self).total; }

/* One thread's place in the product. */
typedef struct {
    const listed_product *product;
    void *const *buffers;
    uint8_t *a, *b, *c, *b_sums, *sums, *widened;
    prefetch_stream streams[PREFETCH_STREAMS];
} listed_worker;

/* An empty tensor may have no buffer. Nothing is then read from it. */
static uint8_t *origin_of(void *const *buffers, const listed_operand *of) {
    return of->slot >= 0 && buffers[of->slot] ? (uint8_t *)buffers[of->slot] + of->origin : NULL;
}

static uint8_t *panel_of(uint8_t *origin, const listed_operand *of, int64_t group, int64_t panel) {
    return origin ? origin + group * of->group_step + panel * of->panel_step : NULL;
}

/* The sums of B's columns over the tile's stretches, as its product with a row of ones. */
static void sum_columns(const listed_product *self, listed_tile tile, uint32_t *sums) {
    uint8_t ones[MAX_PANEL_WIDTH];
    memset(ones, 1, sizeof ones);
    if (self->kind == LISTED_S16_S8 || self->kind == LISTED_S16) memcpy(ones, (int16_t[]){1, 1}, 4);
    memset(sums, 0, MAX_PANEL_WIDTH * sizeof *sums);
    const sum_stretch *parts = tile.stretches, *end = parts + tile.stretch_count;
    tile.a = ones, tile.a_step = 0, tile.c = (uint8_t *)sums, tile.start = NULL;
    tile.rows = &(listed_row){0, 0}, tile.row_count = tile.stretch_count = 1;
    for (; parts < end; parts++) {
        tile.stretches = &(sum_stretch){0, parts->b, parts->words};
        self->isa->listed[self->kind](&tile);
    }
}

/* sum((a - z) b) = sum(a b) - z sum(b). The last term is the same for all the rows of a run. */
static void run_shifted_tile(const listed_product *self, listed_tile tile, uint32_t zero_point) {
    uint32_t sums[MAX_PANEL_WIDTH], start[MAX_PANEL_WIDTH] = {0};
    size_t count = (size_t)tile.columns;
    sum_columns(self, tile, sums);
    if (tile.start) {
        self->isa->subtract_products(start, sums, zero_point, sums, 0, count);
        tile.start = (const uint8_t *)start;
    } else {
        for (ptrdiff_t i = 0; i < tile.row_count; i++)
            self->isa->subtract_products((uint32_t *)(tile.c + tile.rows[i].c), sums, zero_point, sums, 0, count);
    }
    self->isa->listed[self->kind](&tile);
}

static void add_rows_of_b(const listed_product *self, const listed_tile *tile, float *totals) {
    if (tile->start) memset(totals, 0, (size_t)tile->columns * sizeof *totals);
    for (const sum_stretch *part = tile->stretches; part < tile->stretches + tile->stretch_count; part++) {
        cell_block rows = {.x = (const float *)(tile->b + part->b), .sets = 1, .rows = part->words, .width = tile->columns,
                           .row_stride = tile->b_step / 4, .totals = totals};
        self->isa->cells[TOTAL_SUM](&rows);
    }
}

static void run_panel(listed_worker *worker, int64_t band, int64_t group, int64_t panel) {
    static const float zeros[MAX_PANEL_WIDTH];
    static const sum_stretch none;
    const listed_product *self = worker->product;
    const int64_t width = self->isa->panel_width, column = group * self->columns + panel * width;
    listed_tile tile = {.a = panel_of(worker->a, &self->a, group, panel), .b = panel_of(worker->b, &self->b, group, panel),
                        .a_step = self->a_step, .b_step = self->b_step, .columns = (int)smaller(width, self->columns - panel * width),
                        .streams = worker->streams[0].step || worker->streams[1].step ? worker->streams : NULL};
    if (self->kind == LISTED_S16) {
        self->isa->s8_to_s16(tile.b, worker->widened, (size_t)self->b.panel_step);
        tile.b = worker->widened;
    }
    const uint8_t *bias = panel_of(origin_of(worker->buffers, &self->bias), &self->bias, group, panel);
    uint8_t *c = panel_of(worker->c, &self->c, group, panel), *sums = self->finish.type ? worker->sums : c;
    uint32_t zero_point = (uint32_t)self->shift + (self->has_zero_point ? *(uint32_t *)worker->buffers[LCTS_ZERO_POINTS + LCTS_SRC] : 0);
    for (int64_t index = first_run(self, band); index < band_at(self, band)->end_run; index++) {
        const listed_run *run = (const listed_run *)self->runs.items + index;
        tile.start = run->accumulates ? NULL : bias ? bias : (const uint8_t *)zeros;
        tile.stretch_count = run->stretch_count;
        tile.stretches = run->stretch_count ? (const sum_stretch *)self->stretches.items + run->first_stretch : &none;
        if (run->sums_b) {
            add_rows_of_b(self, &tile, (float *)worker->b_sums + column);
            continue;
        }
        tile.c = sums + run->c;
        tile.rows = (const listed_row *)self->rows.items + run->first_row;
        tile.row_count = run->row_count;
        if (zero_point) run_shifted_tile(self, tile, zero_point);
        else self->isa->listed[self->kind](&tile);
    }
    if (!self->finish.type) return;
    finish last = self->finish;
    last.buffers = worker->buffers;
    int64_t first_row = band * self->band_rows;
    finish_panel(self->isa, &last, column,
                 (finished_panel){.sums = (uint32_t *)sums, .to = c + first_row * self->row_bytes, .stride = self->row_bytes,
                                  .rows = smaller(self->band_rows, self->rows.count - first_row), .columns = tile.columns});
}

/* What the next band uses of an operand, and this one does not. */
static prefetch_stream stream_of(const uint8_t *origin, span now, span next, int64_t visits) {
    int64_t first = larger(now.end, next.first);
    if (!visits || first >= next.end || next.end - first > MOST_PREFETCHED_BYTES) return (prefetch_stream){0};
    return (prefetch_stream){(uintptr_t)origin + (uintptr_t)first, divide_up(next.end - first, visits)};
}

/* A panel takes a few bytes of each position, which the hardware does not see as a stream. */
static void aim_streams(listed_worker *worker, int64_t band) {
    const listed_product *self = worker->product;
    const listed_band *now = band_at(self, band), *next = band + 1 < self->bands.count ? now + 1 : now;
    int64_t visits = now->visits * self->groups * panel_count(self);
    span written = now->other, to_write = next->other;
    if (self->finish.type) {
        int64_t bytes = self->band_rows * self->row_bytes;
        written = NOTHING, to_write = (span){(band + 1) * bytes, smaller((band + 2) * bytes, self->rows.count * self->row_bytes)};
    }
    worker->streams[0] = stream_of(worker->a, now->a, next->a, visits);
    worker->streams[1] = stream_of(self->bands_add_up ? worker->b : worker->c, written, to_write, visits);
}

/* The panels of all the groups of all the bands are numbered in that order. */
static void run_panels(listed_worker *worker, int64_t first, int64_t end) {
    const listed_product *self = worker->product;
    int64_t panels = panel_count(self), per_band = self->groups * panels;
    for (int64_t at = first; at < end; at++) {
        if (at == first || at % per_band == 0) aim_streams(worker, at / per_band);
        run_panel(worker, at / per_band, at % per_band / panels, at % panels);
    }
}

/* Adds this thread's share of the other threads' totals, which lie `apart` bytes from each other, to the first's. */
static void add_totals(const kernels *isa, uint8_t *totals, const uint8_t *others, size_t apart, int64_t count, int thread, int threads) {
    int64_t first = share_start(count, thread, threads), share = share_start(count, thread + 1, threads) - first;
    for (int other = 1; share && other < threads; other++) {
        float *to = (float *)totals + first;
        isa->binary[LCTS_ADD]((floats){to, 1}, (floats){(const float *)(others + (size_t)other * apart) + first, 1}, to, (size_t)share);
    }
}

static void run_with_own_totals(const listed_call *call, listed_worker worker, int thread, int threads) {
    const listed_product *self = call->product;
    const work_plan at = plan_work(self);
    uint8_t *c = worker.c, *b_sums = worker.b_sums, *work = call->work + (size_t)thread * at.total;
    if (thread) worker.c = memset(work + at.c, 0, at.total - at.c), worker.b_sums = work + at.b_sums;
    int64_t per_band = self->groups * panel_count(self), bands = self->bands.count;
    run_panels(&worker, share_start(bands, thread, threads) * per_band, share_start(bands, thread + 1, threads) * per_band);
    wait_for_team(threads);
    add_totals(self->isa, c, call->work + at.c, at.total, self->c_bytes / 4, thread, threads);
    add_totals(self->isa, b_sums, call->work + at.b_sums, at.total, b_sum_count(self), thread, threads);
}

/* Threads share out the bands and their panels; or only one of the two, where the bands add up. */
static void run_share(const void *context, int thread, int threads) {
    const listed_call *call = context;
    const listed_product *self = call->product;
    const work_plan at = plan_work(self);
    listed_worker worker = {.product = self, .buffers = call->buffers,
                            .a = origin_of(call->buffers, &self->a), .b = origin_of(call->buffers, &self->b),
                            .c = origin_of(call->buffers, &self->c), .b_sums = origin_of(call->buffers, &self->b_sums)};
    if (at.total) worker.sums = call->work + (size_t)thread * at.total + at.sums, worker.widened = worker.sums - at.sums + at.widened;
    if (has_own_totals(self)) {
        run_with_own_totals(call, worker, thread, threads);
        return;
    }
    int64_t turns = self->bands_add_up ? self->bands.count : 1, shared = self->bands.count / turns * self->groups * panel_count(self);
    for (int64_t turn = 0; turn < turns; turn++)
        run_panels(&worker, turn * shared + share_start(shared, thread, threads), turn * shared + share_start(shared, thread + 1, threads));
}

void run_listed_product(const void *plan, void *const *buffers, void *work) {
    const listed_product *self = plan;
    if (self->bands.count) run_team(self->threads, run_share, &(listed_call){self, buffers, work});
}

void free_listed_product(void *plan) {
    listed_product *self = plan;
    free(self->rows.items);
    free(self->stretches.items);
    free(self->runs.items);
    free(self->bands.items);
    free(self);
}
