"""Finding oneDNN, and declaring the part of its C API that all operations share."""

import os
import sys
from functools import cache
from pathlib import Path
from typing import Any

from layoutcts.errors import UsageError
from layoutcts.runner.native.declarations import ffi_for
from layoutcts.runner.protocol import BackendError, InvalidArguments, Unsupported

ffi = ffi_for("""
typedef void *handle;
typedef struct { int major, minor, patch; const char *hash; unsigned cpu_runtime; } version;
typedef struct { int arg; handle memory; } exec_arg;
typedef struct { const char *file; void *base; const char *symbol; void *address; } Dl_info;
int dladdr(const void *, Dl_info *);
typedef struct { size_t value; void *reserved; int parameter; } tbb_control;
void *dlopen(const char *, int);
void *dlsym(void *, const char *);
const version *dnnl_version(void);
const char *dnnl_fmt_tag2str(int);
int dnnl_set_max_cpu_isa(int);
int dnnl_get_effective_cpu_isa(void);
int dnnl_set_primitive_cache_capacity(int);
int dnnl_engine_create(handle *, int, size_t);
int dnnl_stream_create(handle *, handle, unsigned);
int dnnl_stream_wait(handle);
int dnnl_memory_desc_create_with_tag(handle *, int, const int64_t *, int, int);
int dnnl_memory_desc_create_with_string_tag(handle *, int, const int64_t *, int, const char *);
int dnnl_memory_desc_create_with_strides(handle *, int, const int64_t *, int, const int64_t *);
int dnnl_memory_desc_create_host_scalar(handle *, int);
int dnnl_memory_desc_create_submemory(handle *, handle, const int64_t *, const int64_t *);
int dnnl_memory_desc_query(handle, int, void *);
int dnnl_memory_desc_permute_axes(handle *, handle, const int *);
size_t dnnl_memory_desc_get_size(handle);
int dnnl_memory_desc_destroy(handle);
int dnnl_memory_create(handle *, handle, handle, uintptr_t);
int dnnl_memory_destroy(handle);
int dnnl_primitive_attr_create(handle *);
int dnnl_primitive_attr_destroy(handle);
int dnnl_primitive_attr_set_scratchpad_mode(handle, int);
int dnnl_primitive_attr_set_scales_mask(handle, int, int);
int dnnl_primitive_attr_set_zero_points_mask(handle, int, int);
int dnnl_primitive_attr_set_post_ops(handle, handle);
int dnnl_post_ops_create(handle *);
int dnnl_post_ops_destroy(handle);
int dnnl_post_ops_append_sum(handle, float, int32_t, int);
int dnnl_post_ops_append_eltwise(handle, int, float, float);
int dnnl_post_ops_append_binary(handle, int, handle);
int dnnl_post_ops_append_prelu(handle, int);
int dnnl_reorder_primitive_desc_create(handle *, handle, handle, handle, handle, handle);
int dnnl_primitive_desc_query(handle, int, int, void *);
handle dnnl_primitive_desc_query_md(handle, int, int);
int dnnl_primitive_desc_next_impl(handle);
int dnnl_primitive_desc_destroy(handle);
int dnnl_primitive_create(handle *, handle);
int dnnl_primitive_execute(handle, handle, int, const exec_arg *);
int dnnl_primitive_destroy(handle);
""")

SUCCESS, INVALID_ARGUMENTS, UNIMPLEMENTED = 0, 2, 3

_FILE_NAMES = ("libdnnl.so.3", "libdnnl.so", "libdnnl.3.dylib", "libdnnl.dylib")


def check(status: int, step: str) -> None:
    if status == UNIMPLEMENTED:
        raise Unsupported(f"{step}: unimplemented")
    if status == INVALID_ARGUMENTS:
        raise InvalidArguments(f"{step}: invalid_arguments")
    if status != SUCCESS:
        raise BackendError(f"{step} returned status {status}")


def _candidates(argument: str) -> list[str]:
    if argument and not Path(argument).is_dir():
        return [str(Path(argument).absolute()) if Path(argument).exists() else argument]
    roots = [argument] if argument else [os.environ.get("DNNLROOT"), os.environ.get("CONDA_PREFIX"), sys.prefix]
    paths = [Path(root, lib, name).absolute() for root in roots if root for lib in ("", "lib") for name in _FILE_NAMES]
    return [str(path) for path in paths if path.exists()] + ([] if argument else list(_FILE_NAMES))


def open_library(argument: str) -> tuple[Any, str]:
    """The library, and the file that its symbols come from."""
    errors = []
    for candidate in _candidates(argument):
        try:
            library = ffi.dlopen(candidate)
            version = library.dnnl_version()
        except OSError as error:
            errors.append(str(error))
            continue
        except (AttributeError, ffi.error):
            raise UsageError(f"{candidate} is not oneDNN: it does not export dnnl_version") from None
        if version.major != 3:
            raise UsageError(f"{candidate} is oneDNN {version.major}.{version.minor}; only 3.x is supported")
        found = ffi.new("Dl_info *")
        located = ffi.dlopen(None).dladdr(ffi.cast("void *", library.dnnl_version), found)
        return library, os.fsdecode(ffi.string(found.file)) if located else candidate
    cause = errors[0] if errors else f"there is no libdnnl in {argument}"
    raise UsageError(f"cannot load oneDNN: {cause}. Name the library with onednn:PATH, or set DNNLROOT")


@cache
def find_function(path: str, name: str, signature: str) -> Any:
    """A function of the loaded library or of one that it needs, or None. `signature` is its pointer's type in C."""
    system = ffi.dlopen(None)
    address = system.dlsym(system.dlopen(os.fsencode(path), os.RTLD_LAZY), name.encode())
    return ffi.cast(signature, address) if address else None


def required_function(path: str, name: str, *c_types: str) -> Any:
    """One that returns a status, and without which a case is unsupported."""
    function = find_function(path, name, f"int(*)({', '.join(c_types)})")
    if function is None:
        raise Unsupported(f"this release has no {name}")
    return function
