/* The table that libopmark loads. */
#include <string.h>

#include "cuda/support.cuh"

namespace om {
namespace {

template <auto FUNCTION> struct OnDevice;

/* Runs a function with its device current, and leaves the caller's as it was. */
template <class... Arguments, om_status (*FUNCTION)(om_place, Arguments...)>
struct OnDevice<FUNCTION> {
    static om_status call(om_place place, Arguments... arguments) {
        int count, before;
        OM_TRY(count_devices(&count));
        if (place.device < 0 || place.device >= count) {
            set_error("there is no GPU %d; this machine has %d", place.device, count);
            return OM_ERROR_DEVICE;
        }
        OM_TRY(checked(cudaGetDevice(&before), "find the current GPU"));
        if (before != place.device)
            OM_TRY(checked(cudaSetDevice(place.device), "use that GPU"));
        const om_status status = FUNCTION(place, arguments...);
        if (before != place.device)
            cudaSetDevice(before);
        return status;
    }
};

const om_cuda_kernels kernels = {count_devices,
                                 OnDevice<allocate>::call,
                                 OnDevice<release>::call,
                                 OnDevice<clear>::call,
                                 OnDevice<copy>::call,
                                 OnDevice<follow>::call,
                                 OnDevice<synchronize>::call,
                                 OnDevice<transpose>::call,
                                 OnDevice<scan>::call,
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

} // namespace
} // namespace om

extern "C" OM_API const om_cuda_kernels *om_cuda_open(const char *version, size_t table_bytes,
                                                      om_error_sink *set_error) {
    if (strcmp(version, OPMARK_VERSION) != 0 || table_bytes != sizeof om::kernels)
        return nullptr;
    om::set_error = set_error;
    return &om::kernels;
}
