/* What the front end asks of the kernels. README.md explains rows, lines, groups and tiles. */
#ifndef OM_NORM_KERNELS_H
#define OM_NORM_KERNELS_H

#include "core/floats.h"

typedef enum norm_operator { NORM_SOFTMAX, NORM_LOG_SOFTMAX, NORM_LAYER, NORM_RMS } norm_operator;

enum { NORM_GROUP_ROWS = 256 }; /* the most rows in a group */

/* One number for each row of a group. */
typedef struct norm_statistics {
    _Alignas(64) float shift[NORM_GROUP_ROWS];
    float sum[NORM_GROUP_ROWS], squares[NORM_GROUP_ROWS];
    float offset[NORM_GROUP_ROWS], scale[NORM_GROUP_ROWS];
    float spare[16]; /* so that a whole vector may be read from any row on */
} norm_statistics;

/* Contiguous, with an element for each of a line. Either may be null, but a bias needs a weight. */
typedef struct norm_weights {
    const char *weight, *bias;
    om_dtype dtype; /* float32, or that of the lines */
} norm_weights;

/* `count` lines of `length` contiguous elements, which fill at least one vector. Steps go from line
 * to line, in bytes. */
typedef struct norm_lines {
    char *out;
    const char *x;
    char *kept; /* float32 exponentials between two passes. It may be `out`. */
    int64_t out_step, x_step, kept_step;
    int64_t length, count;
    norm_weights weights;
    bool interleaved;           /* whether each lane is a row, rather than each line */
    int64_t out_ahead, x_ahead; /* how many bytes ahead to prefetch; an x_ahead of 0 means not to */
} norm_lines;

/* One sweep over the lines. Those before NORM_PASS_SCALE give statistics, and write no output. */
typedef enum norm_pass {
    NORM_PASS_MAXIMUM,   /* shift = max(x) */
    NORM_PASS_EXP_SUM,   /* sum = sum(exp(x - shift)) */
    NORM_PASS_EXP_KEEP,  /* kept = 2^32 exp(x - shift), and sum = sum(kept) */
    NORM_PASS_SQUARES,   /* squares = sum(x^2) */
    NORM_PASS_MOMENTS,   /* sum = sum(x - shift), and squares = sum((x - shift)^2) */
    NORM_PASS_SCALE,     /* out = kept * scale */
    NORM_PASS_SUBTRACT,  /* out = x - shift - offset */
    NORM_PASS_RESCALE,   /* out = x * scale * weight */
    NORM_PASS_NORMALIZE, /* out = ((x - shift) * scale + offset) * weight + bias */
    NORM_PASSES
} norm_pass;

static inline bool norm_gives_sum(norm_pass pass) {
    return pass == NORM_PASS_EXP_SUM || pass == NORM_PASS_EXP_KEEP || pass == NORM_PASS_MOMENTS;
}

static inline bool norm_gives_squares(norm_pass pass) {
    return pass == NORM_PASS_SQUARES || pass == NORM_PASS_MOMENTS;
}

typedef void norm_pass_kernel(const norm_lines *lines, norm_statistics *statistics);

typedef struct norm_pass_kernels {
    norm_pass_kernel *sweep[OM_FLOAT_TYPES][NORM_PASSES];
} norm_pass_kernels;

typedef struct norm_group {
    norm_lines lines;
    int64_t rows, row_length;
    om_dtype dtype; /* of the lines */
    float eps;
    norm_pass_kernel *const *sweep; /* for that dtype */
    /* If not null, this runs each pass instead, by calling `sweep` on pieces of the line. */
    void (*sweep_in_pieces)(const struct norm_group *group, norm_pass pass,
                            norm_statistics *statistics);
} norm_group;

typedef struct norm_operator_kernels {
    /* Runs an operator's passes. The norms leave the mean in `sum`, and rstd in `scale`. */
    void (*apply[4])(const norm_group *group, norm_statistics *statistics);
} norm_operator_kernels;

/* `rows` rows of `length` elements in a tensor, and the tiles that hold them as float32. */
typedef struct norm_tiles {
    char *tiles;
    int64_t tile_step; /* in bytes, as is `step` */
    int64_t rows, length;
    int64_t step; /* along whichever of the tensor's two axes is not contiguous */
    om_dtype dtype;
    float *packed; /* for short rows: room for as many elements as the tiles hold, and 4 more */
} norm_tiles;

typedef struct norm_tile_kernels {
    int64_t lanes; /* the rows of one tile */
    /* Index 0 is for contiguous rows, and index 1 for rows that lie side by side. */
    void (*gather[2])(const norm_tiles *tiles, const char *from);
    void (*scatter[2])(const norm_tiles *tiles, char *to);
    /* Conversions of contiguous elements. Widening gives every NaN the same bits. */
    void (*widen)(float *to, const char *from, int64_t count, om_dtype dtype);
    void (*narrow)(char *to, const float *from, int64_t count, om_dtype dtype);
} norm_tile_kernels;

#endif
