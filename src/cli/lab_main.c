/* limbus-lab: the commands that a recognition station has no use for. `limbus` starts it. */
#include <string.h>

#include "cli/command.h"

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "train") == 0)
        return run_command(command_train, argc, argv);
    if (argc > 1 && strcmp(argv[1], "synth") == 0)
        return run_command(command_synth, argc, argv);
    fputs("limbus-lab is started by 'limbus train' and 'limbus synth'\n", stderr);
    return EXIT_ERROR;
}
