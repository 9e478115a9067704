/* Running the operators on threads that belong to the program. */
#ifndef OPMARK_TEAM_H
#define OPMARK_TEAM_H

#include <opmark/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef void om_team_work(void *job, int member);

/* A program's threads, such as those of its OpenMP runtime. */
typedef struct om_team {
    int threads; /* from 1 to OM_MAX_THREADS */
    /* Calls work(job, k) once for each k from 0 to `members` - 1, and returns when all have
     * returned. The calls may be on any threads, in any order, and need not overlap in time. */
    void (*run)(void *context, int members, om_team_work *work, void *job);
    void *context;
} om_team;

/* Makes the calling thread's operators run on `team` instead of the library's own threads, so that
 * two pools do not compete for the cores. The team is copied. Null undoes this. */
OM_API om_status om_set_team(const om_team *team);

#ifdef __cplusplus
}
#endif
#endif
