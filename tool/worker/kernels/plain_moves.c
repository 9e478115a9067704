#include "worker/plain_moves.h"

#include <stdbool.h>

#include "core/dispatch.h"
#include "simd/vec.h"

enum { LINE = 64, PAGE = 4096 };
/* Several streams, far apart, keep more cache misses in flight than the prefetcher does for one. */
enum { STREAMS = 4 };

static void by_libc(char *to, const char *from, size_t bytes) {
    if (from)
        memcpy(to, from, bytes);
    else
        memset(to, FILL_BYTE, bytes);
}

INLINE void move_line(char *to, const char *from, size_t at, bool copy, bool stream) {
    UNROLL
    for (size_t part = 0; part < LINE; part += VEC_BYTES) {
        const vu8 value = copy ? vec_load(from + at + part) : VEC_SPLAT(vu8, (uint8_t)FILL_BYTE);
        if (stream)
            vec_stream(to + at + part, value);
        else
            vec_store(to + at + part, value);
    }
    __asm__("" ::: "memory"); /* keeps the compiler from turning the loop into memcpy */
}

/* Moves `ways` adjacent runs of `run` bytes at a time, taking one cache line from each in turn. */
INLINE void move_lines(char *to, const char *from, size_t bytes, bool copy, bool stream,
                       size_t ways, size_t run) {
    size_t done = 0;
    for (; done + ways * run <= bytes; done += ways * run) {
        for (size_t at = done; at < done + run; at += LINE) {
            UNROLL
            for (size_t way = 0; way < ways; way++)
                move_line(to, from, at + way * run, copy, stream);
        }
    }
    if (stream)
        vec_stream_fence();
    if (done < bytes)
        by_libc(to + done, copy ? from + done : NULL, bytes - done);
}

INLINE void move(char *to, const char *from, size_t bytes, bool stream, size_t ways, size_t run) {
    if (from)
        move_lines(to, from, bytes, true, stream, ways, run);
    else
        move_lines(to, from, bytes, false, stream, ways, run);
}

static void by_vectors(char *to, const char *from, size_t bytes) {
    move(to, from, bytes, false, 4, LINE);
}

static void by_streaming(char *to, const char *from, size_t bytes) {
    move(to, from, bytes, true, 4, LINE);
}

/* On some CPUs, working on several pages at once keeps more cache misses in flight. */
static void by_streaming_pages(char *to, const char *from, size_t bytes) {
    move(to, from, bytes, true, 4, PAGE);
}

/* Returns the bytes done. The next line of a stream is `step` bytes on, and the next stream
 * `apart`.
 */
INLINE size_t update_lines(char *data, size_t bytes, size_t step, size_t apart) {
    const size_t lines = bytes / (STREAMS * LINE);
    for (char *first = data; first < data + lines * step; first += step) {
        UNROLL
        for (size_t part = 0; part < STREAMS * LINE; part += VEC_BYTES) {
            char *place = first + part / LINE * apart + part % LINE;
            vec_store(place, ~vec_load(place));
        }
    }
    return lines * STREAMS * LINE;
}

static void update(char *data, size_t bytes, bool is_cold) {
    size_t at = is_cold ? update_lines(data, bytes, LINE, bytes / (STREAMS * LINE) * LINE)
                        : update_lines(data, bytes, STREAMS * LINE, LINE);
    for (; at + VEC_BYTES <= bytes; at += VEC_BYTES)
        vec_store(data + at, ~vec_load(data + at));
    for (; at < bytes; at++)
        data[at] = (char)~data[at];
}

static void read_lines(const char *data, size_t bytes) {
    const volatile char *from = data;
    const size_t run = bytes / (STREAMS * LINE) * LINE;
    for (size_t at = 0; at < run; at += LINE) {
        UNROLL
        for (size_t way = 0; way < STREAMS; way++)
            (void)from[at + way * run];
    }
    for (size_t at = STREAMS * run; at < bytes; at += LINE)
        (void)from[at];
}

const plain_moves OM_PER_ISA(plain_move_kernels) = {
    .methods = {{"libc", by_libc},
                {"vector loop", by_vectors},
                {"streaming stores", by_streaming},
                {"streaming stores on 4 pages", by_streaming_pages}},
    .update = update,
    .read = read_lines,
};
