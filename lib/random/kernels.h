/* What the front end asks of the kernels: one batch of work at a time, in dense arrays. */
#ifndef OM_RANDOM_KERNELS_H
#define OM_RANDOM_KERNELS_H

#include "random/samplers.h"

enum {
    /* A batch never crosses a multiple of this. The arrays of a sampler then stay near L1, and
     * its rejected elements are enough to fill vectors. */
    OM_BATCH = 1024,
    /* A batch starts at a multiple of this, and may fill its buffer up to the next one. */
    OM_BATCH_ALIGN = 32,
    /* Parameter arrays are padded to a multiple of this, the most lanes that a vector has. */
    OM_PARAM_PAD = 16,
    /* The most copies that `spread` makes of a value. */
    OM_MOST_COPIES = 32,
    /* The most entries in a guide that is to stay in L1. */
    OM_SMALL_GUIDE = 4096,
    /* Building a guide may write this many cells past its end. */
    OM_GUIDE_SLACK = 32,
};

/* A discrete distribution, tabulated for inversion. */
typedef struct om_table {
    double *cdf;    /* `length` entries, and room for one more */
    int32_t *guide; /* 2^bits equal cells of [0, 1): the cell's class, or ~(its first class) */
    int length, bits;
    int32_t beyond; /* the class for a uniform above the last entry */
} om_table;

/* Real parameters are widened to float64; integers to 64 bits, of either sign. */
typedef union om_params {
    _Alignas(64) double real[OM_BATCH];
    uint64_t integer[OM_BATCH];
} om_params;

/* Counts that are not tabulated, each with the law of kernels/params.h. */
typedef struct om_count_laws {
    _Alignas(64) double mean[OM_BATCH], spread[OM_BATCH];
    int64_t large[OM_BATCH]; /* all ones where the element is not inverted */
} om_count_laws;

/* Where a kernel left its draws. */
typedef struct om_draws {
    const void *values;
    om_dtype dtype;
} om_draws;

typedef struct om_batch {
    om_philox philox;
    om_sampler sampler;
    om_dtype dtype; /* of the output */
    const om_limits *limits;
    int64_t first; /* the row-major position of element 0 */
    int count;
    const om_params *params; /* two */
    const float *singles[2]; /* if set, these stand in for `params`, as whole vectors */
    bool shared;             /* one padded entry of each serves all elements */
    bool inclusive;          /* as in om_request */
    int64_t row_draws;       /* if this batch starts a run of shared ones, their draws; else 0 */
    om_table *table;         /* kept through such a run */
    om_count_laws *laws;     /* scratch, in the same memory as the table's arrays */
    void *direct;            /* the output itself, or null if it cannot take whole vectors */
    void *buffer;            /* room for OM_BATCH values of any dtype */
} om_batch;

typedef struct om_random_kernels {
    om_draws (*draw[OM_SAMPLER_COUNT])(const om_batch *batch);
    /* Takes a shared, direct batch of any length that starts at a multiple of OM_BATCH. Returns how
     * many of its leading elements it drew, which may be none. */
    int (*uniform_run)(const om_batch *batch);

    /* How many leading pairs of real parameters lie in their intervals and suit each other. */
    int (*count_valid)(om_sampler sampler, const om_limits *limits, const om_interval *allowed,
                       const om_params *params, int count);

    /* The least and the greatest of OM_PARAM_PAD values or more, or NaN if there is one. */
    om_interval (*float_range)(const float *values, int count);

    /* From any real dtype to float64; from any integer to int64; and from what samplers yield. */
    void (*convert)(void *to, om_dtype to_dtype, const void *from, om_dtype from_dtype, int count);
    /* Sets the parameters from `first` up to `count`, and their padding. */
    void (*repeat)(uint64_t *params, int first, int count, uint64_t value);
    /* Copies of each value, of `size` bytes, in turn. May write a vector past the last. */
    void (*spread)(void *to, const void *from, int count, int copies, int size);

    /* Uniforms of 52 bits for a batch, and the classes that a table gives those same uniforms. */
    void (*fine_uniforms)(const om_philox *philox, int64_t first, int count, double *uniforms);
    void (*build_guide)(om_table *table);
    void (*look_up)(const om_philox *philox, int64_t first, int count, const om_table *table,
                    int32_t *classes);

    /* Continues a running sum from `sum`, noting it in `ends` after each `group` weights and after
     * the last. Returns it, or NaN if a weight is negative. */
    double (*sum_groups)(const double *weights, int count, int group, double sum, double *ends);
    /* The CDF within groups, before which that sum is ends[-1] and after each of which `ends`.
     * Reads and writes `cdf` up to a multiple of OM_PARAM_PAD. */
    void (*groups_cdf)(const double *weights, int count, int group, const double *ends,
                       double total, double *cdf);
    /* The same for rows of one group each, and at most OM_BATCH weights in all. */
    void (*sum_rows)(const double *weights, int rows, int length, double *totals);
    void (*rows_cdf)(const double *weights, int rows, int length, double *cdf);
    /* For each uniform, how many entries before the last are no more than it, in the CDF of
     * `length` entries that its element of `starts` points to. */
    void (*bisect)(const double *cdfs, const int32_t *starts, int length, const double *uniforms,
                   int count, int64_t *classes);
    void (*take_logs)(double *values, int count);

    /* Converts what is a whole number from 0 to 2^52 - 1, and makes the rest -1. */
    void (*to_classes)(const double *values, int count, int64_t *classes);
    bool (*any_nonzero)(const double *values, int count);
    /* Replaces each weight by its sum divided by it, or by 0 if the sum is 0. Clears the sums. */
    void (*divide_sums)(double *sums, double *weights, int count);
} om_random_kernels;

om_status om_random_get_kernels(const om_random_kernels **kernels);

/* The size of guide that suits a table: fine enough that few cells hold a step, but no dearer to
 * build than the draws that use it. */
static inline int om_guide_bits(int64_t length, int64_t draws) {
    int64_t cells = 128 * length < OM_SMALL_GUIDE ? 128 * length : OM_SMALL_GUIDE;
    cells = cells > 4 * length ? cells : 4 * length;
    cells = cells < 2 * draws ? cells : 2 * draws;
    return 63 - __builtin_clzll((uint64_t)cells);
}

#endif
