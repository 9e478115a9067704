/* The loop that scans columns. A column is one step (16 channels) wide, and each SIMD lane adds one
 * channel in order, from the column's top to its bottom. */
#ifndef OM_SCAN_KERNELS_COLUMNS_H
#define OM_SCAN_KERNELS_COLUMNS_H

#include "scan/kernels/common.h"

/* A pointer that goes down each column in turn. */
typedef struct column_walk {
    const char *at;
    int64_t down; /* bytes from one row to the next */
    int64_t over; /* bytes from below a column's bottom to the top of the next column */
} column_walk;

INLINE column_walk walk_from(const char *top, int64_t down, int64_t rows, int64_t column_stride) {
    return (column_walk){top, down, column_stride - rows * down};
}

/* Goes through memory in the order of its addresses, whatever the number of rows. */
INLINE column_walk walk_in_order(const char *first, om_dtype dtype) {
    return (column_walk){first, SCAN_STEP * element_bytes(dtype), 0};
}

typedef struct column_set {
    int64_t rows, columns;
    column_walk in, out;
    column_walk next_in, next_out; /* each step prefetches one from both of these */
    scan_sum *sums;                /* gets the sums at the bottom, unless it is null */
    bool at_top;                   /* the sums start from zero, and not from what `sums` holds */
} column_set;

/* In the loops for the usual options, all of these are constants. */
typedef struct column_options {
    om_dtype in, out;
    bool stores, exclusive, stream;
} column_options;

INLINE void prefetch_step(const char *from, om_dtype dtype) {
    UNROLL
    for (int done = 0; done < SCAN_STEP * element_bytes(dtype); done += OM_CACHE_LINE)
        __builtin_prefetch(from + done, 0, 2);
}

INLINE void scan_columns(column_set c, column_options opt) {
    const int in_size = element_bytes(opt.in), out_size = element_bytes(opt.out);
    for (int64_t columns = c.columns; columns > 0; columns--) {
        octet sums[2] = {0};
        if (c.sums && !c.at_top) {
            sums[0] = octet_load(c.sums, OM_UINT64);
            sums[1] = octet_load(c.sums + OCTET, OM_UINT64);
        }
        int64_t rows = c.rows;
        do {
            char *const out = (char *)c.out.at;
            prefetch_step(c.next_in.at, opt.in);
            UNROLL
            for (int k = 0; k < 2; k++) {
                const octet before = sums[k];
                sums[k] = octet_add_aside(before, octet_load(c.in.at + k * OCTET * in_size, opt.in),
                                          om_dtype_is_float(opt.out));
                if (opt.stores)
                    store_sums(out + k * OCTET * out_size, opt.exclusive ? before : sums[k],
                               opt.out, opt.stream);
            }
            if (opt.stores && !opt.stream)
                prefetch_step(c.next_out.at, opt.out);
            c.in.at += c.in.down;
            c.out.at += c.out.down;
            c.next_in.at += c.next_in.down;
            c.next_out.at += c.next_out.down;
        } while (--rows > 0);
        c.in.at += c.in.over;
        c.out.at += c.out.over;
        c.next_in.at += c.next_in.over;
        c.next_out.at += c.next_out.over;
        if (c.sums) {
            octet_store(c.sums, sums[0], OM_UINT64);
            octet_store(c.sums + OCTET, sums[1], OM_UINT64);
            c.sums += SCAN_STEP;
        }
    }
}

#endif
