#define _DEFAULT_SOURCE /* for syscall() */
#include "dispatch.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { EAX, EBX, ECX, EDX };
enum { YMM_STATE = 0x06, ZMM_STATE = 0xE6, TILE_STATE = 0x60000, OSXSAVE_BIT = 27 };

static const struct {
    const char *name;
    unsigned leaf, subleaf, word, bit;
    unsigned state; /* registers that the operating system must preserve */
} known_features[] = {
    {"ssse3", 1, 0, ECX, 9, 0},
    {"sse4_1", 1, 0, ECX, 19, 0},
    {"fma", 1, 0, ECX, 12, YMM_STATE},
    {"f16c", 1, 0, ECX, 29, YMM_STATE},
    {"avx2", 7, 0, EBX, 5, YMM_STATE},
    {"avx512f", 7, 0, EBX, 16, ZMM_STATE},
    {"avx512dq", 7, 0, EBX, 17, ZMM_STATE},
    {"avx512bw", 7, 0, EBX, 30, ZMM_STATE},
    {"avx512vl", 7, 0, EBX, 31, ZMM_STATE},
    {"avx512_vnni", 7, 0, ECX, 11, ZMM_STATE},
    {"avx512_bf16", 7, 1, EAX, 5, ZMM_STATE},
    {"amx_bf16", 7, 0, EDX, 22, TILE_STATE},
    {"amx_tile", 7, 0, EDX, 24, TILE_STATE},
    {"amx_int8", 7, 0, EDX, 25, TILE_STATE},
};

static bool cpuid_bit(unsigned leaf, unsigned subleaf, unsigned word, unsigned bit) {
    unsigned words[4];
    return __get_cpuid_count(leaf, subleaf, &words[EAX], &words[EBX], &words[ECX], &words[EDX]) &&
           (words[word] >> bit & 1);
}

static unsigned preserved_state(void) {
    unsigned low = 0, high = 0;
    if (cpuid_bit(1, 0, ECX, OSXSAVE_BIT)) __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

/* Linux saves the tiles only for a process that has asked, and it may refuse. */
static bool may_use_tiles(void) {
#ifdef SYS_arch_prctl
    enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    return syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
#else
    return false;
#endif
}

static bool has_feature(const char *name, size_t length) {
    for (size_t i = 0; i < sizeof known_features / sizeof *known_features; i++) {
        if (strlen(known_features[i].name) != length || memcmp(known_features[i].name, name, length) != 0) continue;
        return (preserved_state() & known_features[i].state) == known_features[i].state &&
               cpuid_bit(known_features[i].leaf, known_features[i].subleaf, known_features[i].word,
                         known_features[i].bit) &&
               (known_features[i].state != TILE_STATE || may_use_tiles());
    }
    return false;
}
#else
static bool has_feature(const char *name, size_t length) {
    (void)name, (void)length;
    return false;
}
#endif

bool cpu_has(const char *features) {
    while (*(features += strspn(features, " "))) {
        size_t length = strcspn(features, " ");
        if (!has_feature(features, length)) return false;
        features += length;
    }
    return true;
}
