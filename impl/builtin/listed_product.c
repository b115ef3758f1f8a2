#include "listed_product.h"

#include <stdlib.h>

#include "threads.h"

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
void end_band(listed_product *self) { append(self, &self->band_ends, &self->runs.count, sizeof(int64_t)); }

void add_stretch(listed_product *self, int64_t first, sum_stretch added) {
    if (added.words < 1) return;
    sum_stretch *last = self->stretches.count > first ? (sum_stretch *)self->stretches.items + self->stretches.count - 1 : NULL;
    if (last && last->a + last->words * self->a_step == added.a && last->b + last->words * self->b_step == added.b)
        last->words += added.words;
    else append(self, &self->stretches, &added, sizeof added);
}

typedef struct {
    const listed_product *product;
    void *const *buffers;
    uint8_t *work;
} listed_call;

static int64_t band_bytes(const listed_product *self) { return round_up(self->band_rows * self->isa->panel_width * 4, CACHE_LINE); }

size_t listed_work_bytes(const listed_product *self) { return self->finish.type ? (size_t)(self->threads * band_bytes(self)) : 0; }

/* An empty tensor may have no buffer. Nothing is then read from it. */
static uint8_t *address(const listed_call *call, const listed_operand *of, int64_t group, int64_t panel) {
    uint8_t *buffer = call->buffers[of->slot];
    return buffer ? buffer + of->origin + group * of->group_step + panel * of->panel_step : NULL;
}

/* The sums of B's columns over the tile's stretches, as its product with a row of ones. */
static void sum_columns(const listed_product *self, listed_tile tile, uint32_t *sums) {
    uint8_t ones[MAX_PANEL_WIDTH];
    memset(ones, 1, sizeof ones);
    if (self->kind == LISTED_S16_S8) memcpy(ones, (int16_t[]){1, 1}, 4);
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

static void run_panel(const listed_call *call, int thread, int64_t band, int64_t group, int64_t panel) {
    static const float zeros[MAX_PANEL_WIDTH];
    static const sum_stretch none;
    const listed_product *self = call->product;
    const int64_t *ends = self->band_ends.items, width = self->isa->panel_width;
    listed_tile tile = {.a = address(call, &self->a, group, panel), .b = address(call, &self->b, group, panel),
                        .a_step = self->a_step, .b_step = self->b_step,
                        .columns = (int)smaller(width, self->columns - panel * width)};
    const uint8_t *start = self->bias.slot >= 0 ? address(call, &self->bias, group, panel) : (const uint8_t *)zeros;
    uint8_t *c = address(call, &self->c, group, panel), *sums = self->finish.type ? call->work + thread * band_bytes(self) : c;
    uint32_t zero_point = (uint32_t)self->shift + (self->has_zero_point ? *(uint32_t *)call->buffers[LCTS_ZERO_POINTS + LCTS_SRC] : 0);
    for (int64_t index = band ? ends[band - 1] : 0; index < ends[band]; index++) {
        const listed_run *run = (const listed_run *)self->runs.items + index;
        tile.c = sums + run->c;
        tile.start = run->accumulates ? NULL : start;
        tile.rows = (const listed_row *)self->rows.items + run->first_row;
        tile.row_count = run->row_count;
        tile.stretch_count = run->stretch_count;
        tile.stretches = run->stretch_count ? (const sum_stretch *)self->stretches.items + run->first_stretch : &none;
        if (zero_point) run_shifted_tile(self, tile, zero_point);
        else self->isa->listed[self->kind](&tile);
    }
    if (!self->finish.type) return;
    finish last = self->finish;
    last.buffers = call->buffers;
    int64_t first_row = band * self->band_rows;
    finish_panel(self->isa, &last, group * self->columns + panel * width,
                 (finished_panel){.sums = (uint32_t *)sums, .to = c + first_row * self->row_bytes, .stride = self->row_bytes,
                                  .rows = smaller(self->band_rows, self->rows.count - first_row), .columns = tile.columns});
}

/* Threads share out the bands and their panels; or just the panels, where the bands add up. */
static void run_share(const void *context, int thread, int threads) {
    const listed_product *self = ((const listed_call *)context)->product;
    int64_t panels = divide_up(self->columns, self->isa->panel_width), per_band = self->groups * panels;
    int64_t turns = self->bands_add_up ? self->band_ends.count : 1, shared = self->band_ends.count / turns * per_band;
    for (int64_t turn = 0; turn < turns; turn++)
        for (int64_t at = share_start(shared, thread, threads); at < share_start(shared, thread + 1, threads); at++)
            run_panel(context, thread, turn + at / per_band, at % per_band / panels, at % panels);
}

void run_listed_product(const void *plan, void *const *buffers, void *work) {
    const listed_product *self = plan;
    if (self->band_ends.count) run_team(self->threads, run_share, &(listed_call){self, buffers, work});
}

void free_listed_product(void *plan) {
    listed_product *self = plan;
    free(self->rows.items);
    free(self->stretches.items);
    free(self->runs.items);
    free(self->band_ends.items);
    free(self);
}
