/* Transposes square tiles through shared memory, for tensors that are a stack of matrices.
 *
 * The output of a kernel is contiguous along a row, and a transposed input along a column. A block
 * reads such an input column by column and then takes it row by row, so that both sides are
 * coalesced. A thread moves a pack of neighbouring words with one instruction. */
#ifndef OM_CUDA_TILE_CUH
#define OM_CUDA_TILE_CUH

#include "cuda/elements.cuh"
#include "cuda/walk.cuh"

namespace om {

/* Where a block's tile starts in each operand, and how much of the matrix is left from there. */
template <int OPERANDS> struct Corner {
    Offsets<OPERANDS> start;
    int columns, rows;
};

/* One tile per block. Everything within a matrix has 32 bits. */
template <int OPERANDS> struct Tiling {
    struct Axis {
        int length, step[OPERANDS];
        Divisor tiles;
    };

    Axis columns, rows;
    Walk<OPERANDS> outer;

    /* False if the matrix does not fit in 32 bits, or would leave the tiles mostly empty. */
    bool cover(int side, const om_axis &along_row, const om_axis &along_column) {
        const bool fits = cut(columns, side, along_row) && cut(rows, side, along_column);
        return fits && 2 * along_row.length * along_column.length >
                           columns.tiles.value * rows.tiles.value * side * side;
    }

    int64_t blocks() const {
        return columns.tiles.value * rows.tiles.value * outer.count;
    }

    METHOD Corner<OPERANDS> corner(int side) const {
        int rest = (int)block_index();
        const int left = columns.tiles.take(rest) * side, top = rows.tiles.take(rest) * side;
        Offsets<OPERANDS> start = outer.at(rest);
#pragma unroll
        for (int k = 0; k < OPERANDS; k++)
            start.of[k] += (int64_t)left * columns.step[k] + (int64_t)top * rows.step[k];
        return {start, columns.length - left, rows.length - top};
    }

  private:
    static bool cut(Axis &axis, int side, const om_axis &whole) {
        int64_t largest = whole.length;
        for (int k = 0; k < OPERANDS; k++) {
            axis.step[k] = (int)whole.stride[k];
            largest = om_max(largest, om_abs(whole.stride[k]));
        }
        axis.length = (int)whole.length;
        axis.tiles = Divisor(om_ceil_div(whole.length, side));
        return largest < INT32_MAX / 2;
    }
};

/* Transposes the 4×4 bytes, or the 2×2 halves, in these registers:
 *
 *     a0 a1 a2 a3      a0 b0 a1 b1      a0 b0 c0 d0
 *     b0 b1 b2 b3  ->  a2 b2 a3 b3  ->  a1 b1 c1 d1
 *     c0 c1 c2 c3      c0 d0 c1 d1      a2 b2 c2 d2
 *     d0 d1 d2 d3      c2 d2 c3 d3      a3 b3 c3 d3 */
template <class Unit, int COUNT> DEVICE void transpose_registers(Unit (&units)[COUNT]) {
    constexpr unsigned LOW_BYTES = 0x5140, HIGH_BYTES = 0x7362;
    constexpr unsigned LOW_HALVES = 0x5410, HIGH_HALVES = 0x7632;
    if constexpr (COUNT == 2) {
        const Unit a = units[0], b = units[1];
        units[0] = __byte_perm(a, b, LOW_HALVES);
        units[1] = __byte_perm(a, b, HIGH_HALVES);
    } else if constexpr (COUNT == 4) {
        Unit low[2] = {__byte_perm(units[0], units[1], LOW_BYTES),
                       __byte_perm(units[2], units[3], LOW_BYTES)};
        Unit high[2] = {__byte_perm(units[0], units[1], HIGH_BYTES),
                        __byte_perm(units[2], units[3], HIGH_BYTES)};
        transpose_registers(low);
        transpose_registers(high);
        units[0] = low[0], units[1] = low[1], units[2] = high[0], units[3] = high[1];
    }
}

/* Belongs in shared memory. With packs, both lengths of the matrix must be whole packs, and every
 * pack must be aligned. */
template <class Word, int PACKED> struct TransposedTile {
    /* Small words travel in units of 32 bits, the width of a bank of shared memory. */
    static constexpr int GROUP = PACKED > 1 && sizeof(Word) < 4 ? 4 / sizeof(Word) : 1;
    static constexpr int UNITS = PACKED / GROUP;
    static constexpr int SIDE = GROUP == 4 ? 128 : sizeof(Word) <= 4 ? 64 : 32;
    /* The threads form a grid of ACROSS packs by DOWN lines. */
    static constexpr int ACROSS = SIDE / PACKED, DOWN = THREADS / ACROSS, ROUNDS = SIDE / DOWN;
    using Unit = std::conditional_t<GROUP == 1, Word, uint32_t>;
    using Packed = Pack<Unit, UNITS>;

    /* Pack p of row r is at [r][p ^ (r / PACKED)], which spreads a column over the banks. */
    Packed packs[SIDE][ACROSS];

    DEVICE unsigned across() {
        return threadIdx.x % ACROSS;
    }

    DEVICE unsigned down(int round) {
        return threadIdx.x / ACROSS + round * DOWN;
    }

    /* This thread's packs of the tile's lines in global memory, round by round. With a `TOGETHER`
     * above 1, it takes so many neighbouring lines in a row. */
    template <class T = Packed, int TOGETHER = 1> struct LinesOf {
        char *at;
        int step, left, round = 0;

        METHOD LinesOf(char *first, int line_step, int lines, int line_length)
            : at(pinned(first + (int64_t)(down(0) * TOGETHER) * line_step + across() * sizeof(T))),
              step(line_step),
              left((int)(across() * PACKED) < line_length ? lines - (int)down(0) * TOGETHER : 0) {
        }

        METHOD T load_next() {
            const T pack = exists() ? *reinterpret_cast<T *>(at) : T{};
            advance();
            return pack;
        }

        METHOD void store_next(T pack) {
            if (exists())
                *reinterpret_cast<T *>(at) = pack;
            advance();
        }

      private:
        METHOD bool exists() const {
            return round / TOGETHER * TOGETHER * DOWN + round % TOGETHER < left;
        }

        METHOD void advance() {
            at = pinned(at + (int64_t)step * (++round % TOGETHER ? 1 : (DOWN - 1) * TOGETHER + 1));
        }
    };

    /* A barrier must follow. */
    METHOD void fill(char *first, int column_step, int columns, int rows) {
        LinesOf<Packed, GROUP> in(first, column_step, columns, rows);
        Packed loaded[ROUNDS];
#pragma unroll
        for (int k = 0; k < ROUNDS; k++)
            loaded[k] = in.load_next();
#pragma unroll
        for (int round = 0; round < ROUNDS / GROUP; round++)
#pragma unroll
            for (int unit = 0; unit < UNITS; unit++)
                put(loaded + round * GROUP, unit, down(round));
    }

    /* This thread's pack of row down(round). */
    METHOD Packed take(int round) const {
        return packs[down(round)][across() ^ down(round) / PACKED];
    }

  private:
    /* One unit of each of GROUP columns becomes unit number `place` of each of GROUP rows. */
    METHOD void put(const Packed *columns, int unit, unsigned place) {
        Unit square[GROUP];
#pragma unroll
        for (int k = 0; k < GROUP; k++)
            square[k] = columns[k].at[unit];
        transpose_registers(square);
#pragma unroll
        for (int k = 0; k < GROUP; k++)
            packs[across() * PACKED + unit * GROUP + k][place / UNITS ^ across()]
                .at[place % UNITS] = square[k];
    }
};

} // namespace om

#endif
