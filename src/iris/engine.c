#include "iris/engine.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/status.h"
#include "iris/classic.h"
#include "iris/match.h"
#include "iris/whole_view.h"

limbus_settings limbus_default_settings(void) {
    return (limbus_settings){.threshold = DEFAULT_THRESHOLD, .least_iris_radius = 45};
}

static limbus_status check_shapes(model_role role, const char *name, const nn_graph *graph, bool *whole_view) {
    static const nn_shape SHAPES[ROLE_COUNT][2] = {
        {{FINDER_HEIGHT, FINDER_WIDTH, 1}, {FINDER_HEIGHT, FINDER_WIDTH, FINDER_MAPS}},
        {{LOCATOR_HEIGHT, LOCATOR_WIDTH, 1}, {LOCATOR_HEIGHT, LOCATOR_WIDTH, 1}},
        {{SEGMENTER_SIDE, SEGMENTER_SIDE, 1}, {SEGMENTER_SIDE, SEGMENTER_SIDE, MAP_COUNT}},
        {{SHEET_ROWS, ENCODER_COLUMNS, 1}, {CODE_ROWS, ENCODER_COLUMNS / CELL_SIDE, CODE_PLANES}},
    };
    const nn_shape in = SHAPES[role][0], out = SHAPES[role][1];
    nn_shape given = nn_output_shape(graph);
    if (role == ROLE_ENCODER)
        given.channels = max_int(given.channels, CODE_PLANES); /* fewer planes will do */
    if (nn_same_shape(graph->nodes[0].shape, in) && nn_same_shape(given, out))
        return LIMBUS_OK;
    *whole_view = role == ROLE_FINDER || role == ROLE_SEGMENTER;
    if (*whole_view)
        return check_whole_view(role, name, graph);
    return FAIL(LIMBUS_BAD_MODEL, "%s cannot be the %s, which takes 1x%dx%d and gives %dx%dx%d", name, role_name(role),
                in.height, in.width, out.channels, out.height, out.width);
}

static limbus_status load_network(limbus_engine *engine, const limbus_settings *settings, model_role role,
                                  const char *name) {
    const builtin_model *builtin = builtin_model_for(settings->model_set, name, role);
    input_scale scale;
    TRY(input_scale_named(settings->model_input, &scale));
    nn_graph graph;
    TRY(model_load(settings->model_set, builtin ? builtin->name : name, &graph,
                   role == ROLE_ENCODER ? &engine->encoder_id : NULL));
    limbus_status status = check_shapes(role, name, &graph, &engine->whole_view[role]);
    engine->input_scales[role] = !builtin && engine->whole_view[role] ? scale : INPUT_STANDARD;
    if (!status)
        status =
            (settings->float_networks ? nn_plan_make : nn_plan_make_int8)(&graph, engine->isa, &engine->plans[role]);
    if (!status)
        status = gpu_engine_add(&engine->gpu, role, &graph);
    if (!status && role == ROLE_ENCODER)
        status = classic_plan_filters(&graph, engine->isa, &engine->classic_filters);
    nn_graph_free(&graph);
    return status;
}

static limbus_status configure(limbus_engine *engine, const limbus_settings *settings) {
    if (!(settings->threshold > 0 && settings->threshold < 0.5f))
        return FAIL(LIMBUS_BAD_ARGUMENT, "the threshold must be between 0 and 0.5");
    if (!builtin_model_named(settings->model_set, role_name(ROLE_LOCATOR)))
        return FAIL(LIMBUS_BAD_ARGUMENT, "this build has no model set '%s'", settings->model_set);
    TRY(gpu_engine_open(settings->device, &engine->gpu));
    TRY(circle_finder_named(settings->circles, &engine->circles));
    TRY(isa_choose(settings->instruction_set, &engine->isa));
    engine->tally = tally_for(engine->isa);
    engine->threshold = settings->threshold;
    engine->least_iris_radius = settings->least_iris_radius;
    const char *chosen[ROLE_COUNT] = {settings->finder, settings->locator, settings->segmenter, settings->encoder};
    char own_locator[PATH_MAX]; /* `limbus train` leaves one beside a segmenter that needs it */
    if (settings->segmenter && !settings->locator &&
        !builtin_model_for(settings->model_set, settings->segmenter, ROLE_SEGMENTER) &&
        snprintf(own_locator, sizeof own_locator, "%s.locator", settings->segmenter) < PATH_MAX &&
        access(own_locator, F_OK) == 0)
        chosen[ROLE_LOCATOR] = own_locator;
    for (model_role role = 0; role < ROLE_COUNT; role++)
        TRY(load_network(engine, settings, role, chosen[role] ? chosen[role] : role_name(role)));
    return LIMBUS_OK;
}

limbus_status limbus_engine_open(const limbus_settings *settings, limbus_engine **engine) {
    if (!engine)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    const limbus_settings defaults = limbus_default_settings();
    *engine = calloc(1, sizeof **engine);
    const limbus_status status =
        *engine ? configure(*engine, settings ? settings : &defaults) : FAIL_PLAIN(LIMBUS_NO_MEMORY);
    if (status) {
        limbus_engine_close(*engine);
        *engine = NULL;
    }
    return status;
}

void limbus_engine_close(limbus_engine *engine) {
    if (!engine)
        return;
    for (int role = 0; role < ROLE_COUNT; role++)
        nn_plan_free(&engine->plans[role]);
    nn_plan_free(&engine->classic_filters);
    gpu_engine_close(&engine->gpu);
    free(engine);
}

limbus_status limbus_workspace_open(const limbus_engine *engine, limbus_workspace **workspace) {
    if (!engine || !workspace)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    size_t arena_floats = engine->classic_filters.arena_floats;
    for (int role = 0; role < ROLE_COUNT; role++)
        if (engine->plans[role].arena_floats > arena_floats)
            arena_floats = engine->plans[role].arena_floats;
    float *arena = floats_new(arena_floats);
    *workspace = arena ? calloc(1, sizeof **workspace) : NULL;
    if (!*workspace) {
        free(arena);
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    }
    (*workspace)->engine = engine;
    (*workspace)->arena = arena;
    const limbus_status status = gpu_workspace_open(&engine->gpu, &(*workspace)->gpu);
    if (status) {
        limbus_workspace_close(*workspace);
        *workspace = NULL;
    }
    return status;
}

void limbus_workspace_close(limbus_workspace *workspace) {
    if (!workspace)
        return;
    gpu_workspace_close(&workspace->gpu);
    free(workspace->arena);
    free(workspace);
}

const float *run_on_window(limbus_workspace *workspace, model_role role, const limbus_image *image, window view) {
    const bool is_standard = workspace->engine->input_scales[role] == INPUT_STANDARD; /* the GPU frames no other */
    const float *maps = is_standard ? gpu_find_maps(&workspace->gpu, role, image, view) : NULL;
    if (maps)
        return maps;
    const nn_plan *plan = &workspace->engine->plans[role];
    frame_input(&workspace->resampler, image, view, workspace->engine->input_scales[role], plan->input.channels,
                workspace->arena);
    return nn_plan_run(plan, workspace->arena);
}
