/* The samplers on the GPU. Each is a struct with the same members. It is constructed from an
 * element's two parameters, `valid` says whether they are allowed, `fill` puts the words that a
 * block needs into a tile, and `draw` makes one element from them. */
#include "cuda/elements.cuh"
#include "cuda/walk.cuh"
#include "random/cuda/counts.cuh"
#include "random/cuda/tile.cuh"

namespace om {
namespace {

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

    METHOD bool allows(Number a, Number b) const {
        return a.real >= allowed[0].least && a.real <= allowed[0].most &&
               b.real >= allowed[1].least && b.real <= allowed[1].most;
    }

    /* Whether the output's values near `where` are close enough together for this standard
     * deviation. */
    METHOD bool resolves(double where, double deviation) const {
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

    DEVICE void fill(const Job &job, Tile &tile) {
        tile.fill(job.philox, PLANE_MAIN, TILE / 4 * job.size);
    }

    METHOD Value draw(const Job &job, Tile &tile, int index) const {
        return job.size == 8 ? tile.get<uint64_t>(index)
                             : tile.word(index * job.size / 4) >> index * job.size % 4 * 8;
    }
};

/* Lemire's method. */
struct Integers {
    using Value = unsigned long long;
    uint64_t low, range;
    bool valid;

    METHOD Integers(const Job &job, Number a, Number b)
        : low((uint64_t)a.integer), range((uint64_t)(b.integer - a.integer + job.inclusive)) {
        const __int128 end = (__int128)1 << job.limits.digits, high = b.integer + job.inclusive;
        valid = a.integer >= (job.limits.digits % 8 ? -end : 0) && a.integer < high && high <= end;
    }

    DEVICE void fill(const Job &job, Tile &tile) {
        tile.fill(job.philox, PLANE_MAIN, TILE);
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

    METHOD Value draw(const Job &job, Tile &tile, int index) const {
        const int64_t element = block_index() * TILE + index;
        if (!om_range_is_narrow(range))
            return low + wide_offset(job.philox, element, range, -1);
        const uint32_t narrow = (uint32_t)range;
        const uint64_t product = (uint64_t)tile.word(index) * narrow;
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
__host__ __device__ __noinline__ om_interval values_between(double low, double high,
                                                            om_limits limits) {
    if (low == high)
        return {round_to(low, limits, false), round_to(low, limits, false)};
    return {0 - round_to(-low, limits, true), round_to(nextafter(high, -DBL_MAX), limits, true)};
}

template <class Real> struct Uniform {
    using Value = Real;
    Real low, half_width, least, most;
    bool valid;

    METHOD Uniform(const Job &job, Number a, Number b)
        : low((Real)a.real), half_width((Real)(b.real * 0.5 - a.real * 0.5)) {
        const om_interval values =
            job.scalar ? job.uniform_values : values_between(a.real, b.real, job.limits);
        least = (Real)values.least;
        most = (Real)values.most;
        valid = job.allows(a, b) && values.least <= values.most &&
                job.resolves(fmax(b.real, -a.real), (b.real - a.real) / DEVIATIONS_PER_INTERVAL);
    }

    /* A float32 takes three bytes of the stream. */
    DEVICE void fill(const Job &job, Tile &tile) {
        tile.fill(job.philox, PLANE_MAIN, sizeof(Real) == 4 ? TILE / 4 * 3 : 2 * TILE);
    }

    METHOD Real draw(const Job &job, Tile &tile, int index) const {
        Real twice_fraction;
        if constexpr (sizeof(Real) == 4) {
            const int first = index / QUAD * 3, bit = index % QUAD * 24;
            const uint64_t both =
                tile.word(first + bit / 32) | (uint64_t)tile.word(first + (bit + 23) / 32) << 32;
            twice_fraction = (float)((uint32_t)(both >> bit % 32) & 0xffffff) * 0x1p-23f;
        } else {
            twice_fraction = (double)tile.get<uint64_t>(index) * 0x1p-63;
        }
        const Real value = fmin(fmax(fma(twice_fraction, half_width, low), least), most);
        if (sizeof(Real) == 8 || job.out.dtype == OM_FLOAT32)
            return value;
        return job.out.dtype == OM_FLOAT16 ? __half2float(__float2half_rd((float)value))
                                           : __bfloat162float(__float2bfloat16_rd((float)value));
    }
};

template <class Real> struct Normal {
    using Value = Real;
    Real loc, scale;
    bool valid;

    METHOD Normal(const Job &job, Number a, Number b)
        : loc((Real)a.real), scale((Real)b.real),
          valid(b.real >= 0 && fabs(a.real) + TAIL_SIGMAS * b.real <= job.limits.largest &&
                job.resolves(fabs(a.real), b.real)) {
    }

    DEVICE void fill(const Job &job, Tile &tile) {
        tile.fill_normals<Real>(job.philox);
    }

    METHOD Real draw(const Job &, Tile &tile, int index) const {
        return fma(tile.normal<Real>(index), scale, loc);
    }
};

template <class Real> struct Exponential {
    using Value = Real;
    Real scale;
    bool valid;

    METHOD Exponential(const Job &job, Number a, Number)
        : scale((Real)a.real), valid(a.real >= 0 && TAIL_EXPONENT * a.real <= job.limits.largest &&
                                     job.resolves(0, a.real)) {
    }

    DEVICE void fill(const Job &job, Tile &tile) {
        tile.fill(job.philox, PLANE_EXPONENTIAL, TILE * (int)sizeof(Real) / 4);
    }

    METHOD Real draw(const Job &job, Tile &tile, int index) const {
        return -scale * log_of_uniform<Real>(job.philox, PLANE_EXPONENTIAL,
                                             block_index() * TILE + index,
                                             tile.get<WordOf<Real>>(index));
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

    DEVICE void fill(const Job &job, Tile &tile) {
        tile.fill_normals<Real>(job.philox);
    }

    METHOD Real draw(const Job &job, Tile &tile, int index) const {
        return fmax(gamma_draw<Real>(job.philox, block_index() * TILE + index,
                                     tile.normal<Real>(index), shape, scale),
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

    DEVICE void fill(const Job &job, Tile &tile) {
        tile.fill_fine_uniforms(job.philox);
    }

    METHOD double draw(const Job &job, Tile &tile, int index) const {
        return least_of(
            count_draw(job.philox, block_index() * TILE + index, dist, tile.uniform(index)), limit);
    }
};

template <class Sampler> DEVICE Sampler sampler_at(const Job &job, int64_t element) {
    constexpr bool INTEGER = std::is_same_v<Sampler, Integers>;
    return Sampler(job, job.parameters[0].at<INTEGER>(element),
                   job.parameters[1].at<INTEGER>(element));
}

template <class Value> DEVICE Value refuse(const Job &job, int64_t element) {
    job.note.write(BAD_PARAMETER, element);
    if constexpr (std::is_floating_point_v<Value>)
        return job.out.dtype >= OM_FLOAT16 ? (Value)NAN : 0;
    else
        return 0;
}

template <class Value> DEVICE void store_dense(const Quad &to, const Value (&values)[QUAD]) {
    if constexpr (std::is_floating_point_v<Value>) {
        if (to.dtype == OM_FLOAT32)
            to.store<float>(values);
        else if (to.dtype == OM_FLOAT64)
            to.store<double>(values);
        else if (to.dtype == OM_FLOAT16)
            to.store<__half>(values);
        else
            to.store<Any>(values);
    } else if (to.step == 4) {
        to.store<uint32_t>(values);
    } else if (to.step == 8) {
        to.store<uint64_t>(values);
    } else {
        to.store<Any>(values);
    }
}

template <class Sampler> KERNEL(draw_tiles, Job) {
    using Value = typename Sampler::Value;
    __shared__ Tile tile;
    const int64_t first = block_index() * TILE;
    const int count = (int)least_of<int64_t>(TILE, job.out.walk.count - first);
    Sampler::fill(job, tile);
    __syncthreads();

    int64_t run = first;
    const Sampler shared = sampler_at<Sampler>(job, first);
    if (job.dense && (job.scalar || (shared.valid && job.run.take(run) + count <= job.run.value))) {
        for (int index = thread_index() * QUAD; index < count; index += THREADS * QUAD) {
            Value values[QUAD];
#pragma unroll
            for (int k = 0; k < QUAD; k++)
                values[k] = shared.draw(job, tile, index + k);
            store_dense(
                {job.out.data + (first + index) * job.size, job.size, count - index, job.out.dtype},
                values);
        }
        return;
    }
#pragma unroll 1
    for (int index = thread_index(); index < count; index += THREADS) {
        const Sampler own = sampler_at<Sampler>(job, first + index);
        store_any(job.out.at(first + index), job.out.dtype,
                  job.scalar || own.valid ? own.draw(job, tile, index)
                                          : refuse<Value>(job, first + index));
    }
}

template <template <class> class Sampler> auto in_precision(const Job &job) {
    return job.out.dtype == OM_FLOAT64 ? draw_tiles<Sampler<double>> : draw_tiles<Sampler<float>>;
}

auto kernel_for(const Job &job) -> void (*)(Job) {
    switch (job.sampler) {
    case OM_SAMPLE_BITS:
        return draw_tiles<Bits>;
    case OM_SAMPLE_RANDINT:
        return draw_tiles<Integers>;
    case OM_SAMPLE_UNIFORM:
        return in_precision<Uniform>(job);
    case OM_SAMPLE_NORMAL:
        return in_precision<Normal>(job);
    case OM_SAMPLE_EXPONENTIAL:
        return in_precision<Exponential>(job);
    case OM_SAMPLE_GAMMA:
        return in_precision<Gamma>(job);
    default:
        return draw_tiles<Counts>;
    }
}

} // namespace

om_status draw(om_place place, const om_draw_problem *problem) {
    const om_request &request = problem->request;
    Job job = {};
    job.sampler = request.sampler;
    job.philox = problem->philox;
    job.limits = request.limits;
    job.inclusive = request.inclusive;
    job.out = Sequence(*request.out);
    job.size = (int)om_dtype_size(job.out.dtype);
    job.dense = job.out.walk.rank == 1 && job.out.walk.axes[0].step.of[0] == job.size;
    int64_t run = job.out.walk.count;
    for (int k = 0; k < 2; k++) {
        const om_argument &argument = request.arguments[k];
        job.allowed[k] = problem->allowed[k];
        job.parameters[k].scalar = {argument.value.real, argument.value.integer};
        if (!argument.tensor)
            continue;
        job.parameters[k].tensor = Sequence(*argument.tensor, *request.out);
        const Walk<1>::Axis &inner = job.parameters[k].tensor.walk.axes[0];
        run = om_min(run, inner.step.of[0] == 0 ? inner.length.value : 1);
    }
    job.run = Divisor(run);
    job.scalar = !request.arguments[0].tensor && !request.arguments[1].tensor;
    if (job.scalar && job.sampler == OM_SAMPLE_UNIFORM)
        job.uniform_values = values_between(request.arguments[0].value.real,
                                            request.arguments[1].value.real, job.limits);
    if (!job.scalar)
        OM_TRY(find_fault_note(&job.note));
    return launch(place, kernel_for(job), om_ceil_div(job.out.walk.count, TILE), job);
}

} // namespace om

OM_CUDA_EXPORT(om_cuda_draw, om::draw);
