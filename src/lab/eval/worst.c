#include "lab/eval/worst.h"

#include <stdlib.h>
#include <string.h>

#include "draw/overlay.h"
#include "image/files.h"
#include "image/image.h"

enum { WORST_IMAGES = 6, WORST_PAIRS = 4, PICTURE_WIDTH = 320, JPEG_QUALITY = 85 };

/* Takes ownership of `pix`. Returns NULL if that is NULL. */
static json_t *data_url(PIX *pix) {
    PIX *small = pix ? pixScaleToSize(pix, PICTURE_WIDTH, 0) : NULL;
    uint8_t *jpeg = NULL;
    size_t size = 0;
    int text_size = 0;
    char *text = small && !pixWriteMemJpeg(&jpeg, &size, small, JPEG_QUALITY, 0)
                     ? encodeBase64(jpeg, (int)size, &text_size)
                     : NULL;
    json_t *url = text ? json_sprintf("data:image/jpeg;base64,%.*s", text_size, text) : NULL;
    lept_free(text);
    lept_free(jpeg);
    pixDestroy(&small);
    pixDestroy(&pix);
    return url;
}

/* With a workspace, the segmentation is drawn on it, if there is one. */
static json_t *picture_of(limbus_workspace *workspace, const char *path) {
    limbus_image image, mask = {0};
    limbus_irises found;
    if (limbus_image_read(path, &image))
        return NULL;
    const bool segmented = workspace && !limbus_segment(workspace, &image, &found) &&
                           !image_new(image.width, image.height, &mask) && !limbus_draw_mask(&found, &mask);
    json_t *url = data_url(segmented ? draw_overlay(workspace, &image, &found, &mask) : image_to_pix(&image));
    limbus_image_free(&mask);
    limbus_image_free(&image);
    return url;
}

/* One image beside its true mask, or a pair. */
static json_t *case_of(limbus_workspace *workspace, const item *first, const item *second, json_t *note) {
    json_t *pictures = workspace ? json_array() : NULL;
    if (pictures) {
        json_array_append_new(pictures, picture_of(workspace, first->path));
        if (second || first->mask)
            json_array_append_new(pictures,
                                  second ? picture_of(workspace, second->path) : picture_of(NULL, first->mask));
    }
    return json_pack("{s:[o, o*], s:o, s:o*}", "images", json_text(first->name),
                     second ? json_text(second->name) : NULL, "note", note, "pictures", pictures);
}

/* By the best label that the image has; lower is worse. Without any, by the segmenter's own word. */
static double merit_of(const item *it, const outcome *o) {
    const double *v = o->values;
    if (!isnan(v[IOU]))
        return v[IOU];
    if (!isnan(v[DISC_IOU]))
        return v[DISC_IOU];
    if (!isnan(v[IRIS_CENTRE]))
        return 1 - fmax(fmax(v[PUPIL_CENTRE], v[PUPIL_RADIUS]), fmax(v[IRIS_CENTRE], v[IRIS_RADIUS])) / it->iris.r;
    return o->flaw ? o->confidence / 2 : o->confidence;
}

static json_t *note_on(const item *it, const outcome *o) {
    const double merit = merit_of(it, o);
    const char *flaw = o->flaw ? limbus_status_message(o->flaw) : "", *joint = o->flaw ? "; " : "";
    if (!isnan(o->values[IOU]) || !isnan(o->values[DISC_IOU]))
        return json_sprintf("IoU %.3f%s%s", merit, joint, flaw);
    if (!isnan(o->values[IRIS_CENTRE]))
        return json_sprintf("circles off by %.0f%% of the radius%s%s", 100 * (1 - merit), joint, flaw);
    return o->flaw ? json_string(flaw) : json_sprintf("confidence %.3f", merit);
}

static int by_merit(const void *first, const void *second, void *context) {
    const trial *t = context;
    const int a = *(const int *)first, b = *(const int *)second;
    const double lead = merit_of(&t->data->items[a], &t->outcomes[a]) - merit_of(&t->data->items[b], &t->outcomes[b]);
    return lead < 0 ? -1 : lead > 0 ? 1 : a - b;
}

static json_t *worst_images(const trial *t, limbus_workspace *workspace) {
    int *order = or_exit(calloc(t->data->count, sizeof *order));
    for (int i = 0; i < t->data->count; i++)
        order[i] = i;
    qsort_r(order, t->data->count, sizeof *order, by_merit, (void *)t);
    json_t *cases = json_array();
    for (int i = 0; i < min_int(t->data->count, WORST_IMAGES); i++) {
        const item *it = &t->data->items[order[i]];
        json_array_append_new(cases, case_of(workspace, it, NULL, note_on(it, &t->outcomes[order[i]])));
    }
    free(order);
    return cases;
}

/* One poor image spoils all its pairs, so each image is shown once. Those without an iris are among the worst images.
 */
static json_t *worst_pairs(const trial *t, limbus_workspace *workspace, const score_set *s) {
    bool *shown = or_exit(calloc(t->data->count, sizeof *shown));
    json_t *cases = json_array();
    for (const scored_pair *p = s->kept; p < s->kept + s->kept_count && json_array_size(cases) < WORST_PAIRS; p++) {
        if (p->level == NO_DISTANCE || shown[p->a] || shown[p->b])
            continue;
        shown[p->a] = shown[p->b] = true;
        json_array_append_new(cases, case_of(workspace, &t->data->items[p->a], &t->data->items[p->b],
                                             json_sprintf("distance %.3f", (double)p->level / DISTANCE_STEPS)));
    }
    free(shown);
    return cases;
}

json_t *worst_cases(const trial *t, const group *whole, bool pictures) {
    limbus_workspace *workspace = NULL;
    if (pictures && limbus_workspace_open(t->matcher->engine, &workspace))
        or_exit(NULL);
    json_t *cases =
        json_pack("{s:o, s:o, s:o}", "images", worst_images(t, workspace), "mated",
                  worst_pairs(t, workspace, &whole->mated), "others", worst_pairs(t, workspace, &whole->others));
    limbus_workspace_close(workspace);
    return cases;
}
