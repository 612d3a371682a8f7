/* The paths that look at images, and touch no gallery. */
#include "capture/calibration.h"
#include "cli/common/results.h"
#include "draw/overlay.h"
#include "image/image.h"
#include "server/pictures.h"
#include "server/routes.h"

enum { MAX_POINTS = 10000, MAX_POINTS_BYTES = 256 * MAX_POINTS, OVERLAY_SIDE = 1280 };

static limbus_status body_image(const request *r, const char *name, limbus_image *image) {
    byte_buffer file;
    *image = (limbus_image){0};
    TRY(body_file(r, name, &file));
    return limbus_image_decode(file.data, file.size, image);
}

static limbus_status body_sample(const request *r, const char *name, limbus_sample *sample) {
    limbus_image image;
    TRY(body_image(r, name, &image));
    const limbus_status status = limbus_make_sample(r->workspace, &image, sample);
    limbus_image_free(&image);
    return status;
}

static json_t *overlay_url(const request *r, const limbus_image *image, const limbus_irises *found,
                           const limbus_image *mask) {
    PIX *whole = draw_overlay(r->workspace, image, found, mask);
    const float scale = min_float((float)OVERLAY_SIDE / (float)max_int(image->width, image->height), 1);
    PIX *fitted = whole ? pixScaleGeneral(whole, scale, scale, 0, 0) : NULL;
    pixDestroy(&whole);
    return jpeg_url(fitted);
}

static limbus_status add_pictures(const request *r, const limbus_image *image, const limbus_irises *found,
                                  json_t *result) {
    bool with_mask, with_overlay;
    TRY(query_flag(r, "mask", &with_mask));
    TRY(query_flag(r, "overlay", &with_overlay));
    if (!with_mask && !with_overlay)
        return LIMBUS_OK;
    limbus_image mask;
    TRY(image_new(image->width, image->height, &mask));
    limbus_status status = limbus_draw_mask(found, &mask);
    if (!status && ((with_mask && json_object_set_new(result, "mask", png_url(image_to_pix(&mask)))) ||
                    (with_overlay && json_object_set_new(result, "overlay", overlay_url(r, image, found, &mask)))))
        status = FAIL_PLAIN(LIMBUS_NO_MEMORY);
    limbus_image_free(&mask);
    return status;
}

response post_segment(server *s, const request *r) {
    (void)s;
    limbus_image image = {0};
    limbus_irises found;
    bool contours;
    json_t *result = NULL;
    limbus_status status = query_flag(r, "contours", &contours);
    if (!status)
        status = body_image(r, NULL, &image);
    if (!status)
        status = limbus_segment(r->workspace, &image, &found);
    if (!status) {
        result = result_of_eyes(NULL, irises_json(&found, contours));
        status = add_pictures(r, &image, &found, result);
    }
    limbus_image_free(&image);
    return status ? failure(status, result) : json_response(200, result);
}

response post_quality(server *s, const request *r) {
    (void)s;
    limbus_image image;
    limbus_irises found;
    limbus_quality qualities[2];
    limbus_status status = body_image(r, NULL, &image);
    if (!status)
        status = assess_image(r->workspace, &image, &found, qualities);
    limbus_image_free(&image);
    return status ? failure(status, NULL) : json_response(200, result_of_eyes(NULL, qualities_json(&found, qualities)));
}

response post_compare(server *s, const request *r) {
    limbus_sample samples[2];
    limbus_comparison c = {0};
    const char *blamed = NULL;
    for (int i = 0; i < 2; i++) {
        const char *name = i ? "b" : "a";
        const limbus_status status = body_sample(r, name, &samples[i]);
        if (status && status < LIMBUS_NO_IRIS)
            return failure(status, json_pack("{s:s}", "image", name));
        if (status && !blamed) {
            blamed = name;
            c.reason = status;
        }
    }
    const limbus_status status = blamed ? LIMBUS_OK : limbus_compare_samples(s->engine, &samples[0], &samples[1], &c);
    if (status)
        return failure(status, NULL);
    json_t *result = comparison_json(&c, !blamed, s->settings.engine.threshold);
    if (c.reason)
        json_object_update_new(result, json_pack("{s:s*, s:o}", "image", blamed, "reason",
                                                 error_json(c.reason, limbus_status_message(c.reason))));
    return json_response(200, result);
}

static limbus_status read_point(json_t *entry, calibration_point *point) {
    for (int m = -1; m < MEASURES; m++) {
        const char *name = m < 0 ? "distance_cm" : MEASURE_NAMES[m];
        json_t *number = json_object_get(entry, name);
        if (!json_is_number(number) || fabs(json_number_value(number)) > 1e6)
            return FAIL(LIMBUS_BAD_ARGUMENT, "each point needs a number, '%s', of at most a million", name);
        *(m < 0 ? &point->distance : &point->measures[m]) = (float)json_number_value(number);
    }
    return LIMBUS_OK;
}

response post_calibrate(server *s, const request *r) {
    byte_buffer body;
    json_t *list = body_file(r, NULL, &body) == LIMBUS_OK && body.size <= MAX_POINTS_BYTES
                       ? json_loadb((const char *)body.data, body.size, 0, NULL)
                       : NULL;
    const size_t count = json_array_size(list);
    calibration_point points[MAX_POINTS];
    limbus_status status = count && count <= MAX_POINTS
                               ? LIMBUS_OK
                               : FAIL(LIMBUS_BAD_ARGUMENT, "send a JSON list of 1 to %d points", MAX_POINTS);
    for (size_t i = 0; !status && i < count; i++)
        status = read_point(json_array_get(list, i), &points[i]);
    json_decref(list);
    calibration c;
    if (!status)
        status = calibrate(points, (int)count,
                           (float[]){s->settings.engine.least_iris_radius, DEFAULT_LEAST_SNR, DEFAULT_LEAST_GAZE}, &c);
    return status ? failure(status, NULL) : json_response(200, calibration_json(&c));
}
