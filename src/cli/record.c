#include "limbus/record.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/file.h"
#include "base/status.h"
#include "cli/common/inputs.h"
#include "image/image.h"

typedef struct {
    inputs in;
    const char *out, *extract;
    limbus_side side;
    limbus_record_format format;
    bool crop;
    limbus_workspace *workspace;
    limbus_irises found;
    limbus_record_image eyes[LIMBUS_MAX_RECORD_IMAGES];
    int count;
} job;

static const struct argp_option OPTIONS[] = {
    {"out", 'o', "FILE.iso", 0, "Write one record, of the 2011 edition, with the irises of one person's images", 0},
    {"side", 's', "left|right", 0, "Which eye the close-ups show, where the input does not say", 0},
    {"crop", 'c', 0, 0, "Keep only the iris and its margins; a face is always cropped", 0},
    {"jpeg2000", 'j', 0, 0, "Store lossless JPEG 2000 instead of PNG", 0},
    {"extract", 'x', "DIR", 0, "Write each listed image there, as NUMBER-SIDE.png", 0},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state) {
    job *j = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &j->in;
    else if (key == 'o')
        j->out = text;
    else if (key == 'x')
        j->extract = text;
    else if (key == 'c')
        j->crop = true;
    else if (key == 'j')
        j->format = LIMBUS_RECORD_JPEG_2000;
    else if (key == 's' && strcasecmp(text, "left") != 0 && strcasecmp(text, "right") != 0)
        argp_error(state, "the side is left or right, not '%s'", text);
    else if (key == 's')
        j->side = strcasecmp(text, "left") == 0 ? LIMBUS_LEFT : LIMBUS_RIGHT;
    else if (key == ARGP_KEY_END && j->in.count == 0)
        argp_error(state, "give records to list, or --out and images");
    else if (key == ARGP_KEY_END && j->extract && (j->out || j->in.count > 1))
        argp_error(state, "--extract takes one record, and no --out");
    else if (key == ARGP_KEY_END && !j->out && (j->side || j->crop || j->format))
        argp_error(state, "--side, --crop and --jpeg2000 need --out");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

/* Copies the image, or the part about the iris. What lies off the image is black. */
static limbus_status copy_pixels(const limbus_image *from, bool crop, limbus_record_image *to) {
    const int width = crop ? (int)(3.2f * to->iris.r + 0.5f) : from->width;
    const int height = crop ? (int)(2.4f * to->iris.r + 0.5f) : from->height;
    const int left = crop ? (int)lroundf(to->iris.x) - width / 2 : 0;
    const int top = crop ? (int)lroundf(to->iris.y) - height / 2 : 0;
    TRY(image_new(width, height, &to->image));
    for (int y = max_int(top, 0); y < min_int(top + height, from->height); y++)
        for (int x = max_int(left, 0); x < min_int(left + width, from->width); x++)
            image_row(&to->image, y - top)[x - left] = image_row(from, y)[x];
    to->iris.x -= (float)left;
    to->iris.y -= (float)top;
    to->cropped |= crop;
    return LIMBUS_OK;
}

static limbus_status add_irises(job *j, const limbus_record_image *source) {
    limbus_quality qualities[2];
    TRY(assess_image(j->workspace, &source->image, &j->found, qualities));
    for (int i = 0; i < j->found.count; i++, j->count++) {
        if (j->count == LIMBUS_MAX_RECORD_IMAGES)
            return FAIL(LIMBUS_TOO_LARGE, "a record holds at most %d images", LIMBUS_MAX_RECORD_IMAGES);
        const limbus_side in_face = j->found.irises[i].eye.side;
        limbus_record_image *eye = &j->eyes[j->count];
        *eye = *source;
        eye->side = source->side ? source->side : in_face ? in_face : j->side;
        eye->quality = clamp_int((int)(qualities[i].score + 0.5f), 1, 100);
        eye->iris = j->found.irises[i].iris.circle;
        TRY(copy_pixels(&source->image, j->crop || in_face, eye));
    }
    return LIMBUS_OK;
}

static limbus_status list_image(const job *j, const char *path, int number, const limbus_record_image *r) {
    const char *side = side_name(r->side);
    char file[PATH_MAX] = "", captured[32] = "";
    if (j->extract) {
        snprintf(file, sizeof file, "%s/%d-%s.png", j->extract, number, side ? side : "unknown");
        TRY(make_folder(j->extract));
        TRY(image_write_png(&r->image, file));
    }
    struct tm when;
    if (r->captured && gmtime_r(&(time_t){r->captured}, &when))
        strftime(captured, sizeof captured, "%Y-%m-%dT%H:%M:%SZ", &when);
    if (j->in.json) {
        print_json(json_pack("{s:o, s:i, s:s?, s:i, s:i, s:b, s:o?, s:s?, s:o*}", "image", json_text(path), "number",
                             number, "side", side, "width", r->image.width, "height", r->image.height, "cropped",
                             r->cropped, "quality", r->quality ? json_integer(r->quality) : NULL, "captured",
                             r->captured ? captured : NULL, "file", j->extract ? json_text(file) : NULL));
        return LIMBUS_OK;
    }
    printf("%s  %d  %s eye  %d x %d", path, number, side ? side : "unknown", r->image.width, r->image.height);
    if (r->quality)
        printf("  quality %d", r->quality);
    printf("%s%s%s%s\n", r->captured ? "  " : "", captured, j->extract ? "  " : "", file);
    return LIMBUS_OK;
}

static limbus_status take_file(job *j, const char *path) {
    byte_buffer file;
    TRY(file_read(path, LIMBUS_MAX_IMAGE_BYTES, &file));
    const bool plain_image = j->out && !limbus_is_record(file.data, file.size);
    int count = 1;
    limbus_status status = plain_image ? LIMBUS_OK : limbus_record_count(file.data, file.size, &count);
    for (int i = 0; !status && i < count; i++) {
        limbus_record_image r = {0};
        status = plain_image ? limbus_image_decode(file.data, file.size, &r.image)
                             : limbus_record_decode(file.data, file.size, i, &r);
        if (!status)
            status = j->out ? add_irises(j, &r) : list_image(j, path, i + 1, &r);
        limbus_image_free(&r.image);
    }
    free(file.data);
    return status;
}

static int take_files(job *j) {
    int exit_status = EXIT_OK;
    for (int i = 0; i < j->in.count; i++) {
        const limbus_status status = take_file(j, j->in.paths[i]);
        if (status)
            report_failure(&j->in, j->in.paths[i], status);
        exit_status = worse_exit(exit_status, status);
    }
    return exit_status;
}

static limbus_status save(const job *j) {
    if (j->count == 0)
        return FAIL(LIMBUS_NO_IRIS, "no image showed an iris, so %s was not written", j->out);
    byte_buffer record;
    TRY(limbus_record_encode(j->eyes, j->count, j->format, &record.data, &record.size));
    limbus_status status = file_write(j->out, record.data, record.size);
    limbus_record_free(record.data);
    for (int i = 0; !status && i < j->count; i++)
        status = list_image(j, j->out, i + 1, &j->eyes[i]);
    return status;
}

static int write_record(job *j) {
    limbus_engine *engine = NULL;
    int exit_status = EXIT_OK;
    limbus_status status = limbus_engine_open(&j->in.settings, &engine);
    if (!status)
        status = limbus_workspace_open(engine, &j->workspace);
    if (!status) {
        exit_status = take_files(j);
        status = save(j);
    }
    if (status)
        report_error(NULL);
    for (int i = 0; i < j->count; i++)
        limbus_image_free(&j->eyes[i].image);
    limbus_workspace_close(j->workspace);
    limbus_engine_close(engine);
    return worse_exit(exit_status, status);
}

int command_record(int argc, char **argv) {
    static const struct argp PARSER = {
        .options = OPTIONS,
        .parser = parse_option,
        .args_doc = "RECORD...\n--out FILE.iso IMAGE|RECORD|FOLDER...",
        .doc = "List, unpack or write ISO/IEC 19794-6 iris records. The other commands read a record as they do an "
               "image.\vExit status: 0 done, 2 error, 3 an image showed no iris and was left out.",
        .children = INPUT_OPTIONS};
    job j = {.in = inputs_new()};
    argp_parse(&PARSER, argc, argv, 0, NULL, &j);
    const int exit_status = j.out ? write_record(&j) : take_files(&j);
    inputs_free(&j.in);
    return exit_status;
}
