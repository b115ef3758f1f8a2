/* The passes of cells.h. All share three loops, in which the compiler keeps only what a pass uses. */
#include "tuning.h"

typedef struct {
    vf a, b, c, d;
} coefficients;

/* Only TOTAL_MOMENTS uses the squares. */
typedef struct {
    vf total, squares;
} tally;

INLINE bool pass_folds(cell_pass pass) { return pass <= STORE_EXPONENTIALS; }
INLINE bool pass_stores(cell_pass pass) { return pass >= STORE_EXPONENTIALS; }
INLINE bool pass_prefetches(cell_pass pass) { return pass == TOTAL_MOMENTS || pass == TOTAL_SQUARES || pass == STORE_AFFINE_BY_ROW; }
INLINE bool pass_reads_y(cell_pass pass) { return pass == TOTAL_PRODUCTS || pass >= STORE_SOFTMAX_GRADIENT; }

/* For x up to 0, within 3e-7 of itself, and 0 where it would be subnormal. The series is Taylor's to the 7th power,
 * economised to the 5th. Adding the shifter rounds to a whole number, and leaves that in the low bits. */
INLINE vf falling_exponential(vf x) {
    static const float terms[] = {0.00837504f, 0.0419169f, 0.16666416f, 0.49998873f, 1, 1};
    const float shifter = 0x1.8p23f + 127;
    x = maximum(splat(-88), x);
    vf shifted = multiply_add(x, splat(1.44269504f), splat(shifter)), steps = shifted - shifter;
    vf rest = multiply_add(steps, splat(-LN2_LOW), multiply_add(steps, splat(-LN2_HIGH), x));
    return polynomial(rest, terms, 6) * (vf)shift_left((vi)shifted, 23);
}

INLINE vf pass_term(cell_pass pass, vf x, vf y, coefficients cell, vf scale, vf shift, float floor) {
    switch (pass) {
    case TOTAL_MAGNITUDES: return magnitude(x);
    case TOTAL_SQUARES: return (x - cell.a) * (x - cell.a);
    case TOTAL_PRODUCTS: return (x - cell.a) * y;
    case TOTAL_EXPONENTIALS: case STORE_EXPONENTIALS: return falling_exponential(x - cell.a);
    case STORE_SCALED: return x * cell.b;
    case STORE_AFFINE: return maximum(splat(floor), multiply_add(x - cell.a, cell.b, cell.c));
    case STORE_AFFINE_BY_ROW: return multiply_add((x - cell.a) * cell.b, scale, shift);
    case STORE_SOFTMAX_GRADIENT: return x * (y - cell.a);
    case STORE_LOG_GRADIENT: return y - exponential(x) * cell.a;
    case STORE_NORM_GRADIENT: return multiply_add(y, cell.b, multiply_add(x - cell.a, cell.c, cell.d));
    default: return x;
    }
}

INLINE vf combined(cell_pass pass, vf a, vf b) {
    return pass == TOTAL_MAX ? maximum(a, b) : pass == TOTAL_MIN ? minimum(a, b) : pass == TOTAL_MUL ? a * b : a + b;
}

INLINE tally tally_of(vf terms) { return (tally){terms, terms * terms}; }
INLINE tally joined(cell_pass pass, tally a, tally b) { return (tally){combined(pass, a.total, b.total), a.squares + b.squares}; }

INLINE tally with_terms(cell_pass pass, tally a, vf terms) {
    return (tally){combined(pass, a.total, terms), multiply_add(terms, terms, a.squares)};
}

#if LANES > 1
/* All the parts, combined in the first. */
INLINE vf across_parts(cell_pass pass, vf x) {
    const vf whole = x;
    UNROLLED for (int part = 1; part < PARTS; part++) x = combined(pass, x, (vf)load_first_part((const float *)&whole + 4 * part));
    return x;
}
#endif

/* All the lanes, combined in the first. */
INLINE vf across_lanes(cell_pass pass, vf x) {
    (void)pass;
#if LANES > 1
    x = across_parts(pass, x);
    x = combined(pass, (vf)interleave((vi)x, (vi)x, 4, false), (vf)interleave((vi)x, (vi)x, 4, true));
    x = combined(pass, x, (vf)interleave((vi)x, (vi)x, 8, true));
#endif
    return x;
}

/* The lanes that a last vector does not share with the one before it. */
INLINE vi last_lanes(ptrdiff_t count) {
    static const int32_t numbers[MAX_LANES] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load(numbers) >= (int32_t)(LANES - count);
}

/* `period` values, a power of two, repeated to fill a vector. */
INLINE vf load_pattern(const float *values, ptrdiff_t period) {
    if (period == 1) return splat(*values);
    if (period == LANES) return (vf)load(values);
    vf x = {0};
    for (int lane = 0; lane < LANES; lane++) x[lane] = values[lane & (period - 1)];
    return x;
}

INLINE coefficients coefficients_at(cell_pass pass, const cell_block *block, ptrdiff_t cell, ptrdiff_t period) {
    coefficients found = {{0}, {0}, {0}, {0}};
    if (pass >= TOTAL_SQUARES) found.a = load_pattern(block->a + cell, period);
    if (pass >= STORE_SCALED) found.b = load_pattern(block->b + cell, period);
    if (pass >= STORE_AFFINE) found.c = load_pattern(block->c + cell, period);
    if (pass == STORE_NORM_GRADIENT) found.d = load_pattern(block->d + cell, period);
    return found;
}

INLINE void prefetch_vectors(cell_pass pass, uintptr_t upcoming, ptrdiff_t at, int vectors) {
    if (!pass_prefetches(pass)) return;
    UNROLLED for (int byte = 0; byte < vectors * VECTOR_BYTES; byte += CACHE_LINE)
        prefetch_at(upcoming, at * (ptrdiff_t)sizeof(float) + byte);
}

/* The terms of a vector of elements. `period` is 1 if they all lie in one row, and LANES if each has its own. */
INLINE vf terms_at(cell_pass pass, const cell_block *block, ptrdiff_t at, coefficients cell, ptrdiff_t row, ptrdiff_t period) {
    vf x = (vf)load(block->x + at), y = pass_reads_y(pass) ? (vf)load(block->y + at) : x, scale = x, shift = x;
    if (pass == STORE_AFFINE_BY_ROW) {
        scale = load_pattern(block->scale + row * block->scale_step, period);
        shift = load_pattern(block->shift + row * block->shift_step, period);
    }
    return pass_term(pass, x, y, cell, scale, shift, block->floor);
}

INLINE vf visit(cell_pass pass, const cell_block *block, ptrdiff_t at, coefficients cell, ptrdiff_t row, ptrdiff_t period) {
    vf terms = terms_at(pass, block, at, cell, row, period);
    if (pass_stores(pass)) store(block->out + at, (vi)terms);
    return terms;
}

/* Four vectors are combined with each other first, so that the total waits for one step in four. */
INLINE tally visit_four(cell_pass pass, const cell_block *block, ptrdiff_t at, ptrdiff_t step, coefficients cell, ptrdiff_t row,
                        ptrdiff_t period) {
    vf terms[4];
    if (period > 1) prefetch_vectors(pass, block->upcoming, at, 4);
    UNROLLED for (int i = 0; i < 4; i++) terms[i] = terms_at(pass, block, at + i * step, cell, row + i * period, period);
    UNROLLED for (int i = 0; i < 4; i++) if (pass_stores(pass)) store(block->out + at + i * step, (vi)terms[i]);
    return joined(pass, with_terms(pass, tally_of(terms[0]), terms[1]), with_terms(pass, tally_of(terms[2]), terms[3]));
}

/* Takes a vector into `width` totals, a power of two, which its lanes belong to in turn. */
INLINE void fold_vector(cell_pass pass, float *totals, ptrdiff_t width, vf x) {
    if (width == 1) *totals = combined(pass, splat(*totals), across_lanes(pass, x))[0];
    else if (width == LANES) store(totals, (vi)combined(pass, (vf)load(totals), x));
    else
        for (int lane = 0; lane < LANES; lane++)
            totals[lane & (width - 1)] = combined(pass, splat(totals[lane & (width - 1)]), splat(x[lane]))[0];
}

INLINE void fold_tally(cell_pass pass, const cell_block *block, ptrdiff_t cell, ptrdiff_t width, tally found) {
    if (pass_folds(pass)) fold_vector(pass, block->totals + cell, width, found.total);
    if (pass == TOTAL_MOMENTS) fold_vector(pass, block->squares + cell, width, found.squares);
}

#if LANES > 1
/* Takes each of four vectors into one of four totals. */
INLINE void fold_four_vectors(cell_pass pass, float *totals, const vf x[4]) {
    vi pairs[2];
    UNROLLED for (int i = 0; i < 2; i++) {
        vi a = (vi)x[2 * i], b = (vi)x[2 * i + 1];
        pairs[i] = (vi)combined(pass, (vf)interleave(a, b, 4, false), (vf)interleave(a, b, 4, true));
    }
    vf parts = combined(pass, (vf)interleave(pairs[0], pairs[1], 8, false), (vf)interleave(pairs[0], pairs[1], 8, true));
    vf all = combined(pass, (vf)load_first_part(totals), across_parts(pass, parts));
    memcpy(totals, &all, LANE_BYTES);
}

enum { SHORT_SET = 32 * LANES };

/* On to the next vector of four sets. What is upcoming is prefetched from start to end. */
INLINE void move_along(cell_pass pass, cell_block *block) {
    block->x += LANES, block->upcoming += 4 * VECTOR_BYTES;
    IN_REGISTER(block->x);
    if (!pass_stores(pass)) return;
    block->out += LANES, block->scale += LANES * block->scale_step, block->shift += LANES * block->shift_step;
    IN_REGISTER(block->out);
}

/* Four sets of one column go side by side. They share the loop, the values of their rows and the final steps. */
INLINE void along_four_sets(cell_pass pass, const cell_block *block, ptrdiff_t first) {
    const ptrdiff_t length = block->rows, tail = length % LANES, start = first * block->set_stride, stride = block->set_stride;
    const vf empty = splat(empty_total(pass));
    coefficients cells[4];
    vf last[4], totals[4], squares[4], terms[4];
    UNROLLED for (int set = 0; set < 4; set++) {
        cells[set] = coefficients_at(pass, block, first + set, 1);
        last[set] = tail ? terms_at(pass, block, start + set * stride + length - LANES, cells[set], length - LANES, LANES) : empty;
        totals[set] = choose_float(last_lanes(tail), last[set], empty);
        squares[set] = totals[set] * totals[set];
    }
    cell_block here = *block;
    here.x += start, here.upcoming += (uintptr_t)start * sizeof(float);
    if (pass_stores(pass)) here.out += start;
    for (const float *end = here.x + length - tail; here.x < end; move_along(pass, &here)) {
        prefetch_vectors(pass, here.upcoming, 0, 4);
        UNROLLED for (int set = 0; set < 4; set++) terms[set] = terms_at(pass, &here, set * stride, cells[set], 0, LANES);
        UNROLLED for (int set = 0; set < 4; set++) {
            totals[set] = combined(pass, totals[set], terms[set]);
            squares[set] = multiply_add(terms[set], terms[set], squares[set]);
            if (pass_stores(pass)) store(here.out + set * stride, (vi)terms[set]);
        }
    }
    UNROLLED for (int set = 0; set < 4; set++)
        if (pass_stores(pass) && tail) store(block->out + start + set * stride + length - LANES, (vi)last[set]);
    if (pass_folds(pass)) fold_four_vectors(pass, block->totals + first, totals);
    if (pass == TOTAL_MOMENTS) fold_four_vectors(pass, block->squares + first, squares);
}
#endif

/* A set is one stretch of memory, and a vector holds a whole number of its rows. The last vector overlaps the one
 * before it, so it is read first and stored last. */
INLINE void along_sets(cell_pass pass, const cell_block *block) {
    ptrdiff_t width = block->width, length = block->rows * width, tail = length % LANES;
    vf empty = splat(empty_total(pass));
    ptrdiff_t set = 0;
#if LANES > 1
    if (width == 1 && !pass_reads_y(pass) && (length <= SHORT_SET || pass_prefetches(pass)))
        for (; set + 4 <= block->sets; set += 4) along_four_sets(pass, block, set);
#endif
    for (; set < block->sets; set++) {
        ptrdiff_t start = set * block->set_stride, i = 0;
        coefficients cell = coefficients_at(pass, block, set * width, width);
        vf last = tail ? terms_at(pass, block, start + length - LANES, cell, length - LANES, LANES) : empty;
        tally found = tally_of(choose_float(last_lanes(tail), last, empty));
        for (; i + 4 * LANES <= length; i += 4 * LANES)
            found = joined(pass, found, visit_four(pass, block, start + i, LANES, cell, i, LANES));
        for (; i + LANES <= length; i += LANES) found = with_terms(pass, found, visit(pass, block, start + i, cell, i, LANES));
        if (pass_stores(pass) && tail) store(block->out + start + length - LANES, (vi)last);
        fold_tally(pass, block, set * width, width, found);
    }
}

/* Rows of at least a vector. A few rows at a time go from left to right, which keeps memory's streams few. */
INLINE void down_columns(cell_pass pass, const cell_block *block) {
    ptrdiff_t width = block->width, stride = block->row_stride, tail = width % LANES;
    ptrdiff_t band = width <= 4 * LANES || block->rows * stride <= PIECE_ELEMENTS ? 32 : 4;
    vf empty = splat(empty_total(pass));
    for (ptrdiff_t set = 0; set < block->sets; set++) {
        for (ptrdiff_t top = 0; top < block->rows; top += band) {
            ptrdiff_t bottom = smaller(top + band, block->rows);
            for (ptrdiff_t column = 0; column < width; column += LANES) {
                bool overlaps = column + LANES > width;
                ptrdiff_t left = overlaps ? width - LANES : column, start = set * block->set_stride + left, row = top;
                coefficients cell = coefficients_at(pass, block, set * width + left, LANES);
                tally found = tally_of(empty);
                for (; !overlaps && row + 4 <= bottom; row += 4)
                    found = joined(pass, found, visit_four(pass, block, start + row * stride, stride, cell, row, 1));
                vi is_new = last_lanes(overlaps ? tail : LANES);
                for (; row < bottom; row++) {
                    ptrdiff_t at = start + row * stride;
                    vf terms = terms_at(pass, block, at, cell, row, 1);
                    if (pass_stores(pass)) store(block->out + at, overlaps ? choose(is_new, (vi)terms, load(block->out + at)) : (vi)terms);
                    found = with_terms(pass, found, choose_float(is_new, terms, empty));
                }
                fold_tally(pass, block, set * width + left, LANES, found);
            }
        }
    }
}

/* For blocks that cannot fill a vector. One copy serves every pass. */
static __attribute__((noinline)) void one_by_one(cell_pass pass, const cell_block *block) {
    for (ptrdiff_t number = 0; number < block->sets * block->width; number++) {
        coefficients cell = coefficients_at(pass, block, number, 1);
        ptrdiff_t at = number / block->width * block->set_stride + number % block->width;
        for (ptrdiff_t row = 0; row < block->rows; row++, at += block->row_stride) {
            bool by_row = pass == STORE_AFFINE_BY_ROW;
            float scale = by_row ? block->scale[row * block->scale_step] : 1, shift = by_row ? block->shift[row * block->shift_step] : 0;
            vf x = splat(block->x[at]), y = pass_reads_y(pass) ? splat(block->y[at]) : x;
            vf term = pass_term(pass, x, y, cell, splat(scale), splat(shift), block->floor);
            if (pass_stores(pass)) block->out[at] = term[0];
            if (pass_folds(pass)) block->totals[number] = combined(pass, splat(block->totals[number]), term)[0];
            if (pass == TOTAL_MOMENTS) block->squares[number] += term[0] * term[0];
        }
    }
}

INLINE void run_cell_pass(cell_pass pass, const cell_block *given) {
    const cell_block block = *given; /* no store can change a copy, so its fields stay in registers */
    bool rows_tile = block.row_stride == block.width && (pass == STORE_AFFINE_BY_ROW ? block.width == 1 : LANES % block.width == 0);
    if (rows_tile && block.rows * block.width >= LANES) along_sets(pass, &block);
    else if (block.width >= LANES) down_columns(pass, &block);
    else one_by_one(pass, given);
}

#define CELL_KERNEL(NAME) \
    static void cells_##NAME(const cell_block *block) { run_cell_pass(NAME, block); }
CELL_PASSES(CELL_KERNEL)
