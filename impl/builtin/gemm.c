/* A block of A stays in the second-level cache while B passes by, a block of one panel at a time, each multiplied
 * by all the rows of A's block from the first-level cache. */
#include "gemm.h"

#include "dot_products.h"
#include "threads.h"
#include "tuning.h"

enum { UNIT_ROWS = 32 }; /* that a matrix unit multiplies at once */
enum { A_MARGIN = 16 }; /* words before each row of A: they keep rows out of each other's cache sets */

typedef struct {
    dot_kind dot;
    listed_kind listed; /* the listed tile that does the same, or LISTED_COUNT */
    int group;          /* steps of the sum in a word */
    int a_type, b_type; /* as the tile reads them; 0 for s16 */
    const char *path;
} recipe;

static recipe recipe_for(const kernels *isa, int a_type, int b_type) {
    if (a_type == LCTS_U8 && isa->tile[DOT_U8_S8]) return (recipe){DOT_U8_S8, LISTED_U8_S8, 4, a_type, LCTS_S8, "gemm_bytes"};
    if (is_integer(a_type) && isa->tile[DOT_S8_S8]) return (recipe){DOT_S8_S8, LISTED_COUNT, 4, a_type, LCTS_S8, "gemm_bytes"};
    if (is_integer(a_type)) return (recipe){DOT_S16_S8, LISTED_S16_S8, 2, 0, LCTS_S8, "gemm_s16"};
    if (a_type == LCTS_BF16 && b_type == LCTS_BF16 && isa->tile[DOT_BF16_FLUSHING])
        return (recipe){DOT_BF16, LISTED_COUNT, 2, LCTS_BF16, LCTS_BF16, "gemm_bf16"};
    return (recipe){DOT_F32, LISTED_F32, 1, LCTS_F32, LCTS_F32, "gemm_f32"};
}

int gemm_group(const kernels *isa, int a_type, int b_type) { return recipe_for(isa, a_type, b_type).group; }
const char *gemm_path(const gemm *product) { return recipe_for(product->isa, product->a.type, product->b.type).path; }

static bool has_unit(const gemm *product) { return product->isa->matrix_unit && gemm_group(product->isa, product->a.type, product->b.type) > 1; }

static int64_t usual_block_words(const gemm *product) { return has_unit(product) ? UNIT_BLOCK_WORDS : BLOCK_WORDS; }

bool gemm_converts(const gemm *product) {
    return product->k <= usual_block_words(product) * gemm_group(product->isa, product->a.type, product->b.type);
}

/* The sums of B's columns come from a row of ones below each block of A. */
static int added_rows(const gemm *product) { return needs_column_sums(&product->finish); }

/* Sums that await a finish lie in scratch memory. If they are complete after one block, all panels use the same place. */
static int64_t waiting_panels(const gemm *product) {
    bool is_one_block = product->k <= BLOCK_WORDS * gemm_group(product->isa, product->a.type, product->b.type);
    return !product->finish.type ? 0 : is_one_block ? 1 : divide_up(product->n, product->isa->panel_width);
}

/* Offsets in one thread's scratch memory. */
typedef struct {
    size_t a, b, gathered, c, sums, table, total;
} scratch_plan;

static scratch_plan plan_scratch(const gemm *product) {
    int64_t group = gemm_group(product->isa, product->a.type, product->b.type), words = divide_up(product->k, group);
    int64_t width = product->isa->panel_width, rows = smaller(product->m + added_rows(product), MOST_ROWS);
    int64_t a_words = smaller(rows * round_up(smaller(words, LONG_BLOCK_WORDS), 16), A_BLOCK_WORDS) + rows * A_MARGIN;
    int64_t gathered_words = smaller(words * larger(rows, width), usual_block_words(product) * width); /* at once, of A or of B */
    scratch_plan plan = {0};
    plan.a = reserve(&plan.total, a_words * 4);
    plan.b = reserve(&plan.total, smaller(words, usual_block_words(product)) * width * 4);
    plan.gathered = reserve(&plan.total, gathered_words * 4);
    plan.c = reserve(&plan.total, smaller(rows, BUFFERED_TILES * TILE_ROWS) * width * 4);
    plan.sums = reserve(&plan.total, waiting_panels(product) * rows * width * 4);
    plan.table = reserve(&plan.total, move_table_length(gathered_words * group) * (int64_t)sizeof(move_offset));
    return plan;
}

static int gemm_threads(const gemm *product, int threads) {
    int64_t work;
    if (__builtin_mul_overflow(product->m * product->n, product->k, &work)) work = INT64_MAX;
    return useful_threads(threads, work, THREAD_PRODUCTS);
}

size_t gemm_scratch_bytes(const gemm *product, int threads) {
    return plan_scratch(product).total * (size_t)gemm_threads(product, threads);
}

/* One thread's place in the product. */
typedef struct {
    const gemm *product;
    const weight_decoding *decoding; /* NULL unless B has scales or zero points, or is an integer under a float A */
    recipe recipe;
    uint8_t *scratch;
    scratch_plan at;
    int64_t row, rows, step, steps, words; /* the block of A */
    const uint32_t *a;                     /* that block as the tile reads it */
    int64_t a_stride;
    bool a_is_tiny, uses_unit;
} gemm_worker;

static uint8_t *element(const matrix *of, int64_t row, int64_t column) {
    return (uint8_t *)of->data + (row * of->row_stride + column * of->column_stride) * type_bytes(of->type);
}

static void gather(const gemm_worker *self, move_axis *axes, int axis_count, int type, const void *from, void *to) {
    move plan;
    plan_move(&plan, axes, axis_count, type_bytes(type), self->product->isa, (move_offset *)(self->scratch + self->at.table));
    run_move(&plan, from, to, plan.reach != 0);
}

static void pack_rows(gemm_worker *self, matrix a, int64_t first, int64_t count) {
    const kernels *isa = self->product->isa;
    a.data = element(&a, self->row + first, self->step);
    uint32_t *packed = (uint32_t *)(self->scratch + self->at.a) + first * self->a_stride + A_MARGIN;
    convert_kernel *widen = self->recipe.a_type == a.type ? NULL
                            : self->recipe.a_type         ? isa->to_f32[a.type]
                            : a.type == LCTS_U8           ? isa->u8_to_s16
                                                          : isa->s8_to_s16;
    size_t cleared_words = (size_t)(self->uses_unit ? round_up(self->words, 16) - self->words + 1 : 1);
    if (self->uses_unit ? self->steps % (16 * self->recipe.group) : self->steps % self->recipe.group)
        for (int64_t row = 0; row < count; row++) memset(packed + row * self->a_stride + self->words - 1, 0, cleared_words * 4);
    if (a.column_stride != 1 && self->steps > 1) {
        matrix rows = widen ? (matrix){self->scratch + self->at.gathered, a.type, self->steps, 1, 0}
                            : (matrix){packed, a.type, self->a_stride * self->recipe.group, 1, 0};
        move_axis axes[MAX_MOVE_AXES] = {{self->steps, a.column_stride, 1}, {count, a.row_stride, rows.row_stride}};
        gather(self, axes, 2, a.type, a.data, rows.data);
        a = rows;
    }
    for (int64_t row = 0; row < count; row++) {
        uint32_t *words = packed + row * self->a_stride;
        if (widen) widen(element(&a, row, 0), words, (size_t)self->steps);
        else if (a.data != packed) memcpy(words, element(&a, row, 0), (size_t)(self->steps * type_bytes(a.type)));
        if (self->recipe.dot == DOT_BF16) self->a_is_tiny |= isa->has_tiny_bf16(words, (size_t)self->steps);
        if (self->recipe.dot == DOT_S8_S8 && !self->uses_unit) words[-1] = (uint32_t)(-128 * isa->sum_s8((int8_t *)words, (size_t)self->steps));
    }
}

/* In strips that are no larger than a block of B, so that they fit the same buffer and table. */
static void pack_a(gemm_worker *self) {
    int64_t strip = self->product->isa->panel_width * larger(1, usual_block_words(self->product) / self->words);
    self->a = (uint32_t *)(self->scratch + self->at.a) + A_MARGIN;
    self->a_stride = round_up(self->words, 16) + A_MARGIN;
    self->a_is_tiny = false;
    int64_t own_rows = self->rows - added_rows(self->product);
    for (int64_t row = 0; row < own_rows; row += strip) pack_rows(self, self->product->a, row, smaller(strip, own_rows - row));
    static int8_t one = 1;
    if (own_rows < self->rows) pack_rows(self, (matrix){.data = &one, .type = self->product->a.type}, own_rows, 1);
}

static void gather_b(const gemm_worker *self, int64_t column, uint8_t *to) {
    const matrix *b = &self->product->b;
    int64_t width = self->product->isa->panel_width, columns = smaller(width, self->product->n - column);
    int64_t group = self->recipe.group, whole = self->steps / group, rest = self->steps % group;
    int64_t word_bytes = width * group * type_bytes(b->type);
    if (columns < width || rest) memset(to, 0, (size_t)(self->words * word_bytes));
    if (whole) {
        move_axis axes[MAX_MOVE_AXES] = {
            {group, b->row_stride, 1}, {columns, b->column_stride, group}, {whole, group * b->row_stride, group * width}};
        gather(self, axes, 3, b->type, element(b, self->step, column), to);
    }
    if (rest) {
        move_axis axes[MAX_MOVE_AXES] = {{rest, b->row_stride, 1}, {columns, b->column_stride, group}};
        gather(self, axes, 2, b->type, element(b, self->step + whole * group, column), to + whole * word_bytes);
    }
}

void spread_values(const grouped_values *values, int64_t row, int64_t column, int64_t count, float *to) {
    const float *from = values->data + row / values->group_rows * values->row_stride;
    if (values->group_columns == 1 && values->column_stride == 1) memcpy(to, from + column, (size_t)count * sizeof *to);
    else if (!values->column_stride) for (int64_t i = 0; i < count; i++) to[i] = *from;
    else for (int64_t i = 0; i < count; i++) to[i] = from[(column + i) / values->group_columns * values->column_stride];
}

/* Fetches the values of a row of a panel, and returns the next row that has others. */
static int64_t fetch_values(const gemm_worker *self, const grouped_values *values, int64_t row, int64_t column, float *to) {
    if (!values->data) return INT64_MAX;
    spread_values(values, row, column, smaller(self->product->isa->panel_width, self->product->n - column), to);
    if (!values->row_stride) return INT64_MAX;
    /* Each group has its values in a cache line of its own, which the next panels would otherwise wait for. */
    int64_t group = row / values->group_rows;
    __builtin_prefetch((const void *)((uintptr_t)(values->data + group * values->row_stride) +
                                      (uintptr_t)((column + 2 * self->product->isa->panel_width) * values->column_stride) * sizeof *to));
    return (group + 1) * values->group_rows;
}

/* From a block of a panel in B's type to f32, in stretches of rows that share their scales and zero points. */
static void decode_b(const gemm_worker *self, int64_t panel, const void *block, float *to) {
    const kernels *isa = self->product->isa;
    int type = self->product->b.type;
    if (!isa->decode_rows[type]) {
        isa->to_f32[type](block, to, (size_t)(self->steps * isa->panel_width));
        block = to, type = LCTS_F32;
    }
    float scales[MAX_PANEL_WIDTH], zero_points[MAX_PANEL_WIDTH];
    for (int i = 0; i < isa->panel_width; i++) scales[i] = 1, zero_points[i] = 0;
    int64_t column = panel * isa->panel_width, end = self->step + self->steps, next_scales = 0, next_zero_points = 0;
    for (int64_t row = self->step, stop; row < end; row = stop) {
        if (row >= next_scales) next_scales = fetch_values(self, &self->decoding->scales, row, column, scales);
        if (row >= next_zero_points) next_zero_points = fetch_values(self, &self->decoding->zero_points, row, column, zero_points);
        stop = smaller(end, smaller(next_scales, next_zero_points));
        isa->decode_rows[type](block, to, row - self->step, stop - self->step, scales, zero_points);
    }
}

static bool widens_pairs(const gemm_worker *self) { return self->recipe.dot == DOT_S16; }
static bool widens_b(const gemm_worker *self) { return self->product->b.type != self->recipe.b_type || self->decoding || widens_pairs(self); }

/* The current block of a panel as the tile reads it. Also says what to prefetch while `tiles` tiles use it. */
static void supply_b(const gemm_worker *self, int64_t panel, int64_t tiles, matrix_tile *tile) {
    const kernels *isa = self->product->isa;
    const matrix *b = &self->product->b;
    int64_t width = isa->panel_width, size = type_bytes(b->type), word_bytes = width * self->recipe.group * size;
    uint8_t *block = self->scratch + self->at.gathered;
    if (b->panel_stride) {
        int64_t per_byte = is_nibble(b->type) ? 2 : 1;
        block = (uint8_t *)b->data + (panel * b->panel_stride + self->step * width) * size / per_byte;
        int64_t next_block = (tiles == 1 ? self->words * word_bytes : b->panel_stride * size) / per_byte;
        tile->upcoming = (uintptr_t)block + (uintptr_t)(tiles == 1 && !widens_b(self) ? PREFETCH_BYTES : next_block);
        tile->upcoming_step = (size_t)divide_up(word_bytes / per_byte, tiles);
    } else {
        gather_b(self, panel * width, block);
        /* The next rows of a narrow, dense B are prefetched from start to end, a share with each panel. */
        int64_t block_bytes = self->words * word_bytes, next_bytes = self->steps * b->row_stride * size;
        bool is_dense = b->column_stride == 1 && b->row_stride == self->product->n;
        bool prefetches = is_dense && self->step + self->steps < self->product->k && 2 * next_bytes <= MOST_PREFETCHED_BYTES;
        tile->upcoming = prefetches ? (uintptr_t)element(b, self->step, 0) + (uintptr_t)(next_bytes + panel * block_bytes) : (uintptr_t)block;
        tile->upcoming_step = prefetches ? (size_t)divide_up(word_bytes, tiles) : 0;
    }
    tile->b = block;
    if (!widens_b(self)) return;
    tile->b = self->scratch + self->at.b;
    if (self->decoding) decode_b(self, panel, block, (float *)(self->scratch + self->at.b));
    else if (widens_pairs(self)) isa->s8_to_s16(block, self->scratch + self->at.b, (size_t)(self->words * width * 2));
    else isa->to_f32[b->type](block, self->scratch + self->at.b, (size_t)(self->words * width));
}

/* For a C that is narrower than a panel or of another type, the tile goes through a buffer. */
static void run_buffered_tiles(const gemm_worker *self, tile_kernel *kernel, matrix_tile tile, const matrix *c,
                               int tile_rows, int64_t columns) {
    int64_t rows = tile_rows * tile.count;
    const kernels *isa = self->product->isa;
    bool converts = self->recipe.b_type != LCTS_S8 && c->type != LCTS_F32;
    size_t bytes = (size_t)columns * 4;
    tile.c = self->scratch + self->at.c;
    tile.c_stride = isa->panel_width * 4;
    if (tile.accumulate) {
        memset(tile.c, 0, (size_t)(rows * tile.c_stride));
        for (int i = 0; i < rows; i++) memcpy(tile.c + i * tile.c_stride, element(c, i, 0), bytes);
    }
    kernel(&tile, tile_rows);
    if (converts && columns == c->row_stride && columns == isa->panel_width)
        isa->from_f32[c->type](tile.c, c->data, (size_t)(rows * columns));
    else
        for (int i = 0; i < rows; i++)
            if (converts) isa->from_f32[c->type](tile.c + i * tile.c_stride, element(c, i, 0), (size_t)columns);
            else memcpy(element(c, i, 0), tile.c + i * tile.c_stride, bytes);
}

/* Where a panel of the current rows of C starts. */
static matrix panel_of_c(const gemm_worker *self, int64_t panel) {
    matrix c = self->product->c;
    int64_t width = self->product->isa->panel_width;
    if (self->product->finish.type) {
        int64_t place = panel % waiting_panels(self->product) * self->rows * width;
        return (matrix){(uint32_t *)(self->scratch + self->at.sums) + place, LCTS_S32, width, 1, 0};
    }
    c.column_stride = 1;
    if (c.panel_stride) c.row_stride = width;
    c.data = element(&c, self->row, panel * (c.panel_stride ? c.panel_stride : width));
    return c;
}

static bool holds_sums(const gemm_worker *self) {
    return self->product->finish.type || self->product->c.type == (self->recipe.b_type == LCTS_S8 ? LCTS_S32 : LCTS_F32);
}

/* The listed tile can stop short of a panel's width, and takes any stride in B. `b` is where the first panel starts; the
 * others lie beside it. */
static void run_listed_tiles(const gemm_worker *self, const uint8_t *b, int64_t b_step, int64_t first_panel, int64_t end_panel) {
    static const float zeros[MAX_PANEL_WIDTH];
    const gemm *product = self->product;
    int64_t width = product->isa->panel_width;
    matrix c = panel_of_c(self, first_panel);
    listed_row rows[MOST_ROWS];
    for (int64_t i = 0; i < self->rows; i++) rows[i] = (listed_row){i * self->a_stride * 4, i * c.row_stride * 4};
    listed_tile tile = {.a = (const uint8_t *)self->a, .a_step = 4, .b_step = b_step, .rows = rows, .row_count = self->rows,
                        .stretches = &(sum_stretch){.words = self->words}, .stretch_count = 1};
    for (int64_t panel = first_panel; panel < end_panel; panel++) {
        tile.b = b + (panel - first_panel) * width * 4;
        tile.c = (uint8_t *)c.data + (panel - first_panel) * (c.panel_stride ? c.panel_stride : width) * 4;
        tile.columns = (int)smaller(width, product->n - panel * width);
        if (!product->accumulate && !self->step) tile.start = (const uint8_t *)(product->bias ? product->bias + panel * width : zeros);
        product->isa->listed[self->recipe.listed](&tile);
    }
}

static void multiply_panel(const gemm_worker *self, int64_t panel) {
    const gemm *product = self->product;
    const kernels *isa = product->isa;
    int64_t width = isa->panel_width, columns = smaller(width, product->n - panel * width), tiles = divide_up(self->rows, TILE_ROWS);
    matrix c = panel_of_c(self, panel);
    matrix_tile tile = {.a = self->a, .a_stride = self->a_stride, .c_stride = c.row_stride * type_bytes(c.type),
                        .words = self->words, .accumulate = product->accumulate || self->step};
    supply_b(self, panel, tiles, &tile);
    if (columns < width && !self->uses_unit && holds_sums(self) && self->recipe.listed != LISTED_COUNT && self->rows > 2) {
        run_listed_tiles(self, tile.b, width * (self->recipe.dot == DOT_S16_S8 ? 2 : 4), panel, panel + 1);
        return;
    }
    if (product->bias && !tile.accumulate) tile.bias = (const uint8_t *)(product->bias + panel * width);
    if (self->uses_unit && !self->a_is_tiny) {
        tile.c = c.data, tile.to_bf16 = c.type == LCTS_BF16;
        if (isa->matrix_unit(&tile, self->rows, (int)columns, self->recipe.dot)) return;
    }
    float last_bias[MAX_PANEL_WIDTH];
    if (tile.bias && columns < width) {
        memset(last_bias, 0, sizeof last_bias);
        tile.bias = memcpy(last_bias, tile.bias, (size_t)columns * sizeof(float));
    }

    tile_kernel *kernel = isa->tile[self->recipe.dot];
    /* Searching B for tiny values pays only if several tiles gain from it. */
    if (self->recipe.dot == DOT_BF16 && tiles > 1 && !self->a_is_tiny &&
        !isa->has_tiny_bf16(tile.b, (size_t)(self->words * width * 2)))
        kernel = isa->tile[DOT_BF16_FLUSHING];

    tile.to_bf16 = columns == width && c.type == LCTS_BF16 && self->recipe.dot == DOT_BF16;
    bool direct = tile.to_bf16 || (columns == width && holds_sums(self));
    int64_t short_rows = self->rows / tiles, long_tiles = self->rows % tiles;
    for (int64_t done = 0;;) {
        int rows = (int)(short_rows + (done < long_tiles));
        tile.count = smaller((done < long_tiles ? long_tiles : tiles) - done, direct ? tiles : BUFFERED_TILES);
        tile.c = c.data;
        if (direct) kernel(&tile, rows);
        else run_buffered_tiles(self, kernel, tile, &c, rows, columns);
        if ((done += tile.count) == tiles) break;
        tile.a += tile.count * rows * tile.a_stride;
        tile.upcoming += (size_t)(tile.count * tile.words) * tile.upcoming_step;
        c.data = element(&c, tile.count * rows, 0);
    }
}

/* B is read once, from start to end, and is widened in pieces that stay in the first-level cache. */
static void multiply_in_pieces(const gemm_worker *self, int64_t panel) {
    /* An even number of rows, since two rows of 4-bit values share their bytes. */
    int64_t longest = smaller(BLOCK_WORDS, round_up(WIDENED_WORDS / self->product->isa->panel_width, 2));
    gemm_worker piece = *self;
    for (int64_t done = 0; done < self->words; done += piece.words) {
        piece.a = self->a + done;
        piece.step = self->step + done;
        piece.steps = piece.words = smaller(longest, self->words - done);
        multiply_panel(&piece, panel);
    }
}

static void finish_sums(const gemm_worker *self, int64_t panel) {
    const gemm *product = self->product;
    int64_t width = product->isa->panel_width, column = panel * width, rows = self->rows - added_rows(product);
    const uint32_t *sums = panel_of_c(self, panel).data;
    finish_panel(product->isa, &product->finish, column,
                 (finished_panel){.sums = sums, .column_sums = rows < self->rows ? sums + rows * width : NULL,
                                  .to = element(&product->c, self->row, column), .rows = rows,
                                  .stride = product->c.row_stride * type_bytes(product->c.type),
                                  .columns = (int)smaller(width, product->n - column)});
}

/* Multiplies the rows from self->row to `end_row` by some panels, a block of A at a time. */
static void multiply_blocks(gemm_worker *self, int64_t end_row, int64_t first_panel, int64_t end_panel) {
    const gemm *product = self->product;
    const matrix *a = &product->a, *b = &product->b;
    int64_t group = self->recipe.group, width = product->isa->panel_width;
    int64_t rows = end_row - self->row, added = added_rows(product), panels = end_panel - first_panel;
    /* Packing pays only for what is read many times. */
    bool a_is_unpacked = a->type == LCTS_F32 && a->column_stride == 1 && (panels <= FEW_PANELS || rows <= TILE_ROWS);
    bool b_is_unpacked = b->type == LCTS_F32 && !b->panel_stride && b->column_stride == 1 && !self->decoding && holds_sums(self) &&
                         (rows <= 2 * TILE_ROWS || b->row_stride <= width);
    /* A last panel that ends inside a vector is packed all the same, or the tile would read past B. */
    bool is_ragged = end_panel * width > product->n && product->n * 4 % product->isa->vector_bytes;
    int64_t first_packed = b_is_unpacked ? end_panel - is_ragged : first_panel;
    bool streams_b = rows + added <= TILE_ROWS && b->panel_stride && a->column_stride == 1;
    /* What a single tile reads once is widened in its registers. */
    if (streams_b && self->recipe.dot == DOT_F32 && b->type == LCTS_BF16 && !self->decoding)
        self->recipe = (recipe){.dot = DOT_F32_BF16, .listed = LISTED_COUNT, .group = 1, .a_type = LCTS_F32, .b_type = LCTS_BF16};
    /* What many tiles read is widened once for them all. */
    if (self->recipe.dot == DOT_S16_S8 && rows >= WIDENING_ROWS) self->recipe.dot = DOT_S16, self->recipe.listed = LISTED_S16;
    bool in_pieces = streams_b && widens_b(self) && product->c.type == LCTS_F32;

    self->uses_unit = has_unit(product) && rows > TILE_ROWS && (holds_sums(self) || product->c.type == LCTS_BF16);

    int64_t longest = usual_block_words(product);
    if (in_pieces || (streams_b && !widens_b(self))) longest = LONG_BLOCK_WORDS;
    else if (a_is_unpacked && panels == 1 && b->panel_stride && !widens_b(self)) longest = 4 * BLOCK_WORDS;
    else if (b_is_unpacked && panels > FEW_PANELS) longest = STRIDED_WORDS;
    int64_t block_words = smaller(divide_up(product->k, group), longest);
    int64_t most_rows = smaller(MOST_ROWS, A_BLOCK_WORDS / round_up(block_words, 16)) - added;
    int64_t block_rows = divide_up(rows, divide_up(rows, most_rows));
    if (self->uses_unit) block_rows = smaller(most_rows, round_up(block_rows, UNIT_ROWS));
    for (; self->row < end_row; self->row += self->rows - added) {
        self->rows = smaller(block_rows, end_row - self->row) + added;
        for (self->step = 0; self->step < product->k; self->step += self->steps) {
            self->steps = smaller(block_words * group, product->k - self->step);
            self->words = divide_up(self->steps, group);
            if (a_is_unpacked) self->a = (uint32_t *)element(a, self->row, self->step), self->a_stride = a->row_stride;
            else pack_a(self);
            if (first_packed > first_panel)
                run_listed_tiles(self, element(b, self->step, first_panel * width), b->row_stride * 4, first_panel, first_packed);
            for (int64_t panel = first_packed; panel < end_panel; panel++) {
                (in_pieces ? multiply_in_pieces : multiply_panel)(self, panel);
                if (product->finish.type && self->step + self->steps == product->k) finish_sums(self, panel);
            }
        }
    }
}

typedef struct {
    const gemm *product;
    const weight_decoding *decoding;
    uint8_t *scratch;
} gemm_run;

static void run_share(const void *context, int thread, int threads) {
    const gemm_run *run = context;
    const gemm *product = run->product;
    gemm_worker self = {.product = product, .decoding = run->decoding, .at = plan_scratch(product),
                        .recipe = recipe_for(product->isa, product->a.type, product->b.type)};
    self.scratch = run->scratch + (size_t)thread * self.at.total;

    /* Each thread reads all of the matrix that is not divided, so divide the larger, or the one that divides well. */
    int64_t panels = divide_up(product->n, product->isa->panel_width);
    int64_t first_panel = 0, end_panel = panels, first_row = 0, end_row = product->m;
    if (product->m > product->n || (panels < 4 * threads && product->m >= 4 * TILE_ROWS * threads)) {
        first_row = share_start(product->m, thread, threads);
        end_row = share_start(product->m, thread + 1, threads);
    } else {
        first_panel = share_start(panels, thread, threads);
        end_panel = share_start(panels, thread + 1, threads);
    }
    self.row = first_row;
    if (first_row < end_row && first_panel < end_panel) multiply_blocks(&self, end_row, first_panel, end_panel);
}

static void clear(const gemm *product) {
    const matrix *c = &product->c;
    int64_t size = type_bytes(c->type), width = c->panel_stride ? product->isa->panel_width : product->n;
    for (int64_t column = 0; column < product->n; column += width)
        for (int64_t row = 0; row < product->m; row++) {
            int64_t start = c->panel_stride ? column / width * c->panel_stride + row * width : row * c->row_stride;
            memset((uint8_t *)c->data + start * size, 0, (size_t)(width * size));
        }
}

void run_decoding_gemm(const gemm *product, const weight_decoding *decoding, int threads, void *scratch) {
    if (!product->m || !product->n) return;
    if (decoding && !decoding->scales.data && !decoding->zero_points.data && !is_integer(product->b.type)) decoding = NULL;
    if (!decoding && suits_dot_products(product)) run_dot_products(product, gemm_threads(product, threads));
    else if (product->k) run_team(gemm_threads(product, threads), run_share, &(gemm_run){product, decoding, scratch});
    else if (!product->accumulate) clear(product);
}

void run_gemm(const gemm *product, int threads, void *scratch) { run_decoding_gemm(product, NULL, threads, scratch); }
