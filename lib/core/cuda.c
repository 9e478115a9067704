#include "core/cuda.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "core/status.h"

static const om_cuda_kernels *_Atomic module;
static char why_not[320];
static _Thread_local void *current_stream;

static void load_module(void) {
    void *library = dlopen("libopmark_cuda.so", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        snprintf(why_not, sizeof why_not,
                 "the CUDA kernels are missing; build opmark with nvcc on the PATH (%s)",
                 dlerror());
        return;
    }
    om_cuda_opener *open;
    *(void **)&open = dlsym(library, "om_cuda_open");
    module = open ? open(om_version(), sizeof(om_cuda_kernels), om_set_error) : NULL;
    snprintf(why_not, sizeof why_not, "libopmark_cuda.so is not that of libopmark %s",
             om_version());
}

const om_cuda_kernels *om_cuda_module(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_module);
    if (!module)
        om_set_error("%s", why_not);
    return module;
}

const om_cuda_kernels *om_cuda_module_in_use(void) {
    return module;
}

om_status om_cuda_device_count(int *count) {
    if (!count)
        return OM_FAIL(OM_ERROR_ARGUMENT, "count is null");
    *count = 0;
    return om_cuda_module() ? om_cuda_module()->count_devices(count) : OM_ERROR_DEVICE;
}

void om_cuda_set_stream(void *stream) {
    current_stream = stream;
}

void *om_cuda_get_stream(void) {
    return current_stream;
}

om_status om_cuda_order_streams(int device, void *later, void *earlier) {
    return om_cuda_module() ? om_cuda_module()->follow((om_place){device, later}, earlier)
                            : OM_ERROR_DEVICE;
}

om_status om_cuda_synchronize(int device) {
    return om_cuda_module() ? om_cuda_module()->synchronize(om_place_on(device)) : OM_ERROR_DEVICE;
}

om_status om_cuda_alloc(int device, size_t bytes, void **memory) {
    if (!memory)
        return OM_FAIL(OM_ERROR_ARGUMENT, "the place for the memory is null");
    *memory = NULL;
    return OM_ON_CUDA(device, allocate, bytes, memory);
}

om_status om_cuda_free(int device, void *memory) {
    return memory ? OM_ON_CUDA(device, release, memory) : OM_OK;
}

om_status om_cuda_clear(int device, void *memory, size_t bytes) {
    return OM_ON_CUDA(device, clear, memory, bytes);
}

om_status om_cuda_copy(int device, void *to, const void *from, size_t bytes) {
    return OM_ON_CUDA(device, copy, to, from, bytes);
}
