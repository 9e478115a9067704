#include "sources/source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool source_open(source *from, const char *path, fault *why) {
    *from = (source){.path = path, .bytes = must(malloc(SOURCE_BLOCK))};
    from->file = gzopen(path, "rbe");
    return from->file ? source_next(from, 0, why)
                      : REFUSE(why, "cannot read %s: %s", path, strerror(errno));
}

bool source_next(source *from, size_t used, fault *why) {
    const size_t kept = from->size - used;
    memmove(from->bytes, from->bytes + used, kept);
    from->size = kept + gzfread(from->bytes + kept, 1, SOURCE_BLOCK - kept, from->file);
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
