/* Cuts the points of a batch of grids into spans. A span is a run of consecutive points of one
 * image that has a constant stride in every operand. The cuts depend only on the shapes and
 * strides, so sums over spans are the same on any number of threads. */
#ifndef OM_SPATIAL_KERNELS_WALK_H
#define OM_SPATIAL_KERNELS_WALK_H

#include "core/arith.h"
#include "spatial/problem.h"

typedef struct spatial_walk {
    int64_t lines, length;       /* a line is a row of the grid, or all rows joined into one */
    int64_t longest;             /* the most points in a span */
    int64_t per_line, per_image; /* spans */
} spatial_walk;

typedef struct spatial_span {
    int64_t image, line, first, count; /* `first` counts points from the start of the line */
} spatial_span;

/* Whether each row starts where the one before it ends. For a view of one column, this sets the
 * column stride so that they do. */
static inline bool rows_join(spatial_view *view, int64_t height, int64_t width) {
    if (width == 1)
        view->column = view->row;
    return height == 1 || view->row == view->column * width;
}

static inline spatial_walk plan_walk(int64_t height, int64_t width, bool joined, int64_t longest) {
    const int64_t lines = joined ? 1 : height, length = joined ? height * width : width;
    const int64_t per_line = om_ceil_div(length, longest);
    return (spatial_walk){lines, length, longest, per_line, lines * per_line};
}

static inline spatial_span span_at(const spatial_walk *walk, int64_t index) {
    if (walk->per_image == 1)
        return (spatial_span){index, 0, 0, walk->length};
    const int64_t within = index % walk->per_image, first = within % walk->per_line * walk->longest;
    return (spatial_span){index / walk->per_image, within / walk->per_line, first,
                          om_min(walk->longest, walk->length - first)};
}

static inline void next_span(const spatial_walk *walk, spatial_span *span) {
    span->first += span->count;
    if (span->first == walk->length) {
        span->first = 0;
        if (++span->line == walk->lines) {
            span->line = 0;
            span->image++;
        }
    }
    span->count = om_min(walk->longest, walk->length - span->first);
}

#endif
