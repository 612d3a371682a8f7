#include "cli/common/command.h"

#include <csv.h>
#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/status.h"

int run_command(command *run, int argc, char **argv) {
    static char name[64];
    snprintf(name, sizeof name, "limbus %s", argv[1]);
    argv[1] = name;
    argp_err_exit_status = EXIT_ERROR;
    /* Reuse freed memory: faulting fresh pages in is a large part of a short command's time. */
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
    const int status = run(argc - 1, argv + 1);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    set_last_error("cannot write the results: %s", strerror(errno));
    return report_error(NULL);
}

int run_named(const named_command *commands, int count, int argc, char **argv) {
    for (int i = 0; argc > 1 && i < count; i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return run_command(commands[i].run, argc, argv);
    fputs("This program is a part of 'limbus': see 'limbus --help'.\n", stderr);
    return EXIT_ERROR;
}

static volatile sig_atomic_t signalled;

static void note_signal(int number) {
    signalled = number;
}

void catch_interruptions(void) {
    signal(SIGINT, note_signal);
    signal(SIGTERM, note_signal);
}

bool interrupted(void) {
    return signalled;
}

int report_error(const char *subject) {
    fprintf(stderr, "limbus: %s%s%s\n", subject ? subject : "", subject ? ": " : "", limbus_last_error());
    return EXIT_ERROR;
}

double parse_number(struct argp_state *state, const char *text, double least, double most) {
    char *end;
    const double value = strtod(text, &end);
    if (end == text || *end || !(value >= least && value <= most))
        argp_error(state, "expected a number from %.10g to %.10g, not '%s'", least, most, text);
    return value;
}

int parse_integer(struct argp_state *state, const char *text, int least, int most) {
    const double value = parse_number(state, text, least, most);
    if (value != floor(value))
        argp_error(state, "expected a whole number, not '%s'", text);
    return (int)value;
}

limbus_status make_folder(const char *path) {
    char part[PATH_MAX];
    for (size_t end = 1; end <= strlen(path); end++)
        if (path[end] == '/' || !path[end]) {
            snprintf(part, sizeof part, "%.*s", (int)end, path);
            if (mkdir(part, 0777) != 0 && errno != EEXIST)
                return FAIL(LIMBUS_FILE_ERROR, "cannot make the folder %s: %s", part, strerror(errno));
        }
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode) ? LIMBUS_OK
                                                             : FAIL(LIMBUS_FILE_ERROR, "'%s' is not a folder", path);
}

void print_json(json_t *object) {
    json_dumpf(object, stdout, JSON_REAL_PRECISION(12));
    putchar('\n');
    json_decref(object);
}

json_t *json_rounded(double value) {
    return json_real(round(value * 1e4) / 1e4);
}

json_t *json_text(const char *text) {
    json_t *string = json_string(text);
    char *plain = string ? NULL : strdup(text);
    for (char *c = plain; c && *c; c++)
        if ((unsigned char)*c > 127)
            *c = '?';
    if (plain)
        string = json_string(plain);
    free(plain);
    return string;
}

void *or_exit(void *allocated) {
    if (!allocated) {
        set_last_error("%s", limbus_status_message(LIMBUS_NO_MEMORY));
        exit(report_error(NULL));
    }
    return allocated;
}

char *csv_cell(const char *guard, const char *text) {
    const size_t size = strlen(guard) + strlen(text) + 1;
    char *plain = or_exit(malloc(size));
    snprintf(plain, size, "%s%s", text[0] && strchr("=+-@\t\r", text[0]) ? guard : "", text);
    if (!strpbrk(plain, ",;\"\t\r\n"))
        return plain;
    char *quoted = or_exit(calloc(2 * size + 2, 1));
    csv_write(quoted, 2 * size + 1, plain, strlen(plain));
    free(plain);
    return quoted;
}

FILE *text_open(text_buffer *buffer) {
    return buffer->stream = or_exit(open_memstream(&buffer->text, &buffer->size));
}

void text_flush(text_buffer *buffer, FILE *to) {
    const bool whole = !ferror(buffer->stream);
    const char *text = or_exit(fclose(buffer->stream) == 0 && whole ? buffer->text : NULL);
    fwrite(text, 1, buffer->size, to);
    free(buffer->text);
}

void progress_show(progress_bar *bar, int done, int total, const char *note) {
    static const char FULL[] = "########################";
    enum { WIDTH = sizeof FULL - 1 };
    const double now = seconds_now();
    if (bar->started == 0)
        *bar = (progress_bar){now, now, done};
    const bool terminal = isatty(STDERR_FILENO), never_shown = bar->shown == bar->started;
    if (done < total ? now - bar->shown < (terminal ? 0.25 : fmin(2 + (now - bar->started) / 4, 20)) : never_shown)
        return;
    bar->shown = now;
    const double rate = (done - bar->first_done) / (now - bar->started);
    const int left = rate > 0 ? (int)((total - done) / rate) : 0;
    fprintf(stderr, "%s[%-*.*s] %d/%d, %.0f/s, %d:%02d left%s%s%s", terminal ? "\r\033[K" : "", WIDTH,
            (int)((double)WIDTH * done / total), FULL, done, total, rate, left / 60, left % 60, note[0] ? ", " : "",
            note, terminal && done < total ? "" : "\n");
}
