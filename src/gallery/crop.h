/* The image of an enrolled iris, kept so that a later encoder can encode it again. */
#pragma once

#include "base/file.h"
#include "gallery/person.h"

/* Copies the iris and its surroundings, shrunk if it is very large. `packed` is the plain record: the iris's circle in
 * the crop, then a PNG. Release both, even after a failure. */
limbus_status crop_cut(const limbus_image *image, limbus_circle iris, limbus_image *crop, byte_buffer *packed);
limbus_status crop_unpack(byte_buffer packed, limbus_image *crop, limbus_circle *iris);

/* Stores the crop of a person's sample under a new key, or with an empty `packed` removes it. Updates the sample. */
limbus_status crop_write(store *s, person_record *record, int number, byte_buffer packed);
/* Empty if the sample has none. */
limbus_status crop_read(store *s, const person_record *record, int number, byte_buffer *packed);
/* Removes the person's crops from `first` on. */
limbus_status crops_delete(store *s, int64_t person, int first);
