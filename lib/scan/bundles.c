/* The method for lines that are tiny, or that share cache lines with other lines.
 *
 * A bundle is a box: a range of each dim other than the axis. Every position in the box becomes
 * one channel of a contiguous tile, which a table of offsets gathers and scatters. The kernel
 * across the axis scans the tile, so each sum is added in order, whatever the box. */
#include "scan/bundles.h"

#include <string.h>

#include "core/arith.h"
#include "core/dtype.h"
#include "core/element_size.h"
#include "core/parallel.h"
#include "cpu/tuning.h"

enum {
    MIN_CHANNELS = 32,
    MAX_CHANNELS = SCAN_TILE_ELEMENTS / 4,
    ROWS_AT_ONCE = 4,    /* rows that share one load of an offset */
    MIN_COPIED_RUN = 16, /* from this many contiguous channels, memcpy beats the table */
};

typedef struct bundling {
    const scan_job *job;
    int rank;
    scan_dim dims[OM_MAX_RANK + 1]; /* by rising output stride */
    int64_t sides[OM_MAX_RANK + 1]; /* of the box */
    int64_t channels;               /* the product of the sides */
} bundling;

/* The byte offset of each of a bundle's channels in one tensor. */
typedef struct channel_map {
    int64_t size, axis_stride; /* in bytes */
    int64_t channels, run;     /* in all, and per contiguous group */
    int64_t offsets[MAX_CHANNELS];
} channel_map;

static void start_map(channel_map *map, om_dtype dtype, int64_t axis_stride) {
    map->size = om_element_size(dtype);
    map->axis_stride = axis_stride;
    map->channels = map->run = 1;
    map->offsets[0] = 0;
}

/* Adds an outer dim to the box. */
static void extend_map(channel_map *map, int64_t length, int64_t stride) {
    const int64_t channels = map->channels;
    for (int64_t k = 1; k < length; k++)
        for (int64_t channel = 0; channel < channels; channel++)
            map->offsets[k * channels + channel] = map->offsets[channel] + k * stride;
    if (map->run == channels && stride == channels * map->size)
        map->run *= length;
    map->channels *= length;
}

#define SPECIALISED __attribute__((always_inline)) static inline

/* Copies `rows` rows to the tile if `gather`, else from it, `group` contiguous channels at a
 * time. */
SPECIALISED void move_groups(const channel_map *map, char *tile, char *tensor, int rows,
                             int64_t group, int64_t size, bool gather) {
    const int64_t channels = map->channels, stride = map->axis_stride;
#pragma GCC unroll 2
    for (int64_t channel = 0; channel < channels; channel += group) {
        char *const scattered = tensor + map->offsets[channel];
#pragma GCC unroll 4
        for (int row = 0; row < rows; row++) {
            char *const packed = tile + (row * channels + channel) * size;
            memcpy(gather ? packed : scattered + row * stride,
                   gather ? scattered + row * stride : packed, (size_t)(group * size));
        }
    }
}

SPECIALISED void move_rows(const channel_map *map, char *tile, char *tensor, int rows,
                           bool gather) {
    if (map->run >= MIN_COPIED_RUN)
        move_groups(map, tile, tensor, rows, map->run, map->size, gather);
    else if (map->size == 1)
        move_groups(map, tile, tensor, rows, 1, 1, gather);
    else if (map->size == 2)
        move_groups(map, tile, tensor, rows, 1, 2, gather);
    else if (map->size == 4)
        move_groups(map, tile, tensor, rows, 1, 4, gather);
    else
        move_groups(map, tile, tensor, rows, 1, 8, gather);
}

SPECIALISED void move_tile(const channel_map *map, char *tile, char *tensor, int64_t rows,
                           bool gather) {
    const int64_t pitch = map->channels * map->size;
    int64_t row = 0;
    for (; row + ROWS_AT_ONCE <= rows; row += ROWS_AT_ONCE)
        move_rows(map, tile + row * pitch, tensor + row * map->axis_stride, ROWS_AT_ONCE, gather);
    if (rows - row == 3)
        move_rows(map, tile + row * pitch, tensor + row * map->axis_stride, 3, gather);
    else if (rows - row == 2)
        move_rows(map, tile + row * pitch, tensor + row * map->axis_stride, 2, gather);
    else if (rows - row == 1)
        move_rows(map, tile + row * pitch, tensor + row * map->axis_stride, 1, gather);
}

/* The elements go: in -> first -> kernel -> second -> out. If they are widened, they go: in ->
 * first -> widen -> second -> kernel, in place -> narrow -> first -> out. */
static void scan_bundle(const scan_job *job, const channel_map *from, const char *in,
                        const channel_map *to, char *out) {
    _Alignas(OM_CACHE_LINE) scan_sum first[SCAN_TILE_ELEMENTS], second[SCAN_TILE_ELEMENTS];
    _Alignas(OM_CACHE_LINE) scan_sum sums[MAX_CHANNELS];
    const scan_problem *problem = &job->plan->problem;
    const bool widened = job->plan->widened;
    const int64_t channels = from->channels, depth = SCAN_TILE_ELEMENTS / channels;
    const int64_t in_size = widened ? (int64_t)sizeof(scan_sum) : from->size;
    const int64_t out_size = widened ? (int64_t)sizeof(scan_sum) : to->size;
    scan_block tile = {.in = (const char *)(widened ? second : first),
                       .out = (char *)second,
                       .lines = {1, 0, 0},
                       .axis = {0, channels * in_size, channels * out_size},
                       .channels = {channels, in_size, out_size},
                       .exclusive = problem->exclusive};
    const bool direct = !widened && to->run == channels; /* the kernel writes the output itself */
    if (direct)
        tile.axis.out = to->axis_stride;
    if (depth < problem->axis.length)
        tile.sums = memset(sums, 0, (size_t)channels * sizeof *sums);
    for (int64_t row = 0; row < problem->axis.length; row += depth) {
        const int64_t rows = tile.axis.length = om_min(depth, problem->axis.length - row);
        move_tile(from, (char *)first, (char *)in + row * from->axis_stride, rows, true);
        if (widened)
            job->converters->widen(second, (const char *)first, rows * channels, problem->in_dtype,
                                   job->plan->pair == SCAN_F64);
        if (direct)
            tile.out = out + row * to->axis_stride;
        job->kernel(&tile);
        if (widened)
            job->converters->narrow((char *)first, second, rows * channels, problem->out_dtype);
        if (!direct)
            move_tile(to, (char *)(widened ? first : second), out + row * to->axis_stride, rows,
                      false);
    }
}

static void map_box(const bundling *b, const int64_t *sides, channel_map *from, channel_map *to) {
    const scan_problem *problem = &b->job->plan->problem;
    start_map(from, problem->in_dtype, problem->axis.in);
    start_map(to, problem->out_dtype, problem->axis.out);
    for (int k = 0; k < b->rank; k++) {
        extend_map(from, sides[k], b->dims[k].in);
        extend_map(to, sides[k], b->dims[k].out);
    }
}

static void scan_bundles(void *context, int64_t begin, int64_t end) {
    const bundling *b = context;
    int64_t sides[OM_MAX_RANK + 1]; /* of the box that the maps describe; edge boxes are smaller */
    channel_map from, to;
    memcpy(sides, b->sides, (size_t)b->rank * sizeof *sides);
    map_box(b, sides, &from, &to);
    for (int64_t bundle = begin; bundle < end; bundle++) {
        const char *in = b->job->in;
        char *out = b->job->out;
        bool mapped = true;
        for (int64_t k = 0, rest = bundle; k < b->rank; k++) {
            const int64_t boxes = om_ceil_div(b->dims[k].length, b->sides[k]);
            const int64_t first = rest % boxes * b->sides[k];
            const int64_t side = om_min(b->sides[k], b->dims[k].length - first);
            in += first * b->dims[k].in;
            out += first * b->dims[k].out;
            mapped &= side == sides[k];
            sides[k] = side;
            rest /= boxes;
        }
        if (!mapped)
            map_box(b, sides, &from, &to);
        scan_bundle(b->job, &from, in, &to, out);
    }
}

/* Puts the plan's channels back among the other dims. */
static void list_dims(bundling *b, const om_cumsum_plan *plan) {
    b->rank = plan->problem.rank + 1;
    int slot = plan->problem.rank;
    memcpy(b->dims, plan->problem.dims, (size_t)slot * sizeof *b->dims);
    for (; slot > 0 && b->dims[slot - 1].out > plan->channels.out; slot--)
        b->dims[slot] = b->dims[slot - 1];
    b->dims[slot] = plan->channels;
}

/* Lengthens side k of the box towards `side`, keeping the box within `most_channels`. */
static void grow(bundling *b, int k, int64_t side, int64_t most_channels) {
    const int64_t others = b->channels / b->sides[k];
    /* A dim that is only a little longer is taken whole, as boxes of two sizes need two tables. */
    side = om_min(b->dims[k].length < 2 * side ? b->dims[k].length : side, most_channels / others);
    b->sides[k] = om_max(b->sides[k], side);
    b->channels = others * b->sides[k];
}

/* The box first covers whole cache lines of the output, then of the input, and then grows until
 * it fills a tile. */
static void choose_box(bundling *b, int64_t length) {
    b->channels = 1;
    for (int k = 0; k < b->rank; k++)
        b->sides[k] = 1;
    for (int k = 0; k < b->rank; k++)
        if (b->dims[k].length > 1)
            grow(b, k, om_ceil_div(2 * OM_CACHE_LINE, b->dims[k].out), MAX_CHANNELS);
    for (int k = 0; k < b->rank; k++)
        if (b->dims[k].in != 0)
            grow(b, k, om_ceil_div(OM_CACHE_LINE, om_abs(b->dims[k].in)), MAX_CHANNELS);
    const int64_t enough = om_min(om_max(SCAN_TILE_ELEMENTS / length, MIN_CHANNELS), MAX_CHANNELS);
    for (int k = 0; k < b->rank; k++)
        grow(b, k, enough, enough);
}

void om_scan_bundles(const scan_job *job) {
    const scan_problem *problem = &job->plan->problem;
    bundling b;
    b.job = job;
    list_dims(&b, job->plan);
    choose_box(&b, problem->axis.length);
    int64_t bundles = 1;
    for (int k = 0; k < b.rank; k++)
        bundles *= om_ceil_div(b.dims[k].length, b.sides[k]);
    om_parallel_for(bundles,
                    om_ceil_div(om_grain(OM_GRAIN_SCAN_ELEMENTS),
                                om_max(problem->in_extent.elements / bundles, 1)),
                    scan_bundles, &b);
}
