#include "lab/eval/evaluate.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/maths.h"
#include "lab/eval/summary.h"
#include "lab/eval/worst.h"

enum { RESOLUTION_STEPS = 11, LEAST_STUDIED_RADIUS = 18 /* pixels */ };

void evaluation_start(const evaluation *e) {
    fputs(SCORE_LOG_HEADER, e->scores);
    fputs("system,image,status,pupil_x,pupil_y,pupil_r,iris_x,iris_y,iris_r", e->images);
    for (figure f = IOU; f < IMAGE_FIGURES; f++)
        if (f != RADIUS_FOUND)
            fprintf(e->images, ",%s", FIGURES[f].key);
    fputc('\n', e->images);
}

bool logs_every_pair(const evaluation *e, const collection *data) {
    return e->all_scores || (double)data->count * (data->count - 1) / 2 <= MOST_LOGGED_PAIRS;
}

static void write_number(FILE *file, double value) {
    if (isnan(value))
        fputc(',', file);
    else
        fprintf(file, ",%.6g", value);
}

static void write_images(const trial *t, const char *system, FILE *file) {
    for (int i = 0; i < t->data->count; i++) {
        const outcome *o = &t->outcomes[i];
        char *name = csv_cell("./", t->data->items[i].name);
        fprintf(file, "%s,%s,%s", system, name, limbus_status_code(o->flaw));
        free(name);
        const float circles[] = {o->pupil.x, o->pupil.y, o->pupil.r, o->iris.x, o->iris.y, o->iris.r};
        for (int k = 0; k < COUNT(circles); k++)
            write_number(file, o->iris.r > 0 ? circles[k] : NAN);
        for (figure f = IOU; f < IMAGE_FIGURES; f++)
            if (f != RADIUS_FOUND)
                write_number(file, o->values[f]);
        fputc('\n', file);
    }
}

/* {CODE: images} */
static json_t *failures_of(const trial *t) {
    json_t *failures = json_object();
    for (const outcome *o = t->outcomes; o < t->outcomes + t->data->count; o++)
        if (o->flaw) {
            const char *code = limbus_status_code(o->flaw);
            json_object_set_new(failures, code, json_integer(json_integer_value(json_object_get(failures, code)) + 1));
        }
    return failures;
}

static json_t *sensor_name(const collection *data, int sensor) {
    return json_text(sensor == ALL_SENSORS ? "all" : sensor == ACROSS_SENSORS ? "across" : data->sensor_names[sensor]);
}

static json_t *summarise_splits(const trial *t, const group_list *list, int resamples) {
    static const char *const PAIRING_NAMES[PAIRINGS] = {"all", "before-before", "after-after", "before-after"};
    json_t *splits = json_array();
    for (const group *g = list->groups + 1; g < list->groups + list->count; g++) {
        if (g->sensor == ACROSS_SENSORS && g->mated.total == 0)
            continue;
        json_t *split =
            json_pack("{s:o, s:s}", "sensor", sensor_name(t->data, g->sensor), "pairing", PAIRING_NAMES[g->pairing]);
        json_object_update_new(split, summarise_group(t, g, resamples));
        json_array_append_new(splits, split);
    }
    return splits;
}

static json_t *resolution_step(double shrink, double full_radius, const json_t *summary) {
    return json_pack("{s:o, s:o, s:O, s:O}", "scale", json_rounded(shrink), "radius_px",
                     json_rounded(shrink * full_radius), "figures", json_object_get(summary, "figures"), "intervals",
                     json_object_get(summary, "intervals"));
}

/* The images are shrunk by equal factors, until their median iris is about as small as one that can be found. */
static json_t *study_resolution(const evaluation *e, const collection *data, const matcher *m,
                                const json_t *full_size) {
    const double radius =
        json_number_value(json_object_get(json_object_get(full_size, "figures"), FIGURES[RADIUS_FOUND].key));
    json_t *steps = json_array();
    for (int step = 0; step < RESOLUTION_STEPS && radius > 0; step++) {
        const double shrink = pow(fmin(LEAST_STUDIED_RADIUS / radius, 0.5), (double)step / (RESOLUTION_STEPS - 1));
        trial t = {.data = data, .matcher = m, .shrink = (float)shrink, .identities_only = true, .quiet = true};
        trial_run(&t);
        group_list list = tally_groups(&t, false, (score_log){0});
        json_t *summary = summarise_group(&t, list.groups, e->resamples);
        json_array_append_new(steps, resolution_step(shrink, radius, summary));
        json_decref(summary);
        group_list_free(&list);
        trial_free(&t);
    }
    return steps;
}

json_t *evaluate_system(evaluation *e, const collection *data, const matcher *m, const char *name) {
    trial t = {.data = data, .matcher = m, .shrink = 1, .quiet = e->has_run};
    const double started = seconds_now();
    trial_run(&t);
    const double rate = data->count / (seconds_now() - started);
    e->unreadable = t.unreadable;
    e->has_run = true;

    char *cell = csv_cell("./", name);
    write_images(&t, cell, e->images);
    group_list list = tally_groups(&t, true, (score_log){e->scores, cell, logs_every_pair(e, data)});
    free(cell);

    json_t *system = json_pack("{s:o, s:o, s:o, s:o}", "name", json_text(name), "threshold", json_rounded(m->threshold),
                               "images_per_s", json_rounded(rate), "failures", failures_of(&t));
    json_object_update_new(system, summarise_group(&t, list.groups, e->resamples));
    json_object_set_new(system, "splits", summarise_splits(&t, &list, e->resamples));
    json_object_set_new(system, "worst", worst_cases(&t, list.groups, e->pictures));
    group_list_free(&list);
    trial_free(&t);
    if (e->resolution)
        json_object_set_new(system, "resolution", study_resolution(e, data, m, system));
    return system;
}
