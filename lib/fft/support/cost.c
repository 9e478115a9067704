#include "fft/support/cost.h"

#include <math.h>
#include <pthread.h>

#include "core/arith.h"
#include "fft/kernels/stockham.h"
#include "fft/kernels/strips.h"

static double cache_cost(int64_t length) {
    int level = 0;
    while (length > FFT_CACHE_COST[level].longest)
        level++;
    return FFT_CACHE_COST[level].cost;
}

/* A length as 2^twos * 3^threes * 5^fives * rest. All but `rest` is its smooth part. */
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

/* For each smooth length up to MAX_SMOOTH, `cheapest` holds the least cost per element of stages
 * with twiddle factors, and the radix of one of those stages. Dynamic programming fills it once. */
enum { TWOS = 25, THREES = 16, FIVES = 11, MAX_SMOOTH = 4 * FFT_MAX_STAGED_LENGTH };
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

/* The best stage to take out of `p` at the given costs, if `cheapest` serves what remains. */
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
                cheapest[p.twos][p.threes][p.fives] = best_stage(p, FFT_STAGE_COST);
    }
}

/* The last stage of a length's smooth part, and the cost of that whole part. The stage is a leaf
 * unless a larger prime follows it. */
static choice smooth_part(powers p) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_cheapest);
    return best_stage(p, p.rest > 1 ? FFT_STAGE_COST : FFT_LEAF_COST);
}

/* The least prime factor of a number that has none below the odd number `from`. */
static int64_t least_factor(int64_t number, int64_t from) {
    for (int64_t factor = from; factor * factor <= number; factor += 2)
        if (number % factor == 0)
            return factor;
    return number;
}

/* Per element. */
static double direct_prime_cost(int64_t prime) {
    return om_fft_has_butterfly(prime)     ? FFT_STAGE_COST[prime]
           : prime <= FFT_MAX_DIRECT_PRIME ? om_fft_cost_of(FFT_COST.direct_prime, prime)
                                           : INFINITY;
}

static double cost_with(int64_t length, double (*prime_cost)(int64_t prime)) {
    powers p = powers_of(length);
    double cost = smooth_part(p).cost + cache_cost(length);
    for (int64_t prime = 7; p.rest > 1; p.rest /= prime) {
        prime = least_factor(p.rest, prime);
        cost += prime_cost(prime);
    }
    return cost * (double)length + FFT_COST.call;
}

/* The cheapest length of the form 2^i 3^j 5^k or 7 times that, from `least` to a quarter more. The
 * next power of two is always a candidate. */
static int64_t best_padding(int64_t least,
                            double (*cost_of)(int64_t length, const fft_kernels *kernels),
                            const fft_kernels *kernels, double *cost) {
    int64_t best = 0;
    *cost = INFINITY;
    for (int64_t a = 1; a <= 7; a *= 7) {
        for (int64_t b = a; b < 2 * least; b *= 5) {
            for (int64_t c = b; c < 2 * least; c *= 3) {
                int64_t length = c;
                while (length < least)
                    length *= 2;
                const double candidate =
                    c == 1 || length <= least + least / 4 ? cost_of(length, kernels) : INFINITY;
                if (candidate < *cost) {
                    *cost = candidate;
                    best = length;
                }
            }
        }
    }
    return best;
}

/* A convolution never uses Rader's algorithm itself, because each level would add to the error. */
static double convolution_cost(int64_t length, const fft_kernels *kernels) {
    (void)kernels;
    return 2 * cost_with(length, direct_prime_cost) + FFT_COST.convolution.each * (double)length +
           FFT_COST.convolution.fixed;
}

/* Returns the length of the convolution, and gives its cost per element of the prime. */
static int64_t best_rader(int64_t prime, double *cost) {
    int64_t length = best_padding(2 * prime - 3, convolution_cost, NULL, cost);
    const double cyclic = convolution_cost(prime - 1, NULL);
    if (cyclic <= *cost) {
        *cost = cyclic;
        length = prime - 1;
    }
    *cost = *cost / (double)prime + FFT_COST.rader_reordering;
    return length;
}

static double any_prime_cost(int64_t prime) {
    double cost = INFINITY;
    if (prime > FFT_MAX_ALWAYS_DIRECT)
        best_rader(prime, &cost);
    return fmin(cost, direct_prime_cost(prime));
}

int64_t om_fft_rader_length(int64_t prime) {
    double cost;
    if (prime <= FFT_MAX_ALWAYS_DIRECT)
        return 0;
    const int64_t length = best_rader(prime, &cost);
    return cost < direct_prime_cost(prime) ? length : 0;
}

double om_fft_stages_cost(int64_t length) {
    return cost_with(length, any_prime_cost);
}

/* Powers of two go first, so that the spans of later stages are not powers of two, which would put
 * all of a butterfly's legs in one cache set. The largest prime goes last, where it needs no
 * twiddle factors. */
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

static double real_direct_cost(int64_t length) {
    if (length < 11 || length > FFT_MAX_REAL_DIRECT || length % 2 == 0)
        return INFINITY;
    const int64_t half = length / 2;
    return (double)om_round_up(half + 1, FFT_REAL_DIRECT_ROWS) *
           om_fft_cost_of(FFT_COST.real_direct_row, half);
}

int om_fft_real_radix(int64_t length, double *cost) {
#define LIST(radix) radix,
    static const int radices[] = {FFT_REAL_RADICES(LIST)};
    int best = 0;
    *cost = real_direct_cost(length);
    for (size_t i = 0; i < sizeof radices / sizeof *radices; i++) {
        const int radix = radices[i], pairs = (radix + 1) / 2;
        if (length % radix || (length % 2 == 0 && radix != 2))
            continue;
        const double candidate = pairs * om_fft_stages_cost(length / radix) +
                                 (FFT_STAGE_COST[radix] + FFT_COST.untangling) * (double)length / 2;
        if (candidate < *cost) {
            *cost = candidate;
            best = radix;
        }
    }
    return best;
}

static double step_cost(int64_t length, int64_t columns, int lanes, double moves) {
    return (double)om_ceil_div(columns, lanes) *
           (om_fft_stages_cost(length) + moves * (double)length);
}

static fft_sides best_head(int64_t length, const fft_kernels *kernels) {
    const int lanes = kernels->lanes;
    fft_sides best = {.cost = INFINITY};
    if (2 * kernels->real_bytes * length > FFT_MAX_HEADED_BYTES)
        return best;
    for (int64_t rows = lanes; rows <= FFT_MAX_HEAD_RADIX && rows * lanes <= length; rows++) {
        if (!kernels->strips->heads[rows] || length % rows)
            continue;
        const int64_t columns = length / rows;
        const double cost = (double)(om_ceil_div(columns, lanes) * rows) * FFT_HEAD_COST[rows] +
                            step_cost(columns, rows, lanes, FFT_COST.exit) + FFT_COST.head;
        if (cost < best.cost)
            best = (fft_sides){.rows = rows, .has_head = true, .cost = cost};
    }
    return best;
}

fft_sides om_fft_four_step_matrix(int64_t length, const fft_kernels *kernels) {
    const int lanes = kernels->lanes;
    const int power = __builtin_ctzll((uint64_t)length);
    const int64_t side = (int64_t)1 << power / 2;
    if (length >> power == 1 && power <= FFT_MAX_SHORT_POWER && kernels->strips->short_lines[power])
        return (fft_sides){side, true, kernels->strips->short_lines[power],
                           om_fft_cost_of(FFT_COST.short_line, power * length / lanes)};
    fft_sides best = best_head(length, kernels);
    for (int64_t rows = om_max(lanes, om_ceil_div(length, FFT_MAX_STAGED_LENGTH));
         rows * rows <= length; rows++) {
        if (length % rows)
            continue;
        const int64_t columns = length / rows;
        /* Of matrices that cost about the same, the squarest has the smallest tiles. */
        const double cost = (step_cost(rows, columns, lanes, FFT_COST.first_step) +
                             step_cost(columns, rows, lanes, FFT_COST.exit)) *
                            (1 + FFT_COST.oblong * log2((double)columns / (double)rows));
        if (cost < best.cost)
            best = (fft_sides){.rows = rows, .cost = cost};
    }
    return best;
}

typedef struct stockham_search {
    const fft_kernels *kernels;
    fft_factors tried, best;
    double outgrown, least;
} stockham_search;

/* Tries each way to go on from `blocks` blocks of length `part`, which have cost `spent`. */
static void search_stockham(stockham_search *search, int part, int blocks, double spent) {
    const fft_stockham_kernels *kernels = search->kernels->stockham;
    const int pairs = search->kernels->lanes / 2, stage = search->tried.count;
    if (blocks == 1 && stage > 1) {
        search->best = search->tried;
        search->least = spent;
    }
    for (int radix = (int)om_min(blocks, FFT_MAX_HEAD_RADIX);
         radix > 1 && stage < FFT_MAX_STOCKHAM_STAGES; radix--) {
        if (!(stage ? kernels->joining : kernels->first)[radix] || blocks % radix)
            continue;
        const int across = stage ? part : blocks / radix; /* what the lanes divide */
        const double each = stage
                                ? FFT_JOINING_COST[radix] + (part % pairs ? FFT_COST.unaligned : 0)
                                : FFT_FIRST_COST[radix];
        const double cost = spent + FFT_COST.stockham_stage + (stage > 1 ? search->outgrown : 0) +
                            each * (double)(om_ceil_div(across, pairs) * (stage ? blocks : radix));
        if (across < pairs || cost >= search->least)
            continue;
        search->tried.radices[stage] = radix;
        search->tried.count = stage + 1;
        search_stockham(search, part * radix, blocks / radix, cost);
    }
}

fft_factors om_fft_stockham_factors(int64_t length, const fft_kernels *kernels, double *cost) {
    const int64_t bytes = 2 * kernels->real_bytes * length;
    const int64_t excess = om_max(0, bytes - FFT_EASY_STOCKHAM_BYTES) / 8;
    stockham_search search = {
        .kernels = kernels, .outgrown = FFT_COST.outgrown * (double)excess, .least = INFINITY};
    if (bytes <= FFT_MAX_STOCKHAM_BYTES)
        search_stockham(&search, 1, (int)length, 0);
    *cost = search.least;
    return search.best;
}

double om_fft_direct_cost(fft_form form, int64_t length, int lanes) {
    const int64_t half = length / 2;
    const bool is_real = form != FFT_COMPLEX;
    if (half < lanes || length > FFT_MAX_DIRECT_LINE || (is_real && length % 2 == 0))
        return INFINITY;
    const fft_linear_cost vector = is_real ? FFT_COST.real_direct_vector : FFT_COST.direct_vector;
    return (double)om_ceil_div(half, lanes) * om_fft_cost_of(vector, half) + FFT_COST.direct_line;
}

static double two_lines_cost(int64_t length, const fft_kernels *kernels) {
    return 2 * om_fft_four_step_matrix(length, kernels).cost +
           om_fft_cost_of(FFT_COST.bluestein, length / kernels->lanes);
}

/* A long line takes rows that fit in the L1 cache. Without such rows, or if its columns would be
 * too long for a strip, it is one row. */
int64_t om_fft_convolution_columns(int64_t length, const fft_kernels *kernels, double *cost) {
    const int64_t size = 2 * kernels->real_bytes, longest = FFT_MAX_CONVOLVED_ROW_BYTES / size;
    int64_t best = 0;
    *cost = INFINITY;
    for (int64_t columns = longest / 8; length * size > FFT_MAX_HEADED_BYTES && columns <= longest;
         columns++) {
        const int64_t rows = length / columns;
        if (length % columns || rows * om_fft_vcomplex_bytes(kernels) > FFT_MAX_TILE_BYTES)
            continue;
        const double candidate =
            (double)rows * two_lines_cost(columns, kernels) +
            2 * step_cost(rows, columns, kernels->lanes, FFT_COST.convolved_columns);
        if (candidate < *cost) {
            *cost = candidate;
            best = columns;
        }
    }
    if (!best)
        *cost = two_lines_cost(length, kernels);
    return best ? best : length;
}

static double bluestein_cost(int64_t length, const fft_kernels *kernels) {
    double cost;
    om_fft_convolution_columns(length, kernels, &cost);
    return cost;
}

bool om_fft_has_large_prime(int64_t length) {
    int64_t rest = powers_of(length).rest;
    for (int prime = 7; prime < FFT_MIN_BLUESTEIN_PRIME; prime += 2)
        while (rest % prime == 0)
            rest /= prime;
    return rest > 1;
}

int64_t om_fft_bluestein_length(int64_t length, const fft_kernels *kernels, double *cost) {
    return best_padding(om_max(2 * length - 1, kernels->lanes * kernels->lanes), bluestein_cost,
                        kernels, cost);
}
