/* A block's threads, as fibres. Each warp runs on to the next barrier before another starts, and
 * blocks take warps and lanes in either order, so that a missing barrier gives wrong results. */
#include <sanitizer/common_interface_defs.h>
#include <stdio.h>
#include <stdlib.h>

#include "cuda_runtime.h"

/* swapcontext makes a system call, and a kernel switches thousands of times per block. */
extern "C" void switch_stacks(void **leaving, void *entering);
asm(R"(
    .pushsection .text
    .hidden switch_stacks
    .globl switch_stacks
switch_stacks:
    .irp register, rbp, rbx, r12, r13, r14, r15
    push %\register
    .endr
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    .irp register, r15, r14, r13, r12, rbx, rbp
    pop %\register
    .endr
    ret
    .popsection
)");

#ifndef __SANITIZE_ADDRESS__
#define __sanitizer_start_switch_fiber(fake, bottom, size) \
    ((void)(fake), (void)(bottom), (void)(size))
#define __sanitizer_finish_switch_fiber(fake, bottom, size) \
    ((void)(fake), (void)(bottom), (void)(size))
#endif

dim3 threadIdx, blockIdx;

namespace emulator {
namespace {

constexpr unsigned MAX_THREADS = 256, LANES = 32, SAVED_REGISTERS = 6;
constexpr size_t STACK_WORDS = 1 << 14;

enum State { READY, SHUFFLING, AT_BARRIER, DONE, STATES };

struct Fibre {
    void *top;
    State state;
    uint64_t offered, received;
    unsigned source;
};

Fibre fibres[MAX_THREADS];
alignas(16) void *stacks[MAX_THREADS][STACK_WORDS];
const std::function<void()> *body;

struct {
    void *top;
    const void *bottom;
    size_t size;
} scheduler;

void pause(State state) {
    Fibre &self = fibres[threadIdx.x];
    void *fake_stack = nullptr;
    self.state = state;
    __sanitizer_start_switch_fiber(&fake_stack, scheduler.bottom, scheduler.size);
    switch_stacks(&self.top, scheduler.top);
    __sanitizer_finish_switch_fiber(fake_stack, &scheduler.bottom, &scheduler.size);
}

void serve() {
    __sanitizer_finish_switch_fiber(nullptr, &scheduler.bottom, &scheduler.size);
    for (;;) {
        (*body)();
        pause(DONE);
    }
}

void resume(unsigned thread) {
    Fibre &fibre = fibres[thread];
    if (!fibre.top) {
        void **entry = &stacks[thread][STACK_WORDS - 2];
        *entry = reinterpret_cast<void *>(serve);
        fibre.top = entry - SAVED_REGISTERS;
    }
    void *fake_stack = nullptr;
    threadIdx.x = thread;
    __sanitizer_start_switch_fiber(&fake_stack, stacks[thread], sizeof stacks[thread]);
    switch_stacks(&scheduler.top, fibre.top);
    __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
}

/* Returns whether the warp waits at a barrier. */
bool run_warp(unsigned first, unsigned lanes, bool backwards) {
    Fibre *warp = fibres + first;
    for (;;) {
        unsigned counts[STATES] = {};
        for (unsigned step = 0; step < lanes; step++) {
            const unsigned lane = backwards ? lanes - 1 - step : step;
            if (warp[lane].state != DONE)
                resume(first + lane);
            counts[warp[lane].state]++;
        }
        if (counts[SHUFFLING] == 0)
            return counts[AT_BARRIER] > 0;
        if (counts[SHUFFLING] < LANES)
            fail("only some lanes of a warp reached a shuffle");
        for (unsigned lane = 0; lane < LANES; lane++)
            warp[lane].received = warp[warp[lane].source].offered;
    }
}

} // namespace

void run_grid(unsigned blocks, unsigned threads, const std::function<void()> &thread) {
    static bool backwards;
    const unsigned warps = (threads + LANES - 1) / LANES;
    if (threads > MAX_THREADS)
        fail("a block has too many threads");
    body = &thread;
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) {
        backwards = !backwards;
        for (unsigned k = 0; k < threads; k++)
            fibres[k].state = READY;
        for (bool waiting = true; waiting;) {
            waiting = false;
            for (unsigned step = 0; step < warps; step++) {
                const unsigned first = (backwards ? warps - 1 - step : step) * LANES;
                waiting |=
                    run_warp(first, threads - first < LANES ? threads - first : LANES, backwards);
            }
        }
    }
}

uint64_t exchange(uint64_t value, unsigned lane) {
    Fibre &self = fibres[threadIdx.x];
    self.offered = value;
    self.source = lane;
    pause(SHUFFLING);
    return self.received;
}

void fail(const char *why) {
    fprintf(stderr, "emulated GPU, block %u, thread %u: %s\n", blockIdx.x, threadIdx.x, why);
    abort();
}

} // namespace emulator

void __syncthreads() {
    emulator::pause(emulator::AT_BARRIER);
}

long long clock64() {
    static long long cycles;
    return cycles += 10000000;
}
