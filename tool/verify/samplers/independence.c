#include "verify/samplers/independence.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/values.h"

/* So few that a signature's sums fit in 32 bits. */
enum { RANKS = 16 };

/* Sums over products of two differences. */
typedef struct products {
    double sum, squares;
} products;

static void rank_bins(const bins *of, int16_t *ranks) {
    for (int k = 0; k < of->count; k++) {
        const double middle = (of->below[k].least + of->below[k + 1].most) / 2;
        ranks[k] = (int16_t)fmin(middle * RANKS, RANKS - 1);
    }
}

/* Difference k is between the labels at k * step and `gap` further on. */
static inline void take_differences(signature *self, const int16_t *ranks, const uint8_t *labels,
                                    int count, int step, int gap) {
    self->count = count;
    for (int k = 0; k < count; k++)
        self->differences[k] = (int16_t)(ranks[labels[k * step]] - ranks[labels[k * step + gap]]);
    for (int k = 0; k < count; k++)
        self->squares[k] = (int16_t)(self->differences[k] * self->differences[k]);
}

static void add_products(products *to, const signature *a, const signature *b, int lag) {
    const int count = a->count < b->count - lag ? a->count : b->count - lag;
    int32_t sum = 0, squares = 0;
    for (int k = 0; k < count; k++) {
        sum += a->differences[k] * b->differences[k + lag];
        squares += a->squares[k] * b->squares[k + lag];
    }
    to->sum += sum;
    to->squares += squares;
}

static double sum_of_squares(const signature *of, int count) {
    int32_t sum = 0;
    for (int k = 0; k < count; k++)
        sum += of->squares[k];
    return sum;
}

/* Given their sizes, the products' signs are fair coins, so Hoeffding's bound applies. */
static bool is_surprising(const products *found, double risk) {
    return found->sum * found->sum > 2 * found->squares * log(2 / risk);
}

static void check_lags(const sample *drawn, const int16_t *ranks, const char *what, double risk,
                       verdict *result) {
    /* Neighbours, and the same lane of the next vector. */
    static const int lags[] = {1, 2, 3, 4, 8, 16, 32, 64};
    products found[COUNT_OF(lags)] = {0};
    double scale = 0;
    signature stretch;
    for (int64_t first = 0; first < drawn->count; first += WINDOW) {
        const int half = (int)window_at(first, drawn->count) / 2;
        take_differences(&stretch, ranks, drawn->labels + first, half, 1, half);
        scale += sum_of_squares(&stretch, half);
        for (int k = 0; k < COUNT_OF(lags); k++)
            add_products(&found[k], &stretch, &stretch, lags[k]);
    }
    for (int k = 0; k < COUNT_OF(lags); k++)
        if (is_surprising(&found[k], risk / COUNT_OF(lags)))
            verdict_fail(result, "the %s of draws %d apart have a correlation of %.2g", what,
                         lags[k], found[k].sum / scale);
}

void check_serial_correlation(const sample *drawn, double risk, verdict *result) {
    int16_t ranks[MAX_BINS] = {0};
    rank_bins(drawn->bins, ranks);
    check_lags(drawn, ranks, "ranks", risk / 2, result);
    for (int k = 0; k < MAX_BINS; k++)
        ranks[k] = (int16_t)abs(2 * ranks[k] - (RANKS - 1));
    check_lags(drawn, ranks, "distances from the median", risk / 2, result);
}

void signature_make(signature *self, const sample *drawn) {
    int16_t ranks[MAX_BINS] = {0};
    rank_bins(drawn->bins, ranks);
    take_differences(self, ranks, drawn->labels, (int)window_at(0, drawn->count) / 2, 2, 1);
}

double signature_correlation(const signature *a, const signature *b, double risk) {
    products found = {0};
    add_products(&found, a, b, 0);
    if (!is_surprising(&found, risk))
        return 0;
    const int count = a->count < b->count ? a->count : b->count;
    return found.sum / sqrt(sum_of_squares(a, count) * sum_of_squares(b, count));
}

enum { WORD = sizeof(uint64_t), SHORTEST_RUN = 2 * WORD, LONGEST_RUN = 1024, ANCHOR_BITS = 6 };

static uint64_t word_at(const uint8_t *labels) {
    uint64_t word;
    memcpy(&word, labels, WORD);
    return word;
}

/* One place in 64, chosen by its content so that a copy has its anchors at the same places. */
static bool is_anchor(const uint8_t *labels) {
    const uint64_t mixed =
        (word_at(labels) + 1) * 0x9e3779b97f4a7c15 + word_at(labels + WORD) * 0xbf58476d1ce4e5b9;
    return mixed >> (64 - ANCHOR_BITS) == 0;
}

uint64_t digest_labels(uint64_t digest, const uint8_t *labels, int64_t count) {
    int64_t at = 0;
    for (; at + WORD <= count; at += WORD)
        digest = random_at(digest, word_at(labels + at));
    for (; at < count; at++)
        digest = random_at(digest, labels[at]);
    return digest;
}

bool find_repeat(const sample *drawn, double risk, int64_t *earlier, int64_t *later) {
    const double pairs = (double)drawn->count * (double)drawn->count / 2;
    const double needed = log(pairs / risk) / bins_min_entropy(drawn->bins);
    if (!(needed > 0 && needed < LONGEST_RUN))
        return false;
    const int64_t run = (int64_t)fmax(ceil(needed / WORD) * WORD, SHORTEST_RUN);
    /* One more than the last anchor with each hash. Mostly empty, so few are overwritten. */
    size_t slots = 1024;
    while (slots < (size_t)drawn->count >> (ANCHOR_BITS - 2))
        slots *= 2;
    uint32_t *seen = zeroed(slots, sizeof *seen);
    bool found = false;
    for (int64_t at = 0; at + run <= drawn->count && !found; at++) {
        if (!is_anchor(drawn->labels + at))
            continue;
        uint32_t *slot = &seen[digest_labels(0, drawn->labels + at, run) & (slots - 1)];
        *earlier = (int64_t)*slot - 1;
        *later = at;
        found = *slot && memcmp(drawn->labels + *earlier, drawn->labels + at, (size_t)run) == 0;
        *slot = (uint32_t)at + 1;
    }
    free(seen);
    return found;
}
