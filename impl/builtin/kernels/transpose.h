/* The moves that rearrange elements in registers. */

/* Each stage rotates an element's number, taken as (vector, place in its part), left by one bit. */
INLINE void interleave_stages(vi *vectors, int count, int element_bytes) {
    UNROLLED for (int stage = 0; stage < __builtin_ctz((unsigned)count); stage++) {
        vi next[LANE_BYTES];
        UNROLLED for (int i = 0; i < count; i++)
            next[i] = interleave(vectors[i / 2], vectors[i / 2 + count / 2], element_bytes, i % 2);
        UNROLLED for (int i = 0; i < count; i++) vectors[i] = next[i];
    }
}

/* Hides how an address was formed, or the compiler adds its terms anew for every access. */
#define OPAQUE(pointer) __asm__("" : "+r"(pointer))

/* While a CPU does not let loads pass earlier stores, it takes several times as long over stores whose addresses are
 * looked up in turn. So they are looked up some at once, and kept in registers. */
enum { HELD_ADDRESSES = 8 };

/* Loads 16 bytes from each row, and stores the first `column_count` columns: whole vectors if `wide`, else parts. */
INLINE void transpose_block(const uint8_t *from, const move_offset *rows, uint8_t *to, const move_offset *columns,
                            int64_t column_count, int bytes, bool wide) {
    const int side = LANE_BYTES / bytes;
    vi vectors[LANE_BYTES];
    UNROLLED for (int i = 0; i < side; i++) {
        const uint8_t *parts[PARTS];
        UNROLLED for (int part = 0; part < PARTS; part++) parts[part] = from + rows[wide ? part * side + i : i].from;
        vectors[i] = wide ? load_parts(parts) : load_first_part(parts[0]);
    }
    interleave_stages(vectors, side, bytes);
    UNROLLED for (int first = 0; first < side; first += HELD_ADDRESSES) {
        const int count = (int)smaller(HELD_ADDRESSES, side);
        int64_t offsets[HELD_ADDRESSES];
        UNROLLED for (int i = 0; i < count; i++) offsets[i] = first + i < column_count ? columns[first + i].to : 0;
        UNROLLED for (int i = 0; i < count; i++) {
            vi column = vectors[first + i];
            if (first + i < column_count) memcpy(to + offsets[i], &column, wide ? VECTOR_BYTES : LANE_BYTES);
        }
    }
}

/* Takes a strip of rows at a time, so that their offsets stay in registers. The last block in each direction overlaps
 * the one before it. `spare`: there are fewer columns than a block has. */
INLINE void transpose(const move *plan, const uint8_t *from, uint8_t *to, int bytes, bool wide, bool spare) {
    const int64_t side = LANE_BYTES / bytes, height = wide ? side * PARTS : side;
    const int64_t row_count = plan->row_count, column_count = plan->column_count;
    const move_offset *columns = plan->columns, *end = plan->outer + plan->outer_count, ahead = plan->ahead;
    const bool prefetches = plan->prefetches;
    for (int64_t next = 0; next < row_count; next += height) {
        int64_t row = smaller(next, row_count - height);
        move_offset rows[VECTOR_BYTES];
        UNROLLED for (int i = 0; i < height; i++) rows[i].from = plan->rows[row + i].from;
        for (const move_offset *outer = plan->outer; outer < end; outer++) {
            const uint8_t *source = from + outer->from;
            uint8_t *target = to + outer->to + row * bytes;
            OPAQUE(target);
            int64_t column = 0, kept = spare ? column_count : side;
            for (; column < column_count; column += side) {
                int64_t first = spare ? 0 : smaller(column, column_count - side);
                const uint8_t *corner = source + first * bytes;
                OPAQUE(corner);
                if (ahead.from && column * bytes % CACHE_LINE == 0)
                    for (int i = 0; i < height; i++) prefetch_at((uintptr_t)corner + (uintptr_t)ahead.from, rows[i].from);
                if (prefetches && next * bytes % CACHE_LINE == 0)
                    for (int i = 0; i < kept; i++) prefetch_at((uintptr_t)target + (uintptr_t)ahead.to, columns[first + i].to);
                transpose_block(corner, rows, target, columns + first, kept, bytes, wide);
            }
        }
    }
}

#if PARTS == 2
/* Where row or column `index` of a square starts. The fewer loads there are, of data or of offsets, the more cache
 * misses are under way at once. So on a side that is `even`, only every fourth offset is looked up. */
#define LOCATE(places, side, base, table, even, count)                                                   \
    UNROLLED for (int i = 0; i < count; i++) {                                                           \
        places[i] = even && i % 4 ? places[i / 4 * 4] + i % 4 * step.side : base + table[i].side;        \
        if (even && i % 4 == 0) OPAQUE(places[i]);                                                       \
    }

enum { MOST_VECTORS = CACHE_LINE / 4 };

/* One square whose sides are whole vectors, or two, one below the other. */
INLINE void transpose_vectors(const uint8_t *from, const move_offset *rows, uint8_t *to, const move_offset *columns,
                              move_offset step, move_offset ahead, int bytes, int height, bool even_rows, bool even_columns) {
    const int in_part = LANE_BYTES / bytes, in_vector = PARTS * in_part, side = (int)square_side(bytes, VECTOR_BYTES);
    const uint8_t *sources[MOST_VECTORS];
    uint8_t *targets[HELD_ADDRESSES];
    vi vectors[2][MOST_VECTORS];
    OPAQUE(from);
    OPAQUE(to);
    LOCATE(sources, from, from, rows, even_rows, height)
    if (ahead.from) UNROLLED for (int i = 0; i < height; i++) prefetch_at((uintptr_t)sources[i], ahead.from);
    UNROLLED for (int across = 0; across < side / in_vector; across++) {
        vi *own = vectors[across];
        UNROLLED for (int row = 0; row < height; row += in_part) {
            UNROLLED for (int i = 0; i < in_part; i++) own[row + i] = load(sources[row + i] + across * VECTOR_BYTES);
            interleave_stages(own + row, in_part, bytes);
        }
        UNROLLED for (int row = 0; row < height; row += in_vector) UNROLLED for (int i = 0; i < in_part; i++) {
            vi group[PARTS];
            UNROLLED for (int part = 0; part < PARTS; part++) group[part] = own[row + part * in_part + i];
            transpose_parts(group);
            UNROLLED for (int part = 0; part < PARTS; part++) own[row + part * in_part + i] = group[part];
        }
    }
    UNROLLED for (int first = 0; first < side; first += HELD_ADDRESSES) {
        const int count = (int)smaller(HELD_ADDRESSES, side);
        LOCATE(targets, to, to, (columns + first), even_columns, count)
        if (ahead.to) UNROLLED for (int i = 0; i < count; i++) prefetch_at((uintptr_t)targets[i], ahead.to);
        UNROLLED for (int column = first; column < first + count; column++)
            UNROLLED for (int row = 0; row < height; row += in_vector)
                store(targets[column - first] + row * bytes, vectors[column / in_vector][row + column % in_vector]);
    }
}

/* The last block in each direction overlaps the one before it. */
INLINE void transpose_strips(const move *plan, const uint8_t *from, uint8_t *to, int bytes, int height, bool even_rows,
                             bool even_columns) {
    const int64_t width = square_side(bytes, VECTOR_BYTES), row_count = plan->row_count, column_count = plan->column_count;
    const move_offset *rows = plan->rows, *columns = plan->columns, step = plan->step, ahead = plan->ahead;
    for (const move_offset *outer = plan->outer, *end = outer + plan->outer_count; outer < end; outer++)
        for (int64_t top = 0; top < row_count; top += height) {
            int64_t row = smaller(top, row_count - height);
            const uint8_t *source = from + outer->from;
            uint8_t *target = to + outer->to + row * bytes;
            for (int64_t left = 0; left < column_count; left += width) {
                int64_t column = smaller(left, column_count - width);
                move_offset wanted = {left * bytes % CACHE_LINE ? 0 : ahead.from, ahead.to}; /* each line once */
                transpose_vectors(source + column * bytes, rows + row, target, columns + column, step, wanted, bytes, height,
                                  even_rows, even_columns);
            }
        }
}

INLINE void transpose_by_steps(const move *plan, const uint8_t *from, uint8_t *to, int bytes, int height) {
    if (plan->step.from && plan->step.to) transpose_strips(plan, from, to, bytes, height, true, true);
    else if (plan->step.from) transpose_strips(plan, from, to, bytes, height, true, false);
    else if (plan->step.to) transpose_strips(plan, from, to, bytes, height, false, true);
    else transpose_strips(plan, from, to, bytes, height, false, false);
}

/* A target line that is written whole cannot be evicted half done, as happens when strides are powers of two. */
INLINE void transpose_by_height(const move *plan, const uint8_t *from, uint8_t *to, int bytes) {
    const int side = (int)square_side(bytes, VECTOR_BYTES), line = CACHE_LINE / bytes;
    if (side < line && plan->row_count >= line) transpose_by_steps(plan, from, to, bytes, line);
    else transpose_by_steps(plan, from, to, bytes, side);
}

static void move_squares(const move *plan, const uint8_t *from, uint8_t *to, int phase) {
    (void)phase;
    if (plan->element_bytes == 4) transpose_by_height(plan, from, to, 4);
    else if (plan->element_bytes == 8) transpose_by_height(plan, from, to, 8);
    else transpose_by_height(plan, from, to, 16);
}
#endif

INLINE void transpose_elements(const move *plan, const uint8_t *from, uint8_t *to, int bytes) {
    bool wide = PARTS == 1 || plan->row_count * bytes >= VECTOR_BYTES;
    if (bytes < 8 && plan->reach) wide ? transpose(plan, from, to, bytes, true, true) : transpose(plan, from, to, bytes, false, true);
    else wide ? transpose(plan, from, to, bytes, true, false) : transpose(plan, from, to, bytes, false, false);
}

static void transpose_singly(const move *plan, const uint8_t *from, uint8_t *to) {
    int bytes = plan->element_bytes;
    for (const move_offset *outer = plan->outer, *end = outer + plan->outer_count; outer < end; outer++)
        for (int64_t column = 0; column < plan->column_count; column++) {
            const uint8_t *source = from + outer->from + column * bytes;
            uint8_t *target = to + outer->to + plan->columns[column].to;
            for (int64_t row = 0; row < plan->row_count; row++, target += bytes)
                if (bytes == 1) *target = source[plan->rows[row].from];
                else if (bytes == 2) memcpy(target, source + plan->rows[row].from, 2);
                else memcpy(target, source + plan->rows[row].from, 4);
        }
}

static void move_transpose(const move *plan, const uint8_t *from, uint8_t *to, int no_spare_loads) {
    if (no_spare_loads) transpose_singly(plan, from, to);
    else if (plan->element_bytes == 1) transpose_elements(plan, from, to, 1);
    else if (plan->element_bytes == 2) transpose_elements(plan, from, to, 2);
    else if (plan->element_bytes == 4) transpose_elements(plan, from, to, 4);
    else transpose_elements(plan, from, to, 8);
}

INLINE vi load_into_each_part(const uint8_t *from) {
    const uint8_t *parts[PARTS];
    UNROLLED for (int part = 0; part < PARTS; part++) parts[part] = from;
    return load_parts(parts);
}

#ifndef HAS_PERMUTES
/* `joined`: the parts of a vector are adjacent in the target. */
INLINE void shuffle(const move *plan, const uint8_t *from, uint8_t *to, int count, bool joined) {
    const vi before = load_into_each_part(plan->before), after = load_into_each_part(plan->after);
    const move_offset next_part = plan->next_part, ahead = plan->ahead;
    const bool prefetches = plan->prefetches;
    int64_t rows[LANE_BYTES] = {0}, columns[LANE_BYTES] = {0};
    UNROLLED for (int i = 1; i < count; i++) rows[i] = plan->rows[i].from, columns[i] = plan->columns[i].to;
    FOR_EACH_POSITION(plan, {
        vi vectors[LANE_BYTES];
        UNROLLED for (int i = 0; i < count; i++) {
            const uint8_t *sources[PARTS] = {from + source + rows[i]};
            UNROLLED for (int part = 1; part < PARTS; part++) sources[part] = sources[0] + part * next_part.from;
            vectors[i] = shuffle_bytes(load_parts(sources), before);
            if (prefetches) prefetch_at((uintptr_t)sources[i % PARTS], ahead.from);
        }
        interleave_stages(vectors, count, 1);
        UNROLLED for (int first = 0; first < count; first += 4) {
            uint8_t *targets[4][PARTS];
            UNROLLED for (int i = 0; i < smaller(4, count); i++) {
                targets[i][0] = to + target + columns[first + i];
                OPAQUE(targets[i][0]);
            }
            UNROLLED for (int i = 0; i < smaller(4, count); i++) {
                UNROLLED for (int part = 1; part < PARTS; part++) targets[i][part] = targets[i][0] + part * next_part.to;
                if (prefetches) prefetch_at((uintptr_t)targets[i][joined ? 0 : i % PARTS], ahead.to);
                if (joined) store(targets[i][0], shuffle_bytes(vectors[first + i], after));
                else store_parts(targets[i], shuffle_bytes(vectors[first + i], after));
            }
        }
    });
}

static void move_shuffle(const move *plan, const uint8_t *from, uint8_t *to, int phase) {
    (void)phase;
    bool joined = PARTS == 1 || plan->next_part.to == LANE_BYTES;
    switch (plan->stages) {
    case 0: joined ? shuffle(plan, from, to, 1, true) : shuffle(plan, from, to, 1, false); break;
    case 1: joined ? shuffle(plan, from, to, 2, true) : shuffle(plan, from, to, 2, false); break;
    case 2: joined ? shuffle(plan, from, to, 4, true) : shuffle(plan, from, to, 4, false); break;
    case 3: shuffle(plan, from, to, 8, false); break;
    default: shuffle(plan, from, to, 16, false); break;
    }
}
#endif
