/* The way into libopmark_cuda.so: the last step of each operator, after the CPU's validation. */
#ifndef OM_CORE_CUDA_H
#define OM_CORE_CUDA_H

#include <opmark/cuda.h>

typedef struct om_place {
    int device;
    void *stream;
} om_place;

struct om_copy_layout;
struct scan_problem;
struct quant_problem;
struct om_draw_problem;
struct om_categorical_problem;
struct grid_problem;
struct sample_problem;
struct fft_library_step;
struct fft_touch_up;

typedef struct om_cuda_kernels {
    om_status (*count_devices)(int *count);
    om_status (*allocate)(om_place, size_t bytes, void **memory);
    om_status (*release)(om_place, void *memory);
    om_status (*clear)(om_place, void *memory, size_t bytes);
    om_status (*copy)(om_place, void *to, const void *from, size_t bytes);
    om_status (*follow)(om_place, void *earlier_stream);
    om_status (*synchronize)(om_place);

    om_status (*transpose)(om_place, const struct om_copy_layout *, void *out, const void *in);
    om_status (*scan)(om_place, const struct scan_problem *, void *out, const void *in);
    om_status (*quant)(om_place, const struct quant_problem *);
    om_status (*draw)(om_place, const struct om_draw_problem *);
    om_status (*categorical)(om_place, const struct om_categorical_problem *);
    om_status (*categorical_backward)(om_place, const struct om_categorical_problem *);
    om_status (*grid)(om_place, const struct grid_problem *);
    om_status (*sample)(om_place, const struct sample_problem *);
    om_status (*sample_backward)(om_place, const struct sample_problem *);
    om_status (*fft_step)(om_place, const struct fft_library_step *, void *out, void *in);
    om_status (*fft_touch_up)(om_place, const struct fft_touch_up *);
    void (*fft_clear_cache)(void);
} om_cuda_kernels;

/* The module's one export. Null unless it was built with this version of the library. */
typedef void om_error_sink(const char *format, ...);
typedef const om_cuda_kernels *om_cuda_opener(const char *version, size_t table_bytes,
                                              om_error_sink *set_error);

/* Null, with the error set, if the module cannot be loaded. */
const om_cuda_kernels *om_cuda_module(void);
/* Null unless it has been loaded already. */
const om_cuda_kernels *om_cuda_module_in_use(void);

static inline om_place om_place_on(int device) {
    const om_place place = {device, om_cuda_get_stream()};
    return place;
}

#define OM_ON_CUDA(index, function, ...)                                            \
    (om_cuda_module() ? om_cuda_module()->function(om_place_on(index), __VA_ARGS__) \
                      : OM_ERROR_DEVICE)

#endif
