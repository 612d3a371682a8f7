#include "lab/preview.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/status.h"
#include "image/image.h"

enum { SHEET_WIDTH = 1920, SHEET_HEIGHT = 1200, PAIR = 2 /* the encoder's samples come in pairs */ };

static void put_tile(const shard *s, const limbus_image *sheet, int tile) {
    const canvas *c = &s->canvas;
    const int across = sheet->width / c->width;
    uint8_t *corner = image_row(sheet, tile / across * c->height) + tile % across * c->width;
    canvas_export(c, c->grey, &(limbus_image){corner, c->width, c->height, sheet->stride});
}

/* Each map has its own grey, rising to white for the last. */
static void shade_maps(const shard *s, const float *labels) {
    const int maps = s->output.channels;
    const float *weights = labels + nn_size(s->output);
    for (int i = 0; i < s->canvas.size; i++) {
        float grey = 0;
        for (int map = 0; map < maps; map++)
            grey += weights[map] > 0 ? labels[i * maps + map] * (float)(map + 1) / (float)maps : 0;
        s->canvas.grey[i] = grey;
    }
}

static void fill_sheet(const objective *goal, shard *s, bool with_maps, rng random, const limbus_image *sheet) {
    const int tiles = sheet->width / s->input.width * (sheet->height / s->input.height);
    for (int sample = 0, tile = 0; tile < tiles; sample = (sample + 1) % s->count) {
        if (sample == 0)
            goal->draw(goal->data, false, &random, s);
        const float *input = s->inputs + sample * nn_size(s->input);
        for (int i = 0; i < s->canvas.size; i++)
            s->canvas.grey[i] = 0.5f + 0.2f * input[i * s->input.channels];
        put_tile(s, sheet, tile++);
        if (with_maps) {
            shade_maps(s, s->labels + sample * goal->label_floats);
            put_tile(s, sheet, tile++);
        }
    }
}

limbus_status write_preview(const objective *goal, const nn_graph *graph, bool with_maps, uint64_t seed,
                            const char *path) {
    const nn_shape in = graph->nodes[0].shape;
    shard s = {.count = PAIR, .input = in, .output = nn_output_shape(graph)};
    s.inputs = floats_new(PAIR * nn_size(in));
    s.labels = floats_new(PAIR * goal->label_floats);
    limbus_image sheet = {0};
    limbus_status status =
        s.inputs && s.labels ? canvas_new(in.width, in.height, &s.canvas) : FAIL_PLAIN(LIMBUS_NO_MEMORY);
    if (!status)
        status = canvas_new(in.width, in.height, &s.patch);
    if (!status)
        status = image_new(max_int(SHEET_WIDTH / in.width / 2, 1) * 2 * in.width,
                           max_int(SHEET_HEIGHT / in.height, 1) * in.height, &sheet);
    if (!status) {
        fill_sheet(goal, &s, with_maps, random_stream(seed, 0), &sheet);
        status = image_write_png(&sheet, path);
    }
    limbus_image_free(&sheet);
    canvas_free(&s.canvas);
    canvas_free(&s.patch);
    free(s.inputs);
    free(s.labels);
    return status;
}
