#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/maths.h"
#include "base/status.h"
#include "cli/command.h"

/* A command without a function is in limbus-lab, so that the others load no training libraries. */
static const struct {
    const char *name, *summary;
    command *run;
} COMMANDS[] = {
    {"compare", "Decide whether two images show the same iris", command_compare},
    {"segment", "Find the pupil, the iris and its mask", command_segment},
    {"models", "List or export the built-in models", command_models},
    {"bench", "Time the library on this machine", command_bench},
    {"synth", "Render eyes with exact labels", NULL},
    {"train", "Train a model from a recipe", NULL},
};

static void print_usage(FILE *to) {
    fputs("Usage: limbus COMMAND [OPTION...]\nIris recognition.\n\n", to);
    for (int i = 0; i < COUNT(COMMANDS); i++)
        fprintf(to, "  %-9s %s\n", COMMANDS[i].name, COMMANDS[i].summary);
    fputs("\n'limbus COMMAND --help' describes each; 'limbus --version' prints the version.\n", to);
}

/* The lab lies beside this program. */
static int start_lab(char **argv) {
    char own[PATH_MAX] = "", lab[PATH_MAX + 16] = "limbus-lab";
    if (realpath("/proc/self/exe", own))
        snprintf(lab, sizeof lab, "%.*s/limbus-lab", (int)(strrchr(own, '/') - own), own);
    execv(lab, argv);
    set_last_error("'%s' needs the program %s: %s", argv[1], lab, strerror(errno));
    return report_error(NULL);
}

int main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "";
    for (int i = 0; i < COUNT(COMMANDS); i++)
        if (strcmp(name, COMMANDS[i].name) == 0)
            return COMMANDS[i].run ? run_command(COMMANDS[i].run, argc, argv) : start_lab(argv);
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
