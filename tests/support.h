/* What the tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "image/image.h"
#include "limbus/capture.h"
#include "nn/graph.h"
#include "synth/film.h"

#define assert_ok(call)                                                                                                \
    do {                                                                                                               \
        if ((call) != LIMBUS_OK)                                                                                       \
            fail_msg("%s: %s", #call, limbus_last_error());                                                            \
    } while (0)

#define assert_near(actual, expected, tolerance) check_near(actual, expected, tolerance, #actual, __FILE__, __LINE__)
void check_near(double actual, double expected, double tolerance, const char *what, const char *file, int line);
void assert_contains(const char *text, const char *part);

/* Skips the rest of a test under a sanitizer whose name starts with `kind`: "thread", "address", or "" for any. */
#define skip_if_sanitized(kind)                                                                                        \
    if (strstr(COMPILER_FLAGS, "-fsanitize=" kind))                                                                    \
    skip()

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* A cmocka group's set-up and tear-down: its tests run in a temporary folder. */
int enter_scratch_folder(void **state);
int leave_scratch_folder(void **state);
void write_text(const char *path, const char *text);

/* Runs a shell line, keeps its standard output, and returns its exit status. */
int run_keeping_output(const char *line);
/* The same with both streams, for a line in which `limbus` is the program. */
int run_shell(const char *line);
extern char shell_output[1 << 18];

/* Another pair: its tests share a default engine and workspace. */
int open_library(void **state);
int close_library(void **state);
extern limbus_engine *engine;
extern limbus_workspace *workspace;

/* Capture number `capture` of a rendered eye, in a frame of 3.6 x 2.8 radii. */
limbus_image captured_eye(eye_scene scene, float radius, int capture);
/* A rendered eye exactly where `scene.pose` says. */
limbus_image posed_eye(eye_scene scene, int width, int height);
/* The sharpest frame of a film of 1280 x 400, in which the irises have radius 51. */
limbus_image filmed_face(film_script script);

/* A small graph with every operator, in fused and unfused positions, odd sizes, and random weights. */
nn_graph graph_of_every_operator(void);
float *random_floats(size_t count, uint64_t seed);
