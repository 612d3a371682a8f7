#include "capture/calibration.h"

#include <stdlib.h>

#include "base/maths.h"
#include "base/status.h"
#include "cli/common/command.h"

const char *const MEASURE_NAMES[MEASURES] = {"iris_radius", "snr", "height_to_width"};

static int by_distance_then(const void *first, const void *second, void *measure) {
    const calibration_point *a = first, *b = second;
    const int m = *(const int *)measure;
    const float difference = a->distance != b->distance ? a->distance - b->distance : a->measures[m] - b->measures[m];
    return (difference > 0) - (difference < 0);
}

static limbus_status take_medians(calibration_point *points, int count, int measure, calibration *c) {
    qsort_r(points, count, sizeof *points, by_distance_then, &measure);
    c->count = 0;
    for (int first = 0, end = 0; first < count; first = end, c->count++) {
        while (end < count && points[end].distance == points[first].distance)
            end++;
        if (c->count == MAX_DISTANCES)
            return FAIL(LIMBUS_TOO_LARGE, "there are over %d different distances", MAX_DISTANCES);
        c->distances[c->count] = points[first].distance;
        c->medians[measure][c->count] =
            (points[(first + end - 1) / 2].measures[measure] + points[(first + end) / 2].measures[measure]) / 2;
    }
    return LIMBUS_OK;
}

/* The part of the step from distance i to the next, as shares of it, over which all three straight lines pass. */
static bool passing_part(const calibration *c, int i, float *from, float *to) {
    *from = 0;
    *to = 1;
    for (int m = 0; m < MEASURES; m++) {
        const float here = c->medians[m][i] - c->limits[m], next = c->medians[m][i + 1] - c->limits[m];
        if (here < 0 && next < 0)
            return false;
        if (here < 0)
            *from = max_float(*from, here / (here - next));
        if (next < 0)
            *to = min_float(*to, here / (here - next));
    }
    return *from <= *to;
}

limbus_status calibrate(calibration_point *points, int count, const float limits[MEASURES], calibration *c) {
    *c = (calibration){.limits = {limits[MEASURE_RADIUS], limits[MEASURE_SNR]}};
    for (int m = 0; m < MEASURES; m++)
        TRY(take_medians(points, count, m, c));
    if (c->count < 2)
        return FAIL(LIMBUS_BAD_ARGUMENT, "calibration needs images at two distances or more");
    for (int i = 0; i < c->count; i++)
        c->limits[MEASURE_GAZE] =
            max_float(c->limits[MEASURE_GAZE], limits[MEASURE_GAZE] * c->medians[MEASURE_GAZE][i]);
    bool continues = false;
    float start = 0, from, to;
    for (int i = 0; i + 1 < c->count; i++) {
        const bool passes = passing_part(c, i, &from, &to);
        start = continues ? start : mix(c->distances[i], c->distances[i + 1], from);
        const float end = mix(c->distances[i], c->distances[i + 1], to);
        if (passes && (!c->works || end - start > c->farthest - c->nearest)) {
            c->works = true;
            c->nearest = start;
            c->farthest = end;
        }
        continues = passes && to == 1;
    }
    return LIMBUS_OK;
}

json_t *calibration_json(const calibration *c) {
    json_t *rows = json_array(), *limits = json_object();
    for (int i = 0; i < c->count; i++) {
        json_t *row = json_pack("{s:o}", "distance_cm", json_rounded(c->distances[i]));
        for (int m = 0; m < MEASURES; m++)
            json_object_set_new(row, MEASURE_NAMES[m], json_rounded(c->medians[m][i]));
        json_array_append_new(rows, row);
    }
    for (int m = 0; m < MEASURES; m++)
        json_object_set_new(limits, MEASURE_NAMES[m], json_rounded(c->limits[m]));
    return json_pack("{s:o?, s:o?, s:o?, s:o, s:o}", "nearest_cm", c->works ? json_rounded(c->nearest) : NULL,
                     "farthest_cm", c->works ? json_rounded(c->farthest) : NULL, "focus_cm",
                     c->works ? json_rounded((c->nearest + c->farthest) / 2) : NULL, "limits", limits, "medians", rows);
}
