#include <immintrin.h>

#define LANES 8
#define TILE_VECTORS 2
#define HAS_F16
#define FUSES_MULTIPLY_ADD true
#include "kernels/vector.h"

#define RAW(x) ((__m256i)(x))
#define NEAREST (_MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)

INLINE vf multiply_add(vf a, vf b, vf c) { return _mm256_fmadd_ps(a, b, c); }
INLINE vf minimum(vf a, vf b) { return _mm256_min_ps(a, b); }
INLINE vf maximum(vf a, vf b) { return _mm256_max_ps(a, b); }
INLINE vf square_root(vf x) { return _mm256_sqrt_ps(x); }
INLINE vf round_even(vf x) { return _mm256_round_ps(x, NEAREST); }
INLINE vi round_to_int(vf x) { return (vi)_mm256_cvtps_epi32(x); }
INLINE vi choose(vi mask, vi yes, vi no) { return (vi)_mm256_blendv_ps((vf)no, (vf)yes, (vf)mask); }

/* Unlike the integer form, this broadcast leaves the arithmetic units free on AMD cores. */
INLINE vi load_repeated(const void *word) { return (vi)_mm256_broadcast_ss(word); }
INLINE vi load_u8(const void *from) { return (vi)_mm256_cvtepu8_epi32(_mm_loadl_epi64(from)); }
INLINE vi load_s8(const void *from) { return (vi)_mm256_cvtepi8_epi32(_mm_loadl_epi64(from)); }
INLINE vi load_u16(const void *from) { return (vi)_mm256_cvtepu16_epi32(_mm_loadu_si128(from)); }
INLINE vi load_s8_pairs(const void *from) { return (vi)_mm256_cvtepi8_epi16(_mm_loadu_si128(from)); }
INLINE vf load_f16(const void *from) { return _mm256_cvtph_ps(_mm_loadu_si128(from)); }
INLINE void store_f16(void *to, vf x) { _mm_storeu_si128(to, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT)); }

/* Packing works within each half of a vector, so a permutation follows it. */
INLINE __m256i to_s16(const vi two[2]) { return _mm256_packs_epi32(RAW(two[0]), RAW(two[1])); }

INLINE void store_packed(void *to, __m256i bytes) {
    store(to, (vi)_mm256_permutevar8x32_epi32(bytes, RAW(((vi){0, 4, 1, 5, 2, 6, 3, 7}))));
}

INLINE void store_u8(void *to, const vi four[4]) { store_packed(to, _mm256_packus_epi16(to_s16(four), to_s16(four + 2))); }
INLINE void store_s8(void *to, const vi four[4]) { store_packed(to, _mm256_packs_epi16(to_s16(four), to_s16(four + 2))); }

INLINE void store_u16(void *to, const vi two[2]) {
    store(to, (vi)_mm256_permute4x64_epi64(_mm256_packus_epi32(RAW(two[0]), RAW(two[1])), 0xD8));
}

/* The tile needs all 16 registers, and the compiler spills unless each product is added at once. */
INLINE vi dot_s16(vi sum, vi a, vi b) {
    __asm__("vpaddd %1, %0, %0" : "+x"(sum) : "x"(_mm256_madd_epi16(RAW(a), RAW(b))));
    return sum;
}

INLINE vi load_first_part(const void *from) { return (vi)_mm256_castsi128_si256(_mm_loadu_si128(from)); }

INLINE vi load_parts(const uint8_t *const from[PARTS]) {
    return (vi)_mm256_inserti128_si256(RAW(load_first_part(from[0])), _mm_loadu_si128((const void *)from[1]), 1);
}

INLINE void store_parts(uint8_t *const to[PARTS], vi x) {
    _mm_storeu_si128((void *)to[0], _mm256_castsi256_si128(RAW(x)));
    _mm_storeu_si128((void *)to[1], _mm256_extracti128_si256(RAW(x), 1));
}

INLINE void transpose_parts(vi square[PARTS]) {
    __m256i a = RAW(square[0]), b = RAW(square[1]);
    square[0] = (vi)_mm256_inserti128_si256(a, _mm256_castsi256_si128(b), 1);
    square[1] = (vi)_mm256_permute2x128_si256(a, b, 0x31);
}

INLINE vi shuffle_bytes(vi x, vi order) { return (vi)_mm256_shuffle_epi8(RAW(x), RAW(order)); }
INLINE void store_streaming(void *aligned, vi x) { _mm256_stream_si256(aligned, RAW(x)); }
static void finish_streaming(void) { _mm_sfence(); }

INLINE vi interleave(vi a, vi b, int element_bytes, bool upper_halves) {
    __m256i x = RAW(a), y = RAW(b);
    switch (element_bytes) {
    case 1: return (vi)(upper_halves ? _mm256_unpackhi_epi8(x, y) : _mm256_unpacklo_epi8(x, y));
    case 2: return (vi)(upper_halves ? _mm256_unpackhi_epi16(x, y) : _mm256_unpacklo_epi16(x, y));
    case 4: return (vi)(upper_halves ? _mm256_unpackhi_epi32(x, y) : _mm256_unpacklo_epi32(x, y));
    default: return (vi)(upper_halves ? _mm256_unpackhi_epi64(x, y) : _mm256_unpacklo_epi64(x, y));
    }
}

#include "kernels/table.h"
