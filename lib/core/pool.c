/* A work-stealing pool whose caller waits only for tasks that have begun.
 *
 * pthreadpool and OpenMP end a loop with a barrier that every thread must reach. Where a thread has
 * no CPU, as on a busy machine or beside another library's spinning threads, each call then costs a
 * time slice of milliseconds. Here the caller takes over the tasks of a thread that does not come.
 * oneTBB does so too, but it would bring a C++ runtime into a C library. */
#include "core/pool.h"

#include <fenv.h>
#include <opmark/core.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>

#include "core/system.h"
#include "cpu/caches.h"

enum {
    SPIN_NS =
        250000, /* how long a thread spins before it sleeps: ten times the cost of waking it */
    POLLS_PER_ROUND = 64, /* between readings of the clock */
};

/* The tasks from `next` up to `end` in one word, so that a task is taken from either end
 * atomically. */
typedef struct span {
    uint32_t next, end;
} span;

typedef struct job {
    om_task_fn *run;
    void *context;
    int threads;
    femode_t mode; /* how the caller rounds, and whether it flushes denormals */
} job;

/* What a thread needs to start arrives in one cache line. `work` may be read only while holding one
 * of the tasks, which keeps the caller from returning and so from writing the next job. */
typedef struct member {
    _Alignas(2 * OM_CACHE_LINE) _Atomic uint64_t untaken; /* a span */
    job work;
    atomic_bool asleep;
    _Alignas(OM_CACHE_LINE) sem_t alarm;
    pthread_t thread;
} member;

static member members[OM_MAX_THREADS]; /* the first is whichever thread is calling */
static struct {
    _Alignas(2 * OM_CACHE_LINE) atomic_flag busy;
    int wanted; /* the size last asked for */
    _Alignas(2 * OM_CACHE_LINE) atomic_int size;
    _Alignas(2 * OM_CACHE_LINE) atomic_int unfinished;
} pool = {.busy = ATOMIC_FLAG_INIT};

static uint64_t pack(span tasks) {
    return (uint64_t)tasks.end << 32 | tasks.next;
}

static span unpack(uint64_t word) {
    return (span){(uint32_t)word, (uint32_t)(word >> 32)};
}

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* A worker waits for tasks, and the caller for their end. */
static bool may_go_on(const member *self) {
    if (self == members)
        return atomic_load(&pool.unfinished) == 0;
    const span tasks = unpack(atomic_load(&self->untaken));
    return tasks.next < tasks.end;
}

/* Spins, then sleeps; it may return early. An idle worker yields its CPU while it spins. The caller
 * does not, because it could lose a whole time slice while it waits for a few microseconds. */
static void await(member *self) {
    const int64_t deadline = om_now_ns() + SPIN_NS;
    do {
        for (int poll = 0; poll < POLLS_PER_ROUND; poll++) {
            if (may_go_on(self))
                return;
            relax();
        }
        if (self != members)
            sched_yield();
    } while (om_now_ns() < deadline);
    atomic_store(&self->asleep, true);
    if (!may_go_on(self))
        sem_wait(&self->alarm);
    atomic_store(&self->asleep, false);
}

static void wake(member *other) {
    if (atomic_load(&other->asleep) && atomic_exchange(&other->asleep, false))
        sem_post(&other->alarm);
}

/* The owner takes from the front and any other thread from the back. Returns -1 if none is left. */
static int take(member *from, bool stealing) {
    uint64_t word = atomic_load_explicit(&from->untaken, memory_order_relaxed);
    for (span left; left = unpack(word), left.next < left.end;) {
        const uint32_t task = stealing ? --left.end : left.next++;
        if (atomic_compare_exchange_weak(&from->untaken, &word, pack(left)))
            return (int)task;
    }
    return -1;
}

/* Runs what is left of a member's tasks. Returns the job's thread count, or 0 if it ran none. */
static int drain(member *from, const member *self) {
    int done = 0, threads = 0;
    for (int task; (task = take(from, from != self)) >= 0; done++) {
        if (done == 0 && self != members)
            fesetmode(&from->work.mode);
        threads = from->work.threads;
        from->work.run(from->work.context, task);
    }
    if (done > 0 && atomic_fetch_sub(&pool.unfinished, done) == done && self != members)
        wake(members);
    return threads;
}

static void help_the_others(const member *self, int threads) {
    for (int step = 1; step < threads; step++)
        drain(&members[(self - members + step) % threads], self);
}

static void *serve(void *argument) {
    member *self = argument;
    while (self - members < atomic_load(&pool.size)) {
        await(self);
        help_the_others(self, drain(self, self));
    }
    return NULL;
}

static void shrink(int size) {
    const int before = atomic_exchange(&pool.size, size);
    for (int k = size; k < before; k++)
        sem_post(&members[k].alarm);
    for (int k = size; k < before; k++) {
        pthread_join(members[k].thread, NULL);
        sem_destroy(&members[k].alarm);
    }
}

/* If a thread cannot start, the process is near a limit on threads or on address space. Half of
 * the pool is then ended again, so that the program has some room left. */
static void resize(int wanted) {
    if (pool.size == 0) {
        sem_init(&members[0].alarm, 0, 0);
        pool.size = 1;
    }
    if (pool.size > wanted)
        shrink(wanted);
    pool.wanted = wanted;
    while (pool.size < wanted) {
        member *added = &members[pool.size++];
        sem_init(&added->alarm, 0, 0);
        if (pthread_create(&added->thread, NULL, serve, added) != 0) {
            sem_destroy(&added->alarm);
            shrink((--pool.size + 1) / 2);
            return;
        }
    }
}

/* The pool's threads do not exist in a forked child, nor does a caller that had the pool. */
static void forget_threads(void) {
    memset(members, 0, (size_t)pool.size * sizeof *members);
    pool.size = 0;
    atomic_flag_clear(&pool.busy);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_threads);
}

static void hand_out(const job *work, int tasks) {
    atomic_store_explicit(&pool.unfinished, tasks, memory_order_relaxed);
    for (int k = 0; k < work->threads; k++) {
        const span part = {(uint32_t)((int64_t)tasks * k / work->threads),
                           (uint32_t)((int64_t)tasks * (k + 1) / work->threads)};
        members[k].work = *work;
        atomic_store_explicit(&members[k].untaken, pack(part), memory_order_release);
    }
    /* A worker that is falling asleep either sees its tasks or is seen to be asleep. */
    atomic_thread_fence(memory_order_seq_cst);
    for (int k = 1; k < work->threads; k++)
        wake(&members[k]);
}

bool om_pool_run(int threads, int tasks, om_task_fn *run, void *context) {
    if (atomic_flag_test_and_set_explicit(&pool.busy, memory_order_acquire))
        return false;
    if (threads != pool.wanted || pool.size <= 1)
        resize(threads);
    job work = {.run = run, .context = context, .threads = tasks < pool.size ? tasks : pool.size};
    fegetmode(&work.mode);
    hand_out(&work, tasks);
    drain(members, members);
    help_the_others(members, work.threads);
    while (!may_go_on(members))
        await(members);
    atomic_flag_clear_explicit(&pool.busy, memory_order_release);
    return true;
}
