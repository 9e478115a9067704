/* The interface between the CPU's driver and the kernels. A kernel takes one batch of
 * consecutive elements at a time, in contiguous arrays. README.md defines the terms. */
#ifndef OM_RANDOM_KERNELS_H
#define OM_RANDOM_KERNELS_H

#include "random/samplers.h"

enum {
    /* The most elements in a batch, which never crosses a multiple of this. A sampler's arrays
     * then about fit L1, and it has enough rejected elements to retry them in full vectors. */
    OM_BATCH = 1024,
    /* A batch starts at a multiple of this, and may fill its buffer up to the next one. */
    OM_BATCH_ALIGN = 32,
    /* Parameter arrays are padded to a multiple of this, the most lanes that a vector has. */
    OM_PARAM_PAD = 16,
    /* The most copies that `repeat_each` makes of a value. */
    OM_MAX_COPIES = 32,
    /* The most entries in a guide that is to stay in L1. */
    OM_SMALL_GUIDE = 4096,
    /* Building a guide may write this many cells past its end. */
    OM_GUIDE_SLACK = 32,
    /* The classes in a group of any row but a very long one. It fixes the order in which weights
     * are added, and so the draws. */
    OM_SMALL_GROUP = 64,
    /* The levels of a search tree over 2^18 classes, with the narrowest vectors. */
    OM_MAX_TREE_DEPTH = 9,
    /* Stands for a class that a search tree cannot tell. */
    OM_UNDECIDED = -1,
};

/* A discrete distribution, tabulated for inversion with a guide table (kernels/lookup.c). */
typedef struct om_table {
    double *cdf; /* `length` entries, and room for one more */
    /* One entry for each of 2^bits equal cells of [0, 1). If the whole cell gives one class, it is
     * that class. Otherwise it is ~k, for the first class k that the cell can give. */
    int32_t *guide;
    int length, bits;
    int32_t beyond; /* the class for a uniform above the last entry */
} om_table;

/* A search tree over the classes of one row (kernels/tree.c). The driver points levels[0] at
 * om_tree_keys(classes) keys, and the kernels lay the levels out in them. */
typedef struct om_tree {
    int32_t *levels[OM_MAX_TREE_DEPTH];
    int depth, top_keys;
} om_tree;

static inline int64_t om_tree_keys(int64_t classes) {
    return classes + classes / 3 + 3 * OM_PARAM_PAD * OM_MAX_TREE_DEPTH;
}

/* Real parameters are widened to float64; integers to 64 bits, of either sign. */
typedef union om_params {
    _Alignas(64) double real[OM_BATCH];
    uint64_t integer[OM_BATCH];
} om_params;

/* Each element's count_distribution (kernels/params.h), where the elements do not share a table. */
typedef struct om_count_params {
    _Alignas(64) double mean[OM_BATCH], dispersion[OM_BATCH];
    int64_t large[OM_BATCH]; /* all ones if the element's CDF is too long to invert */
} om_count_params;

/* Where a kernel wrote its draws, and in which dtype. The driver converts and copies them if
 * need be. */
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
    const om_params *params;      /* an array of two */
    const float *float_params[2]; /* if set, these replace `params`; they fill whole vectors */
    bool shared;    /* all elements have the parameters of element 0, padded to a vector */
    bool inclusive; /* as in om_request */
    int64_t
        row_draws;   /* in the first batch with these shared parameters: how many draws use them */
    om_table *table; /* kept from that batch to the following ones */
    om_count_params *counts; /* scratch, in the same memory as the table's arrays */
    void *direct;            /* the output itself, or null if it cannot take whole vectors */
    void *buffer;            /* room for OM_BATCH values of any dtype */
} om_batch;

typedef struct om_random_kernels {
    om_draws (*draw[OM_SAMPLER_COUNT])(const om_batch *batch);
    /* Uniform draws for a batch of any length that is `shared`, `direct`, and starts at a
     * multiple of OM_BATCH. Returns how many of the leading elements it drew, which may be none. */
    int (*uniform_run)(const om_batch *batch);

    /* The number of pairs of real parameters before the first invalid one. */
    int (*count_valid)(om_sampler sampler, const om_limits *limits, const om_interval *allowed,
                       const om_params *params, int count);

    /* The least and the greatest of at least OM_PARAM_PAD values. Both are NaN if any value is. */
    om_interval (*float_range)(const float *values, int count);

    /* Converts any real dtype to float64, any integer to int64, and a sampler's draws to its
     * output's dtype. */
    void (*convert)(void *to, om_dtype to_dtype, const void *from, om_dtype from_dtype, int count);
    /* Sets params[first] to params[count - 1], and the padding after them, to `value`. */
    void (*repeat)(uint64_t *params, int first, int count, uint64_t value);
    /* Repeats each value, of `size` bytes, `copies` times: a b c becomes a a b b c c. It may
     * write one vector past the end. */
    void (*repeat_each)(void *to, const void *from, int count, int copies, int size);

    /* fine_uniforms makes a batch's uniforms of 52 bits. look_up gives the classes that a table
     * assigns to those same uniforms, mostly without making their low bits. */
    void (*fine_uniforms)(const om_philox *philox, int64_t first, int count, double *uniforms);
    void (*build_guide)(om_table *table);
    void (*look_up)(const om_philox *philox, int64_t first, int count, const om_table *table,
                    int32_t *classes);

    /* The top 32 bits of those uniforms are the words of PLANE_MAIN. */
    void (*philox_words)(const om_philox *philox, uint32_t plane, int64_t first, int count,
                         void *words);
    /* The bottom keys for whole small groups, with `ends` as below and scale = 2^30 / total. `key`
     * is the one before them, or 0. Returns the last. */
    int32_t (*tree_keys)(const double *weights, int count, const double *ends, double scale,
                         int32_t key, int32_t *keys);
    void (*build_tree)(om_tree *tree, int classes);
    /* The class for the top bits of each uniform. It reads and writes up to OM_PARAM_PAD - 1 more
     * elements. Returns false if any of them all is OM_UNDECIDED. */
    bool (*search_tree)(const om_tree *tree, const uint32_t *words, int count, int32_t *classes);

    /* Continues a running sum of weights from `sum`, and stores it in `ends` after each `group`
     * weights and after the last. Returns the sum, or NaN if a weight is negative. */
    double (*sum_groups)(const double *weights, int count, int group, double sum, double *ends);
    /* The CDF for whole groups. ends[g] is the running sum after group g, and ends[-1] that
     * before the first. It reads and writes `cdf` up to a multiple of OM_PARAM_PAD. */
    void (*groups_cdf)(const double *weights, int count, int group, const double *ends,
                       double total, double *cdf);
    /* The same two for many rows of one group each, with at most OM_BATCH weights in all. */
    void (*sum_rows)(const double *weights, int rows, int length, double *totals);
    void (*rows_cdf)(const double *weights, int rows, int length, double *cdf);
    /* The class of each uniform i, by bisection in the CDF of `length` entries at cdfs +
     * starts[i]. That is the number of entries, other than the last, that are at most the
     * uniform. */
    void (*bisect)(const double *cdfs, const int32_t *starts, int length, const double *uniforms,
                   int count, int64_t *classes);
    void (*take_logs)(double *values, int count);

    /* Converts whole numbers from 0 to 2^52 - 1 to integers, and anything else to -1. */
    void (*to_classes)(const double *values, int count, int64_t *classes);
    bool (*any_nonzero)(const double *values, int count);
    /* Sets weights[i] to sums[i] / weights[i], or to 0 if the sum is 0. Then it clears the sums. */
    void (*divide_sums)(double *sums, double *weights, int count);
} om_random_kernels;

/* log2 of the number of cells in a guide. With more cells, fewer of them need a search. So a table
 * gets 128 per class while the guide fits L1, and at least 4. But building it must not cost more
 * than the draws that use it. */
static inline int om_guide_bits(int64_t length, int64_t draws) {
    int64_t cells = 128 * length < OM_SMALL_GUIDE ? 128 * length : OM_SMALL_GUIDE;
    cells = cells > 4 * length ? cells : 4 * length;
    cells = cells < 2 * draws ? cells : 2 * draws;
    return 63 - __builtin_clzll((uint64_t)cells);
}

#endif
