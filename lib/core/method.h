/* Recording the method that a call uses, and letting a developer force one.
 *
 * A method's name is a lower-case word, perhaps with hyphens. A call that makes several choices
 * joins their names with '+'. Wherever a family has a choice, it writes
 *
 *     if (tiles_apply && om_prefer_method("tiles", "elements", tiles_are_faster)) ...
 *
 * or tests om_method_forced, and it calls om_use_method once before it does the work. */
#ifndef OM_CORE_METHOD_H
#define OM_CORE_METHOD_H

#include <opmark/core.h>

/* A name that is put together at run time. One of all zeros is empty. */
typedef struct om_method_name {
    char text[64];
} om_method_name;

/* Adds a part, after a '+' if there are others. A part that does not fit is left out. */
void om_method_append(om_method_name *name, const char *part);

/* Forces a method for all later calls, or none if `name` is null or empty. The environment variable
 * OPMARK_METHOD sets the first value. No operator may be running meanwhile. */
void om_force_method(const char *name);

/* Private to the functions below. */
extern __attribute__((visibility("hidden"))) om_method_name om_forced_method;
extern __attribute__((visibility("hidden"))) __thread const char *om_method_used;
__attribute__((cold)) om_status om_check_forced_method(const char *name);

static inline bool om_any_method_forced(void) {
    return __builtin_expect(om_forced_method.text[0] != '\0', 0);
}

/* Records `name` for om_last_method; the string must never be freed. If a method is forced and
 * `name` does not include it, the call must stop with the error that this returns. */
static inline om_status om_use_method(const char *name) {
    om_method_used = name;
    return om_any_method_forced() ? om_check_forced_method(name) : OM_OK;
}

/* The same for a name that was put together. It keeps a copy, so `name` may be freed afterwards. */
om_status om_use_method_copy(const om_method_name *name);

static inline bool om_method_forced(const char *name) {
    return om_any_method_forced() && __builtin_strcmp(om_forced_method.text, name) == 0;
}

/* Whether to take the method `name` instead of its `rival`: as `is_faster` says, unless one of the
 * two is forced. Both must be able to do the work. */
static inline bool om_prefer_method(const char *name, const char *rival, bool is_faster) {
    return is_faster ? !om_method_forced(rival) : om_method_forced(name);
}

#endif
