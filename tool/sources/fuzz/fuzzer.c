#include "sources/fuzz/fuzzer.h"

#include <math.h>

#include "model/values.h"

enum { MAX_ATTEMPTS = 1000 };
static const double STEP_WEIGHTS[] = {0.80, 0.06, 0.06, 0.04, 0.04}; /* of 1, 2, 4, 8 and 16 */
static const double ROW_MAJOR_SHARE = 0.75;

typedef struct stream {
    uint64_t seed, position;
} stream;

static double next_uniform(stream *from) {
    return uniform_at(from->seed, from->position++);
}

static int pick(stream *from, const double *weights, int count) {
    double total = 0;
    for (int k = 0; k < count; k++)
        total += weights[k];
    int chosen = 0;
    for (double left = next_uniform(from) * total; chosen < count - 1 && left >= weights[chosen];)
        left -= weights[chosen++];
    return chosen;
}

/* Counts the numbers 2^i 3^j 5^k above `range[0]` and up to `range[1]`, and stores number `wanted`.
 */
static int regular_lengths(const double *range, int wanted, int64_t *length) {
    const int64_t most = (int64_t)range[1];
    int count = 0;
    for (int64_t twos = 1; twos <= most; twos *= 2)
        for (int64_t threes = twos; threes <= most; threes *= 3)
            for (int64_t all = threes; all <= most; all *= 5)
                if ((double)all > range[0] && count++ == wanted)
                    *length = all;
    return count;
}

static int64_t draw_length(stream *from, const double *range, bool regular) {
    const double uniform = next_uniform(from);
    int64_t length = (int64_t)(range[0] * pow(range[1] / range[0], uniform));
    if (regular)
        regular_lengths(range, (int)(uniform * regular_lengths(range, -1, NULL)), &length);
    return length;
}

/* Row-major, or else any other order with equal chances. */
static void draw_order(stream *from, int rank, int *order) {
    for (int axis = 0; axis < rank; axis++)
        order[axis] = axis;
    for (bool done = rank == 1 || next_uniform(from) < ROW_MAJOR_SHARE; !done;) {
        for (int axis = rank - 1; axis > 0; axis--) {
            const int other = (int)(next_uniform(from) * (axis + 1)), moved = order[axis];
            order[axis] = order[other];
            order[other] = moved;
        }
        for (int axis = 0; axis < rank; axis++)
            done |= order[axis] != axis;
    }
}

static void lay_out(stream *from, const int64_t *steps, fuzzed_tensor *drawn) {
    int order[FUZZ_MAX_RANK] = {0};
    draw_order(from, drawn->rank, order);
    int64_t extent = 1;
    for (int place = drawn->rank - 1; place >= 0; place--) {
        const int axis = order[place];
        drawn->strides[axis] = extent * steps[axis];
        extent *= steps[axis] * drawn->shape[axis];
    }
}

bool fuzzer_draw(const fuzz_space *space, const fuzz_options *options, size_t element_bytes,
                 int64_t index, fuzzed_tensor *drawn, fault *why) {
    stream from = {random_at((uint64_t)options->seed, (uint64_t)index)};
    const int rank = drawn->rank = 1 + pick(&from, space->rank_weights, FUZZ_MAX_RANK);
    bool regular[FUZZ_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        regular[axis] = next_uniform(&from) < options->probability_regular;
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        int64_t steps[FUZZ_MAX_RANK] = {0};
        double elements = 1, bytes = (double)element_bytes;
        for (int axis = 0; axis < rank; axis++) {
            drawn->shape[axis] = draw_length(&from, space->lengths, regular[axis]);
            steps[axis] = 1 << pick(&from, STEP_WEIGHTS, COUNT_OF(STEP_WEIGHTS));
            elements *= (double)drawn->shape[axis];
            bytes *= (double)(drawn->shape[axis] * steps[axis]);
        }
        if (elements >= space->elements[0] && elements <= space->elements[1] &&
            bytes <= space->max_bytes) {
            lay_out(&from, steps, drawn);
            return true;
        }
    }
    return REFUSE(why, "%d attempts gave no tensor of rank %d within the limits of 'fuzz'",
                  MAX_ATTEMPTS, rank);
}
