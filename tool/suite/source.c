#include "suite/source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool source_open(source *from, const char *path, fault *why) {
    *from = (source){.path = path, .bytes = must(malloc(SOURCE_BLOCK))};
    from->file = gzopen(path, "rbe");
    return from->file ? source_next(from, why)
                      : REFUSE(why, "cannot read %s: %s", path, strerror(errno));
}

bool source_next(source *from, fault *why) {
    from->size = gzfread(from->bytes, 1, SOURCE_BLOCK, from->file);
    int status;
    const char *message = gzerror(from->file, &status); /* starts with the path */
    if (status == Z_ERRNO)
        return REFUSE(why, "cannot read %s", message);
    return status == Z_OK ||
           REFUSE(why, "%s, after %lld unpacked bytes; the gzip file is %s", message,
                  (long long)gztell(from->file), status == Z_BUF_ERROR ? "truncated" : "damaged");
}

void source_close(source *from) {
    gzclose(from->file);
    free(from->bytes);
}

size_t source_mark_length(const source *from) {
    return from->size >= 3 && memcmp(from->bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}
