/* The register tile of the matrix product: TILE_ROWS rows by TILE_VECTORS vectors of sums. */

INLINE vi dot_f32(vi sum, vi a, vi b) { return (vi)multiply_add((vf)a, (vf)b, (vf)sum); }
INLINE vi add_floats(vi a, vi b) { return (vi)((vf)a + (vf)b); }
INLINE vi add_integers(vi a, vi b) { return (vi)((vu)a + (vu)b); }
#define NEVER(...) false

INLINE void prefetch_c(const matrix_tile *tile, int first_row, int rows, int element_bytes) {
    uintptr_t first = (uintptr_t)tile->c + (uintptr_t)(first_row * tile->c_stride);
    UNROLLED for (int i = 0; i < rows; i++) UNROLLED for (int j = 0; j < TILE_VECTORS * LANES * element_bytes; j += CACHE_LINE)
        __builtin_prefetch((const void *)(first + (uintptr_t)(i * tile->c_stride + j)));
}

/* A macro, because a function that takes `dot` as an argument could not be compiled for dot's own CPU features.
 * One or two rows have too few sums to hide the latency of `dot`, so they work on several stretches of the words at
 * once. That also draws B from memory faster than a single stream does. */
#define TILE_KERNEL(name, attributes, dot, add, load_b, b_bytes, corrected, store_narrowed)                       \
    attributes INLINE void name##_word(vi sums[][TILE_VECTORS], int rows, const uint32_t *a, ptrdiff_t a_stride,  \
                                       const uint8_t *b) {                                                        \
        vi columns[TILE_VECTORS];                                                                                 \
        UNROLLED for (int j = 0; j < TILE_VECTORS; j++) columns[j] = load_b(b + j * LANES * b_bytes);             \
        UNROLLED for (int i = 0; i < rows; i++) {                                                                 \
            vi word = load_repeated(a + i * a_stride);                                                            \
            UNROLLED for (int j = 0; j < TILE_VECTORS; j++) sums[i][j] = dot(sums[i][j], word, columns[j]);       \
        }                                                                                                         \
    }                                                                                                             \
    attributes INLINE void name##_rows(matrix_tile tile, int rows) {                                              \
        const int ways = rows == 1 ? 4 : 2, sets = rows <= 2 ? ways : 1, step = TILE_VECTORS * LANES * b_bytes;   \
        const ptrdiff_t turns = tile.words / ways, apart = sets > 1 ? turns : 1, advance = sets > 1 ? 1 : ways;   \
        for (; tile.count > 0; tile.count--, tile.a += rows * tile.a_stride, tile.c += rows * tile.c_stride) {    \
            const uint32_t *a = tile.a;                                                                           \
            const uint8_t *b = tile.b;                                                                            \
            vi sums[TILE_ROWS][TILE_VECTORS];                                                                     \
            UNROLLED for (int i = 0; i < rows * sets; i++) UNROLLED for (int j = 0; j < TILE_VECTORS; j++)        \
                sums[i][j] = corrected && i < rows ? load_repeated(a + i * tile.a_stride - 1) : (vi){0};          \
            if (tile.to_bf16) prefetch_c(&tile, 2 * rows, rows, 2);                                               \
            else if (turns > 4) prefetch_c(&tile, 0, rows, 4);                                                    \
            for (const uint32_t *end = a + turns * advance; a < end; a += advance, b += advance * step)           \
                UNROLLED for (int way = 0; way < ways; way++) {                                                   \
                    const uint8_t *own_b = b + way * apart * step;                                                \
                    __builtin_prefetch((const void *)(tile.upcoming + (sets > 1 ? (uintptr_t)(own_b - tile.b) : 0)), 0, 2); \
                    if (sets == 1) tile.upcoming += tile.upcoming_step;                                           \
                    name##_word(sums + way % sets * rows, rows, a + way * apart, tile.a_stride, own_b);           \
                }                                                                                                 \
            for (ptrdiff_t word = turns * ways; word < tile.words; word++)                                        \
                name##_word(sums, rows, tile.a + word, tile.a_stride, tile.b + word * step);                      \
            UNROLLED for (int i = 0; i < rows; i++) {                                                             \
                UNROLLED for (int set = 1; set < sets; set++) UNROLLED for (int j = 0; j < TILE_VECTORS; j++)     \
                    sums[i][j] = add(sums[i][j], sums[set * rows + i][j]);                                        \
                uint8_t *row = tile.c + i * tile.c_stride;                                                        \
                const uint8_t *start = tile.accumulate ? row : tile.bias;                                         \
                if (store_narrowed(row, sums[i], &tile)) continue;                                                \
                if (start) UNROLLED for (int j = 0; j < TILE_VECTORS; j++)                                        \
                    sums[i][j] = add(load(start + j * VECTOR_BYTES), sums[i][j]);                                 \
                UNROLLED for (int j = 0; j < TILE_VECTORS; j++) store(row + j * VECTOR_BYTES, sums[i][j]);        \
            }                                                                                                     \
        }                                                                                                         \
    }                                                                                                             \
    attributes static void name(const matrix_tile *tile, int rows) {                                              \
        switch (rows) {                                                                                           \
        case 1: name##_rows(*tile, 1); break;                                                                     \
        case 2: name##_rows(*tile, 2); break;                                                                     \
        case 3: name##_rows(*tile, 3); break;                                                                     \
        case 4: name##_rows(*tile, 4); break;                                                                     \
        case 5: name##_rows(*tile, 5); break;                                                                     \
        default: name##_rows(*tile, 6); break;                                                                    \
        }                                                                                                         \
    }

INLINE vi load_bf16(const void *from) { return shift_left(load_u16(from), 16); }

TILE_KERNEL(tile_f32, , dot_f32, add_floats, load, 4, false, NEVER)
TILE_KERNEL(tile_f32_bf16, , dot_f32, add_floats, load_bf16, 2, false, NEVER)
TILE_KERNEL(tile_s16_s8, , dot_s16, add_integers, load_s8_pairs, 2, false, NEVER)
TILE_KERNEL(tile_s16, , dot_s16, add_integers, load, 4, false, NEVER)

#ifdef BYTE_DOT_TARGET
INLINE vi load_offset_bytes(const void *from) { return (vi)((vu)load(from) ^ 0x80808080u); }
BYTE_DOT_TARGET INLINE vi dot_s8_u8(vi sum, vi a, vi b) { return dot_u8_s8(sum, b, a); }
TILE_KERNEL(tile_u8_s8, BYTE_DOT_TARGET, dot_u8_s8, add_integers, load, 4, false, NEVER)
TILE_KERNEL(tile_s8_s8, BYTE_DOT_TARGET, dot_s8_u8, add_integers, load_offset_bytes, 4, true, NEVER)

static int32_t sum_s8(const int8_t *values, size_t count) {
    int32_t sum = 0;
    for (size_t i = 0; i < count; i++) sum += values[i];
    return sum;
}
#endif

#ifdef BF16_DOT_TARGET
INLINE vi dot_bf16(vi sum, vi a, vi b) {
    return dot_f32(dot_f32(sum, shift_left(a, 16), shift_left(b, 16)), a & ~0xFFFF, b & ~0xFFFF);
}

INLINE bool store_as_bf16(uint8_t *row, const vi sums[4], const matrix_tile *tile) {
    if (tile->to_bf16) store_group(row, (vf[]){(vf)sums[0], (vf)sums[1], (vf)sums[2], (vf)sums[3]}, LCTS_BF16);
    return tile->to_bf16;
}

_Static_assert(TILE_VECTORS == 4, "a row of the tile is one group of a conversion");
TILE_KERNEL(tile_bf16, , dot_bf16, add_floats, load, 4, false, store_as_bf16)
TILE_KERNEL(tile_bf16_flushing, BF16_DOT_TARGET, dot_bf16_flushing, add_floats, load, 4, false, store_as_bf16)

/* From 2^-56 up, a value is a multiple of 2^-63, so products and their sums are multiples of 2^-126. */
static bool has_tiny_bf16(const void *values, size_t count) {
    uint16_t least = UINT16_MAX;
    for (size_t i = 0; i < count; i++) {
        uint16_t bits;
        memcpy(&bits, (const uint16_t *)values + i, sizeof bits);
        bits = (uint16_t)((bits & 0x7FFF) - 1); /* zero wraps to the top */
        least = bits < least ? bits : least;
    }
    return least < ((127 - 56) << 7) - 1;
}
#endif
