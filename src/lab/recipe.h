/* A training run, as a JSON file. docs/training.md describes each field. */
#pragma once

#include <jansson.h>

#include "lab/optimiser.h"

typedef enum { TASK_FINDER, TASK_LOCATOR, TASK_SEGMENTER, TASK_ENCODER, TASK_ICA, TASK_COUNT } training_task;
typedef enum { SOURCE_EYES, SOURCE_FACES, SOURCE_SCENES, SOURCE_RENDERED, SOURCE_CLUTTER, SOURCE_KINDS } source_kind;
typedef enum {
    NETWORK_OWN, /* from `channels` */
    NETWORK_SEGDENSENET,
    NETWORK_DENSENET10,
    NETWORK_CCNET,
    NETWORK_UNET_XXS,
    NETWORK_COUNT
} network_kind;

enum { MAX_LEVELS = 8, MAX_SOURCES = 16 };

typedef struct {
    source_kind kind;
    const char *manifest; /* NULL for what is rendered; it may be a folder */
    const char *masks;    /* for such a folder, or NULL */
    double share;
} recipe_source;

typedef struct {
    training_task task;
    network_kind network;
    const char *imagenet; /* for SegDenseNet: a safetensors file, or NULL */
    bool half;            /* write the kernels in half precision */
    double disease;       /* for whole-view segmenters: the share of eyes given a cataract or the signs of surgery */
    int crop; /* for whole-view networks: the side of the part of each sample to train on; 0 for all of it */
    int channels[MAX_LEVELS], levels;
    const char *start_from;    /* a built-in model or an ONNX file to go on training, in place of `channels` */
    int samples, batch, shard; /* a shard is the samples that one thread takes, and that batch norm sees */
    optimiser_kind optimiser;
    double rate, weight_decay;
    int seed;
    int holdout;  /* one subject in this many is kept for validation; 0 for none */
    int patience; /* stages without a lower validation loss that end the run, which then keeps its best; 0 for no end */
    recipe_source sources[MAX_SOURCES];
    int source_count;
    const char *model_set; /* for encoders: whose locator and segmenter make the sheets */
    int sheets;            /* for encoders: how many to make */
    uint64_t fingerprint;  /* of the whole recipe, so that a checkpoint resumes only its own run */
    json_t *document;      /* owns the strings */
} recipe;

limbus_status task_named(const char *name, training_task *task);
/* Takes over `document`. Leaves nothing to release after a failure. */
limbus_status recipe_parse(json_t *document, recipe *r);
/* The fields in `given` replace the file's. */
limbus_status recipe_read(const char *path, json_t *given, recipe *r);
void recipe_free(recipe *r);
