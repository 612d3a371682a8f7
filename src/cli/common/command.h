/* What all commands share: dispatch, arguments, errors and progress. */
#pragma once

#include <argp.h>
#include <jansson.h>
#include <stdbool.h>

#include "limbus/limbus.h"

enum { EXIT_OK = 0, EXIT_NO_MATCH = 1, EXIT_ERROR = 2, EXIT_UNDECIDED = 3 };
enum { MAX_THREADS = 1024 };

/* Each takes its own arguments, with its full name first, and returns the exit status. */
typedef int command(int argc, char **argv);

typedef struct {
    const char *name;
    command *run;
} named_command;

/* Runs a command on `limbus NAME ARGUMENT...`, and turns a failure to write its results into an error. */
int run_command(command *run, int argc, char **argv);

/* The main function of a program that `limbus` starts. */
int run_named(const named_command *commands, int count, int argc, char **argv);

/* After the first call, Ctrl-C and SIGTERM only make the second return true. */
void catch_interruptions(void);
bool interrupted(void);

/* Prints the last error, after `subject` if that is not NULL. Returns EXIT_ERROR. */
int report_error(const char *subject);
/* For argp parsers: both end the program with a usage message if the text is not a number in the range. */
double parse_number(struct argp_state *state, const char *text, double least, double most);
int parse_integer(struct argp_state *state, const char *text, int least, int most);
limbus_status make_folder(const char *path);

/* Prints one line, and releases the object. */
void print_json(json_t *object);
/* A number with four decimals at most. */
json_t *json_rounded(double value);
/* A path or message; where it is not UTF-8, its non-ASCII bytes become '?'. */
json_t *json_text(const char *text);

/* One CSV cell, quoted if it must be, to release with free. Text that a spreadsheet would run as a formula gets
 * `guard` before it. */
char *csv_cell(const char *guard, const char *text);

/* Text gathered on one thread, to be written out in its turn. */
typedef struct {
    FILE *stream;
    char *text;
    size_t size;
} text_buffer;

FILE *text_open(text_buffer *buffer);
/* Writes the text, and releases the buffer. */
void text_flush(text_buffer *buffer, FILE *to);

/* Returns its argument, the result of an allocation; ends the program if that failed. */
void *or_exit(void *allocated);

/* On a terminal, a bar that redraws; elsewhere, a line now and then. Both go to standard error. */
typedef struct {
    double started, shown;
    int first_done;
} progress_bar;

void progress_show(progress_bar *bar, int done, int total, const char *note);
