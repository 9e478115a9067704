#include "fft/cost.h"

#include <math.h>
#include <pthread.h>

#include "core/arith.h"

/* Per bundle, for a stage with twiddles and for a leaf. */
static const float twiddled_cost[FFT_MAX_RADIX + 1] = {
    [2] = 2.7f, [3] = 3.1f, [4] = 3.0f,  [5] = 4.5f,  [6] = 3.9f,      [7] = 6.8f,
    [8] = 4.2f, [9] = 5.7f, [10] = 5.8f, [12] = 5.2f, [15] = INFINITY, [16] = INFINITY};
static const float leaf_cost[FFT_MAX_RADIX + 1] = {
    [2] = 2.0f, [3] = 2.4f,  [4] = 2.0f,  [5] = 3.0f,  [6] = 2.6f, [8] = 3.1f,
    [9] = 4.1f, [10] = 4.2f, [12] = 3.6f, [15] = 5.3f, [16] = 4.0f};
static const double CALL_COST = 20;

/* Per bundle: what a chain pays for outgrowing each level of a typical cache. */
static double cache_cost(int64_t length) {
    return length <= 512 ? 0 : length <= 6144 ? 1.5 : length <= 131072 ? 5 : 25;
}

/* A length as 2^twos 3^threes 5^fives rest. */
typedef struct powers {
    int twos, threes, fives;
    int64_t rest;
} powers;

static powers powers_of(int64_t length) {
    powers p = {.twos = __builtin_ctzll((uint64_t)length)};
    for (p.rest = length >> p.twos; p.rest % 3 == 0; p.rest /= 3)
        p.threes++;
    for (; p.rest % 5 == 0; p.rest /= 5)
        p.fives++;
    return p;
}

/* The cheapest twiddled stages for each product of 2, 3 and 5, and the radix of one of them. */
enum { TWOS = 25, THREES = 16, FIVES = 11, MAX_SMOOTH = 4 * FFT_MAX_CHAIN };
typedef struct choice {
    float cost;
    int radix;
} choice;
static choice cheapest[TWOS][THREES][FIVES];

static const struct {
    int radix, twos, threes, fives;
} smooth_radices[] = {{2, 1, 0, 0},  {3, 0, 1, 0},  {4, 2, 0, 0}, {5, 0, 0, 1},
                      {6, 1, 1, 0},  {8, 3, 0, 0},  {9, 0, 2, 0}, {10, 1, 0, 1},
                      {12, 2, 1, 0}, {15, 0, 1, 1}, {16, 4, 0, 0}};

/* The best stage to take out of `p`, at the given costs, with twiddled stages for what remains. */
static choice best_stage(powers p, const float *costs) {
    choice best = {p.twos + p.threes + p.fives ? INFINITY : 0, 1};
    for (size_t i = 0; i < sizeof smooth_radices / sizeof *smooth_radices; i++) {
        const int radix = smooth_radices[i].radix, twos = p.twos - smooth_radices[i].twos;
        const int threes = p.threes - smooth_radices[i].threes;
        const int fives = p.fives - smooth_radices[i].fives;
        if (twos >= 0 && threes >= 0 && fives >= 0 &&
            costs[radix] + cheapest[twos][threes][fives].cost < best.cost)
            best = (choice){costs[radix] + cheapest[twos][threes][fives].cost, radix};
    }
    return best;
}

static void fill_cheapest(void) {
    powers p = {0};
    for (int64_t a = 1; a <= MAX_SMOOTH; a *= 5, p.fives++) {
        p.threes = 0;
        for (int64_t b = a; b <= MAX_SMOOTH; b *= 3, p.threes++)
            for (p.twos = 0; b << p.twos <= MAX_SMOOTH; p.twos++)
                cheapest[p.twos][p.threes][p.fives] = best_stage(p, twiddled_cost);
    }
}

/* The leaf for the smooth part of a length, unless another prime will be the leaf. */
static choice smooth_part(powers p) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_cheapest);
    return best_stage(p, p.rest > 1 ? twiddled_cost : leaf_cost);
}

/* For a number with no factor below `from`, which is odd. */
static int64_t least_factor(int64_t number, int64_t from) {
    for (int64_t factor = from; factor * factor <= number; factor += 2)
        if (number % factor == 0)
            return factor;
    return number;
}

/* Per bundle. */
static double direct_cost(int64_t prime) {
    return om_fft_has_butterfly(prime) ? twiddled_cost[prime]
           : prime <= FFT_MAX_DIRECT   ? 0.68 * (double)prime + 1.5
                                       : INFINITY;
}

static double cost_with(int64_t length, double (*prime_cost)(int64_t prime)) {
    powers p = powers_of(length);
    double cost = smooth_part(p).cost + cache_cost(length);
    for (int64_t prime = 7; p.rest > 1; p.rest /= prime) {
        prime = least_factor(p.rest, prime);
        cost += prime_cost(prime);
    }
    return cost * (double)length + CALL_COST;
}

/* The cheapest length from `least` to twice that with no prime factor above 7. */
static int64_t best_padding(int64_t least, double (*cost_of)(int64_t length, int lanes), int lanes,
                            double *cost) {
    int64_t best = 0;
    *cost = INFINITY;
    for (int64_t a = 1; a <= 7; a *= 7) {
        for (int64_t b = a; b < 2 * least; b *= 5) {
            for (int64_t c = b; c < 2 * least; c *= 3) {
                int64_t length = c;
                while (length < least)
                    length *= 2;
                const double own =
                    c == 1 || length <= least + least / 4 ? cost_of(length, lanes) : INFINITY;
                if (own < *cost) {
                    *cost = own;
                    best = length;
                }
            }
        }
    }
    return best;
}

/* Convolutions do not nest: each level would add to the error. */
static double convolution_cost(int64_t length, int lanes) {
    (void)lanes;
    return 2 * cost_with(length, direct_cost) + 1.5 * (double)length + 3 * CALL_COST;
}

static int64_t best_rader(int64_t prime, double *cost) {
    int64_t length = best_padding(2 * prime - 3, convolution_cost, 0, cost);
    const double cyclic = convolution_cost(prime - 1, 0);
    if (cyclic <= *cost) {
        *cost = cyclic;
        length = prime - 1;
    }
    *cost = *cost / (double)prime + 5;
    return length;
}

/* Up to here a convolution would save little time, and have half as much error again. */
enum { MAX_ALWAYS_DIRECT = 59 };

static double any_prime_cost(int64_t prime) {
    double cost = INFINITY;
    if (prime > MAX_ALWAYS_DIRECT)
        best_rader(prime, &cost);
    return fmin(cost, direct_cost(prime));
}

int64_t om_fft_rader_length(int64_t prime) {
    double cost;
    if (prime <= MAX_ALWAYS_DIRECT)
        return 0;
    const int64_t length = best_rader(prime, &cost);
    return cost < direct_cost(prime) ? length : 0;
}

double om_fft_chain_cost(int64_t length) {
    return cost_with(length, any_prime_cost);
}

/* Powers of two go first, so that the spans after them are not powers of two, which would crowd a
 * butterfly's legs into one cache set. The largest prime goes last, where it needs no twiddles. */
fft_factors om_fft_factor(int64_t length) {
    powers p = powers_of(length);
    fft_factors factors = {0};
    const int last = smooth_part(p).radix;
    for (int64_t rest = length / p.rest / last; rest > 1;) {
        const powers left = powers_of(rest);
        const int radix = cheapest[left.twos][left.threes][left.fives].radix;
        int at = factors.count++;
        for (; at > 0 && __builtin_ctzll((uint64_t)factors.radices[at - 1]) < __builtin_ctz(radix);
             at--)
            factors.radices[at] = factors.radices[at - 1];
        factors.radices[at] = radix;
        rest /= radix;
    }
    if (last > 1)
        factors.radices[factors.count++] = last;
    for (int64_t prime = 7; p.rest > 1; p.rest /= prime) {
        prime = least_factor(p.rest, prime);
        factors.radices[factors.count++] = prime;
    }
    return factors;
}

int om_fft_fold(int64_t length, double *cost) {
#define LIST(fold) fold,
    static const int folds[] = {FFT_FOLDS(LIST)};
    int best = 1;
    *cost = INFINITY;
    for (size_t i = 0; i < sizeof folds / sizeof *folds; i++) {
        const int fold = folds[i], pairs = (fold + 1) / 2;
        if (length % fold || (length % 2 == 0 && fold != 2))
            continue;
        const double own = pairs * om_fft_chain_cost(length / fold) +
                           (twiddled_cost[fold] + 1) * (double)length / 2;
        if (own < *cost) {
            *cost = own;
            best = fold;
        }
    }
    return best;
}

static double step_cost(int64_t length, int64_t columns, int lanes) {
    const double moving = 3.5;
    return (double)om_ceil_div(columns, lanes) *
           (om_fft_chain_cost(length) + moving * (double)length);
}

int64_t om_fft_split_rows(int64_t length, int lanes, double *cost) {
    int64_t best = 0;
    *cost = INFINITY;
    for (int64_t rows = om_max(lanes, om_ceil_div(length, FFT_MAX_CHAIN)); rows * rows <= length;
         rows++) {
        if (length % rows)
            continue;
        const int64_t columns = length / rows;
        /* Of matrices that cost about the same, the squarest has the smallest tiles. */
        const double own = (step_cost(rows, columns, lanes) + step_cost(columns, rows, lanes)) *
                           (1 + 0.005 * log2((double)columns / (double)rows));
        if (own < *cost) {
            *cost = own;
            best = rows;
        }
    }
    return best;
}

double om_fft_summed_cost(int64_t length, int lanes) {
    const int64_t half = length / 2;
    if (half < lanes || length > FFT_MAX_SUMMED)
        return INFINITY;
    return (double)(om_ceil_div(half, lanes) * (4 * half + 15)) + 2 * CALL_COST;
}

/* A chirp has about twice the error of the other methods for a smaller prime. */
enum { LEAST_CHIRPED_PRIME = 200 };

static double chirp_cost(int64_t length, int lanes) {
    double cost;
    om_fft_split_rows(length, lanes, &cost);
    return 2 * cost + 10 * (double)length / lanes + 5 * CALL_COST;
}

int64_t om_fft_chirp_length(int64_t length, int lanes, double *cost) {
    int64_t rest = powers_of(length).rest;
    for (int prime = 7; prime < LEAST_CHIRPED_PRIME; prime += 2)
        while (rest % prime == 0)
            rest /= prime;
    *cost = INFINITY;
    if (rest == 1)
        return 0;
    return best_padding(om_max(2 * length - 1, lanes * lanes), chirp_cost, lanes, cost);
}
