/* Times a batch of GPU work between events, on whichever streams it runs:
 *
 *     default stream    blocking kernel | start | calls ... | stop |         | all_done
 *     other streams     (held too)              | calls ................... |
 *
 * The blocking kernel, an idea of NVBench's, holds the work back until all of it has been queued.
 * No interval includes a wait for the host, unless a call itself waits for the GPU. */
#ifndef TOOL_GPU_STOPWATCH_CUH
#define TOOL_GPU_STOPWATCH_CUH

#include <algorithm>
#include <unistd.h>

#include "cuda/all_streams.cuh"
#include "gpu/calls.cuh"

namespace stopwatch {

/* A third of a second at most clocks: longer than any batch takes to queue. */
constexpr long long BLOCKING_CYCLES = 600000000, CLOCK_PROBE_CYCLES = 100000;
constexpr int IDLE_TRIALS = 15;
/* NVBench's threshold for a throttled clock, as a share of the full rate. */
constexpr double THROTTLED_BELOW = 0.75;

/* In the host's memory. The blocking kernel spins until the host opens it, or until it gives up. */
struct Latch {
    volatile int open, gave_up, escaped;
};

static struct {
    Latch *latch;
    bool blocked;
    cudaEvent_t start, stop, all_done, joined;
    void *flush; /* zeros */
    size_t flush_words;
    double idle_ns, idle_spread_ns; /* from `stop` to `all_done` when no other stream has work */
    double shortest_probe_ns;
} watch;

static __global__ void hold_stream(Latch *latch) {
    const long long start = clock64();
    while (!latch->open && !latch->gave_up)
        latch->gave_up = clock64() - start > BLOCKING_CYCLES;
}

static __global__ void spin(long long cycles) {
    for (const long long start = clock64(); clock64() - start < cycles;)
        continue;
}

static __global__ void note_escape(Latch *latch) {
    latch->escaped = !latch->open && !latch->gave_up;
}

/* Empties L2 by reading. Lines that were written would stay there, and the timed call would pay
 * for writing them back. The store only keeps the load alive, and never happens. */
static __global__ void read_zeros(uint64_t *words, size_t count) {
    const size_t index = (size_t)blockIdx.x * THREADS + threadIdx.x;
    if (index < count && words[index] != 0)
        words[index] = 0;
}

static const char *begin_batch(int cold, int blocked) {
    TRY(return_to_own_gpu());
    if (cold) {
        /* Lines that a kernel has pinned would outlive the flush. Not every GPU has any. */
        explain(cudaCtxResetPersistingL2Cache());
        explain(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, 0));
        TRY(launch(read_zeros, watch.flush_words / THREADS + 1, THREADS, (uint64_t *)watch.flush,
                   watch.flush_words));
    }
    TRY(cudaDeviceSynchronize());
    watch.latch->open = watch.latch->gave_up = 0;
    watch.blocked = blocked;
    if (blocked)
        TRY(launch(hold_stream, 1, 1, watch.latch));
    TRY(cudaEventRecord(watch.start, nullptr));
    return explain(om::AllStreams::wait_for(watch.start));
}

static const char *elapsed(cudaEvent_t from, cudaEvent_t to, double *nanoseconds) {
    float milliseconds;
    TRY(cudaEventSynchronize(to));
    TRY(cudaEventElapsedTime(&milliseconds, from, to));
    *nanoseconds = 1e6 * milliseconds;
    return nullptr;
}

static const char *queue_the_end() {
    TRY(return_to_own_gpu());
    TRY(cudaEventRecord(watch.stop, nullptr));
    TRY(om::AllStreams::record(watch.joined));
    TRY(cudaStreamWaitEvent(nullptr, watch.joined, 0));
    return explain(cudaEventRecord(watch.all_done, nullptr));
}

static const char *read_events(double *batch_ns, double *after_ns) {
    const char *unqueued = queue_the_end();
    watch.latch->open = 1;
    TRY(unqueued);
    TRY(elapsed(watch.stop, watch.all_done, after_ns));
    return elapsed(watch.start, watch.stop, batch_ns);
}

static const char *end_batch(double *nanoseconds) {
    double after_ns;
    TRY(read_events(nanoseconds, &after_ns));
    if (after_ns > watch.idle_ns + watch.idle_spread_ns)
        *nanoseconds += after_ns - watch.idle_ns;
    if (watch.blocked && watch.latch->gave_up)
        *nanoseconds = -1;
    return nullptr;
}

/* Times a fixed number of cycles. The full rate is the best that this worker has seen, and not the
 * device's highest, so that a clock that is locked on purpose does not count as throttled. */
static const char *check_clock(int *throttled) {
    double probe_ns, after_ns;
    TRY(begin_batch(false, true));
    const cudaError_t launched = launch(spin, 1, 1, CLOCK_PROBE_CYCLES);
    TRY(read_events(&probe_ns, &after_ns));
    TRY(launched);
    if (watch.shortest_probe_ns == 0 || probe_ns < watch.shortest_probe_ns)
        watch.shortest_probe_ns = probe_ns;
    *throttled = watch.shortest_probe_ns < THROTTLED_BELOW * probe_ns;
    return nullptr;
}

static const char *measure_idle() {
    double batch_ns, after_ns[IDLE_TRIALS];
    for (double &each : after_ns) {
        TRY(begin_batch(false, true));
        TRY(read_events(&batch_ns, &each));
    }
    std::sort(after_ns, after_ns + IDLE_TRIALS);
    watch.idle_ns = after_ns[IDLE_TRIALS / 2];
    watch.idle_spread_ns = after_ns[IDLE_TRIALS * 3 / 4] - after_ns[IDLE_TRIALS / 4];
    return nullptr;
}

/* Every time depends on this, so it is tried out and not taken on trust. */
static const char *check_that_all_streams_are_held() {
    cudaLaunchConfig_t aside = {};
    aside.gridDim = aside.blockDim = dim3(1);
    TRY(cudaStreamCreateWithFlags(&aside.stream, cudaStreamNonBlocking));
    TRY(begin_batch(false, true));
    const cudaError_t launched = cudaLaunchKernelEx(&aside, note_escape, watch.latch);
    cudaStreamQuery(aside.stream); /* submits the launch */
    usleep(1000);
    double batch_ns, after_ns;
    TRY(read_events(&batch_ns, &after_ns));
    TRY(launched);
    TRY(cudaStreamDestroy(aside.stream));
    return watch.latch->escaped ? "this driver lets a non-blocking stream run ahead of the "
                                  "stopwatch, so times could not be trusted"
                                : nullptr;
}

static const char *create(size_t l2_bytes) {
    watch.flush_words = 2 * l2_bytes / sizeof(uint64_t);
    TRY(cudaMalloc(&watch.flush, 2 * l2_bytes));
    TRY(cudaMemsetAsync(watch.flush, 0, 2 * l2_bytes, nullptr));
    TRY(cudaHostAlloc(reinterpret_cast<void **>(&watch.latch), sizeof(Latch), cudaHostAllocMapped));
    for (cudaEvent_t *event : {&watch.start, &watch.stop, &watch.all_done})
        TRY(cudaEventCreateWithFlags(event, cudaEventDefault));
    TRY(cudaEventCreateWithFlags(&watch.joined, cudaEventDisableTiming));
    /* A kernel is loaded at its first launch, which can wait for the blocking kernel. */
    watch.latch->open = 1;
    TRY(launch(spin, 1, 1, 0LL));
    TRY(launch(note_escape, 1, 1, watch.latch));
    int throttled;
    TRY(measure_idle());
    TRY(check_that_all_streams_are_held());
    return check_clock(&throttled);
}

} // namespace stopwatch

#endif
