/* Makes and times the calls that a `time` request asks for. */
#include <math.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/stats.h"
#include "worker/session.h"
#include "worker/system.h"

static int copy_after(const session *self, int copy) {
    return (copy > 0 ? copy : self->tensors.copies) - 1;
}

static bool restore_next_copy(session *self) {
    return session_went_well(self, storage_restore(&self->tensors, copy_after(self, self->latest)));
}

static void take_next_copy(session *self) {
    self->latest = copy_after(self, self->latest);
    storage_select(&self->tensors, self->latest);
    if (self->state_count)
        self->given.call.state = self->states[self->latest];
}

static bool repeat(session *self, int64_t calls) {
    om_plugin_call *call = &self->given.call;
    om_plugin_result (*const run)(om_plugin_call *) = call->op->run;
    const bool has_copies = self->tensors.copies > 1;
    for (; calls > 0; calls--) {
        if (has_copies)
            take_next_copy(self);
        if (self->renews &&
            !session_went_well(self, storage_renew_results(&self->tensors, self->timing.poison)))
            return false;
        const om_plugin_result result = run(call);
        if (has_copies)
            self->states[self->latest] = call->state;
        if (result != OM_PLUGIN_OK)
            return session_succeeded(self, result);
    }
    return true;
}

static bool is_cold(const session *self) {
    return self->tensors.is_cold && self->timing.is_sample;
}

static bool is_on_cold_copies(const session *self) {
    return is_cold(self) && self->tensors.copies > 1;
}

/* A call that waits for the device also waits for the blocking kernel. The batch is then run again
 * without one. */
static bool time_on_gpu(session *self, int64_t calls, double *ns) {
    const gpu_tools *gpu = self->context->gpu;
    for (;;) {
        const bool blocked = self->timing.is_sample && !self->ungated;
        if (!session_went_well(self, gpu->begin_batch(is_cold(self), blocked)))
            return false;
        const bool ran = repeat(self, calls);
        const char *failure = gpu->end_batch(ns);
        if (!ran || !session_went_well(self, failure))
            return false;
        if (*ns >= 0)
            return true;
        self->ungated = true;
        if (!session_went_well(self, storage_restore(&self->tensors, 0)))
            return false;
    }
}

static bool time_in_a_row(session *self, int64_t calls, double *ns) {
    if (self->context->gpu)
        return time_on_gpu(self, calls, ns);
    const int64_t start = clock_ns();
    clock_fence();
    const bool ok = repeat(self, calls);
    clock_fence();
    *ns = (double)(clock_ns() - start);
    return ok;
}

/* What time_in_a_row reports for no call at all. A clock may tick in steps of 10 ns, so this is a
 * mean, over the spans that nothing interrupted. */
static double cost_of_clock(session *self) {
    double spans[CLOCK_TRIALS];
    for (int k = 0; k < CLOCK_TRIALS; k++)
        time_in_a_row(self, 0, &spans[k]);
    const double longest = 2 * stats_median(spans, CLOCK_TRIALS);
    double total = 0, count = 0;
    for (int k = 0; k < CLOCK_TRIALS; k++) {
        total += spans[k] <= longest ? spans[k] : 0;
        count += spans[k] <= longest;
    }
    return total / count;
}

/* For calls that have untimed work between them. The cost of reading the clock is taken off. */
static bool time_one_by_one(session *self, int64_t calls, bool restores, double *ns) {
    const int64_t start = clock_ns();
    *ns = 0;
    for (; calls > 0; calls--) {
        if (restores && !restore_next_copy(self))
            return false;
        if (restores && is_cold(self) && !is_on_cold_copies(self) && !self->context->gpu)
            storage_evict((size_t)self->load.evict_bytes);
        if (self->timing.gap_bytes)
            storage_pass_gap((size_t)self->timing.gap_bytes, (size_t)self->timing.gap_step);
        double one_ns = 0;
        if (!time_in_a_row(self, 1, &one_ns))
            return false;
        *ns += one_ns - self->clock_cost_ns;
    }
    *ns = fmax(*ns, 0);
    self->restoring_ns += fmax((double)(clock_ns() - start) - *ns, 0);
    return true;
}

static bool time_next(session *self, int64_t calls, bool restores, double *ns) {
    return restores || self->timing.gap_bytes ? time_one_by_one(self, calls, restores, ns)
                                              : time_in_a_row(self, calls, ns);
}

/* Spins for about so long, and returns how long it took. */
static double spin(double ns) {
    const int64_t start = clock_ns();
    int64_t now = start;
    while ((double)(now - start) < ns)
        now = clock_ns();
    return (double)(now - start);
}

static bool warm_up(session *self, int64_t calls) {
    const int64_t step = self->tensors.has_updates ? 1 : calls;
    for (; calls > 0; calls -= step)
        if (!restore_next_copy(self) || !repeat(self, step))
            return false;
    return true;
}

/* Each call has its own copy of the cold tensors. The untimed calls, which bring the code and the
 * warm tensors back into the caches, follow the sweep and have copies too. */
static bool time_on_cold_copies(session *self, int64_t calls, double *ns) {
    const storage *tensors = &self->tensors;
    const int64_t spare = self->timing.warm_calls;
    uint64_t watched = 0;
    for (int k = 0, copy = self->latest; k < spare + calls; k++) {
        copy = copy_after(self, copy);
        watched |= (uint64_t)self->timing.will_check << copy;
        if (tensors->has_cold_updates)
            storage_restore(tensors, copy);
    }
    storage_mark_results(tensors, self->renews ? 0 : watched);
    storage_evict((size_t)self->load.evict_bytes);
    const bool restores = tensors->has_updates && !tensors->has_cold_updates;
    const bool ok = warm_up(self, spare) && time_next(self, calls, restores, ns);
    self->skipped |= ok && storage_shows_skipped_call(tensors, watched, !self->renews);
    return ok;
}

static bool time_batch(session *self, int64_t calls, double *ns) {
    const bool ok = is_on_cold_copies(self) ? time_on_cold_copies(self, calls, ns)
                                            : time_next(self, calls, self->tensors.has_updates, ns);
    if (self->timing.slowdown > 0 && !self->context->gpu)
        *ns += spin(*ns * self->timing.slowdown);
    return ok;
}

static int64_t page_faults(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

static bool check_gpu_clock(session *self) {
    const gpu_tools *gpu = self->context->gpu;
    int throttled = 0;
    const bool ok =
        !gpu || !self->timing.is_sample || session_went_well(self, gpu->check_clock(&throttled));
    self->throttled |= throttled;
    return ok;
}

static bool time_batches(session *self, json_t *batches_ns, int64_t *faults) {
    const int64_t most = self->timing.calls_per_batch;
    if ((self->tensors.has_updates || self->timing.gap_bytes) && !self->context->gpu)
        self->clock_cost_ns = cost_of_clock(self);
    const bool had_small_pages = self->load.small_pages && heap_use_small_pages(true);
    bool ok = is_on_cold_copies(self) || warm_up(self, self->timing.warm_calls);
    ok = ok && check_gpu_clock(self);
    *faults = -page_faults();
    double untimed_ns = self->context->gpu ? -(double)clock_ns() : 0;
    for (int64_t left = self->timing.calls; ok && left > 0; left -= most) {
        double ns = 0;
        ok = time_batch(self, left < most ? left : most, &ns);
        if (ok && self->timing.pause && left <= most)
            kill(getpid(), SIGSTOP);
        json_array_append_new(batches_ns, json_real(ns));
        untimed_ns -= ns;
    }
    if (self->context->gpu)
        self->restoring_ns = fmax(untimed_ns + (double)clock_ns(), 0);
    *faults += page_faults();
    if (self->load.small_pages)
        heap_use_small_pages(had_small_pages);
    return ok && check_gpu_clock(self);
}

/* The command can check only the first copy of tensors that differ from copy to copy, so the last
 * call must be on that one. If they do not, it checks the others in turn, since it has single calls
 * for the first. Any other sample goes on where the last one ended. */
static void choose_first_copy(session *self) {
    const time_request_message *wanted = &self->timing;
    const int copies = self->tensors.copies;
    int last = 0;
    if (wanted->is_sample && !wanted->will_check)
        return;
    if (wanted->is_sample && copies > 1 && !self->tensors.copies_differ)
        last = self->checked = self->checked % (copies - 1) + 1;
    const int64_t batches = (wanted->calls + wanted->calls_per_batch - 1) / wanted->calls_per_batch;
    const int64_t untimed = wanted->warm_calls * (is_on_cold_copies(self) ? batches : 1);
    self->latest = (int)((last + untimed + wanted->calls) % copies);
}

json_t *session_time(session *self, const json_t *request) {
    const storage *tensors = &self->tensors;
    self->timing = time_request_decode(request);
    self->renews = self->load.fresh && !self->timing.use_given;
    self->restoring_ns = 0;
    self->throttled = false;
    storage_select(tensors, 0);
    choose_first_copy(self);
    json_t *batches_ns = json_array();
    int64_t faults = 0;
    const bool ok = session_went_well(self, storage_spread(tensors, self->timing.written)) &&
                    time_batches(self, batches_ns, &faults) &&
                    (!self->timing.will_check || session_went_well(self, storage_collect(tensors)));
    if (!session_knew_all_names(self) || !ok || self->skipped) {
        json_decref(batches_ns);
        return self->result != OM_PLUGIN_OK
                   ? session_failure_reply(self)
                   : ENCODE(request_failure,
                            .wrong = "it left some copies of its output unwritten");
    }
    const om_plugin *hosted = self->context->hosted;
    return ENCODE(time_reply, .batches_ns = batches_ns, .restoring_ns = self->restoring_ns,
                  .faults = faults, .tensors = storage_addresses(tensors, self->renews),
                  .ungated = self->ungated, .throttled = self->throttled,
                  .gpu_bytes = session_gpu_bytes_in_use(self) - self->gpu_bytes_at_load,
                  .method = hosted->last_method ? hosted->last_method(&self->given.call) : NULL);
}
