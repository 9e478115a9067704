#include "core/cgroup.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/arith.h"

typedef struct path {
    char text[PATH_MAX];
} path;

static FILE *open_in(const char *folder, const char *name) {
    path whole;
    const int length = snprintf(whole.text, sizeof whole.text, "%s/%s", folder, name);
    return length < (int)sizeof whole.text ? fopen(whole.text, "re") : NULL;
}

static bool has_item(const char *list, const char *item) {
    for (const char *at = list; (at = strstr(at, item)); at++)
        if ((at == list || at[-1] == ',') && strchr(", \n", at[strlen(item)]))
            return true;
    return false;
}

/* Lines are "NUMBER:CONTROLLERS:GROUP". Version 2 has every controller that version 1 does not.
 * Returns the version, or 0. */
static int find_group(const char *root, const char *controller, path *group) {
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file)
        return 0;
    int version = 0;
    for (path line; version != 1 && fgets(line.text, sizeof line.text, file);) {
        char *rest = line.text;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (rest && (!*controllers || has_item(controllers, controller))) {
            version = *controllers ? 1 : 2;
            snprintf(group->text, sizeof group->text, "%s", strsep(&rest, "\n"));
        }
    }
    fclose(file);
    return version;
}

/* In the table of mounts, a space or a backslash is a backslash and three octal digits. */
static char *unescape(char *text) {
    char *to = text;
    for (const char *at = text; *at; to++) {
        const bool escaped = *at == '\\' && strspn(at + 1, "01234567") >= 3;
        *to = (char)(escaped ? (at[1] & 7) << 6 | (at[2] & 7) << 3 | (at[3] & 7) : *at);
        at += escaped ? 4 : 1;
    }
    *to = '\0';
    return text;
}

/* What follows `top` in a group's name, or null if the group is not under it. */
static const char *below(const char *top, const char *group) {
    const size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);
    return strncmp(top, group, length) == 0 && strchr("/", group[length]) ? group + length : NULL;
}

/* Lines are "ID PARENT DEVICE TOP MOUNT_POINT ... - TYPE SOURCE OPTIONS"; in a container, TOP is
 * often the container's own group. A later mount hides an earlier one. Returns how much of `folder`
 * is the mount point, or 0. */
static size_t find_folder(const char *root, const char *controller, int version, const char *group,
                          path *folder) {
    FILE *file = open_in(root, "proc/self/mountinfo");
    if (!file)
        return 0;
    size_t mount_length = 0;
    for (path line; fgets(line.text, sizeof line.text, file);) {
        const char *type = strstr(line.text, version == 1 ? " - cgroup " : " - cgroup2 ");
        if (!type || (version == 1 && !has_item(strrchr(type, ' ') + 1, controller)))
            continue;
        char *rest = line.text, *fields[5];
        for (int k = 0; k < 5; k++)
            fields[k] = strsep(&rest, " ");
        const char *tail = rest ? below(unescape(fields[3]), group) : NULL;
        if (tail) {
            snprintf(folder->text, sizeof folder->text, "%s%s%s", root, unescape(fields[4]), tail);
            mount_length = strlen(root) + strlen(fields[4]);
        }
    }
    fclose(file);
    return mount_length;
}

typedef int64_t limit_fn(const char *folder);

static int64_t least_limit(const char *root, const char *controller, limit_fn *of_version_1,
                           limit_fn *of_version_2) {
    path group, folder;
    const int version = find_group(root, controller, &group);
    const size_t top = version ? find_folder(root, controller, version, group.text, &folder) : 0;
    int64_t least = INT64_MAX;
    while (top > 0 && strlen(folder.text) >= top) {
        least = om_min(least, (version == 1 ? of_version_1 : of_version_2)(folder.text));
        char *slash = strrchr(folder.text, '/');
        *(slash ? slash : folder.text) = '\0';
    }
    return least;
}

/* The number that is word `position` of the first line to start with `key`. "max" and -1 mean
 * that there is no limit, and give `otherwise`. */
static int64_t read_word(const char *folder, const char *name, const char *key, int position,
                         int64_t otherwise) {
    FILE *file = open_in(folder, name);
    if (!file)
        return otherwise;
    char line[128], *word = NULL;
    while (!word && fgets(line, sizeof line, file))
        word = strncmp(line, key, strlen(key)) == 0 ? line : NULL;
    fclose(file);
    while (position-- > 0)
        strsep(&word, " ");
    return word && *word >= '0' && *word <= '9' ? strtoll(word, NULL, 10) : otherwise;
}

static int64_t read_number(const char *folder, const char *name, int64_t otherwise) {
    return read_word(folder, name, "", 0, otherwise);
}

static int64_t read_statistic(const char *folder, const char *key, int64_t otherwise) {
    return read_word(folder, "memory.stat", key, 1, otherwise);
}

static int64_t whole_cpus(int64_t quota, int64_t period) {
    return quota > 0 && period > 0 ? om_max(quota / period, 1) : INT64_MAX;
}

static int64_t cpus_of_version_1(const char *folder) {
    return whole_cpus(read_number(folder, "cpu.cfs_quota_us", 0),
                      read_number(folder, "cpu.cfs_period_us", 0));
}

static int64_t cpus_of_version_2(const char *folder) {
    return whole_cpus(read_number(folder, "cpu.max", 0), read_word(folder, "cpu.max", "", 1, 0));
}

int64_t om_cgroup_cpus(const char *root) {
    return least_limit(root, "cpu", cpus_of_version_1, cpus_of_version_2);
}

/* Version 1 shows that there is no limit as 2^63 minus a page. */
static int64_t room(int64_t limit, int64_t used, int64_t cached) {
    return limit > INT64_MAX / 2 ? INT64_MAX : om_max(limit - om_max(used - cached, 0), 0);
}

/* The hierarchical limit also covers the groups above, which a container cannot see. */
static int64_t memory_of_version_1(const char *folder) {
    return room(om_min(read_number(folder, "memory.limit_in_bytes", INT64_MAX),
                       read_statistic(folder, "hierarchical_memory_limit ", INT64_MAX)),
                read_number(folder, "memory.usage_in_bytes", 0),
                read_statistic(folder, "total_active_file ", 0) +
                    read_statistic(folder, "total_inactive_file ", 0));
}

/* Beyond memory.high a process is throttled, and its times would mean nothing. */
static int64_t memory_of_version_2(const char *folder) {
    return room(om_min(read_number(folder, "memory.max", INT64_MAX),
                       read_number(folder, "memory.high", INT64_MAX)),
                read_number(folder, "memory.current", 0),
                read_statistic(folder, "active_file ", 0) +
                    read_statistic(folder, "inactive_file ", 0) +
                    read_statistic(folder, "slab_reclaimable ", 0));
}

int64_t om_cgroup_memory(const char *root) {
    return least_limit(root, "memory", memory_of_version_1, memory_of_version_2);
}
