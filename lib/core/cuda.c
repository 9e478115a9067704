#include "core/cuda.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "core/status.h"

static void *_Atomic module;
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
    *(void **)&open = dlsym(library, "om_cuda_open_module");
    if (open && open(om_version(), om_set_error))
        module = library;
    else
        snprintf(why_not, sizeof why_not, "libopmark_cuda.so is not that of libopmark %s",
                 om_version());
}

bool om_cuda_is_loaded(void) {
    return module != NULL;
}

const void *om_cuda_symbol(const char *name, const void **known) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const void *address = __atomic_load_n(known, __ATOMIC_ACQUIRE);
    if (address)
        return address;
    pthread_once(&once, load_module);
    if (!module) {
        om_set_error("%s", why_not);
        return NULL;
    }
    address = dlsym(module, name);
    if (!address)
        om_set_error("libopmark_cuda.so lacks %s; build it together with libopmark", name);
    __atomic_store_n(known, address, __ATOMIC_RELEASE);
    return address;
}

om_status om_cuda_device_count(int *count) {
    if (!count)
        return OM_FAIL(OM_ERROR_ARGUMENT, "count is null");
    *count = 0;
    return OM_CUDA_INVOKE(om_cuda_count_entry, count);
}

void om_cuda_set_stream(void *stream) {
    current_stream = stream;
}

void *om_cuda_get_stream(void) {
    return current_stream;
}

om_status om_cuda_order_streams(int device, void *later, void *earlier) {
    return OM_CUDA_INVOKE(om_cuda_follow_entry, (om_place){device, later}, earlier);
}

om_status om_cuda_synchronize(int device) {
    return OM_CUDA_INVOKE(om_cuda_synchronize_entry, om_place_on(device));
}

om_status om_cuda_alloc(int device, size_t bytes, void **memory) {
    if (!memory)
        return OM_FAIL(OM_ERROR_ARGUMENT, "the place for the memory is null");
    *memory = NULL;
    return OM_CUDA_INVOKE(om_cuda_alloc_entry, om_place_on(device), bytes, memory);
}

om_status om_cuda_free(int device, void *memory) {
    return memory ? OM_CUDA_INVOKE(om_cuda_free_entry, om_place_on(device), memory) : OM_OK;
}

om_status om_cuda_clear(int device, void *memory, size_t bytes) {
    return OM_CUDA_INVOKE(om_cuda_clear_entry, om_place_on(device), memory, bytes);
}

om_status om_cuda_copy(int device, void *to, const void *from, size_t bytes) {
    return OM_CUDA_INVOKE(om_cuda_copy_entry, om_place_on(device), to, from, bytes);
}
