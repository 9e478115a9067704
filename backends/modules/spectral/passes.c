#include "spectral/passes.h"

/* One thread finishes fewer bytes than this before a second has woken. */
enum { THREADED_BYTES = 1 << 18 };

void spectral_scale(void *values, size_t bytes, bool single, double scale, int threads) {
    const float single_scale = (float)scale;
    if (single) {
#pragma omp parallel for simd num_threads(threads) if (parallel : bytes > THREADED_BYTES)
        for (size_t k = 0; k < bytes / sizeof(float); k++)
            ((float *)values)[k] *= single_scale;
    } else {
#pragma omp parallel for simd num_threads(threads) if (parallel : bytes > THREADED_BYTES)
        for (size_t k = 0; k < bytes / sizeof(double); k++)
            ((double *)values)[k] *= scale;
    }
}

typedef float single_pair __attribute__((vector_size(8)));
typedef double double_pair __attribute__((vector_size(16)));

/* Elements `first` to `end` of the row at `to` become conjugates of those from `from` on. */
static inline void conjugate(const om_tensor *spectrum, int64_t to, int64_t from, int step,
                             int64_t first, int64_t end) {
    if (spectrum->dtype == OM_COMPLEX64) {
        single_pair *pairs = spectrum->data;
#pragma omp simd
        for (int64_t k = first; k < end; k++)
            pairs[to + k] = pairs[from + step * k] * (single_pair){1, -1};
    } else {
        double_pair *pairs = spectrum->data;
#pragma omp simd
        for (int64_t k = first; k < end; k++)
            pairs[to + k] = pairs[from + step * k] * (double_pair){1, -1};
    }
}

static void mirror_row(const om_tensor *spectrum, uint32_t transformed, int half, int64_t row) {
    const int last = spectrum->rank - 1;
    const int64_t length = spectrum->shape[last], to = row * length;
    int64_t from = 0;
    for (int axis = last - 1; axis >= 0; row /= spectrum->shape[axis--]) {
        const int64_t n = spectrum->shape[axis], index = row % n;
        if (axis == half && index <= n / 2)
            return;
        from += (transformed >> axis & 1 ? (n - index) % n : index) * spectrum->strides[axis];
    }
    const bool reversed = transformed >> last & 1;
    if (half != last)
        conjugate(spectrum, to, from, 1, 0, reversed ? 1 : length);
    if (reversed)
        conjugate(spectrum, to, from + length, -1, half == last ? length / 2 + 1 : 1, length);
}

void spectral_mirror(const om_tensor *spectrum, uint32_t transformed, int half, int threads) {
    const int64_t elements = spectrum->shape[0] * spectrum->strides[0];
    const int64_t rows = elements / spectrum->shape[spectrum->rank - 1];
    /* The rows are dealt out in many small chunks, since only the rows of the second half have
     * work. */
#pragma omp parallel for schedule(static, rows / (16 * threads) + 1) \
    num_threads(threads) if (8 * elements > THREADED_BYTES)
    for (int64_t row = 0; row < rows; row++)
        mirror_row(spectrum, transformed, half, row);
}
