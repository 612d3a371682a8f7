#include <stdlib.h>

#include "base/status.h"
#include "capture/calibration.h"
#include "cli/common/inputs.h"
#include "draw/plot.h"
#include "manifest/manifest.h"

typedef struct {
    inputs in;
    const char *plot;
    float least_snr, least_gaze;
    manifest manifest;
    calibration_point *points; /* two for each row */
    int point_count, exit_status;
} job;

static const struct argp_option OPTIONS[] = {
    {"plot", 'p', "FILE.png", 0, "Where to draw the three curves (default calibration.png)", 0},
    LEAST_RADIUS_OPTION,
    {"least-snr", 's', "RATIO", 0, "The least sclera-to-iris SNR (default 2)", 0},
    {"least-gaze", 'g', "SHARE", 0, "The least height-to-width ratio, as a share of the best (default 0.9)", 0},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state) {
    job *j = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &j->in;
    else if (key == 'p')
        j->plot = text;
    else if (key == 'r')
        parse_least_radius(state, text, &j->in);
    else if (key == 's')
        j->least_snr = (float)parse_number(state, text, 0, 1000);
    else if (key == 'g')
        j->least_gaze = (float)parse_number(state, text, 0, 1);
    else if (key == ARGP_KEY_END && j->in.count != 1)
        argp_error(state, "give one manifest");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

/* An image without an iris counts as zero on every measure: at that distance the station failed. */
static limbus_status measure_row(job *j, limbus_workspace *workspace, int row) {
    float distance;
    TRY(manifest_numbers(&j->manifest, row, "distance_cm", &distance, 1));
    limbus_image image;
    TRY(manifest_image(&j->manifest, row, "image", &image));
    limbus_irises found;
    limbus_quality q[2] = {0};
    const limbus_status status = assess_image(workspace, &image, &found, q);
    limbus_image_free(&image);
    for (int i = 0; i < (status ? 1 : found.count); i++)
        j->points[j->point_count++] = (calibration_point){distance, {q[i].iris_radius, q[i].snr, q[i].height_to_width}};
    return LIMBUS_OK;
}

static limbus_status draw(const job *j, const calibration *c) {
    static const char *const TITLES[MEASURES] = {"Iris radius (px)", "SNR, sclera to iris",
                                                 "Gaze: iris height / width"};
    plot_panel panels[MEASURES];
    for (int m = 0; m < MEASURES; m++)
        panels[m] = (plot_panel){TITLES[m],     "Distance (cm)", c->count,   c->distances,
                                 c->medians[m], c->limits[m],    c->nearest, c->farthest};
    return write_plot(panels, MEASURES, j->plot);
}

static void print_calibration(const job *j, const calibration *c) {
    const float focus = (c->nearest + c->farthest) / 2;
    if (j->in.json) {
        json_t *result = calibration_json(c);
        json_object_set_new(result, "plot", json_text(j->plot));
        print_json(result);
        return;
    }
    printf("%11s %16s %16s %16s\n", "distance_cm", MEASURE_NAMES[0], MEASURE_NAMES[1], MEASURE_NAMES[2]);
    for (int i = 0; i < c->count; i++)
        printf("%11.1f %16.1f %16.1f %16.2f\n", c->distances[i], c->medians[0][i], c->medians[1][i], c->medians[2][i]);
    printf("%11s %16.1f %16.1f %16.2f\n", "at least", c->limits[0], c->limits[1], c->limits[2]);
    if (c->works)
        printf("Working range: %.0f to %.0f cm. Focus at %.0f cm. The curves are in %s.\n", c->nearest, c->farthest,
               focus, j->plot);
    else
        printf("No distance meets all three limits. The curves are in %s.\n", j->plot);
}

static limbus_status run(job *j, limbus_workspace *workspace) {
    TRY(manifest_read(j->in.paths[0], &j->manifest));
    TRY(manifest_require(&j->manifest, "distance_cm"));
    j->points = or_exit(calloc(2 * (size_t)j->manifest.row_count + 1, sizeof *j->points));
    for (int row = 0; row < j->manifest.row_count; row++)
        if (measure_row(j, workspace, row))
            j->exit_status = report_error(NULL);
    calibration c;
    TRY(calibrate(j->points, j->point_count, (float[]){j->in.settings.least_iris_radius, j->least_snr, j->least_gaze},
                  &c));
    TRY(draw(j, &c));
    print_calibration(j, &c);
    j->exit_status = j->exit_status || c.works ? j->exit_status : EXIT_UNDECIDED;
    return LIMBUS_OK;
}

int command_calibrate(int argc, char **argv) {
    static const struct argp PARSER = {
        .options = OPTIONS,
        .parser = parse_option,
        .args_doc = "MANIFEST.csv",
        .doc = "From captures at known distances, find a camera's working range and where to focus. The manifest has "
               "the columns image and distance_cm.\vExit status: 0, or 2 after any error, or 3 if no distance works.",
        .children = INPUT_OPTIONS};
    job j = {.in = inputs_new(),
             .plot = "calibration.png",
             .least_snr = DEFAULT_LEAST_SNR,
             .least_gaze = DEFAULT_LEAST_GAZE};
    argp_parse(&PARSER, argc, argv, 0, NULL, &j);
    limbus_engine *engine = NULL;
    limbus_workspace *workspace = NULL;
    if (limbus_engine_open(&j.in.settings, &engine) || limbus_workspace_open(engine, &workspace) || run(&j, workspace))
        j.exit_status = report_error(NULL);
    free(j.points);
    manifest_free(&j.manifest);
    limbus_workspace_close(workspace);
    limbus_engine_close(engine);
    inputs_free(&j.in);
    return j.exit_status;
}
