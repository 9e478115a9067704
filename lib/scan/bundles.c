/* For lines that are tiny, or that share their cache lines with others. A bundle is a box of the
 * dims other than the axis. Its elements are gathered, by a table of offsets, into the lanes of a
 * dense tile, and so each is added in order whatever the box. */
#include <string.h>

#include "core/arith.h"
#include "core/dtype.h"
#include "core/parallel.h"
#include "core/system.h"
#include "scan/plan.h"

enum {
    MIN_LANES = 32,
    MAX_LANES = SCAN_TILE_ELEMENTS / 4,
    ROWS_AT_ONCE = 4,    /* that share the load of an offset */
    MIN_COPIED_RUN = 16, /* contiguous lanes from which memcpy beats the table */
};

typedef struct bundling {
    const scan_job *job;
    int rank;
    scan_dim dims[OM_MAX_RANK + 1]; /* by rising output stride */
    int64_t sides[OM_MAX_RANK + 1]; /* of the box */
    int64_t lanes;                  /* their product */
} bundling;

/* Where one tensor has a bundle's lanes. */
typedef struct lane_map {
    int64_t size, axis_stride; /* in bytes */
    int64_t lanes, run;        /* in all, and in each contiguous group */
    int64_t offsets[MAX_LANES];
} lane_map;

static void start_map(lane_map *map, om_dtype dtype, int64_t axis_stride) {
    map->size = (int64_t)om_dtype_size(dtype);
    map->axis_stride = axis_stride;
    map->lanes = map->run = 1;
    map->offsets[0] = 0;
}

static void extend_map(lane_map *map, int64_t length, int64_t stride) {
    const int64_t lanes = map->lanes;
    for (int64_t lane = 0; lane < lanes && length > 1; lane++)
        for (int64_t k = 1; k < length; k++)
            map->offsets[k * lanes + lane] = map->offsets[lane] + k * stride;
    if (map->run == lanes && stride == lanes * map->size)
        map->run *= length;
    map->lanes *= length;
}

#define SPECIALISED __attribute__((always_inline)) static inline

SPECIALISED void move_groups(const lane_map *map, char *tile, char *tensor, int rows, int64_t group,
                             int64_t size, bool gather) {
    const int64_t lanes = map->lanes, stride = map->axis_stride;
    for (int64_t lane = 0; lane < lanes; lane += group) {
        char *const scattered = tensor + map->offsets[lane];
#pragma GCC unroll 4
        for (int row = 0; row < rows; row++) {
            char *const packed = tile + (row * lanes + lane) * size;
            memcpy(gather ? packed : scattered + row * stride,
                   gather ? scattered + row * stride : packed, (size_t)(group * size));
        }
    }
}

SPECIALISED void move_rows(const lane_map *map, char *tile, char *tensor, int rows, bool gather) {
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

SPECIALISED void move_tile(const lane_map *map, char *tile, char *tensor, int64_t rows,
                           bool gather) {
    const int64_t pitch = map->lanes * map->size;
    int64_t row = 0;
    for (; row + ROWS_AT_ONCE <= rows; row += ROWS_AT_ONCE)
        move_rows(map, tile + row * pitch, tensor + row * map->axis_stride, ROWS_AT_ONCE, gather);
    for (; row < rows; row++)
        move_rows(map, tile + row * pitch, tensor + row * map->axis_stride, 1, gather);
}

static void scan_bundle(const scan_job *job, const lane_map *from, const char *in,
                        const lane_map *to, char *out) {
    _Alignas(OM_CACHE_LINE) scan_sum first[SCAN_TILE_ELEMENTS], second[SCAN_TILE_ELEMENTS];
    _Alignas(OM_CACHE_LINE) scan_sum sums[MAX_LANES];
    const scan_problem *problem = &job->plan->problem;
    const bool widened = job->plan->widened;
    const int64_t lanes = from->lanes, depth = SCAN_TILE_ELEMENTS / lanes;
    const int64_t in_size = widened ? (int64_t)sizeof(scan_sum) : from->size;
    const int64_t out_size = widened ? (int64_t)sizeof(scan_sum) : to->size;
    scan_block tile = {.in = (const char *)(widened ? second : first),
                       .out = (char *)second,
                       .lines = {1, 0, 0},
                       .axis = {0, lanes * in_size, lanes * out_size},
                       .lanes = {lanes, in_size, out_size},
                       .exclusive = problem->exclusive};
    if (depth < problem->axis.length)
        tile.sums = memset(sums, 0, (size_t)lanes * sizeof *sums);
    for (int64_t row = 0; row < problem->axis.length; row += depth) {
        const int64_t rows = tile.axis.length = om_min(depth, problem->axis.length - row);
        move_tile(from, (char *)first, (char *)in + row * from->axis_stride, rows, true);
        if (widened)
            job->converters->widen(second, (const char *)first, rows * lanes, problem->in_dtype,
                                   job->plan->pair == SCAN_F64);
        job->kernel(&tile);
        if (widened)
            job->converters->narrow((char *)first, second, rows * lanes, problem->out_dtype);
        move_tile(to, (char *)(widened ? first : second), out + row * to->axis_stride, rows, false);
    }
}

static void map_box(const bundling *b, const int64_t *sides, lane_map *from, lane_map *to) {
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
    int64_t sides[OM_MAX_RANK + 1]; /* of the box that is mapped; less at the far edges */
    lane_map from, to;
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

static void list_dims(bundling *b, const om_cumsum_plan *plan) {
    b->rank = plan->problem.rank + 1;
    int slot = plan->problem.rank;
    memcpy(b->dims, plan->problem.dims, (size_t)slot * sizeof *b->dims);
    for (; slot > 0 && b->dims[slot - 1].out > plan->lanes.out; slot--)
        b->dims[slot] = b->dims[slot - 1];
    b->dims[slot] = plan->lanes;
}

/* Lengthens one side of the box, as far as `most_lanes` in all allow. */
static void grow(bundling *b, int k, int64_t side, int64_t most_lanes) {
    const int64_t others = b->lanes / b->sides[k];
    side = om_min(om_min(side, b->dims[k].length), most_lanes / others);
    b->sides[k] = om_max(b->sides[k], side);
    b->lanes = others * b->sides[k];
}

/* Whole cache lines of both tensors come first, and then enough lanes to fill the tile. */
static void choose_box(bundling *b, int64_t length) {
    b->lanes = 1;
    for (int k = 0; k < b->rank; k++)
        b->sides[k] = 1;
    for (int k = 0; k < b->rank; k++)
        if (b->dims[k].length > 1)
            grow(b, k, om_ceil_div(2 * OM_CACHE_LINE, b->dims[k].out), MAX_LANES);
    for (int k = 0; k < b->rank; k++)
        if (b->dims[k].in != 0)
            grow(b, k, om_ceil_div(OM_CACHE_LINE, om_abs(b->dims[k].in)), MAX_LANES);
    const int64_t enough = om_min(om_max(SCAN_TILE_ELEMENTS / length, MIN_LANES), MAX_LANES);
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
                    om_ceil_div(SCAN_GRAIN_ELEMENTS, problem->in_extent.elements / bundles),
                    scan_bundles, &b);
}
