#include "core/team.h"

#include <fenv.h>
#include <limits.h>
#include <stdatomic.h>

#include "core/assert.h"

/* Member k owns the k-th part of the tasks, and `taken[k]` of those have been started. */
typedef struct team_job {
    om_task_fn *run;
    void *context;
    int tasks, members;
    femode_t mode; /* how the caller rounds, and whether it flushes denormals */
    atomic_uchar taken[OM_MAX_THREADS];
} team_job;

static void drain(team_job *job, int owner) {
    const int first = job->tasks * owner / job->members;
    const int count = job->tasks * (owner + 1) / job->members - first;
    for (unsigned char next = atomic_load(&job->taken[owner]); next < count;)
        if (atomic_compare_exchange_weak(&job->taken[owner], &next, (unsigned char)(next + 1)))
            job->run(job->context, first + next++);
}

static void work(void *argument, int member) {
    team_job *job = argument;
    femode_t own_mode;
    fegetmode(&own_mode);
    fesetmode(&job->mode);
    for (int step = 0; step < job->members; step++)
        drain(job, (member + step) % job->members);
    fesetmode(&own_mode);
}

void om_team_run(const om_team *team, int tasks, om_task_fn *run, void *context) {
    OM_ASSERT(tasks <= UCHAR_MAX * team->threads);
    team_job job = {.run = run,
                    .context = context,
                    .tasks = tasks,
                    .members = tasks < team->threads ? tasks : team->threads};
    fegetmode(&job.mode);
    team->run(team->context, job.members, work, &job);
}
