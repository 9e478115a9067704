#include "measure/cell_timing.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/stats.h"
#include "base/waiting.h"
#include "core/arith.h"
#include "measure/cell_link.h"
#include "process/machine.h"

/* The clock is read once per batch, which must be long enough to make that negligible. */
enum { MIN_BATCH_NS = 10000, MAX_BATCHES = 1000 };
/* CUDA events are coarser than that, and a blocking kernel can hold back only so many launches. */
enum { MIN_GPU_BATCH_NS = 100000, MAX_GPU_BATCH_CALLS = 16, MAX_GPU_BATCHES = 10000 };
/* A cell may drop so many throttled samples, and the GPU gets a rest after each. */
enum { MOST_DROPPED_SAMPLES = 20, RECOVERY_US = 50000 };

static int64_t calls_per_batch(const cell *self, int64_t calls, bool is_sample) {
    const double call_ns = fmax(self->times.call_ns, 1);
    double wanted = fmax(MIN_BATCH_NS / call_ns, (double)calls / MAX_BATCHES);
    if (self->with->on_gpu && is_sample)
        wanted = fmax(
            self->link.copies.is_cold ? 1 : fmin(MIN_GPU_BATCH_NS / call_ns, MAX_GPU_BATCH_CALLS),
            (double)calls / MAX_GPU_BATCHES);
    else if (self->with->on_gpu) /* few waits for the device */
        wanted = (double)calls;
    else if (copies_are_swept(&self->link.copies) && is_sample)
        wanted = self->link.copies.count - 1;
    return (int64_t)fmin(ceil(wanted), (double)calls);
}

json_t *timing_request(cell *self, time_request_message wanted) {
    wanted.written = link_take_written(self);
    wanted.will_check = self->checked.due;
    wanted.slowdown = self->who->spec.slowdown;
    return request_to(DO_time, time_request_encode(wanted));
}

/* --timeout limits one call. Many short calls also get the time that they should take. */
static double timeout_for(const cell *self, const time_request_message *wanted) {
    const double setup_per_batch_s = self->link.copies.is_cold || self->with->on_gpu ? 0.05 : 0;
    const double further_calls = (double)(wanted->warm_calls + wanted->calls - 1);
    return self->timeout_s + 4e-9 * self->times.call_ns * further_calls +
           setup_per_batch_s * (double)wanted->calls / (double)wanted->calls_per_batch;
}

static bool has_times(const json_t *batches_ns, int64_t count) {
    for (int64_t k = 0; k < count; k++) {
        const json_t *ns = json_array_get(batches_ns, (size_t)k);
        if (!json_is_number(ns) || fabs(json_number_value(ns)) > (double)INT64_MAX)
            return false;
    }
    return true;
}

static int64_t batch_count(const time_request_message *wanted) {
    return (wanted->calls + wanted->calls_per_batch - 1) / wanted->calls_per_batch;
}

static double batch_ns(const time_reply_message *reply, int64_t batch) {
    return fmax(json_number_value(json_array_get(reply->batches_ns, (size_t)batch)), 1);
}

static void record_sample(cell *self, const time_request_message *wanted,
                          const time_reply_message *reply, double total_ns) {
    cell_times *times = &self->times;
    const int64_t calls = wanted->calls, most = wanted->calls_per_batch;
    for (int64_t batch = 0; batch < batch_count(wanted); batch++)
        series_add(&times->batches,
                   batch_ns(reply, batch) / fmin((double)most, (double)(calls - batch * most)));
    series_add(&times->samples, total_ns / (double)calls);
    /* On cold copies, the untimed calls are within the batches. */
    const int64_t untimed = copies_are_swept(&self->link.copies) ? wanted->warm_calls : 0;
    const int64_t all_calls = calls + untimed * batch_count(wanted);
    series_add(&times->faults, fmax((double)reply->faults, 0) / (double)all_calls);
    times->calls += calls;
    times->repeats |= wanted->warm_calls + calls > 1;
    times->spent_ns += total_ns;
    times->longest_batch = most > times->longest_batch ? most : times->longest_batch;
}

static double take_reply(cell *self, const time_request_message *wanted,
                         const time_reply_message *reply) {
    if (!has_times(reply->batches_ns, batch_count(wanted))) {
        cell_fail(self, STATUS_CRASHED, "the worker's reply lacks the times of its calls");
        process_end(&self->who->worker, NULL);
        return 0;
    }
    if (self->link.fresh)
        link_set_results(self, reply->tensors);
    if (*reply->method)
        snprintf(self->link.method, sizeof self->link.method, "%s", reply->method);
    self->times.has_faulted = reply->faults > 0;
    self->times.ungated = reply->ungated;
    self->link.gpu_bytes = reply->gpu_bytes;
    self->times.throttled += reply->throttled;
    double total_ns = 0;
    for (int64_t batch = 0; batch < batch_count(wanted); batch++)
        total_ns += batch_ns(reply, batch);
    /* A module restores its own state, such as running statistics, which is no tensor of the case.
     */
    const bench_case *c = self->link.loaded;
    const double restoring_ns =
        case_updates_in_place(c) || c->op->generic || wanted->gap_bytes || self->with->on_gpu
            ? fmin(fmax(reply->restoring_ns, 0), (double)INT64_MAX)
            : 0;
    self->times.call_ns = (total_ns + restoring_ns) / (double)wanted->calls;
    if (wanted->is_sample)
        record_sample(self, wanted, reply, total_ns);
    return total_ns / (double)wanted->calls;
}

double timing_run(cell *self, time_request_message wanted) {
    if (!cell_ok(self))
        return 0;
    if (!wanted.calls_per_batch)
        wanted.calls_per_batch = calls_per_batch(self, wanted.calls, wanted.is_sample);
    json_t *json = link_ask(self, timing_request(self, wanted), timeout_for(self, &wanted));
    if (!json)
        return 0;
    const time_reply_message reply = time_reply_decode(json);
    const double call_ns = take_reply(self, &wanted, &reply);
    json_decref(json);
    return call_ns;
}

/* What a model does between two calls of a case empties the core's own caches and its TLB. Reading
 * twice as many lines as those caches hold does the same, if they are spread over as many pages as
 * the model touches. An odd number of lines as the step reaches every set of a cache. */
static time_request_message with_gap(const cell *self, time_request_message wanted) {
    enum { LEAST_GAP_BYTES = 64 << 10 };
    const int64_t bytes = om_min(self->with->gap_bytes, MOST_GAP_BYTES);
    if (bytes >= LEAST_GAP_BYTES && !self->with->on_gpu) {
        const int64_t lines = om_max(bytes / (2 * machine_core_cache_bytes()), 1);
        wanted.gap_bytes = bytes;
        wanted.gap_step = ((lines - 1) | 1) * CACHE_LINE_BYTES;
    }
    return wanted;
}

double cell_call(cell *self, int64_t calls) {
    return timing_run(self, with_gap(self, (time_request_message){.calls = calls}));
}

double cell_call_by_both_clocks(cell *self, int64_t calls) {
    const int64_t start = clock_ns();
    timing_run(self, (time_request_message){.calls = calls, .calls_per_batch = calls});
    return (double)(clock_ns() - start);
}

/* Whether the latest sample is far slower than the others, and the worker has waited for its
 * core since `before` for at least half of the difference. */
static bool was_displaced(const cell *self, int64_t calls, waiting before) {
    const double least_ratio = 1.25;
    const series *samples = &self->times.samples;
    const double typical_ns = stats_median(samples->values, samples->count - 1);
    const double latest_ns = samples->values[samples->count - 1];
    const double waited_ns = waiting_of(before.pid).waited_ns - before.waited_ns;
    return latest_ns > least_ratio * typical_ns &&
           2 * waited_ns > (latest_ns - typical_ns) * (double)calls;
}

static void drop_samples_since(cell_times *times, const cell_times *earlier) {
    times->samples.count = earlier->samples.count;
    times->batches.count = earlier->batches.count;
    times->faults.count = earlier->faults.count;
    times->calls = earlier->calls;
    times->throttled = earlier->throttled;
    times->spent_ns = earlier->spent_ns;
}

/* A model's samples can be so short that one time slice of another process outweighs them all, and
 * would pass for the backend's own stalls. Such a sample is taken once more, and so is one for
 * which the GPU's clock was throttled. A backend that replays answers would know the inputs by
 * then. */
void cell_take_sample(cell *self, int64_t warm_calls, int64_t calls) {
    const time_request_message wanted = with_gap(
        self, (time_request_message){.warm_calls = warm_calls, .calls = calls, .is_sample = true});
    const cell_times earlier = self->times;
    const bool may_retake = self->with->brief && earlier.samples.count > 0 && !earlier.replays;
    const waiting before = may_retake ? waiting_of(self->who->worker.pid) : (waiting){0};
    timing_run(self, wanted);
    if (may_retake && cell_ok(self) && was_displaced(self, calls, before)) {
        drop_samples_since(&self->times, &earlier);
        timing_run(self, wanted);
    }
    while (cell_ok(self) && self->times.throttled > earlier.throttled && !earlier.replays &&
           self->times.dropped < MOST_DROPPED_SAMPLES) {
        drop_samples_since(&self->times, &earlier);
        self->times.dropped++;
        usleep(RECOVERY_US);
        timing_run(self, wanted);
    }
}

void cell_forget_samples(cell *self) {
    drop_samples_since(&self->times, &(cell_times){0});
    self->times.longest_batch = 0;
}
