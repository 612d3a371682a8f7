/* The half of `limbus synth` that makes a video. */
#pragma once

#include "synth/film.h"

/* Prints each frame's labels as CSV. */
limbus_status write_film(film_script script, const char *path);
