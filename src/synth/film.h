/* A rendered person who walks up to a fixed-focus camera, through its plane of focus, swaying and blinking. */
#pragma once

#include "synth/face.h"

enum { FILM_FRAME_RATE = 30, MAX_FILM_FRAMES = 9000 };

typedef struct {
    int width, height, frames;
    uint64_t person, take; /* another take shows the same person with other moves */
    effect_set effects;    /* on both eyes */
} film_script;

typedef struct {
    film_script script;
    canvas face, patch;
    int sharpest_frame; /* its eyes are open */
} film;

/* What a frame shows. */
typedef struct {
    limbus_point right, left;
    float iris_radius, blur; /* in pixels; the second a Gaussian's deviation */
    float closure;           /* 0 open, 1 shut */
    int blinks;              /* that have ended */
} film_labels;

/* Close the film even after a failure. */
limbus_status film_open(film_script script, film *f);
void film_close(film *f);
/* Frames may be rendered in any order. */
film_labels film_render(film *f, int frame, const limbus_image *image);
