/* The way into libopmark_cuda.so, which is the last step of each operator on a GPU. An entry point
 * is a function type that a family declares in its own header, and the module exports it under
 * that type's name. The compiler checks both sides against the type:
 *
 *     typedef om_status om_cuda_sum(om_place, const sum_problem *);    in the family's header
 *     OM_CUDA_EXPORT(om_cuda_sum, om::sum);                            in its cuda/ folder
 *     return OM_CUDA_CALL(om_cuda_sum, device.index, &problem);        in its front end
 */
#ifndef OM_CORE_CUDA_H
#define OM_CORE_CUDA_H

#include <opmark/cuda.h>

#include "core/method.h"

/* Where work is queued. */
typedef struct om_place {
    int device;
    void *stream;
} om_place;

static inline om_place om_place_on(int device) {
    const om_place place = {device, om_cuda_get_stream()};
    return place;
}

/* The module's first export. It fails unless the module belongs to this version of the library. */
typedef void om_error_sink(const char *format, ...);
typedef bool om_cuda_opener(const char *version, om_error_sink *set_error);

/* The entry points behind opmark/cuda.h. */
typedef om_status om_cuda_count_entry(int *count);
typedef om_status om_cuda_alloc_entry(om_place, size_t bytes, void **memory);
typedef om_status om_cuda_free_entry(om_place, void *memory);
typedef om_status om_cuda_clear_entry(om_place, void *memory, size_t bytes);
typedef om_status om_cuda_copy_entry(om_place, void *to, const void *from, size_t bytes);
typedef om_status om_cuda_follow_entry(om_place, void *earlier_stream);
typedef om_status om_cuda_synchronize_entry(om_place);

/* Whether an earlier call has loaded the module. */
bool om_cuda_is_loaded(void);

/* The address of one of the module's symbols, which `*known` remembers. Loads the module if need
 * be. Null, with the error set, if the module or the symbol is missing. */
const void *om_cuda_symbol(const char *name, const void **known);

/* A pointer to an entry point. Null, with the error set, if it is missing. */
#define OM_CUDA_FIND(type)                                               \
    __extension__({                                                      \
        static const void *known_;                                       \
        type *const *symbol_ = om_cuda_symbol(#type "_symbol", &known_); \
        symbol_ ? *symbol_ : NULL;                                       \
    })

/* Calls an entry point that returns a status. */
#define OM_CUDA_INVOKE(type, ...)                       \
    __extension__({                                     \
        type *const entry_ = OM_CUDA_FIND(type);        \
        entry_ ? entry_(__VA_ARGS__) : OM_ERROR_DEVICE; \
    })

/* Runs an operator on a device and the calling thread's stream, and records the method "cuda". */
#define OM_CUDA_CALL(type, device, ...)                 \
    (om_use_method("cuda") != OM_OK ? OM_ERROR_ARGUMENT \
                                    : OM_CUDA_INVOKE(type, om_place_on(device), __VA_ARGS__))

#endif
