/* Runs the samplers on the GPU. The cheap ones have a kernel for each dtype of a dense output with
 * scalar parameters, in which a thread makes 16 draws. One kernel per sampler does all the rest. */
#include "random/cuda/samplers.cuh"

namespace om {
namespace {

constexpr int DENSE_TILE = 4096;

/* A uniform draw is rounded down, so that it stays below its upper bound. */
template <class Sampler, class Tile>
DEVICE typename Sampler::Value draw_for(om_dtype dtype, const Sampler &sampler, const Job &job,
                                        Tile &tile, Place index) {
    const typename Sampler::Value value = sampler.draw(job, tile, index);
    if constexpr (std::is_same_v<Sampler, Uniform<float>>)
        return dtype == OM_FLOAT16    ? __half2float(__float2half_rd(value))
               : dtype == OM_BFLOAT16 ? __bfloat162float(__float2bfloat16_rd(value))
                                      : value;
    else
        return value;
}

template <class Sampler> struct DenseJob {
    Job job;
    Sampler sampler;
};

/* The elements that do not fill a pack. */
template <class Sampler>
OUT_OF_LINE void draw_last(const DenseJob<Sampler> &dense, Tile<DENSE_TILE> &tile, Place index) {
    const Job &job = dense.job;
    store_any(job.out.at(tile.element(index)), job.out.dtype,
              draw_for(job.out.dtype, dense.sampler, job, tile, index));
}

template <class Sampler, class Out, om_dtype DTYPE>
CROWDED_KERNEL(draw_dense, DenseJob<Sampler>, 4) {
    constexpr int PACKED = 16 / sizeof(Out);
    __shared__ Tile<DENSE_TILE> tile;
    const int count = (int)least_of<int64_t>(DENSE_TILE, job.job.out.walk.count - tile.element(0));
    auto *out = pinned(reinterpret_cast<Pack<Out, PACKED> *>(job.job.out.data) +
                       item_index(0, DENSE_TILE / (THREADS * PACKED)));
    Sampler::fill(job.job, tile);
    __syncthreads();
#pragma unroll
    for (int round = 0; round < DENSE_TILE / (THREADS * PACKED); round++) {
        const int number = round * THREADS + thread_index(), first = number * PACKED;
        Pack<Out, PACKED> pack;
#pragma unroll
        for (int k = 0; k < PACKED; k++) {
            const Place place = PACKED < QUAD
                                    ? place_of(first + k)
                                    : Place{number * (PACKED / QUAD) + k / QUAD, k % QUAD};
            pack.at[k] = convert<Out>(draw_for(DTYPE, job.sampler, job.job, tile, place));
        }
        if (first + PACKED <= count)
            out[round * THREADS] = pack;
    }
    if (thread_index() < count % PACKED)
        draw_last(job, tile, place_of(count - 1 - thread_index()));
}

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
    __shared__ Tile<TILE> tile;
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
                values[k] = draw_for(job.out.dtype, shared, job, tile, {index / QUAD, k});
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
                  job.scalar || own.valid ? draw_for(job.out.dtype, own, job, tile, place_of(index))
                                          : refuse<Value>(job, first + index));
    }
}

template <class Sampler> om_status run_tiles(om_place place, const Job &job) {
    return launch(place, draw_tiles<Sampler>, om_ceil_div(job.out.walk.count, TILE), job);
}

template <class Sampler, class Out, om_dtype DTYPE>
om_status run_cheap(om_place place, const Job &job) {
    if (!job.scalar || !job.dense || job.out.dtype != DTYPE || (uintptr_t)job.out.data % 16 != 0)
        return run_tiles<Sampler>(place, job);
    const DenseJob<Sampler> dense = {job,
                                     {job, job.parameters[0].scalar, job.parameters[1].scalar}};
    return launch(place, draw_dense<Sampler, Out, DTYPE>,
                  om_ceil_div(job.out.walk.count, DENSE_TILE), dense);
}

template <template <class> class Sampler> om_status run_floats(om_place place, const Job &job) {
    switch (job.out.dtype) {
    case OM_FLOAT64:
        return run_cheap<Sampler<double>, double, OM_FLOAT64>(place, job);
    case OM_FLOAT16:
        return run_cheap<Sampler<float>, __half, OM_FLOAT16>(place, job);
    case OM_BFLOAT16:
        return run_cheap<Sampler<float>, __nv_bfloat16, OM_BFLOAT16>(place, job);
    default:
        return run_cheap<Sampler<float>, float, OM_FLOAT32>(place, job);
    }
}

om_status run_sampler(om_place place, const Job &job) {
    switch (job.sampler) {
    case OM_SAMPLE_BITS:
        return run_tiles<Bits>(place, job);
    case OM_SAMPLE_RANDINT:
        return job.size == 8 ? run_cheap<Integers, int64_t, OM_INT64>(place, job)
                             : run_cheap<Integers, int32_t, OM_INT32>(place, job);
    case OM_SAMPLE_UNIFORM:
        return run_floats<Uniform>(place, job);
    case OM_SAMPLE_NORMAL:
        return run_floats<Normal>(place, job);
    case OM_SAMPLE_EXPONENTIAL:
        return run_floats<Exponential>(place, job);
    case OM_SAMPLE_GAMMA:
        return job.out.dtype == OM_FLOAT64 ? run_tiles<Gamma<double>>(place, job)
                                           : run_tiles<Gamma<float>>(place, job);
    default:
        return run_tiles<Counts>(place, job);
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
    return run_sampler(place, job);
}

} // namespace om

OM_CUDA_EXPORT(om_cuda_draw, om::draw);
