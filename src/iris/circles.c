#include "iris/circles.h"

#include <string.h>

#include "base/status.h"
#include "iris/boundary.h"
#include "iris/segment.h"

enum { RAYS = BOUNDARY_POINTS, LEAST_VOTES = 8, TRIMMING_ROUNDS = 4, RADIUS_BINS = 128 };

static const float EDGE_NOISE = 0.02f; /* how far a true edge strays from its circle, in iris radii */
static const float HOUGH_BIN = 1.5f;   /* in such noises */
/* Of the pupil, in iris radii: beyond the first a fit is in doubt, and beyond the second it is no eye. */
static const float USUAL_OFF_CENTRE = 0.3f, MOST_OFF_CENTRE = 0.4f;

limbus_status circle_finder_named(const char *name, circle_finder *finder) {
    static const char *const NAMES[CIRCLE_FINDERS] = {"default", "mass", "lms", "hough", "mixed"};
    for (*finder = 0; *finder < CIRCLE_FINDERS; ++*finder)
        if (!name || strcmp(name, NAMES[*finder]) == 0)
            return LIMBUS_OK;
    return FAIL(LIMBUS_BAD_ARGUMENT, "there is no circle finder '%s'; choose mass, lms, hough or mixed", name);
}

/* ---- Centre of mass, in cells of the map ---- */

/* From a row's first marked cell to its last. */
typedef struct {
    int first, width;
} chord;

/* Of the main region among the marks. */
static void measure_chords(region_finder *memory, bool with_parts, chord chords[GRID_SIDE]) {
    keep_main_region(memory, with_parts);
    for (int y = 0; y < GRID_SIDE; y++) {
        const uint8_t *row = memory->marks + y * GRID_SIDE;
        const uint8_t *first = memchr(row, 1, GRID_SIDE), *last = memrchr(row, 1, GRID_SIDE);
        chords[y] = first ? (chord){(int)(first - row), (int)(last - first) + 1} : (chord){0};
    }
}

/* Only the widest rows count: the lids have cut the others, and unequally above and below. */
static limbus_circle circle_by_mass(const chord chords[GRID_SIDE]) {
    int widest = 0;
    for (int y = 0; y < GRID_SIDE; y++)
        widest = max_int(widest, chords[y].width);
    float mass = 1e-6f, sum_x = 0, sum_y = 0;
    for (int y = 0; y < GRID_SIDE; y++) {
        const float width = (float)chords[y].width, weight = max_float(width - 0.93f * (float)widest, 0);
        mass += weight;
        sum_x += weight * ((float)chords[y].first + (width - 1) / 2);
        sum_y += weight * (float)y;
    }
    return (limbus_circle){sum_x / mass, sum_y / mass, (float)widest / 2};
}

/* Without a map of its own, the pupil is the largest gap in the iris's chords. */
static void weigh_circles(region_finder *memory, const int8_t *iris_map, const int8_t *pupil_map, limbus_circle *pupil,
                          limbus_circle *iris) {
    chord chords[GRID_SIDE];
    for (int i = 0; i < GRID_CELLS; i++)
        memory->marks[i] = iris_map[i] > 0;
    measure_chords(memory, true, chords);
    *iris = circle_by_mass(chords);
    memset(memory->marks, 0, sizeof memory->marks);
    for (int y = 0; y < GRID_SIDE; y++)
        for (int i = y * GRID_SIDE + chords[y].first, end = i + chords[y].width; i < end; i++)
            memory->marks[i] = pupil_map ? pupil_map[i] > 0 : iris_map[i] <= 0;
    measure_chords(memory, false, chords);
    *pupil = circle_by_mass(chords);
}

/* ---- Edges, in pixels of the image ---- */

typedef struct {
    limbus_point points[RAYS]; /* clockwise */
    float votes[RAYS];         /* more at the sides than where lids come */
    int count;
} edge;

static void add_point(edge *e, limbus_point point, limbus_point direction) {
    e->votes[e->count] = 0.5f + square(direction.x);
    e->points[e->count++] = point;
}

/* Where rays from the pupil first enter the iris, and where they last leave it. The image's own edge is neither. */
static void trace_edges(const limbus_segmentation *s, const limbus_image *image, limbus_circle pupil, edge *inner,
                        edge *outer) {
    inner->count = outer->count = 0;
    for (int ray = 0; ray < RAYS; ray++) {
        const limbus_point towards = boundary_direction(ray);
        limbus_point crossings[2] = {0}; /* the last out of the iris, and the first into it */
        bool entered = false;
        float before = 0;
        for (int step = 0; step < GRID_SIDE; step++) {
            const float x = pupil.x + (float)step * s->maps.scale * towards.x;
            const float y = pupil.y + (float)step * s->maps.scale * towards.y;
            if (x < 0 || y < 0 || x > (float)(image->width - 1) || y > (float)(image->height - 1))
                break;
            const float here = map_at(s, s->maps.between_lids, x, y);
            if ((here > 0) != (before > 0) && !(here > 0 && entered)) {
                const float back = s->maps.scale * here / (here - before);
                crossings[here > 0] = (limbus_point){x - back * towards.x, y - back * towards.y};
                entered = true;
            }
            before = here;
        }
        if (entered)
            add_point(inner, crossings[1], towards);
        if (entered && before <= 0)
            add_point(outer, crossings[0], towards);
    }
}

/* ---- Least squares ---- */

/* Lids run across, so the edges that run up and down are the limbus. */
static edge steep_part(const edge *all) {
    edge steep = {.count = 0};
    for (int i = 0; i < all->count; i++) {
        const limbus_point before = all->points[(i + all->count - 1) % all->count];
        const limbus_point after = all->points[(i + 1) % all->count];
        if (fabsf(after.y - before.y) > fabsf(after.x - before.x))
            steep.points[steep.count++] = all->points[i];
    }
    return steep;
}

static float distance_off(limbus_circle c, limbus_point p) {
    return fabsf(length(p.x - c.x, p.y - c.y) - c.r);
}

/* Fits `trusted`, then again and again those of `all` that lie near the circle. */
static bool least_squares(edge trusted, const edge *all, float noise, limbus_circle *circle) {
    bool fitted = fit_circle(trusted.points, trusted.count, circle);
    for (int round = 0; fitted && round < TRIMMING_ROUNDS; round++) {
        float mean = 0;
        for (int i = 0; i < trusted.count; i++)
            mean += distance_off(*circle, trusted.points[i]) / (float)trusted.count;
        trusted.count = 0;
        for (int i = 0; i < all->count; i++)
            if (distance_off(*circle, all->points[i]) < max_float(2 * mean, noise))
                trusted.points[trusted.count++] = all->points[i];
        fitted = fit_circle(trusted.points, trusted.count, circle);
    }
    return fitted;
}

/* ---- Hough transform ---- */

/* Sets the radius about the circle's centre that gets most votes, and returns them. Bins are `noise` wide, and a
 * radius collects from three, so that it does not matter where they part. */
static float vote_for_radius(const edge *e, float noise, limbus_circle *circle) {
    float votes[RADIUS_BINS + 1] = {0};
    for (int i = 0; i < e->count; i++) {
        const float bin =
            clamp(length(e->points[i].x - circle->x, e->points[i].y - circle->y) / noise, 0, RADIUS_BINS - 1);
        const int below = (int)bin;
        votes[below] += e->votes[i] * (1 - (bin - (float)below));
        votes[below + 1] += e->votes[i] * (bin - (float)below);
    }
    float most = 0;
    for (int bin = 1; bin < RADIUS_BINS - 2; bin++) {
        const float sides = votes[bin - 1] + votes[bin + 1];
        if (votes[bin] + sides / 2 > most) {
            most = votes[bin] + sides / 2;
            circle->r = noise * ((float)bin + (votes[bin + 1] - votes[bin - 1]) / (votes[bin] + sides));
        }
    }
    return most;
}

/* Tries the centres within `reach` of the circle's, then a finer grid about the winner. Of two that
 * are nearly as good, the nearer wins. */
static bool hough(const edge *e, float reach, float noise, limbus_circle *circle) {
    const limbus_circle expected = *circle;
    float most = 0;
    for (int fine = 0; fine < 2; fine++) {
        const limbus_circle start = *circle;
        const float step = fine ? noise / 4 : noise;
        const int steps = fine ? 4 : (int)(reach / noise);
        for (int y = -steps; y <= steps; y++)
            for (int x = -steps; x <= steps; x++) {
                limbus_circle tried = {start.x + (float)x * step, start.y + (float)y * step, 0};
                const float strayed = length(tried.x - expected.x, tried.y - expected.y) / reach;
                const float votes = vote_for_radius(e, noise, &tried) / (1 + square(strayed));
                if (votes > most) {
                    most = votes;
                    *circle = tried;
                }
            }
    }
    return most >= LEAST_VOTES;
}

/* ---- Choosing ---- */

static bool could_be_eye(limbus_circle pupil, limbus_circle iris, float most_off_centre) {
    const float off_centre = length(pupil.x - iris.x, pupil.y - iris.y);
    return iris.r >= LEAST_SEGMENTED_RADIUS && pupil.r > 0.08f * iris.r && off_centre < most_off_centre * iris.r &&
           off_centre + pupil.r < 0.97f * iris.r;
}

/* Improves on the circles that the centres of mass gave. Where one method gives no eye, "mixed" takes the next. */
static bool fit_edges(circle_finder finder, const limbus_segmentation *s, const limbus_image *image,
                      limbus_circle *pupil, limbus_circle *iris) {
    edge inner, outer;
    trace_edges(s, image, *pupil, &inner, &outer);
    const bool mixed = finder != CIRCLES_LMS && finder != CIRCLES_HOUGH;
    const float noise = EDGE_NOISE * iris->r, reach = USUAL_OFF_CENTRE * iris->r;
    limbus_circle small, large;
    bool fitted =
        (finder == CIRCLES_LMS || (mixed && inner.count == RAYS)) && least_squares(inner, &inner, noise, &small) &&
        least_squares(steep_part(&outer), &outer, noise, &large) && could_be_eye(small, large, USUAL_OFF_CENTRE);
    if (!fitted && finder != CIRCLES_LMS) {
        small = *pupil;
        fitted = hough(&inner, reach, HOUGH_BIN * noise, &small);
        large = small;
        fitted =
            fitted && hough(&outer, reach, HOUGH_BIN * noise, &large) && could_be_eye(small, large, USUAL_OFF_CENTRE);
    }
    if (fitted) {
        *pupil = small;
        *iris = large;
    }
    return fitted || mixed;
}

static void set_boundary(limbus_circle circle, limbus_boundary *boundary) {
    boundary->circle = circle;
    for (int i = 0; i < BOUNDARY_POINTS; i++) {
        const limbus_point towards = boundary_direction(i);
        boundary->points[i] = (limbus_point){circle.x + circle.r * towards.x, circle.y + circle.r * towards.y};
    }
}

bool find_circles(circle_finder finder, region_finder *memory, const limbus_image *image, const int8_t *pupil_map,
                  limbus_segmentation *s) {
    const window grid = {s->maps.left, s->maps.top, s->maps.scale, GRID_SIDE, GRID_SIDE};
    limbus_circle pupil, iris;
    weigh_circles(memory, s->maps.between_lids, pupil_map, &pupil, &iris);
    pupil = circle_in_image(grid, pupil);
    iris = circle_in_image(grid, iris);
    if (pupil.r == 0 || (finder != CIRCLES_MASS && !fit_edges(finder, s, image, &pupil, &iris)))
        return false;
    set_boundary(pupil, &s->pupil);
    set_boundary(iris, &s->iris);
    return could_be_eye(pupil, iris, MOST_OFF_CENTRE) && iris.r < GRID_SIDE * grid.scale;
}
