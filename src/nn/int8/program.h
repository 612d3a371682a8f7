/* A network whose convolutions multiply bytes.
 *
 * Tensors stay float, as one dense plane for each channel, and whatever writes a plane notes its range. A convolution
 * turns its input into bytes over the range that it has in this very run. So nothing is calibrated and nothing clips,
 * whatever the weights or the camera. Vectors run along the pixels of a plane, so that few channels fill them too.
 * No multiply-add is contracted, so every instruction set gives the same bits. */
#pragma once

#include <stdint.h>

#include "base/cpu.h"
#include "base/memory.h"
#include "nn/fuse.h"

enum {
    INT8_BLOCK = 8,                 /* output channels whose weights lie together */
    INT8_SLACK = 9 * VECTOR_FLOATS, /* what a kernel may write past the end of a tensor or of its scratch */
};

/* Offsets in the arena. The range is two floats, the lowest value and the highest, and includes 0. */
typedef struct {
    size_t plane, range;
} int8_channel;

/* A concatenation is just a longer list of channels. */
typedef struct {
    nn_shape shape;
    int8_channel *channels;
} int8_tensor;

/* A convolution works on bands of output rows. It unfolds each band's input into cells of four bytes, laid out
 * [group][kernel column][row phase][slot][output column], so that every tap reads consecutive cells. A cell holds a
 * group of four channels or, if the input has one channel, four rows. Slot j of phase p holds input row
 * (first output row + j) * stride + p - pad. */
typedef struct {
    bool cells_hold_rows;
    int groups, phases, slots, band_rows;
    size_t column_cells;  /* from one kernel column's cells to the next's */
    size_t staged, cells; /* offsets in the scratch, which starts with three floats for each channel */
    int taps;             /* cells that meet in one output; even */
    int32_t *offsets;     /* of each tap's cell, for the band's first output */
    uint32_t *weights;    /* [block][tap][channel of the block] */
    float *scales, *sums; /* for each channel: what 1 stands for in its weights, and their sum */
} int8_filter;

typedef enum {
    INT8_IMPORT, /* from [row][column][channel] at the start of the arena */
    INT8_CONVOLVE,
    INT8_COMBINE, /* scales, shifts, adds and rectifies */
    INT8_UPSAMPLE,
    INT8_MAX_POOL,
    INT8_AVERAGE_POOL,
    INT8_SHUFFLE,
    INT8_EXPORT, /* to [row][column][channel], through any pixel shuffle */
} int8_op;

typedef struct {
    int8_op op;
    int8_tensor input, addend, output; /* the addend may have no channels; a convolution adds it after rectifying */
    nn_window window;
    float *scale, *shift;     /* of each channel of the input, or NULL */
    float input_floor, floor; /* 0 to rectify, else -infinity: for the input once shifted, and for the output */
    float *bias;
    bool shares_range; /* a convolution's channels do, unless a reader scales them apart */
    int8_filter filter;
} int8_step;

typedef void int8_kernel(const int8_step *step, float *arena, float *scratch);
int8_kernel FOR_EACH_ISA(int8_convolve), FOR_EACH_ISA(int8_transform);

typedef struct int8_program {
    int8_step *steps;
    int count;
    size_t scratch, arena_floats;
    int8_kernel *convolve, *transform;
} int8_program;

/* Whether its sums fit 32 bits, and its planes a sensible arena. */
bool int8_suits(const nn_graph *graph);
/* Sets `*program` even when it fails. */
limbus_status int8_program_make(const nn_graph *graph, const nn_fused *fused, instruction_set isa,
                                int8_program **program);
void int8_program_free(int8_program *program);
const float *int8_program_run(const int8_program *program, float *arena);

/* Room for `count` floats and a vector's overrun, in an odd number of cache lines so that planes spread over a cache.
 */
static inline size_t int8_pitch(size_t count) {
    return (round_to_vector(count) + VECTOR_FLOATS) | VECTOR_FLOATS;
}
