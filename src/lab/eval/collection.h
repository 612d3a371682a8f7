/* The images that an evaluation runs on, and what is known about each. */
#pragma once

#include <jansson.h>

#include "manifest/manifest.h"

enum { MAX_SENSORS = 16, MAX_EVALUATED_IMAGES = 200000 };

typedef enum { STAGE_NONE, STAGE_BEFORE, STAGE_AFTER } surgery_stage;

typedef struct {
    char *path;
    const char *name;        /* the end of `path`: as the manifest gives it, or below the folder */
    char *mask;              /* the path of the true mask, or NULL */
    uint8_t mask_level;      /* the least value of our mask that counts as iris by its convention */
    int line;                /* in the manifest; else 0 */
    int person, eye, sensor; /* each numbered from 0; no two people share an eye's number */
    surgery_stage stage;
    limbus_circle pupil, iris; /* of radius 0 if unknown */
    limbus_point face[2];      /* the pupils of a face, the right first; both 0 if unknown */
} item;

typedef struct {
    const char *source; /* borrowed: the manifest's or the folder's path */
    item *items;
    int count;
    json_t *people, *eyes, *sensors; /* from a name to its number, in order */
    char sensor_names[MAX_SENSORS][64];
    bool has_identities, has_stages, has_circles, has_faces;
    bool sides_unknown; /* so a person's images are all taken for one eye, or for faces */
    int skipped;        /* images in a folder whose names fit no layout */
} collection;

/* Release it with collection_free, also after a failure. A `split` of NULL is "test", and "all" takes every row. */
limbus_status collection_from_manifest(const char *path, const char *split, collection *c);
/* A folder laid out as CASIA, IITD or MMU are; if no image's path says whose it is, one without identities. `masks` is
 * a folder of masks named as the images are, or NULL to look for some among the images. */
limbus_status collection_from_folder(const char *folder, const char *masks, collection *c);
/* The same, but an image that fits no layout is never left out: it is a person of its own. */
limbus_status collection_from_any_folder(const char *folder, const char *masks, collection *c);
void collection_free(collection *c);

/* For the two readers. A `subject` of "" is a person of its own. */
collection collection_new(const char *source);
limbus_status collection_add(collection *c, const char *path, size_t name_size, const char *subject, const char *side,
                             const char *sensor);

static inline bool shows_face(const item *it) {
    return it->face[0].x != it->face[1].x;
}

static inline int people_in(const collection *c) {
    return (int)json_object_size(c->people);
}
