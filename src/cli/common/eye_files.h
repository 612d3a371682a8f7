/* A file of eyes is an image, an ISO record of any number of images, or a template. */
#pragma once

#include "base/file.h"
#include "limbus/gallery.h"

/* Adds all that the file holds. `side` is that of a lone eye, where the file states none. */
limbus_status enrol_from_bytes(limbus_enrolment *enrolment, limbus_workspace *workspace, byte_buffer file,
                               limbus_side side);
/* Of a record, the best image of each of two sides. */
limbus_status probe_from_bytes(limbus_workspace *workspace, byte_buffer file, limbus_sample *probe);
limbus_status probe_from_file(limbus_workspace *workspace, const char *path, limbus_sample *probe);

/* A name as a CSV cell that no spreadsheet runs, to release with free; and the name that such a cell stands for. */
char *name_to_cell(const char *name);
const char *name_from_cell(const char *cell);
