#ifdef LCTS_EMULATE_AVX512
#include "avx512_emulation.h"
#else
#include <immintrin.h>
#define BYTE_DOT_TARGET __attribute__((target("avx512vnni")))
#define BYTE_DOT_FEATURES "avx512_vnni"
#define BF16_DOT_TARGET __attribute__((target("avx512bf16")))
#define BF16_DOT_FEATURES "avx512_bf16"
#define HAS_PARTIAL_VECTORS
#define FUSES_MULTIPLY_ADD true
#endif

#define LANES 16
#define TILE_VECTORS 4
#define HAS_F16
#define HAS_BF16_STORE
#define HAS_PERMUTES
#include "kernels/vector.h"

#define RAW(x) ((__m512i)(x))

INLINE vf multiply_add(vf a, vf b, vf c) { return _mm512_fmadd_ps(a, b, c); }
INLINE vf minimum(vf a, vf b) { return _mm512_min_ps(a, b); }
INLINE vf maximum(vf a, vf b) { return _mm512_max_ps(a, b); }
INLINE vf square_root(vf x) { return _mm512_sqrt_ps(x); }
INLINE vf round_even(vf x) { return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT); }
INLINE vi round_to_int(vf x) { return (vi)_mm512_cvtps_epi32(x); }
INLINE vi choose(vi mask, vi yes, vi no) { return (mask & yes) | (~mask & no); }

INLINE vi load_repeated(const void *word) { return splat_int(load_word(word)); }
INLINE vi load_u8(const void *from) { return (vi)_mm512_cvtepu8_epi32(_mm_loadu_si128(from)); }
INLINE vi load_s8(const void *from) { return (vi)_mm512_cvtepi8_epi32(_mm_loadu_si128(from)); }
INLINE vi load_u16(const void *from) { return (vi)_mm512_cvtepu16_epi32(_mm256_loadu_si256(from)); }
INLINE vi load_s8_pairs(const void *from) { return (vi)_mm512_cvtepi8_epi16(_mm256_loadu_si256(from)); }
INLINE vf load_f16(const void *from) { return _mm512_cvtph_ps(_mm256_loadu_si256(from)); }
INLINE void store_f16(void *to, vf x) { _mm256_storeu_si256(to, _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT)); }

/* Packing works within each quarter of a vector, so a permutation follows it. */
INLINE __m512i to_s16(const vi two[2]) { return _mm512_packs_epi32(RAW(two[0]), RAW(two[1])); }
INLINE void store_permuted(void *to, __m512i x, vi order) { store(to, (vi)_mm512_permutexvar_epi32(RAW(order), x)); }

INLINE void store_packed(void *to, __m512i bytes) {
    store_permuted(to, bytes, (vi){0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15});
}

INLINE void store_u8(void *to, const vi four[4]) { store_packed(to, _mm512_packus_epi16(to_s16(four), to_s16(four + 2))); }
INLINE void store_s8(void *to, const vi four[4]) { store_packed(to, _mm512_packs_epi16(to_s16(four), to_s16(four + 2))); }

INLINE void store_u16(void *to, const vi two[2]) {
    store_permuted(to, _mm512_packus_epi32(RAW(two[0]), RAW(two[1])),
                   (vi){0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15});
}

/* The upper half of each lane. BF16's own conversion would flush subnormals. */
INLINE __m512i round_to_bf16(vf x) {
    uint16_t odd = _mm512_test_epi32_mask(RAW(x), RAW(splat_int(0x10000))), numbers = _mm512_cmp_ps_mask(x, x, _CMP_EQ_OQ);
    __m512i half = _mm512_mask_blend_epi32(odd, RAW(splat_int(0x7FFF)), RAW(splat_int(0x8000)));
    return _mm512_mask_add_epi32(RAW(splat_int(0x7FC00000)), numbers, RAW(x), half);
}

INLINE void store_bf16(void *to, const vf two[2]) {
    const vi lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, odd_words = lanes * 0x40004 + 0x30001;
    store(to, (vi)_mm512_permutex2var_epi16(round_to_bf16(two[0]), RAW(odd_words), round_to_bf16(two[1])));
}

#ifdef HAS_PARTIAL_VECTORS
INLINE vf load_few(const float *from, size_t count) { return _mm512_maskz_loadu_ps((__mmask16)((1u << count) - 1), from); }
INLINE void store_few(float *to, vf x, size_t count) { _mm512_mask_storeu_ps(to, (__mmask16)((1u << count) - 1), x); }
#endif

INLINE vi permute_words(vi first, vi second, vi order) { return (vi)_mm512_permutex2var_epi32(RAW(first), RAW(order), RAW(second)); }

/* The sanitizers do not see masked accesses, and SIMDe lacks these. */
#if defined(LCTS_SANITIZE) || defined(LCTS_EMULATE_AVX512)
INLINE vi load_masked(const uint8_t *from, uint64_t mask) {
    uint8_t bytes[VECTOR_BYTES];
    for (int i = 0; i < VECTOR_BYTES; i++) bytes[i] = mask >> i & 1 ? from[i] : 0;
    return load(bytes);
}

INLINE void store_masked(uint8_t *to, vi x, uint64_t mask) {
    for (int i = 0; i < VECTOR_BYTES; i++)
        if (mask >> i & 1) to[i] = ((const uint8_t *)&x)[i];
}
#else
INLINE vi load_masked(const uint8_t *from, uint64_t mask) { return (vi)_mm512_maskz_loadu_epi8(mask, from); }
INLINE void store_masked(uint8_t *to, vi x, uint64_t mask) { _mm512_mask_storeu_epi8(to, mask, RAW(x)); }
#endif

INLINE vi dot_s16(vi sum, vi a, vi b) {
    sum = (vi)((vu)sum + (vu)_mm512_madd_epi16(RAW(a), RAW(b)));
#ifndef LCTS_EMULATE_AVX512
    __asm__("" : "+v"(sum)); /* the compiler spills unless each product is added at once */
#endif
    return sum;
}

BYTE_DOT_TARGET INLINE vi dot_u8_s8(vi sum, vi a, vi b) { return (vi)_mm512_dpbusd_epi32(RAW(sum), RAW(a), RAW(b)); }

BF16_DOT_TARGET INLINE vi dot_bf16_flushing(vi sum, vi a, vi b) {
    return (vi)_mm512_dpbf16_ps((vf)sum, (__m512bh)a, (__m512bh)b);
}

INLINE vi load_first_part(const void *from) { return (vi)_mm512_castsi128_si512(_mm_loadu_si128(from)); }

INLINE vi load_parts(const uint8_t *const from[PARTS]) {
    __m512i x = RAW(load_first_part(from[0]));
    x = _mm512_inserti32x4(x, _mm_loadu_si128((const void *)from[1]), 1);
    x = _mm512_inserti32x4(x, _mm_loadu_si128((const void *)from[2]), 2);
    return (vi)_mm512_inserti32x4(x, _mm_loadu_si128((const void *)from[3]), 3);
}

INLINE void store_parts(uint8_t *const to[PARTS], vi x) {
    _mm_storeu_si128((void *)to[0], _mm512_castsi512_si128(RAW(x)));
    _mm_storeu_si128((void *)to[1], _mm512_extracti32x4_epi32(RAW(x), 1));
    _mm_storeu_si128((void *)to[2], _mm512_extracti32x4_epi32(RAW(x), 2));
    _mm_storeu_si128((void *)to[3], _mm512_extracti32x4_epi32(RAW(x), 3));
}

/* 0x88 picks the even parts of two vectors, and 0xDD the odd ones. Doing that twice transposes. */
INLINE void transpose_parts(vi square[PARTS]) {
    UNROLLED for (int round = 0; round < 2; round++) {
        __m512i a = RAW(square[0]), b = RAW(square[1]), c = RAW(square[2]), d = RAW(square[3]);
        square[0] = (vi)_mm512_shuffle_i32x4(a, b, 0x88);
        square[1] = (vi)_mm512_shuffle_i32x4(c, d, 0x88);
        square[2] = (vi)_mm512_shuffle_i32x4(a, b, 0xDD);
        square[3] = (vi)_mm512_shuffle_i32x4(c, d, 0xDD);
    }
}

INLINE vi shuffle_bytes(vi x, vi order) { return (vi)_mm512_shuffle_epi8(RAW(x), RAW(order)); }
INLINE void store_streaming(void *aligned, vi x) { _mm512_stream_si512(aligned, RAW(x)); }
static void finish_streaming(void) { _mm_sfence(); }

INLINE vi interleave(vi a, vi b, int element_bytes, bool upper_halves) {
    __m512i x = RAW(a), y = RAW(b);
    switch (element_bytes) {
    case 1: return (vi)(upper_halves ? _mm512_unpackhi_epi8(x, y) : _mm512_unpacklo_epi8(x, y));
    case 2: return (vi)(upper_halves ? _mm512_unpackhi_epi16(x, y) : _mm512_unpacklo_epi16(x, y));
    case 4: return (vi)(upper_halves ? _mm512_unpackhi_epi32(x, y) : _mm512_unpacklo_epi32(x, y));
    default: return (vi)(upper_halves ? _mm512_unpackhi_epi64(x, y) : _mm512_unpacklo_epi64(x, y));
    }
}

#include "kernels/table.h"
