/* A camera's working range: the distances at which the iris is large enough, clear of noise, and open to view. */
#pragma once

#include <jansson.h>

#include "limbus/limbus.h"

enum { MEASURE_RADIUS, MEASURE_SNR, MEASURE_GAZE, MEASURES };
enum { MAX_DISTANCES = 1000 };

#define DEFAULT_LEAST_SNR 2.0f
#define DEFAULT_LEAST_GAZE 0.9f

extern const char *const MEASURE_NAMES[MEASURES];

typedef struct {
    float distance;
    float measures[MEASURES];
} calibration_point;

typedef struct {
    int count; /* of distinct distances, in rising order */
    float distances[MAX_DISTANCES], medians[MEASURES][MAX_DISTANCES];
    float limits[MEASURES];
    bool works;
    float nearest, farthest; /* the longest stretch over which all three curves meet their limits */
} calibration;

/* The gaze's limit is a share of its best median, since people's lids differ. Reorders the points. */
limbus_status calibrate(calibration_point *points, int count, const float limits[MEASURES], calibration *c);
/* {"nearest_cm", "farthest_cm", "focus_cm", "limits", "medians"}; the first three are null if no distance works. */
json_t *calibration_json(const calibration *c);
