#include "iris/regions.h"

#include "base/maths.h"

enum { MARKED = 1, VISITED = 2 };

static const float LEAST_PART = 0.15f; /* of the largest region's area */

typedef struct {
    pixel_box bounds;
    int area;
} region;

static pixel_box enclosing(pixel_box a, pixel_box b) {
    return (pixel_box){min_int(a.x0, b.x0), min_int(a.y0, b.y0), max_int(a.x1, b.x1), max_int(a.y1, b.y1)};
}

/* Gives the cells that are connected to `seed` the mark `to`, and leaves them in the queue. */
static region flood(region_finder *f, int seed, uint8_t to) {
    const uint8_t from = f->marks[seed];
    region r = {{GRID_SIDE, GRID_SIDE, 0, 0}, 1};
    f->queue[0] = (uint16_t)seed;
    f->marks[seed] = to;
    for (int done = 0; done < r.area; done++) {
        const int at = f->queue[done], x = at % GRID_SIDE, y = at / GRID_SIDE;
        const int next[] = {x > 0 ? at - 1 : at, x + 1 < GRID_SIDE ? at + 1 : at, y > 0 ? at - GRID_SIDE : at,
                            y + 1 < GRID_SIDE ? at + GRID_SIDE : at};
        r.bounds = enclosing(r.bounds, (pixel_box){x, y, x + 1, y + 1});
        for (int i = 0; i < COUNT(next); i++)
            if (f->marks[next[i]] == from) {
                f->marks[next[i]] = to;
                f->queue[r.area++] = (uint16_t)next[i];
            }
    }
    return r;
}

static bool is_part_of(region part, region main) {
    const pixel_box a = part.bounds, b = main.bounds;
    const int gap = max_int(max_int(a.x0 - b.x1, b.x0 - a.x1), max_int(a.y0 - b.y1, b.y0 - a.y1));
    return (float)part.area >= LEAST_PART * (float)main.area && gap < max_int(b.x1 - b.x0, b.y1 - b.y0);
}

pixel_box keep_main_region(region_finder *finder, bool with_parts) {
    region main = {0};
    int main_seed = -1;
    for (int seed = 0; seed < GRID_CELLS; seed++)
        if (finder->marks[seed] == MARKED) {
            const region found = flood(finder, seed, VISITED);
            if (found.area > main.area) {
                main = found;
                main_seed = seed;
            }
        }
    pixel_box kept = main.bounds;
    for (int seed = 0; seed < GRID_CELLS; seed++)
        if (finder->marks[seed] == VISITED) {
            const region found = flood(finder, seed, MARKED);
            if (seed == main_seed || (with_parts && is_part_of(found, main)))
                kept = enclosing(kept, found.bounds);
            else
                for (int i = 0; i < found.area; i++)
                    finder->marks[finder->queue[i]] = 0;
        }
    return kept;
}
