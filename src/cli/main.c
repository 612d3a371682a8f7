#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/maths.h"
#include "base/status.h"
#include "cli/common/command.h"

command command_compare, command_segment, command_quality, command_models, command_bench, command_record;
command command_enroll, command_verify, command_identify, command_dedupe, command_gallery;

/* Some commands are in other programs, so that the rest load no video or training libraries. */
static const struct {
    const char *name, *summary;
    command *run;
    const char *program;
} COMMANDS[] = {
    {"compare", "Decide whether two images show the same iris", command_compare, NULL},
    {"enroll", "Add a person to a gallery, or many", command_enroll, NULL},
    {"verify", "Decide whether an image shows a named person", command_verify, NULL},
    {"identify", "Find who an image shows", command_identify, NULL},
    {"dedupe", "List the names that share an eye", command_dedupe, NULL},
    {"gallery", "List, delete, export, back up and check; keys and the audit log", command_gallery, NULL},
    {"segment", "Find the pupil, the iris and its mask", command_segment, NULL},
    {"quality", "Measure whether an iris is fit to enrol", command_quality, NULL},
    {"eyes", "Find the eyes in faces and videos, and count blinks", NULL, "limbus-station"},
    {"capture", "Keep the best images of each eye from a camera or video", NULL, "limbus-station"},
    {"serve", "Run a station: camera, screen, door and HTTP interface", NULL, "limbus-station"},
    {"calibrate", "Find a camera's working range", NULL, "limbus-lab"},
    {"record", "List, unpack or write ISO/IEC 19794-6 iris records", command_record, NULL},
    {"models", "List or export the built-in models", command_models, NULL},
    {"bench", "Time the library on this machine", command_bench, NULL},
    {"synth", "Render eyes or a video, with exact labels", NULL, "limbus-lab"},
    {"train", "Fine-tune a model on your images, or train one from a recipe", NULL, "limbus-lab"},
    {"eval", "Measure accuracy on your own data, and write a report", NULL, "limbus-lab"},
};

static void print_usage(FILE *to) {
    fputs("Usage: limbus COMMAND [OPTION...]\nIris recognition.\n\n", to);
    for (int i = 0; i < COUNT(COMMANDS); i++)
        fprintf(to, "  %-10s %s\n", COMMANDS[i].name, COMMANDS[i].summary);
    fputs("\n'limbus COMMAND --help' describes each; 'limbus --version' prints the version.\n", to);
}

/* The other programs lie beside this one. */
static int start(const char *program, char **argv) {
    char path[PATH_MAX];
    if (path_beside_code(program, path) == LIMBUS_OK)
        execv(path, argv);
    set_last_error("'%s' needs the program and package %s, in the folder of limbus: %s", argv[1], program,
                   strerror(errno));
    return report_error(NULL);
}

int main(int argc, char **argv) {
    if (argc == 3 && strcmp(argv[1], "help") == 0) {
        argv[1] = argv[2];
        argv[2] = "--help";
    }
    if (argc > 1 && strcmp(argv[1], "enrol") == 0)
        argv[1] = "enroll";
    const char *name = argc > 1 ? argv[1] : "";
    for (int i = 0; i < COUNT(COMMANDS); i++)
        if (strcmp(name, COMMANDS[i].name) == 0)
            return COMMANDS[i].run ? run_command(COMMANDS[i].run, argc, argv) : start(COMMANDS[i].program, argv);
    if (strcmp(name, "--version") == 0) {
        printf("limbus %s\n", limbus_version());
        return EXIT_OK;
    }
    const bool asked = strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0;
    if (!asked && argc > 1)
        fprintf(stderr, "limbus: there is no command '%s'\n", name);
    print_usage(asked ? stdout : stderr);
    return asked ? EXIT_OK : EXIT_ERROR;
}
