/* The float kernels along the axis; see along.h.
 *
 * Float64 is added in order. Narrower floats are summed in float64, which has so many more bits
 * that a sum of a thousand of them is nearly always exact, and window.h may then form it in any
 * order. So a line is cut into groups of SCAN_GROUP elements, counted from its start. With the
 * base S for the sum before a group,
 *
 *     result[i] = S + (x[0] + ... + x[i]).
 *
 * The bracket is exact, and only the addition of S rounds. Rounding is monotone, so the results
 * never decrease over non-negative terms, and stay the same over zeros. The last result of a
 * group, still in float64, is the next group's S.
 *
 * The scan is speculative: it notes the terms' exponents as it goes, and applies the test of
 * exactness.h at the end of the group. If that fails, or if S and the terms differ greatly in size
 * (see `dwarfs`), the group is scanned again, in order. Either way the results depend only on the
 * group's terms and on S, which is why neither the instruction set nor the number of threads
 * changes them.
 *
 *     scan_lines
 *       scan_groups, scan_batches   cut the block into pieces: groups, or batches of short lines
 *         scan_piece                calls try_vector_scan, and fall_back if that fails
 *       summarise_groups            finds each group's totals, before S is known
 *       skip_groups                 advances S by those totals
 *
 * The last two are dry runs, which store no results. They let threads share one long line; see
 * ../segments.c.
 */
#include <math.h>

/* The other scan kernels limit the width of their vectors with VEC_MAX_BYTES (simd/vec.h). This
 * file does not, because on Zen 5, 512-bit vectors make up for the cost of the exactness test. */
#include "scan/kernels/in_order.h"
#include "scan/kernels/steps.h"

enum {
    /* Lines that are shorter than this and lie end to end are scanned in batches, each as one
     * masked run. Such a line is a single group with S = 0, so its results equal those of adding
     * in order whether its batch passes the test or not. It therefore does not matter which lines
     * share a batch. */
    MIN_UNBATCHED_LINE = 256,
    BATCH = SCAN_STEP * MIN_UNBATCHED_LINE, /* the most elements in a batch */
};

/* What is tested, and if need be scanned again, as a whole: a group, or a batch of lines. */
typedef struct piece {
    run run;
    int64_t lines;
    scan_sum *sums;              /* S for each channel of a group; null for a batch */
    const scan_summary *summary; /* null unless a dry run has made one */
} piece;

/* 2^exponent, built from its bits. */
INLINE double power_of_two(int exponent) {
    return (scan_sum){.integer = (uint64_t)(exponent + DBL_MAX_EXP - 1) << (DBL_MANT_DIG - 1)}.real;
}

/* Whether S and the largest term differ in size by more than SCAN_MAX_RATIO, either way. A sum in
 * order then loses low bits that the exact bracket would keep. If the large value cancels later,
 * the two results differ visibly, so such a group is added in order. */
INLINE bool dwarfs(double sum, scan_exponents terms) {
    const double ratio = fabs(sum) * power_of_two(-terms.greatest);
    const bool zeros = terms.least > terms.greatest;
    return (ratio > SCAN_MAX_RATIO || ratio < 1 / SCAN_MAX_RATIO) && !zeros && sum != 0 &&
           isfinite(sum);
}

/* Whether the results of window.h are valid for a piece whose terms have these exponents. */
INLINE bool may_reorder(const piece *p, scan_exponents terms, int channels, kernel_spec spec) {
    bool may = adds_exactly(terms, p->sums ? SCAN_GROUP : p->run.line_size, spec.in);
    for (int channel = 0; p->sums && needs_magnitudes(spec.in) && channel < channels; channel++)
        may &= !dwarfs(p->sums[channel].real, terms);
    return may;
}

/* Widens the piece to float64, scans that in order, and rounds it to the output. */
INLINE void scan_piece_in_order(const scan_block *block, const piece *p, kernel_spec spec) {
    _Alignas(OM_CACHE_LINE) scan_sum tile[BATCH];
    const int64_t count = p->run.count, low = offset_of(0, count, spec.in, spec);
    convert((char *)tile, OM_FLOAT64, p->run.in + low, spec.in, count, false);
    scan_tile_in_order(tile, p->lines, p->run.line_size, p->sums, block);
    if (p->run.out)
        convert(p->run.out + low, spec.out, (const char *)tile, OM_FLOAT64, count, false);
}

/* This is rare, so it is not inlined, and one copy serves both directions. */
__attribute__((noinline)) static void fall_back(const scan_block *block, piece p, om_dtype dtype) {
#define FALL_BACK(name, from, to) \
    if (dtype == from)            \
        scan_piece_in_order(block, &p, (kernel_spec){from, to, block->axis.in < 0});
    SCAN_NARROW_FLOAT_PAIRS(FALL_BACK)
}

/* Scans a piece by window.h. Returns false if it failed the test; the input and p->sums are then
 * unchanged, even for an in-place scan. */
INLINE bool try_vector_scan(const piece *p, options opt, kernel_spec spec) {
    _Alignas(OM_CACHE_LINE) char terms[BATCH * sizeof(float)]; /* a copy, for an in-place scan */
    run r = p->run;
    const int64_t low = offset_of(0, r.count, spec.out, spec),
                  bytes = r.count * element_bytes(spec.out);
    opt.saves_terms = needs_magnitudes(spec.in) && r.out == r.in;
    r.saved = terms - low; /* `low` is negative in a backward scan */
    if (spec.out == OM_FLOAT32 && opt.stream)
        r.padding = padding_to_align(r.out, OCTET_STREAM_F32_ALIGNMENT, spec);
    opt.adds_base = p->sums;
    opt.pretested = needs_magnitudes(spec.in) && p->summary;
    state s = {.seen = no_magnitudes()};
    if (p->sums)
        s.base = spread_sums(p->sums, opt.channels, r.padding, spec);
    scan_run(&s, &r, opt, spec);
    if (!opt.pretested && !may_reorder(p, exponents_of(s.seen, spec.in), opt.channels, spec)) {
        if (opt.saves_terms)
            memcpy(r.out + low, terms, (size_t)bytes);
        if (opt.stream) /* the streamed results must not land after those that replace them */
            vec_stream_fence();
        return false;
    }
    if (p->sums)
        add_totals(p->sums, &s, opt.channels, r.padding, spec);
    return true;
}

/* If one piece fails the test, the next is likely to fail too. `test_first` then has it tested
 * before it is scanned, which costs a pass but avoids a wasted scan. */
INLINE void scan_piece(const scan_block *block, const piece *p, bool *test_first, options opt,
                       kernel_spec spec) {
    const int64_t count = p->run.count;
    OM_ASSERT(count <= BATCH);
    const char *low = p->run.in + offset_of(0, count, spec.in, spec);
    if (count >= SCAN_STEP) {
        bool fails_test = false;
        if (p->summary || *test_first)
            fails_test = !may_reorder(
                p, p->summary ? p->summary->exponents : find_exponents(low, count, spec.in),
                opt.channels, spec);
        *test_first = fails_test || !try_vector_scan(p, opt, spec);
        if (!*test_first)
            return;
    }
    /* fall_back gets a copy of the sums. If their address escaped, the compiler could not keep
     * them in registers on the usual path. */
    scan_sum sums[SCAN_MAX_INTERLEAVED];
    for (int channel = 0; p->sums && channel < opt.channels; channel++)
        sums[channel].real = p->sums[channel].real;
    fall_back(block, (piece){p->run, p->lines, p->sums ? sums : NULL, NULL}, spec.in);
    for (int channel = 0; p->sums && channel < opt.channels; channel++)
        p->sums[channel].real = sums[channel].real;
}

/* The run of `count` elements that starts at element `at` of a line. */
INLINE run cut_run(const scan_block *block, int64_t line, int64_t at, int64_t count,
                   kernel_spec spec) {
    const int64_t offset = offset_of(at, 1, spec.in, spec);
    return (run){.in = block->in + line * block->lines.in + offset,
                 .out = block->out ? block->out + line * block->lines.out + offset : NULL,
                 .count = count,
                 .line_size = count};
}

INLINE void scan_batches(const scan_block *block, options opt, kernel_spec spec) {
    const int64_t line_size = block->axis.length * opt.channels;
    /* A multiple of SCAN_STEP lines is a whole number of steps, so all batches are aligned
     * alike. */
    const int64_t most_lines = (int)BATCH / (int)line_size / SCAN_STEP * SCAN_STEP;
    masks table;
    make_masks(&table, line_size, spec);
    bool test_first = false;
    for (int64_t line = 0; line < block->lines.length; line += most_lines) {
        const int64_t lines = om_min(most_lines, block->lines.length - line);
        piece p = {cut_run(block, line, 0, lines * line_size, spec), lines, NULL, NULL};
        p.run.masks = &table;
        p.run.line_size = line_size;
        scan_piece(block, &p, &test_first, opt, spec);
    }
}

INLINE void scan_groups(const scan_block *block, options opt, kernel_spec spec) {
    const int64_t line_size = block->axis.length * opt.channels;
    bool test_first = false;
    for (int64_t line = 0; line < block->lines.length; line++) {
        scan_sum sums[SCAN_MAX_INTERLEAVED] = {0};
        for (int channel = 0; block->sums && channel < opt.channels; channel++)
            sums[channel].real = block->sums[channel].real;
        for (int64_t at = 0; at < line_size; at += SCAN_GROUP) {
            const int64_t count = om_min(SCAN_GROUP, line_size - at);
            const piece p = {cut_run(block, line, at, count, spec), 1, sums,
                             block->summaries ? block->summaries + at / SCAN_GROUP : NULL};
            scan_piece(block, &p, &test_first, opt, spec);
        }
        for (int channel = 0; block->sums && channel < opt.channels; channel++)
            block->sums[channel].real = sums[channel].real;
    }
}

/* Finds each group's totals and exponents, which need no S. Threads do this in parallel. */
INLINE void summarise_groups(const scan_block *block, int channels, kernel_spec spec) {
    scan_summary *summary = block->summaries;
    for (int64_t at = 0; at < block->axis.length * channels; at += SCAN_GROUP, summary++) {
        const char *in = block->in + offset_of(at, 1, spec.in, spec);
        *summary = (scan_summary){0};
        summary->exponents =
            exponents_of(total_run(summary->totals, in, SCAN_GROUP, channels, spec), spec.in);
    }
}

/* Advances block->sums past the groups, to exactly the values that scanning them would give.
 * Only a group that fails the test is read again. */
INLINE void skip_groups(const scan_block *block, kernel_spec spec) {
    const int channels = (int)block->channels.length;
    const scan_summary *summary = block->summaries;
    for (int64_t at = 0; at < block->axis.length * channels; at += SCAN_GROUP, summary++) {
        const piece p = {cut_run(block, 0, at, SCAN_GROUP, spec), 1, block->sums, summary};
        if (!may_reorder(&p, summary->exponents, channels, spec)) {
            fall_back(block, p, spec.in);
            continue;
        }
        for (int channel = 0; channel < channels; channel++)
            block->sums[channel].real += summary->totals[channel].real;
    }
}

INLINE void scan_pieces(const scan_block *block, options opt, kernel_spec spec) {
    if (block->lines.length > 1 && block->axis.length * opt.channels < MIN_UNBATCHED_LINE &&
        om_scan_continues(block->axis, block->lines))
        scan_batches(block, opt, spec);
    else
        scan_groups(block, opt, spec);
}

INLINE void scan_lines(const scan_block *block, kernel_spec spec) {
    assert_along(block, spec);
    OM_ASSERT(block->out ||
              (block->summaries && block->axis.length * block->channels.length % SCAN_GROUP == 0));
    /* The first branch differs from the second only in making `channels` a constant. */
    if (!block->out && !block->sums && block->channels.length == 1)
        summarise_groups(block, 1, spec);
    else if (!block->out && !block->sums)
        summarise_groups(block, (int)block->channels.length, spec);
    else if (!block->out)
        skip_groups(block, spec);
    else if (has_common_options(block, spec))
        scan_pieces(block, options_of(block, true), spec);
    else
        scan_pieces(block, options_of(block, false), spec);
    if (block->stream && block->out)
        vec_stream_fence();
}

SCAN_NARROW_FLOAT_PAIRS(DEFINE_KERNEL_ALONG)
const scan_kernels OM_PER_ISA(om_scan_along_floats) = {
    .of_pair = {[SCAN_F64] = scan_in_order, SCAN_NARROW_FLOAT_PAIRS(LIST_KERNEL_ALONG)}};
