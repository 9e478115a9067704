/* What the kernels of one instruction set share. */
#ifndef OM_RANDOM_KERNELS_INTERNAL_H
#define OM_RANDOM_KERNELS_INTERNAL_H

#include "core/assert.h"
#include "core/dispatch.h"
#include "random/kernels.h"
#include "simd/vec.h"

#define KERNEL(name) OM_PER_ISA(om_random_##name)
#define ALIGNED _Alignas(VEC_BYTES)

/* The preconditions of every sampler's kernel. */
INLINE void assert_batch(const om_batch *batch) {
    OM_ASSERT(batch->first % OM_BATCH_ALIGN == 0);
    OM_ASSERT(batch->count > 0 && batch->first % OM_BATCH + batch->count <= OM_BATCH);
    OM_ASSERT(!batch->direct || batch->count % OM_BATCH_ALIGN == 0);
}

/* Where a kernel should write draws of `dtype`: in the output itself if possible. */
INLINE void *batch_values(const om_batch *batch, om_dtype dtype) {
    return batch->direct && batch->dtype == dtype ? batch->direct : batch->buffer;
}

INLINE om_draws draw_zeros(const om_batch *batch) {
    void *out = batch_values(batch, batch->dtype);
    memset(out, 0, (size_t)batch->count * om_dtype_size(batch->dtype));
    return (om_draws){out, batch->dtype};
}

/* Writes `count` 32-bit words of a plane, from word `first`, which is a multiple of 8. It may
 * write on to the end of a group. */
void KERNEL(philox_words)(const om_philox *philox, uint32_t plane, int64_t first, int count,
                          void *words);

enum { OM_MAX_LISTED = 128 }; /* how many listed elements are handled together */

typedef struct listed_blocks {
    ALIGNED uint32_t word[4][OM_MAX_LISTED];
} listed_blocks;

/* Makes block first + indices[k] for each k, within one batch. It reads and writes whole
 * vectors. */
void KERNEL(philox_blocks)(const om_philox *philox, uint32_t plane, int64_t first,
                           const int32_t *indices, int count, listed_blocks *blocks);

om_draws KERNEL(bits)(const om_batch *batch);
om_draws KERNEL(randint)(const om_batch *batch);
om_draws KERNEL(counts)(const om_batch *batch);
om_draws KERNEL(continuous_f32)(const om_batch *batch);
om_draws KERNEL(continuous_f64)(const om_batch *batch);
int KERNEL(uniform_run_f32)(const om_batch *batch);
int KERNEL(uniform_run_f64)(const om_batch *batch);
/* `out` may be `shape`. */
void KERNEL(gamma_f32)(const om_batch *batch, const double *shape, const double *scale, float *out);
void KERNEL(gamma_f64)(const om_batch *batch, const double *shape, const double *scale,
                       double *out);

/* The rest are described in om_random_kernels. */
int KERNEL(count_valid)(om_sampler sampler, const om_limits *limits, const om_interval *allowed,
                        const om_params *params, int count);
om_interval KERNEL(float_range)(const float *values, int count);
void KERNEL(convert)(void *to, om_dtype to_dtype, const void *from, om_dtype from_dtype, int count);
void KERNEL(repeat)(uint64_t *params, int first, int count, uint64_t value);
void KERNEL(repeat_each)(void *to, const void *from, int count, int copies, int size);
void KERNEL(fine_uniforms)(const om_philox *philox, int64_t first, int count, double *uniforms);
void KERNEL(build_guide)(om_table *table);
void KERNEL(look_up)(const om_philox *philox, int64_t first, int count, const om_table *table,
                     int32_t *classes);
int32_t KERNEL(tree_keys)(const double *weights, int count, const double *ends, double scale,
                          int32_t key, int32_t *keys);
void KERNEL(build_tree)(om_tree *tree, int classes);
bool KERNEL(search_tree)(const om_tree *tree, const uint32_t *words, int count, int32_t *classes);
double KERNEL(sum_groups)(const double *weights, int count, int group, double sum, double *ends);
void KERNEL(groups_cdf)(const double *weights, int count, int group, const double *ends,
                        double total, double *cdf);
void KERNEL(sum_rows)(const double *weights, int rows, int length, double *totals);
void KERNEL(rows_cdf)(const double *weights, int rows, int length, double *cdf);
void KERNEL(bisect)(const double *cdfs, const int32_t *starts, int length, const double *uniforms,
                    int count, int64_t *classes);
void KERNEL(take_logs)(double *values, int count);
void KERNEL(to_classes)(const double *values, int count, int64_t *classes);
bool KERNEL(any_nonzero)(const double *values, int count);
void KERNEL(divide_sums)(double *sums, double *weights, int count);

#endif
