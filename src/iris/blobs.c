#include "iris/blobs.h"

#include <string.h>

#include "base/cpu.h"

static const float BLOB_LEVEL = -1.5f; /* a logit below even odds: a miss here is final, a false alarm is not */

/* Visits the connected pixels from `seed`. */
static blob flood(blob_finder *f, plane map, int seed) {
    int count = 0;
    float area = 0, sum_x = 0, sum_y = 0, peak = BLOB_LEVEL;
    f->queue[count++] = (uint16_t)seed;
    f->unvisited[seed] = false;
    for (int done = 0; done < count; done++) {
        const int at = f->queue[done], x = at % map.width, y = at / map.width;
        const int next[] = {x > 0 ? at - 1 : at, x + 1 < map.width ? at + 1 : at, y > 0 ? at - map.width : at,
                            y + 1 < map.height ? at + map.width : at};
        const float logit = map.values[at * map.step], weight = probability_of(logit);
        area += weight;
        sum_x += weight * (float)x;
        sum_y += weight * (float)y;
        peak = max_float(peak, logit);
        for (int i = 0; i < COUNT(next); i++)
            if (f->unvisited[next[i]]) {
                f->unvisited[next[i]] = false;
                f->queue[count++] = (uint16_t)next[i];
            }
    }
    return (blob){{sum_x / area, sum_y / area, sqrtf(area / PI)}, peak};
}

VECTORISED int find_blobs(blob_finder *memory, plane map, float least_radius, blob blobs[MAX_BLOBS]) {
    const int size = map.width * map.height;
    uint8_t *unvisited = memory->unvisited;
#pragma omp simd
    for (int i = 0; i < size; i++)
        unvisited[i] = map.values[i * map.step] > BLOB_LEVEL;
    int count = 0;
    for (const uint8_t *seed = memory->unvisited; (seed = memchr(seed, true, memory->unvisited + size - seed));) {
        const blob found = flood(memory, map, (int)(seed - memory->unvisited));
        if (found.circle.r < least_radius || (count == MAX_BLOBS && found.peak <= blobs[count - 1].peak))
            continue;
        count = min_int(count + 1, MAX_BLOBS);
        int place = count - 1;
        for (; place > 0 && blobs[place - 1].peak < found.peak; place--)
            blobs[place] = blobs[place - 1];
        blobs[place] = found;
    }
    return count;
}

/* How many steps of a ray lie well inside the region, judged by every other pixel. Interpolating is far slower. */
static int sure_steps(plane map, limbus_point from, limbus_point step) {
    enum { STRIDE = 2, FIXED_POINT = 16 };
    const float one = 1 << FIXED_POINT, sure = 2;
    const int dx = (int)(STRIDE * one * step.x), dy = (int)(STRIDE * one * step.y);
    int x = (int)(one * (clamp(from.x, -1, (float)map.width) + 0.5f)), steps = 0;
    int y = (int)(one * (clamp(from.y, -1, (float)map.height) + 0.5f));
    for (; x >= 0 && y >= 0 && x >> FIXED_POINT < map.width && y >> FIXED_POINT < map.height &&
           plane_at(map, x >> FIXED_POINT, y >> FIXED_POINT) > sure;
         x += dx, y += dy)
        steps += STRIDE;
    return max_int(steps - STRIDE - 1, 0);
}

int trace_outline(plane map, limbus_point inside, limbus_point points[BOUNDARY_POINTS]) {
    const float at_start = plane_sample(map, inside.x, inside.y);
    int count = 0;
    for (int ray = 0; ray < BOUNDARY_POINTS && at_start > 0; ray++) {
        const limbus_point step = boundary_direction(ray);
        int skipped = sure_steps(map, inside, step);
        float before = plane_sample(map, inside.x + (float)skipped * step.x, inside.y + (float)skipped * step.y);
        if (!(before > 0)) {
            skipped = 0;
            before = at_start;
        }
        for (int steps = skipped + 1;; steps++) {
            const float x = inside.x + (float)steps * step.x, y = inside.y + (float)steps * step.y;
            if (x < 0 || y < 0 || x > (float)(map.width - 1) || y > (float)(map.height - 1))
                break;
            const float here = plane_sample(map, x, y);
            if (!(here > 0)) {
                const float back = clamp(here / (here - before), 0, 1);
                points[count++] = (limbus_point){x - back * step.x, y - back * step.y};
                break;
            }
            before = here;
        }
    }
    return count;
}
