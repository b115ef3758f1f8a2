/* The vector layer. An ISA file defines LANES, includes this, defines the primitives declared below, and then
 * includes table.h. Arithmetic, comparisons and shifts come from the compiler's vector extension. */
#include <math.h>

#include "kernels.h"

#define VECTOR_BYTES (LANES * 4)

typedef float vf __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t vi __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t vu __attribute__((vector_size(VECTOR_BYTES)));

#ifndef FUSES_MULTIPLY_ADD
#define FUSES_MULTIPLY_ADD false
#endif

INLINE vf multiply_add(vf a, vf b, vf c);
INLINE vf minimum(vf a, vf b);            /* a < b ? a : b */
INLINE vf maximum(vf a, vf b);            /* a > b ? a : b */
INLINE vf square_root(vf x);
INLINE vf round_even(vf x);
INLINE vi round_to_int(vf x);            /* INT32_MIN below the range; anything above it and for NaN */
INLINE vi choose(vi mask, vi yes, vi no); /* each lane of the mask is 0 or -1 */

INLINE vi load_repeated(const void *word); /* the same 32 bits in every lane */
INLINE vi load_u8(const void *from);
INLINE vi load_s8(const void *from);
INLINE vi load_u16(const void *from);
INLINE vi load_s8_pairs(const void *from); /* as s16, two in a lane */
INLINE void store_u8(void *to, const vi four[4]); /* these two saturate */
INLINE void store_s8(void *to, const vi four[4]);
INLINE void store_u16(void *to, const vi two[2]);
INLINE vi dot_s16(vi sum, vi a, vi b); /* adds both products in each lane, and wraps; the s16 hold bytes */

#ifdef HAS_F16
INLINE vf load_f16(const void *from);
INLINE void store_f16(void *to, vf x);
#endif

#ifdef HAS_PARTIAL_VECTORS
/* Fewer elements than a vector has. The other lanes are loaded as 0, and their memory is not touched. */
INLINE vf load_few(const float *from, size_t count);
INLINE void store_few(float *to, vf x, size_t count);
#endif

#ifdef HAS_PERMUTES
/* For vectors of a cache line. A mask has a bit for each byte, and the memory of the other bytes is not touched. */
INLINE vi permute_words(vi first, vi second, vi order);
INLINE vi load_masked(const uint8_t *from, uint64_t mask);
INLINE void store_masked(uint8_t *to, vi x, uint64_t mask);
#endif

#ifdef HAS_BF16_STORE
INLINE void store_bf16(void *to, const vf two[2]);
#endif

#if LANES > 1
/* For rearranging, a vector is PARTS parts of 16 bytes. Interleaving and shuffling work within each part. */
#define PARTS (LANES / 4)
INLINE vi load_parts(const uint8_t *const from[PARTS]);
INLINE void store_parts(uint8_t *const to[PARTS], vi x);
INLINE vi load_first_part(const void *from);
INLINE vi interleave(vi a, vi b, int element_bytes, bool upper_halves);
#if PARTS > 1
INLINE void transpose_parts(vi square[PARTS]);
#endif
INLINE vi shuffle_bytes(vi x, vi order);
INLINE void store_streaming(void *aligned, vi x);
static void finish_streaming(void);
#endif

/* Hides how a loop changes a pointer. The compiler would keep a counter for each offset from it, and spill them. */
#define IN_REGISTER(pointer) __asm__("" : "+r"(pointer))

INLINE vi load(const void *from) {
    vi x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE int32_t load_word(const void *from) {
    int32_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

INLINE void store(void *to, vi x) { memcpy(to, &x, sizeof x); }

/* The address may lie outside any array. */
INLINE void prefetch_at(uintptr_t base, int64_t offset) { __builtin_prefetch((const void *)(base + (uintptr_t)offset), 0, 3); }

INLINE vi splat_int(int32_t x) { return x + (vi){0}; }
INLINE vf splat(float x) { return x - (vf){0}; }
INLINE vf to_float(vi x) { return __builtin_convertvector(x, vf); }
INLINE vf choose_float(vi mask, vf yes, vf no) { return (vf)choose(mask, (vi)yes, (vi)no); }
INLINE vf magnitude(vf x) { return (vf)((vi)x & INT32_MAX); }
INLINE vf clamp(vf x, float low, float high) { return minimum(maximum(x, splat(low)), splat(high)); }
INLINE vi shift_left(vi x, int bits) { return (vi)((vu)x << bits); }
INLINE vi shift_right(vi x, int bits) { return (vi)((vu)x >> bits); }
