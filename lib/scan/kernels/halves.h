/* The loops across the axis for 16-bit floats of ordinary size. They keep the sums in the quick
 * form of simd/x86/octet_halves.h, which has the cheapest conversions but not the whole range. So
 * the terms are tested first, a chunk of rows at a time.
 *
 * A band of four rows is scanned an octet of channels at a time. The first octet may overlap the
 * second. Each is stored after the next has been loaded, which spreads out the slow conversions,
 * and lets the scan be in place:
 *
 *     channel    0 1 2 3 4 5 6 7 8 9 . . . . . . . . . . .
 *                [     first     ]
 *                          [    second    ][     third    ]
 */
#ifndef OM_SCAN_KERNELS_HALVES_H
#define OM_SCAN_KERNELS_HALVES_H

#include "scan/kernels/quick.h"

#if OCTET_HAS_QUICK_FORM

enum {
    HALVES_BAND_ROWS = 4,
    CHUNK_BYTES = 4096, /* tested at once, and then read again from the first cache */
};

/* One line, from its next row on. */
typedef struct half_line {
    const char *in;
    char *out; /* null for a dry run */
    int64_t width, in_stride, out_stride;
    int64_t in_ahead, out_ahead; /* bytes from a band to what it prefetches */
    octet first_sums;            /* in quick form */
    scan_sum *sums;              /* the same, for the other octets */
    bool at_top;                 /* those start from zero, and not from what `sums` holds */
    bool exclusive;
} half_line;

/* In the loops for the usual options, all of these are constants. */
typedef struct half_options {
    om_dtype dtype;
    int rows;  /* of a band */
    int piece; /* an octet is one piece of 8 channels, or two of 4 or 2 that may overlap */
    bool stores, exclusive;
    const scan_dim *lines; /* unless it is null, each band is one of these lines */
} half_options;

/* The results of an octet of a band, before they are rounded and stored. */
typedef struct pending {
    vu32 words[HALVES_BAND_ROWS];
    char *out;
} pending;

INLINE int piece_of(int64_t width) {
    return width >= OCTET ? OCTET : width >= 4 ? 4 : 2;
}

INLINE int64_t second_octet(int64_t width) {
    return ((width - 1) & (OCTET - 1)) + 1;
}

INLINE void store_pending(const half_line *l, const pending *p, half_options opt) {
    UNROLL
    for (int row = 0; row < opt.rows; row++) {
        const u16x8 halves = halves_from_words(p->words[row]);
        char *const to = p->out + row * l->out_stride;
        memcpy(to, &halves, opt.piece * HALF);
        if (opt.piece < OCTET)
            memcpy(to + (l->width - opt.piece) * HALF, (const char *)&halves + sizeof halves / 2,
                   opt.piece * HALF);
    }
}

/* An octet of a band has as many bytes as a cache line, so each prefetches one. The additions take
 * turns on the two kinds of unit that can add. */
INLINE octet scan_half_octet(const half_line *l, int64_t channel, octet sums, pending *p,
                             bool has_pending, half_options opt) {
    __builtin_prefetch(l->in + l->in_ahead + channel * opt.rows * HALF, 0, 2);
    vu32 terms[HALVES_BAND_ROWS];
    UNROLL
    for (int row = 0; row < opt.rows; row++)
        terms[row] = words_from_halves(
            load_pieces(l->in + row * l->in_stride + channel * HALF, l->width, opt.piece));
    if (opt.stores) {
        __builtin_prefetch(l->out + l->out_ahead + channel * opt.rows * HALF, 0, 2);
        if (has_pending)
            store_pending(l, p, opt);
        p->out = l->out + channel * HALF;
    }
    UNROLL
    for (int row = 0; row < opt.rows; row++) {
        const octet before = sums;
        const octet x = quick_from_words(terms[row], opt.dtype);
        sums = row % 2 ? octet_add(before, x, true) : octet_add_aside(before, x, true);
        p->words[row] = quick_to_words(opt.exclusive ? before : sums, opt.dtype);
    }
    return sums;
}

INLINE void scan_half_bands(half_line *line, int64_t bands, half_options opt) {
    half_line l = *line;
    pending p = {0};
    for (; bands > 0; bands--) {
        l.first_sums = scan_half_octet(&l, 0, l.first_sums, &p, p.out, opt);
        for (int64_t at = second_octet(l.width); opt.piece == OCTET && at < l.width; at += OCTET) {
            octet sums = {0};
            if (__builtin_expect(!l.at_top, 1))
                sums = octet_load(l.sums + at, OM_UINT64);
            octet_store(l.sums + at, scan_half_octet(&l, at, sums, &p, true, opt), OM_UINT64);
        }
        l.in += opt.lines ? opt.lines->in : opt.rows * l.in_stride;
        if (opt.stores)
            l.out += opt.lines ? opt.lines->out : opt.rows * l.out_stride;
        l.at_top = opt.lines;
        if (opt.lines)
            l.first_sums = (octet){0};
    }
    if (p.out)
        store_pending(&l, &p, opt);
    line->in = l.in;
    line->out = l.out;
    line->first_sums = l.first_sums;
    line->at_top = l.at_top;
}

INLINE void scan_half_pieces(half_line *l, int64_t rows, int piece, om_dtype dtype) {
    const int64_t bands = rows / HALVES_BAND_ROWS;
    if (!l->out)
        scan_half_bands(l, bands,
                        (half_options){dtype, HALVES_BAND_ROWS, piece, false, false, NULL});
    else if (l->exclusive)
        scan_half_bands(l, bands, (half_options){dtype, HALVES_BAND_ROWS, piece, true, true, NULL});
    else
        scan_half_bands(l, bands,
                        (half_options){dtype, HALVES_BAND_ROWS, piece, true, false, NULL});
    if (rows % HALVES_BAND_ROWS != 0)
        scan_half_bands(l, rows % HALVES_BAND_ROWS,
                        (half_options){dtype, 1, piece, l->out, l->exclusive, NULL});
}

INLINE void scan_half_rows(half_line *l, int64_t rows, om_dtype dtype) {
    if (piece_of(l->width) == OCTET)
        scan_half_pieces(l, rows, OCTET, dtype);
    else if (piece_of(l->width) == 4)
        scan_half_pieces(l, rows, 4, dtype);
    else
        scan_half_pieces(l, rows, 2, dtype);
}

/* Changes the form of the sums, where they lie. In the plain form, `sums` holds all of them. */
INLINE void change_form(half_line *l, bool to_quick, om_dtype dtype) {
    const int64_t end = om_min(l->width, OCTET), piece = om_min(piece_of(end), OCTET / 2);
    scan_sum first[OCTET] = {0};
    for (int k = 0; to_quick && k < piece; k++) {
        first[k] = l->sums[k];
        first[OCTET / 2 + k] = l->sums[end - piece + k];
    }
    if (to_quick)
        l->first_sums = octet_to_quick(octet_load(first, OM_UINT64), dtype);
    for (int64_t at = second_octet(l->width); at < l->width; at += OCTET) {
        const octet sums = octet_load(l->sums + at, OM_UINT64);
        octet_store(l->sums + at,
                    to_quick ? octet_to_quick(sums, dtype) : octet_from_quick(sums, dtype),
                    OM_UINT64);
    }
    octet_store(first, octet_from_quick(l->first_sums, dtype), OM_UINT64);
    for (int k = 0; !to_quick && k < piece; k++) {
        l->sums[k] = first[k];
        l->sums[end - piece + k] = first[OCTET / 2 + k];
    }
}

INLINE void start_line(half_line *l, const scan_block *block, int64_t line, om_dtype dtype) {
    l->in = block->in + line * block->lines.in;
    l->out = block->out ? block->out + line * block->lines.out : NULL;
    l->at_top = !block->sums;
    l->first_sums = (octet){0};
    if (block->sums)
        change_form(l, true, dtype);
}

/* Scans `rows` rows of each line, from row `first`. If there are several lines, they are whole. */
INLINE void scan_chunk(half_line *l, const scan_block *block, int64_t first, int64_t rows,
                       om_dtype dtype) {
    const scan_dim lines = block->lines;
    const bool shallow = !block->sums && block->out && l->width >= OCTET;
    for (int64_t line = 0; line < lines.length; line++) {
        if (first == 0)
            start_line(l, block, line, dtype);
        UNROLL
        for (int length = 2; length <= HALVES_BAND_ROWS; length++) {
            if (shallow && block->axis.length == length) {
                scan_half_bands(l, lines.length,
                                (half_options){dtype, length, OCTET, true, l->exclusive, &lines});
                return;
            }
        }
        scan_half_rows(l, rows, dtype);
    }
}

/* A function of its own, which keeps the compile time down. */
static inline void scan_any_chunk(half_line *l, const scan_block *block, int64_t first,
                                  int64_t rows, om_dtype dtype) {
    if (dtype == OM_FLOAT16)
        scan_chunk(l, block, first, rows, OM_FLOAT16);
    else
        scan_chunk(l, block, first, rows, OM_BFLOAT16);
}

/* Takes lines off the front of the block and scans them, until it meets terms or sums that have no
 * quick form. It then returns the part that is left to do of the lines that it has taken. */
INLINE scan_block scan_half_lines(scan_block *block, scan_sum *own_sums, om_dtype dtype) {
    const scan_dim axis = block->axis;
    const int64_t width = block->channels.length, row_bytes = width * HALF;
    const int64_t rows = om_max(CHUNK_BYTES / row_bytes & -HALVES_BAND_ROWS, HALVES_BAND_ROWS);
    const int64_t at_once = om_max(rows / axis.length, 1);
    const bool next_line = axis.length <= 2 * rows && block->lines.length > 1;
    /* A band of a reverse scan starts at its highest row. */
    const int64_t ahead =
        (next_line ? 0 : rows) + (axis.in < 0 ? om_min(axis.length, HALVES_BAND_ROWS) - 1 : 0);
    const int64_t lines_ahead = next_line ? at_once : 0;
    half_line l = {.width = width,
                   .in_stride = axis.in,
                   .out_stride = axis.out,
                   .in_ahead = lines_ahead * block->lines.in + ahead * axis.in,
                   .out_ahead = lines_ahead * block->lines.out + ahead * axis.out,
                   .sums = block->sums ? block->sums : own_sums + (-width & (OCTET - 1)),
                   .exclusive = block->exclusive};
    scan_block left = *block;
    while (block->lines.length > 0) {
        left = *block;
        left.lines.length = om_min(at_once, block->lines.length);
        om_scan_cut(block, &block->lines, left.lines.length, block->lines.length);
        if (left.sums && !has_quick_sums(left.sums, width))
            return left;
        int64_t done = 0;
        for (; done < axis.length; done += rows) {
            const scan_dim chunk = {om_min(rows, axis.length - done), axis.in, 0};
            if (!has_quick_terms(left.in + done * axis.in, left.lines, chunk, width, dtype))
                break;
            scan_any_chunk(&l, &left, done, chunk.length, dtype);
        }
        if (done > 0 && (left.sums || done < axis.length)) {
            change_form(&l, false, dtype);
            left.sums = l.sums;
        }
        if (done < axis.length) {
            om_scan_cut(&left, &left.axis, done, axis.length);
            return left;
        }
    }
    left.lines.length = 0;
    return left;
}

/* Scans one column of a tile in place: `rows` steps that are `down` bytes apart. As many bytes are
 * prefetched from `next`. */
INLINE void scan_quick_column(char *at, int64_t down, int64_t rows, const char *next,
                              bool exclusive, om_dtype dtype) {
    const half_options opt = {dtype, 2, OCTET, true, exclusive, NULL};
    const half_line halves_of_step = {.out_stride = SEGMENT_BYTES};
    char discarded[SCAN_STEP * HALF];
    pending p = {.out = discarded};
    octet sums[2] = {0};
    for (; rows > 0; rows--, at += down, next += SCAN_STEP * HALF) {
        __builtin_prefetch(next, 0, 2);
        const vu32 terms[2] = {words_from_halves((u16x8)seg_load(at)),
                               words_from_halves((u16x8)seg_load(at + SEGMENT_BYTES))};
        store_pending(&halves_of_step, &p, opt);
        p.out = at;
        UNROLL
        for (int k = 0; k < 2; k++) {
            const octet before = sums[k];
            sums[k] = octet_add_aside(before, quick_from_words(terms[k], dtype), true);
            p.words[k] = quick_to_words(exclusive ? before : sums[k], dtype);
        }
    }
    store_pending(&halves_of_step, &p, opt);
}

#endif

#endif
