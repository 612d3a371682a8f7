#include "lab/crops.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/status.h"
#include "cli/common/command.h"
#include "iris/networks.h"
#include "lab/map_loss.h"

enum { TRIES = 2000 };

/* Usually one that holds some of the iris, or of an eye's disc. */
static pixel_box choose_part(const shard *whole, int side, rng *r) {
    const nn_shape out = whole->output;
    const int map = out.channels == CLASS_COUNT ? CLASS_IRIS : out.channels - 1, pixels = out.height * out.width;
    int pixel = random_below(r, pixels);
    for (int tries = chance(r, 0.8f) ? TRIES : 0; tries > 0 && whole->labels[pixel * out.channels + map] < 0.5f;
         tries--)
        pixel = random_below(r, pixels);
    const int left = clamp_int(pixel % out.width - side / 4 - random_below(r, side / 2), 0, out.width - side);
    const int top = clamp_int(pixel / out.width - side / 4 - random_below(r, side / 2), 0, out.height - side);
    return (pixel_box){left, top, left + side, top + side};
}

/* Returns the end of the copy. */
static float *copy_part(const float *from, nn_shape shape, pixel_box box, float *to) {
    const size_t row = (size_t)(box.x1 - box.x0) * shape.channels;
    for (int y = box.y0; y < box.y1; y++, to += row)
        memcpy(to, from + ((size_t)y * shape.width + box.x0) * shape.channels, row * sizeof(float));
    return to;
}

static void draw_parts(const void *data, bool held_out, rng *random, shard *s) {
    const cropper *c = data;
    shard whole = {.count = 1, .input = c->input, .output = c->output};
    whole.inputs = or_exit(floats_new(nn_size(c->input)));
    whole.labels = or_exit(floats_new(c->whole.label_floats));
    const bool failed = canvas_new(c->input.width, c->input.height, &whole.canvas) ||
                        canvas_new(c->input.width, c->input.height, &whole.patch);
    or_exit(failed ? NULL : &whole);
    for (int i = 0; i < s->count; i++) {
        c->whole.draw(c->whole.data, held_out, random, &whole);
        const pixel_box box = choose_part(&whole, s->input.width, random);
        copy_part(whole.inputs, c->input, box, s->inputs + i * nn_size(s->input));
        float *weights = copy_part(whole.labels, c->output, box, s->labels + i * map_label_floats(s->output));
        memcpy(weights, whole.labels + nn_size(c->output), c->output.channels * sizeof(float));
    }
    canvas_free(&whole.canvas);
    canvas_free(&whole.patch);
    free(whole.inputs);
    free(whole.labels);
}

limbus_status crop_objective(objective whole, const nn_graph *graph, int side, cropper *memory, nn_graph *part,
                             objective *goal) {
    *memory = (cropper){whole, graph->nodes[0].shape, nn_output_shape(graph)};
    const nn_shape output = {side, side, memory->output.channels};
    *goal = (objective){memory, map_label_floats(output), draw_parts, whole.loss};
    *part = (nn_graph){0};
    if (side % 8 || side > min_int(memory->input.height, memory->input.width) ||
        nn_resized(graph, side, side, part) != LIMBUS_OK || !nn_same_shape(nn_output_shape(part), output))
        return FAIL(LIMBUS_BAD_ARGUMENT,
                    "crop must fit in the network's input, and be a multiple of 8 and of its coarsest step");
    return LIMBUS_OK;
}
