/* A convolution in bytes. Compiled once for each instruction set. */
#include "nn/int8/range.h"
#include "nn/int8/unfold.h"

/* An output is (its sum of products, begun at `start`) * factor + bias. */
typedef struct {
    int32_t start;
    float factor, bias;
} channel_terms;

typedef struct {
    const int8_filter *filter;
    const channel_terms *terms;
    const float *cells;
    float *output;       /* of the band's first pixel, in the first plane */
    const float *addend; /* likewise, or NULL */
    size_t pitch;
    int channels, pixels;
    float floor;
    bounds seen;
} band;

static ALWAYS_INLINE void finish_tile(band *b, ints sums[TILE_CHANNELS][TILE_VECTORS], int pixel, int channel,
                                      const int vectors, const int channels, const bool added) {
    const channel_terms *terms = b->terms + channel;
    const ptrdiff_t to_addend = added ? b->addend - b->output : 0;
    const int in_last_vector = b->pixels - pixel - (vectors - 1) * LANES;
    const size_t pitch = b->pitch;
    const floats floor = splat(b->floor);
    float *output = b->output + channel * pitch + pixel;
    bounds seen = b->seen;
    UNROLLED for (int c = 0; c < channels; c++, output += pitch) {
        const channel_terms t = terms[c];
        bounds here;
        UNROLLED for (int v = 0; v < vectors; v++) {
            floats values = greater(__builtin_convertvector(sums[c][v], floats) * t.factor + t.bias, floor);
            if (added)
                values += load(output + to_addend + v * LANES);
            if (v == vectors - 1)
                values = first_lanes(values, in_last_vector);
            here = v == 0 ? (bounds){values, values} : widened(here, values);
            store(output + v * LANES, values);
        }
        seen = (bounds){lesser(seen.low, here.low), greater(seen.high, here.high)};
    }
    b->seen = seen;
}

static ALWAYS_INLINE void multiply_tile(band *b, int pixel, int channel, const int vectors, const int channels) {
    const int8_filter *f = b->filter;
    const channel_terms *terms = b->terms + channel;
    ints sums[TILE_CHANNELS][TILE_VECTORS];
    UNROLLED for (int c = 0; c < channels; c++) {
        UNROLLED for (int v = 0; v < vectors; v++) sums[c][v] = terms[c].start + (ints){0};
    }
    const float *cells = b->cells + pixel;
    const uint32_t *weights = f->weights + (size_t)(channel & -INT8_BLOCK) * f->taps + channel % INT8_BLOCK;
    const int32_t *offset = f->offsets, *end = offset + f->taps;
    do {
        ints first[TILE_VECTORS], second[TILE_VECTORS];
        UNROLLED for (int v = 0; v < vectors; v++) {
            first[v] = (ints)load(cells + offset[0] + v * LANES);
            second[v] = (ints)load(cells + offset[1] + v * LANES);
        }
        UNROLLED for (int c = 0; c < channels; c++) {
            UNROLLED for (int v = 0; v < vectors; v++) sums[c][v] =
                add_dots(sums[c][v], first[v], second[v], weights, c);
        }
        weights += 2 * INT8_BLOCK;
    } while ((offset += 2) < end);
    if (b->addend)
        finish_tile(b, sums, pixel, channel, vectors, channels, true);
    else
        finish_tile(b, sums, pixel, channel, vectors, channels, false);
}

/* An odd number of channels is followed by a spare plane. */
static ALWAYS_INLINE void multiply_pixels(band *b, int pixel, const int vectors) {
    int channel = 0;
    for (; channel + TILE_CHANNELS <= b->channels; channel += TILE_CHANNELS)
        multiply_tile(b, pixel, channel, vectors, TILE_CHANNELS);
    UNROLLED for (int left = 2; left < TILE_CHANNELS; left += 2) {
        if (b->channels - channel == left)
            multiply_tile(b, pixel, channel, vectors, left);
    }
}

__attribute__((noinline)) static void multiply_band(band *b) {
    int pixel = 0;
    for (; b->pixels - pixel > (TILE_VECTORS - 1) * LANES; pixel += TILE_VECTORS * LANES)
        multiply_pixels(b, pixel, TILE_VECTORS);
    UNROLLED for (int left = 1; left < TILE_VECTORS; left++) {
        if ((b->pixels - pixel + LANES - 1) / LANES == left)
            multiply_pixels(b, pixel, left);
    }
}

void FOR_THIS_ISA(int8_convolve)(const int8_step *step, float *arena, float *scratch) {
    const int8_filter *f = &step->filter;
    const nn_shape out = step->output.shape;
    const byte_scale scale = scale_of_input(step, arena);
    const float unit = 1 / scale.gain;
    channel_terms *terms = (channel_terms *)scratch;
    band b = {.filter = f,
              .terms = terms,
              .cells = scratch + f->cells,
              .pitch = int8_pitch((size_t)out.height * out.width),
              .channels = out.channels + out.channels % 2,
              .floor = step->floor};
    for (int c = 0; c < b.channels; c++)
        terms[c] =
            (channel_terms){(BYTE_OFFSET - scale.zero) * (int32_t)f->sums[c], f->scales[c] * unit, step->bias[c]};
    for (int row = 0; row < out.height; row += f->band_rows) {
        const int rows = min_int(f->band_rows, out.height - row);
        unfold_band(step, arena, scale, row, rows, scratch);
        b.output = arena + step->output.channels[0].plane + row * out.width;
        b.addend = step->addend.channels ? arena + step->addend.channels[0].plane + row * out.width : NULL;
        b.pixels = rows * out.width;
        multiply_band(&b);
    }
    note_range(b.seen, arena + step->output.channels[0].range);
    for (int c = 0; !step->shares_range && c < out.channels; c++)
        measure_range(arena + step->output.channels[c].plane, out.height * out.width,
                      arena + step->output.channels[c].range);
}
