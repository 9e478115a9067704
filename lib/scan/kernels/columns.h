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

/* A 16-bit float takes so many cycles from its load to its store that the core's out-of-order
 * window cannot cover them. So each iteration works on four steps, in the order in which they are
 * visited:
 *
 *     step k + LEAD    is converted to float32, into a ring
 *     step k           is converted from there to float64, and added
 *     step k - 1       is rounded
 *     step k - 2       is converted back and stored
 *
 * The ring also saves time because a conversion to float64 costs less from memory than from a
 * register. */
enum { LEAD = 3, RING_STEPS = 4, SLOT_BYTES = SCAN_STEP * sizeof(float) };

typedef struct reader {
    const char *next;
    int64_t rows_left, columns_left;
    size_t slot; /* where the oldest step lies in the ring, in bytes */
} reader;

typedef struct writer {
    octet sums[2], rounded[2];
    char *sums_to, *rounded_to;
} writer;

/* Puts the next step in the ring, and returns the one that is LEAD steps older. Past the last
 * column, it reads that column again. */
INLINE const char *read_ahead(reader *r, char *ring, const column_set *c, om_dtype dtype) {
    UNROLL
    for (int k = 0; k < SCAN_STEP; k += LANES32)
        vec_store(ring + r->slot + k * sizeof(float),
                  (vu8)f32_load_narrow(r->next + k * sizeof(uint16_t), dtype));
    r->slot = (r->slot + SLOT_BYTES) % (RING_STEPS * SLOT_BYTES);
    r->next += c->in.down;
    if (__builtin_expect(--r->rows_left == 0, 0)) {
        r->rows_left = c->rows;
        r->next += --r->columns_left > 0 ? c->in.over : -c->rows * c->in.down;
    }
    return ring + r->slot;
}

INLINE void write_behind(writer *w, om_dtype dtype) {
    UNROLL
    for (int k = 0; k < 2; k++) {
        octet_store(w->rounded_to + k * OCTET * sizeof(uint16_t), w->rounded[k], dtype);
        w->rounded[k] = round_sums(w->sums[k], dtype);
    }
    w->rounded_to = w->sums_to;
}

INLINE void prefetch_step(const char *from, om_dtype dtype) {
    UNROLL
    for (int done = 0; done < SCAN_STEP * element_bytes(dtype); done += OM_CACHE_LINE)
        __builtin_prefetch(from + done, 0, 2);
}

INLINE void scan_columns(column_set c, column_options opt) {
    _Static_assert(RING_STEPS == LEAD + 1, "the oldest step is in the slot that is written next");
    _Alignas(OM_CACHE_LINE) char ring[RING_STEPS * SLOT_BYTES];
    _Alignas(OM_CACHE_LINE) char discarded[SCAN_STEP * sizeof(uint16_t)];
    const int in_size = element_bytes(opt.in), out_size = element_bytes(opt.out);
    const bool pipelined = SPECIALISES && in_size == 2 && out_size == 2;
    reader r = {c.in.at, c.rows, c.columns, 0};
    writer w = {.sums_to = discarded, .rounded_to = discarded};
    for (int k = 0; pipelined && k < LEAD; k++)
        read_ahead(&r, ring, &c, opt.in);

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
            if (pipelined && opt.stores)
                write_behind(&w, opt.out);
            const char *widened = pipelined ? read_ahead(&r, ring, &c, opt.in) : NULL;
            UNROLL
            for (int k = 0; k < 2; k++) {
                const octet before = sums[k];
                const octet terms = pipelined ? octet_load(widened + k * SLOT_BYTES / 2, OM_FLOAT32)
                                              : octet_load(c.in.at + k * OCTET * in_size, opt.in);
                sums[k] = octet_add_aside(before, terms, om_dtype_is_float(opt.out));
                w.sums[k] = opt.exclusive ? before : sums[k];
                if (opt.stores && !pipelined)
                    store_sums(out + k * OCTET * out_size, w.sums[k], opt.out, opt.stream);
            }
            if (opt.stores && !opt.stream)
                prefetch_step(c.next_out.at, opt.out);
            w.sums_to = out;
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
    for (int k = 0; pipelined && opt.stores && k < 2; k++)
        write_behind(&w, opt.out);
}

#endif
