#include "lab/eval/trial.h"

#include <stdlib.h>
#include <string.h>

#include "base/status.h"
#include "image/image.h"
#include "iris/engine.h"

static const double TOLERANCE = 0.1; /* of the iris's radius for circles, and of the span for eyes */

static void count_overlap(const limbus_image *truth, const limbus_image *mask, uint8_t level, double *values) {
    uint8_t brightest = 0; /* masks of 0 and 1 are as common as those of 0 and 255 */
    for (int y = 0; y < truth->height; y++)
        for (int x = 0; x < truth->width; x++)
            brightest |= image_row(truth, y)[x];
    const int white = brightest == 1 ? 1 : 128;
    long both = 0, either = 0;
    for (int y = 0; y < truth->height; y++)
        for (int x = 0; x < truth->width; x++) {
            const bool is_true = image_row(truth, y)[x] >= white, is_marked = image_row(mask, y)[x] >= level;
            both += is_true & is_marked;
            either += is_true | is_marked;
        }
    values[IOU] = either ? (double)both / (double)either : 1;
    values[F1] = 2 * values[IOU] / (1 + values[IOU]);
    values[E1] = 100.0 * (double)(either - both) / ((double)truth->width * truth->height);
}

/* An image that could not be read has no pixels, and so an empty mask. */
static limbus_status judge_mask(const item *it, const limbus_image *image, const limbus_irises *found, double *values) {
    limbus_image truth, mask = {0};
    TRY(limbus_image_read(it->mask, &truth));
    limbus_status status = image_new(truth.width, truth.height, &mask);
    if (image->pixels && (image->width != truth.width || image->height != truth.height))
        status = FAIL(LIMBUS_BAD_IMAGE, "the mask is %d x %d, and its image %d x %d", truth.width, truth.height,
                      image->width, image->height);
    if (!status)
        status = limbus_draw_mask(found, &mask);
    if (!status)
        count_overlap(&truth, &mask, it->mask_level, values);
    limbus_image_free(&truth);
    limbus_image_free(&mask);
    return status;
}

static void judge_circles(const item *it, outcome *o) {
    double *values = o->values;
    values[LOCATED] = 0;
    if (o->iris.r == 0)
        return;
    values[PUPIL_CENTRE] = length(o->pupil.x - it->pupil.x, o->pupil.y - it->pupil.y);
    values[PUPIL_RADIUS] = fabsf(o->pupil.r - it->pupil.r);
    values[IRIS_CENTRE] = length(o->iris.x - it->iris.x, o->iris.y - it->iris.y);
    values[IRIS_RADIUS] = fabsf(o->iris.r - it->iris.r);
    const double worst =
        fmax(fmax(values[PUPIL_CENTRE], values[PUPIL_RADIUS]), fmax(values[IRIS_CENTRE], values[IRIS_RADIUS]));
    values[LOCATED] = 100 * (worst < TOLERANCE * it->iris.r);
}

/* The area that two discs share, whose centres are `apart`. */
static double lens_area(double a, double b, double apart) {
    if (apart >= a + b || apart <= fabs(a - b))
        return apart >= a + b ? 0 : PI * pow(fmin(a, b), 2);
    const double angle_a = acos((apart * apart + a * a - b * b) / (2 * apart * a));
    const double angle_b = acos((apart * apart + b * b - a * a) / (2 * apart * b));
    return a * a * angle_a + b * b * angle_b - apart * a * sin(angle_a);
}

static void judge_eyes(const item *it, const limbus_eyes *found, double *values) {
    const double span = length(it->face[1].x - it->face[0].x, it->face[1].y - it->face[0].y);
    const double disc = EYE_DISC_RADIUS * span;
    double misses[2] = {INFINITY, INFINITY}, shared = 0, areas = 2 * PI * disc * disc;
    for (const limbus_eye *eye = found->eyes; eye < found->eyes + found->count; eye++) {
        const int side = eye->side == LIMBUS_LEFT;
        const double own_disc = EYE_DISC_RADIUS * eye->span;
        misses[side] = length(eye->x - it->face[side].x, eye->y - it->face[side].y);
        shared += lens_area(disc, own_disc, misses[side]);
        areas += PI * own_disc * own_disc;
    }
    values[WORSE_EYE] = fmin(fmax(misses[0], misses[1]) / span, 1);
    values[BOTH_EYES] = 100 * (values[WORSE_EYE] < TOLERANCE);
    values[DISC_IOU] = shared / (areas - shared);
}

/* Replaces the image by a smaller one, each of whose pixels is the mean of those that it covers. */
static limbus_status shrink_image(limbus_workspace *workspace, float shrink, limbus_image *image) {
    limbus_image small;
    TRY(image_new(max_int((int)((float)image->width * shrink), 1), max_int((int)((float)image->height * shrink), 1),
                  &small));
    const float scale = 1 / shrink, first = (scale - 1) / 2;
    float grey[WINDOW_MAX_WIDTH];
    for (int y = 0; y < small.height; y++)
        for (int left = 0; left < small.width; left += WINDOW_MAX_WIDTH) {
            const window strip = {first + (float)left * scale, first + (float)y * scale, scale,
                                  min_int(small.width - left, WINDOW_MAX_WIDTH), 1};
            resample(&workspace->resampler, image, strip, grey);
            for (int x = 0; x < strip.width; x++)
                image_row(&small, y)[left + x] = (uint8_t)(grey[x] + 0.5f);
        }
    limbus_image_free(image);
    *image = small;
    return LIMBUS_OK;
}

static void find_iris(const trial *t, limbus_workspace *workspace, const limbus_image *image, limbus_irises *found,
                      outcome *o) {
    if (!o->flaw)
        o->flaw = limbus_segment(workspace, image, found);
    if (!o->flaw) {
        o->pupil = found->irises[0].pupil.circle;
        o->iris = found->irises[0].iris.circle;
        o->confidence = found->irises[0].confidence;
        o->values[RADIUS_FOUND] = o->iris.r;
        o->flaw = specimen_make(t->matcher, workspace, image, found, &o->specimen);
    }
    if (!o->flaw)
        o->flaw = specimen_check(&o->specimen);
    o->values[IRIS_FOUND] = 100 * (found->count > 0);
    o->values[UNUSABLE] = 100 * (o->flaw != LIMBUS_OK);
}

static void note_fault(const trial *t, const item *it, const char *column, const char *path, json_t **messages) {
    if (it->line)
        set_last_error("%s, row %d, column '%s': %s: %s", t->data->source, it->line, column, path, limbus_last_error());
    else
        set_last_error("%s: %s", path, limbus_last_error());
    *messages = *messages ? *messages : json_array();
    json_array_append_new(*messages, json_text(limbus_last_error()));
}

static limbus_status try_one(void *context, limbus_workspace *workspace, int index, json_t **messages) {
    const trial *t = context;
    const collection *data = t->data;
    const item *it = &data->items[index];
    outcome *o = &t->outcomes[index];
    limbus_image image = {0};
    o->flaw = limbus_image_read(it->path, &image);
    if (!o->flaw && t->shrink < 1)
        o->flaw = shrink_image(workspace, t->shrink, &image);
    if (o->flaw)
        note_fault(t, it, "image", it->path, messages);

    limbus_eyes eyes = {0};
    const bool unlabelled = !data->has_identities && !data->has_circles && !data->has_faces && !it->mask;
    if (!o->flaw && (unlabelled || shows_face(it)))
        limbus_find_eyes(workspace, &image, &eyes);
    if (unlabelled)
        o->values[EYES_FOUND] = 100 * (eyes.count > 0);

    limbus_irises found = {.count = 0};
    if (!shows_face(it) || data->has_identities || it->mask || it->iris.r > 0)
        find_iris(t, workspace, &image, &found, o);
    if (!t->identities_only && shows_face(it))
        judge_eyes(it, &eyes, o->values);
    if (!t->identities_only && it->iris.r > 0)
        judge_circles(it, o);
    if (!t->identities_only && it->mask && judge_mask(it, &image, &found, o->values))
        note_fault(t, it, "mask", it->mask, messages);
    limbus_image_free(&image);
    return LIMBUS_OK;
}

static void report_faults(void *context, int index, limbus_status status, json_t *messages) {
    trial *t = context;
    or_exit(status ? NULL : &t->outcomes[index]); /* only opening a workspace can fail */
    for (size_t i = 0; i < json_array_size(messages); i++, t->unreadable++)
        if (!t->quiet) {
            set_last_error("%s", json_string_value(json_array_get(messages, i)));
            report_error(NULL);
        }
    json_decref(messages);
}

void trial_run(trial *t) {
    t->outcomes = or_exit(calloc(t->data->count, sizeof *t->outcomes));
    for (int i = 0; i < t->data->count; i++)
        for (figure f = 0; f < IMAGE_FIGURES; f++)
            t->outcomes[i].values[f] = NAN;
    run_batch(&(inputs){.settings.device = t->matcher->device, .count = t->data->count}, t->matcher->engine, try_one,
              report_faults, t);
}

void trial_free(trial *t) {
    for (int i = 0; t->outcomes && i < t->data->count; i++)
        specimen_free(&t->outcomes[i].specimen);
    free(t->outcomes);
    t->outcomes = NULL;
}
