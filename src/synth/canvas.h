/* A picture of an eye being painted, with labels that stay true as it changes.
 *
 * Eye coordinates (u, v) are those in which the limbus is the unit circle, v running down the face.
 */
#pragma once

#include "base/cpu.h"
#include "base/random.h"
#include "image/resample.h"
#include "iris/boundary.h"

typedef struct {
    limbus_point centre; /* eye coordinates */
    float radii[BOUNDARY_POINTS];
} pupil_shape;

typedef struct {
    int width, height, size;
    affine to_pixels; /* from eye coordinates */
    float radius;     /* of the iris, in pixels */
    pupil_shape pupil;

    float *grey; /* 0 is black and 1 white; it may pass 1 until the camera clips it */

    /* Labels, each the share of the pixel that is covered. */
    float *iris;                     /* between the lids */
    float *open_pupil;               /* between the lids */
    float *sclera;                   /* between the lids; 0 on a photo that does not say where they are */
    float *clear;                    /* free of painted lashes, glints and holes */
    float *pupil_disc, *limbus_disc; /* whole */
    float *frame;                    /* on the photograph that the eye came from */

    /* Where each pixel is. */
    float *u, *v;
    float *depth; /* -1 at the pupil's centre, 0 at its edge, 1 at the limbus; FAR_FROM_IRIS well outside */
    float *turns; /* angle about the pupil's centre, 0 to 1; not set well outside */

    float *scratch, *spare;
} canvas;

#define FAR_FROM_IRIS 9.0f

limbus_status canvas_new(int width, int height, canvas *c);
void canvas_free(canvas *c);

/* Starts a picture: sets where each pixel is and both discs, and marks all pixels clear and in the frame. */
void canvas_place(canvas *c, affine to_pixels, const pupil_shape *pupil);
/* Removes the eye from the labels. */
void canvas_unlabel(canvas *c);

/* Puts an iris of `radius` pixels at (x, y), turned clockwise by `roll` radians. */
affine eye_pose(float x, float y, float radius, float roll, bool mirrored);

float pupil_mean_radius(const pupil_shape *pupil);
/* The point at `depth` (0 to 1) and `turns`, in eye coordinates. */
limbus_point iris_point(const canvas *c, float depth, float turns);
/* The value of one of the canvas's planes at a point in eye coordinates. */
float canvas_sample(const canvas *c, const float *values, float u, float v);
/* The mean grey of the pixels that `label` covers, or `otherwise` if there are none. */
float canvas_mean(const canvas *c, const float *label, float otherwise);

/* The canvas's pixels within `margin` pixels of the rectangle with corners p and q, which are in pixels too. */
pixel_box canvas_box(const canvas *c, limbus_point p, limbus_point q, float margin);
/* At least those within `radius` of a point, both in eye coordinates. */
pixel_box canvas_box_about(const canvas *c, limbus_point centre, float radius);

/* Writes `values`, 0 to 1, into an image of the canvas's size. */
void canvas_export(const canvas *c, const float *values, const limbus_image *image);

/* Gaussian, in place; `sigma` is in pixels. Uses the scratch plane. */
void canvas_blur(canvas *c, float *values, float sigma);

/* Sizes are in iris radii. */
typedef struct {
    limbus_point centre;
    float half_width, half_height, angle;
    float softness; /* the width of its edge */
    float hollow;   /* 0, or the inner radius of a ring as a share of the outer */
    bool boxy;
    float grey, opacity;
    bool hides_iris;
    const float *within; /* a label to paint within, or NULL */
} spot;

typedef struct {
    limbus_point root;
    float direction, curl; /* radians: at the root, and the turn from there to the tip */
    float length, thickness, grey;
} hair;

void paint_spot(canvas *c, spot s);
void paint_hair(canvas *c, hair h);
