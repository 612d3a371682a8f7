/* Limbus: iris recognition. Pixels -> segmentation -> template -> comparison.
 *
 * An engine is read-only and may be shared by any number of threads; a workspace belongs to one thread at a time.
 * Segmenting, encoding and comparing allocate nothing. The library never prints, exits or aborts on input.
 *
 * Coordinates are in pixels, x to the right and y down; the centre of the top-left pixel is (0, 0).
 */
#ifndef LIMBUS_LIMBUS_H
#define LIMBUS_LIMBUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

const char *limbus_version(void);

/* ---- Status ---- */

typedef enum {
    LIMBUS_OK = 0,

    /* Faults: the same call will fail again. */
    LIMBUS_BAD_ARGUMENT = 1,
    LIMBUS_NO_MEMORY = 2,
    LIMBUS_FILE_ERROR = 3,
    LIMBUS_BAD_IMAGE = 4,
    LIMBUS_TOO_LARGE = 5,
    LIMBUS_BAD_MODEL = 6,
    LIMBUS_BAD_TEMPLATE = 7,
    LIMBUS_OTHER_ENCODER = 8,
    LIMBUS_NO_GALLERY = 9,
    LIMBUS_BAD_GALLERY = 10,
    LIMBUS_WRONG_KEY = 11,
    LIMBUS_NO_SUCH_PERSON = 12,
    LIMBUS_NAME_TAKEN = 13,
    LIMBUS_DUPLICATE = 14,
    LIMBUS_OTHER_PERSON = 15,
    LIMBUS_NO_DEVICE = 16,

    /* The gallery's store is busy or out of reach: the same call may succeed later. */
    LIMBUS_UNAVAILABLE = 50,

    /* Advice: another capture may succeed. */
    LIMBUS_NO_IRIS = 100,
    LIMBUS_IRIS_HIDDEN = 101,
    LIMBUS_NO_TEXTURE = 102,
    LIMBUS_LITTLE_OVERLAP = 103,
    LIMBUS_COME_CLOSER = 104,
    LIMBUS_MOVE_BACK = 105,
    LIMBUS_HOLD_STILL = 106,
    LIMBUS_OPEN_EYES = 107,
    LIMBUS_LOOK_AT_CAMERA = 108,
    LIMBUS_MORE_LIGHT = 109,
} limbus_status;

/* A stable name for programs, such as "no_iris". */
const char *limbus_status_code(limbus_status status);
/* A sentence for people. */
const char *limbus_status_message(limbus_status status);
/* The cause of this thread's last failed call, with details. Valid until its next failed call. */
const char *limbus_last_error(void);

/* ---- Images ---- */

enum {
    LIMBUS_MAX_IMAGE_SIDE = 32768,
    LIMBUS_MAX_IMAGE_PIXELS = 128 * 1000 * 1000,
    LIMBUS_MAX_IMAGE_BYTES = 512 * 1024 * 1024, /* of a file */
};

/* A view of 8-bit grey pixels. Of a colour image pass the red channel, the nearest to near-infrared. */
typedef struct {
    uint8_t *pixels;
    int width, height;
    ptrdiff_t stride; /* bytes from one row to the next */
} limbus_image;

/* Decode PNG, JPEG, JPEG 2000, BMP, TIFF, PNM or WebP, upright by any EXIF orientation. */
limbus_status limbus_image_read(const char *path, limbus_image *image);
limbus_status limbus_image_decode(const void *bytes, size_t size, limbus_image *image);
/* Reduces a camera's 10 to 16 bits as a file's are: by the least power of two that leaves 99% of the pixels in range.
 * `stride` is in bytes. */
limbus_status limbus_image_from_16_bits(const uint16_t *levels, int width, int height, ptrdiff_t stride,
                                        limbus_image *image);
/* Releases an image that one of the calls above filled, and empties it. */
void limbus_image_free(limbus_image *image);

/* ---- Engine and workspace ---- */

typedef struct limbus_engine limbus_engine;
typedef struct limbus_workspace limbus_workspace;

typedef struct {
    const char *model_set; /* "research" or "open"; NULL for the build's default */
    /* Each is the name of a built-in model or the path of an ONNX file; NULL for the set's own. */
    const char *finder, *locator, *segmenter, *encoder;
    const char *instruction_set; /* "scalar", "vector", "dotprod", "avx2" or "avx512"; NULL for the best here */
    float threshold;             /* distances up to this match; the default is for 1 false match in a million */
    float least_iris_radius;     /* in pixels, for an image to be fit to enrol; 45 by default */
    /* How circles come from the segmenter's mask: "mass", "lms", "hough" or "mixed". With NULL, a segmenter that marks
     * whole discs gives contours of its own, and any other gets "mixed". */
    const char *circles;
    /* "cpu", which NULL means too, or "cuda". There, calls that wait at the same time run as one batch: use several
     * threads for each core. */
    const char *device;
    bool float_networks; /* run them in float, not in 8 bits: slower, and exactly as trained */
    /* What a segmenter or finder from a file takes: "standard" (mean 0, deviation 1; also NULL), "unit" (0 to 1),
     * "signed" (-1 to 1), "bytes" (0 to 255) or "imagenet". */
    const char *model_input;
} limbus_settings;

limbus_settings limbus_default_settings(void);

/* `settings` may be NULL for the defaults. An engine must outlive its workspaces. Closing NULL does nothing. */
limbus_status limbus_engine_open(const limbus_settings *settings, limbus_engine **engine);
void limbus_engine_close(limbus_engine *engine);
limbus_status limbus_workspace_open(const limbus_engine *engine, limbus_workspace **workspace);
void limbus_workspace_close(limbus_workspace *workspace);

/* ---- Eyes in a face ---- */

/* The person's own: in a picture that is not mirrored, the right eye is on the left. */
typedef enum { LIMBUS_SIDE_UNKNOWN = 0, LIMBUS_RIGHT = 1, LIMBUS_LEFT = 2 } limbus_side;

typedef struct {
    limbus_side side;
    float x, y; /* the iris's centre; of a shut eye, where it would be */
    float span; /* the distance between the pupils; of a lone eye, an estimate from its size */
    bool open;
} limbus_eye;

typedef struct {
    int count;
    limbus_eye eyes[2]; /* the right before the left */
} limbus_eyes;

/* Finds one person's eyes, open or shut, in a face, a strip across it, or a close-up. Finding none is no failure. */
limbus_status limbus_find_eyes(limbus_workspace *workspace, const limbus_image *image, limbus_eyes *eyes);

/* A view into `image` of 0.44 x 0.33 spans about the eye, less what lies off the image. */
limbus_image limbus_eye_crop(const limbus_image *image, const limbus_eye *eye);

/* ---- Segmentation ---- */

enum { LIMBUS_BOUNDARY_POINTS = 64, LIMBUS_MAP_SIDE = 128 };

typedef struct {
    float x, y;
} limbus_point;

typedef struct {
    float x, y, r;
} limbus_circle;

/* A whole boundary, also where lids or the frame hide it. There it is an estimate. */
typedef struct {
    limbus_circle circle; /* the best-fitting one */
    /* At equal angles about the circle's centre, clockwise on the screen from the +x axis. */
    limbus_point points[LIMBUS_BOUNDARY_POINTS];
} limbus_boundary;

typedef struct {
    limbus_boundary pupil; /* a smooth free contour */
    limbus_boundary iris;  /* an ellipse */
    limbus_eye eye;        /* in a face, which eye this is; else zero */
    float confidence;      /* 0 to 1: how sure the segmenter is of the iris's disc */

    /* Private: the masks at the segmenter's resolution. Read them with limbus_draw_mask. */
    struct {
        float left, top, scale;
        int8_t between_lids[LIMBUS_MAP_SIDE * LIMBUS_MAP_SIDE], usable[LIMBUS_MAP_SIDE * LIMBUS_MAP_SIDE];
    } maps;
} limbus_segmentation;

typedef struct {
    int count;
    limbus_segmentation irises[2]; /* the one with more usable iris first */
} limbus_irises;

/* Finds both irises of a face, or else one iris, of radius 20 px or more, anywhere in the image.
 * Without any, it fails with advice: LIMBUS_NO_IRIS, or for a face LIMBUS_OPEN_EYES or LIMBUS_COME_CLOSER. */
limbus_status limbus_segment(limbus_workspace *workspace, const limbus_image *image, limbus_irises *found);

enum { LIMBUS_MASK_USABLE = 255, LIMBUS_MASK_COVERED = 128 /* iris between the lids, under a lash or glint */ };

/* Fills the caller's `mask`, of the segmented image's size, with the values above and 0. */
limbus_status limbus_draw_mask(const limbus_irises *found, const limbus_image *mask);
/* A PNG for people to judge a segmentation by: the boundaries and the mask on the image, above each unwrapped iris.
 * Release `*png` with free. */
limbus_status limbus_draw_overlay(limbus_workspace *workspace, const limbus_image *image, const limbus_irises *found,
                                  uint8_t **png, size_t *size);

/* ---- Templates ---- */

enum { LIMBUS_TEMPLATE_BYTES = 2336 };

/* The same bytes on every machine: store and send them as they are. They are unencrypted biometric data. */
typedef struct {
    uint8_t bytes[LIMBUS_TEMPLATE_BYTES];
} limbus_template;

/* A poor image still gives a template, which records its flaw: see limbus_template_check. */
limbus_status limbus_encode(limbus_workspace *workspace, const limbus_image *image,
                            const limbus_segmentation *segmentation, limbus_template *result);

/* LIMBUS_OK if the template can decide a comparison; advice if its image was too poor; else LIMBUS_BAD_TEMPLATE. */
limbus_status limbus_template_check(const limbus_template *stored);

/* What one image shows of a person. */
typedef struct {
    int count;
    limbus_template eyes[2];
} limbus_sample;

/* Segments and encodes in one call. */
limbus_status limbus_make_sample(limbus_workspace *workspace, const limbus_image *image, limbus_sample *sample);

/* ---- Comparison ---- */

typedef enum { LIMBUS_UNDECIDED = 0, LIMBUS_MATCH = 1, LIMBUS_NO_MATCH = 2 } limbus_decision;

typedef struct {
    limbus_decision decision;
    limbus_status reason; /* why it is undecided; else LIMBUS_OK */
    float distance;       /* 0 to 0.5; lower is more alike */
    float rotation_deg;   /* of b against a, clockwise on the screen */
    float overlap;        /* the share of the iris that is usable in both */
} limbus_comparison;

/* Fails, leaving the decision undecided, if a template is damaged or the two come from different encoders. */
limbus_status limbus_compare(const limbus_engine *engine, const limbus_template *a, const limbus_template *b,
                             limbus_comparison *comparison);
/* The same with every eye that two samples hold, at the same threshold and false-match rate. */
limbus_status limbus_compare_samples(const limbus_engine *engine, const limbus_sample *a, const limbus_sample *b,
                                     limbus_comparison *comparison);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
