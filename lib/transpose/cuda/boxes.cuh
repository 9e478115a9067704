/* The transpose of any layout. A thread block moves one box, of up to four axes, through shared
 * memory. It reads in the input's order and writes in the output's, so that both sides are
 * coalesced. A box holds narrow axes whole, and small elements are moved in packs. */
#ifndef OM_TRANSPOSE_CUDA_BOXES_CUH
#define OM_TRANSPOSE_CUDA_BOXES_CUH

#include "cuda/elements.cuh"
#include "cuda/walk.cuh"
#include "transpose/cuda/words.cuh"

namespace om {

constexpr int BOX_RANK = 4, LINE_BYTES = 128;

/* The box's axes in one side's order, innermost first. */
struct BoxSide {
    Divisor extent[BOX_RANK];
    int step[BOX_RANK];
    int which[BOX_RANK]; /* its place in BoxJob::axes */
};

struct BoxJob {
    const char *in;
    char *out;
    struct {
        Divisor boxes;
        int64_t length;
        int extent;
        Offsets<2> box_step;
    } axes[BOX_RANK];
    BoxSide sides[2];
    int pitch[BOX_RANK]; /* of the output's axes, in the box as it lies in the input's order */
    Walk<2> outer;
};

ANYWHERE constexpr int rounds_for(int pack_bytes) {
    return pack_bytes == WIDEST ? 4 : 8;
}

/* Pads each line, and each square of lines, so that no power-of-two stride stays in one bank. */
template <class Word> ANYWHERE constexpr int padded(int index) {
    constexpr unsigned BANK = sizeof(Word) < 4 ? 4 / sizeof(Word) : 1;
    constexpr unsigned LINE = LINE_BYTES / sizeof(Word), SQUARE = LINE * LINE / BANK;
    return index + (int)(((unsigned)index / LINE + (unsigned)index / SQUARE) * BANK);
}

/* What is left of the tensor along each of a side's axes, from this box on. */
struct BoxLimits {
    int of[BOX_RANK];

    /* `packed` has 16 bits for each of BoxJob::axes: an array would go to local memory. */
    METHOD BoxLimits(const BoxSide &side, uint64_t packed) {
#pragma unroll
        for (int k = 0; k < BOX_RANK; k++)
            of[k] = (int)(packed >> 16 * side.which[k] & 0xffff);
    }
};

struct BoxPoint {
    int index[BOX_RANK];
    int offset = 0;
    bool inside = true;

    METHOD BoxPoint(const BoxSide &side, const BoxLimits &limits, int position) {
#pragma unroll
        for (int k = 0; k < BOX_RANK; k++) {
            index[k] = k + 1 < BOX_RANK ? side.extent[k].take(position) : position;
            offset = (int)((unsigned)offset + (unsigned)index[k] * (unsigned)side.step[k]);
            inside &= index[k] < limits.of[k];
        }
    }
};

template <class Word, int PACKED>
DEVICE void read_box(const BoxJob &job, const char *in, const BoxLimits &limits, Word *box) {
    constexpr int ROUNDS = rounds_for(sizeof(Word) * PACKED);
    /* Shared memory takes a bank's worth at a time. */
    constexpr int PIECE = sizeof(Word) < 4 && PACKED > 1 ? 4 / sizeof(Word) : 1;
    using Packed = Pack<Pack<Word, PIECE>, PACKED / PIECE>;
    Packed packs[ROUNDS] = {};
#pragma unroll
    for (int round = 0; round < ROUNDS; round++) {
        const BoxPoint point(job.sides[IN], limits, (round * THREADS + thread_index()) * PACKED);
        if (point.inside)
            packs[round] = *reinterpret_cast<const Packed *>(in + point.offset);
    }
#pragma unroll
    for (int round = 0; round < ROUNDS; round++)
#pragma unroll
        for (int k = 0; k < PACKED; k += PIECE)
            *reinterpret_cast<Pack<Word, PIECE> *>(
                box + padded<Word>((round * THREADS + thread_index()) * PACKED + k)) =
                packs[round].at[k / PIECE];
}

template <class Word, int PACKED>
DEVICE void write_box(const BoxJob &job, char *out, const BoxLimits &limits, const Word *box) {
    const int row = (int)job.sides[OUT].extent[0].value;
    const int to_next_row = job.pitch[1] - (row - 1) * job.pitch[0];
#pragma unroll 2
    for (int round = 0; round < rounds_for(sizeof(Word) * PACKED); round++) {
        const BoxPoint point(job.sides[OUT], limits, (round * THREADS + thread_index()) * PACKED);
        if (!point.inside)
            continue;
        int place = 0, left_in_row = row - point.index[0];
#pragma unroll
        for (int k = 0; k < BOX_RANK; k++)
            place += point.index[k] * job.pitch[k];
        Pack<Word, PACKED> pack;
#pragma unroll
        for (int k = 0; k < PACKED; k++) {
            pack.at[k] = box[padded<Word>(place)];
            place += left_in_row > 1 ? job.pitch[0] : to_next_row;
            left_in_row = left_in_row > 1 ? left_in_row - 1 : row;
        }
        *reinterpret_cast<Pack<Word, PACKED> *>(out + point.offset) = pack;
    }
}

template <class Word, int PACKED> CROWDED_KERNEL(copy_boxes, BoxJob, 4) {
    constexpr int VOLUME = THREADS * PACKED * rounds_for(sizeof(Word) * PACKED);
    __shared__ Pack<Word, padded<Word>(VOLUME)> box;
    int64_t rest = block_index(), in = 0, out = 0;
    uint64_t limits = 0;
#pragma unroll
    for (int k = 0; k < BOX_RANK; k++) {
        const int64_t index = job.axes[k].boxes.take(rest), extent = job.axes[k].extent;
        limits |= (uint64_t)least_of(extent, job.axes[k].length - index * extent) << 16 * k;
        in += index * job.axes[k].box_step.of[IN];
        out += index * job.axes[k].box_step.of[OUT];
    }
    const Offsets<2> outer = job.outer.at(rest);
    read_box<Word, PACKED>(job, job.in + in + outer.of[IN], {job.sides[IN], limits}, box.at);
    __syncthreads();
    write_box<Word, PACKED>(job, job.out + out + outer.of[OUT], {job.sides[OUT], limits}, box.at);
}

/* The extent of a box along each axis. It grows by doubling the side with the shorter contiguous
 * run. */
class Box {
  public:
    int volume = 1;

    Box(const Copy &of, int most_volume) : copy(of) {
        for (int axis = 0; axis < copy.rank; axis++) {
            extent[axis] = 1;
            order[OUT][axis] = axis;
            int place = axis;
            for (; place > 0 && stride_in(order[IN][place - 1]) > stride_in(axis); place--)
                order[IN][place] = order[IN][place - 1];
            order[IN][place] = axis;
        }
        for (bool grown = true; grown;) {
            const int shorter = run_of(OUT) < run_of(IN) ? OUT : IN;
            grown = grow(shorter, most_volume) || grow(1 - shorter, most_volume);
        }
    }

    bool keeps_long_rows() const {
        return copy.rank == 1 ||
               (order[IN][0] == 0 && copy.axes[0].length * copy.size >= LINE_BYTES);
    }

    /* Whether the offsets within a box have 32 bits. */
    bool is_compact() const {
        double span = 0;
        for (int axis = 0; axis < copy.rank; axis++)
            span +=
                (double)om_max(stride_in(axis), om_abs(copy.axes[axis].out)) * (extent[axis] - 1);
        return span < INT32_MAX;
    }

    /* Whether each run of `packed` elements is contiguous and aligned, and within the first two of
     * the side's axes. */
    bool packs(int side, int packed) const {
        const int first = order[side][0], second = order[side][1];
        const int64_t row = copy.axes[first].length;
        const bool joins =
            extent[first] == row && row % packed != 0 && copy.step(side, second) == row * copy.size;
        const int last = joins ? second : first;
        const int64_t inner = joins ? row : 1;
        uint64_t bits = side == IN ? (uintptr_t)copy.in : (uintptr_t)copy.out;
        bits |= (uint64_t)((inner * extent[last] | inner * copy.axes[last].length) * copy.size);
        for (int axis = 0; axis < copy.rank; axis++)
            bits |= axis == first || axis == last ? 0 : (uint64_t)copy.step(side, axis);
        return copy.step(side, first) == copy.size && bits % (uint64_t)(packed * copy.size) == 0;
    }

    /* Returns the number of boxes. */
    int64_t describe(BoxJob *job) const {
        int slot_of[OM_MAX_RANK + 1] = {}, pitch_of[OM_MAX_RANK + 1] = {}, slots = 0;
        int64_t boxes = 1;
        for (int axis = 0; axis < copy.rank; axis++) {
            const om_copy_axis along = copy.axes[axis];
            const int width = extent[axis];
            boxes *= om_ceil_div(along.length, width);
            if (width == 1) {
                job->outer.add(along.length, {{along.in, along.out}});
                continue;
            }
            slot_of[axis] = slots;
            job->axes[slots++] = {Divisor(om_ceil_div(along.length, width)),
                                  along.length,
                                  width,
                                  {{width * along.in, width * along.out}}};
        }
        for (int k = slots; k < BOX_RANK; k++) {
            job->axes[k] = {Divisor(), 1, 1, {}};
            job->sides[IN].which[k] = job->sides[OUT].which[k] = k;
        }
        for (int side = IN; side <= OUT; side++) {
            for (int place = 0, k = 0, pitch = 1; place < copy.rank; place++) {
                const int axis = order[side][place];
                if (extent[axis] == 1)
                    continue;
                pitch_of[axis] = side == IN ? pitch : pitch_of[axis];
                pitch *= extent[axis];
                job->pitch[k] = pitch_of[axis];
                job->sides[side].extent[k] = Divisor(extent[axis]);
                job->sides[side].step[k] = (int)copy.step(side, axis);
                job->sides[side].which[k++] = slot_of[axis];
            }
        }
        job->in = copy.in;
        job->out = copy.out;
        return boxes;
    }

  private:
    const Copy &copy;
    int extent[OM_MAX_RANK + 1] = {}, order[2][OM_MAX_RANK + 1] = {};
    int box_rank = 0;

    int64_t stride_in(int axis) const {
        return om_abs(copy.axes[axis].in);
    }

    /* The first of a side's axes that the box does not hold whole, as a place in its order. */
    int first_cut(int side) const {
        int place = 0;
        while (place < copy.rank &&
               extent[order[side][place]] == copy.axes[order[side][place]].length)
            place++;
        return place;
    }

    int run_of(int side) const {
        int run = 1;
        for (int place = least_of(first_cut(side), copy.rank - 1); place >= 0; place--)
            run *= extent[order[side][place]];
        return run;
    }

    bool grow(int side, int most_volume) {
        if (first_cut(side) == copy.rank)
            return false;
        const int axis = order[side][first_cut(side)];
        const int longer = (int)om_min(2 * extent[axis], copy.axes[axis].length);
        if (volume / extent[axis] * longer > most_volume ||
            (extent[axis] == 1 && box_rank == BOX_RANK))
            return false;
        box_rank += extent[axis] == 1;
        volume = volume / extent[axis] * longer;
        extent[axis] = longer;
        return true;
    }
};

} // namespace om

#endif
