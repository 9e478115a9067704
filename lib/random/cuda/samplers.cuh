/* The samplers on the GPU. Each is a struct with the same members. It is constructed from an
 * element's two parameters, `valid` says whether they are allowed, `fill` puts the words that a
 * block needs into a tile, and `draw` makes one element from them. */
#ifndef OM_RANDOM_CUDA_SAMPLERS_CUH
#define OM_RANDOM_CUDA_SAMPLERS_CUH

#include "cuda/elements.cuh"
#include "cuda/walk.cuh"
#include "random/cuda/counts.cuh"
#include "random/cuda/tile.cuh"

namespace om {

/* A parameter's value, in the terms of the sampler. */
struct Number {
    double real;
    __int128 integer;
};

struct Parameter {
    Sequence tensor; /* without data for a scalar */
    Number scalar;

    template <bool INTEGER> METHOD Number at(int64_t element) const {
        if (!tensor.data)
            return scalar;
        if (!INTEGER)
            return {load_any<double>(tensor.at(element), tensor.dtype), 0};
        const auto bits = load_any<unsigned long long>(tensor.at(element), tensor.dtype);
        return {0, tensor.dtype == OM_UINT64 ? (__int128)bits : (__int128)(int64_t)bits};
    }
};

struct Job {
    om_sampler sampler;
    om_philox philox;
    om_limits limits;
    bool inclusive;
    om_interval allowed[2];
    Parameter parameters[2];
    bool scalar;                /* both parameters are scalars, which the host has checked */
    om_interval uniform_values; /* for scalars, the host's values_between, which is expensive */
    Divisor run;                /* how many consecutive elements share their parameters */
    Sequence out;
    int size; /* of an element */
    bool dense;
    FaultNote note;

    ANYWHERE bool allows(Number a, Number b) const {
        return a.real >= allowed[0].least && a.real <= allowed[0].most &&
               b.real >= allowed[1].least && b.real <= allowed[1].most;
    }

    /* Whether the output's values near `where` are close enough together for this standard
     * deviation. */
    ANYWHERE bool resolves(double where, double deviation) const {
        return !limits.strict || deviation == 0 ||
               deviation >= fmax(where * (STEPS_PER_DEVIATION * om_epsilon_of(&limits)),
                                 limits.least_normal);
    }
};

struct Bits {
    using Value = unsigned long long;
    bool valid = true;

    METHOD Bits(const Job &, Number, Number) {
    }

    template <int COUNT> DEVICE void fill(const Job &job, Tile<COUNT> &tile) {
        tile.fill(job.philox, PLANE_MAIN, COUNT / 4 * job.size);
    }

    template <int COUNT> METHOD Value draw(const Job &job, Tile<COUNT> &tile, Place index) const {
        return job.size == 8 ? tile.template at<uint64_t>(index)
                             : tile.words[index * job.size / 4] >> index * job.size % 4 * 8;
    }
};

/* Lemire's method. */
struct Integers {
    using Value = unsigned long long;
    uint64_t low, range;
    bool valid;

    ANYWHERE Integers(const Job &job, Number a, Number b)
        : low((uint64_t)a.integer), range((uint64_t)(b.integer - a.integer + job.inclusive)) {
        const __int128 end = (__int128)1 << job.limits.digits, high = b.integer + job.inclusive;
        valid = a.integer >= (job.limits.digits % 8 ? -end : 0) && a.integer < high && high <= end;
    }

    template <int COUNT> DEVICE void fill(const Job &job, Tile<COUNT> &tile) {
        tile.fill(job.philox, PLANE_MAIN, COUNT);
    }

    /* From 64-bit words; `attempt` is -1 for the element's first. */
    OUT_OF_LINE uint64_t wide_offset(om_philox philox, int64_t element, uint64_t range,
                                     int attempt) {
        for (;; attempt++) {
            uint64_t word;
            if (attempt < 0) {
                word = word_at<uint64_t>(philox, PLANE_WIDE_INTEGER, element);
            } else {
                const om_philox_block block = block_at(philox, PLANE_RETRY + attempt, element);
                word = (uint64_t)block.word[1] << 32 | block.word[0];
            }
            if (range == OM_FULL_RANGE)
                return word;
            if (word * range >= range || word * range >= -range % range ||
                attempt == MAX_ATTEMPTS - 1)
                return __umul64hi(word, range);
        }
    }

    template <int COUNT> METHOD Value draw(const Job &job, Tile<COUNT> &tile, Place index) const {
        const int64_t element = tile.element(index);
        if (!om_range_is_narrow(range))
            return low + wide_offset(job.philox, element, range, -1);
        const uint32_t narrow = (uint32_t)range;
        const uint64_t product = (uint64_t)tile.words[index] * narrow;
        const bool biased = (uint32_t)product < narrow && (uint32_t)product < -narrow % narrow;
        return low + (biased ? wide_offset(job.philox, element, range, 0) : product >> 32);
    }
};

/* The nearest value of the dtype or, with `down`, the greatest that is no more than x. */
ANYWHERE double round_to(double x, const om_limits &limits, bool down) {
    if (limits.digits == DBL_MANT_DIG || !(fabs(x) <= DBL_MAX))
        return x;
    const double step = ldexp(1.0, ilogb(fmax(fabs(x), limits.least_normal)) - (limits.digits - 1));
    return (down ? floor(x / step) : rint(x / step)) * step;
}

/* The least and the greatest value of the dtype in [low, high). If it has none, least > most. */
static __host__ __device__ __noinline__ om_interval values_between(double low, double high,
                                                                   om_limits limits) {
    if (low == high)
        return {round_to(low, limits, false), round_to(low, limits, false)};
    return {0 - round_to(-low, limits, true), round_to(nextafter(high, -DBL_MAX), limits, true)};
}

template <class Real> struct Uniform {
    using Value = Real;
    Real low, half_width, least, most;
    bool valid;

    ANYWHERE Uniform(const Job &job, Number a, Number b)
        : low((Real)a.real), half_width((Real)(b.real * 0.5 - a.real * 0.5)) {
        const om_interval values =
            job.scalar ? job.uniform_values : values_between(a.real, b.real, job.limits);
        least = (Real)values.least;
        most = (Real)values.most;
        valid = job.allows(a, b) && values.least <= values.most &&
                job.resolves(fmax(b.real, -a.real), (b.real - a.real) / DEVIATIONS_PER_INTERVAL);
    }

    /* A float32 takes three bytes of the stream. */
    template <int COUNT> DEVICE void fill(const Job &job, Tile<COUNT> &tile) {
        tile.fill(job.philox, PLANE_MAIN, sizeof(Real) == 4 ? COUNT / 4 * 3 : 2 * COUNT);
    }

    template <int COUNT> METHOD Real draw(const Job &, Tile<COUNT> &tile, Place index) const {
        Real twice_fraction;
        if constexpr (sizeof(Real) == 4) {
            const int first = index.quad * 3, bit = index.k * 24;
            const uint64_t both =
                tile.words[first + bit / 32] | (uint64_t)tile.words[first + (bit + 23) / 32] << 32;
            twice_fraction = (float)((uint32_t)(both >> bit % 32) & 0xffffff) * 0x1p-23f;
        } else {
            twice_fraction = (double)tile.template at<uint64_t>(index) * 0x1p-63;
        }
        return fmin(fmax(fma(twice_fraction, half_width, low), least), most);
    }
};

template <class Real> struct Normal {
    using Value = Real;
    Real loc, scale;
    bool valid;

    ANYWHERE Normal(const Job &job, Number a, Number b)
        : loc((Real)a.real), scale((Real)b.real),
          valid(b.real >= 0 && fabs(a.real) + TAIL_SIGMAS * b.real <= job.limits.largest &&
                job.resolves(fabs(a.real), b.real)) {
    }

    template <int COUNT> DEVICE void fill(const Job &job, Tile<COUNT> &tile) {
        tile.template fill_normals<Real>(job.philox);
    }

    template <int COUNT> METHOD Real draw(const Job &, Tile<COUNT> &tile, Place index) const {
        return fma(tile.template normal<Real>(index), scale, loc);
    }
};

template <class Real> struct Exponential {
    using Value = Real;
    Real scale;
    bool valid;

    ANYWHERE Exponential(const Job &job, Number a, Number)
        : scale((Real)a.real), valid(a.real >= 0 && TAIL_EXPONENT * a.real <= job.limits.largest &&
                                     job.resolves(0, a.real)) {
    }

    template <int COUNT> DEVICE void fill(const Job &job, Tile<COUNT> &tile) {
        tile.fill(job.philox, PLANE_EXPONENTIAL, COUNT * (int)sizeof(Real) / 4);
    }

    template <int COUNT> METHOD Real draw(const Job &job, Tile<COUNT> &tile, Place index) const {
        return -scale * log_of_uniform<Real>(job.philox, PLANE_EXPONENTIAL, tile.element(index),
                                             tile.template at<WordOf<Real>>(index));
    }
};

template <class Real> struct Gamma {
    using Value = Real;
    Real shape, scale, least = 0; /* as least_gamma gives it on the CPU */
    bool valid;

    METHOD Gamma(const Job &job, Number a, Number b) : shape((Real)a.real), scale((Real)b.real) {
        const double bound = (a.real + TAIL_SIGMAS * sqrt(a.real) + TAIL_EXPONENT) * b.real;
        valid = job.allows(a, b) && (a.real == 0 || bound <= job.limits.largest * GAMMA_HEADROOM) &&
                (a.real == 0 || b.real == 0 || !job.limits.strict ||
                 (b.real >= job.limits.least_normal && job.resolves(sqrt(a.real), 1)));
        constexpr double LEAST_NORMAL = sizeof(Real) == 4 ? FLT_MIN : DBL_MIN;
        constexpr double EPSILON = sizeof(Real) == 4 ? FLT_EPSILON : DBL_EPSILON;
        if (a.real > 0 && b.real > 0)
            least = (Real)fmax(fmin(LEAST_NORMAL, b.real * EPSILON),
                               job.limits.least_normal * om_epsilon_of(&job.limits));
    }

    template <int COUNT> DEVICE void fill(const Job &job, Tile<COUNT> &tile) {
        tile.template fill_normals<Real>(job.philox);
    }

    template <int COUNT> METHOD Real draw(const Job &job, Tile<COUNT> &tile, Place index) const {
        return fmax(gamma_draw<Real>(job.philox, tile.element(index),
                                     tile.template normal<Real>(index), shape, scale),
                    least);
    }
};

struct Counts {
    using Value = double;
    CountDistribution dist;
    double limit;
    bool valid;

    METHOD Counts(const Job &job, Number a, Number b)
        : dist(count_distribution(job.sampler, a.real, b.real)),
          limit(least_of(job.limits.largest, MAX_COUNT)),
          valid(job.allows(a, b) && dist.bound() <= limit) {
    }

    template <int COUNT> DEVICE void fill(const Job &job, Tile<COUNT> &tile) {
        tile.fill_fine_uniforms(job.philox);
    }

    template <int COUNT> METHOD double draw(const Job &job, Tile<COUNT> &tile, Place index) const {
        return least_of(count_draw(job.philox, tile.element(index), dist, tile.uniform(index)),
                        limit);
    }
};

} // namespace om

#endif
