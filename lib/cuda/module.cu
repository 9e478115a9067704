/* The exports of libopmark_cuda.so that belong to no family. */
#include <string.h>

#include "cuda/support.cuh"

extern "C" OM_API bool om_cuda_open_module(const char *version, om_error_sink *set_error) {
    if (strcmp(version, OPMARK_VERSION) != 0)
        return false;
    om::set_error = set_error;
    return true;
}

OM_CUDA_EXPORT_PLAIN(om_cuda_count_entry, om::count_devices);
OM_CUDA_EXPORT(om_cuda_alloc_entry, om::allocate);
OM_CUDA_EXPORT(om_cuda_free_entry, om::release);
OM_CUDA_EXPORT(om_cuda_clear_entry, om::clear);
OM_CUDA_EXPORT(om_cuda_copy_entry, om::copy);
OM_CUDA_EXPORT(om_cuda_follow_entry, om::follow);
OM_CUDA_EXPORT(om_cuda_synchronize_entry, om::synchronize);
