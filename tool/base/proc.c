#include "base/proc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int64_t proc_field(const char *path, const char *key, int64_t otherwise) {
    FILE *file = fopen(path, "re");
    if (!file)
        return otherwise;
    char line[256], *end = NULL;
    int64_t value = 0;
    while (!end && fgets(line, sizeof line, file))
        if (strncmp(line, key, strlen(key)) == 0)
            value = strtoll(line + strlen(key), &end, 10);
    fclose(file);
    return end && end != line + strlen(key) ? value : otherwise;
}
