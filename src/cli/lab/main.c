/* limbus-lab: the commands that a recognition station has no use for. `limbus` starts it. */
#include "base/maths.h"
#include "cli/common/command.h"

command command_synth, command_train, command_eval, command_calibrate;

int main(int argc, char **argv) {
    static const named_command COMMANDS[] = {
        {"synth", command_synth}, {"train", command_train}, {"eval", command_eval}, {"calibrate", command_calibrate}};
    return run_named(COMMANDS, COUNT(COMMANDS), argc, argv);
}
