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
    UNROLLED for (int i = 0; i < side; i++) {
        vi column = vectors[i];
        if (i < column_count) memcpy(to + columns[i].to, &column, wide ? VECTOR_BYTES : LANE_BYTES);
    }
}

/* The last block in each direction overlaps the one before it. */
INLINE void transpose(const move *plan, const uint8_t *from, uint8_t *to, int bytes, bool wide) {
    const int64_t side = LANE_BYTES / bytes, height = wide ? side * PARTS : side;
    const int64_t column_count = plan->column_count;
    const int64_t last_row = plan->row_count - height, last_column = larger(column_count - side, 0);
    const move_offset *rows = plan->rows, *columns = plan->columns;
    for (const move_offset *outer = plan->outer, *end = outer + plan->outer_count; outer < end; outer++)
        for (int64_t column = 0;; column = smaller(column + side, last_column)) {
            for (int64_t row = 0;; row = smaller(row + height, last_row)) {
                transpose_block(from + outer->from + column * bytes, rows + row, to + outer->to + row * bytes,
                                columns + column, column_count, bytes, wide);
                if (row == last_row) break;
            }
            if (column == last_column) break;
        }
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
    bool wide = PARTS == 1 || plan->row_count * plan->element_bytes >= VECTOR_BYTES;
    if (no_spare_loads) {
        transpose_singly(plan, from, to);
        return;
    }
    switch (plan->element_bytes) {
    case 1: wide ? transpose(plan, from, to, 1, true) : transpose(plan, from, to, 1, false); break;
    case 2: wide ? transpose(plan, from, to, 2, true) : transpose(plan, from, to, 2, false); break;
    case 4: wide ? transpose(plan, from, to, 4, true) : transpose(plan, from, to, 4, false); break;
    default: wide ? transpose(plan, from, to, 8, true) : transpose(plan, from, to, 8, false); break;
    }
}

INLINE vi load_into_each_part(const uint8_t *from) {
    const uint8_t *parts[PARTS];
    UNROLLED for (int part = 0; part < PARTS; part++) parts[part] = from;
    return load_parts(parts);
}

/* Each part of a vector works on a step of its own of the inner axis. Spare parts repeat the last step. */
INLINE void shuffle(const move *plan, const uint8_t *from, uint8_t *to, int count) {
    const vi before = load_into_each_part(plan->before), after = load_into_each_part(plan->after);
    const move_axis inner = plan->inner;
    int64_t sources[LANE_BYTES], targets[LANE_BYTES];
    UNROLLED for (int i = 0; i < count; i++) sources[i] = plan->rows[i].from, targets[i] = plan->columns[i].to;
    for (const move_offset *outer = plan->outer, *end = outer + plan->outer_count; outer < end; outer++)
        for (int64_t step = 0; step < inner.count; step += PARTS) {
            const uint8_t *source_origins[PARTS], *source[PARTS];
            uint8_t *target_origins[PARTS], *target[PARTS];
            UNROLLED for (int part = 0; part < PARTS; part++) {
                int64_t own_step = part ? smaller(step + part, inner.count - 1) : step;
                source_origins[part] = from + outer->from + own_step * inner.from;
                target_origins[part] = to + outer->to + own_step * inner.to;
            }
            vi vectors[LANE_BYTES];
            UNROLLED for (int i = 0; i < count; i++) {
                UNROLLED for (int part = 0; part < PARTS; part++) source[part] = source_origins[part] + sources[i];
                vectors[i] = shuffle_bytes(load_parts(source), before);
            }
            interleave_stages(vectors, count, 1);
            UNROLLED for (int i = 0; i < count; i++) {
                UNROLLED for (int part = 0; part < PARTS; part++) target[part] = target_origins[part] + targets[i];
                store_parts(target, shuffle_bytes(vectors[i], after));
            }
        }
}

static void move_shuffle(const move *plan, const uint8_t *from, uint8_t *to, int phase) {
    (void)phase;
    switch (plan->stages) {
    case 0: shuffle(plan, from, to, 1); break;
    case 1: shuffle(plan, from, to, 2); break;
    case 2: shuffle(plan, from, to, 4); break;
    case 3: shuffle(plan, from, to, 8); break;
    default: shuffle(plan, from, to, 16); break;
    }
}
