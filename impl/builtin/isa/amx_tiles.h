/* AMX's eight tile registers, each of up to 16 rows of 64 bytes. The instructions are written out, because GCC's
 * intrinsics do not tell the compiler which memory they touch. */
#include <stdint.h>

enum { TILE_COUNT = 8, TILE_SIDE = 16, TILE_ROW_BYTES = 64 };

typedef struct {
    _Alignas(64) uint8_t palette;
    uint8_t start_row, reserved[14];
    uint16_t row_bytes[16];
    uint8_t rows[16];
} tile_shapes;

#ifdef LCTS_EMULATE_AVX512
#include "amx_emulation.h"
#else
static inline void shape_tiles(const tile_shapes *shapes) { __asm__ volatile("ldtilecfg %0" ::"m"(*shapes)); }
static inline void release_tiles(void) { __asm__ volatile("tilerelease"); }

#define TILE_ACCESS(instruction, address, stride) __asm__ volatile(instruction ::"r"(address), "r"((int64_t)(stride)) : "memory")
#define LOAD_TILE(tile, from, stride) TILE_ACCESS("tileloadd (%0,%1), %%tmm" #tile, from, stride)
/* For memory that is not worth keeping in the first-level cache. */
#define STREAM_TILE(tile, from, stride) TILE_ACCESS("tileloaddt1 (%0,%1), %%tmm" #tile, from, stride)
#define STORE_TILE(tile, to, stride) TILE_ACCESS("tilestored %%tmm" #tile ", (%0,%1)", to, stride)
#define CLEAR_TILE(tile) __asm__ volatile("tilezero %tmm" #tile)
#define TILE_PRODUCT(instruction, sums, a, b) __asm__ volatile(#instruction " %tmm" #b ", %tmm" #a ", %tmm" #sums)
#endif
