/* Events that concern every stream of the current GPU, non-blocking ones included. Only the driver
 * has these functions, from CUDA 12.5 on. */
#ifndef OM_CUDA_ALL_STREAMS_CUH
#define OM_CUDA_ALL_STREAMS_CUH

#include <cuda_runtime.h>

namespace om {

class AllStreams {
  public:
    /* The event is reached when all the work that has been queued so far is done. */
    static cudaError_t record(cudaEvent_t event) {
        static const auto function = find<OnContext>("cuCtxRecordEvent");
        return call(function, event);
    }

    /* All the work that is queued from here on waits for the event. */
    static cudaError_t wait_for(cudaEvent_t event) {
        static const auto function = find<OnContext>("cuCtxWaitEvent");
        return call(function, event);
    }

  private:
    using OnContext = int(void *context, cudaEvent_t event);

    template <class Function> static Function *find(const char *name) {
        void *function = nullptr;
        cudaGetDriverEntryPointByVersion(name, &function, 12050, cudaEnableDefault, nullptr);
        return reinterpret_cast<Function *>(function);
    }

    /* The driver's error codes are the runtime's too. */
    static cudaError_t call(OnContext *function, cudaEvent_t event) {
        static const auto get_context = find<int(void **)>("cuCtxGetCurrent");
        if (!function || !get_context)
            return cudaErrorInsufficientDriver;
        void *context = nullptr;
        const int error = get_context(&context);
        return (cudaError_t)(error ? error : function(context, event));
    }
};

} // namespace om

#endif
