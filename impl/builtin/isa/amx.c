/* The avx512 kernels, with AMX for the products of bf16 and of bytes. A panel of B needs no other form: 16 of its words
 * by 16 of its columns are a tile as they lie. */
#include "amx_tiles.h"
#include "kernels.h"

extern const kernels avx512_kernels;

enum { WORD_BYTES = 4 * MAX_PANEL_WIDTH }; /* of a panel */
enum { STEP_BYTES = TILE_SIDE * WORD_BYTES, SQUARE = 2 * TILE_SIDE };

typedef float vf __attribute__((vector_size(TILE_ROW_BYTES)));
typedef uint32_t vu __attribute__((vector_size(TILE_ROW_BYTES)));
typedef uint16_t halves __attribute__((vector_size(TILE_ROW_BYTES / 2)));

static void give_rows(const int rows[TILE_COUNT]) {
    tile_shapes shapes = {.palette = 1};
    for (int tile = 0; tile < TILE_COUNT; tile++) {
        shapes.rows[tile] = (uint8_t)rows[tile];
        shapes.row_bytes[tile] = rows[tile] ? TILE_ROW_BYTES : 0;
    }
    shape_tiles(&shapes);
}

/* Up to 16 sums go to C, after those at `start` are added, unless that is NULL. */
INLINE void store_sums(uint8_t *to, const uint32_t *from, const uint8_t *start, size_t count, int type) {
    vu sums, added = {0};
    memcpy(&sums, from, sizeof sums);
    if (type == LCTS_BF16) {
        /* A NaN from a tile has no bits in its lower half, so rounding leaves it one. */
        halves rounded = __builtin_convertvector((sums + 0x7FFF + (sums >> 16 & 1)) >> 16, halves);
        memcpy(to, &rounded, count * 2);
        return;
    }
    if (start) {
        memcpy(&added, start, count * 4);
        sums = type == LCTS_F32 ? (vu)((vf)sums + (vf)added) : sums + added;
    }
    memcpy(to, &sums, count * 4);
}

INLINE void store_row(uint8_t *to, const uint32_t *sums, const uint8_t *start, int columns, int type) {
    int column = 0, size = type_bytes(type);
    for (; column + TILE_SIDE <= columns; column += TILE_SIDE)
        store_sums(to + column * size, sums + column, start ? start + column * 4 : NULL, TILE_SIDE, type);
    if (column < columns) store_sums(to + column * size, sums + column, start ? start + column * 4 : NULL, (size_t)(columns - column), type);
}

/* The sums of the last square. Vectors take them to C while the tiles work on the next one. */
typedef struct {
    _Alignas(CACHE_LINE) uint32_t sums[SQUARE][SQUARE];
    uint8_t *c;
    const uint8_t *bias;
    int rows, columns, stored;
} square;

INLINE void store_some_rows(square *last, const matrix_tile *tile, int count, int type) {
    const int end = (int)smaller(last->rows, last->stored + count), columns = last->columns;
    for (int row = last->stored; row < end; row++) {
        uint8_t *to = last->c + row * tile->c_stride;
        const uint8_t *start = tile->accumulate ? to : last->bias;
        if (columns == SQUARE) store_row(to, last->sums[row], start, SQUARE, type);
        else store_row(to, last->sums[row], start, columns, type);
    }
    last->stored = end;
}

#define MULTIPLY(kind, sums, a, b)                                 \
    do {                                                           \
        if (kind == DOT_BF16) TILE_PRODUCT(tdpbf16ps, sums, a, b); \
        else if (kind == DOT_U8_S8) TILE_PRODUCT(tdpbusd, sums, a, b); \
        else TILE_PRODUCT(tdpbssd, sums, a, b);                    \
    } while (0)

/* A square has its sums in tiles 0 to 3, A in 4 and 5, and B in 6 and 7. A short one has only the upper tiles. */
static void shape_square(int rows) {
    int upper = (int)smaller(rows, TILE_SIDE), lower = rows - upper;
    give_rows((int[]){upper, upper, lower, lower, upper, lower, TILE_SIDE, TILE_SIDE});
}

INLINE void clear_square(bool is_tall) {
    CLEAR_TILE(0);
    CLEAR_TILE(1);
    if (!is_tall) return;
    CLEAR_TILE(2);
    CLEAR_TILE(3);
}

INLINE void multiply_square(const uint32_t *a, ptrdiff_t a_stride, const uint8_t *b, bool is_tall, dot_kind kind) {
    LOAD_TILE(4, a, a_stride * 4);
    STREAM_TILE(6, b, WORD_BYTES);
    MULTIPLY(kind, 0, 4, 6);
    STREAM_TILE(7, b + TILE_ROW_BYTES, WORD_BYTES);
    MULTIPLY(kind, 1, 4, 7);
    if (!is_tall) return;
    LOAD_TILE(5, a + TILE_SIDE * a_stride, a_stride * 4);
    MULTIPLY(kind, 2, 5, 6);
    MULTIPLY(kind, 3, 5, 7);
}

INLINE void store_square(square *to, bool is_tall) {
    STORE_TILE(0, to->sums[0], sizeof *to->sums);
    STORE_TILE(1, to->sums[0] + TILE_SIDE, sizeof *to->sums);
    if (!is_tall) return;
    STORE_TILE(2, to->sums[TILE_SIDE], sizeof *to->sums);
    STORE_TILE(3, to->sums[TILE_SIDE] + TILE_SIDE, sizeof *to->sums);
}

INLINE bool multiply_squares(matrix_tile tile, int64_t rows, int columns, dot_kind kind, int type) {
    const int64_t steps = divide_up(tile.words, TILE_SIDE), whole_steps = tile.words / TILE_SIDE;
    const int64_t all_steps = divide_up(rows, SQUARE) * divide_up(columns, SQUARE) * steps;
    const int64_t lines_each = tile.upcoming_step ? divide_up(tile.words * WORD_BYTES / CACHE_LINE, all_steps) : 0;
    const int rows_each = (int)divide_up(SQUARE, steps);
    _Alignas(CACHE_LINE) uint8_t last_step[STEP_BYTES];
    if (steps > whole_steps) {
        size_t bytes = (size_t)(tile.words % TILE_SIDE) * WORD_BYTES;
        memcpy(last_step, tile.b + whole_steps * STEP_BYTES, bytes);
        memset(last_step + bytes, 0, STEP_BYTES - bytes);
    }
    square last;
    last.rows = last.stored = last.columns = 0;
    for (int64_t row = 0; row < rows; row += SQUARE) {
        const int height = (int)smaller(SQUARE, rows - row);
        const bool is_tall = height > TILE_SIDE;
        if (!row || height < SQUARE) shape_square(height);
        for (int column = 0; column < columns; column += SQUARE) {
            clear_square(is_tall);
            for (int64_t step = 0; step < steps; step++) {
                const uint8_t *b = step < whole_steps ? tile.b + step * STEP_BYTES : last_step;
                /* The first square searches all of B, and nothing has been stored before it ends. */
                if (kind == DOT_BF16 && !row && !column && avx512_kernels.has_tiny_bf16(b, STEP_BYTES / 2)) return false;
                multiply_square(tile.a + row * tile.a_stride + step * TILE_SIDE, tile.a_stride, b + column * 4, is_tall, kind);
                for (int64_t line = 0; line < lines_each; line++, tile.upcoming += CACHE_LINE)
                    __builtin_prefetch((const void *)tile.upcoming, 0, 2);
                store_some_rows(&last, &tile, rows_each, type);
            }
            store_square(&last, is_tall);
            last.c = tile.c + row * tile.c_stride + column * type_bytes(type);
            last.bias = tile.bias ? tile.bias + column * 4 : NULL;
            last.rows = height, last.columns = (int)smaller(SQUARE, columns - column), last.stored = 0;
        }
    }
    store_some_rows(&last, &tile, SQUARE, type);
    return true;
}

static bool multiply_on_tiles(const matrix_tile *tile, int64_t rows, int columns, dot_kind kind) {
    bool done;
    if (kind == DOT_U8_S8) done = multiply_squares(*tile, rows, columns, DOT_U8_S8, LCTS_S32);
    else if (kind == DOT_S8_S8) done = multiply_squares(*tile, rows, columns, DOT_S8_S8, LCTS_S32);
    else if (tile->to_bf16) done = multiply_squares(*tile, rows, columns, DOT_BF16, LCTS_BF16);
    else done = multiply_squares(*tile, rows, columns, DOT_BF16, LCTS_F32);
    release_tiles();
    return done;
}

/* How many of these rows, up to a tile's, lie at equal distances in A. */
static int evenly_spaced(const listed_row *row, ptrdiff_t count) {
    int found = 1;
    while (found < smaller(count, TILE_SIDE) && row[found].a - row[found - 1].a == row[1].a - row[0].a) found++;
    return found;
}

static bool suits_tiles(const listed_tile *tile) {
    bool suits = tile->row_count > 2 && tile->a_step == 4;
    for (ptrdiff_t i = 0; suits && i < tile->stretch_count; i++) suits = tile->stretches[i].words % TILE_SIDE == 0;
    return suits;
}

/* The sums are in tiles 0 to 3, side by side, with A in 4 and B in 5 to 7. */
static void sum_listed_rows(const listed_tile *tile, const listed_row *row, int rows, uint32_t sums[][MAX_PANEL_WIDTH]) {
    const ptrdiff_t a_stride = rows > 1 ? row[1].a - row[0].a : 0, b_step = tile->b_step;
    const bool is_wide = tile->columns > SQUARE;
    clear_square(true);
    for (const sum_stretch *part = tile->stretches; part < tile->stretches + tile->stretch_count; part++)
        for (ptrdiff_t word = 0; word < part->words; word += TILE_SIDE) {
            const uint8_t *b = tile->b + (part->b + word * b_step);
            LOAD_TILE(4, tile->a + (row->a + part->a + word * 4), a_stride);
            LOAD_TILE(5, b, b_step);
            TILE_PRODUCT(tdpbusd, 0, 4, 5);
            LOAD_TILE(6, b + TILE_ROW_BYTES, b_step);
            TILE_PRODUCT(tdpbusd, 1, 4, 6);
            if (!is_wide) continue;
            LOAD_TILE(7, b + 2 * TILE_ROW_BYTES, b_step);
            TILE_PRODUCT(tdpbusd, 2, 4, 7);
            LOAD_TILE(5, b + 3 * TILE_ROW_BYTES, b_step);
            TILE_PRODUCT(tdpbusd, 3, 4, 5);
        }
    STORE_TILE(0, sums[0], sizeof *sums);
    STORE_TILE(1, sums[0] + TILE_SIDE, sizeof *sums);
    if (!is_wide) return;
    STORE_TILE(2, sums[0] + 2 * TILE_SIDE, sizeof *sums);
    STORE_TILE(3, sums[0] + 3 * TILE_SIDE, sizeof *sums);
}

static void listed_bytes_on_tiles(const listed_tile *tile) {
    if (!suits_tiles(tile)) {
        avx512_kernels.listed[LISTED_U8_S8](tile);
        return;
    }
    _Alignas(CACHE_LINE) uint32_t sums[TILE_SIDE][MAX_PANEL_WIDTH];
    const listed_row *end = tile->rows + tile->row_count;
    int rows = 0;
    for (const listed_row *row = tile->rows; row < end; row += rows) {
        int shaped_rows = rows;
        rows = evenly_spaced(row, end - row);
        if (rows != shaped_rows) give_rows((int[]){rows, rows, rows, rows, rows, TILE_SIDE, TILE_SIDE, TILE_SIDE});
        sum_listed_rows(tile, row, rows, sums);
        for (int i = 0; i < rows; i++) {
            uint8_t *to = tile->c + row[i].c;
            store_row(to, sums[i], tile->start ? tile->start : to, tile->columns, LCTS_S32);
        }
    }
    release_tiles();
}

const kernels KERNELS = {
    .extends = &avx512_kernels,
    .matrix_unit = multiply_on_tiles,
    .listed[LISTED_U8_S8] = listed_bytes_on_tiles,
};
