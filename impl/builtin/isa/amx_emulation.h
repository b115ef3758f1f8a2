/* The instructions of amx_tiles.h in portable C. It traps where they would fault, and flushes subnormals as they do. */
#include <stdbool.h>
#include <string.h>

static _Thread_local tile_shapes current_shapes;
static _Thread_local uint8_t tile_data[TILE_COUNT][TILE_SIDE][TILE_ROW_BYTES];

static inline void shape_tiles(const tile_shapes *shapes) {
    for (int tile = 0; tile < TILE_COUNT; tile++)
        if (shapes->rows[tile] > TILE_SIDE || shapes->row_bytes[tile] != (shapes->rows[tile] ? TILE_ROW_BYTES : 0)) __builtin_trap();
    current_shapes = *shapes;
    memset(tile_data, 0, sizeof tile_data);
}

static inline void release_tiles(void) { current_shapes = (tile_shapes){0}; }

static inline int rows_of_tile(int tile) {
    if (current_shapes.palette != 1 || !current_shapes.rows[tile]) __builtin_trap();
    return current_shapes.rows[tile];
}

static inline void LOAD_TILE(int tile, const void *from, int64_t stride) {
    for (int row = 0; row < rows_of_tile(tile); row++) memcpy(tile_data[tile][row], (const uint8_t *)from + row * stride, TILE_ROW_BYTES);
}
#define STREAM_TILE LOAD_TILE

static inline void STORE_TILE(int tile, void *to, int64_t stride) {
    for (int row = 0; row < rows_of_tile(tile); row++) memcpy((uint8_t *)to + row * stride, tile_data[tile][row], TILE_ROW_BYTES);
}

static inline void CLEAR_TILE(int tile) { memset(tile_data[tile], 0, (size_t)rows_of_tile(tile) * TILE_ROW_BYTES); }

static inline float flushed(float x) { return x > -0x1p-126f && x < 0x1p-126f ? x * 0 : x; }

static inline float flushed_bf16(const uint8_t *bytes) {
    uint32_t bits = (uint32_t)bytes[0] << 16 | (uint32_t)bytes[1] << 24;
    float x;
    memcpy(&x, &bits, sizeof x);
    return flushed(x);
}

/* Each adds a row of A times a column of B, whose words lie a tile's row apart, to one sum. */
static inline void emulated_tdpbf16ps(uint8_t *sum, const uint8_t *a, const uint8_t *b) {
    float total, halves[2] = {0, 0};
    for (int i = 0; i < 2 * TILE_SIDE; i++) {
        double product = (double)flushed_bf16(a + 2 * i) * flushed_bf16(b + i / 2 * TILE_ROW_BYTES + i % 2 * 2);
        halves[i % 2] = flushed((float)(halves[i % 2] + product));
    }
    memcpy(&total, sum, sizeof total);
    total = flushed(flushed(total) + flushed(halves[0] + halves[1]));
    memcpy(sum, &total, sizeof total);
}

static inline void add_byte_products(uint8_t *sum, const uint8_t *a, const uint8_t *b, bool a_is_signed) {
    uint32_t total;
    memcpy(&total, sum, sizeof total);
    for (int i = 0; i < TILE_ROW_BYTES; i++) total += (uint32_t)((a_is_signed ? (int8_t)a[i] : a[i]) * (int8_t)b[i / 4 * TILE_ROW_BYTES + i % 4]);
    memcpy(sum, &total, sizeof total);
}

static inline void emulated_tdpbusd(uint8_t *sum, const uint8_t *a, const uint8_t *b) { add_byte_products(sum, a, b, false); }
static inline void emulated_tdpbssd(uint8_t *sum, const uint8_t *a, const uint8_t *b) { add_byte_products(sum, a, b, true); }

static inline void tile_product(void (*add)(uint8_t *, const uint8_t *, const uint8_t *), int sums, int a, int b) {
    if (rows_of_tile(sums) != rows_of_tile(a) || rows_of_tile(b) != TILE_SIDE) __builtin_trap();
    for (int row = 0; row < rows_of_tile(sums); row++)
        for (int byte = 0; byte < TILE_ROW_BYTES; byte += 4)
            add(&tile_data[sums][row][byte], tile_data[a][row], (const uint8_t *)tile_data[b] + byte);
}
#define TILE_PRODUCT(instruction, sums, a, b) tile_product(emulated_##instruction, sums, a, b)
