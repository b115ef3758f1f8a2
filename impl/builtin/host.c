#include "host.h"

#include <unistd.h>

host_traits host = {.second_cache_bytes = 1 << 20}; /* where the C library does not know it */

void examine_host(void) {
#ifdef _SC_LEVEL2_CACHE_SIZE
    long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
    /* A cache beyond these bounds is shared by several cores, or a virtual machine has made it up. */
    if (bytes > 0) host.second_cache_bytes = larger(256 << 10, smaller(bytes, 2 << 20));
#endif
#ifdef __x86_64__
    host.is_intel = __builtin_cpu_is("intel");
    host.streams_slowly = __builtin_cpu_is("skylake-avx512") || __builtin_cpu_is("cascadelake") || __builtin_cpu_is("cooperlake");
#endif
}
