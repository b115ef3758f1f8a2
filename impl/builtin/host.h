/* What the sizes in tuning.h need to know of the machine. */
#ifndef LCTS_HOST_H
#define LCTS_HOST_H

#include "base.h"

typedef struct {
    int64_t second_cache_bytes; /* of one core */
    bool is_intel;
    bool streams_slowly; /* stores that bypass the cache are no quicker than others, as on a Xeon of the Skylake family */
} host_traits;

extern host_traits host;

/* Fills in `host`, when the backend is opened. */
void examine_host(void);

#endif
