#include "verify/samplers/precision.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/values.h"

typedef struct grade {
    int random_bits;   /* the fewest that a correct sampler starts a draw from */
    int narrower_bits; /* the significant bits of the next narrower float */
    int64_t draws;     /* enough for those of a narrower float to coincide often */
} grade;

static grade grade_of(om_dtype dtype) {
    return dtype == OM_FLOAT16   ? (grade){9, 8, 1 << 12}
           : dtype == OM_FLOAT32 ? (grade){20, 11, 1 << 13}
                                 : (grade){30, 24, 1 << 18};
}

/* The most that a correct sampler's next new value has of fitting the narrower float. The worst is
 * a uniform float16 of 10 random bits, at 1/2. */
static const double CHANCE_TO_FIT = 0.8;

int64_t precision_draws(om_dtype dtype) {
    return grade_of(dtype).draws;
}

double precision_atom(om_dtype dtype) {
    return ldexp(1, -grade_of(dtype).random_bits);
}

typedef struct tally {
    uint64_t *seen; /* a hash set of the values' bits, never more than half full */
    uint64_t slots;
    int64_t count, distinct;
    uint64_t used_bits;
    double pairs; /* of each draw with the distinct ones before it */
} tally;

static void tally_add(tally *self, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t slot = random_at(bits, 0) & (self->slots - 1);
    while (self->seen[slot] && self->seen[slot] != bits)
        slot = (slot + 1) & (self->slots - 1);
    self->pairs += (double)self->distinct;
    self->count++;
    self->distinct += !self->seen[slot];
    self->seen[slot] = bits;
    self->used_bits |= bits;
}

/* If no value has a chance above `atom`, exp(repeats - (e - 1) * atom * pairs) is a
 * supermartingale, so by Ville's inequality it ever reaches 1 / risk with at most that chance. */
static bool repeats_too_often(const tally *self, double atom, double threshold) {
    return (double)(self->count - self->distinct) - (M_E - 1) * atom * self->pairs > threshold;
}

void check_precision(const draws *all, int64_t row, int64_t period, const distribution *of,
                     double risk, verdict *result) {
    if (result->wrong || of->whole || of->constant || of->narrow)
        return;
    const grade wanted = grade_of(all->view->dtype);
    const int64_t available = draws_in_rows(all, row, period);
    const int64_t total = available < wanted.draws ? available : wanted.draws;
    /* A value takes the draws within its leeway on either side, which is at most twice the rounding
     * once those that underflow are left out. */
    const double atom = precision_atom(all->view->dtype) + 4 * of->rounding * of->crowding;
    const double least = of->underflow / of->rounding, threshold = log(2 / risk);
    tally drawn = {.slots = 1};
    while (drawn.slots < 2 * (uint64_t)total)
        drawn.slots *= 2;
    drawn.seen = zeroed(drawn.slots, sizeof *drawn.seen);
    bool repeats = false;
    for (int64_t first = 0; first < total && !repeats; first += WINDOW) {
        const int64_t count = window_at(first, total);
        static double values[WINDOW];
        draws_read_rows(all, row, period, first, count, values);
        for (int64_t k = 0; k < count && !repeats; k++) {
            if (fabs(values[k]) > least)
                tally_add(&drawn, values[k]);
            repeats = repeats_too_often(&drawn, atom, threshold);
        }
    }
    free(drawn.seen);
    const char *dtype = om_dtype_name(all->view->dtype);
    const int bits = 53 - __builtin_ctzll(drawn.used_bits | 1ULL << 52);
    if (bits <= wanted.narrower_bits && (double)drawn.distinct * -log(CHANCE_TO_FIT) > threshold)
        verdict_fail(result, "its draws have only %d significant bits, too few for %s", bits,
                     dtype);
    else if (repeats)
        verdict_fail(result,
                     "%" PRId64 " of %" PRId64
                     " draws equal an earlier one, so they are copies or have less than "
                     "the precision of %s",
                     drawn.count - drawn.distinct, drawn.count, dtype);
}
