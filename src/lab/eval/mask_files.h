/* Telling masks from images by their paths, and pairing the two, as people save them. */
#pragma once

#include "lab/eval/collection.h"

/* Whether a file is below a folder such as masks/ or labels/, or has a name such as eye_mask.png. */
bool is_mask_path(const char *path);

/* Gives images the masks in `folder`: all its files or, if `mixed`, those for which is_mask_path holds. An image's mask
 * has the same path below its own folder or, failing that, is the only one of its name. Returns how many got one. */
int attach_masks(collection *c, const char *folder, bool mixed);

/* The rest of a path that starts with `folder`. */
const char *path_below(const char *folder, const char *path);
void without_ending(const char *path, char stem[PATH_MAX]);
