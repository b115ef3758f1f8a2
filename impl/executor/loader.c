/* Finds the backend, and the files that it is made of. Define LCTS_RUNNER_LINKED to link a backend in. */
#include "runner.h"

#include <string.h>

#ifdef LCTS_RUNNER_LINKED
const lcts_backend *load_backend(const char *library) {
    (void)library;
    return lcts_get_backend();
}
#else
#include <dlfcn.h>

const lcts_backend *load_backend(const char *library) {
    void *handle = dlopen(library, RTLD_NOW);
    if (!handle) give_up(CANNOT_LOAD, dlerror());
    void *symbol = dlsym(handle, "lcts_get_backend");
    if (!symbol) give_up(CANNOT_LOAD, "the library does not export lcts_get_backend");
    const lcts_backend *(*get_backend)(void);
    memcpy(&get_backend, &symbol, sizeof symbol);
    return get_backend();
}
#endif

#ifdef __ELF__
#include <link.h>

/* All of them: the host knows which ones to leave out of a build's hash. */
static int put_library(struct dl_phdr_info *library, size_t size, void *unused) {
    (void)size, (void)unused;
    char hash[65];
    if (library->dlpi_name && hash_file(library->dlpi_name, hash)) {
        put_text(library->dlpi_name);
        put_text(hash);
    }
    return 0;
}

void put_loaded_libraries(void) { dl_iterate_phdr(put_library, NULL); }
#else
void put_loaded_libraries(void) {}
#endif
