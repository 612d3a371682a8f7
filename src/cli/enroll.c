#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/maths.h"
#include "base/status.h"
#include "cli/common/eye_files.h"
#include "cli/common/gallery_json.h"
#include "cli/common/gallery_options.h"
#include "cli/roll.h"

enum { PEOPLE_PER_THREAD = 16 }; /* encoded side by side, before they are stored in order */

typedef struct {
    int end;              /* of its entries in the enrolment */
    limbus_status status; /* of reading it */
    char *message;
} file_outcome;

typedef struct {
    const roll_entry *files;
    int count;
    limbus_enrolment *enrolment;
    file_outcome *outcomes;
} applicant;

typedef struct {
    inputs in;
    gallery_options options;
    const char *name;
    limbus_side side;
    unsigned flags;
    bool resume;
    roll roll;

    limbus_engine *engine;
    limbus_gallery *gallery;
    int enrolled, unchanged, failed, refused_images, exit_status;
    text_buffer problems; /* shown at the end of a bulk run */
} job;

static const struct argp_option OPTIONS[] = {
    {"name", 'n', "NAME", 0, "Whose images these are", 0},
    {"side", 's', "left|right", 0, "Which of the person's eyes they show, if you are sure", 0},
    {"allow-duplicate", 'd', 0, 0, "Enrol an eye even if it is enrolled under another name", 0},
    {"allow-poor", 'p', 0, 0, "Keep any image that can be compared at all, where no better can be had", 0},
    {"new", 'w', 0, 0, "Refuse a name that is enrolled, rather than add to that person", 0},
    {"resume", 'u', 0, 0, "Pass over names that are enrolled, without reading their images", 0},
    LEAST_RADIUS_OPTION,
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state) {
    job *j = state->input;
    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = &j->in;
        state->child_inputs[1] = &j->options;
    } else if (key == 'n') {
        j->name = text;
    } else if (key == 's') {
        if (!(j->side = side_named(text)))
            argp_error(state, "the side is left or right, not '%s'", text);
    } else if (key == 'd' || key == 'p' || key == 'w') {
        j->flags |= key == 'd' ? LIMBUS_ALLOW_DUPLICATE : key == 'p' ? LIMBUS_ALLOW_POOR : LIMBUS_NEW_PERSON;
    } else if (key == 'u') {
        j->resume = true;
    } else if (key == 'r') {
        parse_least_radius(state, text, &j->in);
    } else if (key == ARGP_KEY_ARG && !j->name) { /* argp gives all options first */
        if (roll_add_source(&j->roll, text))
            argp_failure(state, EXIT_ERROR, 0, "%s", limbus_last_error());
    } else if (key == ARGP_KEY_END && !j->in.count && !j->roll.count) {
        argp_error(state, "give --name and images, or a folder of people, or a manifest");
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static limbus_status add_file(limbus_enrolment *enrolment, limbus_workspace *workspace, const roll_entry *entry) {
    if (!entry->path[0])
        return FAIL(LIMBUS_BAD_ARGUMENT, "a row of the manifest names no image");
    byte_buffer file;
    TRY(file_read(entry->path, LIMBUS_MAX_IMAGE_BYTES, &file));
    const limbus_status status = enrol_from_bytes(enrolment, workspace, file, entry->side);
    free(file.data);
    return status;
}

static void gather(applicant *a, limbus_workspace *workspace) {
    limbus_enrolment_open(&a->enrolment);
    or_exit(a->enrolment);
    a->outcomes = or_exit(calloc((size_t)a->count, sizeof *a->outcomes));
    for (int i = 0, end = 0; i < a->count && a->count <= LIMBUS_MAX_ENROLMENT_EYES; i++) {
        const limbus_status status = add_file(a->enrolment, workspace, &a->files[i]);
        while (limbus_enrolment_eye_at(a->enrolment, end))
            end++;
        a->outcomes[i] = (file_outcome){end, status, status ? or_exit(strdup(limbus_last_error())) : NULL};
    }
}

/* 1 is a refusal, as "no match" is for other commands. */
static void note_exit(job *j, limbus_status status) {
    const bool refusal = status == LIMBUS_DUPLICATE || status == LIMBUS_OTHER_PERSON || status == LIMBUS_NAME_TAKEN;
    j->exit_status = refusal ? max_int(j->exit_status, EXIT_NO_MATCH) : worse_exit(j->exit_status, status);
}

/* Notes each refused image among the problems, and returns a JSON object for each file. */
static json_t *report_files(job *j, const applicant *a, limbus_status overall) {
    json_t *files = json_array();
    for (int i = 0, entry = 0; i < a->count; i++) {
        const file_outcome *o = &a->outcomes[i];
        json_t *eyes = json_array();
        for (; entry < o->end; entry++) {
            const limbus_enrolment_eye *eye = limbus_enrolment_eye_at(a->enrolment, entry);
            json_array_append_new(eyes, enrolment_eye_json(eye));
            j->refused_images += eye->status && !overall;
            if (eye->status && (eye->status != overall || overall >= LIMBUS_NO_IRIS))
                fprintf(j->problems.stream, "limbus: %s: %s%snot enrolled: %s\n", a->files[i].path,
                        eye->side ? side_name(eye->side) : "", eye->side ? " eye " : "",
                        limbus_status_message(eye->status));
        }
        if (o->status)
            fprintf(j->problems.stream, "limbus: %s: %s\n", a->files[i].path, o->message);
        j->refused_images += o->status && !overall;
        note_exit(j, o->status);
        json_array_append_new(files, json_pack("{s:o, s:o, s:o*}", "image", json_text(a->files[i].path), "eyes", eyes,
                                               "error", o->status ? error_json(o->status, o->message) : NULL));
    }
    return files;
}

static void print_enrolled(const limbus_enrolled *e) {
    const limbus_person *p = &e->person;
    printf("%s: %s, %d %s, %d sample%s\n", p->name,
           e->is_new     ? "enrolled"
           : !e->stored  ? "enrolled already"
           : e->new_eyes ? "second eye added"
                         : "updated",
           p->eyes, p->eyes == 1 ? "eye" : "eyes", p->samples, p->samples == 1 ? "" : "s");
}

static limbus_status submit(job *j, applicant *a, limbus_enrolled *result) {
    *result = (limbus_enrolled){0};
    if (!a->files->name[0] && !j->name)
        return FAIL(LIMBUS_BAD_ARGUMENT, "it has no name: put it in a person's folder, or name its row");
    if (a->count > LIMBUS_MAX_ENROLMENT_EYES)
        return FAIL(LIMBUS_TOO_LARGE,
                    "%d images are over the limit of %d for one person: each needs a folder or a name", a->count,
                    LIMBUS_MAX_ENROLMENT_EYES);
    if (!limbus_enrolment_eye_at(a->enrolment, 0))
        return FAIL(a->outcomes[0].status, "no image could be read");
    return limbus_gallery_enroll(j->gallery, a->files->name, a->enrolment, j->flags, result);
}

/* Returns false after a failure that would befall everyone else too. */
static bool enrol_applicant(job *j, applicant *a) {
    limbus_enrolled e;
    const limbus_status status = submit(j, a, &e);
    char message[ERROR_MESSAGE_SIZE];
    snprintf(message, sizeof message, "%s", limbus_last_error());
    json_t *name = json_text(a->files->name), *files = report_files(j, a, status);
    char *quoted = or_exit(json_dumps(name, JSON_ENCODE_ANY)); /* a refused name may hold anything */
    if (status)
        fprintf(j->problems.stream, "limbus: %s is not enrolled: %s\n", a->files->name[0] ? quoted : a->files->path,
                message);
    free(quoted);
    json_t *result =
        status ? json_pack("{s:o, s:o, s:o*, s:o}", "name", name, "error", error_json(status, message), "duplicate_of",
                           e.person.id ? json_text(e.person.name) : NULL, "images", files)
               : json_pack("{s:o, s:b, s:i, s:o}", "name", name, "new", e.is_new, "stored", e.stored, "images", files);
    if (!status)
        json_object_update_new(result, person_json(&e.person));
    if (j->in.json)
        print_json(json_incref(result));
    else if (!status && (j->name || !isatty(STDOUT_FILENO))) /* else the progress bar has the terminal */
        print_enrolled(&e);
    json_decref(result);
    fflush(stdout);
    ++*(status ? &j->failed : e.stored ? &j->enrolled : &j->unchanged);
    note_exit(j, status);
    const bool store_failed = status == LIMBUS_FILE_ERROR || status == LIMBUS_UNAVAILABLE ||
                              status == LIMBUS_BAD_GALLERY || status == LIMBUS_WRONG_KEY;
    return !store_failed || !limbus_enrolment_eye_at(a->enrolment, 0);
}

static void release(applicant *a) {
    for (int i = 0; i < a->count; i++)
        free(a->outcomes[i].message);
    free(a->outcomes);
    limbus_enrolment_close(a->enrolment);
}

/* Fills `batch` from the roll's entry `*next` on, and returns how many it holds. */
static int next_batch(job *j, int *next, applicant *batch, int capacity) {
    int count = 0;
    while (count < capacity && *next < j->roll.count && !interrupted()) {
        applicant a = {.files = &j->roll.entries[*next]};
        for (; *next < j->roll.count && j->roll.entries[*next].order == a.files->order; ++*next)
            a.count++;
        limbus_person known;
        if (j->resume && limbus_gallery_find(j->gallery, a.files->name, &known) == LIMBUS_OK)
            j->unchanged++;
        else
            batch[count++] = a;
    }
    return count;
}

static void gather_batch(const job *j, applicant *batch, int count) {
#pragma omp parallel num_threads(clamp_int(count, 1, omp_get_max_threads()))
    {
        limbus_workspace *workspace;
        if (limbus_workspace_open(j->engine, &workspace))
            exit(report_error(NULL));
#pragma omp for schedule(dynamic)
        for (int i = 0; i < count; i++)
            gather(&batch[i], workspace);
        limbus_workspace_close(workspace);
    }
}

/* Returns whether it came to the end of the roll. */
static bool enrol_everyone(job *j) {
    const int capacity = PEOPLE_PER_THREAD * omp_get_max_threads();
    applicant *batch = or_exit(calloc((size_t)capacity, sizeof *batch));
    progress_bar bar = {0};
    bool going = true;
    int next = 0;
    for (int count; going && (count = next_batch(j, &next, batch, capacity));) {
        gather_batch(j, batch, count);
        for (int i = 0; i < count; i++) {
            going = going && !interrupted() && enrol_applicant(j, &batch[i]);
            release(&batch[i]);
        }
        if (going && !j->name)
            progress_show(&bar, next, j->roll.count, "images");
    }
    free(batch);
    return going && next == j->roll.count;
}

static int run(job *j) {
    for (int i = 0; j->name && i < j->in.count; i++) {
        roll_add(&j->roll, j->name, j->in.paths[i], j->side);
        j->roll.entries[i].order = 0;
    }
    roll_sort(&j->roll);
    j->options.settings.create = true;
    if (limbus_engine_open(&j->in.settings, &j->engine) || gallery_options_open(&j->options, j->engine, &j->gallery) ||
        (!(j->flags & LIMBUS_ALLOW_DUPLICATE) && limbus_gallery_load(j->gallery)))
        return report_error(NULL);
    if (!j->name)
        catch_interruptions();
    text_open(&j->problems);
    const bool finished = enrol_everyone(j);
    text_flush(&j->problems, stderr);
    if (j->name)
        return j->exit_status;
    fprintf(stderr, "limbus: %d enrolled, %d enrolled already, %d failed; %d other images or eyes refused\n",
            j->enrolled, j->unchanged, j->failed, j->refused_images);
    if (!finished)
        fputs("limbus: stopped early: add --resume to go on from here\n", stderr);
    return finished ? j->exit_status : EXIT_ERROR;
}

int command_enroll(int argc, char **argv) {
    const struct argp parser = {
        .options = OPTIONS,
        .parser = parse_option,
        .args_doc = "--name NAME IMAGE...\nFOLDER|MANIFEST.csv...",
        .doc =
            "Enrol a person from images of one eye or both, or many people at once. The gallery is made on first "
            "use.\vA FOLDER holds a folder of images for each person, which bears the name. A MANIFEST has the "
            "columns image and name, and perhaps side. Poor images are refused with advice, and the rest are kept.\n\n"
            "Exit status: 0 enrolled; 1 refused, as someone else's eye; 2 error; 3 no image was fit.",
        .children = inputs_and_gallery_options()};
    job j = {.in = inputs_new(), .options = gallery_options_new()};
    argp_parse(&parser, argc, argv, 0, NULL, &j);
    int exit_status = run(&j);
    exit_status = gallery_finish(j.gallery, exit_status);
    limbus_engine_close(j.engine);
    roll_free(&j.roll);
    inputs_free(&j.in);
    return exit_status;
}
