/* Cuts a nest into units, shares them among threads, and runs passes over one. */
#include "threads.h"
#include "tuning.h"
#include "unit.h"

enum { CELL_ARRAYS = 5 };   /* a, b, c, d and spare */
enum { SETS_TOGETHER = 4 }; /* go through a pass side by side */

static int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, a % b) : a; }

/* Whether a unit can be one stretch of memory that stays in cache. */
static bool has_small_sets(nest all) { return all.slabs == 1 && all.rows * all.width * all.group <= CACHED_ELEMENTS; }

/* A softmax reads back what it has stored, so it cannot be converted in pieces. A row must fit the cache as a piece. */
bool can_convert(const reducer *self) {
    return has_small_sets(self->nest) || (self->routine != softmax_unit && self->nest.width <= CACHED_ELEMENTS);
}

static bool converts(const reducer *self) { return self->arrays[ARRAY_X].narrow_type || self->arrays[ARRAY_OUT].narrow_type; }

/* Otherwise, what has a narrow type is converted in each pass, a piece at a time. */
static bool converts_units(const reducer *self) { return converts(self) && has_small_sets(self->nest); }

/* A unit is some whole sets, or a panel of one, and never splits a group. */
static void size_units(reducer *self, bool has_one_pass) {
    nest all = self->nest;
    int64_t depth = all.slabs * all.rows, wanted = has_one_pass || all.slabs == 1 ? SETS_ELEMENTS : UNIT_ELEMENTS / 4;
    self->unit_width = all.width;
    if (all.width % all.group == 0 && !converts(self)) {
        bool stays_cached = !has_one_pass && depth * NARROWEST_PANEL <= CACHED_ELEMENTS;
        int64_t least = stays_cached ? larger(NARROWEST_PANEL, UNIT_ELEMENTS / depth) : UNIT_ELEMENTS;
        int64_t step = all.group / common_divisor(all.group, MAX_LANES) * MAX_LANES;
        self->unit_width = smaller(all.width, round_up(divide_up(all.width, larger(1, all.width / least)), step));
    }
    int64_t sets = self->unit_width < all.width ? 1 : larger(1, wanted / (all.rows * all.width));
    /* A layer normalisation prefetches one unit while it works on another, so both have to fit the first-level cache. */
    self->prefetches = self->routine == normalize_unit && !self->channels && all.width == 1 && sets > SETS_TOGETHER;
    if (self->prefetches) sets = larger(1, UNIT_ELEMENTS / all.rows / SETS_TOGETHER) * SETS_TOGETHER;
    else if (converts_units(self)) sets = larger(1, UNIT_ELEMENTS / (all.rows * all.width)); /* and so does a converted unit */
    self->unit_sets = smaller(all.sets, round_up(sets, all.group / common_divisor(all.group, all.width)));
}

static int64_t panel_count(const reducer *self) { return divide_up(self->nest.width, self->unit_width); }
static int64_t unit_count(const reducer *self) { return divide_up(self->nest.sets, self->unit_sets) * panel_count(self); }

size_t finish_reducer(reducer *self, int threads, bool has_one_pass) {
    nest all = self->nest;
    size_units(self, has_one_pass);
    int64_t units = unit_count(self);
    self->threads = useful_threads(threads, all.slabs * all.sets * all.rows * all.width, THREAD_ELEMENTS);
    self->shares_units = units < 4 * self->threads && units % self->threads && larger(all.slabs, all.rows) >= self->threads &&
                         !converts_units(self);
    int64_t cell_bytes = self->unit_sets * self->unit_width * (int64_t)sizeof(float);
    self->cell_bytes = (size_t)round_up(cell_bytes, CACHE_LINE);
    self->thread_bytes = CELL_ARRAYS * self->cell_bytes;
    int64_t converted = converts_units(self) ? self->unit_sets * all.rows * all.width : larger(PIECE_ELEMENTS, all.width);
    if (converts(self)) reserve(&self->thread_bytes, converted * (int64_t)sizeof(float));
    return (size_t)self->threads * self->thread_bytes;
}

static float *cell_array(const reducer_unit *self, int thread, int index) {
    return (float *)(self->work + (size_t)thread * self->plan->thread_bytes + (size_t)index * self->plan->cell_bytes);
}

static void advance(cell_block *block, int64_t elements) {
    if (block->x) block->x += elements;
    if (block->y) block->y += elements;
    if (block->out) block->out += elements;
}

/* Otherwise memory would be idle in all passes but the first and the last, and serve one direction at a time in those. */
static uintptr_t upcoming_memory(const reducer_unit *self, const cell_block *block) {
    if (self->plan->prefetches && block->totals) return (uintptr_t)block->out;
    if (!self->plan->prefetches || !self->arrays[ARRAY_X]) return (uintptr_t)block->x;
    return (uintptr_t)block->x + (uintptr_t)(block->sets * block->set_stride) * sizeof(float);
}

static void run_kernel(const kernels *isa, cell_pass pass, const cell_block *block) {
    isa_for(isa, block->width == 1 ? block->rows : block->width)->cells[pass](block);
}

static void widen(const reducer_unit *self, int64_t start, int64_t count, cell_block *block) {
    int x_type = self->plan->arrays[ARRAY_X].narrow_type;
    if (x_type) {
        self->plan->isa->to_f32[x_type](self->narrow_x + start * type_bytes(x_type), self->buffer, (size_t)count);
        block->x = self->buffer;
    }
    if (self->plan->arrays[ARRAY_OUT].narrow_type) block->out = self->buffer;
}

static void scale_results(const reducer_unit *self, int algorithm, const float *scale, int64_t count) {
    if (scale) self->plan->isa->binary[algorithm]((floats){self->buffer, 1}, (floats){scale, 0}, self->buffer, (size_t)count);
}

/* The last scale is applied in registers, where the ISA can. */
static void narrow(const reducer_unit *self, int64_t start, int64_t count) {
    const kernels *isa = self->plan->isa;
    int type = self->plan->arrays[ARRAY_OUT].narrow_type;
    if (!type) return;
    uint8_t *out = self->narrow_out + start * type_bytes(type);
    const float *last = self->arrays[ARRAY_DST_SCALE];
    scale_results(self, LCTS_MUL, self->arrays[ARRAY_SRC_SCALE], count);
    if (last && isa->mixed_types >> type & 1 && count >= isa->vector_bytes) {
        typed_values results = {(const uint8_t *)self->buffer, LCTS_F32}, scale = {(const uint8_t *)last, 0};
        isa->mixed_binary[self->unscaling](results, scale, out, type, (size_t)count);
        return;
    }
    scale_results(self, self->unscaling, last, count);
    isa->from_f32[type](self->buffer, out, (size_t)count);
}

/* A piece is some whole sets of a slab, or some rows of one set. */
static void run_in_pieces(const reducer_unit *self, cell_pass pass, const cell_block *slab, int64_t start) {
    int64_t rows = larger(1, PIECE_ELEMENTS / slab->width);
    int64_t sets = slab->rows < self->plan->nest.rows ? 1 : larger(1, rows / slab->rows);
    for (int64_t set = 0; set < slab->sets; set += sets)
        for (int64_t row = 0; row < slab->rows; row += rows) {
            cell_block piece = *slab;
            int64_t offset = set * slab->set_stride + row * slab->width, cell = set * slab->width;
            piece.sets = smaller(sets, slab->sets - set);
            piece.rows = smaller(rows, slab->rows - row);
            advance(&piece, offset);
            piece.a += cell, piece.b += cell, piece.c += cell, piece.d += cell;
            if (piece.totals) piece.totals += cell;
            piece.squares += cell;
            piece.scale += row * piece.scale_step;
            piece.shift += row * piece.shift_step;
            int64_t count = piece.sets * piece.rows * piece.width;
            widen(self, start + offset, count, &piece);
            run_kernel(self->plan->isa, pass, &piece);
            if (!piece.totals) narrow(self, start + offset, count);
        }
}

static void run_pass(const reducer_unit *self, cell_pass pass, float *totals) {
    const reducer *plan = self->plan;
    cell_block block = self->block;
    block.totals = totals;
    int64_t slab_elements = plan->nest.sets * block.set_stride;
    bool in_pieces = converts(plan) && !converts_units(plan);
    for (int64_t slab = 0; slab < self->slabs && block.rows; slab++) {
        if (slab) advance(&block, slab_elements);
        block.upcoming = in_pieces ? (uintptr_t)self->buffer : upcoming_memory(self, &block);
        if (in_pieces) run_in_pieces(self, pass, &block, self->start + slab * slab_elements);
        else run_kernel(plan->isa, pass, &block);
    }
}

void store_pass(const reducer_unit *self, cell_pass pass) { run_pass(self, pass, NULL); }

static void fill(const kernels *isa, float *values, int64_t count, float value) {
    /* The arrays of cells end on a cache line's boundary. */
    for (int64_t i = 0; i < count; i += MAX_LANES) isa->repeat(value, values + i);
}

void fill_cells(const reducer_unit *self, float *cells, float value) { fill(self->plan->isa, cells, self->count, value); }

/* The pass that combines another's totals. */
static cell_pass merging(cell_pass pass) { return pass <= TOTAL_MUL ? pass : TOTAL_SUM; }

/* Gives every thread the totals of what all have in their spare cells. */
static void merge_shares(const reducer_unit *self, cell_pass pass, float *totals) {
    wait_for_team(self->parts);
    fill_cells(self, totals, empty_total(pass));
    cell_block shares = {.x = cell_array(self, 0, CELL_ARRAYS - 1), .sets = 1, .rows = self->parts, .width = self->count, .totals = totals};
    shares.row_stride = (ptrdiff_t)(self->plan->thread_bytes / sizeof(float));
    run_kernel(self->plan->isa, merging(pass), &shares);
    wait_for_team(self->parts);
}

void fold_pass(const reducer_unit *self, cell_pass pass, float *totals) {
    float *own = self->parts > 1 ? self->spare : totals;
    fill_cells(self, own, empty_total(pass));
    if (pass == TOTAL_MOMENTS) fill_cells(self, self->b, 0);
    run_pass(self, pass, own);
    if (self->parts == 1) return;
    merge_shares(self, pass, totals);
    if (pass != TOTAL_MOMENTS) return;
    memcpy(self->spare, self->b, (size_t)self->count * sizeof(float));
    merge_shares(self, pass, self->b);
}

/* Four cells are stored at once. The last four of a group may overlap those before. */
static void spread(const reducer_unit *self, const float *groups, float *cells) {
    int64_t size = self->plan->nest.group;
    if (size == 1) {
        memcpy(cells, groups, (size_t)self->count * sizeof(float));
        return;
    }
    for (const float *end = cells + self->count; cells < end; groups++, cells += size) {
        const float four[4] = {*groups, *groups, *groups, *groups};
        if (size < 4) cells[0] = cells[1] = cells[size - 1] = *groups;
        else memcpy(cells + size - 4, four, sizeof four);
        for (int64_t i = 0; i + 4 < size; i += 4) memcpy(cells + i, four, sizeof four);
    }
}

void merge_groups(const reducer_unit *self, cell_pass pass, float *totals) {
    int64_t size = self->plan->nest.group;
    if (size == 1) return;
    cell_block groups = {.x = totals, .sets = self->count / size, .rows = size, .width = 1, .set_stride = size, .row_stride = 1};
    groups.totals = self->spare;
    fill(self->plan->isa, groups.totals, groups.sets, empty_total(pass));
    run_kernel(self->plan->isa, merging(pass), &groups);
    spread(self, groups.totals, totals);
}

void read_groups(const reducer_unit *self, int array, float *cells) {
    spread(self, self->arrays[array] + self->first / self->plan->nest.group, cells);
}

void write_groups(const reducer_unit *self, int array, const float *cells) {
    if (self->part || !self->arrays[array]) return;
    int64_t size = self->plan->nest.group;
    float *groups = self->arrays[array] + self->first / size;
    for (int64_t i = 0; i < self->count; i += size) *groups++ = cells[i];
}

static void place_unit(reducer_unit *self, int64_t number) {
    static const float ones[MAX_LANES] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}, zeros[MAX_LANES];
    const reducer *plan = self->plan;
    nest all = plan->nest;
    int64_t set = number / panel_count(plan) * plan->unit_sets, column = number % panel_count(plan) * plan->unit_width;
    bool splits_slabs = all.slabs >= self->parts;
    int64_t whole = splits_slabs ? all.slabs : all.rows, start = share_start(whole, self->part, self->parts);
    int64_t share = share_start(whole, self->part + 1, self->parts) - start, row = splits_slabs ? 0 : start;
    const float *scale = plan->channels ? NULL : self->arrays[ARRAY_SCALE], *shift = plan->channels ? NULL : self->arrays[ARRAY_SHIFT];
    self->slabs = splits_slabs ? share : all.slabs;
    self->block = (cell_block){
        .x = self->arrays[ARRAY_X], .y = self->arrays[ARRAY_Y], .out = self->arrays[ARRAY_OUT],
        .sets = smaller(plan->unit_sets, all.sets - set), .set_stride = all.rows * all.width,
        .rows = splits_slabs ? all.rows : share, .row_stride = all.width,
        .width = smaller(plan->unit_width, all.width - column),
        .a = self->a, .b = self->b, .c = self->c, .d = self->d, .squares = self->b,
        .scale = scale ? scale + row : ones, .scale_step = scale != NULL,
        .shift = shift ? shift + row : zeros, .shift_step = shift != NULL,
        .floor = plan->has_relu ? 0 : -INFINITY,
    };
    self->start = (((splits_slabs ? start : 0) * all.sets + set) * all.rows + row) * all.width + column;
    advance(&self->block, self->start);
    self->first = set * all.width + column;
    self->count = self->block.sets * self->block.width;
}

static void run_unit(reducer_unit *self) {
    int64_t elements = self->count * self->plan->nest.rows;
    bool is_converted = converts_units(self->plan);
    if (is_converted) widen(self, self->start, elements, &self->block);
    self->plan->routine(self);
    if (is_converted) narrow(self, self->start, elements);
}

static void run_share(const void *context, int thread, int threads) {
    reducer_unit self = *(const reducer_unit *)context;
    float **arrays[CELL_ARRAYS] = {&self.a, &self.b, &self.c, &self.d, &self.spare};
    for (int i = 0; i < CELL_ARRAYS; i++) *arrays[i] = cell_array(&self, thread, i);
    for (int i = 0; i < CELL_ARRAYS - 1; i++) memset(*arrays[i], 0, self.plan->cell_bytes);
    self.buffer = cell_array(&self, thread, CELL_ARRAYS);
    int64_t number = 0, end = unit_count(self.plan);
    if (self.plan->shares_units) {
        self.part = thread;
        self.parts = threads;
    } else {
        number = share_start(end, thread, threads);
        end = share_start(end, thread + 1, threads);
    }
    for (; number < end; number++) {
        place_unit(&self, number);
        run_unit(&self);
    }
}

/* Puts a vector of each scale in its place. A power of two has an exact reciprocal, and a product is quicker than a quotient. */
static void repeat_scales(reducer_unit *self, float vectors[2][MAX_LANES]) {
    for (int array = ARRAY_SRC_SCALE; array <= ARRAY_DST_SCALE; array++) {
        if (!self->arrays[array]) continue;
        float scale = *self->arrays[array];
        int exponent;
        bool inverts = array == ARRAY_DST_SCALE && frexpf(scale, &exponent) == 0.5f && isnormal(1 / scale);
        self->unscaling = inverts ? LCTS_MUL : LCTS_DIV;
        self->arrays[array] = vectors[array - ARRAY_SRC_SCALE];
        self->plan->isa->repeat(inverts ? 1 / scale : scale, self->arrays[array]);
    }
}

void run_reducer(const void *self, void *const *buffers, void *work) {
    reducer_unit start = {.plan = self, .parts = 1, .work = work};
    for (int i = 0; i < ARRAY_COUNT; i++) {
        placed_array array = start.plan->arrays[i];
        if (!array.present) continue;
        uint8_t **narrow = i == ARRAY_X ? &start.narrow_x : &start.narrow_out;
        if (array.narrow_type) *narrow = (uint8_t *)buffers[array.slot] + array.offset * type_bytes(array.narrow_type);
        else start.arrays[i] = (float *)buffers[array.slot] + array.offset;
    }
    float scales[2][MAX_LANES];
    repeat_scales(&start, scales);
    run_team(start.plan->threads, run_share, &start);
}
