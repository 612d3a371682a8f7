#include "support.h"

#include <ftw.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

static char scratch_folder[] = "/tmp/limbus-test-XXXXXX";

/* LIMBUS_ONLY='threads*' runs the tests whose names fit that pattern. */
__attribute__((constructor)) static void choose_tests(void) {
    cmocka_set_test_filter(getenv("LIMBUS_ONLY"));
}

void check_near(double actual, double expected, double tolerance, const char *what, const char *file, int line) {
    if (fabs(actual - expected) <= tolerance)
        return;
    print_error("%s is %g, not within %g of %g\n", what, actual, tolerance, expected);
    _fail(file, line);
}

void assert_contains(const char *text, const char *part) {
    if (!strstr(text, part))
        fail_msg("'%s' is not in '%s'", part, text);
}

int enter_scratch_folder(void **state) {
    (void)state;
    return mkdtemp(scratch_folder) ? chdir(scratch_folder) : -1;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)kind, (void)place;
    return remove(path);
}

int leave_scratch_folder(void **state) {
    (void)state;
    return chdir("/") || nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void write_text(const char *path, const char *text) {
    assert_ok(file_write(path, text, strlen(text)));
}

static limbus_image developed(canvas *c) {
    limbus_image image;
    assert_ok(image_new(c->width, c->height, &image));
    canvas_export(c, c->grey, &image);
    canvas_free(c);
    return image;
}

limbus_image captured_eye(eye_scene scene, float radius, int capture) {
    canvas c;
    rng random = random_stream(scene.identity, 1000 + capture);
    assert_ok(canvas_new((int)(3.6f * radius), (int)(2.8f * radius), &c));
    compose_capture(&c, scene, radius, &random);
    return developed(&c);
}

limbus_image posed_eye(eye_scene scene, int width, int height) {
    canvas c;
    rng random = random_stream(scene.identity, 999);
    scene.effects |= WITH(GLINTS) | WITH(STEADY_CAMERA);
    assert_ok(canvas_new(width, height, &c));
    compose_eye(&c, &scene, &random);
    return developed(&c);
}

limbus_image filmed_face(film_script script) {
    script.width = 1280, script.height = 400, script.frames = 30;
    film f;
    limbus_image image;
    assert_ok(film_open(script, &f));
    assert_ok(image_new(script.width, script.height, &image));
    film_render(&f, f.sharpest_frame, &image);
    film_close(&f);
    return image;
}

limbus_engine *engine;
limbus_workspace *workspace;

int open_library(void **state) {
    (void)state;
    return limbus_engine_open(NULL, &engine) || limbus_workspace_open(engine, &workspace);
}

int close_library(void **state) {
    (void)state;
    limbus_workspace_close(workspace);
    limbus_engine_close(engine);
    return 0;
}

nn_graph graph_of_every_operator(void) {
    nn_graph graph = {0}, *g = &graph;
    const int input = nn_input(g, (nn_shape){11, 7, 2});
    const int fine = nn_relu(g, nn_batch_norm(g, nn_conv(g, input, 5, (nn_window){4, 1, 2, false}), 1e-3f));
    int x = nn_batch_norm(g, nn_conv(g, fine, 17, (nn_window){3, 2, 1, true}), 1e-3f);
    x = nn_add(g, x, nn_conv(g, nn_relu(g, x), 17, (nn_window){3, 1, 1, false}));
    x = nn_add(g, nn_upsample(g, nn_conv(g, x, 5, (nn_window){1, 1, 0, false})), fine);
    x = nn_conv(g, nn_relu(g, nn_batch_norm(g, x, 1e-3f)), 3, (nn_window){2, 3, 0, true});
    nn_pixel_shuffle(g, nn_conv(g, x, 8, (nn_window){1, 1, 0, true}), 2);
    assert_ok(graph.status);
    rng random = random_stream(7, 0);
    for (const nn_node *node = graph.nodes; node < graph.nodes + graph.count; node++)
        for (size_t i = 0; i < node->weight_count; i++) {
            const bool is_variance = node->op == NN_BATCH_NORM && i >= 3 * (size_t)node->shape.channels;
            graph.weights[node->weights + i] = is_variance ? uniform(&random, 0.5f, 2) : 0.4f * bell(&random);
        }
    return graph;
}

float *random_floats(size_t count, uint64_t seed) {
    float *floats = floats_new(count);
    rng random = random_stream(seed, 0);
    for (size_t i = 0; i < count; i++)
        floats[i] = bell(&random);
    return floats;
}

char shell_output[1 << 18];

int run_keeping_output(const char *line) {
    FILE *pipe = popen(line, "r");
    shell_output[fread(shell_output, 1, sizeof shell_output - 1, pipe)] = '\0';
    const int status = pclose(pipe);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

int run_shell(const char *line) {
    char command[4096];
    snprintf(command, sizeof command, "limbus() { '%s' \"$@\"; }; { %s; } 2>&1", LIMBUS_PROGRAM, line);
    return run_keeping_output(command);
}
