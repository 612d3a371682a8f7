#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/status.h"
#include "cli/common/command.h"
#include "cli/lab/synth_video.h"
#include "image/image.h"
#include "iris/networks.h"
#include "lab/dataset.h"

enum { MAX_PEOPLE = 1000000, MAX_CAPTURES = 100, MAX_SIDE = 4096 };

typedef struct {
    const char *out, *video, *from, *split;
    int people, captures, width, height, seed, frames, take;
    float radius, pupil;
    effect_set effects;
    bool surgery;
} arguments;

/* One picture to make. */
typedef struct {
    char name[32];
    const char *subject, *eye, *stage;
    bool usable_mask; /* the mask leaves out lashes and glints */
} picture;

static const struct argp_option OPTIONS[] = {
    {"out", 'o', "DIR", 0, "Where to write images/, masks/ and manifest.csv", 0},
    {"video", 'v', "FILE.mp4", 0, "Instead, film one person who walks up and blinks; its labels go to standard output",
     0},
    {"frames", 'F', "N", 0, "The video's frames, 30 a second (default 120)", 0},
    {"take", 't', "N", 0, "Another take films the same person again (default 1)", 0},
    {"people", 'n', "N", 0, "People to render, each with two eyes (default 2)", 0},
    {"captures", 'c', "N", 0, "Captures of each eye (default 2)", 0},
    {"seed", 's', "N", 0, "Another seed gives other people (default 1)", 0},
    {"width", 'W', "PX", 0, "Image width (default 640; of a video, 1920)", 0},
    {"height", 'H', "PX", 0, "Image height (default 480; of a video, 1080)", 0},
    {"radius", 'r', "PX", 0, "Iris radius (default 110)", 0},
    {"pupil", 'p', "RATIO", 0, "Pupil radius over iris radius (default: each eye's own)", 0},
    {"with", 'w', "EFFECT,...", 0, "Effects to apply to every image; 'list' names them", 0},
    {"surgery", 'S', 0, 0, "Make every image twice: with a cataract, and after its surgery", 0},
    {"from", 'f', "MANIFEST", 0, "Paint on the labelled real eyes of a manifest, instead of rendering", 0},
    {"split", 'x', "NAME", 0, "The split to take from that manifest, and to write (default train)", 0},
    {0},
};

static effect_set parse_effects(struct argp_state *state, char *list) {
    effect_set effects = 0;
    for (const char *name; (name = strsep(&list, ","));) {
        int which = 0;
        while (which < EFFECT_COUNT && strcmp(name, effect_name(which)) != 0)
            which++;
        if (strcmp(name, "list") == 0) {
            for (int i = 0; i < EFFECT_COUNT; i++)
                puts(effect_name(i));
            exit(EXIT_OK);
        }
        if (which == EFFECT_COUNT)
            argp_error(state, "there is no effect '%s'; '--with list' names them", name);
        effects |= (effect_set)1 << which;
    }
    return effects;
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    arguments *a = state->input;
    switch (key) {
    case 'o':
        a->out = text;
        break;
    case 'v':
        a->video = text;
        break;
    case 'F':
        a->frames = parse_integer(state, text, 1, MAX_FILM_FRAMES);
        break;
    case 't':
        a->take = parse_integer(state, text, 0, INT32_MAX);
        break;
    case 'n':
        a->people = parse_integer(state, text, 1, MAX_PEOPLE);
        break;
    case 'c':
        a->captures = parse_integer(state, text, 1, MAX_CAPTURES);
        break;
    case 's':
        a->seed = parse_integer(state, text, 0, INT32_MAX);
        break;
    case 'W':
        a->width = parse_integer(state, text, 16, MAX_SIDE);
        break;
    case 'H':
        a->height = parse_integer(state, text, 16, MAX_SIDE);
        break;
    case 'r':
        a->radius = (float)parse_number(state, text, 4, MAX_SIDE / 2.0);
        break;
    case 'p':
        a->pupil = (float)parse_number(state, text, 0.1, 0.85);
        break;
    case 'w':
        a->effects |= parse_effects(state, text);
        break;
    case 'S':
        a->surgery = true;
        break;
    case 'f':
        a->from = text;
        break;
    case 'x':
        a->split = text;
        break;
    case ARGP_KEY_END:
        a->width = a->width ? a->width : a->video ? 1920 : 640;
        a->height = a->height ? a->height : a->video ? 1080 : 480;
        if (!a->out == !a->video)
            argp_error(state, "give either --out or --video");
        if (a->video && (a->from || a->surgery || a->width % 2 || a->height % 2))
            argp_error(state, "a video has even sides, and takes neither --from nor --surgery");
        if (a->from && a->effects & WITH(SHUT))
            argp_error(state, "only rendered eyes can be shut");
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static void write_circle(FILE *line, const canvas *c, const pupil_shape *shape) {
    limbus_point points[BOUNDARY_POINTS];
    for (int i = 0; i < BOUNDARY_POINTS; i++) {
        const limbus_point direction = boundary_direction(i);
        points[i] = shape ? affine_apply(c->to_pixels, shape->centre.x + shape->radii[i] * direction.x,
                                         shape->centre.y + shape->radii[i] * direction.y)
                          : affine_apply(c->to_pixels, direction.x, direction.y);
    }
    limbus_circle circle = {0};
    fit_circle(points, BOUNDARY_POINTS, &circle);
    fprintf(line, ",%.2f,%.2f,%.2f", circle.x, circle.y, circle.r);
}

static void write_row(const arguments *a, const picture *p, const canvas *c, FILE *line) {
    const char *texts[] = {p->subject, p->eye, a->split, p->stage, p->usable_mask ? "usable" : "lids"};
    fprintf(line, "images/%s.png,masks/%s.png", p->name, p->name);
    for (int i = 0; i < COUNT(texts); i++) {
        char *cell = csv_cell("'", texts[i]);
        fprintf(line, ",%s", cell);
        free(cell);
    }
    if (a->effects & WITH(SHUT)) {
        fputs(",,,,,,", line);
    } else {
        write_circle(line, c, &c->pupil);
        write_circle(line, c, NULL);
    }
    fputc('\n', line);
}

static limbus_status write_picture(const arguments *a, const picture *p, canvas *c, FILE *line) {
    for (int i = 0; i < c->size; i++)
        c->spare[i] = c->iris[i] * (p->usable_mask ? c->clear[i] : 1) > 0.5f;
    limbus_image image;
    limbus_status status = image_new(c->width, c->height, &image);
    for (int is_mask = 0; is_mask < 2 && !status; is_mask++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s/%s.png", a->out, is_mask ? "masks" : "images", p->name);
        canvas_export(c, is_mask ? c->spare : c->grey, &image);
        status = image_write_png(&image, path);
    }
    limbus_image_free(&image);
    if (!status)
        write_row(a, p, c, line);
    return status;
}

/* Makes the picture once, or before and after surgery. */
static limbus_status make_stages(const arguments *a, picture p, eye_scene scene, uint64_t number, FILE *lines) {
    canvas c;
    TRY(scene.photo ? canvas_new(scene.photo->image.width, scene.photo->image.height, &c)
                    : canvas_new(a->width, a->height, &c));
    const size_t stem = strlen(p.name);
    limbus_status status = LIMBUS_OK;
    for (int after = 0; after <= a->surgery && !status; after++) {
        rng random = random_stream(~(uint64_t)a->seed, 2 * number + after);
        p.stage = !a->surgery ? "" : after ? "after" : "before";
        snprintf(p.name + stem, sizeof p.name - stem, "%s%s", a->surgery ? "_" : "", p.stage);
        scene.effects = a->effects | (a->surgery ? effects_of_surgery(scene.identity, after) : 0);
        scene.pupil_ratio = a->pupil;
        if (scene.photo)
            compose_eye(&c, &scene, &random);
        else
            compose_capture(&c, scene, a->radius, &random);
        status = write_picture(a, &p, &c, lines);
    }
    canvas_free(&c);
    return status;
}

static uint64_t person_of(const arguments *a, int index) {
    return random_stream(a->seed, index).state;
}

static limbus_status make_rendered(const arguments *a, int number, FILE *lines) {
    const int capture = number % a->captures, eye = number / a->captures, left = eye % 2;
    char subject[16];
    snprintf(subject, sizeof subject, "%03d", eye / 2 + 1);
    picture p = {.subject = subject, .eye = left ? "left" : "right", .usable_mask = true};
    snprintf(p.name, sizeof p.name, "%s_%c_%02d", subject, left ? 'L' : 'R', capture + 1);
    const uint64_t identity = eye_identity(person_of(a, eye / 2), left);
    return make_stages(a, p, (eye_scene){.identity = identity}, (uint64_t)eye * MAX_CAPTURES + capture, lines);
}

static limbus_status make_painted(const arguments *a, const manifest *m, int row, FILE *lines) {
    if (!manifest_in_split(m, row, a->split) || !row_has_circles(m, row))
        return LIMBUS_OK;
    example e = {0};
    limbus_status status = example_read_eye(m, row, NULL, &e);
    if (!status) {
        picture p = {.subject = manifest_text(m, row, "subject"), .eye = manifest_text(m, row, "eye")};
        p.usable_mask = e.labelled >> MAP_USABLE & 1;
        snprintf(p.name, sizeof p.name, "row%05d", m->rows[row].line);
        const eye_scene scene = {.photo = &e.photo, .identity = row_eye(m, row), .pose = e.photo.to_pixels};
        status = make_stages(a, p, scene, row, lines);
    }
    photo_free(&e.photo);
    return status;
}

/* Returns whether every picture was made. */
static bool make_all(const arguments *a, const manifest *m, FILE *list) {
    const int total = a->from ? m->row_count : 2 * a->people * a->captures;
    progress_bar bar = {0};
    bool complete = true;
    fputs("image,mask,subject,eye,split,stage,mask_kind,pupil_x,pupil_y,pupil_r,iris_x,iris_y,iris_r\n", list);
#pragma omp parallel for ordered schedule(dynamic)
    for (int i = 0; i < total; i++) {
        text_buffer buffer;
        FILE *lines = text_open(&buffer);
        const limbus_status status = a->from ? make_painted(a, m, i, lines) : make_rendered(a, i, lines);
#pragma omp ordered
        {
            if (status)
                report_error(NULL);
            complete &= !status;
            text_flush(&buffer, list);
            progress_show(&bar, i + 1, total, "");
        }
    }
    return complete;
}

static limbus_status prepare(const arguments *a, manifest *m, FILE **list) {
    if (a->from)
        TRY(manifest_read(a->from, m));
    char path[PATH_MAX];
    for (int is_mask = 0; is_mask < 2; is_mask++) {
        snprintf(path, sizeof path, "%s/%s", a->out, is_mask ? "masks" : "images");
        TRY(make_folder(path));
    }
    snprintf(path, sizeof path, "%s/manifest.csv", a->out);
    *list = fopen(path, "wxe"); /* never over somebody's labels */
    return *list ? LIMBUS_OK : FAIL(LIMBUS_FILE_ERROR, "cannot create %s: %s", path, strerror(errno));
}

int command_synth(int argc, char **argv) {
    static const struct argp PARSER = {.options = OPTIONS,
                                       .parser = parse_option,
                                       .doc =
                                           "Render near-infrared eyes of people who do not exist, with exact labels."};
    arguments a = {.split = "train", .people = 2, .captures = 2, .frames = 120, .take = 1, .seed = 1, .radius = 110};
    argp_parse(&PARSER, argc, argv, 0, NULL, &a);
    if (a.video) {
        const film_script script = {a.width, a.height, a.frames, person_of(&a, 0), a.take, a.effects};
        return write_film(script, a.video) ? report_error(a.video) : EXIT_OK;
    }
    manifest m = {0};
    FILE *list = NULL;
    int exit_status = prepare(&a, &m, &list) ? report_error(NULL) : make_all(&a, &m, list) ? EXIT_OK : EXIT_ERROR;
    if (list && fclose(list) != 0) {
        set_last_error("cannot write manifest.csv: %s", strerror(errno));
        exit_status = report_error(a.out);
    }
    if (exit_status == EXIT_OK)
        fprintf(stderr, "The images are in %s/images, listed in %s/manifest.csv\n", a.out, a.out);
    manifest_free(&m);
    return exit_status;
}
