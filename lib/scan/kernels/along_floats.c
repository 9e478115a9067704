/* Scans floats along contiguous memory.
 *
 * Float64 is added in order. Narrower floats leave float64 bits to spare, so that sums of a
 * thousand of them are nearly always exact, and window.h may form those in any order. A line is cut
 * into groups of SCAN_GROUP elements, counted from its start. With S the sum before a group,
 *
 *     result i = S + (x[0] + ... + x[i]),
 *
 * where the bracket is exact, and only the addition of S rounds. Rounding is monotone, so the
 * results never fall over non-negative terms and stay put over zeros. The last is the next S.
 *
 * The terms' magnitudes are noted as they are scanned. If they prove too far apart, the group is
 * done again, in order. Either way its results depend on nothing but its terms and S. */
#define OCTET_FULL_WIDTH /* on Zen 5, the wider vectors pay for the test */

#include <math.h>

#include "scan/kernels/in_order.h"
#include "scan/kernels/run.h"

enum {
    /* Shorter lines that lie end to end are scanned in batches. Each is one group with S = 0, whose
     * sums are the same on either path, so it does not matter which lines share a batch. */
    MIN_LONE_LINE = 256,
    BATCH = SCAN_STEP * MIN_LONE_LINE,
};

static const double MAX_RATIO = 0x1p30;

/* A group, or a batch of lines. */
typedef struct piece {
    run run;
    int64_t lines;
    scan_sum *sums;              /* S for each lane of a group; null for a batch */
    const scan_summary *summary; /* if a dry run has made one */
} piece;

INLINE double power_of_two(int exponent) {
    return (scan_sum){.integer = (uint64_t)(exponent + DBL_MAX_EXP - 1) << (DBL_MANT_DIG - 1)}.real;
}

/* Whether either of a sum and some terms dwarfs the other. Adding in order then drops bits that a
 * group would keep, and the difference shows if the large one cancels later. */
INLINE bool dwarfs(double sum, scan_exponents terms) {
    const double ratio = fabs(sum) * power_of_two(-terms.greatest);
    const bool zeros = terms.least > terms.greatest;
    return (ratio > MAX_RATIO || ratio < 1 / MAX_RATIO) && !zeros && sum != 0 && isfinite(sum);
}

INLINE bool may_regroup(const piece *p, scan_exponents terms, int lanes, variant v) {
    bool may = adds_exactly(terms, p->sums ? SCAN_GROUP : p->run.period, v.in);
    for (int lane = 0; p->sums && needs_magnitudes(v.in) && lane < lanes; lane++)
        may &= !dwarfs(p->sums[lane].real, terms);
    return may;
}

INLINE void scan_piece_in_order(const scan_block *block, const piece *p, variant v) {
    _Alignas(OM_CACHE_LINE) scan_sum tile[BATCH];
    const int64_t count = p->run.count, low = offset_of(0, count, v.in, v);
    convert((char *)tile, OM_FLOAT64, p->run.in + low, v.in, count, false);
    scan_tile_in_order(tile, p->lines, p->run.period, p->sums, block);
    if (p->run.out)
        convert(p->run.out + low, v.out, (const char *)tile, OM_FLOAT64, count, false);
}

/* Rare, so it is kept out of the loops, with one copy for both directions. */
__attribute__((noinline)) static void fall_back(const scan_block *block, piece p, om_dtype dtype) {
#define FALL_BACK(name, from, to) \
    if (dtype == from)            \
        scan_piece_in_order(block, &p, (variant){from, to, block->axis.in < 0});
    SCAN_NARROW_FLOAT_PAIRS(FALL_BACK)
}

/* Returns whether the results stand. If not, the terms and the sums are as they were. */
INLINE bool try_regrouping(const piece *p, options o, variant v) {
    _Alignas(OM_CACHE_LINE) char terms[BATCH * sizeof(float)]; /* saved, if the scan is in place */
    run r = p->run;
    const int64_t low = offset_of(0, r.count, v.out, v), bytes = r.count * element_bytes(v.out);
    o.save = needs_magnitudes(v.in) && r.out == r.in;
    r.saved = terms - low;
    if (v.out == OM_FLOAT32 && o.stream)
        r.skipped = elements_to_skip(r.out, OCTET_STREAM_F32_ALIGNMENT, v);
    o.offset = p->sums;
    o.tested = needs_magnitudes(v.in) && p->summary;
    state s = {.seen = no_magnitudes()};
    if (p->sums)
        s.offset = spread_lanes(p->sums, o.lanes, r.skipped, v);
    scan_run(&s, &r, o, v);
    if (!o.tested && !may_regroup(p, exponents_of(s.seen, v.in), o.lanes, v)) {
        if (o.save)
            memcpy(r.out + low, terms, (size_t)bytes);
        if (o.stream)
            vec_stream_fence();
        return false;
    }
    if (p->sums)
        add_totals(p->sums, &s, o.lanes, r.skipped, v);
    return true;
}

/* After a piece that was added in order, the next is likely to be too, so it is tested first. */
INLINE void scan_piece(const scan_block *block, const piece *p, bool *wary, options o, variant v) {
    const int64_t count = p->run.count;
    const char *low = p->run.in + offset_of(0, count, v.in, v);
    if (count >= SCAN_STEP) {
        bool hopeless = false;
        if (p->summary || *wary)
            hopeless = !may_regroup(
                p, p->summary ? p->summary->exponents : find_exponents(low, count, v.in), o.lanes,
                v);
        *wary = hopeless || !try_regrouping(p, o, v);
        if (!*wary)
            return;
    }
    /* Through a copy, so that the sums can otherwise stay in registers. */
    scan_sum sums[SCAN_MAX_INTERLEAVED];
    for (int lane = 0; p->sums && lane < o.lanes; lane++)
        sums[lane].real = p->sums[lane].real;
    fall_back(block, (piece){p->run, p->lines, p->sums ? sums : NULL, NULL}, v.in);
    for (int lane = 0; p->sums && lane < o.lanes; lane++)
        p->sums[lane].real = sums[lane].real;
}

/* `count` elements, from element `at` of a line. */
INLINE run cut_run(const scan_block *block, int64_t line, int64_t at, int64_t count, variant v) {
    const int64_t offset = offset_of(at, 1, v.in, v);
    return (run){.in = block->in + line * block->lines.in + offset,
                 .out = block->out ? block->out + line * block->lines.out + offset : NULL,
                 .count = count,
                 .period = count};
}

INLINE void scan_batches(const scan_block *block, options o, variant v) {
    const int64_t period = block->axis.length * o.lanes;
    /* Whole steps, so that every batch is aligned as the first is. */
    const int64_t most_lines = (int)BATCH / (int)period / SCAN_STEP * SCAN_STEP;
    masks table;
    make_masks(&table, period, v);
    bool wary = false;
    for (int64_t line = 0; line < block->lines.length; line += most_lines) {
        const int64_t lines = om_min(most_lines, block->lines.length - line);
        piece p = {cut_run(block, line, 0, lines * period, v), lines, NULL, NULL};
        p.run.masks = &table;
        p.run.period = period;
        scan_piece(block, &p, &wary, o, v);
    }
}

INLINE void scan_groups(const scan_block *block, options o, variant v) {
    const int64_t period = block->axis.length * o.lanes;
    bool wary = false;
    for (int64_t line = 0; line < block->lines.length; line++) {
        scan_sum sums[SCAN_MAX_INTERLEAVED] = {0};
        for (int lane = 0; block->sums && lane < o.lanes; lane++)
            sums[lane].real = block->sums[lane].real;
        for (int64_t at = 0; at < period; at += SCAN_GROUP) {
            const int64_t count = om_min(SCAN_GROUP, period - at);
            const piece p = {cut_run(block, line, at, count, v), 1, sums,
                             block->summaries ? block->summaries + at / SCAN_GROUP : NULL};
            scan_piece(block, &p, &wary, o, v);
        }
        for (int lane = 0; block->sums && lane < o.lanes; lane++)
            block->sums[lane].real = sums[lane].real;
    }
}

INLINE void summarise_groups(const scan_block *block, int lanes, variant v) {
    scan_summary *summary = block->summaries;
    for (int64_t at = 0; at < block->axis.length * lanes; at += SCAN_GROUP, summary++) {
        const char *in = block->in + offset_of(at, 1, v.in, v);
        *summary = (scan_summary){0};
        summary->exponents =
            exponents_of(total_run(summary->totals, in, SCAN_GROUP, lanes, v), v.in);
    }
}

/* Moves the sums past the groups, just as scanning them would. */
INLINE void skip_groups(const scan_block *block, variant v) {
    const int lanes = (int)block->lanes.length;
    const scan_summary *summary = block->summaries;
    for (int64_t at = 0; at < block->axis.length * lanes; at += SCAN_GROUP, summary++) {
        const piece p = {cut_run(block, 0, at, SCAN_GROUP, v), 1, block->sums, summary};
        if (!may_regroup(&p, summary->exponents, lanes, v)) {
            fall_back(block, p, v.in);
            continue;
        }
        for (int lane = 0; lane < lanes; lane++)
            block->sums[lane].real += summary->totals[lane].real;
    }
}

INLINE void scan_pieces(const scan_block *block, options o, variant v) {
    if (block->lines.length > 1 && block->axis.length * o.lanes < MIN_LONE_LINE &&
        om_scan_continues(block->axis, block->lines))
        scan_batches(block, o, v);
    else
        scan_groups(block, o, v);
}

INLINE void scan_lines(const scan_block *block, variant v) {
    if (!block->out && !block->sums && block->lanes.length == 1)
        summarise_groups(block, 1, v);
    else if (!block->out && !block->sums)
        summarise_groups(block, (int)block->lanes.length, v);
    else if (!block->out)
        skip_groups(block, v);
    else if (is_usual(block, v))
        scan_pieces(block, options_of(block, true), v);
    else
        scan_pieces(block, options_of(block, false), v);
    if (block->stream && block->out)
        vec_stream_fence();
}

SCAN_NARROW_FLOAT_PAIRS(DEFINE_KERNEL_ALONG)
const scan_kernels OM_PER_ISA(om_scan_along_floats) = {
    {[SCAN_F64] = scan_in_order, SCAN_NARROW_FLOAT_PAIRS(LIST_KERNEL_ALONG)}};
