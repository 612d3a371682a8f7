/* limbus-station: the commands that need GStreamer. `limbus` starts it. */
#include "base/maths.h"
#include "cli/common/command.h"

command command_eyes, command_capture, command_serve;

int main(int argc, char **argv) {
    static const named_command COMMANDS[] = {
        {"eyes", command_eyes}, {"capture", command_capture}, {"serve", command_serve}};
    return run_named(COMMANDS, COUNT(COMMANDS), argc, argv);
}
