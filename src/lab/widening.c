#include "lab/widening.h"

#include <string.h>

#include "base/memory.h"

int widening_of(const nn_product *p, int lanes) {
    if (p->out_column != p->channels || p->a_column > p->steps)
        return 1;
    int group = lanes / p->channels;
    while (group > 1 && p->columns % group)
        group--;
    return group > 1 ? group : 1;
}

size_t widened_floats(int runs, int steps, int shift) {
    return ((size_t)runs * (steps + (size_t)VECTOR_FLOATS * shift) + 1) * VECTOR_FLOATS;
}

nn_product widened_shape(nn_product p, int group) {
    p.steps += (group - 1) * (int)p.a_column;
    p.columns /= group;
    p.channels *= group;
    p.a_column *= group;
    p.out_column *= group;
    return p;
}

/* Where a weight's copy for one pixel of the group lies in the widened kernel. */
static size_t wide_index(const nn_product *p, int group, int pixel, int run, int step) {
    const size_t wide_steps = p->steps + (group - 1) * p->a_column;
    return ((run * wide_steps + pixel * p->a_column + step) * group + pixel) * p->channels;
}

nn_product widened(nn_product p, int group, float *memory) {
    if (group == 1)
        return p;
    nn_product wide = widened_shape(p, group);
    const size_t size = (size_t)wide.runs * wide.steps * wide.channels;
    wide.b = memset(memory, 0, size * sizeof(float));
    wide.bias = p.bias ? memory + size : NULL;
    for (int pixel = 0; pixel < group; pixel++) {
        for (int run = 0; run < p.runs; run++)
            for (int step = 0; step < p.steps; step++)
                memcpy(memory + wide_index(&p, group, pixel, run, step),
                       p.b + ((size_t)run * p.steps + step) * p.channels, p.channels * sizeof(float));
        if (p.bias)
            memcpy(memory + size + pixel * p.channels, p.bias, p.channels * sizeof(float));
    }
    return wide;
}

void fold_widened(const nn_product *p, int group, const float *wide, float *gradients) {
    for (int run = 0; run < p->runs; run++)
        for (int step = 0; step < p->steps; step++, gradients += p->channels)
            for (int pixel = 0; pixel < group; pixel++)
                for (int c = 0; c < p->channels; c++)
                    gradients[c] += wide[wide_index(p, group, pixel, run, step) + c];
}
