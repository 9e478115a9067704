#include "base/checksum.h"

#include <stdio.h>
#include <zlib.h>

json_t *checksum_of_file(const char *path) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return NULL;
    unsigned char bytes[1 << 14];
    uLong sum = 0;
    while (!feof(file) && !ferror(file))
        sum = crc32_z(sum, bytes, fread(bytes, 1, sizeof bytes, file));
    fclose(file);
    return json_sprintf("%08lx", sum);
}
