#include "cli/lab/train_arguments.h"

#include <limits.h>
#include <omp.h>
#include <string.h>
#include <strings.h>

#include "base/maths.h"
#include "cli/common/command.h"

enum {
    KEY_PLOT = 256,
    KEY_DEVICE,
    KEY_TASK,
    KEY_IMAGENET,
    KEY_MODEL_SET,
    KEY_RATE,
    KEY_BATCH,
    KEY_HOLDOUT,
    KEY_PATIENCE,
    KEY_SEED
};

static const struct argp_option OPTIONS[] = {
    {"out", 'o', "FILE.onnx", 0, "Where to write the model", 1},
    {"plot", KEY_PLOT, "FILE.png", 0, "Where to write a plot of the losses", 1},
    {"preview", 'p', "FILE.png", 0, "Instead of training, write a sheet of augmented samples and their labels", 1},
    {"masks", 'm', "DIR", 0, "The masks of a folder of images, if they are not inside it", 1},
    {"data", 'd', "DIR", 0, "The folder that a recipe's manifests are relative to (default: this one)", 1},
    {"task", KEY_TASK, "NAME", 0, "segmenter (the default), finder (for faces), locator, encoder or ica", 2},
    {"from", 'f', "NAME|FILE", 0, "The model to fine-tune (default: the built-in one for the task)", 2},
    {"network", 'n', "NAME", 0, "Train from scratch: default, segdensenet, densenet10, ccnet or unet-xxs", 2},
    {"imagenet", KEY_IMAGENET, "FILE", 0, "DenseNet-121's ImageNet weights for segdensenet, as safetensors", 2},
    {"model-set", KEY_MODEL_SET, "SET", 0, "The built-in models to start from: research or open", 2},
    {"samples", 's', "N", 0, "Augmented samples to train on (default: 16,000 to fine-tune)", 3},
    {"rate", KEY_RATE, "R", 0, "The highest learning rate", 3},
    {"batch", KEY_BATCH, "N", 0, "Samples in a step; each 8 keep one more core busy", 3},
    {"holdout", KEY_HOLDOUT, "N", 0, "Keep one subject in N for validation (default 8); 0 for none", 3},
    {"patience", KEY_PATIENCE, "N", 0, "Stop after N twentieths of the run without a better validation loss; 0 never",
     3},
    {"seed", KEY_SEED, "N", 0, "The seed of everything random", 3},
    {"device", KEY_DEVICE, "NAME", 0, "cpu (the default) or cuda", 4},
    {"threads", 't', "N", 0, "Threads to use (default: all cores); the model is the same with any", 4},
    {0},
};

static bool is_recipe(const char *path) {
    const char *ending = strrchr(path, '.');
    return ending && strcasecmp(ending, ".json") == 0;
}

static bool parse_field(int key, char *text, struct argp_state *state, json_t *given) {
    static const struct {
        int key, least; /* of a whole number; -1 for text */
        const char *field;
    } FIELDS[] = {{KEY_TASK, -1, "task"},         {'f', -1, "start_from"},          {'n', -1, "network"},
                  {KEY_IMAGENET, -1, "imagenet"}, {KEY_MODEL_SET, -1, "model_set"}, {'s', 2, "samples"},
                  {KEY_BATCH, 2, "batch"},        {KEY_HOLDOUT, 0, "holdout"},      {KEY_PATIENCE, 0, "patience"},
                  {KEY_SEED, 0, "seed"}};
    if (key == KEY_RATE)
        return json_object_set_new(given, "rate", json_real(parse_number(state, text, 1e-9, 1))) == 0;
    for (int i = 0; i < COUNT(FIELDS); i++)
        if (key == FIELDS[i].key)
            return json_object_set_new(given, FIELDS[i].field,
                                       FIELDS[i].least < 0
                                           ? json_string_nocheck(text)
                                           : json_integer(parse_integer(state, text, FIELDS[i].least, INT_MAX))) == 0;
    return false;
}

static void check_arguments(const train_arguments *a, struct argp_state *state) {
    if (!a->input || !a->out == !a->preview)
        argp_error(state, "give a manifest, a folder or a recipe, and either --out or --preview");
    else if (json_object_get(a->given, "start_from") && json_object_get(a->given, "network"))
        argp_error(state, "give --from to fine-tune or --network to start from scratch, not both");
    else if (is_recipe(a->input) ? a->masks : a->data)
        argp_error(state, "--data goes only with a recipe, and --masks only with a folder");
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    train_arguments *a = state->input;
    if (key == 'o')
        a->out = text;
    else if (key == 'd')
        a->data = text;
    else if (key == 'm')
        a->masks = text;
    else if (key == 'p')
        a->preview = text;
    else if (key == KEY_PLOT)
        a->plot = text;
    else if (key == KEY_DEVICE)
        a->device = text;
    else if (key == 't')
        omp_set_num_threads(parse_integer(state, text, 1, MAX_THREADS));
    else if (key == ARGP_KEY_ARG && !a->input)
        a->input = text;
    else if (key == ARGP_KEY_END)
        check_arguments(a, state);
    else if (!parse_field(key, text, state, a->given))
        return ARGP_ERR_UNKNOWN;
    return 0;
}

train_arguments parse_train_arguments(int argc, char **argv) {
    static const struct argp PARSER = {
        .options = OPTIONS,
        .parser = parse_option,
        .args_doc = "MANIFEST.csv\nFOLDER\nRECIPE.json",
        .doc = "Fine-tune a network on your images, or train one from scratch. A folder holds images and their masks, "
               "in which white is iris: as images/a.png and masks/a.png, or as a.png and a_mask.png. Options override "
               "a recipe. An interrupted run resumes from FILE.onnx.checkpoint."};
    train_arguments a = {.given = or_exit(json_object()), .summary = or_exit(json_object())};
    argp_parse(&PARSER, argc, argv, 0, NULL, &a);
    a.has_recipe = is_recipe(a.input);
    return a;
}
