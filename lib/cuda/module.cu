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

/* OLD: goes once no family uses OM_ON_CUDA. */
namespace om {
__attribute__((weak)) om_status scan(om_place place, const scan_problem *problem, void *out,
                                     const void *in);
__attribute__((weak)) om_status quant(om_place place, const quant_problem *problem);
__attribute__((weak)) om_status draw(om_place place, const om_draw_problem *problem);
__attribute__((weak)) om_status categorical(om_place place, const om_categorical_problem *problem);
__attribute__((weak)) om_status categorical_backward(om_place place,
                                                     const om_categorical_problem *problem);
__attribute__((weak)) om_status grid(om_place place, const grid_problem *problem);
__attribute__((weak)) om_status sample(om_place place, const sample_problem *problem);
__attribute__((weak)) om_status sample_backward(om_place place, const sample_problem *problem);
__attribute__((weak)) om_status fft_step(om_place place, const fft_library_step *step, void *out,
                                         void *in);
__attribute__((weak)) om_status touch_up(om_place place, const fft_touch_up *problem);
__attribute__((weak)) void fft_clear_cache();
extern "C" OM_API const om_cuda_kernels om_cuda_old_table = {OnDevice<scan>::call,
                                                             OnDevice<quant>::call,
                                                             OnDevice<draw>::call,
                                                             OnDevice<categorical>::call,
                                                             OnDevice<categorical_backward>::call,
                                                             OnDevice<grid>::call,
                                                             OnDevice<sample>::call,
                                                             OnDevice<sample_backward>::call,
                                                             OnDevice<fft_step>::call,
                                                             OnDevice<touch_up>::call,
                                                             fft_clear_cache};
} // namespace om
