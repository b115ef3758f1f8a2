/* The register tile of matrix.h, for a product whose rows and whose stretches of the sum lie wherever lists say. */

#ifdef BYTE_DOT_TARGET
/* Not forced inline: the loops below mention it for every kind, but only one kind has its CPU features. */
BYTE_DOT_TARGET static inline vi dot_bytes(vi sum, vi a, vi b) { return dot_u8_s8(sum, a, b); }
#endif

/* A whole panel of bytes by lane needs no widening. Each vector of sums takes one byte of every word, and B has zeros in
 * place of the other three. The sums are put in order afterwards. */
INLINE bool takes_every_fourth(listed_kind kind, int vectors) { return kind == LISTED_U8_S8_LANES && vectors == 4; }

INLINE void interleave_sums(vi sums[TILE_VECTORS]) {
#ifdef BYTE_DOT_TARGET
    const vi lower = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    UNROLLED for (int round = 0; round < 2; round++) {
        const vi before[4] = {sums[0], sums[1], sums[2], sums[3]};
        UNROLLED for (int j = 0; j < 4; j++) sums[j] = permute_words(before[j / 2], before[j / 2 + 2], lower + j % 2 * 8);
    }
#endif
    (void)sums;
}

/* Otherwise a byte by lane is the lower half of a pair, whose upper half is 0 in B. */
INLINE vi listed_b(listed_kind kind, const uint8_t *row, ptrdiff_t vector, int vectors) {
    if (takes_every_fourth(kind, vectors)) return load(row) & shift_left(splat_int(0xFF), 8 * (int)vector);
    switch (kind) {
    case LISTED_U8_S8_LANES: return load_u8(row + vector * LANES);
    case LISTED_S16_S8: return load_s8_pairs(row + vector * 2 * LANES);
    case LISTED_U8_LANES: case LISTED_S8_LANES: return load_s8(row + vector * LANES) & 0xFFFF;
    default: return load(row + vector * VECTOR_BYTES);
    }
}

INLINE vi listed_a(listed_kind kind, const uint8_t *word, ptrdiff_t vector, int vectors) {
    if (takes_every_fourth(kind, vectors)) return load(word);
    switch (kind) {
    case LISTED_U8_LANES: case LISTED_U8_S8_LANES: return load_u8(word + vector * LANES);
    case LISTED_S8_LANES: return load_s8(word + vector * LANES);
    case LISTED_F32_LANES: case LISTED_S32_LANES: return load(word + vector * VECTOR_BYTES);
    default: return load_repeated(word);
    }
}

INLINE bool sums_floats(listed_kind kind) { return kind == LISTED_F32 || kind == LISTED_F32_LANES; }

INLINE vi integer_dot(listed_kind kind, vi sum, vi a, vi b) {
    switch (kind) {
    case LISTED_S32: case LISTED_S32_LANES: return (vi)((vu)sum + (vu)a * (vu)b);
#ifdef BYTE_DOT_TARGET
    case LISTED_U8_S8: case LISTED_U8_S8_LANES: return dot_bytes(sum, a, b);
#endif
    default: return dot_s16(sum, a, b);
    }
}

INLINE vi listed_add(listed_kind kind, vi a, vi b) { return sums_floats(kind) ? add_floats(a, b) : add_integers(a, b); }

INLINE void prefetch_streams(prefetch_stream *streams) {
    UNROLLED for (int i = 0; i < PREFETCH_STREAMS; i++) {
        uintptr_t line = streams[i].next, end = streams[i].next += (uintptr_t)streams[i].step;
        for (; line < end; line += CACHE_LINE) __builtin_prefetch((const void *)line, 0, 2);
    }
}

/* The sums of `vectors` vectors from `first` on, for each row. */
INLINE void listed_sums(const listed_tile *tile, const listed_row *row, int rows, ptrdiff_t first, int vectors, listed_kind kind,
                        vi results[][TILE_VECTORS]) {
    const ptrdiff_t a_step = tile->a_step, b_step = tile->b_step;
    uintptr_t a[TILE_ROWS]; /* a row alone may lie in the padding, outside the buffer */
    /* Each kind uses one of the two. The compiler copies and spills sums that change their type within the loop. */
    vf float_sums[TILE_ROWS][TILE_VECTORS];
    vi integer_sums[TILE_ROWS][TILE_VECTORS];
    UNROLLED for (int i = 0; i < rows; i++) {
        a[i] = (uintptr_t)tile->a + (uintptr_t)row[i].a;
        UNROLLED for (int j = 0; j < vectors; j++) float_sums[i][j] = (vf){0}, integer_sums[i][j] = (vi){0};
    }
    for (const sum_stretch *part = tile->stretches, *end = part + tile->stretch_count; part < end; part++) {
        if (sums_floats(kind) && tile->streams) prefetch_streams(tile->streams);
        ptrdiff_t at = part->a, words = part->words;
        uintptr_t b = (uintptr_t)tile->b + (uintptr_t)part->b;
        do {
            vi columns[TILE_VECTORS];
            UNROLLED for (int j = 0; j < vectors; j++) columns[j] = listed_b(kind, (const uint8_t *)b, first + j, vectors);
            UNROLLED for (int i = 0; i < rows; i++) UNROLLED for (int j = 0; j < vectors; j++) {
                vi word = listed_a(kind, (const uint8_t *)(a[i] + (uintptr_t)at), first + j, vectors);
                if (sums_floats(kind)) float_sums[i][j] = multiply_add((vf)word, (vf)columns[j], float_sums[i][j]);
                else integer_sums[i][j] = integer_dot(kind, integer_sums[i][j], word, columns[j]);
            }
            at += a_step;
            b += (uintptr_t)b_step;
        } while (--words);
    }
    UNROLLED for (int i = 0; i < rows; i++) UNROLLED for (int j = 0; j < vectors; j++)
        results[i][j] = sums_floats(kind) ? (vi)float_sums[i][j] : integer_sums[i][j];
    if (takes_every_fourth(kind, vectors)) UNROLLED for (int i = 0; i < rows; i++) interleave_sums(results[i]);
}

INLINE void listed_whole_rows(const listed_tile *tile, const listed_row *row, int rows, listed_kind kind) {
    vi sums[TILE_ROWS][TILE_VECTORS];
    listed_sums(tile, row, rows, 0, TILE_VECTORS, kind, sums);
    UNROLLED for (int i = 0; i < rows; i++) {
        uint8_t *to = tile->c + row[i].c;
        const uint8_t *start = tile->start ? tile->start : to;
        UNROLLED for (int j = 0; j < TILE_VECTORS; j++)
            store(to + j * VECTOR_BYTES, listed_add(kind, load(start + j * VECTOR_BYTES), sums[i][j]));
    }
}

/* One or two vectors of each row, from `column` on. One copy of the loop serves any number of rows, by repeating the last. */
INLINE void listed_narrow_rows(const listed_tile *tile, const listed_row *row, ptrdiff_t rows, ptrdiff_t column, int vectors,
                               listed_kind kind) {
    listed_row filled[TILE_ROWS];
    vi sums[TILE_ROWS][TILE_VECTORS];
    UNROLLED for (int i = 0; i < TILE_ROWS; i++) filled[i].a = row[smaller(i, rows - 1)].a;
    listed_sums(tile, filled, TILE_ROWS, column / LANES, vectors, kind, sums);
    UNROLLED for (int j = 0; j < vectors; j++, column += LANES) {
        size_t count = (size_t)smaller(LANES, tile->columns - column);
        UNROLLED for (ptrdiff_t i = 0; i < TILE_ROWS; i++) {
            if (i == rows) break;
            float *to = (float *)(tile->c + row[i].c) + column;
            const float *start = tile->start ? (const float *)tile->start + column : to;
            if (count == LANES) store(to, listed_add(kind, load(start), sums[i][j]));
            else store_few(to, (vf)listed_add(kind, (vi)load_few(start, count), sums[i][j]), count);
        }
    }
}

/* The last two tiles share their rows evenly, since a short one cannot hide the latency of its sums. The kinds that are
 * rare, or bound by their loads, make do with fewer shapes of tile, which saves code. */
INLINE void listed_tiles(const listed_tile *given, listed_kind kind) {
    const listed_tile tile = *given;
    const bool has_every_shape = !is_listed_by_lane(kind) && kind != LISTED_S32, is_whole = tile.columns == TILE_VECTORS * LANES;
    const listed_row *row = tile.rows;
    for (ptrdiff_t left = tile.row_count, rows; left; left -= rows, row += rows) {
        rows = smaller(left, TILE_ROWS);
        if (is_whole && has_every_shape && left > TILE_ROWS && left < 2 * TILE_ROWS) rows = (left + 1) / 2;
        if (is_whole && !has_every_shape && left < TILE_ROWS) rows = left < 3 ? 1 : 3;
        if (is_whole && rows == TILE_ROWS) listed_whole_rows(&tile, row, TILE_ROWS, kind);
        else if (is_whole && rows == 1) listed_whole_rows(&tile, row, 1, kind);
        else if (is_whole && rows == 3) listed_whole_rows(&tile, row, 3, kind);
        else if (is_whole && has_every_shape) {
            if (rows == 5) listed_whole_rows(&tile, row, 5, kind);
            else if (rows == 4) listed_whole_rows(&tile, row, 4, kind);
            else listed_whole_rows(&tile, row, 2, kind);
        } else {
            ptrdiff_t column = 0;
            for (; kind != LISTED_S32 && column + LANES < tile.columns; column += 2 * LANES)
                listed_narrow_rows(&tile, row, rows, column, 2, kind);
            for (; column < tile.columns; column += LANES) listed_narrow_rows(&tile, row, rows, column, 1, kind);
        }
    }
}

#define LISTED_KERNEL(KIND) \
    static void listed_##KIND(const listed_tile *tile) { listed_tiles(tile, LISTED_##KIND); }
#define LISTED_KINDS(EACH) EACH(F32) EACH(S32) EACH(S16_S8) EACH(S16) EACH(F32_LANES) EACH(S32_LANES) EACH(U8_LANES) EACH(S8_LANES)
#define LISTED_ENTRY(KIND) .listed[LISTED_##KIND] = listed_##KIND,
LISTED_KINDS(LISTED_KERNEL)
#ifdef BYTE_DOT_TARGET
BYTE_DOT_TARGET LISTED_KERNEL(U8_S8)
BYTE_DOT_TARGET LISTED_KERNEL(U8_S8_LANES)
#endif
