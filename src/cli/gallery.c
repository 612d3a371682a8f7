/* `limbus gallery`: its arguments, and the actions on the gallery as a whole. */
#include "cli/gallery.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/maths.h"
#include "base/status.h"
#include "cli/common/gallery_json.h"

command command_enroll;

static limbus_status print_info(gallery_job *j) {
    const limbus_gallery_info info = limbus_gallery_describe(j->gallery);
    if (j->in.json) {
        json_t *object = gallery_info_json(&info);
        json_object_set_new(object, "key_file", json_text(info.key_file));
        print_json(object);
    } else {
        printf("people     %lld\neyes       %lld\nsamples    %lld\nthreshold  %.3f\nencoder    %016llx\nid         %s\n"
               "key file   %s\n",
               (long long)info.people, (long long)info.eyes, (long long)info.samples, info.threshold,
               (unsigned long long)info.encoder_id, info.id, info.key_file);
    }
    return LIMBUS_OK;
}

static limbus_status check(gallery_job *j) {
    TRY(limbus_gallery_check(j->gallery));
    const limbus_gallery_info info = limbus_gallery_describe(j->gallery);
    if (j->in.json)
        return print_info(j);
    printf("ok: %lld people, %lld samples\n", (long long)info.people, (long long)info.samples);
    return LIMBUS_OK;
}

static limbus_status copy(gallery_job *j) {
    TRY(limbus_gallery_copy(j->gallery, j->words[0]));
    fprintf(stderr, "limbus: copied; the copy opens with the key %s, which is not in it\n",
            limbus_gallery_describe(j->gallery).key_file);
    return LIMBUS_OK;
}

static limbus_status reencode(gallery_job *j) {
    int64_t dropped;
    TRY(limbus_gallery_reencode(j->gallery, &dropped));
    fprintf(stderr, "limbus: encoded %lld samples again; dropped %lld that had no usable crop\n",
            (long long)limbus_gallery_describe(j->gallery).samples, (long long)dropped);
    return LIMBUS_OK;
}

static limbus_status rotate_key(gallery_job *j) {
    TRY(limbus_gallery_rotate_key(j->gallery));
    fprintf(stderr, "limbus: the key is new: back up %s again, since older copies of it no longer open the gallery\n",
            limbus_gallery_describe(j->gallery).key_file);
    return LIMBUS_OK;
}

static limbus_status list_stations(gallery_job *j) {
    limbus_station s = {0};
    for (int count;;) {
        TRY(limbus_gallery_stations(j->gallery, s.id, &s, 1, &count));
        if (!count)
            return LIMBUS_OK;
        if (j->in.json)
            print_json(
                json_pack("{s:I, s:o, s:b}", "id", (json_int_t)s.id, "name", json_text(s.name), "this", s.is_this));
        else
            printf("%4lld  %s%s\n", (long long)s.id, s.name, s.is_this ? "  (this one)" : "");
    }
}

static limbus_status add_station(gallery_job *j) {
    TRY(limbus_gallery_add_station(j->gallery, j->words[0], j->words[1]));
    fprintf(stderr, "limbus: move %s to that station, as ~/.config/limbus/keys/%s.key or for --key\n", j->words[1],
            limbus_gallery_describe(j->gallery).id);
    return LIMBUS_OK;
}

static limbus_status remove_station(gallery_job *j) {
    return limbus_gallery_remove_station(j->gallery, j->words[0]);
}

typedef struct {
    const char *name, *arguments;
    int least, most; /* arguments; --id counts as one */
    bool takes_id;
    gallery_action *run;
} action;

static const action ACTIONS[] = {
    {"info", "no argument", 0, 0, false, print_info},
    {"list", "at most a part of a name", 0, 1, false, list_people},
    {"show", "a NAME or --id", 1, 1, true, show_person},
    {"delete", "NAME... or --id", 1, INT_MAX, true, delete_people},
    {"log", "at most a NAME or --id", 0, 1, true, print_log},
    {"export", "a new FOLDER, and perhaps NAME...", 1, INT_MAX, false, export_people},
    {"backup", "a new FILE", 1, 1, false, copy},
    {"copy", "a new FILE or a URL", 1, 1, false, copy},
    {"check", "no argument", 0, 0, false, check},
    {"reencode", "no argument", 0, 0, false, reencode},
    {"rotate-key", "no argument", 0, 0, false, rotate_key},
    {"stations", "no argument", 0, 0, false, list_stations},
    {"add-station", "its NAME and a new KEYFILE", 2, 2, false, add_station},
    {"remove-station", "its NAME", 1, 1, false, remove_station},
};

static const char HELP[] = "Look into a gallery, and care for it.\vActions:\n"
                           "  info                      Its size, threshold and key file\n"
                           "  list [TEXT]               Everyone, or those whose name holds TEXT\n"
                           "  show NAME                 A person's samples\n"
                           "  delete NAME...            Erase people\n"
                           "  log [NAME]                The audit log, newest first\n"
                           "  export FOLDER [NAME...]   Write people out, NOT encrypted\n"
                           "  import FOLDER             Enrol everyone in an export\n"
                           "  backup FILE               Copy it, encrypted, while it is in use\n"
                           "  copy FILE|URL             The same, to or from PostgreSQL\n"
                           "  check                     Decrypt and check everything\n"
                           "  reencode                  Encode all crops again, for a new encoder\n"
                           "  rotate-key                Encrypt it under a new key\n"
                           "  stations                  Who holds a key\n"
                           "  add-station NAME KEYFILE  Make a key file for another station\n"
                           "  remove-station NAME       Shut a station out, and change the key";

static const struct argp_option OPTIONS[] = {
    {"id", 'i', "ID", 0, "For show, delete and log: a person, by id", 0},
    {"name", 'n', "NAME", 0, "The same as NAME after the action", 0},
    {"allow-duplicate", 'd', 0, 0, "For import: enrol an eye even if it is enrolled under another name", 0},
    {"resume", 'u', 0, 0, "For import: pass over names that are enrolled", 0},
    {"format", 'f', "FORMAT", 0, "For export: png (the default), iso or template", 0},
    {0},
};

typedef struct {
    gallery_job job;
    const action *action;
    char *name;
    bool importing;
} arguments;

static void choose_action(arguments *a, const char *name, struct argp_state *state) {
    a->importing = strcmp(name, "import") == 0;
    for (int i = 0; i < COUNT(ACTIONS); i++)
        if (strcmp(name, ACTIONS[i].name) == 0)
            a->action = &ACTIONS[i];
    if (!a->action && !a->importing)
        argp_error(state, "there is no action '%s'", name);
}

static void check_arguments(arguments *a, struct argp_state *state) {
    gallery_job *j = &a->job;
    if (a->name)
        j->words[j->word_count++] = a->name;
    const int count = j->word_count + (j->id > 0);
    if (a->importing && (count != 1 || j->id || a->name))
        argp_error(state, "import takes the FOLDER of an export");
    else if (!a->importing && !a->action)
        argp_error(state, "give an action, such as list");
    else if (a->action && (count < a->action->least || count > a->action->most || (j->id && !a->action->takes_id)))
        argp_error(state, "%s takes %s", a->action->name, a->action->arguments);
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    arguments *a = state->input;
    gallery_job *j = &a->job;
    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = &j->in;
        state->child_inputs[1] = &j->options;
    } else if (key == 'i' && !j->id) {
        const double id = parse_number(state, text, 1, 1e15);
        j->id = (int64_t)id;
        if ((double)j->id != id)
            argp_error(state, "an id is a whole number");
    } else if (key == 'n' && !a->name) {
        a->name = text;
    } else if (key == 'i' || key == 'n') {
        argp_error(state, "give --id and --name only once");
    } else if (key == 'd' || key == 'u') {
        return 0; /* the enrolment parses them */
    } else if (key == 'f') {
        j->format = text;
    } else if (key == ARGP_KEY_ARG && !a->action && !a->importing) {
        choose_action(a, text, state);
    } else if (key == ARGP_KEY_ARG) {
        j->words[j->word_count++] = text;
    } else if (key == ARGP_KEY_END) {
        check_arguments(a, state);
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

/* An import is an enrolment from the export's manifest, with the same options. argp has moved those to the front. */
static int import(const gallery_job *j, int argc, char **argv) {
    char manifest[PATH_MAX];
    const char *ending = strrchr(j->words[0], '.');
    snprintf(manifest, sizeof manifest, ending && strcasecmp(ending, ".csv") == 0 ? "%s" : "%s/manifest.csv",
             j->words[0]);
    argv[argc - 2] = "--allow-poor"; /* they were judged once, and a crop can score a little lower than its image */
    argv[argc - 1] = manifest;
    return command_enroll(argc, argv);
}

static limbus_status act(gallery_job *j, const action *chosen) {
    if (chosen->run == reencode)
        TRY(limbus_engine_open(&j->in.settings, &j->engine));
    TRY(gallery_options_open(&j->options, j->engine, &j->gallery));
    return chosen->run(j);
}

int command_gallery(int argc, char **argv) {
    const struct argp parser = {OPTIONS, parse_option, "ACTION [ARGUMENT...]", HELP,
                                .children = inputs_and_gallery_options()};
    arguments a = {.job = {.in = inputs_new(), .options = gallery_options_new()}};
    gallery_job *j = &a.job;
    j->words = or_exit(calloc((size_t)argc, sizeof *j->words));
    argp_parse(&parser, argc, argv, 0, NULL, &a);
    int exit_status = a.importing ? import(j, argc, argv) : act(j, a.action) ? report_error(NULL) : EXIT_OK;
    exit_status = gallery_finish(j->gallery, exit_status);
    limbus_engine_close(j->engine);
    free((void *)j->words);
    return exit_status;
}
